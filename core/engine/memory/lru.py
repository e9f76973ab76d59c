"""What `compiler.tiling.locality` estimates, followed exactly: the reuse distance of each request.

Each domain of each cache keeps its blocks in order of last use, and a Fenwick tree sums the bytes of those
more recent than a block. Blocks that nobody reads again only add to a running count.
"""

import math
from typing import NamedTuple

import numpy as np

from ...chip.hardware import Memory
from ...compiler.tiling.locality import locate, survival
from ...compiler.tiling.records import EXTRA, FIRST, HELD, OUT, A, B, Job
from ...jit import kernel, lean
from ...records import Floats, Table, zeros

MOST_SLOTS = 1 << 22
MOST_ENTRIES = 1e8  # 4 bytes each
HORIZON = 2.0  # capacities; nothing survives a longer distance


class Domain:
    start: int  # of its slots
    length: int
    top: int  # the next to be used
    passed_bytes: float  # that are never read again


class Slot:
    key: int  # of the block; 0 if there is none
    entry: int
    size_bytes: float
    passed_then: float
    tree_bytes: float


class Recency(NamedTuple):
    domains: Table[Domain]  # of each cache in turn
    slots: Table[Slot]
    slot_of: np.ndarray  # domains x entries


class Request(NamedTuple):
    entry: int
    key: int
    size_bytes: float


def _entries(job: Job) -> tuple[int, int]:
    """Panels of A and of B that can be in use at once: two groups and a wave of them."""
    a_panels = min(2 * job.group_rows + job.active, job.slabs * job.tiles_m)
    return int(a_panels), int(min(2 * job.tiles_n + job.active, job.slabs * job.tiles_n))


def can_measure(caches: list[Memory], job: Job) -> bool:
    return float(sum(_entries(job))) * job.steps * sum(cache.domains for cache in caches) <= MOST_ENTRIES


def measure_reads(memories: Table[Memory], caches: int, job: Job, route: Floats, cores: int) -> Floats:
    """Waves x memories: the bytes that get past a cache to each."""
    smallest = min(job.block_bytes[A] or math.inf, job.block_bytes[B] or math.inf)
    lengths = []
    for cache in memories[:caches]:
        blocks = min(HORIZON * cache.capacity_bytes / smallest, 2.0 * job.tiles * job.steps)
        lengths += [2 * int(min(blocks, MOST_SLOTS / cache.domains)) + 16] * cache.domains
    domains = zeros(Domain, len(lengths))
    domains["length"], domains["start"] = lengths, np.cumsum(lengths) - lengths
    slot_of = np.zeros((len(lengths), sum(_entries(job)) * job.steps), np.int32)
    reads = np.zeros((job.waves, len(memories)))
    _walk(
        memories,
        job,
        route,
        Recency(domains, zeros(Slot, sum(lengths)), slot_of),
        (caches, cores, *_entries(job)),
        reads,
    )
    return reads


@lean
def _add(slots: Table[Slot], domain: Domain, slot: int, size_bytes: float) -> None:
    """The tree runs from the top down, so that a prefix is what is more recent than a slot."""
    node = domain.length - slot
    while node <= domain.length:
        slots[domain.start + node - 1].tree_bytes += size_bytes
        node += node & -node


@lean
def _distance(recency: Recency, number: int, request: Request) -> float:
    domain, slot = recency.domains[number], recency.slot_of[number, request.entry]
    if recency.slots[domain.start + slot].key != request.key:
        return math.inf
    distance_bytes = domain.passed_bytes - recency.slots[domain.start + slot].passed_then
    node = domain.length - slot
    while node:
        distance_bytes += recency.slots[domain.start + node - 1].tree_bytes
        node -= node & -node
    return distance_bytes


@lean
def _push(recency: Recency, number: int, request: Request, passed_bytes: float) -> None:
    domain = recency.domains[number]
    slot = recency.slots[domain.start + domain.top]
    slot.entry, slot.key, slot.size_bytes = request
    slot.passed_then, recency.slot_of[number, request.entry] = passed_bytes, domain.top
    _add(recency.slots, domain, domain.top, request.size_bytes)
    domain.top += 1


