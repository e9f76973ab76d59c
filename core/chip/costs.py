"""Settles every "auto" of a chip, and prices it in area, energy, idle power and dollars."""

import math
from collections.abc import Iterator

from . import energy, timing
from .chip import Chip, site_of
from .energy import energy_factor, idle_factor
from .floor_plan import FloorPlan, copies_of, die_port_bytes_per_s, mean_hops, plan_floor
from .package.assembly import assemble
from .package.description import Package
from .package.limits import Claim, limits_of
from .package.price import bill_of
from .parts import Part, Site
from .parts.circuits import EXP_LANE_OPS
from .parts.part import Size
from .physical import PartFigures, Physical
from .rules import check_composition, main_memory

__all__ = ["energy_factor", "idle_factor", "resolve"]

_AREA_TO_HALVE_LATENCY = 0.04  # of the part's own, in smaller banks and wider wires: an estimate
# How many times better than the rules a design may claim to be. Shipped chips are within these.
_CREDIBLE_PIN, _CREDIBLE_FACTOR, _CREDIBLE_MEMORY_LATENCY, _CREDIBLE_LINK_LATENCY = 2, 3, 3, 10
_FACTORS = ("area", "idle_power", "compute_energy", "sram_energy", "dram_energy")


def resolve(chip: Chip) -> Physical:
    """The chip's figures, with its energy and area calibration applied. Checks its composition first."""
    check_composition(chip)
    site, parts, copies = site_of(chip), chip.core + chip.shared, copies_of(chip)
    sizes = {part.name: part.size(site) for part in parts}
    floor = plan_floor(chip, site, sizes, copies)
    delays = timing.latencies(site, sizes)
    figures = _figures(chip, site, sizes, floor, delays)
    other = floor.other.copy()
    other["wiring"] += sum(_haste(site, part, delays[part.name]) * floor.by_rule[part.name] for part in parts)
    total_mm2 = sum(floor.parts.values()) + sum(other.values())

    steady_w = sum(part.idle_w(sizes[part.name]) for part in chip.shared)
    ruled_w = energy.idle_watts(chip, floor.span, steady_w)
    idle_w = ruled_w if chip.idle_power is None else chip.idle_power
    least_w, flat_out_w = energy.power_range(chip, figures, floor.span, steady_w, idle_w)

    port_bytes_per_s = die_port_bytes_per_s(chip, sizes, copies)
    assembly = assemble(chip, floor.parts, total_mm2, port_bytes_per_s, flat_out_w)
    claims = [Claim("idle_power", idle_w, ruled_w, _CREDIBLE_PIN), *_claims(chip, site, floor, delays)]
    package = Package(assembly, limits_of(chip, assembly, least_w, claims), bill_of(chip, assembly, floor))
    return Physical(
        parts=figures,
        area_mm2=total_mm2,
        other_area_mm2=sum(other.values()),
        other_by_cause=other,
        powered_area_mm2=floor.span,
        idle_power_w=idle_w,
        steady_idle_w=steady_w,
        die_to_die_bytes_per_s=(
            chip.dies * port_bytes_per_s / mean_hops(chip.dies) if chip.dies > 1 else math.inf
        ),
        die_port_bytes_per_s=port_bytes_per_s,
        core_to_core_j_per_byte=energy.trip_pj(site, chip.core[0], energy.scales_of(chip), floor.span)
        * energy.PJ,
        package=package,
        warnings=(
            *(limit.warning for limit in package.broken),
            *filter(None, (part.warning(site) for part in parts)),
        ),
    )


def _figures(
    chip: Chip, site: Site, sizes: dict[str, Size], floor: FloorPlan, delays: dict[str, timing.Latency]
) -> dict[str, PartFigures]:
    misses = timing.misses_in_flight(site, main_memory(chip), sizes, delays)
    scales, copies = energy.scales_of(chip), copies_of(chip)
    figures = {}
    for part in chip.core + chip.shared:
        name, size = part.name, sizes[part.name]
        read_j, write_j, tag_share = energy.byte_joules(site, part, size, scales, floor.span)
        pinned_j, op_j = part.__dict__.get("energy"), part.lane_pj(scales) * energy.PJ
        figures[name] = PartFigures(
            copies=copies[name],
            area_mm2=floor.parts[name],
            capacity_bytes=size.capacity_bytes,
            bandwidth_bytes_per_s=size.bytes_per_s,
            latency_s=delays[name].seconds,
            misses_in_flight=misses.get(name, 0.0),
            read_j_per_byte=read_j if pinned_j is None else pinned_j,
            write_j_per_byte=write_j if pinned_j is None else pinned_j,
            tag_share=tag_share,
            op_j=op_j,
            exp_j=EXP_LANE_OPS * op_j,
            crossing_share=timing.crossing_share(site, part) if site.is_far(part) else 0.0,
            mac_j={dtype: pj * energy.PJ for dtype, pj in part.mac_pj(scales).items()},
        )
    return figures


def _haste(site: Site, part: Part, delay: timing.Latency) -> float:
    """What a pinned latency adds to a part's area, as a share of it. A long one saves a little."""
    pinned = part.__dict__.get("latency")
    if pinned is None:
        return 0.0
    speed = delay.usual_s / (pinned.at(site.clock_hz) + delay.usual_s / 1024)
    return _AREA_TO_HALVE_LATENCY * (math.log2(speed) if speed > 1 else (speed - 1) / 2)


def _claims(chip: Chip, site: Site, floor: FloorPlan, delays: dict[str, timing.Latency]) -> Iterator[Claim]:
    for name in _FACTORS:
        yield Claim(f"calibration.{name}", getattr(chip.calibration, name), 1.0, _CREDIBLE_FACTOR)
    for part in chip.core + chip.shared:
        name = part.name
        if part.area is not None:
            yield Claim(f"{name}.area", floor.parts[name], floor.by_rule[name], _CREDIBLE_PIN)
        if (pinned_j := part.__dict__.get("energy")) is not None:
            ruled_j = energy.byte_joules(site, part, part.size(site), energy.scales_of(chip), floor.span)[0]
            yield Claim(f"{name}.energy", pinned_j, ruled_j, _CREDIBLE_PIN)
        if latency := part.__dict__.get("latency"):
            if part.is_memory and part.off_die:  # no wiring makes the devices themselves any faster
                yield Claim(
                    f"{name}.latency", latency.at(chip.clock), part.access_s(part.size(site), chip.clock), 1
                )
                continue
            credible = _CREDIBLE_MEMORY_LATENCY if part.is_memory else _CREDIBLE_LINK_LATENCY
            yield Claim(f"{name}.latency", latency.at(chip.clock), delays[name].usual_s, credible)
