"""Runs one job, wave by wave, through the memories and the pipeline.

An exact run follows every core through every step. Otherwise two cores stand for all, and both steps and
waves are extrapolated once they are steady.
"""

from typing import Annotated, NamedTuple

from ...chip.hardware import Core, Memory
from ...compiler.tiling.estimate import preload_seconds
from ...compiler.tiling.locality import find_misses, step_reads
from ...compiler.tiling.queues import (
    find_stores,
    load_latency,
    queue_seconds,
    step_pace,
    store_latency,
    takes_stores,
)
from ...compiler.tiling.records import EXTRA, FIRST, B, Job, Path, Task
from ...compiler.tiling.systolic import ceil_div
from ...jit import lean
from ...records import Floats, Table
from .pipeline import (
    LOAD,
    CoreState,
    Event,
    Mark,
    Wave,
    finish_tile,
    note,
    repeat_since,
    set_mark,
    shift,
    start_block,
    step,
)

# An op's time is shown in these segments.
LAUNCHING, LEAD_IN, FIRST_WAVE, MIDDLE_WAVES, LAST_WAVE, DRAIN = range(6)
SEGMENTS = 6
FEW_WAVES = 8  # up to here, each wave has its own traffic; beyond, runs of waves share their mean


class Run:
    """What came of running a job, without its launch."""

    time_s: float
    vector_wait_s: float
    preload_s: float
    transfer_s: float  # how long the matrix units' steps and the transfers would take with no latency
    staged_bytes: float
    segment_s: Annotated[Floats, SEGMENTS]  # when each ends
    segment_tiles: Annotated[Floats, SEGMENTS]


class Bench(NamedTuple):
    """What a job is run on, and with."""

    core: Core
    memories: Table[Memory]
    task: Task
    path: Path
    wave: Wave
    cores: Table[CoreState]  # as many as are followed
    marks: Table[Mark]  # for steps, and for waves
    missed: Floats  # waves x operands: panels that the last cache had lost, if `wave.counted`
    measured: Floats  # waves x memories: the reads that got past caches, in an exact run; or no rows
    events: Table[Event]  # with any room here, the run stops once that is full
    extrapolates: bool


