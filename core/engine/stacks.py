"""The exact mode's tile caches: every request, in order, with its reuse distance measured.

Each domain of each cache has a stack of blocks in order of last use. A Fenwick tree over the stack sums
the bytes above a block. Blocks that nobody reads again only add to a running count.
"""

from typing import NamedTuple

import numpy as np

from ..compiler.locality import survival
from ..compiler.records import EXTRA, OUT, A, B, Record, Table
from ..jit import inner, lean

MOST_SLOTS = 1 << 22
MOST_ENTRIES = 1e8  # 4 bytes each
HORIZON = 2.0  # capacities; nothing survives a longer distance
START, LENGTH, TOP = range(3)


class Stacks(NamedTuple):
    first: Table  # each cache's first stack
    extent: Table  # each stack's START and LENGTH among the slots, and its TOP
    passed_bytes: Table  # each stack's count of bytes that are never read again
    slot_of: Table  # stack x table entry
    key: Table  # the rest are by slot
    entry: Table
    size_bytes: Table
    passed_then: Table
    tree: Table


@lean
def _a_entries(machine: Record, job: Record) -> int:
    """A panels are numbered in order, and only two groups and a wave of them are in use at once."""
    return min(2 * job.group_rows + machine.cores, job.slabs * job.tiles_m)


@lean
def _b_entries(machine: Record, job: Record) -> int:
    return min(2 * job.tiles_n + machine.cores, job.slabs * job.tiles_n)


@lean
def stacks_fit(machine: Record, memories: Table, job: Record) -> bool:
    domains = 0
    for level in range(machine.chain - 1):
        domains += memories[level].domains
    return float(_a_entries(machine, job) + _b_entries(machine, job)) * job.steps * domains <= MOST_ENTRIES


@inner
def new_stacks(machine: Record, memories: Table, job: Record, caches: int) -> Stacks:
    first = np.zeros(caches + 1, np.int64)
    for level in range(caches):
        first[level + 1] = first[level] + memories[level].domains
    extent = np.zeros((first[caches], 3), np.int64)
    entries = (_a_entries(machine, job) + _b_entries(machine, job)) * job.steps
    smallest = min(job.block_bytes[A] or np.inf, job.block_bytes[B] or np.inf)
    slots = 0
    for level in range(caches):
        blocks = min(HORIZON * memories[level].capacity_bytes / smallest, float(job.tiles) * job.steps * 2)
        for stack in range(first[level], first[level + 1]):
            extent[stack, START] = slots
            extent[stack, LENGTH] = 2 * int(min(blocks, MOST_SLOTS / memories[level].domains)) + 16
            slots += extent[stack, LENGTH]
    return Stacks(
        first,
        extent,
        np.zeros(len(extent)),
        np.zeros((len(extent), entries if caches else 0), np.int32),
        np.full(slots, -1, np.int64),
        np.zeros(slots, np.int64),
        np.zeros(slots),
        np.zeros(slots),
        np.zeros(slots),
    )


@lean
def _add(tree: Table, start: int, length: int, slot: int, size_bytes: float) -> None:
    """The tree runs from the top down, so that a prefix is what lies above a slot."""
    node = length - slot
    while node <= length:
        tree[start + node - 1] += size_bytes
        node += node & -node


@lean
def _distance(stacks: Stacks, stack: int, entry: int, key: int) -> float:
    start, slot = stacks.extent[stack, START], stacks.slot_of[stack, entry]
    if stacks.key[start + slot] != key:
        return np.inf
    distance_bytes = stacks.passed_bytes[stack] - stacks.passed_then[start + slot]
    node = stacks.extent[stack, LENGTH] - slot
    while node:
        distance_bytes += stacks.tree[start + node - 1]
        node -= node & -node
    return distance_bytes


