"""A quick estimate of a split's time, good enough to choose which splits to simulate.

Each op takes what a roofline gives it, and each exchange what the network's model does. Only the smallest
micro-batch is built: larger ones scale its FLOPs and activations, but not its weights.
"""

import functools
import math
from typing import NamedTuple

from ..chip.chip import Chip
from ..chip.costs import resolve
from ..chip.parts import MatrixUnit
from ..chip.rules import main_memory
from ..compiler.splitting import copies, stages
from ..compiler.splitting.experts import deal_experts
from ..compiler.splitting.software import issue_time_s, layer_time_s, step_time_s
from ..compiler.splitting.tensors import divide_tensors
from ..dtypes import DType
from ..engine.network.exchange import exchange_on
from ..engine.network.fabric import fabric_of
from ..workload.memory import MOMENTS, routed_weights
from ..workload.ops import Attention, Block, Collective, CollectiveKind, Graph, Matmul, Op, Routing
from ..workload.software import Software
from ..workload.splits import Split
from ..workload.training import carried

_SHARE_OF_PEAK = 0.75
_SHARE_OF_BANDWIDTH = 0.85
_ADAM_BYTES = 2 * (MOMENTS * 4 + 2)  # read and written for each weight


class _Work(NamedTuple):
    """One op, for the smallest micro-batch."""

    compute_s: float
    weights_s: float  # to stream them
    activations_s: float
    slowdown: float
    op: Op


class _Times(NamedTuple):
    """One repeat of a block, for one micro-batch."""

    forward_s: float
    backward_s: float
    attention_s: float


class _Group(NamedTuple):
    """What a chip of a tensor-parallel group has of each block."""

    blocks: list[Block]
    work: list[list[_Work]]
    weights: list[dict[bool, tuple[int, float]]]  # elements and bytes, by whether they are the experts'


