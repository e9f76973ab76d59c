"""The kinds of op that users can list one by one, and how each finds its inputs."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, get_args, get_type_hints

from ..errors import SandboxError
from ..limits import MAX_CHIPS, MAX_LOOKUPS, MAX_TABLE_ROWS, MAX_TENSOR_ELEMENTS
from ..units import quote
from .builder import Builder, ceil_div, part
from .kernels import PADDING, SKEW, check_heads, convolution
from .ops import Attention, Collective, Gather, Table, Tensor, Vector
from .parameters import Parameter
from .vector_costs import VECTOR_COSTS
from .workload import Params

REQUIRED = -1  # as a field's default
_FRESH = "input"  # among an op's inputs: a new tensor from main memory


class Wiring:
    """Adds ops in order. Unless it names its inputs, an op reads the latest result if that is the right
    size, and otherwise an input of its own."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.results: dict[str, Tensor] = {}
        self.latest: Tensor | None = None
        self.name = ""
        self.named: list[Tensor | None] | None = None

    def add(self, name: str, fields: Params, inputs: list[str] | None) -> None:
        kind = KINDS[fields["kind"]]
        if len(inputs or ()) > kind.inputs:
            raise SandboxError(f"this {fields['kind']} takes at most {kind.inputs} inputs")
        for source in inputs or ():
            if source != _FRESH and source not in self.results:
                raise SandboxError(
                    f'inputs names {quote(source)}, which is neither an earlier op nor "{_FRESH}"'
                )
        self.named = None if inputs is None else [self.results.get(source) for source in inputs]
        self.name = self.builder.unused(name)
        self.builder.set_types(fields)
        self.latest = self.results[name] = self.results[self.name] = kind.add(self, fields)

    def given(self, position: int) -> Tensor | None:
        return self.named[position] if self.named and position < len(self.named) else None

    def input(self, position: int, elements: int) -> Tensor:
        source = self.given(position)
        if self.named is None and position == 0 and self.latest and self.latest.elements == elements:
            source = self.latest
        if source:
            return part(source, min(source.elements, elements))
        return self.builder.held(f"{self.name}.input{position + 1}", elements, "input")

    def elements(self, fields: Params) -> int:
        source = self.latest if self.named is None else self.given(0)
        if not (fields["elements"] or source):
            raise SandboxError(
                f"this {fields['kind']} needs elements, since no earlier result gives it a size"
            )
        return source.elements if source and not fields["elements"] else int(fields["elements"])

    def inputs(self, elements: int, usual: int) -> list[Tensor]:
        return [self.input(position, elements) for position in range(max(len(self.named or ()), usual))]


def _matmul(wiring: Wiring, fields: Params) -> Tensor:
    m, n, k, batch = fields["m"], fields["n"], fields["k"], fields["batch"]
    a = wiring.input(0, batch * m * k)
    if len(wiring.named or ()) == 2:
        b = wiring.input(1, batch * k * n)
    else:
        b = wiring.builder.weight(f"{wiring.name}.weight", batch * k * n)
    return wiring.builder.matmul(wiring.name, a, b, m, n, k, batch)


def _conv(wiring: Wiring, fields: Params) -> Tensor:
    shape = convolution(fields)
    return wiring.builder.conv(wiring.name, wiring.input(0, shape.in_pixels * shape.channels), shape)


def _attention(wiring: Wiring, fields: Params) -> Tensor:
    builder, name = wiring.builder, wiring.name
    batch, seq, heads, head_dim = fields["batch"], fields["seq"], fields["heads"], fields["head_dim"]
    queries, kv_heads, value_dim = (
        fields["queries"] or seq,
        fields["kv_heads"] or heads,
        fields["value_dim"] or head_dim,
    )
    check_heads(heads, kv_heads)
    if queries > seq and (fields["causal"] or fields["cache"]):
        raise SandboxError(
            f"queries ({queries}) must be at most seq ({seq}), unless causal and cache are false"
        )
    per_position = batch * kv_heads * (head_dim + value_dim)
    q_elements = batch * queries * heads * head_dim
    kv_elements = per_position * (queries if fields["cache"] else seq)
    packed = wiring.latest if wiring.named is None else wiring.given(0) if len(wiring.named) == 1 else None
    if packed and packed.elements == q_elements + kv_elements:
        q, kv = part(packed, q_elements), part(packed, kv_elements)
    else:
        q, kv = wiring.input(0, q_elements), wiring.input(1, kv_elements)
    new_kv = None
    if fields["cache"]:
        positions = min(seq, (fields["window"] or seq) + queries - 1)
        kv, new_kv = builder.held(f"{name}.cache", per_position * positions, "state", builder.kv_format), kv
    out = builder.activation(name, batch * queries * heads * value_dim)
    sizes = (batch, queries, seq, heads, kv_heads, head_dim, value_dim)
    builder.add(
        Attention(builder.op_name(name), q, kv, out, *sizes, fields["causal"], fields["window"], new_kv)
    )
    return out


