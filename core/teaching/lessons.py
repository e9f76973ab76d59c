"""Reads a lesson: a TOML file of steps. A step with a `score` is a challenge."""

import contextlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .. import units
from ..chip.parts import KINDS
from ..chip.settings import suggest
from ..errors import SandboxError
from ..formats.text import TomlFile, read_bytes, read_toml
from ..formats.toml_keys import check_keys
from ..limits import MAX_LESSON_BYTES, MAX_NAME_LENGTH, MAX_PICTURE_BYTES, MAX_STEPS
from ..units import quote
from . import formulas, prose
from .estimates import Estimate
from .setups import Setup, SetupReader, file_inside
from .tables import Table

FORMAT = 2  # in format 1, texts are plain
_HELPS = ("show_me", "advice", "diagnosis")
_LESSON_KEYS = ("format", "title", "summary", "minutes", "hand_out", *_HELPS, "step")
_STEP_KEYS = (
    "title", "text", "question", "choices", "answer", "measured_in", "tolerance", "proof", "task", "hint",
    "check", "may_change", "explain", "view", "focus", "score", "score_name", "best", "budget", *_HELPS,
    "setup", "solution",
)  # fmt: skip
_NEEDS = {
    "question": ("answer",),
    "choices": ("question",),
    "budget": ("score",),
    "check": ("task", "solution"),
    "task": ("check",),
    "solution": ("check",),
    "score": ("check", "may_change"),
}
_PICTURES = (".png", ".jpg", ".jpeg", ".svg")


@dataclass(frozen=True)
class Step:
    """Texts may hold {figures}. Conditions compare the learner's figures with those of `start`."""

    title: str
    text: str
    question: str
    choices: tuple[str, ...]
    answer: int | None  # an index into `choices`
    estimate: Estimate | None  # for a question without choices
    proof: tuple[str, ...]  # conditions that hold for `solved` if the answer is right
    task: str
    hint: str
    check: tuple[str, ...]
    may_change: tuple[str, ...]  # if empty, whatever the solution changes
    explain: str
    views: tuple[str, ...]  # the titles of a tab and a level of the canvas to bring forward, or slow motion
    focus: str  # a setting or part that the hint shows
    score: str  # a formula
    score_name: str
    lowest_wins: bool
    budget: tuple[str, ...]  # conditions that a design must meet to have a score
    show_me: bool
    advice: bool
    diagnosis: bool
    start: Setup
    solved: Setup  # in a hand-out, the same as `start`


@dataclass(frozen=True)
class Lesson:
    path: Path
    title: str
    summary: str
    minutes: int | None
    steps: tuple[Step, ...]
    markdown: bool  # whether its texts are
    hand_out: bool  # a copy for students, without answers
    pack: Path | None
    pictures: Mapping[str, Path]  # by their names in the texts
    files: tuple[Path, ...]  # the chips, workloads and pictures that it reads

    @property
    def name(self) -> str:
        """The file's name, without the number that orders it."""
        return re.sub(r"^\d+[-_ ]+(?=.)", "", self.path.stem)

    @property
    def challenge(self) -> Step | None:
        """The last step that has a score."""
        return next((step for step in reversed(self.steps) if step.score), None)


def read_lesson(path: str | os.PathLike[str], pack: Path | None = None) -> Lesson:
    """`pack` is a folder that the user chose, whose chips and workloads the lesson may use."""
    path = Path(os.path.abspath(path))
    return parse_lesson(read_toml(path, MAX_LESSON_BYTES), path, pack)


def parse_lesson(file: TomlFile, path: Path, pack: Path | None) -> Lesson:
    reader = _StepReader(file, path.parent, pack)
    tables, top, steps = file.tables("step"), reader.top, list[Step]()
    if not 1 <= len(tables) <= MAX_STEPS:
        raise file.error(f"a lesson needs from 1 to {MAX_STEPS} steps, each beginning with [[step]]")
    for index, table in enumerate(tables):
        steps.append(reader.step(Table(file, table, ("step", index)), steps[-1].solved if steps else None))
    return Lesson(
        path=path,
        title=top.words("title", MAX_NAME_LENGTH) or path.stem,
        summary=top.words("summary"),
        minutes=top.whole("minutes", 1000),
        steps=tuple(steps),
        markdown=reader.markdown,
        hand_out=reader.hand_out,
        pack=pack,
        pictures=reader.pictures,
        files=tuple(sorted({*reader.setups.files, *reader.pictures.values()})),
    )


