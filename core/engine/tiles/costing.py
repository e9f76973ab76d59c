"""Runs each op's candidate tilings, and costs the fastest: the entry point of the tile engine."""

import math
from typing import Annotated, NamedTuple

from ...chip.hardware import ABSENT, MOST_MEMORIES
from ...compiler.search.trials import CANDIDATES
from ...compiler.tiling.estimate import score_seconds
from ...compiler.tiling.locality import rough_cache
from ...compiler.tiling.queues import take_route
from ...compiler.tiling.records import FIRST, MATMUL, OUT, VECTOR, B, Hardware, Job, Path, Task
from ...jit import kernel, lean
from ...records import Floats, Table
from ..costs import FORMS, LEFT, MOVED, WHOLE, Costs, PartCost
from ..memory.panels import Book, can_follow, follow_panels
from ..memory.traffic import add_traffic
from .counters import count_core
from .losses import Supply, Waterfall, assign_losses, find_supply, own_seconds
from .pipeline import CoreState, Event, Mark, Wave
from .waves import Bench, Run, run_job

ALWAYS_RUN = 3  # of the candidates, unless they are estimated to be
CLEARLY_SLOWER = 1.04  # than the best run
MAYBE_FASTER = 0.99  # the rest are run only if they are estimated to be this


class Traffic:
    """What reaches each memory."""

    reads: Annotated[Floats, MOST_MEMORIES]
    writes: Annotated[Floats, MOST_MEMORIES]


class Choice:
    unit: int  # ABSENT for gathers and exchanges
    candidate: int
    rough_cache: int  # one whose misses are only roughly estimated, or ABSENT
    prefetch_bytes: float  # of its weights, that it would gain from having early


class Ops(NamedTuple):
    """The plan's tables, and beside them what the engine finds."""

    tasks: Table[Table[Task]]
    routes: Floats
    candidates: Table[Table[Job]]
    choices: Table[Choice]
    runs: Table[Run]
    reads: Floats  # ops x segments x memories


class Scratch(NamedTuple):
    paths: Table[Path]
    waves: Table[Wave]
    cores: Table[CoreState]
    marks: Table[Mark]
    traffic: Table[Traffic]
    falls: Table[Waterfall]
    book: Book
    measured: Floats
    events: Table[Event]


@lean
def _count_traffic(bench: Bench, job: Job, run: Run, traffic: Traffic, parts: Table[PartCost]) -> None:
    path = bench.path
    for level in range(len(bench.memories)):
        partial_bytes = path.stored[level] * job.tiles if job.split > 1 else 0.0
        traffic.reads[level] = path.reads[level] + partial_bytes
        traffic.writes[level] = bench.task.size_bytes[OUT] * path.route[FIRST, OUT, level] + partial_bytes
    count_core(bench.core, bench.task, job, parts)
    add_traffic(bench.memories, traffic.reads, traffic.writes, parts)
    if job.staged:  # it is written while it is read
        parts[bench.memories[bench.core.staging_level].part].write_bytes += run.staged_bytes


@lean
def _early_bytes(bench: Bench, job: Job, run: Run, supply: Supply) -> float:
    """The weights that are worth fetching early: as many as main memory keeps the op waiting for."""
    task, outside, dram_s = bench.task, 0.0, 0.0
    for level in range(len(bench.memories)):
        if bench.memories[level].is_dram:
            outside += bench.path.route[FIRST, B, level]
            dram_s = max(dram_s, bench.path.route[FIRST, B, level] / bench.memories[level].bytes_per_s)
    if not task.prefetch_bytes or not dram_s:
        return 0.0
    waiting_s = max(supply.dram_s - own_seconds(job, run), run.preload_s)
    return min(task.prefetch_bytes, outside * min(task.size_bytes[B], waiting_s / dram_s))


@lean
def _move_weights(bench: Bench, size_bytes: float, traffic: Traffic, parts: Table[PartCost]) -> None:
    """Adds the traffic of copying weights from main memory to where they wait; a minus takes it away."""
    core, route, outside = bench.core, bench.path.route, 0.0
    for level in range(len(bench.memories)):
        outside += route[FIRST, B, level] if bench.memories[level].is_dram else 0.0
    for level in range(len(bench.memories)):
        traffic.reads[level] = traffic.writes[level] = 0.0
        if bench.memories[level].behind != ABSENT:
            traffic.reads[level] = size_bytes * route[FIRST, B, level] / outside
        elif level == bench.task.prefetch_level:
            traffic.reads[level], traffic.writes[level] = max(-size_bytes, 0.0), max(size_bytes, 0.0)
    add_traffic(bench.memories, traffic.reads, traffic.writes, parts)
    if bench.task.prefetch_level == ABSENT:
        copy, port_s = parts[core.copy_part], size_bytes / core.port_bytes_per_s / core.cores
        copy.read_bytes, copy.write_bytes = copy.read_bytes + size_bytes, copy.write_bytes + size_bytes
        copy.busy_s, copy.held_s = copy.busy_s + port_s, copy.held_s + port_s
        parts[core.stage_part].write_bytes += size_bytes


