"""Energy and idle power, all at board level: regulators, clocks and control are included."""

from . import timing
from .chip import Chip
from .floor_plan import mean_hops
from .parts import Cache, MatrixUnit, Site
from .parts.circuits import EXP_LANE_OPS, PJ
from .parts.part import PartFigures, Scales, Size
from .physical import Physical
from .technology import REFERENCE_VOLTS, SLOWEST_CLOCK, process_at, supply_volts

_FABRIC_PJ_PER_BYTE_MM = 0.72  # set by A100's 38 pJ a byte from L2
_DIE_CROSSING_PJ_PER_BYTE = 8.0
_FEEDING = 1.5  # a busy matrix unit with its operands and sums, over its products alone: an estimate

# Idle power. The terms for the die are fitted to A100's over its clock range, at the reference voltage.
_LEAKAGE_W_PER_MM2 = 0.021
_CLOCK_W_PER_MM2_GHZ = 0.0084
_BOARD_W_PER_MM2 = 0.0105


def energy_factor(chip: Chip, clock_factor: float) -> float:
    """What the energy of an on-chip operation is multiplied by when the clock is scaled, through voltage."""
    return (
        supply_volts(chip.clock * clock_factor, chip.process) / supply_volts(chip.clock, chip.process)
    ) ** 2


def idle_factor(chip: Chip, physical: Physical, clock_factor: float) -> float:
    """What idle power is multiplied by when the clock is scaled."""
    idle_w = idle_watts(chip, physical.powered_area_mm2, physical.steady_idle_w, clock_factor)
    return idle_w / physical.ruled_idle_w


def idle_watts(chip: Chip, area_mm2: float, steady_w: float, clock_factor: float = 1.0) -> float:
    """Leakage and the clock tree follow area and voltage; DRAM, links and the board do not."""
    clock_hz = chip.clock * clock_factor
    volts = supply_volts(clock_hz, chip.process) / REFERENCE_VOLTS
    die = (_LEAKAGE_W_PER_MM2 * volts + _CLOCK_W_PER_MM2_GHZ * clock_hz / 1e9) * volts * volts
    w_per_mm2 = die * process_at(chip.process).leakage + _BOARD_W_PER_MM2
    return (area_mm2 * w_per_mm2 + steady_w) * chip.calibration.idle_power


def fill_energies(
    chip: Chip, site: Site, sizes: dict[str, Size], figures: dict[str, PartFigures], span_mm2: float
) -> float:
    """By rule, whatever is pinned. Returns the joules for a byte to pass from one core to another."""
    squared = (supply_volts(chip.clock, chip.process) / REFERENCE_VOLTS) ** 2
    logic = squared * site.process.logic_energy * chip.calibration.compute_energy
    sram = squared * site.process.sram_energy * chip.calibration.sram_energy
    scales = Scales(logic, sram, chip.calibration.dram_energy)
    for part in site.core + site.shared:
        name, travel = part.name, 0.0
        found, own = figures[name], part.byte_pj(site, sizes[name], scales)
        if name in site.shared_names and part.is_memory:
            travel = _trip_pj(site, part.places, scales, span_mm2)
        found.read_j_per_byte = found.write_j_per_byte = (own + travel) * PJ
        if lane_pj := part.lane_pj(scales):
            found.op_j, found.exp_j = lane_pj * PJ, EXP_LANE_OPS * lane_pj * PJ
        elif type(part) is MatrixUnit:
            found.mac_j = part.mac_j(scales)
        elif type(part) is Cache:
            # About half of what enters a cache is a fill, whose trip the level outside has paid for.
            found.write_j_per_byte, tags = (own + travel / 2) * PJ, part.tag_energy
            found.tag_share = own / (own + travel) * tags / (1 + tags)
    return _trip_pj(site, site.core[0].places, scales, span_mm2) * PJ


def _trip_pj(site: Site, places: int, scales: Scales, span_mm2: float) -> float:
    """For a byte to cross the fabric between a core and a part, wherever on the chip each is."""
    across = _FABRIC_PJ_PER_BYTE_MM * timing.trip_mm(site, places, span_mm2) * scales.sram
    return across + _DIE_CROSSING_PJ_PER_BYTE * timing.crossing_share(site, places) * mean_hops(site.dies)


def power_range(
    chip: Chip, figures: dict[str, PartFigures], main: PartFigures, idle_w: float, slowest_idle_w: float
) -> tuple[float, float]:
    """Watts with only a matrix unit busy at the slowest clock, and with main memory too at full speed."""
    clock_j = 0.0
    for part in chip.core:
        if type(part) is MatrixUnit:
            for dtype, mac_j in figures[part.name].mac_j.items():
                clock_j = max(clock_j, part.cells * part.rate(dtype) * mac_j)
    products_w = chip.cores * chip.clock * clock_j
    memory_w = main.copies * main.bandwidth_bytes_per_s * main.read_j_per_byte
    least_w = slowest_idle_w + products_w * SLOWEST_CLOCK * energy_factor(chip, SLOWEST_CLOCK)
    return least_w, idle_w + _FEEDING * products_w + memory_w
