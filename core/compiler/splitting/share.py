"""Runs the passes in order: experts, tensors, training, stages, copies and the software's costs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...dtypes import FORMATS
from ...workload.memory import MemoryUse, Section, forward_memory, holdings_of, working_bytes
from ...workload.ops import Attention, Block, Graph
from ...workload.software import Software
from ...workload.splits import Split
from ...workload.training import carried, differentiated
from ...workload.workload import Workload
from . import copies, stages
from .experts import deal_experts
from .memory import Divided, memory_of, stage_memory
from .software import driven, slowdowns_of, with_kernels
from .tensors import divide_tensors


@dataclass(frozen=True, slots=True)
class Share:
    """The busiest chip's part of a workload."""

    graph: Graph
    split: Split
    software: Software
    memory: MemoryUse | None  # not known by kind for a workload that divides itself


def share_of(work: Workload, split: Split, software: Software, seed: int = 0) -> Share:
    """Asking again gives the same graph, so what later stages remember about it is still there."""
    if split.chips == split.micro_batches == 1 and software.is_free and not work.trains:
        whole = work.forward(seed, split.micro_batch)  # no pass has anything to do
        return Share(whole, split, software, forward_memory(whole))
    return work.remembered(("share", split, software), seed, lambda: _share(work, split, software, seed))


def unsplit(work: Workload, seed: int = 0) -> Share:
    """The share of a workload whose own graph is already one chip's."""
    graph = work.graph(seed)
    return Share(graph, Split(graph.chips), Software(), None)


def divided(work: Workload, split: Split, software: Software, seed: int = 0) -> Divided:
    """The passes that do not depend on the number of stages, copies or micro-batches."""
    inner = split._replace(pipeline=1, data=1, shard=False, micro_batches=1, interleave=1)

    def divide() -> Divided:
        forward = _as_trained(work, software).forward(seed, split.micro_batch)
        blocks = [deal_experts(block, split) for block in forward.blocks]
        blocks += [replace(block, layers=0) for block in forward.idle]
        blocks = [with_kernels(block, software.kernels) for block in divide_tensors(blocks, split)]
        sections = differentiated(blocks, split.recompute) if work.trains else list(map(Section, blocks))
        working = working_bytes(block for section in sections for block in section.blocks)
        return Divided(forward, sections, holdings_of(sections), working, work.trains)

    choices = (software.kernels.fuses_pointwise, software.kernels.fuses_attention, software.training)
    return work.remembered(("divided", inner, choices), seed, divide)


def _as_trained(work: Workload, software: Software) -> Workload:
    if work.trains and software.training.mixed_precision and FORMATS[str(work.params["dtype"])].is_narrow:
        return work.with_params(quantize=True)
    return work


def memory_by_stage(work: Workload, split: Split, software: Software, seed: int) -> list[MemoryUse]:
    own = split if work.splits else Split(micro_batch=0)  # any other workload has divided itself
    model = divided(work, own, software, seed)
    return [stage_memory(model, own, software, stage) for stage in range(split.pipeline)]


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
    graph = replace(
        whole,
        blocks=tuple(driven(blocks, software, split)),
        footprint_bytes=memory.total_bytes,
        items=whole.items * split.micro_batches * split.data,
        chips=split.chips,
        warnings=(*whole.warnings, *_unevenness(whole, split)),
        slowdowns=slowdowns_of(software.kernels),
        attention_traffic=software.kernels.attention_traffic,
    )
    return Share(graph, split, software, memory)


def _passes(block: Block, passes: int) -> Block:
    if passes == 1:
        return block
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
            back = replace(stages.hand_over("hand_over.back", gradient, split), phase="backward")
            blocks.append(_passes(back, passes))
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
