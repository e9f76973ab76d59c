"""Where each op's operands come from: the memory that holds them, or a cache that has kept them.

Between ops, caches are followed by tensor. The distance of a use is the distinct bytes touched since the
tensor's last use; it varies evenly from the tensor's first byte to its last.
"""

from itertools import accumulate, chain

import numpy as np

from ..records import Floats
from ..workload.ops import Gather
from .memories import MemoryPath
from .program import Program
from .tiling.hardware import Memory
from .tiling.records import FIRST, HELD, OUT

_NEVER = 1e30
_SAMPLES = (np.arange(16) + 0.5) / 16  # points along a tensor

# The share of a use's bytes and repeats that it applies to, and the distances at the tensor's start and end.
Link = tuple[float, float, float]
_UNUSED: Link = (0.0, 0.0, 0.0)


def routes(
    program: Program, path: MemoryPath, shares: Floats, rotate: int | None, other_bytes: float
) -> Floats:
    """Ops x (HELD, FIRST) x operands x memories, given each tensor's `shares` among the memories."""
    uses, tiers = program.uses, slice(path.tiers.start, path.tiers.stop)
    rows = np.repeat(shares[uses.tensor][:, None], 2, axis=1)
    if path.caches:
        cached = rows[:, HELD, tiers].sum(axis=1)
        key = (cached.tobytes(), rotate, other_bytes)
        if (known := program.distances.get(key)) is None:
            found = chain.from_iterable(_Distances(program, cached, rotate, other_bytes).links())
            links = np.fromiter(chain.from_iterable(found), np.float64).reshape(-1, 3, 3)
            program.distances.clear()
            along = links[:, :, 1:2] + (links[:, :, 2:3] - links[:, :, 1:2]) * _SAMPLES
            known = program.distances[key] = (links[:, :, 0], along)
        passing = np.ones(len(cached))
        for level in range(path.caches):
            rows[:, HELD, level], rows[:, FIRST, level] = cached, cached * passing
            passing = np.minimum(passing, 1.0 - _kept(path.levels[level], *known, uses.slot == OUT))
        rows[:, FIRST, tiers] *= passing[:, None]
    result = np.zeros((len(program.tasks), 2, 4, len(path.levels)))
    np.add.at(result.swapaxes(1, 2), (uses.op, uses.slot), rows * uses.share[:, None, None])
    return result


def _kept(cache: Memory, weights: Floats, distances: Floats, is_write: np.ndarray) -> Floats | float:
    """The share of each read that hits, and of each write that is overwritten or outlasts the run."""
    if cache.domains > 1 and not cache.peers:
        return 0.0  # the next op's tiles fall on other cores
    # A line is in its home partition, and also in the reader's if that is another.
    capacity_bytes = cache.capacity_bytes * cache.domains / (2.0 - 1.0 / cache.domains)
    survival = (0.5 + (1.0 - distances / capacity_bytes) / (2.0 * cache.softness)).clip(0.0, 1.0)
    kept = np.minimum((survival.sum(axis=2) * weights).sum(axis=1) / len(_SAMPLES), 1.0)
    return kept if cache.write_back else np.where(is_write, 0.0, kept)


