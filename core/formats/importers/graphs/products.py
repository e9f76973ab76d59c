"""Ops that are made of matrix products, from the shapes of their operands."""

import math
from collections.abc import Sequence

from .program import Attend, Element, Product, Program, Update, Value, VectorWork, View
from .vector_ops import reduce, vector_op

_MOST_OPERANDS = 64
_MOST_TO_SEARCH = 6  # operands, whose every order is tried

Axes = dict[str, int]  # a tensor's labels and their sizes, without the axes of one element


def biased(
    program: Program, name: str, work: Product, a: Value, b: Value, out: Value, *more: Value | None
) -> Value:
    """The product, plus any of `more`."""
    added = [value for value in more if value]
    product = program.add(name, work, [a, b], out.like() if added else out)
    return vector_op(program, f"{name}.bias", "add", [product, *added], out) if added else out


def broadcast_product(a: Sequence[int], b: Sequence[int]) -> Product:
    """As numpy's matmul. A leading axis that only one side has makes that side taller or wider."""
    m, k, n = a[-2] if len(a) > 1 else 1, a[-1], b[-1] if len(b) > 1 else 1
    if k != b[-2 if len(b) > 1 else 0]:
        raise ValueError("depths differ")
    batch = 1
    for axis in range(3, max(len(a), len(b)) + 1):
        of_a, of_b = (shape[-axis] if axis <= len(shape) else 1 for shape in (a, b))
        if of_a == of_b:
            batch *= of_a
        else:
            m, n = m * of_a, n * of_b
    return Product(m, n, k, batch)


def dense(x: Value, out: Value) -> Product:
    """A layer on the last axis, however its weights are laid out."""
    return Product(math.prod(x.shape[:-1]), out.shape[-1], x.shape[-1])


