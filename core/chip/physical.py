"""A chip's figures with every "auto" settled: what the compiler and the engine are given."""

from dataclasses import dataclass, field

from ..dtypes import DType
from .package.description import Package
from .technology import RETICLE_MM2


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


@dataclass(slots=True)
class Physical:
    parts: dict[str, PartFigures]
    area_mm2: float  # all dies
    other_area_mm2: float  # fabric, control and I/O: what no part accounts for
    other_by_cause: dict[str, float]  # the same, in mm²
    powered_area_mm2: float  # what leaks and is clocked while idle
    idle_power_w: float
    ruled_idle_w: float  # what it would be if it were not pinned
    steady_idle_w: float  # by rule, the share of DRAM and links, which does not follow the clock
    die_to_die_bytes_per_s: float  # all that can cross between dies, both ways together; inf on one die
    die_port_bytes_per_s: float  # each way, of one die: `die_to_die`, settled
    core_to_core_j_per_byte: float  # from one core's scratchpad to another's, without the arrays
    package: Package
    warnings: tuple[str, ...]

    @property
    def fits_reticle(self) -> bool:
        return self.package.assembly.die_mm2 <= RETICLE_MM2

    @property
    def buildable(self) -> bool:
        return self.package.buildable

    @property
    def cost_usd(self) -> float:
        return self.package.bill.total_usd
