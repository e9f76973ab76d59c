"""A chip's figures with every "auto" settled: what the compiler and the engine are given."""

from dataclasses import dataclass

from .package.description import Package
from .parts.part import PartFigures
from .technology import RETICLE_MM2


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
