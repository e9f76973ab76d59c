"""Enters traffic in the memories' costs. Tiles, gathers and collectives all cross the same levels."""

from ...chip.hardware import Memory
from ...jit import kernel, lean
from ...records import Floats, Table
from ..costs import PartCost


@lean
def busy_seconds(memory: Memory, read_bytes: float, write_bytes: float) -> float:
    return (read_bytes + write_bytes * memory.write_cost) / memory.bytes_per_s


@lean
def add_traffic(memories: Table[Memory], reads: Floats, writes: Floats, parts: Table[PartCost]) -> None:
    """`reads` and `writes` reach each level. A cache is filled by its misses, and read to evict."""
    for level in range(len(memories)):
        memory, part = memories[level], parts[memories[level].part]
        part.read_bytes += reads[level]
        part.write_bytes += writes[level]
        part.busy_s += (reads[level] + writes[level]) / memory.rated_bytes_per_s
        part.held_s += busy_seconds(memory, reads[level], writes[level])
        if memory.capacity_bytes:
            part.asked_bytes += reads[level]
        if memory.behind > 0:
            cache = parts[memories[memory.behind - 1].part]
            cache.write_bytes += reads[level]
            cache.read_bytes += writes[level]
            cache.missed_bytes += reads[level]


@kernel
def enter_traffic(memories: Table[Memory], traffic: Floats, parts: Table[PartCost]) -> None:
    """For Python: `traffic` has a row of reads and a row of writes."""
    add_traffic(memories, traffic[0], traffic[1], parts)
