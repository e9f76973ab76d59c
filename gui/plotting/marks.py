"""What a chart draws. Marks hold data values and paint in pixels, where Qt keeps its precision."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from ...core.results.result import Floats
from ..theme import Theme

_REACH_PX = 9  # how near a dot the pointer must be
_FAR_PX = 1e5
_CROWD = 300
_FEW = 40  # points in a line; a wide pen on more is slow


@dataclass
class Frame:
    """A chart as it lies on the screen."""

    across: Callable[[ArrayLike], Floats]
    up: Callable[[ArrayLike], Floats]
    area: QRectF
    theme: Theme
    taken: list[QRectF] = field(default_factory=list)

    def caption(self, painter: QPainter, text: str, at: QPointF, gap: float, colour: QColor) -> None:
        """Writes `text` beside a point, on the first side that is free of other captions and dots."""
        metrics = self.theme.metrics(11)
        width, height = metrics.horizontalAdvance(text) + 2, metrics.height()
        sides = ((gap, 1), (-gap - width, 1), (-width / 2, gap), (-width / 2, -gap - height))
        for x, y in (*sides, (gap, -height - 1), (-gap - width, -height - 1)):
            box = QRectF(at.x() + x, at.y() + y, width, height)
            if self.area.contains(box) and not any(map(box.intersects, self.taken)):
                self.taken.append(box)
                painter.setPen(colour)
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
                return


@dataclass
class Mark:
    """`describe` gives an element's tooltip, and `pick` is called when it is clicked."""

    colour: QColor
    _: KW_ONLY
    texts: Sequence[str] = ()
    describe: Callable[[int], str] | None = None
    pick: Callable[[int], object] | None = None

    def paint(self, painter: QPainter, frame: Frame) -> None:
        raise NotImplementedError

    def find(self, point: QPointF, frame: Frame) -> int | None:
        """The element under the pointer."""
        return None


@dataclass
class Boxes(Mark):
    spans: ArrayLike  # rows of (left, right, bottom, top)
    hollow: bool = False

    def paint(self, painter: QPainter, frame: Frame) -> None:
        left, right, top, bottom = self._sides(frame)
        area = frame.area
        seen = np.flatnonzero((right >= area.left()) & (left <= area.right()))
        left, right = np.maximum(left, area.left() - 2), np.minimum(right, area.right() + 2)
        # A gap of one pixel parts neighbours that are wide enough to spare it.
        width, height = (np.maximum(side - (side > 3), 1) for side in (right - left, bottom - top))
        rows = np.column_stack([left, top, width, height])
        painter.setPen(QPen(self.colour, 2) if self.hollow else Qt.PenStyle.NoPen)
        painter.setBrush(Qt.BrushStyle.NoBrush if self.hollow else self.colour)
        painter.drawRects([QRectF(*row) for row in np.unique(rows[seen], axis=0).tolist()])
        if not self.texts:
            return
        metrics = frame.theme.metrics(11)
        painter.setPen(ink_on(self.colour))
        for index in seen[(width[seen] > 12) & (height[seen] >= metrics.ascent())]:
            text = metrics.elidedText(self.texts[index], Qt.TextElideMode.ElideRight, width[index] - 2)
            if len(text) > 3 or text == self.texts[index]:
                box = QRectF(*rows[index]).adjusted(0, -4, 0, 4)
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)

    def find(self, point: QPointF, frame: Frame) -> int | None:
        left, right, top, bottom = self._sides(frame)
        inside = (left <= point.x()) & (point.x() <= right) & (top <= point.y()) & (point.y() <= bottom)
        return int(inside.argmax()) if inside.any() else None

    def _sides(self, frame: Frame) -> tuple[Floats, Floats, Floats, Floats]:
        spans = np.asarray(self.spans, dtype=np.float64).reshape(-1, 4)
        x, y = np.round(frame.across(spans[:, :2])), np.sort(np.round(frame.up(spans[:, 2:])))
        return x[:, 0], x[:, 1], y[:, 0], y[:, 1]


