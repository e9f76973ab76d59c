"""Workloads of a single op."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..dtypes import FORMATS, Format
from ..errors import SandboxError
from ..limits import MAX_LOOKUPS, MAX_TABLE_ROWS
from .builder import Builder, Convolution, ceil_div
from .ops import Attention, Gather, Graph, Table
from .parameters import DTYPE, KV_DTYPE, SPARSITY, WEIGHT_DTYPE, Parameter, choice, count
from .vector_costs import VECTOR_COSTS
from .workload import Model, Params, Request


def _start(name: str, params: Params) -> Builder:
    builder = Builder(params)
    builder.block(name)
    return builder


def with_scales(form: Format) -> Format:
    """What a quantising pass makes. Four bits need a scale for each block, so plain fp4 means NVFP4."""
    return FORMATS["nvfp4"] if form == FORMATS["fp4"] else form


def _gemm(_: None, params: Params, request: Request) -> Graph:
    m, n, k, batch = params["m"], params["n"], params["k"], params["batch"]
    builder = _start("gemm", params)
    narrow = with_scales(builder.format) if params["quantize"] and builder.format.is_narrow else None
    weight_format = builder.weight_format
    if narrow:
        builder.format, weight_format = FORMATS["bf16"], with_scales(weight_format)
    elif params["quantize"]:
        builder.warnings.append(f"quantize does nothing in {builder.dtype}; set dtype to 8 bits or fewer.")
    a = builder.held("a", batch * m * k, "input")
    b = builder.held("b", batch * k * n, "weight", weight_format, sparse=params["sparsity"] == "2:4")
    a = builder.quantized("quantize", a, narrow) if narrow else a
    builder.output(builder.matmul("gemm", a, b, m, n, k, batch))
    return builder.finish()


GEMM = Model(
    (
        count("m", "M", "Rows of the input and of the result.", 4096, main=True),
        count("n", "N", "Columns of the weights and of the result.", 4096, main=True),
        count("k", "K", "The dimension that is summed over.", 4096, main=True),
        count("batch", "Batch", "Independent products, each with its own weights.", 1),
        DTYPE,
        WEIGHT_DTYPE,
        Parameter(
            "quantize",
            "Quantise",
            "The input arrives in bf16, a pass converts it to the data type, and the result is bf16.",
            "bool",
            False,
        ),
        SPARSITY,
    ),
    _gemm,
)


PADDING = Parameter(
    "padding",
    "Padding",
    "Pixels added on each side. Same keeps the size at stride 1; valid adds none.",
    "choice",
    "same",
    minimum=0,
    choices=("same", "valid", "1", "2", "3"),
    or_number=True,
)


def _window_count(size: int, kernel: int, params: Params) -> int:
    """Positions of the sliding window along one axis."""
    padding, stride = params["padding"], params["stride"]
    if padding == "same":
        return ceil_div(size, stride)
    padded = size if padding == "valid" else size + 2 * padding
    reach = params["dilation"] * (kernel - 1) + 1
    if reach > padded:
        raise SandboxError(f"the kernel ({reach} pixels across) must fit in the input ({padded})")
    return int((padded - reach) // stride + 1)


def convolution(params: Params) -> Convolution:
    """The convolution that `CONV`'s parameters describe."""
    batch, height, width = params["batch"], params["height"], params["width"]
    tall, wide = params["kernel"], params["kernel_width"] or params["kernel"]
    out_pixels = batch * _window_count(height, tall, params) * _window_count(width, wide, params)
    return Convolution(
        batch * height * width,
        out_pixels,
        params["channels"],
        params["filters"],
        tall * wide,
        params["groups"],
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
        count("kernel", "Kernel", "The height of the window.", 3),
        count("kernel_width", "Kernel width", "The width of the window; 0 makes it square.", 0, least=0),
        count("stride", "Stride", "Pixels between one window and the next.", 1),
        count("dilation", "Dilation", "Pixels between one tap of the window and the next.", 1),
        PADDING,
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
    cache = builder.held("kv_cache", positions * per_position, "state", builder.kv_format)
    out = builder.held("out", q.elements, "output")
    shape = (batch, q_len, seq, heads, kv_heads, head_dim, head_dim)
    builder.add(Attention("attention", q, cache, out, *shape, params["causal"], window, new_kv))
    return builder.finish(batch * q_len, "token")


PREFILL_OR_DECODE = choice(
    "phase", "Phase", "Prefill has a query per position; decode has one.", "prefill", "decode", main=True
)
SEQUENCES = count("batch", "Batch", "Sequences processed together.", 4, main=True)
TOKENS = count("seq", "Sequence", "Tokens in each sequence; in decode, the KV length.", 4096, main=True)
ATTENTION = Model(
    (
        PREFILL_OR_DECODE,
        SEQUENCES,
        TOKENS,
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
