"""The report of an unexpected error, for the user to copy."""

import contextlib
import platform
import traceback
from importlib import metadata

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from ..state.document import Design
from .basics import button, column, label, row


def report_text(error: BaseException, design: Design) -> str:
    from ...core.formats.designs.writer import dumps  # tomlkit is slow to import

    lines = [f"Python {platform.python_version()} on {platform.platform()}"]
    for package in ("chipsandbox", "PySide6-Essentials", "pyqtgraph", "numba", "numpy"):
        with contextlib.suppress(metadata.PackageNotFoundError):
            lines.append(f"{package} {metadata.version(package)}")
    lines += ["", "".join(traceback.format_exception(error))]
    lines += [f"{design.workload!r}, {'steady' if design.steady else 'cold'}", ""]
    with contextlib.suppress(Exception):  # writing the design may be the very thing that failed
        lines.append(dumps(design.chip))
    return "\n".join(lines)


def show_report(parent: QWidget, error: BaseException, design: Design) -> QDialog:
    text = report_text(error, design)
    dialog = QDialog(parent)
    dialog.setWindowTitle("Error report")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    view = QPlainTextEdit(readOnly=True)
    view.setPlainText(text)
    note = label(
        "Please include this when you report the bug. It holds your design; nothing is sent.", wrap=True
    )
    copy = button("Copy", lambda: QApplication.clipboard().setText(text), "primary")
    dialog.setLayout(column(note, view, row(None, copy, button("Close", dialog.close)), margins=(12, 12)))
    dialog.resize(720, 480)
    dialog.show()
    return dialog
