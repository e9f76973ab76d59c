"""Workloads of a single op."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..errors import SandboxError
from ..limits import MAX_LOOKUPS, MAX_TABLE_ROWS
from .builder import Builder, Convolution, ceil_div
from .ops import Attention, Gather, Graph, Table
from .parameters import DTYPE, KV_DTYPE, WEIGHT_DTYPE, Parameter, choice, count
from .vector_costs import VECTOR_COSTS
from .workload import Model, Params, Request


def _start(name: str, params: Params) -> Builder:
    builder = Builder(params)
    builder.block(name)
    return builder


def _gemm(_: None, params: Params, request: Request) -> Graph:
    m, n, k, batch = params["m"], params["n"], params["k"], params["batch"]
    builder = _start("gemm", params)
    a = builder.held("a", batch * m * k, "input")
    builder.output(builder.matmul("gemm", a, builder.weight("b", batch * k * n), m, n, k, batch))
    return builder.finish()


GEMM = Model(
    (
        count("m", "M", "Rows of the input and of the result.", 4096, main=True),
        count("n", "N", "Columns of the weights and of the result.", 4096, main=True),
        count("k", "K", "The dimension that is summed over.", 4096, main=True),
        count("batch", "Batch", "Independent products, each with its own weights.", 1),
        DTYPE,
        WEIGHT_DTYPE,
    ),
    _gemm,
)


def _window_count(size: int, kernel: int, stride: int) -> int:
    """Positions of a sliding window along one axis, without padding."""
    if kernel > size:
        raise SandboxError(f"the kernel ({kernel}) must fit in the input ({size})")
    return (size - kernel) // stride + 1


def convolution(params: Params) -> Convolution:
    """The convolution that `CONV`'s parameters describe."""
    batch, kernel, stride = params["batch"], params["kernel"], params["stride"]
    in_pixels = out_pixels = batch
    for size in (params["height"], params["width"]):
        in_pixels *= size
        out_pixels *= (
            ceil_div(size, stride) if params["padding"] == "same" else _window_count(size, kernel, stride)
        )
    return Convolution(
        in_pixels, out_pixels, params["channels"], params["filters"], kernel**2, params["groups"]
    )


def _conv(_: None, params: Params, request: Request) -> Graph:
    shape = convolution(params)
    builder = _start("conv", params)
    builder.output(
        builder.conv("conv", builder.held("image", shape.in_pixels * shape.channels, "input"), shape)
    )
    return builder.finish(params["batch"], "sample")


CONV = Model(
    (
        count("batch", "Batch", "Images processed together.", 32, main=True),
        count("height", "Height", "Of the input, in pixels.", 56),
        count("width", "Width", "Of the input, in pixels.", 56),
        count("channels", "Channels", "Of the input.", 128, main=True),
        count("filters", "Filters", "Channels of the result.", 128, main=True),
        count("kernel", "Kernel", "The side of the square window.", 3),
        count("stride", "Stride", "Pixels between one window and the next.", 1),
        choice(
            "padding", "Padding", "Same keeps the size at stride 1; valid adds no border.", "same", "valid"
        ),
        count("groups", "Groups", "Separate groups of channels; as many as channels is depthwise.", 1),
        DTYPE,
        WEIGHT_DTYPE,
    ),
    _conv,
)


def _elementwise(_: None, params: Params, request: Request) -> Graph:
    function = params["function"]
    builder = _start("elementwise", params)
    names = "ab" if function in ("add", "multiply") else "a"
    inputs = [builder.held(name, params["elements"], "input") for name in names]
    builder.output(builder.vector(function, [function], *inputs))
    return builder.finish(params["elements"], "element")


ELEMENTWISE = Model(
    (
        Parameter("elements", "Elements", "In each tensor.", "int", 2**26, maximum=2**48, main=True),
        Parameter(
            "function",
            "Function",
            "Add and multiply read two tensors, and the others one.",
            "choice",
            "add",
            choices=tuple(kind for kind in VECTOR_COSTS if kind not in ("reduce", "move")),
            main=True,
        ),
        DTYPE,
    ),
    _elementwise,
)


