"""What a chip's main memory must hold: weights, optimizer, activations and KV cache."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .ops import Block, Graph, Matmul, Tensor

# Adam with fp32 master weights keeps three numbers per parameter (Rajbhandari et al., "ZeRO", 2020).
MOMENTS = 3
_MOMENT_BYTES = 4


class MemoryUse(NamedTuple):
    weights_bytes: float
    optimizer_bytes: float  # gradients, moments and master weights
    activations_bytes: float
    kv_cache_bytes: float

    @property
    def total_bytes(self) -> float:
        return sum(self)


class Section(NamedTuple):
    """A block of the model, with what training adds to it."""

    forward: Block
    backward: Block | None = None
    gradients: tuple[Tensor, ...] = ()  # of the weights that it is the first to hold
    recomputed: Block | None = None

    @property
    def blocks(self) -> list[Block]:
        return [block for block in (self.forward, self.recomputed, self.backward) if block]


class Weights(NamedTuple):
    stored_bytes: float = 0.0
    gradient_bytes: float = 0.0
    moment_bytes: float = 0.0


class Holding(NamedTuple):
    """What one section keeps. All but `passing_bytes` is for each of its `copies`."""

    copies: int
    dense: Weights
    routed: Weights  # of experts, which may have fewer replicas
    state_bytes: float  # of one micro-batch: its KV cache, or what training saves
    passing_bytes: float  # inputs, outputs and what is recomputed


def routed_weights(block: Block) -> set[str]:
    return {op.b.name for op in block.ops if isinstance(op, Matmul) and op.routing}


def largest_held(blocks: Iterable[Block]) -> dict[str, tuple[float, int]]:
    """The bytes of all copies of each tensor, in the block where it is largest, and that block's number."""
    largest: dict[str, tuple[float, int]] = {}
    for number, block in enumerate(blocks):
        copies = block.repeat // block.passes
        for tensor in block.held:
            size_bytes = tensor.size_bytes * (copies if tensor.role in ("weight", "state") else 1)
            if tensor.name not in largest or size_bytes > largest[tensor.name][0]:
                largest[tensor.name] = (size_bytes, number)
    return largest


def holdings_of(sections: Sequence[Section]) -> list[Holding]:
    """A tensor that several sections name counts once, where it is largest."""
    largest = largest_held(section.forward for section in sections)
    return [
        _holding(section, [t for t in section.forward.held if largest[t.name][1] == number])
        for number, section in enumerate(sections)
    ]


def _holding(section: Section, held: list[Tensor]) -> Holding:
    forward, routed = section.forward, routed_weights(section.forward)
    stored, gradients, moments = [0.0, 0.0], [0.0, 0.0], [0.0, 0.0]  # dense, and of experts
    state_bytes = passing_bytes = 0.0
    for tensor in held:
        if tensor.role == "weight":
            stored[tensor.name in routed] += tensor.size_bytes
        elif tensor.role == "state":
            state_bytes += tensor.size_bytes
        else:
            passing_bytes += tensor.size_bytes
    for tensor in section.gradients:
        of_experts = tensor.name.removeprefix("d.") in routed
        gradients[of_experts] += tensor.size_bytes
        moments[of_experts] += MOMENTS * _MOMENT_BYTES * tensor.elements
    dense, experts = map(Weights, stored, gradients, moments)
    return Holding(forward.repeat // forward.passes, dense, experts, state_bytes, passing_bytes)


def working_bytes(blocks: Iterable[Block]) -> float:
    """The most that one op reads and writes of tensors that have no place of their own."""
    most_bytes = 0.0
    for block in blocks:
        for op in block.ops:
            sizes = {}
            for tensor in op.reads + op.writes:
                if tensor.role == "activation":
                    sizes[tensor.name] = tensor.size_bytes
            most_bytes = max(most_bytes, sum(sizes.values()))
    return most_bytes


def forward_memory(whole: Graph) -> MemoryUse:
    """Of a whole model's forward pass, on one chip."""
    activations_bytes = whole.footprint_bytes - whole.weight_bytes - whole.state_bytes
    return MemoryUse(whole.weight_bytes, 0.0, activations_bytes, whole.state_bytes)


def memory_use(holdings: Iterable[Holding], working_bytes: float, trains: bool) -> MemoryUse:
    weights = optimizer = state = passing = 0.0
    for copies, dense, routed, state_bytes, passing_bytes in holdings:
        weights += copies * (dense.stored_bytes + routed.stored_bytes)
        optimizer += copies * (dense.gradient_bytes + dense.moment_bytes)
        optimizer += copies * (routed.gradient_bytes + routed.moment_bytes)
        state += copies * state_bytes
        passing += passing_bytes
    activations = passing + working_bytes + (state if trains else 0.0)
    return MemoryUse(weights, optimizer, activations, 0.0 if trains else state)
