"""Slow, plain twins of the line-level cache and of a gather's walk through it."""

from dataclasses import dataclass, field


@dataclass
class Line:
    number: int
    stamp: int  # when it came, or under LRU when it was last used
    prediction: int = 2  # SRRIP's: 0 is soon, 3 is never
    valid: set = field(default_factory=set)
    dirty: set = field(default_factory=set)


class PlainCache:
    """Requests are (address, size, core), with a negative size for a write."""

    def __init__(self, geometry, cores=1, seed=0):
        self.shape, self.cores, self.random = geometry, cores, seed
        self.sets = [[[] for _ in range(geometry.sets)] for _ in range(geometry.copies)]
        self.clock = self.fetched = self.from_peers = self.written_out = 0

    @property
    def flow(self):
        return (self.fetched, self.from_peers, self.written_out)

    def serve(self, requests):
        self.onward = []
        for address, size, core in requests:
            if size < 0 and not self.shape.write_back:
                self.written_out -= size
                self.onward.append((address, size, core))
                continue
            sector_bytes, by_line = self.shape.sector_bytes, {}
            for sector in range(address // sector_bytes, (address + abs(size) - 1) // sector_bytes + 1):
                by_line.setdefault(sector * sector_bytes // self.shape.line_bytes, set()).add(sector)
            for number, sectors in by_line.items():
                self._access(number, sectors, core, size < 0)
        return self.onward

    def _access(self, number, sectors, core, writing):
        shape = self.shape
        self.clock += 1
        lines = self.sets[core * shape.copies // self.cores][number % shape.sets]
        line = next((line for line in lines if line.number == number), None)
        if line:
            line.prediction = 0
            if shape.policy == "lru":
                line.stamp = self.clock
        else:
            line = Line(number, self.clock)
            if len(lines) < shape.ways:
                lines.append(line)
            else:
                way = self._victim(lines)
                self.written_out += self._send(lines[way].dirty, -1, core)
                lines[way] = line
        missing = sectors - line.valid
        if writing:
            line.dirty |= sectors
        else:
            for copy in self.sets if shape.peers else ():
                for other in copy[number % shape.sets]:
                    self.from_peers += len(missing & other.valid) * shape.sector_bytes
                    missing -= other.valid
            self.fetched += self._send(missing, 1, core)
        line.valid |= sectors

    def _victim(self, lines):
        if self.shape.policy == "random":
            self.random = (self.random * 0x5DEECE66D + 11) % 2**48
            return (self.random >> 16) * len(lines) >> 32
        if self.shape.policy == "srrip":
            while all(line.prediction < 3 for line in lines):
                for line in lines:
                    line.prediction += 1
            return [line.prediction for line in lines].index(3)
        return min(range(len(lines)), key=lambda way: lines[way].stamp)

    def _send(self, sectors, sign, core):
        step = self.shape.sector_bytes
        for first in sorted(sector for sector in sectors if sector - 1 not in sectors):
            end = first
            while end in sectors:
                end += 1
            self.onward.append((first * step, sign * (end - first) * step, core))
        return len(sectors) * step


def plain_gather(stream, levels):
    """The rows read and each level's flow, for one cold pass over one traced table."""
    (table,) = stream.tables
    rows, cores = memoryview(table.trace).cast("q").tolist(), stream.cores
    share = -(-len(rows) // cores)
    turn = min(table.pooling, share)
    if stream.window:
        windows = -(-share // stream.window)
        turn = -(-share // windows)
    results = -(-len(rows) // table.pooling) if stream.pooled_bytes else 0
    start = results * stream.pooled_bytes
    start += -start % max(level.line_bytes for level in levels)
    by_core = sorted(range(results), key=lambda result: result % cores)
    requests, reads, written = [], 0, 0
    for position, row in enumerate(rows):
        if not stream.window or row not in rows[position - position % turn : position]:
            reads += 1
            for sign in (1, -1) if stream.scatter else (1,):
                requests.append(
                    (start + row * stream.row_bytes, sign * stream.row_bytes, position // turn % cores)
                )
        if written < (position + 1) * results // len(rows):
            slot = by_core.index(written)
            requests.append((slot * stream.pooled_bytes, -stream.pooled_bytes, written % cores))
            written += 1
    caches = [PlainCache(level, cores) for level in levels]
    for cache in caches:
        requests = cache.serve(requests)
    return reads, [cache.flow for cache in caches]
