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
_USUAL_SPARES = Pricing().spare_cores
_LEAST_YIELD = 1e-3  # keeps the price of what cannot be built finite


def bill_of(chip: Chip, assembly: Assembly, floor: FloorPlan) -> Bill:
    pricing, silicon_mm2, interposer_mm2 = chip.pricing, assembly.silicon_mm2, assembly.interposer_mm2
    die_yield = _die_yield(chip, assembly, floor)
    wafer_usd = process_at(chip.process).wafer_usd if pricing.wafer is None else pricing.wafer
    # The floor plan has room for the usual spares. More of them take more of the wafer.
    more_spares = max(pricing.spare_cores - _USUAL_SPARES, 0.0)
    cut_mm2 = silicon_mm2 + more_spares * floor.cores
    dies_usd = chip.dies * wafer_usd / _dies_a_wafer(cut_mm2 / chip.dies) / die_yield
    packaging_usd = interposer_mm2 * pricing.interposer * math.sqrt(max(interposer_mm2 / _ONE_PIECE_MM2, 1))
    packaging_usd = packaging_usd if interposer_mm2 else silicon_mm2 * _SUBSTRATE_USD_PER_MM2
    bought_usd = {part.name: part.bought_usd(chip.clock) for part in chip.shared}
    links_usd, memory_usd, bonded_usd = sum(bought_usd.values()), 0.0, 0.0
    for devices in assembly.memories:
        usd = bought_usd[devices.part] = _memory_usd(devices, pricing, silicon_mm2)
        memory_usd += usd
        bonded_usd += 0.0 if devices.mount == "board" else usd

    bonds = chip.dies * (1 + assembly.mounted("die")) + assembly.mounted("interposer")
    package_yield = max(pricing.bonding**bonds, _LEAST_YIELD)
    lost_usd = (dies_usd + bonded_usd + packaging_usd) * (1 / package_yield - 1)
    board_usd = pricing.board * assembly.heat_w * (_LIQUID if assembly.cooling == "liquid" else 1)
    by_cause = {
        "Dies": dies_usd,
        "Memory": memory_usd,
        "Packaging": packaging_usd,
        "Test and lost packages": pricing.test * silicon_mm2 / 100 + lost_usd,
        "Board and cooling": board_usd,
        "Links": links_usd,
    }
    total_usd, usd_per_mm2 = sum(by_cause.values()), dies_usd / silicon_mm2
    return Bill(total_usd, by_cause, die_yield, package_yield, floor.parts, usd_per_mm2, bought_usd)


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
    cores_mm2 = floor.cores - _REPAIRED * floor.sram_in_cores
    cores_mm2 += floor.other["control"] + floor.other["clocks, power, test and spares"]
    rest_mm2 = assembly.silicon_mm2 - _REPAIRED * floor.sram - cores_mm2
    perfect = (1 + rest_mm2 * per_mm2 / _CLUSTERING) ** -_CLUSTERING
    spares = chip.pricing.spare_cores * chip.cores / chip.dies
    return max(perfect * _chance_of_at_most(spares, cores_mm2 * per_mm2), _LEAST_YIELD)


def _chance_of_at_most(count: float, mean: float) -> float:
    """Poisson's, interpolated between whole counts so that the price has no steps."""
    chance = term = math.exp(-mean)
    for faults in range(1, int(count) + 1):
        term *= mean / faults
        chance += term
    return chance + term * mean / (int(count) + 1) * (count % 1)


def _memory_usd(devices: Devices, pricing: Pricing, silicon_mm2: float) -> float:
    if devices.mount == "die":
        return devices.number * silicon_mm2 * pricing.layer
    device = DRAM_DEVICES[devices.technology]
    assumed = pricing.hbm if devices.mount == "interposer" else pricing.dram
    bought_gib = max(devices.capacity_bytes / GiB, device.least_gib)
    return devices.number * (device.usd + bought_gib * (device.usd_per_gib if assumed is None else assumed))
