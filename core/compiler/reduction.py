"""The second pass of a split K, which sums the partial results, and what else follows a job's tiles."""

from ..jit import lean
from .jobs import vector_seconds
from .locality import store_latency, survival
from .records import ACCUMULATOR_BYTES, EXTRA, OUT, Record, Table


@lean
def partial_share(machine: Record, memories: Table, job: Record, route: Table, level: int) -> float:
    """The share of the partial results that is written to, and read back from, a memory."""
    if level == 0 or level >= machine.chain:
        return route[OUT, level]
    share = route[OUT, 0]
    for nearer in range(level):
        cache = memories[nearer]
        if cache.write_back and (cache.domains == 1 or cache.peers):
            share = min(share, 1.0 - survival(cache, job.tile_store_bytes * job.tiles / cache.domains))
    return share


@lean
def store_share(machine: Record, memories: Table, job: Record, route: Table, level: int) -> float:
    """The share of what the tiles store that reaches a memory."""
    return partial_share(machine, memories, job, route, level) if job.split > 1 else route[OUT, level]


@lean
def reduce_seconds(machine: Record, memories: Table, task: Record, job: Record, route: Table) -> float:
    regroup_s = 0.0
    if machine.regroup_s and job.is_block and task.q_len == 1 and task.m > 1:
        copied_bytes = task.size_bytes[EXTRA] + task.size_bytes[OUT]  # each is read and written once more
        regroup_s = machine.regroup_s + 2.0 * copied_bytes / memories[max(machine.chain - 1, 0)].bytes_per_s
    if job.split == 1:
        return regroup_s
    partial_bytes = job.tile_store_bytes * job.tiles
    port_s = partial_bytes / machine.port_bytes_per_s + task.size_bytes[OUT] / machine.store_bytes_per_s
    add_s = vector_seconds(machine, partial_bytes / ACCUMULATOR_BYTES, 0.0)
    longest_s = (
        max(port_s * task.moved[OUT], add_s, partial_bytes / machine.stage_bytes_per_s) / machine.cores
    )
    for level in range(len(memories)):
        size_bytes = partial_bytes * partial_share(machine, memories, job, route, level)
        size_bytes += task.size_bytes[OUT] * route[OUT, level]
        longest_s = max(longest_s, size_bytes / memories[level].bytes_per_s)
    return regroup_s + machine.split_s + store_latency(machine, memories, route) + longest_s
