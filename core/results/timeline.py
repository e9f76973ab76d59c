"""Spreads each op's counters over the segments that the engine timed."""

import numpy as np

from ..compiler.records import Table
from ..engine.execute import Execution
from ..engine.ledger import BUSY, ENERGY, READ, WRITTEN
from ..engine.waves import DRAIN, FIRST_WAVE, LAST_WAVE, LAUNCH, LEAD_IN, SEGMENTS
from .result import Timeline


def timeline_of(execution: Execution) -> Timeline:
    ledger, program = execution.ledger, execution.program
    length_s = ledger.runs["segment_s"].copy()
    # Throttling stretches all but the launch.
    body_s = ledger.totals["time_s"] - length_s[:, LAUNCH]
    length_s[:, LEAD_IN:] *= _ratio(body_s, length_s[:, LEAD_IN:].sum(axis=1))[:, None]

    counters = ledger.parts[:, :, :-1]
    shares = _within_time(_shares(execution, length_s), length_s, counters[:, BUSY])
    kept = (length_s > 0.0).ravel()
    per_s = _ratio(shares, length_s[:, :, None]).reshape(-1, shares.shape[2])[kept]
    op = np.repeat(np.arange(len(length_s)), SEGMENTS)[kept]
    names = [part.name for part in execution.machine.parts]

    def curves(totals: Table) -> dict[str, Table]:
        return dict(zip(names, np.ascontiguousarray((per_s * totals[op]).T), strict=True))

    return Timeline(
        edges_s=np.concatenate(([0.0], np.cumsum(length_s.ravel()[kept]))),
        op=op,
        block=program.tasks["block"][op],
        repeat=program.repeats.astype(np.int64)[op],
        utilization={name: np.minimum(curve, 1.0) for name, curve in curves(counters[:, BUSY]).items()},
        traffic_bytes_per_s=curves(counters[:, READ] + counters[:, WRITTEN]),
        power_w=curves(counters[:, ENERGY]) | {"other": np.full(len(op), execution.power.idle_w)},
    )


def _ratio(top: Table, bottom: Table) -> Table:
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0.0)


def _shares(execution: Execution, length_s: Table) -> Table:
    """Ops x segments x parts: the share of a part's work in an op that falls in each segment."""
    ledger, machine = execution.ledger, execution.machine
    tiles = ledger.runs["segment_tiles"]
    computing = _ratio(tiles, tiles.sum(axis=1, keepdims=True))
    waiting = length_s * (np.arange(SEGMENTS) != LAUNCH)
    waiting = _ratio(waiting, waiting.sum(axis=1, keepdims=True))

    # The first step's loads come before any arithmetic, and the last wave's stores after it.
    reads, ops = ledger.segment_reads.copy(), np.arange(len(tiles))
    opening = np.where(tiles[:, FIRST_WAVE] > 0, FIRST_WAVE, LAST_WAVE)
    early = reads[ops, opening] / np.maximum(ledger.jobs["steps"], 1)[:, None]
    reads[:, LEAD_IN] += early
    reads[ops, opening] -= early
    storing = computing.copy()
    storing[:, [LAST_WAVE, DRAIN]] = computing[:, [DRAIN, LAST_WAVE]]

    shares = np.repeat(computing[:, :, None], len(machine.parts), axis=2)
    for level, part in enumerate(machine.memories["part"].tolist()):
        if machine.parts[part] is machine.stage:
            continue
        stored = execution.tasks.table["size_bytes"][:, -1] * execution.routes[:, -1, level]
        own = reads[:, :, level] + stored[:, None] * storing
        # Prefetches and gathers that ran under this op make up the rest.
        total = ledger.parts[:, READ, part] + ledger.parts[:, WRITTEN, part]
        rest = (
            0.0 if machine.memories["is_cache"][level] else np.maximum(total - own.sum(axis=1), 0.0)[:, None]
        )
        own = own + (rest + 1e-9) * waiting
        shares[:, :, part] = _ratio(own, own.sum(axis=1, keepdims=True))
    if (copy := machine.core["copy_part"][0]) >= 0:
        shares[:, :, copy] = shares[:, :, machine.memories["part"][0]]
    for column, part in enumerate(machine.parts):
        if part.kind in ("sparse_core", "link"):
            shares[:, :, column] = waiting
    return shares


def _within_time(shares: Table, length_s: Table, busy_s: Table) -> Table:
    """Work that a segment has no time for moves earlier, as prefetching does, or else later."""
    room = length_s[:, :, None] / np.maximum(busy_s, 1e-9 * length_s.sum(axis=1, keepdims=True))[:, None, :]
    excess = np.zeros_like(shares[:, 0])
    for segment in (*range(DRAIN, LAUNCH, -1), *range(LEAD_IN, SEGMENTS), LAUNCH):
        excess += shares[:, segment]
        shares[:, segment] = np.minimum(excess, room[:, segment])
        excess -= shares[:, segment]
    return shares
