"""What fills each scratchpad, tensor memory and register file over time, and how often each cache hits."""

import functools
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from PySide6.QtGui import QColor

from ...core import units
from ...core.chip.costs import resolve
from ...core.chip.parts import Part
from ...core.chip.parts.part import PartFigures
from ...core.reports.drawings.scales import Scale
from ...core.results.result import Floats, OpResult, Resident, residents_of
from ...core.studies.comparison.compare import Run
from ..plotting.chart import ZOOM_HELP, Chart
from ..plotting.legend import Entry
from ..plotting.marks import Boxes, Line, Mark
from ..state.session import Session
from ..theme import blend
from ..widgets.basics import row, tip
from ..widgets.view import View
from ..widgets.wording import part_title, percent
from .shown import WAITING, shown_run

_CONTENTS = {"scratchpad": "Tiles", "tensor_memory": "Accumulators", "register_file": "Working values"}
_STRIP = (-0.17, -0.03)  # where the ops are named, in heights of the plot
Span = tuple[float, float, float, float]


def stack(
    residents: Sequence[Resident], copies: int, edges_s: Floats
) -> tuple[list[tuple[Resident, Span]], Floats]:
    """Piles tensors up in one copy of a memory, the longest-lived lowest. Also gives each op's total."""
    used_bytes, pieces = np.zeros(len(edges_s) - 1), []
    for one in sorted(residents, key=lambda one: (one.first_op - one.last_op, one.first_op)):
        floor, size = used_bytes[one.first_op : one.last_op + 1], one.size_bytes / copies
        cuts = [0, *(np.flatnonzero(np.diff(floor)) + 1), len(floor)]
        for start, end in pairwise(cuts):
            times_s = edges_s[one.first_op + start], edges_s[one.first_op + end]
            pieces.append((one, (*times_s, floor[start], floor[start] + size)))
        floor += size
    return pieces, used_bytes