@dataclass
class Dots(Mark):
    x: ArrayLike
    y: ArrayLike
    radius_px: ArrayLike = 3.5
    hollow: bool = False

    def paint(self, painter: QPainter, frame: Frame) -> None:
        x, y = frame.across(self.x), frame.up(self.y)
        radii = np.broadcast_to(self.radius_px, x.shape) * frame.theme.scale
        rows = np.column_stack([x, y, radii]).clip(-_FAR_PX, _FAR_PX)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(self.colour, 1.4) if self.hollow else Qt.PenStyle.NoPen)
        painter.setBrush(Qt.BrushStyle.NoBrush if self.hollow else self.colour)
        # Of a crowd, one dot is drawn in each square of three pixels.
        drawn = rows if len(rows) < _CROWD else rows[np.unique(rows // 3, axis=0, return_index=True)[1]]
        for left, top, radius in drawn.tolist():
            painter.drawEllipse(QPointF(left, top), radius, radius)
        if len(rows) < _CROWD:
            frame.taken += [QRectF(left - r, top - r, 2 * r, 2 * r) for left, top, r in rows.tolist()]
        for text, (left, top, radius) in zip(self.texts, rows, strict=False):
            if text:
                frame.caption(painter, text, QPointF(left, top), radius + 1, frame.theme.colour("text"))

    def find(self, point: QPointF, frame: Frame) -> int | None:
        distances = np.hypot(frame.across(self.x) - point.x(), frame.up(self.y) - point.y())
        return int(distances.argmin()) if len(distances) and distances.min() <= _REACH_PX else None


@dataclass
class Line(Mark):
    """Its one text is written at its last point."""

    x: ArrayLike
    y: ArrayLike
    dashed: bool = False
    width_px: float = 1.0
    keeps_clear: bool = False  # whether captions stay off it

    def paint(self, painter: QPainter, frame: Frame) -> None:
        x, y = frame.across(self.x), frame.up(self.y)
        style = Qt.PenStyle.DashLine if self.dashed else Qt.PenStyle.SolidLine
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, bool((np.diff(x) * np.diff(y)).any()))
        painter.setPen(QPen(self.colour, self.width_px if len(x) < _FEW else 1, style))
        painter.drawPolyline(pg.functions.arrayToQPolygonF(x, y))
        if self.keeps_clear and len(x) < _FEW:
            along = np.linspace(0, len(x) - 1, 8 * len(x))
            path = zip(*(np.interp(along, np.arange(len(x)), side) for side in (x, y)), strict=True)
            frame.taken += [QRectF(left, top, 1, 1) for left, top in path]
        for text in self.texts:
            frame.caption(painter, text, QPointF(x[-1], y[-1]), 4, self.colour)


@dataclass
class Handle(Mark):
    """An upright line to drag along x. `drag` is given each new x, and whether the mouse has let go."""

    x: float
    drag: Callable[[float, bool], object]

    def paint(self, painter: QPainter, frame: Frame) -> None:
        x, top = round(float(frame.across(self.x))), frame.area.top()
        painter.setPen(QPen(self.colour, 1, Qt.PenStyle.DashLine))
        painter.drawLine(QLineF(x, top, x, frame.area.bottom()))
        painter.fillRect(QRectF(x - 2, top, 5, frame.theme.px(16)), self.colour)
        for text in self.texts:
            frame.caption(painter, text, QPointF(x, top), 6, self.colour)

    def find(self, point: QPointF, frame: Frame) -> int | None:
        return 0 if abs(float(frame.across(self.x)) - point.x()) <= _REACH_PX / 2 else None


def ink_on(colour: QColor) -> QColor:
    """Black or white, whichever can be read on `colour`."""
    brightness = 0.3 * colour.redF() + 0.59 * colour.greenF() + 0.11 * colour.blueF()
    return QColor("#10141a" if brightness > 0.5 else "#ffffff")
