from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar

from ...limits import MAX_PARTS
from ...units import Delay, Rate
from . import circuits, fields
from .fields import KiB, MiB
from .part import Area, Part, Scales, Site, Size, Stock, Zone, numbered, power_of_two


class Scratchpad(Part):
    """Memory that the compiler manages: VMEM or SMEM in a core, CMEM when shared."""

    kind = "scratchpad"
    label = "Scratchpad"
    zones = ("core", "shared")
    stock = (Stock("Software-managed", "VMEM / SMEM", "core"), Stock("Software-managed", "CMEM", "shared"))
    most: ClassVar = {"shared": MAX_PARTS}
    is_memory = True
    growable = ("capacity", "bandwidth")

    capacity: Annotated[int, fields.capacity("What the compiler can place here.", (32 * KiB, 512 * MiB))] = (
        16 * MiB
    )
    bandwidth: Annotated[
        Rate | None,
        fields.bandwidth("Each way. Auto feeds a core's units, or follows capacity if shared.", auto=True),
    ] = None
    latency: Annotated[Delay | None, fields.LATENCY] = None
    energy: Annotated[float | None, fields.ENERGY] = None

    @classmethod
    def names(cls, site: Site, zone: Zone) -> Iterator[str]:
        return numbered("cmem" if zone == "shared" else "smem" if site.small_core else "vmem")

    @classmethod
    def suited(cls, site: Site, zone: Zone, given: Mapping[str, object]) -> dict[str, object]:
        return {"capacity": usual_capacity(site, zone, most_shared=128 * MiB)}

    def automatic_bytes_per_s(self, site: Site) -> tuple[float, float]:
        return circuits.sram_bytes_per_s(site, self.capacity, self.name in site.shared_names)

    def access_s(self, size: Size, clock_hz: float) -> float:
        return circuits.array_clocks(self.capacity) / clock_hz

    def floor_area(self, site: Site, size: Size) -> Area:
        port_mm2 = circuits.port_mm2(site, size.bytes_per_s, self.name in site.shared_names)
        return 0.0, site.sram_mm2(self.capacity) + port_mm2, 0.0

    def byte_pj(self, site: Site, size: Size, scales: Scales) -> float:
        return circuits.array_pj_per_byte(self.capacity) * scales.sram


def usual_capacity(site: Site, zone: Zone, most_shared: int) -> int:
    if zone == "shared":
        return power_of_two(site.cells * site.cores * 512, 2 * MiB, most_shared)
    return 256 * KiB if site.small_core else power_of_two(site.cells * 256, 256 * KiB, 16 * MiB)


def core_scratchpad(site: Site) -> Scratchpad | None:
    for part in site.core:
        if type(part) is Scratchpad:
            return part
    return None
