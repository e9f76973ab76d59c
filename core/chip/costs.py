"""Settles every "auto" of a chip, and prices it in area, energy, idle power and dollars."""

import math
from functools import partial

from . import energy, timing
from .chip import Chip, site_of
from .energy import energy_factor, idle_factor
from .floor_plan import FloorPlan, die_port_bytes_per_s, mean_hops, plan_floor
from .package.assembly import assemble
from .package.description import Limit, Package
from .package.limits import doubt, gauges_of, limit_of
from .package.price import bill_of
from .parts.part import PartFigures, Site
from .physical import Physical
from .rules import check_composition
from .technology import SLOWEST_CLOCK

__all__ = ["energy_factor", "idle_factor", "resolve"]

_AREA_TO_HALVE_LATENCY = 0.04  # of the part's own, in smaller banks and wider wires: an estimate
# How many times better than the rules a design may claim to be. Shipped chips are within these.
_CREDIBLE_PIN, _CREDIBLE_FACTOR, _CREDIBLE_MEMORY_LATENCY, _CREDIBLE_LINK_LATENCY = 2, 3, 3, 10
_FACTORS = ("area", "idle_power", "compute_energy", "sram_energy", "dram_energy")


def resolve(chip: Chip) -> Physical:
    """The chip's figures, with its energy and area calibration applied. Checks its composition first."""
    site = site_of(chip)
    main = check_composition(chip, site)
    sizes, copies, figures = {}, {}, {}
    for parts, cores in ((chip.core, chip.cores), (chip.shared, 1)):
        for part in parts:
            sizes[part.name], copies[part.name] = part.size(site), part.count * cores
    floor = plan_floor(chip, site, main, sizes, copies)
    for name, size in sizes.items():
        figures[name] = PartFigures(copies[name], floor.parts[name], size.capacity_bytes, size.bytes_per_s)
    usual_s = timing.fill_latencies(site, sizes, figures)
    timing.fill_misses(site, main, usual_s, figures)
    core_to_core_j = energy.fill_energies(chip, site, sizes, figures, floor.span)
    doubts = _apply_pins(chip, site, figures, floor, usual_s)

    steady_w = sum([part.idle_w(sizes[part.name]) for part in chip.shared])
    ruled_w = energy.idle_watts(chip, floor.span, steady_w)
    idle_w = ruled_w if chip.idle_power is None else chip.idle_power
    slowest_idle_w = idle_w * energy.idle_watts(chip, floor.span, steady_w, SLOWEST_CLOCK) / ruled_w
    memory = figures[main.name]
    least_w, flat_out_w = energy.power_range(chip, figures, memory, idle_w, slowest_idle_w)

    other_mm2 = sum(floor.other.values())
    area_mm2 = sum(floor.parts.values()) + other_mm2
    port_bytes_per_s = die_port_bytes_per_s(chip, memory.bandwidth_bytes_per_s * memory.copies)
    crossing_bytes_per_s = chip.dies * port_bytes_per_s / mean_hops(chip.dies) if chip.dies > 1 else math.inf
    assembly = assemble(chip, floor.cores, area_mm2, port_bytes_per_s, flat_out_w)
    doubts[:0] = doubt("idle_power", idle_w, ruled_w, _CREDIBLE_PIN)
    gauges, bill = [*gauges_of(chip, assembly, least_w)], bill_of(chip, assembly, floor)
    package = Package(assembly, bill, gauges, doubts, partial(limit_of, chip, assembly))
    warnings = [limit.warning for limit in package.broken]
    warnings += [warning for part in chip.core + chip.shared if (warning := part.warning(site))]
    return Physical(
        figures, area_mm2, other_mm2, floor.other, floor.span, idle_w, ruled_w, steady_w,
        crossing_bytes_per_s, port_bytes_per_s, core_to_core_j, package, tuple(warnings),
    )  # fmt: skip


def _apply_pins(
    chip: Chip, site: Site, figures: dict[str, PartFigures], floor: FloorPlan, usual_s: dict[str, float]
) -> list[Limit]:
    """Puts in pinned energies, and the wiring of pinned latencies. Returns what is too good to believe."""
    doubts: list[Limit] = []
    for name in _FACTORS:
        doubts += doubt(f"calibration.{name}", getattr(chip.calibration, name), 1.0, _CREDIBLE_FACTOR)
    for part in chip.core + chip.shared:
        name = part.name
        if part.area is not None:
            doubts += doubt(f"{name}.area", floor.parts[name], floor.by_rule[name], _CREDIBLE_PIN)
        if part.energy is not None:
            doubts += doubt(f"{name}.energy", part.energy, figures[name].read_j_per_byte, _CREDIBLE_PIN)
            figures[name].read_j_per_byte = figures[name].write_j_per_byte = part.energy
        if part.latency:
            pinned_s, ruled_s = part.latency.at(chip.clock), usual_s[name]
            floor.other["wiring"] += _haste(pinned_s, ruled_s) * floor.by_rule[name]
            credible = _CREDIBLE_MEMORY_LATENCY if part.is_memory else _CREDIBLE_LINK_LATENCY
            if part.is_memory and part.off_die:  # no wiring makes the devices themselves any faster
                ruled_s, credible = part.access_s(part.size(site), chip.clock), 1
            doubts += doubt(f"{name}.latency", pinned_s, ruled_s, credible)
    return doubts


def _haste(pinned_s: float, usual_s: float) -> float:
    """What a pinned latency adds to a part's area, as a share of it. A long one saves a little."""
    speed = usual_s / (pinned_s + usual_s / 1024)
    return _AREA_TO_HALVE_LATENCY * (math.log2(speed) if speed > 1 else (speed - 1) / 2)
