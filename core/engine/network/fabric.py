"""The wires that a group of chips can use: its links inside a domain, and the network between domains."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ...chip.chip import Chip
from ...chip.parts import Link, Network
from ...chip.parts.link import switch_tiers
from ...chip.physical import Physical
from ...errors import SandboxError

_NETWORK_EFFICIENCY = 0.975  # what packets' headers leave of a port's rate; rings reach 90-98% of it
_AXES = {"ring": 1, "torus2d": 2, "torus3d": 3}
_CUBE = 64  # a 3D torus closes into rings in whole cubes of 4 x 4 x 4, as TPU v4's optical switches do


@dataclass(slots=True)
class Level:
    """The members of a group that one kind of wire joins."""

    part: str
    chips: int
    latency_s: float  # of a hop
    port_bytes_per_s: float  # what is usable of all the wires out of a chip
    bytes_per_s: float  # of that, to its neighbours in the group
    scatter_bytes_per_s: float  # when each member sends to every other
    pair_bytes_per_s: float  # to one neighbour
    ring_hops: float  # for data to reach every member by way of the others
    far_hops: float = 1.0  # to the farthest member
    reduces: bool = False


class Fabric(NamedTuple):
    inside: Level | None  # None if each domain has one member
    across: Level | None  # among the domains, if there are several


def fabrics_of(chip: Chip, physical: Physical, chips: int, stride: int) -> tuple[Fabric, ...]:
    """The links and then the network; and the network alone, if it outruns the links.

    Groups side by side run at the same time, and each chip has its own way out of its domain.
    """
    link = network = None
    for part in chip.shared:
        if type(part) is Link:
            link = part
        elif type(part) is Network:
            network = part
    domain = link.most_chips if link else 1
    members = min(chips, max(domain // stride, 1))
    inside = _linked(link, chip, physical, members, stride) if link and members > 1 else None
    if network is None:
        if members == chips:
            return (Fabric(inside, None),)
        if link is None:
            raise SandboxError("The workload spans several chips, and this one has no link: add one")
        raise SandboxError(
            f"The workload spans {chips * stride} chips, and {link.name} joins at most {domain}: "
            "raise its domain, or add a network",
            link.name,
        )
    across = _networked(network, physical, math.ceil(chips / members)) if members < chips else None
    alone = _networked(network, physical, chips)
    if inside and inside.port_bytes_per_s < alone.port_bytes_per_s:
        return Fabric(inside, across), Fabric(None, alone)
    return (Fabric(inside, across),)


def _networked(network: Network, physical: Physical, chips: int) -> Level:
    figures = physical.parts[network.name]
    rate = figures.bandwidth_bytes_per_s * _NETWORK_EFFICIENCY
    return Level(network.name, chips, figures.latency_s, rate, rate, rate, rate, chips - 1)


def _linked(link: Link, chip: Chip, physical: Physical, chips: int, stride: int) -> Level:
    figures = physical.parts[link.name]
    rate = figures.bandwidth_bytes_per_s * chip.calibration.link_efficiency
    level = Level(link.name, chips, figures.latency_s, rate, rate, rate, rate, chips - 1)
    if link.topology == "switch":
        level.reduces, level.far_hops = link.switch_reduces, switch_tiers(chips * stride)
    elif link.topology == "mesh":  # the wires to chips outside the group stand idle
        level.pair_bytes_per_s = rate / ((link.domain or min(chips * stride, link.most_chips)) - 1)
        level.bytes_per_s = level.scatter_bytes_per_s = level.pair_bytes_per_s * (chips - 1)
    else:
        _wire_as_torus(level, link, stride)
    return level


def _wire_as_torus(level: Level, link: Link, stride: int) -> None:
    """Data runs both ways along each axis that the group has. An axis that is not closed carries half."""
    chips, all_axes = level.chips, _AXES[link.topology]
    span = chips * stride
    closed = span >= min(link.domain or 0, _CUBE if all_axes == 3 else math.inf)
    # The groups within a stride take the other axes. On a single ring they share its wires instead.
    axes = max(min(round(all_axes * math.log(chips, span)), int(math.log2(chips))), 1)
    sharers = stride if all_axes == 1 else 1
    side = chips ** (1 / axes)
    wire_bytes_per_s = level.port_bytes_per_s / (2 * all_axes * sharers)
    ways = 2 if closed else 1
    level.ring_hops = level.far_hops = axes * sharers * (side / 2 if closed else side - 1)
    level.bytes_per_s, level.pair_bytes_per_s = axes * ways * wire_bytes_per_s, wire_bytes_per_s
    # In an all-to-all, a quarter of all the data crosses the middle of an axis each way.
    middle_bytes_per_s = 4 * ways * wire_bytes_per_s / side * (chips - 1) / chips
    level.scatter_bytes_per_s = min(level.bytes_per_s, middle_bytes_per_s)
