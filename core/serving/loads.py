"""One lane of a deployment under a closed or an open load, and the requests that count."""

import math
from typing import NamedTuple

import numpy as np

from ..errors import SandboxError
from ..limits import MAX_SERVING_STEPS
from ..results.result import Floats
from .deployment import Deployment
from .intake import Host, PrefillPool
from .lane.batching import Batcher, Request

# As load generators do, all users start at once and each sends this many requests.
_ROUNDS = 10
_ENOUGH_REQUESTS = 400
_QUEUE_MARGIN = 1.25  # so many more users than fit keep a lane full, whatever their lengths


class Lane(NamedTuple):
    """The arrays have an entry for each request, which stands for `weight` of them."""

    first_token_s: Floats
    decode_s: Floats  # from the first token to the last
    output: Floats
    weight: Floats
    requests_per_s: float
    users: float
    active_w: float  # above idle, of the chips that decode
    prefill_active_w: float  # the same of a separate pool
    batcher: Batcher


class Server(NamedTuple):
    decoder: Deployment
    prefiller: Deployment | None = None  # a separate pool


def closed_load(server: Server, users: int, busy_lanes: int) -> Lane:
    """Each user sends a request as soon as the last is answered.

    The rounds between the first and the last are alike, so a few stand for them all. Users beyond those
    that keep the lane full only lengthen the queue, by Little's law.
    """
    decoder = server.decoder
    in_step = not decoder.traffic.spread and server.prefiller is None
    active = min(users, decoder.most_running if in_step else math.ceil(decoder.most_running * _QUEUE_MARGIN))
    rounds = 3 if in_step else min(max(_ENOUGH_REQUESTS // active, 5), _ROUNDS)
    requests = _requests(decoder, *[active] * rounds)
    batcher, pool = _batcher(server, min(active, decoder.most_running), busy_lanes)
    for request in requests[:active]:
        batcher.send(request, 0.0)
    spent_j = []
    for number, _ in enumerate(batcher.finished(), active):
        spent_j.append(batcher.active_j)
        if number < len(requests):
            batcher.send(requests[number], batcher.now_s)
        elif number == len(requests):
            batcher.wind_down()

    first_s, decode_s, output = _times(requests)
    steady = slice(active, len(requests) - active)
    rate_per_s = active / float(np.mean(first_s[steady] + decode_s[steady]))
    weight = np.ones(len(requests))
    weight[steady] = (_ROUNDS - 2) / (rounds - 2)
    request_j = (spent_j[(rounds - 2) * active] - spent_j[0]) / ((rounds - 2) * active)
    queued_s = (users - active) / rate_per_s
    powers_w = _powers(decoder, pool, request_j, rate_per_s)
    return Lane(first_s + queued_s, decode_s, output, weight, rate_per_s, users, *powers_w, batcher)


def open_load(server: Server, rate_per_s: float, batch: int) -> Lane:
    """Poisson arrivals that keep about `batch` requests running. The lane fills before any are counted."""
    decoder = server.decoder
    warming, counted = 2 * batch, max(4 * batch, _ENOUGH_REQUESTS)
    batches = (warming, counted, batch)
    requests = _requests(decoder, *batches)
    batcher, pool = _batcher(server, batch, decoder.lanes)
    for request, time_s in zip(requests, decoder.traffic.arrivals_s(rate_per_s, *batches), strict=True):
        batcher.send(request, time_s)
    spent_j = [batcher.active_j for _ in batcher.finished()]

    first_s, decode_s, output = _times(requests[warming : warming + counted])
    users = rate_per_s * float(np.mean(first_s + decode_s))
    powers_w = _powers(
        decoder, pool, (spent_j[warming + counted - 1] - spent_j[warming - 1]) / counted, rate_per_s
    )
    return Lane(first_s, decode_s, output, np.ones(counted), rate_per_s, users, *powers_w, batcher)


def _requests(decoder: Deployment, *batches: int) -> list[Request]:
    traffic = decoder.traffic
    steps = sum(batches) * (traffic.prompt - traffic.cached(traffic.prompt)) // decoder.scheduler.step_tokens
    if steps > MAX_SERVING_STEPS:
        raise SandboxError(
            f"these prompts take {steps:,} steps of {decoder.scheduler.step_tokens:,} tokens, and the "
            f"limit is {MAX_SERVING_STEPS:,}; use fewer users, shorter prompts or more step_tokens"
        )
    lengths, growth = traffic.lengths(*batches), traffic.tokens_a_step
    needs = {
        (prompt, output): (
            traffic.cached(prompt),
            max(round((output - 1) / growth), min(output - 1, 1)),
            decoder.request_bytes(prompt + output),
        )
        for prompt, output in set(lengths)
    }
    return [Request(number, *pair, *needs[pair]) for number, pair in enumerate(lengths)]


def _batcher(server: Server, batch: int, busy_lanes: int) -> tuple[Batcher, PrefillPool | None]:
    decoder = server.decoder
    pool = PrefillPool(server.prefiller, decoder, busy_lanes) if server.prefiller else None
    return Batcher(decoder.times, decoder.scheduler, decoder.room, pool or Host(decoder), batch), pool


def _times(requests: list[Request]) -> tuple[Floats, Floats, Floats]:
    rows = [
        (one.first_token_s - one.sent_s, one.finished_s - one.first_token_s, one.output) for one in requests
    ]
    first_s, decode_s, output = np.array(rows).T
    return first_s, decode_s, output


def _powers(
    decoder: Deployment, pool: PrefillPool | None, request_j: float, rate_per_s: float
) -> tuple[float, float]:
    pool_j = pool.active_j_per_request if pool else 0.0
    return request_j * decoder.split.tensor * rate_per_s, pool_j * rate_per_s
