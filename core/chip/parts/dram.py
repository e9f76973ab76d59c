from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar

from ...units import Delay, Rate
from ..settings import Setting
from ..technology import DRAM_KINDS
from . import fields
from .fields import GiB, TiB
from .part import Area, Part, Scales, Site, Size, Stock, Zone, numbered, power_of_two

DRAM_TECHNOLOGIES = tuple(DRAM_KINDS)
_BOARD = 2.0  # over the makers' pJ a bit: A100 measures 105 pJ a byte, with the trip across the die


class Dram(Part):
    """Main memory, off the die. A second one, listed after the first, holds what overflows it."""

    kind = "dram"
    label = "DRAM"
    zones = ("shared",)
    stock = (Stock("Moving data", "HBM / DRAM"),)
    most: ClassVar = {"shared": 2}
    is_memory = True
    in_series = True
    off_die = True
    growable = ("bandwidth",)
    alternatives: ClassVar = {"technology": ("hbm3e", "hbm4", "3d-stacked")}

    technology: Annotated[
        str,
        Setting(
            "Technology", "choice", "Sets energy, area, latency, stacks or channels, and price.",
            choices=DRAM_TECHNOLOGIES,
            spellings={
                "hbm": "hbm3", "gddr": "gddr6", "gddr6x": "gddr6", "ddr": "ddr5", "lpddr": "lpddr5",
                "lpddr4x": "lpddr4", "lpddr5x": "lpddr5", "3d": "3d-stacked", "stacked": "3d-stacked",
            },
        ),
    ] = "hbm3"  # fmt: skip
    capacity: Annotated[
        int, fields.capacity("Of all stacks or channels.", (GiB, 512 * GiB), most=1024 * TiB)
    ] = 32 * GiB
    bandwidth: Annotated[Rate, fields.bandwidth("As rated, for reads and writes together.", (1e10, 3e13))] = (
        Rate(1e12)
    )
    latency: Annotated[Delay | None, fields.LATENCY] = None
    energy: Annotated[float | None, fields.ENERGY] = None

    @classmethod
    def names(cls, site: Site, zone: Zone) -> Iterator[str]:
        return numbered("lpddr" if _drams(site.shared) else "dram")

    @classmethod
    def suited(cls, site: Site, zone: Zone, given: Mapping[str, object]) -> dict[str, object]:
        if _drams(site.shared):
            return {"technology": "lpddr5", "capacity": 64 * GiB, "bandwidth": "136 GB/s"}
        return {"bandwidth": Rate(usual_bytes_per_s(site))}

    @classmethod
    def position(cls, neighbours: tuple[Part, ...], zone: Zone) -> int:
        return max(_drams(neighbours), default=len(neighbours) - 1) + 1

    def access_s(self, size: Size, clock_hz: float) -> float:
        return DRAM_KINDS[self.technology].latency_s

    def floor_area(self, site: Site, size: Size) -> Area:
        return 0.0, 0.0, DRAM_KINDS[self.technology].mm2_per_tb_per_s * size.bytes_per_s / 1e12

    def byte_pj(self, site: Site, size: Size, scales: Scales) -> float:
        kind = DRAM_KINDS[self.technology]
        return 8 * _BOARD * (kind.pj_per_bit + kind.phy_pj_per_bit) * scales.dram

    def idle_w(self, size: Size) -> float:
        return DRAM_KINDS[self.technology].idle_w_per_gib * self.capacity / GiB


def usual_bytes_per_s(site: Site) -> float:
    """About 200 operations for each byte, as on most accelerators."""
    return 1e9 * power_of_two(site.cells * site.cores * site.clock_hz / 1e11, 32, 8192)


def _drams(parts: tuple[Part, ...]) -> list[int]:
    return [index for index, part in enumerate(parts) if type(part) is Dram]
