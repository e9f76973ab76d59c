"""Simulations that stream in from a worker, without getting in the way of editing."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from PySide6.QtCore import QCoreApplication, QObject, QTimer, Signal
from PySide6.QtGui import QHideEvent

from ...core.errors import SandboxError
from ..state.session import Session
from ..state.worker import Worker
from ..widgets.view import View

_DELIVERY_MS = 150
_QUIET_S = 0.35  # after an edit, the interpreter is left to the window for this long
Stream = Callable[[], Iterator[Any]]


class Feed(QObject):
    """Reads a generator in a thread, pausing while the user edits. `items` is what it has yielded."""

    changed = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.items: list[Any] = []
        self.problem = ""  # why the stream ended early
        self.busy = False
        self._arrived: list[Any] = []
        self._resume_at_s = 0.0
        self._worker = Worker(self)
        self._delivery = QTimer(self, interval=_DELIVERY_MS)
        self._delivery.timeout.connect(self._deliver)
        session.design_changed.connect(self._give_way)
        if (application := QCoreApplication.instance()) is not None:
            application.aboutToQuit.connect(self.cancel)

    def start(self, stream: Stream) -> None:
        arrived: list[Any] = []
        self._arrived, self.items, self.problem, self.busy = arrived, [], "", True
        self._worker.cancel()
        self._worker.submit(lambda: self._read(stream, arrived), self._finish, self._finish)
        self._delivery.start()

    def cancel(self) -> None:
        """Keeps the items that have come."""
        self._worker.cancel()
        self._delivery.stop()
        self.busy = False

    def _give_way(self) -> None:
        self._resume_at_s = time.monotonic() + _QUIET_S

    def _read(self, stream: Stream, arrived: list[Any]) -> None:
        self.await_quiet()
        items: Any = stream()
        with contextlib.closing(items):
            for item in items:
                arrived.append(item)
                self.await_quiet()

    def await_quiet(self) -> None:
        """For the stream to call within a long item."""
        self._worker.report(0.0)  # raises once cancelled
        while (left_s := self._resume_at_s - time.monotonic()) > 0:
            time.sleep(left_s)
            self._worker.report(0.0)

    def _deliver(self) -> None:
        if len(self._arrived) > len(self.items):
            self.items = self._arrived.copy()
            self.changed.emit()

    def _finish(self, error: Exception | None) -> None:
        self.cancel()
        self.items, self.problem = self._arrived, "" if error is None else str(error)
        self.changed.emit()
        if error is not None and not isinstance(error, SandboxError):
            raise error


class FedView(View):
    """A view that needs simulations of its own, and runs them only while it can be seen."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.feed = Feed(session, self)
        self._subject: object = None
        self.follow(self.feed.changed)

    def study(self, subject: object, stream: Stream) -> None:
        """Starts `stream`, unless the feed is already about an equal `subject`."""
        if subject != self._subject:
            self._subject = subject
            self.feed.start(stream)

    def hideEvent(self, event: QHideEvent) -> None:
        if self.feed.busy:
            self.feed.cancel()
            self._subject, self._outdated = None, True
