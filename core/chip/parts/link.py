import math
from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, get_args

from ...limits import MAX_CHIPS
from ...units import Delay, Rate
from ..settings import Setting
from . import fields
from .dram import usual_bytes_per_s
from .part import Area, Part, Scales, Site, Size, Stock, Zone

Topology = Literal["switch", "mesh", "ring", "torus2d", "torus3d"]

_MM2_PER_TB_PER_S = 40.0
_ROUTER_MM2_A_NEIGHBOUR = 0.25  # an estimate
_PJ_PER_BYTE = 40.0
_IDLE_W_PER_TB_PER_S = 25.0
_USUAL_HOP_S = 1e-6
# Estimates, for each GB/s.
_SWITCH_USD, _WIRE_USD = 0.4, 0.08
_REDUCING_SWITCH = 1.25
_SWITCH_PORTS = 72
_UNSTATED_MESH_CHIPS = 64


def switch_tiers(chips: int) -> float:
    """It is not rounded, so that price and time have no steps."""
    return max(math.log(chips, _SWITCH_PORTS), 1)


class Link(Part):
    """Joins chips that share a model: ICI or NVLink."""

    kind = "link"
    label = "Link"
    zones = ("shared",)
    stem = "link"
    stock = (Stock("Moving data", "Chip-to-chip link"),)
    off_die = True
    size_settings = ("bandwidth",)
    growable = ("bandwidth", "domain")
    alternatives: ClassVar = {"switch_reduces": (True,), "topology": ("switch",)}

    bandwidth: Annotated[Rate, fields.bandwidth("Each way, over all the chip's links.", (1e10, 4e12))] = Rate(
        2e11
    )
    latency: Annotated[Delay, fields.delay("Latency", "Of one hop between chips.", (1e-7, 1e-5))] = Delay(
        1e-6
    )
    topology: Annotated[
        Topology,
        Setting(
            "Topology", "choice",
            "How the chips are wired: through switches, each to every other (mesh), in a ring or in a torus.",
            choices=get_args(Topology),
            spellings={
                "switched": "switch", "full mesh": "mesh", "2d torus": "torus2d", "3d torus": "torus3d",
            },
        ),
    ] = "switch"  # fmt: skip
    domain: Annotated[
        int | None,
        fields.count(
            "Domain", "The most chips that it joins. Beyond them, traffic takes the network.",
            MAX_CHIPS, (2, 8192), auto=True, auto_word="any",
        ),
    ] = None  # fmt: skip
    switch_reduces: Annotated[
        bool, Setting("Switch reduces", "flag", "With switches: they add up what passes through them.")
    ] = False
    energy: Annotated[float | None, fields.ENERGY] = None

    @classmethod
    def suited(cls, site: Site, zone: Zone, given: Mapping[str, object]) -> dict[str, object]:
        return {"bandwidth": Rate(usual_bytes_per_s(site) / 4)}

    @property
    def most_chips(self) -> int:
        """Its domain. A mesh needs a port for every member, so one of no stated size has a size too."""
        return self.domain or (_UNSTATED_MESH_CHIPS if self.topology == "mesh" else MAX_CHIPS)

    @property
    def neighbours(self) -> int:
        """What a chip is wired to. Its bandwidth is divided among them."""
        others = max(self.most_chips - 1, 1)
        return {"switch": 1, "mesh": others, "ring": 2, "torus2d": 4, "torus3d": 6}[self.topology]

    def access_s(self, size: Size, clock_hz: float) -> float:
        return _USUAL_HOP_S

    def floor_area(self, site: Site, size: Size) -> Area:
        ports = self.neighbours + self.switch_reduces
        router_mm2 = _ROUTER_MM2_A_NEIGHBOUR * ports * site.process.logic_area
        return router_mm2, 0.0, _MM2_PER_TB_PER_S * size.bytes_per_s / 1e12

    def byte_pj(self, site: Site, size: Size, scales: Scales) -> float:
        return _PJ_PER_BYTE

    def idle_w(self, size: Size) -> float:
        return _IDLE_W_PER_TB_PER_S * size.bytes_per_s / 1e12

    def serial_bytes_per_s(self, clock_hz: float) -> float:
        return self.bandwidth.at(clock_hz)

    def bought_usd(self, clock_hz: float) -> float:
        """A larger domain needs longer wires, and past one switch's ports, more tiers of switches."""
        chips = max(self.most_chips, 2)
        usd = _WIRE_USD * (1 + math.log2(chips) / 8)
        if self.topology == "switch":
            usd += _SWITCH_USD * switch_tiers(chips) * (_REDUCING_SWITCH if self.switch_reduces else 1)
        return usd * self.bandwidth.at(clock_hz) / 1e9
