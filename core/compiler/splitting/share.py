"""Runs the passes in order: experts, tensors, training, stages, copies and the software's costs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...workload.memory import Holding, MemoryUse, Section, holdings_of, memory_use, working_bytes
from ...workload.ops import Attention, Block, Graph
from ...workload.software import Software
from ...workload.splits import Split
from ...workload.training import carried, differentiated
from ...workload.workload import Workload
from . import copies, stages
from .experts import deal_experts
from .software import driven, slowdowns_of, with_kernels
from .tensors import divide_tensors


@dataclass(frozen=True, slots=True)
class Share:
    """The busiest chip's part of a workload."""

    graph: Graph
    split: Split
    software: Software
    memory: MemoryUse | None  # not known by kind for a workload that divides itself


class Divided(NamedTuple):
    """All the layers, on one chip of a tensor-parallel group, for one micro-batch."""

    forward: Graph  # as it was before
    sections: list[Section]
    holdings: list[Holding]
    working_bytes: float
    trains: bool


def share_of(work: Workload, split: Split, software: Software, seed: int = 0) -> Share:
    """Asking again gives the same object, so what later stages remember about its graph is still there."""
    return work.remembered(("share", split, software), seed, lambda: _share(work, split, software, seed))


def unsplit(work: Workload, seed: int = 0) -> Share:
    """The share of a workload whose own graph is already one chip's."""
    graph = work.graph(seed)
    return Share(graph, Split(graph.chips), Software(), None)


def divided(work: Workload, split: Split, software: Software, seed: int = 0) -> Divided:
    """The passes that do not depend on the number of stages, copies or micro-batches."""
    inner = split._replace(pipeline=1, data=1, shard=False, micro_batches=1, interleave=1)

    def divide() -> Divided:
        forward = work.forward(seed, split.micro_batch)
        blocks = [deal_experts(block, split) for block in forward.blocks]
        blocks += [replace(block, layers=0) for block in forward.idle]
        blocks = [with_kernels(block, software.kernels) for block in divide_tensors(blocks, split)]
        sections = differentiated(blocks, split.recompute) if work.trains else list(map(Section, blocks))
        working = working_bytes(block for section in sections for block in section.blocks)
        return Divided(forward, sections, holdings_of(sections), working, work.trains)

    fusions = (software.kernels.fuses_pointwise, software.kernels.fuses_attention)
    return work.remembered(("divided", inner, fusions), seed, divide)


def memory_of(model: Divided, split: Split, software: Software, growth: float = 1.0) -> MemoryUse:
    """On the fullest chip. `growth` scales a micro-batch, to stand for one that was not built."""
    blocks = [section.forward for section in model.sections]
    stage = stages.longest_stage(blocks, split)
    layers = [index for index, block in enumerate(blocks) if block.layers] or [0]
    gathered_bytes = 0.0
    if split.shard:  # one block's weights are in use while the next one's arrive
        gathered_bytes = 2 * max(h.dense.stored_bytes + h.routed.stored_bytes for h in model.holdings)

    def use(indices: range, micro_batches: float) -> MemoryUse:
        own = []
        for index in indices:
            holding, block = model.holdings[index], blocks[index]
            own.append(
                copies.sharded(holding, split, software.training.shards_optimizer)._replace(
                    copies=stage.repeats[index] // block.passes
                    if block.ops
                    else holding.copies / split.pipeline,
                    state_bytes=holding.state_bytes * micro_batches * growth,
                    passing_bytes=holding.passing_bytes * growth,
                )
            )
        return memory_use(own, model.working_bytes * growth + gathered_bytes, model.trains)

    if split.pipeline == 1:
        return use(range(len(blocks)), 1 if model.trains else split.micro_batches)
    first = use(range(layers[-1] + 1), stages.in_flight(split) if model.trains else split.micro_batches)
    last = use(range(layers[0], len(blocks)), 1 if model.trains else split.micro_batches)
    return max(first, last, key=lambda memory: memory.total_bytes)


def _share(work: Workload, split: Split, software: Software, seed: int) -> Share:
    model = divided(work, split, software, seed)
    stage = stages.longest_stage([section.forward for section in model.sections], split)
    sections = [section for section in stages.staged(model.sections, stage, split) if section.forward.ops]
    if split.shard:
        sections = [copies.with_gathered_weights(section, split) for section in sections]
    blocks = _forward(sections, split)
    if model.trains:
        shards_optimizer = software.training.shards_optimizer
        blocks += _backward(sections, split, shards_optimizer)
        blocks += [
            copies.update(section, split, shards_optimizer) for section in sections if section.gradients
        ]
    memory, whole = memory_of(model, split, software), model.forward
    weights = {t.name: (b.repeat // b.passes, t) for b in blocks for t in b.held if t.role == "weight"}
    graph = replace(
        whole,
        blocks=tuple(driven(blocks, software, split)),
        footprint_bytes=memory.total_bytes,
        items=whole.items * split.micro_batches * split.data,
        chips=split.chips,
        warnings=(*whole.warnings, *_unevenness(whole, split)),
        parameter_count=sum(repeats * tensor.elements for repeats, tensor in weights.values()),
        slowdowns=slowdowns_of(software.kernels),
    )
    return Share(graph, split, software, memory)


def _passes(block: Block, passes: int) -> Block:
    return replace(block, repeat=block.repeat * passes, passes=block.passes * passes)


def _forward(sections: Sequence[Section], split: Split) -> list[Block]:
    blocks = [section.forward for section in sections]
    if split.pipeline > 1:
        last = max(index for index, block in enumerate(blocks) if block.layers)
        blocks.insert(last + 1, stages.hand_over("hand_over", carried(blocks[last]), split))
    return [_passes(block, split.micro_batches) for block in blocks]


def _backward(sections: Sequence[Section], split: Split, shards_optimizer: bool) -> list[Block]:
    blocks, passes = [], split.micro_batches
    first_layer = next((section for section in sections if section.forward.layers), None)
    for section in reversed(sections):
        if section.recomputed:
            blocks.append(_passes(section.recomputed, passes))
        last = copies.summing_gradients(section, split, shards_optimizer)
        if section.backward and (plain := passes - (last is not None)):
            blocks.append(_passes(section.backward, plain))
        if last and passes > 1:
            ops = tuple(replace(op, name=f"{op.name}.last") for op in last.ops)
            # The pipeline fills and drains once, so the exchange of gradients does not lengthen its bubble.
            blocks[-1] = replace(blocks[-1], bubble=last.bubble * passes / (passes - 1))
            last = replace(last, name=f"{last.name}.last", ops=ops, bubble=0.0)
        blocks += [last] if last else []
        if split.pipeline > 1 and section is first_layer:
            result = carried(section.forward)
            gradient = replace(result, name=f"d.{result.name}")
            blocks.append(_passes(stages.hand_over("hand_over.back", gradient, split), passes))
    return blocks


def _unevenness(whole: Graph, split: Split) -> list[str]:
    heads = next((op.heads for block in whole.blocks for op in block.ops if isinstance(op, Attention)), 0)
    layers = sum(block.repeat * block.layers for block in whole.blocks)
    warnings = []
    if heads % split.tensor:
        warnings.append(
            f"{heads} heads do not split evenly over {split.tensor} chips; this is the busiest chip."
        )
    if layers % split.pipeline:
        warnings.append(
            f"{layers} layers do not split evenly over {split.pipeline} stages; this is the longest."
        )
    return warnings
