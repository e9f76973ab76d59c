"""Runs one job, wave by wave, through the caches and the pipeline.

The exact mode follows every core through every step. Otherwise two cores stand for all, traffic comes
from `compiler.locality`, and both steps and waves are extrapolated once they are steady.
"""

import numpy as np

from ..compiler.locality import (
    MISS_KINDS,
    is_entry,
    load_latency,
    miss_table,
    queue_seconds,
    step_pace,
    step_reads,
    store_latency,
)
from ..compiler.records import EXTRA, B, Record, Table, record
from ..compiler.reduction import store_share
from ..compiler.systolic import ceil_div
from ..jit import inner, lean
from .pipeline import (
    BUFFERS,
    LOAD_EVENT,
    PORT,
    STORE,
    UNIT,
    finish_tile,
    mark,
    note,
    repeat_since_mark,
    start_block,
    step,
)
from .stacks import new_stacks, walk_step

# An op's time is reported in these segments.
LAUNCH, LEAD_IN, FIRST_WAVE, MIDDLE_WAVES, LAST_WAVE, DRAIN = range(6)
SEGMENTS = 6
FEW_WAVES = 16  # up to here, each wave has its own traffic; beyond, runs of waves share their mean

RUN = record("", "time_s vector_wait_s latency_s", segment_s=SEGMENTS, segment_tiles=SEGMENTS)


