"""The docks under the canvas. Views start as tabs of one dock, and any can move to its own, beside it."""

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QSizePolicy, QStackedWidget

from .basics import button, column, frame, literal, row, tab_bar
from .view import View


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
        self._controls.addStretch()
        top = frame("pane-top")
        line = row(self.tabs, self._controls, self.mover, margins=(6, 1))
        line.setStretch(1, 1)
        top.setLayout(line)
        self.setTitleBarWidget(top)
        self._stack = _Stack()
        body = frame("pane")
        body.setLayout(column(self._stack, margins=(8, 4)))
        self.setWidget(body)
        if home:
            self.setFeatures(QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)

    @property
    def current(self) -> View | None:
        return self.views[self.tabs.currentIndex()] if self.views else None

    def insert(self, index: int, view: View) -> None:
        self.views.insert(index, view)
        self._stack.addWidget(view)
        if view.controls is not None:
            self._controls.addWidget(view.controls)
        self.tabs.insertTab(index, literal(view.title))
        self._show_current()

    def remove(self, view: View) -> None:
        index = self.views.index(view)
        self.views.remove(view)
        self._stack.removeWidget(view)
        if view.controls is not None:
            self._controls.removeWidget(view.controls)
        self.tabs.removeTab(index)
        self._show_current()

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
            self._stack.setCurrentWidget(current)
        self.mover.setEnabled(len(self.views) > 1 or not self._home)


class _Stack(QStackedWidget):
    """Asks for little room, so that no hidden view can push the window past a small screen."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 130)


class Docks(QObject):
    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.views: list[View] = []
        self.home = Pane(home=True)
        self.home.move_asked.connect(self.put_beside)
        self._panes = [self.home]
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
        self._panes.append(pane)
        width = self.home.width()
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
        self._panes.remove(pane)
        self._window.removeDockWidget(pane)
        pane.deleteLater()

    def _pane_of(self, view: View) -> Pane:
        return next(pane for pane in self._panes if view in pane.views)
