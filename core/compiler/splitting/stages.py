"""Pipeline parallelism: layers dealt to stages, through which micro-batches follow one another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...workload.builder import ceil_div
from ...workload.memory import Section
from ...workload.ops import Attention, Block, Collective, Matmul, Op, Tensor
from ...workload.splits import Split
from .resizing import divisors, scaled


class Stage(NamedTuple):
    """The longest stage, which sets the pace of the others."""

    repeats: tuple[int, ...]  # of each section
    layers: int
    bubble: float  # its idle time, for each second that it spends on layers


def longest_stage(blocks: Sequence[Block], split: Split) -> Stage:
    """It has the model's mix of layers. Of those that are left over, it takes the ones that hold most."""
    stages = split.pipeline
    total = sum(block.repeat * block.layers for block in blocks)
    repeats = [block.repeat // stages if block.layers else block.repeat for block in blocks]
    layers = sum(repeat * block.layers for repeat, block in zip(repeats, blocks, strict=True))
    left_over = [index for index, block in enumerate(blocks) if block.layers and block.repeat % stages]
    for index in sorted(left_over, key=lambda index: -sum(t.size_bytes for t in blocks[index].held)):
        if layers < ceil_div(total, stages):
            repeats[index] += 1
            layers += blocks[index].layers
    if stages == 1:
        return Stage(tuple(repeats), layers, 0.0)
    return Stage(tuple(repeats), layers, bubble(split) * (total - layers) / ((stages - 1) * layers))


def bubble(split: Split) -> float:
    """Idle time over busy time, for equal stages (Narayanan et al., 2021).

    Counted in chunks, a pipeline needs stages - 1 more to fill and drain. With too few micro-batches,
    it takes as long as the first needs to pass through every chunk, and the others to follow.
    """
    busy = split.interleave * split.micro_batches
    return max(split.pipeline - 1, split.interleave * split.pipeline + split.micro_batches - 1 - busy) / busy


def layers_by_stage(layers: int, stages: int) -> list[int]:
    """The last stages have any that are left over."""
    return [layers // stages + (stage >= stages - layers % stages) for stage in range(stages)]


def in_flight(split: Split, stage: int) -> float:
    """Micro-batches whose activations a stage keeps, when one forward and one backward turn alternate."""
    return min((filling_turns(split, stage) + 1) / split.interleave, split.micro_batches)


def filling_turns(split: Split, stage: int) -> int:
    """The forward turns that a stage takes before its first backward one can follow."""
    later = split.pipeline - 1 - stage
    return later if split.interleave == 1 else 2 * later + (split.interleave - 1) * group_size(split)


def group_size(split: Split) -> int:
    """Micro-batches go in equal groups of at least one a stage, and a group takes each chunk in turn."""
    count = split.micro_batches
    return next((size for size in divisors(count) if size >= split.pipeline), count)


def staged(sections: Sequence[Section], stage: Stage, split: Split) -> list[Section]:
    """The stage's sections. It also stands for the first and last stages, whose ends of the model it runs.

    Only a mean stage's share of its work counts as useful, so that all chips' FLOPs sum to the model's.
    """
    if split.pipeline == 1:
        return list(sections)
    layers = [
        (s.forward, repeat) for s, repeat in zip(sections, stage.repeats, strict=True) if s.forward.layers
    ]
    whole = sum(block.repeat * _flops(block) for block, _ in layers)
    useful = min(whole / split.pipeline / sum(repeat * _flops(block) for block, repeat in layers), 1.0)

    def own(block: Block, repeat: int) -> Block:
        if not block.layers:
            return replace(block, ops=_partly_useful(block.ops, 1 / split.pipeline))
        return replace(block, ops=_partly_useful(block.ops, useful), repeat=repeat, bubble=stage.bubble)

    return [
        Section(own(forward, repeat), back and own(back, repeat), gradients, again and own(again, repeat))
        for (forward, back, gradients, again), repeat in zip(sections, stage.repeats, strict=True)
        if repeat
    ]


def _flops(block: Block) -> int:
    return sum(op.flops for op in block.ops)


def _partly_useful(ops: tuple[Op, ...], share: float) -> tuple[Op, ...]:
    if share == 1.0:
        return ops
    return tuple(
        replace(op, useful=op.useful * share) if isinstance(op, Matmul | Attention) else op for op in ops
    )


def hand_over(name: str, carried: Tensor, split: Split) -> Block:
    """Passes each chunk's result to the next stage. Tensor-parallel chips each send a part of it."""
    divided = split.tensor > 1 and not split.sequence_parallel
    sent = scaled(carried, 1 / split.tensor) if divided else carried
    arrived = replace(sent, name=f"{name}.arrived")
    stride = split.tensor * split.data
    ops = [Collective(f"{name}.send", "send", sent, arrived, split.pipeline, stride, degree="pipeline")]
    if divided:
        whole = replace(carried, name=f"{name}.whole")
        ops.append(
            Collective(f"{name}.all_gather", "all_gather", arrived, whole, split.tensor, degree="tensor")
        )
    # The next chunk starts from what has arrived, so the exchange is not hidden.
    ops[-1] = replace(ops[-1], out=carried)
    return Block(name, tuple(ops), split.interleave, bubble=bubble(split))
