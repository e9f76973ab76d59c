"""What every kind of part says about itself, and what it may ask of the chip around it."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal, NamedTuple

from ...dtypes import DType
from ...limits import MAX_NAME_LENGTH
from ...units import Delay, Rate, quote
from ..hardware import Core
from ..settings import Described, SettingError, parse_text
from ..technology import Process
from . import fields

Zone = Literal["core", "shared"]
RESERVED_NAMES = ("compiler", "calibration", "pricing", "ownership", "other")
_MANY_CORES = 16  # from here on, a new part is sized like a GPU's SM rather than a TPU's TensorCore


@dataclass(slots=True)
class Size:
    """Of one copy of a part."""

    capacity_bytes: float
    bytes_per_s: float
    own_bytes_per_s: float  # what it would have alone; the rest is there because other parts call for it


# Of one copy of a part, in mm², by what the floor plan must add to it: logic; memory, which is arrays and
# their ports as built; and interfaces, which are PHYs and their controllers.
Area = tuple[float, float, float]


@dataclass(slots=True)
class Scales:
    """What process, voltage and calibration multiply the energies at 7 nm by."""

    logic: float
    sram: float  # and wires
    dram: float


@dataclass(slots=True)
class PartFigures:
    """One part, after the rules of size and process and the chip's energy and area calibration."""

    copies: int  # on the whole chip
    area_mm2: float  # all copies
    capacity_bytes: float  # one copy; for a cache that splits with a scratchpad, what is left
    bandwidth_bytes_per_s: float  # one copy, as rated; a shared cache's partitions together
    latency_s: float = 0.0  # as a core sees it, the levels passed and any crossing of dies included
    misses_in_flight: float = 0.0  # caches: lines, per copy
    read_j_per_byte: float = 0.0  # wires to the next level inward, tags and crossings of dies included
    write_j_per_byte: float = 0.0
    tag_share: float = 0.0  # caches: how much of `read_j_per_byte` goes on tags
    op_j: float = 0.0  # vector units and SparseCores: one lane's operation
    exp_j: float = 0.0
    crossing_share: float = 0.0  # shared memories: the share of their traffic that is from another die
    mac_j: dict[DType, float] = field(default_factory=dict)  # matrix units, for the types they have


class Stock(NamedTuple):
    """An entry in the palette."""

    group: str
    title: str
    zone: Zone | None = None  # None is wherever the kind may go


@dataclass(slots=True)
class Site:
    """The chip, as its parts see it."""

    cores: int
    dies: int
    clock_hz: float
    usual_hz: float  # of the process
    process: Process
    core: tuple["Part", ...]
    shared: tuple["Part", ...]
    shared_names: set[str]
    feed_bytes_per_clock: float  # what a core's hungriest unit draws

    def width(self, bytes_per_s: float) -> float:
        """A port's bytes a clock at the node's usual clock, so a rate costs the same in either unit."""
        return bytes_per_s / self.usual_hz

    def logic_mm2(self, mm2_at_7_nm: float) -> float:
        """A faster clock needs more pipeline registers: a quarter more area for 1.7 times the clock."""
        pace = self.clock_hz / self.process.fastest_hz
        return mm2_at_7_nm * self.process.logic_area * (0.72 + 0.5 * pace)

    def sram_mm2(self, capacity_bytes: float) -> float:
        return capacity_bytes / fields.MiB * self.process.sram_mm2_per_mib

    @property
    def small_core(self) -> bool:
        return self.cores >= _MANY_CORES

    @property
    def cells(self) -> int:
        """The matrix cells in a core, or as many as it is likely to get. New parts are sized by it."""
        return sum(part.cells for part in self.core) or (1024 if self.small_core else 128 * 128)


def parse_part_name(value: object) -> str:
    name = parse_text(value, MAX_NAME_LENGTH)
    if not name or "." in name or name in RESERVED_NAMES:
        rule = f"use a name without dots, other than {', '.join(RESERVED_NAMES)}"
        raise SettingError(f"{quote(value)} cannot name a part; {rule}", key="name")
    return name


def power_of_two(value: float, low: int, high: int) -> int:
    return min(max(1 << round(math.log2(max(value, 1))), low), high)


