"""A chip as a thing to build: its dies and memory devices, the limits on them, and the bill."""

import math
from typing import Literal, NamedTuple

from ..technology import Cooling, Mount

Move = Literal["raise", "lower", "reset"]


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


class Assembly(NamedTuple):
    """What is put together."""

    dies: int
    die_mm2: float  # of the largest: a core cannot be cut in two
    silicon_mm2: float  # of all dies
    memories: tuple[Devices, ...]
    edge_mm: dict[str, float]  # over all dies, by part, and "die to die"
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
        return sum(devices.number for devices in self.memories if devices.mount == mount)


class Bill(NamedTuple):
    """In dollars for one working chip. Each dictionary sums to the total."""

    total_usd: float
    by_cause: dict[str, float]
    by_part: dict[str, float]  # with "other"
    die_yield: float
    package_yield: float


class Package(NamedTuple):
    assembly: Assembly
    limits: tuple[Limit, ...]  # those that apply to this chip
    bill: Bill

    @property
    def broken(self) -> tuple[Limit, ...]:
        return tuple(limit for limit in self.limits if not limit.met)

    @property
    def buildable(self) -> bool:
        return not self.broken
