"""Paints a laid-out chip. It is told what to say, and knows nothing of chips or results."""

import math
from dataclasses import dataclass, field

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap, QPolygonF

from ...core import units
from ..theme import Theme, blend, faded
from ..widgets.brush import CENTRE, LEFT, RIGHT, Brush, shortenings
from ..widgets.wording import percent
from .layout import Layout, Place, Wire
from .traffic import Route


@dataclass(frozen=True)
class Face:
    """What one block shows."""

    title: str
    details: tuple[str, ...]  # the most important first; the last are left out where there is no room
    colour: QColor
    utilization: float | None = None
    useful: float | None = None  # of a matrix unit, as a share of the peak
    exhibit: bool = False  # slow motion draws in its right half
    arrays: int = 0  # small grids, one for each matrix unit


@dataclass
class Picture:
    layout: Layout = field(default_factory=Layout)
    faces: dict[str, Face] = field(default_factory=dict)
    die_title: str = ""
    die_details: str = ""
    die_too_big: bool = False
    cores: int = 1
    bytes_per_s: dict[Route, float] = field(default_factory=dict)
    slow: bool = False  # slow motion draws the activity instead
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


def block_lines(box: QRectF, theme: Theme, barless: bool = False) -> tuple[QRectF, QRectF | None, QRectF]:
    """A block's title line, the line under it if there is room for one, and its bar."""
    inset = min(max((box.height() - theme.px(37)) / 3.5, 0), theme.px(6)) + theme.px(2)
    inner = box.adjusted(theme.px(8), inset, -theme.px(9), -inset - 1)
    line = QRectF(inner.left(), inner.top(), inner.width(), theme.px(16))
    below = QRectF(inner.left(), line.bottom() - theme.px(3.5) + inset / 2, inner.width(), theme.px(14))
    thickness = theme.px(5 if box.height() >= theme.px(50) else 3 if box.height() >= theme.px(37) else 2)
    bar = QRectF(inner.left(), inner.bottom() - thickness, inner.width(), thickness)
    return line, below if box.height() >= theme.px(29 if barless else 35) else None, bar


def exhibit_px(line: QRectF, theme: Theme) -> float:
    """How much of a block's title line slow motion takes for its drawing."""
    return min(0.5 * line.width(), theme.px(260))


def paint(painter: QPainter, picture: Picture, theme: Theme, bounds: QRectF) -> None:
    brush = ChipBrush(painter, picture, theme)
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
            with QPainter(self._backdrop) as keeper:
                ChipBrush(keeper, picture, theme).backdrop(bounds)
        painter.drawPixmap(0, 0, self._backdrop)
        ChipBrush(painter, picture, theme).contents(bounds)


