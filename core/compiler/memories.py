"""The path from a core to a tensor: the one description of the memories, for tiles, gathers and exchanges."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..chip.chip import Chip
from ..chip.hardware import ABSENT, Memory
from ..chip.parts import Cache, Dram, Part, Scratchpad
from ..chip.parts.circuits import array_clocks
from ..chip.physical import Physical
from ..chip.rules import main_memory
from ..records import Table, table_of

# Lines fall into sets at random, so a set's load has a deviation of 1 / sqrt(ways) of its mean. A straight
# ramp of this half-width has the same slope as that distribution.
_SOFTNESS = math.sqrt(2 * math.pi) / 2
_MOST_SOFTNESS = 0.9
_BANK_BYTES = 2**20
_CACHE_WRITE_COST = 2.0  # a write holds a bank twice: to check and read the line, then to write it


class MemoryPath(NamedTuple):
    """The caches in order, each tier of main memory, and then the other shared scratchpads.

    The cores' own scratchpads are not on it, so it is empty if they hold everything.
    """

    parts: list[Part]
    levels: list[Memory]
    table: Table[Memory]  # the levels, for kernels
    caches: int
    tiers: range
    scratchpads: range


def memory_path(chip: Chip, physical: Physical, through_core_caches: bool) -> MemoryPath:
    main = main_memory(chip)
    tiers = [part for part in chip.shared if type(part) is Dram or part is main]
    nearer = chip.core + chip.shared if through_core_caches else chip.shared
    caches = [part for part in nearer if type(part) is Cache and tiers]
    pads = [part for part in chip.shared if type(part) is Scratchpad and part is not main]
    levels = [_cache_level(chip, physical, caches, at) for at in range(len(caches))]
    levels += [_level(chip, physical, part, caches) for part in tiers]
    levels += [_level(chip, physical, part, None) for part in pads]
    ends = len(caches), len(caches) + len(tiers), len(levels)
    table = table_of(Memory, levels)
    return MemoryPath([*caches, *tiers, *pads], levels, table, ends[0], range(*ends[:2]), range(*ends[1:]))


def stream_latency_s(chip: Chip, physical: Physical, part: Part) -> float:
    """Unless it is pinned, an SRAM's is its nearest bank's: the others answer while those bytes flow."""
    figures = physical.parts[part.name]
    if part.off_die or part.latency or figures.capacity_bytes <= _BANK_BYTES:
        return figures.latency_s
    return figures.latency_s - (array_clocks(figures.capacity_bytes) - array_clocks(_BANK_BYTES)) / chip.clock


def _level(chip: Chip, physical: Physical, part: Part, before: Sequence[Cache] | None) -> Memory:
    """`before` has the caches in front of it, unless it is off their way."""
    figures, is_dram = physical.parts[part.name], type(part) is Dram
    rated = figures.bandwidth_bytes_per_s * figures.copies
    sustained = rated * (chip.calibration.dram_efficiency if is_dram else 1.0)
    if figures.crossing_share:
        sustained = min(sustained, physical.die_to_die_bytes_per_s / figures.crossing_share)
    latency_s, awaited = stream_latency_s(chip, physical, part) * chip.calibration.latency_factor, math.inf
    if before and before[-1].misses_in_flight is not None:
        # Little's law: a cache draws no more than its misses in flight for each round trip.
        cache = physical.parts[before[-1].name]
        awaited = cache.misses_in_flight * before[-1].line * cache.copies / max(latency_s, 1e-12)
    column = list(physical.parts).index(part.name)
    return Memory(
        part=column,
        behind=ABSENT if before is None else len(before),
        is_dram=is_dram,
        bytes_per_s=min(sustained, awaited),
        rated_bytes_per_s=rated,
        latency_s=latency_s,
        j_per_byte=figures.read_j_per_byte,
        latency_bound=awaited < sustained,
        is_private=column < len(chip.core),
    )


def _cache_level(chip: Chip, physical: Physical, caches: Sequence[Cache], at: int) -> Memory:
    cache = caches[at]
    level = _level(chip, physical, cache, caches[:at])
    level.capacity_bytes, level.domains = max(physical.parts[cache.name].capacity_bytes, 1.0), chip.cores
    level.write_back = cache.write_back
    level.softness = min(_SOFTNESS / math.sqrt(cache.ways), _MOST_SOFTNESS)
    if not level.is_private:
        level.capacity_bytes /= cache.partitions
        level.write_cost, level.domains = _CACHE_WRITE_COST, min(cache.partitions, chip.cores)
        # The last cache is where the chip agrees on a line's value, so its partitions ask each other.
        level.peers = cache is caches[-1]
    return level