class _StepReader:
    def __init__(self, file: TomlFile, folder: Path, pack: Path | None) -> None:
        self.markdown = file.check_format(FORMAT) >= 2
        check_keys(file, file.data, _LESSON_KEYS)
        self.top = Table(file, file.data, ())
        self.hand_out = self.top.flag("hand_out", False)
        self.setups = SetupReader(file, folder, pack)
        self.pictures: dict[str, Path] = {}
        self._folder, self._root = folder, pack or folder

    def step(self, table: Table, before: Setup | None) -> Step:
        self._check_keys(table)
        start = self.setups.start(table.inner("setup"), before, (*table.where, "setup"))
        solved = self.setups.edited(table.inner("solution"), start, (*table.where, "solution"))
        choices = table.lines("choices")
        answer = table.whole("answer", len(choices)) if choices else None
        # A hand-out may name a part that only the solution had.
        check_path = str if self.hand_out else partial(_check_path, start=start, solved=solved)
        show_me, advice, diagnosis = (table.flag(key, self.top.flag(key, True)) for key in _HELPS)
        return Step(
            title=table.words("title", MAX_NAME_LENGTH),
            text=self._prose(table, "text"),
            question=self._prose(table, "question"),
            choices=choices,
            answer=None if answer is None else answer - 1,
            estimate=_estimate(table) if table.data.get("question") and not choices else None,
            proof=table.lines("proof", formulas.check_condition),
            task=self._prose(table, "task"),
            hint=self._prose(table, "hint"),
            check=table.lines("check", formulas.check_condition),
            may_change=table.lines("may_change", check_path),
            explain=self._prose(table, "explain"),
            views=table.lines("view"),
            focus=table.words("focus", check=check_path),
            score=table.words("score", check=formulas.parse),
            score_name=table.words("score_name", MAX_NAME_LENGTH),
            lowest_wins=table.words("best", check=_check_best) == "lowest",
            budget=table.lines("budget", formulas.check_condition),
            show_me=show_me and not self.hand_out,
            advice=advice,
            diagnosis=diagnosis,
            start=start,
            solved=solved,
        )

    def _check_keys(self, table: Table) -> None:
        check_keys(table.file, table.data, _STEP_KEYS, *table.where)
        excused = ("answer", "solution") if self.hand_out else ()
        for key, needs in _NEEDS.items():
            for needed in needs:
                if (
                    table.data.get(key)
                    and needed not in excused
                    and table.data.get(needed) in (None, "", [], {})
                ):
                    raise table.error(f"a step with `{key}` also needs `{needed}`", key)
        if table.data.get("question") and not (self.markdown or self.hand_out or table.data.get("choices")):
            raise table.error("a question needs `choices`, or `format = 2` to ask for a number", "question")

    def _prose(self, table: Table, key: str) -> str:
        return table.markdown(key, self._find_pictures) if self.markdown else table.paragraphs(key)

    def _find_pictures(self, text: str) -> None:
        for name in prose.pictures_in(formulas.fill(text, None)):
            if not name.lower().endswith(_PICTURES) or ":" in name:
                raise SandboxError(f"{quote(name)} is not a PNG, JPEG or SVG file in the lesson's folder")
            if name not in self.pictures:
                self.pictures[name] = file_inside(self._root, self._folder, name)
                read_bytes(self.pictures[name], MAX_PICTURE_BYTES)


def _estimate(table: Table) -> Estimate:
    answer, tolerance = table.data.get("answer"), table.data.get("tolerance", "10%")
    if answer is not None:
        answer = _number(answer)
        answer = table.words("answer", check=formulas.parse) if answer is None else answer
    margin = _number(tolerance.removesuffix("%") if isinstance(tolerance, str) else tolerance)
    if margin is None or margin < 0:
        raise table.error(
            f'tolerance is {quote(tolerance)}; give a share, as "20%", or a number', "tolerance"
        )
    relative = str(tolerance).endswith("%")
    return Estimate(answer, table.words("measured_in", 20), margin / 100 if relative else margin, relative)


def _number(value: object) -> float | None:
    """None for anything but a bare number."""
    with contextlib.suppress(SandboxError):
        if "%" not in str(value):
            return units.parse_number(value)
    return None


def _check_best(word: str) -> None:
    if word not in ("highest", "lowest"):
        raise SandboxError(f'{quote(word)} is neither "highest" nor "lowest"')


def _check_path(path: str, start: Setup, solved: Setup) -> None:
    names = [part.name for setup in (start, solved) for part in setup.chip.core + setup.chip.shared]
    if path.startswith("params."):
        if path.removeprefix("params.") not in start.workload.params:
            known = (f"params.{name}" for name in start.workload.params)
            raise SandboxError(f"{quote(path)} is not a parameter; {suggest(path, known)}")
    elif path not in (*names, *KINDS, "chip", "workload", "compiler", "params", "steady"):
        owner = path.partition(".")[0]
        added = any(part.name == owner for part in solved.chip.core + solved.chip.shared)
        (solved if added else start).chip.value(path)
