from collections.abc import Mapping
from typing import Annotated

from ..hardware import Core
from ..settings import Setting
from . import fields
from .circuits import EXP_LANE_OPS, LANE_MM2, LANE_PJ
from .part import Area, Part, PartFigures, Scales, Site, Size, Stock, Zone, power_of_two


class VectorUnit(Part):
    """The lanes that do everything but matrix products: a TPU's VPU or a GPU's CUDA cores."""

    kind = "vector_unit"
    label = "Vector unit"
    stem = "vpu"
    stock = (Stock("Compute", "Vector unit"),)
    size_settings = ("lanes",)
    growable = ("lanes", "exp_rate")

    lanes: Annotated[
        int, fields.count("Lanes", "Arithmetic operations per clock, in all.", 2**20, (16, 8192))
    ] = 1024
    exp_rate: Annotated[
        float,
        Setting(
            "Exponentials", "number", "Exponentials per clock, in a pipe of their own.",
            (2**-6, 2**20), (4, 2048),
        ),
    ] = 128.0  # fmt: skip

    @classmethod
    def suited(cls, site: Site, zone: Zone, given: Mapping[str, object]) -> dict[str, object]:
        lanes = power_of_two(site.cells / 16, 128 if site.small_core else 32, 8192)
        return {"lanes": lanes, "exp_rate": lanes // 8}

    @property
    def feed_bytes_per_clock(self) -> float:
        return 4 * self.lanes

    def lower(self, core: Core, column: int, figures: PartFigures) -> None:
        core.vector_part, core.alu_j, core.exp_j = column, figures.op_j, figures.exp_j
        core.alu_per_s, core.exp_per_s = self.lanes * core.clock_hz, self.exp_rate * core.clock_hz
        # A lane loads a byte a clock: Volta's 64 go with a port of 64 B/clk.
        core.port_bytes_per_s = max(core.port_bytes_per_s, self.lanes * core.clock_hz)

    def floor_area(self, site: Site, size: Size) -> Area:
        return site.logic_mm2((self.lanes + self.exp_rate * EXP_LANE_OPS) * LANE_MM2), 0.0, 0.0

    def lane_pj(self, scales: Scales) -> float:
        return LANE_PJ * scales.logic
