"""Finds a workload by name or path, and picks the reader for it."""

import difflib
import functools
import os
from collections.abc import Callable
from pathlib import Path

from ..errors import SandboxError
from ..workload.parameters import shown
from ..workload.workload import Workload
from .text import read_toml
from .workload_file import parse_workload

_PRESETS = Path(__file__).parents[2] / "presets" / "workloads"


@functools.cache
def _preset_names() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in _PRESETS.glob("*.toml")))


@functools.cache
def _preset(name: str) -> Workload:
    return parse_workload(read_toml(_PRESETS / f"{name}.toml"), name, name)


def workload_presets() -> dict[str, Workload]:
    """The built-in workloads by name, with their default parameters."""
    return {name: _preset(name) for name in _preset_names()}


def load_workload(
    name_or_path: str | os.PathLike[str],
    /,
    *,
    progress: Callable[[float], None] | None = None,
    **params: object,
) -> Workload:
    """A preset, or the workload in a file, with `params` set.

    While a large file is read, `progress` is called with the fraction done; it may raise `Cancelled`.
    """
    workload = _open(name_or_path, progress or (lambda fraction: None)).with_params(**params)
    workload.graph()  # so that parameters which do not fit together are refused here
    return workload


def _open(name_or_path: str | os.PathLike[str], progress: Callable[[float], None]) -> Workload:
    if not isinstance(name_or_path, str | os.PathLike):
        raise SandboxError(f"a workload is a preset's name or a path, not {shown(name_or_path)}")
    text = os.fspath(name_or_path)
    name = text.strip().lower()
    if isinstance(name_or_path, str) and name in _preset_names():
        return _preset(name)
    path = Path(os.path.abspath(os.path.expanduser(text)))
    if not name or (not os.path.exists(path) and not path.suffix[1:].isalpha()):
        close = difflib.get_close_matches(name[:100], _preset_names(), n=1)
        hint = f" (did you mean {close[0]}?)" if close else ""
        raise SandboxError(
            f"{shown(text)} is neither a file nor a preset{hint}; "
            f"the presets are {', '.join(_preset_names())}"
        )
    return parse_workload(read_toml(path), path.stem, str(path))
