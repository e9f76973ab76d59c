"""Turns a graph's ops into the ops that are launched: padded to buckets, and fused or taken apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..workload.builder import part
from ..workload.ops import Attention, Block, Gather, Graph, Matmul, Op, Tensor, Vector
from .tiling.records import EXTRA, OUT, A, B

_UNFUSED_SOFTMAX_ALU_OPS = 5.0  # mask, maximum, subtract, sum and scale
_HOSTS = (Matmul, Attention, Vector)  # that a pointwise op can be folded into

Operand = tuple[int, Tensor, float]  # its slot (A, B, EXTRA or OUT), the tensor, and its bytes


@dataclass(slots=True)
class Launch:
    """An op as the chip runs it. `op` has the padded sizes; `flops` counts only useful work."""

    op: Op
    block: int  # its number in the graph
    flops: float
    operands: list[Operand]  # those that it reads come first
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
                result.append(_launch(write, number, 0.0))
                result[-1].cache_writes = write.elements
            if isinstance(op, Attention) and not (fusion and op.fused):
                result += [_launch(piece, number, share) for piece, share in _unfused(op, useful)]
            else:
                result.append(_launch(op, number, useful))
    return _fused(result, graph.blocks) if fusion else result


def _launch(op: Op, block: int, flops: float) -> Launch:
    operands = [(slot, tensor, tensor.size_bytes) for slot, tensor in _operands(op) if tensor.elements]
    launch = Launch(op, block, flops, operands)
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
        return [(EXTRA, op.q), (B, old), (B, op.new_kv), (OUT, op.out)]  # the new are read where they lie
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


def _fused(unfused: list[Launch], blocks: Sequence[Block]) -> list[Launch]:
    """Folds each pointwise op into the op before it, if it reads that op's result."""
    result: list[Launch] = []
    last_reads = _last_reads(unfused, blocks)
    needed_until: dict[str, int] = {}
    for index, launch in enumerate(unfused):
        op = launch.op
        for tensor in op.writes:
            needed_until[tensor.name] = last_reads.get((index, tensor.name), 0)
        if type(op) is Vector and op.pointwise and result and _can_host(result[-1], launch):
            _fold(result[-1], launch, needed_until, index)
        else:
            result.append(launch)
    return result


def _can_host(host: Launch, launch: Launch) -> bool:
    made = [tensor.name for slot, tensor, _ in host.operands if slot == OUT]
    feeds = any(tensor.name in made for tensor in launch.op.reads)
    return feeds and host.block == launch.block and type(host.op) in _HOSTS


def _fold(host: Launch, launch: Launch, needed_until: dict[str, int], index: int) -> None:
    """Of the host's results, activations that no op after `index` needs never leave the core."""
    reads = [operand for operand in host.operands if operand[0] != OUT]
    held = {tensor.name for slot, tensor, _ in host.operands if slot >= EXTRA or type(host.op) is Vector}
    reads += [
        (EXTRA, each, size) for slot, each, size in launch.operands if slot != OUT and each.name not in held
    ]
    kept, written = [], {operand[1].name: operand for operand in launch.operands if operand[0] == OUT}
    for operand in host.operands:
        slot, tensor, size_bytes = operand
        if slot == OUT and tensor.name in written:
            if size_bytes > written[tensor.name][2]:
                written[tensor.name] = operand
        elif slot == OUT and (tensor.role != "activation" or needed_until.get(tensor.name, 0) > index):
            kept.append(operand)
    host.operands = [*reads, *kept, *written.values()]
    host.alu_ops += launch.alu_ops
    host.exp_ops += launch.exp_ops
    host.cache_writes += launch.cache_writes
    host.quantized += launch.quantized
    host.fused.append(launch.op.name)


def _last_reads(unfused: list[Launch], blocks: Sequence[Block]) -> dict[tuple[int, str], int]:
    """For each op's index and each tensor that it writes, the last op that reads that value."""
    last: dict[tuple[int, str], int] = {}
    writer: dict[str, int] = {}
    carried: list[str] = []  # read by this block before it writes them, so read again by its next repeat
    first = 0  # of the block's ops
    for index, launch in enumerate(unfused):
        for slot, tensor, _ in launch.operands:
            name = tensor.name
            if slot == OUT:
                writer[name] = index
                continue
            if (written_by := writer.get(name, -1)) < first:
                carried.append(name)
            last[written_by, name] = index
        if index + 1 == len(unfused) or unfused[index + 1].block != launch.block:
            for name in carried if blocks[launch.block].repeat > 1 else ():
                last[writer.get(name, -1), name] = index + 1
            first, carried = index + 1, []
    return last
