"""From a gather's counted traffic to each part's bytes, and to the time that its slowest resource takes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...chip.parts import Part, SparseCore
from ...compiler.machine import Machine
from ...records import zeros
from ...workload.ops import Gather
from ..costs import PartCost
from ..memory.lines import Geometry
from ..memory.traffic import enter_traffic
from .counts import Counts
from .fetchers import Fetcher, row_bytes
from .samples import Stream

_READS, _WRITES = range(2)


class Home(NamedTuple):
    """Where a tensor lies."""

    part: Part  # a scratchpad, or the first tier of main memory
    tiers: tuple[float, ...]  # the share in each tier of main memory; none if it is in a scratchpad


class Limit(NamedTuple):
    """A time that the gather cannot beat. A cause with a part is its "bandwidth" or its "latency"."""

    time_s: float
    cause: str
    part: str = ""


@dataclass(frozen=True, slots=True)
class Lookup:
    """A gather, with one way of fetching its rows."""

    op: Gather
    machine: Machine
    fetcher: Fetcher
    store: Home  # of the tables
    pooled: Home  # of the results
    result_bytes: int  # one pooled row
    stream: Stream
    levels: tuple[Geometry, ...]  # of the path's caches


def _span(size: int, block: int) -> int:
    """The mean bytes of the whole blocks that a row covers, in a packed table."""
    return size + block - math.gcd(size, block)


class Tally:
    """Notes each part's bytes and busy time, and the time that each limit would allow by itself."""

    def __init__(self, lookup: Lookup, counts: Counts) -> None:
        self.lookup, self.counts, self.machine, self.fetcher = lookup, counts, lookup.machine, lookup.fetcher
        tables = lookup.op.tables
        self.lookups = sum(table.lookups for table in tables)
        self.index_bytes = sum(table.lookups * (4 if table.rows <= 2**31 else 8) for table in tables)
        self.pooled_bytes = lookup.result_bytes * sum(-(-table.lookups // table.pooling) for table in tables)
        self.fetched_bytes = counts.reads * self.fetcher.fetch_bytes
        self.beside = isinstance(self.fetcher.mover, SparseCore)
        self.parts = zeros(PartCost, len(self.machine.parts) + 1)
        self.waits: dict[str, float] = {}  # what each memory adds to a row's mean latency
        self.missed: dict[str, float] = {}  # the share of the rows that gets past each cache
        self.limits: list[Limit] = []

        self._cross_memories()
        self._arrive()
        self._await_rows()
        self._await_lines()
        self._occupy(self.fetcher.mover, Limit(counts.reads / self.fetcher.issued_per_s, "lookups"))
        pooling = Limit(self.lookups / self.fetcher.pooled_per_s, "lookups" if self.beside else "vector")
        self._occupy(self.fetcher.adder, pooling)
        lane_j = self.machine.figures(self.fetcher.adder).op_j
        self._of(self.fetcher.adder).work_j = self.lookups * self.fetcher.lane_ops * lane_j
        self.steady = max(self.limits)
        # Before rows flow, an index and then the first row must each make the trip.
        trips = (self.machine.main, lookup.store.part)
        self.trips = Limit(
            sum(self.fetcher.startup_s + self._latency_s(part) for part in trips), "latency", trips[1].name
        )
        self.time_s = self.steady.time_s + self.trips.time_s

    def _of(self, part: Part) -> PartCost:
        return self.parts[self.machine.columns[part.name]]

    def _latency_s(self, part: Part) -> float:
        return self.machine.figures(part).latency_s * self.machine.chip.calibration.latency_factor

    def _share_at_work(self, part: Part) -> float:
        """Of a part's copies."""
        copies = self.machine.figures(part).copies
        return (
            1.0 if self.beside and part is not self.fetcher.mover else min(self.fetcher.cores / copies, 1.0)
        )

    def _occupy(self, part: Part | None, limit: Limit) -> None:
        self.limits.append(limit)
        if part:
            cost = self._of(part)
            cost.busy_s = cost.held_s = max(cost.busy_s, limit.time_s * self._share_at_work(part))

    def _cross_memories(self) -> None:
        lookup, path, scatter = self.lookup, self.fetcher.path, self.lookup.op.scatter
        traffic = np.zeros((2, len(path.levels)))
        # Three things go through the caches: rows, writes, and reads of what is used once and not kept.
        rows, streamed = self.fetched_bytes, self.index_bytes
        writes = rows if scatter else 0.0
        if not lookup.store.tiers:
            self._touch(lookup.store.part, traffic, rows, writes)
            rows = writes = 0.0
        if not lookup.pooled.tiers:
            self._touch(
                lookup.pooled.part, traffic, self.pooled_bytes * scatter, self.pooled_bytes * (not scatter)
            )
        elif scatter:
            streamed += self.pooled_bytes
        else:
            writes += self.pooled_bytes
        reaching, rows, writes = self._cross_caches(traffic, rows, writes, streamed)

        self._touch(self.machine.main, traffic, streamed, 0.0 if scatter else writes)
        for level, share in zip(path.tiers, lookup.store.tiers, strict=False):
            traffic[:, level] += share * rows, share * writes * scatter
            self.waits[path.parts[level].name] = reaching * share * path.levels[level].latency_s
        self.waits.setdefault(lookup.store.part.name, self._latency_s(lookup.store.part))
        enter_traffic(path.table, traffic, self.parts)
        for part, memory in zip(path.parts, path.levels, strict=True):
            cause = "latency" if memory.latency_bound else "bandwidth"
            self.limits.append(Limit(self._of(part).held_s / self._share_at_work(part), cause, part.name))

    def _touch(self, part: Part, traffic: np.ndarray, read_bytes: float, write_bytes: float) -> None:
        if part is self.machine.stage:
            self._of(part).read_bytes += read_bytes
            self._of(part).write_bytes += write_bytes
        else:
            traffic[:, self.fetcher.path.parts.index(part)] += read_bytes, write_bytes

    def _cross_caches(
        self, traffic: np.ndarray, rows: float, writes: float, streamed: float
    ) -> tuple[float, float, float]:
        """Returns the share of the rows that gets past them all, and the bytes read and written there."""
        size, scatter = self.fetcher.fetch_bytes, self.lookup.op.scatter
        reaching, grain = 1.0, 1  # the share of the rows that gets this far, and the blocks that they come in
        write_size = size if scatter else self.lookup.result_bytes
        for at, (level, flow) in enumerate(zip(self.lookup.levels, self.counts.flows, strict=True)):
            cache, wider = self.fetcher.path.parts[at], max(grain, level.sector_bytes)
            traffic[_READS, at], traffic[_WRITES, at] = rows + streamed, writes
            asked = rows * _span(size, wider) / _span(size, grain)
            fetched = min(flow.fetched, asked)  # a sample's misses can come out a little above what was asked
            from_peers = min(flow.from_peers, asked - fetched)
            self._of(cache).write_bytes += from_peers
            if asked:
                hit = 1 - fetched / asked
                self._of(cache).missed_bytes += rows * (1 - hit) - fetched  # whole sectors are no more misses
                # Asking another partition takes a second trip.
                self.waits[cache.name] = reaching * (hit + from_peers / asked) * self._latency_s(cache)
                reaching = self.missed[cache.name] = reaching * (1 - hit)
            if level.write_back:
                # Results are all distinct, so those that do not fit must leave, whatever a short sample saw.
                least = 0.0 if scatter else writes - level.copies * level.copy_bytes
                writes = min(max(flow.written_out, least), writes * _span(write_size, wider) / write_size)
            rows, grain = fetched, wider
        return reaching, rows, writes

    def _arrive(self) -> None:
        """Notes what passes through the mover, and through the memory where rows are pooled."""
        mover, landing, scatter = self.fetcher.mover, self.fetcher.landing, self.lookup.op.scatter
        pooled_bytes = 0 if self.lookup.pooled.part is landing else self.pooled_bytes
        inward = self.fetched_bytes + self.index_bytes + (pooled_bytes if scatter else 0)
        outward = self.fetched_bytes if scatter else pooled_bytes
        if mover:
            self._occupy(
                mover, Limit(max(inward, outward) / self.fetcher.port_bytes_per_s, "bandwidth", mover.name)
            )
            if mover is not self.fetcher.adder:
                self._of(mover).read_bytes = self._of(mover).write_bytes = inward + outward
        if landing:
            self._of(landing).write_bytes += inward + outward
            self._of(landing).read_bytes += (
                self.lookups * row_bytes(self.lookup.op) + self.index_bytes + outward
            )
        for part in (landing, self.machine.stage):
            if part and part is not mover and part not in self.fetcher.caches:
                cost, figures = self._of(part), self.machine.figures(part)
                rate = figures.bandwidth_bytes_per_s * figures.copies * self._share_at_work(part)
                self._occupy(
                    part, Limit(max(cost.read_bytes, cost.write_bytes) / rate, "bandwidth", part.name)
                )

    def _await_rows(self) -> None:
        """Little's law: each mean latency lets through as many rows as can be in flight."""
        fetcher, waits = self.fetcher, self.waits
        slowest = max(waits, key=waits.__getitem__)
        if fetcher.mover and fetcher.startup_s > waits[slowest]:
            slowest = fetcher.mover.name
        time_s = self.counts.reads * (fetcher.startup_s + sum(waits.values())) / fetcher.rows_in_flight
        self._occupy(fetcher.mover, Limit(time_s, "latency", slowest))

    def _await_lines(self) -> None:
        """The same for a cache's misses, each awaited for the part of its latency that lies beyond."""
        beyond_s = sum(self.waits.values())
        for cache in self.fetcher.caches:
            if cache.name in self.missed:
                beyond_s -= self.waits[cache.name]
                held_s = max(beyond_s - self.missed[cache.name] * self._latency_s(cache), 0.0)
                lines = self.counts.reads * _span(self.fetcher.fetch_bytes, cache.line) / cache.line
                figures = self.machine.figures(cache)
                depth = figures.misses_in_flight * figures.copies * self._share_at_work(cache)
                self.limits.append(Limit(lines * held_s / depth, "latency", cache.name))
