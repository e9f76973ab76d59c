"""Sums an execution's ledger into a result."""

import math
from collections import defaultdict

from ..engine.execute import Execution
from ..engine.ledger import ASKED, BUSY, ENERGY, MISSED, READ, WRITTEN
from ..units import show_size
from ..workload.ops import Graph
from .details import RunDetails, hit_rate, named_losses
from .result import PartResult, Result


def summarize(execution: Execution, graph: Graph) -> Result:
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

    main = physical.parts[machine.main.name]
    capacity_bytes = main.capacity_bytes * main.copies
    fits_memory = graph.footprint_bytes <= capacity_bytes
    chips_needed = max(math.ceil(graph.footprint_bytes * graph.chips / capacity_bytes), 1)
    warnings = [*graph.warnings, *execution.warnings]
    if not fits_memory:
        warnings.insert(
            0,
            f"The workload needs {show_size(graph.footprint_bytes)} on each chip and {machine.main.name} "
            f"holds {show_size(capacity_bytes)}: it takes at least {chips_needed} chips. "
            "It is simulated as if it fit.",
        )
    by_kind_s: dict[str, float] = defaultdict(float)
    for launch, op_s in zip(
        execution.program.launches, (repeats * ledger.totals["time_s"]).tolist(), strict=True
    ):
        by_kind_s[type(launch.op).__name__.lower()] += op_s
    drams = [part.name for part in machine.parts if part.kind == "dram"]
    main_memories = drams or [machine.main.name]
    return Result(
        time_s=time_s,
        energy_j=energy_j,
        idle_power_w=power.idle_w,
        area_mm2=physical.area_mm2,
        flops=flops,
        peak_flops_per_s=flops / useful_s if flops else float(execution.tasks.peak_flops_per_s[0]),
        losses=named_losses(machine, (repeats @ ledger.totals["loss_s"]).tolist(), layers),
        parts=parts,
        warnings=warnings,
        item_name=graph.item_name,
        items_per_s=graph.items / time_s,
        energy_per_item_j=energy_j * graph.chips / graph.items if graph.items else 0.0,
        chips_needed=chips_needed,
        fits_memory=fits_memory,
        fits_reticle=physical.fits_reticle,
        chips=graph.chips,
        memory_traffic_bytes=sum(parts[name].read_bytes + parts[name].write_bytes for name in main_memories),
        sram_bytes=sum(
            figures.capacity_bytes * figures.copies
            for name, figures in physical.parts.items()
            if name not in drams
        ),
        time_by_kind_s=dict(by_kind_s),
        _chip=machine.chip,
        _details=RunDetails(execution),
    )
