"""The work in one step of a tile: products, vector operations, and the bytes that feed them."""

from ...jit import lean
from .hardware import (
    ACCUMULATOR_BYTES,
    FITTED,
    HALVES,
    IN_REGISTERS,
    IN_TENSOR_MEMORY,
    OUTPUT_STATIONARY,
    Core,
)
from .records import ATTENTION, EXTRA, VECTOR, A, B, Job, Task
from .systolic import ceil_div, fill_cycles, product

SOFTMAX_ALU_OPS = 4.0  # for each score: running maximum, scale and subtract, running sum, conversion
BACKWARD_PRODUCTS = 2.5  # four gradient products and the scores again, against the forward pass's two
INSTRUCTION_DEPTH_BYTES = 32.0  # of K, after which an output-stationary array hands its sums back (PTX)


@lean
def _round_up(size: int, grain: int) -> int:
    return ceil_div(size, grain) * grain


@lean
def _on_menu(core: Core, side: int, extent: int) -> int:
    if core.tile_menu == FITTED:
        return side
    size = 1
    while size < side:
        size *= 2
    if core.tile_menu == HALVES:
        return min(size * 3 // 4 if size * 3 // 4 >= side else size, max(extent, side))
    return size


@lean
def kernel_shape(core: Core, task: Task, job: Job) -> tuple[int, int, int]:
    """A library runs a tile in the least kernel of its own that covers it, with the rest masked."""
    if task.kind == ATTENTION:
        return _round_up(job.tile_m, task.long_grain), job.tile_n, _round_up(job.tile_k, task.depth_grain)
    m, n = _on_menu(core, job.tile_m, task.m), _on_menu(core, job.tile_n, task.n)
    tall = _round_up(m, task.long_grain), _round_up(n, task.short_grain)
    wide = _round_up(m, task.short_grain), _round_up(n, task.long_grain)
    m, n = tall if tall[0] * tall[1] <= wide[0] * wide[1] else wide
    return m, n, job.tile_k


@lean
def count_tiles(task: Task, job: Job) -> None:
    job.tiles_m, job.tiles_n = ceil_div(task.m, job.tile_m), ceil_div(task.n, job.tile_n)
    job.entries = ceil_div(task.batch, job.pack)
    if task.kind == VECTOR:  # its tiles share nothing, like batch entries
        job.entries, job.tiles_m = job.tiles_m, 1
    elif job.is_block and task.q_len > 1:
        job.tiles_m = task.m // task.q_len * ceil_div(task.q_len, job.tile_m)


@lean
def count_work(core: Core, task: Task, job: Job) -> None:
    """Fills in what follows from the tile's shape and from where its accumulators are."""
    if task.kind == VECTOR:
        job.buffer_bytes = (task.size_bytes[A] + task.size_bytes[B] + task.size_bytes[EXTRA]) / job.entries
        job.operand_read_bytes = job.buffer_bytes
        job.matrix_s = job.stream_s = job.fill_s = job.padded_macs = job.scores = job.alu_ops = 0.0
        job.accumulator_bytes = job.sum_bytes = job.fragment_bytes = job.bank_bytes = 0.0
        return
    m, n, k = kernel_shape(core, task, job)
    busy, stream, a_reads, b_reads = product(core, (m, n, k), job.pack, task.rate)
    sums, a_elements, b_elements = float(m) * n * job.pack, float(m) * k * job.pack, float(n) * k * job.pack
    job.scores = job.alu_ops = 0.0
    if task.kind == ATTENTION:
        first = product(core, (m, k, task.key_dim), job.pack, task.rate)
        times = BACKWARD_PRODUCTS if task.backward else 1.0
        busy, stream = (busy + first.busy_cycles) * times, (stream + first.stream_cycles) * times
        a_reads, b_reads = first.a_reads * times, (b_reads + first.b_reads) * times
        job.scores, a_elements = a_elements, 0.0  # they never leave the core
        b_elements = task.kv_width * k * job.pack
        job.alu_ops = (job.scores * SOFTMAX_ALU_OPS + sums) * (2.0 if task.backward else 1.0)
    job.alu_ops += a_elements * task.convert_a + b_elements * task.convert_b + sums * k * task.rescale_ops
    _count_room(task, job, (job.tile_m, job.tile_n, job.tile_k) if task.cramped else (m, n, k))
    job.operand_read_bytes = a_reads * task.a_element_bytes + b_reads * task.b_element_bytes
    job.matrix_s, job.stream_s = busy / core.clock_hz, stream / core.clock_hz
    job.fill_s = fill_cycles(core) / core.clock_hz if core.overlap_weights else 0.0
    job.padded_macs = stream * task.rate * core.units * core.rows * core.cols
    _count_register_traffic(core, task, job)


@lean
def _count_room(task: Task, job: Job, shape: tuple[int, int, int]) -> None:
    m, n, k = job.kernel_m, job.kernel_n, job.kernel_k = shape
    depth = float(k if task.cramped else _round_up(k, task.depth_grain)) * job.pack  # buffers have whole rows
    if task.kind == ATTENTION:
        job.accumulator_bytes = float(m) * (n + k) * job.pack * ACCUMULATOR_BYTES
        job.buffer_bytes = depth * task.kv_width * task.b_element_bytes
    else:
        job.accumulator_bytes = float(m) * n * job.pack * ACCUMULATOR_BYTES
        job.buffer_bytes = depth * (m * task.a_element_bytes + n * task.b_element_bytes)


@lean
def _count_register_traffic(core: Core, task: Task, job: Job) -> None:
    """Registers and tensor memory are read by every instruction; a scratchpad holds sums between steps."""
    output_stationary = core.dataflow == OUTPUT_STATIONARY
    job.sum_bytes = job.accumulator_bytes
    if job.accumulators == IN_REGISTERS or job.accumulators == IN_TENSOR_MEMORY:
        depth = INSTRUCTION_DEPTH_BYTES / task.operand_bytes if output_stationary else float(core.rows)
        job.sum_bytes = job.padded_macs * ACCUMULATOR_BYTES / depth
    sum_bytes = job.sum_bytes if job.accumulators == IN_REGISTERS else 0.0
    job.fragment_bytes, job.bank_bytes = 0.0, sum_bytes
    if core.operands_in_registers:
        # A register-fed instruction is at most twice as tall as it is wide, as 16 x 8 is.
        a_bytes = job.padded_macs * task.operand_bytes / core.cols
        b_bytes = job.padded_macs * task.operand_bytes / min(core.rows, 2 * core.cols)
        job.fragment_bytes = a_bytes + b_bytes
        # Three operands fall on two banks, so two of them share one.
        largest = max(a_bytes, b_bytes, sum_bytes)
        job.bank_bytes = 2.0 * max(largest, job.fragment_bytes + sum_bytes - largest)
