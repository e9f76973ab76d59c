"""A list of labelled bars: the waterfall, and every breakdown by part or cause."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from ..state.session import Session
from ..theme import STALE_OPACITY
from ..widgets.basics import column, scrolled
from .legend import Legend

_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
_RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight
_LEAST_ROW_PX, _MOST_ROW_PX = 15, 24
_MOST_FOR_LABELS = 0.62  # of the width that the figures leave


@dataclass(frozen=True)
class Bar:
    """`start`, `end` and `baseline` are shares of the room for bars."""

    label: str
    start: float
    end: float
    colour: QColor
    figures: tuple[str, ...]
    tip: str = ""
    key: str | None = None  # what a click reports
    baseline: float | None = None


class BarList(QWidget):
    clicked = Signal(str)

    def __init__(self, session: Session, least_row_px: int = _LEAST_ROW_PX) -> None:
        super().__init__()
        self.session = session
        self.bars: Sequence[Bar] = ()
        self._selected: str | None = None
        self._least_row_px = least_row_px
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def set(self, bars: Sequence[Bar], selected: str | None = None) -> None:
        self.bars, self._selected = bars, selected
        self.setMinimumHeight(len(bars) * self.session.theme.px(self._least_row_px))
        self.setAccessibleDescription("; ".join(" ".join((bar.label, *bar.figures)) for bar in bars))
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(100, self.minimumHeight())

    def row(self, index: int) -> QRectF:
        height = min(self.height() // max(len(self.bars), 1), self.session.theme.px(_MOST_ROW_PX))
        return QRectF(0, index * height, self.width(), height)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.bars:
            return
        theme = self.session.theme
        metrics, gap = theme.metrics(12), theme.px(8)
        columns = zip(*(bar.figures for bar in self.bars), strict=True)
        figures_px = [max(map(metrics.horizontalAdvance, texts)) + gap for texts in columns]
        longest_px = max(metrics.horizontalAdvance(bar.label) for bar in self.bars) + 1
        label_px = min(longest_px, _MOST_FOR_LABELS * (self.width() - sum(figures_px)))
        left = label_px + gap + 3
        room = max(self.width() - left - sum(figures_px) - 3, 1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(STALE_OPACITY if self.session.stale else 1.0)
            painter.setFont(theme.font(12))
            for index, bar in enumerate(self.bars):
                row = self.row(index)
                painter.setPen(Qt.PenStyle.NoPen)
                if bar.key is not None and bar.key == self._selected:
                    painter.setBrush(theme.colour("accent", 0.16))
                    painter.drawRoundedRect(row, 4, 4)
                inset, width = round(row.height() * 0.16), max((bar.end - bar.start) * room, 2)
                painter.setBrush(bar.colour)
                painter.drawRoundedRect(
                    QRectF(left + bar.start * room, row.y() + inset, width, row.height() - 2 * inset), 2, 2
                )
                if bar.baseline is not None:
                    tick = QRectF(round(left + bar.baseline * room) - 1, row.y() + 1, 2, row.height() - 2)
                    painter.fillRect(tick, theme.colour("text"))
                painter.setPen(theme.colour("text"))
                text = metrics.elidedText(bar.label, Qt.TextElideMode.ElideRight, label_px)
                painter.drawText(row.adjusted(3, 0, 0, 0), _LEFT, text)
                painter.setPen(theme.colour("muted"))
                for at, figure in enumerate(bar.figures):
                    painter.drawText(row.adjusted(0, 0, -3 - sum(figures_px[at + 1 :]), 0), _RIGHT, figure)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        bar = self._at(event.position().y())
        self.setCursor(Qt.CursorShape.PointingHandCursor if bar and bar.key else Qt.CursorShape.ArrowCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (bar := self._at(event.position().y())) and bar.key:
            self.clicked.emit(bar.key)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys = [bar.key for bar in self.bars if bar.key]
        if keys and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            step = 1 if event.key() == Qt.Key.Key_Down else -1
            self.clicked.emit(
                keys[(keys.index(self._selected) + step) % len(keys) if self._selected in keys else 0]
            )
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (bar := self._at(event.pos().y())):
            QToolTip.showText(event.globalPos(), bar.tip, self)
            return True
        return super().event(event)

    def _at(self, y: float) -> Bar | None:
        index = int(y // max(self.row(0).height(), 1))
        return self.bars[index] if 0 <= index < len(self.bars) else None


class BarChart(QWidget):
    """A bar list under a title, which scrolls if it must."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.title = ""
        self.legend, self.list = Legend(), BarList(session)
        self.setLayout(column(self.legend, scrolled(self.list), spacing=2))

    def set(self, title: str, note: str, bars: Sequence[Bar], selected: str | None = None) -> None:
        self.title = title
        self.legend.set(self.list.session.theme, title, note, [])
        self.list.set(bars, selected)
