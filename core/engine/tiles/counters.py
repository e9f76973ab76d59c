"""Counts the bytes, operations and busy time of each part of a core, in a job that has been run."""

from ...chip.hardware import ACCUMULATOR_BYTES, IN_CACHE, IN_REGISTERS, IN_TENSOR_MEMORY, Core
from ...compiler.tiling.records import OUT, B, Job, Task
from ...jit import lean
from ...records import Table
from ..costs import PartCost

PADDING_ENERGY = 1 / 3  # cells that multiply zeros hold still, but their clocks and wires do not


@lean
def _pass_through(part: PartCost, size_bytes: float) -> None:
    part.read_bytes += size_bytes
    part.write_bytes += size_bytes


@lean
def _count_units(core: Core, task: Task, job: Job, parts: Table[PartCost], partial_bytes: float) -> None:
    steps = job.work_share * job.tiles * job.steps
    matrix, vector = parts[core.matrix_part], parts[core.vector_part]
    padding_macs = max(steps * job.padded_macs - task.useful_macs, 0.0)
    matrix.work_j = (task.useful_macs + PADDING_ENERGY * padding_macs) * task.mac_j
    matrix.busy_s = steps * job.matrix_s / core.cores
    matrix.write_bytes = steps * job.operand_read_bytes if job.matrix_s else 0.0
    matrix.read_bytes = steps * job.sum_bytes
    alu_ops = steps * job.alu_ops + task.alu_ops + partial_bytes / ACCUMULATOR_BYTES
    vector.work_j = alu_ops * core.alu_j + (steps * job.scores + task.exp_ops) * core.exp_j
    vector.busy_s = (steps * job.vector_s + job.tiles * job.tile_vector_s) / core.cores


@lean
def count_core(core: Core, task: Task, job: Job, parts: Table[PartCost]) -> None:
    steps, worked = float(job.tiles) * job.steps, job.work_share * job.tiles * job.steps
    partial_bytes = job.tile_store_bytes * job.tiles if job.split > 1 else 0.0
    result_bytes, operand_bytes = task.size_bytes[OUT] + partial_bytes, worked * job.operand_read_bytes
    loaded_bytes = steps * job.load_bytes + partial_bytes * job.moved[OUT] + job.preload_bytes * job.moved[B]
    stored_bytes = result_bytes * job.moved[OUT]
    _count_units(core, task, job, parts, partial_bytes)

    stage, registers, tmem = parts[core.stage_part], parts[core.register_part], parts[core.tmem_part]
    holder = (
        tmem
        if job.accumulators == IN_TENSOR_MEMORY
        else registers
        if job.accumulators == IN_REGISTERS
        else stage
    )
    _pass_through(holder, worked * job.sum_bytes)
    stage.read_bytes += operand_bytes + worked * job.spill_bytes
    stage.write_bytes += worked * min(job.spill_bytes, job.scores * ACCUMULATOR_BYTES)
    if core.stage == IN_CACHE:  # its loads and stores are counted with the other caches'
        stage.asked_bytes += operand_bytes
    else:
        stage.read_bytes += stored_bytes
        stage.write_bytes += loaded_bytes + result_bytes
    stage.busy_s += max(stage.read_bytes, stage.write_bytes) / core.stage_bytes_per_s / core.cores
    stage.held_s += stage.write_bytes / core.stage_bytes_per_s / core.cores

    if core.has_copy_engine:
        copy = parts[core.copy_part]
        _pass_through(copy, loaded_bytes + stored_bytes)
        copy.busy_s = copy.held_s = (
            max(steps * job.port_s, stored_bytes / core.store_bytes_per_s) / core.cores
        )
    if job.accumulators == IN_TENSOR_MEMORY:
        tmem.busy_s = worked * job.matrix_s / core.cores
    in_use = (
        job.accumulators == IN_REGISTERS
        or job.accumulators == IN_TENSOR_MEMORY
        or job.register_space_bytes > 0
    )
    if in_use and core.stage != IN_REGISTERS:
        _pass_through(registers, result_bytes + (0.0 if core.has_copy_engine else loaded_bytes))
        staged_bytes = operand_bytes if core.operands_in_registers or not job.matrix_s else 0.0
        registers.read_bytes += max(worked * job.fragment_bytes, staged_bytes)
        registers.write_bytes += staged_bytes
        registers.busy_s = (worked * job.register_s + job.lane_port_s * job.tiles) / core.cores
