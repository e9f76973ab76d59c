import math
from collections.abc import Mapping
from typing import Annotated

from ...units import Delay, Rate
from ..hardware import Core
from ..settings import Setting
from . import circuits, fields
from .fields import MiB, TiB
from .part import Area, Part, PartFigures, Site, Size, Stock, Zone
from .scratchpad import core_scratchpad

_LONG_ROW_BYTES = 1024
# To fetch an index, translate it and steer a long row into any bank, every clock. An estimate: it makes a
# row a clock cost about what the SparseCores that reach that rate do.
_GATHER_MM2 = 10.0
_ADDRESS_MM2 = 0.02  # the same without the steering
_TRANSFER_MM2 = 0.02  # to start a transfer every clock
_TRACKER_MM2, _TRACKERS_A_BANK = 300 * circuits.UM2, 512
_SHORTEST_CLOCKS = 1 / 64  # an interval of zero is priced as this


def _a_clock(site: Site, interval: Delay) -> float:
    """How many of these intervals fit in one of the node's usual clocks."""
    return 1 / (interval.at(site.clock_hz) * site.usual_hz + _SHORTEST_CLOCKS)


class CopyEngine(Part):
    """Moves tiles into the core while it computes: a TPU's DMA, or a GPU's cp.async or TMA."""

    kind = "copy_engine"
    label = "Copy engine"
    stem = "dma"
    stock = (Stock("Moving data", "DMA / TMA"),)
    size_settings = ("in_flight",)
    growable = ("bandwidth", "in_flight", "multicast", "issue_interval", "row_interval")

    startup: Annotated[
        Delay, fields.delay("Start-up", "Added to every transfer's latency.", (1e-9, 2e-6))
    ] = Delay(100e-9)
    issue_interval: Annotated[
        Delay,
        fields.delay("Issue interval", "Between transfers. It holds up a synchronous core.", (5e-10, 1e-6)),
    ] = Delay(32.0, in_clocks=True)
    row_interval: Annotated[
        Delay,
        fields.delay("Row interval", "Between the rows of an indexed gather.", (5e-10, 1e-7), advanced=True),
    ] = Delay(10.0, in_clocks=True)
    max_transfer: Annotated[
        int, Setting("Largest transfer", "size", "What one issued transfer moves.", (4, TiB), (256, 64 * MiB))
    ] = 16 * MiB
    granule: Annotated[int, fields.block("Granule", "Transfers are rounded up to this.")] = 32
    in_flight: Annotated[
        int, fields.count("In flight", "Transfers or rows under way at once.", 2**16, (1, 2048))
    ] = 128
    bandwidth: Annotated[
        Rate | None,
        fields.bandwidth(
            "Of the core's port. Auto is at least twice its share of the fastest shared memory.", auto=True
        ),
    ] = None
    multicast: Annotated[
        int, fields.count("Multicast", "Cores served by one read; 1 is none.", 64, (1, 16))
    ] = 1

    @classmethod
    def suited(cls, site: Site, zone: Zone, given: Mapping[str, object]) -> dict[str, object]:
        return {"startup": "50 clk", "issue_interval": "8 clk"} if site.small_core else {}

    def automatic_bytes_per_s(self, site: Site) -> tuple[float, float]:
        own = max(32, _LONG_ROW_BYTES / site.cores) * site.clock_hz
        if shared := [part.size(site).bytes_per_s for part in site.shared if part.is_memory]:
            # More cores do not narrow it below what a core's own units can use.
            usable = site.feed_bytes_per_clock / 8 * site.clock_hz
            return own, max(2 * max(shared) / site.cores, min(usable, max(shared)))
        pad = core_scratchpad(site)
        return own, pad.size(site).bytes_per_s if pad else 0.0

    def access_s(self, size: Size, clock_hz: float) -> float:
        return self.startup.at(clock_hz)

    def lower(self, core: Core, column: int, figures: PartFigures) -> None:
        core.copy_part, core.has_copy_engine = column, True
        core.port_bytes_per_s = figures.bandwidth_bytes_per_s
        core.startup_s, core.issue_s = self.startup.at(core.clock_hz), self.issue_interval.at(core.clock_hz)
        core.max_transfer_bytes, core.granule_bytes = self.max_transfer, self.granule
        core.in_flight, core.multicast = self.in_flight, min(self.multicast, core.cores)

    def floor_area(self, site: Site, size: Size) -> Area:
        width = site.width(size.bytes_per_s)
        port = width * circuits.PORT_MM2 * (1 + 4 / self.granule)
        addressing = 0.002 * math.log2(self.max_transfer) + 0.01 * math.log2(self.multicast)
        addressing += 0.01 * (self.multicast - 1) * width / 64  # a tree of wires to the other cores
        sequencer = _TRANSFER_MM2 * _a_clock(site, self.issue_interval)
        sequencer += 0.03 / (1 + 0.05 / _a_clock(site, self.startup))
        # The steering is a crossbar, which grows with the square of its width.
        steering = _GATHER_MM2 * min(width / _LONG_ROW_BYTES, 1) ** 2
        gathering = (_ADDRESS_MM2 + steering) * _a_clock(site, self.row_interval)
        # Every reply is matched against everything in flight.
        trackers = self.in_flight * _TRACKER_MM2 * (1 + self.in_flight / _TRACKERS_A_BANK)
        return (port + addressing + sequencer + gathering + trackers) * site.process.logic_area, 0.0, 0.0
