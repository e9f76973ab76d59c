"""Sums a run's schedule into a result."""

from ..engine.run import Execution
from .details import RunDetails, hit_rate, named_losses
from .fit import Fit
from .result import PartResult, Result

_KINDS = ("matmul", "attention", "vector", "gather", "collective")  # as a `Task` numbers them
_TOTALS = ("busy_s", "cycles", "read_bytes", "write_bytes", "energy_j", "asked_bytes", "missed_bytes")


def _parts(execution: Execution, time_s: float) -> dict[str, PartResult]:
    machine, totals, parts = execution.plan.machine, execution.schedule.total.parts[0], {}
    for part, (busy_s, cycles, read_bytes, write_bytes, energy_j, *looked_up) in zip(
        machine.parts, zip(*[totals[name].tolist() for name in _TOTALS], strict=True), strict=False
    ):
        parts[part.name] = PartResult(
            min(busy_s / time_s, 1.0),
            round(cycles, 4),  # whole cycles stay whole, having been seconds on the way
            read_bytes,
            write_bytes,
            energy_j,
            machine.figures(part).area_mm2,
            hit_rate(*looked_up) if part.kind == "cache" else None,
        )
    idle_j = execution.schedule.power.idle_w * time_s
    return parts | {"other": PartResult(0.0, 0.0, 0.0, 0.0, idle_j, machine.physical.other_area_mm2)}


def summarize(execution: Execution, fit: Fit) -> Result:
    plan, total, power = execution.plan, execution.schedule.total, execution.schedule.power
    graph, machine, physical = plan.graph, plan.machine, plan.machine.physical
    time_s, useful_s = total.ops["time_s"].item(), total.ops["useful_s"].item()
    parts, (by_kind_s, macs) = _parts(execution, time_s), execution.schedule.by_kind.tolist()
    flops, energy_j = 2.0 * sum(macs), sum([part.energy_j for part in parts.values()])
    lost_s = (total.ops["loss_s"], total.parts["bandwidth_s"], total.parts["latency_s"])
    on_die = [machine.figures(part) for part in machine.parts if part.kind != "dram"]
    return Result(
        time_s=time_s,
        energy_j=energy_j,
        idle_power_w=power.idle_w,
        clock_share=power.clock_share,
        sustained_clock_share=power.sustained_clock_share,
        sustained_power_w=min(power.sustained_w, energy_j / time_s),
        area_mm2=physical.area_mm2,
        flops=flops,
        peak_flops_per_s=flops / useful_s if flops else 2.0 * plan.tasks["peak_macs_per_s"].item(0),
        losses=named_losses(machine, *[each[0].tolist() for each in lost_s]),
        parts=parts,
        warnings=[*fit.warnings(), *graph.warnings, *execution.warnings],
        item_name=graph.item_name,
        items_per_s=graph.items / time_s,
        energy_per_item_j=energy_j * graph.chips / graph.items if graph.items else 0.0,
        fits_memory=fit.fits,
        fits_reticle=physical.fits_reticle,
        buildable=physical.buildable,
        cost_usd=physical.cost_usd,
        chips=graph.chips,
        memory_traffic_bytes=sum(parts[name].read_bytes + parts[name].write_bytes for name in fit.memories),
        sram_bytes=sum([figures.capacity_bytes * figures.copies for figures in on_die]),
        time_by_kind_s={kind: kind_s for kind, kind_s in zip(_KINDS, by_kind_s, strict=True) if kind_s},
        _chip=machine.chip,
        _fit=fit,
        _details=RunDetails(execution),
    )
