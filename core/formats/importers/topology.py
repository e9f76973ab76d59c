"""Topologies, as SCALE-Sim's are: one convolution or one matrix product to a row."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...dtypes import DType, parse_dtype
from ...errors import SandboxError
from ...limits import MAX_DIMENSION, MAX_NAME_LENGTH, MAX_OPS, MAX_TOPOLOGY_BYTES
from ...units import doubtful_mark, quote, typed_number
from ...workload.builder import Builder, Convolution, ceil_div
from ...workload.ops import Graph
from ...workload.parameters import DTYPE, WEIGHT_DTYPE, count
from ...workload.workload import Model, Params, Progress, Request, Workload
from ..tables import Header, Layout, Record, Table, heading_key, spelt
from ..text import read_text

_NUMBER_OF = "|num|number|numberof|noof|n"
_INPUT, _FILTER, _DOWN, _ACROSS = (
    "|ifmap|input|in|image|i",
    "filter|filt|kernel|weight|f|k",
    "height|h",
    "width|w",
)
_ANY = {
    **spelt("name", "layer|name|layername|op|opname|operation|operator"),
    **spelt("batch", "batch|batchsize|bs|b"),
    **spelt("count", "count|repeat|repeats|repetitions|times|occurrences|multiplicity|instances|copies"),
    **spelt("count", "num|numberof|n", "layers|repeats"),
    **spelt("dtype", "dtype|datatype|precision"),
    **spelt("sparsity"),
}
_WINDOWS = {
    **_ANY,
    **spelt("input height", _INPUT, f"{_DOWN}|rows"),
    **spelt("input height", "ifmap|input|image", "size"),
    **spelt("input height", "hin|resolution"),
    **spelt("input width", _INPUT, f"{_ACROSS}|cols|columns"),
    **spelt("input width", "win"),
    **spelt("channels", _NUMBER_OF, "|input|in|ifmap", "channel|channels|chan|ch"),
    **spelt("channels", "c|cin|inc|ic|ci"),
    **spelt("filters", _NUMBER_OF, "filters|kernels|outchannels|outputchannels|ofmapchannels|outch"),
    **spelt("filters", "numfilter|cout|outc|oc|co"),
    **spelt("groups", _NUMBER_OF, "group|groups"),
    **spelt("groups", "g"),
}
for _column, _words in (("stride", "stride|strides"), ("padding", "pad|padding"), ("dilation", "dilation")):
    _WINDOWS |= spelt(_column, _words, f"|{_DOWN}|y") | spelt(_column, f"{_DOWN}|vertical", _words)
    _WINDOWS |= spelt(f"{_column} across", _words, f"{_ACROSS}|x")
    _WINDOWS |= spelt(f"{_column} across", f"{_ACROSS}|horizontal", _words)
_SIZES = ("input height", "input width", "filter height", "filter width", "channels", "filters")
_CONV = Layout(
    "convolution",
    _WINDOWS
    | spelt("filter height", _FILTER, f"{_DOWN}|rows|size")
    | spelt("filter height", "kernel")
    | spelt("filter width", _FILTER, f"{_ACROSS}|cols|columns"),
    ("input height", "filter height", "channels", "filters"),
    ("name", *_SIZES, "stride"),
)
# As Eyeriss and Timeloop name the sizes.
_LETTERS = {
    "r": "filter height",
    "s": "filter width",
    "k": "filters",
    "m": "filters",
    "n": "batch",
    "u": "stride",
}
_GEMM = Layout("matrix product", _ANY | {letter.lower(): letter for letter in "MNK"}, ("M", "N", "K"))
_LAYOUTS = (_CONV, Layout("convolution", _WINDOWS | _LETTERS, _SIZES), _GEMM)
_ACROSS_OF = {"input height": "input width", "filter height": "filter width"}
# These follow from the sizes.
_RESULTS = re.compile(r"(total|num)?([kmgt]?(flop|mac|op)s?|params|parameters)|(ofmap|output|out|o|e)(h|w).*")
_RATIO = re.compile(r"(\d{1,4}) ?: ?(\d{1,4})")
_PAIR = re.compile(r"[(\[]? *(\d{1,10}) *[x×*,] *(\d{1,10}) *[)\]]?", re.IGNORECASE)
_BATCH = count("batch", "Batch", "Multiplies the rows of every layer.", 1, main=True)
_USUAL_DTYPE = "int8"  # SCALE-Sim's words are one byte


class _Layer(NamedTuple):
    line: int
    name: str
    shape: Convolution
    repeat: int
    dtype: DType | None


def read_topology(path: Path, progress: Progress) -> Workload:
    text = read_text(path, MAX_TOPOLOGY_BYTES)
    table, lines = Table(text, path, _LAYOUTS, MAX_OPS, _headless), text.count("\n") + 1
    layers: list[_Layer] = []
    for record in table:
        if len(layers) % 256 == 0:
            progress(record.line / lines)
        try:
            layers.append(_layer(record))
        except SandboxError as error:
            raise table.error(record.line, error) from None
        _remark(table, record)
    if not layers:
        raise SandboxError(
            f"{path} has no layers; a row is a name and then {', '.join(_SIZES)} and stride, or M, N and K"
        )
    dtype = Counter(layer.dtype or _USUAL_DTYPE for layer in layers).most_common(1)[0][0]
    # Layers of the commonest type follow the parameter, and the others keep their own.
    shape = tuple(layer._replace(dtype=None) if layer.dtype == dtype else layer for layer in layers)
    parameters = (_BATCH, replace(DTYPE, default=dtype), WEIGHT_DTYPE)
    model = Model(parameters, _build, shape, warnings=table.remarks())
    return Workload(path.stem, path.stem, str(path), model, f"A topology of {len(layers):,} layers.")


def _headless(cells: list[str]) -> Header | None:
    """Without a header, the columns are in SCALE-Sim's order, perhaps after an index."""
    is_number = [typed_number(cell.partition("#")[0]) is not None for cell in cells]
    start = next(place for place, cell in enumerate(cells) if cell)
    start += is_number[start : start + 3] == [True, False, True] and bool(cells[start + 1])
    numbers = sum(is_number[start + 1 :])
    symbols = len(cells) > start + 3 and all(re.fullmatch(r"[A-Z]\w{0,3}", c) for c in cells[start + 1 :][:3])
    if numbers < len(_GEMM.required) and not symbols:  # a template's symbols are refused, not passed over
        return None
    layout = _CONV._replace(required=_CONV.order[1:]) if numbers > 4 else _GEMM
    return Header(layout, {column: start + place for place, column in enumerate(("name", *layout.required))})


