"""Counts the bytes, operations and busy time of each part in a job that has been run."""

from ..compiler.records import (
    ACCUMULATOR_BYTES,
    IN_CACHE,
    IN_REGISTERS,
    IN_TENSOR_MEMORY,
    OUT,
    B,
    Record,
    Table,
)
from ..compiler.reduction import partial_share
from ..jit import lean
from .ledger import ASKED, BUSY, LANE_OPS, MISSED, READ, WRITTEN


@lean
def count_memories(machine: Record, memories: Table, reads: Table, writes: Table, parts: Table) -> None:
    """Adds traffic to the memories. A cache is filled by its misses, and read for what it evicts."""
    for level in range(len(memories)):
        memory = memories[level]
        parts[READ, memory.part] += reads[level]
        parts[WRITTEN, memory.part] += writes[level]
        parts[BUSY, memory.part] += (reads[level] + writes[level]) / memory.rated_bytes_per_s
        if memory.is_cache:
            parts[WRITTEN, memory.part] += reads[level + 1]
            parts[READ, memory.part] += writes[level + 1]
            parts[ASKED, memory.part] += reads[level]
            parts[MISSED, memory.part] += min(reads[level + 1], reads[level])


@lean
def memory_traffic(
    machine: Record,
    memories: Table,
    task: Record,
    job: Record,
    route: Table,
    segment_reads: Table,
    traffic: Table,
) -> None:
    """Fills `traffic` with a row of bytes read and a row of bytes written."""
    for level in range(len(memories)):
        partial_bytes = 0.0
        if job.split > 1:
            partial_bytes = (
                job.tile_store_bytes * job.tiles * partial_share(machine, memories, job, route, level)
            )
        traffic[0, level] = sum(segment_reads[:, level]) + partial_bytes
        traffic[1, level] = task.size_bytes[OUT] * route[OUT, level] + partial_bytes


@lean
def count_core(machine: Record, task: Record, job: Record, totals: Record, parts: Table) -> None:
    cores, steps = machine.cores, float(job.tiles) * job.steps
    worked = steps * job.work_share
    partial_bytes = job.tile_store_bytes * job.tiles if job.split > 1 else 0.0
    loaded_bytes = (
        steps * job.load_bytes + partial_bytes * task.moved[OUT] + job.preload_bytes * task.moved[B]
    )
    result_bytes = task.size_bytes[OUT] + partial_bytes
    stored_bytes = result_bytes * task.moved[OUT]
    operand_bytes, sum_bytes = worked * job.stage_read_bytes, worked * job.accumulator_bytes

    # Cells that multiply padding hold still, but their clocks and wires do not.
    totals.macs = task.useful_macs + max(worked * job.padded_macs - task.useful_macs, 0.0) / 3
    alu_ops = worked * job.alu_ops + task.alu_ops + partial_bytes / ACCUMULATOR_BYTES
    parts[LANE_OPS, machine.vector_part] += alu_ops
    totals.exp_ops = worked * job.exp_ops + task.exp_ops
    parts[BUSY, machine.matrix_part] += (worked * job.matrix_s) / cores
    parts[WRITTEN, machine.matrix_part] += operand_bytes if job.matrix_s else 0.0
    parts[READ, machine.matrix_part] += sum_bytes
    parts[BUSY, machine.vector_part] += (worked * job.vector_s + job.tiles * job.tile_vector_s) / cores

    stage_read, stage_written = operand_bytes + stored_bytes, loaded_bytes + result_bytes
    if machine.stage == IN_CACHE:  # loads and stores are counted with the other caches
        stage_read, stage_written = operand_bytes, 0.0
        parts[ASKED, machine.stage_part] += operand_bytes
    if machine.accumulators == machine.stage:
        stage_read, stage_written = stage_read + sum_bytes, stage_written + sum_bytes
    else:
        holder = machine.register_part if machine.accumulators == IN_REGISTERS else machine.tmem_part
        parts[READ, holder] += sum_bytes
        parts[WRITTEN, holder] += sum_bytes
        parts[BUSY, holder] += worked * job.matrix_s / cores
    parts[READ, machine.stage_part] += stage_read
    parts[WRITTEN, machine.stage_part] += stage_written
    parts[BUSY, machine.stage_part] += max(stage_read, stage_written) / machine.stage_bytes_per_s / cores

    passing_bytes = result_bytes  # results go through registers, from tensor memory too
    if machine.has_copy_engine:
        parts[READ, machine.copy_part] += loaded_bytes + stored_bytes
        parts[WRITTEN, machine.copy_part] += loaded_bytes + stored_bytes
        port_s = max(steps * job.port_s, stored_bytes / machine.store_bytes_per_s)
        parts[BUSY, machine.copy_part] += port_s / cores
    else:
        passing_bytes += loaded_bytes
    if machine.stage != IN_REGISTERS:
        staged_bytes = operand_bytes if machine.operands_in_registers or not job.matrix_s else 0.0
        parts[READ, machine.register_part] += passing_bytes + max(
            worked * job.register_read_bytes, staged_bytes
        )
        parts[WRITTEN, machine.register_part] += passing_bytes + staged_bytes
    if machine.accumulators == IN_TENSOR_MEMORY or not job.matrix_s:
        parts[BUSY, machine.register_part] += parts[BUSY, machine.vector_part]
