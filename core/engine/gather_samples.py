"""Shrinks a gather and its caches to a miniature whose misses, scaled up, are the real ones.

Four steps are taken, each only as far as needed. A row's lines become one. Only some copies of a private
cache are kept. Every s-th row is looked up, in caches with 1/s of the sets. Only the start of each table's
lookups is run, and its second half stands for the rest.
"""

import bisect
import math
from dataclasses import dataclass, replace

import numpy as np

from ..workload.ops import Table
from .gather_requests import thin_trace
from .lines import Geometry
from .zipf import total_weight

SAMPLE_LOOKUPS = 2**15  # in a pass over one table; more tables get more, up to four times as many
_TRACE_FACTOR = 8  # a trace's rows cannot be sampled evenly by popularity, so it needs more
_FEWEST_ROWS = 1024  # that a shrunken cache or window still holds
_MOST_LINES = 2**20  # far more than a sample touches
_TOLERANCE = 0.01  # in capacity, when lines are joined


@dataclass(frozen=True, slots=True)
class Stream:
    """The lookups of one pass, as the caches in their path see them."""

    tables: tuple[Table, ...]
    row_bytes: int  # 0 if rows do not come through the caches
    pooled_bytes: int  # of a result; 0 if results are not written through the caches
    scatter: bool
    cores: int  # or SparseCores
    window: int  # the most lookups among which duplicates merge; 0 if they do not
    seed: int
    rotate: int | None = None
    other_bytes: float = 0.0


@dataclass(frozen=True, slots=True)
class TableSample:
    rows: int
    skew: float
    stride: float  # real rows for each of these
    lookups: int  # that are run
    results: int  # pooled rows that they write
    group: int  # lookups that a core takes in its turn
    window: int
    trace: np.ndarray | None
    read_weight: float = 1.0  # real bytes read for each one read here
    tail_weight: float = 1.0  # how much longer the run is than simulated, after `tail_start` lookups
    tail_start: int = 0


@dataclass(frozen=True, slots=True)
class Sample:
    tables: tuple[TableSample, ...]
    levels: tuple[Geometry, ...]
    cores: int
    scale: float = 1.0  # real capacity for each byte here
    other_bytes: float = 0.0
    thinned: bool = False


def seed_of(*numbers: int) -> int:
    """A seed for a kernel. The hash of a tuple of integers is the same in every process."""
    return hash(numbers) % 2**62


def whole(stream: Stream, levels: tuple[Geometry, ...]) -> Sample:
    """The sample that leaves nothing out."""
    tables = tuple(_whole_table(stream, table) for table in stream.tables)
    return Sample(tables, levels, stream.cores, other_bytes=stream.other_bytes)


