"""Die area: each part's, and the rest that no part accounts for.

A part's area follows only its own settings. What an automatic bandwidth adds because another part calls for
it is counted as wiring, so an edit never resizes a neighbour.
"""

import math
from dataclasses import dataclass

from .chip import Chip, site_of
from .parts.part import Part, Site, Size

# Chosen so that whole chips from TPU v1 to H100 come out near their published die sizes. None follows SRAM,
# whose density is as built.
_CORE_CONTROL_MM2 = 0.6  # fetch, scheduling and the scalar unit, at 7 nm
_LOGIC_OVERHEAD = 0.7  # of the parts' logic: clocks, power, test and spare cores
_FABRIC = 1.2  # of the interfaces: the queues and wires that carry their traffic across the die
_HOST, _MOST_HOST_MM2 = 3.5, 125.0  # of the interfaces: host I/O, management and the ring of pads

_DIE_TO_DIE_OVER_MEMORY = 1.3  # B200 has 5 TB/s each way, and 3.85 TB/s of HBM on each die
_DIE_TO_DIE_MM2_PER_TB_PER_S = 4.0  # each way, on each die: an estimate
_DIE_MM2 = 6.0  # a further die's seal ring, clocks and test access


@dataclass(slots=True)
class FloorPlan:
    """In mm², calibrated, over all dies."""

    parts: dict[str, float]
    by_rule: dict[str, float]  # what the parts would take with no area pinned
    other: dict[str, float]
    cores: float  # the parts of all cores
    sram: float
    sram_in_cores: float
    span: float  # what signals cross and what leaks: all but DRAM's interfaces, which lie along the edge


def plan_floor(
    chip: Chip, site: Site, main: Part, sizes: dict[str, Size], copies: dict[str, int]
) -> FloorPlan:
    if is_slow := site.clock_hz < site.usual_hz:  # a slower clock does not make circuits any smaller
        site = site_of(chip, site.usual_hz)
    factor, parts, by_rule = chip.calibration.area, {}, {}
    logic = interface = wiring = dram = cores = sram = sram_in_cores = 0.0
    for part in chip.core + chip.shared:
        name, pinned_mm2 = part.name, part.area
        size, scale = part.size(site) if is_slow else sizes[name], copies[name] * factor
        logic_mm2, sram_mm2, interface_mm2 = part.floor_area(site, size)
        mm2 = by_rule[name] = (logic_mm2 + sram_mm2 + interface_mm2) * scale
        if pinned_mm2 is not None:
            mm2 = pinned_mm2 * copies[name]
            scale *= mm2 / by_rule[name]
        elif size.own_bytes_per_s < size.bytes_per_s:
            own_bytes_per_s, whole_mm2 = size.own_bytes_per_s, mm2
            alone = part.floor_area(site, Size(size.capacity_bytes, own_bytes_per_s, own_bytes_per_s))
            mm2 = by_rule[name] = sum(alone) * scale
            sram_mm2, wiring = alone[1], wiring + (whole_mm2 - mm2)
        parts[name] = mm2
        logic += logic_mm2 * scale
        sram += sram_mm2 * scale
        interface += interface_mm2 * scale
        dram += interface_mm2 * scale * part.is_memory
        if name not in site.shared_names:
            cores, sram_in_cores = cores + mm2, sram

    control = site.logic_mm2(chip.cores * (_CORE_CONTROL_MM2 + 0.05 * math.log2(chip.cores))) * factor
    other = {
        "control": control,
        "clocks, power, test and spares": _LOGIC_OVERHEAD * logic,
        "wiring": _FABRIC * interface + wiring,
        "host interface": min(_HOST * interface, _MOST_HOST_MM2 * factor),
    }
    span = sum(parts.values()) + sum(other.values()) - (1 + _FABRIC) * dram
    if chip.dies > 1:
        main_bytes_per_s = main.size(site).bytes_per_s * copies[main.name]
        phy = _DIE_TO_DIE_MM2_PER_TB_PER_S * die_port_bytes_per_s(chip, main_bytes_per_s) / 1e12
        other["die to die"] = (chip.dies * phy + (chip.dies - 1) * _DIE_MM2) * factor
    return FloorPlan(parts, by_rule, other, cores, sram, sram_in_cores, span)


def die_port_bytes_per_s(chip: Chip, main_bytes_per_s: float) -> float:
    """Each way, of one die."""
    if chip.die_to_die:
        return chip.die_to_die.at(chip.clock)
    return _DIE_TO_DIE_OVER_MEMORY * main_bytes_per_s / chip.dies


def mean_hops(dies: int) -> float:
    """From one die to another, in a square grid of them."""
    return max(2 / 3 * math.sqrt(dies), 1.0)
