"""Software stacks as TOML files. The presets are such files."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import tomlkit

from ..chip.settings import Described, changed, parse_text
from ..errors import SandboxError
from ..limits import MAX_DESIGN_BYTES, MAX_NAME_LENGTH, MAX_NOTE_LENGTH
from ..units import Delay
from ..workload.software import STACK_NAMES, Software
from ..workload.workload import Workload
from .folders import shipped_folder
from .text import TomlFile, read_text
from .toml_keys import check_keys

TABLES = ("host", "kernels", "training", "scheduler")
_WORDS = {"title": MAX_NAME_LENGTH, "description": MAX_NOTE_LENGTH}

Group = TypeVar("Group", bound=Described)


def software_path(name_or_path: str | os.PathLike[str]) -> Path:
    return (
        shipped_folder() / "software" / f"{name_or_path}.toml"
        if name_or_path in STACK_NAMES
        else Path(name_or_path)
    )


def software_presets() -> dict[str, Software]:
    return {name: _preset(name) for name in STACK_NAMES}


def load_software(name_or_path: str | os.PathLike[str]) -> Software:
    """A user's file is read each time, so an edit to it shows in the next result."""
    if name_or_path in STACK_NAMES:
        return _preset(name_or_path)
    return parse_software(software_text(name_or_path), Path(name_or_path))


def software_of(work: Workload) -> Software:
    """The stack that runs `work`: the hardware's limit, for a workload that names none."""
    return load_software(str(work.params.get("software", "none")) if work.splits else "none")


@functools.cache
def _preset(name: str) -> Software:
    return parse_software(software_text(name), software_path(name))


def software_text(name_or_path: str | os.PathLike[str]) -> str:
    return read_text(software_path(name_or_path), MAX_DESIGN_BYTES)


@functools.lru_cache(maxsize=16)
def parse_software(text: str, path: Path) -> Software:
    file = TomlFile(text, str(path))
    file.check_format()
    if file.data.keys() & {"core", "shared", "shape", "op"}:
        raise file.error("this is a chip design or a workload, not a software stack")
    check_keys(file, file.data, ("format", *_WORDS, *TABLES))
    words = {}
    for key, longest in _WORDS.items():
        try:
            words[key] = parse_text(file.data.get(key, ""), longest)
        except SandboxError as error:
            raise file.error(f"{key}: {error}", key) from None
    free = Software()
    return Software(
        path.stem,
        words["title"] or path.stem,
        words["description"],
        _table(file, "host", free.host),
        _table(file, "kernels", free.kernels),
        _table(file, "training", free.training),
        _table(file, "scheduler", free.scheduler),
    )


def with_settings(text: str, settings: Mapping[str, Delay | float], remark: str) -> str:
    """A stack's file with other values, each marked with `remark`. The rest stays as it was."""
    document = tomlkit.parse(text)
    for name, value in settings.items():
        table, key = name.split(".")
        item = tomlkit.item(str(value) if isinstance(value, Delay) else value)
        values = document.setdefault(table, tomlkit.table())
        values[key] = item
        item.trivia.comment_ws, item.trivia.comment = "  ", f"# {remark}"
    return tomlkit.dumps(document)


def _table(file: TomlFile, key: str, defaults: Group) -> Group:
    values = dict(file.table(key))
    try:
        group = changed(defaults, values)
    except SandboxError as error:
        raise file.error(f"{key}.{error}", key, getattr(error, "key", "")) from None
    for name in values:
        if getattr(getattr(group, name), "in_clocks", False):
            raise file.error(f"{key}.{name} is the host's time, so give it in seconds, not clocks", key, name)
    return group