@lean
def _compact(recency: Recency, number: int) -> None:
    """Keeps the newest blocks, in at most half of the slots, packed at the bottom."""
    domain, slots = recency.domains[number], recency.slots
    surplus, domain.top = -(domain.length // 2), 0
    for index in range(domain.start, domain.start + domain.length):
        surplus += slots[index].key > 0
        slots[index].tree_bytes = 0.0
    for index in range(domain.start, domain.start + domain.length):
        old = slots[index]
        request, old.key = Request(old.entry, old.key, old.size_bytes), 0
        surplus -= request.key > 0
        if request.key and surplus < 0:
            _push(recency, number, request, old.passed_then)


@lean
def _touch(recency: Recency, number: int, request: Request) -> None:
    domain, slot = recency.domains[number], recency.slot_of[number, request.entry]
    if recency.slots[domain.start + slot].key == request.key:
        recency.slots[domain.start + slot].key = 0
        _add(recency.slots, domain, slot, -request.size_bytes)
    if domain.top == domain.length:
        _compact(recency, number)
    _push(recency, number, request, domain.passed_bytes)


@lean
def _look_up(recency: Recency, cache: Memory, first: int, own: int, request: Request) -> float:
    """Serves a request in the domain `own`; the cache's domains begin at `first`. Returns its distance."""
    distance_bytes = _distance(recency, own, request)
    for number in range(first, first + cache.domains if cache.peers else first):
        if survival(cache, distance_bytes) < 1.0:
            distance_bytes = min(distance_bytes, _distance(recency, number, request))
    _touch(recency, own, request)
    return distance_bytes


@lean
def _request(job: Job, tile: int, step: int, operand: int, entries: tuple[int, int]) -> tuple[int, int, bool]:
    """The entry and the key of a tile's block, and whether the tile is the first to use it."""
    a_panel, b_panel = locate(job, tile)
    if operand == A:
        panel, place, is_first = a_panel, a_panel % entries[A], b_panel % job.tiles_n == 0
    else:
        panel, place, is_first = b_panel, entries[A] + b_panel % entries[B], a_panel % job.tiles_m == 0
    return place * job.steps + step, 2 * (panel * job.steps + step) + operand + 1, is_first


@lean
def _again_bytes(job: Job, operand: int, distance_bytes: float) -> float:
    """What a later use of a block asks for. Cores that share a multicast read ask only once."""
    sharers = job.tiles_n if operand == A else job.tiles_m
    if distance_bytes > job.active * (job.first_bytes[A] + job.first_bytes[B]):
        return job.first_bytes[A] if operand == A else job.block_bytes[B]
    return max(sharers * job.request_bytes[operand] - job.first_bytes[operand], 0.0) / (sharers - 1)


@kernel
def _walk(
    memories: Table[Memory],
    job: Job,
    route: Floats,
    recency: Recency,
    sizes: tuple[int, int, int, int],
    reads: Floats,
) -> None:
    caches, cores, a_entries, b_entries = sizes
    for turn in range(job.waves * job.steps * job.active):
        wave, step, core = turn // job.active // job.steps, turn // job.active % job.steps, turn % job.active
        for operand in range(EXTRA + 1 if wave * job.active + core < job.tiles else 0):
            entry, key, is_first = _request(
                job, wave * job.active + core, step, min(operand, B), (a_entries, b_entries)
            )
            own_bytes = job.request_bytes[EXTRA] if operand == EXTRA else job.first_bytes[operand]
            request, first = Request(entry, key, own_bytes * route[HELD, operand, 0]), 0
            missing, again_bytes = 1.0, 0.0
            for level in range(len(memories)):
                memory = memories[level]
                if memory.behind > 0 and (is_first or operand == EXTRA):
                    reads[wave, level] += own_bytes * route[FIRST, operand, level]
                elif memory.behind > 0:
                    reads[wave, level] += missing * again_bytes * route[HELD, operand, level]
                if level >= caches:
                    continue
                own = first + core * memory.domains // cores
                if operand == EXTRA:
                    stored_bytes = (
                        job.tile_store_bytes * route[HELD, OUT, 0] if step == job.steps - 1 else 0.0
                    )
                    recency.domains[own].passed_bytes += request.size_bytes + stored_bytes
                elif request.size_bytes:
                    distance_bytes = _look_up(recency, memory, first, own, request)
                    missing = min(missing, 1.0 - survival(memory, distance_bytes))
                    again_bytes = 0.0 if is_first else _again_bytes(job, operand, distance_bytes)
                first += memory.domains
