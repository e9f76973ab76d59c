"""What one working chip costs to build. Dies follow Feng and Ma's Chiplet Actuary."""

import math

from ..chip import Chip
from ..floor_plan import FloorPlan
from ..parts.fields import GiB
from ..pricing import Pricing
from ..technology import DRAM_DEVICES, process_at
from .description import Assembly, Bill, Devices

_WAFER_MM = 300
_CLUSTERING = 10
_REPAIRED = 0.8  # of SRAM's area, in which a spare row or column mends a defect
_ONE_PIECE_MM2 = 2800  # a larger interposer is stitched from bridges, and dearer for its area
_SUBSTRATE_USD_PER_MM2 = 0.05  # of die, where there is no interposer: an estimate
_LIQUID = 1.5
_LEAST_YIELD = 1e-3  # keeps the price of what cannot be built finite


def bill_of(chip: Chip, assembly: Assembly, floor: FloorPlan) -> Bill:
    pricing, silicon_mm2, interposer_mm2 = chip.pricing, assembly.silicon_mm2, assembly.interposer_mm2
    die_yield = _die_yield(chip, assembly, floor)
    wafer_usd = process_at(chip.process).wafer_usd if pricing.wafer is None else pricing.wafer
    # The floor plan has room for the usual spares. More of them take more of the wafer.
    more_spares = max(pricing.spare_cores - Pricing.model_fields["spare_cores"].default, 0.0)
    cut_mm2 = silicon_mm2 + more_spares * sum(floor.parts[part.name] for part in chip.core)
    dies_usd = chip.dies * wafer_usd / _dies_a_wafer(cut_mm2 / chip.dies) / die_yield
    memory = {each.part: _memory_usd(each, pricing, silicon_mm2) for each in assembly.memories}
    links = {part.name: part.bought_usd(chip.clock) for part in chip.shared if not part.is_memory}
    packaging_usd = interposer_mm2 * pricing.interposer * math.sqrt(max(interposer_mm2 / _ONE_PIECE_MM2, 1))
    packaging_usd = packaging_usd if interposer_mm2 else silicon_mm2 * _SUBSTRATE_USD_PER_MM2

    bonds = chip.dies * (1 + assembly.mounted("die")) + assembly.mounted("interposer")
    package_yield = max(pricing.bonding**bonds, _LEAST_YIELD)
    bonded_usd = sum(memory[each.part] for each in assembly.memories if each.mount != "board")
    lost_usd = (dies_usd + bonded_usd + packaging_usd) * (1 / package_yield - 1)
    by_cause = {
        "Dies": dies_usd,
        "Memory": sum(memory.values()),
        "Packaging": packaging_usd,
        "Test and lost packages": pricing.test * silicon_mm2 / 100 + lost_usd,
        "Board and cooling": pricing.board
        * assembly.heat_w
        * (_LIQUID if assembly.cooling == "liquid" else 1),
        "Links": sum(links.values()),
    }
    total_usd = sum(by_cause.values())
    by_part = {
        name: dies_usd * mm2 / silicon_mm2 + memory.get(name, 0.0) + links.get(name, 0.0)
        for name, mm2 in floor.parts.items()
    }
    by_part["other"] = total_usd - sum(by_part.values())
    return Bill(total_usd, by_cause, by_part, die_yield, package_yield)


def _dies_a_wafer(die_mm2: float) -> float:
    """Less the broken ones around the rim."""
    uncut = math.pi * _WAFER_MM**2 / 4 / die_mm2
    return max(uncut - math.pi * _WAFER_MM / math.sqrt(2 * die_mm2), uncut / 2)


def _die_yield(chip: Chip, assembly: Assembly, floor: FloorPlan) -> float:
    """A die is sold if what has no spare is perfect, and no more cores are faulty than it has spares."""
    defects = (
        process_at(chip.process).defects_per_cm2 if chip.pricing.defects is None else chip.pricing.defects
    )
    per_mm2 = defects / 100 / chip.dies
    cores_mm2 = sum(floor.parts[part.name] - _REPAIRED * floor.repairable[part.name] for part in chip.core)
    cores_mm2 += floor.other["control"] + floor.other["clocks, power, test and spares"]
    rest_mm2 = assembly.silicon_mm2 - _REPAIRED * sum(floor.repairable.values()) - cores_mm2
    perfect = (1 + rest_mm2 * per_mm2 / _CLUSTERING) ** -_CLUSTERING
    spares = chip.pricing.spare_cores * chip.cores / chip.dies
    return max(perfect * _chance_of_at_most(spares, cores_mm2 * per_mm2), _LEAST_YIELD)


def _chance_of_at_most(count: float, mean: float) -> float:
    """Poisson's, interpolated between whole counts so that the price has no steps."""
    chance = term = math.exp(-mean)
    for faults in range(1, math.ceil(count) + 1):
        term *= mean / faults
        chance += term * min(count - faults + 1, 1)
    return chance


def _memory_usd(devices: Devices, pricing: Pricing, silicon_mm2: float) -> float:
    if devices.mount == "die":
        return devices.number * silicon_mm2 * pricing.layer
    device = DRAM_DEVICES[devices.technology]
    assumed = pricing.hbm if devices.mount == "interposer" else pricing.dram
    bought_gib = max(devices.capacity_bytes / GiB, device.least_gib)
    return devices.number * (device.usd + bought_gib * (device.usd_per_gib if assumed is None else assumed))
