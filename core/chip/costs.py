"""Settles every "auto" of a chip, and prices it in area, energy and idle power."""

import math

from ..units import show_area, show_power
from . import timing
from .chip import Chip, site_of
from .floor_plan import copies_of, die_port_bytes_per_s, mean_hops, plan_floor
from .parts import Cache, Part, Site
from .parts.circuits import EXP_LANE_OPS
from .parts.part import Scales, Size
from .physical import PartFigures, Physical
from .rules import check_composition, main_memory
from .technology import REFERENCE_VOLTS, RETICLE_MM2, process_at, supply_volts

_PJ = 1e-12
_FABRIC_PJ_PER_BYTE_MM = 0.72  # set by A100's 38 pJ a byte from L2
_DIE_CROSSING_PJ_PER_BYTE = 8.0
_AREA_TO_HALVE_LATENCY = 0.04  # of the part's own, in smaller banks and wider wires: an estimate

# Idle power. The terms for the die are fitted to A100's over its clock range, at the reference voltage.
_LEAKAGE_W_PER_MM2 = 0.021
_CLOCK_W_PER_MM2_GHZ = 0.0084
_BOARD_W_PER_MM2 = 0.0105


def resolve(chip: Chip) -> Physical:
    """The chip's figures, with its energy and area calibration applied. Checks its composition first."""
    check_composition(chip)
    site, parts, copies = site_of(chip), chip.core + chip.shared, copies_of(chip)
    sizes = {part.name: part.size(site) for part in parts}
    floor = plan_floor(chip, site, sizes, copies)
    delays = timing.latencies(site, sizes, floor.span)
    misses = timing.misses_in_flight(site, main_memory(chip), sizes, delays)
    scales = _scales(chip, site)

    figures = {}
    for part in parts:
        name, size = part.name, sizes[part.name]
        far = part.is_memory and site.is_shared(part)
        read_j, write_j, tag_share = _byte_joules(site, part, size, scales, floor.span if far else 0.0)
        op_j = part.lane_pj(scales) * _PJ
        figures[name] = PartFigures(
            copies=copies[name],
            area_mm2=floor.parts[name],
            capacity_bytes=size.capacity_bytes,
            bandwidth_bytes_per_s=size.bytes_per_s,
            latency_s=delays[name].seconds,
            misses_in_flight=misses.get(name, 0.0),
            read_j_per_byte=read_j,
            write_j_per_byte=write_j,
            tag_share=tag_share,
            op_j=op_j,
            exp_j=EXP_LANE_OPS * op_j,
            crossing_share=timing.crossing_share(site, part) if far else 0.0,
            mac_j={dtype: pj * _PJ for dtype, pj in part.mac_pj(scales).items()},
        )

    other = floor.other
    other["wiring"] += sum(_haste(site, part, delays[part.name]) * floor.by_rule[part.name] for part in parts)
    other_mm2 = sum(other.values())
    total_mm2 = sum(floor.parts.values()) + other_mm2
    steady_w = sum(part.idle_w(sizes[part.name]) for part in chip.shared)
    idle_w = _idle_watts(chip, floor.span, steady_w) if chip.idle_power is None else chip.idle_power
    crossing = chip.dies * die_port_bytes_per_s(chip, sizes, copies) / mean_hops(chip.dies)
    return Physical(
        parts=figures,
        area_mm2=total_mm2,
        other_area_mm2=other_mm2,
        other_by_cause=other,
        powered_area_mm2=floor.span,
        idle_power_w=idle_w,
        steady_idle_w=steady_w,
        die_to_die_bytes_per_s=crossing if chip.dies > 1 else math.inf,
        fits_reticle=total_mm2 / chip.dies <= RETICLE_MM2,
        warnings=(*_warnings(chip, total_mm2, idle_w), *filter(None, (part.warning(site) for part in parts))),
    )


