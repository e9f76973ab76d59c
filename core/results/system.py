"""How a result's workload lies on its chips: the split, the stages, their memory and their traffic."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ..chip.chip import Chip
from ..chip.costs import resolve
from ..compiler.splitting.share import memory_by_stage
from ..compiler.splitting.stages import layers_by_stage
from ..engine.network import exchange_cost
from ..workload.memory import MemoryUse
from ..workload.ops import Collective
from ..workload.splits import Divisible, Split
from .fit import Fit


class TimedOp(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def block(self) -> str: ...
    @property
    def repeat(self) -> int: ...
    @property
    def time_s(self) -> float: ...
    @property
    def losses(self) -> dict[str, float]: ...


class Stage(NamedTuple):
    layers: int
    memory: MemoryUse  # on each of its chips


class Traffic(NamedTuple):
    """The exchanges of one kind of parallelism in a whole step, on one chip."""

    degree: str  # tensor, expert, pipeline or data; "" for those that a workload lists itself
    chips: int  # in a group
    sent_bytes: dict[str, float]  # by the link or network that carries them
    wire_s: float
    exposed_s: float  # what other work does not hide
    algorithms: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class System:
    split: Split
    software: str  # the stack's title
    stages: tuple[Stage, ...]
    capacity_bytes: float  # of each chip
    traffic: tuple[Traffic, ...]
    forward_s: float  # one micro-batch, through all the chunks of the longest stage
    backward_s: float  # with what is recomputed
    update_s: float
    bubble_s: float


def system_of(chip: Chip, fit: Fit, ops: Sequence[TimedOp]) -> System:
    share, split = fit.share, fit.share.split
    phases_s: dict[str, float] = defaultdict(float)
    phase_of = {block.name: block.phase for block in share.graph.blocks}
    for op in ops:
        idle_s = op.losses.get("bubble", 0.0)
        phases_s["bubble"] += op.repeat * idle_s
        phases_s[phase_of[op.block]] += op.repeat * (op.time_s - idle_s)
    layers = layers_by_stage(Divisible.of(fit.work.forward(fit.seed)).layers, split.pipeline)
    memories = memory_by_stage(fit.work, split, share.software, fit.seed)
    return System(
        split,
        share.software.title,
        tuple(map(Stage, layers, memories)),
        fit.capacity_bytes,
        _traffic(chip, fit, ops),
        phases_s["forward"] / split.micro_batches,
        phases_s["backward"] / split.micro_batches,
        phases_s["update"],
        phases_s["bubble"],
    )


def _traffic(chip: Chip, fit: Fit, ops: Sequence[TimedOp]) -> tuple[Traffic, ...]:
    exposed_s = {op.name: op.losses.get("collectives", 0.0) for op in ops}
    sums: dict[str, Traffic] = {}
    for block in fit.share.graph.blocks:
        for op in block.ops:
            if isinstance(op, Collective):
                exchange = exchange_cost(chip, resolve(chip), op)
                so_far = sums.get(op.degree, Traffic(op.degree, op.chips, {}, 0.0, 0.0, ()))
                for part, sent_bytes in exchange.sent_bytes.items():
                    so_far.sent_bytes[part] = so_far.sent_bytes.get(part, 0.0) + block.repeat * sent_bytes
                sums[op.degree] = so_far._replace(
                    chips=max(so_far.chips, op.chips),
                    wire_s=so_far.wire_s + block.repeat * exchange.time_s,
                    exposed_s=so_far.exposed_s + block.repeat * exposed_s[op.name],
                    algorithms=tuple(dict.fromkeys((*so_far.algorithms, exchange.algorithm))),
                )
    return tuple(sums.values())
