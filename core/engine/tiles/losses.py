"""Divides the time in which an op's matrix units did no useful work among the causes.

Constraints are added one at a time, each giving a time that the op cannot beat. A cause is charged what its
constraint adds to the longest of those before it, so the losses add up to the time that was run.
"""

from typing import NamedTuple

from ...chip.hardware import ABSENT, FITTED, Core, Memory
from ...compiler.tiling.records import MATMUL, VECTOR, Job, Task
from ...compiler.tiling.systolic import ceil_div
from ...compiler.tiling.work import step_products
from ...jit import lean
from ...records import Table
from ..costs import (
    FILL,
    IDLE_CORES,
    LAUNCH,
    PADDING,
    SOFTWARE,
    SYNC,
    UNEXPLAINED,
    VECTOR_WORK,
    OpCost,
    PartCost,
)
from .waves import Run

NOTICEABLE_SHARE = 0.02  # of the reads, for a memory's latency to be the one that cores wait for
NEARLY = 0.85  # a memory that binds lets the compiler spend the core's spare time on shorter steps


class Supply(NamedTuple):
    """How the op's data got to the cores."""

    busiest_s: float  # of the memory or port that had most to do
    busiest_part: int
    latency_bound: bool  # a cache could not keep enough misses in flight to use it
    farthest_part: int
    dram_s: float
    on_die_s: float  # of the busiest among the rest


class Waterfall:
    body_s: float  # the op's time after its launch
    reached_s: float


@lean
def find_supply(
    core: Core, memories: Table[Memory], job: Job, parts: Table[PartCost], port_s: float
) -> Supply:
    busiest_s, latency_bound, farthest, latency_s, dram_s = port_s, False, core.stage_part, 0.0, 0.0
    on_die_s = port_s
    busiest = core.stage_part if core.copy_part == ABSENT else core.copy_part
    most_bytes = 0.0
    for memory in memories:
        most_bytes = max(most_bytes, parts[memory.part].read_bytes)
    for memory in memories:
        held_s = parts[memory.part].held_s * (core.cores / job.active if memory.is_private else 1.0)
        if held_s >= busiest_s:
            busiest_s, busiest, latency_bound = held_s, memory.part, memory.latency_bound != 0
        if parts[memory.part].read_bytes > NOTICEABLE_SHARE * most_bytes and memory.latency_s > latency_s:
            farthest, latency_s = memory.part, memory.latency_s
        if memory.is_dram:
            dram_s = max(dram_s, held_s)
        else:
            on_die_s = max(on_die_s, held_s)
    return Supply(busiest_s, busiest, latency_bound, farthest, dram_s, on_die_s)


@lean
def own_seconds(job: Job, run: Run) -> float:
    """Of the busiest core, if its data were always there."""
    return job.waves * (job.tile_setup_s + job.steps * job.unit_s) + run.vector_wait_s


@lean
def _charge(fall: Waterfall, bound_s: float) -> float:
    added_s = max(min(bound_s, fall.body_s) - fall.reached_s, 0.0)
    fall.reached_s += added_s
    return added_s


@lean
def _stream_seconds(core: Core, task: Task, job: Job) -> float:
    """Of a step, if the library had a kernel of any size, and so could cut as many tiles evenly."""
    if task.kind == VECTOR or (core.tile_menu == FITTED and task.long_grain * task.depth_grain == 1):
        return job.stream_s
    shape = (job.tile_m, job.tile_n, job.tile_k)
    if task.kind == MATMUL and not task.tile_m:
        shape = (ceil_div(task.m, job.tiles_m), ceil_div(task.n, job.tiles_n), job.tile_k)
    return min(step_products(core, task, shape, job.pack).stream_cycles / core.clock_hz, job.stream_s)


@lean
def _charge_core(
    core: Core, task: Task, job: Job, fall: Waterfall, cost: OpCost, parts: Table[PartCost]
) -> None:
    """A mean core's steps; then the wait of those that have fewer tiles than the busiest."""
    steps = job.work_share * job.tiles * job.steps / core.cores
    drain_s = 0.0 if core.asynchronous else job.fill_s / job.resident
    paced_s, ported_s = job.matrix_s / task.efficiency, max(job.matrix_s, job.register_s) / task.efficiency
    fed_s = max(ported_s, job.stage_s)
    drain_s = min(drain_s, job.unit_s - fed_s)
    cost.loss_s[SOFTWARE] += _charge(fall, steps * job.stream_s)
    cost.loss_s[FILL] = _charge(fall, steps * (job.matrix_s + drain_s))
    cost.loss_s[UNEXPLAINED] = _charge(fall, steps * (paced_s + drain_s))
    parts[core.register_part].bandwidth_s += _charge(fall, steps * (ported_s + drain_s))
    parts[core.stage_part].bandwidth_s += _charge(fall, steps * (fed_s + drain_s))
    cost.loss_s[SYNC] = _charge(fall, steps * job.unit_s + job.tile_setup_s * job.tiles / core.cores)
    idle = SOFTWARE if task.kept_whole and job.tiles < core.cores else IDLE_CORES
    cost.loss_s[idle] += _charge(fall, job.waves * (job.tile_setup_s + job.steps * job.unit_s))


@lean
def assign_losses(
    unit: tuple[Core, Task, Job, Run], supply: Supply, fall: Waterfall, cost: OpCost, parts: Table[PartCost]
) -> None:
    """Completes `cost`, which has the op's time."""
    core, task, job, run = unit
    cost.loss_s[LAUNCH], cost.loss_s[SOFTWARE] = core.launch_s, task.regroup_s
    fall.body_s = cost.time_s - core.launch_s - task.regroup_s
    fall.reached_s = cost.useful_s = task.useful_macs / task.peak_macs_per_s
    cost.loss_s[PADDING] = _charge(
        fall, job.work_share * job.tiles * job.steps * _stream_seconds(core, task, job) / core.cores
    )

    # When a memory is as busy as the core, the unit would have waited for it whatever else it did.
    own_s, busiest = own_seconds(job, run), parts[supply.busiest_part]
    library_s = run.vector_wait_s * task.library_ops / (task.alu_ops or 1.0)
    data_s = _charge(fall, supply.busiest_s) if supply.busiest_s > NEARLY * (own_s - library_s) else 0.0
    _charge_core(core, task, job, fall, cost, parts)
    cost.loss_s[VECTOR_WORK] = _charge(fall, own_s - library_s)
    cost.loss_s[SOFTWARE] += _charge(fall, own_s)
    cost.loss_s[SYNC] += _charge(fall, fall.reached_s + job.reduce_s)
    cost.loss_s[SOFTWARE] += _charge(fall, own_s + job.reduce_s + run.preload_s)

    # Transfers that no step hides: with one buffer all of them, or else the first loads and last stores.
    ends_s = supply.busiest_s / (job.waves * job.steps) + job.tile_store_s * (
        1 if job.accumulator_sets > 1 else job.waves
    )
    exposed_s = ends_s + max(own_s, run.transfer_s + run.vector_wait_s) + job.reduce_s + run.preload_s
    data_s += _charge(fall, exposed_s)
    if supply.latency_bound:
        busiest.latency_s += data_s
    else:
        busiest.bandwidth_s += data_s
    parts[supply.farthest_part].latency_s += _charge(fall, fall.body_s)

    cost.clocked_s = min(max(own_s, supply.on_die_s), fall.body_s)
    cost.slack_s = max(supply.dram_s - cost.clocked_s, 0.0)
