"""The base of every panel that shows the session."""

from typing import ClassVar

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ..state.session import Session


class View(QWidget):
    """Redraws when the result, the baseline or the theme changes, but only while it can be seen.

    A subclass builds its widgets in `__init__`, sets `title`, and overrides `refresh` (the result may
    be None) and perhaps `retheme`. It calls `follow` for any other signal that should refresh it.
    If it sets `controls`, that widget is shown at the right of the tabs while the view is in front.
    """

    title: ClassVar[str] = ""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.controls: QWidget | None = None
        self._outdated = self._theme_outdated = True
        self.follow(session.result_changed, session.baseline_changed)
        session.theme_changed.connect(self._invalidate_theme)

    def refresh(self) -> None:
        """Shows the session as it is now."""

    def retheme(self) -> None:
        """Takes colours and sizes from `session.theme`. `refresh` follows."""

    def follow(self, *signals: SignalInstance) -> None:
        for signal in signals:
            signal.connect(self.invalidate)

    def invalidate(self) -> None:
        self._outdated = True
        if self.isVisible():
            self.catch_up()

    def catch_up(self) -> None:
        """Does what was put off while hidden; call it before exporting a view that is not in front."""
        if self._theme_outdated:
            self._theme_outdated = False
            self.retheme()
        if self._outdated:
            self._outdated = False
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.catch_up()

    def _invalidate_theme(self) -> None:
        self._theme_outdated = True
        self.invalidate()
