"""A graph compiled as far as it can be without a chip, and remembered for the next edit."""

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..dtypes import ELEMENT_BYTES, DType
from ..workload.ops import Attention, Gather, Graph, Matmul, Role, Vector
from . import records
from .fusion import Launch, launches
from .records import OUT, TASK, Table


@dataclass(slots=True)
class Lifetime:
    """A tensor over the whole program, with each repeated block counted once."""

    name: str
    role: Role
    size_bytes: float
    first_op: int
    last_op: int
    copies: int  # weights and state have one for each repeat
    touches: float = 0.0  # bytes read and written in a pass
    whole: bool = False  # a table of lookups, which is in one memory or another


@dataclass(frozen=True, slots=True)
class Program:
    launches: list[Launch]
    tasks: Table  # the fields that do not depend on the chip
    repeats: Table
    flops: Table
    has_weights: Table  # products whose second operand is a weight
    tensors: list[Lifetime]
    # A row for each use of a tensor, in order.
    use_op: Table
    use_slot: Table
    use_tensor: Table
    use_bytes: Table
    use_share: Table  # of its operand's bytes
    types: dict[tuple[DType, DType], list[int]]  # the ops that multiply each pair of types
    block_spans: list[tuple[int, int]]  # first and last op
    notes: dict[Any, Any] = field(default_factory=dict)  # what later stages remember about this program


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
    for index, launch in enumerate(ops):
        spans[launch.block] = (spans.get(launch.block, (index, index))[0], index)
    tensors, numbers = _lifetimes(ops, spans)
    uses = [(index, use) for index, launch in enumerate(ops) for use in launch.uses]
    use_op = np.array([index for index, _ in uses], np.int64)
    use_slot = np.array([use.slot for _, use in uses], np.int64)
    use_tensor = np.array([numbers[use.tensor.name] for _, use in uses], np.int64)
    use_bytes = np.array([use.size_bytes for _, use in uses], np.float64)

    tasks = np.zeros(len(ops), TASK)
    np.add.at(tasks["size_bytes"], (use_op, use_slot), use_bytes)
    shapes = [_shape(launch) for launch in ops]
    for name in {name for shape in shapes for name in shape}:
        tasks[name] = [shape.get(name, 0) for shape in shapes]
    types: dict[tuple[DType, DType], list[int]] = {}
    for index, launch in enumerate(ops):
        if isinstance(launch.op, Matmul | Attention):
            first, second = launch.op.reads[:2]
            types.setdefault((first.dtype, second.dtype), []).append(index)
    use_share = use_bytes / tasks["size_bytes"][use_op, use_slot]
    repeats = np.array([launch.repeat for launch in ops], np.float64)
    flops = 2.0 * tasks["useful_macs"]
    has_weights = np.array([isinstance(each.op, Matmul) and each.op.b.role == "weight" for each in ops])
    block_spans = [spans[launch.block] for launch in ops]
    return Program(
        ops, tasks, repeats, flops, has_weights, tensors,
        use_op, use_slot, use_tensor, use_bytes, use_share, types, block_spans,
    )  # fmt: skip


def _shape(launch: Launch) -> dict[str, float]:
    op = launch.op
    shape: dict[str, float] = {"m": 1, "n": 1, "k": 1, "batch": 1, "passes": 1, "block": launch.block}
    shape |= {"alu_ops": launch.alu_ops, "exp_ops": launch.exp_ops, "useful_macs": launch.flops / 2}
    if isinstance(op, Gather):
        return shape | {"kind": records.GATHER}
    if not isinstance(op, Matmul | Attention):
        elements = op.elements if isinstance(op, Vector) else op.out.elements
        return shape | {"kind": records.VECTOR, "m": elements}
    first, second = op.reads[:2]
    shape["a_element_bytes"] = ELEMENT_BYTES[first.dtype]
    shape["b_element_bytes"] = ELEMENT_BYTES[second.dtype]
    shape["out_element_bytes"] = ELEMENT_BYTES[op.out.dtype]
    if isinstance(op, Matmul):
        return shape | {"kind": records.MATMUL, "m": op.m, "n": op.n, "k": op.k, "batch": op.batch}
    # The query heads of a group are stacked into one tile, so that they share each read of keys and values.
    shape |= {"m": op.q_len * (op.heads // op.kv_heads), "n": op.value_dim, "k": op.kv_len}
    shape |= {"batch": op.batch * op.kv_heads, "depth": op.head_dim, "q_len": op.q_len, "window": op.window}
    return shape | {"kind": records.ATTENTION, "causal": op.causal, "passes": 1 + op.backward}


def _lifetimes(ops: list[Launch], spans: dict[int, tuple[int, int]]) -> tuple[list[Lifetime], dict[str, int]]:
    tensors: list[Lifetime] = []
    numbers: dict[str, int] = {}
    written_in: dict[str, int] = {}
    for index, launch in enumerate(ops):
        for use in sorted(launch.uses, key=lambda use: use.slot):
            name, role = use.tensor.name, use.tensor.role
            if name not in numbers:
                numbers[name] = len(tensors)
                tensors.append(Lifetime(name, role, 0.0, index, index, 1))
            life = tensors[numbers[name]]
            life.size_bytes = max(life.size_bytes, use.size_bytes)
            life.last_op = max(life.last_op, index)
            life.touches += use.size_bytes * launch.repeat
            life.whole |= isinstance(launch.op, Gather) and use.slot == records.A
            if role != "activation":
                life.role = role  # a tensor that must be in main memory at any time is there throughout
            if role in ("weight", "state"):
                life.copies = max(life.copies, launch.repeat)
            if use.slot == OUT:
                written_in[name] = launch.block
            elif launch.repeat > 1 and written_in.get(name) != launch.block:
                # Every repeat reads it, so it outlives them all.
                first, last = spans[launch.block]
                life.first_op, life.last_op = min(life.first_op, first), last
    return tensors, numbers
