"""Energy and idle power, all at board level: regulators, clocks and control are included."""

from collections.abc import Mapping

from . import timing
from .chip import Chip
from .floor_plan import mean_hops
from .parts import Cache, MatrixUnit, Part, Site
from .parts.part import Scales, Size
from .physical import PartFigures, Physical
from .rules import main_memory
from .technology import REFERENCE_VOLTS, SLOWEST_CLOCK, process_at, supply_volts

PJ = 1e-12
_FABRIC_PJ_PER_BYTE_MM = 0.72  # set by A100's 38 pJ a byte from L2
_DIE_CROSSING_PJ_PER_BYTE = 8.0
_FEEDING = 1.5  # a busy matrix unit with its operands and sums, over its products alone: an estimate

# Idle power. The terms for the die are fitted to A100's over its clock range, at the reference voltage.
_LEAKAGE_W_PER_MM2 = 0.021
_CLOCK_W_PER_MM2_GHZ = 0.0084
_BOARD_W_PER_MM2 = 0.0105


def energy_factor(chip: Chip, clock_factor: float) -> float:
    """What the energy of an on-chip operation is multiplied by when the clock is scaled, through voltage."""
    return _voltage_squared(chip, clock_factor) / _voltage_squared(chip)


def idle_factor(chip: Chip, physical: Physical, clock_factor: float) -> float:
    """What idle power is multiplied by when the clock is scaled."""
    area_mm2, steady_w = physical.powered_area_mm2, physical.steady_idle_w
    return idle_watts(chip, area_mm2, steady_w, clock_factor) / idle_watts(chip, area_mm2, steady_w)


def _voltage_squared(chip: Chip, clock_factor: float = 1.0) -> float:
    """Dynamic energy relative to that at the reference voltage."""
    return (supply_volts(chip.clock * clock_factor, chip.process) / REFERENCE_VOLTS) ** 2


def scales_of(chip: Chip) -> Scales:
    squared, calibration, process = _voltage_squared(chip), chip.calibration, process_at(chip.process)
    return Scales(
        logic=squared * process.logic_energy * calibration.compute_energy,
        sram=squared * process.sram_energy * calibration.sram_energy,
        dram=calibration.dram_energy,
    )


def trip_pj(site: Site, part: Part, scales: Scales, span_mm2: float) -> float:
    """For a byte to cross the fabric between a core and this part, wherever on the chip each is."""
    across = _FABRIC_PJ_PER_BYTE_MM * timing.trip_mm(site, part, span_mm2) * scales.sram
    return across + _DIE_CROSSING_PJ_PER_BYTE * timing.crossing_share(site, part) * mean_hops(site.dies)


def byte_joules(
    site: Site, part: Part, size: Size, scales: Scales, span_mm2: float
) -> tuple[float, float, float]:
    """By rule: to read and to write a byte, and the tags' share of a read."""
    own, travel = part.byte_pj(site, size, scales), 0.0
    if site.is_far(part):
        travel = trip_pj(site, part, scales, span_mm2)
    read_j = (own + travel) * PJ
    if type(part) is not Cache:
        return read_j, read_j, 0.0
    # About half of what enters a cache is a fill, whose trip the level outside has paid for.
    return read_j, (own + travel / 2) * PJ, own / (own + travel) * part.tag_energy / (1 + part.tag_energy)


def idle_watts(chip: Chip, area_mm2: float, steady_w: float, clock_factor: float = 1.0) -> float:
    """Leakage and the clock tree follow area and voltage; DRAM, links and the board do not."""
    squared = _voltage_squared(chip, clock_factor)
    clocks = _CLOCK_W_PER_MM2_GHZ * chip.clock * clock_factor / 1e9 * squared
    die = (_LEAKAGE_W_PER_MM2 * squared**1.5 + clocks) * process_at(chip.process).leakage
    return (area_mm2 * (die + _BOARD_W_PER_MM2) + steady_w) * chip.calibration.idle_power


def power_range(
    chip: Chip, figures: Mapping[str, PartFigures], area_mm2: float, steady_w: float, idle_w: float
) -> tuple[float, float]:
    """Watts with only a matrix unit busy at the slowest clock, and with main memory too at full speed."""
    products_w = chip.cores * chip.clock * max(
        part.cells * part.rate(dtype) * mac_j
        for part in chip.core
        if type(part) is MatrixUnit
        for dtype, mac_j in figures[part.name].mac_j.items()
    )  # fmt: skip
    main = figures[main_memory(chip).name]
    memory_w = main.copies * main.bandwidth_bytes_per_s * main.read_j_per_byte
    slow_idle = idle_watts(chip, area_mm2, steady_w, SLOWEST_CLOCK) / idle_watts(chip, area_mm2, steady_w)
    least_w = idle_w * slow_idle + products_w * SLOWEST_CLOCK * energy_factor(chip, SLOWEST_CLOCK)
    return least_w, idle_w + _FEEDING * products_w + memory_w
