"""Where the window's panels go, and what gives way in a small window or with large text."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QDockWidget, QLayout, QSplitter, QToolBar, QWidget

from ..canvas.stage import Stage
from ..state.session import Session
from ..theme import SIDE_PANEL_WIDTH
from ..widgets.basics import column, holder, row, tab_bar
from ..widgets.host import Host
from .headline import Headline

Area = Qt.DockWidgetArea
# Lengths are in pixels at the normal text size.
_VIEWS_SHARE, _MOST_VIEWS_PX, _ABOVE_VIEWS_PX = 0.375, 300, 374
_RIGHT_PX, _NARROW_RIGHT_PX = 300, 262
_ROOM_FOR_PALETTE_PX = 1040
# In a short window, the right column reaches down if the views stay wide.
_SHORT_PX, _WIDE_VIEWS_PX = 900, 760
_CANVAS_AND_VIEWS_PX = 560  # in a shorter window, they take turns
_INSPECTOR_SHARE, _PANELS_PX = 0.6, 215
_INSPECTOR_AND_PANELS_PX = 350  # in a shorter column, they take turns


class Arrangement(QObject):
    def __init__(
        self, host: Host, toolbar: QWidget, palette: QWidget, headline: Headline, stage: Stage, right: QWidget
    ) -> None:
        super().__init__(host)
        self._host, self._palette, self._headline, self._stage = host, palette, headline, stage
        self._views_in_front = False
        self._shared_for: object = None
        self._left = self._dock(host.side, Area.LeftDockWidgetArea)
        self._right = self._dock(column(right), Area.RightDockWidgetArea)
        host.setCorner(Qt.Corner.BottomLeftCorner, Area.LeftDockWidgetArea)
        top = QToolBar(movable=False)
        top.addWidget(holder(column(toolbar, host.bars, spacing=0)))
        host.addToolBar(top)
        middle = column(headline, host.notices, stage, spacing=5)
        middle.setStretch(2, 1)
        body = row(palette, middle)
        body.setStretch(1, 1)
        body.setContentsMargins(6, 6, 0, 0)
        host.setCentralWidget(holder(body))
        host.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)  # it would offer to hide the docks
        host.docks.panes_changed.connect(self.fit)
        host.docks.view_asked.connect(partial(self._bring_forward, views=True))
        stage.level_shown.connect(partial(self._bring_forward, views=False))

    def fit(self) -> None:
        host, px = self._host, self._host.session.theme.px
        width = host.width() - px(SIDE_PANEL_WIDTH) * (host.side_panel is not None)
        roomy, short = width >= px(_ROOM_FOR_PALETTE_PX), host.height() < px(_SHORT_PX)
        self._palette.setVisible(roomy)
        self._stage.adder.setVisible(not roomy)
        self._headline.set_compact(short)
        self._left.setVisible(host.side_panel is not None)
        self._left.setFixedWidth(px(SIDE_PANEL_WIDTH) + 6)
        self._right.setFixedWidth(px(_RIGHT_PX if roomy else _NARROW_RIGHT_PX) + 6)
        wide = width - self._right.width() >= px(_WIDE_VIEWS_PX) * len(host.docks.panes)
        owner = Area.RightDockWidgetArea if (short and wide) or self._by_turns else Area.BottomDockWidgetArea
        host.setCorner(Qt.Corner.BottomRightCorner, owner)
        if (host.height(), px(100)) != self._shared_for:
            self.share_height()

    def share_height(self) -> None:
        host, px = self._host, self._host.session.theme.px
        height, by_turns = host.height(), self._by_turns
        self._shared_for = height, px(100)
        self._stage.fold(by_turns and self._views_in_front)
        host.docks.fold(by_turns and not self._views_in_front)
        views_px = min(_VIEWS_SHARE * height, height - px(_ABOVE_VIEWS_PX), px(_MOST_VIEWS_PX))
        if by_turns:
            views_px = height if self._views_in_front else 1
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)  # or the old least sizes hold
        host.resizeDocks([host.docks.home], [round(views_px)], Qt.Orientation.Vertical)

    @property
    def _by_turns(self) -> bool:
        return self._host.height() < self._host.session.theme.px(_CANVAS_AND_VIEWS_PX)

    def _bring_forward(self, *, views: bool) -> None:
        self._views_in_front = views and self._by_turns
        if self._by_turns:
            self.share_height()

    def _dock(self, contents: QLayout, area: Qt.DockWidgetArea) -> QDockWidget:
        """A dock without a title, so that it can reach down beside the views."""
        left = area == Area.LeftDockWidgetArea
        contents.setContentsMargins(6 * left, 6, 6 * (not left), 6)
        dock = QDockWidget()
        dock.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
        dock.setTitleBarWidget(QWidget())
        dock.setWidget(holder(contents))
        self._host.addDockWidget(area, dock)
        return dock


class RightColumn(QWidget):
    """The inspector over the panels. It shares out its height until the user does."""

    def __init__(self, session: Session, inspector: QWidget, panels: Sequence[QWidget]) -> None:
        super().__init__()
        self._session, self._inspector, self._panels, self._moved = session, inspector, panels, False
        self.tabs = tab_bar("Settings", "Diagnosis")
        self.tabs.currentChanged.connect(self._share)
        self._splitter = QSplitter(Qt.Orientation.Vertical, handleWidth=6)
        for panel in (inspector, *panels):
            self._splitter.addWidget(panel)
        self._splitter.setCollapsible(0, False)
        self._splitter.splitterMoved.connect(self._leave_alone)
        layout = column(self.tabs, self._splitter, spacing=2)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(layout)
        self.setMinimumHeight(100)
        session.part_selected.connect(self.show_inspector)
        session.theme_changed.connect(self._share)

    def show_inspector(self) -> None:
        self.tabs.setCurrentIndex(0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share()

    def _share(self) -> None:
        height, px = self.height(), self._session.theme.px
        both = height >= px(_INSPECTOR_AND_PANELS_PX)
        self.tabs.setVisible(not both)
        self._inspector.setVisible(both or self.tabs.currentIndex() == 0)
        for panel in self._panels:
            panel.setVisible(both or self.tabs.currentIndex() == 1)
        if both and not self._moved and (count := len(self._panels)):
            top = round(max(min(_INSPECTOR_SHARE * height, height - px(_PANELS_PX)), 0.5 * height))
            self._splitter.setSizes([top] + [(height - top) // count] * count)

    def _leave_alone(self) -> None:
        self._moved = True
