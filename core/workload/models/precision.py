"""The types in which each of a model's matrices is stored and multiplied."""

from collections.abc import Container
from typing import Literal, NamedTuple, get_args

from ...dtypes import FORMATS, Format
from ..builder import Builder
from ..kernels import with_scales
from ..parameters import Parameter
from ..workload import Params

# What a matrix is for. A checkpoint may store each of these differently, in each layer.
Matrix = Literal[
    "qkv", "out", "latent_down", "q_up", "kv_up", "index", "scan_in", "scan_out",
    "up", "down", "experts", "shared", "router", "embedding", "logits",
]  # fmt: skip
Scope = Literal["all", "layers", "experts"]

_ROBUST = frozenset(get_args(Matrix)) - {"router", "embedding", "logits"}
# The matrices that are stored apart from all else.
_COVERED: dict[Scope, Container[Matrix]] = {"all": (), "layers": _ROBUST, "experts": ("experts",)}

QUANTIZE = Parameter(
    "quantize",
    "Quantise",
    "Activations stay 16-bit, and are converted for each product with the layers' narrow weights.",
    "bool",
    False,
)


class Scheme(NamedTuple):
    weights: Format
    activations: Format | None = None  # what they are converted to for the product, if anything


Schemes = tuple[tuple[Matrix, Scheme], ...]  # of a checkpoint's quantised matrices


class Checkpoint(NamedTuple):
    """A model whose layers say how they are stored. They are used so while the parameters are these."""

    weight_dtype: str
    quantize: bool
    ends: Schemes = ()  # the embedding and the output layer


class Precision:
    """Where only some matrices are narrow, this makes everything else in `builder` 16-bit or wider."""

    def __init__(
        self, builder: Builder, params: Params, scope: Scope = "all", checkpoint: Checkpoint | None = None
    ) -> None:
        self._quantize: bool = params.get("quantize", False)
        scope = "layers" if scope == "all" and (self._quantize or checkpoint) else scope
        self._covered = _COVERED[scope]
        self._checkpoint = checkpoint
        self._as_stored = checkpoint is not None and params["weight_dtype"] == checkpoint.weight_dtype
        self.sparse: Container[Matrix] = _ROBUST if params.get("sparsity") == "2:4" else ()
        self._weights = builder.weight_format
        self._asked: Format | None = None  # for the products' activations, by a narrow `dtype`
        if scope != "all":
            if builder.format.is_narrow:
                self._asked, builder.format = with_scales(builder.format), FORMATS["bf16"]
            builder.weight_format = builder.format
            builder.kv_format = FORMATS.get(params.get("kv_dtype", "auto"), builder.format)
        self._plain = Scheme(builder.weight_format)
        if self._quantize and not (self._asked or self._weights.is_narrow or checkpoint):
            builder.warnings.append("quantize does nothing until dtype or weight_dtype has 8 bits or fewer.")

    def scheme(self, matrix: Matrix, stored: Schemes) -> Scheme:
        found = dict(stored).get(matrix) if stored else None
        if not (found if self._checkpoint else matrix in self._covered):
            return self._plain
        if found and self._checkpoint and self._as_stored:
            converted = found.activations if self._checkpoint.quantize else found.weights
            return Scheme(found.weights, self._activations(converted))
        weights = with_scales(self._weights) if self._quantize else self._weights
        return Scheme(weights, self._activations(weights if weights.is_narrow else None))

    def _activations(self, usual: Format | None) -> Format | None:
        if self._asked:
            return usual if usual and usual.dtype == self._asked.dtype else self._asked
        return usual if self._quantize else None
