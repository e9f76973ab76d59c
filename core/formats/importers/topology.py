"""SCALE-Sim topologies: one convolution or one matrix product to a row."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ...errors import SandboxError
from ...limits import MAX_DIMENSION, MAX_NAME_LENGTH, MAX_OPS, MAX_TOPOLOGY_BYTES
from ...units import quote
from ...workload.builder import Builder, Convolution, ceil_div
from ...workload.ops import Graph
from ...workload.parameters import DTYPE, WEIGHT_DTYPE, count, typed_number
from ...workload.workload import Model, Params, Progress, Request, Workload
from ..spreadsheet import csv_rows
from ..text import read_text

_CONV = ("input height", "input width", "filter height", "filter width", "channels", "filters", "stride")
_GEMM = ("M", "N", "K")
# Where a heading may stand, by the first of these words in it. Headings are otherwise too various to trust.
_CONV_WORDS = {"stride": (6,), "chan": (4, 5), "ifmap": (0, 1), "height": (0, 1, 2, 3), "width": (0, 1, 2, 3)}
_SPARSITY = re.compile(r"(\d{1,4}) ?: ?(\d{1,4})")
_DOTTED_THOUSANDS = re.compile(r"\d{1,3}\.\d{3}")
_PARAMETERS = (
    count("batch", "Batch", "Multiplies the rows of every layer.", 1, main=True),
    replace(DTYPE, default="int8"),  # SCALE-Sim's words are one byte
    WEIGHT_DTYPE,
)


class _Row(NamedTuple):
    line: int
    name: str
    cells: list[str]


class _Layer(NamedTuple):
    line: int
    name: str
    shape: Convolution


def read_topology(path: Path, progress: Progress) -> Workload:
    rows = _rows(read_text(path, MAX_TOPOLOGY_BYTES), path)
    start = next((index for index, row in enumerate(rows) if _is_header(row) or _is_layer(row)), 0)
    table = _Table()
    # Whatever stands above a header is a title; without a header, it may be a damaged layer.
    for index, row in enumerate(rows[start if rows and _is_header(rows[start]) else 0 :]):
        if index % 256 == 0:
            progress(index / len(rows))
        try:
            table.read(row)
        except SandboxError as error:
            raise SandboxError(f"{path}, line {row.line}: {error}") from None
    if not table.layers:
        raise SandboxError(
            f"{path} has no layers; a row is a name and then {_needs(_CONV)}, or {_needs(_GEMM)}"
        )
    model = Model(_PARAMETERS, _build, tuple(table.layers), warnings=table.warnings())
    return Workload(
        path.stem, path.stem, str(path), model, f"A SCALE-Sim topology of {len(table.layers)} layers."
    )


def _rows(text: str, path: Path) -> list[_Row]:
    table = csv_rows(text, path, MAX_OPS)
    indents = (
        next(i for i, cell in enumerate(cells) if cell) for _, cells in table if sum(map(bool, cells)) > 3
    )
    indent = min(indents, default=0)
    return [
        _Row(line, "".join(cells[: indent + 1]), _before_comment(cells[indent + 1 :]))
        for line, cells in table
    ]


def _before_comment(cells: list[str]) -> list[str]:
    for index, cell in enumerate(cells):
        if "#" in cell and (index >= len(_GEMM) or not cell.startswith("#")) and cell[0] in "#0123456789":
            cells = [*cells[:index], cell.partition("#")[0].strip()]
            break
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_header(row: _Row) -> bool:
    words = [cell.lower() for cell in (row.name, *row.cells)]
    if any(typed_number(cell) is not None for cell in row.cells[: len(_GEMM)]):
        return False
    return {"m", "n", "k"} <= set(words[1:]) or sum(
        any(w in cell for w in _CONV_WORDS) for cell in words
    ) >= 3


def _may_stand(heading: str, index: int) -> bool:
    return next((index in places for word, places in _CONV_WORDS.items() if word in heading), True)


def _is_layer(row: _Row) -> bool:
    return sum(typed_number(cell) is not None for cell in row.cells) >= len(_GEMM)


def _needs(columns: tuple[str, ...]) -> str:
    return f"{', '.join(columns[:-1])} and {columns[-1]}"


def _lines(lines: list[int]) -> str:
    listed = ", ".join(map(str, lines[:8])) + " and more" * (len(lines) > 8)
    return f"lines {listed}" if len(lines) > 1 else f"line {listed}"


def _size(cell: str, column: str) -> int:
    if _DOTTED_THOUSANDS.fullmatch(cell):
        raise SandboxError(f"{column} is {quote(cell)}, where the dot is ambiguous; write it without one")
    number = typed_number(re.sub(r",0{1,2}$", "", cell))
    if not isinstance(number, int) or not 1 <= number <= MAX_DIMENSION:
        raise SandboxError(f"{column} must be a whole number from 1 to {MAX_DIMENSION:,}, not {quote(cell)}")
    return number


@dataclass
class _Table:
    columns: tuple[str, ...] = ()
    batch_column: int | None = None
    layers: list[_Layer] = field(default_factory=list)
    remarks: dict[str, list[int]] = field(default_factory=dict)  # the lines to which each applies

    def read(self, row: _Row) -> None:
        if row.cells and not row.cells[0].isdigit() and _is_header(row):
            self._read_header([cell.lower() for cell in row.cells])
        elif self.layers and row.name.lower().rstrip(":") in ("total", "totals", "grand total"):
            self._remark("A row of totals was not taken as a layer", row)
        elif len(row.cells) >= len(_GEMM) or any(typed_number(cell) is not None for cell in row.cells):
            self._read_layer(row)
        elif self.layers:
            self._remark("Rows with no sizes were taken as titles", row)

    def warnings(self) -> tuple[str, ...]:
        return tuple(f"{remark} ({_lines(lines)})." for remark, lines in self.remarks.items())

    def _remark(self, remark: str, row: _Row) -> None:
        self.remarks.setdefault(remark, []).append(row.line)

    def _read_header(self, headings: list[str]) -> None:
        if {"m", "n", "k"} <= set(headings):
            self.columns = tuple(heading.upper() for heading in headings[: len(_GEMM)])
            in_place = set(self.columns) == set(_GEMM)
        else:
            self.columns = _CONV
            in_place = all(_may_stand(heading, index) for index, heading in enumerate(headings[: len(_CONV)]))
        if not in_place:
            raise SandboxError(
                f"the columns must be a name and then {_needs(_CONV)}, or a name and {_needs(_GEMM)}"
            )
        extra = range(len(self.columns), len(headings))
        self.batch_column = next((index for index in extra if "batch" in headings[index]), None)

    def _read_layer(self, row: _Row) -> None:
        cells = row.cells
        if not self.columns:
            self.columns = _CONV if sum(typed_number(cell) is not None for cell in cells) > 4 else _GEMM
        if len(cells) < len(self.columns):
            raise SandboxError(
                f"{quote(row.name)} has {len(cells)} sizes after its name; it needs {_needs(self.columns)}"
            )
        sizes = {column: _size(cell, column) for column, cell in zip(self.columns, cells, strict=False)}
        batch = 1
        for index, cell in enumerate(cells[len(self.columns) :], len(self.columns)):
            if ratio := _SPARSITY.fullmatch(cell):
                if ratio[1] != ratio[2]:
                    self._remark("Sparsity is not modelled, so sparse layers run as dense ones", row)
            elif cell and index == self.batch_column:
                batch = _size(cell, "batch size")
            elif index == len(self.columns) and typed_number(cell) is not None:
                self._remark("A number after the last size was ignored", row)
        shape = _convolution(row.name, sizes) if self.columns == _CONV else _product(sizes)
        name = " ".join(row.name.split())[:MAX_NAME_LENGTH] or "layer"
        self.layers.append(_Layer(row.line, name, _batched(shape, batch)))


def _product(sizes: dict[str, int]) -> Convolution:
    return Convolution(sizes["M"], sizes["M"], sizes["K"], sizes["N"], taps=1)


def _convolution(name: str, sizes: dict[str, int]) -> Convolution:
    height, width, filter_height, filter_width, channels, filters, stride = sizes.values()
    # SCALE-Sim's rule: no padding, but a last window that overhangs the edge is counted.
    out_height, out_width = (
        ceil_div(height - filter_height, stride) + 1,
        ceil_div(width - filter_width, stride) + 1,
    )
    if min(out_height, out_width) < 1:
        raise SandboxError(
            f"the filter ({filter_height} x {filter_width}) must fit in the input ({height} x {width})"
        )
    groups = channels if "DP" in name else 1  # its mark for a depthwise layer
    return Convolution(
        height * width,
        out_height * out_width,
        channels,
        filters * groups,
        filter_height * filter_width,
        groups,
    )


def _batched(shape: Convolution, batch: int) -> Convolution:
    return shape._replace(in_pixels=batch * shape.in_pixels, out_pixels=batch * shape.out_pixels)


def _build(layers: tuple[_Layer, ...], params: Params, request: Request) -> Graph:
    """A topology does not say how its layers connect, so each has its own input and output."""
    builder = Builder(params)
    builder.block("layers")
    for index, (line, name, shape) in enumerate(layers):
        if index % 256 == 0:
            request.progress(index / len(layers))
        name, shape = builder.unused(name), _batched(shape, params["batch"])
        try:
            builder.conv(
                name, builder.held(f"{name}.input", shape.in_pixels * shape.channels, "input"), shape
            )
        except SandboxError as error:
            raise SandboxError(f"line {line}: {error}") from None
    builder.mark_outputs()
    return builder.finish(params["batch"], "sample")