def numbered(stem: str) -> Iterator[str]:
    return (f"{stem}{number if number > 1 else ''}" for number in itertools.count(1))


class _Lacking:
    """What a part has in place of a setting that its kind lacks."""

    count: int = 1
    capacity: int = 0
    bandwidth: Rate | None = None
    latency: Delay | None = None
    energy: float | None = None


class Part(Described, _Lacking):
    """A kind of part overrides what applies to it. Settings and figures are per copy."""

    kind: ClassVar[str]
    label: ClassVar[str]
    stem: ClassVar[str]  # of a new one's name
    stock: ClassVar[tuple[Stock, ...]]
    zones: ClassVar[tuple[Zone, ...]] = ("core",)  # the usual one first
    most: ClassVar[Mapping[Zone, int]] = {}  # in each zone, where that is more than one
    is_memory: ClassVar[bool] = False  # a level between the cores and the tensors; their order matters
    in_series: ClassVar[bool] = False  # a request reaches it by missing in the caches before it
    off_die: ClassVar[bool] = False  # its supply and its clock are its own
    size_settings: ClassVar[tuple[str, ...]] = ("capacity",)  # what resizing its block changes
    growable: ClassVar[tuple[str, ...]] = ()  # settings of which more may be faster
    alternatives: ClassVar[Mapping[str, tuple[object, ...]]] = {}  # other values that may be faster

    name: str = ""
    area: Annotated[float | None, fields.AREA] = None

    # Adding one to a chip

    @classmethod
    def names(cls, site: Site, zone: Zone) -> Iterator[str]:
        """For a new one, the best first."""
        return numbered(cls.stem)

    @classmethod
    def suited(cls, site: Site, zone: Zone, given: Mapping[str, object]) -> dict[str, object]:
        """The settings of a new one that suit the chip. Those `given` replace them."""
        return {}

    @classmethod
    def position(cls, neighbours: tuple["Part", ...], zone: Zone) -> int:
        """Where a new one goes: last, but if it is on the die, before main memory."""
        beyond = (index for index, part in enumerate(neighbours) if part.is_memory and part.off_die)
        return len(neighbours) if cls.off_die else next(beyond, len(neighbours))

    # Rules

    def check(self, site: Site) -> None:
        """Raises a SandboxError if it cannot work on this chip."""

    def warning(self, site: Site) -> str | None:
        return None

    # Size and timing

    @property
    def cells(self) -> int:
        """Multiply-accumulate cells, in all its copies in one core."""
        return 0

    @property
    def feed_bytes_per_clock(self) -> float:
        """What it draws from the core's memory when it is busy."""
        return 0.0

    @property
    def places(self) -> int:
        """Separate places on the die from which a shared one serves the cores."""
        return 1

    def size(self, site: Site) -> Size:
        if self.bandwidth:
            own = called_for = self.bandwidth.at(site.clock_hz)
        else:
            own, called_for = self.automatic_bytes_per_s(site)
        return Size(float(self.capacity), own if own > called_for else called_for, own)

    def automatic_bytes_per_s(self, site: Site) -> tuple[float, float]:
        """What it has by itself, and what the other parts call for. It gets the larger."""
        return 0.0, 0.0

    def access_s(self, size: Size, clock_hz: float) -> float:
        """Its own share of an automatic latency."""
        return 0.0

    def lower(self, core: Core, column: int, figures: PartFigures) -> None:
        """Gives the kernels' record of a core what this part adds. `column` is its place in the results."""

    # Area and energy

    def floor_area(self, site: Site, size: Size) -> Area:
        raise NotImplementedError

    def byte_pj(self, site: Site, size: Size, scales: Scales) -> float:
        """To read or write a byte, without the trip to it."""
        return 0.0

    def lane_pj(self, scales: Scales) -> float:
        """One lane's operation."""
        return 0.0

    def idle_w(self, size: Size) -> float:
        """Beyond what its die area leaks."""
        return 0.0

    # The package

    def serial_bytes_per_s(self, clock_hz: float) -> float:
        """Each way, over serial lanes on the die's edge."""
        return 0.0

    def bought_usd(self, clock_hz: float) -> float:
        """Its share of the switches, cables or cards outside the package."""
        return 0.0
