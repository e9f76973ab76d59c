"""One core's loads, multiplies and stores in one op, as a Gantt chart. It shares slow motion's playhead."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QObject, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QApplication

from ...core import units
from ...core.reports.drawings.scales import Scale
from ...core.results.result import Floats
from ..plotting.chart import ZOOM_HELP, Chart
from ..plotting.legend import Entry
from ..plotting.marks import Boxes, Frame, Mark
from ..state.session import Session
from ..state.slow_motion import BUFFER, END, SlowMotion, Steps
from ..theme import blend
from ..widgets.basics import column, tip
from ..widgets.view import View
from ..widgets.wording import counted
from .ops.tiling import TileControl
from .shown import WAITING

_FIRST_STEPS = 14  # shown until the user zooms: few enough to see each
_MOST_NAMED_BUFFERS = 4
_GESTURES = f"Click to see that instant on the canvas. {ZOOM_HELP}"


class PipelineView(View):
    title = "Pipeline"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.controls = self.tile = TileControl(session)
        self.chart = Chart(session, "x")
        about = "The first core's steps. With two or more buffers, the next load runs during this multiply."
        self.chart.setToolTip(tip(about, _GESTURES))
        self.chart.plot.viewport().installEventFilter(self)
        self._drawn_op = ""
        self._home = 0.0, 0.0
        self._pressed_x = 0.0
        self.setLayout(column(self.chart, margins=(4, 2)))
        self.follow(session.op_selected, session.slow_motion.loaded)
        session.slow_motion.moved.connect(self._follow_playhead)

    def refresh(self) -> None:
        session, chart, motion = self.session, self.chart, self.session.slow_motion
        motion.load()
        if (steps := motion.steps) is None or session.result is None:
            self.tile.show_op(None)
            chart.name("Pipeline")
            chart.say(WAITING)
            return
        if steps.result is not session.result:
            return
        self.tile.show_op(steps.op)
        if steps.op.name != self._drawn_op:
            self._drawn_op, chart.plot.zoom = steps.op.name, None
        if steps.op.tiling is None or not steps.lanes:
            chart.name(steps.op.name)
            chart.say("This op does not step through tiles. Select a matrix product or attention.")
        else:
            self._draw(steps)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent) and event.button() == Qt.MouseButton.LeftButton:
            x, steps = event.position().x(), self.session.slow_motion.steps
            clicked = abs(x - self._pressed_x) < QApplication.startDragDistance()
            if event.type() == QEvent.Type.MouseButtonPress:
                self._pressed_x = x
            elif event.type() == QEvent.Type.MouseButtonRelease and clicked and steps and steps.lanes:
                end_s = steps.span_s[1]
                left, right = (self.chart.plot.pixel(time_s, 0).x() for time_s in (0, end_s))
                self._pressed_x = -1e9  # so that a double click's second release is no click
                self.session.slow_motion.seek(end_s * (x - left) / (right - left))
        return False

    def _draw(self, steps: Steps) -> None:
        session, events = self.session, steps.events
        parts = (
            session.result_design.chip.core + session.result_design.chip.shared
            if session.result_design
            else ()
        )
        busiest = sorted(parts, key=lambda part: -steps.op.utilization.get(part.name, 0.0))
        mover, matrix, vector = (
            session.colour(next((part.name for part in busiest if part.kind == kind), ""))
            for kind in ("dram", "matrix_unit", "vector_unit")
        )
        held = blend(session.theme.colour("panel"), mover, 0.25)
        depth = min(steps.buffers, _MOST_NAMED_BUFFERS)  # rows that the buffers share
        pitch = depth / steps.buffers
        loads = events.load[: len(steps.uses)]
        tops = loads[:, BUFFER] * pitch
        marks: list[Mark] = [
            Boxes(held, np.column_stack([loads[:, END], steps.uses[:, END], tops, tops + pitch * 0.9]))
        ]
        for name, rows, colour, top, height in (
            ("Load", events.load, mover, events.load[:, BUFFER] * pitch, pitch),
            ("Multiply", events.multiply, matrix, depth, 1),
            ("Vector work", events.vector, vector, depth + 1, 1),
            ("Store", events.store, mover, depth + 2, 1),
        ):
            tops = top + np.zeros(len(rows))
            numbers = list(map(str, range(1, len(rows) + 1))) if name in ("Load", "Multiply") else []
            boxes = np.column_stack([rows[:, :2], tops, tops + 0.9 * height])
            marks.append(Boxes(colour, boxes, texts=numbers, describe=partial(_describe, name, rows)))
        marks.append(_Playhead(session.theme.colour("text"), session.slow_motion))
        names = [(at + 0.45, f"Buffer {at + 1}") for at in range(depth)]
        names = names if steps.buffers == depth else [(depth / 2, f"{steps.buffers} buffers")]
        names += [(depth + at + 0.45, name) for at, name in enumerate(("Multiply", "Vector", "Store"))]
        entries = [Entry("", "Transfer", mover), Entry("", "Buffer in use", held)]
        self.chart.name(steps.op.name, _note(steps), entries)
        self._home = _page(steps, session.slow_motion.time_s)
        x, y = Scale(0, steps.span_s[1], units.show_time), Scale(depth + 3, 0, marks=names)
        self.chart.draw(x, y, marks, home=self._home, dim=session.stale)

    def _follow_playhead(self) -> None:
        """Turns the page when the playhead leaves it, unless the user has zoomed."""
        time_s, (start_s, end_s) = self.session.slow_motion.time_s, self._home
        if time_s is not None and not start_s <= time_s <= end_s and self.chart.plot.zoom is None:
            self.invalidate()
        elif self.isVisible():
            self.chart.plot.layer.update()


@dataclass
class _Playhead(Mark):
    motion: SlowMotion

    def paint(self, painter: QPainter, frame: Frame) -> None:
        if self.motion.time_s is not None:
            x = float(frame.across(self.motion.time_s))
            painter.setPen(QPen(self.colour, 2))
            painter.drawLine(QLineF(x, frame.area.top(), x, frame.area.bottom()))


def _page(steps: Steps, time_s: float | None) -> tuple[float, float]:
    """A stretch of a few steps, with the playhead in it."""
    (start_s, end_s), paced = steps.span_s, max(steps.events.load, steps.events.multiply, key=len)
    first = max(_FIRST_STEPS, 3 * steps.buffers)
    if len(paced) <= 2 * first:
        return start_s, end_s
    length_s = float(paced[first, END]) - start_s
    start_s = min(start_s + length_s * (max((time_s or 0.0) - start_s, 0.0) // length_s), end_s - length_s)
    return start_s, start_s + length_s


def _note(steps: Steps) -> str:
    tiling, note = steps.op.tiling, counted(steps.buffers, "buffer")
    if tiling is None:
        return note
    if tiling.resident > 1 and steps.buffers == tiling.buffers * tiling.resident:
        note += f" ({tiling.buffers} for each of {tiling.resident} tiles in the core)"
    said = [
        note,
        f"{counted(tiling.tiles, 'tile')} of {counted(tiling.steps, 'step')}",
        counted(tiling.waves, "wave"),
    ]
    said += [f"K split {tiling.split_k}"] * (tiling.split_k > 1)
    kept = max(len(steps.events.load), len(steps.events.multiply))
    return ", ".join(said) + ("" if steps.events.complete else f"; the first {kept:,} steps are kept")


def _describe(name: str, rows: Floats, index: int) -> str:
    start_s, end_s, tile, _ = rows[index]
    when = f"Takes {units.show_time(end_s - start_s)}, from {units.show_time(start_s)}, at the nominal clock."
    return tip(when, _GESTURES, title=f"{name} {index + 1}, of tile {tile + 1:.0f}")
