"""Settles every "auto" of a chip, and prices it in area, energy and idle power."""

from typing import Any

from ..units import show_area, show_power, show_size
from . import area, energy, timing
from .chip import Chip
from .parts import Cache, CopyEngine, Dram, MatrixUnit, Part, Scratchpad, SparseCore, VectorUnit
from .physical import PartFigures, Physical
from .rules import check_composition
from .technology import RETICLE_MM2, process_at


def resolve(chip: Chip) -> Physical:
    """The chip's figures, with its energy and area calibration applied. Checks its composition first."""
    check_composition(chip)
    process = process_at(chip.process)
    calibration = chip.calibration
    placed = [(part, False) for part in chip.core] + [(part, True) for part in chip.shared]
    sizes = timing.sizes(chip)
    copies = {
        part.name: part.__dict__.get("count", 1) * (1 if shared else chip.cores) for part, shared in placed
    }

    areas = {}
    for part, shared in placed:
        each = part.area
        if each is None:
            each = area.copy_area_mm2(part, sizes[part.name], shared, chip.clock, process) * calibration.area
        areas[part.name] = each * copies[part.name]
    parts_mm2 = sum(areas.values())
    other_mm2 = area.other_area_mm2(chip, parts_mm2 / calibration.area, process) * calibration.area
    # Distances leave out the areas that follow from them: pinned latencies and the queues of misses.
    # DRAM interfaces lie along the edge and sleep when unused: they add neither distance nor idle power.
    inner_mm2 = sum(areas[part.name] for part, _ in placed if not isinstance(part, Dram))
    span_mm2 = inner_mm2 + area.other_area_mm2(chip, inner_mm2 / calibration.area, process) * calibration.area
    edge_mm2 = parts_mm2 + other_mm2 - span_mm2
    latencies = timing.latencies(chip, sizes, span_mm2)
    misses = timing.misses_in_flight(chip, sizes, latencies)
    entry_mm2 = area.QUEUE_ENTRY_MM2 * process.logic_area * calibration.area
    for part, _ in placed:
        latency = latencies.get(part.name)
        if latency and part.area is None:
            if part.__dict__.get("latency"):
                areas[part.name] *= area.haste(latency.usual_s, latency.seconds)
            areas[part.name] += misses.get(part.name, 0) * copies[part.name] * entry_mm2

    squared = energy.voltage_squared(chip)
    logic_scale = squared * process.logic_energy * calibration.compute_energy
    sram_scale = squared * process.sram_energy * calibration.sram_energy
    figures = {}
    for part, shared in placed:
        name, size = part.name, sizes[part.name]
        joules = _unit_joules(part, logic_scale)
        if not isinstance(part, MatrixUnit | VectorUnit | CopyEngine):
            through_fabric = shared and not isinstance(part, SparseCore)
            joules["read_j_per_byte"], joules["write_j_per_byte"] = energy.byte_joules(
                chip, part, size, through_fabric, span_mm2, sram_scale
            )
        latency_s = latencies[name].seconds if name in latencies else 0.0
        figures[name] = PartFigures(
            copies[name], areas[name], *size, latency_s, misses.get(name, 0.0), **joules
        )

    total_mm2 = sum(areas.values()) + other_mm2
    powered_mm2 = total_mm2 - edge_mm2
    idle_w = energy.idle_watts(chip, powered_mm2) if chip.idle_power is None else chip.idle_power
    fits_reticle = total_mm2 / chip.dies <= RETICLE_MM2
    return Physical(
        figures, total_mm2, other_mm2, powered_mm2, idle_w, fits_reticle, _warnings(chip, total_mm2, idle_w)
    )


def energy_factor(chip: Chip, clock_factor: float) -> float:
    """What the energy of an on-chip operation is multiplied by when the clock is scaled, through voltage."""
    return energy.voltage_squared(chip, clock_factor) / energy.voltage_squared(chip)


def idle_factor(chip: Chip, physical: Physical, clock_factor: float) -> float:
    """What idle power is multiplied by when the clock is scaled."""
    area_mm2 = physical.powered_area_mm2
    return energy.idle_watts(chip, area_mm2, clock_factor) / energy.idle_watts(chip, area_mm2)


def _unit_joules(part: Part, scale: float) -> dict[str, Any]:
    if isinstance(part, MatrixUnit):
        return {"mac_j": energy.mac_joules(part, scale)}
    if isinstance(part, VectorUnit | SparseCore):
        op_j = energy.LANE_PJ * energy.PJ * scale
        return {"op_j": op_j, "exp_j": energy.EXP_LANE_OPS * op_j}
    return {}


def _warnings(chip: Chip, area_mm2: float, idle_w: float) -> tuple[str, ...]:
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
    pad = next((part for part in chip.core if isinstance(part, Scratchpad)), None)
    for cache in chip.core:
        if (
            isinstance(cache, Cache)
            and cache.split_with_scratchpad
            and pad
            and pad.capacity >= cache.capacity
        ):
            warnings.append(
                f"{pad.name} takes all the {show_size(cache.capacity)} that it splits with {cache.name}, "
                "so the chip is given more SRAM to keep a small cache."
            )
    return tuple(warnings)
