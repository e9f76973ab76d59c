"""Paints a laid-out chip. It is told what to say, and knows nothing of chips or results."""

import math
from dataclasses import dataclass, field

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap, QPolygonF

from ..theme import Theme, blend, faded
from .layout import Layout, Place, Wire

_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
_RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight
_CENTRE = Qt.AlignmentFlag.AlignCenter


@dataclass(frozen=True)
class Face:
    """What one block shows."""

    title: str
    details: tuple[str, ...]  # the most important first; the last are left out where there is no room
    colour: QColor
    utilization: float | None = None
    traffic_bytes_per_s: float = 0.0
    traffic: str = ""
    arrays: int = 0  # small grids, one for each matrix unit


@dataclass
class Picture:
    layout: Layout = field(default_factory=Layout)
    faces: dict[str, Face] = field(default_factory=dict)
    die_title: str = ""
    die_details: str = ""
    die_too_big: bool = False
    cores: int = 1
    caption: str = ""
    stale: bool = False
    fault: str | None = None
    selected: str | None = None
    hovered: str | None = None
    lifted: str | None = None  # the part being dragged
    handles: tuple[str, ...] = ()
    place_colour: QColor = field(default_factory=QColor)
    place_texts: dict[Place, tuple[str, ...]] = field(default_factory=dict)  # longest wording first
    target: Place | None = None
    outline: tuple[QRectF, str] | None = None  # while resizing: the size that the mouse asks for
    carried: tuple[QPointF, str] | None = None  # while moving a part: the mouse, and the part's title
    flow: float | None = None  # while playing: how far the dashes on the links have moved

    @property
    def cores_behind(self) -> int:
        """The outlines that stand for the core's other copies."""
        return min(self.cores - 1, 2)


def stepper_box(layout: Layout, theme: Theme) -> QRectF:
    """The core count, between its minus and plus."""
    first_row = min((box.top() for box in layout.blocks.values()), default=math.inf)
    height = min(max(first_row - layout.core.top(), theme.px(24)), theme.px(34))
    return QRectF(
        layout.core.left() + theme.px(56),
        layout.core.top() + height / 2 - theme.px(9.5),
        theme.px(96),
        theme.px(19),
    )


def handle_box(block: QRectF, theme: Theme) -> QRectF:
    height = min(theme.px(22), 0.5 * block.height())
    return QRectF(block.right() - theme.px(4), block.center().y() - height / 2, theme.px(8), height)


def remove_box(block: QRectF, theme: Theme) -> QRectF:
    side = theme.px(15)
    return QRectF(block.right() - 0.65 * side, block.top() - 0.45 * side, side, side)


def paint(painter: QPainter, picture: Picture, theme: Theme, bounds: QRectF) -> None:
    brush = _Brush(painter, picture, theme)
    brush.backdrop(bounds)
    brush.contents(bounds)


class Screen:
    """Paints as `paint` does, and keeps the backdrop, whose large rounded boxes are slow to draw."""

    def __init__(self) -> None:
        self._backdrop = QPixmap()
        self._drawn_for: object = None

    def paint(self, painter: QPainter, picture: Picture, theme: Theme, bounds: QRectF) -> None:
        ratio, layout = painter.device().devicePixelRatioF(), picture.layout
        wanted = (theme, bounds, ratio, layout.die, layout.core, picture.die_too_big, picture.cores_behind)
        if wanted != self._drawn_for:
            self._drawn_for, self._backdrop = wanted, QPixmap((bounds.size() * ratio).toSize())
            self._backdrop.setDevicePixelRatio(ratio)
            self._backdrop.fill(theme.colour("window"))
            with QPainter(self._backdrop) as keeper:
                _Brush(keeper, picture, theme).backdrop(bounds)
        painter.drawPixmap(0, 0, self._backdrop)
        _Brush(painter, picture, theme).contents(bounds)


