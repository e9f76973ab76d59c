"""A quick estimate of a split's time, good enough to choose which splits to simulate.

Each op takes what a roofline gives it, and each exchange what the network's model does. It scales the ops of
the smallest micro-batch on one chip, and treats all layers as the mean one.
"""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

from ...chip.chip import Chip
from ...chip.costs import resolve
from ...chip.parts import MatrixUnit
from ...chip.rules import main_memory
from ...compiler.splitting import copies, stages
from ...compiler.splitting.experts import busiest_load
from ...compiler.splitting.sizing import Sizer
from ...compiler.splitting.software import issue_time_s, layer_time_s, step_time_s
from ...compiler.splitting.tensors import cut_share
from ...dtypes import DType
from ...engine.network.exchange import exchange_on
from ...engine.network.fabric import fabrics_of
from ...workload.builder import ceil_div
from ...workload.memory import Holding
from ...workload.ops import Attention, Collective, CollectiveKind, Matmul, Op, Vector
from ...workload.splits import Split

_SHARE_OF_PEAK = 0.8
_SHARE_OF_BANDWIDTH = 0.85


class _Work(NamedTuple):
    """One op of the whole model, for the smallest micro-batch."""

    op: Op
    in_layer: bool
    runs: float  # in the mean layer, or in the ends of the model
    compute_s: float
    weights_s: float  # to stream them
    activations_s: float
    launch_s: float
    slowdown: float
    is_divided: bool  # among tensor-parallel chips


@dataclass(slots=True)
class _Times:
    """Of the mean layer or the ends of the model, for one micro-batch."""

    forward_s: float = 0.0
    backward_s: float = 0.0
    attention_s: float = 0.0


class _Upkeep(NamedTuple):
    """Of a block's weights."""

    gather_s: float  # from all copies
    update_s: float


