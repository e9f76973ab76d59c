"""Times one step of a job on each resource of a core."""

import math

from ...chip.hardware import ACCUMULATOR_BYTES, IN_REGISTERS, IN_SCRATCHPAD, IN_TENSOR_MEMORY, Core
from ...jit import lean
from .records import ATTENTION, EXTRA, OUT, VECTOR, A, B, Job, Task
from .space import USABLE_REGISTERS
from .systolic import ceil_div
from .work import count_work

LANE_OPERAND_BYTES = 8.0  # two 32-bit registers are read for a vector operation
EPILOGUE_OPS = 1.5  # for each result, beside fused work: to scale and convert it, and to store a pair
LATE_BLOCK = 0.5  # of what the longest block has over the mean: chosen to suit the measured GPUs
SOFTMAX_PASSES = 3.0  # over the scores: maximum, exponential and sum, conversion


@lean
def vector_seconds(core: Core, alu_ops: float, exp_ops: float) -> float:
    """Exponentials have their own pipe, beside the lanes."""
    return max(alu_ops / core.alu_per_s, exp_ops / core.exp_per_s) if core.alu_per_s else 0.0


@lean
def _causal_steps(task: Task, job: Job) -> tuple[float, float]:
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
def _count_steps(core: Core, task: Task, job: Job) -> None:
    job.steps, job.work_share = ceil_div(ceil_div(task.k, job.split), job.tile_k), 1.0
    if task.kind == ATTENTION:
        # Causal tiles differ in length, and are timed as equal tiles that end when the last core would.
        # Streamed ones are dealt longest first. Blocks go to whichever core is free, so a long one ends late.
        mean, most = _causal_steps(task, job)
        mean, most = max(mean / job.split, 1.0), float(math.ceil(most / job.split))
        rounded_up = max(2 * mean - most, 1.0) * (job.waves - job.tiles / core.cores)
        rounded_up += LATE_BLOCK * (most - mean) * job.is_block
        longest = max(most, mean * job.tiles / core.cores + rounded_up)
        job.steps = math.ceil(min(longest / job.waves, most) - 1e-9)
        job.work_share = mean / job.steps


