"""Ranks a folder of designs by simulating each on a challenge's own workload."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import SandboxError
from ..formats.designs.chips import load_chip
from .changes import forbidden_changes
from .checks import Attempt, Verdict
from .figures import Figures
from .lessons import Lesson, Step
from .packs import files_in, is_lesson_file
from .setups import Setup

_MOST_NAMED = 6  # forbidden changes in one message


@dataclass(frozen=True)
class Entry:
    file: str  # relative to the folder
    verdict: Verdict | None = None
    rejection: str = ""
    place: int | None = None  # equal scores share one


def challenge_of(lesson: Lesson) -> Step:
    """The last step that has a score."""
    for step in reversed(lesson.steps):
        if step.score:
            return step
    raise SandboxError(f"{lesson.title} is not a challenge: none of its steps has a score")


def name_changes(paths: tuple[str, ...] | list[str]) -> str:
    more = len(paths) - _MOST_NAMED
    return ", ".join(paths[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def rank(step: Step, folder: Path, progress: Callable[[float], None] = lambda share: None) -> list[Entry]:
    """The best design first, and the rejected ones last. No file can stop the others from being ranked."""
    paths = [path for path in files_in(folder) if not is_lesson_file(path)]
    if not paths:
        raise SandboxError(f"{folder} holds no designs; their names end in .toml")
    start = Figures(step.start)
    Attempt(step, start, start).verdict()  # a fault in the challenge is not the students'
    entries = []
    for path in paths:
        name = path.relative_to(folder).as_posix()
        try:
            entries.append(_judge(step, start, path, name))
        except SandboxError as error:
            entries.append(Entry(name, rejection=str(error).replace(str(path), path.name)))
        except Exception as error:
            entries.append(Entry(name, rejection=f"the simulator failed on it ({type(error).__name__})"))
        progress(len(entries) / len(paths))
    scores = {one.file: one.verdict.score or 0.0 for one in entries if one.verdict and not one.rejection}
    placed = [
        replace(one, place=1 + sum(score > scores[one.file] for score in scores.values()))
        if one.file in scores
        else one
        for one in entries
    ]
    return sorted(placed, key=lambda one: one.place or len(placed) + 1)


def _judge(step: Step, start: Figures, path: Path, name: str) -> Entry:
    if ".toml" not in path.name.lower():  # named, so that nobody's work is passed over in silence
        return Entry(name, rejection="it is not a design, or its name lacks .toml")
    chip = load_chip(path)
    workload = step.start.workload
    if chip.workload is not None:  # of what a design remembers, only parameters on offer are taken
        free = {p.name: p.default for p in workload.parameters if _is_free(step, p.name) and p.kind != "path"}
        workload = workload.with_params(**{n: chip.workload.parameters.get(n, free[n]) for n in free})
    setup = Setup(chip, workload, step.start.steady)
    if forbidden := forbidden_changes(step, setup):
        return Entry(name, rejection=f"it changes {name_changes(forbidden)}, which the challenge fixes")
    verdict = Attempt(step, start, Figures(setup)).verdict()
    broken = [f"it breaks {limit.condition} with {limit.figure}" for limit in verdict.budget if not limit.met]
    return Entry(name, verdict, "; ".join(broken) or ("it has no score" if verdict.score is None else ""))


def _is_free(step: Step, parameter: str) -> bool:
    return "params" in step.may_change or f"params.{parameter}" in step.may_change
