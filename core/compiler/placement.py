"""Decides where tensors live: activations in scratchpads, weights in what is left, the rest in DRAM."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..chip.hardware import ABSENT
from ..chip.parts import Scratchpad
from ..jit import kernel, lean
from ..records import Floats, Ints, Table, table_of, zeros
from .lifetimes import ACTIVATION, INPUT, STATE, WEIGHT, Lifetime, Tensors
from .machine import Machine
from .program import Program
from .tiling.records import B, Shape

LOCAL = ABSENT  # the last column of `Placement.shares`: the cores' own scratchpads
_TILE_SHARE = 1 / 3  # of a scratchpad, kept for tiles or for the panels that they share
_LEAST_TILE_BYTES = 2**20
_PREFETCH_SHARE = 0.5  # one op's weights are in use while the next one's arrive


class Allowance:
    """The room that an op is given."""

    budget_bytes: float  # what its tiles may take of a core's stage
    staging_bytes: float  # and its panels of the shared scratchpad
    prefetch_bytes: float  # for its weights to arrive early. If there is none, the next two mean nothing
    prefetch_level: int  # where that is
    prefetch_from: int  # the first op during which they may


class Placement(NamedTuple):
    shares: Floats  # tensors x (memories, LOCAL): the share of each that lives in each
    allowances: Table[Allowance]


@dataclass(slots=True)
class Pad:
    """A scratchpad, over all its copies. The cores' own come first, and are empty if the stage is not one."""

    level: int
    kept_bytes: float  # for tiles, or for panels
    free_bytes: float
    is_home: bool  # one that is slower than main memory is no home for a tensor
    most_early_bytes: float = 0.0


class Space(NamedTuple):
    pads: Table[Pad]
    free: Floats  # pads x ops: bytes


def place(program: Program, machine: Machine, rotate: int, footprint_bytes: float) -> Placement:
    path, cores, stage_bytes = machine.path, machine.chip.cores, machine.stage_bytes
    ops = len(program.launches)
    placement = Placement(np.zeros((len(program.names), len(path.levels) + 1)), zeros(Allowance, ops))
    tile_bytes = min(max(stage_bytes * _TILE_SHARE, _LEAST_TILE_BYTES), stage_bytes)
    if not path.tiers:  # the cores' own scratchpads are the main memory
        placement.shares[:, LOCAL] = 1.0
        placement.allowances["budget_bytes"] = max(stage_bytes - footprint_bytes / cores, tile_bytes)
        return placement

    kept_bytes = tile_bytes if type(machine.stage) is Scratchpad else stage_bytes
    pads = [Pad(LOCAL, kept_bytes * cores, (stage_bytes - kept_bytes) * cores, True)]
    for level in path.scratchpads:
        size_bytes = machine.figures(path.parts[level]).capacity_bytes
        # Staging pays only as far as other cores' tiles can share a panel.
        kept_bytes = min(size_bytes * _TILE_SHARE, (cores - 1) * tile_bytes) if len(pads) == 1 else 0.0
        is_home = path.levels[level].bytes_per_s >= path.levels[path.tiers[0]].bytes_per_s
        pads.append(Pad(level, kept_bytes, size_bytes - kept_bytes, is_home))
    space = Space(table_of(Pad, pads), np.empty((len(pads), ops)))
    _keep_tensors(
        program.tensors.lifetimes, program.by_burden, space, placement.shares, rotate, path.tiers[0]
    )
    _allow(program.tensors, program.shapes, space, placement, cores, machine.copy_engine is not None)
    if len(path.tiers) > 1:
        first, second = placement.shares[:, path.tiers[0]], placement.shares[:, path.tiers[1]]
        overflow_bytes = footprint_bytes - machine.figures(machine.main).capacity_bytes
        second[:] = first * _overflow(program.tensors.lifetimes, footprint_bytes, overflow_bytes)
        first -= second
    return placement


@lean
def _least(free: Floats, first: int, last: int) -> float:
    least_bytes = free[first]
    for op in range(first + 1, last + 1):
        least_bytes = min(least_bytes, free[op])
    return least_bytes


@lean
def _take(free: Floats, first: int, last: int, size_bytes: float) -> None:
    for op in range(first, last + 1):
        free[op] -= size_bytes


@lean
def _kept(shares: Floats) -> float:
    kept = 0.0
    for share in shares:
        kept += share
    return kept