@lean
def _span_end(machine: Record, job: Record, wave: int) -> int:
    """Waves are alike except for the first, the first group of rows, the last group and the last wave."""
    if job.waves <= FEW_WAVES or wave == 0 or wave == job.waves - 1:
        return wave + 1
    end = job.waves - 1
    if job.slabs == 1:
        group = job.group_rows * job.tiles_n
        for edge in ((job.tiles - 1) // group * group // machine.cores, ceil_div(group, machine.cores)):
            if wave < edge < end:
                end = edge
    return end


@lean
def _preload(
    machine: Record, memories: Table, job: Record, route: Table, reads: Table, events: Table
) -> float:
    """Copies in the weights that the compiler wants before the first step. Returns how long that takes."""
    time_s = 0.0
    for level in range(len(memories)):
        reads[level] = job.preload_bytes * route[B, level]
        rate = min(memories[level].bytes_per_s, machine.port_bytes_per_s * machine.cores)
        time_s = max(time_s, reads[level] / rate)
    note(events, LOAD_EVENT, 0.0, time_s, 0)
    return time_s


@lean
def _time_opening(
    machine: Record, memories: Table, job: Record, route: Table, active: int, writes: Table, opening_s: Table
) -> None:
    """A core's turn at each memory between two attention blocks: results out, and queries in."""
    for level in range(len(memories)):
        size_bytes = (job.request_bytes[EXTRA] * route[EXTRA, level] + writes[level] / active) * job.steps
        opening_s[level] = queue_seconds(machine, memories[level], size_bytes, active)


@lean
def _drained(
    machine: Record, memories: Table, queues: Table, stored: Table, active: int, began: float
) -> float:
    """When the memories have taken the last wave's stores, which have no next wave to drain across."""
    end_s = 0.0
    for level in range(len(memories)):
        if is_entry(machine, memories, level):
            drain_s = queue_seconds(machine, memories[level], stored[level] * active, active)
            end_s = max(end_s, max(queues[level], began) + drain_s)
    return end_s


@lean
def _ends_to_lengths(segment_s: Table) -> None:
    reached_s = 0.0
    for segment in range(SEGMENTS):
        segment_s[segment] = max(segment_s[segment] - reached_s, 0.0)
        reached_s += segment_s[segment]


@inner
def run_job(
    machine: Record,
    memories: Table,
    job: Record,
    route: Table,
    exact: bool,
    run: Record,
    reads: Table,
    events: Table,
) -> None:
    """Fills in `run`, and `reads`: segments x memories. With room for `events`, stops once that is full."""
    levels, recording = len(memories), len(events) > 1
    followed = min(machine.cores if exact else 2, machine.cores, job.tiles)
    cores = np.zeros((followed, BUFFERS + job.depth + job.accumulator_sets))
    work = np.zeros((8, levels + 2))
    queues, service_s, asked, stored = work[0, :levels], work[1, :levels], work[2, :levels], work[3, :levels]
    writes, opening_s, step_marks, wave_marks = work[4, :levels], work[5, :levels], work[6], work[7]
    misses = np.zeros((max(machine.chain, 1), MISS_KINDS))
    miss_table(machine, memories, job, route, misses)
    stacks = new_stacks(machine, memories, job, max(machine.chain - 1, 0) if exact else 0)
    for level in range(levels):
        stored[level] = job.tile_store_bytes * store_share(machine, memories, job, route, level)
        stored[level] *= memories[level].write_cost
    reads[:] = 0.0
    run.segment_s[:] = 0.0
    run.segment_tiles[:] = 0.0

    cores[:, PORT] = _preload(machine, memories, job, route, reads[LEAD_IN], events)

    shortcut = not (exact or recording)
    round_steps = max(job.depth, 2)
    round_waves = max(job.accumulator_sets, ceil_div(job.depth, job.steps))
    warm_waves = max(2, round_waves + ceil_div(job.depth, job.steps))
    wave = buffer = accumulator = previous = active = 0
    waited_s = latency_sum_s = latency_s = port_s = pace_s = began = lead_s = marked_wait_s = 0.0
    while wave < job.waves:
        start, end = wave, wave + 1 if exact else _span_end(machine, job, wave)
        active = min(machine.cores, job.tiles - wave * machine.cores)
        followed = min(followed, active)
        segment = LAST_WAVE if end == job.waves else FIRST_WAVE if wave == 0 else MIDDLE_WAVES
        run.segment_tiles[segment] += active * (end - start)
        for level in range(levels):  # the stores of the wave before drain across this one
            tiles = previous if is_entry(machine, memories, level) else active
            writes[level] = stored[level] * tiles / job.steps
        previous = active
        if not exact:
            first = start * machine.cores
            step_reads(machine, job, route, misses, first, first + active * (end - start), asked)
            for level in range(levels):
                reads[segment, level] += asked[level] * job.steps
                asked[level] /= end - start
        while wave < end:
            if wave - start == warm_waves:
                mark(cores, followed - 1, queues, wave_marks)
                marked_wait_s = waited_s
            events[0, 1] = wave * machine.cores
            round_wait_s = 0.0
            if job.is_block:
                _time_opening(machine, memories, job, route, active, writes, opening_s)
                start_block(job, cores, followed, active - followed, queues, opening_s)
            for index in range(job.steps):
                if exact:
                    walk_step(machine, memories, job, route, stacks, wave, index, asked)
                    for level in range(levels):
                        reads[segment, level] += asked[level]
                if exact or (index == 0 and wave == start):
                    latency_s = load_latency(machine, memories, job, active, asked)
                    port_s = max(job.port_s, job.transfers * latency_s / machine.in_flight)
                    for level in range(levels):
                        size_bytes = (asked[level] + writes[level]) / active
                        service_s[level] = queue_seconds(machine, memories[level], size_bytes, active)
                        service_s[level] = max(service_s[level] - opening_s[level] / job.steps, 0.0)
                    pace_s = step_pace(job, max(service_s) * active, latency_s)
                    latency_sum_s += latency_s * (1.0 if exact else float(job.steps) * (end - start))
                if index == 2 * round_steps:
                    mark(cores, followed - 1, queues, step_marks)
                    round_wait_s = waited_s
                waited_s += step(
                    job, cores, followed, active - followed, queues, service_s, port_s, pace_s, latency_s,
                    buffer, -1 if index else accumulator, events,
                )  # fmt: skip
                buffer = buffer + 1 if buffer + 1 < job.depth else 0
                if wave == 0 and index == 0:
                    lead_s = cores[0, UNIT] - job.unit_s
                if shortcut and index + 1 == 3 * round_steps:
                    rounds = (job.steps - index - 1) / round_steps
                    repeat_since_mark(cores, followed - 1, queues, step_marks, rounds)
                    waited_s += (waited_s - round_wait_s) * rounds
                    break
                if recording and events[0, 0] + 1 >= len(events):
                    return
            began = finish_tile(job, cores, followed, accumulator, events)
            accumulator = (accumulator + 1) % job.accumulator_sets
            wave += 1
            if shortcut and wave - start == warm_waves + round_waves:
                rounds = (end - wave) / round_waves
                repeat_since_mark(cores, followed - 1, queues, wave_marks, rounds)
                waited_s += (waited_s - marked_wait_s) * rounds
                wave = end
        run.segment_s[segment] = cores[followed - 1, UNIT]

    end_s = max(max(cores[:, STORE]), _drained(machine, memories, queues, stored, active, began))
    run.time_s = end_s + store_latency(machine, memories, route) + job.reduce_s
    run.vector_wait_s = waited_s + job.tile_vector_s + job.vector_s
    run.latency_s = latency_sum_s / job.steps / job.waves
    run.segment_s[LEAD_IN], run.segment_s[DRAIN] = lead_s, run.time_s
    _ends_to_lengths(run.segment_s)