class ChipBrush(Brush):
    def __init__(self, painter: QPainter, picture: Picture, theme: Theme) -> None:
        super().__init__(painter, theme)
        self.picture = picture

    def backdrop(self, bounds: QRectF) -> None:
        picture, colour, px = self.picture, self.theme.colour, self.theme.px
        die, core = picture.layout.die, picture.layout.core
        self.painter.fillRect(bounds, colour("well"))
        self.box(die, colour("panel"), colour("bad" if picture.die_too_big else "outline"), 11)
        behind = blend(colour("panel"), colour("raised"), 0.6)
        for copy in range(picture.cores_behind, 0, -1):
            self.box(core.translated(copy * px(3.5), copy * px(2.5)), behind, colour("border"), 9)
        self.box(core, colour("raised"), blend(colour("raised"), colour("outline"), 0.6), 9)

    def contents(self, bounds: QRectF) -> None:
        picture, theme, layout = self.picture, self.theme, self.picture.layout
        self._headings()
        for wire in sorted(layout.wires, key=lambda wire: any(map(picture.bytes_per_s.get, wire.routes))):
            self._wire(wire)
        for box, wanted in layout.vacant:
            self.box(box, None, theme.colour("outline"), 7, dashed=True)
            self.text(box, f"Drag in {wanted}", theme.colour("muted"), 11, CENTRE)
        for name, box in layout.blocks.items():
            self._block(name, box, picture.faces[name])
        self.editing_marks(bounds)

    def editing_marks(self, bounds: QRectF) -> None:
        picture, theme = self.picture, self.theme
        for place, box in picture.layout.places.items():
            self._place(place, box)
        for name in picture.handles:
            self._handles(picture.layout.blocks[name])
        if picture.outline is not None:
            box, text = picture.outline
            self.box(box, None, theme.colour("text"), 7, dashed=True)
            self.pill(QPointF(min(box.right(), bounds.right()), box.top()), text, theme.colour("text"))
        if picture.carried is not None:
            self.pill(*picture.carried, picture.place_colour)

    def _headings(self) -> None:
        picture, theme = self.picture, self.theme
        die, core = picture.layout.die, picture.layout.core
        alarm = theme.colour("bad")
        line = QRectF(
            core.left(), die.top() + 1, die.width() - 2 * (core.left() - die.left()), core.top() - die.top()
        )
        used = self.text(line, picture.die_title, theme.colour("text"), 12, LEFT, bold=True) + theme.px(9)
        line.adjust(used, 0, 0, 0)
        self.text(line, picture.die_details, alarm if picture.die_too_big else theme.colour("muted"), 11)
        stepper = stepper_box(picture.layout, theme)
        title = QRectF(core.left() + theme.px(12), stepper.top(), theme.px(44), stepper.height())
        self.text(title, "Core", theme.colour("text"), 12, LEFT, bold=True)
        self.box(stepper, theme.colour("field"), theme.colour("border"), 9)
        inner = stepper.adjusted(theme.px(9), 0, -theme.px(9), 0)
        self.text(inner, "−", theme.colour("text" if picture.cores > 1 else "outline"), 13, LEFT)
        self.text(inner, f"×{picture.cores}", theme.colour("text"), 12, CENTRE)
        self.text(inner, "+", theme.colour("text"), 13, RIGHT)

    def _wire(self, wire: Wire) -> None:
        picture, theme = self.picture, self.theme
        rates = {route: picture.bytes_per_s.get(route, 0.0) for route in wire.routes}
        rate, busiest = sum(rates.values()), max(rates, key=rates.__getitem__)
        if wire.unit and not picture.faces[wire.unit].utilization:
            rate = 0.0
        colour = theme.colour("outline")
        if rate:
            tint = picture.faces[busiest[1] or busiest[0]].colour
            colour = blend(theme.colour("panel"), tint, 0.3 if picture.stale or picture.slow else 0.75)
        width = 2 + 2.6 * min(math.log10(1 + rate / 3e10), 4.0)
        upright = len(wire.points) == 2 and wire.points[0].x() == wire.points[1].x()
        width = width if upright and not wire.unit else min(width, 5)
        pen = QPen(colour, round(width * theme.scale), c=Qt.PenCapStyle.FlatCap, j=Qt.PenJoinStyle.MiterJoin)
        if picture.flow is not None and rate:
            pen.setDashPattern([6 / pen.widthF(), 2.5 / pen.widthF()])
            pen.setDashOffset(picture.flow / pen.widthF())
        self.painter.setPen(pen)
        self.painter.drawPolyline(QPolygonF(wire.points))
        if rate and wire.label_at is not None and not picture.layout.places and not picture.slow:
            box = QRectF(wire.label_at + QPointF(pen.widthF() / 2 + theme.px(5), -20), QSizeF(1e4, 40))
            self.text(box, units.show_rate(rate), theme.colour("muted", 0.4 if picture.stale else 1.0), 10)

    def _block(self, name: str, box: QRectF, face: Face) -> None:
        picture, theme = self.picture, self.theme
        self.painter.setOpacity(0.35 if name == picture.lifted else 1.0)
        faulty, chosen = name == picture.fault, name == picture.selected
        tint = theme.colour("bad") if faulty else face.colour
        fill = blend(theme.colour("field"), tint, 0.2 if name == picture.hovered else 0.13)
        if name in picture.layout.joined:
            self._half(name, box, fill, tint)
        else:
            self.box(box, fill, tint, 7)
        if chosen or faulty:
            self.box(box, None, tint if faulty else theme.colour("text"), 7, 2)
        line, below, bar = block_lines(box, theme, picture.slow)
        if face.exhibit:
            cut = exhibit_px(line, theme)
            line, below = line.adjusted(0, 0, -cut, 0), below and below.adjusted(0, 0, -cut, 0)
        ink = faded(face.colour, 0.35) if picture.stale else face.colour
        self._labels(face, "⚠" if faulty else "", line, below, tint if faulty else ink)
        if bar.top() >= line.bottom() and not picture.slow:
            busy = ink if face.useful is None else faded(ink, 0.35)
            self.bar(bar, face.utilization or 0, busy, blend(fill, theme.colour("outline"), 0.4))
            self.bar(bar, face.useful or 0, ink)
            if face.arrays and below is not None and bar.top() - below.bottom() >= theme.px(14):
                self._arrays(QRectF(below.bottomLeft(), bar.topRight()).adjusted(0, 3, 0, -2), face, ink)
        self.painter.setOpacity(1.0)

    def _half(self, name: str, box: QRectF, fill: QColor, tint: QColor) -> None:
        """A scratchpad and a cache that divide one SRAM are one block, with a dashed border between them."""
        first, second = (self.picture.layout.blocks[one] for one in self.picture.layout.joined)
        self.painter.save()
        self.painter.setClipRect(box, Qt.ClipOperation.IntersectClip)
        self.box(first.united(second), fill, self.picture.faces[self.picture.layout.joined[0]].colour, 7)
        self.painter.restore()
        if name == self.picture.layout.joined[1]:
            self.line((box.topLeft(), box.bottomLeft()), faded(tint, 0.6), dashed=True)

    def _labels(self, face: Face, alarm: str, line: QRectF, below: QRectF | None, ink: QColor) -> None:
        gap, figure, details = self.theme.px(8), alarm, face.details
        if not alarm and face.utilization is not None and not self.picture.slow:
            figure = f"{face.utilization:.0%}" + " busy" * (face.useful is not None)
            if face.useful is not None:
                useful = f"{percent(face.useful)} of peak"
                if below is None:
                    figure = self.fitting([f"{figure}, {useful}"], line.width() / 2, 12, bold=True) or useful
                else:
                    below = below.adjusted(0, 0, -self.text(below, useful, ink, 11, RIGHT) - gap, 0)
        line = line.adjusted(0, 0, -self.text(line, figure, ink, 12, RIGHT, bold=True) - 4, 0)
        size = 12 if self.width(face.title, 12, bold=True) <= line.width() else 10
        used = self.text(line, face.title, "text", size, LEFT, bold=True)
        room = line.adjusted(used + gap, 0, 0, 0) if below is None else below
        text = self.fitting(shortenings(details), room.width(), 11)
        self.text(room, text or (details[0] if details and below is not None else ""), "muted", 11)

    def _arrays(self, box: QRectF, face: Face, ink: QColor) -> None:
        """Each grid lights as many of its cells as do useful work, in the order a wave crosses it."""
        cell = int(min(box.height(), self.theme.px(20)) / 4)
        order = sorted(range(16), key=lambda at: at // 4 + at % 4)
        shift = int((self.picture.flow or 0) / 2)
        lit, dim = round(16 * (face.useful or 0)), faded(face.colour, 0.22)
        for grid in range(min(face.arrays, 8, int(box.width() / (5.5 * cell)))):
            left = round(box.left() + grid * 5.5 * cell)
            for rank, at in enumerate(order):
                square = QRectF(left + at % 4 * cell, round(box.top()) + at // 4 * cell, cell - 1, cell - 1)
                self.painter.fillRect(square, ink if (rank - shift) % 16 < lit else dim)

    def _place(self, place: Place, box: QRectF) -> None:
        picture = self.picture
        chosen = place == picture.target
        fill = blend(self.theme.colour("panel"), picture.place_colour, 0.35 if chosen else 0.08)
        self.box(box, fill, picture.place_colour, 7, 2 if chosen else 1, dashed=not chosen)
        texts = picture.place_texts[place]
        text = next((text for text in texts if self.width(text, 11) < box.width() - 8), texts[-1])
        self.text(box, text, self.theme.colour("text") if chosen else picture.place_colour, 11, CENTRE)

    def _handles(self, block: QRectF) -> None:
        theme = self.theme
        self.box(handle_box(block, theme), theme.colour("text"), None, 3)
        cross = remove_box(block, theme)
        self.box(cross, theme.colour("panel"), theme.colour("outline"), 8)
        self.text(cross, "×", theme.colour("text"), 11, CENTRE)
