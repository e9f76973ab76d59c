"""One plot of the Live view, with the ops named under it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from ....core import units
from ....core.reports.drawings.scales import Scale
from ....core.results.result import Floats
from ...theme import Theme, blend, load_theme
from .series import Ticks

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_MOST_STEPS_FOR_WIDE_PEN = 60  # wide pens cost several times more to paint


@dataclass(frozen=True)
class Curve:
    edges: Floats
    values: Floats
    colour: QColor
    dashed: bool = False


@lru_cache(maxsize=16)  # the three plots ask alike
def time_ticks(start_s: float, end_s: float, most: int) -> Ticks:
    """Shares of the width with their times. In a deep zoom they count from its start, which is named."""
    length_s = end_s - start_s
    if start_s < 20 * length_s:
        return list(Scale(start_s, end_s, units.show_time).ticks(0, 1, most))
    later = Scale(0, length_s, units.show_time).ticks(0, 1, most)[1:]
    return [(0.0, units.show_time(start_s)), *((share, f"+{text}") for share, text in later if share > 0.25)]


class TimePlot(QWidget):
    """Draws what it is given and reports gestures, as shares of its width. The view owns the range.

    It paints itself, because it follows every result of a drag and a pyqtgraph scene is slow to update.
    """

    zoomed = Signal(float, float)  # where, and the factor on the visible length
    panned = Signal(float)
    clicked = Signal(float)
    scrubbed = Signal(float)
    reset = Signal()
    tip_asked = Signal(float, object)  # where, and the point on the screen

    def __init__(self) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.span_s = (0.0, 1.0)
        self.curves: Sequence[Curve] = ()
        self.stack: Sequence[Curve] = ()
        self.pans = False  # whether a drag pans, or moves the playhead
        self._theme, self._ticks_px = load_theme(), 0.0
        self._ticks: Ticks = []
        self._ops: list[tuple[float, float, str]] = []
        self._selected = ""
        self._playhead_s: float | None = None
        self._pressed_at: float | None = None
        self._dragged = False

    def retheme(self, theme: Theme, widest_tick: str) -> None:
        self._theme, self._ticks_px = theme, round(theme.metrics(10).horizontalAdvance(widest_tick)) + 8

    def name_ops(self, ops: list[tuple[float, float, str]], selected: str) -> None:
        self._ops, self._selected = ops, selected

    def draw(
        self,
        start_s: float,
        end_s: float,
        ticks: Ticks,
        curves: Sequence[Curve] = (),
        stack: Sequence[Curve] = (),
    ) -> None:
        """The first and last tick bound the plot. The curves of `stack` are filled, one upon another."""
        self.span_s, self._ticks, self.curves, self.stack = (start_s, end_s), ticks, curves, stack
        self.update()

    def show_playhead(self, time_s: float | None) -> None:
        if time_s != self._playhead_s:
            self._playhead_s = time_s
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, area = self._theme, self._area()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour("panel"))
            if not self._ticks or self.span_s[1] <= self.span_s[0]:
                return
            painter.setFont(theme.font(10))
            self._paint_grid(painter, area)
            self._paint_ops(painter, area)
            self._paint_times(painter, area)
            painter.setClipRect(area.adjusted(0, -2, 0, 2), Qt.ClipOperation.IntersectClip)
            self._paint_curves(painter, area)
            if self._playhead_s is not None:
                x = float(self._across(area, np.array(self._playhead_s)))
                painter.setPen(QPen(theme.colour("text"), 1, Qt.PenStyle.DashLine))
                painter.drawLine(QLineF(x, area.top(), x, area.bottom()))

    def _area(self) -> QRectF:
        px = self._theme.px
        return QRectF(self.rect()).adjusted(self._ticks_px, px(7), -2, -px(28) - 6)

    def _across(self, area: QRectF, times_s: Floats) -> Floats:
        start_s, end_s = self.span_s
        return np.rint((times_s - start_s) * (area.width() / (end_s - start_s)) + area.left())

    def _up(self, area: QRectF, values: Floats) -> Floats:
        low, high = self._ticks[0][0], self._ticks[-1][0]
        return np.rint(area.bottom() - (values - low) * (area.height() / (high - low)))

    def _paint_grid(self, painter: QPainter, area: QRectF) -> None:
        levels = self._up(area, np.array([level for level, _ in self._ticks])).tolist()
        painter.setPen(self._theme.colour("border"))
        painter.drawLines([QLineF(area.left(), y, area.right(), y) for y in levels])
        painter.setPen(self._theme.colour("muted"))
        for y, (_, text) in zip(levels, self._ticks, strict=True):
            painter.drawText(QRectF(-20, y - 20, area.left() + 16, 40), _RIGHT, text)

    def _paint_curves(self, painter: QPainter, area: QRectF) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        if self.stack:
            x = self._across(area, self.stack[0].edges).repeat(2)[1:-1]
            sums = np.cumsum([0 * self.stack[0].values, *(layer.values for layer in self.stack)], axis=0)
            tops, outline = self._up(area, sums).repeat(2, axis=1), np.concatenate([x, x[::-1]])
            for layer, bottom, top in zip(self.stack, tops, tops[1:], strict=False):
                painter.setBrush(layer.colour)
                painter.drawPolygon(arrayToQPolygonF(outline, np.concatenate([top, bottom[::-1]])))
        for curve in self.curves:
            wide = len(curve.values) <= _MOST_STEPS_FOR_WIDE_PEN and not curve.dashed
            style = Qt.PenStyle.DashLine if curve.dashed else Qt.PenStyle.SolidLine
            painter.setPen(QPen(curve.colour, 2 if wide else 1, style, j=Qt.PenJoinStyle.MiterJoin))
            x, y = self._across(area, curve.edges).repeat(2)[1:-1], self._up(area, curve.values).repeat(2)
            painter.drawPolyline(arrayToQPolygonF(x, y))

    def _paint_ops(self, painter: QPainter, area: QRectF) -> None:
        theme, metrics = self._theme, painter.fontMetrics()
        plain, ink = blend(theme.colour("panel"), theme.colour("outline"), 0.4), theme.colour("text", 0.8)
        top, height, least_px = area.bottom() + 5, theme.px(15), theme.px(12)
        sides = self._across(area, np.array([op[:2] for op in self._ops])).clip(area.left(), area.right())
        for (left, right), (_, _, name) in zip(sides.tolist(), self._ops, strict=True):
            if right - left < 2:
                continue
            box, chosen = QRectF(left, top, right - left - 1, height), name == self._selected
            painter.fillRect(box, theme.colour("accent") if chosen else plain)
            if right - left >= least_px:
                text = metrics.elidedText(name, Qt.TextElideMode.ElideRight, int(right - left) - 2)
                if len(text) > 3 or text == name:
                    painter.setPen(theme.colour("on_accent") if chosen else ink)
                    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)

    def _paint_times(self, painter: QPainter, area: QRectF) -> None:
        px, metrics = self._theme.px, painter.fontMetrics()
        top, height = area.bottom() + 5 + px(15), px(13)
        painter.setPen(self._theme.colour("muted"))
        for share, text in time_ticks(*self.span_s, max(int(area.width() / px(58)), 2)) if self._ops else ():
            x, text_px = round(area.left() + share * area.width()), metrics.horizontalAdvance(text)
            painter.drawLine(QLineF(x, top, x, top + 2))
            left = min(max(x - text_px / 2, area.left()), area.right() - text_px)
            painter.drawText(QRectF(left, top + 2, text_px + 1, height), text)

    def _share(self, point: QPointF) -> float:
        area = self._area()
        return (point.x() - area.left()) / max(area.width(), 1.0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if abs(event.angleDelta().x()) > abs(event.angleDelta().y()):
            self.panned.emit(-event.angleDelta().x() / 1200)
        else:
            self.zoomed.emit(self._share(event.position()), 0.8 ** (event.angleDelta().y() / 120))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at, self._dragged = self._share(event.position()), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = self._share(event.position())
        if self._pressed_at is None or (not self._dragged and abs(at - self._pressed_at) < 0.01):
            return
        self._dragged = True
        if self.pans:
            self.panned.emit(self._pressed_at - at)
        else:
            self.scrubbed.emit(at)
        self._pressed_at = at

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is not None and not self._dragged:
            self.clicked.emit(self._pressed_at)
        self._pressed_at = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.reset.emit()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            self.tip_asked.emit(self._share(QPointF(event.pos())), event.globalPos())
            return True
        return super().event(event)
