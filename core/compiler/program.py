"""A graph compiled as far as it can be without a chip, and remembered for the next edit."""

from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..dtypes import ELEMENT_BYTES, DType
from ..records import Floats, Ints, Table, zeros
from ..workload.ops import Attention, Collective, Gather, Graph, Matmul, Role, Vector
from .fusion import Launch, launches
from .tiling.records import ATTENTION, COLLECTIVE, GATHER, MATMUL, OUT, VECTOR, A, Task

_KINDS = {Matmul: MATMUL, Attention: ATTENTION, Vector: VECTOR, Gather: GATHER, Collective: COLLECTIVE}


@dataclass(slots=True)
class Lifetime:
    """A tensor over the whole program, with each repeated block counted once."""

    name: str
    role: Role
    size_bytes: float
    first_op: int
    last_op: int
    copies: int  # weights and state have one for each repeat
    stored: int = 1  # of the copies, those that differ: a block may run again with the same weights
    touches: float = 0.0  # bytes read and written in a pass
    whole: bool = False  # a table of lookups, which is in one memory or another


class Operands(NamedTuple):
    """What a product multiplies."""

    a: DType
    b: DType
    sparse: bool  # b is 2:4
    blocks_per_element: float  # along K, each with a scale of its own
    scaled: bool  # the operands are quantised, and the result is not


class Uses(NamedTuple):
    """A row for each use of a tensor by an op, in order."""

    op: Ints
    slot: Ints
    tensor: Ints
    size_bytes: Floats
    share: Floats  # of its operand's bytes


@dataclass(frozen=True, slots=True)
class Program:
    launches: list[Launch]
    tasks: Table[Task]  # with the fields that do not depend on the chip
    repeats: Floats
    blocks: Ints
    block_spans: list[tuple[int, int]]  # for each op, the first and last of its block
    tensors: list[Lifetime]
    uses: Uses
    products: dict[Operands, list[int]]  # the ops that multiply each pair
    with_weights: list[int]  # the products whose second operand is a weight
    distances: dict[object, tuple[Floats, Floats]] = field(default_factory=dict)  # the latest, for `routes`


_PROGRAMS: WeakKeyDictionary[Graph, dict[tuple[bool, bool], Program]] = WeakKeyDictionary()


def forget_programs() -> None:
    _PROGRAMS.clear()


def program_of(graph: Graph, fusion: bool, bucketed: bool) -> Program:
    known = _PROGRAMS.setdefault(graph, {})
    if (fusion, bucketed) not in known:
        known[fusion, bucketed] = _build(launches(graph, fusion, bucketed))
    return known[fusion, bucketed]


def _build(ops: list[Launch]) -> Program:
    spans: dict[int, tuple[int, int]] = {}
    products: dict[Operands, list[int]] = {}
    for index, launch in enumerate(ops):
        spans[launch.block] = (spans.get(launch.block, (index, index))[0], index)
        if isinstance(launch.op, Matmul | Attention):
            a, b = launch.op.reads[:2]
            block = min(a.scale_block, b.scale_block) or max(a.scale_block, b.scale_block)
            scaled = ELEMENT_BYTES[a.dtype] < min(launch.op.out.element_bytes, 2)
            operands = Operands(a.dtype, b.dtype, b.sparse, 1 / block if block else 0.0, scaled)
            products.setdefault(operands, []).append(index)
    tensors, numbers = _lifetimes(ops, spans)
    rows = [
        (index, use.slot, numbers[use.tensor.name]) for index, each in enumerate(ops) for use in each.uses
    ]
    use_op, use_slot, use_tensor = np.array(rows, np.int64).reshape(-1, 3).T
    use_bytes = np.array([use.size_bytes for launch in ops for use in launch.uses], np.float64)

    tasks = zeros(Task, len(ops))
    tasks["a_repeats"] = tasks["long_grain"] = tasks["short_grain"] = tasks["depth_grain"] = 1
    np.add.at(tasks["size_bytes"], (use_op, use_slot), use_bytes)
    for name, column in zip(_Shape._fields, zip(*map(_shape, ops), strict=True), strict=True):
        tasks[name] = column
    return Program(
        launches=ops,
        tasks=tasks,
        repeats=np.array([launch.repeat for launch in ops], np.float64),
        blocks=np.array([launch.block for launch in ops]),
        block_spans=[spans[launch.block] for launch in ops],
        tensors=tensors,
        uses=Uses(use_op, use_slot, use_tensor, use_bytes, use_bytes / tasks["size_bytes"][use_op, use_slot]),
        products=products,
        with_weights=[
            at for at, each in enumerate(ops) if type(each.op) is Matmul and each.op.b.role == "weight"
        ],
    )