@lean
def _span_end(job: Job, wave: int) -> int:
    """Waves are alike except for the first, the first group of rows, the last group and the last wave."""
    if job.waves <= FEW_WAVES or wave == 0 or wave == job.waves - 1:
        return wave + 1
    end = job.waves - 1
    if job.slabs == 1:
        group = job.group_rows * job.tiles_n
        for edge in ((job.tiles - 1) // group * group // job.active, ceil_div(group, job.active)):
            if wave < edge < end:
                end = edge
    return end


@lean
def _find_reads(bench: Bench, job: Job, start: int, end: int) -> None:
    """Fills in the path's reads, for one step of the mean wave of a span."""
    path = bench.path
    for operand in range(2 if bench.wave.counted else 0):
        path.missed_panels[operand] = 0.0
        for wave in range(start, end):
            path.missed_panels[operand] += bench.missed[wave, operand]
    step_reads(bench.core, bench.memories, job, path, start * job.active, min(end * job.active, job.tiles))
    for level in range(len(bench.memories)):
        if len(bench.measured) and bench.memories[level].behind > 0:
            path.reads[level] = 0.0
            for wave in range(start, end):
                path.reads[level] += bench.measured[wave, level] / job.steps
        path.reads[level] /= end - start


@lean
def _set_turns(bench: Bench, job: Job, active: int, storing: int) -> float:
    """Sets the wave's queues and pace; `storing` tiles of the wave before drain across it.

    Returns the time of a step if the transfers had no latency.
    """
    core, path, wave, longest_s = bench.core, bench.path, bench.wave, 0.0
    for level in range(wave.levels):
        memory = bench.memories[level]
        tiles = storing if takes_stores(bench.memories, level) else active
        write_bytes = path.stored[level] * memory.write_cost * tiles / job.steps
        turn_s = queue_seconds(core, memory, path.reads[level] + write_bytes, active) / active
        if job.is_block:  # results leave and queries arrive between blocks, not during their steps
            size_bytes = job.request_bytes[EXTRA] * path.route[FIRST, EXTRA, level] + write_bytes / active
            wave.opening_s[level] = queue_seconds(core, memory, size_bytes * job.steps, active)
            turn_s = max(turn_s - wave.opening_s[level] / job.steps, 0.0)
        wave.turn_s[level], longest_s = turn_s, max(longest_s, turn_s)
    wave.latency_s = load_latency(core, bench.memories, job, path.reads, active)
    wave.port_s = max(job.port_s, job.transfers * wave.latency_s / core.in_flight)
    wave.pace_s = step_pace(job, longest_s * active, wave.latency_s)
    own_s = job.unit_s + max(job.port_s, longest_s) if job.depth == 1 else max(job.unit_s, job.port_s)
    return max(own_s, longest_s * active)


@lean
def _run_tile(bench: Bench, job: Job, run: Run) -> None:
    wave, cores, round_steps = bench.wave, bench.cores, max(job.depth, 2)
    if job.is_block:
        start_block(job, wave, cores)
    for index in range(job.steps):
        if index == 2 * round_steps:
            set_mark(wave, cores[wave.followed - 1], bench.marks[0])
        step(job, wave, cores, index == 0, bench.events)
        if index == 0 and wave.tile == 0:
            run.segment_s[LEAD_IN] = cores[0].unit_s - job.unit_s
        if bench.extrapolates and index + 1 == 3 * round_steps:
            repeat_since(job, wave, cores, bench.marks[0], (job.steps - index - 1) / round_steps)
            break
        if 0 < len(bench.events) == wave.events:
            break
    finish_tile(job, wave, cores, bench.events)


@lean
def _run_span(bench: Bench, job: Job, run: Run, start: int, end: int) -> None:
    wave, waves_in_buffers = bench.wave, ceil_div(job.depth, job.steps)
    round_waves = max(job.accumulator_sets, waves_in_buffers)
    steady = start + max(2, round_waves + waves_in_buffers)
    for number in range(start, end):
        if number == steady:
            set_mark(wave, bench.cores[wave.followed - 1], bench.marks[1])
        wave.tile = number * job.active
        _run_tile(bench, job, run)
        if bench.extrapolates and number + 1 == steady + round_waves:
            repeat_since(job, wave, bench.cores, bench.marks[1], (end - number - 1) / round_waves)
            break
        if 0 < len(bench.events) == wave.events:
            break


@lean
def _end_seconds(bench: Bench, job: Job, active: int) -> float:
    """When the memories have taken the last wave's stores, which have no next wave to drain across."""
    wave, end_s = bench.wave, 0.0
    for number in range(min(len(bench.cores), job.active)):
        end_s = max(end_s, bench.cores[number].store_s)
    for level in range(wave.levels):
        if takes_stores(bench.memories, level):
            memory = bench.memories[level]
            drain_s = queue_seconds(
                bench.core, memory, bench.path.stored[level] * memory.write_cost * active, active
            )
            end_s = max(end_s, max(wave.free_s[level], wave.epilogue_s) + drain_s)
    return end_s + store_latency(bench.core, bench.memories, bench.path)


@lean
def _begin(bench: Bench, job: Job, run: Run, reads: Floats) -> None:
    wave, path = bench.wave, bench.path
    find_misses(bench.core, bench.memories, bench.task, job, path)
    find_stores(bench.memories, job, path)
    wave.levels, wave.followed = len(bench.memories), min(len(bench.cores), job.active)
    wave.tile = wave.buffer = wave.accumulator = wave.events = 0
    wave.vector_wait_s = run.staged_bytes = run.transfer_s = 0.0
    run.preload_s = preload_seconds(bench.core, bench.memories, job, path)
    note(wave, bench.events, LOAD, (0.0, run.preload_s), 0)
    shift(job, wave, bench.cores, 0.0, run.preload_s)
    for segment in range(SEGMENTS):
        run.segment_s[segment] = run.segment_tiles[segment] = 0.0
        for level in range(wave.levels):
            reads[segment, level] = job.preload_bytes * path.route[FIRST, B, level] * (segment == LEAD_IN)


@lean
def run_job(bench: Bench, job: Job, run: Run, reads: Floats) -> None:
    """Fills in `run`, and `reads`: segments x memories. Leaves all the reads in the bench's path too."""
    wave, path = bench.wave, bench.path
    _begin(bench, job, run, reads)
    start = active = 0
    while start < job.waves and not 0 < len(bench.events) == wave.events:
        end = _span_end(job, start) if bench.extrapolates else start + 1
        storing, active = active, min(job.active, job.tiles - start * job.active)
        wave.followed = min(wave.followed, active)
        wave.unseen = active - wave.followed
        _find_reads(bench, job, start, end)
        run.transfer_s += _set_turns(bench, job, active, storing) * job.steps * (end - start)
        _run_span(bench, job, run, start, end)

        segment = LAST_WAVE if end == job.waves else FIRST_WAVE if start == 0 else MIDDLE_WAVES
        run.segment_s[segment] = bench.cores[wave.followed - 1].unit_s
        run.segment_tiles[segment] += active * (end - start)
        run.staged_bytes += path.staged_bytes * job.steps
        for level in range(wave.levels):
            reads[segment, level] += path.reads[level] * job.steps * (end - start)
        start = end
    run.time_s = run.segment_s[DRAIN] = _end_seconds(bench, job, active) + job.reduce_s
    run.vector_wait_s = wave.vector_wait_s + job.tile_vector_s + job.vector_s
    for level in range(wave.levels):
        path.reads[level] = 0.0
        for segment in range(SEGMENTS):
            path.reads[level] += reads[segment, level]
