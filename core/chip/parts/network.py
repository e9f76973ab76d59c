from typing import Annotated

from ...units import Delay, Rate
from . import fields
from .part import Area, Part, Scales, Site, Size, Stock

_MM2_PER_TB_PER_S = 160.0  # PCIe 5 to the card: 0.64 mm² for a lane of 4 GB/s (LLMCompass)
_PJ_PER_BYTE = 120.0  # one optical hop: an estimate
_USD_PER_GB_PER_S = 3.0  # to build the card: an estimate
_USUAL_STEP_S = 2.7e-6  # what NCCL assumes for a step of a ring over InfiniBand


class Network(Part):
    """A chip's way out of its link's domain: InfiniBand or Ethernet."""

    kind = "network"
    label = "Network"
    zones = ("shared",)
    stem = "nic"
    stock = (Stock("Moving data", "Network (NIC)"),)
    off_die = True
    size_settings = ("bandwidth",)
    growable = ("bandwidth",)

    bandwidth: Annotated[Rate, fields.bandwidth("Each way, for each chip.", (1e9, 4e11))] = Rate(5e10)
    latency: Annotated[Delay, fields.delay("Latency", "From one chip to another.", (5e-7, 5e-5))] = Delay(
        _USUAL_STEP_S
    )
    energy: Annotated[float | None, fields.ENERGY] = None

    def access_s(self, size: Size, clock_hz: float) -> float:
        return _USUAL_STEP_S

    def floor_area(self, site: Site, size: Size) -> Area:
        return 0.0, 0.0, _MM2_PER_TB_PER_S * size.bytes_per_s / 1e12

    def byte_pj(self, site: Site, size: Size, scales: Scales) -> float:
        return _PJ_PER_BYTE

    def serial_bytes_per_s(self, clock_hz: float) -> float:
        return self.bandwidth.at(clock_hz)

    def bought_usd(self, clock_hz: float) -> float:
        return _USD_PER_GB_PER_S * self.bandwidth.at(clock_hz) / 1e9