def energy_factor(chip: Chip, clock_factor: float) -> float:
    """What the energy of an on-chip operation is multiplied by when the clock is scaled, through voltage."""
    return _voltage_squared(chip, clock_factor) / _voltage_squared(chip)


def idle_factor(chip: Chip, physical: Physical, clock_factor: float) -> float:
    """What idle power is multiplied by when the clock is scaled."""
    area_mm2, steady_w = physical.powered_area_mm2, physical.steady_idle_w
    return _idle_watts(chip, area_mm2, steady_w, clock_factor) / _idle_watts(chip, area_mm2, steady_w)


def _voltage_squared(chip: Chip, clock_factor: float = 1.0) -> float:
    """Dynamic energy relative to that at the reference voltage."""
    return (supply_volts(chip.clock * clock_factor, chip.process) / REFERENCE_VOLTS) ** 2


def _scales(chip: Chip, site: Site) -> Scales:
    squared, calibration = _voltage_squared(chip), chip.calibration
    return Scales(
        logic=squared * site.process.logic_energy * calibration.compute_energy,
        sram=squared * site.process.sram_energy * calibration.sram_energy,
        dram=calibration.dram_energy,
    )


def _byte_joules(
    site: Site, part: Part, size: Size, scales: Scales, span_mm2: float
) -> tuple[float, float, float]:
    """To read and to write a byte, and the tags' share of a read. `span_mm2` is 0 where there is no trip."""
    own, travel = part.byte_pj(site, size, scales), 0.0
    if span_mm2:
        travel = _FABRIC_PJ_PER_BYTE_MM * timing.trip_mm(site, part, span_mm2) * scales.sram
        travel += _DIE_CROSSING_PJ_PER_BYTE * timing.crossing_share(site, part) * mean_hops(site.dies)
    read, write, tag_share = own + travel, own + travel, 0.0
    if type(part) is Cache:
        # About half of what enters a cache is a fill, whose trip the level outside has paid for.
        write -= travel / 2
        tag_share = own / read * part.tag_energy / (1 + part.tag_energy)
    pinned = part.__dict__.get("energy")
    return (read * _PJ, write * _PJ, tag_share) if pinned is None else (pinned, pinned, tag_share)


def _haste(site: Site, part: Part, delay: timing.Latency) -> float:
    """What a pinned latency adds to a part's area, as a share of it. A long one saves a little."""
    pinned = part.__dict__.get("latency")
    if pinned is None:
        return 0.0
    speed = delay.usual_s / (pinned.at(site.clock_hz) + delay.usual_s / 1024)
    return _AREA_TO_HALVE_LATENCY * (math.log2(speed) if speed > 1 else (speed - 1) / 2)


def _idle_watts(chip: Chip, area_mm2: float, steady_w: float, clock_factor: float = 1.0) -> float:
    """Leakage and the clock tree follow area and voltage; DRAM, links and the board do not."""
    squared = _voltage_squared(chip, clock_factor)
    clocks = _CLOCK_W_PER_MM2_GHZ * chip.clock * clock_factor / 1e9 * squared
    die = (_LEAKAGE_W_PER_MM2 * squared**1.5 + clocks) * process_at(chip.process).leakage
    return (area_mm2 * (die + _BOARD_W_PER_MM2) + steady_w) * chip.calibration.idle_power


def _warnings(chip: Chip, area_mm2: float, idle_w: float) -> list[str]:
    warnings = []
    if area_mm2 / chip.dies > RETICLE_MM2:
        warnings.append(
            f"A die of {show_area(area_mm2 / chip.dies)} is over the reticle limit of "
            f"{show_area(RETICLE_MM2)}: shrink the chip or spread it over more dies."
        )
    if chip.power_limit is not None and idle_w >= chip.power_limit:
        warnings.append(
            f"Idle power, {show_power(idle_w)}, is over the power limit of {show_power(chip.power_limit)}."
        )
    return warnings