def _whole_table(stream: Stream, table: Table) -> TableSample:
    share = -(-table.lookups // stream.cores)
    window = stream.window and -(-share // -(-share // stream.window))  # equal windows, on every SparseCore
    results = -(-table.lookups // table.pooling) if stream.pooled_bytes else 0
    trace = None if table.trace is None else np.frombuffer(table.trace, np.int64)
    group = window or min(table.pooling, share)
    return TableSample(table.rows, float(table.skew), 1.0, table.lookups, results, group, window, trace)


def lines_per_lookup(stream: Stream, levels: tuple[Geometry, ...]) -> int:
    size = max(stream.row_bytes, stream.pooled_bytes)
    return max((-(-size // level.line_bytes) for level in levels), default=1)


def miniature(stream: Stream, levels: tuple[Geometry, ...]) -> Sample:
    """A sample that is true to the last of `levels`, or without any to the merging of duplicates."""
    tables = whole(stream, levels).tables
    budget = SAMPLE_LOOKUPS * min(math.sqrt(len(tables)), 4)
    if any(table.trace is not None for table in tables):
        budget *= _TRACE_FACTOR
    if not levels:
        stride = _stride(tables, 1.0, budget, max(table.window for table in tables) / _FEWEST_ROWS)
        return _thinned(stream, Sample(tables, (), stream.cores), stride, 1.0, budget)

    last = levels[-1]
    lookups = sum(table.lookups for table in tables)
    copies = last.copies if last.peers else min(max(int(last.copies * budget / lookups), 1), last.copies)
    cores = max(round(stream.cores * copies / last.copies), 1)
    share = copies / last.copies
    rows_held = last.copy_bytes / max(stream.row_bytes, last.line_bytes)
    stride = _stride(tables, share, budget, rows_held / _FEWEST_ROWS)

    line = _joined_line(stream, last, exactly=stride == 1)
    if stride > 1:
        sets = last.sets * min(last.line_bytes / line, 1)
        stride = max(sets / max(math.floor(sets / stride), 1), 1.0)
    shrunken = [_shrunken(level, line, stride, share) for level in levels]
    room = min(_MOST_LINES / shrunken[-1].lines, 1.0)
    small = tuple(
        replace(level, sets=max(min(level.sets, level.sets * _MOST_LINES // level.lines), 1))
        for level in shrunken
    )
    budget = max(budget * min(8 / lines_per_lookup(stream, small), 1), 64)
    sample = Sample(tables, small, cores, stride / share, stream.other_bytes * room * share / stride)
    return _thinned(stream, sample, stride, share, budget)


def _joined_line(stream: Stream, level: Geometry, exactly: bool) -> int:
    """The longest line that no row shares. Whole sets of such lines must come close to the capacity."""
    common = math.gcd(stream.row_bytes, stream.pooled_bytes)
    line = common & -common
    while line > level.line_bytes:
        sets = level.sets * level.line_bytes / line
        if sets >= 1 and (not exactly or abs(round(sets) / sets - 1) <= _TOLERANCE):
            break
        line //= 2
    return line


def _shrunken(level: Geometry, line: int, stride: float, share: float) -> Geometry:
    if line >= level.line_bytes:
        sets, sector = level.sets * level.line_bytes / line / stride, line
    else:
        sets, sector, line = level.sets / stride, level.sector_bytes, level.line_bytes
    return replace(
        level,
        sets=max(round(sets), 1),
        ways=max(round(level.ways * min(sets, 1)), 1),
        line_bytes=line,
        sector_bytes=sector,
        copies=max(round(level.copies * share), 1),
    )


def _thinned_rows(table: TableSample, stride: float) -> int:
    return max(round(table.rows / stride), 1)


def _kept(table: TableSample, stride: float) -> float:
    """The share of a table's lookups that falls on every `stride`-th row."""
    if table.trace is not None:
        return 1 / stride
    rows = _thinned_rows(table, stride)
    return total_weight(rows, table.skew, table.rows / rows) / total_weight(table.rows, table.skew, 1.0)


def _stride(tables: tuple[TableSample, ...], share: float, budget: float, most: float) -> float:
    """The smallest stride, in steps of a fifth, that brings the lookups within `budget`."""

    def fits(step: int) -> bool:
        return share * sum(table.lookups * _kept(table, 1.2**step) for table in tables) <= budget

    return 1.2 ** bisect.bisect_left(range(int(math.log(max(most, 1), 1.2))), True, key=fits)


def _thinned(stream: Stream, sample: Sample, stride: float, share: float, budget: float) -> Sample:
    block = max(sample.levels[-1].line_bytes // max(stream.row_bytes, 1), 1) if sample.levels else 1
    traces = [_thinned_trace(stream, table, stride, sample.cores, block) for table in sample.tables]
    expected = [
        table.lookups * share * _kept(table, stride) if trace is None else len(trace)
        for table, trace in zip(sample.tables, traces, strict=True)
    ]
    part = min(1.25 * budget / max(sum(expected), 1), 1.0)
    warm_up = 4 * max((level.copies * level.copy_bytes for level in sample.levels[-1:]), default=0)
    warm_up //= max(stream.row_bytes, stream.pooled_bytes, 1)
    tables = []
    for table, trace, count in zip(sample.tables, traces, expected, strict=True):
        rows = _thinned_rows(table, stride)
        weight = stride if trace is not None else table.rows / rows
        windows = table.window and -(-table.lookups // table.window)
        window = table.window and max(round(count / share / windows), 1)
        unit = window if window and stride > 1 else 1
        full = len(trace) if trace is not None else max(round(count / unit), 1) * unit
        run, tail_start = full, 0
        half = math.ceil(max(full * part / 2, min(warm_up, budget), 1) / (window or 1)) * (window or 1)
        if 2 * half < full:
            run, tail_start = 2 * half, half
            trace = None if trace is None else _excerpts(trace, half)
        tables.append(
            replace(
                table,
                rows=rows if trace is None else rows + 2 * block,
                stride=weight,
                lookups=run,
                results=round(table.results * share / stride * run / max(full, 1)),
                group=window or table.group,
                window=window,
                trace=trace,
                read_weight=weight / share * count / max(full, 1),
                tail_weight=(full - tail_start) / max(run - tail_start, 1),
                tail_start=tail_start,
            )
        )
    thinned = stride > 1 or share < 1 or any(table.tail_start for table in tables)
    return replace(sample, tables=tuple(tables), thinned=thinned)


def _thinned_trace(
    stream: Stream, table: TableSample, stride: float, cores: int, block: int
) -> np.ndarray | None:
    trace = table.trace
    if trace is None:
        return None
    if cores < stream.cores:
        turn, kept = stream.cores * table.group, cores * table.group
        end = len(trace) // turn * turn
        trace = np.concatenate([trace[:end].reshape(-1, turn)[:, :kept].ravel(), trace[end : end + kept]])
        trace.flags.writeable = False  # like the whole trace, so that the kernel has one signature
    if stride == 1:
        return trace
    out = np.empty(len(trace), np.int64)
    return out[: thin_trace(trace, out, stride, block, seed_of(stream.seed))]


def _excerpts(trace: np.ndarray, half: int) -> np.ndarray:
    """The first `half` lookups, and as many again from four places in the rest."""
    length = -(-half // 4)
    starts = np.linspace(half, len(trace) - length, 4).astype(int)
    return np.concatenate([trace[:half], *(trace[start : start + length] for start in starts)])[: 2 * half]
