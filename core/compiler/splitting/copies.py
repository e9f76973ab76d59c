"""Data parallelism: copies sum their gradients, and may each store only a share of the weights (FSDP)."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ...dtypes import ELEMENT_BYTES
from ...workload.memory import Holding, Section, Weights, routed_weights
from ...workload.ops import Block, Collective, CollectiveKind, Tensor
from ...workload.splits import Split
from ...workload.training import update_block
from .resizing import scaled


class Replicas(NamedTuple):
    """The chips that use the same weights."""

    chips: int
    stride: int


def replicas(split: Split, of_experts: bool) -> Replicas:
    between = split.expert_copies if of_experts else 1
    return Replicas(split.data // between, split.tensor * between)


def sharded(holding: Holding, split: Split, shards_optimizer: bool) -> tuple[Weights, Weights]:
    """One copy's part of the dense weights, and of the experts'."""
    if split.data == 1:
        return holding.dense, holding.routed

    def own(weights: Weights, of_experts: bool) -> Weights:
        chips = replicas(split, of_experts).chips
        if split.shard:
            return Weights(*(size_bytes / chips for size_bytes in weights))
        return weights._replace(moment_bytes=weights.moment_bytes / chips) if shards_optimizer else weights

    return own(holding.dense, False), own(holding.routed, True)


def with_gathered_weights(section: Section, split: Split) -> Section:
    """Each pass gathers a block's weights before it uses them, and scatters the sums of their gradients."""
    forward, backward = section.forward, section.backward
    weights = [tensor for tensor in forward.held if tensor.role == "weight"]

    def gathering(block: Block) -> Block:
        return replace(
            block, ops=(*_exchanges(block.name, "all_gather", weights, forward, split), *block.ops)
        )

    if backward is None:
        return section._replace(forward=gathering(forward))
    scatters = _exchanges(backward.name, "reduce_scatter", section.gradients, forward, split)
    backward = gathering(replace(backward, ops=(*backward.ops, *scatters)))
    return section._replace(forward=gathering(forward), backward=backward)


def summing_gradients(section: Section, split: Split, shards_optimizer: bool) -> Block | None:
    """The backward pass of the last micro-batch, in which each block's gradients leave as they are done."""
    backward = section.backward
    if backward is None or split.shard:
        return None
    kind: CollectiveKind = "reduce_scatter" if shards_optimizer else "all_reduce"
    sums = tuple(_exchanges(backward.name, kind, section.gradients, section.forward, split))
    return replace(backward, ops=(*backward.ops, *sums)) if sums else None


def update(section: Section, split: Split, shards_optimizer: bool) -> Block:
    """The optimizer's step. A chip that updates only its share then sends it to the other copies."""
    forward = section.forward
    if not (split.shard or shards_optimizer):
        return update_block(forward, section.gradients)
    groups = _by_replicas(section.gradients, forward, split)
    block = update_block(forward, (scaled(t, 1 / group.chips) for _, group, each in groups for t in each))
    if split.shard:
        return block
    gathers = _exchanges(block.name, "all_gather", block.ops[0].writes[:-1], forward, split, of_shares=True)
    return replace(block, ops=(*block.ops, *gathers))


def _by_replicas(
    tensors: Iterable[Tensor], forward: Block, split: Split
) -> list[tuple[str, Replicas, list[Tensor]]]:
    routed = routed_weights(forward) if split.expert_copies > 1 else set()
    groups: dict[bool, list[Tensor]] = {}
    for tensor in tensors:
        groups.setdefault(tensor.name.removeprefix("d.") in routed, []).append(tensor)
    return [(".experts" * kind, replicas(split, kind), each) for kind, each in groups.items()]


def _exchanges(
    name: str,
    kind: CollectiveKind,
    tensors: Iterable[Tensor],
    forward: Block,
    split: Split,
    of_shares: bool = False,
) -> Iterator[Collective]:
    """One exchange of all `tensors` that have the same replicas. It waits for the first of them."""
    for label, group, each in _by_replicas(tensors, forward, split):
        if group.chips == 1:
            continue
        dtype = max(each, key=lambda tensor: tensor.elements).dtype
        size_bytes = sum(tensor.size_bytes for tensor in each) * (group.chips if of_shares else 1)
        whole = Tensor(f"{name}{label}.{kind}", round(size_bytes / ELEMENT_BYTES[dtype]), dtype, "state")
        share = scaled(whole, 1 / group.chips)
        source = replace(share if kind == "all_gather" else whole, name=each[0].name)
        if each[0].role == "weight":
            source = replace(source, name=f"{forward.name}{label}.shard")
        out = share if kind == "reduce_scatter" else whole
        yield Collective(whole.name, kind, source, out, group.chips, group.stride, degree="data")
