"""What is being edited. Every change goes through `Document.edit`, so every change can be undone."""

import copy
import math
import time
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from ... import core
from ...core.chip.chip import Chip
from ...core.formats.workloads.loading import workload_presets
from ...core.results.result import Result
from ...core.studies.study.model import Study, changed_params
from ...core.workload.workload import Workload

UNDO_STEPS = 500
_GESTURE_PAUSE_S = 0.2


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
    """A study, its undo stack and its file. A document with `scratch` set is never saved or recovered.

    Until the study has a title it is a lone design, whose file holds only the chip.
    """

    changed = Signal()  # the open design
    study_changed = Signal()  # anything in the study; it follows `changed`
    replaced = Signal()  # by an unrelated design; `changed` follows
    saved = Signal()  # the path, or what counts as unmodified

    def __init__(self, design: Design, path: Path | None = None, scratch: bool = False) -> None:
        super().__init__()
        self.design = design
        self.study = lone(design)
        self.scratch = scratch
        self._pinned: Chip | None = None  # a lone design's baseline
        self.openings = 0  # how often `reset` has put another study in place of the one before
        self._saved: Study | None = self.study
        self._path, self._path_holds_study = path, False
        self._gestured_at = -math.inf
        self.undo_stack = QUndoStack(self)
        self.undo_stack.setUndoLimit(UNDO_STEPS)

    @property
    def is_study(self) -> bool:
        return bool(self.study.title)

    @property
    def title(self) -> str:
        return self.study.title or self.design.chip.name

    @property
    def path(self) -> Path | None:
        """A study is never saved over the design that it grew from, nor that design over the study."""
        return self._path if self._path_holds_study == self.is_study else None

    @property
    def modified(self) -> bool:
        """Trying another workload on a lone design is not work that could be lost."""
        if self._saved is None:
            return True
        return (
            not self.study.holds_the_same_as(self._saved)
            if self.is_study
            else self.study.chip != self._saved.chip
        )

    @property
    def has_loose_sweeps(self) -> bool:
        """Whether there are sweeps that only saving as a study would keep."""
        return bool(self.study.sweeps) and not self.is_study

    @property
    def mid_gesture(self) -> bool:
        """Whether a slider or a handle has just moved, so that another edit is likely to follow at once."""
        return time.monotonic() - self._gestured_at < _GESTURE_PAUSE_S

    @property
    def baseline_chip(self) -> Chip | None:
        """What the open design is compared with: nothing, while a study's baseline is itself open."""
        if not self.is_study:
            return self._pinned
        return None if self.study.baseline == self.study.open_design else self.study.baseline_chip

    def as_study(self) -> Study:
        """The study, or the one that a lone design would become, with its pinned chip as the baseline."""
        study, presets = self.study, workload_presets()
        if self.is_study:
            return study
        works = [
            work
            for work in study.workloads
            if work is study.workload or work.source not in presets or changed_params(work)
        ]
        title = f"{study.chip.name[:80]} study"
        study = replace(study, title=title, workloads=tuple(works), open_workload=works.index(study.workload))
        if self._pinned is not None:
            study = study.with_chip(self._pinned).with_design(study.chip)
        return replace(study, baseline=0)

    def pin_baseline(self, chip: Chip | None) -> None:
        """In a study, the open design becomes the baseline and editing goes on in a copy of it."""
        study = self.study
        if not self.is_study:
            self._pinned = chip
            self.study_changed.emit()
        elif chip is None:
            self.edit_study("unpin the baseline", replace(study, baseline=None))
        elif chip == study.chip:
            self.edit_study("pin the baseline", replace(study.with_design(chip), baseline=study.open_design))
        else:
            added = study.with_design(chip)
            self.edit_study(
                "pin the baseline", replace(added, baseline=added.open_design, open_design=study.open_design)
            )

    def edit(
        self,
        text: str,
        chip: Chip | None = None,
        *,
        workload: Workload | None = None,
        steady: bool | None = None,
        gesture: object = None,
    ) -> None:
        """Changes the open design, in one undo step named `text`. Edits with one `gesture` object merge."""
        study = self.study if chip is None else self.study.with_chip(chip)
        study = study if workload is None else study.with_workload(workload)
        study = study if steady is None else replace(study, steady=steady)
        if study != self.study:
            self._gestured_at = -math.inf if gesture is None else time.monotonic()
            self.undo_stack.push(_Edit(self, text, study, gesture, workload))

    def edit_study(self, text: str, study: Study, gesture: object = None) -> None:
        if study != self.study:
            self.undo_stack.push(_Edit(self, text, study, gesture))

    def open_design(self, at: int) -> None:
        """Looking at another design is no edit, and so no undo step."""
        self._show(replace(self.study, open_design=at))

    def reset(self, start: Design | Study, path: Path | None = None) -> None:
        """Starts afresh, with nothing to undo. Between lone designs, workloads and sweeps stay."""
        workload = start.workload if isinstance(start, Design) else None
        self.openings += isinstance(start, Study) or self.is_study
        if isinstance(start, Study):
            study, self._pinned = start, None
        elif self.is_study:
            study, self._pinned = lone(start, self.study), None
        else:
            study = replace(
                self.study.with_chip(start.chip).with_workload(start.workload), steady=start.steady
            )
        self.undo_stack.clear()
        self._saved, self._path, self._path_holds_study = study, path, bool(study.title)
        self._show(study, workload, afresh=True)

    def mark_saved(self, path: Path | None, matches: bool = True) -> None:
        """Records that `path` is its file. Unless that `matches`, it counts as modified until it is saved."""
        self._saved, self._path, self._path_holds_study = self.study if matches else None, path, self.is_study
        self.saved.emit()

    def _show(self, study: Study, workload: Workload | None = None, afresh: bool = False) -> None:
        """Only the open workload keeps the graph that it builds, which may be large."""
        before = self.design
        if workload is None:
            workload = before.workload if before.workload == study.workload else copy.copy(study.workload)
        if afresh or study.open_design != self.study.open_design:
            self.replaced.emit()
            afresh = True
        self.study, self.design = study, Design(study.chip, workload, study.steady)
        if afresh or self.design != before:
            self.changed.emit()
        else:
            self.design = before
        self.study_changed.emit()


def lone(design: Design, earlier: Study | None = None) -> Study:
    """Its workload may be an imported model, of which an `earlier` study holds the only copy."""
    copies = dict(earlier.copies) if earlier else {}
    return Study((design.chip,), (copy.copy(design.workload),), steady=design.steady, copies=copies)


class _Edit(QUndoCommand):
    def __init__(
        self, document: Document, text: str, after: Study, gesture: object, workload: Workload | None = None
    ) -> None:
        super().__init__(text.replace("&", "&&"))
        self.document, self.gesture = document, gesture
        self.before, self.after = document.study, after
        self._workload = workload  # its graph may be built already

    def id(self) -> int:
        return -1 if self.gesture is None else 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _Edit) or other.gesture is not self.gesture:
            return False
        self.after = other.after
        self.setObsolete(self.after == self.before)
        return True

    def redo(self) -> None:
        workload, self._workload = self._workload, None
        self.document._show(self.after, workload)

    def undo(self) -> None:
        self.document._show(self.before)
