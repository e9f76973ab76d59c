"""A layer is a list of parts, each of which reads the residual stream and adds to it.

Ops are those of the whole model, marked with how tensor-parallel chips divide them (Shoeybi et al.,
"Megatron-LM", 2019). A model that normalises after each part instead of before it does the same work, and is
built the same way.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from ...dtypes import Format
from ...errors import SandboxError
from ..builder import Builder
from ..ops import Cut, Tensor, Vector
from .precision import Matrix, Precision, Schemes

Norm = Literal["layernorm", "rmsnorm"]
COLUMNS, ROWS = Cut("n"), Cut("k")


class Span(NamedTuple):
    """`q_len` new tokens in each of `batch` sequences, which are then `kv_len` long."""

    batch: int
    q_len: int
    kv_len: int
    decodes: bool = False

    @property
    def tokens(self) -> int:
        return self.batch * self.q_len


@dataclass(slots=True, unsafe_hash=True)
class Step:
    """One pass through the layers. Its spans share every product with weights, and are mixed apart."""

    spans: tuple[Span, ...]
    causal: bool = True
    cached: bool = True  # keys, values and states are kept for later passes
    tokens: int = field(init=False)
    tagged: tuple[tuple[str, Span], ...] = field(init=False)  # each span, after what ends its ops' names

    def __post_init__(self) -> None:
        self.tokens, self.tagged = 0, ()
        for index, span in enumerate(self.spans):
            self.tokens += span.tokens
            self.tagged += ((".chunk" * index, span),)


class Part(ABC):
    """A mixer or a feed-forward. Sizes that are 0 by default mean "none", or follow from the others."""

    bias: bool

    @property
    def label(self) -> str:
        """Starts the names of a layer's ops, where other layers lack this part."""
        return ""

    @property
    @abstractmethod
    def matrices(self) -> tuple[Matrix, ...]: ...

    @abstractmethod
    def write(self, writer: "Writer", x: Tensor) -> Tensor:
        """Adds the ops that make this part's update from the normalised stream `x`."""

    def _default(self, name: str, value: int) -> None:
        if not getattr(self, name):
            object.__setattr__(self, name, value)


def require(holds: object, rule: str) -> None:
    if not holds:
        raise SandboxError(rule)


@dataclass(frozen=True)
class Layer:
    parts: tuple[Part, ...]
    repeat: int = 1
    stored: Schemes = ()


def by_kind(layers: Iterable[Layer]) -> tuple[Layer, ...]:
    """One layer of each kind, repeated. Kinds that alternate in the model run one after the other."""
    repeats: Counter[Layer] = Counter()
    for layer in layers:
        repeats[replace(layer, repeat=1)] += layer.repeat
    return tuple(replace(layer, repeat=repeat) for layer, repeat in repeats.items())


@dataclass
class Writer:
    """What the parts write their ops with."""

    builder: Builder
    precision: Precision
    step: Step
    width: int
    norm_kind: Norm = "rmsnorm"
    stored: Schemes = ()  # of the block being written
    context: Tensor | None = None  # an encoder's result, unless it ran in an earlier pass
    context_len: int = 0
    _converted: dict[tuple[Tensor, Format], Tensor] = field(default_factory=dict)

    def block(self, name: str, stored: Schemes, repeat: int = 1, layers: int = 0) -> None:
        self.builder.block(self.builder.prefix + name, repeat, layers)
        self.stored, self._converted = stored, {}

    def norm(self, name: str, x: Tensor, width: int = 0) -> Tensor:
        return self.builder.vector(name, [self.norm_kind], x, self.gain(name, width))

    def gain(self, name: str, width: int = 0) -> Tensor:
        vectors = 2 if self.norm_kind == "layernorm" else 1
        return self.builder.held(f"{name}.gain", vectors * (width or self.width), "weight")

    def bias(self, name: str, outputs: int, present: bool) -> list[Tensor]:
        return [self.builder.held(f"{name}.bias", outputs, "weight")] if present else []

    def weight(self, name: str, matrix: Matrix, elements: int) -> Tensor:
        form = self.precision.scheme(matrix, self.stored).weights
        return self.builder.held(f"{name}.weight", elements, "weight", form, matrix in self.precision.sparse)

    def operand(self, name: str, matrix: Matrix, x: Tensor) -> Tensor:
        """`x` in the type that the product `name` multiplies in."""
        form = self.precision.scheme(matrix, self.stored).activations
        if form is None:
            return x
        if (x, form) not in self._converted:
            ops = self.builder.drafts[-1].ops
            latest = ops[-1] if ops else None
            has_rows = isinstance(latest, Vector) and not latest.pointwise and latest.writes[0].name == x.name
            self._converted[x, form] = self.builder.quantized(f"quantize.{name}", x, form, has_rows)
        return self._converted[x, form]

    def project(
        self, name: str, matrix: Matrix, x: Tensor, outputs: int, cut: Cut | None = None, rows: int = 0
    ) -> Tensor:
        """A product with weights, by default on a row for each token."""
        rows = rows or self.step.tokens
        inputs = x.elements // rows
        weight, x = self.weight(name, matrix, inputs * outputs), self.operand(name, matrix, x)
        return self.builder.matmul(name, x, weight, rows, outputs, inputs, cut=cut)

    def summed(self, term: Tensor) -> Tensor:
        """Marks `term` as one that tensor-parallel chips must add up."""
        self.builder.drafts[-1].sums.append(term.name)
        return term
