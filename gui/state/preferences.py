"""What the window remembers between runs. A damaged file or entry gives way to the default."""

import contextlib
import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from ...core.errors import SandboxError
from ...core.formats.folders import user_folder
from ...core.formats.text import read_text
from ...core.formats.writing import write_atomically

MOST_RECENT = 10
_Side = Annotated[int, Field(ge=300, le=20_000)]


class Preferences(BaseModel, defer_build=True):
    theme: Literal["dark", "light"] = "dark"
    scale: Annotated[float, Field(ge=0.85, le=2.0)] = 1.0
    recent: list[str] = []
    size: tuple[_Side, _Side] = (1600, 960)


def _path() -> Path:
    return user_folder() / "window.json"


def load() -> Preferences:
    try:
        stored = json.loads(read_text(_path(), 2**16))
    except (SandboxError, ValueError, RecursionError):
        return Preferences()
    try:
        return Preferences.model_validate(stored)
    except ValidationError as error:
        if not isinstance(stored, dict):
            return Preferences()
        damaged = {problem["loc"][0] for problem in error.errors() if problem["loc"]} or set(stored)
        return Preferences.model_validate({key: stored[key] for key in stored.keys() - damaged})


def remember(**changes: object) -> None:
    """Reads the file afresh, so that two windows keep each other's changes. Without a home, it forgets."""
    with contextlib.suppress(OSError, SandboxError):
        user_folder().mkdir(parents=True, exist_ok=True)
        write_atomically(_path(), json.dumps({"format": 1, **load().model_dump(), **changes}, indent=1))


def add_recent(source: str) -> None:
    remember(recent=[source, *(other for other in load().recent if other != source)][:MOST_RECENT])
