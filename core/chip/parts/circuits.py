"""The prices of circuits that several kinds of part are built from, at 7 nm.

SRAM comes from published floor plans; the small terms are estimates. Energies are at board level: figures
from circuit papers (Jouppi et al., ISCA 2021) give each rule's shape, and a board factor lifts it to what was
measured on A100 (Antepara et al., SC 2025).
"""

import math

from .fields import MiB
from .part import Site

UM2 = 1e-6  # in mm²
PJ = 1e-12
LANE_MM2 = 1500 * UM2
LANE_PJ = 2.5 * 1.69  # an fp32 product; a lane also pays for its instruction and its operands
EXP_LANE_OPS = 4  # an exponential's area and energy, in lanes
PORT_MM2 = 700 * UM2  # for each byte a clock
FABRIC_PORT_MM2 = 4000 * UM2  # the same, through the fabric that joins the cores
QUEUE_ENTRY_MM2 = 150 * UM2
NEAR_BANK_SHARE = 0.12  # of an array's energy: small banks, right beside the unit that uses them
_SRAM_BOARD = 2.5
_LEAST_BYTES_PER_CLOCK = 32
_SHARED_BYTES_PER_CLOCK = 800  # times the square root of the MiB: V100's and A100's L2 are within 5% of this


def array_pj_per_byte(capacity_bytes: float) -> float:
    """One array up to 1 MiB; beyond that, banks of 1 MiB and the wires to them."""
    root = math.sqrt(capacity_bytes / MiB)
    return _SRAM_BOARD * (0.875 * (1 + root) if root < 1 else 1.75 + 0.30 * (root - 1))


def array_clocks(capacity_bytes: float) -> float:
    """To read an SRAM: 23 for A100's SMEM."""
    return 20 + 8 * math.sqrt(capacity_bytes / MiB)


def sram_bytes_per_s(site: Site, capacity_bytes: float, shared: bool) -> tuple[float, float]:
    """A shared SRAM's banks, or enough to outrun DRAM. In a core, enough to keep its units busy."""
    if shared:
        drams = (part.size(site).bytes_per_s for part in site.shared if part.is_memory and part.off_die)
        banked = _SHARED_BYTES_PER_CLOCK * math.sqrt(capacity_bytes / MiB) * site.clock_hz
        return banked, 1.5 * max(drams, default=0.0)
    return _LEAST_BYTES_PER_CLOCK * site.clock_hz, site.feed_bytes_per_clock * site.clock_hz


def port_mm2(site: Site, bytes_per_s: float, shared: bool = False) -> float:
    return site.width(bytes_per_s) * (FABRIC_PORT_MM2 if shared else PORT_MM2) * site.process.logic_area
