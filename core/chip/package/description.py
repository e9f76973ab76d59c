"""A chip as a thing to build: its dies and memory devices, the limits on them, and the bill."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..technology import Cooling, Mount

Move = Literal["raise", "lower", "reset"]
Gauge = tuple[str, float, float, str | None]  # a limit's name, used, allowed and part


class Devices(NamedTuple):
    """The stacks, channels or layers of one DRAM part. Sizes are of one device."""

    part: str
    technology: str
    mount: Mount  # stacks on the interposer, channels on the board, or layers under the dies
    number: int
    capacity_bytes: float
    along_mm: float  # its side that faces the die
    across_mm: float

    @property
    def noun(self) -> str:
        return {"interposer": "stack", "board": "channel", "die": "layer"}[self.mount]


class Limit(NamedTuple):
    """One meter of what can be built."""

    name: str
    used: float
    allowed: float
    unit: str
    meaning: str  # what `used` measures, as the start of a sentence
    way_out: str
    relief: tuple[tuple[str, Move], ...]  # the settings that bear on it, and which way to move each
    part: str | None = None  # the one most at fault

    @property
    def met(self) -> bool:
        return self.used <= self.allowed

    @property
    def reading(self) -> str:
        """Such as "742 of 858 mm²"."""
        return f"{_figure(self.used)} of {_figure(self.allowed)} {self.unit}"

    @property
    def warning(self) -> str:
        used, allowed = (f"{_figure(value)} {self.unit}" for value in (self.used, self.allowed))
        name = self.name[0].lower() + self.name[1:]
        return f"Cannot be built: {self.meaning} {used}, over the {name} limit of {allowed}. {self.way_out}."


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 999.5 else f"{value:.3g}"


@dataclass(slots=True)
class Assembly:
    """What is put together."""

    dies: int
    die_mm2: float  # of the largest: a core cannot be cut in two
    silicon_mm2: float  # of all dies
    memories: tuple[Devices, ...]
    numbers: dict[Mount, int]  # of devices
    edge_mm: dict[str, float]  # over all dies, by part
    die_to_die_edge_mm: float
    interposer_mm2: float  # 0 if it needs none
    cooling: Cooling
    heat_w: float  # the power limit, or with none what the chip draws flat out

    @property
    def die_sides_mm(self) -> tuple[float, float]:
        """Width and height, in a reticle's proportions."""
        width = (self.die_mm2 * 26 / 33) ** 0.5
        return width, width * 33 / 26

    @property
    def rim_mm(self) -> tuple[float, float]:
        """The dies' edges that face outward, and those that face each other, in a near-square grid."""
        (width, height), rows = self.die_sides_mm, math.isqrt(self.dies)
        outer = 2 * (self.dies / rows * width + rows * height)
        return outer, 2 * self.dies * (width + height) - outer

    def mounted(self, mount: Mount) -> int:
        return self.numbers[mount]


@dataclass(slots=True)
class Bill:
    """In dollars for one working chip. `by_cause` and `by_part` each sum to the total."""

    total_usd: float
    by_cause: dict[str, float]
    die_yield: float
    package_yield: float
    parts_mm2: dict[str, float]
    usd_per_mm2: float  # of working dies
    bought_usd: dict[str, float]  # what a part needs beyond its silicon

    @property
    def by_part(self) -> dict[str, float]:
        """With "other"."""
        usd = {name: mm2 * self.usd_per_mm2 for name, mm2 in self.parts_mm2.items()}
        usd |= {name: usd[name] + bought for name, bought in self.bought_usd.items()}
        return usd | {"other": self.total_usd - sum(usd.values())}


@dataclass(slots=True)
class Package:
    """A gauge is a limit's figures alone. It is put into words only if someone looks, or it is broken."""

    assembly: Assembly
    bill: Bill
    gauges: list[Gauge]  # those that apply to this chip
    doubts: list[Limit]  # pinned figures that are not believed
    worded: Callable[[Gauge], Limit] = field(compare=False, repr=False)

    @property
    def limits(self) -> list[Limit]:
        return [*map(self.worded, self.gauges), *self.doubts]

    @property
    def broken(self) -> list[Limit]:
        return [self.worded(gauge) for gauge in self.gauges if gauge[1] > gauge[2]] + self.doubts

    @property
    def buildable(self) -> bool:
        return not self.broken