class Estimator:
    def __init__(self, chip: Chip, forward: Graph, sequences: int, software: Software, trains: bool) -> None:
        """`forward` is for a micro-batch of `sequences`."""
        self.chip, self.physical = chip, resolve(chip)
        self.forward, self.sequences, self.software, self.trains = forward, sequences, software, trains
        memory = self.physical.parts[main_memory(chip).name]
        self.bytes_per_s = _SHARE_OF_BANDWIDTH * memory.bandwidth_bytes_per_s * memory.copies
        self.launch_s = chip.calibration.launch.at(chip.clock)
        self.issue_s = issue_time_s(software, forward.blocks)
        self._fabric = functools.cache(functools.partial(fabric_of, chip, self.physical))
        self._wire_s = functools.cache(self._exchange_s)
        self._group = functools.cache(self._divide)
        self._times = functools.cache(self._time_blocks)
        self._stage = functools.cache(
            lambda stages_: stages.longest_stage(forward.blocks, Split(pipeline=stages_))
        )

    def time_s(self, split: Split) -> float:
        inner = Split(split.tensor, expert=split.expert, sequence_parallel=split.sequence_parallel)
        group, passes, bubble = self._group(inner), split.micro_batches, stages.bubble(split)
        times = self._times(inner, split.micro_batch)
        total_s = step_time_s(self.software, split)
        for block, repeat, own, weights in zip(
            group.blocks, self._stage(split.pipeline).repeats, times, group.weights, strict=True
        ):
            forward_s, backward_s, again_s = own.forward_s, own.backward_s, 0.0
            if block.layers and split.recompute != "none":
                again_s = forward_s if split.recompute == "full" else own.attention_s
            once_s = 0.0
            if split.shard:
                gather_s = self._among_copies("all_gather", weights, split)
                forward_s, backward_s = max(forward_s, gather_s), max(backward_s, 2 * gather_s * self.trains)
            if self.trains:
                once_s = self._update_s(weights, split, backward_s)
            passing_s = (forward_s + again_s + backward_s) * passes * (1 + bubble * (block.layers > 0))
            total_s += repeat * (passing_s + once_s)
        if split.pipeline > 1:
            total_s += self._hand_over_s(split) * split.interleave * passes * (1 + bubble) * (1 + self.trains)
        return total_s

    def _divide(self, split: Split) -> _Group:
        blocks = divide_tensors([deal_experts(block, split) for block in self.forward.blocks], split)
        weights = []
        for block in blocks:
            routed, sums = routed_weights(block), {False: (0, 0.0), True: (0, 0.0)}
            for tensor in block.held:
                if tensor.role == "weight":
                    elements, size_bytes = sums[tensor.name in routed]
                    sums[tensor.name in routed] = (elements + tensor.elements, size_bytes + tensor.size_bytes)
            weights.append({kind: sizes for kind, sizes in sums.items() if sizes[0]})
        return _Group(blocks, [[self._work(op) for op in block.ops] for block in blocks], weights)

    def _work(self, op: Op) -> _Work:
        kernels, tensors = self.software.kernels, op.reads + op.writes
        weight_bytes = sum(tensor.size_bytes for tensor in tensors if tensor.role == "weight")
        other_bytes = sum(tensor.size_bytes for tensor in tensors) - weight_bytes
        compute_s, slowdown = 0.0, kernels.vector
        if isinstance(op, Matmul | Attention):
            compute_s = op.flops / op.useful / self._flops_per_s(op.reads[0].dtype)
            slowdown = kernels.matmul if isinstance(op, Matmul) else kernels.attention
        return _Work(compute_s, weight_bytes / self.bytes_per_s, other_bytes / self.bytes_per_s, slowdown, op)

    def _flops_per_s(self, dtype: DType) -> float:
        units = [part for part in self.chip.core if isinstance(part, MatrixUnit)]
        macs = max(unit.cells * (unit.rate(dtype) or min(unit.rates.values())) for unit in units)
        return 2 * macs * self.chip.cores * self.chip.clock * _SHARE_OF_PEAK

    def _time_blocks(self, split: Split, micro_batch: int) -> list[_Times]:
        group, growth, times = self._group(split), micro_batch / self.sequences, []
        for block, works in zip(group.blocks, group.work, strict=True):
            forward_s = backward_s = attention_s = 0.0
            for compute_s, weights_s, activations_s, slowdown, op in works:
                if isinstance(op, Collective):
                    size_bytes = max(op.source.size_bytes, op.out.size_bytes) * growth
                    op_s = self._wire_s(op.kind, size_bytes, op.chips, op.stride)
                else:
                    if isinstance(op, Matmul) and op.routing:
                        weights_s *= _more_experts(op.routing, growth, split.expert_copies)
                    op_s = math.hypot(compute_s * growth, weights_s + activations_s * growth) + self.launch_s
                    op_s *= slowdown
                forward_s += op_s
                backward_s += op_s * (2 if compute_s else 1)
                attention_s += op_s * isinstance(op, Attention)
            issue_s, host_s = self.issue_s * block.layers, layer_time_s(self.software, split) * block.layers
            backward_s = (max(backward_s, issue_s) + host_s) * self.trains
            times.append(_Times(max(forward_s, issue_s) + host_s, backward_s, attention_s))
        return times

    def _exchange_s(self, kind: CollectiveKind, size_bytes: float, chips: int, stride: int) -> float:
        if chips == 1:
            return 0.0
        kernels = self.software.kernels
        exchange = exchange_on(self._fabric(chips, stride), kind, size_bytes, kernels.all_reduce)
        return (self.launch_s + exchange.time_s) * kernels.collective

    def _among_copies(
        self, kind: CollectiveKind, weights: dict[bool, tuple[int, float]], split: Split
    ) -> float:
        return sum(
            self._wire_s(kind, size_bytes, *copies.replicas(split, of_experts))
            for of_experts, (_, size_bytes) in weights.items()
        )

    def _update_s(self, weights: dict[bool, tuple[int, float]], split: Split, backward_s: float) -> float:
        """The optimizer, and what the last backward pass does not hide of the gradients' exchange."""
        divided = split.shard or self.software.training.shards_optimizer
        own = sum(
            elements / (copies.replicas(split, of_experts).chips if divided else 1)
            for of_experts, (elements, _) in weights.items()
        )
        adam_s = own * _ADAM_BYTES / self.bytes_per_s * self.software.kernels.vector
        if split.shard:
            return adam_s
        sum_s = self._among_copies("reduce_scatter" if divided else "all_reduce", weights, split)
        return adam_s + max(sum_s - backward_s, 0.0) + sum_s * divided

    def _hand_over_s(self, split: Split) -> float:
        layer = next(block for block in self.forward.blocks if block.layers)
        size_bytes = carried(layer).size_bytes * split.micro_batch / self.sequences
        send_s = self._wire_s("send", size_bytes / split.tensor, split.pipeline, split.tensor * split.data)
        return send_s + (
            0.0 if split.sequence_parallel else self._wire_s("all_gather", size_bytes, split.tensor, 1)
        )


def _more_experts(routing: Routing, growth: float, copies_: int) -> float:
    """How many times more experts get a token, when there are `growth` times the tokens."""
    missed, tokens = 1 - routing.top_k / routing.experts, routing.tokens * copies_
    return float((1 - missed ** (tokens * growth)) / (1 - missed**tokens))
