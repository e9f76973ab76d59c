"""What each stage's chips must hold."""

from typing import NamedTuple

from ...workload.builder import ceil_div
from ...workload.memory import Holding, MemoryUse, Section, largest_held, memory_use
from ...workload.ops import Attention, Graph, Matmul
from ...workload.software import Software
from ...workload.splits import Split
from . import copies, stages
from .tensors import cut_share


class Divided(NamedTuple):
    """All the layers, on one chip of a tensor-parallel group, for one micro-batch."""

    forward: Graph  # as it was before
    sections: list[Section]
    holdings: list[Holding]
    working_bytes: float
    trains: bool


def memory_of(model: Divided, split: Split, software: Software) -> MemoryUse:
    """On the fullest chip: the first stage keeps the most activations, and the last has the output layer."""
    return max((stage_memory(model, split, software, stage) for stage in {0, split.pipeline - 1}), key=sum)


def stage_memory(model: Divided, split: Split, software: Software, stage: int) -> MemoryUse:
    """If it is as long as the longest."""
    blocks = [section.forward for section in model.sections]
    layers = [index for index, block in enumerate(blocks) if block.layers] or [0]
    repeats = stages.longest_stage(blocks, split).repeats
    kept = stages.in_flight(split, stage) if model.trains else split.micro_batches
    own = []
    end = layers[-1] + 1 if stage + 1 < split.pipeline else len(blocks)
    for index in range(layers[0] if stage else 0, end):
        block, holding = blocks[index], model.holdings[index]
        count = repeats[index] // block.passes if block.ops else ceil_div(holding.copies, split.pipeline)
        dense, routed = copies.sharded(holding, split, software.training.shards_optimizer)
        own.append(Holding(count, dense, routed, holding.state_bytes * kept, holding.passing_bytes))
    working_bytes = model.working_bytes
    if split.shard:  # one block's weights are in use while the next one's arrive
        working_bytes += 2 * max(one.dense.stored_bytes + one.routed.stored_bytes for one in model.holdings)
    return memory_use(own, working_bytes, model.trains)


def most_bytes(whole: Graph, chips: int) -> float:
    """An upper bound for a forward pass on tensor-parallel `chips`, found without dividing its ops."""
    shares: dict[str, float] = {}  # what no op claims is dealt out evenly, as is a table of embeddings
    for block in whole.blocks:
        for op in block.ops:
            if op.writes[0].name in block.sums and op.reads[0].role == "weight":  # looks up rows
                continue
            for tensor in op.reads + op.writes:
                shares[tensor.name] = 1.0
            if isinstance(op, Matmul) and op.cut:
                shares[op.b.name] = share = cut_share(op.cut, getattr(op, op.cut.size), chips)
                shares[op.out.name] = 1.0 if op.cut.size == "k" else share
            elif isinstance(op, Attention):
                shares[op.kv.name] = ceil_div(op.kv_heads, chips) / op.kv_heads
    held = largest_held(whole.blocks + whole.idle).items()
    return whole.footprint_bytes - sum(size * (1 - shares.get(name, 1 / chips)) for name, (size, _) in held)
