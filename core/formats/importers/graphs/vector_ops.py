"""The ops that frameworks share, under all their names, with what each costs and what it computes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .program import Program, Recipe, Value, VectorWork, View

SAME, RESHAPE = Recipe("each"), Recipe("reshape")

_COSTS: dict[tuple[str, ...], str] = {
    (
        "add",
    ): "add sub subtract rsub outer mul multiply div divide truedivide neg negate negative abs sign sgn "
    "min max minimum maximum fmin fmax mod fmod remainder floordivide floor ceil round trunc frac square "
    "roundnearesteven roundnearestafz reduceprecision where select maskedfill trilu tril triu diff "
    "eq ne lt le gt ge equal less lessorequal greater greaterorequal isnan isinf isfinite isneginf isposinf "
    "and or xor not logicaland logicalor logicalxor logicalnot bitwiseand bitwiseor bitwisexor bitwisenot "
    "invert bitshift lshift rshift bitwiseleftshift bitwiserightshift shiftleft shiftrightlogical "
    "shiftrightarithmetic popcnt countleadingzeros nantonum copysign onehot isin biasadd qlinearadd "
    "qlinearmul complex real imag",
    ("relu",): "relu relu6 clip clamp clampmin clampmax hardtanh threshold thresholdedrelu shrink",
    ("relu", "multiply"): "leakyrelu prelu hardsigmoid hardswish pow power addcmul addcdiv lerp quantize "
    "qlinearleakyrelu fakequantizepertensoraffine fakequantizeperchannelaffine",
    (
        "exp",
    ): "exp exponential exp2 expm1 exponentialminusone log log2 log10 log1p logplusone sqrt rsqrt cbrt "
    "reciprocal erf erfc erfinv tanh sin cos sine cosine tan asin acos atan atan2 sinh cosh asinh acosh "
    "atanh polar lgamma",
    ("sigmoid",): "sigmoid logistic logsigmoid softplus softsign elu selu celu glu logaddexp qlinearsigmoid",
    ("gelu",): "gelu fastgelu biasgelu biassplitgelu",
    ("silu",): "silu swish quickgelu mish swiglu",
    ("rotary",): "rotaryembedding mrotaryembedding",
    ("batchnorm",): "batchnorm batchnormalization nativebatchnorm nativebatchnormlegit cudnnbatchnorm "
    "nativebatchnormlegitnotraining nativebatchnormlegitfunctional batchnorminference",
    ("layernorm",): "layernorm nativelayernorm layernormalization skiplayernormalization groupnorm "
    "nativegroupnorm groupnormalization skipgroupnorm instancenorm instancenormalization "
    "meanvariancenormalization batchnormtraining batchnormgrad",
    ("rmsnorm",): "rmsnorm fusedrmsnorm rmsnormalization simplifiedlayernormalization "
    "skipsimplifiedlayernormalization weightnorm",
    ("rmsnorm", "exp"): "lrn lpnormalization dynamicquantizelinear",
    ("softmax",): "softmax safesoftmax logsoftmax hardmax biassoftmax qlinearsoftmax",
    ("move",): "concat cat concatenate stack pad constantpadnd reflectionpad replicationpad tile repeat roll "
    "flip reverse reversesequence resize upsample upsamplenearest upsamplenearestexact upsamplelinear "
    "upsamplebilinear upsamplebicubic upsampletrilinear gridsample gridsampler depthtospace spacetodepth "
    "pixelshuffle pixelunshuffle channelshuffle im2col col2im cumsum cumprod cummax logcumsumexp "
    "searchsorted bucketize",
}
COSTS = {name: costs for costs, names in _COSTS.items() for name in names.split()}

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub subtract": np.subtract,
    "rsub": lambda a, b: b - a,
    "mul multiply": np.multiply,
    "div divide truedivide": np.divide,
    "floordivide": np.floor_divide,
    "mod remainder fmod": np.mod,
    "neg negate": np.negative,
    "abs": np.abs,
    "sign": np.sign,
    "floor": np.floor,
    "log": np.log,
    "min minimum": np.minimum,
    "max maximum": np.maximum,
    "where select": np.where,
    "maskedfill": lambda a, mask, fill: np.where(mask, fill, a),
    "eq equal": np.equal,
    "ne": np.not_equal,
    "lt less": np.less,
    "le lessorequal": np.less_equal,
    "gt greater": np.greater,
    "ge greaterorequal": np.greater_equal,
    "and bitwiseand": np.bitwise_and,
    "or bitwiseor": np.bitwise_or,
    "xor bitwisexor logicalxor": np.bitwise_xor,
    "not bitwisenot invert": np.invert,
    "logicaland": np.logical_and,
    "logicalor": np.logical_or,
    "logicalnot": np.logical_not,
}
RECIPES = {name: Recipe("each", function) for names, function in _FUNCTIONS.items() for name in names.split()}


def plain_name(name: str) -> str:
    """As `COSTS` has it."""
    return name.lower().replace("_", "")


def vector_op(
    program: Program,
    name: str,
    op: str,
    inputs: Sequence[Value],
    *outputs: Value,
    recipe: Recipe | None = None,
    axis: int | None = None,
) -> Value:
    work = VectorWork(op, COSTS[op], axis=axis)
    return program.add(name, work, inputs, *outputs, recipe=recipe or RECIPES.get(op))


def reduce(
    program: Program,
    name: str,
    inputs: Sequence[Value],
    *outputs: Value,
    window: int = 0,
    axis: int | None = None,
    recipe: Recipe | None = None,
) -> Value:
    """Each result comes from `window` elements, by default its share of the first input's."""
    if window < 0:
        raise ValueError("window")
    elements = outputs[0].elements * window or inputs[0].elements
    return program.add(
        name, VectorWork("reduce", ("reduce",), elements, axis), inputs, *outputs, recipe=recipe
    )


def sort(program: Program, name: str, inputs: Sequence[Value], *outputs: Value) -> Value:
    """Also a top-k: each element meets about log2 of the number that are kept."""
    rounds = max(math.ceil(math.log2(max(outputs[0].shape[-1], 1))), 1)
    return program.add(name, VectorWork("sort", ("reduce",) * rounds, inputs[0].elements), inputs, *outputs)


def cast(program: Program, name: str, source: Value, result: Value) -> Value:
    """Free, unless it quantises: the op that reads a value converts it on the way."""
    if result.element.is_narrow and not source.element.is_narrow:
        return program.add(name, VectorWork("cast", ("copy",)), [source], result, recipe=SAME)
    return program.add(name, View(), [source], result, recipe=SAME)


def triangle(upper: bool, diagonal: int) -> Recipe:
    def kept(at: Sequence[np.ndarray], matrix: np.ndarray, *others: np.ndarray) -> np.ndarray:
        above = at[-1] - at[-2]
        return np.where(above >= diagonal if upper else above <= diagonal, matrix, 0)

    return Recipe("place", kept)


def sliced(cuts: dict[int, Any]) -> Recipe:
    """`cuts` gives axes, which may count from the end, and a slice or an index for each."""

    def cut(array: np.ndarray) -> np.ndarray:
        by_axis = {axis % array.ndim: each for axis, each in cuts.items()}
        return array[(*(by_axis.get(axis, slice(None)) for axis in range(array.ndim)), ...)]

    return Recipe("move", cut)
