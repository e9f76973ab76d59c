"""The parts that can be dragged onto the canvas."""

from dataclasses import dataclass

from PySide6.QtCore import QMimeData, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QColor, QDrag, QKeyEvent, QMouseEvent, QPainter, QPixmap, QResizeEvent
from PySide6.QtWidgets import QApplication, QFrame, QPushButton, QWidget

from ...core.chip.parts import KINDS
from ..state.session import Session
from ..theme import Theme, colour_family
from ..widgets.basics import column, label, scrolled, swatch, tip

MIME_TYPE = "application/x-chipsandbox-part"


@dataclass(frozen=True)
class Stock:
    """One entry of the palette."""

    title: str
    kind: str
    zone: str | None = None  # None is wherever the kind may go

    def colour(self, theme: Theme) -> QColor:
        return QColor(theme.parts[colour_family(self.kind, self.zone == "shared")][0])

    def mime_data(self) -> QMimeData:
        data = QMimeData()
        data.setData(MIME_TYPE, self.title.encode())
        return data


def _groups() -> dict[str, list[Stock]]:
    groups: dict[str, list[Stock]] = {}
    for kind, model in KINDS.items():
        for entry in model.stock:
            groups.setdefault(entry.group, []).append(Stock(entry.title, kind, entry.zone))
    return groups


GROUPS = _groups()
STOCK = {stock.title: stock for group in GROUPS.values() for stock in group}


def stock_in(data: QMimeData) -> Stock | None:
    return STOCK.get(bytes(data.data(MIME_TYPE).data()).decode(errors="replace"))


class Palette(QFrame):
    drag_started = Signal(object)  # a Stock
    drag_ended = Signal()
    add_asked = Signal(object)  # a Stock, by click or key

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.session = session
        self.buttons: dict[str, _StockButton] = {}
        self._title = label("Parts", "title")
        items = column(self._title, spacing=2, margins=(8, 4))
        for heading, group in GROUPS.items():
            items.addStretch(1)
            items.addWidget(label(heading, "note"))
            for stock in group:
                self.buttons[stock.title] = _StockButton(self, stock)
                items.addWidget(self.buttons[stock.title], stretch=4)
        items.addStretch(2)
        self._contents = QWidget()
        self._contents.setLayout(items)
        self.setLayout(column(scrolled(self._contents)))
        session.theme_changed.connect(self._retheme)
        self._retheme()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._title.setVisible(self.height() >= self.session.theme.px(420))

    def _retheme(self) -> None:
        theme = self.session.theme
        self.setFixedWidth(theme.px(168))
        self._contents.setMaximumHeight(theme.px(620))
        for title, button in self.buttons.items():
            button.setIcon(swatch(STOCK[title].colour(theme)))
            button.setIconSize(QSize(theme.px(16), theme.px(13)))
            button.setMinimumHeight(theme.px(19))
            button.setMaximumHeight(theme.px(32))


class _StockButton(QPushButton):
    def __init__(self, palette: Palette, stock: Stock) -> None:
        super().__init__(stock.title)
        self._palette, self._stock = palette, stock
        self._pressed_at = QPoint()
        self.setProperty("role", "part")
        self.setSizePolicy(self.sizePolicy().Policy.Ignored, self.sizePolicy().Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        model = KINDS[stock.kind]
        self.setToolTip(
            tip(model.__doc__ or "", "Drag it onto the chip, or click to add it.", title=model.label)
        )
        self.clicked.connect(self._ask_to_add)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position().toPoint()
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        distance = (event.position().toPoint() - self._pressed_at).manhattanLength()
        if not event.buttons() & Qt.MouseButton.LeftButton or distance < QApplication.startDragDistance():
            return
        self.setDown(False)
        drag = QDrag(self)
        drag.setMimeData(self._stock.mime_data())
        drag.setPixmap(self.tag())
        drag.setHotSpot(QPoint(-6, self._palette.session.theme.px(28)))
        self._palette.drag_started.emit(self._stock)
        drag.exec(Qt.DropAction.CopyAction)
        self._palette.drag_ended.emit()

    def _ask_to_add(self) -> None:
        self._palette.add_asked.emit(self._stock)

    def tag(self) -> QPixmap:
        """What the pointer carries during a drag."""
        theme, ratio = self._palette.session.theme, self.devicePixelRatioF()
        size = QSize(self.fontMetrics().horizontalAdvance(self._stock.title) + theme.px(28), theme.px(24))
        pixmap = QPixmap(size * ratio)
        pixmap.setDevicePixelRatio(ratio)
        pixmap.fill(self._stock.colour(theme))
        with QPainter(pixmap) as painter:
            painter.setFont(theme.font(12, bold=True))
            painter.setPen(theme.colour("panel"))
            painter.drawText(
                0, 0, size.width(), size.height(), Qt.AlignmentFlag.AlignCenter, self._stock.title
            )
        return pixmap
