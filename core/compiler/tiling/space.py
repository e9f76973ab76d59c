"""Whether a tile fits a core, and with how many buffers and neighbours."""

from ...chip.hardware import ACCUMULATOR_BYTES, IN_REGISTERS, IN_SCRATCHPAD, IN_TENSOR_MEMORY, Core
from ...jit import lean
from .records import ATTENTION, EXTRA, OUT, VECTOR, A, B, Job, Task
from .systolic import ceil_div, round_up
from .work import in_grains

MOST_BUFFERS = 8
MOST_RESIDENT = 4
USABLE_REGISTERS = 0.75  # addresses, predicates and loop state take the rest
FRAGMENT_DEPTH = 32  # two instructions' worth of K, so that one loads while the other multiplies
SMALLEST_TMEM_COLUMNS = 32  # columns are allocated in powers of two from here (CUTLASS)


@lean
def _buffer_bytes(task: Task, m: int, n: int, k: int) -> float:
    if task.kind == ATTENTION:
        return k * task.kv_width * task.b_element_bytes
    return k * (m * task.a_element_bytes + n * task.b_element_bytes)


@lean
def _count_room(task: Task, job: Job) -> None:
    job.trips = 1.0
    if task.kind == VECTOR:
        job.buffer_bytes = (task.size_bytes[A] + task.size_bytes[B] + task.size_bytes[EXTRA]) / job.entries
        return
    (m, n), k = in_grains(task, job.tile_m, job.tile_n), round_up(job.tile_k, task.depth_grain)
    if job.cramped:
        job.trips = _buffer_bytes(task, m, n, k) / _buffer_bytes(task, job.tile_m, job.tile_n, job.tile_k)
        m, n, k = job.tile_m, job.tile_n, job.tile_k
    job.room_m, job.room_n, job.room_k = m, n, k
    job.buffer_bytes = job.pack * _buffer_bytes(task, m, n, k)
    job.accumulator_bytes = float(m) * (n + k * (task.kind == ATTENTION)) * job.pack * ACCUMULATOR_BYTES


@lean
def _tmem_columns(core: Core, task: Task, job: Job) -> int:
    m, n, k = job.room_m, job.room_n, job.room_k
    wide = n + (k if task.kind == ATTENTION else 0)
    needed = min(ceil_div(m, core.tmem_lanes) * wide, ceil_div(wide, core.tmem_lanes) * m) * job.pack
    columns = SMALLEST_TMEM_COLUMNS
    while columns < needed:
        columns *= 2
    return columns


@lean
def _tile_needs(core: Core, task: Task, job: Job) -> tuple[float, float, float]:
    """Beside its buffers: what a tile holds in the stage, stores from there, and has in registers."""
    if task.kind == VECTOR:
        return task.size_bytes[OUT] / job.entries, 0.0, 0.0
    held = float(job.tile_m) * task.key_dim * job.pack * task.a_element_bytes  # attention's queries
    output = registers = 0.0
    if job.accumulators == IN_REGISTERS:
        registers = job.accumulator_bytes
    elif job.accumulators != IN_TENSOR_MEMORY:
        held += job.accumulator_bytes
        output = float(job.room_m) * job.room_n * job.pack * task.out_element_bytes
    if core.operands_in_registers:
        registers += (job.tile_m + job.tile_n) * min(FRAGMENT_DEPTH, job.tile_k) * task.operand_bytes
    if job.is_block and job.accumulators == IN_REGISTERS and held + job.buffer_bytes > task.budget_bytes:
        return 0.0, 0.0, registers + held
    return held, output, registers


@lean
def fit_job(core: Core, task: Task, job: Job) -> bool:
    """Gives the job as many resident tiles and buffers as the core holds. False if not even one fits."""
    _count_room(task, job)
    held, output, registers = _tile_needs(core, task, job)
    usable_bytes = core.register_bytes * USABLE_REGISTERS
    most = core.forced_buffers or MOST_BUFFERS
    if core.stage == IN_REGISTERS:
        registers += job.buffer_bytes + held
    if core.stage != IN_SCRATCHPAD:
        most = 1  # nothing is fetched before it is asked for
    elif not core.has_copy_engine:  # the next step waits in registers, if they have room
        most = min(most, 2 if registers + job.buffer_bytes <= usable_bytes else 1)
        registers += job.buffer_bytes if most > 1 else 0.0
    columns = _tmem_columns(core, task, job) if job.accumulators == IN_TENSOR_MEMORY else 0
    if registers > usable_bytes or columns > core.tmem_columns:
        return False

    wanted = most if core.forced_buffers else min(most, 2)
    resident = 1
    if job.accumulators == IN_REGISTERS and not job.is_block:  # tiles share a core as thread contexts
        fitting = min(
            usable_bytes / max(registers, 1.0), task.budget_bytes / (held + wanted * job.buffer_bytes + 1)
        )
        resident = max(int(min(job.waves, MOST_RESIDENT, fitting)), 1)
    room = task.budget_bytes / resident - held
    outputs = 2 if wanted > 1 and job.waves > 1 and room >= 2 * (output + job.buffer_bytes) else 1
    buffers = int(min(most, (room - outputs * output) / max(job.buffer_bytes, 1.0)))
    if buffers < (most if core.forced_buffers else 1):
        return False

    job.resident, job.buffers, job.depth = resident, buffers, resident * buffers
    if columns:
        # A finished tile can leave tensor memory at once, and wait in registers to be stored.
        parked = (
            float(job.tile_m) * job.tile_n * job.pack * task.out_element_bytes + registers <= usable_bytes
        )
        job.accumulator_sets = min(core.tmem_columns // columns + parked, MOST_RESIDENT)
    else:
        job.accumulator_sets = (
            resident if job.accumulators == IN_REGISTERS and task.kind != VECTOR else max(resident, outputs)
        )
    job.stage_space_bytes = resident * (held + buffers * job.buffer_bytes + outputs * output)
    job.register_space_bytes = resident * registers
    sets = min(job.accumulator_sets, job.waves, core.tmem_columns // max(columns, 1))
    job.tmem_space_bytes = sets * columns * core.tmem_lanes * ACCUMULATOR_BYTES
    return True
