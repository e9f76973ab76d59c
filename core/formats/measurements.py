"""Reads measured times, for calibrating a chip: a table with a row for each run of a kernel."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..errors import SandboxError
from ..limits import MAX_MEASUREMENTS
from ..units import doubtful_mark, parse_time, quote
from ..workload.workload import Workload
from .tables import Layout, Record, Table, heading_key, spelt
from .text import read_text
from .workloads.loading import load_workload

Row = TypeVar("Row")


class _Kind(NamedTuple):
    """Columns are a kernel's parameters. Any other parameter that has a column is set too."""

    required: tuple[str, ...]
    weight_shape: tuple[str, ...]
    harness: bool = False


# By the kernel's name. A header is of the first kind whose columns it has.
_KINDS = {
    "gemm": _Kind(("m", "n", "k"), ("n", "k")),
    "attention": _Kind(
        ("phase", "batch", "seq", "heads", "kv_heads", "head_dim"), ("heads", "kv_heads", "head_dim"), True
    ),
    "latent-attention": _Kind(("phase", "batch", "seq", "heads", "kv_dtype"), ("heads",), True),
    "experts": _Kind(("tokens", "hidden", "intermediate", "experts", "top_k"), ("hidden", "intermediate")),
    "conv": _Kind(("height", "width", "channels", "filters", "kernel"), ("channels", "filters", "kernel")),
}
_UNITS = {"ns": "ns|nsec|nanoseconds", "us": "us|usec|microseconds", "ms": "ms|msec|milliseconds"}
_UNITS |= {"s": "s|sec|secs|seconds", "": ""}
_TIME = ("|mean|median|avg|average|measured|kernel|gpu|device", "time|latency|duration|runtime|elapsed")
_SPELLINGS = {
    **spelt("chip", "chip|gpu|device|accelerator|hardware", "|name"),
    **spelt("dtype", "dtype|datatype|precision|type"),
    **spelt("batch", "batch|batchsize|batchcount|bs|b"),
    **spelt("seq", "seq|sequence|context|kv", "len|length"),
    **spelt("heads", "|num|n", "|q|query|attention", "heads"),
    **spelt("kv_heads", "|num|n", "kv|keyvalue", "heads"),
    **spelt("head_dim", "headdim|headsize|dhead"),
}
# These follow from the time, or say how it was taken.
_RESULTS = re.compile(r".*(flop|tops|gbs|bandwidth|throughput|util|std|power|energy).*|iter.*|runs?|trial")
_LONGEST_S = 1e4


@dataclass(frozen=True, slots=True)
class Measurement:
    work: Workload
    rotate: int | None
    time_s: float
    shape: tuple[object, ...]  # of the weights; rows that share it are kept in one fold
    harness: bool  # whether the time includes a constant from the measuring harness


def read_measurements(
    path: Path,
    rotate: int | None,
    chip: str | None = None,
    *,
    fitted: str = "",
    warn: Callable[[str], None] = lambda remark: None,
) -> list[Measurement]:
    """`rotate` is how the times were taken. `warn` is told of whatever is left out.

    Rows must name `chip`, if it is given. Without it, `fitted` chooses among several chips.
    """
    table = Table(read_text(path), path, _layouts(), MAX_MEASUREMENTS)
    records = list(table)
    if not table.header:
        wanted = ", or ".join(", ".join(kind.required) for kind in _KINDS.values())
        raise SandboxError(f"{path} needs a header with time_us and either {wanted}")
    records = of_chip(table, records, path, chip, fitted)
    return read_rows(table, records, path, lambda record, time_s: _measurement(record, rotate, time_s), warn)


def read_rows(
    table: Table,
    records: list[Record],
    path: Path,
    read: Callable[[Record, float], Row],
    warn: Callable[[str], None],
) -> list[Row]:
    """`read` is given each record and its time in seconds, which is its last required column."""
    times = [record.values.get(record.layout.required[-1], "") for record in records]
    decimal_comma = any(re.fullmatch(r"\d+,\d+", time) and not doubtful_mark(time) for time in times)
    rows = []
    for record, time in zip(records, times, strict=True):
        try:
            rows.append(read(record, _seconds(time, record.layout.required[-1], decimal_comma)))
        except SandboxError as error:
            raise table.error(record.line, error) from None
        others = {
            key: cell for key, cell in record.others.items() if not _RESULTS.fullmatch(heading_key(key))
        }
        table.remark_on_others(record._replace(others=others))
    for remark in table.remarks():
        warn(f"{path}: {remark}")
    return rows


@functools.cache
def _layouts() -> list[Layout]:
    """Each kind with each unit of time, which is its last required column."""
    layouts = []
    for name, kind in _KINDS.items():
        own = {heading_key(parameter): parameter for parameter in load_workload(name).params}
        common = {key: column for key, column in _SPELLINGS.items() if column in ("chip", *own.values())}
        for unit, words in _UNITS.items():
            column = f"time_{unit}" if unit else "time"
            times = spelt(column, *_TIME, "|in", words) | (
                spelt(column, "|t|mean|median", words) if unit else {}
            )
            times.pop("s", None)
            layouts.append(Layout(name, common | times | own, (*kind.required, column)))
    return layouts


def of_chip(table: Table, records: list[Record], path: Path, chip: str | None, fitted: str) -> list[Record]:
    names = {heading_key(name): name for record in records if (name := record.values.get("chip"))}
    wanted = heading_key(chip or fitted)
    choices = ", ".join(quote(names[key]) for key in sorted(names)[:20])
    if wanted in names:
        for record in records:
            if "chip" not in record.values:
                table.remark(record.line, "Rows that name no chip were left out")
        return [record for record in records if heading_key(record.values.get("chip", "")) == wanted]
    if chip and names:
        raise SandboxError(f"{path} has no rows of {quote(chip)}, only of {choices}")
    if len(names) > 1:
        raise SandboxError(f"{path} has rows of several chips; choose one of {choices}")
    if chip and records:
        table.remark(records[0].line, f"No chip is named, so all rows were taken to be of {quote(chip)}")
    return records


def _measurement(record: Record, rotate: int | None, time_s: float) -> Measurement:
    kind, work, values = _KINDS[record.layout.name], load_workload(record.layout.name), record.values
    params = {name: values.get(name, "") for name in work.params if name in values or name in kind.required}
    for name in kind.required:
        if doubtful_mark(params[name]) == ".":
            raise SandboxError(f"{name} is {quote(params[name])}, where the dot is ambiguous; leave it out")
    work = work.with_params(**params)
    return Measurement(work, rotate, time_s, tuple(work.params[n] for n in kind.weight_shape), kind.harness)


def _seconds(cell: str, column: str, decimal_comma: bool) -> float:
    """`decimal_comma` says that other times in the table clearly have one."""
    if doubtful_mark(cell) == ("." if decimal_comma else ","):
        raise SandboxError(f"{column} is {quote(cell)}, which could hold either mark; use a decimal point")
    text = cell.replace(",", ".") if doubtful_mark(cell) else cell
    if not text[-1:].isalpha():
        if column == "time":
            raise SandboxError("the time has no unit; head its column time_us, time_ms or time_s")
        text += column.removeprefix("time_")
    try:
        time_s = parse_time(text)
    except SandboxError:
        time_s = 0.0
    if not 1e-12 < time_s < _LONGEST_S:
        raise SandboxError(f"{column} is {quote(cell)}; use a positive number")
    return time_s
