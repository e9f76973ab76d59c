"""Decides which tensors live in scratchpads: activations by lifetime, then weights in what is left."""

from dataclasses import dataclass

import numpy as np

from ..chip.parts import Scratchpad
from .machine import Machine
from .program import Program
from .records import NO_PART, Table

# Tiles keep a third of a core's scratchpad, and at least enough to feed its matrix units: 16 MiB for
# four 128 x 128 arrays is XLA's default on such chips.
_TILE_SHARE = 1 / 3
_TILE_BYTES_PER_CELL = 256
_LEAST_TILE_BYTES = 2**20
_PREFETCH_SHARE = 0.5  # one op's weights are in use while the next one's arrive


@dataclass(frozen=True, slots=True)
class Placement:
    shares: Table  # tensors x memories: the share of each that is kept in each scratchpad
    budget_bytes: Table | float  # for each op, what its tiles may take of a core's stage
    prefetch_bytes: Table | float  # for each op, the room for its weights to arrive early
    prefetch_from: Table | int  # for each op, the first op during which they may


def place(program: Program, machine: Machine, rotate: int | None) -> Placement:
    core, memories = machine.core[0], machine.memories
    chain, cores = int(core["chain"]), machine.chip.cores
    shares = np.zeros((len(program.tensors), len(memories)))
    tile_bytes = _tile_bytes(machine)
    if chain == 0:  # the cores' own scratchpads are the main memory
        shares[:, 0] = 1.0
        held = sum(life.size_bytes * life.copies for life in program.tensors) / cores
        return Placement(shares, max(machine.stage_bytes - held, tile_bytes), 0.0, 0)

    room = {level: float(memories[level]["capacity_bytes"]) for level in range(chain, len(memories))}
    own = len(memories) - 1 if type(machine.stage) is Scratchpad else None
    if own is not None:
        room[own] = (machine.stage_bytes - tile_bytes) * cores
    free = {level: np.full(len(program.launches), size) for level, size in room.items() if size > 0}
    if not free:
        return Placement(shares, machine.stage_bytes, 0.0, 0)

    _keep_activations(program, free, shares)
    if rotate:
        _keep_weights(program, free, shares, rotate)
    prefetch_bytes, prefetch_from = _reserve_prefetch(program, free.get(int(core["prefetch_site"])), shares)
    budget = tile_bytes + free[own] / cores if own in free else machine.stage_bytes
    return Placement(shares, budget, prefetch_bytes, prefetch_from)


def _tile_bytes(machine: Machine) -> float:
    cells = machine.unit.count * machine.unit.rows * machine.unit.cols
    least = max(cells * _TILE_BYTES_PER_CELL, _LEAST_TILE_BYTES)
    return min(max(machine.stage_bytes * _TILE_SHARE, least), machine.stage_bytes)


def _keep_activations(program: Program, free: dict[int, Table], shares: Table) -> None:
    """Those that spare the most traffic for the space and time they take come first, nearest memory first."""
    waiting = [(number, life) for number, life in enumerate(program.tensors) if life.role == "activation"]
    waiting.sort(
        key=lambda each: each[1].size_bytes * (each[1].last_op - each[1].first_op + 1) / each[1].touches
    )
    nearest_first = sorted(free, key=lambda level: (level != shares.shape[1] - 1, level))
    for number, life in waiting:
        for level in nearest_first:
            span = free[level][life.first_op : life.last_op + 1]
            if span.min() >= life.size_bytes:
                span -= life.size_bytes
                shares[number, level] = 1.0
                break


def _keep_weights(program: Program, free: dict[int, Table], shares: Table, rotate: int) -> None:
    """In a loop, weights stay between passes: tables whole, and the same share of all the others."""
    weights = [(number, life) for number, life in enumerate(program.tensors) if life.role == "weight"]
    dense = [number for number, life in weights if not life.whole]
    dense_bytes = rotate * sum(life.size_bytes * life.copies for _, life in weights if not life.whole)
    kept = 0.0
    for level, space in free.items():
        for number, life in weights:
            size_bytes = life.size_bytes * life.copies * rotate
            if life.whole and not shares[number].any() and size_bytes <= space.min():
                space -= size_bytes
                shares[number, level] = 1.0
        # Weights that do not all fit leave room to prefetch the rest.
        spare = space.min()
        spare *= 1.0 if spare >= dense_bytes * (1.0 - kept) else max(_PREFETCH_SHARE, spare / dense_bytes)
        if dense and spare > 0:
            share = min(spare / dense_bytes, 1.0 - kept)
            space -= share * dense_bytes
            shares[dense, level] = share
            kept += share


def _reserve_prefetch(program: Program, space: Table | None, shares: Table) -> tuple[Table, Table]:
    """A product's weights may arrive while the ops since the last product with weights run."""
    count = len(program.launches)
    room, since = np.zeros(count), np.full(count, NO_PART, np.int64)
    if space is None or count == 1:
        return room, since
    most = float(space.max()) * _PREFETCH_SHARE
    outside = dict(zip((life.name for life in program.tensors), 1.0 - shares.sum(axis=1), strict=True))
    previous = 0
    for index, launch in enumerate(program.launches):
        if program.has_weights[index]:
            first = max(previous, program.block_spans[index][0])
            if first < index:
                span = space[first : index + 1]
                weights = launch.op.reads[1]
                wanted = weights.size_bytes * outside[weights.name]
                room[index], since[index] = max(min(wanted, span.min(), most), 0.0), first
                span -= room[index]
            previous = index
    return room, since
