"""A quick estimate of the memory that any split needs, so that searches build only the promising ones."""

import functools
from typing import NamedTuple

from ...workload.builder import ceil_div
from ...workload.memory import Holding, Weights
from ...workload.ops import Attention
from ...workload.software import Software
from ...workload.splits import Split
from ...workload.training import carried
from ...workload.workload import Workload
from . import copies, stages
from .share import divided

_Term = tuple[float, Holding]  # a factor, and what it multiplies


class _Sizes(NamedTuple):
    """Bytes on one chip of a tensor-parallel group, for the smallest micro-batch."""

    layer: Holding  # the mean one
    end: Holding  # the larger end of the model
    ends: Holding
    working_bytes: float


class Sizer:
    """Passes for one chip and for two show what tensor parallelism divides, and what it repeats."""

    def __init__(self, work: Workload, software: Software, sequences: int, seed: int) -> None:
        self.software, self.sequences, self.trains = software, sequences, work.trains
        self.one, self.two = (divided(work, Split(n, micro_batch=sequences), software, seed) for n in (1, 2))
        self.blocks = [section.forward for section in self.one.sections]
        self.layers = sum(block.repeat // block.passes * block.layers for block in self.blocks) or 1
        layer = next((block for block in self.blocks if block.layers), None)
        self.input_bytes = carried(layer).size_bytes if layer else 0.0
        self.sizes = functools.cache(self._divide)
        self._fixed_bytes = functools.cache(self._weights_and_optimizer_bytes)

    def needs_bytes(self, split: Split) -> float:
        sizes, growth = self.sizes(split.tensor, split.sequence_parallel), split.micro_batch / self.sequences
        layer_bytes, ends = sizes.layer.state_bytes, sizes.ends if split.pipeline == 1 else sizes.end
        passing_bytes = ends.state_bytes + ends.passing_bytes + sizes.working_bytes
        if split.recompute == "full":
            passing_bytes += layer_bytes
            layer_bytes = self.input_bytes / (split.tensor if split.sequence_parallel else 1)
        kept = stages.in_flight(split, 0) if self.trains else split.micro_batches
        kept_bytes = ceil_div(self.layers, split.pipeline) * kept * layer_bytes
        return self._fixed_bytes(*split[:5]) + growth * (kept_bytes + passing_bytes)

    def _weights_and_optimizer_bytes(
        self, tensor: int, pipeline: int, data: int, expert: int, shard: bool
    ) -> float:
        split, sizes = Split(tensor, pipeline, data, expert, shard), self.sizes(tensor, False)
        total_bytes = largest_bytes = 0.0
        for holding, count in (
            (sizes.layer, ceil_div(self.layers, pipeline)),
            (sizes.ends if pipeline == 1 else sizes.end, 1),
        ):
            dense, routed = copies.sharded(holding, split, self.software.training.shards_optimizer)
            total_bytes += count * (sum(dense) + sum(routed) / split.expert_copies)
            whole_bytes = holding.dense.stored_bytes + holding.routed.stored_bytes / split.expert_copies
            largest_bytes = max(largest_bytes, whole_bytes)
        return total_bytes + 2 * largest_bytes * shard

    def _divide(self, chips: int, sequence_parallel: bool) -> _Sizes:
        first: list[_Term] = []
        layers: list[_Term] = []
        last: list[_Term] = []
        step = 2 * (1 - 1 / chips)  # how far to go along the line from one chip's sizes through two's
        for block, one, two in zip(self.blocks, self.one.holdings, self.two.holdings, strict=True):
            own = _sum([(1 - step, one), (step, two)])
            kv_heads = next((op.kv_heads for op in block.ops if isinstance(op, Attention)), 0)
            if kv_heads and not self.trains:
                own = own._replace(state_bytes=one.state_bytes * ceil_div(kv_heads, chips) / kv_heads)
            elif sequence_parallel:
                own = own._replace(state_bytes=one.state_bytes / chips)
            if block.layers:
                layers.append((one.copies / self.layers, own))
            else:
                (last if layers else first).append((one.copies, own))
        end = max(
            _sum(first), _sum(last), key=lambda end: sum(end.dense) + end.state_bytes + end.passing_bytes
        )
        return _Sizes(_sum(layers), end, _sum(first + last), self.two.working_bytes * 2 / max(chips, 2))


def _sum(terms: list[_Term]) -> Holding:
    sizes = [0.0] * 8
    for factor, (_, dense, routed, *kept_bytes) in terms:
        added = (*dense, *routed, *kept_bytes)
        sizes = [size + factor * more for size, more in zip(sizes, added, strict=True)]
    return Holding(1, Weights(*sizes[:3]), Weights(*sizes[3:6]), *sizes[6:])
