"""Which curves each Live plot shows, and on what scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ....core import units
from ....core.chip.chip import Chip
from ....core.results.result import Floats, Result, Timeline
from ....core.studies.comparison.differences import counterparts
from ...widgets.wording import percent

Ticks = list[tuple[float, str]]
_ALWAYS_PLOTTED = ("matrix_unit", "vector_unit", "sparse_core", "dram", "link", "network")
_BUSY = 0.5  # the busiest other part joins the utilization plot from here, if it rivals the matrix units


@dataclass(frozen=True)
class Quantity:
    title: str
    help: str
    widest_tick: str
    curves: Callable[[Timeline], dict[str, Floats]]
    show: Callable[[float], str]


UTILIZATION = Quantity(
    "Utilization",
    "The share of time that a unit is busy, or of a memory's bandwidth in use, as a mean over its copies. "
    "An on-chip memory appears when it is selected, or is about the busiest part.",
    "100%",
    lambda timeline: timeline.utilization,
    percent,
)
TRAFFIC = Quantity(
    "Memory traffic",
    "Bytes read from each memory plus bytes written to it, per second, over all its copies. "
    "For a link, both directions together.",
    "500 MB/s",
    lambda timeline: timeline.traffic_bytes_per_s,
    units.show_rate,
)
POWER = Quantity(
    "Power, energy",
    "Each part's energy per second, stacked on idle power. The area is the energy of the stretch shown.",
    "1.25 kW",
    lambda timeline: timeline.power_w,
    units.show_power,
)
QUANTITIES = (UTILIZATION, TRAFFIC, POWER)


def plotted(quantity: Quantity, result: Result, chip: Chip, selected: str | None) -> list[str]:
    """The parts worth a curve, from the compute outward."""
    curves = quantity.curves(result.timeline)
    parts = [part for part in chip.core + chip.shared if part.name in curves and curves[part.name].any()]
    if quantity is UTILIZATION:
        others = {p.name: result.parts[p.name].utilization for p in parts if p.kind not in _ALWAYS_PLOTTED}
        unit = max((result.parts[p.name].utilization for p in parts if p.kind == "matrix_unit"), default=0.0)
        limiting = {
            name for name, share in others.items() if share >= max(*others.values(), 0.95 * unit, _BUSY)
        }
        return [p.name for p in parts if p.name not in others or p.name in limiting or p.name == selected]
    if quantity is TRAFFIC:
        return [part.name for part in parts if part.kind not in ("matrix_unit", "vector_unit", "copy_engine")]
    return ["other"] * ("other" in curves) + [part.name for part in parts]


def compared_part(quantity: Quantity, old: Result, baseline: Chip, design: Chip, selected: str | None) -> str:
    """The baseline's part to draw: the selected one's like, or else its matrix unit or its main memory."""
    likes = {pair.design: pair.baseline for pair in counterparts(baseline, design)}
    kind = "matrix_unit" if quantity is UTILIZATION else "dram"
    usual = [part.name for part in baseline.core + baseline.shared if part.kind == kind]
    wanted = likes.get(selected or "", selected or "")
    drawn = plotted(quantity, old, baseline, wanted)
    return next((name for name in (wanted, *usual, *drawn) if name in drawn), "")


def linear_ticks(highest: float, show: Callable[[float], str]) -> Ticks:
    """Zero, a round top, and half of it."""
    highest = highest if highest > 0 else 1.0
    decade = 10 ** math.floor(math.log10(highest))
    top = next(
        step * decade for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15) if step * decade >= highest * 0.9999
    )
    return [(0.0, "0"), (top / 2, show(top / 2)), (top, show(top))]


def log_ticks(least: float, highest: float, show: Callable[[float], str]) -> Ticks:
    """Decades, placed at their exponents, from under `least`."""
    top = math.ceil(math.log10(highest))
    bottom = max(math.floor(math.log10(least) - 0.3), top - 4)
    return [(float(power), show(10.0**power)) for power in range(bottom, top + 1)]
