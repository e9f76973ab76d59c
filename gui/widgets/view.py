"""The base of every panel that shows the session."""

from typing import ClassVar

from PySide6.QtCore import QTimer, SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ..state.session import Session

_REST_MS = 120


class View(QWidget):
    """Redraws when the result, the baseline or the theme changes, but only while it can be seen.

    A subclass builds its widgets in `__init__`, sets `title`, and overrides `refresh` (the result may
    be None) and perhaps `retheme`. It calls `follow` for any other signal that should refresh it.
    If it sets `controls`, that widget is shown at the right of the tabs while the view is in front.
    """

    title: ClassVar[str] = ""
    pace = 1  # while a slider moves it shows only every so-manyth change, and the last one

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.controls: QWidget | None = None
        self._outdated = self._theme_outdated = True
        self._skipped = 0
        self._rest_timer = QTimer(self, singleShot=True, interval=_REST_MS)
        self._rest_timer.timeout.connect(self._catch_up_if_visible)
        self.follow(session.result_changed, session.baseline_changed)
        session.theme_changed.connect(self._invalidate_theme)

    def refresh(self) -> None:
        """Shows the session as it is now."""

    def retheme(self) -> None:
        """Takes colours and sizes from `session.theme`. `refresh` follows."""

    def follow(self, *signals: SignalInstance) -> None:
        edits = (self.session.result_changed, self.session.design_changed)
        for signal in signals:
            signal.connect(self._invalidate_at_pace if signal in edits else self.invalidate)

    def invalidate(self) -> None:
        self._outdated = True
        self._catch_up_if_visible()

    def catch_up(self) -> None:
        """Does what was put off while hidden; call it before exporting a view that is not in front."""
        if self._theme_outdated:
            self._theme_outdated = False
            self.retheme()
        if self._outdated:
            self._outdated, self._skipped = False, 0
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.catch_up()

    def _invalidate_at_pace(self) -> None:
        self._skipped += 1
        if self._skipped < self.pace and self.session.document.mid_gesture:
            self._outdated = True
            self._rest_timer.start()
        else:
            self.invalidate()

    def _catch_up_if_visible(self) -> None:
        if self.isVisible():
            self.catch_up()

    def _invalidate_theme(self) -> None:
        self._theme_outdated = True
        self.invalidate()
