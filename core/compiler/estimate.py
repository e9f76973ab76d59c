"""A quick guess at a job's time, good enough to pick the few that the engine then runs."""

import math

from ..jit import lean
from .heat import throttled_seconds
from .locality import load_latency, miss_table, queue_seconds, step_pace, step_reads
from .records import A, B, Record, Table
from .reduction import reduce_seconds, store_share
from .systolic import ceil_div

# Between plans of nearly equal time, the one that moves fewer bytes and pads less uses less energy.
THRIFT = 0.01
CACHE_SHARE = 1 / 3  # of a cache, that one operand can count on keeping


@lean
def order_tiles(machine: Record, memories: Table, job: Record) -> None:
    """Picks the loop order: a wave as square as it can be in bytes, or taller if that spares re-reading B."""
    a_bytes, b_bytes = job.block_bytes[A] * job.steps, job.block_bytes[B] * job.steps
    if job.tiles_n == 1 or a_bytes == 0.0:
        job.group_rows = job.tiles_m
        return
    rows = max(math.sqrt(machine.cores * b_bytes / a_bytes), machine.cores / job.tiles_n, 1.0)
    if machine.chain > 1:
        room = memories[machine.chain - 2].capacity_bytes * CACHE_SHARE
        if b_bytes * job.tiles_n > room:
            rows = max(rows, min(room / a_bytes, 4.0 * max(rows, 4.0)))
    job.group_rows = ceil_div(job.tiles_m, max(round(job.tiles_m / rows), 1))


@lean
def _step_seconds(job: Record) -> float:
    return job.unit_s + max(job.vector_s - job.overlap_s, 0.0)


@lean
def core_seconds(job: Record) -> float:
    """No run of the job is shorter than this."""
    steps_s = max(job.tile_setup_s + job.steps * _step_seconds(job), job.steps * job.port_s)
    return job.waves * max(steps_s, job.tile_vector_s, job.tile_store_s)


@lean
def waste_seconds(job: Record, memory_s: float) -> float:
    """The tie-breaker that is added to a plan's time."""
    return THRIFT * (memory_s + job.waves * job.steps * (job.matrix_s + job.port_s))


@lean
def estimate(
    machine: Record, memories: Table, task: Record, job: Record, route: Table, misses: Table, reads: Table
) -> float:
    order_tiles(machine, memories, job)
    miss_table(machine, memories, job, route, misses)
    step_reads(machine, job, route, misses, 0, job.tiles, reads)
    job.reduce_s = reduce_seconds(machine, memories, task, job, route)
    active = min(machine.cores, job.tiles)
    read_s = write_s = busy_s = 0.0  # for one tile, at the busiest memory
    memory_j = 0.0
    for level in range(len(memories)):
        stored = job.tile_store_bytes * store_share(machine, memories, job, route, level)
        memory_j += (reads[level] * job.steps + stored * job.tiles) * memories[level].j_per_byte
        stored *= memories[level].write_cost
        level_read_s = queue_seconds(machine, memories[level], reads[level] * job.steps / job.tiles, active)
        level_write_s = queue_seconds(machine, memories[level], stored, active)
        read_s, busy_s = max(read_s, level_read_s), max(busy_s, level_read_s + level_write_s)
        if level == 0 or level >= machine.chain:
            write_s = max(write_s, level_write_s)
        reads[level] *= active / job.tiles
    latency_s = load_latency(machine, memories, job, active, reads)
    port_s = max(job.port_s, job.transfers * latency_s / machine.in_flight)
    step_s = _step_seconds(job)
    epilogue_s = max(job.tile_vector_s, job.tile_store_s)

    total_s = job.reduce_s + latency_s + max(port_s, read_s * active / job.steps)
    last = job.tiles - (job.waves - 1) * machine.cores
    for waves, tiles in ((job.waves - 1, machine.cores), (1, last)):
        # Cores that take turns at a memory each wait only for their own transfer.
        round_trip_s = step_s + latency_s + max(port_s, read_s / job.steps)
        pace_s = step_pace(job, read_s * tiles / job.steps, latency_s)
        steps_s = job.steps * max(step_s, port_s, pace_s, round_trip_s / job.depth)
        wave_s = max(steps_s, epilogue_s, (steps_s + epilogue_s) / job.accumulator_sets)
        if job.is_block:
            wave_s = max(steps_s, read_s * tiles) + job.tile_setup_s + latency_s + step_s + epilogue_s
        total_s += waves * max(wave_s, busy_s * tiles)
    # The last wave's first load is already counted, and nothing hides its last step or its stores.
    hidden_s = max(wave_s, busy_s * last) - max(steps_s, read_s * last)
    total_s -= hidden_s + max(steps_s, read_s * last) / job.steps - step_s - job.tile_setup_s
    total_s += max(epilogue_s, write_s * last)
    return throttled_seconds(machine, task, job, total_s, memory_j) + waste_seconds(job, busy_s * job.tiles)
