"""The ops that ONNX defines, as steps."""

import math
from functools import partial

import numpy as np

from ..graphs import products
from ..graphs.program import Attend, Lookup, Product, Recipe, Update, VectorWork, View
from ..graphs.vector_ops import COSTS, RESHAPE, SAME, cast, reduce, sliced, sort, triangle, vector_op
from .node import Node, Reader, each
from .shapes import evaluated


def _matmul(node: Node) -> None:
    a, b = node[0], node[3 if node.kind == "QLinearMatMul" else 1]
    node.program.add(node.name, products.broadcast_product(a.shape, b.shape), [a, b], node.result)


def _gemm(node: Node) -> None:
    m, n = node.result.shape
    work = Product(m, n, node[0].shape[0 if node.setting("transA", 0) else 1])
    products.biased(node.program, node.name, work, node[0], node[1], node.result, node.optional(2))


def _einsum(node: Node) -> None:
    equation = node.setting("equation", b"").decode()
    if not node.outputs[0]:
        node.make(*products.einsum_shape(equation, node.given()))
    products.einsum(node.program, node.name, equation, node.given(), node.result)


def _conv(node: Node) -> None:
    places = {"QLinearConv": (3, 8), "ConvInteger": (1, len(node.inputs)), "DeformConv": (1, 3)}
    weights, bias = places.get(node.kind, (1, 2))
    x, w, groups = node[0], node[weights], node.setting("group", 1)
    if x.shape[1] != w.shape[1] * groups:
        raise ValueError("channels")
    work = products.convolution(w, node.result, w.shape[0], x.shape[1], groups)
    products.biased(node.program, node.name, work, x, w, node.result, node.optional(bias))


def _conv_transpose(node: Node) -> None:
    sizes = node[0].shape[1], node.setting("group", 1)
    products.transposed_convolution(
        node.program, node.name, node[0], node[1], node.result, *sizes, *node.given(2)
    )


def _recurrent(node: Node) -> None:
    directions, _, hidden = node[2].shape
    sizes = node[0].shape[node.setting("layout", 0)], directions, hidden
    outputs = [value for value in node.outputs if value]
    products.recurrent(node.program, node.name, node[0], (node[1], node[2]), sizes, *outputs)


def _attention(node: Node) -> None:
    q, k, v = node[0].shape, node[1].shape, node[2].shape
    if len(q) == 4:
        heads, kv_heads, head_dim, value_dim = q[1], k[1], q[3], v[3]
    else:
        heads, kv_heads = node.setting("q_num_heads", 0), node.setting("kv_num_heads", 0)
        head_dim, value_dim = q[2] // heads, v[2] // kv_heads
    past = node[4].shape[-2] if node.optional(4) else 0
    presents = [*node.outputs[1:3], None, None]
    keys = products.appended(node.program, f"{node.name}.keys", node.optional(4), node[1], presents[0])
    values = products.appended(node.program, f"{node.name}.values", node.optional(5), node[2], presents[1])
    causal = bool(node.setting("is_causal", 0))
    work = Attend(q[0], q[-2], past + k[-2], heads, kv_heads, head_dim, value_dim, causal)
    if causal and node.optional(6):  # the keys are a whole cache, whose last real positions are the queries
        past = max(max(node.numbers(6) or [work.kv_len]) - work.q_len, 0)
    inputs = [node[0], keys, values, *node.given(3)[: bool(node.optional(3))]]
    products.attend(node.program, node.name, work, inputs, node.result, past=past)


def _by_definition(node: Node) -> Recipe:
    return Recipe("whole", partial(evaluated, node.proto, node.opset))


def vector(node: Node) -> None:
    op, recipe = node.kind.lower(), None
    if op == "trilu":
        recipe = triangle(bool(node.setting("upper", 1)), (node.numbers(1) or [0])[0])
    elif op in ("concat", "cumsum", "tile", "pad", "clip"):
        recipe = _by_definition(node)
    axis = node.setting("axis", -1) if op == "softmax" else None
    vector_op(node.program, node.name, op, node.given(), *node.results(), recipe=recipe, axis=axis)


