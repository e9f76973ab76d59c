"""Marks a folder of hand-ins and designs, by simulating each again under the lesson's own rules."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...errors import SandboxError
from ...formats.designs.chips import load_chip
from ...units import quote
from ..changes import fingerprint, forbidden_changes, name_changes
from ..checks import Attempt, Verdict, expected_answer
from ..figures import Figures
from ..lessons import Lesson, Step
from ..packs import files_in, is_lesson_file
from ..setups import Setup
from .hand_ins import HandIn, Reply, is_hand_in, read_hand_in


@dataclass(frozen=True)
class Prediction:
    said: str | float
    right: bool | None  # None if the lesson has no answer


@dataclass(frozen=True)
class Entry:
    file: str  # relative to the folder
    student: str = ""  # a lone design names none
    setup: Setup | None = None  # the design for the challenge, or else for the last step
    verdict: Verdict | None = None  # on the challenge
    rejection: str = ""  # why it has no place
    passed: bool = False  # the challenge, or in a lesson without one every task
    tasks: dict[int, bool] = field(default_factory=dict)  # by the step's number, as are the predictions
    predictions: dict[int, Prediction] = field(default_factory=dict)
    place: int | None = None  # equal scores share one
    same_as: tuple[str, ...] = ()  # the other files with this very design for the challenge
    is_solution: bool = False  # it is the lesson's own


def rank(lesson: Lesson, folder: Path, progress: Callable[[float], None] = lambda share: None) -> list[Entry]:
    """The best design first, and the rejected ones last. No file can stop the others from being marked."""
    paths = [path for path in files_in(folder) if not is_lesson_file(path)]
    if lesson.challenge is None and not any(map(is_hand_in, paths)):
        raise SandboxError(f"{lesson.title} is not a challenge, and {folder} holds no hand-ins for it")
    if not paths:
        raise SandboxError(f"{folder} holds no designs or hand-ins; their names end in .toml")
    marker, entries = _Marker(lesson), list[Entry]()
    for path in paths:
        name = path.relative_to(folder).as_posix()
        try:
            entries.append(marker.mark(path, name))
        except Exception as error:
            entries.append(Entry(name, rejection=_reason(error).replace(str(path), path.name)))
        progress(len(entries) / len(paths))
    if lesson.challenge is not None:
        entries = _placed(_with_twins(entries, lesson.challenge), lesson.challenge)
    return sorted(entries, key=lambda one: (bool(one.rejection), one.place or 0))


def _reason(error: Exception) -> str:
    known = isinstance(error, SandboxError)
    return str(error) if known else f"the simulator failed on it ({type(error).__name__})"


def _placed(entries: list[Entry], step: Step) -> list[Entry]:
    sign = -1 if step.lowest_wins else 1
    scores = {
        one.file: sign * (one.verdict.score or 0.0) for one in entries if one.verdict and not one.rejection
    }
    places = {file: 1 + sum(other > score for other in scores.values()) for file, score in scores.items()}
    return [replace(one, place=places.get(one.file)) for one in entries]


def _with_twins(entries: list[Entry], step: Step) -> list[Entry]:
    prints = {one.file: fingerprint(one.setup) for one in entries if one.setup}
    counts, solution = Counter(prints.values()), step.solved != step.start and fingerprint(step.solved)

    def marked(one: Entry) -> Entry:
        own = prints.get(one.file)
        twins = (
            (file for file in prints if file != one.file and prints[file] == own) if counts[own] > 1 else ()
        )
        return replace(one, same_as=tuple(twins), is_solution=own == solution)

    return [marked(one) for one in entries]


class _Marker:
    """Simulates each step's start once, and each different design once."""

    def __init__(self, lesson: Lesson) -> None:
        self._lesson = lesson
        self._steps = dict(enumerate(lesson.steps, 1))
        self._challenge = next((n for n, step in self._steps.items() if step is lesson.challenge), None)
        self._starts = {number: Figures(step.start) for number, step in self._steps.items()}
        self._verdicts: dict[Hashable, Verdict] = {}
        self._answers = {n: expected_answer(step, self._starts[n]) for n, step in self._steps.items()}
        for number, step in self._steps.items():
            self._verdict(number, step.start)  # a fault in the lesson is not the students'

    def mark(self, path: Path, name: str) -> Entry:
        if ".toml" not in path.name.lower():  # named, so that nobody's work is passed over in silence
            return Entry(name, rejection="it is not a design, or its name lacks .toml")
        if is_hand_in(path):
            return self._mark_hand_in(read_hand_in(path), name)
        if self._challenge is None:
            return Entry(name, rejection="it is not a hand-in")
        return self._judged(
            Entry(name), self._challenge, _setup_of_design(path, self._steps[self._challenge])
        )

    def _mark_hand_in(self, hand_in: HandIn, name: str) -> Entry:
        entry = Entry(name, hand_in.student)
        if hand_in.lesson != self._lesson.title:
            return replace(entry, rejection=f"it is for another lesson, {quote(hand_in.lesson)}")
        replies = {reply.step: reply for reply in hand_in.reply}
        for number, step in self._steps.items():
            reply = replies.get(number) or Reply(step=number)
            if reply.prediction is not None and step.question:
                entry.predictions[number] = Prediction(
                    reply.prediction, self._is_right(number, reply.prediction)
                )
            if step.check:
                entry = self._with_task(entry, number, reply)
        return replace(
            entry, passed=entry.tasks[self._challenge] if self._challenge else all(entry.tasks.values())
        )

    def _with_task(self, entry: Entry, number: int, reply: Reply) -> Entry:
        step = self._steps[number]
        try:
            judged = self._judged(entry, number, reply.work.setup(step) if reply.work else step.start)
        except Exception as error:
            judged = replace(entry, rejection=_reason(error), passed=False)
        entry.tasks[number] = judged.passed
        if number == self._challenge:
            return judged
        return replace(entry, setup=judged.setup) if self._challenge is None and reply.work else entry

    def _is_right(self, number: int, said: str | float) -> bool | None:
        step, expected = self._steps[number], self._answers[number]
        if step.estimate and expected is not None:
            return not isinstance(said, str) and step.estimate.accepts(said, expected)
        return None if step.answer is None else said == step.choices[step.answer]

    def _judged(self, entry: Entry, number: int, setup: Setup) -> Entry:
        entry = replace(entry, setup=setup, passed=False)
        if forbidden := forbidden_changes(self._steps[number], setup):
            return replace(
                entry, rejection=f"it changes {name_changes(forbidden)}, which the challenge fixes"
            )
        verdict = self._verdict(number, setup)
        broken = "; ".join(limit.complaint for limit in verdict.budget if not limit.met)
        rejection = broken or ("it has no score" if verdict.score is None else "")
        return replace(entry, verdict=verdict, rejection=rejection, passed=verdict.passed)

    def _verdict(self, number: int, setup: Setup) -> Verdict:
        step, start = self._steps[number], self._starts[number]
        key = (number, fingerprint(setup), *(part.name for part in setup.chip.core + setup.chip.shared))
        if key not in self._verdicts:
            self._verdicts[key] = Attempt(
                step, start, start if setup is step.start else Figures(setup)
            ).verdict()
        return self._verdicts[key]


def _setup_of_design(path: Path, step: Step) -> Setup:
    """Of the workload that a design remembers, only the parameters on offer are taken."""
    chip, workload = load_chip(path), step.start.workload
    if chip.workload is not None:
        offered = [p for p in workload.parameters if {"params", f"params.{p.name}"} & set(step.may_change)]
        remembered = chip.workload.parameters
        workload = workload.with_params(
            **{p.name: remembered.get(p.name, p.default) for p in offered if p.kind != "path"}
        )
    return Setup(chip, workload, step.start.steady)
