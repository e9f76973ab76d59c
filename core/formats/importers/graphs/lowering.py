"""Turns a program's steps into ops. Views are free, and what depends only on constants is done beforehand."""

from dataclasses import replace
from typing import NamedTuple

from ....dtypes import ELEMENT_BYTES, FORMATS, DType, Format
from ....errors import SandboxError
from ....limits import MAX_LOOKUPS, MAX_TABLE_ROWS
from ....workload.builder import Builder, part, printable
from ....workload.ops import Attention, Gather, Graph, Matmul, Role, Table, Tensor
from ....workload.workload import Params, Progress
from .products import grouped
from .program import Attend, Lookup, Loop, Product, Program, Step, Unknown, Update, Value, VectorWork, View

_NAME_LENGTH = 48


class Types(NamedTuple):
    """What replaces the program's own types, if anything. `wide` is for unquantised activations."""

    wide: DType
    activations: Format | None
    weights: Format | None


class Lowering:
    def __init__(self, program: Program, params: Params, types: Types) -> None:
        self.program, self.types = program, types
        self.builder = Builder(params)
        self.tensors: dict[Value, Tensor] = {}  # those of role "weight" are all that is constant
        self.sizes: dict[str, int] = {}  # the whole elements of each weight
        self.scales: set[str] = set()  # weights that are counted as part of others
        self.experts: dict[Value, int] = {}  # matrices that rows have picked from among so many
        self.weights = {value: None for value in program.stored if value.role == "weight"}
        self.held: dict[str, Tensor] = {}
        self.loop: Loop | None = None
        self.name = ""  # of the op that is being made

    def run(self, progress: Progress) -> Graph:
        for index, step in enumerate(self.program.steps):
            if index % 256 == 0:
                progress(index / len(self.program.steps))
            self._lower(step)
        return self._finish()

    def _lower(self, step: Step) -> None:
        work, reads = step.work, [self._tensor(value) for value in step.inputs]
        if isinstance(work, View):
            self._view(step, work, reads)
            return
        made, self.name = None, self.builder.unused(_short(step.name))
        if isinstance(work, Unknown) or not (step.outputs[0].elements and step.loop.trips):
            pass
        elif isinstance(work, Product | Attend):
            if all(tensor.elements for tensor in reads):
                made = self._product(step, work) if isinstance(work, Product) else self._attend(step, work)
        elif all(tensor.role == "weight" or not tensor.elements for tensor in reads):
            made = self._folded(step, reads)
        elif isinstance(work, VectorWork):
            made = self._vector(step, work.costs, reads, self._result(step), work.elements)
        elif isinstance(work, Lookup):
            made = self._lookup(step, work, reads)
        else:
            made = self._update(step, work, reads)
        for value in step.outputs:
            # What an op that is left out would have made arrives from main memory instead.
            self.tensors[value] = (
                _at_most(made, value.elements) if made else self._new(step.name, value, "input")
            )

    def _new(self, name: str, value: Value, role: Role) -> Tensor:
        element, types = value.element, self.types
        if role == "weight":
            form = types.weights or FORMATS[element.dtype or types.wide]
        else:
            form = (
                types.activations
                or FORMATS[element.dtype if element.dtype and element.is_narrow else types.wide]
            )
        if role != "activation":
            name = f"{printable(_short(name))}.{role}"
            name = name if name not in self.sizes else f"{name}.{len(self.sizes)}"
            self.sizes[name] = value.elements
        return Tensor(name, value.elements, form.dtype, role, form.scale_bytes, scale_block=form.scale_block)

    def _tensor(self, value: Value) -> Tensor:
        if value not in self.tensors:
            role = "weight" if value.role == "constant" else value.role
            self.tensors[value] = tensor = self._new(
                value.name.removesuffix(".weight") or "constant", value, role
            )
            if role != "weight":
                self.held[tensor.name] = tensor
        return self.tensors[value]

    def _result(self, step: Step) -> Tensor:
        """A loop hands a result to its next trip by writing the activation that it began by reading."""
        result = self._new(self.name, step.outputs[0], "activation")
        start = self.tensors.get(self.program.carried.get(step.outputs[0], step.outputs[0]))
        return replace(result, name=start.name) if start and start.role == "activation" else result

    def _view(self, step: Step, view: View, reads: list[Tensor]) -> None:
        source = reads[0]
        if source.role == "weight" and view.how == "carry" and step.inputs[0].root.role != "weight":
            if step.outputs[0].elements > 1 or step.outputs[0].element.kind == "float":
                source = self._new(step.name, step.outputs[0], "state")  # it only starts as a constant
        elif source.role == "weight":
            source = self._with_scales(source, reads[1:], step.outputs[0])
        for value in step.outputs:
            self.tensors[value] = (part if view.how == "stack" else _at_most)(source, value.elements)
            if step.inputs[0] in self.experts:
                self.experts[value] = self.experts[step.inputs[0]]

    def _with_scales(self, weight: Tensor, scales: list[Tensor], result: Value) -> Tensor:
        """A weight is read in the narrowest type that it passes through, together with its scales."""
        dtype = result.element.dtype
        if ELEMENT_BYTES[weight.dtype] < 2 or self.types.weights:
            scales = [scale for scale in scales if scale.role == "weight" and scale.name != weight.name]
            self.scales.update(scale.name for scale in scales)
            if scales and weight.elements and not self.types.weights:
                added = sum(scale.size_bytes for scale in scales) / weight.elements
                return replace(weight, scale_bytes=weight.scale_bytes + added)
        elif dtype and ELEMENT_BYTES[dtype] < ELEMENT_BYTES[weight.dtype]:
            return replace(weight, dtype=dtype)
        return weight

    def _folded(self, step: Step, reads: list[Tensor]) -> Tensor:
        result = step.outputs[0]
        largest = max(reads, key=lambda tensor: tensor.elements, default=None)
        if largest and largest.elements >= result.elements:
            if isinstance(step.work, VectorWork) and step.inputs[reads.index(largest)].root.element.is_narrow:
                return self._with_scales(largest, reads, result)
            return self._with_scales(largest, [], result)
        made = self._new(step.name, result, "weight")
        if not largest or largest.elements <= 1:
            return part(made, 1)  # a fill or a count, which needs no memory
        return replace(made, dtype=largest.dtype, scale_bytes=largest.scale_bytes)

    def _begin(self, step: Step, *reads: Tensor) -> list[Tensor]:
        """Opens the step's block, and gives `reads` as its ops must name them."""
        if step.loop is not self.loop:
            self.loop = step.loop
            self.builder.block(step.loop.name[-_NAME_LENGTH:], step.loop.trips)
        # Each repeat has weights and state of its own, so what all the trips read whole must be an input.
        return [
            replace(tensor, name=f"{tensor.name}.shared", role="input")
            if step.loop.trips > 1 and tensor.role == "weight" and tensor.elements >= self.sizes[tensor.name]
            else tensor
            for tensor in reads
        ]

    def _vector(
        self,
        step: Step,
        costs: tuple[str, ...],
        reads: list[Tensor],
        out: Tensor,
        elements: int = 0,
        name: str = "",
    ) -> Tensor:
        # A constant of one element is part of the instruction.
        needed = [tensor for tensor in dict.fromkeys(reads) if tensor.elements > (tensor.role == "weight")]
        name, needed = name or self.name, self._begin(step, *needed)
        return self.builder.vector(name, costs, *needed, elements=elements or out.elements, out=out)

    def _product(self, step: Step, work: Product) -> Tensor:
        (first, a), (second, b) = ((value, self._operand(value, step)) for value in step.inputs)
        if work.taps == 1 and a.role == "weight" and b.role != "weight":
            a, b, second, work = b, a, first, work._replace(m=work.n, n=work.m)
        if second in self.experts:
            work = grouped(work.batch * work.m, work.n, work.k, self.experts[second])
        elif work.taps == 1 and b.elements == work.k * work.n:  # broadcast over the batch
            work = work._replace(m=work.batch * work.m, batch=1)
        m, n, k, batch, taps, useful = work
        # A stride wider than the window skips pixels, and experts that no row chose are not read.
        a, b = self._begin(step, _at_most(a, batch * m * k), _at_most(b, batch * k * n))
        out = self._result(step)
        self.builder.add(
            Matmul(self.builder.op_name(self.name), a, b, out, m, n, k, batch, taps=taps, useful=useful)
        )
        return out

    def _operand(self, value: Value, step: Step) -> Tensor:
        """A constant that multiplies data is a weight, even if it was written as a fill."""
        tensor, root = self.tensors[value], value.root
        if tensor.role != "weight" or root.role == "weight" or (root.maker and tensor.elements > 1):
            return tensor
        if any(self.tensors[other].role != "weight" for other in step.inputs):
            whole = root if root.elements > 1 else value
            self.weights[whole] = None
            self.tensors[whole] = tensor = self._new(step.name, whole, "weight")
        return part(tensor, min(value.elements, self.sizes[tensor.name]))

    def _attend(self, step: Step, work: Attend) -> Tensor:
        q, keys, values = (self.tensors[value] for value in step.inputs)
        positions = (
            min(work.kv_len, work.q_len + work.window - 1) if work.window and work.causal else work.kv_len
        )
        elements = work.batch * positions * work.kv_heads * (work.head_dim + work.value_dim)
        if keys.name != values.name and "activation" in (keys.role, values.role):
            name = self.builder.unused(f"{self.name}.kv")
            joined = part(self._new(name, step.inputs[1], "activation"), elements)
            keys = self._vector(step, ("copy",), [keys, values], joined, name=name)
        q, kv = self._begin(step, q, part(keys, elements))
        out = self._result(step)
        self.builder.add(Attention(self.builder.op_name(self.name), q, kv, out, *work))
        return out

    def _lookup(self, step: Step, work: Lookup, reads: list[Tensor]) -> Tensor | None:
        table, result, store = step.inputs[0], step.outputs[0], reads[0]
        if not store.elements:
            return None
        if store.role == "weight" and len(table.shape) == 3 and result.shape[-2:] == table.shape[1:]:
            self.experts[result] = table.shape[0]
            return store
        out = self._result(step)
        if store.role == "weight" and len(table.shape) == 2 and result.shape[-1:] == table.shape[1:]:
            rows, dim = table.shape[0], table.elements // table.shape[0]
            lookups = result.elements // result.shape[-1] * work.pooling
            if rows <= MAX_TABLE_ROWS and lookups <= MAX_LOOKUPS and store.elements == table.elements:
                (store,) = self._begin(step, store)
                tables = (Table(rows, lookups, work.pooling),)
                self.builder.add(Gather(self.builder.op_name(self.name), store, out, dim, tables))
                return out
        return self._vector(
            step, ("move",), [_at_most(store, result.elements * work.pooling), *reads[1:]], out
        )

    def _update(self, step: Step, work: Update, reads: list[Tensor]) -> Tensor:
        """In place, unless it is a constant or an input that is written to."""
        whole, result = reads[0], step.outputs[0]
        written = min(step.inputs[1].elements, result.elements)
        if whole.role in ("weight", "input"):
            whole = self._result(step)
            if work.rebinds:
                self.tensors[result.root] = part(whole, result.root.elements)
        elif whole.role == "state" and step.loop.trips == 1:
            self.held[whole.name] = part(
                whole, max(result.elements, self.held.get(whole.name, whole).elements)
            )
        self._vector(step, ("move",), reads[1:], part(whole, max(written, 1)))
        return part(whole, result.elements)

    def _finish(self) -> Graph:
        builder, program = self.builder, self.program
        builder.warnings += [*_omissions(program), *program.warnings]
        if not builder.drafts:
            raise SandboxError(" ".join(["there is nothing to simulate.", *builder.warnings]))
        builder.mark_outputs({self.tensors[value].name for value in program.outputs if value in self.tensors})
        graph = builder.finish(_samples(program), "sample")
        parameters = [value for value in self.weights if self._tensor(value).name not in self.scales]
        if self.types.weights:
            weight_bytes = sum(part(self.tensors[value], value.elements).size_bytes for value in parameters)
        else:
            weight_bytes = sum(value.elements * value.element.bits for value in self.weights) / 8
        return replace(
            graph,
            footprint_bytes=graph.footprint_bytes
            + weight_bytes
            + sum(t.size_bytes for t in self.held.values()),
            parameter_count=sum(value.elements for value in parameters),
            weight_bytes=weight_bytes,
        )


def _short(name: str) -> str:
    return name.strip("/")[-_NAME_LENGTH:] or "op"


def _at_most(tensor: Tensor, elements: int) -> Tensor:
    return tensor if tensor.elements <= elements else part(tensor, elements)


def _samples(program: Program) -> int:
    return next((value.shape[0] for value in program.stored if value.role == "input" and value.shape), 1)


def _omissions(program: Program) -> list[str]:
    warnings = []
    if program.not_modelled:
        warnings.append(f"These ops are not modelled, and cost nothing: {_listed(program.not_modelled)}.")
    if program.misfits:
        warnings.append(
            "These ops are left out, because their shapes could not be worked out: "
            f"{_listed(program.misfits)}. The first is {printable(_short(program.first_misfit))!r}. "
            "Check the sizes of any dynamic dimensions."
        )
    return warnings


def _listed(counts: dict[str, int]) -> str:
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)[:20]
    listed = [f"{printable(kind[:_NAME_LENGTH])} ({counts[kind]})" for kind in commonest]
    return ", ".join(listed) + " and others" * (len(counts) > len(listed))
