"""Plots and tables side by side, of which all but the first take turns where the view is narrow."""

from collections.abc import Mapping

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLayout, QWidget

from ..state.session import Session
from ..widgets.basics import column, row, tab_bar

_ROOM_FOR_ALL_PX = 960


class Abreast(QWidget):
    """`stretches` has one number for `first`, and one for each of `others`, whose keys name their tabs."""

    def __init__(
        self, session: Session, first: QWidget, others: Mapping[str, QWidget], stretches: tuple[int, ...]
    ) -> None:
        super().__init__()
        self._session, self._others, self._stretches = session, [*others.values()], stretches
        self.tabs = tab_bar(*others)
        self.tabs.currentChanged.connect(self._share)
        rest = row(*self._others, spacing=16)
        for at, stretch in enumerate(stretches[1:]):
            rest.setStretch(at, stretch)
        self._row = row(first, column(self.tabs, rest, spacing=2), spacing=16)
        self._row.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(self._row)
        session.theme_changed.connect(self._share)

    def offer(self, widget: QWidget, offered: bool) -> None:
        self.tabs.setTabVisible(self._others.index(widget), offered)
        self._share()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share()

    def _share(self) -> None:
        offered = [at for at in range(self.tabs.count()) if self.tabs.isTabVisible(at)]
        by_turns = len(offered) > 1 and self.width() < self._session.theme.px(_ROOM_FOR_ALL_PX)
        shown = [self.tabs.currentIndex()] if by_turns else offered
        self.tabs.setVisible(by_turns)
        for at, widget in enumerate(self._others):
            widget.setVisible(at in shown)
        rest = [self._stretches[at + 1] for at in offered]
        self._row.setStretch(0, self._stretches[0])
        self._row.setStretch(1, max(rest) if by_turns else sum(rest))