@lean
def _count_panels(core: Core, task: Task, job: Job) -> None:
    """Edge tiles are smaller than the rest; every tile is given the mean."""
    job.first_bytes[A] = task.size_bytes[A] / job.slabs / job.tiles_m / job.steps
    job.first_bytes[B] = task.size_bytes[B] / job.slabs / job.tiles_n / job.steps
    job.preload_bytes = task.size_bytes[B] if task.preloads else 0.0
    if task.preloads:  # one pass over the weights is made before the steps, not in them
        job.first_bytes[B] *= 1.0 - 1.0 / job.tiles_m
    job.block_bytes[A], job.block_bytes[B] = job.first_bytes[A] * task.a_repeats, job.first_bytes[B]
    if task.kind == ATTENTION and job.tiles_m > 1:
        seen = min(job.work_share * job.steps * job.tile_k * job.split / task.k, 1.0)
        job.block_bytes[B] *= max(seen, 1.0 / job.tiles_m)
    # A cluster of cores shares each read, and takes the shape that reads least.
    across, down, least_bytes = 1, 1, math.inf
    for wide in range(1, min(core.multicast, job.tiles_n) + 1):
        tall = min(core.multicast // wide, job.tiles_m)
        if job.block_bytes[A] / wide + job.block_bytes[B] / tall < least_bytes:
            across, down, least_bytes = wide, tall, job.block_bytes[A] / wide + job.block_bytes[B] / tall
    job.request_bytes[A] = job.block_bytes[A] / across
    job.request_bytes[B] = max(job.block_bytes[B] / down, job.first_bytes[B] / job.tiles_m)
    job.request_bytes[EXTRA] = task.size_bytes[EXTRA] / job.tiles / job.steps


@lean
def _time_port(core: Core, task: Task, job: Job) -> None:
    """What lies in the cores' own scratchpads is in that of one of the cores that need it."""
    job.moved[A] = 1.0 - task.local[A] / min(job.tiles_n, job.active)
    job.moved[B] = 1.0 - task.local[B] / min(job.tiles_m, job.active)
    job.moved[EXTRA], job.moved[OUT] = 1.0 - task.local[EXTRA], 1.0 - task.local[OUT]
    a_bytes, b_bytes = job.block_bytes[A] * job.moved[A], job.block_bytes[B] * job.moved[B]
    extra_bytes, largest = job.request_bytes[EXTRA] * job.moved[EXTRA], core.max_transfer_bytes
    job.load_bytes = a_bytes + b_bytes + extra_bytes
    job.transfers = math.ceil(a_bytes / largest) + math.ceil(b_bytes / largest) + extra_bytes / largest
    boxed_bytes = a_bytes * job.covered[A] + b_bytes * job.covered[B] + extra_bytes
    rounded_bytes = math.ceil(boxed_bytes / core.granule_bytes) * core.granule_bytes
    job.port_s = max(
        rounded_bytes / core.port_bytes_per_s,
        job.transfers * core.issue_s,
        job.load_bytes / core.stage_bytes_per_s,
    )
    job.tile_store_bytes = task.size_bytes[OUT] / job.tiles
    if job.split > 1:
        job.tile_store_bytes = float(task.m) * task.n * task.batch * job.split * ACCUMULATOR_BYTES / job.tiles
    job.tile_store_s = (
        job.tile_store_bytes * job.moved[OUT] * job.covered[A] * job.covered[B] / core.store_bytes_per_s
    )


@lean
def _held_scores(core: Core, job: Job) -> float:
    """The share of a step's scores that the softmax works on in registers."""
    if job.accumulators != IN_TENSOR_MEMORY or not job.scores:
        return 1.0 if job.accumulators == IN_REGISTERS else 0.0
    free_bytes = core.register_bytes * USABLE_REGISTERS - job.register_space_bytes
    return min(free_bytes / (job.scores * ACCUMULATOR_BYTES), 1.0)


@lean
def _time_unit(core: Core, task: Task, job: Job, epilogue_port_s: float) -> None:
    """A step lasts as long as the arrays, the register ports or the stage need, and then meets a barrier."""
    sum_bytes = job.sum_bytes if job.accumulators == core.stage != IN_REGISTERS else 0.0
    job.stage_s = (job.operand_read_bytes + sum_bytes + job.spill_bytes) / core.stage_bytes_per_s
    job.register_s = job.bank_bytes / core.register_bytes_per_s
    if job.accumulator_sets > 1:  # another tile's epilogue runs meanwhile
        job.register_s += epilogue_port_s / job.steps
    work_s = max(max(job.matrix_s, job.register_s) / task.efficiency, job.stage_s)
    held_s = 0.0
    if core.stage == IN_SCRATCHPAD and not core.has_copy_engine:
        held_s = job.load_bytes / core.stage_bytes_per_s
    if core.asynchronous:
        job.unit_s = max(work_s + held_s, core.barrier_s)
    else:
        # While one tile waits at a barrier or drains the array, another resident tile can use it.
        waits_s = (core.barrier_s + job.fill_s) * (2 if task.kind == ATTENTION else 1)
        job.unit_s = held_s + max(work_s, (work_s + waits_s + job.transfers * core.issue_s) / job.resident)


@lean
def _time_core(core: Core, task: Task, job: Job) -> None:
    share = job.split / job.tiles  # a split tile holds partial sums of a whole one's outputs
    outputs = float(task.m) * task.n * task.batch * share if task.kind != VECTOR else 0.0
    held = _held_scores(core, job)
    op_port_s = held * LANE_OPERAND_BYTES / core.register_bytes_per_s
    step_port_s = (job.alu_ops + job.scores) * op_port_s
    epilogue_port_s = (outputs * EPILOGUE_OPS + task.alu_ops * share) * op_port_s
    job.lane_port_s = step_port_s * job.steps * job.work_share + epilogue_port_s
    job.spill_bytes = (1.0 - held) * job.scores * ACCUMULATOR_BYTES * SOFTMAX_PASSES
    job.vector_s = max(vector_seconds(core, job.alu_ops, job.scores), step_port_s)
    job.tile_vector_s = max(vector_seconds(core, task.alu_ops * share, task.exp_ops * share), epilogue_port_s)
    if job.accumulators == IN_TENSOR_MEMORY:
        job.vector_s = max(job.vector_s, job.scores * ACCUMULATOR_BYTES / core.tmem_bytes_per_s)
        job.tile_vector_s = max(job.tile_vector_s, outputs * ACCUMULATOR_BYTES / core.tmem_bytes_per_s)
    _time_unit(core, task, job, epilogue_port_s if job.bank_bytes else 0.0)

    job.tile_setup_s = task.tile_setup_s
    job.overlap_s = job.unit_s
    if task.kind == ATTENTION:  # the product with the values waits for the softmax; the next scores need not
        job.overlap_s = job.unit_s / 2 if core.softmax_overlap else 0.0
    # Beside the products, the lanes get only the ports that those leave free.
    free_ports = max(1.0 - job.register_s / task.efficiency / max(job.unit_s, 1e-30), 0.0)
    if step_port_s > job.overlap_s * free_ports:
        job.overlap_s = min(job.overlap_s, job.vector_s - step_port_s + job.overlap_s * free_ports)


@lean
def time_job(core: Core, task: Task, job: Job) -> None:
    """Completes a job that fits."""
    count_work(core, task, job)
    _count_steps(core, task, job)
    _count_panels(core, task, job)
    _time_port(core, task, job)
    _time_core(core, task, job)
