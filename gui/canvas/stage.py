"""The canvas at its three zoom levels, under the bar that switches between them."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QFrame, QMenu, QSizePolicy, QStackedLayout

from ..state.session import Session
from ..widgets.basics import ElidedLabel, button, column, holder, row, scrolled
from ..widgets.host import add_action
from .canvas import Canvas
from .level import Level
from .package.level import PackageLevel
from .palette import STOCK, Stock
from .surface import Surface
from .system.level import SystemLevel


class Stage(QFrame):
    inspect_asked = Signal()
    level_shown = Signal()
    refused = Signal(str)  # why an edit cannot be made

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setProperty("role", "well")
        self.setMinimumWidth(200)  # or its bar could widen the window
        self.chip = Canvas(session)
        self.package = PackageLevel(session)
        self.system = SystemLevel(session)
        self.levels: dict[str, Level] = {
            level.title: level for level in (self.chip, self.package, self.system)
        }
        self.current: Level = self.chip
        self.caption = ElidedLabel(role="note")
        self.caption.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.adder = button("Add", role="menu", hint="Add a part to the chip")
        self.adder.setMenu(self.parts_menu("Add"))
        self.tabs, self._pages = QButtonGroup(self), QStackedLayout()
        bar = row(spacing=2)
        bar.setContentsMargins(6, 4, 8, 0)
        for index, level in enumerate(self.levels.values()):
            tab = button(level.title, partial(self.show_level, level.title), "level", level.hint)
            tab.setCheckable(True)
            self.tabs.addButton(tab, index)
            bar.addWidget(tab)
            self._pages.addWidget(scrolled(level))
            level.captioned.connect(self._show_caption)
            if isinstance(level, Surface):
                level.inspect_asked.connect(self.inspect_asked)
                level.editor.refused.connect(self.refused)
        bar.addWidget(self.adder)
        bar.addSpacing(6)
        bar.addWidget(self.caption, stretch=1)
        bar.addSpacing(6)
        for level in self.levels.values():
            if level.controls is not None:
                bar.addWidget(level.controls)
        self._body = holder(self._pages)
        self.setLayout(column(bar, self._body, spacing=0, margins=(1, 1)))
        self.show_level(self.chip.title)

    @property
    def editable(self) -> Surface:
        """The level in front, or the chip if parts cannot be edited on that one."""
        return self.current if isinstance(self.current, Surface) else self.chip

    def show_level(self, title: str) -> None:
        self.current = self.levels[title]
        index = list(self.levels).index(title)
        self._pages.setCurrentIndex(index)
        self.tabs.button(index).setChecked(True)
        for level in self.levels.values():
            if level.controls is not None:
                level.controls.setVisible(level is self.current)
        self._show_caption()
        self.level_shown.emit()
        self.take_keys()

    def fold(self, folded: bool) -> None:
        """Folded, only the bar shows."""
        self._body.setVisible(not folded)

    def take_keys(self) -> None:
        self.current.setFocus()

    def parts_menu(self, title: str) -> QMenu:
        menu = QMenu(title, self)
        for stock in STOCK.values():
            add_action(menu, stock.title, partial(self.add_part, stock))
        return menu

    def add_part(self, stock: Stock) -> None:
        self.show_level(self.editable.title)
        self.editable.editor.add(stock)

    def offer_stock(self, stock: Stock) -> None:
        self.show_level(self.editable.title)
        self.editable.offer_stock(stock)

    def withdraw(self) -> None:
        self.editable.withdraw()

    def _show_caption(self) -> None:
        self.caption.setText(self.current.caption)
