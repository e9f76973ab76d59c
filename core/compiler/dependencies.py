"""What each op waits for, and so which other ops a gather or an exchange can run beside."""

from typing import NamedTuple

from ..workload.ops import Collective
from .fusion import Launch
from .program import Program
from .tiling.records import OUT


class Window(NamedTuple):
    """The ops under which some of an op's work may run."""

    first: int
    last: int
    most: float = 1.0  # of its repeats: the first has none before it to work during, and the last none after


def _names(launch: Launch, written: bool) -> set[str]:
    return {use.tensor.name for use in launch.uses if (use.slot == OUT) == written}


def depends_on(program: Program) -> list[set[int]]:
    """For each op, the ops whose results it reads."""
    writer: dict[str, int] = {}
    result = []
    for index, launch in enumerate(program.launches):
        result.append({writer[name] for name in _names(launch, False) if name in writer})
        writer |= dict.fromkeys(_names(launch, True), index)
    return result


def windows(program: Program, ops: list[int], looping: bool) -> list[Window]:
    """For each of `ops`. In a loop, a gather works a whole pass ahead."""
    launches, waits = program.launches, depends_on(program)
    needed_at: dict[int, int] = {}
    in_block: dict[tuple[int, bool], set[str]] = {}  # the names that each block reads, and writes
    for index, launch in enumerate(launches):
        for earlier in waits[index]:
            needed_at.setdefault(earlier, index)
        for written in (False, True) if launch.repeat > 1 else ():
            in_block.setdefault((launch.block, written), set()).update(_names(launch, written))

    def window(index: int) -> Window:
        launch, (first, last) = launches[index], program.block_spans[index]
        if not isinstance(launch.op, Collective):
            if looping:
                return Window(0, len(launches) - 1)
            first, last = (first, last) if launch.repeat > 1 else (0, len(launches) - 1)
        if launch.repeat > 1:
            ahead = _names(launch, False).isdisjoint(in_block[launch.block, True])
            if ahead or _names(launch, True).isdisjoint(in_block[launch.block, False]):
                return Window(first, last, 1.0 - 1.0 / launch.repeat)
        return Window(
            max(max(waits[index], default=-1) + 1, first), min(needed_at.get(index, last + 1) - 1, last)
        )

    return [window(index) for index in ops]
