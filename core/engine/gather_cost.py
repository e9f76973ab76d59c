"""From a gather's counted traffic to each part's bytes, and to the time that its slowest resource takes."""

import math
from collections import defaultdict
from dataclasses import dataclass

from ..chip.chip import Chip
from ..chip.parts import Dram, Part, SparseCore
from ..chip.physical import Physical
from ..workload.ops import Gather
from .gather_counts import Counts
from .gather_paths import Path, row_bytes
from .gather_samples import Stream
from .lines import Geometry


@dataclass(frozen=True, slots=True)
class GatherCost:
    """The dictionaries are by part name, and hold only the parts that take part."""

    time_s: float  # without the launch
    on_sparse_core: bool
    read_bytes: dict[str, float]  # leaving the part; for a cache, toward the cores
    write_bytes: dict[str, float]  # entering it
    hit_bytes: dict[str, float]  # of a cache's read_bytes
    busy_s: dict[str, float]  # mean over copies
    lane_ops: dict[str, float]
    limit: str  # the cause of loss that bounds the time
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Route:
    """A gather on one path of one chip."""

    op: Gather
    chip: Chip
    physical: Physical
    path: Path
    store: Part  # holds the tables
    pooled: Part  # holds the results
    main: Part  # holds the indices, and lies behind the caches
    result_bytes: int  # one pooled row
    stream: Stream
    levels: tuple[Geometry, ...]  # of the path's caches


def cost_of(route: Route, counts: Counts) -> GatherCost:
    return _Tally(route, counts).cost()


def _span(size: int, block: int) -> int:
    """The mean bytes of the whole blocks that a row covers, in a packed table."""
    return size + block - math.gcd(size, block)


