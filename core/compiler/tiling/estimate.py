"""A quick guess at a job's time, good enough to pick the few that the engine then runs."""

from ...jit import lean
from ...records import Table
from .hardware import Core, Memory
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
from .records import HELD, B, Job, Path, Task
from .throttling import Load, burst_limit_w, throttle

# Between plans of nearly equal time, the one that moves fewer bytes and pads less uses less energy.
THRIFT, DRAM_THRIFT = 0.005, 0.015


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
    stage_bytes = job.stage_s * core.stage_bytes_per_s + job.load_bytes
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
    whole_s = time_s + core.launch_s
    if on_die_j + off_die_j > (core.limit_w - core.idle_w[0]) * whole_s:
        load = Load(whole_s, on_die_j, off_die_j, (clocked_s,), (max(dram_s - clocked_s, 0.0),))
        whole_s = throttle(core, load, burst_limit_w(core, whole_s)).time_s
    waste_s = memory_s + job.waves * job.steps * (job.matrix_s + job.port_s)
    return whole_s + THRIFT * waste_s + DRAM_THRIFT * dram_s


@lean
def preload_seconds(core: Core, memories: Table[Memory], job: Job, path: Path) -> float:
    """To copy in the weights that the library wants before the first step."""
    time_s = 0.0
    for level in range(len(memories) if job.preload_bytes else 0):
        rate = min(memories[level].bytes_per_s, core.port_bytes_per_s * core.cores)
        time_s = max(time_s, job.preload_bytes * path.route[HELD, B, level] / rate)
    return time_s


@lean
def _waves_seconds(core: Core, job: Job, tile_s: tuple[float, float, float], latency_s: float) -> float:
    """`tile_s` has one tile's turn at the busiest memory: to read, to write, and to do both."""
    read_s, write_s, busy_s = tile_s
    port_s = max(job.port_s, job.transfers * latency_s / core.in_flight)
    step_s, epilogue_s = step_seconds(job), max(job.tile_vector_s, job.tile_store_s)
    # Cores that take turns at a memory each wait only for their own transfer.
    round_trip_s = job.unit_s + latency_s + max(port_s, read_s / job.steps)
    last = job.tiles - (job.waves - 1) * core.cores
    first_load_s = latency_s + max(port_s, read_s * job.active / job.steps)
    total_s = wave_s = each_s = 0.0
    for waves, tiles in ((job.waves - 1, core.cores), (1, last)):
        turn_s = (busy_s if job.waves > 1 else read_s) * tiles / job.steps
        each_s = max(step_s, port_s, step_pace(job, turn_s, latency_s), round_trip_s / job.depth)
        steps_s = max(job.steps * each_s, job.tile_setup_s + job.steps * step_s)
        wave_s = max(steps_s, epilogue_s, (steps_s + epilogue_s + job.fill_s) / job.accumulator_sets)
        if job.is_block:
            opening_s = job.tile_setup_s + latency_s + max(port_s, read_s / job.steps) + job.fill_s
            wave_s = max(steps_s - each_s + opening_s + job.unit_s + job.vector_s + epilogue_s, steps_s)
        total_s += waves * wave_s
    # The last wave's first load is counted with the first wave's, and nothing hides its last step or stores.
    last_s = (
        job.tile_setup_s * (job.is_block or job.waves > 1)
        + (job.steps - 1) * each_s
        + job.unit_s
        + job.vector_s
        + job.fill_s
    )
    return first_load_s + total_s - wave_s + last_s + max(epilogue_s, write_s * last)


@lean
def estimate(core: Core, memories: Table[Memory], task: Task, job: Job, path: Path) -> float:
    order_tiles(core, memories, task, job)
    find_misses(core, memories, task, job, path)
    find_stores(memories, job, path)
    step_reads(core, memories, job, path, 0, job.tiles)
    job.reduce_s = reduce_seconds(core, memories, task, job, path)
    read_s = write_s = busy_s = 0.0
    for level in range(len(memories)):
        byte_s = queue_seconds(core, memories[level], 1.0, job.active)
        level_read_s = byte_s * path.reads[level] * job.steps / job.tiles
        level_write_s = byte_s * path.stored[level] * memories[level].write_cost
        read_s, busy_s = max(read_s, level_read_s), max(busy_s, level_read_s + level_write_s)
        write_s = max(write_s, level_write_s if takes_stores(memories, level) else 0.0)
        path.reads[level] *= job.active / job.tiles
    latency_s = load_latency(core, memories, job, path.reads, job.active)
    for level in range(len(memories)):
        path.reads[level] *= job.steps * job.tiles / job.active
    time_s = max(
        _waves_seconds(core, job, (read_s, write_s, busy_s), latency_s), busy_s * job.tiles + latency_s
    )
    time_s += preload_seconds(core, memories, job, path) + store_latency(core, memories, path) + job.reduce_s
    return score_seconds(core, memories, task, job, path, time_s)
