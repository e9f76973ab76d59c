"""Decides where tensors live: activations in scratchpads, weights in what is left, the rest in DRAM."""

from dataclasses import dataclass

import numpy as np

from ..chip.parts import Scratchpad
from ..records import Floats, Ints
from .machine import Machine
from .program import Program
from .tiling.hardware import ABSENT

LOCAL = ABSENT  # the last column of `Placement.shares`: the cores' own scratchpads
_TILE_SHARE = 1 / 3  # of a scratchpad, kept for tiles or for the panels that they share
_LEAST_TILE_BYTES = 2**20
_PREFETCH_SHARE = 0.5  # one op's weights are in use while the next one's arrive


@dataclass(frozen=True, slots=True)
class Placement:
    """All but `shares` have a value for each op."""

    shares: Floats  # tensors x (memories, LOCAL): the share of each that lives in each
    budget_bytes: Floats  # what its tiles may take of a core's stage
    staging_bytes: Floats  # and its panels of the shared scratchpad
    prefetch_bytes: Floats  # room for its weights to arrive early
    prefetch_level: Ints  # where that is
    prefetch_from: Ints  # the first op during which they may


def place(program: Program, machine: Machine, rotate: int | None, footprint_bytes: float) -> Placement:
    path, cores, ops = machine.path, machine.chip.cores, len(program.launches)
    shares = np.zeros((len(program.tensors), len(path.levels) + 1))
    placement = Placement(
        shares,
        np.full(ops, machine.stage_bytes),
        np.zeros(ops),
        np.zeros(ops),
        np.full(ops, LOCAL),
        np.arange(ops),
    )
    tile_bytes = min(max(machine.stage_bytes * _TILE_SHARE, _LEAST_TILE_BYTES), machine.stage_bytes)
    if not path.tiers:  # the cores' own scratchpads are the main memory
        shares[:, LOCAL] = 1.0
        placement.budget_bytes[:] = max(machine.stage_bytes - footprint_bytes / cores, tile_bytes)
        return placement

    room = {LOCAL: (machine.stage_bytes - tile_bytes) * cores} if type(machine.stage) is Scratchpad else {}
    room |= {level: machine.figures(path.parts[level]).capacity_bytes for level in path.scratchpads}
    landing = path.scratchpads[0] if path.scratchpads else LOCAL
    # Staging pays only as far as other cores' tiles can share a panel.
    panel_bytes = min(room[landing] * _TILE_SHARE, (cores - 1) * tile_bytes) if path.scratchpads else 0.0
    free = {
        level: np.full(ops, size - panel_bytes * (level == landing)) for level, size in room.items() if size
    }
    if free:
        # A scratchpad that is slower than main memory is no home for a tensor.
        least = path.levels[path.tiers[0]].bytes_per_s
        homes = {
            at: space for at, space in free.items() if at == LOCAL or path.levels[at].bytes_per_s >= least
        }
        _keep_activations(program, homes, shares)
        if rotate:
            _keep_weights(program, homes, shares, rotate)
        if machine.copy_engine:
            _reserve_prefetch(program, free, placement)
        if LOCAL in free:
            placement.budget_bytes[:] = tile_bytes + free[LOCAL] / cores
        if path.scratchpads:
            placement.staging_bytes[:] = panel_bytes + free[landing]

    outside = np.maximum(1.0 - shares.sum(axis=1), 0.0)
    shares[:, path.tiers[0]] = outside
    if len(path.tiers) > 1:
        overflow_bytes = footprint_bytes - machine.figures(machine.main).capacity_bytes
        shares[:, path.tiers[1]] = outside * _overflow(program, footprint_bytes, overflow_bytes)
        shares[:, path.tiers[0]] -= shares[:, path.tiers[1]]
    return placement


