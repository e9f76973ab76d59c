"""Paints a package's floor plan."""

import math
from functools import reduce

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QTransform

from ....core import units
from ....core.reports.floorplan import OTHER, RETICLE_MM, Floorplan, Patch, Rect
from ...theme import Theme, blend, faded
from ...widgets.brush import CENTRE, RIGHT, Brush
from ...widgets.wording import part_title
from ..painting import Picture
from .shading import Shade, Shading, ramp


def reticle_of(plan: Floorplan) -> Rect:
    """Around the first die."""
    die, (width, height) = plan.dies[0], RETICLE_MM
    return Rect(die.x + (die.width - width) / 2, die.y + (die.height - height) / 2, width, height)


def fit(plan: Floorplan, area: QRectF, dies_only: bool) -> QTransform:
    """From millimetres to pixels. A lone die's reticle stays in sight, so a small die looks small."""
    bounds = QRectF(*plan.bounds).united(QRectF(*reticle_of(plan)) if len(plan.dies) == 1 else QRectF())
    if dies_only:
        bounds = reduce(QRectF.united, (QRectF(*die.grown(0.5)) for die in plan.dies))
    px_per_mm = max(min(area.width() / bounds.width(), area.height() / bounds.height()), 1e-3)
    corner = area.center() - bounds.center() * px_per_mm
    return QTransform(px_per_mm, 0, 0, px_per_mm, corner.x(), corner.y())


class PackageBrush(Brush):
    def __init__(self, painter: QPainter, theme: Theme, picture: Picture, to_px: QTransform) -> None:
        super().__init__(painter, theme)
        self.picture, self.to_px = picture, to_px

    def paint(self, plan: Floorplan, shading: Shading) -> None:
        colour, too_big = self.theme.colour, self.picture.die_too_big
        if plan.interposer is not None:
            self.box(self._px(plan.interposer), colour("panel"), colour("outline"), 6)
        for patch in plan.layers + plan.devices:
            box, shade = self._px(patch.rect), shading.devices[patch.part]
            self.box(box, shade.colour, self.picture.faces[patch.part].colour, 3)
            self._label(box, self.picture.faces[patch.part].title, shade)
        for die in plan.dies:
            self.box(
                self._px(die).adjusted(-1, -1, 1, 1), colour("well"), colour("bad" if too_big else "outline")
            )
        for patch in plan.patches:
            self._patch(patch, shading.on_die[patch.part])
        if len(plan.dies) == 1 or too_big:
            self.box(
                self._px(reticle_of(plan)), None, colour("bad" if too_big else "muted", 0.7), 0, dashed=True
            )
        for patch in plan.devices + plan.patches:
            if patch.part == self.picture.fault:
                self.box(self._px(patch.rect), None, colour("bad"), 2, 2)
            elif patch.part == self.picture.selected:
                self.box(self._px(patch.rect), None, colour("text"), 2, 2)

    def key(self, line: QRectF, shading: Shading, reticle: bool) -> None:
        """The scale, and what the colours and the dashed line mean."""
        px_per_mm, px = self.to_px.m11(), self.theme.px
        length_mm = 10 ** math.floor(math.log10(px(150) / px_per_mm))
        start, end = QPointF(line.left(), line.center().y()), line.left() + length_mm * px_per_mm
        self.line((start, QPointF(end, start.y())), self.theme.colour("muted"), 2)
        line = line.adjusted(end - line.left() + px(5), 0, 0, 0)
        line.adjust(self.text(line, f"{length_mm:g} mm", "muted", 10) + px(12), 0, 0, 0)
        if shading.top:
            right = line.right() - self.text(line, shading.top, "muted", 10, RIGHT) - px(4)
            for at in range(10):
                swatch = QRectF(right - px(5) * (10 - at), start.y() - px(4), px(5), px(8))
                self.painter.fillRect(swatch, ramp(self.theme, at / 9))
        elif reticle:
            self.text(line, self.fitting(["dashed: the reticle"], line.width(), 10), "muted", 10, RIGHT)

    def _px(self, rect: Rect) -> QRectF:
        return self.to_px.mapRect(QRectF(*rect))

    def _patch(self, patch: Patch, shade: Shade) -> None:
        box = self._px(patch.rect)
        box = box.adjusted(0, 0, -(box.width() > 3), -(box.height() > 3))
        hovered = patch.part == self.picture.hovered
        self.painter.fillRect(box, blend(shade.colour, self.theme.colour("text"), 0.15 * hovered))
        if patch.part == OTHER:
            self._label(box, patch.cause, shade, bold=False)
            return
        if patch.cores > 1:
            self._grid(box, patch.cores)
        if not shade.figure:
            shade = shade._replace(figure=units.show_area(patch.rect.area))
        self._label(
            box, self.picture.faces[patch.part].title if patch.cores == 1 else part_title(patch.part), shade
        )

    def _grid(self, box: QRectF, cells: int) -> None:
        """Faint lines stand for the cores whose copies a block holds."""
        if not box.isEmpty() and (side := math.sqrt(box.width() * box.height() / cells)) >= 4:
            columns, ink = max(round(box.width() / side), 1), faded(self.theme.colour("well"), 0.22)
            rows = math.ceil(cells / columns)
            for x in (box.left() + at * box.width() / columns for at in range(1, columns)):
                self.painter.fillRect(QRectF(round(x), box.top(), 1, box.height()), ink)
            for y in (box.top() + at * box.height() / rows for at in range(1, rows)):
                self.painter.fillRect(QRectF(box.left(), round(y), box.width(), 1), ink)

    def _label(self, box: QRectF, title: str, shade: Shade, bold: bool = True) -> None:
        """As much as fits whole, turned upright in a tall, narrow box. The tooltip has the rest."""
        if (
            box.height() > 1.5 * box.width()
            and self.width(title.partition(" ")[0], 9, bold) > box.width() - 2
        ):
            self.painter.save()
            self.painter.translate(box.bottomLeft())
            self.painter.rotate(-90)
            self._label(QRectF(0, 0, box.height(), box.width()), title, shade, bold)
            self.painter.restore()
            return
        line_px, room = self.theme.px(12), box.width() - 2
        size = 11 if self.width(title, 11, bold) <= room and bold else 9
        title = self.fitting(
            [title, title.partition(" ×")[0], title.partition(" ")[0].rstrip(",")], room, size, bold
        )
        if not title or box.height() < 0.8 * line_px:
            return
        ink = self._ink(shade.colour, bold)
        figure = self.fitting([shade.figure, shade.figure.removesuffix(" W/mm²")], room, 9)
        if figure and box.height() >= 2 * line_px:
            self.text(box.translated(0, line_px / 2), figure, ink, 9, CENTRE)
            box = box.translated(0, -line_px / 2)
        self.text(box, title, ink, size, CENTRE, bold)

    def _ink(self, ground: QColor, strong: bool) -> QColor:
        inks = self.theme.colour("text"), self.theme.colour("well")
        ink = max(inks, key=lambda ink: abs(_luma(ink) - _luma(ground)))
        return ink if strong else faded(ink, 0.7)


def _luma(colour: QColor) -> float:
    return 0.3 * colour.redF() + 0.59 * colour.greenF() + 0.11 * colour.blueF()
