"""The work in one step of a tile: products, vector operations, and the bytes that feed them."""

from ...chip.hardware import (
    ACCUMULATOR_BYTES,
    FITTED,
    HALVES,
    IN_REGISTERS,
    IN_TENSOR_MEMORY,
    OUTPUT_STATIONARY,
    Core,
)
from ...jit import lean
from .records import ATTENTION, MATMUL, VECTOR, A, B, Job, Task
from .systolic import Product, ceil_div, fill_cycles, product, round_up

SOFTMAX_ALU_OPS = 4.0  # for each score: running maximum, scale and subtract, running sum, conversion
BACKWARD_PRODUCTS = 2.5  # four gradient products and the scores again, against the forward pass's two
INSTRUCTION_DEPTH_BYTES = 32.0  # of K, after which an output-stationary array hands its sums back (PTX)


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
def in_grains(task: Task, m: int, n: int) -> tuple[int, int]:
    """A product's kernel is laid along whichever side pads less."""
    if task.long_grain == 1 or task.kind != MATMUL:
        return round_up(m, task.long_grain), n
    tall = round_up(m, task.long_grain), round_up(n, task.short_grain)
    wide = round_up(m, task.short_grain), round_up(n, task.long_grain)
    return tall if tall[0] * tall[1] <= wide[0] * wide[1] else wide


@lean
def count_tiles(core: Core, task: Task, job: Job) -> None:
    """A library runs a tile in the least kernel of its own that covers it, with the rest masked."""
    m, n = job.tile_m, job.tile_n
    job.tiles_m, job.tiles_n = ceil_div(task.m, m), ceil_div(task.n, n)
    job.entries = ceil_div(task.batch, job.pack)
    if task.kind == VECTOR:  # its tiles share nothing, like batch entries
        job.entries, job.tiles_m = job.tiles_m, 1
    elif job.is_block and task.q_len > 1:
        job.tiles_m = task.m // task.q_len * ceil_div(task.q_len, m)
    if task.kind == MATMUL:
        job.kernel_m, job.kernel_n = in_grains(task, _on_menu(core, m, task.m), _on_menu(core, n, task.n))
        job.covered[A], job.covered[B] = min(job.kernel_m, task.m) / m, min(job.kernel_n, task.n) / n
    else:
        (job.kernel_m, job.kernel_n), job.covered[A], job.covered[B] = in_grains(task, m, n), 1.0, 1.0
    job.slabs = job.entries * job.split
    job.tiles = job.slabs * job.tiles_m * job.tiles_n
    job.active, job.waves = min(job.tiles, core.cores), ceil_div(job.tiles, core.cores)


@lean
def step_products(core: Core, task: Task, shape: tuple[int, int, int], pack: int) -> Product:
    """Attention has two: the scores, and then their product with the values."""
    last = product(core, shape, pack, task.rate)
    if task.kind != ATTENTION:
        return last
    first = product(core, (shape[0], shape[2], task.key_dim), pack, task.rate)
    times = BACKWARD_PRODUCTS if task.backward else 1.0
    return Product(
        (first.busy_cycles + last.busy_cycles) * times,
        (first.stream_cycles + last.stream_cycles) * times,
        first.a_reads * times,
        (first.b_reads + last.b_reads) * times,
    )


@lean
def count_work(core: Core, task: Task, job: Job) -> None:
    """Of a job that fits."""
    if task.kind == VECTOR:
        job.operand_read_bytes = job.buffer_bytes
        return
    m, n = job.kernel_m, job.kernel_n
    k = round_up(job.tile_k, task.depth_grain) if task.kind == ATTENTION or job.cramped else job.tile_k
    busy, stream, a_reads, b_reads = step_products(core, task, (m, n, k), job.pack)
    sums, a_elements, b_elements = float(m) * n * job.pack, float(m) * k * job.pack, float(n) * k * job.pack
    job.scores = job.alu_ops = 0.0
    if task.kind == ATTENTION:
        job.scores, a_elements = a_elements, 0.0  # they never leave the core
        b_elements = task.kv_width * k * job.pack
        job.alu_ops = (job.scores * SOFTMAX_ALU_OPS + sums) * (2.0 if task.backward else 1.0)
    job.alu_ops += a_elements * task.convert_a + b_elements * task.convert_b + sums * k * task.rescale_ops
    job.operand_read_bytes = a_reads * task.a_element_bytes + b_reads * task.b_element_bytes
    job.matrix_s, job.stream_s = busy / core.clock_hz, stream / core.clock_hz
    job.fill_s = fill_cycles(core) / core.clock_hz if core.overlap_weights else 0.0
    job.padded_macs = stream * task.rate * core.units * core.rows * core.cols
    _count_register_traffic(core, task, job)


@lean
def _count_register_traffic(core: Core, task: Task, job: Job) -> None:
    """Registers and tensor memory are read by every instruction; a scratchpad holds sums between steps.

    A unit that is fed from registers has its sums there during a step, unless tensor memory takes them.
    """
    depth = (
        INSTRUCTION_DEPTH_BYTES / task.operand_bytes
        if core.dataflow == OUTPUT_STATIONARY
        else float(core.rows)
    )
    instruction_bytes = job.padded_macs * ACCUMULATOR_BYTES / depth
    in_tmem = job.accumulators == IN_TENSOR_MEMORY
    in_registers = job.accumulators == IN_REGISTERS
    job.sum_bytes = instruction_bytes if in_registers or in_tmem else job.accumulator_bytes
    sum_bytes = instruction_bytes if in_registers or (core.operands_in_registers and not in_tmem) else 0.0
    job.fragment_bytes, job.bank_bytes = 0.0, sum_bytes
    if core.operands_in_registers:
        # A register-fed instruction is at most twice as tall as it is wide, as 16 x 8 is.
        a_bytes = job.padded_macs * task.operand_bytes / core.cols
        b_bytes = job.padded_macs * task.operand_bytes / min(core.rows, 2 * core.cols)
        job.fragment_bytes = a_bytes + b_bytes
        # Three operands fall on two banks, so two of them share one.
        largest = max(a_bytes, b_bytes, sum_bytes)
        job.bank_bytes = 2.0 * max(largest, job.fragment_bytes + sum_bytes - largest)
