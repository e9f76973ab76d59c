"""A pack is a folder of lessons, chips and workloads. The shipped course is one."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..chip.settings import suggest
from ..errors import SandboxError
from ..formats.folders import shipped_folder
from ..formats.text import read_text
from ..formats.workloads.loading import is_workload_file
from ..limits import MAX_FOLDER_FILES, MAX_TOML_BYTES
from ..units import quote
from .lessons import Lesson, read_lesson

_STEP = re.compile(r"^[ \t]*\[\[ *step *\]\]", re.MULTILINE)
_DEEPEST = 3  # levels of folders


@dataclass(frozen=True)
class Pack:
    folder: Path
    lessons: tuple[Lesson, ...]
    chips: tuple[Path, ...]
    workloads: tuple[Path, ...]
    problems: tuple[str, ...]  # why each broken lesson is missing


def is_lesson_file(path: str | os.PathLike[str]) -> bool:
    try:
        return Path(path).suffix.lower() == ".toml" and bool(_STEP.search(read_text(path, MAX_TOML_BYTES)))
    except SandboxError:
        return False


def files_in(folder: Path) -> list[Path]:
    """The files in a folder and those below it, in natural order, without hidden ones and links."""
    if not os.path.isdir(folder):
        raise SandboxError(f"{folder} is not a folder")
    found, seen = [], 0
    for root, folders, names in os.walk(folder):
        seen += len(folders) + len(names)
        if seen > MAX_FOLDER_FILES:
            raise SandboxError(f"{folder} holds more than the limit of {MAX_FOLDER_FILES:,} files")
        deep = len(Path(root).relative_to(folder).parts) >= _DEEPEST
        folders[:] = [name for name in folders if not deep and not name.startswith((".", "__"))]
        found += [Path(root, name) for name in names if not name.startswith((".", "~$"))]
    return sorted((path for path in found if not os.path.islink(path)), key=_natural_order)


def _natural_order(path: Path) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), str(path).lower())


def read_pack(folder: str | os.PathLike[str]) -> Pack:
    """A broken lesson is reported in `problems`, and the others still open."""
    folder = Path(os.path.abspath(folder))
    lessons, chips, workloads, problems = [], [], [], []
    for path in files_in(folder):
        if is_lesson_file(path):
            try:
                lessons.append(read_lesson(path, folder))
            except SandboxError as error:
                problems.append(str(error))
        elif is_workload_file(path) and path.suffix.lower() != ".txt":  # more likely notes than a topology
            workloads.append(path)
        elif path.suffix.lower() in (".toml", ".cfg"):
            chips.append(path)
    if not (lessons or chips or workloads or problems):
        raise SandboxError(f"{folder} holds no lessons, chips or workloads")
    return Pack(folder, tuple(lessons), tuple(chips), tuple(workloads), tuple(problems))


@functools.cache
def shipped_lessons() -> tuple[Lesson, ...]:
    """The course, in order."""
    return tuple(map(read_lesson, sorted((shipped_folder() / "lessons").glob("[0-9]*.toml"))))


def find_lesson(name_or_path: str, pack: str | os.PathLike[str] | None = None) -> Lesson:
    """A lesson's file, or the name of a lesson in `pack` or else in the shipped course."""
    folder = None if pack is None else Path(os.path.abspath(pack))
    if name_or_path.lower().endswith(".toml") or os.path.isfile(name_or_path):
        in_pack = folder is not None and not os.path.exists(name_or_path)
        return read_lesson(Path(folder or "", name_or_path) if in_pack else name_or_path, folder)
    opened = None if folder is None else read_pack(folder)
    lessons = opened.lessons if opened else shipped_lessons()
    for lesson in lessons:
        if name_or_path.lower() in (lesson.name.lower(), lesson.path.stem.lower()):
            return lesson
    hint = suggest(name_or_path, [lesson.name for lesson in lessons])
    broken = f"; and {opened.problems[0]}" if opened and opened.problems else ""
    raise SandboxError(f"{quote(name_or_path)} is neither a lesson's name nor a file; {hint}{broken}")
