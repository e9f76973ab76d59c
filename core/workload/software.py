"""A software stack: what a framework costs on any chip, and the choices that it makes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal

from ..chip.settings import Described, Setting
from ..units import Delay
from .scheduler import Scheduler

STACK_NAMES = ("none", "vllm", "sglang", "trtllm", "pytorch", "megatron", "maxtext")

_SECONDS = (0, 10)
_SLOWDOWN = (1, 100)


class Host(Described):
    """Time that the chip spends waiting for the program that drives it."""

    step_time: Annotated[Delay, Setting("Step time", "delay", "Once in each step.", _SECONDS)] = Delay(0.0)
    layer_time: Annotated[
        Delay, Setting("Layer time", "delay", "In each pass through a layer, forward or back.", _SECONDS)
    ] = Delay(0.0)
    sequence_time: Annotated[
        Delay, Setting("Sequence time", "delay", "For each sequence of a step.", _SECONDS)
    ] = Delay(0.0)
    exchange_time: Annotated[
        Delay,
        Setting(
            "Exchange time", "delay", "To keep tensor-parallel chips in step: a layer, for each doubling.",
            _SECONDS,
        ),
    ] = Delay(0.0)  # fmt: skip
    issue_time: Annotated[
        Delay,
        Setting(
            "Issue time", "delay",
            "To issue a layer's kernels one by one, while the chip runs the last. Decode is replayed.",
            _SECONDS,
        ),
    ] = Delay(0.0)  # fmt: skip


class Kernels(Described):
    """A factor is the time of the stack's kernels over that of the best ones for the chip."""

    matmul: Annotated[float, Setting("Products", "number", "Matrix products.", _SLOWDOWN)] = 1.0
    attention: Annotated[float, Setting("Attention", "number", "The attention kernel.", _SLOWDOWN)] = 1.0
    attention_traffic: Annotated[
        float,
        Setting(
            "Attention traffic", "number",
            "Attention takes at least as long as a core's own memory needs for so many bytes a FLOP.",
            (0, 100),
        ),
    ] = 0.0  # fmt: skip
    vector: Annotated[
        float, Setting("Vector work", "number", "Norms, activations and the optimizer.", _SLOWDOWN)
    ] = 1.0
    collective: Annotated[float, Setting("Collectives", "number", "Exchanges among chips.", _SLOWDOWN)] = 1.0
    fuses_pointwise: Annotated[
        bool, Setting("Fuses pointwise ops", "flag", "Biases, activations and sums join the op before them.")
    ] = True
    fuses_attention: Annotated[
        bool, Setting("Fuses attention", "flag", "Otherwise its scores pass through memory.")
    ] = True
    all_reduce: Annotated[
        Literal["best", "library"],
        Setting(
            "All-reduce", "choice",
            "A library has rings, trees and in-switch sums. The best may also write straight to its peers.",
            choices=("best", "library"),
        ),
    ] = "best"  # fmt: skip


class Training(Described):
    mixed_precision: Annotated[
        bool,
        Setting("Mixed precision", "flag", "A type of 8 bits or fewer covers only the layers' products."),
    ] = False
    shards_optimizer: Annotated[
        bool, Setting("Shards the optimizer", "flag", "Each copy updates a share of the weights (ZeRO-1).")
    ] = False


@dataclass(frozen=True)
class Software:
    """The defaults cost nothing: they are the hardware's limit."""

    name: str = "none"
    title: str = "The hardware's limit"
    description: str = ""
    host: Host = field(default_factory=Host)
    kernels: Kernels = field(default_factory=Kernels)
    training: Training = field(default_factory=Training)
    scheduler: Scheduler = field(default_factory=Scheduler)

    @cached_property
    def is_free(self) -> bool:
        """Whether it runs a forward pass at the hardware's limit."""
        return self.host == Host() and self.kernels == Kernels()
