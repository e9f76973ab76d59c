"""A graph compiled as far as it can be without a chip, and remembered for the next edit."""

from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..chip.hardware import ABSENT
from ..dtypes import ELEMENT_BYTES, DType
from ..errors import SandboxError
from ..records import Ints, Table, table_of, zeros
from ..workload.ops import Attention, Collective, Gather, Graph, Matmul, Op, Vector
from .fusion import Launch, launches
from .lifetimes import ROLES, History, Lifetime, Position, Tensors, Use, follow_tensors
from .tiling.records import ATTENTION, COLLECTIVE, GATHER, MATMUL, VECTOR, A, Shape

_KINDS = {Matmul: MATMUL, Attention: ATTENTION, Vector: VECTOR, Gather: GATHER, Collective: COLLECTIVE}


class Operands(NamedTuple):
    """What a product multiplies."""

    a: DType
    b: DType
    sparse: bool  # b is 2:4
    blocks_per_element: float  # along K, each with a scale of its own
    scaled: bool  # the operands are quantised, and the result is not


class Program(NamedTuple):
    launches: list[Launch]
    shapes: Table[Shape]
    operands: list[Operands | None]  # each pair once, after a None for the ops with no products
    beside: list[int]  # the gathers and exchanges
    tensors: Tensors
    names: list[str]  # of the tensors
    by_burden: Ints  # their numbers, the lightest first


_PROGRAMS: WeakKeyDictionary[Graph, dict[tuple[bool, bool], Program]] = WeakKeyDictionary()


def forget_programs() -> None:
    _PROGRAMS.clear()


def program_of(graph: Graph, fusion: bool, bucketed: bool) -> Program:
    known = _PROGRAMS.setdefault(graph, {})
    if (fusion, bucketed) not in known:
        known[fusion, bucketed] = _build(graph, launches(graph, fusion, bucketed))
    return known[fusion, bucketed]


def _build(graph: Graph, ops: list[Launch]) -> Program:
    if not ops:
        raise SandboxError(" ".join(("The workload has no op to run.", *graph.warnings)))
    operands: dict[Operands | None, int] = {None: 0}
    shapes = [_shape(launch, operands) for launch in ops]
    for shape, following in pairwise(shapes):
        if shape.quantized and following.kind == MATMUL:
            shape.quantized_row = following.k
    numbers: dict[str, int] = {}
    uses = [
        Use(
            index, slot, numbers.setdefault(tensor.name, len(numbers)), ROLES.index(tensor.role), size_bytes,
            _looked_up(launch.op) if slot == A else ABSENT,
        )
        for index, launch in enumerate(ops)
        for slot, tensor, size_bytes in launch.operands
    ]  # fmt: skip
    tensors = Tensors(
        _positions(graph, ops), table_of(Use, uses), zeros(History, len(uses)), zeros(Lifetime, len(numbers))
    )
    follow_tensors(tensors)
    beside = [index for index, shape in enumerate(shapes) if shape.kind >= GATHER]
    by_burden = tensors.lifetimes["burden"].argsort(kind="stable")
    return Program(ops, table_of(Shape, shapes), list(operands), beside, tensors, list(numbers), by_burden)


def _positions(graph: Graph, ops: list[Launch]) -> Table[Position]:
    positions: list[Position] = []
    for number, members in groupby(ops, attrgetter("block")):
        block, first, count = graph.blocks[number], len(positions), len(list(members))
        costs = (block.recomputed, block.bubble, block.host_s, block.issue_s)
        positions += [Position(first, first + count - 1, block.repeat, block.passes, *costs)] * count
    return table_of(Position, positions)


def _looked_up(op: Op) -> float:
    if type(op) is not Gather:
        return ABSENT
    return min(sum(table.lookups for table in op.tables) / sum(table.rows for table in op.tables), 1.0)


def _shape(launch: Launch, operands: dict[Operands | None, int]) -> Shape:
    """Adds to `operands` any that are new."""
    op, vector_work = launch.op, (launch.alu_ops, launch.exp_ops, launch.cache_writes, launch.quantized)
    shape = Shape(_KINDS[type(op)], launch.flops / 2, *vector_work)
    if type(op) is Matmul:
        a, b, shape.m, shape.n, shape.k, shape.batch = op.a, op.b, op.m, op.n, op.k, op.batch
        shape.taps, shape.has_weights = op.taps, b.role == "weight"
    elif type(op) is Attention:
        a, b = op.q, op.kv
        _shape_attention(op, shape)
    else:
        shape.m = op.elements if type(op) is Vector else 1
        return shape
    shape.a_element_bytes, shape.b_element_bytes = a.element_bytes, b.element_bytes
    shape.out_element_bytes = op.out.element_bytes
    block = min(a.scale_block, b.scale_block) or max(a.scale_block, b.scale_block)
    scaled = ELEMENT_BYTES[a.dtype] < min(shape.out_element_bytes, 2)
    pair = Operands(a.dtype, b.dtype, b.sparse, 1 / block if block else 0.0, scaled)
    shape.operands = operands.setdefault(pair, len(operands))
    return shape


def _shape_attention(op: Attention, shape: Shape) -> None:
    """The query heads of a group are stacked in one tile, where they share each read of keys and values."""
    shape.m, shape.n, shape.k = op.q_len * (op.heads // op.kv_heads), op.value_dim, op.kv_len
    shape.batch, shape.key_dim, shape.q_len = op.batch * op.kv_heads, op.head_dim, op.q_len
    shape.window, shape.causal, shape.backward = op.window, op.causal, op.backward
    positions = min(op.kv_len, op.window + op.q_len - 1) if op.window else op.kv_len
    shape.kv_width = min(
        max(op.kv.elements / shape.batch / positions, op.head_dim), op.head_dim + op.value_dim
    )
