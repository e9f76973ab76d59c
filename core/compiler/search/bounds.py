"""Times that an op, or an output tile, cannot beat. They let the search pass over most tiles."""

import math

from ...chip.hardware import ACCUMULATOR_BYTES, Core, Memory
from ...jit import lean
from ...records import Table
from ..tiling.estimate import DRAM_THRIFT, THRIFT
from ..tiling.queues import store_latency
from ..tiling.records import EXTRA, FIRST, HELD, OUT, A, B, Job, Path, Task
from ..tiling.space import USABLE_REGISTERS
from ..tiling.systolic import ceil_div, product


@lean
def floor_seconds(core: Core, memories: Table[Memory], task: Task, path: Path) -> float:
    """Of any tiling, without the launch: the products at the sustained rate, or each byte moved once."""
    cells = float(core.cores) * core.units * core.rows * core.cols
    floor_s = task.useful_macs / (cells * task.rate * core.clock_hz * task.efficiency)
    for level in range(len(memories)):
        size_bytes = 0.0
        for operand in (A, B, EXTRA, OUT):
            size_bytes += task.size_bytes[operand] * path.route[FIRST, operand, level]
        busy_s = size_bytes / memories[level].bytes_per_s
        floor_s = max(floor_s, busy_s * (1.0 + DRAM_THRIFT * memories[level].is_dram))
    return floor_s


@lean
def ends_seconds(core: Core, memories: Table[Memory], path: Path) -> float:
    """The launch, and the trips of the first load and the last store."""
    load_s = 0.0
    for level in range(len(memories)):
        share = min(path.route[FIRST, A, level], path.route[FIRST, B, level])
        load_s = max(load_s, share * (core.startup_s + memories[level].latency_s))
    return core.launch_s + load_s + store_latency(core, memories, path)


@lean
def has_room_for_sums(core: Core, task: Task, job: Job) -> bool:
    tmem_bytes = core.tmem_lanes * core.tmem_columns * ACCUMULATOR_BYTES
    room_bytes = max(task.budget_bytes, core.register_bytes * USABLE_REGISTERS, tmem_bytes)
    return job.tile_m * job.tile_n * ACCUMULATOR_BYTES <= room_bytes


@lean
def asked_seconds(core: Core, memories: Table[Memory], task: Task, job: Job, path: Path) -> float:
    """Of the nearest memory, which every request of a product's tiles reaches unless they are staged."""
    if not len(memories) or task.staging_bytes:
        return 0.0
    a_bytes = task.size_bytes[A] * task.a_repeats * job.tiles_n * path.route[HELD, A, 0]
    b_bytes = task.size_bytes[B] * job.tiles_m * path.route[HELD, B, 0]
    # A cluster of cores shares reads, along its rows and down its columns, at best in the ideal proportion.
    asked_bytes = (a_bytes + b_bytes) / core.multicast
    asked_bytes = max(asked_bytes, 2.0 * math.sqrt(a_bytes * b_bytes / core.multicast))
    stored_bytes = task.size_bytes[OUT] * path.route[FIRST, OUT, 0] * memories[0].write_cost
    return (asked_bytes + stored_bytes) / memories[0].bytes_per_s


@lean
def tile_seconds(core: Core, task: Task, job: Job, memory_s: float) -> float:
    """Of a product whose tiles are counted, whatever its steps, if the memories take `memory_s`."""
    m, n, tiles, waves = job.kernel_m, job.kernel_n, job.tiles, job.waves
    busy_cycles, _, a_reads, b_reads = product(core, (m, n, ceil_div(task.k, job.split)), job.pack, task.rate)
    matrix_s = busy_cycles / core.clock_hz
    stage_s = (a_reads * task.a_element_bytes + b_reads * task.b_element_bytes) / core.stage_bytes_per_s
    load_bytes = task.size_bytes[A] * task.a_repeats * (job.tiles_n - task.local[A]) * job.covered[A]
    load_bytes += task.size_bytes[B] * (job.tiles_m - task.local[B]) * job.covered[B]
    port_s = load_bytes / tiles / core.port_bytes_per_s
    out_bytes, reduce_s = task.size_bytes[OUT] * (1.0 - task.local[OUT]), 0.0
    if job.split > 1:
        out_bytes *= job.split * ACCUMULATOR_BYTES / task.out_element_bytes
        reduce_s = core.split_s + out_bytes / core.port_bytes_per_s / core.cores
    steps_s = max(matrix_s / task.efficiency, stage_s, port_s)
    store_s = out_bytes * job.covered[A] * job.covered[B] / tiles / core.store_bytes_per_s
    cores_s = (waves - 1) * max(steps_s, store_s) + steps_s + store_s
    return max(cores_s, memory_s) + reduce_s + THRIFT * waves * (matrix_s + port_s)
