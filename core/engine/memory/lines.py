"""One level of cache, line by line: requests go in, and what it asks of the next level comes out.

Levels neither include nor exclude each other and keep no coherence, so a hierarchy is a chain of these.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...jit import kernel, numba
from .simd import BLOCK, count_bits, empty_ways, find_way, inlined, lower_ways, prefetch

REQUEST = np.dtype([("address", "i8"), ("size", "i4"), ("core", "i4")])  # a negative size is a write
NOWHERE = np.empty(0, REQUEST)

POLICIES = ("lru", "fifo", "random", "srrip")
_LRU, _FIFO, _RANDOM, _SRRIP = range(4)

# A way's standing decides its fate: the first at 0 is replaced, and empty ways stay at 0. Under LRU and
# FIFO it is the place in the queue; under SRRIP, 3 minus the two-bit prediction of re-reference.
_SRRIP_NEW, _SRRIP_HIT = 1, 3

_LOOK_AHEAD = 8  # requests: about one miss in the host's own cache


@dataclass(frozen=True, slots=True)
class Geometry:
    """`copies` caches of `sets` by `ways` lines, each serving an equal share of the cores.

    A write-back cache takes written sectors in without fetching them; a write-through cache passes writes
    on and allocates nothing. With `peers`, a copy asks the others for what it lacks.
    """

    sets: int
    ways: int
    line_bytes: int
    sector_bytes: int  # both are powers of two, and a line has at most 32 sectors
    policy: str = "lru"
    write_back: bool = True
    copies: int = 1
    peers: bool = False

    @property
    def lines(self) -> int:
        return self.copies * self.sets * self.ways

    @property
    def copy_bytes(self) -> int:
        return self.sets * self.ways * self.line_bytes


class Flow(NamedTuple):
    """Bytes that a level read from the next, that its copies read from each other, and that it wrote on."""

    fetched: float = 0.0
    from_peers: float = 0.0
    written_out: float = 0.0


class LineCache:
    """The contents of one level, empty at first."""

    def __init__(self, geometry: Geometry, cores: int = 1, seed: int = 0) -> None:
        self.geometry = geometry
        self._state = (
            np.arange(cores) * geometry.copies // cores * geometry.sets,  # each core's first set
            empty_ways(geometry.lines, np.int64),  # tags: the line's number plus one
            empty_ways(geometry.lines, np.int16),  # standing
            empty_ways(geometry.lines, np.uint32),  # valid sectors
            empty_ways(geometry.lines, np.uint32),  # dirty sectors
            np.array([seed % 2**48, 0], np.int64),  # the random policy's state; whether ever written
        )
        policy, peers = POLICIES.index(geometry.policy), geometry.copies if geometry.peers else 1
        sizes = (geometry.sets, geometry.ways, geometry.line_bytes, geometry.sector_bytes)
        self._settings = (*sizes, policy, peers, int(geometry.write_back))

    def serve(self, requests: np.ndarray, onward: np.ndarray = NOWHERE) -> tuple[Flow, np.ndarray]:
        """Returns the traffic that `requests` cause, and the start of `onward` filled with its requests.

        Unless it is empty, `onward` must have `room_for` each request.
        """
        *flow, sent = _serve(requests, onward, self._state, self._settings)
        return Flow(*flow), onward[:sent]

    def room_for(self, size_bytes: int) -> int:
        """The most requests that one can cause: in each line, to fetch and to write every other sector."""
        shape = self.geometry
        lines = (size_bytes + 2 * shape.line_bytes - 2) // shape.line_bytes
        return lines * (shape.line_bytes // shape.sector_bytes + 1)


@inlined
def _set_of(line: int, sets: int) -> int:
    return numba.int64(np.uint64(line) % np.uint64(sets)) if sets & (sets - 1) else line & (sets - 1)


@inlined
def _send(onward: np.ndarray, sent: int, address: int, mask: int, step: int, core: int) -> int:
    """Appends a request for each run of sectors in `mask`. `step` is a sector, negative for a write."""
    while mask:
        size = 0
        while not mask & 1:
            mask >>= 1
            address += abs(step)
        while mask & 1:
            mask >>= 1
            size += step
        request = onward[np.uint64(sent)]
        request["address"], request["size"], request["core"] = address, size, core
        address += abs(size)
        sent += 1
    return sent


@inlined
def _replace(standing: np.ndarray, start: int, ways: int, policy: int, random: np.ndarray) -> int:
    """The way that a new line takes under FIFO, random or SRRIP."""
    way = find_way(standing, start, ways, 0)
    if policy == _FIFO:
        lower_ways(standing, start, ways, 0)
    elif policy == _RANDOM and way >= ways:
        random[0] = (random[0] * 0x5DEECE66D + 11) & (2**48 - 1)  # as drand48
        way = (random[0] >> 16) * ways >> 32
    while way >= ways:
        lower_ways(standing, start, ways, 0)
        way = find_way(standing, start, ways, 0)
    standing[start + way] = ways - 1 if policy == _FIFO else _SRRIP_NEW
    return way


@inlined
def _walk(requests: np.ndarray, onward: np.ndarray, state: tuple, settings: tuple, writes: bool) -> tuple:
    first_sets, tags, standing, valid, dirty, scalars = state
    sets, ways, line_bytes, sector_bytes, policy, peers, write_back = settings
    line_shift, sector_shift = count_bits(line_bytes - 1) & 63, count_bits(sector_bytes - 1) & 63
    forwarding = len(onward) > 0
    fetched = from_peers = written = passed_bytes = sent = 0
    for index in range(len(requests)):
        ahead = requests[np.uint64(min(index + _LOOK_AHEAD, len(requests) - 1))]
        soon = (first_sets[np.uint64(ahead["core"])] + _set_of(ahead["address"] >> line_shift, sets)) * ways
        prefetch(tags, soon)
        prefetch(tags, soon + BLOCK // 2)
        prefetch(valid, soon)

        request = requests[index]
        address, size, core = request["address"], numba.int64(request["size"]), numba.int64(request["core"])
        writing = writes and size < 0
        if writing and not write_back:
            passed_bytes -= size
            if forwarding:
                onward[np.uint64(sent)] = request  # an unsigned index skips the test for a negative one
                sent += 1
            continue
        line = address >> line_shift
        low = address & (line_bytes - 1)
        high = low + (-size if writing else size)
        while high > 0:
            wanted = (2 << ((min(high, line_bytes) - 1) >> sector_shift)) - (1 << (low >> sector_shift))
            own_set = _set_of(line, sets)
            start = (first_sets[np.uint64(core)] + own_set) * ways
            way = find_way(tags, start, ways, line + 1)
            hit = way < ways
            if policy == _LRU:  # hits and misses share one path: a branch here would be a coin toss
                oldest = find_way(standing, start, ways, 0)
                slot = np.uint64(start + (way if hit else oldest))
                lower_ways(standing, start, ways, standing[slot])
                standing[slot] = ways - 1
            elif hit:
                slot = np.uint64(start + way)
                if policy == _SRRIP:
                    standing[slot] = _SRRIP_HIT
            else:
                slot = np.uint64(start + _replace(standing, start, ways, policy, scalars))
            if writes and dirty[slot] and not hit:
                lost = numba.int64(dirty[slot])
                dirty[slot] = 0
                written += count_bits(lost)
                if forwarding:
                    sent = _send(onward, sent, (tags[slot] - 1) << line_shift, lost, -sector_bytes, core)
            held = numba.int64(valid[slot]) & -numba.int64(hit)
            tags[slot], valid[slot] = line + 1, held | wanted
            if writing:
                dirty[slot] |= wanted
            else:
                missing = wanted & ~held
                if peers > 1 and missing:
                    for peer in range(peers):
                        there = (peer * sets + own_set) * ways
                        way = find_way(tags, there, ways, line + 1)
                        if way < ways and there != start:
                            found = missing & numba.int64(valid[np.uint64(there + way)])
                            from_peers += count_bits(found)
                            missing ^= found
                fetched += count_bits(missing)
                if forwarding:
                    sent = _send(onward, sent, line << line_shift, missing, sector_bytes, core)
            line += 1
            low = 0
            high -= line_bytes
    return fetched * sector_bytes, from_peers * sector_bytes, written * sector_bytes + passed_bytes, sent


@kernel
def _serve(requests: np.ndarray, onward: np.ndarray, state: tuple, settings: tuple) -> tuple:
    sets, ways, line_bytes, sector_bytes, policy, peers, write_back = settings
    scalars = state[-1]
    for index in range(len(requests)):
        if scalars[1] or requests[index]["size"] < 0:
            scalars[1] = 1
            break
    if policy == _LRU and ways == BLOCK and peers == 1 and not scalars[1]:
        # The commonest case gets a loop of its own, with these as constants.
        plain = (
            sets,
            numba.int64(BLOCK),
            line_bytes,
            sector_bytes,
            numba.int64(_LRU),
            numba.int64(1),
            write_back,
        )
        return _walk(requests, onward, state, plain, numba.boolean(False))
    return _walk(requests, onward, state, settings, numba.boolean(True))
