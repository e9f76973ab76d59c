"""ONNX Runtime's fused and quantised ops (the domain com.microsoft), whose shapes are worked out here."""

import math

import numpy as np

from ..graphs import products
from ..graphs.program import Attend, Element, Lookup, Product, Value, VectorWork, View, element
from ..graphs.vector_ops import COSTS, reduce, sort, vector_op
from .node import Node, Reader, each
from .standard import dequantize, quantize, vector

_FLOAT = element("f32")


def _finish(node: Node, work: Product, a: Value, b: Value, out: Value, *added: Value | None) -> None:
    """The product, what is added to it, and the activation that is fused into it."""
    activation = "gelu" if node.kind == "GemmFastGelu" else node.setting("activation", b"").decode().lower()
    if activation not in COSTS:
        products.biased(node.program, node.name, work, a, b, out, *added)
        return
    made = products.biased(node.program, node.name, work, a, b, out.like(), *added)
    vector_op(node.program, f"{node.name}.{activation}", activation, [made], out)


def _oriented(node: Node, value: Value, side: str) -> list[int]:
    shape = list(value.shape)
    if node.setting(f"transBatch{side}", 0):
        shape = [*shape[1:-1], shape[0], shape[-1]]
    return [*shape[:-2], *shape[:-3:-1]] if node.setting(f"trans{side}", 0) else shape


# The places of the second operand and the bias.
_OPERANDS = {"QGemm": (3, 6), "DynamicQuantizeMatMul": (1, 4), "MatMulIntegerToFloat": (1, 6)}


def _matmul(node: Node) -> None:
    second, bias = _OPERANDS.get(node.kind, (1, 2))
    a, b = node[0], node[second]
    of_a, of_b = _oriented(node, a, "A"), _oriented(node, b, "B")
    shape = [*np.broadcast_shapes(tuple(of_a[:-2]), tuple(of_b[:-2])), *of_a[-2:-1], *of_b[1:][-1:]]
    stays_narrow = node.kind == "QGemm" and node.optional(7)
    out = node.make(*shape, of=_FLOAT if a.element.is_narrow and not stays_narrow else None)
    if node.kind == "DynamicQuantizeMatMul":
        a = vector_op(
            node.program, f"{node.name}.quantize", "dynamicquantizelinear", [a], Value(a.shape, b.element)
        )
    _finish(node, products.broadcast_product(of_a, of_b), a, b, out, node.optional(bias))


def _bits(bits: int, kind: str = "i") -> Element:
    if not 1 <= bits <= 8:
        raise ValueError("bits")
    return element(f"{kind}{max(bits, 2)}")


def _n_bit_matmul(node: Node) -> None:
    x, n, is_float = node[0], node.setting("N", 0), node.kind == "MatMulBnb4"
    if x.shape[-1] != node.setting("K", 0):
        raise ValueError("depths differ")
    products.unpack(node[1], _bits(node.setting("bits", 4), "f" if is_float else "i"))
    weight, out = (
        products.dequantized(node.program, node[1], node[2], node.optional(3)),
        node.make(*x.shape[:-1], n),
    )
    if node.setting("accuracy_level", 0) == 4:  # the activations are quantised to int8 on the way in
        x = vector_op(
            node.program, f"{node.name}.quantize", "dynamicquantizelinear", [x], Value(x.shape, _bits(8))
        )
    _finish(node, products.dense(x, out), x, weight, out, node.optional(5))


