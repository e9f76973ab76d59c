"""Starts the window. Importing this module loads no Qt, so that `preflight` can speak first."""

import os
import sys
from types import TracebackType
from typing import TYPE_CHECKING

from ..state import warmup
from . import preflight

if TYPE_CHECKING:
    from .window import Window

_SWITCH_INTERVAL_S = 0.0005  # how long a worker may keep the interface's thread waiting for the interpreter


def open_window(file: str | None = None) -> "Window":
    """Makes the application, if there is none, and shows a window."""
    from PySide6.QtWidgets import QApplication

    from .collector import Collector
    from .finder import FinderFiles
    from .window import Window

    if QApplication.instance() is None:
        QApplication(["chipsandbox"])
    QApplication.setStyle("Fusion")
    QApplication.setDesktopFileName("chipsandbox")
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    window = Window()
    _fit_to_screen(window)
    window.show()
    if sys.platform == "darwin":
        FinderFiles(window)
    Collector(window)
    if file is not None:
        window.opener.open(file)
    return window


def _fit_to_screen(window: "Window") -> None:
    """With its title bar. Linux's window managers see to that themselves, and report no frame this early."""
    window.winId()  # makes the system's window, which knows its frame
    room = window.screen().availableGeometry()
    inside = room.size().shrunkBy(window.windowHandle().frameMargins())
    if window.size().boundedTo(inside) != window.size():
        window.resize(window.size().boundedTo(inside))
        window.move(room.topLeft())


def run(file: str | None = None) -> int:
    """Shows the window until it is closed. `file` is a chip's or workload's path, a preset or hf:org/name."""
    preflight.check()
    from PySide6.QtWidgets import QApplication

    from ..lessons.classroom import Classroom
    from ..state.worker import wait_for_workers

    window = open_window(file)
    if file is None:
        window.findChildren(Classroom)[0].offer_tour()

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if isinstance(error, KeyboardInterrupt):
            window.close()
            return
        sys.__excepthook__(kind, error, trace)
        window.notices.report(error)

    sys.excepthook = report
    status = QApplication.exec()
    sys.excepthook = sys.__excepthook__
    warmup.abandon()
    if not wait_for_workers(1.0):
        os._exit(status)  # shutting the interpreter down under a running compiler crashes it
    return status
