"""`serve`: a chip, a language model and a load in; times, energy and dollars out."""

import math
from collections.abc import Mapping
from dataclasses import replace

from ..chip.chip import Chip
from ..errors import SandboxError
from ..limits import MAX_REQUESTS_PER_S, MAX_USERS
from ..workload.parameters import Parameter
from ..workload.workload import Workload
from .deployment import ROOMY_WEIGHTS_SHARE, Deployment, check_servable, engine_for, weights_share
from .estimate import estimate
from .figures import served_of
from .loads import Server, closed_load, open_load
from .served import Served
from .splits import given_splits
from .traffic import Traffic

USERS = Parameter("users", "Users", "Requests that are always in flight.", "int", 1, 1, MAX_USERS)
RATE = Parameter("rate", "Rate", "Requests that arrive in a second.", "float", 1.0, 1e-6, MAX_REQUESTS_PER_S)
_FLOOD_S = 60
_NEAR_CAPACITY = 0.9
_SURELY_BELOW_CAPACITY = 0.7  # by an estimate that leaves out the scheduler


def serve(
    chip: Chip,
    work: Workload,
    prompt: int = 2048,
    output: int = 512,
    users: int | None = None,
    rate: float | None = None,
    seed: int = 0,
    *,
    spread: float = 0.0,
    prefix_hits: float = 0.0,
    drafts: int = 0,
    acceptance: float = 0.8,
    scheduler: Mapping[str, object] | None = None,
    prefill_chip: Chip | None = None,
    prefill_work: Workload | None = None,
) -> Served:
    """Answers requests of `prompt` and `output` tokens, on the chips and under the software of `work`.

    Give either `users`, to keep that many in flight, or `rate`, for Poisson arrivals. `scheduler` changes
    settings of the stack's scheduler. Either of `prefill_chip` and `prefill_work` moves prefill to a pool of
    its own.
    """
    traffic = Traffic(prompt, output, spread, prefix_hits, drafts, acceptance, seed)
    if (users is None) == (rate is None):
        raise SandboxError("give either users, the requests kept in flight, or rate, the requests a second")
    load = int(USERS.parse(users)) if rate is None else float(RATE.parse(rate))
    check_servable(work)
    prefiller = None
    if prefill_chip is not None or prefill_work is not None:
        check_servable(prefill_work or work)
        if prefill_work and prefill_work.source != work.source:
            raise SandboxError(f"both pools must run one model, not {prefill_work.name} and {work.name}")
        prefillers = _deployments(prefill_chip or chip, prefill_work or work, traffic, scheduler)
        prefiller = min(prefillers, key=lambda pool: pool.prefill_s_per_request)
    found = []
    for decoder in _deployments(chip, work, traffic, scheduler):
        server = Server(decoder, prefiller)
        found.append(with_users(server, int(load)) if rate is None else _at_rate(server, load))
    keeping_up = [one for one in found if rate is None or math.isclose(one.requests_per_s, load)]
    if not keeping_up:
        return max(found, key=lambda one: one.requests_per_s)
    return min(keeping_up, key=lambda one: one.request_s)


def _deployments(
    chip: Chip, work: Workload, traffic: Traffic, scheduler: Mapping[str, object] | None
) -> list[Deployment]:
    """The one that was given or, if the best split was asked for, all that fit."""
    engine, found, refusals = engine_for(chip, work, scheduler), [], []
    roomy = set()  # stages that a longer pipeline would only slow
    for split in sorted(given_splits(work), key=lambda split: split.pipeline):
        if (split.tensor, split.expert) in roomy:
            continue
        try:
            found.append(Deployment(replace(engine, split=split), traffic))
            if weights_share(replace(engine, split=split), traffic) < ROOMY_WEIGHTS_SHARE:
                roomy.add((split.tensor, split.expert))
        except SandboxError as error:
            refusals.append(error)
    if not found:
        raise refusals[0]
    return found


def with_users(server: Server, users: int, *warnings: str) -> Served:
    """Users are dealt evenly to the lanes."""
    lanes = server.decoder.lanes
    each, fuller = divmod(users, lanes)
    kinds = [(count, own) for count, own in ((lanes - fuller, each), (fuller, each + 1)) if count and own]
    return served_of(
        server, [(count, closed_load(server, own, min(users, lanes))) for count, own in kinds], warnings
    )


def _at_rate(server: Server, rate_per_s: float) -> Served:
    decoder = server.decoder
    batch = 1
    while batch < decoder.most_running and _rough_rate(server, batch) * _SURELY_BELOW_CAPACITY < rate_per_s:
        batch = min(2 * batch, decoder.most_running)
    warnings = []
    if _rough_rate(server, batch) * _SURELY_BELOW_CAPACITY < rate_per_s:
        users = decoder.most_running * decoder.lanes * (2 if server.prefiller else 1)
        full = with_users(server, users)
        capacity = f"This deployment answers at most {full.requests_per_s:.3g} requests a second"
        if rate_per_s >= full.requests_per_s:
            return with_users(
                server, users + math.ceil((rate_per_s - full.requests_per_s) * _FLOOD_S),
                f"{capacity}, so a rate of {rate_per_s:g} cannot be served: the queue grows without end. "
                f"These figures are for the queue that {_FLOOD_S} s of that leave.",
            )  # fmt: skip
        if rate_per_s > _NEAR_CAPACITY * full.requests_per_s:
            warnings.append(f"{capacity}. This close to that, waits vary widely and may be far longer.")
        while batch > 1 and _rough_rate(server, batch // 2) > rate_per_s:
            batch //= 2
    return served_of(
        server, [(decoder.lanes, open_load(server, rate_per_s / decoder.lanes, batch))], warnings
    )


def _rough_rate(server: Server, batch: int) -> float:
    decoder, prefiller = server
    rate_per_s = estimate(decoder, batch, prefills=prefiller is None).requests_per_s
    return min(rate_per_s, 1.0 / prefiller.prefill_s_per_request) if prefiller else rate_per_s
