"""Work done off the interface's thread."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from ...core.errors import Cancelled


@dataclass(frozen=True)
class _Job:
    work: Callable[[], Any]
    done: Callable[[Any], None]
    failed: Callable[[Exception], None]


class Worker(QObject):
    """Runs one job at a time in a thread. A job that has not started is replaced by a newer one.

    `done` or `failed` is called on the interface's thread. A long job calls `report` now and then,
    which is also where `cancel` stops it. The thread is a daemon, so that a compile or a download
    cannot hold up quitting.
    """

    progressed = Signal(float)  # 0 to 1
    _finished = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._lock = threading.Lock()
        self._waiting: _Job | None = None
        self._running: _Job | None = None
        self._wanted: _Job | None = None  # the running job, unless it was cancelled
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return self._running is not None

    def submit(
        self, work: Callable[[], Any], done: Callable[[Any], None], failed: Callable[[Exception], None]
    ) -> None:
        self._waiting = _Job(work, done, failed)
        self._start_next()

    def cancel(self) -> None:
        """Drops the waiting job and the running one's outcome."""
        with self._lock:
            self._waiting = self._wanted = None

    def report(self, share: float) -> None:
        """For the job to call. Raises Cancelled once its outcome is no longer wanted."""
        with self._lock:
            if self._wanted is None:
                raise Cancelled
            self.progressed.emit(share)

    def _start_next(self) -> None:
        if self._running is None and self._waiting is not None:
            job = self._running = self._wanted = self._waiting
            self._waiting = None
            threading.Thread(target=self._run, args=(job,), name=THREAD_NAME, daemon=True).start()

    def _run(self, job: _Job) -> None:
        outcome: tuple[Callable[[Any], None], Any]
        try:
            outcome = job.done, job.work()
        except Exception as error:
            outcome = job.failed, error
        try:
            self._finished.emit(outcome)
        except RuntimeError:  # the window closed meanwhile
            return

    def _deliver(self, outcome: tuple[Callable[[Any], None], Any]) -> None:
        wanted = self._wanted is not None
        self._running = self._wanted = None
        self._start_next()
        callback, value = outcome
        if wanted and not isinstance(value, Cancelled):
            callback(value)


THREAD_NAME = "chipsandbox-worker"


def wait_for_workers(timeout_s: float) -> bool:
    """Waits for every worker's thread, and says whether they all ended."""
    threads = [thread for thread in threading.enumerate() if thread.name == THREAD_NAME]
    for thread in threads:
        thread.join(timeout_s)
    return not any(thread.is_alive() for thread in threads)
