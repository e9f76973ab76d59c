"""Turns a forward pass into a training step: the loss, the backward pass and the optimizer."""

from collections import Counter
from dataclasses import replace

from .builder import Builder, Draft, part, with_tensors
from .ops import Attention, Collective, Gather, Matmul, Op, Tensor, Vector

# Adam with fp32 master weights keeps three numbers per parameter (Rajbhandari et al., "ZeRO", 2020).
_OPTIMIZER_STATES = 3
_ADAM_ALU_OPS = 10.0  # two moments, their corrections and the update; the root goes to the exponential pipe


def add_training(builder: Builder) -> None:
    """Extends the forward pass in `builder`. Nothing is recomputed: what the gradients need is saved."""
    forward = list(builder.drafts)
    results = [tensor for draft in forward for tensor in draft.held.values() if tensor.role == "output"]
    backward = _Backward(builder, forward)
    builder.block("loss")
    for result in results:
        builder.vector("loss", ["softmax"], backward.saved(result), out=backward.gradient(result))
        backward.live.add(result.name)
    for draft in reversed(forward):
        builder.block(f"{draft.name}.back", draft.repeat)
        for op in reversed(draft.ops):
            backward.differentiate(op)
    for draft in forward:
        backward.rewrite(draft)
    _optimize(builder, forward, backward.trained)


def _as_state(tensor: Tensor) -> Tensor:
    return Tensor(tensor.name, tensor.elements, tensor.dtype, "state")


class _Backward:
    def __init__(self, builder: Builder, forward: list[Draft]) -> None:
        self.builder = builder
        writers = Counter(t.name for draft in forward for op in draft.ops for t in op.writes)
        self.overwritten = {name for name, times in writers.items() if times > 1}
        self.kept: set[str] = set()  # activations that are saved where they are made
        self.copies: dict[
            str, list[tuple[Tensor, Tensor]]
        ] = {}  # by op: overwritten inputs, and their copies
        self.live: set[str] = set()  # tensors whose gradient has been begun
        self.trained: set[str] = set()

    def gradient(self, tensor: Tensor) -> Tensor:
        if tensor.role == "weight":
            self.trained.add(tensor.name)
            return Tensor(f"d.{tensor.name}", tensor.elements, self.builder.dtype, "state")
        return Tensor(f"d.{tensor.name}", tensor.elements, self.builder.dtype)

    def saved(self, tensor: Tensor, reader: Op | None = None) -> Tensor:
        """`tensor` as the backward pass finds it."""
        if tensor.role == "input":
            return tensor
        if reader and tensor.name in self.overwritten:
            copy = Tensor(f"{reader.name}.{tensor.name}", tensor.elements, tensor.dtype, "state")
            self.copies.setdefault(reader.name, []).append((tensor, copy))
            return copy
        self.kept.add(tensor.name)
        return _as_state(tensor)

    def differentiate(self, op: Op) -> None:
        builder = self.builder
        if isinstance(op, Matmul):
            self._matmul(op)
        elif isinstance(op, Vector):
            self._vector(op)
        elif isinstance(op, Attention):
            self._attention(op)
        elif isinstance(op, Collective):
            name = builder.op_name(f"{op.name}.back")
            builder.add(replace(op, name=name, source=self.gradient(op.out), out=self.gradient(op.source)))
        elif isinstance(op, Gather):  # tables are updated in place, by plain gradient descent
            name = builder.op_name(f"{op.name}.back")
            builder.add(Gather(name, _as_state(op.store), self.gradient(op.pooled), op.dim, op.tables, True))
        self.live -= {tensor.name for tensor in op.writes}
        self.live |= {tensor.name for tensor in op.reads}

    def _matmul(self, op: Matmul) -> None:
        builder, d_out = self.builder, self.gradient(op.out)
        taps = builder.taps.get(op.name, 1)  # a convolution's input gradient is itself a convolution
        a, b = self.saved(op.a, op), self.saved(op.b, op)
        name = builder.op_name(f"{op.name}.dw")
        builder.add(Matmul(name, a, d_out, self.gradient(op.b), op.k, op.n, op.m, op.batch))
        name = builder.op_name(f"{op.name}.dx")
        builder.add(Matmul(name, d_out, b, self.gradient(op.a), op.m, op.k // taps, op.n * taps, op.batch))

    def _attention(self, op: Attention) -> None:
        together = op.q.name == op.kv.name
        d_q = self.gradient(part(op.q, op.q.elements + together * op.kv.elements))
        self.saved(op.q)
        name = self.builder.op_name(f"{op.name}.back")
        self.builder.add(
            replace(op, name=name, q=self.gradient(op.out), kv=self.saved(op.kv), out=d_q, backward=True)
        )
        if not together:  # an op has one result, so the keys' and values' gradient is written separately
            self.builder.vector(
                f"{op.name}.dkv", ["move"], d_q, elements=op.kv.elements, out=self.gradient(op.kv)
            )

    def _vector(self, op: Vector) -> None:
        written = {tensor.name for tensor in op.writes}
        inputs = [tensor for tensor in op.reads if tensor.name not in written and tensor.role != "input"]
        reads = [self.gradient(tensor) for tensor in op.writes]
        reads += [self.gradient(t) for t in inputs if t.name in self.live and t.role != "weight"]
        nonlinear = op.name in self.builder.nonlinear
        if nonlinear:
            reads += [self.saved(tensor, op) for tensor in inputs]
        if inputs:
            writes = tuple(self.gradient(tensor) for tensor in inputs)
            name = self.builder.op_name(f"{op.name}.back")
            alu_ops = op.alu_ops * (2 if nonlinear else 1)
            self.builder.add(
                Vector(name, tuple(reads), writes, op.elements, alu_ops, op.exp_ops, op.pointwise)
            )

    def rewrite(self, draft: Draft) -> None:
        """Makes the forward pass keep what the backward pass reads. Its weights now change, too."""

        def kept(tensor: Tensor) -> Tensor:
            return _as_state(tensor) if tensor.role == "weight" or tensor.name in self.kept else tensor

        ops: list[Op] = []
        for op in draft.ops:
            copies = self.copies.get(op.name, [])
            draft.held |= {copy.name: copy for _, copy in copies}
            draft.held |= {t.name: _as_state(t) for t in op.writes if t.name in self.kept}
            op = with_tensors(op, kept)
            if isinstance(op, Vector):
                op = replace(op, writes=op.writes + tuple(copy for _, copy in copies))
            else:
                for original, copy in copies:
                    name = self.builder.op_name(f"{op.name}.save")
                    ops.append(Vector(name, (original,), (copy,), copy.elements, pointwise=False))
            ops.append(op)
        draft.ops = ops


def _optimize(builder: Builder, forward: list[Draft], trained: set[str]) -> None:
    waiting = set(trained)
    for draft in forward:
        weights = [_as_state(tensor) for name, tensor in draft.held.items() if name in waiting]
        if not weights:
            continue
        waiting -= draft.held.keys()
        builder.block(f"{draft.name}.update", draft.repeat)
        gradients = [builder.held(f"d.{weight.name}", weight.elements, "state") for weight in weights]
        elements = sum(weight.elements for weight in weights)
        moments = builder.held(f"{draft.name}.moments", _OPTIMIZER_STATES * elements, "state", "fp32")
        name = builder.op_name(f"{draft.name}.adam")
        builder.add(Vector(name, (*gradients, moments), (*weights, moments), elements, _ADAM_ALU_OPS, 1.0))
