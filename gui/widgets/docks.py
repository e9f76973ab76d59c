"""The docks under the canvas. Views start as tabs of one dock, and any can move to its own, beside it."""

from PySide6.QtCore import QEvent, QObject, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QResizeEvent
from PySide6.QtWidgets import (
    QDockWidget,
    QFrame,
    QLayout,
    QMainWindow,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
    QWidget,
)

from .basics import button, column, frame, literal, row, set_role, tab_bar
from .view import View

_INSET_PX = 12
_ROOMY_LINES = 28  # a narrower pane, in heights of its line of tabs, sets them closer


class Pane(QDockWidget):
    """A dock whose title bar holds its views' tabs and the controls of the one in front."""

    move_asked = Signal(object)  # the view in front

    def __init__(self, home: bool) -> None:
        super().__init__()
        self.views: list[View] = []
        self._home = home
        self.tabs = tab_bar()
        self.tabs.currentChanged.connect(self._show_current)
        hint = "Move this view beside the others" if home else "Put this view back among the tabs"
        self.mover = button("◫" if home else "✕", self._ask_move, "flat", hint)
        self.mover.setAccessibleName(hint)
        self._controls = row()
        self._top = _Top(self.tabs, self._controls, self.mover)
        self.setTitleBarWidget(self._top)
        self.stack = _Stack()
        body = frame("pane")
        body.setLayout(column(self.stack, margins=(8, 4)))
        self.setWidget(body)
        if home:
            self.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)

    @property
    def current(self) -> View | None:
        return self.views[self.tabs.currentIndex()] if self.views else None

    def insert(self, index: int, view: View) -> None:
        self.views.insert(index, view)
        self.stack.addWidget(view)
        if view.controls is not None:
            self._controls.addWidget(view.controls)
        self.tabs.insertTab(index, literal(view.title))
        self._show_current()

    def remove(self, view: View) -> None:
        index = self.views.index(view)
        self.views.remove(view)
        self.stack.removeWidget(view)
        if view.controls is not None:
            self._controls.removeWidget(view.controls)
        self.tabs.removeTab(index)
        self._show_current()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._top.place()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.ignore()
        if not self._home:
            self._ask_move()

    def _ask_move(self) -> None:
        self.move_asked.emit(self.current)

    def _show_current(self) -> None:
        current = self.current
        for view in self.views:
            if view.controls is not None:
                view.controls.setVisible(view is current)
        if current is not None:
            self.stack.setCurrentWidget(current)
        self.mover.setEnabled(len(self.views) > 1 or not self._home)


class _Top(QFrame):
    """Tabs, then controls, which move to a line of their own where the two do not fit side by side."""

    def __init__(self, tabs: QTabBar, controls: QLayout, mover: QWidget) -> None:
        super().__init__()
        self.setProperty("role", "pane-top")
        self._tabs, self._mover, self._controls = tabs, mover, QWidget(self)
        self._controls.setLayout(controls)
        tabs.setParent(self)
        mover.setParent(self)
        self._two_lines = False

    def sizeHint(self) -> QSize:
        line_px = self._line_px()
        return QSize(160, line_px * (2 if self._two_lines else 1))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self.place()
        return super().event(event)

    def _line_px(self) -> int:
        return self._tabs.sizeHint().height() + 2

    def place(self) -> None:
        line_px, mover_px = self._line_px(), self._mover.sizeHint().width()
        role = "tight" if self.width() < _ROOMY_LINES * line_px else ""
        if (self._tabs.property("role") or "") != role:
            set_role(self._tabs, role)
            self._tabs.setIconSize(self._tabs.iconSize())  # which makes it measure its tabs again
        left, right = _INSET_PX, self.width() - _INSET_PX - mover_px
        tabs_px = min(self._tabs.sizeHint().width(), right - left)
        least_px = self._controls.minimumSizeHint().width()
        spare_px, pane = right - left - least_px, self.parentWidget()
        short = pane is not None and 2.5 * line_px < pane.height() < 8 * line_px
        two_lines = spare_px < (min(tabs_px, 10 * line_px) if short else tabs_px)
        tabs_px = tabs_px if two_lines else min(tabs_px, spare_px)  # in a short pane they scroll instead
        self._tabs.setGeometry(left, 1, tabs_px, line_px - 2)
        self._mover.setGeometry(right, 1, mover_px, line_px - 2)
        start = left if two_lines else left + tabs_px
        width = min(max(self._controls.sizeHint().width(), 2 * least_px * self._stretches()), right - start)
        self._controls.setGeometry(right - width, two_lines * line_px, width, line_px)
        if two_lines != self._two_lines:
            self._two_lines = two_lines
            self.updateGeometry()

    def _stretches(self) -> bool:
        shown = self._controls.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
        expanding = QSizePolicy.Policy.Expanding
        return any(not one.isHidden() and one.sizePolicy().horizontalPolicy() == expanding for one in shown)


class _Stack(QStackedWidget):
    """Asks for little room, so that no hidden view can push the window past a small screen."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def minimumSizeHint(self) -> QSize:
        return QSize(140, 110)


class Docks(QObject):
    view_asked = Signal()  # by a click on its tab, or by `show`
    panes_changed = Signal()

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.views: list[View] = []
        self.home = Pane(home=True)
        self.home.move_asked.connect(self.put_beside)
        self.home.tabs.tabBarClicked.connect(self.view_asked)
        self.panes = [self.home]
        window.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, self.home)

    def add(self, view: View) -> None:
        self.views.append(view)
        self.home.insert(len(self.home.views), view)

    def show(self, title: str) -> View:
        """Brings the view with this title to the front."""
        view = next(view for view in self.views if view.title == title)
        pane = self._pane_of(view)
        pane.tabs.setCurrentIndex(pane.views.index(view))
        pane.raise_()
        self.view_asked.emit()
        return view

    def put_beside(self, view: View) -> None:
        if view not in self.home.views or len(self.home.views) == 1:
            return
        self.home.remove(view)
        self.home.tabs.setCurrentIndex(0)
        pane = Pane(home=False)
        pane.setWindowTitle(view.title)
        pane.insert(0, view)
        pane.move_asked.connect(self.put_back)
        self.panes.append(pane)
        self.panes_changed.emit()
        width = self._window.width()
        self._window.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, pane)
        self._window.resizeDocks(
            [self.home, pane], [width * 3 // 5, width * 2 // 5], Qt.Orientation.Horizontal
        )

    def put_back(self, view: View) -> None:
        pane = self._pane_of(view)
        if pane is self.home:
            return
        pane.remove(view)
        earlier = self.views[: self.views.index(view)]
        self.home.insert(sum(other in earlier for other in self.home.views), view)
        self.panes.remove(pane)
        self._window.removeDockWidget(pane)
        pane.deleteLater()
        self.panes_changed.emit()

    def fold(self, folded: bool) -> None:
        """Folded, only the tabs show."""
        for pane in self.panes:
            if (body := pane.widget()) is not None:
                body.setMaximumHeight(8 if folded else 2**20)
                pane.stack.setVisible(not folded)

    def _pane_of(self, view: View) -> Pane:
        return next(pane for pane in self.panes if view in pane.views)
