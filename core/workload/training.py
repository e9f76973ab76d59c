"""Turns a forward pass into a training step: the loss, the backward pass and the optimizer."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..dtypes import ELEMENT_BYTES, DType
from .builder import part, with_tensors
from .memory import MOMENTS, Section, holdings_of, memory_use, working_bytes
from .ops import Attention, Block, Collective, Gather, Graph, Matmul, Op, Tensor, Vector
from .splits import Recompute
from .vector_costs import VECTOR_COSTS

_ADAM_ALU_OPS = 10.0  # two moments, their corrections and the update; the root goes to the exponential pipe
_TRANSPOSED = {"all_gather": "reduce_scatter", "reduce_scatter": "all_gather"}


def with_training(graph: Graph, copies: int = 1) -> Graph:
    """One step on one of `copies` chips that have the same trained weights. Nothing is recomputed."""
    sections = [_summing(section, copies) for section in differentiated(graph.blocks)]
    updates = (update_block(section.forward, section.gradients) for section in sections if section.gradients)
    blocks = (
        *(section.forward for section in sections),
        *(section.backward for section in reversed(sections) if section.backward),
        *updates,
    )
    memory = memory_use(holdings_of(sections), working_bytes(blocks), trains=True)
    return replace(graph, blocks=blocks, footprint_bytes=memory.total_bytes)


def _summing(section: Section, copies: int) -> Section:
    """The copies add up a block's gradients at the end of its backward pass."""
    backward, gradients = section.backward, section.gradients
    if copies == 1 or backward is None or not gradients:
        return section
    name = f"{backward.name}.all_reduce"
    whole = replace(gradients[0], elements=sum(gradient.elements for gradient in gradients))
    exchange = Collective(name, "all_reduce", whole, replace(whole, name=name), copies, degree="data")
    return section._replace(backward=replace(backward, ops=(*backward.ops, exchange)))


def differentiated(blocks: Sequence[Block], recompute: Recompute = "none") -> list[Section]:
    """Each block with its backward pass, and then the loss."""
    results = [tensor for block in blocks for tensor in block.held if tensor.role == "output"]
    backward = _Backward(blocks, results[0].dtype)
    loss = Block("loss", tuple(backward.loss(result, number) for number, result in enumerate(results)))
    backs = [backward.block(block) for block in reversed(blocks)][::-1]
    sections, waiting = [], set(backward.trained)
    for block, back in zip(blocks, backs, strict=True):
        gradients = tuple(backward.gradient(tensor) for tensor in block.held if tensor.name in waiting)
        waiting -= {tensor.name for tensor in block.held}
        section = Section(backward.keeping(block), back if back.ops else None, gradients)
        sections.append(_recomputing(section, block, recompute) if block.layers else section)
    return [*sections, Section(loss)]


