"""StableHLO's and CHLO's ops, as steps."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..graphs import products
from ..graphs.program import Lookup, Product, Program, Recipe, Update, Value, VectorWork, View
from ..graphs.vector_ops import COSTS, RESHAPE, SAME, cast, plain_name, reduce, sliced, sort, vector_op
from .text import Operation


@dataclass(slots=True)
class Call:
    program: Program
    name: str
    op: Operation
    inputs: list[Value]
    outputs: list[Value]

    def add(
        self, work: View | Lookup | Update | VectorWork, inputs: list[Value], recipe: Recipe | None = None
    ) -> None:
        self.program.add(self.name, work, inputs, *self.outputs, recipe=recipe)


def _axes(op: Operation, custom: str, generic: str) -> list[list[int]]:
    """Those of the first operand and those of the second."""
    if match := re.search(rf"\b{custom} *= *\[([\d, ]*)\] *x *\[([\d, ]*)\]", op.text):
        return [[int(axis) for axis in re.findall(r"\d+", side)] for side in match.groups()]
    return [op.numbers(f"{side}_{generic}_dimensions") for side in ("lhs", "rhs")]


def _dot(call: Call) -> None:
    a, b = call.inputs
    summed = [[-1], [0]] if call.op.kind == "dot" else _axes(call.op, "contracting_dims", "contracting")
    k, depth = (math.prod(x.shape[axis] for axis in axes) for x, axes in zip((a, b), summed, strict=True))
    batch = math.prod(a.shape[axis] for axis in _axes(call.op, "batching_dims", "batching")[0])
    work = Product(a.elements // (batch * k), b.elements // (batch * k), k, batch)
    if k != depth or batch * work.m * work.n != call.outputs[0].elements:
        raise ValueError("shapes")
    products.contract(call.program, call.name, work, a, b, call.outputs[0])


def _ragged_dot(call: Call) -> None:
    (a, b, sizes), out = call.inputs, call.outputs[0]
    if len(b.shape) > len(a.shape):  # the rows are ragged
        rows = out.elements // out.shape[-1]
        work = products.grouped(rows, out.shape[-1], a.elements // rows, sizes.elements)
    else:  # the depth is, as in the gradient of the weights
        m, n = out.shape[-2:]
        depth = -(-a.elements // m // sizes.elements)
        work = Product(m, n, depth, sizes.elements, useful=a.elements / (m * depth * sizes.elements))
    call.program.add(call.name, work, [a, b], out)


def _convolution(call: Call) -> None:
    (x, weight), out, op = call.inputs[:2], call.outputs[0], call.op
    layout = re.search(r"\[([\w, ]{1,99})\] *x *\[[\w, ]{1,99}\] *-> *\[([\w, ]{1,99})\]", op.text)
    if not layout:
        raise ValueError("layout")
    channels, filters = (
        v.shape[side.replace(" ", "").split(",").index("f")]
        for v, side in zip((x, out), layout.groups(), strict=True)
    )
    groups = (op.numbers("feature_group_count") or [1])[0]
    if max(op.numbers("lhs_dilate", "lhs_dilation"), default=1) > 1:  # the zeros between pixels need no work
        products.transposed_convolution(call.program, call.name, x, weight, out, channels, groups)
    else:
        work = products.convolution(weight, out, filters, channels, groups)
        call.program.add(call.name, work, [x, weight], out)


def _broadcast(call: Call) -> None:
    source, axes = call.inputs[0], call.op.numbers("dims", "broadcast_dimensions")
    added = tuple(axis for axis in range(len(call.outputs[0].shape)) if axis not in axes)
    spread = Recipe("move", lambda array: np.expand_dims(array.transpose(np.argsort(axes)), added))
    call.add(View(), [source], spread if axes else SAME)


def _transpose(call: Call) -> None:
    call.add(
        View(),
        call.inputs,
        Recipe("move", partial(np.transpose, axes=call.op.numbers("dims", "permutation"))),
    )


def _slice(call: Call) -> None:
    op = call.op
    spans = re.findall(r"(?<![\d#])(\d++):(\d++)(?::(\d++))?", op.text.partition("]")[0])
    cuts = [slice(int(start), int(end), int(step or 1)) for start, end, step in spans]
    cuts = cuts or list(
        map(slice, op.numbers("start_indices"), op.numbers("limit_indices"), op.numbers("strides"))
    )
    call.add(View(), call.inputs, sliced(dict(enumerate(cuts))))


def _iota(call: Call) -> None:
    (axis,) = call.op.numbers("dim", "iota_dimension")[:1]
    call.add(VectorWork("fill", ("copy",)), [], Recipe("place", lambda at: at[axis]))


def comparison_of(op: Operation) -> str:
    match = re.search(r"\b(EQ|NE|LT|LE|GT|GE)\b", op.text)
    return match[1].lower() if match else "eq"


def _vector(call: Call) -> None:
    op = comparison_of(call.op) if "compare" in call.op.kind else _plain(call.op.kind)
    vector_op(call.program, call.name, op, call.inputs, *call.outputs)


def _reduce(call: Call) -> None:
    axes, window = call.op.numbers("dimensions"), call.op.numbers("window_dimensions")
    inputs = call.inputs[: len(call.outputs)] if len(call.outputs) > 1 else call.inputs[:1]
    elements = math.prod(window) if window else 0
    if elements and call.outputs[0].shape == inputs[0].shape and elements == max(window) in inputs[0].shape:
        elements = 1  # a running sum, which is not computed window by window
    reduce(
        call.program,
        call.name,
        inputs,
        *call.outputs,
        window=elements,
        axis=axes[0] if len(axes) == 1 else None,
    )


def _scatter(call: Call) -> None:
    whole, *others = call.inputs
    call.add(Update(), [whole, *others[::-1]])


def _sort(call: Call) -> None:
    sort(call.program, call.name, call.inputs, *call.outputs)


def _plain(kind: str) -> str:
    return plain_name(kind.removeprefix("broadcast_"))


Reader = Callable[[Call], object]
_READERS: dict[str, Reader] = {
    **dict.fromkeys(("dot", "dot_general"), _dot),
    "ragged_dot": _ragged_dot,
    "convolution": _convolution,
    "einsum": lambda call: products.einsum(
        call.program,
        call.name,
        call.op.text.split('"')[-2].replace("-_", "->").replace("_", ","),
        call.inputs,
        call.outputs[0],
    ),
    "broadcast_in_dim": _broadcast,
    "transpose": _transpose,
    "slice": _slice,
    "iota": _iota,
    "reshape": lambda call: call.add(View(), call.inputs, RESHAPE),
    **dict.fromkeys(
        ("broadcast", "sharding_constraint", "reshard", "copy"),
        lambda call: call.add(View(), call.inputs, SAME),
    ),
    **dict.fromkeys(
        ("dynamic_slice", "bitcast_convert", "uniform_dequantize"),
        lambda call: call.add(View(), call.inputs[:1]),
    ),
    **dict.fromkeys(
        ("convert", "uniform_quantize"),
        lambda call: cast(call.program, call.name, call.inputs[0], call.outputs[0]),
    ),
    **dict.fromkeys(("compare", "broadcast_compare"), _vector),
    **dict.fromkeys(("reduce", "reduce_window", "select_and_scatter"), _reduce),
    **dict.fromkeys(("gather", "torch_index_select"), lambda call: call.add(Lookup(), call.inputs)),
    "dynamic_update_slice": lambda call: call.add(Update(), call.inputs),
    "scatter": _scatter,
    **dict.fromkeys(("sort", "top_k", "topk", "TopK", "ApproxTopK"), _sort),
}


def reader_of(kind: str) -> Reader | None:
    return _READERS.get(kind) or (_vector if _plain(kind) in COSTS else None)