def _conv(node: Node) -> None:
    x, w, last = node[0], node[1], node.kind.startswith("Nhwc")
    image, window = (x.shape[1:-1], w.shape[1:-1]) if last else (x.shape[2:], w.shape[2:])
    ones, sizes = [1] * len(image), []
    pads, is_same = node.setting("pads", [0] * 2 * len(image)), b"SAME" in node.setting("auto_pad", b"")
    strides, dilations = node.setting("strides", ones), node.setting("dilations", ones)
    for axis, size in enumerate(image):
        room = size + sum(pads[axis :: len(image)]) - dilations[axis] * (window[axis] - 1)
        sizes.append(((size if is_same else room) - 1) // strides[axis] + 1)
    out = node.make(x.shape[0], *((*sizes, w.shape[0]) if last else (w.shape[0], *sizes)))
    work = products.convolution(w, out, w.shape[0], x.shape[-1 if last else 1], node.setting("group", 1))
    _finish(node, work, x, w, out, *node.given(2))


def _self_attention(node: Node) -> None:
    """It holds the product that makes its queries, keys and values, and its past packs both together."""
    program, x, heads = node.program, node[0], node.setting("num_heads", 0)
    batch, seq, _ = x.shape
    of_q, of_k, of_v = node.setting("qkv_hidden_sizes", [node[1].shape[1] // 3] * 3)
    wide = _FLOAT if x.element.is_narrow else x.element
    qkv = Value((batch, seq, of_q + of_k + of_v), wide)
    products.biased(program, f"{node.name}.qkv", products.dense(x, qkv), x, node[1], qkv, node.optional(2))
    q, kv = (
        program.add("split", View(), [qkv], qkv.like(batch, seq, width)) for width in (of_q, of_k + of_v)
    )
    cache = node.optional(8 if node.kind == "QAttention" else 4)
    past = cache.shape[3] if cache else 0
    present = node.make(2, batch, heads, past + seq, of_k // heads, index=1, of=wide)
    kv = products.appended(program, f"{node.name}.cache", cache, kv, present)
    causal = bool(node.setting("unidirectional", 0)) or node.kind == "DecoderMaskedSelfAttention"
    work = Attend(batch, seq, past + seq, heads, heads, of_q // heads, of_v // heads, causal)
    products.attend(program, node.name, work, [q, kv, kv], node.make(batch, seq, of_v, of=wide), past=past)


def _separate(node: Node, heads: int, kv_heads: int) -> tuple[Value, Value, Value, int, int]:
    """Queries, keys and values, which may come packed together, and the sizes of their heads."""
    q, k, v = node[0], node.optional(1), node.optional(2)
    batch, seq = q.shape[:2]
    head_dim = math.prod(q.shape[2:]) // (heads if k else heads + 2 * kv_heads)
    if k and v:
        return q, k, v, head_dim, v.shape[-1] if len(v.shape) == 4 else v.shape[-1] // kv_heads
    packed = k or q
    k, v = (packed.like(batch, packed.shape[1], kv_heads * head_dim) for _ in "kv")
    node.program.add("split", View(), [packed], k, v)
    q = node.program.add("split", View(), [q], q.like(batch, seq, heads * head_dim))
    return q, k, v, head_dim, head_dim


def _attention(node: Node) -> None:
    program, is_grouped = node.program, node.kind == "GroupQueryAttention"
    heads = node.setting("num_heads", 0)
    kv_heads = node.setting("kv_num_heads", heads)
    q, k, v, head_dim, value_dim = _separate(node, heads, kv_heads)
    batch, seq = q.shape[:2]
    first_past = {"GroupQueryAttention": 3, "MultiHeadAttention": 6}.get(node.kind, 5)
    past = node[first_past].shape[2] if node.optional(first_past) else 0
    kv_len = past + k.elements // max(batch * kv_heads * head_dim, 1)
    if is_grouped and (total := node.numbers(6)) and seq <= total[0] < kv_len:  # the past is a larger buffer
        kv_len, past = total[0], total[0] - seq
    if node.setting("do_rotary", 0):
        q, k = (vector_op(program, f"{node.name}.rotary", "rotaryembedding", [x], x.like()) for x in (q, k))
    inputs = [q]
    for index, (new, width) in enumerate(((k, head_dim), (v, value_dim))):
        present = node.make(batch, kv_heads, kv_len, width, index=1 + index)
        inputs.append(
            products.appended(program, f"{node.name}.cache", node.optional(first_past + index), new, present)
        )
    if node.kind == "MultiHeadAttention" and node.optional(5):
        inputs.append(node[5])
    causal = bool(node.setting("causal", 1) if is_grouped else node.setting("unidirectional", 0))
    window = max(node.setting("local_window_size", -1), 0)
    work = Attend(batch, seq, kv_len, heads, kv_heads, head_dim, value_dim, causal, window)
    products.attend(program, node.name, work, inputs, node.make(batch, seq, heads * value_dim), past=past)


def _experts(node: Node) -> None:
    program, name, x, stride = node.program, node.name, node[0], 3 if node.kind == "QMoE" else 2
    hidden, top_k = x.shape[-1], node.setting("k", 1)
    tokens = x.elements // hidden
    chosen = sort(program, f"{name}.route", [node[1]], node[1].like(tokens, top_k))
    rows = program.add(f"{name}.dispatch", Lookup(), [x, chosen], x.like(tokens * top_k, hidden))

    def layer(number: int, source: Value, last: bool = False) -> Value:
        weight = node[2 + stride * number]
        experts = weight.shape[0]
        if node.kind == "QMoE":
            products.unpack(weight, _bits(node.setting("expert_weight_bits", 4)))
            weight = products.dequantized(program, weight, node.optional(3 + stride * number))
        width = weight.elements // experts // hidden
        work = products.grouped(tokens * top_k, *((hidden, width) if last else (width, hidden)), experts)
        out, bias = x.like(tokens * top_k, work.n), node.optional(1 + stride * (number + 1))
        return products.biased(program, f"{name}.fc{number + 1}", work, source, weight, out, bias)

    inner = [layer(number, rows) for number in (0, 2) if node.optional(2 + stride * number)]
    width = inner[0].shape[1] * node[2 + stride].elements // node[2].elements
    active = vector_op(program, f"{name}.activation", "silu", inner, x.like(tokens * top_k, width))
    reduce(program, f"{name}.combine", [layer(1, active, last=True), chosen], node.make(*x.shape))


def _embed_and_normalize(node: Node) -> None:
    ids, tables = node[0], [(node[0], node[2]), (node.optional(1), node.optional(4))]
    out = node.make(*ids.shape, node[2].shape[1], of=node[2].element)
    rows = [
        node.program.add(f"{node.name}.lookup", Lookup(), [table, picks], out.like())
        for picks, table in tables
        if picks and table
    ]
    others = node.make(ids.shape[0], index=1), node.make(*out.shape, index=2, of=out.element)
    work = VectorWork("embed", ("add", "add", "layernorm"))
    node.program.add(node.name, work, [*rows, node[3], *node.given(5)], out, *others)


def _quantized_gather(node: Node) -> None:
    table, axis = node[0], node.setting("gather_axis", 0)
    packing = table.element.bits // node.setting("bits", 4) if table.element.bits == 8 else 1
    shape = (*table.shape[:-1], table.shape[-1] * packing)
    products.unpack(table, _bits(table.element.bits // packing))
    table = node.program.add("dequantize", View(), [table, *node.given(2)], table.like(*shape))
    out = node.make(*shape[:axis], *node[1].shape, *shape[axis:][1:], of=node[2].element)
    node.program.add(node.name, Lookup(), [table, node[1]], out)


def _pool(node: Node) -> None:
    shape = [size if axis == 0 else 1 for axis, size in enumerate(node[0].shape)]
    channels = -1 if node.setting("channels_last", 0) else 1
    shape[channels] = node[0].shape[channels]
    reduce(node.program, node.name, [node[0]], node.make(*shape))


def _converted(node: Node) -> None:
    if node.kind == "QuantizeLinear":
        node.make(*node[0].shape, of=node[2].element if node.optional(2) else _bits(8))
        quantize(node)
    else:
        node.make(*node[0].shape, of=node[1].element)
        dequantize(node)


def _same_shape(node: Node) -> None:
    """The last output of a norm with a skip is the sum that it normalised."""
    *leading, width = node[0].shape
    node.make(*leading, width // 2 if node.kind == "BiasSplitGelu" else width)
    if node.kind.startswith("Skip"):
        node.make(*leading, width, index=1 if node.kind == "SkipGroupNorm" else 3)
    vector(node)


_RUNTIME: dict[str, Reader] = {
    **each("FusedMatMul TransposeMatMul FusedMatMulActivation FusedGemm GemmFastGelu GemmFloat8", _matmul),
    **each("QGemm DynamicQuantizeMatMul MatMulIntegerToFloat MatMulInteger16", _matmul),
    **each("MatMulNBits MatMulBnb4", _n_bit_matmul),
    **each("FusedConv NhwcConv NhwcFusedConv", _conv),
    **each("Attention QAttention DecoderMaskedSelfAttention", _self_attention),
    **each("MultiHeadAttention GroupQueryAttention DecoderMaskedMultiHeadAttention", _attention),
    **each("MoE QMoE", _experts),
    **each("QuantizeLinear DequantizeLinear", _converted),
    "EmbedLayerNormalization": _embed_and_normalize,
    "GatherBlockQuantized": _quantized_gather,
    "QLinearGlobalAveragePool": _pool,
}
_RESIZING = ("Pad", "GridSample", "Concat", "Resize")


def runtime_reader(kind: str, domain: str) -> Reader | None:
    """ONNX Runtime also puts some norms in the standard domain."""
    if domain == "com.microsoft" and kind in _RUNTIME:
        return _RUNTIME[kind]
    return _same_shape if kind.lower() in COSTS and kind not in _RESIZING else None
