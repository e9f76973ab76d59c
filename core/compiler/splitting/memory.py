"""What each stage's chips must hold."""

from typing import NamedTuple

from ...workload.memory import Holding, MemoryUse, Section, memory_use
from ...workload.ops import Graph
from ...workload.software import Software
from ...workload.splits import Split
from . import copies, stages


class Divided(NamedTuple):
    """All the layers, on one chip of a tensor-parallel group, for one micro-batch."""

    forward: Graph  # as it was before
    sections: list[Section]
    holdings: list[Holding]
    working_bytes: float
    trains: bool


def memory_of(model: Divided, split: Split, software: Software, growth: float = 1.0) -> MemoryUse:
    """On the fullest chip: the first stage keeps the most activations, and the last has the output layer."""
    ends = (stage_memory(model, split, software, stage, growth) for stage in {0, split.pipeline - 1})
    return max(ends, key=sum)


def stage_memory(
    model: Divided, split: Split, software: Software, stage: int, growth: float = 1.0
) -> MemoryUse:
    """If it is as long as the longest. `growth` scales a micro-batch, to stand for one that was not built."""
    blocks = [section.forward for section in model.sections]
    layers = [index for index, block in enumerate(blocks) if block.layers] or [0]
    repeats = stages.longest_stage(blocks, split).repeats
    kept = stages.in_flight(split, stage) if model.trains else split.micro_batches
    own = []
    for index in range(
        layers[0] if stage else 0, layers[-1] + 1 if stage + 1 < split.pipeline else len(blocks)
    ):
        block, holding = blocks[index], model.holdings[index]
        count = repeats[index] // block.passes if block.ops else -(-holding.copies // split.pipeline)
        dense, routed = copies.sharded(holding, split, software.training.shards_optimizer)
        own.append(
            Holding(count, dense, routed, holding.state_bytes * kept * growth, holding.passing_bytes * growth)
        )
    working_bytes = model.working_bytes * growth
    if split.shard:  # one block's weights are in use while the next one's arrive
        working_bytes += 2 * max(
            each.dense.stored_bytes + each.routed.stored_bytes for each in model.holdings
        )
    return memory_use(own, working_bytes, model.trains)
