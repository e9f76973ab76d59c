"""Saving while other programs get in the way."""

import errno
import os
import time

import pytest

from chipsandbox.core import SandboxError
from chipsandbox.core.formats.writing import write_atomically


def hold(monkeypatch, attempts):
    """As Windows answers while another program has the file open."""
    replace, refusals = os.replace, iter(range(attempts))

    def held(source, target):
        if next(refusals, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", held)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)


def test_a_file_that_is_held_for_a_moment_is_saved(tmp_path, monkeypatch):
    hold(monkeypatch, 3)
    write_atomically(tmp_path / "chip.toml", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("chip.toml", "new")]


def test_a_file_that_stays_held_is_unchanged(tmp_path, monkeypatch):
    (tmp_path / "chip.toml").write_text("old")
    hold(monkeypatch, 1000)
    with pytest.raises(SandboxError, match="another program holds it"):
        write_atomically(tmp_path / "chip.toml", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("chip.toml", "old")]


def test_only_a_crashs_drafts_are_cleared(tmp_path):
    crashed, running, foreign = (
        tmp_path / f".[a].toml.{middle}.tmp" for middle in ("0123abcd", "4567abcd", "mine")
    )
    for path in (crashed, running, foreign):
        path.touch()
    for path in (crashed, foreign):
        os.utime(path, (0, 0))
    write_atomically(tmp_path / "[a].toml", "new")
    assert set(tmp_path.iterdir()) == {tmp_path / "[a].toml", running, foreign}
