"""Energy and idle power, all at board level: regulators, clocks and control are included.

Circuit-level figures at 7 nm (Jouppi et al., ISCA 2021) give the shape of each rule. The board factors lift
them to what was measured on A100 (Antepara et al., SC 2025): 1.4 pJ per MAC with its share of the sums in
registers, 38 pJ per byte from L2 and 105 from HBM. `MAC_BOARD`, `NEAR_BANK_SHARE` and the fabric's energy
were also adjusted to the rates that GPUs sustain at their power limits.
"""

import math

from ..dtypes import DTYPES, DType
from .area import tag_overhead
from .chip import Chip
from .parts import Cache, Dram, GiB, Link, MatrixUnit, MiB, Part, RegisterFile, TensorMemory
from .technology import DRAM_KINDS, REFERENCE_VOLTS, Process, process_at, supply_volts
from .timing import Size, crossing_share, trip_mm

PJ = 1e-12
# A multiply and an add into a wide sum. tf32, fp8 and the 4-bit types are estimates.
MAC_PJ: dict[DType, float] = {
    "fp32": 1.69,
    "tf32": 0.9,
    "bf16": 0.59,
    "fp16": 0.64,
    "fp8": 0.30,
    "int8": 0.16,
    "fp4": 0.15,
    "int4": 0.08,
}
MAC_BOARD = 1.25
LANE_PJ = 2.5 * MAC_PJ["fp32"]  # a lane also pays for its instruction and its operands
EXP_LANE_OPS = 4
SRAM_BOARD = 2.5
NEAR_BANK_SHARE = 0.12  # registers and tensor memory are small banks, right beside the unit that uses them
DRAM_BOARD = 2.0
FABRIC_PJ_PER_BYTE_MM = 0.7
DIE_CROSSING_PJ_PER_BYTE = 8.0
LINK_PJ_PER_BYTE = 40.0

# Idle power. The terms for the die are fitted to A100's over its clock range, at the reference voltage.
LEAKAGE_W_PER_MM2 = 0.020
CLOCK_W_PER_MM2_GHZ = 0.008
BOARD_W_PER_MM2 = 0.010
LINK_IDLE_W_PER_TB_PER_S = 25.0


def voltage_squared(chip: Chip, clock_factor: float = 1.0) -> float:
    """Dynamic energy relative to that at the reference voltage."""
    return (supply_volts(chip.clock * clock_factor, chip.process) / REFERENCE_VOLTS) ** 2


def mac_joules(unit: MatrixUnit, scale: float) -> dict[DType, float]:
    """Operands enter at the edges, so a small array pays more for each product."""
    edges = 1 + 1 / unit.rows + 1 / unit.cols
    return {dtype: MAC_PJ[dtype] * MAC_BOARD * edges * scale * PJ for dtype in DTYPES if unit.rate(dtype)}


def array_pj_per_byte(capacity_bytes: float) -> float:
    """One array up to 1 MiB; beyond that, banks of 1 MiB and the wires to them."""
    root = math.sqrt(capacity_bytes / MiB)
    return SRAM_BOARD * (0.875 * (1 + root) if root < 1 else 1.75 + 0.30 * (root - 1))


def byte_joules(
    chip: Chip, part: Part, size: Size, shared: bool, area_mm2: float, sram_scale: float
) -> tuple[float, float]:
    """To read and to write one byte of a memory or a link."""
    pinned = part.__dict__.get("energy")
    if pinned is not None:
        return pinned, pinned
    if isinstance(part, Link):
        return LINK_PJ_PER_BYTE * PJ, LINK_PJ_PER_BYTE * PJ
    if isinstance(part, Dram):
        kind = DRAM_KINDS[part.technology]
        own = 8 * DRAM_BOARD * (kind.pj_per_bit + kind.phy_pj_per_bit) * chip.calibration.dram_energy
    else:
        own = array_pj_per_byte(size.capacity_bytes) * sram_scale
    if isinstance(part, RegisterFile | TensorMemory):
        own *= NEAR_BANK_SHARE
    if isinstance(part, Cache):
        own *= 1 + tag_overhead(part) + 0.002 * part.ways
    travel = 0.0
    if shared:
        travel = FABRIC_PJ_PER_BYTE_MM * trip_mm(chip, part, area_mm2) * sram_scale
        travel += DIE_CROSSING_PJ_PER_BYTE * crossing_share(chip, part)
    # About half of what enters a cache is a fill, whose trip the level outside has paid for.
    return (own + travel) * PJ, (own + travel * (0.5 if isinstance(part, Cache) else 1)) * PJ


def _die_idle_w_per_mm2(chip: Chip, process: Process, clock_factor: float) -> float:
    squared = voltage_squared(chip, clock_factor)
    clocks = CLOCK_W_PER_MM2_GHZ * chip.clock * clock_factor / 1e9 * squared
    return (LEAKAGE_W_PER_MM2 * squared**1.5 + clocks) * process.leakage


def idle_watts(chip: Chip, area_mm2: float, clock_factor: float = 1.0) -> float:
    """Leakage and the clock tree follow area and voltage; DRAM, links and the board do not."""
    watts = area_mm2 * (_die_idle_w_per_mm2(chip, process_at(chip.process), clock_factor) + BOARD_W_PER_MM2)
    for part in chip.shared:
        if isinstance(part, Dram):
            watts += DRAM_KINDS[part.technology].idle_w_per_gib * part.capacity / GiB
        elif isinstance(part, Link):
            watts += LINK_IDLE_W_PER_TB_PER_S * part.bandwidth.at(chip.clock) / 1e12
    return watts * chip.calibration.idle_power
