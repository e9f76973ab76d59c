"""Plays a lesson in a scratch document, and judges each result that the session brings."""

import contextlib
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from ...core.chip.chip import Chip
from ...core.errors import SandboxError
from ...core.formats.writing import is_shipped
from ...core.results.result import Result
from ...core.teaching import formulas
from ...core.teaching.changes import changes_the_chip, forbidden_changes
from ...core.teaching.checks import Attempt, Verdict, expected_answer, step_faults
from ...core.teaching.figures import Figures
from ...core.teaching.lessons import Lesson, Step
from ...core.teaching.marking.hand_ins import Work
from ...core.teaching.setups import Setup
from ..state.document import Design, Document
from ..state.session import AdviceRule, Session, any_design
from ..state.worker import Worker
from . import progress

_SAVE_AFTER_MS = 800


@dataclass
class _Start:
    """What is worked out once for each step, in the worker."""

    figures: Figures | None = None
    texts: dict[str, str] = field(default_factory=dict)  # each text with its figures filled in
    faults: list[str] = field(default_factory=list)
    expected: float | None = None  # the number that the step asks for


class Player(QObject):
    step_changed = Signal()  # another step or lesson, or none
    changed = Signal()  # anything that the panel shows

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session
        self.lesson: Lesson | None = None
        self.progress = progress.Progress()
        self.verdict: Verdict | None = None  # on the latest result
        self.hinted = False
        self._start = _Start()
        self._own_baseline: Chip | None = None
        self._rule: AdviceRule = any_design
        self._worker = Worker(self)
        self._saving = QTimer(self, singleShot=True, interval=_SAVE_AFTER_MS)
        self._saving.timeout.connect(self.save)
        session.result_changed.connect(self._judge)
        session.design_changed.connect(self._design_edited)

    @property
    def step(self) -> Step:
        assert self.lesson is not None
        return self.lesson.steps[self.progress.step]

    @property
    def prediction(self) -> str | None:
        """In words."""
        step, index = self.step, self.progress.step
        if step.estimate is not None:
            guess = self.progress.estimates.get(index)
            return None if guess is None else step.estimate.show(guess)
        return dict(enumerate(step.choices)).get(self.progress.predictions.get(index, -1))

    @property
    def outcome(self) -> tuple[bool, str] | None:
        """Whether the prediction was right, and the answer in words. A hand-out has none."""
        step, index, expected = self.step, self.progress.step, self._start.expected
        if step.estimate is not None and expected is not None and index in self.progress.estimates:
            return step.estimate.accepts(self.progress.estimates[index], expected), step.estimate.show(
                expected
            )
        if step.answer is not None:
            return self.progress.predictions.get(index) == step.answer, step.choices[step.answer]
        return None

    @property
    def predicting(self) -> bool:
        return bool(self.step.question) and self.prediction is None

    @property
    def passed(self) -> bool:
        return not self.predicting and self.verdict is not None and self.verdict.passed

    @property
    def faults(self) -> list[str]:
        """What the lesson's author should know."""
        return self._start.faults

    @property
    def busy(self) -> bool:
        return self._worker.busy

    def progress_in(self, lesson: Lesson) -> "progress.Progress":
        """Of the open lesson it is taken from memory, since there may be no home to keep it in."""
        self.save()
        return self.progress if self.lesson and self.lesson.path == lesson.path else progress.load(lesson)

    def written(self, text: str) -> str:
        """One of the step's texts, with the figures that it starts from."""
        return self._start.texts.get(text) or formulas.fill(text, None)

    def open(self, lesson: Lesson, afresh: bool = False) -> None:
        if self.lesson is None:
            self._own_baseline = self.session.baseline_chip
        self.save()
        self.lesson, self.progress = lesson, progress.Progress() if afresh else progress.load(lesson)
        self._enter(min(self.progress.step, len(lesson.steps) - 1))

    def close(self) -> None:
        """Brings the learner's own design back."""
        if self.lesson is not None:
            self.save()
            self.lesson = self.verdict = None
            self._worker.cancel()
            self.session.restore_document()
            self.session.limit_advice(any_design)
            self.session.hide_diagnosis(False)
            self.session.pin_baseline(self._own_baseline)
            self.step_changed.emit()

    def go_to(self, index: int) -> None:
        self.save()
        self._enter(index)

    def predict(self, choice: int) -> None:
        self.progress.predictions[self.progress.step] = choice
        self._show(self.verdict)

    def estimate(self, guess: float) -> None:
        self.progress.estimates[self.progress.step] = guess
        self._show(self.verdict)

    def hint(self) -> None:
        self.hinted = True
        self.changed.emit()

    def show_me(self) -> None:
        solved = self.step.solved
        self.session.document.edit("show me", solved.chip, workload=solved.workload, steady=solved.steady)

    def reset(self) -> None:
        """Undo brings the learner's changes back. In a hand-out, a prediction stands."""
        start = self.step.start
        self.session.document.edit("reset the step", start.chip, workload=start.workload, steady=start.steady)
        if self.lesson is not None and not self.lesson.hand_out:
            self.progress.predictions.pop(self.progress.step, None)
            self.progress.estimates.pop(self.progress.step, None)
        self.hinted = False
        self._show(self.verdict)

    def save(self) -> None:
        self._saving.stop()
        if self.lesson is None:
            return
        self.progress.drafts.pop(self.progress.step, None)
        if (setup := _setup_of(self.session.design)) != self.step.start:
            self.progress.drafts[self.progress.step] = Work.of(setup, self.step)
        progress.save(self.lesson, self.progress)

    def _enter(self, index: int) -> None:
        self._worker.cancel()
        self.progress.step, self.verdict, self.hinted, self._start = index, None, False, _Start()
        start = self.step.start
        document = Document(Design(start.chip, start.workload, start.steady), scratch=True)
        self._rule = partial(_allows, self.step)
        if draft := self.progress.drafts.get(index):
            with contextlib.suppress(SandboxError):  # the lesson has changed since
                earlier = draft.setup(self.step)
                document.edit(
                    "earlier changes", earlier.chip, workload=earlier.workload, steady=earlier.steady
                )
        self.session.select_part(None)
        self.session.set_document(document)
        self.session.pin_baseline(start.chip if changes_the_chip(self.step) else None)
        self.step_changed.emit()
        self._show(None)

    def _design_edited(self) -> None:
        if self.lesson is not None:
            self._saving.start()

    def _judge(self) -> None:
        session = self.session
        if self.lesson is None:
            return
        if session.error is not None and session.settled:
            self._worker.cancel()
            self._show(None)
        elif session.result is not None and session.result_design == session.design:
            step, start, result = self.step, self._start, session.result
            setup, trusted = _setup_of(session.design), is_shipped(self.lesson.path) or self.lesson.hand_out
            self._worker.submit(
                lambda: _verdict(step, start, setup, result, trusted), self._show, self._failed
            )

    def _show(self, verdict: Verdict | None) -> None:
        self.verdict = verdict
        step, solved = self.step, self.passed and not self.step.score  # a challenge is never over
        advised = not self.predicting and (step.advice or solved)  # it would give a prediction away
        self.session.limit_advice(self._rule if advised else None)
        self.session.hide_diagnosis(not (step.diagnosis or solved))
        if self.passed:
            self.progress.passed.add(self.progress.step)
        self._saving.start()
        self.changed.emit()

    def _failed(self, error: Exception) -> None:
        if not isinstance(error, SandboxError):
            raise error
        self._start.faults = self._start.faults or [str(error)]
        self._show(None)


def _setup_of(design: Design) -> Setup:
    return Setup(design.chip, design.workload, design.steady)


def _allows(step: Step, design: Design) -> bool:
    return not forbidden_changes(step, _setup_of(design))


def _verdict(step: Step, start: _Start, setup: Setup, result: Result, trusted: bool) -> Verdict:
    now = Figures(setup, result)
    if start.figures is None:
        start.faults = [] if trusted else step_faults(step)
        start.figures = now if setup == step.start else Figures(step.start)
        start.expected = expected_answer(step, start.figures)
        lookup = Attempt(step, start.figures, start.figures).lookup
        start.texts = {
            text: formulas.fill(text, lookup) for text in (step.text, step.question, step.task, step.hint)
        }
    return Attempt(step, start.figures, now).verdict()
