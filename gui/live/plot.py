"""One plot of the Live view, with the ops named under it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QWheelEvent

from ...core.analysis.result import Floats
from ..theme import Theme, blend, load_theme

_MOST_STEPS_FOR_WIDE_PEN = 60  # wide pens cost several times more to paint


@dataclass(frozen=True)
class Curve:
    edges: Floats
    values: Floats
    colour: QColor
    dashed: bool = False


class OpAxis(pg.AxisItem):
    """The time axis: a strip of op names, and the times at its two ends."""

    def __init__(self) -> None:
        super().__init__("bottom")
        self.theme = load_theme()
        self.ops: list[tuple[float, float, str]] = []
        self.selected = ""
        self.ends = ("", "")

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
        line = QRectF(0, theme.px(15) + 4, width, theme.px(13))
        painter.drawText(line, Qt.AlignmentFlag.AlignLeft, self.ends[0])
        painter.drawText(line, Qt.AlignmentFlag.AlignRight, self.ends[1])


class TimePlot(pg.PlotWidget):
    """Draws what it is given and reports gestures, as shares of its width. The view owns the range."""

    zoomed = Signal(float, float)  # where, and the factor on the visible length
    panned = Signal(float)
    clicked = Signal(float)
    scrubbed = Signal(float)
    reset = Signal()
    tip_asked = Signal(float, object)  # where, and the point on the screen

    def __init__(self) -> None:
        op_axis = OpAxis()
        super().__init__(axisItems={"bottom": op_axis}, enableMenu=False)
        self.op_axis = op_axis
        self.curves: list[pg.PlotCurveItem] = []
        self.bars: list[pg.BarGraphItem] = []
        self._ticks: list[tuple[float, str]] = []
        self._pressed_at: float | None = None
        self._dragged = False
        self.pans = False  # whether a drag pans, or moves the playhead
        self.setFrameShape(self.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.hideButtons()
        self.disableAutoRange()
        self._grid = pg.PlotCurveItem(connect="pairs")
        self._grid.setZValue(-1)
        self.playhead = pg.InfiniteLine(angle=90)
        self.playhead.setZValue(10)
        self.playhead.hide()
        self.addItem(self._grid)
        self.addItem(self.playhead, ignoreBounds=True)

    def retheme(self, theme: Theme, widest_tick: str) -> None:
        self.setBackground(theme.colour("panel"))
        self.op_axis.theme = theme
        self.op_axis.setHeight(theme.px(28) + 4)
        left = self.getAxis("left")
        left.setPen(pg.mkPen(None))
        left.setTextPen(theme.colour("muted"))
        left.setStyle(tickFont=theme.font(10), tickLength=0, hideOverlappingLabels=False)
        left.setWidth(pg.QtGui.QFontMetrics(theme.font(10)).horizontalAdvance(widest_tick) + 8)
        self.plotItem.layout.setContentsMargins(0, theme.px(7), 2, 0)
        self._grid.setPen(theme.colour("border"))
        self.playhead.setPen(pg.mkPen(theme.colour("text"), style=Qt.PenStyle.DashLine))

    def set_axes(self, start_s: float, end_s: float, ticks: list[tuple[float, str]]) -> None:
        """The first and last tick bound the plot."""
        low, high = ticks[0][0], ticks[-1][0]
        slack = 0.012 * (high - low)  # keeps a curve on the bound whole
        self.setRange(xRange=(start_s, end_s), yRange=(low - slack, high + slack), padding=0)
        self._grid.setData(np.tile([start_s, end_s], len(ticks)), np.repeat([tick[0] for tick in ticks], 2))
        if ticks != self._ticks:
            self._ticks = ticks
            self.getAxis("left").setTicks([ticks])

    def set_curves(self, curves: list[Curve]) -> None:
        for item, curve in zip(self._pool(self.curves, len(curves), pg.PlotCurveItem), curves, strict=False):
            wide = len(curve.values) <= _MOST_STEPS_FOR_WIDE_PEN and not curve.dashed
            style = Qt.PenStyle.DashLine if curve.dashed else Qt.PenStyle.SolidLine
            pen = pg.mkPen(curve.colour, width=2 if wide else 1, style=style)
            item.setData(np.repeat(curve.edges, 2)[1:-1], np.repeat(curve.values, 2), pen=pen)
            item.setZValue(1 if curve.dashed else 2)

    def set_stack(self, layers: list[Curve]) -> None:
        """Filled curves, each on top of the one before."""
        items = self._pool(self.bars, len(layers), lambda: pg.BarGraphItem(x0=[], x1=[], y0=[], y1=[]))
        floor = np.zeros(len(layers[0].values) if layers else 0)
        for item, layer in zip(items, layers, strict=False):
            top = floor + layer.values
            item.setOpts(
                x0=layer.edges[:-1],
                x1=layer.edges[1:],
                y0=floor,
                y1=top,
                brush=layer.colour,
                pen=pg.mkPen(None),
            )
            floor = top

    def _pool(self, items: list[Any], count: int, make: Any) -> list[Any]:
        """Items are reused, because adding one to a scene costs more than drawing it."""
        while len(items) < count:
            items.append(make())
            self.addItem(items[-1])
        for index, item in enumerate(items):
            item.setVisible(index < count)
        return items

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