class _Distances:
    def __init__(self, program: Program, cached: Floats, rotate: int | None, other_bytes: float) -> None:
        self.program, self.rotate = program, rotate
        self.uses = list(
            zip(
                program.uses.op.tolist(),
                program.uses.slot.tolist(),
                program.uses.tensor.tolist(),
                strict=True,
            )
        )
        count = len(program.launches)
        self.touched = [0.0] * count  # bytes of each op's operands
        fresh, repeated = [0.0] * count, [0.0] * count  # those that its block first meets there
        seen: dict[tuple[int, int], float] = {}
        inputs_bytes = 0.0
        for (op, slot, tensor), size in zip(
            self.uses, (program.uses.size_bytes * cached).tolist(), strict=True
        ):
            launch, life = program.launches[op], program.tensors[tensor]
            if life.whole and isinstance(launch.op, Gather):
                tables = launch.op.tables
                size *= min(sum(table.lookups for table in tables) / sum(table.rows for table in tables), 1.0)
            self.touched[op] += size
            scope = launch.block if launch.repeat > 1 else -1
            new_bytes = max(size - seen.get((scope, tensor), 0.0), 0.0)
            seen[scope, tensor] = seen.get((scope, tensor), 0.0) + new_bytes
            fresh[op] += new_bytes
            repeated[op] += new_bytes * life.copies
            inputs_bytes += new_bytes * life.copies if slot != OUT and life.role != "activation" else 0.0
        self.once = list(accumulate(fresh, initial=0.0))
        self.total = list(accumulate(repeated, initial=0.0))
        self.pass_bytes = self.total[-1] + other_bytes
        self.rotation_bytes = self.pass_bytes + ((rotate or 1) - 1) * inputs_bytes

    def links(self) -> list[tuple[Link, Link, Link]]:
        program = self.program
        last_in_block = {(program.block_spans[op][0], tensor): op for op, _, tensor in self.uses}
        previous: dict[int, int] = {}
        met_bytes: dict[int, float] = {}
        last_pass = self.rotation_bytes if self.rotate else _NEVER
        result = []
        for (op, slot, tensor), size in zip(self.uses, program.uses.size_bytes.tolist(), strict=True):
            copies, repeat = program.tensors[tensor].copies, program.launches[op].repeat
            first, last = program.block_spans[op]
            again = 0.0 if copies > 1 else 1.0 - 1.0 / repeat  # the repeats that follow one with this tensor
            met = min(met_bytes.get(tensor, 0.0) / size, 1.0)  # an earlier op may have touched only a slice
            if slot == OUT:
                loop_bytes = self.once[last + 1] - self.once[first]
                links = (1.0 - again, *self._until_end(op, copies)), (again, loop_bytes, loop_bytes), _UNUSED
            elif previous.get(tensor, -1) >= first:
                links = (
                    (met, *self._between(previous[tensor], op)),
                    (1.0 - met, last_pass, last_pass),
                    _UNUSED,
                )
            else:
                links = (
                    ((1.0 - again) * met, *self._across(previous[tensor], op, copies)) if met else _UNUSED,
                    ((1.0 - again) * (1.0 - met), last_pass, last_pass),
                    (again, *self._around(last_in_block[first, tensor], op)),
                )
            result.append(links)
            previous[tensor], met_bytes[tensor] = op, max(met_bytes.get(tensor, 0.0), size)
        return result

    def _ends(self, before: int, gap_bytes: float, op: int) -> tuple[float, float]:
        """A tensor's first byte waited through the op before, and its last waits through this one."""
        return gap_bytes + self.touched[before], gap_bytes + self.touched[op]

    def _between(self, before: int, op: int) -> tuple[float, float]:
        return (0.0, 0.0) if before == op else self._ends(before, self.once[op] - self.once[before + 1], op)

    def _around(self, before: int, op: int) -> tuple[float, float]:
        """From one repeat of a block to the next."""
        first, last = self.program.block_spans[op]
        gap_bytes = self.once[last + 1] - self.once[before + 1] + self.once[op] - self.once[first]
        return self._ends(before, gap_bytes, op)

    def _across(self, before: int, op: int, copies: int) -> tuple[float, float]:
        """From an earlier block. A layer's own tensors also wait through the layers in between."""
        (start, end), (first, last) = self.program.block_spans[before], self.program.block_spans[op]
        gap_bytes = self.once[end + 1] - self.once[before + 1] + self.total[first] - self.total[end + 1]
        near, far = self._ends(before, gap_bytes + self.once[op] - self.once[first], op)
        if copies > 1:
            far += self.total[end + 1] - self.total[start] + self.total[last + 1] - self.total[first]
        return near, far

    def _until_end(self, op: int, copies: int) -> tuple[float, float]:
        """From a write to the end of the run, or in a loop to the same write in the next pass."""
        if self.rotate:
            return self.pass_bytes, self.pass_bytes
        first, last = self.program.block_spans[op]
        after = self.once[last + 1] - self.once[op + 1] + self.total[-1] - self.total[last + 1]
        return after + (self.total[last + 1] - self.total[first] if copies > 1 else self.touched[op]), after
