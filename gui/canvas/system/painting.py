"""Paints the copies, stages and chips of a split. Many alike are drawn as a few."""

import math
from itertools import pairwise

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from ...state.session import Session
from ...theme import blend
from ...widgets.brush import CENTRE, Brush
from .figures import carrier, contents, stage_tip, traffic_tip
from .summary import Summary, sample

_STAGE_PX, _MOST_STAGE_PX, _BETWEEN_STAGES_PX = 104, 340, 22
_COPY_PX, _MOST_COPY_PX, _BETWEEN_COPIES_PX = 62, 190, 16
_MOST_CHIPS = 64  # drawn in a stage


class SystemBrush(Brush):
    """`tips` gathers what is under each drawn thing."""

    def __init__(self, painter: QPainter, session: Session, summary: Summary) -> None:
        super().__init__(painter, session.theme)
        self.session, self.summary, self.split = session, summary, summary.system.split
        self.tips: list[tuple[QRectF, str]] = []

    def copies(self, area: QRectF) -> None:
        px, split = self.theme.px, self.split
        gap = px(_BETWEEN_COPIES_PX)
        shown = sample(split.data, min(max(int((area.height() + gap) / (px(_COPY_PX) + gap)), 1), 3))
        copies = [copy for copy in shown if copy is not None]
        height = min((area.height() + gap) / len(copies) - gap, px(_MOST_COPY_PX))
        top = area.center().y() - (len(copies) * (height + gap) - gap) / 2
        margin = px(58) if split.data > 1 else 0
        rows = []
        for at, copy in enumerate(copies):
            row = QRectF(area.left() + margin, top + at * (height + gap), area.width() - margin, height)
            rows.append(self._stages(row))
            if split.data > 1:
                label = QRectF(rows[-1][0].left() - margin, row.center().y() - px(14), margin - 4, px(14))
                self.text(label, "Copy", "muted", 10)
                number = f"{copy + 1:,}" if len(copies) > 1 else f"1 of {split.data:,}"
                self.text(label.translated(0, px(13)), number, "text", 11)
        for (above, below), (one, other) in zip(pairwise(rows), pairwise(copies), strict=True):
            self._between_copies(above, below, other - one - 1)

    def _between_copies(self, above: list[QRectF], below: list[QRectF], skipped: int) -> None:
        degrees = ["data", *["expert"] * (self.split.expert_copies > 1)]
        for upper, lower in zip(above, below, strict=True):
            for at, degree in enumerate(degrees):
                x = round(upper.left() + upper.width() * (at + 1) / (len(degrees) + 1))
                self._wire(degree, QPointF(x, upper.bottom()), QPointF(x, lower.top()), idle=False)
        if skipped:
            gap = QRectF(QPointF(above[0].left() - self.theme.px(58), above[0].bottom()), below[0].topLeft())
            self.text(gap, f"{skipped:,} more", "muted", 10)

    def _stages(self, row: QRectF) -> list[QRectF]:
        px, gap = self.theme.px, self.theme.px(_BETWEEN_STAGES_PX)
        most = max(int((row.width() + gap) / (px(_STAGE_PX) + gap)), 2)
        if self.split.pipeline > most:
            most = max(int(row.width() / (px(_STAGE_PX) + gap) - 0.2), 2)
        shown = sample(self.split.pipeline, most)
        stages, skip_px = [stage for stage in shown if stage is not None], px(34) * (None in shown)
        width = min((row.width() - skip_px + gap) / len(stages) - gap, px(_MOST_STAGE_PX))
        left, boxes = row.center().x() - (len(stages) * (width + gap) - gap + skip_px) / 2, []
        for stage in shown:
            if stage is None:
                note = QRectF(left - gap, row.center().y() - px(20), skip_px + gap, px(14))
                self.text(note, f"{self.split.pipeline - len(stages)} more", "muted", 10, CENTRE)
            else:
                boxes.append(QRectF(left, row.top(), width, row.height()))
                self._stage(boxes[-1], stage)
            left += skip_px if stage is None else width + gap
        for one, other in pairwise(boxes):
            y = round(row.center().y())
            self._wire("pipeline", QPointF(one.right(), y), QPointF(other.left(), y))
        return boxes

    def _stage(self, box: QRectF, stage: int) -> None:
        px, chips = self.theme.px, self.split.tensor
        self.box(box, self.theme.colour("raised"), self.theme.colour("border"), 7)
        head = QRectF(box.left() + 3, box.top() + 1, box.width() - 6, px(16))
        title = self.summary.layers_of(stage)
        wordings = [f"{title} · {chips:,} chips", f"{chips:,} chips"] * (chips > _MOST_CHIPS) + [
            title,
            title.partition(":")[0],
        ]
        self.text(head, self.fitting(wordings, head.width(), 10) or title, "muted", 10, CENTRE)
        cells = _grid(
            box.adjusted(px(7), head.height() + 2, -px(7), -px(6)), min(chips, _MOST_CHIPS), px(96), px(60)
        )
        for one, other in _neighbours(cells):
            self._wire(
                "tensor" if self.summary.traffic("tensor") else "",
                one,
                other,
                most_px=min(cells[0].height() / 5, 6),
            )
        self.tips.append((box, stage_tip(self.theme, self.summary, stage)))
        for cell in cells:
            self._chip(cell, stage)

    def _chip(self, box: QRectF, stage: int) -> None:
        """Filled from the left by what its memory holds."""
        system, field = self.summary.system, self.theme.colour("field")
        memory = system.stages[stage].memory
        share, left = memory.total_bytes / system.capacity_bytes, box.left()
        self.painter.fillRect(box, field)
        for _, size_bytes, colour in contents(self.theme, memory):
            width = box.width() * size_bytes / max(system.capacity_bytes, memory.total_bytes)
            self.painter.fillRect(QRectF(left, box.top(), width, box.height()), blend(field, colour, 0.55))
            left += width
        self.box(box, None, self.theme.colour("bad" if share > 1 else "outline"), 2)
        if box.height() >= self.theme.px(12) and box.width() >= self.width("88%", 10) + 3:
            wordings = [f"{share:.0%} full", f"{share:.0%}"]
            self.text(box, self.fitting(wordings, box.width() - 3, 10), "text", 10, CENTRE)

    def _wire(self, degree: str, start: QPointF, end: QPointF, most_px: float = 9, idle: bool = True) -> None:
        """Its colour names the link that carries it, and its width grows with the traffic."""
        if (traffic := self.summary.traffic(degree)) is None:
            if idle:
                self.line((start, end), self.theme.colour("outline"))
            return
        width = (
            min(1.5 + 2 * math.log10(1 + self.summary.bytes_per_s(traffic) / 1e9), most_px) * self.theme.scale
        )
        self.line((start, end), self.session.colour(carrier(traffic)), max(round(width), 1))
        if degree != "tensor":
            self.tips.append(
                (QRectF(start, end).normalized().adjusted(-5, -5, 5, 5), traffic_tip(self.summary, traffic))
            )


