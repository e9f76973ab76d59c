"""Sums the lanes of a deployment into times, rates, energy and dollars."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..chip.ownership import SECONDS_AN_HOUR, usd_per_hour
from ..results.result import Floats, Result
from .deployment import Deployment
from .loads import Lane, Server
from .served import Served


class _Pool(NamedTuple):
    deployment: Deployment
    step: Result  # any one, for the figures of the chip
    active_w: float

    @property
    def power_w(self) -> float:
        chips, limit_w = self.deployment.split.chips, self.deployment.chip.power_limit
        power_w = self.deployment.times.idle_w + self.active_w / chips
        # Interpolating may overshoot a limit that every simulated step keeps.
        return chips * min(power_w, max(limit_w or power_w, float(self.step.power_w)))

    @property
    def usd_per_hour(self) -> float:
        chips, terms = self.deployment.split.chips, self.deployment.chip.ownership
        return chips * usd_per_hour(terms, self.step.cost_usd, self.power_w / chips)


def served_of(server: Server, lanes: Sequence[tuple[int, Lane]], warnings: Sequence[str] = ()) -> Served:
    """`lanes` has a count for each kind of lane; the others are idle."""
    decoder, prefiller = server
    weight = np.concatenate(
        [lane.weight * (count * lane.requests_per_s / lane.weight.sum()) for count, lane in lanes]
    )
    first_s, decode_s, output = (
        np.concatenate([getattr(lane, name) for _, lane in lanes])
        for name in ("first_token_s", "decode_s", "output")
    )
    requests_per_s, tokens_per_s = float(weight.sum()), float(weight @ output)
    if (decodes := output > 1).any():
        next_s = float(weight @ (decode_s * decodes) / (weight @ (output - 1)))
        next_p99_s = _p99(decode_s[decodes] / (output[decodes] - 1), weight[decodes])
    else:  # what a second token would take
        alone = decoder.times.decode(1)
        next_s = next_p99_s = alone.fixed_s + alone.context_s * decoder.traffic.prompt

    batch = max(lane.batcher.largest_batch for _, lane in lanes)
    step = decoder.times.nearest_result(batch)
    pools = [_Pool(decoder, step, sum(count * lane.active_w for count, lane in lanes))]
    if prefiller:
        active_w = sum(count * lane.prefill_active_w for count, lane in lanes)
        pools.append(_Pool(prefiller, prefiller.times.nearest_result(1), active_w))
    chips = sum(pool.deployment.split.chips for pool in pools)
    power_w, hourly_usd = sum(pool.power_w for pool in pools), sum(pool.usd_per_hour for pool in pools)
    notes = [*warnings, *_queueing(server, lanes), *(note for pool in pools for note in pool.step.warnings)]
    return Served(
        first_token_s=float(weight @ first_s) / requests_per_s,
        next_token_s=next_s,
        request_s=float(weight @ (first_s + decode_s * decodes)) / requests_per_s,
        first_token_p99_s=_p99(first_s, weight),
        next_token_p99_s=next_p99_s,
        longest_gap_s=max(next_p99_s, *(lane.batcher.longest_gap_s for _, lane in lanes)),
        tokens_per_s=tokens_per_s,
        requests_per_s=requests_per_s,
        energy_per_token_j=power_w / tokens_per_s,
        usd_per_hour=hourly_usd,
        usd_per_million_tokens=hourly_usd / (tokens_per_s * SECONDS_AN_HOUR) * 1e6,
        users=sum(count * lane.users for count, lane in lanes),
        power_w=power_w / chips,
        batch=batch,
        most_users=decoder.most_running * decoder.lanes,
        chips=chips,
        split=f"prefill: {prefiller.split}; decode: {decoder.split}" if prefiller else str(decoder.split),
        buildable=all(pool.step.buildable for pool in pools),
        software=decoder.software.name,
        work=decoder.work_at(batch),
        step=step,
        warnings=list(dict.fromkeys(notes)),
    )


def _p99(values: Floats, weight: Floats) -> float:
    order = np.argsort(values)
    passed = np.cumsum(weight[order])
    return float(values[order[np.searchsorted(passed, 0.99 * passed[-1])]])


def _queueing(server: Server, lanes: Sequence[tuple[int, Lane]]) -> list[str]:
    decoder = server.decoder
    over = any(lane.users > decoder.most_running for _, lane in lanes) and server.prefiller is None
    if not over and not any(lane.batcher.ran_out_of_room for _, lane in lanes):
        return []
    most = decoder.most_running * decoder.lanes
    if decoder.most_running == decoder.room.batch:
        return [f"Requests queue: the scheduler runs at most {most:,} at once (max_batch)."]
    return [
        f"Requests queue: the KV cache is full at about {most:,} of them. "
        "More memory, more chips or a smaller kv_dtype would hold more."
    ]