def grouped(rows: int, n: int, k: int, groups: int) -> Product:
    """Rows that choose among `groups` matrices uniformly, spread evenly over those expected to be chosen."""
    active = max(round(groups * (1 - (1 - 1 / groups) ** rows)), 1)
    m = -(-rows // active)
    return Product(m, n, k, active, useful=rows / (m * active) if rows else 1.0)


def convolution(weight: Value, out: Value, filters: int, channels: int, groups: int) -> Product:
    """`channels` is the whole input's."""
    if groups < 1 or filters % groups or channels % groups:
        raise ValueError("groups")
    depth = weight.elements // filters
    return Product(out.elements // filters, filters // groups, depth, groups, depth * groups // channels)


def transposed_convolution(
    program: Program, name: str, x: Value, weight: Value, out: Value, channels: int, groups: int, *bias: Value
) -> Value:
    """Each input pixel makes a window of results, and overlapping windows are then summed."""
    if groups < 1:
        raise ValueError("groups")
    work = Product(x.elements // channels, weight.elements // channels, channels // groups, groups)
    windows = program.add(name, work, [x, weight], out.like(groups, work.m, work.n))
    return reduce(program, f"{name}.overlap", [windows, *bias], out)


def einsum(program: Program, name: str, equation: str, operands: Sequence[Value], out: Value) -> Value:
    """Pair by pair, in the cheapest order."""
    terms, arrow, kept = equation.replace(" ", "").replace("...", ".").partition("->")
    if len(operands) > _MOST_OPERANDS:
        raise ValueError("operands")
    pending = [(v, _axes(term, v.shape)) for term, v in zip(terms.split(","), operands, strict=True)]
    if len(pending) == 1:
        summed = out.elements < operands[0].elements
        return reduce(program, name, operands, out) if summed else program.add(name, View(), operands, out)
    sizes = {label: size for _, axes in pending for label, size in axes.items()}
    final = {x for x in sizes if (x[0] in kept if arrow else x[0] == "." or terms.count(x) == 1)}
    for pair in _order([set(axes) for _, axes in pending], final, sizes):
        (b, of_b), (a, of_a) = (pending.pop(index) for index in sorted(pair, reverse=True))
        needed = final.union(*(axes for _, axes in pending))
        a, of_a = _summed_alone(program, name, a, of_a, needed | of_b.keys())
        b, of_b = _summed_alone(program, name, b, of_b, needed | of_a.keys())
        axes = {label: size for label, size in (of_a | of_b).items() if label in needed}
        result = Value(list(axes.values()), out.element) if pending else out
        shared = of_a.keys() & of_b.keys()
        groups = (of_a.keys() - shared, of_b.keys() - shared, shared - needed, shared & needed)
        m, n, k, batch = (math.prod(sizes[label] for label in labels) for labels in groups)
        pending.append((contract(program, name, Product(m, n, k, batch), a, b, result), axes))
    return out


def einsum_shape(equation: str, operands: Sequence[Value]) -> list[int]:
    from opt_einsum import parser

    terms, kept, _ = parser.parse_einsum_input([equation, *(value.shape for value in operands)], shapes=True)
    return list(parser.find_output_shape(terms.split(","), [value.shape for value in operands], kept))


def contract(program: Program, name: str, work: Product, a: Value, b: Value, out: Value) -> Value:
    """A product that sums over nothing is work for the vector unit."""
    return program.add(name, work if work.k > 1 else VectorWork("outer", ("multiply",)), [a, b], out)


def _axes(term: str, shape: tuple[int, ...]) -> Axes:
    before, _, after = term.partition(".")
    middle = [f".{place}" for place in range(len(shape) - len(before) - len(after), 0, -1)]
    return {label: size for label, size in zip([*before, *middle, *after], shape, strict=True) if size != 1}


def _order(inputs: list[set[str]], output: set[str], sizes: Axes) -> Sequence[Sequence[int]]:
    if len(inputs) == 2:
        return [(0, 1)]
    from opt_einsum import paths

    search = paths.optimal if len(inputs) <= _MOST_TO_SEARCH else paths.greedy
    return list(search(list(map(frozenset, inputs)), frozenset(output), sizes))


def _summed_alone(
    program: Program, name: str, value: Value, axes: Axes, needed: set[str]
) -> tuple[Value, Axes]:
    kept = {label: size for label, size in axes.items() if label in needed}
    if kept == axes:
        return value, axes
    return reduce(program, f"{name}.sum", [value], Value(list(kept.values()), value.element)), kept


def recurrent(
    program: Program,
    name: str,
    x: Value,
    weights: Sequence[Value],
    sizes: tuple[int, int, int],
    *outputs: Value,
) -> Value:
    """One product for all the inputs, then one for the state at each step.

    `weights` are the input's and the state's, and `sizes` the steps, the directions and the state's width.
    """
    steps, directions, hidden = sizes
    batch, gates = x.elements // x.shape[-1] // steps, weights[1].elements // hidden // directions
    work = Product(steps * batch, directions * gates, x.shape[-1])
    projected = program.add(name, work, [x, weights[0]], outputs[0].like(work.m, work.n))
    start = program.add(name, View(), [projected], projected.like(directions, batch, hidden))
    start = program.add(f"{name}.state", VectorWork("copy", ("copy",)), [start], start.like())
    with program.loop(f"{name}.steps", steps):
        state, mixed = program.carry(start), start.like(directions, batch, gates)
        program.add(f"{name}.step", Product(batch, gates, hidden, directions), [state, weights[1]], mixed)
        own = program.add(name, View(), [projected], mixed.like())
        gating = VectorWork("gates", ("add", "sigmoid", "multiply"), mixed.elements)
        result = program.add(f"{name}.gates", gating, [mixed, own], start.like())
        program.hand_on(result, state)
    return program.add(f"{name}.all", VectorWork("stack", ("move",)), [result], *outputs)


def attend(
    program: Program, name: str, work: Attend, inputs: Sequence[Value], *outputs: Value, past: int = 0
) -> Value:
    """Under a causal mask, the first query sees `past` positions and its own, however many keys there are."""
    if min(work.heads, work.kv_heads) < 1 or work.heads % work.kv_heads or min(work.window, past) < 0:
        raise ValueError("heads")
    if work.causal:
        reach = min(work.window or work.kv_len, work.kv_len)
        work = work._replace(kv_len=past + work.q_len, window=reach if reach < past + work.q_len else 0)
    return program.add(name, work, inputs, *outputs)


def appended(program: Program, name: str, past: Value | None, new: Value, present: Value | None) -> Value:
    """A cache with the new positions written into it."""
    if not past or not past.elements:
        return program.add(name, View(), [new], present) if present else new
    return program.add(name, Update(), [past, new], present or past.like(past.elements + new.elements))


def unpack(weight: Value, into: Element) -> None:
    """Says that stored words each hold several narrower weights."""
    for value in {weight, weight.root}:
        if value.element.bits > into.bits:
            value.elements = value.elements * value.element.bits // into.bits
            value.touched = value.touched * value.element.bits // into.bits
        value.element = into


def dequantized(program: Program, weight: Value, *scales: Value | None) -> Value:
    return program.add("dequantize", View(), [weight, *filter(None, scales)], weight.like(weight.elements))