@lean
def _keep_weights(lifetimes: Table[Lifetime], space: Space, shares: Floats, rotate: int) -> None:
    """In a loop, weights and inputs stay between passes: tables whole, and the same share of the others."""
    dense_bytes = all_bytes = kept = 0.0
    for life in lifetimes:
        size_bytes = rotate * life.size_bytes * life.copies * (life.role == WEIGHT or life.role == INPUT)
        dense_bytes, all_bytes = dense_bytes + size_bytes * (not life.is_table), all_bytes + size_bytes
    last, count = len(space.free[0]) - 1, len(space.pads)
    # The cores' own scratchpads are left to the tiles until last, unless they can hold everything.
    start = 0 if all_bytes <= _least(space.free[0], 0, last) else 1
    for turn in range(start, start + count):
        pad, free = space.pads[turn % count], space.free[turn % count]
        room_bytes = spare = _least(free, 0, last) * pad.is_home
        for number in range(len(lifetimes)):
            life = lifetimes[number]
            size_bytes = rotate * life.size_bytes * life.copies
            stays = life.role == WEIGHT or life.role == INPUT
            if stays and life.is_table and not _kept(shares[number]) and size_bytes <= spare:
                shares[number, pad.level], spare = 1.0, spare - size_bytes
        # Weights that do not all fit leave room to prefetch the rest.
        share = spare / max(dense_bytes, 1e-30)
        share = 1.0 - kept if share >= 1.0 - kept else share * max(_PREFETCH_SHARE, share)
        for number in range(len(lifetimes)):
            life = lifetimes[number]
            if (life.role == WEIGHT or life.role == INPUT) and not life.is_table:
                shares[number, pad.level] = share
        _take(free, 0, last, room_bytes - spare + share * dense_bytes)
        kept += share


@kernel
def _keep_tensors(
    lifetimes: Table[Lifetime], by_burden: Ints, space: Space, shares: Floats, rotate: int, main: int
) -> None:
    """Activations that spare the most traffic for their space and time come first, nearest memory first."""
    pads, free = space
    for pad in range(len(pads)):
        for op in range(len(free[pad])):
            free[pad, op] = pads[pad].free_bytes
    for number in by_burden:
        life = lifetimes[number]
        for pad in range(len(pads) if life.role == ACTIVATION else 0):
            if pads[pad].is_home and _least(free[pad], life.first_op, life.last_op) >= life.size_bytes:
                _take(free[pad], life.first_op, life.last_op, life.size_bytes)
                shares[number, pads[pad].level] = 1.0
                break
    if rotate:
        _keep_weights(lifetimes, space, shares, rotate)
    for number in range(len(lifetimes)):
        shares[number, main] = max(1.0 - _kept(shares[number]), 0.0)


@lean
def _reserve_prefetch(space: Space, allowance: Allowance, op: int, wanted_bytes: float) -> None:
    """Weights wait in whichever scratchpad has most room for them, and if several do, in the nearest."""
    first, best = allowance.prefetch_from, 0
    for pad in range(len(space.pads)):
        room_bytes = min(wanted_bytes, _least(space.free[pad], first, op), space.pads[pad].most_early_bytes)
        if room_bytes > allowance.prefetch_bytes:
            allowance.prefetch_bytes, best = room_bytes, pad
    allowance.prefetch_level = space.pads[best].level
    _take(space.free[best], first, op, allowance.prefetch_bytes)


@kernel
def _allow(
    tensors: Tensors, shapes: Table[Shape], space: Space, placement: Placement, cores: int, prefetches: bool
) -> None:
    """A product's weights may arrive while the ops since the last product with weights run.

    What is still free then goes to tiles and panels.
    """
    (pads, free), previous = space, 0
    for pad in range(len(pads)):
        for free_bytes in free[pad]:
            pads[pad].most_early_bytes = max(pads[pad].most_early_bytes, free_bytes * _PREFETCH_SHARE)
    for use in tensors.uses:
        if prefetches and use.slot == B and shapes[use.op].has_weights:
            allowance, shares = placement.allowances[use.op], placement.shares[use.tensor]
            allowance.prefetch_from, previous = max(previous, tensors.positions[use.op].first), use.op
            outside = 1.0
            for pad in range(len(pads)):
                outside -= shares[pads[pad].level]
            if allowance.prefetch_from < use.op:
                _reserve_prefetch(space, allowance, use.op, use.size_bytes * outside)
    for op in range(len(shapes)):
        placement.allowances[op].budget_bytes = (pads[0].kept_bytes + free[0, op]) / cores
        if len(pads) > 1:
            placement.allowances[op].staging_bytes = pads[1].kept_bytes + free[1, op]


def _overflow(lifetimes: Table[Lifetime], footprint_bytes: float, overflow_bytes: float) -> Floats:
    """The share of each tensor that the first tier of DRAM has no room for.

    What is read least for its size leaves first: lookup tables, then weights, state such as the KV cache,
    and the rest. Weights include those that this pass skips, since the next may need any of the experts.
    """
    roles, stored = lifetimes["role"], lifetimes["size_bytes"] * lifetimes["stored"]
    groups = np.select([lifetimes["is_table"] > 0, roles == WEIGHT, roles == STATE], [0, 1, 2], 3)
    sizes = np.bincount(groups, stored, 4)
    sizes[3] = stored[groups == 3].max(initial=0.0)
    sizes[1 if sizes[1] else 2] += max(footprint_bytes - sizes.sum(), 0.0)
    before = np.cumsum(sizes) - sizes
    return np.clip((overflow_bytes - before) / np.maximum(sizes, 1.0), 0.0, 1.0)[groups]
