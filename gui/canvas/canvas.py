"""The Chip level: the parts as blocks, with their wires and their traffic."""

import time

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from ..state.session import Session
from ..widgets.basics import tip
from .editing.places import items_of
from .layout import arrange
from .motion.controls import MotionControls
from .motion.overlay import Overlay
from .painting import Picture, Screen, paint
from .picture import caption_of, part_tip
from .surface import Surface
from .wiring import wire_up


class Canvas(Surface):
    title = "Chip"
    hint = "The parts, their wires and their traffic"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.overlay = Overlay(session)
        self.controls = MotionControls(session)
        self._screen = Screen()
        self._laid_out_for: object = None
        self.follow(session.slow_motion.moved)

    def refresh(self) -> None:
        super().refresh()
        self.overlay.describe(self.picture)
        self.picture.flow = -time.monotonic() * 30 if self.session.playing else None
        self.set_caption(caption_of(self.session))

    def arrange(self) -> None:
        chip, scale = self.session.chip, self.session.theme.scale
        items = items_of(chip, *self.offered, self.picture.lifted)
        if (wanted := (items, self.size(), scale)) == self._laid_out_for:
            return
        self._laid_out_for = wanted
        self.picture.layout = layout = arrange(items[0], items[1], self.width(), self.height(), scale)
        layout.wires = wire_up(layout, chip, scale)
        if not self.offered[1]:
            self.setMinimumHeight(round(0.8 * layout.least_height))  # a little squeezing beats a scroll bar

    def paint_picture(self, painter: QPainter, picture: Picture) -> None:
        if picture is self.picture:
            self._screen.paint(painter, picture, self.session.theme, QRectF(self.rect()))
            self.overlay.paint(painter, picture)
        else:  # an export, which keeps everything as vectors
            paint(painter, picture, self.session.theme, QRectF(self.rect()))

    def describe_point(self, point: QPointF, name: str | None) -> str:
        layout = self.picture.layout
        for wire in layout.wires:
            if wire.label_at is not None and QRectF(-8, -8, 88, 16).contains(point - wire.label_at):
                name = name or wire.routes[0][0]
        if name is not None:
            return part_tip(self.session, name)
        if layout.die.contains(point) and point.y() < layout.core.top():
            return tip("Process, clock and area of all dies. Click to edit the chip's own settings.")
        return ""
