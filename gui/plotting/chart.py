"""A titled plot that can be zoomed, pointed at and clicked."""

from collections.abc import Callable, Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QTransform
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from ...core.reports.drawings.scales import Scale, Ticks
from ..state.session import Session
from ..theme import STALE_OPACITY, Theme
from ..widgets.basics import column
from .base import BarePlot
from .legend import Entry, Legend
from .marks import Frame, Mark

ZOOM_HELP = "Scroll to zoom, drag to pan, and double-click to go back."
Range = tuple[float, float]


class Chart(QWidget):
    """`zooms` names the axes that the wheel zooms: "x", "xy" or none."""

    def __init__(self, session: Session, zooms: str = "") -> None:
        super().__init__()
        self.session = session
        self.title = ""
        self.legend = Legend()
        self.plot = Plot(session.theme, zooms)
        self.setLayout(column(self.legend, self.plot, spacing=0))

    def name(self, title: str, note: str = "", entries: Sequence[Entry] = ()) -> None:
        self.title = title
        self.legend.set(self.session.theme, title, note, list(entries))

    def draw(
        self, x: Scale, y: Scale, marks: Sequence[Mark], *, home: Range | None = None, dim: bool = False
    ) -> None:
        """Until the user zooms, `home` is the stretch of x that is shown."""
        self.plot.layer.message = ""
        self.plot.layer.setOpacity(STALE_OPACITY if dim else 1.0)
        self.plot.draw(self.session.theme, x, y, marks, home)

    def say(self, message: str) -> None:
        """Shows a message in place of data."""
        self.draw(Scale(marks=()), Scale(marks=()), ())
        self.plot.layer.message = message


