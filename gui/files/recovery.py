"""Keeps unsaved work in a recovery file, and offers the files that a crash left behind.

Each window has its own file and holds a lock beside it. A file whose lock's process is gone is an orphan.
"""

import contextlib
import json
import secrets
import time
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from ...core.chip.chip import Chip
from ...core.errors import SandboxError
from ...core.formats.designs.reader import loads
from ...core.formats.folders import user_folder
from ...core.formats.text import read_text
from ...core.formats.writing import write_atomically
from ...core.limits import MAX_STUDY_BYTES
from ...core.studies.study import reader
from ...core.studies.study.model import Study
from ..state.document import Design
from ..state.session import Session
from ..state.worker import Worker
from ..widgets.notices import Notices
from .opening import Opener
from .saving import Saver
from .stored import Stamp, chip_to_store

AUTOSAVE_MS = 2000
_PAUSE_MS = 300  # writing shares the interpreter with the window, so it waits for a drag to pause


class Recovery(QObject):
    def __init__(self, session: Session, notices: Notices, opener: Opener, saver: Saver) -> None:
        super().__init__(session)
        self._document, self._session, self._notices = session.own_document, session, notices
        self._opener, self._saver = opener, saver
        self.file = user_folder() / "recovery" / f"{secrets.token_hex(8)}.json"
        self._lock = _lock_of(self.file)
        self._offered: QLockFile | None = None  # held, so that a second window does not offer the same file
        self._closed = self._warned = False
        self.worker = Worker(self)  # writing waits for the disk
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.autosave)
        self._document.study_changed.connect(self._schedule)
        self._document.saved.connect(self.autosave)

    def autosave(self) -> None:
        document = self._document
        work = (
            partial(self._write, document.study, document.path)
            if document.modified or document.has_loose_sweeps
            else partial(_remove, self.file)
        )
        self.worker.submit(work, lambda _: None, self._failed)

    def close(self) -> None:
        """For a window that closes in good order."""
        self._closed = True
        self._timer.stop()
        self.worker.cancel()
        _remove(self.file)
        self._lock.unlock()
        if self._offered is not None:
            self._offered.unlock()

    def offer(self) -> None:
        """Offers the next orphan, if there is one."""
        self._notices.withdraw("recovery")
        if self._offered is not None:
            self._offered.unlock()
        for file in sorted(self.file.parent.glob("*.json")):
            self._offered = _lock_of(file)
            if file == self.file or not self._offered.tryLock(0):
                continue
            if (found := _read(file)) is None:
                self._offered.unlock()
                continue
            work, path, stamp, when = found
            actions = {
                "Recover": partial(self._recover, file, work, path, stamp),
                "Discard": partial(self._discard, file),
            }
            name = work.name if isinstance(work, Chip) else work.title or work.chip.name
            text = f"Chip Sandbox closed with unsaved changes to {name} ({when})."
            self._notices.post("recovery", text, "warning", actions)
            return

    def _schedule(self) -> None:
        self._timer.start(
            max(self._timer.remainingTime(), _PAUSE_MS) if self._timer.isActive() else AUTOSAVE_MS
        )

    def _write(self, study: Study, path: Path | None) -> None:
        """Format 1 holds a design, and format 2 a study, or a lone design with its sweeps."""
        from ...core.formats.designs.writer import dumps  # tomlkit is slow to import
        from ...core.studies.study import writer

        self.file.parent.mkdir(parents=True, exist_ok=True)
        if not self._lock.isLocked():
            self._lock.tryLock(0)
        if study.title or study.sweeps:
            work = {"format": 2, "study": writer.dumps(study)}
        else:
            work = {"format": 1, "design": dumps(chip_to_store(Design(study.chip, study.workload)))}
        stored = work | {"path": path and str(path), "stamp": self._saver.stamp}
        write_atomically(self.file, json.dumps(stored))
        if self._closed:
            _remove(self.file)
            self._lock.unlock()

    def _failed(self, error: Exception) -> None:
        if not isinstance(error, OSError | SandboxError):
            self._notices.report(error)
        elif not self._warned:
            self._warned = True
            self._notices.post(
                "autosave", f"Autosave is not working, so save your work yourself. {error}", "warning"
            )

    def _recover(self, file: Path, work: Chip | Study, path: Path | None, stamp: Stamp) -> None:
        self._session.restore_document()
        opener = self._opener
        if not (opener.use_chip(work, None) if isinstance(work, Chip) else opener.use_study(work, None)):
            return
        self._saver.adopt(self._document, path, False)
        self._saver.stamp = stamp  # saving then asks, if the file has changed since the crash
        # The orphan goes only once this window's own copy is on disk.
        write = partial(self._write, self._document.study, self._document.path)
        self._notices.withdraw("recovery")
        self.worker.submit(write, lambda _: self._discard(file), self._failed)

    def _discard(self, file: Path) -> None:
        _remove(file)
        self.offer()


def _lock_of(file: Path) -> QLockFile:
    lock = QLockFile(str(file.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # only a dead process makes a lock stale, however old it is
    return lock


def _read(file: Path) -> tuple[Chip | Study, Path | None, Stamp, str] | None:
    try:
        stored = json.loads(read_text(file, 2 * MAX_STUDY_BYTES))
        stamp = tuple(stored["stamp"]) if stored["stamp"] else None
        when = time.strftime("%d %b, %H:%M", time.localtime(file.stat().st_mtime))
        work = reader.loads(stored["study"]) if stored["format"] == 2 else loads(stored["design"])
        return work, Path(stored["path"]) if stored["path"] else None, stamp, when
    except (SandboxError, OSError, ValueError, KeyError, TypeError, RecursionError):
        return None


def _remove(file: Path) -> None:
    with contextlib.suppress(OSError):
        file.unlink()
