"""Paints an instant of an op over the chip: tiles on their wires, buffers, the array and cache lookups."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPainterPath, QPolygonF

from ...theme import Theme, blend, faded
from ...widgets.brush import CENTRE, Brush
from ...widgets.wording import counted, percent
from ..painting import Picture, block_lines, exhibit_px
from .scene import Array, Buffer, Scene, Script, Work

_MOST_SLOTS = 16
_GRID_ROWS, _GRID_COLS = 6, 18
_SHADOW_LOAD = 0.15  # of a multiply: how long loading is shown for where it hides behind the work


def remarks(script: Script, scene: Scene) -> dict[str, tuple[str, ...]]:
    """What each part is doing, for the line under its name."""
    said: dict[str, tuple[str, ...]] = {}
    idle = "waits for data" if scene.waiting else "idle"
    if script.vector_unit and script.steps.lanes:
        said[script.vector_unit] = ("working" if scene.vector else "idle" if script.unit else idle,)
    if (array := script.array) is not None:
        doing = idle
        if scene.multiply is not None:
            loading = scene.multiply.progress < array.loading
            doing = f"loads {array.stationary}" if loading else f"multiplies {scene.multiply.step + 1}"
        padding = 1 - array.rows * array.cols
        said[script.unit] = (doing, *[f"{percent(padding)} padding"] * (padding > 0.005))
    for name in scene.lookups:
        said[name] = (f"{percent(script.steps.op.hit_rate[name])} hits in this op",)
    for _, gatherer in script.streams:
        if gatherer:
            said[gatherer] = ("gathers rows", *["beside the cores"] * bool(script.steps.lanes))
    if len(script.steps.events.load) and script.stage not in said:
        said[script.stage] = (counted(len(scene.buffers), "buffer"),)
    return said


def exhibits(script: Script, scene: Scene) -> set[str]:
    """The parts with a drawing in the right half of their block."""
    return {script.unit, *scene.lookups, script.stage if len(script.steps.events.load) else ""} - {""}


class MotionBrush(Brush):
    def __init__(self, painter: QPainter, theme: Theme, picture: Picture, script: Script) -> None:
        super().__init__(painter, theme)
        self.picture, self.script, self.blocks = picture, script, picture.layout.blocks
        self._wires = {
            wire.routes[0]: wire.points for wire in picture.layout.wires if wire.label_at is not None
        }

    def paint(self, scene: Scene, time_s: float) -> None:
        script = self.script
        beat = time_s / script.steps.step_s
        for route, rate in script.streams.items():
            if route in self._wires:
                count = min(max(round(1.5 * math.log10(1 + rate / 1e10)), 1), 5)
                op = script.steps.op
                outward = op.write_bytes.get(route[0], 0.0) > op.read_bytes.get(route[0], 0.0)
                self._stream(
                    self._wires[route][:: 1 if outward else -1], route[1] or route[0], 1.5 * beat, count
                )
        if script.array is not None:
            self._array(self._exhibit(script.unit), script.array, scene.multiply)
        for name, hits in scene.lookups.items():
            self._lookups(self._exhibit(name), hits)
        if script.stage in exhibits(script, scene) - set(scene.lookups):
            self._buffers(self._exhibit(script.stage), scene.buffers)
        self._feed(script.unit, scene.multiply)
        self._feed(script.vector_unit, scene.vector)
        for piece in scene.pieces:
            self._token(_along(self._inward(piece.source), piece.progress), self._colour(piece.source))
        if scene.store is not None and script.drain:
            way = self._inward(script.drain)[::-1]
            self._token(_along(way, scene.store.progress), self.theme.colour("text"), 1.3)

    def _colour(self, part: str) -> QColor:
        return self.picture.faces[part].colour

    def _exhibit(self, part: str) -> QRectF:
        block, px = self.blocks[part], self.theme.px
        line, _, _ = block_lines(block, self.theme)
        height = min(block.height() - px(9), px(44))
        width = exhibit_px(line, self.theme)
        return QRectF(line.right() + px(3) - width, round(block.center().y() - height / 2), width, height)

    def _inward(self, source: str) -> list[QPointF]:
        """From a memory, through the levels before it, into the core's own."""
        if source == self.script.stage or (points := self._wires.get((source, ""))) is None:
            return []
        return [*points[::-1], QPointF(points[0].x(), self.blocks[self.script.stage].bottom())]

    def _feed(self, unit: str, work: Work | None) -> None:
        """Operands run from the core's memory to a busy unit, and sums to TMEM."""
        stage = self.script.stage
        if work is None or not unit or (stage, "") not in self._wires:
            return
        self.box(self.blocks[unit], None, self._colour(unit), 7, 2)
        tap = next((wire.points for wire in self.picture.layout.wires if wire.unit == unit), ())
        if tap:
            inlet = self._wires[stage, ""][-1]
            way = [inlet, QPointF(inlet.x(), tap[-1].y()), *tap[::-1]]
            self._stream(way, stage, 4 * work.progress, 2)
        tiling = self.script.steps.op.tiling
        for (name, _), points in self._wires.items():
            direct = points[0].y() == self.blocks[unit].bottom() and unit == self.script.unit
            if direct and tiling is not None and tiling.footprint_bytes.get(name):
                self._stream(points, name, 4 * work.progress, 2)

    def _stream(self, way: Sequence[QPointF], part: str, phase: float, count: int) -> None:
        for at in range(count):
            self._token(_along(way, (phase + at / count) % 1), self._colour(part), 0.8)

    def _token(self, centre: QPointF | None, colour: QColor, size: float = 1.0) -> None:
        if centre is not None:
            side = self.theme.px(9 * size)
            box = QRectF(centre.x() - side / 2, centre.y() - side / 2, side, side)
            self.box(box, colour, self.theme.colour("well"))

    def _buffers(self, area: QRectF, buffers: list[Buffer]) -> None:
        script, px = self.script, self.theme.px
        shown = buffers[:_MOST_SLOTS]
        pitch = min(area.width() / len(shown), px(46))
        own, user = (
            self._colour(script.stage),
            self._colour(script.unit or script.vector_unit or script.stage),
        )
        for at, buffer in enumerate(shown):
            slot = QRectF(area.right() - (len(shown) - at) * pitch, area.top(), pitch - 2, area.height())
            colour = user if buffer.state == "in use" else own
            self.box(slot, self.theme.colour("field"), faded(own, 0.45), 3)
            if buffer.level:
                filled = slot.adjusted(0, slot.height() * (1 - buffer.level), 0, 0)
                self.box(filled, faded(colour, 0.55) if buffer.state == "filling" else colour, None, 3)
            if buffer.state != "empty":
                number = self.fitting([str(buffer.step + 1)], slot.width(), 11)
                self.text(slot, number, "text" if buffer.state == "filling" else "panel", 11, CENTRE)

    def _lookups(self, area: QRectF, hits: list[bool]) -> None:
        """The latest requests, newest at the right."""
        pitch = self.theme.px(15)
        for age, hit in enumerate(hits[::-1][: int(area.width() / pitch)]):
            mark = QRectF(area.right() - (age + 1) * pitch, area.top(), pitch, area.height())
            colour = self.theme.colour("good" if hit else "bad", 1 - age / 24)
            self.text(mark, "✓" if hit else "✕", colour, 13, CENTRE, bold=True)

    def _array(self, area: QRectF, array: Array, work: Work | None) -> None:
        """Cells fill row by row, then a wave of products crosses them. Padding is hatched."""
        cell = max(int(area.height() / _GRID_ROWS), 3)
        cols = min(_GRID_COLS, int(area.width() / cell))
        left, top = round(area.right()) - cols * cell, round(area.center().y() - cell * _GRID_ROWS / 2)
        used_rows, used_cols = max(round(array.rows * _GRID_ROWS), 1), max(round(array.cols * cols), 1)
        colour, field = self._colour(self.script.unit), self.theme.colour("field")
        whole = QRectF(left, top, cols * cell - 1, _GRID_ROWS * cell - 1)
        self.painter.fillRect(whole, QBrush(self.theme.colour("muted"), Qt.BrushStyle.BDiagPattern))
        self.painter.fillRect(QRectF(left, top, used_cols * cell, used_rows * cell), field)
        for row in range(used_rows):
            for col in range(used_cols):
                glow = 0.18 if work is None else _glow(array, work.progress, row / used_rows, col / used_cols)
                square = QRectF(left + col * cell, top + row * cell, cell - 1, cell - 1)
                self.painter.fillRect(square, blend(field, colour, glow))


def _glow(array: Array, progress: float, down: float, across: float) -> float:
    if array.stationary and progress < down * max(array.loading, _SHADOW_LOAD):
        return 0.18
    if progress < array.loading:
        return 0.5
    wave = 3 * (progress - array.loading) / (1 - array.loading) - (down + 2 * across) / 3
    return 0.5 if wave < 0 else 1 - 0.45 * (wave % 1)


def _along(way: Sequence[QPointF], share: float) -> QPointF | None:
    if len(way) < 2:
        return None
    path = QPainterPath()
    path.addPolygon(QPolygonF(way))
    return path.pointAtPercent(min(max(share, 0.0), 1.0))
