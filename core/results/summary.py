"""Sums a run's schedule into a result."""

import numpy as np

from ..engine.costs import PartCost
from ..engine.run import Execution
from ..records import dtype_of
from .details import RunDetails, hit_rate, named_losses
from .fit import Fit
from .result import PartResult, Result

_KINDS = ("matmul", "attention", "vector", "gather", "collective")  # as a `Task` numbers them


def summarize(execution: Execution, fit: Fit) -> Result:
    plan, schedule = execution.plan, execution.schedule
    graph, machine, physical, repeats = plan.graph, plan.machine, plan.machine.physical, plan.program.repeats
    times_s, idle_w = repeats * schedule.ops["time_s"], schedule.throttle.idle_w
    time_s, useful_s = float(times_s.sum()), float(repeats @ schedule.ops["useful_s"])
    flops = 2.0 * float(repeats @ plan.program.tasks["useful_macs"])
    summed = (repeats @ np.asarray(schedule.parts).view(np.float64)).view(dtype_of(PartCost))
    totals = {name: summed[name].tolist() for name in summed.dtype.names or ()}

    parts = {
        part.name: PartResult(
            utilization=min(totals["busy_s"][at] / time_s, 1.0),
            busy_cycles=round(busy_cycles, 4),  # whole cycles stay whole, having been seconds on the way
            read_bytes=totals["read_bytes"][at],
            write_bytes=totals["write_bytes"][at],
            energy_j=part_j,
            area_mm2=physical.parts[part.name].area_mm2,
            hit_rate=hit_rate(totals["asked_bytes"][at], totals["missed_bytes"][at])
            if part.kind == "cache"
            else None,
        )
        for at, (part, busy_cycles, part_j) in enumerate(
            zip(
                machine.parts,
                schedule.busy_cycles.tolist(),
                (repeats @ schedule.energy_j).tolist(),
                strict=True,
            )
        )
    }
    parts["other"] = PartResult(0.0, 0.0, 0.0, 0.0, idle_w * time_s, physical.other_area_mm2)
    energy_j = sum(part.energy_j for part in parts.values())
    working_s = times_s - repeats * schedule.waiting_s
    by_kind_s = zip(_KINDS, np.bincount(plan.program.tasks["kind"], working_s).tolist(), strict=False)
    causes_s = (repeats @ schedule.ops["loss_s"]).tolist()
    drams = [part.name for part in machine.parts if part.kind == "dram"]
    return Result(
        time_s=time_s,
        energy_j=energy_j,
        idle_power_w=idle_w,
        clock_share=schedule.throttle.clock_share,
        sustained_clock_share=schedule.sustained.clock_share,
        sustained_power_w=min(schedule.sustained_power_w, energy_j / time_s),
        area_mm2=physical.area_mm2,
        flops=flops,
        peak_flops_per_s=flops / useful_s if flops else 2.0 * float(plan.tasks[0][0].peak_macs_per_s),
        losses=named_losses(machine, causes_s, totals["bandwidth_s"], totals["latency_s"]),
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
        sram_bytes=sum(
            figures.capacity_bytes * figures.copies
            for name, figures in physical.parts.items()
            if name not in drams
        ),
        time_by_kind_s={kind: kind_s for kind, kind_s in by_kind_s if kind_s},
        _chip=machine.chip,
        _fit=fit,
        _details=RunDetails(execution),
    )