class Plot(BarePlot):
    """Its view box runs from 0 to 1 on both axes, and the scales say what that means."""

    def __init__(self, theme: Theme, zooms: str) -> None:
        super().__init__(background=theme.colour("panel"))
        self.zoom: tuple[Range, Range] | None = None  # in data values, so that it survives an edit
        self.layer = _Layer(theme)
        self._home: Range | None = None
        self._styled: Theme | None = None
        self._pressed_at = QPointF()
        self._dragging: Callable[[float, bool], object] | None = None
        self._zooms = zooms
        self.setMinimumSize(60, 60)
        self.addItem(self.layer, ignoreBounds=True)
        box = self.plotItem.vb
        box.setMouseEnabled("x" in zooms, "y" in zooms)
        box.setLimits(
            xMin=0, xMax=1, yMin=0, yMax=1, minXRange=1e-5 if zooms == "x" else 0.01, minYRange=0.01
        )
        box.sigRangeChangedManually.connect(self._keep_zoom)
        box.sigResized.connect(self._tick)

    def draw(self, theme: Theme, x: Scale, y: Scale, marks: Sequence[Mark], home: Range | None) -> None:
        self.layer.theme, self.layer.x_scale, self.layer.y_scale, self.layer.marks = theme, x, y, marks
        self._home = home
        if theme is not self._styled:
            self._restyle(theme)
        self._aim()
        self.layer.update()

    def pixel(self, x: float, y: float) -> QPointF:
        """Where a data point lies in the widget."""
        frame = self._frame()
        return QPointF(float(frame.across(x)), float(frame.up(y)))

    def _restyle(self, theme: Theme) -> None:
        self._styled, self.layer.ticks = theme, None
        self.style_axes(theme, right_margin_px=4)
        self.getAxis("bottom").setHeight(theme.px(17))

    def _aim(self) -> None:
        across, up = self.zoom or (self._home, None)
        x, y = self.layer.x_scale, self.layer.y_scale
        self.plotItem.vb.setRange(
            xRange=(0, 1) if across is None or x.marks == () else x.place(across).tolist(),
            yRange=(0, 1) if up is None or "y" not in self._zooms else y.place(up).tolist(),
            padding=0,
        )
        self._tick()

    def _keep_zoom(self) -> None:
        (left, right), (low, high) = self.viewRange()
        x, y = self.layer.x_scale, self.layer.y_scale
        self.zoom = (x.value(left), x.value(right)), (y.value(low), y.value(high))
        self._tick()

    def _tick(self) -> None:
        layer, box, (across, up) = self.layer, self.plotItem.vb, self.viewRange()
        metrics = layer.theme.metrics(10)
        x, y = layer.x_scale, layer.y_scale
        widest = max(
            (metrics.horizontalAdvance(text) for _, text in x.marks or ()), default=layer.theme.px(62)
        )
        line = metrics.height() * (1.7 if y.marks is None else 0.9)
        ticks = (
            x.ticks(across[0], across[1], max(int(box.width() / (widest + 8)), 2)),
            y.ticks(up[0], up[1], max(int(box.height() / line), 2)),
        )
        if ticks != layer.ticks:
            layer.ticks = ticks
            self.getAxis("bottom").setTicks([ticks[0]])
            self.getAxis("left").setTicks([ticks[1]])
            width = max((metrics.horizontalAdvance(text) for _, text in ticks[1]), default=0)
            self.getAxis("left").setWidth(16 * (width // 16) + 24)  # in steps, so that it seldom moves
        box.updateMatrix()  # left until painting, it would ask for a second paint

    def _frame(self) -> Frame:
        return self.layer.frame(self.layer.deviceTransform(self.viewportTransform()))

    def _under(self, point: QPointF, ability: str) -> tuple[Any, int] | None:
        """The `pick`, `describe` or `drag` of the topmost mark under the pointer, and the element's index."""
        frame = self._frame()
        for mark in reversed(self.layer.marks if frame.area.contains(point) else ()):
            if getattr(mark, ability, None) and (index := mark.find(point, frame)) is not None:
                return getattr(mark, ability), index
        return None

    def _x_at(self, event: QMouseEvent) -> float:
        area, (left, right) = self._frame().area, self.viewRange()[0]
        share = min(max((event.position().x() - area.left()) / area.width(), 0.0), 1.0)
        return self.layer.x_scale.value(left + share * (right - left))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position()
        if handle := self._under(event.position(), "drag"):
            self._dragging = handle[0]
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragging is not None:
            self._dragging(self._x_at(event), False)
            return
        super().mouseMoveEvent(event)
        if not event.buttons():
            shapes = {"drag": Qt.CursorShape.SplitHCursor, "pick": Qt.CursorShape.PointingHandCursor}
            offered = (shape for ability, shape in shapes.items() if self._under(event.position(), ability))
            self.setCursor(next(offered, Qt.CursorShape.ArrowCursor))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._dragging = self._dragging, None
        if drag is not None:
            drag(self._x_at(event), True)
            return
        super().mouseReleaseEvent(event)
        moved = (event.position() - self._pressed_at).manhattanLength()
        if moved < QApplication.startDragDistance() and (found := self._under(event.position(), "pick")):
            found[0](found[1])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom = None
        self._aim()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (found := self._under(QPointF(event.pos()), "describe")):
            QToolTip.showText(event.globalPos(), found[0](found[1]), self)
            return True
        return bool(super().viewportEvent(event))


class _Layer(pg.GraphicsObject):
    """The grid and all the marks. An item for each would cost more to update than to draw."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.theme = theme
        self.x_scale = self.y_scale = Scale(marks=())
        self.marks: Sequence[Mark] = ()
        self.ticks: tuple[Ticks, Ticks] | None = None
        self.message = ""

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, 1, 1)

    def frame(self, to_pixels: QTransform) -> Frame:
        return Frame(
            lambda values: self.x_scale.place(values) * to_pixels.m11() + to_pixels.dx(),
            lambda values: self.y_scale.place(values) * to_pixels.m22() + to_pixels.dy(),
            to_pixels.mapRect(self.getViewBox().viewRect()),
            self.theme,
        )

    def paint(self, painter: QPainter, *_: Any) -> None:
        to_pixels = painter.worldTransform()
        painter.setWorldTransform(QTransform())
        frame = self.frame(to_pixels)
        area, (across, up) = frame.area, self.ticks or ((), ())
        painter.setPen(self.theme.colour("border"))
        for place, _text in across if self.x_scale.marks is None else ():
            x = round(place * to_pixels.m11() + to_pixels.dx())
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
        for place, _text in up if self.y_scale.marks is None else ():
            y = round(place * to_pixels.m22() + to_pixels.dy())
            painter.drawLine(QLineF(area.left(), y, area.right(), y))
        painter.setFont(self.theme.font(11))
        for mark in self.marks:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            mark.paint(painter, frame)
        if self.message:
            painter.setFont(self.theme.font())
            painter.setPen(self.theme.colour("muted"))
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.message)
