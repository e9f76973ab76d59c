"""Copies lessons for students, without answers, proofs, solutions, explanations or comments."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...errors import SandboxError
from ...formats.inputs import guarding_inputs
from ...formats.text import TomlFile, read_bytes, read_toml
from ...formats.writing import write_atomically
from ...limits import MAX_HAND_OUT_FILE_BYTES, MAX_LESSON_BYTES
from ..changes import as_in_solution, fingerprint
from ..lessons import Lesson, Step, parse_lesson, read_lesson
from ..setups import Setup, SetupReader, paths_of
from ..tables import Table

Edits = Mapping[str, Any]
_KEY = ("answer", "tolerance", "proof", "solution", "explain")


def export_hand_outs(lessons: Sequence[Lesson], folder: Path) -> list[str]:
    """Writes them into `folder`, with the files that they need. Returns what the teacher should know."""
    contents: dict[Path, bytes] = {}
    notes = []
    for lesson in lessons:
        root = lesson.pack or lesson.path.parent
        text, shown = _hand_out_text(lesson)
        target = folder / lesson.path.relative_to(root)
        if target.exists() and not _is_hand_out(target):
            raise SandboxError(f"{target} is not a hand-out, and would be lost; choose another folder")
        contents[target] = text.encode()
        for file in parse_lesson(TomlFile(text, str(target)), lesson.path, lesson.pack).files:
            copy = folder / file.relative_to(os.path.realpath(root))
            content = read_bytes(file, MAX_HAND_OUT_FILE_BYTES)
            if not copy.exists():
                contents[copy] = content
            elif read_bytes(copy, MAX_HAND_OUT_FILE_BYTES) != content:
                raise SandboxError(f"{copy} would be replaced; remove it, or choose an empty folder")
        notes += [
            f"{lesson.title}: step {n + 1} starts from step {n}'s solution, so shows it." for n in shown
        ]
    for path, content in contents.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SandboxError(f"{path.parent} cannot be made: {error.strerror}") from None
        write_atomically(path, content)
    for lesson in lessons:  # a workload may need further files, which only reading it again can tell
        read_lesson(
            folder / lesson.path.relative_to(lesson.pack or lesson.path.parent), lesson.pack and folder
        )
    return notes


def _is_hand_out(path: Path) -> bool:
    try:
        with guarding_inputs():  # an earlier hand-out is no input, and may be replaced
            return read_toml(path, MAX_LESSON_BYTES).data.get("hand_out") is True
    except SandboxError:
        return False


def _hand_out_text(lesson: Lesson) -> tuple[str, list[int]]:
    """The file, and the numbers of the steps whose solution the next step needs some of."""
    import tomlkit  # slow to import

    file = read_toml(lesson.path, MAX_LESSON_BYTES)
    if parse_lesson(file, lesson.path, lesson.pack).steps != lesson.steps:
        raise SandboxError(f"{lesson.path.name} has changed since it was opened; open it again")
    setups = SetupReader(file, lesson.path.parent, lesson.pack)
    tables = [Table(file, table, ()) for table in file.tables("step")]
    steps, shown = [], []
    for index, (table, step) in enumerate(zip(tables, lesson.steps, strict=True)):
        kept = {key: value for key, value in table.data.items() if key not in _KEY}
        if step.check and not step.may_change:
            kept["may_change"] = _open_settings(step, table.inner("solution"))
        if index:
            solution, before = tables[index - 1].inner("solution"), lesson.steps[index - 1].start
            if needed := _needed(setups, solution, table.inner("setup"), before, step.start):
                kept["setup"] = [*needed, *filter(None, table.inner("setup"))]
                shown.append(index)
        steps.append(kept)
    top = {key: value for key, value in file.data.items() if key != "step"}
    return tomlkit.dumps(
        {**top, "format": 2 if lesson.markdown else 1, "hand_out": True, "step": steps}
    ), shown


def _open_settings(step: Step, solution: list[Edits]) -> list[str]:
    """Without its solution, a step must say what may change."""
    whole = [key for key in ("chip", "workload") if any(key in edits for edits in solution)]
    paths = as_in_solution(step) - {"the workload"}
    return whole + sorted(p for p in paths if "chip" not in whole or p.startswith(("params.", "steady")))


def _needed(
    setups: SetupReader, solution: list[Edits], setup: list[Edits], before: Setup, start: Setup
) -> list[Edits]:
    """The fewest of a solution's edits with which the next step's `setup` still leads to its `start`."""

    def suffices(tables: Sequence[Edits]) -> bool:
        try:
            return fingerprint(setups.edited([*tables, *setup], before, ())) == fingerprint(start)
        except SandboxError:
            return False

    if suffices([]):
        return []
    needed: list[Edits] = [
        {path: leaf for key in edits for path, leaf in _flat(key, edits[key]).items()} for edits in solution
    ]
    for index, edits in enumerate(needed):
        for path in edits:
            fewer = {key: value for key, value in needed[index].items() if key != path}
            if suffices([*needed[:index], fewer, *needed[index + 1 :]]):
                needed[index] = fewer
    return [edits for edits in needed if edits]


def _flat(key: str, value: object) -> Edits:
    return {key: value} if key == "add" else paths_of(key, value)