def _grid(area: QRectF, count: int, most_width: float, most_height: float) -> list[QRectF]:
    """`count` cells, as large as they can be, with room for wires between them."""

    def pitch(columns: int) -> float:
        return min(area.width() / columns / 1.5, area.height() / math.ceil(count / columns))

    columns = max(
        (n for n in range(1, count + 1) if count % n == 0 or n * n > count),
        key=lambda n: pitch(n) * (1.2 if count % n == 0 else 1),
    )
    rows = math.ceil(count / columns)
    across, down = min(area.width() / columns, most_width), min(area.height() / rows, most_height)
    left, top = area.center().x() - across * columns / 2, area.center().y() - down * rows / 2
    gap_x, gap_y = min(0.2 * across, 12) * (columns > 1), min(0.25 * down, 10) * (rows > 1)
    first = QRectF(left + gap_x / 2, top + gap_y / 2, across - gap_x, down - gap_y)
    cells = (first.translated(at % columns * across, at // columns * down) for at in range(count))
    return [QRectF(cell.toRect()) for cell in cells]


def _neighbours(cells: list[QRectF]) -> list[tuple[QPointF, QPointF]]:
    columns = sum(cell.top() == cells[0].top() for cell in cells)
    beside = [(one, other) for one, other in pairwise(cells) if one.top() == other.top()]
    return [
        (one.center(), other.center()) for one, other in [*beside, *zip(cells, cells[columns:], strict=False)]
    ]
