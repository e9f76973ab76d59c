"""Where each op's operands come from: the memory that holds them, or a cache that has kept them.

Between ops, reuse distances are followed by tensor. That of a use is the distinct bytes touched since the
tensor's last use; it varies evenly from the tensor's first byte to its last.
"""

from typing import NamedTuple

import numpy as np

from ..chip.hardware import ABSENT, UNLIMITED, Memory
from ..jit import kernel, lean
from ..records import Floats, Table, zeros
from .lifetimes import ACTIVATION, Position, Tensors
from .memories import MemoryPath
from .tiling.locality import survival
from .tiling.records import FIRST, HELD, OUT, Task

_SAMPLES = 16  # points along a tensor

Distances = tuple[float, float]  # at a tensor's start and at its end


class Volume:
    """Bytes that pass through the caches."""

    touched: float  # by one op
    once: float  # distinct, before that op, with each block counted once
    total: float  # the same, with every repeat


class Pass(NamedTuple):
    positions: Table[Position]
    volumes: Table[Volume]  # for each op, and then for the end
    pass_bytes: float  # from a write to the same write in the next pass; 0 if there is none
    rotation_bytes: float  # from a read to the next pass that reads the same copy


def routes(
    tensors: Tensors, tasks: Table[Table[Task]], path: MemoryPath, shares: Floats, loop: tuple[int, float]
) -> Floats:
    """Ops x (HELD, FIRST) x operands x memories, given each tensor's `shares` among the memories.

    `loop` has the copies of the inputs, or 0 for a cold run, and the other work's bytes between passes.
    """
    found = np.zeros((len(tasks), 2, 4, len(path.levels)))
    _route(tensors, tasks, path.table, shares, loop, (zeros(Volume, len(tasks) + 1), found))
    return found


@lean
def _cached(memories: Table[Memory], shares: Floats) -> float:
    """The share of a tensor that lies behind the caches."""
    share = 0.0
    for level in range(len(memories)):
        share += shares[level] if memories[level].behind != ABSENT else 0.0
    return share


@lean
def _count_volumes(
    tensors: Tensors, memories: Table[Memory], shares: Floats, volumes: Table[Volume]
) -> float:
    """Returns the bytes of the inputs, of which a rotation has several copies."""
    inputs_bytes = 0.0
    for index in range(len(tensors.uses)):
        use, history = tensors.uses[index], tensors.histories[index]
        life, cached = tensors.lifetimes[use.tensor], _cached(memories, shares[use.tensor])
        volumes[use.op].touched += cached * history.touched_bytes
        volumes[use.op + 1].once += cached * history.new_bytes
        volumes[use.op + 1].total += cached * history.new_bytes * life.copies
        inputs_bytes += (
            cached * history.new_bytes * life.copies * (use.slot != OUT and life.role != ACTIVATION)
        )
    for op in range(1, len(volumes)):
        volumes[op].once += volumes[op - 1].once
        volumes[op].total += volumes[op - 1].total
    return inputs_bytes


@lean
def _between(run: Pass, before: int, op: int) -> Distances:
    """A tensor's first byte waited through the op before, and its last waits through this one."""
    gap_bytes = run.volumes[op].once - run.volumes[before + 1].once
    return gap_bytes + run.volumes[before].touched, gap_bytes + run.volumes[op].touched


@lean
def _across(run: Pass, before: int, op: int, copies: float) -> Distances:
    """From an earlier block. A layer's own tensors also wait through the layers in between."""
    volumes, earlier, block = run.volumes, run.positions[before], run.positions[op]
    left, entered = volumes[earlier.last + 1], volumes[block.first]
    near, far = _between(run, before, op)
    repeated_bytes = entered.total - left.total - (entered.once - left.once)
    if copies > 1:
        far += left.total - volumes[earlier.first].total + volumes[block.last + 1].total - entered.total
    return near + repeated_bytes, far + repeated_bytes


@lean
def _until_end(run: Pass, op: int, copies: float) -> Distances:
    """From a write to the end of the run, or in a loop to the same write in the next pass."""
    if run.pass_bytes:
        return run.pass_bytes, run.pass_bytes
    volumes, block = run.volumes, run.positions[op]
    end = volumes[block.last + 1]
    after = end.once - volumes[op + 1].once + volumes[-1].total - end.total
    return after + (end.total - volumes[block.first].total if copies > 1 else volumes[op].touched), after


@lean
def _surviving(cache: Memory, distances: Distances, added_bytes: float) -> float:
    """A line is in its home partition, and also in the reader's if that is another."""
    (near, far), spread, share = distances, (2.0 - 1.0 / cache.domains) / cache.domains, 0.0
    for sample in range(_SAMPLES):
        share += survival(cache, spread * (added_bytes + near + (far - near) * (sample + 0.5) / _SAMPLES))
    return share / _SAMPLES


@lean
def _kept(cache: Memory, run: Pass, tensors: Tensors, index: int) -> float:
    """The share of a read that hits, or of a write that is overwritten or outlasts the run."""
    use, history = tensors.uses[index], tensors.histories[index]
    if (cache.domains > 1 and not cache.peers) or (use.slot == OUT and not cache.write_back):
        return 0.0  # the next op's tiles fall on other cores, or the write passes through
    block, copies, before = run.positions[use.op], tensors.lifetimes[use.tensor].copies, history.previous_op
    again = 0.0 if copies > 1 else 1.0 - 1.0 / block.repeats  # the repeats that follow one with this tensor
    loop_bytes = run.volumes[block.last + 1].once - run.volumes[block.first].once
    if use.slot == OUT:
        last = _surviving(cache, _until_end(run, use.op, copies), 0.0)
        return (1.0 - again) * last + again * _surviving(cache, (0.0, 0.0), loop_bytes)
    kept = (1.0 - history.met) * _surviving(cache, (0.0, 0.0), run.rotation_bytes)
    if before >= block.first:
        distances = _between(run, before, use.op) if before < use.op else (0.0, 0.0)
        return kept + history.met * _surviving(cache, distances, 0.0)
    if before != ABSENT:
        kept += history.met * _surviving(cache, _across(run, before, use.op, copies), 0.0)
    return (1.0 - again) * kept + again * _surviving(
        cache, _between(run, history.last_op, use.op), loop_bytes
    )


@kernel
def _route(
    tensors: Tensors,
    tasks: Table[Table[Task]],
    memories: Table[Memory],
    shares: Floats,
    loop: tuple[int, float],
    out: tuple[Table[Volume], Floats],
) -> None:
    (rotate, other_bytes), (volumes, found) = loop, out
    inputs_bytes = _count_volumes(tensors, memories, shares, volumes)
    pass_bytes = volumes[-1].total + other_bytes if rotate else 0.0
    run = Pass(
        tensors.positions,
        volumes,
        pass_bytes,
        pass_bytes + (rotate - 1) * inputs_bytes if rotate else UNLIMITED,
    )
    for index in range(len(tensors.uses)):
        use, passing = tensors.uses[index], 1.0
        share = use.size_bytes / tasks[use.op][0].size_bytes[use.slot]  # of its operand
        for level in range(len(memories)):
            memory = memories[level]
            held = (
                _cached(memories, shares[use.tensor]) if memory.capacity_bytes else shares[use.tensor, level]
            )
            found[use.op, HELD, use.slot, level] += share * held
            found[use.op, FIRST, use.slot, level] += (
                share * held * (1.0 if memory.behind == ABSENT else passing)
            )
            if memory.capacity_bytes:
                passing = max(min(passing, 1.0 - _kept(memory, run, tensors, index)), 0.0)
