"""What the process, the clock and the kind of DRAM do to area, energy and latency."""

import bisect
import functools
from collections.abc import Sequence
from typing import Literal, NamedTuple

RETICLE_MM2 = 858.0
SLOWEST_CLOCK = 0.25  # of the nominal one: a power limit throttles no further
REFERENCE_VOLTS = 0.8  # the energies of the parts are for this supply at 7 nm


class Process(NamedTuple):
    """Relative to 7 nm, except where there is a unit."""

    logic_area: float
    sram_mm2_per_mib: float
    logic_energy: float
    sram_energy: float  # and wires
    speed: float  # the clock that a given voltage reaches
    leakage: float  # per mm²
    fastest_hz: float  # the highest clock that an accelerator closes timing at
    wafer_usd: float
    defects_per_cm2: float

    @property
    def usual_hz(self) -> float:
        return 1.4e9 * self.speed


# Logic area: Stillmaker and Baas (2017) down to 7 nm, then foundry figures. SRAM: TPU v1's and v4i's floor
# plans less their ports, and bit-cell ratios.
# Energy: Jouppi et al. (ISCA 2021) at 45 and 7 nm; other nodes are estimates.
# Speed and leakage at 4 nm follow H100's idle power over its clock range against A100's; the rest are
# estimates. The fastest clocks are estimates, a little above shipped chips. Wafers and defects: Feng and Ma's
# Chiplet Actuary from 28 to 5 nm, press reports at 3 and 2 nm, and estimates beyond.
_NODES = {
    1: Process(0.20, 0.495, 0.36, 0.68, 1.65, 1.9, 3.3e9, 45000, 0.2),
    2: Process(0.30, 0.54, 0.44, 0.74, 1.50, 1.7, 3.1e9, 30000, 0.15),
    3: Process(0.35, 0.612, 0.55, 0.80, 1.35, 1.6, 2.9e9, 19000, 0.12),
    4: Process(0.53, 0.612, 0.68, 0.87, 1.20, 1.5, 2.6e9, 16988, 0.11),
    5: Process(0.56, 0.612, 0.75, 0.90, 1.17, 1.3, 2.6e9, 16988, 0.11),
    7: Process(1.00, 0.787, 1.00, 1.00, 1.00, 1.0, 2.2e9, 9346, 0.09),
    12: Process(2.5, 1.98, 1.40, 1.20, 0.95, 0.6, 1.8e9, 3984, 0.08),
    16: Process(3.2, 2.16, 1.50, 1.25, 0.85, 0.6, 1.8e9, 3984, 0.08),
    28: Process(6.4, 4.14, 2.00, 1.50, 0.62, 0.6, 1.2e9, 2891, 0.07),
    45: Process(17.0, 9, 2.60, 1.85, 0.45, 0.6, 1.0e9, 2274, 0.07),
    90: Process(60.0, 32.4, 6.00, 3.50, 0.25, 0.5, 0.7e9, 1650, 0.07),
}

# Supply voltage against GHz at 7 nm. Up to 1.41 GHz these are A100's readings (EnergAIzer), except that its
# flat floor is given a slight slope, because slower logic is built from thriftier cells. Beyond, estimates.
_SUPPLY = {0.0: 0.67, 1.02: 0.694, 1.14: 0.731, 1.41: 0.894, 1.6: 0.97, 2.2: 1.08, 4.0: 1.6, 100.0: 30.0}
_SUPPLY_GHZ, _SUPPLY_VOLTS = tuple(_SUPPLY), tuple(_SUPPLY.values())


class DramKind(NamedTuple):
    pj_per_bit: float  # on the memory's side
    phy_pj_per_bit: float
    mm2_per_tb_per_s: float  # PHYs and controllers on the processor; they hardly shrink with the process
    latency_s: float  # from the controller and back
    idle_w_per_gib: float  # refresh, and the standby of the interfaces that come with each stack or device