def check_heads(heads: int, kv_heads: int) -> None:
    if heads % kv_heads:
        raise SandboxError(f"kv_heads ({kv_heads}) must divide heads ({heads})")


def _attention(_: None, params: Params, request: Request) -> Graph:
    batch, seq, heads, head_dim = params["batch"], params["seq"], params["heads"], params["head_dim"]
    kv_heads = params["kv_heads"] or heads
    check_heads(heads, kv_heads)
    q_len = seq if params["phase"] == "prefill" else 1
    window = params["window"]
    per_position = 2 * batch * kv_heads * head_dim
    positions = min(seq, window + q_len - 1) if window else seq
    builder = _start("attention", params)
    q = builder.held("q", batch * q_len * heads * head_dim, "input")
    new_kv = builder.held("new_kv", q_len * per_position, "input")
    cache = builder.held("kv_cache", positions * per_position, "state", builder.kv_dtype)
    out = builder.held("out", q.elements, "output")
    shape = (batch, q_len, seq, heads, kv_heads, head_dim, head_dim)
    builder.add(Attention("attention", q, cache, out, *shape, params["causal"], window, new_kv))
    return builder.finish(batch * q_len, "token")


ATTENTION = Model(
    (
        choice(
            "phase",
            "Phase",
            "Prefill has a query per position; decode has one.",
            "prefill",
            "decode",
            main=True,
        ),
        count("batch", "Batch", "Sequences processed together.", 4, main=True),
        count("seq", "Sequence", "Tokens in each sequence; in decode, the KV length.", 4096, main=True),
        count("heads", "Heads", "Query heads.", 32),
        count("kv_heads", "KV heads", "Key and value heads; 0 means one per query head.", 0, least=0),
        count("head_dim", "Head size", "Elements in each head.", 128),
        Parameter("causal", "Causal", "Whether a query sees only the positions up to its own.", "bool", True),
        count("window", "Window", "The most positions that a query sees; 0 means all.", 0, least=0),
        DTYPE,
        KV_DTYPE,
    ),
    _attention,
)

SKEW = Parameter(
    "skew",
    "Skew",
    "The Zipf exponent of the lookups: 0 is uniform, and 1.05 typical.",
    "float",
    1.05,
    0,
    4,
    main=True,
)


def _embedding(read_trace: Callable[[Path], np.ndarray], params: Params, request: Request) -> Graph:
    table = Table(params["rows"], params["lookups"], params["pooling"], params["skew"])
    builder = _start("embedding", params)
    if params["trace"]:
        indices = read_trace(Path(params["trace"]))
        rows = max(table.rows, int(indices.max()) + 1)
        if rows > table.rows:
            builder.warnings.append(
                f"The table was grown to {rows:,} rows, to hold the trace's largest index."
            )
        table = Table(rows, len(indices), table.pooling, trace=indices.tobytes())
    dim = params["dim"]
    store = builder.weight("table", table.rows * dim)
    pooled = builder.held("pooled", ceil_div(table.lookups, table.pooling) * dim, "output")
    builder.add(Gather("lookup", store, pooled, dim, (table,)))
    return builder.finish(table.lookups, "lookup")


def embedding_model(read_trace: Callable[[Path], np.ndarray]) -> Model:
    """`read_trace` gives a file's row numbers as int64."""
    parameters = (
        Parameter("rows", "Rows", "Rows in the table.", "int", 10_000_000, maximum=MAX_TABLE_ROWS, main=True),
        count("dim", "Width", "Elements in each row.", 128),
        Parameter(
            "lookups", "Lookups", "Rows looked up in all.", "int", 2**20, maximum=MAX_LOOKUPS, main=True
        ),
        count("pooling", "Pooling", "Rows summed into each result.", 16),
        SKEW,
        DTYPE,
        Parameter(
            "trace", "Trace", "Row numbers in a .npy or CSV file, in place of lookups and skew.", "path", ""
        ),
    )
    return Model(parameters, _embedding, read_trace)