class _Brush:
    def __init__(self, painter: QPainter, picture: Picture, theme: Theme) -> None:
        self.painter, self.picture, self.theme = painter, picture, theme
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def backdrop(self, bounds: QRectF) -> None:
        picture, colour, px = self.picture, self.theme.colour, self.theme.px
        die, core = picture.layout.die, picture.layout.core
        self._box(bounds, colour("well"), colour("border"), 8)
        self._box(die, colour("panel"), colour("bad" if picture.die_too_big else "outline"), 11)
        behind = blend(colour("panel"), colour("raised"), 0.6)
        for copy in range(picture.cores_behind, 0, -1):
            self._box(core.translated(copy * px(3.5), copy * px(2.5)), behind, colour("border"), 9)
        self._box(core, colour("raised"), blend(colour("raised"), colour("outline"), 0.6), 9)

    def contents(self, bounds: QRectF) -> None:
        picture, theme, layout = self.picture, self.theme, self.picture.layout
        self._headings()
        for wire in layout.wires:
            self._wire(wire)
        for box, wanted in layout.vacant:
            self._box(box, None, theme.colour("outline"), 7, dashed=True)
            self._text(box, f"Drag in {wanted}", theme.colour("muted"), 11, _CENTRE)
        for name, box in layout.blocks.items():
            self._block(name, box, picture.faces[name])
        for place, box in layout.places.items():
            self._place(place, box)
        for name in picture.handles:
            self._handles(layout.blocks[name])
        if picture.outline is not None:
            box, text = picture.outline
            self._box(box, None, theme.colour("text"), 7, dashed=True)
            self._pill(QPointF(min(box.right(), bounds.right()), box.top()), text, theme.colour("text"))
        if picture.carried is not None:
            self._pill(*picture.carried, picture.place_colour)

    def _pill(self, corner: QPointF, text: str, colour: QColor) -> None:
        theme = self.theme
        width = self._width(text, 12, bold=True) + theme.px(16)
        pill = QRectF(max(corner.x() - width, 2), corner.y() - theme.px(25), width, theme.px(22))
        self._box(pill, colour, None, 6)
        self._text(pill, text, theme.colour("panel"), 12, _CENTRE, bold=True)

    def _headings(self) -> None:
        picture, theme = self.picture, self.theme
        die, core = picture.layout.die, picture.layout.core
        alarm = theme.colour("bad")
        line = QRectF(
            core.left(), die.top() + 1, die.width() - 2 * (core.left() - die.left()), core.top() - die.top()
        )
        used = self._text(line, picture.die_title, theme.colour("text"), 12, _LEFT, bold=True) + theme.px(9)
        line.adjust(used, 0, 0, 0)
        used = self._text(
            line, picture.die_details, alarm if picture.die_too_big else theme.colour("muted"), 11
        )
        line.adjust(used + theme.px(12), 0, 0, 0)
        if self._width(picture.caption, 11) < line.width():
            self._text(line, picture.caption, theme.colour("muted"), 11, _RIGHT)
        stepper = stepper_box(picture.layout, theme)
        title = QRectF(core.left() + theme.px(12), stepper.top(), theme.px(44), stepper.height())
        self._text(title, "Core", theme.colour("text"), 12, _LEFT, bold=True)
        self._box(stepper, theme.colour("field"), theme.colour("border"), 9)
        inner = stepper.adjusted(theme.px(9), 0, -theme.px(9), 0)
        self._text(inner, "−", theme.colour("text" if picture.cores > 1 else "outline"), 13, _LEFT)
        self._text(inner, f"×{picture.cores}", theme.colour("text"), 12, _CENTRE)
        self._text(inner, "+", theme.colour("text"), 13, _RIGHT)

    def _wire(self, wire: Wire) -> None:
        picture, theme = self.picture, self.theme
        face = picture.faces.get(wire.part)
        colour, width = theme.colour("outline"), 2.0
        if face is not None:
            colour = faded(face.colour, 0.3 if picture.stale else 0.75)
            width = 2 + 2.6 * min(math.log10(1 + face.traffic_bytes_per_s / 3e10), 4.0)
        pen = QPen(colour, round(width * theme.scale), c=Qt.PenCapStyle.FlatCap)
        if face is not None and picture.flow is not None and face.traffic_bytes_per_s > 0:
            pen.setDashPattern([6 / pen.widthF(), 2.5 / pen.widthF()])
            pen.setDashOffset(picture.flow / pen.widthF())
        self.painter.setPen(pen)
        self.painter.drawPolyline(QPolygonF(wire.points))
        if face is not None and wire.label_at is not None and not picture.layout.places:
            box = QRectF(
                wire.label_at + QPointF(pen.widthF() / 2 + theme.px(6), -20),
                QPointF(1e4, wire.label_at.y() + 20),
            )
            self._text(box, face.traffic, theme.colour("muted", 0.4 if picture.stale else 1.0), 10)

    def _block(self, name: str, box: QRectF, face: Face) -> None:
        picture, theme = self.picture, self.theme
        self.painter.setOpacity(0.35 if name == picture.lifted else 1.0)
        faulty, chosen = name == picture.fault, name == picture.selected
        tint = theme.colour("bad") if faulty else face.colour
        edge = theme.colour("text") if chosen and not faulty else tint
        fill = blend(theme.colour("field"), tint, 0.2 if name == picture.hovered else 0.13)
        self._box(box, fill, edge, 7, 2 if chosen or faulty else 1)
        roomy = box.height() >= theme.px(37)
        inset = min(max((box.height() - theme.px(37)) / 3.5, 0), theme.px(6)) + theme.px(2)
        inner = box.adjusted(theme.px(8), inset, -theme.px(9), -inset - 1)
        line = QRectF(inner.left(), inner.top(), inner.width(), theme.px(16))
        ink = faded(face.colour, 0.35) if picture.stale else face.colour
        if faulty:
            line.adjust(0, 0, -self._text(line, "⚠", tint, 13, _RIGHT, bold=True) - 4, 0)
        elif face.utilization is not None:
            line.adjust(0, 0, -self._text(line, f"{face.utilization:.0%}", ink, 12, _RIGHT, bold=True) - 4, 0)
        size = 12 if self._width(face.title, 12, bold=True) <= line.width() else 10
        used = self._text(line, face.title, theme.colour("text"), size, _LEFT, bold=True)
        below = QRectF(inner.left(), line.bottom() - theme.px(3.5) + inset / 2, inner.width(), theme.px(14))
        self._details(below if roomy else line.adjusted(used + theme.px(8), 0, 0, 0), face.details, roomy)
        thickness = theme.px(5 if box.height() >= theme.px(50) else 3)
        bar = QRectF(inner.left(), inner.bottom() - thickness, inner.width(), thickness)
        if bar.top() >= line.bottom():
            self._box(bar, blend(fill, theme.colour("outline"), 0.4), None, 2)
            if face.utilization:
                self._box(
                    QRectF(bar.x(), bar.y(), bar.width() * min(face.utilization, 1), bar.height()),
                    ink,
                    None,
                    2,
                )
        if face.arrays and bar.top() - below.bottom() >= theme.px(14):
            self._arrays(QRectF(below.bottomLeft(), bar.topRight()).adjusted(0, 3, 0, -2), face, ink)
        self.painter.setOpacity(1.0)

    def _details(self, box: QRectF, details: tuple[str, ...], elide: bool) -> None:
        for count in range(len(details), 0, -1):
            text = " · ".join(details[:count])
            if self._width(text, 11) <= box.width() or (count == 1 and elide):
                self._text(box, text, self.theme.colour("muted"), 11)
                return

    def _arrays(self, box: QRectF, face: Face, ink: QColor) -> None:
        """Each grid lights as many of its cells as the unit is busy, in the order a wave crosses it."""
        cell = int(min(box.height(), self.theme.px(20)) / 4)
        order = sorted(range(16), key=lambda at: at // 4 + at % 4)
        shift = int((self.picture.flow or 0) / 2)
        lit, dim = round(16 * (face.utilization or 0)), faded(face.colour, 0.22)
        for grid in range(min(face.arrays, 8, int(box.width() / (5.5 * cell)))):
            left = round(box.left() + grid * 5.5 * cell)
            for rank, at in enumerate(order):
                square = QRectF(left + at % 4 * cell, round(box.top()) + at // 4 * cell, cell - 1, cell - 1)
                self.painter.fillRect(square, ink if (rank - shift) % 16 < lit else dim)

    def _place(self, place: Place, box: QRectF) -> None:
        picture = self.picture
        chosen = place == picture.target
        fill = blend(self.theme.colour("panel"), picture.place_colour, 0.35 if chosen else 0.08)
        self._box(box, fill, picture.place_colour, 7, 2 if chosen else 1, dashed=not chosen)
        texts = picture.place_texts[place]
        text = next((text for text in texts if self._width(text, 11) < box.width() - 8), texts[-1])
        self._text(box, text, self.theme.colour("text") if chosen else picture.place_colour, 11, _CENTRE)

    def _handles(self, block: QRectF) -> None:
        theme = self.theme
        self._box(handle_box(block, theme), theme.colour("text"), None, 3)
        cross = remove_box(block, theme)
        self._box(cross, theme.colour("panel"), theme.colour("outline"), 8)
        self._text(cross, "×", theme.colour("text"), 11, _CENTRE)

    def _box(
        self,
        box: QRectF,
        fill: QColor | None,
        edge: QColor | None,
        radius: float,
        width: float = 1,
        dashed: bool = False,
    ) -> None:
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        self.painter.setPen(Qt.PenStyle.NoPen if edge is None else QPen(edge, width, style))
        self.painter.setBrush(Qt.BrushStyle.NoBrush if fill is None else fill)
        half = 0 if edge is None else width / 2  # puts the edge on whole pixels
        radius = min(radius * self.theme.scale, box.height() / 2)
        self.painter.drawRoundedRect(QRectF(box.toRect()).adjusted(half, half, -half, -half), radius, radius)

    def _width(self, text: str, size: float, bold: bool = False) -> float:
        return self.theme.metrics(size, bold).horizontalAdvance(text)

    def _text(
        self,
        box: QRectF,
        text: str,
        colour: QColor,
        size: float,
        align: Qt.AlignmentFlag = _LEFT,
        bold: bool = False,
    ) -> float:
        """Draws one line, shortened to fit, and gives its width."""
        metrics = self.theme.metrics(size, bold)
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, box.width() + 1)
        self.painter.setFont(self.theme.font(size, bold))
        self.painter.setPen(colour)
        self.painter.drawText(box, align | Qt.TextFlag.TextDontClip, text)
        return metrics.horizontalAdvance(text)
