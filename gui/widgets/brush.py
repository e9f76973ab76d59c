"""The few strokes that every level of the canvas is drawn with. Sizes grow with the theme's text."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from ..theme import Theme

LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight
CENTRE = Qt.AlignmentFlag.AlignCenter
_DONT_CLIP = Qt.TextFlag.TextDontClip.value


class Brush:
    def __init__(self, painter: QPainter, theme: Theme) -> None:
        self.painter, self.theme = painter, theme
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def box(
        self,
        box: QRectF,
        fill: QColor | None,
        edge: QColor | None = None,
        radius: float = 2,
        width: float = 1,
        dashed: bool = False,
    ) -> None:
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        self.painter.setPen(Qt.PenStyle.NoPen if edge is None else QPen(edge, width, style))
        self.painter.setBrush(Qt.BrushStyle.NoBrush if fill is None else fill)
        half = 0 if edge is None else width / 2  # puts the edge on whole pixels
        radius = min(radius * self.theme.scale, box.height() / 2)
        self.painter.drawRoundedRect(QRectF(box.toRect()).adjusted(half, half, -half, -half), radius, radius)

    def bar(self, box: QRectF, share: float, colour: QColor, track: QColor | None = None) -> None:
        if track is not None:
            self.box(box, track)
        if share > 0:
            self.box(QRectF(box.x(), box.y(), max(box.width() * min(share, 1), 1), box.height()), colour)

    def line(self, points: Sequence[QPointF], colour: QColor, width: float = 1, dashed: bool = False) -> None:
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        self.painter.setPen(QPen(colour, width, style, Qt.PenCapStyle.FlatCap, Qt.PenJoinStyle.MiterJoin))
        self.painter.drawPolyline(QPolygonF(points))

    def width(self, text: str, size: float, bold: bool = False) -> float:
        return self.theme.metrics(size, bold).horizontalAdvance(text)

    def text(
        self,
        box: QRectF,
        text: str,
        colour: QColor | str,
        size: float,
        align: Qt.AlignmentFlag = LEFT,
        bold: bool = False,
    ) -> float:
        """Draws one line, shortened to fit, and gives its width. `colour` may be one of the theme's roles."""
        metrics = self.theme.metrics(size, bold)
        if (width := metrics.horizontalAdvance(text)) > box.width() + 1:
            text, width = metrics.elidedText(text, Qt.TextElideMode.ElideRight, box.width() + 1), box.width()
        self.painter.setFont(self.theme.font(size, bold))
        self.painter.setPen(self.theme.colour(colour) if isinstance(colour, str) else colour)
        self.painter.drawText(box, align.value | _DONT_CLIP, text)
        return width

    def fitting(self, wordings: Sequence[str], room: float, size: float, bold: bool = False) -> str:
        """The first of `wordings` that fits whole, or nothing."""
        return next((text for text in wordings if self.width(text, size, bold) <= room), "")

    def pill(self, corner: QPointF, text: str, colour: QColor) -> None:
        """A tag above and to the left of a point."""
        px = self.theme.px
        width = self.width(text, 12, bold=True) + px(16)
        pill = QRectF(max(corner.x() - width, 2), max(corner.y() - px(25), 0), width, px(22))
        self.box(pill, colour, None, 6)
        self.text(pill, text, "panel", 12, CENTRE, bold=True)


def shortenings(phrases: Sequence[str]) -> list[str]:
    """All of `phrases` joined, then fewer and fewer of them."""
    return [" · ".join(phrases[:count]) for count in range(len(phrases), 0, -1)]