def update_block(forward: Block, gradients: Iterable[Tensor]) -> Block:
    """Adam, on the weights of `forward` that have these gradients, or these parts of them."""
    held, gradients = {f"d.{tensor.name}": tensor for tensor in forward.held}, tuple(gradients)
    weights = [part(_as_state(held[gradient.name]), gradient.elements) for gradient in gradients]
    elements = sum(weight.elements for weight in weights)
    moments = Tensor(f"{forward.name}.moments", MOMENTS * elements, "fp32", "state")
    reads, writes = (*gradients, moments), (*weights, moments)
    adam = Vector(f"{forward.name}.adam", reads, writes, elements, _ADAM_ALU_OPS, 1.0)
    return Block(f"{forward.name}.update", (adam,), forward.repeat // forward.passes, phase="update")


def _as_state(tensor: Tensor) -> Tensor:
    return replace(tensor, role="state")


def _recomputing(section: Section, plain: Block, recompute: Recompute) -> Section:
    """What is computed again needs room in only one layer at a time, and its inputs are kept instead."""
    forward = section.forward
    again = [op for op in forward.ops if recompute == "full" or isinstance(op, Attention)]
    if recompute == "none" or not again:
        return section
    remade = {tensor.name for op in again for tensor in op.writes}
    remade |= {f"{op.name}.scores" for op in again}
    held = [
        replace(t, role="activation") if t.role == "state" and t.name in remade else t for t in forward.held
    ]
    if recompute == "full":
        held.append(replace(carried(plain), name=f"{plain.name}.input", role="state"))
    ops = tuple(replace(op, name=f"{op.name}.again") for op in again)
    recomputed = replace(
        forward, name=f"{forward.name}.again", ops=ops, recomputed=True, held=(), phase="backward"
    )
    return section._replace(forward=replace(forward, held=tuple(held)), recomputed=recomputed)


def carried(layer: Block) -> Tensor:
    """The activation that a layer takes from the one before it."""
    return next(tensor for op in layer.ops for tensor in op.reads if tensor.role == "activation")


@dataclass
class _Backward:
    forward: Sequence[Block]
    dtype: DType  # of the gradients

    def __post_init__(self) -> None:
        ops = [op for block in self.forward for op in block.ops]
        writers = Counter(tensor.name for op in ops for tensor in op.writes)
        self.overwritten = {name for name, times in writers.items() if times > 1}
        self.gathers = {
            op.out.name: op for op in ops if isinstance(op, Collective) and op.kind == "all_gather"
        }
        self.kept: set[str] = set()  # activations that are saved where they are made
        self.copies: dict[str, list[tuple[Tensor, Tensor]]] = {}  # by op: overwritten inputs and their copies
        self.live: set[str] = set()  # tensors whose gradient has been begun
        self.trained: set[str] = set()

    def gradient(self, tensor: Tensor) -> Tensor:
        if tensor.role == "weight":
            self.trained.add(tensor.name)
            return Tensor(f"d.{tensor.name}", tensor.elements, self.dtype, "state")
        return Tensor(f"d.{tensor.name}", tensor.elements, self.dtype)

    def saved(self, tensor: Tensor, reader: Op | None = None) -> Tensor:
        """`tensor` as the backward pass finds it."""
        if tensor.role == "input":
            return tensor
        if reader and tensor.name in self.overwritten:
            copy = replace(tensor, name=f"{reader.name}.{tensor.name}", role="state")
            self.copies.setdefault(reader.name, []).append((tensor, copy))
            return copy
        self.kept.add(tensor.name)
        return _as_state(tensor)

    def loss(self, result: Tensor, number: int) -> Vector:
        self.live.add(result.name)
        cost, name = VECTOR_COSTS["softmax"], f"loss.{number + 1}" if number else "loss"
        reads, writes = (self.saved(result),), (self.gradient(result),)
        return Vector(name, reads, writes, result.elements, cost.alu_ops, cost.exp_ops, cost.pointwise)

    def block(self, forward: Block) -> Block:
        is_divided = any(isinstance(op, Collective) for op in forward.ops)
        ops: list[Op] = []
        postponed: list[Op] = []  # gradients of weights, to run while chips sum those of the inputs
        for op in reversed(forward.ops):
            made = self._differentiate(op)
            if is_divided and isinstance(op, Matmul) and op.cut and op.cut.size == "n" and not op.routing:
                postponed += [each for each in made if each.name == f"{op.name}.dw"]
            ops += [each for each in made if each not in postponed]
            if isinstance(op, Collective):
                ops, postponed = ops + postponed, []
            self.live -= {tensor.name for tensor in op.writes}
            self.live |= {tensor.name for tensor in op.reads}
        return replace(
            forward, name=f"{forward.name}.back", ops=(*ops, *postponed), held=(), phase="backward"
        )

    def _differentiate(self, op: Op) -> list[Op]:
        name = f"{op.name}.back"
        if isinstance(op, Matmul):
            return self._matmul(op)
        if isinstance(op, Vector):
            return self._vector(op)
        if isinstance(op, Attention):
            return self._attention(op)
        if isinstance(op, Gather):  # tables are updated in place, by plain gradient descent
            return [Gather(name, _as_state(op.store), self.gradient(op.pooled), op.dim, op.tables, True)]
        kind = _TRANSPOSED.get(op.kind, op.kind)
        return [replace(op, name=name, kind=kind, source=self.gradient(op.out), out=self.gradient(op.source))]  # type: ignore[arg-type]

    def _matmul(self, op: Matmul) -> list[Op]:
        before: list[Op] = []
        d_out = self.gradient(op.out)
        if ELEMENT_BYTES[op.a.dtype] < min(ELEMENT_BYTES[self.dtype], 2):
            narrow = replace(op.a, name=f"{d_out.name}.narrow", elements=d_out.elements, role="activation")
            work = (d_out.elements, VECTOR_COSTS["quantize"].alu_ops, 0.0, False)
            before.append(Vector(f"{op.name}.quantize_gradient", (d_out,), (narrow,), *work, quantizes=True))
            d_out = narrow
        if gather := self.gathers.get(op.a.name):  # each chip keeps its own tokens, and gathers them again
            a = replace(op.a, name=f"{op.name}.gathered")
            before.append(
                replace(gather, name=f"{op.name}.regather", source=self.saved(gather.source, gather), out=a)
            )
        else:
            a = self.saved(op.a, op)
        d_a, d_b, b = self.gradient(op.a), self.gradient(op.b), self.saved(op.b, op)
        # A convolution's input gradient is itself a convolution.
        dx = Matmul(
            f"{op.name}.dx", d_out, b, d_a, op.m, op.k // op.taps, op.n * op.taps, op.batch, useful=op.useful
        )
        dw = Matmul(f"{op.name}.dw", a, d_out, d_b, op.k, op.n, op.m, op.batch, useful=op.useful)
        return [*before, dx, dw] if gather else [*before, dw, dx]

    def _attention(self, op: Attention) -> list[Op]:
        together = op.q.name == op.kv.name
        d_q = self.gradient(part(op.q, op.q.elements + together * op.kv.elements))
        self.saved(op.q)
        d_out, kv = self.gradient(op.out), self.saved(op.kv)
        ops: list[Op] = [replace(op, name=f"{op.name}.back", q=d_out, kv=kv, out=d_q, backward=True)]
        if not together:  # an op has one result, so the keys' and values' gradient is written separately
            ops.append(
                Vector(f"{op.name}.dkv", (d_q,), (self.gradient(op.kv),), op.kv.elements, pointwise=False)
            )
        return ops

    def _vector(self, op: Vector) -> list[Op]:
        written = {tensor.name for tensor in op.writes}
        inputs = [tensor for tensor in op.reads if tensor.name not in written and tensor.role != "input"]
        if not inputs:
            return []
        reads = [self.gradient(tensor) for tensor in op.writes]
        reads += [self.gradient(t) for t in inputs if t.name in self.live and t.role != "weight"]
        if op.nonlinear:
            reads += [self.saved(tensor, op) for tensor in inputs]
        writes = tuple(self.gradient(tensor) for tensor in inputs)
        alu_ops = op.alu_ops * (2 if op.nonlinear else 1)
        return [
            Vector(f"{op.name}.back", tuple(reads), writes, op.elements, alu_ops, op.exp_ops, op.pointwise)
        ]

    def keeping(self, block: Block) -> Block:
        """The forward block, made to keep what the backward pass reads. Its weights now change, too."""

        def kept(tensor: Tensor) -> Tensor:
            return _as_state(tensor) if tensor.role == "weight" or tensor.name in self.kept else tensor

        ops: list[Op] = []
        held = {tensor.name: tensor for tensor in block.held}
        for op in block.ops:
            copies = list(dict.fromkeys(self.copies.get(op.name, [])))
            saved = [copy for _, copy in copies] + [_as_state(t) for t in op.writes if t.name in self.kept]
            if isinstance(op, Attention) and not op.fused:
                scores = op.batch * op.heads * op.q_len * op.kv_len
                saved.append(Tensor(f"{op.name}.scores", scores, self.dtype, "state"))
            held |= {tensor.name: tensor for tensor in saved}
            op = with_tensors(op, kept)
            if isinstance(op, Vector):
                op = replace(op, writes=op.writes + tuple(copy for _, copy in copies))
            else:
                ops += [
                    Vector(f"{copy.name}.save", (original,), (copy,), copy.elements, pointwise=False)
                    for original, copy in copies
                ]
            ops.append(op)
        return replace(block, ops=tuple(ops), held=tuple(held.values()))
