"""Reads a lesson: a TOML file of steps. A step with a `score` is a challenge."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..chip.parts import KINDS
from ..chip.settings import suggest
from ..errors import SandboxError
from ..formats.text import KeyPath, TomlFile, read_toml
from ..formats.toml_keys import check_keys
from ..limits import MAX_LESSON_BYTES, MAX_LIST_LENGTH, MAX_NAME_LENGTH, MAX_NOTE_LENGTH, MAX_STEPS
from ..units import quote
from . import formulas
from .setups import Setup, SetupReader

FORMAT = 1
_LESSON_KEYS = ("format", "title", "summary", "minutes", "step")
_STEP_KEYS = (
    "title", "text", "question", "choices", "answer", "proof", "task", "hint", "check", "may_change",
    "explain", "view", "focus", "score", "score_name", "budget", "setup", "solution",
)  # fmt: skip


@dataclass(frozen=True)
class Step:
    """Texts may hold {figures}. Conditions compare the learner's figures with those of `start`."""

    title: str
    text: str
    question: str
    choices: tuple[str, ...]
    answer: int | None  # an index into `choices`
    proof: tuple[str, ...]  # conditions that hold for `solved` if the answer is right
    task: str
    hint: str
    check: tuple[str, ...]
    may_change: tuple[str, ...]  # if empty, whatever the solution changes
    explain: str
    view: str  # the title of a view to bring forward
    focus: str  # a setting or part that the hint shows
    score: str  # a formula; more is better
    score_name: str
    budget: tuple[str, ...]  # conditions that a design must meet to have a score
    start: Setup
    solved: Setup


@dataclass(frozen=True)
class Lesson:
    path: Path
    title: str
    summary: str
    minutes: int | None
    steps: tuple[Step, ...]

    @property
    def name(self) -> str:
        """The file's name, without the number that orders it."""
        return re.sub(r"^\d+[-_ ]+(?=.)", "", self.path.stem)


def read_lesson(path: str | os.PathLike[str], pack: Path | None = None) -> Lesson:
    """`pack` is a folder that the user chose, whose chips and workloads the lesson may use."""
    path = Path(os.path.abspath(path))
    file = read_toml(path, MAX_LESSON_BYTES)
    file.check_format(FORMAT)
    check_keys(file, file.data, _LESSON_KEYS)
    tables = file.tables("step")
    if not 1 <= len(tables) <= MAX_STEPS:
        raise file.error(f"a lesson needs from 1 to {MAX_STEPS} steps, each beginning with [[step]]")
    setups, steps = SetupReader(file, path.parent, pack), list[Step]()
    for index, table in enumerate(tables):
        steps.append(_step(_Table(file, table, ("step", index)), setups, steps[-1].solved if steps else None))
    top = _Table(file, file.data, ())
    title = top.words("title", MAX_NAME_LENGTH) or path.stem
    return Lesson(path, title, top.words("summary"), top.whole("minutes", 1000), tuple(steps))


def _step(table: "_Table", setups: SetupReader, before: Setup | None) -> Step:
    check_keys(table.file, table.data, _STEP_KEYS, *table.where)
    for key, needs in (
        ("question", ("choices", "answer")),
        ("choices", ("question",)),
        ("budget", ("score",)),
        ("check", ("task", "solution")),
        ("task", ("check",)),
        ("solution", ("check",)),
        ("score", ("check", "may_change")),
    ):
        for needed in needs:
            if table.data.get(key) and table.data.get(needed) in (None, "", [], {}):
                raise table.error(f"a step with `{key}` also needs `{needed}`", key)
    start = setups.read(table.inner("setup"), before, (*table.where, "setup"))
    solved = setups.read(table.inner("solution"), start, (*table.where, "solution"))
    choices = table.lines("choices")
    answer = table.whole("answer", len(choices)) if choices else None
    return Step(
        title=table.words("title", MAX_NAME_LENGTH),
        text=table.prose("text"),
        question=table.prose("question"),
        choices=choices,
        answer=None if answer is None else answer - 1,
        proof=table.lines("proof", formulas.check_condition),
        task=table.prose("task"),
        hint=table.prose("hint"),
        check=table.lines("check", formulas.check_condition),
        may_change=table.lines("may_change", lambda path: _check_path(path, start, solved)),
        explain=table.prose("explain"),
        view=table.words("view", MAX_NAME_LENGTH),
        focus=table.words("focus", check=lambda path: _check_path(path, start, solved)),
        score=table.words("score", check=formulas.parse),
        score_name=table.words("score_name", MAX_NAME_LENGTH),
        budget=table.lines("budget", formulas.check_condition),
        start=start,
        solved=solved,
    )


def _check_path(path: str, start: Setup, solved: Setup) -> None:
    names = [part.name for setup in (start, solved) for part in setup.chip.core + setup.chip.shared]
    if path.startswith("params."):
        if path.removeprefix("params.") not in start.workload.params:
            known = (f"params.{name}" for name in start.workload.params)
            raise SandboxError(f"{quote(path)} is not a parameter; {suggest(path, known)}")
    elif path not in (*names, *KINDS, "compiler", "params", "steady"):
        owner = path.partition(".")[0]
        added = any(part.name == owner for part in solved.chip.core + solved.chip.shared)
        (solved if added else start).chip.value(path)


@dataclass(frozen=True)
class _Table:
    """A table's values, each checked as it is read."""

    file: TomlFile
    data: Mapping[str, Any]
    where: KeyPath

    def error(self, message: object, key: str) -> SandboxError:
        return self.file.error(message, *self.where, key)

    def inner(self, key: str) -> Mapping[str, Any]:
        value = self.data.get(key, {})
        if not isinstance(value, dict):
            raise self.error(f"{key} must be a table, written [step.{key}]", key)
        return value

    def whole(self, key: str, most: int) -> int | None:
        value = self.data.get(key)
        if value is not None and (type(value) is not int or not 1 <= value <= most):
            raise self.error(f"{key} is {quote(value)}; use a whole number from 1 to {most}", key)
        return value

    def words(self, key: str, longest: int = MAX_NOTE_LENGTH, check: Callable[[str], object] = str) -> str:
        return self._line(key, self.data.get(key, ""), longest, check)

    def prose(self, key: str) -> str:
        """Lines run together, and a blank line begins a paragraph."""
        value = self.data.get(key, "")
        parts = re.split(r"\n[^\S\n]*\n", value) if isinstance(value, str) else [value]
        lines = [self._line(key, part, MAX_NOTE_LENGTH, formulas.check_text) for part in parts]
        return "\n\n".join(filter(None, lines))

    def lines(self, key: str, check: Callable[[str], object] = str) -> tuple[str, ...]:
        value = self.data.get(key, [])
        items = value if isinstance(value, list) else [value]
        if len(items) > MAX_LIST_LENGTH:
            raise self.error(f"{key} is longer than the limit of {MAX_LIST_LENGTH} entries", key)
        return tuple(filter(None, (self._line(key, item, MAX_NOTE_LENGTH, check) for item in items)))

    def _line(self, key: str, value: object, longest: int, check: Callable[[str], object]) -> str:
        if not isinstance(value, str):
            raise self.error(f"{key}: {quote(value)} is not text; put it in quotes", key)
        text = "".join(filter(str.isprintable, " ".join(value.split())))
        if len(text) > longest:
            raise self.error(f"{key}: {quote(text)} is longer than the limit of {longest} characters", key)
        try:
            if text:
                check(text)
        except SandboxError as error:
            raise self.error(f"{key}: {error}", key) from None
        return text
