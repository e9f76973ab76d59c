"""A quick guess at a job's time, good enough to pick the few that the engine then runs."""

from typing import NamedTuple

from ...chip.hardware import Core, Memory
from ...jit import lean
from ...records import Table
from .locality import find_misses, order_tiles, step_reads
from .queues import (
    find_stores,
    load_latency,
    queue_seconds,
    reduce_seconds,
    step_pace,
    store_latency,
    takes_stores,
)
from .records import HELD, A, B, Job, Path, Task
from .throttling import Load, burst_limit_w, throttle

# Between plans of nearly equal time, the one that moves fewer bytes and pads less uses less energy.
THRIFT, DRAM_THRIFT = 0.005, 0.015
OFF_MENU = 0.02  # of its time, that a tile must gain to be cut smaller than the library's kernel


@lean
def step_seconds(job: Job) -> float:
    return job.unit_s + max(job.vector_s - job.overlap_s, 0.0)


@lean
def core_seconds(job: Job) -> float:
    """No run of the job is shorter than this."""
    steps_s = max(job.tile_setup_s + job.steps * step_seconds(job), job.steps * job.port_s)
    return job.waves * max(steps_s, job.tile_vector_s, job.tile_store_s)


@lean
def score_seconds(
    core: Core, memories: Table[Memory], task: Task, job: Job, path: Path, time_s: float
) -> float:
    """What jobs are ranked by: their time under the power limit, when `path` has all that they read."""
    steps = job.work_share * job.tiles * job.steps
    stage_bytes = (
        job.stage_s * core.stage_bytes_per_s
        + job.load_bytes
        + job.sum_bytes * (job.accumulators == core.stage)
    )
    on_die_j = steps * (job.padded_macs * task.mac_j + stage_bytes * core.stage_j_per_byte)
    off_die_j = dram_s = memory_s = 0.0
    clocked_s = core_seconds(job)
    for level in range(len(memories)):
        memory, size_bytes = memories[level], path.reads[level] + path.stored[level] * job.tiles
        busy_s = size_bytes / memory.bytes_per_s
        memory_s += busy_s
        if memory.is_dram:
            off_die_j, dram_s = off_die_j + size_bytes * memory.j_per_byte, max(dram_s, busy_s)
        else:
            on_die_j, clocked_s = on_die_j + size_bytes * memory.j_per_byte, max(clocked_s, busy_s)
    waste_s = THRIFT * (memory_s + job.waves * job.steps * (job.matrix_s + job.port_s)) + DRAM_THRIFT * dram_s
    whole_s = time_s + core.launch_s
    waste_s += OFF_MENU * whole_s * (job.covered[A] * job.covered[B] > 1.0)
    job.unthrottled_s = whole_s + waste_s
    if on_die_j + off_die_j > (core.limit_w - core.idle_w[0]) * whole_s:
        load = Load(whole_s, on_die_j, off_die_j, (clocked_s,), (max(dram_s - clocked_s, 0.0),))
        whole_s = throttle(core, load, burst_limit_w(core, whole_s)).time_s
    return whole_s + waste_s


@lean
def preload_seconds(core: Core, memories: Table[Memory], job: Job, path: Path) -> float:
    """To copy in the weights that the library wants before the first step."""
    time_s = 0.0
    for level in range(len(memories) if job.preload_bytes else 0):
        rate = min(memories[level].bytes_per_s, core.port_bytes_per_s * core.cores)
        time_s = max(time_s, job.preload_bytes * path.route[HELD, B, level] / rate)
    return time_s


class Wave(NamedTuple):
    """What the memories make of one step of all a wave's cores."""

    turn_s: float  # of the busiest
    latency_s: float
    transfer_s: float  # of one core. Cores that take turns at a memory each wait only for their own


@lean
def _wave(core: Core, memories: Table[Memory], job: Job, path: Path, tiles: int, storing: int) -> Wave:
    """`path` has the reads of a full wave. The stores of the wave before drain across it."""
    turn_s = 0.0
    for level in range(len(memories)):
        byte_s = queue_seconds(core, memories[level], 1.0, job.active)
        write_bytes = path.stored[level] * memories[level].write_cost / job.steps
        write_bytes *= storing if takes_stores(memories, level) else tiles
        turn_s = max(turn_s, byte_s * (path.reads[level] * tiles / job.active + write_bytes))
    latency_s = load_latency(core, memories, job, path.reads, job.active)
    return Wave(
        turn_s, latency_s, max(job.port_s, job.transfers * latency_s / core.in_flight, turn_s / tiles)
    )


