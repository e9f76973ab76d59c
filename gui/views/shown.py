"""The session's runs in the form that the analyses take, and other pieces that the views share."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from ...core.results.result import Result
from ...core.studies.comparison.compare import Run
from ...core.studies.diagnosis.explain import Cause
from ..state.document import Design
from ..state.session import Session
from ..widgets.basics import column, label, row

WAITING = "No result yet."
_NO_PARTS_FAULT = ("padding", "idle_cores", "fill", "sync")


def shown_run(session: Session) -> Run | None:
    """The result on screen, with the design that it came from."""
    return _run(session.result_design, session.result)


def baseline_run(session: Session) -> Run | None:
    pinned, design = session.baseline_chip, session.result_design
    if pinned is None or design is None:
        return None
    return _run(Design(pinned, design.workload, design.steady), session.baseline_result)


def _run(design: Design | None, result: Result | None) -> Run | None:
    if design is None or result is None:
        return None
    return Run(design.chip, design.workload, result, rotate=design.rotate)


def cause_colour(session: Session, cause: Cause) -> QColor:
    """That of the part that is waited for; grey where the matrix units lose the time themselves."""
    return session.colour("other" if cause.part is None or cause.key in _NO_PARTS_FAULT else cause.part)


def invitation(text: str, action: QWidget) -> QWidget:
    """What a view shows until the user has given it something to work on."""
    words, widget = label(text, "muted", wrap=True), QWidget()
    words.setAlignment(Qt.AlignmentFlag.AlignCenter)
    widget.setLayout(column(None, words, row(None, action, None), None))
    return widget
