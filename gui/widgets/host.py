"""What a feature may know of the window. Features never import each other: they meet here."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QAction, QColor, QKeySequence, QPainter
from PySide6.QtWidgets import QMainWindow, QMenu, QWidget

from ..state.session import Session
from .basics import column, row
from .docks import Docks
from .notices import Notices

MenuName = Literal["File", "Edit", "View", "Help"]
_MENUS: tuple[MenuName, ...] = ("File", "Edit", "View", "Help")
Keys = QKeySequence.StandardKey


class Picture(NamedTuple):
    size: QSize
    background: QColor
    paint: Callable[[QPainter], None]


class Host(QMainWindow):
    """A window with room for features' menus, buttons, bars and views. The shell lays them out."""

    open_asked = Signal(str)  # a path, a preset or hf:org/name
    cancel_opening_asked = Signal()
    save_as_asked = Signal()
    reveal_asked = Signal(str)  # a setting's path, to show in the inspector
    define_asked = Signal(str)  # a kind of part, to show in the glossary
    level_asked = Signal(str)  # the canvas's zoom level: Chip, Package or System
    slow_motion_asked = Signal(bool)
    side_panel_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        session.setParent(self)
        self.session = session
        self.notices = Notices(session)
        self.docks = Docks(self)
        self.menu = {name: self.menuBar().addMenu(f"&{name}") for name in _MENUS}
        self.open_handlers: list[Callable[[str], bool]] = []  # each may claim a file that is being opened
        self.drawings: dict[str, Callable[[], Picture]] = {}  # what the canvas can draw, by title
        self.side_panel: QWidget | None = None
        self.buttons, self.bars, self.side = row(), column(), row()

    def add_button(self, widget: QWidget) -> None:
        """At the toolbar's right end."""
        self.buttons.addWidget(widget)

    def add_bar(self, widget: QWidget) -> None:
        """Across the window, under the toolbar. Hide it while it has nothing to show: height is scarce."""
        self.bars.addWidget(widget)

    def set_side_panel(self, panel: QWidget | None) -> None:
        """A column at the left; None takes it away."""
        if self.side_panel is not None:
            self.side.removeWidget(self.side_panel)
            self.side_panel.hide()
        self.side_panel = panel
        if panel is not None:
            self.side.addWidget(panel)
            panel.show()
        self.side_panel_changed.emit()


def add_action(menu: QMenu, text: str, run: Callable[[], object], keys: Keys | str = "") -> QAction:
    action = menu.addAction(text)
    action.triggered.connect(lambda: run())
    if keys:
        action.setShortcut(QKeySequence(keys))
    return action
