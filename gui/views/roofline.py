"""A roof for each memory level, and a point for each op."""

import math
from collections.abc import Callable

from ...core import units
from ...core.reports.drawings.scales import Scale
from ...core.reports.roofline import intensity, roofs, show_flops, show_intensity
from ...core.results.result import OpResult
from ...core.studies.comparison.compare import Run
from ...core.units import show_share
from ..plotting.chart import ZOOM_HELP, Chart
from ..plotting.legend import Entry
from ..plotting.marks import Dots, Line, Mark
from ..state.session import Session
from ..theme import faded
from ..widgets.basics import column, tip
from ..widgets.inputs import Choice
from ..widgets.view import View
from ..widgets.wording import counted, part_title
from .shown import WAITING, baseline_run, shown_run

_MOST_NAMED = 12


def _rate(op: OpResult) -> float:
    return op.flops / op.time_s


class RooflineView(View):
    title = "Roofline"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.controls = self.level = Choice({})
        self.level.setAccessibleName("Memory level")
        self.level.setToolTip(tip("The memory level whose bytes place the points."))
        self.level.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.level.chosen.connect(self._choose)
        self._chosen = ""
        self.chart = Chart(session, "xy")
        self.chart.setToolTip(
            tip(
                "Under a sloping roof, that memory is the limit; under the flat one, the matrix units.",
                "Larger points take more of the run. Rings and dashes are the baseline's.",
                ZOOM_HELP,
            )
        )
        self.chart.legend.clicked.connect(self._choose)
        self.setLayout(column(self.chart, margins=(4, 2)))
        self.follow(session.op_selected)

    def refresh(self) -> None:
        session, run, pinned = self.session, shown_run(self.session), baseline_run(self.session)
        levels = roofs(run) if run else {}
        if run is None or not run.result.flops or not levels:
            self.chart.name("Roofline")
            self.chart.say("This workload has no matrix work to place under a roof." if run else WAITING)
            return
        level = self._chosen if self._chosen in levels else list(levels)[-1]
        self.level.offer({name: f"Bytes at {part_title(name)}" for name in levels}, level)
        ops = _placed(run, level)
        old_levels = roofs(pinned) if pinned and pinned.result.flops else {}
        old_level = level if level in old_levels else next(reversed(old_levels), "")
        old_ops = _placed(pinned, old_level) if pinned else []
        peaks = [one.result.peak_flops_per_s for one in (run, pinned) if one]
        across = [intensity(op, level) for op in ops] + [intensity(op, old_level) for op in old_ops]
        ridges = [peaks[0] / rate for rate in levels.values()]
        low, high = (
            _decade(min(across + ridges) / 2, math.floor),
            _decade(max(across + ridges) * 2, math.ceil),
        )
        lowest = min([*map(_rate, ops + old_ops), peaks[0] / 10])
        x = Scale(low, high, show_intensity, log=True)
        y = Scale(_decade(lowest / 1.5, math.floor, 2), max(peaks) * 1.8, show_flops, log=True)

        marks: list[Mark] = []
        if old_levels:
            muted = session.theme.colour("muted")
            marks.append(Line(muted, *_roof(x, y, old_levels[old_level], peaks[-1]), dashed=True))
            marks.append(Dots(muted, *_points(old_ops, old_level), hollow=True))
        for name, rate in levels.items():
            slope = [side[:2] for side in _roof(x, y, rate, peaks[0])]
            marks.append(Line(session.colour(name), slope[0], slope[1], width_px=2 if name == level else 1))
        matrix = session.colour(next(part.name for part in run.chip.core if part.kind == "matrix_unit"))
        marks.append(Line(matrix, [min(ridges), x.high], [peaks[0]] * 2, width_px=2))
        marks += self._op_marks(run, ops, level, list(levels))
        entries = [Entry("", f"Peak {show_flops(peaks[0])}", matrix)]
        entries += [
            Entry(name, f"{part_title(name)} {units.show_rate(rate)}", session.colour(name))
            for name, rate in levels.items()
        ]
        entries.append(Entry("", "Ops", faded(session.colour(level), 0.8), sign="dot"))
        if any(op.name == session.selected_op or len(ops) == 1 for op in ops):
            entries.append(
                Entry("", "Selected, shown at every level", session.theme.colour("text"), sign="ring")
            )
        if old_levels:
            entries.append(Entry("", "Baseline's ops", session.theme.colour("muted"), sign="ring"))
            roof = f"Baseline's {part_title(old_level)} roof"
            entries.append(Entry("", roof, session.theme.colour("muted"), sign="dash"))
        absent = len(run.result.ops) - len(ops)
        note = (
            f"leaves out {counted(absent, 'op')} without FLOPs or {part_title(level)} traffic"
            if absent
            else ""
        )
        self.chart.name("Roofline", note, entries)
        self.chart.draw(x, y, marks, dim=session.stale)

    def _op_marks(self, run: Run, ops: list[OpResult], level: str, levels: list[str]) -> list[Mark]:
        session, marks = self.session, list[Mark]()
        shares = [op.time_s * op.repeat / run.result.time_s for op in ops]
        radii = [3 + 5 * math.sqrt(share) for share in shares]

        shown = next((op for op in ops if op.name == session.selected_op or len(ops) == 1), None)

        def describe(index: int) -> str:
            op = ops[index]
            lines = [
                f"{intensity(op, name):,.1f} FLOP/B at {part_title(name)}"
                for name in levels
                if intensity(op, name)
            ]
            return tip(
                f"{show_flops(_rate(op))}, for {show_share(shares[index])} of the run", *lines, title=op.name
            )

        for op, radius in zip(ops, radii, strict=True):
            if op is shown:  # at every level
                marks += [
                    Dots(session.colour(name), *_points([op], name)) for name in levels if intensity(op, name)
                ]
                ring = session.theme.colour("text")
                marks.append(Dots(ring, *_points([op], level), radius + 3, hollow=True, texts=[op.name]))
        marks.append(
            Dots(
                faded(session.colour(level), 0.8), *_points(ops, level), radii, describe=describe,
                texts=["" if op is shown else op.name for op in ops[:_MOST_NAMED]],
                pick=lambda index: session.select_op(ops[index].name),
            )
        )  # fmt: skip
        return marks

    def _choose(self, level: str) -> None:
        self._chosen = level or self._chosen
        self.invalidate()


def _placed(run: Run, level: str) -> list[OpResult]:
    """The ops that have a place at this level, the longest first."""
    return sorted(
        (op for op in run.result.ops if op.time_s and intensity(op, level)),
        key=lambda op: -op.time_s * op.repeat,
    )


def _points(ops: list[OpResult], level: str) -> tuple[list[float], list[float]]:
    return [intensity(op, level) for op in ops], [_rate(op) for op in ops]


def _roof(x: Scale, y: Scale, bytes_per_s: float, peak: float) -> tuple[list[float], list[float]]:
    return [y.low / bytes_per_s, peak / bytes_per_s, x.high], [y.low, peak, peak]


def _decade(value: float, rounding: Callable[[float], int], parts: int = 1) -> float:
    """Rounded to a power of ten, or to `parts` of one, so that the axes keep still during a drag."""
    return float(10 ** (rounding(math.log10(value) * parts) / parts))
