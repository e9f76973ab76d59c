"""What is being edited. Every change goes through `Document.edit`, so every change can be undone."""

import copy
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from ... import core
from ...core.chip.chip import Chip
from ...core.results.result import Result
from ...core.workload.workload import Workload

UNDO_STEPS = 500


@dataclass(frozen=True)
class Design:
    """All that a result depends on."""

    chip: Chip
    workload: Workload
    steady: bool = False  # one pass of a loop, instead of a run from cold

    @property
    def rotate(self) -> int | None:
        """`steady`, as the core takes it."""
        return 1 if self.steady else None

    def simulate(self) -> Result:
        """Slow the first time, so call it from a `Worker`."""
        return core.simulate(self.chip, self.workload, rotate=self.rotate)


class Document(QObject):
    """A design, its undo stack and its file. A document with `scratch` set is never saved or recovered."""

    changed = Signal()  # the design
    replaced = Signal()  # by an unrelated design; `changed` follows
    saved = Signal()  # the path, or what counts as unmodified

    def __init__(self, design: Design, path: Path | None = None, scratch: bool = False) -> None:
        super().__init__()
        self.design = design
        self.path = path
        self.scratch = scratch
        self.saved_chip: Chip | None = design.chip
        self.undo_stack = QUndoStack(self)
        self.undo_stack.setUndoLimit(UNDO_STEPS)

    @property
    def modified(self) -> bool:
        """Trying another workload is not work that could be lost."""
        return self.design.chip != self.saved_chip

    def edit(
        self,
        text: str,
        chip: Chip | None = None,
        *,
        workload: Workload | None = None,
        steady: bool | None = None,
        gesture: object = None,
    ) -> None:
        """One undo step named `text`. Successive edits with the same `gesture` object make a single step."""
        given = {"chip": chip, "workload": workload, "steady": steady}
        design = replace(self.design, **{key: value for key, value in given.items() if value is not None})  # type: ignore[arg-type]
        if design != self.design:
            self.undo_stack.push(_Edit(self, text, design, gesture))

    def reset(self, design: Design, path: Path | None = None) -> None:
        """Starts afresh, with nothing to undo."""
        self.undo_stack.clear()
        self.path, self.saved_chip = path, design.chip
        self.replaced.emit()
        self._show(design)

    def mark_saved(self, path: Path | None, chip: Chip | None) -> None:
        """Records that `path` holds `chip`. With no chip, the design counts as modified until it is saved."""
        self.path, self.saved_chip = path, chip
        self.saved.emit()

    def _show(self, design: Design) -> None:
        self.design = design
        self.changed.emit()


class _Edit(QUndoCommand):
    def __init__(self, document: Document, text: str, after: Design, gesture: object) -> None:
        super().__init__(text.replace("&", "&&"))
        self.document, self.gesture = document, gesture
        self.before, self.after = _without_graph(document.design), _without_graph(after)
        self._first: Design | None = after  # its graph may be built already

    def id(self) -> int:
        return -1 if self.gesture is None else 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _Edit) or other.gesture is not self.gesture:
            return False
        self.after = other.after
        self.setObsolete(self.after == self.before)
        return True

    def redo(self) -> None:
        design, self._first = self._first or self._revived(self.after), None
        self.document._show(design)

    def undo(self) -> None:
        self.document._show(self._revived(self.before))

    def _revived(self, design: Design) -> Design:
        current = self.document.design.workload
        return replace(design, workload=current) if design.workload == current else _without_graph(design)


def _without_graph(design: Design) -> Design:
    """A workload keeps the graph that it builds, which may be large; its copy does not."""
    return replace(design, workload=copy.copy(design.workload))
