"""Turns a tile shape into a job: what each step costs, and how many buffers and tiles fit in a core."""

import math

from ..jit import lean
from .records import (
    ACCUMULATOR_BYTES,
    ATTENTION,
    EXTRA,
    IN_REGISTERS,
    IN_SCRATCHPAD,
    IN_TENSOR_MEMORY,
    OUT,
    VECTOR,
    A,
    B,
    Record,
)
from .systolic import ceil_div, fill_cycles, product

MOST_BUFFERS = 8
MOST_RESIDENT = 4
BLOCK_POSITIONS = 128  # in a step of the FlashAttention kernels
USABLE_REGISTERS = 0.75  # addresses, predicates and loop state take the rest
FRAGMENT_DEPTH = 32  # two instructions' worth of K, so that one loads while the other multiplies
SMALLEST_TMEM_COLUMNS = 32  # columns are allocated in powers of two from here (CUTLASS)
SOFTMAX_ALU_OPS = 4.0  # for each score: running maximum, scale and subtract, running sum, conversion
BACKWARD_PRODUCTS = 2.5  # four gradient products and the scores again, against the forward pass's two


@lean
def vector_seconds(machine: Record, alu_ops: float, exp_ops: float) -> float:
    """Exponentials have their own pipe, beside the lanes."""
    if machine.alu_per_s == 0.0:
        return 0.0
    return max(alu_ops / machine.alu_per_s, exp_ops / machine.exp_per_s)


@lean
def runs_as_blocks(machine: Record, task: Record) -> bool:
    """Cores with thread contexts run attention as the FlashAttention kernels do.

    Each tile is a block of one head's queries that has the core to itself, and that loads nothing until it
    has looked up its sequence's length and pages.
    """
    return task.kind == ATTENTION and machine.register_bytes > 0


@lean
def least_positions(task: Record) -> int:
    """Many queries or wide heads may halve a block's step. Shorter steps are a last resort, unbuffered."""
    return BLOCK_POSITIONS // 2 if task.q_len > 1 or task.n > BLOCK_POSITIONS else BLOCK_POSITIONS


@lean
def shape_job(machine: Record, task: Record, job: Record) -> None:
    """Fills in what follows from the tile alone: `tile_m`, `tile_n`, `tile_k` and `pack`."""
    m, n, k, pack = job.tile_m, job.tile_n, job.tile_k, job.pack
    job.tiles_m, job.tiles_n = ceil_div(task.m, m), ceil_div(task.n, n)
    job.entries = ceil_div(task.batch, pack)
    job.is_block = runs_as_blocks(machine, task)
    if job.is_block and task.q_len > 1:
        job.tiles_m = task.m // task.q_len * ceil_div(task.q_len, m)
    job.exp_ops, scores = 0.0, 0.0
    a_elements, b_elements = float(m) * k * pack, float(n) * k * pack
    if task.kind == VECTOR:
        busy = stream = a_reads = b_reads = from_registers = job.alu_ops = job.accumulator_bytes = 0.0
        job.entries, job.tiles_m = job.tiles_m, 1  # its tiles share nothing, like batch entries
        job.buffer_bytes = (task.size_bytes[A] + task.size_bytes[B] + task.size_bytes[EXTRA]) / job.entries
    else:
        busy, stream, a_reads, b_reads, from_registers = product(machine, m, n, k, pack, task.rate)
        job.accumulator_bytes = float(m) * n * pack * ACCUMULATOR_BYTES
        job.alu_ops = 0.0
        if task.kind == ATTENTION:
            first = product(machine, m, k, task.depth, pack, task.rate)
            times = BACKWARD_PRODUCTS if task.passes > 1 else 1.0
            busy, stream = (busy + first[0]) * times, (stream + first[1]) * times
            a_reads, b_reads = first[2] * times, (b_reads + first[3]) * times  # scores never leave the core
            from_registers = (from_registers + first[4]) * times
            scores, a_elements = a_elements, 0.0
            b_elements += float(task.depth) * k * pack
            job.alu_ops = (scores * SOFTMAX_ALU_OPS + float(m) * n * pack) * task.passes
            job.exp_ops = scores
            job.accumulator_bytes += scores * ACCUMULATOR_BYTES
        job.alu_ops += a_elements * task.convert_a + b_elements * task.convert_b
        job.buffer_bytes = a_elements * task.a_element_bytes + b_elements * task.b_element_bytes
    job.matrix_s, job.stream_s = busy / machine.clock_hz, stream / machine.clock_hz
    job.padded_macs = stream * task.rate * machine.units * machine.rows * machine.cols
    job.register_read_bytes = from_registers * task.a_element_bytes
    job.stage_read_bytes = a_reads * task.a_element_bytes + b_reads * task.b_element_bytes
    if task.kind == VECTOR:
        job.stage_read_bytes = job.buffer_bytes
    spilled = job.accumulator_bytes if machine.accumulators == machine.stage else 0.0
    job.operand_s = (job.stage_read_bytes + spilled) / machine.stage_bytes_per_s
    job.vector_s = vector_seconds(machine, job.alu_ops, job.exp_ops)
    if machine.accumulators == IN_TENSOR_MEMORY:
        job.vector_s = max(job.vector_s, scores * ACCUMULATOR_BYTES / machine.tmem_bytes_per_s)
    job.fill_s = 0.0
    if task.kind != VECTOR and machine.overlap_weights:
        job.fill_s = fill_cycles(machine) / machine.clock_hz


