"""The algorithms of collectives, each as the hops and bytes that it asks of each level of the fabric.

Sizes are those of the full buffer on one chip. The formulas follow Thakur, Rabenseifner and Gropp,
"Optimization of Collective Communication Operations in MPICH", 2005.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ...workload.ops import CollectiveKind
from .fabric import Fabric, Level

# Fitted to NCCL's times on NVLink, and the same on every chip.
_OWN_SHARE = 0.37  # the time to copy a chip's own part of the buffer, over the time to send as much
_SCATTER_HOPS = 3.0  # to agree on buffers with every peer, send, and confirm
# Not fitted: NCCL's tuning assumes 25 us for a sum in the switch, which moves data at about 0.78 of a ring's
# rate (Bekman, "ML Engineering").
_SWITCH_HOPS = 30.0
_SWITCH_EFFICIENCY = 0.78
_CONGESTION = 0.92  # of the network's rate, when every chip sends to every other: measured, 0.87-0.95


@dataclass(slots=True)
class Leg:
    """What an algorithm asks of one level."""

    level: Level
    hops: float
    sent_bytes: float  # by one chip
    sending_s: float


@dataclass(slots=True)
class Route:
    algorithm: str
    legs: tuple[Leg, ...]
    overlapped: bool = True  # the legs carry pieces of the buffer at the same time


def routes(kind: CollectiveKind, size_bytes: float, fabric: Fabric) -> Iterator[Route]:
    """Every algorithm that can do `kind` on `fabric`."""
    inside, across = fabric
    if kind == "send":
        level = across or inside
        assert level is not None
        yield Route("send", (Leg(level, 1, size_bytes, size_bytes / level.pair_bytes_per_s),))
        return
    if kind == "all_to_all":
        yield _pairwise(size_bytes, fabric)
        return
    phases = 2 if kind == "all_reduce" else 1
    yield _ring(size_bytes, fabric, phases)
    yield from _direct(size_bytes, fabric, phases)
    if inside and across:
        legs = (_ring_leg(inside, size_bytes, phases), _ring_leg(across, size_bytes / inside.chips, phases))
        yield Route("two-level", legs, overlapped=False)
    if kind == "all_reduce":
        yield _tree(size_bytes, fabric)
        if inside and inside.reduces:
            yield _in_switch(size_bytes, inside, across)


def _own_s(level: Level, part_bytes: float) -> float:
    return _OWN_SHARE * part_bytes / level.port_bytes_per_s


def _ring_leg(level: Level, size_bytes: float, phases: int) -> Leg:
    sent_bytes = phases * size_bytes * (1 - 1 / level.chips)
    return Leg(level, phases * level.ring_hops, sent_bytes, sent_bytes / level.bytes_per_s)


def _ring(size_bytes: float, fabric: Fabric, phases: int) -> Route:
    """Across domains there is a ring for each member of one, and each leaves by another member's port."""
    inside, across = fabric
    members, domains = inside.chips if inside else 1, across.chips if across else 1
    chips = members * domains
    sent_bytes, legs = phases * size_bytes * (1 - 1 / chips), []
    if inside:
        sending_s = sent_bytes / inside.bytes_per_s + _own_s(inside, size_bytes / chips)
        stays = 1 - 1 / members if across else 1
        legs.append(Leg(inside, phases * inside.ring_hops * domains, sent_bytes * stays, sending_s))
    if across:
        leaving_bytes = sent_bytes / members
        legs.append(Leg(across, phases * across.ring_hops, leaving_bytes, leaving_bytes / across.bytes_per_s))
    return Route("ring", tuple(legs))


def _tree(size_bytes: float, fabric: Fabric) -> Route:
    """Two binary trees over the domains, each with half of the data, and a chain inside each domain."""
    inside, across = fabric
    legs = []
    if inside:
        hops = 2 * max(inside.ring_hops, math.log2(inside.chips))
        sending_s = 2 * size_bytes / inside.bytes_per_s
        legs.append(Leg(inside, hops, 2 * size_bytes, sending_s))
    if across:
        sent_bytes = 2 * size_bytes / (inside.chips if inside else 1)
        legs.append(
            Leg(across, 2 * math.ceil(math.log2(across.chips)), sent_bytes, sent_bytes / across.bytes_per_s)
        )
    return Route("tree", tuple(legs))


def _in_switch(size_bytes: float, inside: Level, across: Level | None) -> Route:
    """Each chip sends its buffer up once, and its part of the sum again. Domains sum the parts in a ring."""
    sent_bytes = size_bytes * (1 + 1 / inside.chips)
    leg = Leg(inside, _SWITCH_HOPS, sent_bytes, sent_bytes / (inside.bytes_per_s * _SWITCH_EFFICIENCY))
    return Route("in-switch", (leg, _ring_leg(across, size_bytes / inside.chips, 2)) if across else (leg,))


def _direct(size_bytes: float, fabric: Fabric, phases: int) -> Iterator[Route]:
    """Each chip writes straight to its peers: its part to each, or in one shot the whole buffer to all."""
    legs = []
    for level in filter(None, fabric):
        sent_bytes = phases * size_bytes * (1 - 1 / level.chips)
        sending_s = sent_bytes / level.scatter_bytes_per_s + _own_s(level, size_bytes / level.chips)
        legs.append(Leg(level, phases * level.far_hops, sent_bytes, sending_s))
        size_bytes /= level.chips
    yield Route("direct", tuple(legs), overlapped=False)
    if phases == 2 and fabric.inside and not fabric.across:
        level = fabric.inside
        sent_bytes = size_bytes * level.chips * (level.chips - 1)
        yield Route(
            "one-shot", (Leg(level, level.far_hops, sent_bytes, sent_bytes / level.scatter_bytes_per_s),)
        )


def _pairwise(size_bytes: float, fabric: Fabric) -> Route:
    """Each part goes straight to its chip, so what leaves a domain has only its sender's port."""
    inside, across = fabric
    members, domains = inside.chips if inside else 1, across.chips if across else 1
    part_bytes, legs = size_bytes / (members * domains), []
    if inside:
        sent_bytes = part_bytes * (members - 1)
        sending_s = sent_bytes / inside.scatter_bytes_per_s + _own_s(inside, part_bytes)
        legs.append(Leg(inside, _SCATTER_HOPS - 1 + inside.far_hops, sent_bytes, sending_s))
    if across:
        sent_bytes = part_bytes * members * (domains - 1)
        legs.append(Leg(across, _SCATTER_HOPS, sent_bytes, sent_bytes / (across.bytes_per_s * _CONGESTION)))
    return Route("pairwise", tuple(legs))
