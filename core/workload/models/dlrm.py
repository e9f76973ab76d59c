"""Recommendation models: embedding tables, low-rank cross layers (DCN-v2) and two perceptrons."""

from dataclasses import dataclass, replace

from ...errors import SandboxError
from ...limits import MAX_LOOKUPS, MAX_TABLE_ROWS
from ..builder import Builder, ceil_div
from ..kernels import SKEW
from ..ops import Collective, Gather, Graph, Table, Tensor
from ..parameters import CHIPS, DTYPE, INFERENCE_OR_TRAINING, WEIGHT_DTYPE, Parameter, count
from ..workload import Model, Params, Request


@dataclass(frozen=True)
class DlrmShape:
    rows: tuple[int, ...]  # of each table
    lookups: tuple[int, ...]  # in each table, per sample
    dim: int
    dense_features: int
    bottom: tuple[int, ...]  # widths of the layers
    top: tuple[int, ...]
    cross_layers: int = 0
    cross_rank: int = 512

    def __post_init__(self) -> None:
        if len(self.rows) != len(self.lookups):
            raise SandboxError(f"lookups needs one number for each of the {len(self.rows)} tables in rows")


def dlrm_model(shape: DlrmShape) -> Model:
    batch = count("batch", "Batch", "Samples processed together, over all chips.", 4096, main=True)
    scale = Parameter(
        "table_scale",
        "Table scale",
        "Multiplies the rows of every table.",
        "float",
        1.0,
        1e-6,
        1e3,
        main=True,
    )
    parameters = (INFERENCE_OR_TRAINING, batch, scale, SKEW, DTYPE, WEIGHT_DTYPE, CHIPS)
    return Model(parameters, _build, shape, trains=True)


def _build(shape: DlrmShape, params: Params, request: Request) -> Graph:
    """On several chips, each holds a slice of every table's rows and runs its share of the samples."""
    builder = Builder(params)
    samples = ceil_div(params["batch"], builder.chips)
    builder.block("embed")
    pooled = _look_up(builder, shape, params, samples)
    dense = builder.held("features", samples * shape.dense_features, "input")
    dense = _perceptron(builder, "bottom", dense, samples, shape.bottom, "relu")
    x = first = builder.vector("concat", ["move"], dense, pooled, elements=dense.elements + pooled.elements)
    width = x.elements // samples
    if shape.cross_layers:
        x = builder.vector("cross_input", ["copy"], first)
        builder.block("cross", shape.cross_layers)
        mixed = builder.linear(
            "cross_up", builder.linear("cross_down", x, samples, shape.cross_rank), samples, width
        )
        bias = builder.held("cross.bias", width, "weight")
        builder.vector("cross", ["add", "multiply", "add"], mixed, bias, first, x, out=x)
    builder.block("top")
    builder.output(_perceptron(builder, "top", x, samples, shape.top, "sigmoid"))
    graph = builder.finish(params["batch"], "sample")
    others_bytes = (builder.chips - 1) * builder.drafts[0].held["tables"].size_bytes
    return replace(graph, weight_bytes=graph.weight_bytes + others_bytes)


def _look_up(builder: Builder, shape: DlrmShape, params: Params, samples: int) -> Tensor:
    scale = params["table_scale"] / builder.chips
    tables = tuple(
        Table(max(round(rows * scale), 1), samples * pooling, pooling, params["skew"])
        for rows, pooling in zip(shape.rows, shape.lookups, strict=True)
    )
    if max(table.rows for table in tables) > MAX_TABLE_ROWS:
        raise SandboxError(f"a table would have more than {MAX_TABLE_ROWS:,} rows; lower table_scale")
    if sum(table.lookups for table in tables) > MAX_LOOKUPS:
        raise SandboxError(f"there would be more than {MAX_LOOKUPS:,} lookups; lower batch")
    store = builder.weight("tables", sum(table.rows for table in tables) * shape.dim)
    pooled = builder.activation("lookup", samples * len(tables) * shape.dim)
    builder.add(Gather(builder.op_name("lookup"), store, pooled, shape.dim, tables))
    if builder.chips == 1:
        return pooled
    exchanged = builder.activation("all_to_all", pooled.elements)
    builder.add(Collective(builder.op_name("all_to_all"), "all_to_all", pooled, exchanged, builder.chips))
    return exchanged


def _perceptron(
    builder: Builder, name: str, x: Tensor, samples: int, widths: tuple[int, ...], last: str
) -> Tensor:
    for number, width in enumerate(widths, 1):
        activation = last if number == len(widths) else "relu"
        x = builder.linear(f"{name}{number}", x, samples, width)
        bias = builder.held(f"{name}{number}.bias", width, "weight")
        x = builder.vector(f"{name}{number}.{activation}", ["add", activation], x, bias)
    return x