class Estimator:
    def __init__(self, chip: Chip, sizer: Sizer) -> None:
        self.chip, self.sizer, self.software, physical = chip, sizer, sizer.software, resolve(chip)
        memory = physical.parts[main_memory(chip).name]
        self.bytes_per_s = _SHARE_OF_BANDWIDTH * memory.bandwidth_bytes_per_s * memory.copies
        self.launch_s = chip.calibration.launch.at(chip.clock)
        self.issue_s = issue_time_s(self.software, sizer.blocks)
        self.dense: list[_Work] = []
        self.routed: list[_Work] = []
        self._list_work()
        self._fabrics = functools.cache(functools.partial(fabrics_of, chip, physical))
        self._wire_s = functools.cache(self._exchange_s)
        self._dense = functools.cache(self._time_dense)
        self._routed = functools.cache(self._time_routed)
        self._copies = functools.cache(self._time_copies)

    def time_s(self, split: Split) -> float:
        growth = split.micro_batch / self.sizer.sequences
        layer, ends = self._dense(split.tensor, split.sequence_parallel, growth)
        forward_s, backward_s, attention_s = layer.forward_s, layer.backward_s, layer.attention_s
        if self.routed:
            experts_s, tokens_s = self._routed(split.tensor, split.expert, growth)
            forward_s += experts_s + tokens_s * split.sends_tokens
            backward_s += 2 * experts_s + tokens_s * split.sends_tokens
        host_s = layer_time_s(self.software, split)
        forward_s, backward_s = max(forward_s, self.issue_s) + host_s, max(backward_s, self.issue_s) + host_s
        again_s = {"none": 0.0, "attention": attention_s, "full": forward_s}[split.recompute]
        of_layer, of_ends = self._copies(*split[:5])
        turns = split.micro_batches * (1 + stages.bubble(split))  # with those that a stage sits out
        layer_s = self._with_copies_s(split, of_layer, forward_s, backward_s, turns) + again_s * turns
        return (
            step_time_s(self.software, split)
            + ceil_div(self.sizer.layers, split.pipeline) * layer_s
            + self._with_copies_s(split, of_ends, ends.forward_s, ends.backward_s, split.micro_batches)
            + self._hand_over_s(split, growth) * split.interleave * turns * (1 + self.sizer.trains)
        )

    def _with_copies_s(
        self, split: Split, own: _Upkeep, forward_s: float, backward_s: float, turns: float
    ) -> float:
        """A block's passes, its update, and what the passes do not hide of its exchanges among copies."""
        gather_s, update_s = own
        if split.shard:
            forward_s, backward_s = max(forward_s, gather_s), max(backward_s, 2 * gather_s)
        elif self.software.training.shards_optimizer:
            update_s += max(gather_s - backward_s, 0.0) + gather_s
        else:
            update_s += max(2 * gather_s - backward_s, 0.0)
        return turns * forward_s + (turns * backward_s + update_s) * self.sizer.trains

    def _hand_over_s(self, split: Split, growth: float) -> float:
        if split.pipeline == 1:
            return 0.0
        size_bytes = self.sizer.input_bytes * growth
        gather_s = 0.0 if split.sequence_parallel else self._wire_s("all_gather", size_bytes, split.tensor, 1)
        return self._wire_s("send", size_bytes / split.tensor, 2, split.chips // 2) + gather_s

    def _list_work(self) -> None:
        for whole, half in zip(self.sizer.one.forward.blocks, self.sizer.two.sections, strict=False):
            runs = whole.repeat / (self.sizer.layers if whole.layers else 1)
            halved = {op.name: op for op in half.forward.ops}
            for op in (*whole.ops, *(op for op in half.forward.ops if isinstance(op, Collective))):
                work = self._work(op, halved[op.name], whole.layers > 0, runs)
                (self.routed if isinstance(op, Matmul) and op.routing else self.dense).append(work)

    def _work(self, op: Op, half: Op, in_layer: bool, runs: float) -> _Work:
        kernels, tensors = self.software.kernels, op.reads + op.writes
        weights_s = sum(tensor.size_bytes for tensor in tensors if tensor.role == "weight") / self.bytes_per_s
        activations_s = sum(tensor.size_bytes for tensor in tensors) / self.bytes_per_s - weights_s
        compute_s, launch_s, slowdown, is_divided = 0.0, self.launch_s, kernels.vector, False
        if isinstance(op, Matmul | Attention):
            compute_s = op.flops / self._flops_per_s(op.reads[0].dtype)
            slowdown = kernels.matmul if isinstance(op, Matmul) else kernels.attention
        elif isinstance(op, Vector) and isinstance(half, Vector):
            is_divided = half.elements < op.elements
            if op.pointwise and kernels.fuses_pointwise:  # only the backward pass runs it by itself
                activations_s, launch_s = activations_s * self.sizer.trains / 2, 0.0
        return _Work(op, in_layer, runs, compute_s, weights_s, activations_s, launch_s, slowdown, is_divided)

    def _flops_per_s(self, dtype: DType) -> float:
        units = [part for part in self.chip.core if isinstance(part, MatrixUnit)]
        macs = max(unit.cells * (unit.rate(dtype) or min(unit.rates.values())) for unit in units)
        return 2 * macs * self.chip.cores * self.chip.clock * _SHARE_OF_PEAK

    def _time_dense(self, chips: int, sequence_parallel: bool, growth: float) -> tuple[_Times, _Times]:
        layer, ends = _Times(), _Times()
        for work in self.dense:
            op = work.op
            if isinstance(op, Collective):
                size_bytes = op.source.size_bytes * growth
                op_s = self._wire_s("all_gather" if sequence_parallel else "all_reduce", size_bytes, chips, 1)
                op_s *= 1 + sequence_parallel
                back_s = op_s * (1 + sequence_parallel / 4)
            else:
                compute, weights, activations = _shares(work, chips, sequence_parallel)
                memory_s = work.weights_s * weights + work.activations_s * activations * growth
                op_s = (
                    math.hypot(work.compute_s * compute * growth, memory_s) + work.launch_s
                ) * work.slowdown
                back_s = op_s * (2 if work.compute_s else 1.5)
            times = layer if work.in_layer else ends
            times.forward_s += work.runs * op_s
            times.backward_s += work.runs * back_s
            times.attention_s += work.runs * op_s * isinstance(op, Attention)
        return layer, ends

    def _time_routed(self, chips: int, groups: int, growth: float) -> tuple[float, float]:
        """The experts' products in the mean layer, and the exchanges that would carry their tokens."""
        split, products_s, tokens_s = Split(chips, expert=groups), 0.0, 0.0
        for work in self.routed:
            op = work.op
            assert isinstance(op, Matmul) and op.routing and op.cut
            routing = op.routing._replace(tokens=round(op.routing.tokens * growth))
            load = busiest_load(routing, groups, split.expert_copies)
            missed = 1 - routing.top_k / routing.experts
            experts = load.experts * (1 - missed**routing.tokens) / (1 - missed**op.routing.tokens)
            share = cut_share(op.cut, getattr(op, op.cut.size), split.expert_tensor)
            visits = load.visits * growth
            memory_s = work.weights_s * experts * share + work.activations_s * visits * (1 + share) / 2
            op_s = math.hypot(work.compute_s * visits * share, memory_s) + work.launch_s
            products_s += work.runs * op_s * work.slowdown
            travelling = op.a if op.cut.size == "n" else op.out
            tokens_s += work.runs * self._wire_s("all_to_all", travelling.size_bytes * visits, groups, 1)
        return products_s, tokens_s

    def _time_copies(self, tensor: int, pipeline: int, data: int, expert: int, shard: bool) -> list[_Upkeep]:
        """For the mean layer, and for the ends."""
        split, sizes = Split(tensor, pipeline, data, expert, shard), self.sizer.sizes(tensor, False)

        def times_s(holding: Holding) -> _Upkeep:
            gather_s = adam_s = 0.0
            for weights, of_experts in ((holding.dense, False), (holding.routed, True)):
                if weights.stored_bytes and (shard or self.sizer.trains):
                    group = copies.replicas(split, of_experts)
                    dealt = split.expert_copies if of_experts else 1
                    gather_s += self._wire_s("all_gather", weights.stored_bytes / dealt, *group)
                    updaters = group.chips if shard or self.software.training.shards_optimizer else 1
                    adam_s += (sum(weights) + weights.moment_bytes) / dealt / updaters / self.bytes_per_s
            return _Upkeep(gather_s, adam_s * self.software.kernels.vector)

        return [times_s(sizes.layer), times_s(sizes.ends)]

    def _exchange_s(self, kind: CollectiveKind, size_bytes: float, chips: int, stride: int) -> float:
        if chips == 1:
            return 0.0
        kernels = self.software.kernels
        exchange = exchange_on(self._fabrics(chips, stride), kind, size_bytes, kernels.all_reduce)
        return (self.launch_s + exchange.time_s) * kernels.collective


def _shares(work: _Work, chips: int, sequence_parallel: bool) -> tuple[float, float, float]:
    """One chip's share of an op's FLOPs, of its weights and of its activations."""
    op = work.op
    if isinstance(op, Attention):
        return ceil_div(op.heads, chips) / op.heads, 1.0, ceil_div(op.kv_heads, chips) / op.kv_heads
    if isinstance(op, Matmul) and op.cut:
        share = cut_share(op.cut, getattr(op, op.cut.size), chips)
        whole = {"n": op.a.size_bytes, "k": op.out.size_bytes, "batch": 0.0}[op.cut.size]
        return share, share, share + (1 - share) * whole / (op.a.size_bytes + op.out.size_bytes)
    share = 1 / chips if work.is_divided or sequence_parallel else 1.0
    return share, 1.0, share
