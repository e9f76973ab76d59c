"""Spreads each op's work over the segments that the engine timed."""

import numpy as np

from ..chip.hardware import ABSENT
from ..compiler.tiling.records import FIRST, OUT
from ..engine.costs import LAUNCH
from ..engine.run import Execution
from ..engine.tiles.driver import chosen_jobs
from ..engine.tiles.waves import DRAIN, FIRST_WAVE, LAST_WAVE, LAUNCHING, LEAD_IN, SEGMENTS
from ..records import Floats
from .result import Timeline


def timeline_of(execution: Execution) -> Timeline:
    plan, schedule, parts = execution.plan, execution.schedule, execution.schedule.parts
    length_s = _lengths(execution)
    busy_s = parts["busy_s"][:, :-1]
    shares = _within_time(_shares(execution, length_s), length_s, busy_s)
    kept = (length_s > 0.0).ravel()
    per_s = _ratio(shares, length_s[:, :, None]).reshape(-1, shares.shape[2])[kept]
    op = np.repeat(np.arange(len(length_s)), SEGMENTS)[kept]
    names = [part.name for part in plan.machine.parts]

    def curves(totals: Floats) -> dict[str, Floats]:
        return dict(zip(names, np.ascontiguousarray((per_s * totals[op]).T), strict=True))

    return Timeline(
        edges_s=np.concatenate(([0.0], np.cumsum(length_s.ravel()[kept]))),
        op=op,
        block=np.array([launch.block for launch in plan.program.launches])[op],
        repeat=schedule.slots["repeats"].astype(np.int64)[op],
        utilization={name: np.minimum(curve, 1.0) for name, curve in curves(busy_s).items()},
        traffic_bytes_per_s=curves((parts["read_bytes"] + parts["write_bytes"])[:, :-1]),
        power_w=curves(parts["energy_j"][:, :-1]) | {"other": np.full(len(op), schedule.power.idle_w)},
    )


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0.0)


def _lengths(execution: Execution) -> Floats:
    """Ops x segments. Waits for the host join the launch, and the rest stretch to the op's scheduled time."""
    ops = execution.schedule.ops
    ends_s = np.maximum.accumulate(execution.tiled.runs["segment_s"], axis=1)[execution.plan.rows]
    length_s = np.diff(ends_s, axis=1, prepend=0.0)
    length_s[ends_s[:, DRAIN] == 0.0, LAST_WAVE] = 1.0  # gathers and exchanges
    launching_s = np.minimum(ops["loss_s"][:, LAUNCH] + execution.schedule.slots["waiting_s"], ops["time_s"])
    length_s *= ((ops["time_s"] - launching_s) / length_s.sum(axis=1))[:, None]
    length_s[:, LAUNCHING] = launching_s
    return length_s


def _shares(execution: Execution, length_s: Floats) -> Floats:
    """Ops x segments x parts: the share of a part's work in an op that falls in each segment."""
    plan, machine, parts = execution.plan, execution.plan.machine, execution.schedule.parts
    tiles = execution.tiled.runs["segment_tiles"][plan.rows]
    tiles[:, LAST_WAVE] += ~tiles.any(axis=1)
    computing = _ratio(tiles, tiles.sum(axis=1, keepdims=True))
    waiting = length_s * (np.arange(SEGMENTS) != LAUNCHING) + 1e-30 * computing
    waiting /= waiting.sum(axis=1, keepdims=True)

    # The first step's loads come before any arithmetic, and the last wave's stores after it.
    reads, ops = execution.tiled.reads[plan.rows], np.arange(len(tiles))
    opening = np.where(tiles[:, FIRST_WAVE] > 0, FIRST_WAVE, LAST_WAVE)
    early = (
        reads[ops, opening] / np.maximum(chosen_jobs(plan, execution.tiled)["steps"][plan.rows], 1)[:, None]
    )
    reads[:, LEAD_IN] += early
    reads[ops, opening] -= early
    storing = computing.copy()
    storing[:, [LAST_WAVE, DRAIN]] = computing[:, [DRAIN, LAST_WAVE]]

    in_core = np.arange(len(machine.parts)) < len(machine.chip.core)
    shares = np.where(in_core, computing[:, :, None], waiting[:, :, None])
    stored = (plan.tasks["size_bytes"][:, 0, OUT, None] * plan.routes[:, FIRST, OUT])[plan.rows]
    for level, memory in enumerate(machine.path.levels):
        own = reads[:, :, level] + stored[:, level, None] * storing
        # Work that ran under this op makes up the rest.
        total = parts["read_bytes"][:, memory.part] + parts["write_bytes"][:, memory.part]
        rest = 0.0 if memory.capacity_bytes else np.maximum(total - own.sum(axis=1), 0.0)[:, None]
        own = own + (rest + 1e-9) * waiting
        if not memory.is_private:
            shares[:, :, memory.part] = own / own.sum(axis=1, keepdims=True)
    if (copy := machine.cores[0].copy_part) != ABSENT and machine.path.levels:
        shares[:, :, copy] = shares[:, :, machine.path.levels[0].part]
    return shares


def _within_time(shares: Floats, length_s: Floats, busy_s: Floats) -> Floats:
    """Work that a segment has no time for moves earlier, as prefetching does, or else later."""
    room = (
        length_s[:, :, None]
        / np.maximum(busy_s, 1e-9 * length_s.sum(axis=1, keepdims=True) + 1e-30)[:, None, :]
    )
    excess = np.zeros_like(shares[:, 0])
    for segment in (*range(DRAIN, LAUNCHING, -1), *range(LEAD_IN, SEGMENTS), LAUNCHING):
        excess += shares[:, segment]
        shares[:, segment] = np.minimum(excess, room[:, segment])
        excess -= shares[:, segment]
    return shares
