"""Dollars against each user's speed, over splits, chip counts and loads.

Estimates choose the loads that are worth a look, and those are then served request by request.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from heapq import heapify, heappop, heappush

from ..chip.chip import Chip
from ..results.metrics import metric
from ..workload.parameters import Parameter
from ..workload.workload import Progress, Workload
from .estimate import Estimate, at_best
from .options import Option, first_token_limit_s, options_for, too_slow
from .served import Served
from .splits import doublings
from .traffic import Traffic

_FINE_BATCHES_FROM = 16  # loads double up to here, and then take half steps
SPEED = Parameter("speed", "Speed", "Tokens a second for each user, at least.", "float", 50.0, 1e-3, 1e6)
_CLOSE_ENOUGH = 1.02  # the ratio of two batches between which a search stops
_DOUBT = 1.05  # how far an estimate may be off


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
    options = options_for(
        chip, work, traffic, max_chips, scheduler, progress and (lambda share: progress(share / 2))
    )
    ladders = [_batches(option) for option in options]
    report, done = progress or (lambda fraction: None), 0.5

    def check_in() -> None:
        report(done)

    while chosen := _promising(options, ladders, check_in):
        found = []
        for left, (number, batch) in zip(range(len(chosen), 0, -1), chosen, strict=True):
            served = options[number].served(batch)
            if served.first_token_s <= limit_s:
                found.append(served)
            else:  # more users would wait longer still
                ladders[number] = [fewer for fewer in ladders[number] if fewer < batch]
            done += (1.0 - done) / (left + 1)
            report(done)
        if len(found) == len(chosen):
            report(1.0)
            return _undominated(found)
    raise too_slow(options, limit_s)


def _batches(option: Option) -> list[int]:
    ladder = doublings(option.most)
    ladder += [batch * 3 // 2 for batch in ladder if batch >= _FINE_BATCHES_FROM]
    return sorted({option.most, *(batch for batch in ladder if option.least <= batch < option.most)})


def _promising(
    options: list[Option], ladders: list[list[int]], check_in: Callable[[], None]
) -> list[tuple[int, int]]:
    """The options and batches on the estimated frontier.

    A range of batches is halved only while some batch in it might, at best, beat all that is known.
    """
    ranges = [(-len(batches), number, batches) for number, batches in enumerate(ladders) if batches]
    heapify(ranges)
    known: dict[tuple[int, int], Estimate] = {}
    for _, number, batches in ranges:
        check_in()
        known |= {(number, end): options[number].estimate(end) for end in (batches[0], batches[-1])}
    while ranges:
        check_in()
        _, number, batches = heappop(ranges)
        deployment, ends = options[number].deployment, (batches[0], batches[-1])
        if any(_unbeaten(at_best(deployment, batch, *ends), known.values()) for batch in batches[1:-1]):
            middle = len(batches) // 2
            if batches[middle] % 3 == 0 and len(batches) > 3:  # a half step takes two samples
                middle -= 1
            known[number, batches[middle]] = options[number].estimate(batches[middle])
            for half in (batches[: middle + 1], batches[middle:]):
                heappush(ranges, (-len(half), number, half))
    return sorted(place for place, one in known.items() if _unbeaten(one, known.values()))


def _unbeaten(one: Estimate, others: Iterable[Estimate]) -> bool:
    time_s, usd, _ = one
    return not any(other[0] <= time_s and other[1] <= usd and other[:2] != one[:2] for other in others)


def _undominated(points: list[Served]) -> list[Served]:
    front: list[Served] = []
    for point in sorted(points, key=lambda one: (one.next_token_s, one.usd_per_million_tokens, one.chips)):
        if not front or point.usd_per_million_tokens < front[-1].usd_per_million_tokens:
            front.append(point)
    return front


def best_serving(
    chip: Chip,
    work: Workload,
    traffic: Traffic,
    speed: float | str | None = None,
    max_chips: int = 32,
    max_first_token: float | str | None = None,
    scheduler: Mapping[str, object] | None = None,
    goal: str = "usd_per_million_tokens",
    progress: Progress | None = None,
) -> Served:
    """The deployment and load that are best by `goal`, at `speed` tokens a second a user or faster."""
    least_speed = 0.0 if speed is None else float(SPEED.parse(speed))
    limit_s, aim = first_token_limit_s(max_first_token), metric(goal)
    options = options_for(chip, work, traffic, max_chips, scheduler)

    def strain(option: Option, batch: int) -> float:
        served = option.served(batch)
        return max(served.next_token_s * least_speed, served.first_token_s / limit_s)

    def badness(served: Served) -> float:
        return aim.badness(aim.of(served))

    best: Served | None = None
    # Large deployments come first: they tend to be the best, and a good price rules others out quickly.
    options.sort(key=lambda one: (one.deployment.split.pipeline, -one.deployment.split.chips))
    for number, option in enumerate(options):
        if progress:
            progress(number / len(options))
        guess = _guess(option, least_speed, best if aim.short == "dollars" else None)
        most = guess and _largest(partial(strain, option), option.least, option.most, guess)
        for batch in ({most} if aim.short == "dollars" else {option.least, most}) if most else ():
            if strain(option, batch) <= 1.0:
                best = min(filter(None, (best, option.served(batch))), key=badness)
    if best is None:
        raise too_slow(options, limit_s, least_speed)
    return best


def _guess(option: Option, speed: float, rival: Served | None) -> int:
    """The largest batch that seems to reach `speed`; 0 if none does, or if it costs more than `rival`."""
    start, rival_usd = option.most, math.inf
    if rival:
        # To match its price at this speed takes about as many users for each chip.
        like_rival = rival.users / rival.chips * option.deployment.split.tensor
        start = min(2 ** round(math.log2(max(like_rival, option.least))), option.most)
        start, rival_usd = max(start, option.least), rival.usd_per_million_tokens * _DOUBT
        first = option.estimate(start)
        if first.usd_per_million_tokens > rival_usd and first.next_token_s * speed > 1.0:
            return 0
    batch = _largest(
        lambda batch: option.estimate(batch).next_token_s * speed, option.least, option.most, start
    )
    found = option.estimate(batch or option.least)
    if found.next_token_s * speed > _DOUBT or found.usd_per_million_tokens > rival_usd:
        return 0
    return batch or option.least


def _largest(strain: Callable[[int], float], least: int, most: int, guess: int) -> int:
    """The largest batch whose strain, which rises with it, is at most 1; or 0 if there is none."""
    low = high = guess
    ratio = _DOUBT
    while strain(low) > 1.0:
        if low == least:
            return 0
        low, high, ratio = max(int(low / max(ratio, strain(low))), least), low, ratio**2
    while strain(high) <= 1.0:
        if high == most:
            return most
        low, high, ratio = high, min(int(high * ratio) + 1, most), ratio**2
    while high > max(low + 1, low * _CLOSE_ENOUGH):
        share = (1.0 - strain(low)) / (strain(high) - strain(low))
        middle = min(max(round(low + (high - low) * min(max(share, 0.1), 0.9)), low + 1), high - 1)
        low, high = (middle, high) if strain(middle) <= 1.0 else (low, middle)
    return low