@lean
def _compact(stacks: Stacks, stack: int) -> None:
    """Keeps the newest blocks, at most half a stack of them, packed at the bottom."""
    start, length = stacks.extent[stack, START], stacks.extent[stack, LENGTH]
    surplus = -(length // 2)
    for slot in range(start, start + length):
        surplus += stacks.key[slot] >= 0
        stacks.tree[slot] = 0.0
    top = 0
    for old in range(start, start + length):
        key, stacks.key[old] = stacks.key[old], -1
        if key >= 0:
            surplus -= 1
            if surplus < 0:
                new = start + top
                stacks.key[new], stacks.entry[new] = key, stacks.entry[old]
                stacks.size_bytes[new], stacks.passed_then[new] = (
                    stacks.size_bytes[old],
                    stacks.passed_then[old],
                )
                stacks.slot_of[stack, stacks.entry[new]] = top
                _add(stacks.tree, start, length, top, stacks.size_bytes[new])
                top += 1
    stacks.extent[stack, TOP] = top


@lean
def _touch(stacks: Stacks, stack: int, entry: int, key: int, size_bytes: float) -> None:
    start, length = stacks.extent[stack, START], stacks.extent[stack, LENGTH]
    slot = stacks.slot_of[stack, entry]
    if stacks.key[start + slot] == key:
        stacks.key[start + slot] = -1
        _add(stacks.tree, start, length, slot, -size_bytes)
    if stacks.extent[stack, TOP] == length:
        _compact(stacks, stack)
    slot = stacks.extent[stack, TOP]
    stacks.extent[stack, TOP] += 1
    stacks.slot_of[stack, entry] = slot
    stacks.key[start + slot], stacks.entry[start + slot] = key, entry
    stacks.size_bytes[start + slot], stacks.passed_then[start + slot] = size_bytes, stacks.passed_bytes[stack]
    _add(stacks.tree, start, length, slot, size_bytes)


@lean
def locate(job: Record, tile: int) -> tuple[int, int, int]:
    """A tile's slab, row and column."""
    slab, rest = divmod(tile, job.tiles_m * job.tiles_n)
    group, inside = divmod(rest, job.group_rows * job.tiles_n)
    column, row = divmod(inside, min(job.group_rows, job.tiles_m - group * job.group_rows))
    return slab, group * job.group_rows + row, column


@lean
def walk_step(
    machine: Record,
    memories: Table,
    job: Record,
    route: Table,
    stacks: Stacks,
    wave: int,
    step: int,
    reads: Table,
) -> None:
    """Passes one step of every core through the caches, and counts the bytes read from each memory."""
    cores, caches = machine.cores, len(stacks.first) - 1
    active = min(cores, job.tiles - wave * cores)
    for level in range(len(reads)):
        reads[level] = active * job.request_bytes[EXTRA] * route[EXTRA, level]
        if level == 0 or level >= machine.chain:
            for operand in (A, B):
                reads[level] += active * job.request_bytes[operand] * route[operand, level]
    a_entries, b_entries = _a_entries(machine, job), _b_entries(machine, job)
    for core in range(active if caches else 0):
        slab, row, column = locate(job, wave * cores + core)
        for operand in (A, B):
            size_bytes = job.first_bytes[operand] * route[operand, 0]
            if size_bytes == 0.0:
                continue
            if operand == A:
                panel, is_first, sharers = slab * job.tiles_m + row, column == 0, job.tiles_n
                entry = panel % a_entries * job.steps + step
            else:
                panel, is_first, sharers = slab * job.tiles_n + column, row == 0, job.tiles_m
                entry = (a_entries + panel % b_entries) * job.steps + step
            key, missing = 2 * (panel * job.steps + step) + operand, 1.0
            for level in range(caches):
                cache = memories[level]
                own = stacks.first[level] + core * cache.domains // cores
                distance_bytes = _distance(stacks, own, entry, key)
                if cache.peers:
                    for stack in range(stacks.first[level], stacks.first[level + 1]):
                        if survival(cache, distance_bytes) < 1.0:
                            distance_bytes = min(distance_bytes, _distance(stacks, stack, entry, key))
                missing = min(missing, 1.0 - survival(cache, distance_bytes))
                _touch(stacks, own, entry, key, size_bytes)
                if is_first:
                    reads[level + 1] += job.first_bytes[operand] * route[operand, level + 1]
                    continue
                again_bytes = job.block_bytes[operand]
                if distance_bytes <= active * (job.first_bytes[A] + job.first_bytes[B]):
                    # Cores that share a multicast read ask only once.
                    asked_bytes = sharers * job.request_bytes[operand] - job.first_bytes[operand]
                    again_bytes = max(asked_bytes, 0.0) / (sharers - 1)
                reads[level + 1] += missing * again_bytes * route[operand, 0]
        passed_bytes = job.request_bytes[EXTRA] * route[EXTRA, 0]
        passed_bytes += job.tile_store_bytes * route[OUT, 0] if step == job.steps - 1 else 0.0
        for level in range(caches):
            stacks.passed_bytes[stacks.first[level] + core * memories[level].domains // cores] += passed_bytes
