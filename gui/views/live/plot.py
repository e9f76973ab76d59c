"""One plot of the Live view, with the ops named under it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPen, QTransform, QWheelEvent

from ....core import units
from ....core.reports.drawings.scales import Scale
from ....core.results.result import Floats
from ...plotting.base import BarePlot
from ...theme import Theme, blend, load_theme
from .series import Ticks

_MOST_STEPS_FOR_WIDE_PEN = 60  # wide pens cost several times more to paint


@dataclass(frozen=True)
class Curve:
    edges: Floats
    values: Floats
    colour: QColor
    dashed: bool = False


class OpAxis(pg.AxisItem):
    """The time axis: a strip of op names, and round times under it."""

    def __init__(self) -> None:
        super().__init__("bottom")
        self.theme = load_theme()
        self.ops: list[tuple[float, float, str]] = []
        self.selected = ""

    def name_ops(self, ops: list[tuple[float, float, str]], selected: str) -> None:
        self.ops, self.selected = ops, selected
        self.update()

    def paint(self, painter: QPainter, *_: Any) -> None:
        theme, width = self.theme, self.size().width()
        start, end = self.range
        if end <= start:
            return
        painter.setFont(theme.font(10))
        metrics = painter.fontMetrics()
        plain = blend(theme.colour("panel"), theme.colour("outline"), 0.4)
        for low, high, name in self.ops:
            left = max((low - start) / (end - start), 0.0) * width
            right = min((high - start) / (end - start), 1.0) * width
            if right - left < 2:
                continue
            box = QRectF(round(left), 3, round(right) - round(left) - 1, theme.px(15))
            chosen = name == self.selected
            painter.fillRect(box, theme.colour("accent") if chosen else plain)
            text = metrics.elidedText(name, Qt.TextElideMode.ElideRight, int(box.width()) - 1)
            if len(text) > 3 or text == name:
                painter.setPen(theme.colour("on_accent") if chosen else theme.colour("text", 0.8))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
        painter.setPen(theme.colour("muted"))
        for share, text in time_ticks(start, end, max(int(width / theme.px(58)), 2)) if self.ops else ():
            x, text_px = share * width, metrics.horizontalAdvance(text)
            painter.drawLine(QLineF(round(x), theme.px(15) + 3, round(x), theme.px(15) + 5))
            left = min(max(x - text_px / 2, 0), width - text_px)
            painter.drawText(QRectF(left, theme.px(15) + 5, text_px + 1, theme.px(13)), text)


def time_ticks(start_s: float, end_s: float, most: int) -> Ticks:
    """Shares of the width with their times. In a deep zoom they count from its start, which is named."""
    length_s = end_s - start_s
    if start_s < 20 * length_s:
        return list(Scale(start_s, end_s, units.show_time).ticks(0, 1, most))
    later = Scale(0, length_s, units.show_time).ticks(0, 1, most)[1:]
    return [(0.0, units.show_time(start_s)), *((share, f"+{text}") for share, text in later if share > 0.25)]


class Traces(pg.GraphicsObject):
    """The grid and all a plot's step curves. An item for each would cost more to update than to draw."""

    def __init__(self) -> None:
        super().__init__()
        self.grid_colour = QColor()
        self.curves: Sequence[Curve] = ()
        self.stack: Sequence[Curve] = ()
        self._levels: list[float] = []
        self._bounds = QRectF()

    def set(
        self, bounds: QRectF, levels: list[float], curves: Sequence[Curve], stack: Sequence[Curve]
    ) -> None:
        self.prepareGeometryChange()
        self._bounds, self._levels, self.curves, self.stack = bounds, levels, curves, stack
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: Any) -> None:
        # Drawn in pixels: Qt loses precision on the nanoseconds and petabytes of the data's own units.
        to_pixels = painter.worldTransform()
        painter.setWorldTransform(QTransform())

        def across(times: Floats) -> Floats:
            return np.round(times * to_pixels.m11() + to_pixels.dx())

        def up(values: Floats) -> Floats:
            return np.round(values * to_pixels.m22() + to_pixels.dy())

        def steps(edges: Floats, values: Floats) -> tuple[Floats, Floats]:
            return across(edges).repeat(2)[1:-1], up(values).repeat(2)

        left, right = across(np.array([self._bounds.left(), self._bounds.right()]))
        painter.setPen(self.grid_colour)
        painter.drawLines([QLineF(left, y, right, y) for y in up(np.array(self._levels))])
        painter.setPen(Qt.PenStyle.NoPen)
        floor = np.zeros(len(self.stack[0].values) if self.stack else 0)
        for layer in self.stack:
            (x, top), bottom = steps(layer.edges, floor + layer.values), up(floor).repeat(2)
            painter.setBrush(layer.colour)
            painter.drawPolygon(
                pg.functions.arrayToQPolygonF(
                    np.concatenate([x, x[::-1]]), np.concatenate([top, bottom[::-1]])
                )
            )
            floor = floor + layer.values
        for curve in self.curves:
            wide = len(curve.values) <= _MOST_STEPS_FOR_WIDE_PEN and not curve.dashed
            style = Qt.PenStyle.DashLine if curve.dashed else Qt.PenStyle.SolidLine
            painter.setPen(QPen(curve.colour, 2 if wide else 1, style, j=Qt.PenJoinStyle.MiterJoin))
            painter.drawPolyline(pg.functions.arrayToQPolygonF(*steps(curve.edges, curve.values)))