class _Shape(NamedTuple):
    """The fields of a `Task` that an op gives."""

    kind: int
    useful_macs: float
    alu_ops: float
    exp_ops: float
    a_element_bytes: float = 0.0
    b_element_bytes: float = 0.0
    out_element_bytes: float = 0.0
    m: int = 1
    n: int = 1
    k: int = 1
    batch: int = 1
    kv_width: float = 0.0
    key_dim: int = 0
    q_len: int = 0
    window: int = 0
    causal: bool = False
    backward: bool = False


def _shape(launch: Launch) -> _Shape:
    op = launch.op
    work = (_KINDS[type(op)], launch.flops / 2, launch.alu_ops, launch.exp_ops)
    if isinstance(op, Matmul):
        sizes = (op.a.element_bytes, op.b.element_bytes, op.out.element_bytes)
        return _Shape(*work, *sizes, op.m, op.n, op.k, op.batch)
    if isinstance(op, Attention):
        # The query heads of a group are stacked in one tile, where they share each read of keys and values.
        sizes = (op.q.element_bytes, op.kv.element_bytes, op.out.element_bytes)
        extents = (op.q_len * (op.heads // op.kv_heads), op.value_dim, op.kv_len, op.batch * op.kv_heads)
        positions = min(op.kv_len, op.window + op.q_len - 1) if op.window else op.kv_len
        width = min(max(op.kv.elements / extents[3] / positions, op.head_dim), op.head_dim + op.value_dim)
        return _Shape(
            *work, *sizes, *extents, width, op.head_dim, op.q_len, op.window, op.causal, op.backward
        )
    return _Shape(*work, m=op.elements if isinstance(op, Vector) else 1)


def _lifetimes(ops: list[Launch], spans: dict[int, tuple[int, int]]) -> tuple[list[Lifetime], dict[str, int]]:
    tensors: list[Lifetime] = []
    numbers: dict[str, int] = {}
    written_in: dict[str, int] = {}
    for index, launch in enumerate(ops):
        for slot, tensor, size_bytes in sorted(launch.uses, key=itemgetter(0)):
            name, role = tensor.name, tensor.role
            if name not in numbers:
                numbers[name] = len(tensors)
                tensors.append(Lifetime(name, role, 0.0, index, index, 1))
            life = tensors[numbers[name]]
            life.size_bytes = max(life.size_bytes, size_bytes)
            life.last_op = max(life.last_op, index)
            life.touches += size_bytes * launch.repeat
            life.whole |= slot == A and isinstance(launch.op, Gather)
            if role != "activation":
                life.role = role  # a tensor that must be in main memory at any time is there throughout
            if role in ("weight", "state"):
                life.copies = max(life.copies, launch.repeat)
                life.stored = max(life.stored, launch.repeat // launch.passes)
            if slot == OUT:
                written_in[name] = launch.block
            elif launch.repeat > 1 and written_in.get(name) != launch.block:
                # Every repeat reads it, so it outlives them all.
                first, last = spans[launch.block]
                life.first_op, life.last_op = min(life.first_op, first), last
    return tensors, numbers
