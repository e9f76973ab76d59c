"""Counts what a gather reads after merging, and what each cache in its path asks of the next."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...errors import SandboxError
from ..memory.lines import NOWHERE, REQUEST, Flow, Geometry, LineCache
from .requests import merge_duplicates, write_requests
from .samples import (
    SAMPLE_LOOKUPS,
    Sample,
    Stream,
    TableSample,
    excerpt,
    lines_per_lookup,
    miniature,
    whole,
)
from .zipf import draw_rows

MAX_EXACT_ACCESSES = 10**9  # lines looked up in one pass, at each level
MAX_EXACT_LINES = 2**24  # in all the caches
MAX_COPIES = 256  # of the tables: a longer rotation is cut to this

_ADDRESSES = 2**62
_CHUNK = 2**13  # lookups or requests at a time, which stay in the host's own cache
_EARLIER_PASSES = 8  # at most, unless the rotation is longer
_TURNOVER = 2  # earlier passes stop once every cache has been filled this many times
_FLUSH = 4  # other traffic of this many times the capacity leaves nothing, under any policy
_NEGLIGIBLE = 32  # a cache this many times smaller than a later one does not change that one's misses

_SETTLED = 10  # after this many fills, what a cache holds at the end hardly matters


@dataclass(frozen=True, slots=True)
class Counts:
    reads: float  # rows, after merging
    flows: tuple[Flow, ...]  # of each level
    doubts: tuple[str, ...] = ()  # why a sample may be further off than usual


def count_traffic(stream: Stream, levels: tuple[Geometry, ...], exact: bool) -> Counts:
    lookups = sum(table.lookups for table in stream.tables)
    if levels and not stream.row_bytes and not stream.pooled_bytes:
        return replace(count_traffic(stream, (), exact), flows=(Flow(),) * len(levels))
    if not levels and not stream.window:
        return Counts(lookups, ())
    rows = sum(table.rows + table.lookups for table in stream.tables) * (stream.rotate or 1)
    if rows * max(stream.row_bytes, stream.pooled_bytes) > _ADDRESSES:
        raise SandboxError("the tables are too large to address; use fewer rows or narrower ones")
    accesses, lines = lookups * lines_per_lookup(stream, levels), sum(level.lines for level in levels)
    if exact and accesses > MAX_EXACT_ACCESSES:
        raise SandboxError(
            f"an exact run can follow {MAX_EXACT_ACCESSES:,} rows or cache lines, and this gather has "
            f"{accesses:,}; use fewer lookups, or turn exact off"
        )
    if exact and lines > MAX_EXACT_LINES:
        raise SandboxError(
            f"an exact run can hold {MAX_EXACT_LINES:,} cache lines, and this chip has {lines:,}; "
            "use smaller caches or longer lines, or turn exact off"
        )
    if exact or (accesses <= SAMPLE_LOOKUPS and lines <= 4 * SAMPLE_LOOKUPS):
        return _counted(stream, levels, whole)
    if any(table.trace is not None for table in stream.tables):
        return _counted(stream, levels, excerpt)
    merged = _counted(stream, (), miniature) if stream.window else Counts(lookups, ())
    each = [
        _counted(stream, _bearing_on_last(stream, levels[: end + 1]), miniature) for end in range(len(levels))
    ]
    doubts = tuple({doubt for counts in each for doubt in counts.doubts})
    return Counts(merged.reads, tuple(counts.flows[-1] for counts in each), doubts)


def _bearing_on_last(stream: Stream, levels: tuple[Geometry, ...]) -> tuple[Geometry, ...]:
    """Leaves out the inner levels that change neither the misses nor the write-backs of the last."""
    *inner, last = levels
    writes = stream.scatter or stream.pooled_bytes
    kept = [
        level
        for level in inner
        if level.copy_bytes * _NEGLIGIBLE > last.copy_bytes
        or (writes and level.write_back)
        or (level.sector_bytes > last.sector_bytes and stream.row_bytes % level.sector_bytes)
    ]
    return (*kept, last)


@functools.lru_cache(maxsize=64)
def _counted(stream: Stream, levels: tuple[Geometry, ...], sampler: Callable[..., Sample]) -> Counts:
    sample = sampler(stream, levels)
    run = _Run(stream, sample)
    passes = run.warm_up() if stream.rotate and levels else 0
    reads, flows = run.one_pass(passes)
    counted = tuple(Flow(*flow) for flow in flows.tolist())
    return Counts(reads, counted, _doubts(stream, sample, counted))


def _doubts(stream: Stream, sample: Sample, flows: tuple[Flow, ...]) -> tuple[str, ...]:
    cut = [table for table in sample.tables if table.tail_start]
    if any(table.trace is not None for table in cut):
        return ("only stretches of this long trace were simulated; an exact run follows all of it.",)
    if cut and flows and sample.levels[-1].write_back:
        # Results that take a good part of the cache matter for longer than a sample that is cut short.
        capacity = sample.levels[-1].copies * sample.levels[-1].copy_bytes
        real = stream.pooled_bytes * sum(table.lookups / table.pooling for table in stream.tables)
        turnovers = (real + flows[-1].fetched) / sample.scale / capacity
        if real / sample.scale > capacity / 4 and turnovers < _SETTLED:
            return ("the sample is too short for the cache to settle, so traffic may be off by over 2%.",)
    return ()


def forget_counts() -> None:
    _counted.cache_clear()


def _seed_of(*numbers: int) -> int:
    """A seed for a kernel. The hash of a tuple of integers is the same in every process."""
    return hash(numbers) % 2**62


class _Run:
    """A sample's passes through its caches."""

    def __init__(self, stream: Stream, sample: Sample) -> None:
        self.stream, self.sample = stream, sample
        self.copies = stream.rotate or 1
        self.caches = [
            LineCache(level, sample.cores, _seed_of(stream.seed, index))
            for index, level in enumerate(sample.levels)
        ]
        self.piece_bytes = max((level.line_bytes for level in sample.levels), default=1)
        largest = max(stream.row_bytes, stream.pooled_bytes, self.piece_bytes)
        self.rooms = [cache.room_for(largest) for cache in self.caches[:-1]]
        self.onward = [np.empty(max(room, 8 * _CHUNK), REQUEST) for room in self.rooms]
        self.requests = NOWHERE
        self.filled = np.zeros(len(self.caches))  # bytes, since the start

        # Memory holds the results, then each copy of the tables, then whatever other traffic reads.
        sizes = [table.results * stream.pooled_bytes for table in sample.tables]
        sizes += [table.rows * stream.row_bytes for table in sample.tables]
        self.addresses = [0, *itertools.accumulate(size + -size % self.piece_bytes for size in sizes)]
        self.copy_bytes = self.addresses[-1] - self.addresses[len(sample.tables)]
        self.other_address = self.addresses[-1] + (self.copies - 1) * self.copy_bytes

    def warm_up(self) -> int:
        """Runs earlier passes, each followed by the other traffic, and returns their number."""
        capacities = np.array([level.copies * level.copy_bytes for level in self.sample.levels])
        passes = 0
        while passes < max(self.copies, _EARLIER_PASSES) and (self.filled < _TURNOVER * capacities).any():
            self.one_pass(passes)
            self._other_traffic(min(self.sample.other_bytes, _FLUSH * capacities.max()))
            passes += 1
        return passes

    def one_pass(self, number: int) -> tuple[float, np.ndarray]:
        """The rows read after merging and each level's flow, scaled up to the real gather."""
        reads, flows = 0.0, np.zeros((len(self.caches), len(Flow._fields)))
        for index, table in enumerate(self.sample.tables):
            weights = np.array([table.read_weight, table.read_weight, self.sample.scale])
            step = max(_CHUNK // table.window, 1) * table.window if table.window else _CHUNK
            spans = ((0, table.tail_start, 1.0), (table.tail_start, table.lookups, table.tail_weight))
            for first, end, weight in spans:
                for position in range(first, end, step):
                    rows = self._rows(table, index, number, position, min(step, end - position))
                    left = merge_duplicates(rows, table.window) if table.window else len(rows)
                    reads += left * weight * table.read_weight
                    if self.caches:
                        flows += self._serve(self._requests(rows, index, number, position)) * weight * weights
        return reads, flows

    def _rows(self, table: TableSample, index: int, number: int, position: int, count: int) -> np.ndarray:
        if table.trace is not None:
            return table.trace[position : position + count].copy()
        rows = np.empty(count, np.int64)
        layout = _seed_of(self.stream.seed, index)
        seed = _seed_of(layout, number, position)
        draw_rows(rows, table.rows, table.skew, table.stride, layout, seed, self.sample.thinned)
        return rows

    def _requests(self, rows: np.ndarray, index: int, number: int, position: int) -> np.ndarray:
        stream, table = self.stream, self.sample.tables[index]
        most = 2 * len(rows) + len(rows) * table.results // table.lookups + 1
        if len(self.requests) < most:
            self.requests = np.empty(most, REQUEST)
        address = self.addresses[len(self.sample.tables) + index] + number % self.copies * self.copy_bytes
        written = divmod(position * table.results, table.lookups)
        count = write_requests(
            rows,
            self.requests,
            (address, stream.row_bytes, int(stream.scatter)),
            (position, table.group, self.sample.cores),
            (self.addresses[index], stream.pooled_bytes, table.results, table.lookups, *written),
        )
        return self.requests[:count]

    def _other_traffic(self, size_bytes: float) -> None:
        """Each core reads its own stretch of memory that nothing else uses."""
        cores, pieces = self.sample.cores, int(size_bytes // self.piece_bytes)
        each = -(-pieces // cores)
        for first in range(0, pieces, _CHUNK):
            turn, core = np.divmod(np.arange(first, min(first + _CHUNK, pieces)), cores)
            requests = np.empty(len(core), REQUEST)
            requests["address"] = self.other_address + (core * each + turn) * self.piece_bytes
            requests["size"], requests["core"] = self.piece_bytes, core
            self._serve(requests)
        self.other_address += each * cores * self.piece_bytes

    def _serve(self, requests: np.ndarray) -> np.ndarray:
        flows = np.zeros((len(self.caches), len(Flow._fields)))
        self._serve_from(0, requests, flows)
        self.filled += flows[:, 0] + flows[:, 1]
        return flows

    def _serve_from(self, level: int, requests: np.ndarray, flows: np.ndarray) -> None:
        if level == len(self.onward):
            flows[level] += self.caches[level].serve(requests)[0]
            return
        step = len(self.onward[level]) // self.rooms[level]
        for first in range(0, len(requests), step):
            flow, onward = self.caches[level].serve(requests[first : first + step], self.onward[level])
            flows[level] += flow
            self._serve_from(level + 1, onward, flows)
