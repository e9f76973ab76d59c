"""Derives a chip's stacks, channels, die edge, interposer and cooling."""

import math

from ..chip import Chip
from ..parts import Dram
from ..parts.fields import GiB
from ..technology import DRAM_DEVICES, LAYER_BYTES_PER_MM2, Cooling, Mount
from .description import Assembly, Devices

# Watts for each mm² of die, and for a package: estimates, a little above shipped chips.
HEAT_LIMITS: dict[Cooling, tuple[float, float]] = {"air": (0.9, 1100.0), "liquid": (1.5, 2300.0)}
_INTERPOSER_MARGIN = 1.1  # Feng and Ma, Chiplet Actuary
_DIE_TO_DIE_BYTES_PER_S_PER_MM = 500e9  # each way: between Blackwell's and the most that UCIe states
# Estimates, for lanes of 112 to 224 Gb/s and for the faster ones of the newest nodes.
_SERIAL_BYTES_PER_S_PER_MM, _NEWEST_SERIAL_BYTES_PER_S_PER_MM, _NEWEST_NM = 30e9, 50e9, 3
_ROUNDING = 0.995  # datasheets round a device's rate


def assemble(
    chip: Chip, cores_mm2: float, area_mm2: float, port_bytes_per_s: float, flat_out_w: float
) -> Assembly:
    """`port_bytes_per_s` is each way, between one die and its neighbours."""
    serial = _NEWEST_SERIAL_BYTES_PER_S_PER_MM if chip.process <= _NEWEST_NM else _SERIAL_BYTES_PER_S_PER_MM
    numbers: dict[Mount, int] = {"interposer": 0, "board": 0, "die": 0}
    memories, edge_mm, stacks_mm2 = [], {}, 0.0
    for part in chip.shared:
        if type(part) is Dram:
            memories.append(devices := _devices(part, chip, area_mm2))
            numbers[devices.mount] += devices.number
            edge_mm[part.name] = devices.number * DRAM_DEVICES[part.technology].edge_mm
            if devices.mount == "interposer":
                stacks_mm2 += devices.number * devices.along_mm * devices.across_mm
        elif part.off_die:
            edge_mm[part.name] = part.serial_bytes_per_s(chip.clock) / serial

    dies, heat_w, (density, most_w) = chip.dies, chip.power_limit or flat_out_w, HEAT_LIMITS["air"]
    die_mm2 = area_mm2 / dies + (math.ceil(chip.cores / dies) - chip.cores / dies) * cores_mm2 / chip.cores
    between_mm = dies * port_bytes_per_s / _DIE_TO_DIE_BYTES_PER_S_PER_MM if dies > 1 else 0.0
    interposer_mm2 = _INTERPOSER_MARGIN * (area_mm2 + stacks_mm2) if stacks_mm2 or dies > 1 else 0.0
    by_air = heat_w <= density * area_mm2 and heat_w <= most_w and not numbers["die"]
    cooling = chip.cooling or ("air" if by_air else "liquid")
    return Assembly(
        dies,
        die_mm2,
        area_mm2,
        tuple(memories),
        numbers,
        edge_mm,
        between_mm,
        interposer_mm2,
        cooling,
        heat_w,
    )


def _devices(dram: Dram, chip: Chip, area_mm2: float) -> Devices:
    """As many as its capacity or its bandwidth needs, whichever is more."""
    device = DRAM_DEVICES[dram.technology]
    along_mm, across_mm = device.along_mm, device.across_mm
    if device.mount == "die":
        needed = dram.capacity / (LAYER_BYTES_PER_MM2 * area_mm2)
        along_mm = across_mm = math.sqrt(area_mm2 / chip.dies)
    else:
        by_rate = _ROUNDING * dram.bandwidth.at(chip.clock) / (device.gb_per_s * 1e9)
        needed = max(dram.capacity / (device.most_gib * GiB), by_rate)
    number = math.ceil(needed)
    return Devices(
        dram.name, dram.technology, device.mount, number, dram.capacity / number, along_mm, across_mm
    )
