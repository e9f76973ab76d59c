"""A plot's title and its clickable legend."""

from dataclasses import dataclass
from typing import Literal

from PySide6.QtCore import QLineF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QWidget

from ..theme import Theme, load_theme

_TEXT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft


@dataclass(frozen=True)
class Entry:
    key: str
    text: str
    colour: QColor
    shown: bool = True
    sign: Literal["box", "dot", "ring", "dash"] = "box"


class Legend(QWidget):
    """Entries flow after the title, onto further lines if they must."""

    clicked = Signal(str)  # an entry's key

    def __init__(self) -> None:
        super().__init__()
        self._theme = load_theme()
        self._title = self._note = ""
        self._entries: list[Entry] = []
        self._boxes: list[QRectF] = []
        self._note_x = 0.0

    def set(self, theme: Theme, title: str, note: str, entries: list[Entry]) -> None:
        if (theme, title, note, entries) != (self._theme, self._title, self._note, self._entries):
            self._theme, self._title, self._note, self._entries = theme, title, note, entries
            self._arrange()
            self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for entry, box in zip(self._entries, self._boxes, strict=True):
            if box.contains(event.position()):
                self.clicked.emit(entry.key)
                return

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = self._theme
        line = QRectF(0, 0, self.width(), theme.px(16))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(theme.font(13, bold=True))
            painter.setPen(theme.colour("text"))
            painter.drawText(line, _TEXT, self._title)
            painter.setFont(theme.font(11))
            rest = line.adjusted(self._note_x, 0, 0, 0)
            note = theme.metrics(11).elidedText(self._note, Qt.TextElideMode.ElideRight, rest.width())
            painter.drawText(rest, _TEXT, note)
            for entry, box in zip(self._entries, self._boxes, strict=True):
                side = theme.px(8)
                _draw_sign(painter, entry, QRectF(box.x(), box.center().y() - side / 2, side, side))
                painter.setPen(theme.colour("muted" if entry.shown else "outline"))
                painter.drawText(box.adjusted(theme.px(12), 0, 0, 0), _TEXT, entry.text)

    def _arrange(self) -> None:
        theme = self._theme
        small, height = theme.metrics(11), theme.px(16)
        self._note_x = theme.metrics(13, bold=True).horizontalAdvance(self._title) + theme.px(7)
        x, y = self._note_x + small.horizontalAdvance(self._note) + theme.px(9), 0
        self._boxes = []
        for entry in self._entries:
            width = small.horizontalAdvance(entry.text) + theme.px(13)
            if x + width > self.width():
                x, y = 1, y + height
            self._boxes.append(QRectF(x, y, width, height))
            x += width + theme.px(8)
        self.setFixedHeight(min(y + height, 3 * height))


def _draw_sign(painter: QPainter, entry: Entry, square: QRectF) -> None:
    painter.setPen(QPen(entry.colour, 1 if entry.sign in ("box", "dot") else 1.4))
    painter.setBrush(entry.colour if entry.shown and entry.sign != "ring" else Qt.BrushStyle.NoBrush)
    if entry.sign == "dash":
        y, dash = square.center().y(), square.width() * 0.3
        painter.drawLines([QLineF(x, y, x + dash, y) for x in (square.left(), square.right() - dash)])
    elif entry.sign == "box":
        painter.drawRoundedRect(square, 2, 2)
    else:
        painter.drawEllipse(square)
