"""Costs a gather or scatter by the fastest way that a chip has of fetching its rows."""

import math
from dataclasses import replace

from ...chip.hardware import Memory
from ...chip.parts import Cache
from ...compiler.machine import Machine
from ...compiler.placement import LOCAL
from ...compiler.plan import Conditions, Plan
from ...errors import SandboxError
from ...records import Floats
from ...units import format_size
from ...workload.ops import Gather
from ..costs import CAUSES, LAUNCH, WHOLE, Costs
from ..memory.lines import Geometry
from .cost import Home, Lookup, Tally
from .counts import MAX_COPIES, count_traffic
from .fetchers import Fetcher, find_fetchers, row_bytes
from .samples import Stream

MAX_ROW_BYTES = 4 * 2**20

_MARGIN = 0.98  # a later way must beat the preferred one by more than a sample's error


def cost_gather(plan: Plan, index: int, op: Gather, costs: Costs) -> list[str]:
    """Fills in `costs`, and returns warnings."""
    machine, uses, conditions = plan.machine, plan.program.tensors.uses, plan.conditions
    cost, parts, launch_s = costs.ops[WHOLE], costs.parts[WHOLE], machine.cores[0].launch_s
    cost.time_s = cost.loss_s[LAUNCH] = launch_s
    if not any(table.lookups for table in op.tables):
        return []
    store, pooled = (
        _home(machine, shares) for shares in plan.placement.shares[uses["tensor"][uses["op"] == index]]
    )
    rest_bytes = conditions.other_bytes + float(uses["size_bytes"][uses["op"] != index].sum())
    tally = fastest(op, machine, (store, pooled), conditions._replace(other_bytes=rest_bytes))

    parts[:] = tally.parts
    cost.time_s += tally.time_s
    for limit in (tally.steady, tally.trips):
        if limit.part:
            parts[f"{limit.cause}_s"][machine.columns[limit.part]] += limit.time_s
        else:
            cost.loss_s[CAUSES.index(limit.cause)] += limit.time_s
    if not (tally.steady.part and machine.chip.part(tally.steady.part).off_die):
        cost.clocked_s = tally.steady.time_s
    if tally.beside and tally.fetcher.mover:
        parts[machine.columns[tally.fetcher.mover.name]].held_s = tally.time_s
        costs.run_beside(launch_s)
    return [f"{op.name}: {doubt}" for doubt in tally.counts.doubts]


def _home(machine: Machine, shares: Floats) -> Home:
    tiers = tuple(shares[level] for level in machine.path.tiers)
    if any(tiers):
        return Home(machine.main, tuple(share / sum(tiers) for share in tiers))
    return Home(machine.stage if shares[LOCAL] else machine.path.parts[int(shares.argmax())], ())


def fastest(op: Gather, machine: Machine, homes: tuple[Home, Home], conditions: Conditions) -> Tally:
    """`homes` are the tables' and the results'. In a loop, earlier passes had fresh indices."""
    op = replace(op, tables=tuple(table for table in op.tables if table.lookups))
    if row_bytes(op) > MAX_ROW_BYTES:
        raise SandboxError(f"{op.name}: a row can take at most {format_size(MAX_ROW_BYTES)}; lower dim")
    (store, pooled), rotate = homes, conditions.rotate
    result_bytes = math.ceil(op.dim * op.pooled.element_bytes)

    def tally(fetcher: Fetcher, exact: bool) -> Tally:
        stream = Stream(
            tables=op.tables,
            row_bytes=fetcher.fetch_bytes if store.tiers else 0,
            pooled_bytes=result_bytes if pooled.tiers and not op.scatter else 0,
            scatter=op.scatter,
            cores=fetcher.cores,
            window=fetcher.window,
            seed=conditions.seed,
            rotate=min(rotate, MAX_COPIES) if rotate else None,
            other_bytes=conditions.other_bytes if rotate else 0.0,
        )
        levels = tuple(
            _geometry(*each, fetcher.cores) for each in zip(fetcher.caches, fetcher.path.levels, strict=False)
        )
        lookup = Lookup(op, machine, fetcher, store, pooled, result_bytes, stream, levels)
        return Tally(lookup, count_traffic(stream, levels, exact))

    # Like any compiler's, this choice rests on an estimate, so an exact run fetches in the same way.
    first, *others = find_fetchers(op, machine, store.part)
    best = tally(first, False)
    for other in others:
        target_s = _MARGIN * best.time_s
        if _least_s(op, other) < target_s and (rival := tally(other, False)).time_s < target_s:
            best = rival
    return tally(best.fetcher, True) if conditions.exact else best


def _least_s(op: Gather, fetcher: Fetcher) -> float:
    """A time that the cores cannot beat, found without counting."""
    row_s = max(
        1 / fetcher.pooled_per_s, 1 / fetcher.issued_per_s, fetcher.startup_s / fetcher.rows_in_flight
    )
    return row_s * sum(table.lookups for table in op.tables)


def _geometry(cache: Cache, level: Memory, cores: int) -> Geometry:
    lines = max(int(level.capacity_bytes / cache.line), 1)
    ways, copies = min(cache.ways, lines), cores if level.is_private else min(cache.partitions, cores)
    peers = level.peers and copies > 1
    return Geometry(
        lines // ways, ways, cache.line, cache.sector, cache.policy, cache.write_back, copies, peers
    )
