"""Assembles ops into a graph, keeping names unique and counting what main memory must hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..dtypes import FORMATS, DType, Format
from ..errors import SandboxError
from ..limits import MAX_DIMENSION, MAX_OP_FLOPS, MAX_OPS, MAX_TENSOR_ELEMENTS
from .memory import working_bytes
from .ops import Attention, Block, Collective, Cut, Gather, Graph, Matmul, Op, Role, Tensor, Vector
from .parameters import Params
from .vector_costs import VECTOR_COSTS

_TENSOR_FIELDS: dict[type, tuple[str, ...]] = {
    Matmul: ("a", "b", "out"),
    Attention: ("q", "kv", "out", "new_kv"),
    Gather: ("store", "pooled"),
    Collective: ("source", "out"),
}
_DIMENSION_FIELDS: dict[type, tuple[str, ...]] = {
    Matmul: ("m", "n", "k", "batch"),
    Attention: ("batch", "q_len", "kv_len", "heads", "kv_heads", "head_dim", "value_dim"),
    Gather: ("dim",),
}


class Convolution(NamedTuple):
    """Pixels are counted over the whole batch, and `taps` is the size of the filter's window."""

    in_pixels: int
    out_pixels: int
    channels: int
    filters: int
    taps: int
    groups: int = 1


@dataclass
class Draft:
    """A block being written. `held` is the whole of each tensor that main memory keeps per repeat."""

    name: str
    repeat: int
    passes: int
    layers: int
    ops: list[Op]
    held: dict[str, Tensor]
    sums: list[str]

    def block(self) -> Block:
        block = Block(self.name, tuple(self.ops), self.repeat * self.passes, layers=self.layers)
        block.held, block.sums, block.passes = tuple(self.held.values()), tuple(self.sums), self.passes
        return block