@lean
def _tmem_columns(machine: Record, task: Record, job: Record) -> int:
    wide = job.tile_n + (job.tile_k if task.kind == ATTENTION else 0)
    upright = ceil_div(job.tile_m, machine.tmem_lanes) * wide
    turned = ceil_div(wide, machine.tmem_lanes) * job.tile_m
    columns = SMALLEST_TMEM_COLUMNS
    while columns < min(upright, turned) * job.pack:
        columns *= 2
    return columns


@lean
def fit_job(machine: Record, task: Record, job: Record, most_resident: int) -> bool:
    """Gives the job as many resident tiles and buffers as the core holds. False if not even one fits."""
    held = float(job.tile_m) * task.depth * job.pack * task.a_element_bytes  # attention's queries
    output = float(job.tile_m) * job.tile_n * job.pack * task.out_element_bytes
    registers, columns = 0.0, 0
    if task.kind == VECTOR:
        held, output = task.size_bytes[OUT] / job.entries, 0.0
    elif machine.accumulators == IN_TENSOR_MEMORY:
        columns, output = _tmem_columns(machine, task, job), 0.0
    elif machine.accumulators == IN_REGISTERS:
        registers, output = job.accumulator_bytes, 0.0
    else:
        held += job.accumulator_bytes
    if machine.operands_in_registers and task.kind != VECTOR:
        registers += (job.tile_m + job.tile_n) * min(FRAGMENT_DEPTH, job.tile_k) * task.a_element_bytes

    most = machine.forced_buffers if machine.forced_buffers else MOST_BUFFERS
    if job.is_block and held + job.buffer_bytes > task.budget_bytes:
        registers, held, most = registers + held, 0.0, machine.forced_buffers or 1  # queries spill
    if job.is_block and job.tile_k < least_positions(task) and not task.tile_m:
        most = machine.forced_buffers or 1
    if machine.stage != IN_SCRATCHPAD:
        most = 1  # nothing is fetched before it is asked for
    elif not machine.has_copy_engine:
        # The next step waits in registers, if there are any.
        most = min(most, 2 if machine.register_bytes else 1)
        registers += job.buffer_bytes if most > 1 else 0.0
    if machine.stage == IN_REGISTERS:
        registers += job.buffer_bytes + held

    # Tiles share a core as thread contexts, which live in the register file.
    resident = min(most_resident, MOST_RESIDENT) if machine.register_bytes and not job.is_block else 1
    if registers:
        resident = min(resident, int(machine.register_bytes * USABLE_REGISTERS / registers))
    if columns:
        resident = min(resident, machine.tmem_columns // columns)
    if resident < 1:
        return False
    wanted = most if machine.forced_buffers else min(most, 2)
    resident = max(1, min(resident, int(task.budget_bytes / (held + wanted * job.buffer_bytes + 1.0))))
    room = task.budget_bytes / resident - held
    outputs = 2 if wanted > 1 and room >= 2 * (output + job.buffer_bytes) else 1
    buffers = int(min(most, (room - outputs * output) / max(job.buffer_bytes, 1.0)))
    if buffers < (most if machine.forced_buffers else 1):
        return False

    job.resident, job.buffers, job.depth = resident, buffers, resident * buffers
    job.accumulator_sets = resident
    if columns:
        job.accumulator_sets = max(resident, min(2, machine.tmem_columns // columns))
    elif task.kind == VECTOR or machine.accumulators != IN_REGISTERS:
        job.accumulator_sets = max(resident, outputs)
    job.stage_space_bytes = resident * (held + buffers * job.buffer_bytes + outputs * output)
    job.register_space_bytes = resident * registers
    job.tmem_space_bytes = job.accumulator_sets * columns * machine.tmem_lanes * ACCUMULATOR_BYTES
    return True


@lean
def _causal_steps(task: Record, job: Record) -> tuple[float, float]:
    """The mean and the most steps in a tile, once blocks that the mask hides whole are skipped."""
    reach = min(task.window, task.k) if task.window else task.k
    heads = 1 if job.is_block else task.m // task.q_len  # the heads in a tile share each position
    queries = min(task.q_len, max(job.tile_m / heads, 1.0))
    most = float(ceil_div(min(task.k, reach + int(queries) - 1), job.tile_k))
    if not task.causal or queries >= task.q_len:
        return most, most
    first = task.k - task.q_len + queries  # positions that the first tile sees
    growing = min(max((reach - first) / (task.q_len - queries), 0.0), 1.0)
    seen = growing * (first + min(reach, task.k)) / 2 + (1.0 - growing) * most * job.tile_k
    rounding = growing * max(job.tile_k - queries, 0.0) / 2
    return min(most, max((seen + rounding) / job.tile_k, 1.0)), most


@lean
def _count_steps(machine: Record, task: Record, job: Record) -> None:
    job.steps, job.work_share = ceil_div(ceil_div(task.k, job.split), job.tile_k), 1.0
    if task.kind == ATTENTION:
        # Causal tiles differ in length. They are dealt longest first, so every core ends at about the
        # same time unless one tile alone is longer; the job is timed as equal tiles that take that long.
        mean, most = _causal_steps(task, job)
        mean, most = max(mean / job.split, 1.0), float(math.ceil(most / job.split))
        rounded_up = max(2 * mean - most, 1.0) * (job.waves - job.tiles / machine.cores)
        longest = max(most, mean * job.tiles / machine.cores + rounded_up)
        job.steps = math.ceil(longest / job.waves - 1e-9)
        job.work_share = mean / job.steps


@lean
def _count_bytes(machine: Record, task: Record, job: Record) -> None:
    """Edge tiles are smaller than the rest; every tile is given the mean."""
    job.first_bytes[A] = task.size_bytes[A] / job.slabs / job.tiles_m / job.steps
    job.first_bytes[B] = task.size_bytes[B] / job.slabs / job.tiles_n / job.steps
    job.preload_bytes = task.size_bytes[B] if task.preloads else 0.0
    if task.preloads:  # one pass over the weights is made before the steps, not in them
        job.first_bytes[B] *= 1.0 - 1.0 / job.tiles_m
    job.block_bytes[A], job.block_bytes[B] = job.first_bytes[A], job.first_bytes[B]
    if task.kind == ATTENTION and job.tiles_m > 1:
        seen = min(job.work_share * job.steps * job.tile_k * job.split / task.k, 1.0)
        job.block_bytes[B] *= max(seen, 1.0 / job.tiles_m)
    # A cluster of cores shares each read, and takes the shape that reads least.
    across, down, least_bytes = 1, 1, math.inf
    for wide in range(1, min(machine.multicast, job.tiles_n) + 1):
        tall = min(machine.multicast // wide, job.tiles_m)
        if job.block_bytes[A] / wide + job.block_bytes[B] / tall < least_bytes:
            across, down, least_bytes = wide, tall, job.block_bytes[A] / wide + job.block_bytes[B] / tall
    job.request_bytes[A] = job.block_bytes[A] / across
    job.request_bytes[B] = max(job.block_bytes[B] / down, job.first_bytes[B] / job.tiles_m)
    job.request_bytes[EXTRA] = task.size_bytes[EXTRA] / job.tiles / job.steps
    job.load_bytes = job.request_bytes[EXTRA] * task.moved[EXTRA]
    job.transfers = job.load_bytes / machine.max_transfer_bytes
    for operand in (A, B):
        moved = job.block_bytes[operand] * task.moved[operand]
        job.load_bytes += moved
        job.transfers += math.ceil(moved / machine.max_transfer_bytes)
    job.tile_store_bytes = task.size_bytes[OUT] / job.tiles
    if job.split > 1:
        job.tile_store_bytes = float(task.m) * task.n * task.batch * job.split * ACCUMULATOR_BYTES / job.tiles


@lean
def deal_job(machine: Record, task: Record, job: Record) -> bool:
    """Deals a shaped job, with its `split`, to the cores. False if it does not fit."""
    job.slabs = job.entries * job.split
    job.tiles = job.slabs * job.tiles_m * job.tiles_n
    job.waves = ceil_div(job.tiles, machine.cores)
    if not fit_job(machine, task, job, job.waves):
        return False
    _count_steps(machine, task, job)
    _count_bytes(machine, task, job)

    issue_s = job.transfers * machine.issue_s
    granules = float(math.ceil(job.load_bytes / machine.granule_bytes))
    job.port_s = max(granules * machine.granule_bytes / machine.port_bytes_per_s, issue_s)
    job.port_s = max(job.port_s, job.load_bytes / machine.stage_bytes_per_s)
    work_s = max(job.matrix_s / machine.matrix_efficiency, job.operand_s)
    held_s = 0.0
    if machine.stage == IN_SCRATCHPAD and not machine.has_copy_engine:
        held_s = job.load_bytes / machine.stage_bytes_per_s
    if machine.asynchronous:
        job.unit_s = max(work_s + held_s, machine.barrier_s)
    else:
        # While one tile waits at a barrier or drains the array, another resident tile can use it.
        waits_s = (machine.barrier_s + job.fill_s) * (2 if task.kind == ATTENTION else 1) + issue_s
        job.unit_s = held_s + max(work_s, (work_s + waits_s) / job.resident)

    job.tile_setup_s = machine.attention_setup_s if job.is_block else 0.0
    job.overlap_s = job.unit_s
    if (
        task.kind == ATTENTION
    ):  # the product with the values must wait for the softmax; the next scores need not
        job.overlap_s = job.unit_s / 2 if machine.softmax_overlap else 0.0
    share = job.split / job.tiles  # a split tile holds partial sums of a whole one's outputs
    outputs = float(task.m) * task.n * task.batch * share
    job.tile_vector_s = vector_seconds(machine, task.alu_ops * share, task.exp_ops * share)
    if machine.accumulators == IN_TENSOR_MEMORY and task.kind != VECTOR:
        job.tile_vector_s = max(job.tile_vector_s, outputs * ACCUMULATOR_BYTES / machine.tmem_bytes_per_s)
    job.tile_store_s = job.tile_store_bytes * task.moved[OUT] / machine.store_bytes_per_s
    return True
