"""Turns a graph's ops into the ops that are launched: padded to buckets, and fused or taken apart."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..workload.builder import part
from ..workload.ops import Attention, Block, Gather, Graph, Matmul, Op, Tensor, Vector
from .tiling.records import EXTRA, OUT, A, B

_UNFUSED_SOFTMAX_ALU_OPS = 5.0  # mask, maximum, subtract, sum and scale
_HOSTS = (Matmul, Attention, Vector)  # that a pointwise op can be folded into


class Use(NamedTuple):
    slot: int  # A, B, EXTRA or OUT
    tensor: Tensor
    size_bytes: float


@dataclass(slots=True)
class Launch:
    """An op as the chip runs it. `op` has the padded sizes; `flops` counts only useful work."""

    op: Op
    block: int
    block_name: str
    repeat: int
    passes: int
    flops: float
    uses: list[Use]
    alu_ops: float = 0.0  # in all, beside the products and softmax
    exp_ops: float = 0.0
    cache_writes: float = 0.0  # elements whose place in the KV cache must be found
    quantized: float = 0.0  # elements that it converts to a narrower type
    fused: list[str] = field(default_factory=list)


def launches(graph: Graph, fusion: bool, bucketed: bool) -> list[Launch]:
    result: list[Launch] = []
    for number, block in enumerate(graph.blocks):
        for op, flops in _bucketed(block) if bucketed else ((op, op.flops) for op in block.ops):
            useful = 0.0 if block.recomputed else flops
            if isinstance(op, Attention) and (write := _cache_write(op)):
                result.append(_launch(write, number, block, 0.0))
                result[-1].cache_writes = write.elements
            if isinstance(op, Attention) and not (fusion and op.fused):
                result += [_launch(piece, number, block, share) for piece, share in _unfused(op, useful)]
            else:
                result.append(_launch(op, number, block, useful))
    return _fused(result) if fusion else result


def _launch(op: Op, number: int, block: Block, flops: float) -> Launch:
    uses = [Use(slot, tensor, tensor.size_bytes) for slot, tensor in _operands(op) if tensor.elements]
    launch = Launch(op, number, block.name, block.repeat, block.passes, float(flops), uses)
    if isinstance(op, Vector):
        launch.alu_ops, launch.exp_ops = op.elements * op.alu_ops, op.elements * op.exp_ops
        launch.quantized = op.elements * op.quantizes
    return launch


def _operands(op: Op) -> list[tuple[int, Tensor]]:
    """Each tensor of `op`, after its slot."""
    if isinstance(op, Matmul):
        return [(A, op.a), (B, op.b), (OUT, op.out)]
    if isinstance(op, Attention):
        if op.new_kv is None:
            return [(EXTRA, op.q), (B, op.kv), (OUT, op.out)]
        old = part(op.kv, max(op.kv.elements - op.new_kv.elements, 0))
        return [
            (EXTRA, op.q),
            (B, old),
            (B, op.new_kv),
            (OUT, op.out),
        ]  # the new are read where they were made
    if isinstance(op, Gather):
        return [(A, op.store), (EXTRA if op.scatter else OUT, op.pooled)]
    reads = [(min(index, EXTRA), tensor) for index, tensor in enumerate(op.reads)]
    return reads + [(OUT, tensor) for tensor in op.writes]


def _bucket(length: int) -> int:
    return 1 << (length - 1).bit_length()


def _grown(tensor: Tensor, factor: float) -> Tensor:
    return tensor if tensor.role == "weight" else part(tensor, round(tensor.elements * factor))


def _bucketed(block: Block) -> Iterator[tuple[Op, float]]:
    """Pads lengths known only at run time to the next power of two, the sizes that were compiled."""
    lengths = (op.m for op in block.ops if isinstance(op, Matmul) and op.varying)
    rows = next(lengths, 1)  # vector ops have the rows of the product before them, or of the first
    for op in block.ops:
        padded = op
        if isinstance(op, Matmul) and op.varying:
            rows, grow = op.m, _bucket(op.m) / op.m
            if grow > 1:
                padded = replace(op, m=_bucket(op.m), a=_grown(op.a, grow), out=_grown(op.out, grow))
        elif isinstance(op, Attention) and op.varying:
            grow = _bucket(op.q_len) / op.q_len
            padded = replace(
                op,
                q_len=_bucket(op.q_len),
                kv_len=_bucket(op.kv_len),
                q=_grown(op.q, grow),
                out=_grown(op.out, grow),
                kv=_grown(op.kv, _bucket(op.kv_len) / op.kv_len),
                new_kv=op.new_kv and _grown(op.new_kv, grow),
            )
        elif isinstance(op, Vector) and op.varying and _bucket(rows) > rows:
            grow = _bucket(rows) / rows
            reads = tuple(_grown(tensor, grow) for tensor in op.reads)
            writes = tuple(_grown(tensor, grow) for tensor in op.writes)
            padded = replace(op, elements=round(op.elements * grow), reads=reads, writes=writes)
        yield padded, op.flops


def _cache_write(op: Attention) -> Vector | None:
    if op.new_kv is None:
        return None
    written = replace(op.kv, name=f"{op.kv.name}.new", elements=min(op.new_kv.elements, op.kv.elements))
    return Vector(f"{op.name}.kv_write", (op.new_kv,), (written,), written.elements, 0.0)


def _unfused(op: Attention, flops: float) -> list[tuple[Op, float]]:
    """Attention as two products and a softmax, with every score, masked or not, passing through memory."""
    slabs, rows = op.batch * op.kv_heads, op.q_len * (op.heads // op.kv_heads)
    count, key_share = slabs * rows * op.kv_len, op.head_dim / (op.head_dim + op.value_dim)
    scores = Tensor(f"{op.name}.scores", count, op.q.dtype)
    keys = replace(op.kv, elements=max(round(op.kv.elements * key_share), 1))
    values = replace(op.kv, name=f"{op.kv.name}.values", elements=max(op.kv.elements - keys.elements, 1))
    pieces: list[tuple[Op, float]] = []
    passes = ("", ".gradient") if op.backward else ("",)
    for suffix in passes:
        name, share = op.name + suffix, flops / len(passes)
        first = Matmul(f"{name}.scores", op.q, keys, scores, rows, op.kv_len, op.head_dim, slabs)
        softmax = Vector(f"{name}.softmax", (scores,), (scores,), count, _UNFUSED_SOFTMAX_ALU_OPS, 1.0, False)
        second = Matmul(f"{name}.values", scores, values, op.out, rows, op.value_dim, op.kv_len, slabs)
        pieces += [(first, share * key_share), (softmax, 0.0), (second, share * (1.0 - key_share))]
    return pieces


def _fused(unfused: list[Launch]) -> list[Launch]:
    """Folds each pointwise op into the op before it, if it reads that op's result."""
    result: list[Launch] = []
    last_reads = _last_reads(unfused)
    needed_until: dict[str, int] = {}
    for index, launch in enumerate(unfused):
        host, op = result[-1] if result else None, launch.op
        for tensor in op.writes:
            needed_until[tensor.name] = last_reads.get((index, tensor.name), 0)
        fusable = isinstance(op, Vector) and op.pointwise
        if not (fusable and host and host.block == launch.block and isinstance(host.op, _HOSTS)):
            result.append(launch)
            continue
        made = {use.tensor.name for use in host.uses if use.slot == OUT}
        if not any(read.name in made for read in op.reads):
            result.append(launch)
            continue
        written = {use.tensor.name: use for use in launch.uses if use.slot == OUT}
        uses = []
        for use in host.uses:
            name = use.tensor.name
            if use.slot == OUT and name in written:
                written[name] = max(written[name], use, key=lambda each: each.size_bytes)
            elif use.slot != OUT or use.tensor.role != "activation" or needed_until.get(name, 0) > index:
                uses.append(use)
        held = made | {use.tensor.name for use in uses if use.slot == EXTRA or isinstance(host.op, Vector)}
        uses += [u._replace(slot=EXTRA) for u in launch.uses if u.slot != OUT and u.tensor.name not in held]
        host.uses = uses + list(written.values())
        host.alu_ops += launch.alu_ops
        host.exp_ops += launch.exp_ops
        host.cache_writes += launch.cache_writes
        host.quantized += launch.quantized
        host.fused.append(op.name)
    return result


def _last_reads(unfused: list[Launch]) -> dict[tuple[int, str], int]:
    """For each op's index and each tensor that it writes, the last op that reads that value."""
    last: dict[tuple[int, str], int] = {}
    writer: dict[str, int] = {}
    carried: list[str] = []  # read by this block before it writes them, so read again by its next repeat
    for index, launch in enumerate(unfused):
        for slot, tensor, _ in launch.uses:  # its reads come first
            name = tensor.name
            if slot == OUT:
                writer[name] = index
                continue
            if name in writer:
                last[writer[name], name] = index
            if name not in writer or unfused[writer[name]].block != launch.block:
                carried.append(name)
        if index + 1 == len(unfused) or unfused[index + 1].block != launch.block:
            if launch.repeat > 1:
                last.update(((writer[name], name), index + 1) for name in carried if name in writer)
            carried = []
    return last
