"""Reads measured times, for calibrating a chip: a CSV file with a row for each GEMM or attention run."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import SandboxError
from ..limits import MAX_MEASUREMENTS
from ..units import quote
from ..workload.workload import Workload
from .spreadsheet import csv_rows
from .text import read_text
from .workloads.loading import load_workload

_COLUMNS = {"gemm": ("m", "n", "k"), "attention": ("phase", "batch", "seq", "heads", "kv_heads", "head_dim")}
_WEIGHT_SHAPE = {"gemm": ("n", "k"), "attention": ("heads", "kv_heads", "head_dim")}
_TIME_COLUMNS = {"time_ns": 1e-9, "time_us": 1e-6, "time_ms": 1e-3, "time_s": 1.0}
_LONGEST_S = 1e4


@dataclass(frozen=True, slots=True)
class Measurement:
    work: Workload
    rotate: int | None
    time_s: float
    shape: tuple[object, ...]  # of the weights; rows that share it are kept in one fold
    harness: bool  # whether the time includes a constant from the measuring harness


def read_measurements(path: Path, rotate: int | None, chip: str | None = None) -> list[Measurement]:
    """`rotate` is how the times were taken. `chip` picks the rows of one value in a column of that name."""
    rows = csv_rows(read_text(path), path, MAX_MEASUREMENTS)
    for start, (_, cells) in enumerate(rows):
        header = [re.sub(r"[^a-z0-9]+", "_", cell.lower().replace("µ", "u")).strip("_") for cell in cells]
        kind = next((kind for kind, needed in _COLUMNS.items() if set(needed) <= set(header)), None)
        if kind and _TIME_COLUMNS.keys() & set(header):
            body = [
                (line, dict(zip(header, row, strict=False)))
                for line, row in rows[start + 1 :]
                if row != cells
            ]
            break
    else:
        wanted = ", or ".join(", ".join(needed) for needed in _COLUMNS.values())
        raise SandboxError(f"{path} needs a header with time_us and either {wanted}")
    chips = sorted({row["chip"].lower() for _, row in body if row.get("chip")})
    if chip is not None and chip.lower() in chips:
        body = [(line, row) for line, row in body if row.get("chip", "").lower() == chip.lower()]
    elif len(chips) > 1:
        names = ", ".join(map(quote, chips[:20]))
        raise SandboxError(f"{path} has rows of several chips; choose one of {names}")
    measurements = []
    for line, row in body:
        try:
            measurements.append(_measurement(kind, row, header, rotate))
        except SandboxError as error:
            raise SandboxError(f"{path}, line {line}: {error}") from None
    return measurements


def _measurement(kind: str, row: dict[str, str], header: list[str], rotate: int | None) -> Measurement:
    params = {name: row[name] for name in ("batch", "dtype") if row.get(name)}
    work = load_workload(kind).with_params(**params | {name: row.get(name, "") for name in _COLUMNS[kind]})
    column = next(name for name in header if name in _TIME_COLUMNS)
    shape = tuple(work.params[name] for name in _WEIGHT_SHAPE[kind])
    return Measurement(work, rotate, _seconds(row.get(column, ""), column), shape, kind == "attention")


def _seconds(text: str, column: str) -> float:
    digits = text.replace(" ", "")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise SandboxError(
            f"{column} is {quote(text)}, whose comma could be either mark; use a decimal point"
        )
    if "," in digits:  # whichever mark comes last is the decimal one
        grouping = "," if digits.rfind(".") > digits.rfind(",") else "."
        digits = digits.replace(grouping, "").replace(",", ".")
    try:
        time_s = float(digits) * _TIME_COLUMNS[column]
    except ValueError:
        time_s = math.nan
    if not 1e-12 < time_s < _LONGEST_S:
        raise SandboxError(f"{column} is {quote(text)}; use a positive number")
    return time_s