class _Tally:
    """Notes each part's bytes and busy time, and the time that each limit would allow by itself."""

    def __init__(self, route: Route, counts: Counts) -> None:
        self.route, self.path, self.counts = route, route.path, counts
        tables = route.op.tables
        self.lookups = sum(table.lookups for table in tables)
        self.index_bytes = sum(table.lookups * (4 if table.rows <= 2**31 else 8) for table in tables)
        self.pooled_bytes = route.result_bytes * sum(-(-table.lookups // table.pooling) for table in tables)
        self.fetched_bytes = counts.reads * route.path.fetch_bytes
        self.read: dict[str, float] = defaultdict(float)
        self.written: dict[str, float] = defaultdict(float)
        self.hits: dict[str, float] = {}
        self.busy: dict[str, float] = defaultdict(float)
        self.waits: dict[str, float] = {}  # what each memory adds to a row's mean latency
        self.missed: dict[str, float] = {}  # the share of the rows that gets past each cache
        self.limits: list[tuple[float, str]] = []

    def cost(self) -> GatherCost:
        route, path = self.route, self.path
        self._cross_memories()
        self._arrive()
        self._use_bandwidth()
        self._await_rows()
        self._await_lines()
        self._limit(path.mover, self.counts.reads / path.issued_per_s, "lookups")
        on_sparse_core = isinstance(path.mover, SparseCore)
        self._limit(path.adder, self.lookups / path.pooled_per_s, "lookups" if on_sparse_core else "vector")
        steady_s, limit = max(self.limits)
        # Before rows flow, an index and then the first row must each make the trip.
        trips_s = 2 * path.startup_s + self._latency_s(route.main) + self._latency_s(route.store)
        return GatherCost(
            time_s=steady_s + trips_s,
            on_sparse_core=on_sparse_core,
            read_bytes=dict(self.read),
            write_bytes=dict(self.written),
            hit_bytes=self.hits,
            busy_s=dict(self.busy),
            lane_ops={path.adder.name: self.lookups * path.lane_ops},
            limit=limit if steady_s >= trips_s else f"latency:{route.store.name}",
            warnings=tuple(f"{route.op.name}: {doubt}" for doubt in self.counts.doubts),
        )

    def _latency_s(self, part: Part) -> float:
        return self.route.physical.parts[part.name].latency_s * self.route.chip.calibration.latency_factor

    def _at_work(self, part: Part) -> int:
        """The copies of a part that the gather uses."""
        copies = self.route.physical.parts[part.name].copies
        by_sparse_core = isinstance(self.path.mover, SparseCore) and part is not self.path.mover
        return copies if by_sparse_core else min(copies, self.path.cores)

    def _limit(self, part: Part | None, time_s: float, cause: str) -> None:
        """Notes a limit on the time, during which `part` is busy."""
        self.limits.append((time_s, cause))
        if part:
            mean_s = time_s * self._at_work(part) / self.route.physical.parts[part.name].copies
            self.busy[part.name] = max(self.busy[part.name], mean_s)

    def _cross_memories(self) -> None:
        route, scatter, size = self.route, self.route.op.scatter, self.path.fetch_bytes
        # Three things go through the caches: rows, writes, and reads of what is used once and not kept.
        rows, streamed = self.fetched_bytes, self.index_bytes
        writes = rows if scatter else 0.0
        if route.store is not route.main:
            self.read[route.store.name] += rows
            self.written[route.store.name] += writes
            rows = writes = 0.0
        if route.pooled is not route.main:
            (self.read if scatter else self.written)[route.pooled.name] += self.pooled_bytes
        elif scatter:
            streamed += self.pooled_bytes
        else:
            writes += self.pooled_bytes

        reaching, grain = 1.0, 1  # the share of the rows that gets this far, and the blocks that they come in
        write_size = size if scatter else route.result_bytes
        for cache, level, flow in zip(self.path.caches, route.levels, self.counts.flows, strict=True):
            wider = max(grain, level.sector_bytes)
            asked = rows * _span(size, wider) / _span(size, grain)
            # A sample's misses can come out a little above what the level was asked.
            fetched = min(flow.fetched, asked)
            from_peers = min(flow.from_peers, asked - fetched)
            self.read[cache.name] += rows + streamed
            self.written[cache.name] += fetched + from_peers + streamed + writes
            self.hits[cache.name] = 0.0
            if asked:
                hit = 1 - fetched / asked
                self.hits[cache.name] = rows * hit
                # Asking another partition takes a second trip.
                self.waits[cache.name] = reaching * (hit + from_peers / asked) * self._latency_s(cache)
                reaching = self.missed[cache.name] = reaching * (1 - hit)
            if level.write_back:
                # Results are all distinct, so those that do not fit must leave, whatever a short sample saw.
                least = 0.0 if scatter else writes - level.copies * level.copy_bytes
                writes = min(max(flow.written_out, least), writes * _span(write_size, wider) / write_size)
            rows, grain = fetched, wider
        self.read[route.main.name] += rows + streamed
        self.written[route.main.name] += writes
        self.waits[route.store.name] = reaching * self._latency_s(route.store)

    def _arrive(self) -> None:
        """Notes what passes through the mover and the memory where rows are pooled."""
        route, path, scatter = self.route, self.path, self.route.op.scatter
        pooled_bytes = 0 if route.pooled is path.landing else self.pooled_bytes
        inward = self.fetched_bytes + self.index_bytes + (pooled_bytes if scatter else 0)
        outward = self.fetched_bytes if scatter else pooled_bytes
        if path.mover:
            self._limit(
                path.mover, max(inward, outward) / path.port_bytes_per_s, f"bandwidth:{path.mover.name}"
            )
            if path.mover is not path.adder:
                self.read[path.mover.name] = self.written[path.mover.name] = inward + outward
        if path.landing:
            self.written[path.landing.name] += inward + outward
            self.read[path.landing.name] += self.lookups * row_bytes(route.op) + self.index_bytes + outward

    def _use_bandwidth(self) -> None:
        chip = self.route.chip
        for part in (
            *self.path.caches,
            self.route.store,
            self.route.pooled,
            self.route.main,
            self.path.landing,
        ):
            if part is None or part is self.path.mover:
                continue
            rate = self.route.physical.parts[part.name].bandwidth_bytes_per_s * self._at_work(part)
            read, written = self.read[part.name], self.written[part.name]
            if isinstance(part, Dram):
                time_s = (read + written) / (rate * chip.calibration.dram_efficiency)
            else:
                time_s = max(read, written) / rate if rate else 0.0  # registers keep up with their lanes
            self._limit(part, time_s, f"bandwidth:{part.name}")

    def _await_rows(self) -> None:
        """Little's law: each mean latency lets through as many rows as can be in flight."""
        path, waits = self.path, self.waits
        slowest = max(waits, key=waits.__getitem__)
        if path.mover and path.startup_s > waits[slowest]:
            slowest = path.mover.name
        time_s = self.counts.reads * (path.startup_s + sum(waits.values())) / path.rows_in_flight
        self._limit(path.mover, time_s, f"latency:{slowest}")

    def _await_lines(self) -> None:
        """The same for a cache's misses, each awaited for the part of its latency that lies beyond."""
        beyond_s = sum(self.waits.values())
        for cache in self.path.caches:
            if cache.name in self.missed:
                beyond_s -= self.waits[cache.name]
                held_s = max(beyond_s - self.missed[cache.name] * self._latency_s(cache), 0.0)
                lines = self.counts.reads * _span(self.path.fetch_bytes, cache.line) / cache.line
                depth = self.route.physical.parts[cache.name].misses_in_flight * self._at_work(cache)
                self._limit(None, lines * held_s / depth, f"latency:{cache.name}")