def _embedding(wiring: Wiring, fields: Params) -> Tensor:
    builder, name, dim = wiring.builder, wiring.name, fields["dim"]
    table = Table(fields["rows"], fields["lookups"], fields["pooling"], fields["skew"])
    elements = ceil_div(table.lookups, table.pooling) * dim
    scatter = fields["scatter"]
    store = builder.held(
        f"{name}.table", table.rows * dim, "state" if scatter else "weight", builder.weight_format
    )
    pooled = wiring.input(0, elements) if scatter else builder.activation(name, elements)
    builder.add(Gather(builder.op_name(name), store, pooled, dim, (table,), scatter))
    return pooled


def _collective(wiring: Wiring, fields: Params) -> Tensor:
    builder, kind = wiring.builder, fields["kind"]
    chips = fields["chips"] or builder.chips
    source = wiring.input(0, wiring.elements(fields))
    if chips == 1:
        builder.warnings.append(f"{wiring.name} has only one chip, so it exchanges nothing; set chips.")
        return source
    sizes = {"all_gather": source.elements * chips, "reduce_scatter": ceil_div(source.elements, chips)}
    out = builder.activation(wiring.name, sizes.get(kind, source.elements))
    builder.add(Collective(builder.op_name(wiring.name), kind, source, out, chips))
    return out


def _named_vector(wiring: Wiring, fields: Params) -> Tensor:
    kind, elements = fields["kind"], wiring.elements(fields)
    reads = wiring.inputs(elements, 2 if kind in ("add", "multiply") else 1)
    return wiring.builder.vector(wiring.name, [kind], *reads, elements=elements)


def _pool(wiring: Wiring, fields: Params) -> Tensor:
    source = wiring.input(0, wiring.elements(fields))
    out = wiring.builder.activation(wiring.name, ceil_div(source.elements, fields["window"]))
    return wiring.builder.vector(wiring.name, ["reduce"], source, out=out)


def _vector(wiring: Wiring, fields: Params) -> Tensor:
    builder, elements = wiring.builder, wiring.elements(fields)
    reads, out = tuple(wiring.inputs(elements, 1)), builder.activation(wiring.name, elements)
    costs = (fields["alu_ops"], fields["exp_ops"], fields["pointwise"])
    builder.add(Vector(builder.op_name(wiring.name), reads, (out,), elements, *costs))
    return out


class Kind(NamedTuple):
    add: Callable[[Wiring, Params], Tensor]
    inputs: int  # the most that it can name
    fields: tuple[Parameter, ...]


def _sizes(**defaults: int) -> tuple[Parameter, ...]:
    """Fields whose default is 0 may be 0, which means that they follow from the others."""
    limits = {
        "elements": MAX_TENSOR_ELEMENTS,
        "rows": MAX_TABLE_ROWS,
        "lookups": MAX_LOOKUPS,
        "chips": MAX_CHIPS,
    }
    fields = [
        Parameter(name, "", "", "int", default, min(abs(default), 1)) for name, default in defaults.items()
    ]
    return tuple(replace(field, maximum=limits.get(field.name, field.maximum)) for field in fields)


def _flags(**defaults: bool) -> tuple[Parameter, ...]:
    return tuple(Parameter(name, "", "", "bool", default) for name, default in defaults.items())


_ELEMENTS = _sizes(elements=0)
_COSTS = (
    Parameter("alu_ops", "", "", "float", 1.0, 0, 1e6),
    Parameter("exp_ops", "", "", "float", 0.0, 0, 1e6),
)
_MATMUL = Kind(_matmul, 2, _sizes(m=REQUIRED, n=REQUIRED, k=REQUIRED, batch=1))
KINDS = {
    "matmul": _MATMUL,
    "gemm": _MATMUL,
    "conv": Kind(
        _conv,
        1,
        (
            *_sizes(height=REQUIRED, width=REQUIRED, channels=REQUIRED, filters=REQUIRED, kernel=REQUIRED),
            *_sizes(batch=1, stride=1, groups=1, dilation=1, kernel_width=0),
            PADDING,
        ),
    ),
    "attention": Kind(
        _attention,
        2,
        _sizes(
            seq=REQUIRED,
            heads=REQUIRED,
            head_dim=REQUIRED,
            batch=1,
            queries=0,
            kv_heads=0,
            value_dim=0,
            window=0,
        )
        + _flags(causal=True, cache=False),
    ),
    "embedding": Kind(
        _embedding,
        1,
        (*_sizes(rows=REQUIRED, dim=REQUIRED, lookups=REQUIRED, pooling=1), SKEW, *_flags(scatter=False)),
    ),
    "pool": Kind(_pool, 1, _sizes(elements=0, window=REQUIRED)),
    "vector": Kind(_vector, 8, _ELEMENTS + _COSTS + _flags(pointwise=True)),
    **dict.fromkeys(VECTOR_COSTS, Kind(_named_vector, 8, _ELEMENTS)),
    **dict.fromkeys(
        get_args(get_type_hints(Collective)["kind"]), Kind(_collective, 1, _sizes(elements=0, chips=0))
    ),
}
