"""Shrinks a gather and its caches to a miniature whose misses, scaled up, are the real ones.

Four steps are taken, each only as far as needed. A row's lines become one. Only some copies of a private
cache are kept. Every s-th row is looked up, in caches with 1/s of the sets. Only the start of each table's
lookups is run, and its second half stands for the rest.
"""

import bisect
import math
from dataclasses import dataclass, replace

import numpy as np

from ...workload.ops import Table
from ..memory.lines import Geometry
from .zipf import total_weight

SAMPLE_LOOKUPS = 2**15  # in a pass over one table; more tables get more, up to four times as many
TRACE_LOOKUPS = 2**21  # a longer trace is cut short

_SLACK = 1.25  # how far over its budget a sample may be before it is cut short
_LINES_PER_LOOKUP, _FEWEST_LOOKUPS = 8, 64  # rows of more lines than this get fewer lookups
_FILLS = 4  # of the cache, before its hit rate is taken as steady
_FEWEST_ROWS = 256  # that a shrunken cache still holds
_SHORTEST_WINDOW = 1024  # times the stride
_ROOMY_LINES = 2**20  # a cache may always keep this many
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
    sample = whole(stream, levels)
    tables = sample.tables
    budget = SAMPLE_LOOKUPS * min(math.sqrt(len(tables)), 4)
    if not levels:
        stride = _stride(tables, 1.0, budget, max(table.window for table in tables) / _SHORTEST_WINDOW)
        return _thinned(stream, sample, stride, 1.0, budget)

    last = levels[-1]
    lookups = sum(table.lookups for table in tables)
    copies = last.copies if last.peers else min(max(int(last.copies * budget / lookups), 1), last.copies)
    share = copies / last.copies
    rows_held = last.copy_bytes / max(stream.row_bytes, last.line_bytes)
    stride = _stride(tables, share, budget, rows_held / _FEWEST_ROWS)
    line = _joined_line(stream, last, exactly=stride == 1)
    if stride > 1:  # make it divide the sets
        sets = last.sets * min(last.line_bytes / line, 1)
        stride = max(sets / max(math.floor(sets / stride), 1), 1.0)
    return _thinned(stream, _shrunken(sample, line, stride, share, budget), stride, share, budget)


def excerpt(stream: Stream, levels: tuple[Geometry, ...]) -> Sample:
    """A sample of traces that is true to every level. It keeps all rows, sets and cores.

    A trace's strides and loops can fall in step with the sets or the cores, which thinning would hide.
    """
    line = min((_joined_line(stream, level, exactly=True) for level in levels), default=1)
    sample = _shrunken(whole(stream, levels), line, 1.0, 1.0, TRACE_LOOKUPS)
    return _thinned(stream, sample, 1.0, 1.0, TRACE_LOOKUPS / _SLACK)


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


def _shrunken(sample: Sample, line: int, stride: float, share: float, lookups: float) -> Sample:
    """The sample with smaller caches. One that `lookups` cannot come near filling also loses sets."""
    levels, room = [], 1.0
    for real in sample.levels:
        level = _shrunken_level(real, line, stride, share)
        room = min(max(_ROOMY_LINES, 2 * lookups) / level.lines, 1.0)
        levels.append(replace(level, sets=max(int(level.sets * room), 1)))
    return replace(
        sample,
        levels=tuple(levels),
        cores=max(round(sample.cores * share), 1),
        scale=stride / share,
        other_bytes=sample.other_bytes * room * share / stride,
    )


def _shrunken_level(level: Geometry, line: int, stride: float, share: float) -> Geometry:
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
    rows = _thinned_rows(table, stride)
    return total_weight(rows, table.skew, table.rows / rows) / total_weight(table.rows, table.skew, 1.0)


def _stride(tables: tuple[TableSample, ...], share: float, budget: float, most: float) -> float:
    """The smallest stride, in steps of a fifth, that brings the lookups within `budget`."""

    def fits(step: int) -> bool:
        return share * sum(table.lookups * _kept(table, 1.2**step) for table in tables) <= budget

    return 1.2 ** bisect.bisect_left(range(int(math.log(max(most, 1), 1.2))), True, key=fits)


def _thinned(stream: Stream, sample: Sample, stride: float, share: float, budget: float) -> Sample:
    """The sample with fewer rows, and with lookups cut short if they are still over `budget`."""
    budget = max(
        budget * min(_LINES_PER_LOOKUP / lines_per_lookup(stream, sample.levels), 1), _FEWEST_LOOKUPS
    )
    expected = [table.lookups * share * _kept(table, stride) for table in sample.tables]
    part = min(_SLACK * budget / max(sum(expected), 1), 1.0)
    capacity = sum(level.copies * level.copy_bytes for level in sample.levels[-1:])
    warm_up = min(_FILLS * capacity / max(stream.row_bytes, stream.pooled_bytes, 1), budget / 2)
    tables = []
    for table, count in zip(sample.tables, expected, strict=True):
        rows = _thinned_rows(table, stride)
        window = table.window and max(round(count / share / -(-table.lookups // table.window)), 1)
        step = window or 1  # windows are not cut
        unit = step if stride > 1 else 1
        full = max(round(count / unit), 1) * unit
        half = math.ceil(max(full * part / 2, warm_up, 1) / step) * step
        run, tail_start = (2 * half, half) if 2 * half < full else (full, 0)
        tables.append(
            TableSample(
                rows=rows,
                skew=table.skew,
                stride=table.rows / rows,
                lookups=run,
                results=round(table.results * share / stride * run / full),
                group=window or max(round(table.group * count / share / table.lookups), 1),
                window=window,
                trace=_excerpts(table.trace, half) if table.trace is not None and tail_start else table.trace,
                read_weight=table.rows / rows / share * count / full,
                tail_weight=(full - tail_start) / (run - tail_start),
                tail_start=tail_start,
            )
        )
    thinned = stride > 1 or share < 1 or any(table.tail_start for table in tables)
    return replace(sample, tables=tuple(tables), thinned=thinned)


def _excerpts(trace: np.ndarray, half: int) -> np.ndarray:
    """The first `half` lookups, and as many again from four places in the rest."""
    length = -(-half // 4)
    starts = np.linspace(half, len(trace) - length, 4).astype(int)
    return np.concatenate([trace[:half], *(trace[start : start + length] for start in starts)])[: 2 * half]
