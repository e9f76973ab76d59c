"""Writes files so that a crash or a full disk leaves either the old contents or the new."""

import contextlib
import errno
import glob
import os
import secrets
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from ..errors import SandboxError
from .folders import shipped_folder
from .inputs import check_output

_REASONS = {
    errno.ENOSPC: "the disk is full; free some space or save elsewhere",
    errno.EDQUOT: "your share of the disk is full; free some space or save elsewhere",
    errno.EROFS: "the disk is read-only; save elsewhere",
    errno.EACCES: "the file or its folder is read-only, or another program holds it; save elsewhere",
    errno.EPERM: "the file or its folder is read-only; save elsewhere",
    errno.ENOENT: "its folder does not exist",
}
# On Windows, a virus scanner, an indexer or a sync client may hold a file for a moment.
_RETRY_PAUSES_S = (0.02, 0.05, 0.1, 0.2, 0.4)
_ABANDONED_S = 600  # no write takes this long, so an older draft is from a crash


def is_shipped(path: str | os.PathLike[str]) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(shipped_folder()))


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replaces the file at `path`, or the one that it links to, in one step. Text is written as UTF-8."""
    check_output(path)
    try:
        target = Path(os.path.realpath(path))
        if is_shipped(target):
            raise SandboxError(
                f"{path} is among the shipped presets, which never change; save a copy elsewhere"
            )
        if target.exists() and not target.is_file():
            raise SandboxError(f"{path} is not an ordinary file; give a file's name")
        _replace(target, content.encode() if isinstance(content, str) else content)
    except (OSError, ValueError) as error:
        reason = _REASONS.get(getattr(error, "errno", 0)) or getattr(error, "strerror", None) or error
        raise SandboxError(f"{path} was not saved, and nothing was changed: {reason}") from None


def _replace(target: Path, data: bytes) -> None:
    existed = target.exists()
    if existed and not os.access(target, os.W_OK):  # renaming over it would ignore its protection
        raise OSError(errno.EPERM, "read-only")
    prefix = f".{target.name[:40]}."
    _clear_abandoned_drafts(target.parent, prefix)
    draft = target.with_name(f"{prefix}{secrets.token_hex(4)}.tmp")
    try:
        with open(draft, "xb") as file:
            if existed:
                with contextlib.suppress(OSError):  # some file systems have no permissions
                    shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        _patiently(lambda: os.replace(draft, target))
    finally:
        with contextlib.suppress(OSError):
            _patiently(draft.unlink)


def _patiently(act: Callable[[], None]) -> None:
    for pause_s in _RETRY_PAUSES_S:
        try:
            return act()
        except PermissionError:
            time.sleep(pause_s)
    act()


def _clear_abandoned_drafts(folder: Path, prefix: str) -> None:
    for draft in folder.glob(f"{glob.escape(prefix)}{'[0-9a-f]' * 8}.tmp"):
        with contextlib.suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_S:
                draft.unlink()