# Energy: O'Connor et al. (MICRO 2017), Jouppi et al. (ISCA 2021) and vendors' papers; 3D-stacked, GDDR7 and
# DDR5 are estimates. HBM's area is about 16 mm² a stack at each generation's top rate, and 34 for HBM4.
# Latencies follow pointer chasing on V100, A100, H100 and L40; those of other kinds, and idle power, are
# estimates.
DRAM_KINDS = {
    "hbm2": DramKind(3.97, 0.5, 52, 200e-9, 0.42),
    "hbm2e": DramKind(4.3, 0.4, 38, 200e-9, 0.3),
    "hbm3": DramKind(4.05, 0.4, 23, 180e-9, 0.37),
    "hbm3e": DramKind(3.4, 0.35, 16, 180e-9, 0.3),
    "hbm4": DramKind(2.5, 0.3, 14, 180e-9, 0.38),
    "3d-stacked": DramKind(1.1, 0.05, 6, 70e-9, 0.8),
    "gddr6": DramKind(6.5, 1.0, 75, 120e-9, 0.26),
    "gddr7": DramKind(5.0, 0.9, 50, 120e-9, 0.3),
    "lpddr4": DramKind(8.0, 0.8, 180, 130e-9, 0.1),
    "lpddr5": DramKind(4.0, 0.6, 110, 120e-9, 0.09),
    "ddr3": DramKind(20.0, 2.0, 450, 70e-9, 0.33),
    "ddr4": DramKind(17.0, 1.5, 300, 70e-9, 0.2),
    "ddr5": DramKind(13.0, 1.2, 200, 80e-9, 0.15),
}


Cooling = Literal["air", "liquid"]
Mount = Literal["interposer", "board", "die"]


class DramDevice(NamedTuple):
    """One stack or channel."""

    mount: Mount
    gb_per_s: float
    least_gib: float
    most_gib: float
    edge_mm: float  # of the processor's die
    along_mm: float
    across_mm: float
    usd: float  # whatever its capacity: a stack's base die and its assembly
    usd_per_gib: float


# HBM: the makers' rates and sizes, except that HBM3e and HBM4 run as fast as B200 and Rubin ship them. Its
# prices give analysts' $15-17 a GB for H100 and B200. Edges, footprints and the other prices are estimates.
DRAM_DEVICES = {
    "hbm2": DramDevice("interposer", 311, 4, 8, 9, 8, 12, 40, 9),
    "hbm2e": DramDevice("interposer", 461, 8, 16, 11, 10, 11, 50, 9.5),
    "hbm3": DramDevice("interposer", 819, 16, 24, 12, 11, 11, 60, 12),
    "hbm3e": DramDevice("interposer", 1000, 24, 36, 12, 11, 11, 60, 12.5),
    "hbm4": DramDevice("interposer", 2750, 36, 48, 12, 11, 13, 200, 16),
    "3d-stacked": DramDevice("die", 0, 0, 0, 0, 0, 0, 0, 0),  # its layers are as large as the dies
    "gddr6": DramDevice("board", 72, 1, 4, 6, 12, 14, 4, 4),
    "gddr7": DramDevice("board", 112, 2, 6, 5.6, 12, 14, 6, 6),
    "lpddr4": DramDevice("board", 34, 2, 16, 6, 12, 12, 3, 3),
    "lpddr5": DramDevice("board", 77, 4, 32, 7, 12, 14, 4, 4),
    "ddr3": DramDevice("board", 17, 2, 16, 10, 10, 30, 5, 3),
    "ddr4": DramDevice("board", 25.6, 4, 64, 10, 10, 30, 5, 3),
    "ddr5": DramDevice("board", 51.2, 8, 128, 10, 10, 30, 8, 3.5),
}

# 3D-stacked DRAM, from d-Matrix's Raptor (Hot Chips 2026). The number of layers is an estimate.
LAYER_BYTES_PER_MM2 = 11.4e6
LAYER_BYTES_PER_S_PER_MM2 = 32.6e9
STACKED_W_PER_MM2 = 0.5  # with liquid cooling
MOST_LAYERS = 4


def _interpolate(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    above = bisect.bisect(xs, x, 1, len(xs) - 1)
    share = (x - xs[above - 1]) / (xs[above] - xs[above - 1])
    return ys[above - 1] + share * (ys[above] - ys[above - 1])


@functools.lru_cache(maxsize=64)
def process_at(nm: float) -> Process:
    return Process(
        *(_interpolate(nm, tuple(_NODES), column) for column in zip(*_NODES.values(), strict=True))
    )


@functools.lru_cache(maxsize=64)
def supply_volts(clock_hz: float, nm: float) -> float:
    return _interpolate(clock_hz / 1e9 / process_at(nm).speed, _SUPPLY_GHZ, _SUPPLY_VOLTS)
