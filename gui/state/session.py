"""What one window shows. Views read the session and subscribe to its signals; they never talk to each other.

To change the design, call `session.document.edit(...)`. The session then simulates it in a worker, and
`result_changed` follows. Read `session.document` each time instead of keeping it: a lesson swaps in a
scratch document with `set_document`, and the user's own comes back untouched with `restore_document`.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QColor

from ...core.chip.chip import Chip
from ...core.chip.costs import resolve
from ...core.chip.physical import Physical
from ...core.errors import SandboxError
from ...core.formats.inputs import check_output, files_of
from ...core.results.result import Result
from ...core.studies.study.model import Study
from ..theme import Theme
from .colours import Shade, assign_shades, design_colour, part_colour
from .document import Design, Document
from .playhead import Moment
from .slow_motion import SlowMotion
from .warmup import fill_kernel_cache
from .worker import Worker

_PATIENCE_MS = 400  # a result that is only this late is not dimmed, or dragging would flicker
_PAINT_FIRST_MS = 2  # from a result to the next simulation: painting gets the interpreter to itself
AdviceRule = Callable[[Design], bool]


def any_design(design: Design) -> bool:
    return True


@dataclass(frozen=True)
class _Run:
    design: Design
    result: Result | None = None
    error: Exception | None = None


class Session(QObject):
    design_changed = Signal()  # at once, on every edit, undo or change of document
    document_changed = Signal()  # another document, or this one's path or saved state
    study_changed = Signal()  # anything in `study`, the open design included
    result_changed = Signal()  # `result`, `error` or `stale`
    baseline_changed = Signal()  # pinned or unpinned; a new `baseline_result` comes with `result_changed`
    part_selected = Signal()
    op_selected = Signal()
    playhead_moved = Signal()
    advice_rule_changed = Signal()
    theme_changed = Signal()
    about_to_save = Signal()  # work that is still on its way must reach the document now

    def __init__(self, document: Document, theme: Theme, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.document = self.own_document = document
        self.theme = theme
        self.result: Result | None = None  # the last that succeeded; it stays while the design cannot run
        self.result_design: Design | None = None  # what `result` was simulated from
        self.error: Exception | None = None  # why the design cannot run; a SandboxError, unless it is a bug
        self.stale = False  # `result` is not this design's and none is about to come: dim it
        self.physical: Physical | None = None  # the design's automatic values and areas
        self.baseline_chip: Chip | None = None  # None too while a study's baseline is itself open
        self.selected_part: str | None = None
        self.selected_op: str | None = None  # a name, so that it survives edits
        self.playhead: Moment | None = None  # None shows means over the run
        self.playing = False
        self.advice_rule: AdviceRule | None = any_design
        self.diagnosis_hidden = False  # a lesson wants the learner to find the causes
        self.inputs: set[str] = set()  # the files opened here, which no save or export may write over
        self.design_files: set[str] = set()  # those of them that saving a design may replace
        self._baseline_run: _Run | None = None
        self._filing: object = None  # what `document_changed` last announced
        self._shades: dict[str, Shade] = {}
        self._worker = Worker(self)
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._patience.timeout.connect(self._run_overdue)
        self._pause = QTimer(self, singleShot=True, interval=_PAINT_FIRST_MS)
        self._pause.timeout.connect(self._run_newest)
        self._started = self._edited = False  # `_edited`: since the latest simulation began
        self._result_is_foreign = False  # it is from before this design was opened
        self.slow_motion = SlowMotion(self)
        for signal in (self.result_changed, self.op_selected):
            signal.connect(self._aim_slow_motion)
        self._listen(document)
        self._read_baseline()
        self._read_design()

    @property
    def design(self) -> Design:
        return self.document.design

    @property
    def chip(self) -> Chip:
        return self.document.design.chip

    @property
    def study(self) -> Study:
        return self.document.study

    @property
    def rivals(self) -> tuple[Chip, ...]:
        """The designs to compare, with the baseline first: a study's, or the pinned chip and the open one."""
        study = self.as_study()
        first = study.baseline or 0
        return (study.designs[first], *study.designs[:first], *study.designs[first + 1 :])

    @property
    def settled(self) -> bool:
        """Whether `result` or `error` belongs to the design as it is now."""
        return self._started and not self._edited and not self._worker.busy

    @property
    def baseline(self) -> Design | None:
        """The pinned chip on the current workload, so that the two are always comparable."""
        return None if self.baseline_chip is None else replace(self.design, chip=self.baseline_chip)

    @property
    def baseline_result(self) -> Result | None:
        return None if self._baseline_run is None else self._baseline_run.result

    @property
    def baseline_error(self) -> Exception | None:
        return None if self._baseline_run is None else self._baseline_run.error

    @property
    def selected_op_index(self) -> int | None:
        """The selected op's place in `result.ops`."""
        if self.result is None or self.selected_op is None:
            return None
        return next((index for index, op in enumerate(self.result.ops) if op.name == self.selected_op), None)

    def check_output(self, path: str | Path, is_design: bool = False) -> None:
        """Raises SandboxError if writing `path` would destroy a file that this window has read or saved."""
        inputs = self.inputs - self.design_files if is_design else self.inputs | self.design_files
        works = *self.study.workloads, *self.own_document.study.workloads
        check_output(path, [*inputs, *files_of(*works)])

    def start(self) -> None:
        """Begins simulating. The window calls this once it is on screen."""
        self._started = True
        self._simulate()

    def stop(self) -> None:
        self._started = self._edited = False
        self._patience.stop()
        self.slow_motion.stop()
        self._worker.cancel()

    def set_document(self, document: Document) -> None:
        self.document.changed.disconnect(self._design_edited)
        self.document.study_changed.disconnect(self._study_edited)
        self.document.saved.disconnect(self._saved)
        self.document.replaced.disconnect(self._disown_result)
        self.document = document
        self._listen(document)
        self._disown_result()
        self._design_edited()
        self._study_edited()

    def restore_document(self) -> None:
        self.set_document(self.own_document)

    def pin_baseline(self, chip: Chip | None) -> None:
        """Compares with `chip` from now on; None unpins."""
        if chip is not self.baseline_chip:
            self.document.pin_baseline(chip)

    def as_study(self) -> Study:
        return self.document.as_study()

    def add_designs(self, *chips: Chip) -> None:
        """Opens the last. A lone design becomes a study. Raises SandboxError if it cannot."""
        if self.document.scratch:
            raise SandboxError("Leave the lesson first, to compare designs in a study.")
        study = functools.reduce(Study.with_design, chips, self.as_study())
        self.document.edit_study(f"add {chips[0].name if len(chips) == 1 else 'designs'}", study)

    def select_part(self, name: str | None) -> None:
        """Marks a part on the canvas and opens it in the inspector. A name that is no part's selects none."""
        name = name if any(part.name == name for part in self.chip.core + self.chip.shared) else None
        if name != self.selected_part:
            self.selected_part = name
            self.part_selected.emit()

    def select_op(self, name: str | None) -> None:
        if name != self.selected_op:
            self.selected_op = name
            self.op_selected.emit()

    def move_playhead(self, moment: Moment | None, playing: bool = False) -> None:
        if playing or (moment, playing) != (self.playhead, self.playing):
            self.playhead, self.playing = moment, playing
            self.playhead_moved.emit()

    def limit_advice(self, rule: AdviceRule | None) -> None:
        """Advice leads only to designs that `rule` accepts. None withholds it all."""
        if rule is not self.advice_rule:
            self.advice_rule = rule
            self.advice_rule_changed.emit()

    def hide_diagnosis(self, hidden: bool) -> None:
        if hidden != self.diagnosis_hidden:
            self.diagnosis_hidden = hidden
            self.result_changed.emit()

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        self.theme_changed.emit()

    def colour(self, part: str) -> QColor:
        """A part's colour, the same in every view. "other" and unknown names are grey."""
        return part_colour(self.theme, self._shades.get(part))

    def design_colour(self, at: int) -> QColor:
        return design_colour(self.theme, self.as_study(), at)

    def _listen(self, document: Document) -> None:
        document.changed.connect(self._design_edited)
        document.study_changed.connect(self._study_edited)
        document.saved.connect(self._saved)
        document.replaced.connect(self._disown_result)

    def _aim_slow_motion(self) -> None:
        self.slow_motion.aim(self.result, self.selected_op_index)

    def _disown_result(self) -> None:
        self._result_is_foreign = True

    def _study_edited(self) -> None:
        if self._read_baseline():
            self._assign_colours()
            self.baseline_changed.emit()
            self._simulate()
        self.study_changed.emit()
        document = self.document
        if (filing := (document, document.title, document.path, document.modified)) != self._filing:
            self._filing = filing
            self.document_changed.emit()

    def _read_baseline(self) -> bool:
        """Says whether it has changed."""
        chip = self.document.baseline_chip
        if chip is self.baseline_chip:
            return False
        self.baseline_chip, self._baseline_run = chip, None
        return True

    def _saved(self) -> None:
        self._filing = None
        self.document_changed.emit()

    def _design_edited(self) -> None:
        other_baseline = self._read_baseline()
        self._read_design()
        self._simulate()
        self.select_part(self.selected_part)  # first, since the part may be gone
        if other_baseline:
            self.baseline_changed.emit()
        self.design_changed.emit()

    def _read_design(self) -> None:
        self._assign_colours()
        try:
            self.physical = resolve(self.chip)
        except SandboxError:
            self.physical = None

    def _assign_colours(self) -> None:
        others = self.baseline_chip, self.result_design.chip if self.result_design else None
        self._shades = assign_shades(self._shades, self.chip, filter(None, others), self.theme)

    def _simulate(self) -> None:
        if not self._started:
            return
        self._edited = True
        if not self._patience.isActive():
            self._patience.start()
        self._run_newest()

    def _run_newest(self) -> None:
        if not self._edited or self._worker.busy or self._pause.isActive():
            return
        self._edited = False
        design, baseline, known = self.design, self.baseline, self._baseline_run

        def work() -> tuple[_Run, _Run | None]:
            if baseline is None:
                return _run(design), None
            return _run(design), known if known is not None and known.design == baseline else _run(baseline)

        self._worker.submit(work, self._run_finished, lambda error: None)

    def _run_finished(self, runs: tuple[_Run, _Run | None]) -> None:
        run, baseline_run = runs
        if not self._edited:
            self._patience.stop()
        elif run.result is None:
            self._run_newest()
            return
        else:
            self._patience.start()
        self.error, self.stale = run.error, run.result is None
        if run.result is not None:
            self.result, self.result_design, self.playhead = run.result, run.design, None
            self._result_is_foreign &= self._edited
        elif self._result_is_foreign:  # another chip's figures would mislead, even dimmed
            self.result = self.result_design = self.playhead = None
        if baseline_run is not None and baseline_run.design.chip is self.baseline_chip:
            self._baseline_run = baseline_run
        self.result_changed.emit()
        self._pause.start()

    def _run_overdue(self) -> None:
        if not self.stale:
            self.stale = True
            self.result_changed.emit()


def _run(design: Design) -> _Run:
    try:
        fill_kernel_cache()
        result = design.simulate()
        _ = result.ops, result.timeline  # worked out here, and not on the interface's thread
    except SandboxError as error:
        return _Run(design, error=error.with_traceback(None))
    except Exception as error:
        return _Run(design, error=error)
    return _Run(design, result)