class TimePlot(BarePlot):
    """Draws what it is given and reports gestures, as shares of its width. The view owns the range."""

    zoomed = Signal(float, float)  # where, and the factor on the visible length
    panned = Signal(float)
    clicked = Signal(float)
    scrubbed = Signal(float)
    reset = Signal()
    tip_asked = Signal(float, object)  # where, and the point on the screen

    def __init__(self) -> None:
        op_axis = OpAxis()
        super().__init__(axisItems={"bottom": op_axis})
        self.op_axis = op_axis
        self._ticks: Ticks = []
        self._pressed_at: float | None = None
        self._dragged = False
        self.pans = False  # whether a drag pans, or moves the playhead
        self.traces = Traces()
        self.playhead = pg.InfiniteLine(angle=90)
        self.playhead.setZValue(10)
        self.playhead.hide()
        self.addItem(self.traces, ignoreBounds=True)
        self.addItem(self.playhead, ignoreBounds=True)

    def retheme(self, theme: Theme, widest_tick: str) -> None:
        self.style_axes(theme, right_margin_px=2)
        self.op_axis.theme = theme
        self.op_axis.setHeight(theme.px(28) + 4)
        self.getAxis("left").setWidth(theme.metrics(10).horizontalAdvance(widest_tick) + 8)
        self.traces.grid_colour = theme.colour("border")
        self.playhead.setPen(pg.mkPen(theme.colour("text"), style=Qt.PenStyle.DashLine))

    def draw(
        self,
        start_s: float,
        end_s: float,
        ticks: Ticks,
        curves: Sequence[Curve] = (),
        stack: Sequence[Curve] = (),
    ) -> None:
        """The first and last tick bound the plot. The curves of `stack` are filled, one upon another."""
        low, high = ticks[0][0], ticks[-1][0]
        slack = 0.012 * (high - low)  # keeps a curve on the bound whole
        bounds = QRectF(start_s, low - slack, end_s - start_s, high - low + 2 * slack)
        self.traces.set(bounds, [tick[0] for tick in ticks], curves, stack)
        self.setRange(bounds, padding=0)
        self.plotItem.vb.updateMatrix()  # left until painting, it would ask for a second paint
        if ticks != self._ticks:
            self._ticks = ticks
            self.getAxis("left").setTicks([ticks])

    def _share(self, point: QPointF) -> float:
        box = self.plotItem.vb.sceneBoundingRect()
        return float((point.x() - box.left()) / max(box.width(), 1.0))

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

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            self.tip_asked.emit(self._share(QPointF(event.pos())), event.globalPos())
            return True
        return bool(super().viewportEvent(event))
