"""What a software stack does to a graph: its choice of kernels, and its host's time."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ...workload.ops import Attention, Block, Collective, Op, Slowdowns, Vector
from ...workload.software import Kernels, Software
from ...workload.splits import Split

# A step that adds no more tokens than this to each sequence is one of decode, with any drafts.
_MOST_REPLAYED_TOKENS = 16


def with_kernels(block: Block, kernels: Kernels) -> Block:
    if kernels.fuses_pointwise and kernels.fuses_attention:
        return block

    def chosen(op: Op) -> Op:
        if isinstance(op, Vector) and op.pointwise and not kernels.fuses_pointwise:
            return replace(op, pointwise=False)
        if isinstance(op, Attention) and not kernels.fuses_attention:
            return replace(op, fused=False)
        return op

    return replace(block, ops=tuple(map(chosen, block.ops)))


def slowdowns_of(kernels: Kernels) -> Slowdowns:
    return Slowdowns(kernels.matmul, kernels.attention, kernels.vector, collective=kernels.collective)


def layer_time_s(software: Software, split: Split) -> float:
    return software.host.layer_time.value + software.host.exchange_time.value * math.log2(split.tensor)


def step_time_s(software: Software, split: Split) -> float:
    sequences = split.micro_batch * split.micro_batches
    return software.host.step_time.value + sequences * software.host.sequence_time.value


def issue_time_s(software: Software, blocks: Sequence[Block]) -> float:
    """For each layer. Decode is replayed from a recording, and so has none."""
    lengths = (op.q_len for block in blocks for op in block.ops if isinstance(op, Attention))
    return software.host.issue_time.value if max(lengths, default=0) > _MOST_REPLAYED_TOKENS else 0.0


def driven(blocks: Sequence[Block], software: Software, split: Split) -> list[Block]:
    """`blocks` with the host's time, and with the stack's algorithms for its exchanges."""
    layer_s, issue_s = layer_time_s(software, split), issue_time_s(software, blocks)
    result = []
    for block in blocks:
        if software.kernels.all_reduce == "library":
            ops = (replace(op, algorithm="library") if isinstance(op, Collective) else op for op in block.ops)
            block = replace(block, ops=tuple(ops))
        if layer_s or issue_s:
            block = replace(block, host_s=layer_s * block.layers, issue_s=issue_s * block.layers)
        result.append(block)
    first = result[0]
    result[0] = replace(first, host_s=first.host_s + step_time_s(software, split) / first.repeat)
    return result