def _remark(table: Table, record: Record) -> None:
    ratios = [
        _RATIO.fullmatch(cell) for cell in (record.values.get("sparsity", ""), record.others.get("", ""))
    ]
    if any(ratio and ratio[1] != ratio[2] for ratio in ratios) or typed_number(record.values.get("sparsity")):
        table.remark(record.line, "Sparsity is not modelled, so sparse layers run as dense ones")
    others = {key: cell for key, cell in record.others.items() if not _RESULTS.fullmatch(heading_key(key))}
    table.remark_on_others(record._replace(others=others))


def _layer(record: Record) -> _Layer:
    values = record.values
    name = " ".join(values.get("name", "").split())[:MAX_NAME_LENGTH] or "layer"
    if missing := [column for column in record.layout.required if column not in values]:
        raise SandboxError(f"{quote(name)} lacks {', '.join(missing)}")
    if record.layout is _GEMM:
        m, n, k = (_size(values[column], column) for column in _GEMM.required)
        shape = Convolution(m, m, k, n, taps=1)
    else:
        shape = _convolution(name, values)
    batch, repeat = (_size(values.get(column, "1"), column) for column in ("batch", "count"))
    dtype = parse_dtype(values["dtype"][:40]) if "dtype" in values else None
    return _Layer(record.line, name, _batched(shape, batch), repeat, dtype)


def _size(cell: str, column: str, least: int = 1) -> int:
    if doubtful_mark(cell) == ".":
        raise SandboxError(f"{column} is {quote(cell)}, where the dot is ambiguous; write it without one")
    number = typed_number(cell)
    if not isinstance(number, int) or not least <= number <= MAX_DIMENSION:
        raise SandboxError(
            f"{column} must be a whole number from {least} to {MAX_DIMENSION:,}, not {quote(cell)}"
        )
    return number


def _both_ways(values: dict[str, str], column: str, least: int = 1) -> tuple[int, int]:
    """A size down and across, from two columns, from a cell such as 3x5, or from one number."""
    across, cell = _ACROSS_OF.get(column, f"{column} across"), values.get(column, str(least))
    pair = _PAIR.fullmatch(cell) if typed_number(cell) is None else None
    first, second = pair.groups() if pair else (cell, values.get(across, cell))
    return _size(first, column, least), _size(second, across, least)


def _convolution(name: str, values: dict[str, str]) -> Convolution:
    columns = ("input height", "filter height", "stride", "dilation")
    image, window, strides, dilations = (_both_ways(values, column) for column in columns)
    padding = values.get("padding", "").lower()
    pads = (0, 0) if padding in ("", "same", "valid") else _both_ways(values, "padding", 0)
    out_pixels = 1
    for size, taps, stride, dilation, pad in zip(image, window, strides, dilations, pads, strict=True):
        room = size - 1 if padding == "same" else size + 2 * pad - dilation * (taps - 1) - 1
        # SCALE-Sim pads nothing, but counts a last window that overhangs the edge. Frameworks do not.
        windows = (room // stride if padding else ceil_div(room, stride)) + 1
        if windows < 1:
            raise SandboxError("the filter ({} x {}) must fit in the input ({} x {})".format(*window, *image))
        out_pixels *= windows
    channels, filters = (_size(values[column], column) for column in ("channels", "filters"))
    groups = _size(values.get("groups", "1"), "groups")
    if "DP" in name and "groups" not in values:  # SCALE-Sim's mark for a depthwise layer
        groups, filters = channels, filters * channels
    return Convolution(image[0] * image[1], out_pixels, channels, filters, window[0] * window[1], groups)


def _batched(shape: Convolution, batch: int) -> Convolution:
    return shape._replace(in_pixels=batch * shape.in_pixels, out_pixels=batch * shape.out_pixels)


def _build(layers: tuple[_Layer, ...], params: Params, request: Request) -> Graph:
    """A topology does not say how its layers connect, so each has its own input and output."""
    builder = Builder(params)
    for index, (line, name, shape, repeat, dtype) in enumerate(layers):
        if index % 256 == 0:
            request.progress(index / len(layers))
        name, shape = builder.unused(name), _batched(shape, params["batch"])
        if repeat > 1 or not index or layers[index - 1].repeat > 1:
            builder.block(name if repeat > 1 or index else "layers", repeat)
        builder.set_types({**params, "dtype": dtype} if dtype else params)
        try:
            source = builder.held(f"{name}.input", shape.in_pixels * shape.channels, "input")
            builder.conv(name, source, shape)
        except SandboxError as error:
            raise SandboxError(f"line {line}: {error}") from None
    builder.mark_outputs()
    return builder.finish(params["batch"], "sample")