def _keep_activations(program: Program, free: dict[int, Floats], shares: Floats) -> None:
    """Those that spare the most traffic for the space and time they take come first, nearest memory first."""
    waiting = [(number, life) for number, life in enumerate(program.tensors) if life.role == "activation"]
    waiting.sort(
        key=lambda each: each[1].size_bytes * (each[1].last_op - each[1].first_op + 1) / each[1].touches
    )
    spaces = {level: space.tolist() for level, space in free.items()}
    for number, life in waiting:
        span = slice(life.first_op, life.last_op + 1)
        for level, space in spaces.items():
            if min(space[span]) >= life.size_bytes:
                space[span] = [left - life.size_bytes for left in space[span]]
                shares[number, level] = 1.0
                break
    for level, space in spaces.items():
        free[level][:] = space


def _keep_weights(program: Program, free: dict[int, Floats], shares: Floats, rotate: int) -> None:
    """In a loop, weights and inputs stay between passes: tables whole, and the same share of the others."""
    weights = [each for each in enumerate(program.tensors) if each[1].role in ("weight", "input")]
    dense = [number for number, life in weights if not life.whole]
    dense_bytes = rotate * sum(life.size_bytes * life.copies for _, life in weights if not life.whole)
    kept = 0.0
    # The cores' own scratchpads are left to the tiles, unless they can hold everything.
    all_local = LOCAL in free and rotate * sum(life.size_bytes * life.copies for _, life in weights) <= min(
        free[LOCAL]
    )
    for level in sorted(free, key=lambda level: (level == LOCAL) != all_local):
        space = free[level]
        for number, life in weights:
            size_bytes = life.size_bytes * life.copies * rotate
            if life.whole and not shares[number].any() and size_bytes <= space.min():
                space -= size_bytes
                shares[number, level] = 1.0
        # Weights that do not all fit leave room to prefetch the rest.
        spare = space.min()
        spare *= 1.0 if spare >= dense_bytes * (1.0 - kept) else max(_PREFETCH_SHARE, spare / dense_bytes)
        if dense and spare > 0 and kept < 1.0:
            share = min(spare / dense_bytes, 1.0 - kept)
            space -= share * dense_bytes
            shares[dense, level] = share
            kept += share


def _reserve_prefetch(program: Program, free: dict[int, Floats], placement: Placement) -> None:
    """A product's weights may arrive while the ops since the last product with weights run.

    They wait in whichever scratchpad has most room for them, and if several do, in the nearest.
    """
    spaces, previous = {level: space.tolist() for level, space in free.items()}, 0
    most = {level: max(space) * _PREFETCH_SHARE for level, space in spaces.items()}
    kept = dict(
        zip((life.name for life in program.tensors), placement.shares.sum(axis=1).tolist(), strict=True)
    )
    for index in program.with_weights:
        first, previous = max(previous, program.block_spans[index][0]), index
        if first < index:
            weights, span = program.launches[index].op.reads[1], slice(first, index + 1)
            wanted_bytes = weights.size_bytes * (1.0 - kept[weights.name])
            room = {
                level: max(min(wanted_bytes, *space[span], most[level]), 0.0)
                for level, space in spaces.items()
            }
            level = placement.prefetch_level[index] = max(room, key=room.__getitem__)
            placement.prefetch_bytes[index], placement.prefetch_from[index] = room[level], first
            spaces[level][span] = [left - room[level] for left in spaces[level][span]]
    for level, space in spaces.items():
        free[level][:] = space


def _overflow(program: Program, footprint_bytes: float, overflow_bytes: float) -> Floats:
    """The share of each tensor that the first tier of DRAM has no room for.

    What is read least for its size leaves first: lookup tables, then weights, state such as the KV cache,
    and the rest. Weights include those that this pass skips, since the next may need any of the experts.
    """
    groups = np.array(
        [0 if life.whole else {"weight": 1, "state": 2}.get(life.role, 3) for life in program.tensors]
    )
    stored = [life.size_bytes * life.stored for life in program.tensors]
    sizes = np.bincount(groups, stored, 4)
    sizes[3] = max((size for size, group in zip(stored, groups, strict=True) if group == 3), default=0.0)
    sizes[1 if sizes[1] else 2] += max(footprint_bytes - sizes.sum(), 0.0)
    before = np.cumsum(sizes) - sizes
    return np.clip((overflow_bytes - before) / np.maximum(sizes, 1.0), 0.0, 1.0)[groups]
