"""Opens the files that users give, and keeps results from being written over them."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import BinaryIO

from ..errors import SandboxError
from ..workload.workload import Workload

FilePath = str | os.PathLike[str]

_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)


@contextlib.contextmanager
def guarding_inputs() -> Iterator[set[str]]:
    """Within this, no file that was read can be written. Gives the files read so far.

    Every command runs inside one. An inner one keeps its files to itself.
    """
    opened: set[str] = set()
    token = _opened.set(opened)
    try:
        yield opened
    finally:
        _opened.reset(token)


@contextlib.contextmanager
def open_input(path: FilePath) -> Iterator[BinaryIO]:
    """An ordinary file, open for reading."""
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):  # reading a pipe or a device may never end
            raise SandboxError(f"{path} is {'a folder' if stat.S_ISDIR(mode) else 'a device'}, not a file")
        file = open(path, "rb")  # noqa: SIM115
    except FileNotFoundError:
        raise SandboxError(f"{path}: there is no such file") from None
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None
    if (opened := _opened.get()) is not None:
        opened.add(os.path.realpath(path))
    with file:
        try:
            yield file
        except OSError as error:
            raise _unreadable(path, error) from None


def _unreadable(path: FilePath, error: Exception) -> SandboxError:
    return SandboxError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}")


def check_output(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> None:
    """Refuses `path` if it is, by any spelling or link, one of `inputs` or a file read under the guard."""
    for given in (*inputs, *(_opened.get() or ())):
        if given and _same_file(path, given):
            raise SandboxError(
                f"{path} was not written, because it is the input {os.path.basename(given)}; "
                "choose another name"
            )


def files_of(*works: Workload) -> list[str]:
    """The files that workloads come from, with those that their parameters name."""
    named = [value for work in works for value in (work.source, *work.params.values())]
    files = [value for value in named if isinstance(value, str) and os.path.isfile(value)]
    configs = [file for file in files if file.lower().endswith(".json")]
    return files + [os.path.join(os.path.dirname(file), "hf_quant_config.json") for file in configs]


def _same_file(one: FilePath, other: FilePath) -> bool:
    try:
        return os.path.samefile(*(os.path.realpath(os.path.expanduser(path)) for path in (one, other)))
    except (OSError, ValueError):  # one of them does not exist
        return False