def _view(node: Node, recipe: Recipe | None = None) -> None:
    node.program.add(node.name, View(), [node[0]], *node.results(), recipe=recipe)


def _slice(node: Node) -> None:
    starts, ends = node.numbers(1, "starts") or [], node.numbers(2, "ends") or []
    axes, steps = node.numbers(3, "axes") or range(len(starts)), node.numbers(4) or [1] * len(starts)
    _view(node, sliced(dict(zip(axes, map(slice, starts, ends, steps), strict=False))))


def _transpose(node: Node) -> None:
    _view(node, Recipe("move", partial(np.transpose, axes=node.setting("perm"))))


def dequantize(node: Node) -> None:
    node.program.add(node.name, View(), node.given(), node.result)


def quantize(node: Node) -> None:
    vector_op(node.program, node.name, "quantize", node.given(), node.result)


def _made(node: Node) -> None:
    """A tensor of a stored shape stands for weights in models that were saved without them."""
    if node.kind == "ConstantOfShape" and node[0].name and node.result.element.kind == "float":
        node.program.store(node.name, node.result, "weight")
        return
    recipe = _by_definition(node)
    if node.kind == "ConstantOfShape":
        fill = (
            np.zeros(()) if not node.proto.attribute else evaluated(node.proto, node.opset, np.array([1]))[0]
        )
        recipe = Recipe("each", lambda: fill)
    inputs = node.given() if node.kind == "Range" else []
    node.program.add(node.name, VectorWork("fill", ("copy",)), inputs, node.result, recipe=recipe)


def _reduce(node: Node) -> None:
    axes = node.numbers(1, "axes") or []
    axis, window = axes[0] if len(axes) == 1 else None, math.prod(node.setting("kernel_shape", [0]))
    reduce(node.program, node.name, [node[0]], *node.results(), window=window, axis=axis)


def _gather(node: Node) -> None:
    if not node[1].shape:  # one index picks a slice
        node.program.add(node.name, View(), node.given(), node.result, recipe=_by_definition(node))
    else:
        node.program.add(node.name, Lookup(), node.given(), node.result, recipe=_by_definition(node))


def _scatter(node: Node) -> None:
    update = 1 if node.kind == "TensorScatter" else 2
    others = [value for value in node.given(1) if value is not node[update]]
    node.program.add(node.name, Update(), [node[0], node[update], *others], node.result)


_REDUCTIONS = "Mean Sum Max Min Prod L1 L2 SumSquare LogSum LogSumExp"
STANDARD: dict[str, Reader] = {
    **each("MatMul MatMulInteger QLinearMatMul", _matmul),
    **each("Conv ConvInteger QLinearConv DeformConv", _conv),
    **each("LSTM GRU RNN", _recurrent),
    "Gemm": _gemm,
    "Einsum": _einsum,
    "ConvTranspose": _conv_transpose,
    "Attention": _attention,
    **each("Reshape Flatten Squeeze Unsqueeze", partial(_view, recipe=RESHAPE)),
    **each("Identity Dropout Expand", partial(_view, recipe=SAME)),
    "Split": _view,
    "Slice": _slice,
    "Transpose": _transpose,
    **each("Cast CastLike", lambda node: cast(node.program, node.name, node[0], node.result)),
    "DequantizeLinear": dequantize,
    "QuantizeLinear": quantize,
    **each("ConstantOfShape Range EyeLike", _made),
    **each("Sum Mean", lambda node: vector_op(node.program, node.name, "add", node.given(), node.result)),
    **each("Gather GatherElements GatherND", _gather),
    **each("ScatterND ScatterElements Scatter TensorScatter", _scatter),
    **each("MaxPool AveragePool LpPool GlobalAveragePool GlobalMaxPool GlobalLpPool ArgMax ArgMin", _reduce),
    **{f"Reduce{name}": _reduce for name in _REDUCTIONS.split()},
    "TopK": lambda node: sort(node.program, node.name, [node[0]], *node.results()),
}


def standard_reader(kind: str) -> Reader | None:
    return STANDARD.get(kind) or (vector if kind.lower() in COSTS else None)
