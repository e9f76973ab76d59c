"""One core's loads, multiplies and stores in one op, as a Gantt chart."""

from functools import partial

import numpy as np

from ...core import units
from ...core.chip.chip import Chip
from ...core.results.result import Floats, OpResult, Pipeline, Result, pipeline_of
from ..plotting.chart import ZOOM_HELP, Chart
from ..plotting.legend import Entry
from ..plotting.marks import Boxes, Mark
from ..plotting.scales import Scale
from ..state.session import Session
from ..state.worker import Worker
from ..theme import blend
from ..widgets.basics import column, tip
from ..widgets.view import View
from .ops.tiling import TileControl, plan_text
from .shown import WAITING

_FIRST_STEPS = 14  # shown until the user zooms: few enough to see each
_MOST_NAMED_BUFFERS = 4
_START, _END, _TILE, _BUFFER = range(4)


class PipelineView(View):
    title = "Pipeline"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.controls = self.tile = TileControl(session)
        self.chart = Chart(session, "x")
        self.chart.setToolTip(
            tip(
                "The first core's steps. With two or more buffers, the next load runs during this multiply.",
                ZOOM_HELP,
            )
        )
        self.worker = Worker(self)
        self._drawn_op = ""
        self.setLayout(column(self.chart, margins=(4, 2)))
        self.follow(session.op_selected)

    def refresh(self) -> None:
        result, design, at = self.session.result, self.session.result_design, self.session.selected_op_index
        if result is None or design is None:
            self.worker.cancel()
            self.tile.show_op(None)
            self.chart.name("Pipeline")
            self.chart.say(WAITING)
            return
        at = _longest(result) if at is None else at
        self.tile.show_op(result.ops[at])
        self.worker.submit(
            partial(pipeline_of, result, at), partial(self._draw, design.chip, result.ops[at]), _raise
        )

    def _draw(self, chip: Chip, op: OpResult, events: Pipeline) -> None:
        session, chart = self.session, self.chart
        lanes = (events.load, events.multiply, events.vector, events.store)
        if op.name != self._drawn_op:
            self._drawn_op, chart.plot.zoom = op.name, None
        if op.tiling is None or not any(map(len, lanes)):
            chart.name(op.name)
            chart.say("This op does not step through tiles. Select a matrix product or attention.")
            return
        mover, matrix, vector = (
            session.colour(next((part.name for part in chip.core + chip.shared if part.kind == kind), ""))
            for kind in ("dram", "matrix_unit", "vector_unit")
        )
        held = blend(session.theme.colour("panel"), mover, 0.25)
        buffers = int(events.load[:, _BUFFER].max(initial=0)) + 1
        depth = min(buffers, _MOST_NAMED_BUFFERS)  # rows that the buffers share
        pitch = depth / buffers
        marks: list[Mark] = []
        steps = min(len(events.load), len(events.multiply))
        if steps and len(events.load) - steps <= 1:
            tops = events.load[:steps, _BUFFER] * pitch
            spans = [events.load[:steps, _END], events.multiply[:steps, _END], tops, tops + pitch * 0.9]
            marks.append(Boxes(held, np.column_stack(spans)))
        for name, rows, colour, top, height in (
            ("Load", events.load, mover, events.load[:, _BUFFER] * pitch, pitch),
            ("Multiply", events.multiply, matrix, depth, 1),
            ("Vector work", events.vector, vector, depth + 1, 1),
            ("Store", events.store, mover, depth + 2, 1),
        ):
            tops = top + np.zeros(len(rows))
            numbers = list(map(str, range(1, len(rows) + 1))) if name in ("Load", "Multiply") else []
            boxes = np.column_stack([rows[:, :2], tops, tops + 0.9 * height])
            marks.append(Boxes(colour, boxes, texts=numbers, describe=partial(_describe, name, rows)))
        names = [(at + 0.45, f"Buffer {at + 1}") for at in range(depth)]
        names = names if buffers == depth else [(depth / 2, f"{buffers} buffers")]
        names += [(depth + at + 0.45, name) for at, name in enumerate(("Multiply", "Vector", "Store"))]
        end_s = max(float(rows[:, _END].max(initial=0)) for rows in lanes)
        paced = max(lanes[:2], key=len)
        first = max(_FIRST_STEPS, 3 * buffers)
        start_s = min(float(rows[0, _START]) for rows in lanes if len(rows))
        home = (start_s, float(paced[first, _END]) if len(paced) > 2 * first else end_s)
        note = f"{plan_text(op.tiling)}, {op.tiling.steps:,} steps to a tile"
        note += "" if events.complete else f"; the first {len(paced):,} steps are kept"
        chart.name(op.name, note, [Entry("", "Transfer", mover), Entry("", "Buffer in use", held)])
        x, y = Scale(0, end_s, units.show_time), Scale(depth + 3, 0, marks=names)
        chart.draw(x, y, marks, home=home, dim=session.stale)


def _longest(result: Result) -> int:
    ops = result.ops
    return max(range(len(ops)), key=lambda at: (ops[at].flops > 0, ops[at].time_s * ops[at].repeat))


def _describe(name: str, rows: Floats, index: int) -> str:
    start_s, end_s, tile, _ = rows[index]
    when = f"Takes {units.show_time(end_s - start_s)}, from {units.show_time(start_s)}, at the nominal clock."
    return tip(when, ZOOM_HELP, title=f"{name} {index + 1}, of tile {tile + 1:.0f}")


def _raise(error: Exception) -> None:
    raise error
