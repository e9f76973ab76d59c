"""Runs a gather or scatter on the fastest path that a chip has."""

import math
from dataclasses import replace

from ..chip.chip import Chip
from ..chip.parts import Cache
from ..chip.physical import Physical
from ..chip.rules import main_memory
from ..dtypes import ELEMENT_BYTES
from ..errors import SandboxError
from ..units import format_size
from ..workload.ops import Gather
from .gather_cost import GatherCost, Route, cost_of
from .gather_counts import MAX_COPIES, count_traffic
from .gather_paths import Path, find_paths, row_bytes
from .gather_samples import Stream
from .lines import Geometry

__all__ = ["GatherCost", "run_gather"]

MAX_ROW_BYTES = 4 * 2**20

_MARGIN = 0.98  # a later path must beat the preferred one by more than a sample's error


def run_gather(
    op: Gather,
    chip: Chip,
    physical: Physical,
    *,
    store_home: str,
    pooled_home: str,
    seed: int,
    exact: bool,
    rotate: int | None = None,
    other_bytes: float = 0.0,
) -> GatherCost:
    """The cost of `op`. The homes name the parts that hold the tables and the pooled rows.

    With `rotate`, the pass follows earlier ones over that many copies of the tables, with fresh indices and
    `other_bytes` of unrelated reads after each.
    """
    op = replace(op, tables=tuple(table for table in op.tables if table.lookups))
    if not op.tables:
        return GatherCost(0.0, False, {}, {}, {}, {}, {}, "lookups")
    if row_bytes(op) > MAX_ROW_BYTES:
        raise SandboxError(f"{op.name}: a row can take at most {format_size(MAX_ROW_BYTES)}; lower dim")
    store, pooled, main = chip.part(store_home), chip.part(pooled_home), main_memory(chip)
    result_bytes = math.ceil(op.dim * ELEMENT_BYTES[op.pooled.dtype])

    def route(path: Path) -> Route:
        stream = Stream(
            tables=op.tables,
            row_bytes=path.fetch_bytes if store is main else 0,
            pooled_bytes=result_bytes if pooled is main and not op.scatter else 0,
            scatter=op.scatter,
            cores=path.cores,
            window=path.window,
            seed=seed,
            rotate=min(rotate, MAX_COPIES) if rotate else None,
            other_bytes=other_bytes if rotate else 0.0,
        )
        levels = tuple(_geometry(cache, chip, physical, path) for cache in path.caches)
        return Route(op, chip, physical, path, store, pooled, main, result_bytes, stream, levels)

    def cost(route: Route, exact: bool) -> GatherCost:
        return cost_of(route, count_traffic(route.stream, route.levels, exact))

    # Like any compiler's, this choice rests on an estimate, so an exact run takes the same path.
    best, *others = map(route, find_paths(op, chip, physical, store))
    estimate = cost(best, False)
    for other in others:
        target_s = _MARGIN * estimate.time_s
        if _least_s(op, other.path) < target_s and (rival := cost(other, False)).time_s < target_s:
            best, estimate = other, rival
    return cost(best, True) if exact else estimate


def _least_s(op: Gather, path: Path) -> float:
    """A time that a path of the cores cannot beat, found without counting."""
    row_s = max(1 / path.pooled_per_s, 1 / path.issued_per_s, path.startup_s / path.rows_in_flight)
    return row_s * sum(table.lookups for table in op.tables)


def _geometry(cache: Cache, chip: Chip, physical: Physical, path: Path) -> Geometry:
    private = any(part is cache for part in chip.core)
    partitions = 1 if private else cache.partitions
    lines = max(int(physical.parts[cache.name].capacity_bytes / partitions / cache.line), 1)
    ways = min(cache.ways, lines)
    copies = path.cores if private else min(partitions, path.cores)
    return Geometry(
        sets=lines // ways,
        ways=ways,
        line_bytes=cache.line,
        sector_bytes=cache.sector,
        policy=cache.policy,
        write_back=cache.write_back,
        copies=copies,
        peers=not private and copies > 1 and cache is path.caches[-1],
    )