class MemoryView(View):
    title = "Memory map"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.charts: list[Chart] = []
        self._row = row(spacing=14, margins=(4, 2))
        self.setLayout(self._row)
        self.follow(session.op_selected)

    def refresh(self) -> None:
        run = shown_run(self.session)
        parts = run.chip.core + run.chip.shared if run else ()
        planned = [part for part in parts if part.kind in _CONTENTS]
        caches = [part.name for part in parts if part.kind == "cache"]
        self._make_room(max(len(planned) + bool(caches), 1))
        if run is None or not (planned or caches):
            self.charts[0].name("Memory map")
            self.charts[0].say("This chip has no memory on its die." if run else WAITING)
            return
        edges_s = np.cumsum([0.0, *(op.time_s for op in run.result.ops)])
        figures, residents = resolve(run.chip).parts, residents_of(run.result)
        for chart, part in zip(self.charts, planned, strict=False):
            own = [one for one in residents if one.part == part.name]
            self._draw_contents(chart, run.result.ops, edges_s, part, figures[part.name], own)
        if caches:
            self._draw_hits(self.charts[len(planned)], run, edges_s, caches)

    def _make_room(self, count: int) -> None:
        while len(self.charts) < count:
            chart = Chart(self.session, "x")
            chart.setToolTip(tip("One copy of the memory, with a repeated layer shown once.", ZOOM_HELP))
            self.charts.append(chart)
            self._row.addWidget(chart, 1)
        for at, chart in enumerate(self.charts):
            chart.setVisible(at < count)

    def _draw_contents(
        self, chart: Chart, ops: Sequence[OpResult], edges_s: Floats, part: Part, figures: PartFigures,
        residents: list[Resident],
    ) -> None:  # fmt: skip
        session, capacity = self.session, figures.capacity_bytes
        pieces, kept = stack(residents, figures.copies, edges_s)
        tiles = np.array([op.tiling.footprint_bytes.get(part.name, 0.0) if op.tiling else 0.0 for op in ops])
        busy = np.flatnonzero(tiles)
        sizes = list(map(functools.cache(units.show_size), tiles[busy].tolist()))
        colour = session.colour(part.name)
        pale = blend(session.theme.colour("panel"), colour, 0.45)
        contents = _CONTENTS[part.kind]
        marks: list[Mark] = [
            Boxes(
                pale, [span for _, span in pieces], texts=[one.tensor for one, _ in pieces],
                describe=lambda at: tip(
                    f"{units.show_size(pieces[at][0].size_bytes)}, over all copies of the memory",
                    title=pieces[at][0].tensor,
                ),
            ),
            Boxes(
                colour, np.column_stack([edges_s[:-1], edges_s[1:], kept, kept + tiles])[busy],
                texts=sizes, describe=lambda at: tip(f"{contents}: {sizes[at]}", title=ops[busy[at]].name),
            ),
            Line(session.theme.colour("muted"), [0, edges_s[-1]], [capacity] * 2, dashed=True),
        ]  # fmt: skip
        fullest = float((kept + tiles).max())
        entries = [Entry("", contents, colour)] * bool(len(busy)) + [Entry("", "Kept tensors", pale)] * bool(
            pieces
        )
        note = f"up to {units.show_size(fullest)} of {units.show_size(capacity)} in use"
        chart.name(part_title(part.name), note if fullest else "holds nothing in this run", entries)
        ticks = [(0.0, "0"), *((size, units.show_size(size)) for size in (capacity / 2, capacity))]
        self._draw(chart, ops, edges_s, max(capacity, fullest), ticks, marks)

    def _draw_hits(self, chart: Chart, run: Run, edges_s: Floats, caches: list[str]) -> None:
        session, ops = self.session, run.result.ops
        marks: list[Mark] = [
            Line(
                session.colour(name),
                edges_s.repeat(2)[1:-1],
                np.repeat([op.hit_rate[name] for op in ops], 2),
                width_px=2,
            )
            for name in caches
        ]
        entries = []
        for name in caches:
            part = run.result.parts[name]
            rate = percent(part.hit_rate or 0.0) if part.read_bytes else "unused"
            entries.append(Entry("", f"{part_title(name)} {rate}", session.colour(name)))
        chart.name("Hit rate", "of bytes read", entries)
        self._draw(chart, ops, edges_s, 1.0, [(0.0, "0"), (0.5, "50%"), (1.0, "100%")], marks)

    def _draw(
        self, chart: Chart, ops: Sequence[OpResult], edges_s: Floats, top: float,
        ticks: list[tuple[float, str]], marks: list[Mark],
    ) -> None:  # fmt: skip
        """Adds the ops' names under `marks`, and lets a click anywhere above an op select it."""
        session, theme = self.session, self.session.theme
        low, high = _STRIP[0] * top, 1.03 * top

        def columns(bottom: float, ceiling: float) -> Floats:
            return np.column_stack(
                [edges_s[:-1], edges_s[1:], *(np.full(len(ops), y) for y in (bottom, ceiling))]
            )

        def describe(at: int) -> str:
            hits = [f"{part_title(name)} hits {percent(rate)}" for name, rate in ops[at].hit_rate.items()]
            return tip(*hits, ZOOM_HELP, title=f"{ops[at].name}, {units.show_time(ops[at].time_s)}")

        strip, whole = columns(low, _STRIP[1] * top), columns(low, high)
        under: list[Mark] = [
            Boxes(
                QColor(0, 0, 0, 0), whole, describe=describe, pick=lambda at: session.select_op(ops[at].name)
            ),
            Boxes(
                blend(theme.colour("panel"), theme.colour("outline"), 0.4),
                strip,
                texts=[op.name for op in ops],
            ),
        ]
        if (at := session.selected_op_index) is not None:
            under.append(Boxes(theme.colour("accent", 0.12), whole[at]))
            under.append(Boxes(theme.colour("accent"), strip[at], texts=[ops[at].name]))
        x = Scale(0, float(edges_s[-1]), units.show_time)
        chart.draw(x, Scale(low, high, marks=ticks), under + marks, dim=session.stale)
