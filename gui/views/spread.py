"""How the time varies over repeats of a run, as a histogram."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core import units
from ...core.chip.chip import Chip
from ...core.reports.drawings.scales import Scale, around
from ...core.results.result import Floats
from ...core.studies.spread import Spread, stream_times
from ...core.workload.workload import Workload
from ..plotting.chart import Chart
from ..plotting.legend import Entry
from ..plotting.marks import Boxes, Line, Mark
from ..state.session import Session
from ..theme import faded
from ..widgets.basics import column, tip
from ..widgets.inputs import Choice
from .feed import FedView
from .shown import WAITING

_BINS = 81
_HELP = (
    "The run is repeated in steady state. Each repeat has its own seed, and its own amount of other work "
    "that passes through the caches beforehand. No noise is added."
)


class SpreadView(FedView):
    title = "Spread"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.spreads: list[Spread] = []  # the design's, then the baseline's
        self.controls = self.repeats = Choice(
            {str(count): f"{count} repeats" for count in (30, 100, 300, 1000)}
        )
        self.repeats.setAccessibleName("Repeats")
        self.repeats.show_value("100")
        self.repeats.chosen.connect(self.invalidate)
        self.chart = Chart(session)
        self.chart.setToolTip(tip(_HELP))
        self.setLayout(column(self.chart, margins=(4, 2)))

    def refresh(self) -> None:
        session, design, repeats = self.session, self.session.result_design, int(self.repeats.currentData())
        if design is None:
            self.chart.name("Spread")
            self.chart.say(WAITING)
            return
        pinned = session.baseline_chip if session.baseline_result is not None else None
        chips = [design.chip] if pinned is None else [design.chip, pinned]
        self.study((chips, design.workload, repeats), partial(_times, chips, design.workload, repeats))
        if self.feed.items:
            self.spreads = [Spread(times_s) for times_s in zip(*self.feed.items, strict=True)]
        if self.feed.problem or not self.spreads:
            self.chart.name("Spread")
            self.chart.say(self.feed.problem or "Simulating…")
        else:
            self._draw(dim=session.stale or not self.feed.items)

    def _draw(self, dim: bool) -> None:
        theme, own = self.session.theme, self.spreads[0]
        x = around([time_s for one in self.spreads for time_s in one.times_s], units.show_time)
        edges_s = np.array([x.value(place) for place in np.linspace(0, 1, _BINS + 1)])
        counts = [np.histogram(one.times_s, edges_s)[0] for one in self.spreads]
        top = 1.2 * max(int(one.max()) for one in counts)
        marks: list[Mark] = []
        entries = []
        for one, heights, name, role in zip(
            self.spreads, counts, ("This design", "Baseline"), ("accent", "idle"), strict=False
        ):
            spans = np.column_stack([edges_s[:-1], edges_s[1:], np.zeros(_BINS), heights])[heights > 0]
            marks.insert(
                0, Boxes(faded(theme.colour(role), 0.8), spans, describe=partial(_describe, name, spans))
            )
            entries.append(Entry("", f"{name}: {_summary(one)}", theme.colour(role)))
        if _varies(own):
            for name, time_s in (("median", own.median_s), ("p99", own.p99_s)):
                marks.append(
                    Line(theme.colour("text"), [time_s] * 2, [0, top * 0.99], dashed=True, texts=[name])
                )
        self.chart.name("Spread", f"{len(own.times_s)} repeats in steady state", entries)
        self.chart.draw(x, Scale(0, max(top, 6)), marks, dim=dim)


def _times(chips: list[Chip], work: Workload, repeats: int) -> Iterator[tuple[float, ...]]:
    yield from zip(*(stream_times(chip, work, repeats) for chip in chips), strict=True)


def _varies(spread: Spread) -> bool:
    return max(spread.times_s) > min(spread.times_s) * (1 + 1e-9)


def _summary(spread: Spread) -> str:
    median = units.show_time(spread.median_s)
    if not _varies(spread):
        return f"{median} every time"
    return f"median {median}, p99 {units.show_time(spread.p99_s)} ({spread.p99_s / spread.median_s - 1:+.2%})"


def _describe(name: str, spans: Floats, index: int) -> str:
    start_s, end_s, _, count = spans[index]
    return tip(f"{count:.0f} from {units.show_time(start_s)} to {units.show_time(end_s)}", _HELP, title=name)
