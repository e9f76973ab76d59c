"""Divides the time in which an op's matrix units did no useful work among the causes."""

from ..compiler.locality import queue_seconds
from ..compiler.records import Record, Table
from ..jit import lean
from .ledger import BANDWIDTH, FILL, IDLE_CORES, LATENCY, LAUNCHING, PADDING, SYNC, VECTOR_WORK

NOTICEABLE_SHARE = 0.02  # of the reads, for a memory's latency to be the one that cores wait for


@lean
def _port_seconds(job: Record) -> float:
    return job.waves * max(job.steps * job.port_s, job.tile_store_s)


@lean
def _memory_seconds(machine: Record, memories: Table, job: Record, traffic: Table, level: int) -> float:
    size_bytes = traffic[0, level] + traffic[1, level] * memories[level].write_cost
    return queue_seconds(machine, memories[level], size_bytes, min(machine.cores, job.tiles))


@lean
def _busiest(machine: Record, memories: Table, job: Record, traffic: Table) -> tuple[float, int, int]:
    """The busy time of the memory or port that has most to do, and the layer and part to blame."""
    longest_s = _port_seconds(job)
    layer, part = BANDWIDTH, machine.port_part
    for level in range(len(memories)):
        busy_s = _memory_seconds(machine, memories, job, traffic, level)
        if busy_s >= longest_s:
            longest_s, part = busy_s, memories[level].part
            layer = LATENCY if memories[level].latency_bound else BANDWIDTH
    return longest_s, layer, part


@lean
def _slowest(machine: Record, memories: Table, traffic: Table) -> int:
    part, latency_s, most_bytes = machine.stage_part, 0.0, max(traffic[0])
    for level in range(len(memories)):
        if traffic[0, level] > NOTICEABLE_SHARE * most_bytes and memories[level].latency_s > latency_s:
            part, latency_s = memories[level].part, memories[level].latency_s
    return part


@lean
def assign_losses(
    machine: Record, memories: Table, job: Record, run: Record, traffic: Table, totals: Record, parts: Table
) -> None:
    """`totals` already has the op's time and its useful part."""
    loss_s = totals.loss_s
    steps = float(job.waves) * job.steps  # of the busiest core; the others are idle for the difference
    occupied = min(job.tiles * job.work_share / machine.cores / job.waves, 1.0)
    body_s = totals.time_s - machine.launch_s
    loss_s[LAUNCHING] = machine.launch_s
    loss_s[PADDING] = min(
        max(occupied * steps * job.stream_s - totals.useful_s, 0.0), body_s - totals.useful_s
    )

    paced_s = job.matrix_s / machine.matrix_efficiency
    operand_s = max(job.operand_s - paced_s, 0.0)
    fill_s = 0.0 if machine.asynchronous else min(job.fill_s / job.resident, job.unit_s - paced_s - operand_s)
    setup_s = job.waves * job.tile_setup_s
    waiting_s = max(body_s - job.reduce_s - setup_s - steps * job.unit_s, 0.0)
    vector_s = min(run.vector_wait_s, waiting_s)
    data_s, own_s = waiting_s - vector_s, setup_s + steps * job.unit_s + vector_s
    busiest_s, layer, part = _busiest(machine, memories, job, traffic)
    # A wait for data is bandwidth as far as the busiest memory outlasts the core; the rest is shared
    # between the transfers and the round trips that the buffers could not hide.
    excess_s = min(max(busiest_s - own_s, 0.0), data_s)
    hidden = min(job.depth - 1.0, steps - 1.0)
    transfer_s = busiest_s / steps * (1.0 + (steps - 1.0) / (1.0 + hidden) ** 2)
    trips_s = run.latency_s * (2.0 + (steps - 1.0) / (1.0 + hidden) ** 2)
    latency_s = (data_s - excess_s) * trips_s / max(trips_s + transfer_s, 1e-30)

    loss_s[IDLE_CORES] = (1.0 - occupied) * (body_s - job.reduce_s)
    loss_s[FILL] = occupied * max(steps * (job.matrix_s - job.stream_s + fill_s), 0.0)
    loss_s[SYNC] = (
        occupied * max(steps * (job.unit_s - job.matrix_s - operand_s - fill_s), 0.0) + job.reduce_s
    )
    loss_s[SYNC] += occupied * setup_s
    loss_s[VECTOR_WORK] = occupied * vector_s
    operand_s *= occupied * steps
    latency_s *= occupied
    bandwidth_s = max(occupied * data_s - latency_s, 0.0)

    # When memory outlasts the core, the unit would have waited for it whatever else it did meanwhile.
    lost_s = max(body_s - totals.useful_s - loss_s[PADDING], 0.0)
    if busiest_s > own_s:
        bandwidth_s = max(bandwidth_s, busiest_s - totals.useful_s - loss_s[PADDING])
    others_s = operand_s + latency_s + loss_s[IDLE_CORES] + loss_s[FILL] + loss_s[SYNC] + loss_s[VECTOR_WORK]
    bandwidth_s = min(bandwidth_s, lost_s) if others_s > 0.0 else lost_s
    scale = (lost_s - bandwidth_s) / others_s if others_s > 0.0 else 0.0
    for cause in (IDLE_CORES, FILL, SYNC, VECTOR_WORK):
        loss_s[cause] *= scale
    parts[layer, part] += bandwidth_s
    parts[BANDWIDTH, machine.stage_part] += operand_s * scale
    parts[LATENCY, _slowest(machine, memories, traffic)] += latency_s * scale

    # Only DRAM keeps its pace when the clock drops.
    clocked_s, dram_s = max(own_s, _port_seconds(job)), 0.0
    for level in range(len(memories)):
        busy_s = _memory_seconds(machine, memories, job, traffic, level)
        if memories[level].is_dram:
            dram_s = busy_s
        else:
            clocked_s = max(clocked_s, busy_s)
    totals.clocked_s = min(clocked_s, body_s)
    totals.slack_s = max(dram_s - totals.clocked_s, 0.0)
