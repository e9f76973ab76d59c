import math
from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

from ...units import Rate
from ..hardware import Core
from ..settings import SettingError, parse_at, setting_of
from . import circuits, fields
from .part import Area, Part, PartFigures, Scales, Site, Size, Stock, Zone, power_of_two
from .scratchpad import Scratchpad

_BANKS = 1.5  # times plain SRAM: small banks, with a private port to the matrix unit beside them


class TensorMemory(Part):
    """Holds accumulators beside the matrix unit, so that they leave the registers free: Blackwell's TMEM."""

    kind = "tensor_memory"
    label = "Tensor memory"
    stem = "tmem"
    stock = (Stock("Software-managed", "TMEM"),)
    size_settings = ("columns",)
    growable = ("columns", "bandwidth")
    CELL_BYTES: ClassVar[int] = 4

    lanes: Annotated[int, fields.count("Lanes", "Rows of accumulators.", 65536, (32, 512))] = 128
    columns: Annotated[
        int,
        fields.count(
            "Columns", "4-byte accumulators in each lane. Setting `capacity` changes this.", 2**20, (32, 4096)
        ),
    ] = 512
    bandwidth: Annotated[
        Rate | None,
        fields.bandwidth("To the vector unit. Auto is one accumulator per lane per clock.", auto=True),
    ] = None
    energy: Annotated[float | None, fields.ENERGY] = None

    @property
    def capacity(self) -> int:  # type: ignore[override]
        return self.lanes * self.columns * self.CELL_BYTES

    @classmethod
    def _parsed(cls, values: Mapping[str, object], current: Self | None = None) -> dict[str, object]:
        """Its capacity is only another view of its columns."""
        if "capacity" not in values:
            return super()._parsed(values)
        values = dict(values)
        capacity = parse_at(setting_of(Scratchpad, "capacity"), values.pop("capacity"), "capacity")
        lanes = setting_of(cls, "lanes")
        lane_count = parse_at(
            lanes, values.get("lanes", current.lanes if current else lanes.default), "lanes"
        )
        columns = max(round(capacity / (lane_count * cls.CELL_BYTES)), 1)
        if parse_at(setting_of(cls, "columns"), values.setdefault("columns", columns), "columns") != columns:
            raise SettingError("capacity: it disagrees with columns; give only one of them", key="capacity")
        return super()._parsed(values)

    @classmethod
    def suited(cls, site: Site, zone: Zone, given: Mapping[str, object]) -> dict[str, object]:
        if given.keys() & {"capacity", "columns"} or not any(part.cells for part in site.core):
            return {}
        lanes = power_of_two(math.sqrt(site.cells), 128, 1024)
        return {"lanes": lanes, "columns": 512 if site.small_core else 2048}

    def automatic_bytes_per_s(self, site: Site) -> tuple[float, float]:
        return self.lanes * self.CELL_BYTES * site.clock_hz, 0.0

    def access_s(self, size: Size, clock_hz: float) -> float:
        return circuits.array_clocks(self.capacity) / clock_hz

    def lower(self, core: Core, column: int, figures: PartFigures) -> None:
        core.tmem_part, core.tmem_lanes, core.tmem_columns = column, self.lanes, self.columns
        core.tmem_bytes_per_s = figures.bandwidth_bytes_per_s

    def floor_area(self, site: Site, size: Size) -> Area:
        """Each lane is wired to one lane of the vector unit, so its port needs no crossbar."""
        port_mm2 = circuits.port_mm2(site, size.bytes_per_s + self.lanes * site.clock_hz) / 4
        return 0.0, _BANKS * site.sram_mm2(self.capacity) + port_mm2, 0.0

    def byte_pj(self, site: Site, size: Size, scales: Scales) -> float:
        return circuits.array_pj_per_byte(self.capacity) * circuits.NEAR_BANK_SHARE * scales.sram
