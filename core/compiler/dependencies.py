"""What each op waits for, and so which other ops a gather or an exchange can run beside."""

import functools
from dataclasses import dataclass

from ..workload.ops import Collective
from .fusion import Launch
from .program import Program
from .tiling.records import OUT


@dataclass(slots=True)
class Window:
    """The ops under which a gather or an exchange may run."""

    op: int
    first: int
    last: int
    most: float = 1.0  # of its repeats: the first has none before it to work during, and the last none after


def _names(launches: list[Launch], written: bool) -> set[str]:
    return {tensor.name for each in launches for slot, tensor, _ in each.operands if (slot == OUT) == written}


def depends_on(program: Program) -> list[set[int]]:
    """For each op, the ops whose results it reads."""
    writer: dict[str, int] = {}
    result: list[set[int]] = []
    for index, launch in enumerate(program.launches):
        result.append(set())
        for slot, tensor, _ in launch.operands:
            if slot == OUT:
                writer[tensor.name] = index
            elif tensor.name in writer:
                result[-1].add(writer[tensor.name])
    return result


def windows(program: Program, looping: bool) -> list[Window]:
    """In a loop, a gather works a whole pass ahead."""
    if not program.beside:
        return []
    launches, waits, positions = program.launches, depends_on(program), program.tensors.positions
    needed_at = {earlier: index for index in reversed(range(len(waits))) for earlier in waits[index]}
    in_block = functools.cache(lambda first, last, written: _names(launches[first : last + 1], written))

    def window(index: int) -> Window:
        first, last, repeats = (positions[name].item(index) for name in ("first", "last", "repeats"))
        if not isinstance(launches[index].op, Collective):
            if looping:
                return Window(index, 0, len(launches) - 1)
            first, last = (first, last) if repeats > 1 else (0, len(launches) - 1)
        for written in (False, True) if repeats > 1 else ():
            # It reads nothing that its block makes, or makes nothing that its block reads.
            if _names([launches[index]], written).isdisjoint(in_block(first, last, not written)):
                return Window(index, first, last, 1.0 - 1.0 / repeats)
        after = max(waits[index], default=-1) + 1
        return Window(index, max(after, first), min(needed_at.get(index, last + 1) - 1, last))

    return [window(index) for index in program.beside]