@lean
def _step_seconds(job: Job, wave: Wave) -> float:
    round_trip_s = job.unit_s + wave.latency_s + wave.transfer_s
    paced_s = step_pace(job, wave.turn_s, wave.latency_s)
    return max(step_seconds(job), wave.transfer_s, paced_s, round_trip_s / job.depth)


@lean
def _wave_seconds(job: Job, wave: Wave) -> float:
    step_s, each_s = step_seconds(job), _step_seconds(job, wave)
    epilogue_s = max(job.tile_vector_s, job.tile_store_s)
    round_trip_s, own_s = job.unit_s + wave.latency_s + wave.transfer_s, job.tile_setup_s + job.steps * step_s
    steps_s = max(job.steps * each_s, own_s)
    if job.is_block:
        return steps_s + max(
            job.tile_setup_s + round_trip_s + job.fill_s + job.vector_s + epilogue_s - each_s, 0.0
        )
    if job.steps > job.depth:  # its first steps are loaded while it waits for accumulators, but not the rest
        own_s = max(own_s, step_s + round_trip_s + (job.steps - job.depth - 1) * each_s)
    return max(steps_s, epilogue_s, (own_s + epilogue_s + job.fill_s) / job.accumulator_sets)


@lean
def _last_seconds(core: Core, memories: Table[Memory], job: Job, path: Path, wave: Wave) -> float:
    """From the arrival of the last step's data. The first cores' stores begin while the last still work."""
    tiles, step_s = job.tiles - (job.waves - 1) * core.cores, job.unit_s + job.vector_s + job.fill_s
    end_s = max(job.tile_vector_s, job.tile_store_s)
    head_start_s = min(wave.turn_s * (1.0 - 1.0 / tiles), wave.latency_s + step_s)
    for level in range(len(memories)):
        size_bytes = path.stored[level] * memories[level].write_cost * tiles * takes_stores(memories, level)
        end_s = max(end_s, queue_seconds(core, memories[level], size_bytes, job.active) - head_start_s)
    return step_s + end_s


@lean
def estimate(core: Core, memories: Table[Memory], task: Task, job: Job, path: Path) -> float:
    """Of the first wave, which finds the caches cold; the mean one; and the last, which may be short."""
    order_tiles(core, memories, task, job)
    find_misses(core, memories, task, job, path)
    find_stores(memories, job, path)
    job.reduce_s = reduce_seconds(core, memories, task, job, path)
    step_reads(core, memories, job, path, 0, job.active)
    wave, later, busy_s = _wave(core, memories, job, path, job.active, 0), job.tiles - job.active, 0.0
    latency_s, time_s = wave.latency_s, max(wave.transfer_s, wave.turn_s) + job.tile_setup_s * job.is_block
    time_s += (job.steps - 1) * _step_seconds(job, wave)
    for level in range(len(memories)):
        path.first_reads[level] = path.reads[level]
    if later:
        step_reads(core, memories, job, path, job.active, job.tiles)
        for level in range(len(memories)):
            path.reads[level] *= job.active / later
        if job.waves > 2:
            time_s += (job.waves - 2) * _wave_seconds(
                job, _wave(core, memories, job, path, job.active, job.active)
            )
        wave = _wave(core, memories, job, path, later - (job.waves - 2) * job.active, job.active)
        time_s += _wave_seconds(job, wave)
    for level in range(len(memories)):
        path.reads[level] = (path.first_reads[level] + path.reads[level] * later / job.active) * job.steps
        size_bytes = path.reads[level] + path.stored[level] * memories[level].write_cost * job.tiles
        busy_s = max(busy_s, queue_seconds(core, memories[level], size_bytes, job.active))
    time_s = latency_s + max(time_s + _last_seconds(core, memories, job, path, wave), busy_s)
    time_s += preload_seconds(core, memories, job, path) + store_latency(core, memories, path) + job.reduce_s
    return score_seconds(core, memories, task, job, path, time_s)
