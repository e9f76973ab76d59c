"""Chooses the quickest algorithm for a collective, and times it."""

import math
from typing import NamedTuple

from ...chip.chip import Chip
from ...chip.physical import Physical
from ...errors import SandboxError
from ...workload.ops import Algorithm, Collective, CollectiveKind
from .algorithms import Route, routes
from .fabric import Fabric, fabrics_of

# Fitted to NCCL's times on NVLink, and the same on every chip.
_START_HOPS = 3.75  # for a library's kernels to meet, before any data moves
_PIECES_IN_FLIGHT = 4.0

_WRITES_TO_PEERS = ("direct", "one-shot")


class Exchange(NamedTuple):
    """The dictionaries are by the name of the part that sends."""

    time_s: float  # without the launch, and without the chip's own reads and writes
    sent_bytes: dict[str, float]
    busy_s: dict[str, float]
    algorithm: str


def exchange_cost(chip: Chip, physical: Physical, op: Collective) -> Exchange:
    fabrics = fabrics_of(chip, physical, op.chips, op.stride)
    return exchange_on(fabrics, op.kind, max(op.source.size_bytes, op.out.size_bytes), op.algorithm)


def exchange_on(
    fabrics: tuple[Fabric, ...], kind: CollectiveKind, size_bytes: float, wanted: Algorithm
) -> Exchange:
    possible: list[Route] = []
    for fabric in fabrics:
        possible += routes(kind, size_bytes, fabric)
    allowed = [route for route in possible if _is_allowed(route.algorithm, wanted)]
    if not allowed:
        names = ", ".join(dict.fromkeys(route.algorithm for route in possible))
        raise SandboxError(f"These chips cannot do {kind} by the {wanted} algorithm; they can by {names}")
    time_s, algorithm, best = min([(_time_s(route), route.algorithm, at) for at, route in enumerate(allowed)])
    sent_bytes, busy_s = {}, {}
    for leg in allowed[best].legs:
        sent_bytes[leg.level.part], busy_s[leg.level.part] = leg.sent_bytes, leg.sending_s
    return Exchange(time_s, sent_bytes, busy_s, algorithm)


def _is_allowed(algorithm: str, wanted: Algorithm) -> bool:
    return algorithm not in _WRITES_TO_PEERS if wanted == "library" else wanted in ("best", algorithm)


def _time_s(route: Route) -> float:
    """Hops, then bytes. The bytes go in pieces, each of which costs a hop to announce.

    Small pieces pay that often, and large ones are slow to fill and drain a chip's queue of them. At the
    best size the two losses are equal, and sum to 2 sqrt(pieces in flight x hop x sending time).
    """
    start_s = 0.0 if route.algorithm in _WRITES_TO_PEERS else _START_HOPS * route.legs[0].level.latency_s
    hops_s = sending_s = 0.0
    for leg in route.legs:
        hop_s = leg.level.latency_s
        hops_s += leg.hops * hop_s
        leg_s = leg.sending_s + 2 * math.sqrt(_PIECES_IN_FLIGHT * hop_s * leg.sending_s)
        sending_s = max(sending_s, leg_s) if route.overlapped else sending_s + leg_s
    return start_s + hops_s + sending_s
