"""Die area: each part's, and the rest that no part accounts for.

A part's area follows only its own settings. What an automatic bandwidth adds because another part calls for
it is counted as wiring, so an edit never resizes a neighbour.
"""

import math
from typing import NamedTuple

from .chip import Chip
from .parts.part import Area, Site, Size
from .rules import main_memory

# Chosen so that whole chips from TPU v1 to H100 come out near their published die sizes. None follows SRAM,
# whose density is as built.
_CORE_CONTROL_MM2 = 0.6  # fetch, scheduling and the scalar unit, at 7 nm
_LOGIC_OVERHEAD = 0.7  # of the parts' logic: clocks, power, test and spare cores
_FABRIC = 1.2  # of the interfaces: the queues and wires that carry their traffic across the die
_HOST, _MOST_HOST_MM2 = 3.5, 125.0  # of the interfaces: host I/O, management and the ring of pads

_DIE_TO_DIE_OVER_MEMORY = 1.3  # B200 has 5 TB/s each way, and 3.85 TB/s of HBM on each die
_DIE_TO_DIE_MM2_PER_TB_PER_S = 4.0  # each way, on each die: an estimate
_DIE_MM2 = 6.0  # a further die's seal ring, clocks and test access


class FloorPlan(NamedTuple):
    """In mm², calibrated, over all dies."""

    parts: dict[str, float]
    by_rule: dict[str, float]  # what the parts would take with no area pinned
    other: dict[str, float]
    repairable: dict[str, float]  # the SRAM in each part, which has spare rows
    span: float  # what signals cross and what leaks: all but DRAM's interfaces, which lie along the edge


def copies_of(chip: Chip) -> dict[str, int]:
    return {
        part.name: part.__dict__.get("count", 1) * cores
        for parts, cores in ((chip.core, chip.cores), (chip.shared, 1))
        for part in parts
    }


def plan_floor(chip: Chip, site: Site, sizes: dict[str, Size], copies: dict[str, int]) -> FloorPlan:
    if site.clock_hz < site.process.usual_hz:
        # A slower clock does not make circuits any smaller.
        site = site._replace(clock_hz=site.process.usual_hz)
        sizes = {part.name: part.size(site) for part in chip.core + chip.shared}
    factor = chip.calibration.area
    parts, by_rule, repairable = {}, {}, {}
    logic = interface = wiring = dram = 0.0
    for part in chip.core + chip.shared:
        name, size, scale = part.name, sizes[part.name], copies[part.name] * factor
        area = whole = part.floor_area(site, size)
        if size.own_bytes_per_s < size.bytes_per_s:
            area = part.floor_area(site, size._replace(bytes_per_s=size.own_bytes_per_s))
        by_rule[name] = sum(area) * scale
        if part.area is None:
            wiring += (sum(whole) - sum(area)) * scale
        else:
            by_rule[name] = sum(whole) * scale
            whole = area = Area(*(mm2 * part.area / factor / sum(whole) for mm2 in whole))
        parts[name] = by_rule[name] if part.area is None else part.area * copies[name]
        repairable[name] = area.memory * scale
        logic += whole.logic * scale
        interface += whole.interface * scale
        dram += whole.interface * scale * part.is_memory

    control = site.logic_mm2(chip.cores * (_CORE_CONTROL_MM2 + 0.05 * math.log2(chip.cores))) * factor
    other = {
        "control": control,
        "clocks, power, test and spares": _LOGIC_OVERHEAD * logic,
        "wiring": _FABRIC * interface + wiring,
        "host interface": min(_HOST * interface, _MOST_HOST_MM2 * factor),
    }
    span = sum(parts.values()) + sum(other.values()) - (1 + _FABRIC) * dram
    if chip.dies > 1:
        phy = _DIE_TO_DIE_MM2_PER_TB_PER_S * die_port_bytes_per_s(chip, sizes, copies) / 1e12
        other["die to die"] = (chip.dies * phy + (chip.dies - 1) * _DIE_MM2) * factor
    return FloorPlan(parts, by_rule, other, repairable, span)


def die_port_bytes_per_s(chip: Chip, sizes: dict[str, Size], copies: dict[str, int]) -> float:
    """Each way, of one die."""
    if chip.die_to_die:
        return chip.die_to_die.at(chip.clock)
    main = main_memory(chip).name
    return _DIE_TO_DIE_OVER_MEMORY * sizes[main].bytes_per_s * copies[main] / chip.dies


def mean_hops(dies: int) -> float:
    """From one die to another, in a square grid of them."""
    return max(2 / 3 * math.sqrt(dies), 1.0)
