"""How a model is split among chips: the parameters, and the rules that they must obey."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ..errors import SandboxError
from ..limits import MAX_CHIPS
from .ops import Graph, Matmul
from .parameters import CHIPS, Parameter, Value, choice, count
from .software import STACK_NAMES

Recompute = Literal["none", "attention", "full"]


class Split(NamedTuple):
    """Chips are numbered by tensor rank first, then by copy, then by stage."""

    tensor: int = 1
    pipeline: int = 1
    data: int = 1
    expert: int = 1
    shard: bool = False
    micro_batch: int = 1  # sequences in a pass
    micro_batches: int = 1  # passes of one copy
    interleave: int = 1
    recompute: Recompute = "none"
    sequence_parallel: bool = False

    @property
    def chips(self) -> int:
        return self.tensor * self.pipeline * self.data

    @property
    def expert_copies(self) -> int:
        """The copies whose chips hold one set of experts between them."""
        return max(self.expert // self.tensor, 1)

    @property
    def expert_tensor(self) -> int:
        """The chips that divide each expert."""
        return max(self.tensor // self.expert, 1)

    @property
    def sends_tokens(self) -> bool:
        """Whether tokens travel to their experts, instead of being on every chip of the group already."""
        return self.expert > self.tensor or (self.sequence_parallel and self.expert == self.tensor > 1)

    def params(self) -> dict[str, Value]:
        """The workload's parameters that give this split."""
        values = {p.name: getattr(self, p.name) for p in _DEGREES}
        whole = {"micro_batch": 0} if self.micro_batches == 1 else {}
        return {"chips": self.chips, **values, **whole, "split": "given"}

    def __str__(self) -> str:
        degrees = ("tensor", "pipeline", "data", "expert", "interleave")
        words = [f"{name} {getattr(self, name)}" for name in degrees if getattr(self, name) > 1]
        words += ["sharded"] * self.shard + ["sequence parallel"] * self.sequence_parallel
        words += [f"{self.micro_batches} micro-batches of {self.micro_batch}"] * (self.micro_batches > 1)
        words += [f"recompute {self.recompute}"] * (self.recompute != "none")
        return ", ".join(words) or "one chip"


