"""What each ONNX op costs, as ops of our own."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import onnx

from ....workload.builder import Builder, Convolution, part
from ....workload.ops import Attention, Tensor
from .shapes import Value, attributes


class NotModelled(Exception):
    """This form of an op has no lowering."""


@dataclass
class Node:
    """A node whose shapes are known."""

    builder: Builder
    name: str
    kind: str
    proto: onnx.NodeProto
    inputs: list[Value | None]
    result: Value
    find: Callable[[str], Tensor | None]

    def shape(self, index: int) -> tuple[int, ...]:
        value = self.inputs[index]
        if not value or not value.elements:
            raise LookupError(index)
        return value.shape

    def tensor(self, index: int) -> Tensor:
        tensor = self.find(self.proto.input[index])
        if not tensor:
            raise LookupError(index)
        return tensor

    def tensors(self, start: int = 0) -> list[Tensor]:
        """The inputs from `start` on, but for constants of one element, which are part of the instruction."""
        found = [self.find(name) for name in self.proto.input[start:]]
        return [t for t in dict.fromkeys(found) if t and (t.role != "weight" or t.elements > 1)]

    def setting(self, name: str, default: Any = None) -> Any:
        value = attributes(self.proto).get(name, default)
        if default is not None and type(value) is not type(default):
            raise TypeError(name)
        return value

    def with_bias(self, out: Tensor, index: int) -> Tensor:
        bias = self.find(self.proto.input[index]) if index < len(self.inputs) else None
        return (
            self.builder.vector(self.builder.unused(f"{self.name}.bias"), ["add"], out, bias) if bias else out
        )


def _product(node: Node, a: int, b: int, sizes: tuple[int, int, int, int]) -> Tensor:
    """`sizes` is m, n, k and the batch."""
    return node.builder.matmul(node.name, node.tensor(a), node.tensor(b), *sizes)


def _matmul(node: Node) -> Tensor:
    second = 3 if node.kind == "QLinearMatMul" else 1
    a, b = node.shape(0), node.shape(second)
    m, k, n = a[-2] if len(a) > 1 else 1, a[-1], b[-1] if len(b) > 1 else 1
    batch = 1
    # A leading axis that only one side has makes that side taller or wider.
    for axis in range(3, max(len(a), len(b)) + 1):
        of_a, of_b = (shape[-axis] if axis <= len(shape) else 1 for shape in (a, b))
        if of_a == of_b:
            batch *= of_a
        else:
            m, n = m * of_a, n * of_b
    return _product(node, 0, second, (m, n, k, batch))


def _gemm(node: Node) -> Tensor:
    m, n = node.result.shape
    return node.with_bias(_product(node, 0, 1, (m, n, math.prod(node.shape(0)) // m, 1)), 2)


def _einsum(node: Node) -> Tensor:
    equation = node.setting("equation", b"").decode().replace(" ", "").replace("...", ".")
    if len(node.inputs) == 1:
        return _reduce(node)
    if len(node.inputs) > 2:
        raise NotModelled
    terms, arrow, kept = equation.partition("->")
    sizes: list[dict[str, int]] = []
    for index, term in enumerate(terms.split(",")):
        shape, (before, _, after) = node.shape(index), term.partition(".")
        middle = math.prod(shape[len(before) : len(shape) - len(after)])
        named = [
            *zip(before, shape, strict=False),
            *zip(after[::-1], shape[::-1], strict=False),
            (".", middle),
        ]
        sizes.append({letter: size for letter, size in named if size > 1})
    a, b = sizes
    result = set(kept) if arrow else {letter for letter in terms if terms.count(letter) == 1} | {"."}
    if (a.keys() ^ b.keys()) - result:  # an axis summed on one side alone
        raise NotModelled
    shared = a.keys() & b.keys()
    m, n = (math.prod(size for letter, size in side.items() if letter not in shared) for side in (a, b))
    k, batch = (math.prod(a[letter] for letter in letters) for letters in (shared - result, shared & result))
    return _product(node, 0, 1, (m, n, k, batch))


def _conv(node: Node) -> Tensor:
    weights, bias = {"QLinearConv": (3, 8), "ConvInteger": (1, len(node.inputs))}.get(node.kind, (1, 2))
    x, w, groups = node.shape(0), node.shape(weights), node.setting("group", 1)
    if groups < 1 or x[1] != w[1] * groups:
        raise ValueError("channels")
    shape = Convolution(
        math.prod(x) // x[1], node.result.elements // w[0], x[1], w[0], math.prod(w[2:]), groups
    )
    return node.with_bias(node.builder.conv(node.name, node.tensor(0), shape, node.tensor(weights)), bias)


def _conv_transpose(node: Node) -> Tensor:
    """Each input pixel makes a window of results, and overlapping windows are then summed."""
    x, w, groups = node.shape(0), node.shape(1), node.setting("group", 1)
    windows = _product(node, 0, 1, (math.prod(x) // x[1], math.prod(w[1:]), x[1] // groups, groups))
    name = node.builder.unused(f"{node.name}.overlap")
    out = node.builder.activation(name, node.result.elements)
    return node.builder.vector(name, ["reduce"], windows, *node.tensors(2), out=out)


def _recurrent(node: Node) -> Tensor:
    """One product for all the inputs, then one for the state at each step."""
    builder = node.builder
    steps, batch, width = node.shape(0)
    if node.setting("layout", 0):
        steps, batch = batch, steps
    directions, gates, hidden = node.shape(2)
    projected = _product(node, 0, 1, (steps * batch, directions * gates, width, 1))
    name = builder.unused(f"{node.name}.state")
    state = builder.activation(name, directions * batch * hidden)
    builder.vector(name, ["copy"], part(projected, state.elements), out=state)
    builder.passes = steps
    builder.block(f"{node.name}.steps")
    # As a weight, it would be a different one at each step.
    weights = replace(node.tensor(2), name=f"{node.name}.recurrent", role="input")
    mixed = builder.matmul(
        builder.unused(f"{node.name}.step"), state, weights, batch, gates, hidden, directions
    )
    kinds = ["add", "sigmoid", "multiply"]
    builder.vector(f"{node.name}.gates", kinds, mixed, part(projected, mixed.elements), out=state)
    builder.passes = 1
    builder.block(f"{node.name}.after")
    return builder.vector(
        builder.unused(f"{node.name}.all"), ["move"], state, elements=steps * state.elements
    )


def _attention(node: Node) -> Tensor:
    if node.proto.domain not in ("", "ai.onnx"):
        raise NotModelled
    q, k, v = node.shape(0), node.shape(1), node.shape(2)
    heads, kv_heads = (
        (q[1], k[1]) if len(q) == 4 else (node.setting("q_num_heads", 0), node.setting("kv_num_heads", 0))
    )
    head_dim, value_dim = (q[-1], v[-1]) if len(q) == 4 else (q[-1] // heads, v[-1] // kv_heads)
    past = node.inputs[4] if len(node.inputs) > 4 else None
    kv_len = k[-2] + (past.shape[-2] if past else 0)
    if heads % kv_heads:
        raise ValueError("heads")
    builder, name = node.builder, node.builder.unused(f"{node.name}.kv")
    elements = q[0] * kv_len * kv_heads * (head_dim + value_dim)
    kv = builder.vector(name, ["move"], *node.tensors(1), elements=elements)
    out = builder.activation(node.name, node.result.elements)
    sizes = (q[0], q[-2], kv_len, heads, kv_heads, head_dim, value_dim)
    causal = bool(node.setting("is_causal", 0)) and q[-2] <= kv_len
    builder.add(Attention(builder.op_name(node.name), node.tensor(0), kv, out, *sizes, causal))
    return out


def _vector(*kinds: str) -> Callable[[Node], Tensor]:
    def lower(node: Node) -> Tensor:
        return node.builder.vector(node.name, kinds, *node.tensors(), elements=node.result.elements)

    return lower


def _reduce(node: Node, elements: int = 0) -> Tensor:
    out = node.builder.activation(node.name, node.result.elements)
    return node.builder.vector(node.name, ["reduce"], node.tensor(0), elements=elements, out=out)


def _pool(node: Node) -> Tensor:
    return _reduce(node, node.result.elements * math.prod(node.setting("kernel_shape", [])))


def _gather(node: Node) -> Tensor:
    source, elements = node.tensor(0), node.result.elements
    rows = part(source, min(source.elements, elements))
    return node.builder.vector(node.name, ["move"], rows, *node.tensors(1), elements=elements)


def _each(names: str, lower: Callable[[Node], Tensor]) -> dict[str, Callable[[Node], Tensor]]:
    return dict.fromkeys(names.split(), lower)


# These only change how the next op addresses the data, or its type, which the dtype parameter decides.
VIEWS = {
    *("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Dropout", "Transpose", "Slice", "Split"),
    *("Expand", "Cast", "CastLike", "DequantizeLinear"),
}
PRODUCTS = {
    **_each("MatMul MatMulInteger QLinearMatMul", _matmul),
    **_each("Conv ConvInteger QLinearConv", _conv),
    **_each("LSTM GRU RNN", _recurrent),
    "Gemm": _gemm,
    "Einsum": _einsum,
    "ConvTranspose": _conv_transpose,
    "Attention": _attention,
}
# Other domains also have these, with a first result of the first input's shape.
SAME_SHAPE = {
    **_each("Gelu FastGelu BiasGelu", _vector("gelu")),
    **_each("QuickGelu Swish Mish", _vector("silu")),
    **_each("LayerNormalization SkipLayerNormalization InstanceNormalization", _vector("layernorm")),
    **_each("GroupNormalization MeanVarianceNormalization", _vector("layernorm")),
    **_each(
        "RMSNormalization SimplifiedLayerNormalization SkipSimplifiedLayerNormalization", _vector("rmsnorm")
    ),
    "RotaryEmbedding": _vector("rotary"),
}
LOWERINGS = {
    **PRODUCTS,
    **SAME_SHAPE,
    **_each("Add Sub Mul Div Neg Abs Sign Min Max Sum Mean Mod Floor Ceil Round Where Trilu", _vector("add")),
    **_each(
        "Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor Not IsNaN IsInf BitShift", _vector("add")
    ),
    **_each("Relu Clip ThresholdedRelu", _vector("relu")),
    **_each("LeakyRelu PRelu HardSigmoid HardSwish Pow QuantizeLinear", _vector("relu", "multiply")),
    **_each("Exp Log Sqrt Reciprocal Erf Tanh Sin Cos Tan Atan Sinh Cosh", _vector("exp")),
    **_each("Sigmoid Softplus Softsign Elu Selu Celu", _vector("sigmoid")),
    "BatchNormalization": _vector("batchnorm"),
    **_each("Softmax LogSoftmax Hardmax", _vector("softmax")),
    **_each("LRN LpNormalization DynamicQuantizeLinear", _vector("rmsnorm", "exp")),
    **_each("Concat Pad Tile Resize Upsample DepthToSpace SpaceToDepth CumSum OneHot", _vector("move")),
    **_each("ScatterND ScatterElements", _vector("move")),
    **_each("Gather GatherElements GatherND", _gather),
    **_each("MaxPool AveragePool LpPool", _pool),
    **_each("GlobalAveragePool GlobalMaxPool GlobalLpPool ArgMax ArgMin", _reduce),
    **_each("ReduceMean ReduceSum ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare", _reduce),
}
