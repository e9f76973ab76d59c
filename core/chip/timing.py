"""The automatic capacities, bandwidths and latencies of a chip's parts."""

import itertools
import math
from typing import NamedTuple

from ..dtypes import DTYPES, ELEMENT_BYTES
from .chip import Chip
from .parts import (
    SRAMS,
    Cache,
    CopyEngine,
    Dram,
    KiB,
    Link,
    MatrixUnit,
    MiB,
    Part,
    RegisterFile,
    Scratchpad,
    SparseCore,
    TensorMemory,
    VectorUnit,
)
from .technology import DRAM_KINDS

LEAST_SPLIT_BYTES = 16 * KiB  # a cache keeps this much, however large the scratchpad that it splits with
SHARED_BYTES_PER_CLOCK = 800  # times the square root of the MiB: V100's and A100's L2 are within 5% of this
FABRIC_S_PER_MM = 3.2e-9  # there and back, arbitration included: from A100's L2
DIE_CROSSING_S = 150e-9  # about 300 clocks on B200
MISS_MARGIN = 1.5  # latency under load is longer than at rest
USUAL_HOP_S = 1e-6

_IN_SERIES = (Cache, Dram)
_MEMORIES = (Cache, Dram, Scratchpad, TensorMemory)


class Size(NamedTuple):
    """Of one copy of a part."""

    capacity_bytes: float = 0.0
    bytes_per_s: float = 0.0


class Latency(NamedTuple):
    seconds: float
    usual_s: float  # what it would be if no latency were pinned


def _feed_bytes_per_clock(chip: Chip) -> float:
    """What keeps a core's units busy: both edges of every array, twice over, or a word for every lane."""
    feed = 32.0
    for part in chip.core:
        if isinstance(part, MatrixUnit):
            widest = max(part.rate(dtype) * ELEMENT_BYTES[dtype] for dtype in DTYPES)
            feed = max(feed, 2 * part.count * (part.rows + part.cols) * widest)
        elif isinstance(part, VectorUnit):
            feed = max(feed, 4 * part.lanes)
    return feed


def sizes(chip: Chip) -> dict[str, Size]:
    clock = chip.clock
    found: dict[str, Size] = {}
    dram_rate = max((part.bandwidth.at(clock) for part in chip.shared if isinstance(part, Dram)), default=0)
    fastest_shared = dram_rate
    for part in chip.shared:
        if isinstance(part, SRAMS):
            banked = SHARED_BYTES_PER_CLOCK * math.sqrt(part.capacity / MiB) * clock
            rate = part.bandwidth.at(clock) if part.bandwidth else max(banked, 1.5 * dram_rate)
            found[part.name] = Size(part.capacity, rate)
            fastest_shared = max(fastest_shared, rate)
        elif isinstance(part, Dram):
            found[part.name] = Size(part.capacity, dram_rate)
        elif isinstance(part, SparseCore):
            found[part.name] = Size(part.spmem, part.tiles * part.bandwidth.at(clock))
        elif isinstance(part, Link):
            found[part.name] = Size(0, part.bandwidth.at(clock))

    feed = _feed_bytes_per_clock(chip) * clock
    pad = next((part for part in chip.core if isinstance(part, Scratchpad)), None)
    pad_rate = pad.bandwidth.at(clock) if pad and pad.bandwidth else feed
    for part in chip.core:
        if isinstance(part, Scratchpad):
            size = Size(part.capacity, pad_rate)
        elif isinstance(part, Cache):
            size = Size(part.capacity, feed)
            if pad and part.split_with_scratchpad:
                least = min(part.capacity, max(LEAST_SPLIT_BYTES, part.line * part.ways))
                size = Size(max(part.capacity - pad.capacity, least), pad_rate)
        elif isinstance(part, RegisterFile):
            size = Size(part.capacity, 3 * feed)  # two operands and a result
        elif isinstance(part, TensorMemory):
            size = Size(part.capacity, part.lanes * part.CELL_BYTES * clock)
        elif isinstance(part, CopyEngine):
            size = Size(0, max(2 * fastest_shared / chip.cores, 32 * clock) if fastest_shared else pad_rate)
        else:
            size = Size()
        pinned = part.__dict__.get("bandwidth")
        found[part.name] = Size(size.capacity_bytes, pinned.at(clock)) if pinned else size
    return found


