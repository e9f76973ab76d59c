"""Which wire carries which bytes, and how much of a busy unit's work is useful. No Qt."""

from dataclasses import dataclass

from ...core.chip.chip import Chip
from ...core.results.result import OpResult, Result
from ..state.playhead import Moment

Route = tuple[str, str]  # a memory, and the SparseCore that uses it, or "" for the way to the cores


@dataclass(frozen=True)
class Activity:
    """What the parts do at a moment, or on average over the run."""

    busy: dict[str, float]
    useful: dict[str, float]  # matrix units: their useful work as a share of the chip's peak
    bytes_per_s: dict[Route, float]


def activity_of(chip: Chip, result: Result, moment: Moment | None) -> Activity:
    if moment is None:
        busy = {name: part.utilization for name, part in result.parts.items()}
        moved = {
            name: (part.read_bytes + part.write_bytes) / result.time_s for name, part in result.parts.items()
        }
    else:
        timeline = result.timeline
        busy = {name: float(curve[moment.segment]) for name, curve in timeline.utilization.items()}
        moved = {name: float(curve[moment.segment]) for name, curve in timeline.traffic_bytes_per_s.items()}
    units = [part.name for part in chip.core if part.kind == "matrix_unit" and part.name in busy]
    return Activity(busy, _useful(result, units, busy, moment), routes(chip, result, moved))


def routes(chip: Chip, result: Result, moved: dict[str, float]) -> dict[Route, float]:
    """Divides each memory's traffic between the SparseCore and the cores."""
    links = two_way(chip)
    carried = {(name, ""): rate / 2 if name in links else rate for name, rate in moved.items()}
    for gatherer in (
        part.name for part in chip.shared if part.kind == "sparse_core" and moved.get(part.name)
    ):
        gathers = [op for op in result.ops if op.kind == "gather" and op.utilization.get(gatherer)]
        if not (own_bytes := _bytes(gathers, gatherer)):
            continue
        for part in chip.shared:
            if part.kind in ("scratchpad", "cache", "dram") and part.name in moved:
                rate = min(moved[gatherer] * _bytes(gathers, part.name) / own_bytes, moved[part.name])
                carried[part.name, gatherer] = rate
                rest = moved[part.name] - rate
                carried[part.name, ""] = rest if rest > 0.01 * rate else 0.0
                if part.kind == "cache" and rate:
                    break  # what misses goes on by the cache's own wire
    return carried


def two_way(chip: Chip) -> set[str]:
    """Links and networks. They send as much as they receive, and their bandwidth is that of one way."""
    return {part.name for part in chip.shared if part.off_die and not part.is_memory}


def unit_of(op: OpResult, units: list[str]) -> str:
    """The matrix unit that does most of an op."""
    return max(units, key=lambda name: op.utilization.get(name, 0.0), default="")


def _bytes(ops: list[OpResult], part: str) -> float:
    return sum((op.read_bytes.get(part, 0.0) + op.write_bytes.get(part, 0.0)) * op.repeat for op in ops)


def _useful(
    result: Result, units: list[str], busy: dict[str, float], moment: Moment | None
) -> dict[str, float]:
    useful = dict.fromkeys(units, 0.0)
    if moment is not None:
        op = result.ops[moment.op]
        if op.flops and (mean_busy := op.utilization.get(unit := unit_of(op, units))):
            useful[unit] = op.flops / op.peak_flops_per_s / op.time_s * busy[unit] / mean_busy
    elif len(units) == 1:
        useful[units[0]] = result.share_of_peak
    elif units and result.flops:
        for op in result.ops:
            useful[unit_of(op, units)] += op.flops * op.repeat
        total = sum(useful.values())
        useful = {unit: result.share_of_peak * flops / total for unit, flops in useful.items()}
    return useful
