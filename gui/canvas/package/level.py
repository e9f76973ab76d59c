"""The Package level: the floor plan, on which parts are edited as on the chip, and its meters."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QTransform

from ....core import units
from ....core.chip.physical import Physical
from ....core.reports.floorplan import OTHER, Floorplan, floorplan
from ...state.session import Session
from ...widgets.basics import button, holder, row, tip
from ...widgets.brush import CENTRE, Brush
from ...widgets.inputs import Choice
from ...widgets.wording import counted, part_title
from ..layout import Layout
from ..meters import METERS_PX, Meter, paint_meter, stack
from ..painting import ChipBrush, Picture
from ..picture import part_tip
from ..surface import Surface
from .meters import cost_meters, limit_meters
from .painting import PackageBrush, fit
from .shading import COLOURINGS, shading

_LEAST_HEIGHT_PX = 200


class PackageLevel(Surface):
    title = "Package"
    hint = "Dies and memory to scale: can it be built, and at what cost?"
    handles_on_hover = False  # they would cover the small blocks

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.zoom = button("Zoom in", self.invalidate, "level", "Fill the canvas with the dies")
        self.zoom.setCheckable(True)
        self.colouring = Choice(COLOURINGS)
        self.controls = holder(row(self.zoom, self.colouring, spacing=4))
        self.colouring.setAccessibleName("Colour")
        self.colouring.setToolTip(
            tip("Heat is a part's mean power over its area, with idle power spread evenly.")
        )
        self.colouring.chosen.connect(self.invalidate)
        self.plan: Floorplan | None = None
        self.meters: list[tuple[Meter, QRectF]] = []
        self._physical: Physical | None = None  # that `plan` was drawn from
        self._to_px, self._plan_area, self._key_line = QTransform(), QRectF(), QRectF()

    def retheme(self) -> None:
        self.setMinimumHeight(self.session.theme.px(_LEAST_HEIGHT_PX))

    def arrange(self) -> None:
        session, px = self.session, self.session.theme.px
        self._physical = physical = session.physical
        self.picture.layout, self.plan, self.meters = Layout(), None, []
        area = QRectF(self.rect()).adjusted(px(12), px(6), -px(14), -px(4))
        if physical is not None:
            area.setRight(self._place_meters(physical, area))
            self._key_line = QRectF(area.left(), area.bottom() - px(16), area.width(), px(16))
            self.plan = floorplan(session.chip, physical)
            self._plan_area = area.adjusted(-2, -2, 2, -px(17))
            self._to_px = fit(self.plan, area.adjusted(0, 0, 0, -px(18)), self.zoom.isChecked())
            self._place_blocks(self.plan)
            self.picture.fault = self.picture.fault or next(
                (limit.part for limit in physical.package.broken if limit.part), None
            )
        self._place_targets(area)
        self.set_caption("" if physical is None else _summary(physical))

    def paint_picture(self, painter: QPainter, picture: Picture) -> None:
        theme, bounds = self.session.theme, QRectF(self.rect())
        painter.fillRect(bounds, theme.colour("well"))
        if self.plan is None or self._physical is None:
            Brush(painter, theme).text(
                bounds, "There is no package until the chip is whole.", "muted", 13, CENTRE
            )
        else:
            shades = shading(self.session, self._physical, picture, self.colouring.currentData())
            brush = PackageBrush(painter, theme, picture, self._to_px)
            painter.setOpacity(0.4 if picture.layout.places else 1.0)
            painter.save()
            painter.setClipRect(self._plan_area, Qt.ClipOperation.IntersectClip)
            brush.paint(self.plan, shades)
            painter.restore()
            brush.key(self._key_line, shades, len(self.plan.dies) == 1 or picture.die_too_big)
            painter.setOpacity(1.0)
            for meter, box in self.meters:
                paint_meter(brush, meter, box)
        ChipBrush(painter, picture, theme).editing_marks(bounds)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        meter = self._meter_at(event.position())
        if meter is None:
            super().mousePressEvent(event)
        elif event.button() == Qt.MouseButton.LeftButton:
            self.session.select_part(meter.part)

    def describe_point(self, point: QPointF, name: str | None) -> str:
        if (meter := self._meter_at(point)) is not None:
            return meter.tip
        if self.plan is None or self._physical is None:
            return ""
        package = self._physical.package
        if name is not None:
            held = [
                f"{counted(each.number, each.noun)} of {units.show_size(each.capacity_bytes)}, "
                "and their interface on the die."
                for each in package.assembly.memories
                if each.part == name
            ]
            return part_tip(
                self.session, name, *held, f"It costs {units.show_usd(package.bill.by_part[name])}."
            )
        for patch in self.plan.patches:
            if patch.part == OTHER and self._to_px.mapRect(QRectF(*patch.rect)).contains(point):
                area = units.show_area(self._physical.other_by_cause[patch.cause])
                return tip(f"{area} over all dies, which belongs to no part.", title=patch.cause.capitalize())
        return ""

    def _meter_at(self, point: QPointF) -> Meter | None:
        return next((meter for meter, box in self.meters if box.contains(point)), None)

    def _place_meters(self, physical: Physical, area: QRectF) -> float:
        """In one column, or in two where the canvas is wide and short. Gives the plan's right edge."""
        px = self.session.theme.px
        limits, costs = limit_meters(physical.package), cost_meters(physical.package)
        short = area.height() < px(28) * len(limits + costs)
        columns = [limits, costs] if short and area.width() >= px(3.3 * METERS_PX) else [limits + costs]
        right = area.right()
        for meters in reversed(columns):
            column = QRectF(right - px(METERS_PX), area.top(), px(METERS_PX), area.height())
            self.meters += stack(meters, column, px(34))
            right = column.left() - px(18)
        return right

    def _place_blocks(self, plan: Floorplan) -> None:
        """A part's handles go on its largest piece."""
        layout = self.picture.layout
        for patch in sorted(plan.devices + plan.patches, key=lambda patch: patch.rect.area):
            box = self._to_px.mapRect(QRectF(*patch.rect)).intersected(self._plan_area)
            if patch.part != OTHER and (box or patch.part not in layout.blocks):
                layout.blocks[patch.part] = box
                layout.pieces.append((patch.part, box.adjusted(-1, -1, 1, 1)))  # the smallest first

    def _place_targets(self, area: QRectF) -> None:
        """Positions on a die mean nothing, so the places that a part can take are listed over it."""
        layout, px, places = self.picture.layout, self.session.theme.px, self.offered[1]
        pitch = min(px(44), area.height() / max(len(places), 1))
        width, top = min(px(360), area.width()), area.center().y() - pitch * len(places) / 2
        for at, place in enumerate(places):
            layout.places[place] = box = QRectF(
                area.center().x() - width / 2, top + at * pitch, width, pitch - 6
            )
            if place.zone == "core":
                layout.core = layout.core.united(box.adjusted(-width, -area.height(), width, 3))
            others = [
                part for part in getattr(self.session.chip, place.zone) if part.name != self.picture.lifted
            ]
            beyond = next((part.name for part in others[place.index :] if part.is_memory), None)
            if beyond and sum(other.zone == place.zone for other in places) > 1:
                texts = self.picture.place_texts[place]
                self.picture.place_texts[place] = (f"{texts[-3]}, before {part_title(beyond)}", *texts[-3:])


def _summary(physical: Physical) -> str:
    assembly = physical.package.assembly
    dies = f"{counted(assembly.dies, 'die')} of {units.show_area(assembly.die_mm2)}"
    return " · ".join([dies, *(counted(each.number, each.noun) for each in assembly.memories)])
