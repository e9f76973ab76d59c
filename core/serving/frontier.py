"""Dollars against each user's speed, over splits, chip counts and loads."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from heapq import heappop, heappush
from typing import NamedTuple

from ..chip.chip import Chip
from ..errors import SandboxError
from ..limits import MAX_CHIPS
from ..results.metrics import metric
from ..units import parse_delay, quote, show_time
from ..workload.parameters import Parameter
from ..workload.workload import Progress, Workload
from .deployment import Deployment, engine_for
from .loads import Server
from .serve import with_users
from .served import Served
from .splits import counts_of, doublings, stages
from .traffic import Traffic

MOST_CHIPS = Parameter("max_chips", "Most chips", "In one deployment.", "int", 32, 1, MAX_CHIPS)
SPEED = Parameter("speed", "Speed", "Tokens a second for each user, at least.", "float", 50.0, 1e-3, 1e6)
# A longer pipeline leaves more memory for the KV cache, which is worth it while the weights take this much.
_WEIGHTS_SHARE = 0.25
_FINE_BATCHES_FROM = 16  # loads double up to here, and then take half steps
_CLOSE_ENOUGH = 1.02  # the ratio of two batches between which a search stops


class Option(NamedTuple):
    """A deployment, and the batches that it serves better than one with a shorter pipeline."""

    at: Callable[[int], Served]  # with this many users on each lane
    least: int
    most: int


def serving_frontier(
    chip: Chip,
    work: Workload,
    prompt: int = 2048,
    output: int = 512,
    max_chips: int = 32,
    max_first_token: float | str | None = None,
    seed: int = 0,
    *,
    spread: float = 0.0,
    prefix_hits: float = 0.0,
    drafts: int = 0,
    acceptance: float = 0.8,
    scheduler: Mapping[str, object] | None = None,
    progress: Progress | None = None,
) -> list[Served]:
    """The deployments and loads that no other beats in both `next_token_s` and dollars, fastest first.

    The split and the chips of `work` are searched; its other parameters stay. See `serve` for the rest.
    """
    traffic = Traffic(prompt, output, spread, prefix_hits, drafts, acceptance, seed)
    limit_s = first_token_limit_s(max_first_token)
    options = _options(chip, work, traffic, max_chips, scheduler)
    found: list[Served] = []
    # More users make tokens slower and cheaper, so the two ends of a range of loads bound all within it.
    ranges: list[tuple[int, int, list[int]]] = []
    for number, option in enumerate(options):
        heappush(ranges, (-option.most, number, _batches(option)))
    total, left = (sum(len(batches) for *_, batches in ranges),) * 2
    while ranges:
        _, number, batches = heappop(ranges)
        fastest = options[number].at(batches[0])
        left -= len(batches)
        if fastest.first_token_s <= limit_s:
            cheapest = options[number].at(batches[-1])
            found += [one for one in (fastest, cheapest) if one.first_token_s <= limit_s]
            corner = (fastest.next_token_s, cheapest.usd_per_million_tokens)
            if len(batches) > 2 and not any(_beats(one, *corner) for one in found):
                middle = len(batches) // 2
                for half in (batches[: middle + 1], batches[middle:]):
                    heappush(ranges, (-len(half), number, half))
                left += len(batches)
        if progress:
            progress(min(max(1.0 - left / total, 0.0), 1.0) if ranges else 1.0)
    if not found:
        raise _too_slow(options, limit_s)
    return _undominated(found)


def best_serving(
    chip: Chip,
    work: Workload,
    traffic: Traffic,
    speed: float | str | None = None,
    max_chips: int = 32,
    max_first_token: float | str | None = None,
    scheduler: Mapping[str, object] | None = None,
    goal: str = "usd_per_million_tokens",
) -> Served:
    """The deployment and load that are best by `goal`, at `speed` tokens a second a user or faster."""
    least_speed = 0.0 if speed is None else float(SPEED.parse(speed))
    limit_s, aim = first_token_limit_s(max_first_token), metric(goal)
    options = _options(chip, work, traffic, max_chips, scheduler)

    def strain(served: Served) -> float:
        return max(served.next_token_s * least_speed, served.first_token_s / limit_s)

    def badness(served: Served) -> float:
        return aim.badness(aim.of(served))

    found: list[Served] = []
    for at, low, high in options:
        if strain(at(low)) > 1.0:
            continue
        found.append(at(low))
        if strain(at(high)) <= 1.0:
            low = high
        while high > max(low + 1, low * _CLOSE_ENOUGH) and badness(at(high)) < min(map(badness, found)):
            share = (1.0 - strain(at(low))) / (strain(at(high)) - strain(at(low)))
            middle = min(max(round(low + (high - low) * min(max(share, 0.02), 0.98)), low + 1), high - 1)
            low, high = (middle, high) if strain(at(middle)) <= 1.0 else (low, middle)
        found.append(at(low))
    if not found:
        raise _too_slow(options, limit_s, least_speed)
    return min(found, key=badness)


def first_token_limit_s(limit: object) -> float:
    if limit is None:
        return math.inf
    try:
        delay = parse_delay(limit)
    except SandboxError as error:
        raise SandboxError(f"max_first_token: {error}") from None
    if delay.in_clocks or delay.value <= 0:
        raise SandboxError(f"max_first_token is {quote(limit)}; give a time above zero, such as 500 ms")
    return delay.value


def _options(
    chip: Chip, work: Workload, traffic: Traffic, max_chips: int, scheduler: Mapping[str, object] | None
) -> list[Option]:
    engine = engine_for(chip, work, scheduler)
    layers, max_chips = counts_of(work)[0].layers, int(MOST_CHIPS.parse(max_chips))
    options, refusals = [], []
    for stage in stages(work, max_chips):
        least = 1
        for pipeline in _pipelines(min(max_chips // stage.chips, layers)):
            try:
                deployment = Deployment(replace(engine, split=stage._replace(pipeline=pipeline)), traffic)
                deployment.times.decode(1)  # refuses a chip that cannot run it
            except SandboxError as error:
                refusals.append((stage.chips * pipeline, error))
                continue
            if deployment.most_running >= least:
                options.append(Option(_remembering(deployment), least, deployment.most_running))
                least = deployment.most_running + 1
            if deployment.weights_share < _WEIGHTS_SHARE:
                break
    if not options:
        _, error = max(refusals, key=lambda refusal: refusal[0])
        raise SandboxError(f"no split of up to {max_chips:,} chips can serve this. With the most: {error}")
    return options


def _pipelines(most: int) -> list[int]:
    return sorted({*doublings(most), most})


def _remembering(deployment: Deployment) -> Callable[[int], Served]:
    return functools.cache(lambda batch: with_users(Server(deployment), batch * deployment.lanes))


def _batches(option: Option) -> list[int]:
    ladder = doublings(option.most)
    ladder += [batch * 3 // 2 for batch in ladder if batch >= _FINE_BATCHES_FROM]
    return sorted({option.most, *(batch for batch in ladder if option.least <= batch < option.most)})


def _beats(served: Served, next_token_s: float, usd: float) -> bool:
    return served.next_token_s <= next_token_s and served.usd_per_million_tokens <= usd


def _undominated(points: list[Served]) -> list[Served]:
    front: list[Served] = []
    for point in sorted(points, key=lambda one: (one.next_token_s, one.usd_per_million_tokens, one.chips)):
        if not front or point.usd_per_million_tokens < front[-1].usd_per_million_tokens:
            front.append(point)
    return front


def _too_slow(options: list[Option], limit_s: float, speed: float = 0.0) -> SandboxError:
    lightest = [option.at(option.least) for option in options]
    first_s = min(one.first_token_s for one in lightest)
    if first_s > limit_s:
        return SandboxError(
            f"no deployment gives a first token within {show_time(limit_s)}; "
            f"the fastest takes {show_time(first_s)}"
        )
    fastest = max(one.tokens_per_s_per_user for one in lightest if one.first_token_s <= limit_s)
    return SandboxError(
        f"no deployment reaches {speed:g} tokens a second a user; the fastest gives {fastest:.3g}"
    )