def _access_clocks(part: Part, capacity_bytes: float) -> float:
    """To read an SRAM: 23 for A100's SMEM and 31 for its L1."""
    return (29 if isinstance(part, Cache) else 20) + 8 * math.sqrt(capacity_bytes / MiB)


def trip_mm(chip: Chip, part: Part, area_mm2: float) -> float:
    """How far data travels between a core and a shared part. More cores mean more hops of the fabric."""
    partitions = part.partitions if isinstance(part, Cache) else 1
    served = max(chip.cores / partitions, 1)
    return math.sqrt(area_mm2 / math.sqrt(partitions)) * (0.6 + math.log2(served) / 10)


def crossing_share(chip: Chip, part: Part) -> float:
    """The share of a shared part's traffic that comes from another die."""
    return max(1 - (part.partitions if isinstance(part, Cache) else 1) / chip.dies, 0)


def latencies(chip: Chip, found: dict[str, Size], area_mm2: float) -> dict[str, Latency]:
    """Load to use for each memory, and the delay of a copy engine or a link."""
    clock = chip.clock
    result: dict[str, Latency] = {}
    for parts, shared in ((chip.core, False), (chip.shared, True)):
        # The caches that a request has missed in so far. Copy engines skip a core's.
        passed: Latency | None = None
        for part in parts:
            if isinstance(part, CopyEngine):
                result[part.name] = Latency(part.startup.at(clock), part.startup.at(clock))
            elif isinstance(part, Link):
                result[part.name] = Latency(part.latency.at(clock), USUAL_HOP_S)
            elif isinstance(part, _MEMORIES):
                if isinstance(part, Dram):
                    own = DRAM_KINDS[part.technology].latency_s
                else:
                    own = _access_clocks(part, found[part.name].capacity_bytes) / clock
                travel = FABRIC_S_PER_MM * trip_mm(chip, part, area_mm2) if shared else 0.0
                seconds = usual = own + travel
                if passed and isinstance(part, _IN_SERIES):
                    seconds, usual = (before + own + travel / 2 for before in passed)
                if pinned := part.__dict__.get("latency"):
                    seconds = pinned.at(clock)
                crossing = DIE_CROSSING_S * crossing_share(chip, part) if shared else 0.0
                result[part.name] = Latency(seconds + crossing, usual + crossing)
                passed = Latency(seconds, usual) if isinstance(part, Cache) else passed
    return result


def misses_in_flight(chip: Chip, found: dict[str, Size], delays: dict[str, Latency]) -> dict[str, float]:
    """Lines per copy of each cache. Auto keeps the next level busy while it waits for the slowest."""
    levels: list[Part] = [part for part in chip.core + chip.shared if isinstance(part, _IN_SERIES)]
    if not any(isinstance(part, Dram) for part in levels):
        levels += [part for part in chip.core + chip.shared if isinstance(part, Scratchpad)][-1:]
    in_core = {part.name for part in chip.core}
    slowest = max(max(delays[part.name]) for part in levels)
    lines = {}
    for cache, following in itertools.pairwise(levels):
        if isinstance(cache, Cache):
            rate = found[following.name].bytes_per_s
            if cache.name in in_core and following.name not in in_core:
                rate = min(max(2 * rate / chip.cores, 32 * chip.clock), rate)
            automatic = max(math.ceil(MISS_MARGIN * rate * slowest / cache.line), 4)
            lines[cache.name] = float(cache.misses_in_flight or automatic)
    return lines
