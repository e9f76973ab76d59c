"""Sums an execution's ledger into a result."""

from collections import defaultdict

from ..engine.execute import Execution
from ..engine.ledger import ASKED, BUSY, ENERGY, MISSED, READ, WRITTEN
from .details import RunDetails, hit_rate, named_losses
from .fit import Fit
from .result import PartResult, Result


def summarize(execution: Execution, fit: Fit) -> Result:
    graph = fit.share.graph
    machine, ledger, repeats = execution.machine, execution.ledger, execution.program.repeats
    physical, power = machine.physical, execution.power
    time_s = float(repeats @ ledger.totals["time_s"])
    summed = (repeats @ ledger.parts.reshape(len(repeats), -1)).reshape(ledger.parts.shape[1:])
    layers = summed.tolist()

    parts = {}
    for column, (part, busy_cycles) in enumerate(zip(machine.parts, power.busy_cycles.tolist(), strict=True)):
        parts[part.name] = PartResult(
            utilization=min(layers[BUSY][column] / time_s, 1.0),
            busy_cycles=round(busy_cycles, 4),  # whole cycles stay whole, having been seconds on the way
            read_bytes=layers[READ][column],
            write_bytes=layers[WRITTEN][column],
            energy_j=layers[ENERGY][column],
            area_mm2=physical.parts[part.name].area_mm2,
            hit_rate=hit_rate(layers[ASKED][column], layers[MISSED][column])
            if part.kind == "cache"
            else None,
        )
    parts["other"] = PartResult(0.0, 0.0, 0.0, 0.0, power.idle_w * time_s, physical.other_area_mm2)
    energy_j = sum(part.energy_j for part in parts.values())
    flops = float(repeats @ execution.program.flops)
    useful_s = float(repeats @ ledger.totals["useful_s"])

    by_kind_s: dict[str, float] = defaultdict(float)
    for launch, op_s in zip(
        execution.program.launches, (repeats * ledger.totals["time_s"]).tolist(), strict=True
    ):
        by_kind_s[type(launch.op).__name__.lower()] += op_s
    drams = [part.name for part in machine.parts if part.kind == "dram"]
    return Result(
        time_s=time_s,
        energy_j=energy_j,
        idle_power_w=power.idle_w,
        area_mm2=physical.area_mm2,
        flops=flops,
        peak_flops_per_s=flops / useful_s if flops else float(execution.tasks.peak_flops_per_s[0]),
        losses=named_losses(machine, (repeats @ ledger.totals["loss_s"]).tolist(), layers),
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
        time_by_kind_s=dict(by_kind_s),
        _chip=machine.chip,
        _fit=fit,
        _details=RunDetails(execution),
    )
