import math
from collections.abc import Mapping
from typing import Annotated

from ...units import Rate
from ..hardware import Core
from . import fields
from .circuits import NEAR_BANK_SHARE, array_pj_per_byte
from .fields import KiB, MiB
from .part import Area, Part, PartFigures, Scales, Site, Size, Stock, Zone, power_of_two
from .vector_unit import VectorUnit

# An NVIDIA SM's file (Huerta et al., MICRO 2025), taken to be 2.5 times plain SRAM, half of it ports.
_USUAL_BYTES, _USUAL_BYTES_PER_CLOCK, _BYTES_PER_LANE = 256 * KiB, 1024, 8
_BANKS = _PORTS = 1.25


class RegisterFile(Part):
    """Holds accumulators when there is no tensor memory, and operands for a unit that reads registers."""

    kind = "register_file"
    label = "Register file"
    stem = "registers"
    stock = (Stock("Software-managed", "Registers"),)
    growable = ("capacity", "bandwidth")

    capacity: Annotated[int, fields.capacity("Of all the core's registers.", (32 * KiB, 2 * MiB))] = 256 * KiB
    bandwidth: Annotated[
        Rate | None,
        fields.bandwidth(
            "Each way, shared by operands, accumulators and vector work. "
            "Auto is 8 B/clk for each vector lane, and at least 1024.",
            auto=True,
        ),
    ] = None
    energy: Annotated[float | None, fields.ENERGY] = None

    @classmethod
    def suited(cls, site: Site, zone: Zone, given: Mapping[str, object]) -> dict[str, object]:
        return {"capacity": power_of_two(site.cells * 16, 256 * KiB, 2 * MiB)}

    def automatic_bytes_per_s(self, site: Site) -> tuple[float, float]:
        lanes = sum(part.lanes for part in site.core if type(part) is VectorUnit)
        return _USUAL_BYTES_PER_CLOCK * site.clock_hz, _BYTES_PER_LANE * lanes * site.clock_hz

    def lower(self, core: Core, column: int, figures: PartFigures) -> None:
        core.register_part, core.register_bytes = column, self.capacity
        core.register_bytes_per_s = figures.bandwidth_bytes_per_s

    def floor_area(self, site: Site, size: Size) -> Area:
        """Every port's wires cross the banks, so they lengthen with the side of the file."""
        side = max(math.sqrt(self.capacity / _USUAL_BYTES), 0.5)
        ports = site.width(size.bytes_per_s) / _USUAL_BYTES_PER_CLOCK * side
        return 0.0, site.sram_mm2(_BANKS * self.capacity + _PORTS * ports * _USUAL_BYTES), 0.0

    def byte_pj(self, site: Site, size: Size, scales: Scales) -> float:
        """More ports spread the banks apart."""
        spread = math.sqrt(math.sqrt(size.bytes_per_s / site.clock_hz / _USUAL_BYTES_PER_CLOCK))
        return array_pj_per_byte(self.capacity) * NEAR_BANK_SHARE * max(spread, 0.8) * scales.sram
