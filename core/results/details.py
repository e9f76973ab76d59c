"""The parts of a result that are read from the ledger only when someone looks."""

from dataclasses import dataclass

import numpy as np

from ..compiler import records
from ..compiler.machine import Machine
from ..engine import pipeline
from ..engine.execute import Execution, replay
from ..engine.ledger import ASKED, BANDWIDTH, BUSY, CAUSES, ENERGY, LATENCY, MISSED, READ, WRITTEN
from ..workload.ops import Attention, Matmul, Vector
from .result import OpResult, Pipeline, Resident, Tiling, Timeline
from .timeline import timeline_of

MOST_EVENTS = 6000
_WAITED_FOR = ("scratchpad", "cache", "dram")


def hit_rate(asked_bytes: float, missed_bytes: float) -> float:
    return min(max(1.0 - missed_bytes / asked_bytes, 0.0), 1.0) if asked_bytes else 0.0


def named_losses(machine: Machine, causes_s: list[float], layers: list[list[float]]) -> dict[str, float]:
    """Every fixed cause, both causes of every memory, and those of any other part that cost time."""
    losses = dict(zip(CAUSES, causes_s, strict=True))
    for column, part in enumerate(machine.parts):
        for cause, layer in (("bandwidth", BANDWIDTH), ("latency", LATENCY)):
            if part.kind in _WAITED_FOR or layers[layer][column]:
                losses[f"{cause}:{part.name}"] = layers[layer][column]
    return losses


@dataclass(frozen=True, slots=True)
class RunDetails:
    execution: Execution

    def timeline(self) -> Timeline:
        return timeline_of(self.execution)

    def ops(self) -> tuple[OpResult, ...]:
        run = self.execution
        names = [part.name for part in run.machine.parts]
        caches = [
            (column, part.name) for column, part in enumerate(run.machine.parts) if part.kind == "cache"
        ]
        times_s, causes_s = run.ledger.totals["time_s"].tolist(), run.ledger.totals["loss_s"].tolist()
        ops, start_s = [], 0.0
        for index, (launch, layers) in enumerate(
            zip(run.program.launches, run.ledger.parts.tolist(), strict=True)
        ):
            time_s = times_s[index]
            ops.append(
                OpResult(
                    name=launch.op.name,
                    kind=type(launch.op).__name__.lower(),
                    block=launch.block_name,
                    repeat=launch.repeat,
                    fused=tuple(launch.fused),
                    start_s=start_s,
                    time_s=time_s,
                    energy_j=sum(layers[ENERGY]) + run.power.idle_w * time_s,
                    flops=launch.flops,
                    peak_flops_per_s=float(run.tasks.peak_flops_per_s[index]),
                    losses=named_losses(run.machine, causes_s[index], layers),
                    read_bytes=dict(zip(names, layers[READ], strict=False)),
                    write_bytes=dict(zip(names, layers[WRITTEN], strict=False)),
                    utilization={
                        name: busy_s / time_s for name, busy_s in zip(names, layers[BUSY], strict=False)
                    },
                    hit_rate={name: hit_rate(layers[ASKED][at], layers[MISSED][at]) for at, name in caches},
                    tiling=self._tiling(index)
                    if isinstance(launch.op, Matmul | Attention | Vector)
                    else None,
                )
            )
            start_s += time_s
        return tuple(ops)

    def _tiling(self, index: int) -> Tiling:
        machine = self.execution.machine
        job, core = self.execution.ledger.jobs[index], machine.core[0]
        spaces = (
            (core["stage_part"], job["stage_space_bytes"]),
            (core["register_part"], job["register_space_bytes"]),
            (core["tmem_part"], job["tmem_space_bytes"]),
        )
        footprint = {
            machine.parts[part].name: float(size) for part, size in spaces if part != records.NO_PART
        }
        tile = (int(job["tile_m"]), int(job["tile_n"]), int(job["tile_k"]))
        counts = (
            int(job[name])
            for name in ("split", "buffers", "resident", "group_rows", "tiles", "steps", "waves")
        )
        split, buffers, resident, group_rows, tiles, steps, waves = counts
        return Tiling(tile, split, buffers, resident, group_rows, tiles, steps, waves, footprint)

    def residents(self) -> tuple[Resident, ...]:
        run = self.execution
        names = [run.machine.parts[part].name for part in run.machine.memories["part"]]
        residents = []
        for tensor, level in zip(*np.nonzero(run.placement.shares), strict=True):
            life = run.program.tensors[tensor]
            size_bytes = life.size_bytes * life.copies * float(run.placement.shares[tensor, level])
            span = (
                (life.first_op, life.last_op)
                if life.role == "activation"
                else (0, len(run.program.launches) - 1)
            )
            residents.append(Resident(names[level], life.name, size_bytes, *span))
        prefetched_bytes = run.ledger.totals["prefetched_bytes"]
        for index in np.flatnonzero(prefetched_bytes).tolist():
            site, first = (
                names[run.machine.core["prefetch_site"][0]],
                int(run.tasks.table["prefetch_from"][index]),
            )
            name = f"{run.program.launches[index].op.reads[1].name} (prefetched)"
            residents.append(Resident(site, name, float(prefetched_bytes[index]), first, index))
        return tuple(residents)

    def pipeline(self, op_index: int) -> Pipeline:
        """Times are at the nominal clock, from the op's launch."""
        events = np.zeros((0, 5))
        if isinstance(self.execution.program.launches[op_index].op, Matmul | Attention | Vector):
            events = replay(self.execution, op_index, MOST_EVENTS)
            events[:, 1:3] += self.execution.machine.core["launch_s"][0]
        kinds = (pipeline.LOAD_EVENT, pipeline.MULTIPLY_EVENT, pipeline.VECTOR_EVENT, pipeline.STORE_EVENT)
        load, multiply, vector, store = (events[events[:, 0] == kind, 1:] for kind in kinds)
        return Pipeline(load, multiply, vector, store, complete=len(events) < MOST_EVENTS)