class Builder:
    """Each method that adds an op returns its result, a tensor named after the op."""

    def __init__(self, params: Params) -> None:
        self.set_types(params)
        self.chips: int = params.get("chips", 1)
        self.prefix = ""  # starts the names of ops and tensors: another part of the model
        self.suffix = ""  # ends the names of ops alone: another pass over the same weights
        self.passes = 1  # how often the blocks that follow are run with the same weights
        self.varying = False
        self.drafts: list[Draft] = []
        self.warnings: list[str] = []
        self._uses: dict[str, int] = {}

    def set_types(self, params: Params) -> None:
        self.format = FORMATS[params["dtype"]]
        self.weight_format = FORMATS.get(params.get("weight_dtype", "auto"), self.format)
        self.kv_format = FORMATS.get(params.get("kv_dtype", "auto"), self.format)

    @property
    def dtype(self) -> DType:
        return self.format.dtype

    def block(self, name: str, repeat: int = 1, layers: int = 0) -> None:
        self.drafts.append(Draft(printable(name) + self.suffix, repeat, self.passes, layers, [], {}, []))

    def unused(self, name: str) -> str:
        """`name` without control characters, and numbered if an op has it already."""
        unique = name = printable(name)
        while unique in self._uses:
            self._uses[name] += 1
            unique = f"{name}.{self._uses[name]}"
        return unique

    def op_name(self, name: str) -> str:
        """Claims `name`, in full, for an op."""
        name = f"{self.prefix}{name}{self.suffix}"
        if name in self._uses or not name.isprintable():
            name = self.unused(name)
        self._uses[name] = 1
        return name

    def add(self, op: Op) -> None:
        for name in _DIMENSION_FIELDS.get(type(op), ()):
            if not 1 <= getattr(op, name) <= MAX_DIMENSION:
                raise _out_of_range(op, f"{name} =", getattr(op, name), MAX_DIMENSION)
        for tensor in op.reads + op.writes:
            if not 1 <= tensor.elements <= MAX_TENSOR_ELEMENTS:
                raise _out_of_range(op, "a tensor whose elements number", tensor.elements)
        if type(op) is Vector and not 1 <= op.elements <= MAX_TENSOR_ELEMENTS:
            raise _out_of_range(op, "elements =", op.elements)
        if op.flops > MAX_OP_FLOPS:
            raise _out_of_range(op, "FLOPs =", op.flops, MAX_OP_FLOPS)
        if len(self._uses) > MAX_OPS:
            raise SandboxError(f"there are more than {MAX_OPS:,} ops; give layers that are alike a repeat")
        self.drafts[-1].ops.append(op)

    def activation(self, name: str, elements: int, form: Format | None = None) -> Tensor:
        dtype, scale_bytes, scale_block = form or self.format
        return Tensor(self.prefix + name, elements, dtype, "activation", scale_bytes, False, scale_block)

    def held(
        self, name: str, elements: int, role: Role, form: Format | None = None, sparse: bool = False
    ) -> Tensor:
        """A tensor that has its own place in main memory."""
        dtype, scale_bytes, scale_block = form or self.format
        tensor = Tensor(self.prefix + name, elements, dtype, role, scale_bytes, sparse, scale_block)
        self.drafts[-1].held[tensor.name] = tensor
        return tensor

    def shared_weight(self, name: str, elements: int, form: Format) -> Tensor:
        """One that all parts of the model know by the same name."""
        weight = Tensor(name, elements, form.dtype, "weight", form.scale_bytes, False, form.scale_block)
        self.drafts[-1].held[name] = weight
        return weight

    def weight(self, name: str, elements: int) -> Tensor:
        return self.held(name, elements, "weight", self.weight_format)

    def matmul(
        self, name: str, a: Tensor, b: Tensor, m: int, n: int, k: int, batch: int = 1, cut: Cut | None = None
    ) -> Tensor:
        out = self.activation(name, batch * m * n)
        self.add(Matmul(self.op_name(name), a, b, out, m, n, k, batch, self.varying, 1, cut))
        return out

    def linear(self, name: str, x: Tensor, rows: int, outputs: int) -> Tensor:
        """A fully connected layer on the `rows` rows of `x`."""
        inputs = x.elements // rows
        return self.matmul(name, x, self.weight(f"{name}.weight", inputs * outputs), rows, outputs, inputs)

    def conv(self, name: str, x: Tensor, shape: Convolution, weight: Tensor | None = None) -> Tensor:
        if shape.channels % shape.groups or shape.filters % shape.groups:
            raise SandboxError(
                f"groups ({shape.groups}) must divide channels ({shape.channels}) "
                f"and filters ({shape.filters})"
            )
        depth = shape.taps * shape.channels // shape.groups
        # A stride wider than the window skips pixels.
        touched = min(shape.in_pixels, shape.out_pixels * shape.taps) * shape.channels
        weight = weight or self.weight(f"{name}.weight", depth * shape.filters)
        sizes = (shape.out_pixels, shape.filters // shape.groups, depth, shape.groups)
        out = self.activation(name, shape.out_pixels * shape.filters)
        self.add(Matmul(self.op_name(name), part(x, touched), weight, out, *sizes, self.varying, shape.taps))
        return out

    def vector(
        self,
        name: str,
        kinds: Sequence[str],
        *reads: Tensor,
        elements: int = 0,
        out: Tensor | None = None,
        routes: bool = False,
    ) -> Tensor:
        """One op that does each of `kinds` in turn, by default on every element of the first input."""
        elements = elements or reads[0].elements
        out = out or self.activation(name, elements)
        alu_ops = exp_ops = 0.0
        pointwise = linear = True
        for kind in kinds:
            cost = VECTOR_COSTS[kind]
            alu_ops += cost.alu_ops
            exp_ops += cost.exp_ops
            pointwise &= cost.pointwise
            linear &= cost.linear
        work = (alu_ops, exp_ops, pointwise, self.varying, not linear, routes)
        self.add(Vector(self.op_name(name), reads, (out,), elements, *work))
        return out

    def quantized(self, name: str, x: Tensor, form: Format, fusable: bool = False) -> Tensor:
        """`x` converted to `form`. A scale depends on a whole block or row, so this is a pass of its own,
        unless the op before it has just read the same rows."""
        out, alu_ops = self.activation(name, x.elements, form), VECTOR_COSTS["quantize"].alu_ops
        work = (x.elements, alu_ops, 0.0, fusable, self.varying)
        self.add(Vector(self.op_name(name), (x,), (out,), *work, quantizes=not fusable))
        return out

    def output(self, result: Tensor) -> None:
        """Makes `result`, which the latest op has just made, a final one."""
        result.role = "output"
        self.drafts[-1].held[result.name] = result

    def mark_outputs(self, names: set[str] | None = None) -> None:
        """Makes the activations in `names` final results, and also any that no op reads."""
        ops = [op for draft in self.drafts for op in draft.ops]
        unread = {t.name for op in ops for t in op.writes} - {t.name for op in ops for t in op.reads}
        final = unread | (names or set())

        def marked(tensor: Tensor) -> Tensor:
            is_final = tensor.name in final and tensor.role == "activation"
            return replace(tensor, role="output") if is_final else tensor

        for draft in self.drafts:
            for index, op in enumerate(draft.ops):
                if any(tensor.name in final for tensor in op.reads + op.writes):
                    draft.ops[index] = op = with_tensors(op, marked)
                    draft.held |= {tensor.name: tensor for tensor in op.writes if tensor.role == "output"}

    def finish(self, items: float = 0.0, item_name: str = "") -> Graph:
        sizes: dict[str, float] = {}
        weights: dict[str, int] = {}
        states: dict[str, float] = {}
        blocks: list[Block] = []
        idle: list[Block] = []
        for draft in self.drafts:
            if draft.repeat * draft.passes > MAX_DIMENSION:
                raise SandboxError(f"{draft.name} would be repeated more than {MAX_DIMENSION:,} times")
            (blocks if draft.ops else idle).append(draft.block())
            for name, tensor in draft.held.items():
                size_bytes = tensor.size_bytes * (draft.repeat if tensor.role in ("weight", "state") else 1)
                sizes[name] = max(sizes[name], size_bytes) if name in sizes else size_bytes
                if tensor.role == "weight":
                    weights[name] = draft.repeat * tensor.elements
                elif tensor.role == "state":
                    states[name] = sizes[name]
        return Graph(
            tuple(blocks), sum(sizes.values()) + working_bytes(blocks), items, item_name, self.chips,
            tuple(self.warnings), idle=tuple(idle), parameter_count=sum(weights.values()),
            weight_bytes=sum(sizes[name] for name in weights), state_bytes=sum(states.values()),
        )  # fmt: skip


def part(tensor: Tensor, elements: int) -> Tensor:
    """A slice of `tensor`."""
    name, dtype, role = tensor.name, tensor.dtype, tensor.role
    return Tensor(name, elements, dtype, role, tensor.scale_bytes, tensor.sparse, tensor.scale_block)


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def with_tensors(op: Op, change: Callable[[Tensor], Tensor]) -> Op:
    """`op` with `change` applied to each of its tensors."""
    if isinstance(op, Vector):
        return replace(op, reads=tuple(map(change, op.reads)), writes=tuple(map(change, op.writes)))
    changed: dict[str, Any] = {
        name: change(tensor) for name in _TENSOR_FIELDS[type(op)] if (tensor := getattr(op, name))
    }
    return replace(op, **changed)


def _out_of_range(op: Op, what: str, value: int, limit: int = MAX_TENSOR_ELEMENTS) -> SandboxError:
    size = f"{value:,}" if abs(value) < 10**30 else "over 1e30"
    return SandboxError(f"{op.name} would have {what} {size}; that must be from 1 to {limit:,}")
