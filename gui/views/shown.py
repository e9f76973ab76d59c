"""The session's runs in the form that the analyses take, and wording that the views share."""

import re

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from ...core.analysis.compare import Run
from ...core.analysis.explain import Cause
from ...core.analysis.result import Result
from ...core.chip.chip import Chip
from ..document import Design
from ..session import Session
from ..widgets import column, label, row
from ..wording import part_title

WAITING = "Waiting for the first result."
_NO_PARTS_FAULT = ("padding", "idle_cores", "fill", "sync")


def rotation(design: Design) -> int | None:
    return 1 if design.steady else None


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
    return Run(design.chip, design.workload, result, rotate=rotation(design))


def titled(text: str, *chips: Chip) -> str:
    """`text` with the parts named as on the canvas. Names that are everyday words, and paths, stay."""
    names = {part.name for chip in chips for part in chip.core + chip.shared} - {"copy", "link", "cache"}
    return re.sub(r"\b\w+\b(?!\.\w)", lambda word: part_title(word[0]) if word[0] in names else word[0], text)


def cause_colour(session: Session, cause: Cause) -> QColor:
    """That of the part that is waited for; grey where the matrix units lose the time themselves."""
    return session.colour("other" if cause.part is None or cause.key in _NO_PARTS_FAULT else cause.part)


def invitation(text: str, action: QWidget) -> QWidget:
    """What a view shows until the user has given it something to work on."""
    words, widget = label(text, "muted", wrap=True), QWidget()
    words.setAlignment(Qt.AlignmentFlag.AlignCenter)
    widget.setLayout(column(None, words, row(None, action, None), None))
    return widget
