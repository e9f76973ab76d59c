"""Judges a learner's design against a step, and plays whole lessons to find their faults."""

import math
from dataclasses import dataclass

from ..chip.costs import resolve
from ..errors import SandboxError
from ..units import quote
from . import formulas
from .changes import forbidden_changes
from .figures import Absent, Figures
from .formulas import Figure
from .lessons import Lesson, Step
from .packs import shipped_lessons


@dataclass(frozen=True)
class Limit:
    """One condition of a budget, and the design's figure for it."""

    condition: str
    figure: str
    met: bool
    reason: str = ""  # why not, where the figure does not say

    @property
    def subject(self) -> str:
        return formulas.subject_of(self.condition)

    @property
    def complaint(self) -> str:
        return self.reason or f"it breaks {self.condition} with {self.figure}"


@dataclass(frozen=True)
class Verdict:
    passed: bool
    forbidden: tuple[str, ...]  # changes that the step does not allow
    budget: tuple[Limit, ...]
    score: float | None
    score_text: str
    explanation: str  # only once passed

    @property
    def valid(self) -> bool:
        """Whether the score counts."""
        return not self.forbidden and all(limit.met for limit in self.budget)


@dataclass(frozen=True)
class Attempt:
    """A design's figures, beside those that its step started from."""

    step: Step
    start: Figures
    now: Figures

    def lookup(self, name: str) -> Figure:
        return (self.start if name.startswith("start.") else self.now).named(name.removeprefix("start."))

    def holds(self, condition: str) -> bool:
        try:
            return bool(formulas.evaluate(condition, self.lookup).value)
        except Absent:
            return False

    def written(self, formula: str) -> str:
        return formulas.show(self._or_absent(formula))

    def verdict(self) -> Verdict:
        step = self.step
        forbidden = tuple(forbidden_changes(step, self.now.setup))
        budget = tuple(
            Limit(limit, self.written(formulas.subject_of(limit)), self.holds(limit)) for limit in step.budget
        )
        budget += (self._buildable(),) if step.score else ()
        passed = not forbidden and all(limit.met for limit in budget) and all(map(self.holds, step.check))
        value = self._or_absent(step.score).value if step.score else None
        score = float(value) if isinstance(value, int | float) and math.isfinite(value) else None
        explanation = formulas.fill(step.explain, self._or_absent) if passed else ""
        return Verdict(passed, forbidden, budget, score, step.score and self.written(step.score), explanation)

    def _buildable(self) -> Limit:
        """Every challenge has this in its budget."""
        broken = resolve(self.now.setup.chip).package.broken
        over = ", ".join(f"{limit.name.lower()} {limit.reading}" for limit in broken)
        return Limit(
            "buildable", formulas.show(Figure(not broken)), not broken, over and f"it cannot be built: {over}"
        )

    def _or_absent(self, formula: str) -> Figure:
        try:
            return formulas.evaluate(formula, self.lookup)
        except Absent:
            return Figure("absent")


def expected_answer(step: Step, start: Figures) -> float | None:
    """The number that the step asks for, if it has one."""
    if step.estimate is None or step.estimate.answer is None:
        return None
    solved = start if step.solved == step.start else Figures(step.solved)
    return step.estimate.expected(Attempt(step, start, solved).lookup)


def step_faults(step: Step) -> list[str]:
    """What its author must put right. A sound step fails as it starts, and passes once solved."""
    try:
        start = Figures(step.start)
        before, after = Attempt(step, start, start), Attempt(step, start, Figures(step.solved))
        for text in (step.text, step.question, step.task, step.hint):
            formulas.fill(text, before.lookup)
        formulas.fill(step.explain, after.lookup)
        if step.estimate is not None:
            step.estimate.expected(after.lookup)
        faults = [
            f"{complaint} {quote(condition)} is false for the solution, "
            f"where {formulas.subject_of(condition)} is {after.written(formulas.subject_of(condition))}"
            for complaint, conditions in (
                ("check", step.check),
                ("budget", step.budget),
                ("proof", step.proof),
            )
            for condition in conditions
            if not formulas.evaluate(condition, after.lookup).value
        ]
        verdict = after.verdict()
        faults += [
            f"the solution changes {path}, which may_change does not list" for path in verdict.forbidden
        ]
        faults += [f"for the solution, {limit.reason}" for limit in verdict.budget if limit.reason]
        if step.score and verdict.score is None:
            faults.append("the score is not a finite number")
        if step.check and before.verdict().passed:
            faults.append("the check passes before any change")
    except SandboxError as error:
        return [str(error)]
    return faults


def lesson_faults(lesson: Lesson) -> list[str]:
    return [
        f"{lesson.path.name}, step {number}: {fault}"
        for number, step in enumerate(lesson.steps, 1)
        for fault in step_faults(step)
    ]


def play_shipped_lessons() -> int:
    """Plays every step of the course, and returns how many lessons it has. Raises if any is faulty."""
    lessons = shipped_lessons()
    if faults := [fault for lesson in lessons for fault in lesson_faults(lesson)]:
        raise SandboxError("\n".join(faults))
    return len(lessons)