@lean
def _cost(bench: Bench, job: Job, run: Run, scratch: Scratch, costs: Costs, row: int) -> float:
    """Fills in the forms of the op's cost, from `row` on. Returns the bytes that may move."""
    core, task, traffic, fall = bench.core, bench.task, scratch.traffic[0], scratch.falls[0]
    whole, left = costs.parts[row + WHOLE], costs.parts[row + LEFT]
    _count_traffic(bench, job, run, traffic, whole)
    port_s = job.waves * max(job.steps * job.port_s, job.tile_store_s)
    supply = find_supply(core, bench.memories, job, whole, port_s)
    early_bytes, fixed_s = _early_bytes(bench, job, run, supply), core.launch_s + task.regroup_s
    body_s = max(run.time_s, task.useful_macs / task.peak_macs_per_s)
    if early_bytes:
        for part in range(len(whole)):
            left[part] = whole[part]
        _move_weights(bench, early_bytes, traffic, costs.parts[row + MOVED])
        _move_weights(bench, -early_bytes, traffic, left)
        port_s -= costs.parts[row + MOVED][core.copy_part].held_s * core.cores / job.active
        eased, own_s = find_supply(core, bench.memories, job, left, max(port_s, 0.0)), own_seconds(job, run)
        saved_s = max(supply.busiest_s, own_s + run.preload_s) - max(eased.busiest_s, own_s)
        saved_s = min(saved_s, supply.dram_s - eased.dram_s, body_s - own_s)
        costs.ops[row + LEFT].time_s = fixed_s + body_s - max(saved_s, 0.0)
        assign_losses((core, task, job, run), eased, fall, costs.ops[row + LEFT], left)
    costs.ops[row + WHOLE].time_s = fixed_s + body_s
    assign_losses((core, task, job, run), supply, fall, costs.ops[row + WHOLE], whole)
    return early_bytes


@lean
def _race(bench: Bench, jobs: Table[Job], run: Run, reads: Floats, best_s: float) -> tuple[int, float]:
    """The candidate that beats `best_s` by most, or ABSENT, and the best time."""
    best = ABSENT
    for index in range(CANDIDATES):
        job = jobs[index]
        if job.estimate_s >= best_s * (CLEARLY_SLOWER if index < ALWAYS_RUN else MAYBE_FASTER):
            break
        run_job(bench, job, run, reads)
        score_s = score_seconds(bench.core, bench.memories, bench.task, job, bench.path, run.time_s)
        if score_s < best_s:
            best, best_s = index, score_s
    return best, best_s


@lean
def _rerun(bench: Bench, job: Job, run: Run, reads: Floats, book: Book) -> None:
    """Runs the chosen job, with the last cache's misses counted."""
    last = bench.core.caches - 1
    bench.wave.counted = last >= 0 and can_follow(bench.memories[last], job)
    if bench.wave.counted:
        follow_panels(bench.memories[last], job, bench.path, book, bench.core.cores)
    run_job(bench, job, run, reads)
    bench.wave.counted = False


@kernel
def cost_tiled_ops(hardware: Hardware, ops: Ops, scratch: Scratch, costs: Costs, again: int) -> int:
    """Chooses a candidate for each op, and costs it. Returns an op that has none, or ABSENT.

    Unless `again` is ABSENT, only that op is run, with the choice that it has, and through every step.
    """
    units, chooses = len(hardware.cores), again == ABSENT
    for op in range(max(again, 0), len(ops.tasks) if chooses else again + 1):
        choice, run, best_s = ops.choices[op], ops.runs[op], math.inf
        choice.unit, choice.rough_cache = ABSENT if chooses else choice.unit, ABSENT
        if ops.tasks[op][0].kind > VECTOR:
            continue
        take_route(ops.routes[op], scratch.paths[0])
        memories = hardware.strided if ops.tasks[op][0].kind == MATMUL else hardware.memories
        for turn in range(0 if chooses else units, units + 1):  # each unit's race, and then the winner
            unit = turn if turn < units else choice.unit
            if unit == ABSENT:
                return op
            jobs = ops.candidates[op * units + unit]
            bench = Bench(
                hardware.cores[unit], memories, ops.tasks[op][unit], scratch.paths[0], scratch.waves[0],
                scratch.cores, scratch.marks, scratch.book.missed, scratch.measured, scratch.events, chooses,
            )  # fmt: skip
            if turn < units:
                best, best_s = _race(bench, jobs, run, ops.reads[op], best_s)
                if best != ABSENT:
                    choice.unit, choice.candidate = unit, best
            else:
                _rerun(bench, jobs[choice.candidate], run, ops.reads[op], scratch.book)
                choice.prefetch_bytes = _cost(bench, jobs[choice.candidate], run, scratch, costs, op * FORMS)
                choice.rough_cache = rough_cache(bench.core, memories, jobs[choice.candidate])
    return ABSENT