class Divisible(NamedTuple):
    """The counts of a model that a split must respect."""

    layers: int
    experts: int

    @classmethod
    def of(cls, forward: Graph) -> "Divisible":
        # Blocks that hold the same tensors are passes through the same layers.
        distinct = {tuple(tensor.name for tensor in block.held): block for block in forward.blocks}
        layers = sum(block.repeat // block.passes * block.layers for block in distinct.values())
        ops = (op for block in forward.blocks for op in block.ops)
        routings = (op.routing for op in ops if isinstance(op, Matmul) and op.routing)
        return cls(layers, next((routing.experts for routing in routings), 0))


@dataclass(frozen=True, slots=True)
class _NameOrFile(Parameter):
    def parse(self, value: object) -> Value:
        text = os.fspath(value).strip() if isinstance(value, str | os.PathLike) else ""
        if text.lower().endswith(".toml") or "/" in text or os.sep in text:
            return os.path.abspath(os.path.expanduser(text))
        if text.lower() not in self.choices:
            raise self._refusal(value, f"one of {', '.join(self.choices)}, or the path of a .toml file")
        return text.lower()


def _degree(name: str, label: str, help: str) -> Parameter:
    return Parameter(name, label, help, "int", 1, maximum=MAX_CHIPS)


_DEGREES = (
    _degree("pipeline", "Pipeline stages", "Groups of chips that each hold some of the layers."),
    _degree("data", "Copies", "Copies that share the batch. What remains of the chips is tensor parallel."),
    _degree("expert", "Expert groups", "Groups of a stage's chips that the experts are dealt into."),
    Parameter("shard", "Shard", "Copies each store a share of weights and optimizer (FSDP).", "bool", False),
    count("micro_batch", "Micro-batch", "Sequences in a pass; 0 is a copy's whole batch.", 0, least=0),
    _degree("interleave", "Interleave", "Chunks of layers on each chip of a pipeline."),
    choice(
        "recompute", "Recompute", "What training computes again instead of keeping it.",
        "none", "attention", "full",
    ),
    Parameter(
        "sequence_parallel", "Sequence parallel", "Tensor-parallel chips divide the norms' tokens too.",
        "bool", False,
    ),
)  # fmt: skip
SOFTWARE = _NameOrFile(
    "software", "Software", "The stack that runs it, or a file like one. None is the hardware's limit.",
    "choice", "none", choices=STACK_NAMES,
)  # fmt: skip
SPLIT_PARAMETERS = (
    CHIPS,
    *_DEGREES,
    choice(
        "split", "Split", "Best finds the fastest split that fits, keeping what is not at its default.",
        "given", "best",
    ),
    SOFTWARE,
)  # fmt: skip


def pinned(params: Mapping[str, Any]) -> dict[str, Any]:
    """The choices that are not at their defaults, which a search for the best split keeps."""
    return {p.name: params[p.name] for p in _DEGREES if params.get(p.name, p.default) != p.default}


def split_of(params: Mapping[str, Any], model: Divisible) -> Split:
    """The split that `params` give, or an error that says which number must divide which."""
    given: dict[str, Any] = {p.name: params.get(p.name, p.default) for p in _DEGREES}
    chips, batch, pipeline, data = params["chips"], params["batch"], given["pipeline"], given["data"]
    tensor = _divide(f"pipeline ({pipeline}) x data ({data})", pipeline * data, "chips", chips)
    own_batch = _divide(f"data ({data})", data, "batch", batch)
    micro_batch = given["micro_batch"] or own_batch
    whose = "batch / data" if data > 1 else "batch"
    given["micro_batches"] = _divide(f"micro_batch ({micro_batch})", micro_batch, whose, own_batch)
    split = Split(tensor, **given)._replace(micro_batch=micro_batch)
    _check_stages(split, model.layers)
    _check_experts(split, model.experts)
    return split._replace(
        shard=split.shard and data > 1,
        interleave=split.interleave if pipeline > 1 else 1,
        recompute=split.recompute if params.get("phase") == "train" else "none",
        sequence_parallel=split.sequence_parallel and tensor > 1,
    )


def check_pinned(params: Mapping[str, Any], model: Divisible) -> None:
    """Refuses choices that no search could keep."""
    chips, batch, kept = params["chips"], params["batch"], pinned(params)
    pipeline, data, micro_batch, expert = (
        kept.get(n, 1) for n in ("pipeline", "data", "micro_batch", "expert")
    )
    _divide(f"pipeline ({pipeline}) x data ({data})", pipeline * data, "chips", chips)
    _divide(f"data ({data}) x micro_batch ({micro_batch})", data * micro_batch, "batch", batch)
    split = Split(chips // pipeline, pipeline, expert=expert, interleave=kept.get("interleave", 1))
    _check_stages(split, model.layers)
    _check_experts(split, model.experts)


def _divide(divisor_words: str, divisor: int, name: str, whole: int) -> int:
    if whole % divisor:
        raise SandboxError(f"{divisor_words} must divide {name} ({whole})")
    return whole // divisor


def _check_stages(split: Split, layers: int) -> None:
    if split.pipeline > 1 and split.pipeline * split.interleave > layers:
        chunks = f" x interleave ({split.interleave})" * (split.interleave > 1)
        raise SandboxError(
            f"pipeline ({split.pipeline}){chunks} must be at most the model's layers ({layers}), "
            "and should divide them"
        )


def _check_experts(split: Split, experts: int) -> None:
    groups, words = split.expert, f"expert ({split.expert})"
    if groups == 1:
        return
    if not experts:
        raise SandboxError(f"{words} must be 1, because the model has no experts to divide")
    _divide(words, groups, "the model's experts", experts)
    _divide(words, groups, "a stage's chips, chips / pipeline", split.tensor * split.data)
    if split.tensor % groups and groups % split.tensor:
        raise SandboxError(f"{words} must divide the tensor-parallel chips ({split.tensor}), or they it")
