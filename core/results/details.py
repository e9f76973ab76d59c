"""The parts of a result that are read from the schedule only when someone looks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..chip.hardware import ABSENT
from ..compiler.lifetimes import ACTIVATION
from ..compiler.machine import Machine
from ..compiler.tiling.records import GATHER
from ..engine.costs import CAUSES
from ..engine.run import Execution
from ..engine.tiles import pipeline
from ..engine.tiles.driver import chosen_job, chosen_jobs, replay
from .result import OpResult, Pipeline, Resident, Tiling, Timeline
from .timeline import timeline_of

MOST_EVENTS = 6000


def hit_rate(asked_bytes: float, missed_bytes: float) -> float:
    return min(max(1.0 - missed_bytes / asked_bytes, 0.0), 1.0) if asked_bytes else 0.0


def named_losses(
    machine: Machine, causes_s: Sequence[float], bandwidth_s: Sequence[float], latency_s: Sequence[float]
) -> dict[str, float]:
    """Every fixed cause, both causes of every memory, and those of any other part that cost time."""
    losses = dict(zip(CAUSES, causes_s, strict=True))
    for part, *lost_s in zip(machine.parts, bandwidth_s, latency_s, strict=False):
        for cause, time_s in zip(("bandwidth", "latency"), lost_s, strict=True):
            if part.is_memory or time_s:
                losses[f"{cause}:{part.name}"] = time_s
    return losses


@dataclass(frozen=True, slots=True)
class RunDetails:
    execution: Execution

    def timeline(self) -> Timeline:
        return timeline_of(self.execution)

    def ops(self) -> tuple[OpResult, ...]:
        plan, schedule = self.execution.plan, self.execution.schedule
        names = [part.name for part in plan.machine.parts]
        caches = [
            (column, part.name) for column, part in enumerate(plan.machine.parts) if part.kind == "cache"
        ]
        tilings = [self._tiling(row) for row in range(len(plan.examples))]
        peaks = (2.0 * plan.tasks["peak_macs_per_s"][:, 0]).tolist()
        times_s, parts = schedule.ops["time_s"], schedule.parts
        columns = (
            plan.rows, times_s, np.cumsum(times_s) - times_s,
            parts["energy_j"].sum(axis=1) + schedule.power.idle_w * times_s, schedule.ops["loss_s"],
            parts["bandwidth_s"], parts["latency_s"], parts["read_bytes"], parts["write_bytes"],
            parts["busy_s"] / np.maximum(times_s, 1e-300)[:, None],
            parts["asked_bytes"], parts["missed_bytes"],
        )  # fmt: skip
        return tuple(
            OpResult(
                name=launch.op.name,
                kind=type(launch.op).__name__.lower(),
                block=plan.graph.blocks[launch.block].name,
                repeat=plan.graph.blocks[launch.block].repeat,
                fused=tuple(launch.fused),
                start_s=start_s,
                time_s=time_s,
                energy_j=energy_j,
                flops=float(launch.flops),
                peak_flops_per_s=peaks[row],
                losses=named_losses(plan.machine, *losses),
                read_bytes=dict(zip(names, reads, strict=False)),
                write_bytes=dict(zip(names, writes, strict=False)),
                utilization=dict(zip(names, busy, strict=False)),
                hit_rate={name: hit_rate(asked[column], missed[column]) for column, name in caches},
                tiling=tilings[row],
            )
            for launch, row, time_s, start_s, energy_j, *losses, reads, writes, busy, asked, missed in zip(
                plan.program.launches, *(column.tolist() for column in columns), strict=True
            )
        )

    def _tiling(self, row: int) -> Tiling | None:
        plan = self.execution.plan
        if plan.tasks[row][0].kind >= GATHER:
            return None
        job, core = chosen_job(plan, self.execution.tiled, row), plan.machine.cores[0]
        spaces = {core.stage_part: job.stage_space_bytes, core.register_part: job.register_space_bytes}
        spaces[core.tmem_part] = job.tmem_space_bytes
        footprint = {
            plan.machine.parts[part].name: float(size) for part, size in spaces.items() if part != ABSENT
        }
        counts = (job.split, job.buffers, job.resident, job.group_rows, job.tiles, job.steps, job.waves)
        split, buffers, resident, group_rows, tiles, steps, waves = map(int, counts)
        tile = (int(job.tile_m), int(job.tile_n), int(job.tile_k))
        return Tiling(tile, split, buffers, resident, group_rows, tiles, steps, waves, footprint)

    def residents(self) -> tuple[Resident, ...]:
        plan, path = self.execution.plan, self.execution.plan.machine.path
        holders, last_op = (*path.parts, plan.machine.stage), len(plan.rows) - 1
        residents = []
        for tensor, level in zip(*np.nonzero(plan.placement.shares), strict=True):
            life = plan.program.tensors.lifetimes[tensor]
            if level not in path.tiers:
                size_bytes = float(life.size_bytes * life.copies * plan.placement.shares[tensor, level])
                span = (int(life.first_op), int(life.last_op)) if life.role == ACTIVATION else (0, last_op)
                residents.append(Resident(holders[level].name, plan.program.names[tensor], size_bytes, *span))
        early_bytes = (
            self.execution.schedule.slots["moved"] * self.execution.tiled.choices["prefetch_bytes"][plan.rows]
        )
        for index in np.flatnonzero(early_bytes).tolist():
            name = f"{plan.program.launches[index].op.reads[1].name} (prefetched)"
            first = int(plan.placement.allowances[index].prefetch_from)
            landing = holders[plan.placement.allowances[index].prefetch_level].name
            residents.append(Resident(landing, name, float(early_bytes[index]), first, index))
        jobs = chosen_jobs(plan, self.execution.tiled)[plan.rows]
        for index in np.flatnonzero(jobs["staged"]).tolist():
            name = f"{plan.program.launches[index].op.name} (staged panels)"
            size_bytes = jobs[index].staged_space_bytes
            residents.append(
                Resident(holders[path.scratchpads[0]].name, name, float(size_bytes), index, index)
            )
        return tuple(residents)

    def pipeline(self, op_index: int) -> Pipeline:
        """Times are at the nominal clock, from the op's launch."""
        plan, row = self.execution.plan, int(self.execution.plan.rows[op_index])
        rows, kinds = np.zeros((0, 4)), np.zeros(0)
        if plan.tasks[row][0].kind < GATHER:
            events = replay(plan, self.execution.tiled, row, MOST_EVENTS)
            launch_s = plan.machine.cores[0].launch_s
            rows = np.column_stack(
                (events["start_s"] + launch_s, events["end_s"] + launch_s, events["tile"], events["buffer"])
            )
            kinds = events["kind"]
        lanes = (pipeline.LOAD, pipeline.MULTIPLY, pipeline.VECTOR_WORK, pipeline.STORE)
        load, multiply, vector, store = (rows[kinds == lane] for lane in lanes)
        return Pipeline(load, multiply, vector, store, complete=len(rows) < MOST_EVENTS)

    def unbuffered_s(self) -> float:
        """The time of the ops whose tiles hold only one step at once, and have more than one to take."""
        plan, times_s = self.execution.plan, self.execution.schedule.ops["time_s"]
        jobs = chosen_jobs(plan, self.execution.tiled)[plan.rows]
        return float(
            (times_s * self.execution.schedule.slots["repeats"])
            @ ((jobs["buffers"] == 1) & (jobs["steps"] * jobs["waves"] > 1))
        )
