"""Expert parallelism: each group of chips holds some of a layer's experts, and the busiest sets the time."""

import math
from dataclasses import replace
from typing import NamedTuple

from ...workload.models.parts.feed_forward import deal, expected_largest
from ...workload.ops import Block, Collective, Matmul, Op, Routing, Tensor, Vector
from ...workload.splits import Split
from .resizing import doing, resized, scaled


class Load(NamedTuple):
    """The busiest group's work, as shares of what one copy's tokens ask of all the experts."""

    experts: float  # that get a token
    visits: float


def busiest_load(routing: Routing, groups: int, copies: int) -> Load:
    """Tokens choose experts at random, so the largest of the groups' counts exceeds their mean."""
    missed = 1 - routing.top_k / routing.experts
    before = routing.experts * (1 - missed**routing.tokens)
    reached, own = 1 - missed ** (routing.tokens * copies), routing.experts / groups
    excess = expected_largest(groups)
    experts = min(own * reached + excess * math.sqrt(own * reached * (1 - reached)), own)
    visits = routing.tokens * routing.top_k
    mean = visits * copies / groups
    most = min(mean + excess * math.sqrt(mean * (1 - 1 / groups) * missed), visits * copies)
    return Load(experts / before, most / visits)


def deal_experts(block: Block, split: Split) -> Block:
    """`block` with one group's experts. Each is still whole: the tensor pass divides it further."""
    routings = (op.routing for op in block.ops if isinstance(op, Matmul) and op.routing)
    if split.expert == 1 or not (routing := next(routings, None)):
        return block
    dealer = _Dealer(split, busiest_load(routing, split.expert, split.expert_copies))
    ops = tuple(dealt for op in block.ops for dealt in dealer.deal(op))
    held = tuple(scaled(t, 1 / split.expert) if t.name in dealer.weights else t for t in block.held)
    return replace(block, ops=ops, held=held)


class _Dealer:
    def __init__(self, split: Split, load: Load) -> None:
        self.split, self.load = split, load
        self.routed: set[str] = set()  # activations with a row for each visit to an expert
        self.weights: set[str] = set()

    def deal(self, op: Op) -> list[Op]:
        if isinstance(op, Matmul) and op.routing:
            return [self._product(op, op.routing)]
        if not isinstance(op, Vector):
            return [op]
        if not any(tensor.name in self.routed for tensor in op.reads):
            return self._dispatch(op) if op.routes else [op]
        if op.routes:
            return self._combine(op)
        self.routed |= {tensor.name for tensor in op.writes}
        self.weights |= {tensor.name for tensor in op.reads if tensor.role == "weight"}
        return [resized(op, map(self._own, op.reads), map(self._own, op.writes), self.load.visits)]

    def _own(self, tensor: Tensor) -> Tensor:
        if tensor.role == "weight":
            return scaled(tensor, self.load.experts)
        return scaled(tensor, self.load.visits) if tensor.name in self.routed else tensor

    def _product(self, op: Matmul, routing: Routing) -> Matmul:
        self.routed.add(op.out.name)
        self.weights.add(op.b.name)
        experts = max(round(op.batch * self.load.experts), 1)
        rows = deal(routing._replace(tokens=routing.tokens * self.split.expert_copies)).rows
        visits = self.load.visits
        a, b, out = scaled(op.a, visits), scaled(op.b, experts / op.batch), scaled(op.out, visits)
        own = replace(op, a=a, b=b, out=out, m=rows, batch=experts, useful=1.0)
        return doing(own, op.flops * self.split.expert_tensor / self.split.tensor)

    def _dispatch(self, op: Vector) -> list[Op]:
        self.routed |= {tensor.name for tensor in op.writes}
        routed = tuple(map(self._own, op.writes))
        if not self.split.sends_tokens:
            return [resized(op, op.reads, routed, self.load.visits)]
        leaving = tuple(replace(tensor, name=f"{tensor.name}.leaving") for tensor in routed)
        sends = [self._all_to_all(source, out, out.name) for source, out in zip(leaving, routed, strict=True)]
        return [resized(op, op.reads, leaving, 1 / self.split.tensor), *sends]

    def _combine(self, op: Vector) -> list[Op]:
        reads = tuple(map(self._own, op.reads))
        share = sum(tensor.elements for tensor in reads) / sum(tensor.elements for tensor in op.reads)
        results = [tensor for tensor in reads if tensor.name in self.routed]
        self.routed = set()
        if not self.split.sends_tokens:
            return [resized(op, reads, op.writes, share)]
        leaving = replace(results[-1], elements=sum(tensor.elements for tensor in results))
        returned = replace(leaving, name=f"{op.name}.returned")
        reads = (returned, *(tensor for tensor in reads if tensor not in results))
        return [self._all_to_all(leaving, returned, op.name), resized(op, reads, op.writes, share)]

    def _all_to_all(self, source: Tensor, out: Tensor, name: str) -> Collective:
        return Collective(f"{name}.all_to_all", "all_to_all", source, out, self.split.expert, degree="expert")
