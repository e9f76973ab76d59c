"""ATen's ops that multiply matrices."""

import math
from itertools import pairwise

from ..graphs import products
from ..graphs.program import Attend, Product, Value, element
from ..graphs.vector_ops import vector_op
from .call import Call, Reader, each

_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"


def _linear(call: Call) -> None:
    x, weight = call[0], call[1]
    if call.op.startswith("weightint4pack"):
        products.unpack(weight, element("int4"))
    if call.op != "linear":
        weight = products.dequantized(call.program, weight, *call.tensors()[2:])
    elif x.shape[-1] != weight.shape[-1]:
        raise ValueError("depths differ")
    out = call.result
    work = (
        products.dense(x, out)
        if len(weight.shape) > 1 or call.op != "linear"
        else Product(out.elements, 1, x.shape[-1])
    )
    products.biased(call.program, call.name, work, x, weight, out, call.get("bias"))


def _matmul(call: Call) -> None:
    added, a, b = (call[0], call[1], call[2]) if "add" in call.op else (call.get("bias"), call[0], call[1])
    work = products.broadcast_product(a.shape, b.shape)
    if call.op == "addbmm":
        work = Product(work.m, work.n, work.k * work.batch)
    products.biased(call.program, call.name, work, a, b, call.result, added)


def _grouped(call: Call) -> None:
    """Offsets divide the rows, the columns or the depth of whichever operands are not stacks."""
    a, b = call[0], call[1]
    (m, k), n = a.shape[-2:], b.shape[-1]
    if len(a.shape) == len(b.shape):
        work = products.broadcast_product(a.shape, b.shape)
    elif len(b.shape) == 3:
        work = products.grouped(m, n, k, b.shape[0])
    else:
        work, a, b = products.grouped(n, m, k, a.shape[0]), b, a
    products.biased(call.program, call.name, work, a, b, call.result, call.get("bias"))


def _einsum(call: Call) -> None:
    if call.op == "einsum":
        equation, operands = call[0], call[1]
    elif call.op == "bilinear":
        equation, operands = "...i,oij,...j->...o", [call[0], call[2], call[1]]
    elif call.op == "linalgmultidot":
        operands = call[0]
        equation = ",".join(map("".join, pairwise(_LETTERS[: len(operands) + 1])))
    else:
        operands, ranks = [call[0], call[1]], (len(call[0].shape), len(call[1].shape))
        first, second = list(_LETTERS[: ranks[0]]), list(_LETTERS[ranks[0] : sum(ranks)])
        for of_first, of_second in zip(
            call.get("dims_self", [-1]), call.get("dims_other", [-1]), strict=True
        ):
            second[of_second] = first[of_first]
        equation = f"{''.join(first)},{''.join(second)}"
    products.einsum(call.program, call.name, equation, operands, call.result)


def _convolution(call: Call) -> None:
    x, weight, out, groups = call[0], call[1], call.result, int(call.get("groups", 1))
    channels = x.shape[1 - len(weight.shape)]
    if call.get("transposed") or "transpose" in call.op:
        products.transposed_convolution(
            call.program, call.name, x, weight, out, channels, groups, *call.tensors()[2:]
        )
    else:
        work = products.convolution(weight, out, weight.shape[0], channels, groups)
        products.biased(call.program, call.name, work, x, weight, out, call.get("bias"))


def _attention(call: Call) -> None:
    q, k, v = (call[place].shape for place in range(3))
    heads, kv_heads = (shape[-3] if len(shape) > 2 else 1 for shape in (q, k))
    sharing = call[1].elements // max(call[1].touched, 1)  # keys that are repeated for each group of heads
    kv_heads //= math.gcd(kv_heads, sharing)
    work = Attend(math.prod(q[:-3]), q[-2], k[-2], heads, kv_heads, q[-1], v[-1], bool(call.get("is_causal")))
    mask = call.get("attn_mask") or call.get("attn_bias")
    if call.op == "flexattention":
        call.program.warn("The mask of flex_attention is not read, so all its scores count.")
    products.attend(
        call.program, call.name, work, [call[0], call[1], call[2], *[mask] * bool(mask)], *call.outputs
    )


def _recurrent(call: Call) -> None:
    """Both directions' matrices are read, though a step names only the first's."""
    x, weights, out = call[0], call.get("params"), call.result
    layers, directions = call.get("num_layers"), 1 + bool(call.get("bidirectional"))
    steps, hidden = x.shape[bool(call.get("batch_first"))], out.shape[-1] // directions
    for layer in range(layers):
        own = weights[layer * len(weights) // layers : (layer + 1) * len(weights) // layers]
        joined = [_stacked(call, own[place :: len(own) // directions]) for place in (0, 1)]
        results = call.outputs if layer == layers - 1 else [out.like()]
        x = products.recurrent(call.program, call.name, x, joined, (steps, directions, hidden), *results)


def _stacked(call: Call, weights: list[Value]) -> Value:
    if len(weights) == 1:
        return weights[0]
    return vector_op(
        call.program, call.name, "stack", weights, weights[0].like(len(weights), *weights[0].shape)
    )


def _cell(call: Call) -> None:
    halves = []
    for source, name in ((call[0], "w_ih"), (call.tensors()[1], "w_hh")):
        weight = call.get(name)
        gates = source.like(*source.shape[:-1], weight.shape[0])
        halves.append(call.program.add(call.name, products.dense(source, gates), [source, weight], gates))
    vector_op(call.program, f"{call.name}.gates", "sigmoid", halves, *call.outputs)


PRODUCTS: dict[str, Reader] = {
    **each("linear weightint8packmm weightint4packmm weightint4packmmforcpu", _linear),
    **each(
        "matmul linalgmatmul mm bmm mv dot vdot addmm baddbmm addbmm addmv intmm scaledmm scaledmmv2", _matmul
    ),
    **each("groupedmm scaledgroupedmm groupedmmfallback", _grouped),
    **each("einsum tensordot inner bilinear linalgmultidot", _einsum),
    **each("conv convolution convtranspose", _convolution),
    **each("scaleddotproductattention scaleddotproductattentionmath flexattention", _attention),
    **{f"scaleddotproduct{kind}": _attention for kind in ("flashattention", "flashattentionforcpu")},
    **{f"scaleddotproduct{kind}attention": _attention for kind in ("efficient", "cudnn")},
    **each("lstm gru rnntanh rnnrelu", _recurrent),
    **each("lstmcell grucell rnntanhcell rnnrelucell", _cell),
}
