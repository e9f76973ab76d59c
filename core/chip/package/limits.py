"""What keeps a chip from being built."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..chip import Chip
from ..parts import Dram
from ..technology import (
    LAYER_BYTES_PER_MM2,
    LAYER_BYTES_PER_S_PER_MM2,
    MOST_LAYERS,
    RETICLE_MM2,
    STACKED_W_PER_MM2,
    process_at,
)
from .assembly import HEAT_LIMITS
from .description import Assembly, Limit, Move

_USABLE_EDGE = 0.85  # corners, power and the host take the rest: a full reticle has six stacks and its links


class Claim(NamedTuple):
    """A figure that the design pins, beside what the rules give. Less is better."""

    path: str
    pinned: float
    by_rule: float
    credible: float  # how many times better than the rule it may be


def limits_of(chip: Chip, assembly: Assembly, least_w: float, claims: Iterable[Claim]) -> tuple[Limit, ...]:
    """`least_w` is what the chip draws with its matrix units busy at its slowest clock."""
    return (
        *_size(chip, assembly),
        *_stacking(chip, assembly),
        *_power(chip, assembly, least_w),
        *_pins(claims),
    )


def _size(chip: Chip, assembly: Assembly) -> Iterator[Limit]:
    spread = "spread it over more dies" if chip.cores > chip.dies else "use more dies and more, smaller cores"
    yield Limit(
        "Reticle", assembly.die_mm2, RETICLE_MM2, "mm²", "a die is", f"Shrink the chip, or {spread}",
        (("dies", "raise"), ("cores", "lower")),
    )  # fmt: skip
    yield from _edges(assembly)
    if assembly.interposer_mm2:
        stacked = [each.part for each in assembly.memories if each.mount == "interposer"]
        yield Limit(
            "Interposer", assembly.interposer_mm2, chip.pricing.largest_interposer, "mm²",
            "the dies and memory stacks need", "Use fewer stacks or less silicon, and more chips",
            (*(_less_memory(stacked[0]) if stacked else ()), ("cores", "lower")),
        )  # fmt: skip


def _edges(assembly: Assembly) -> Iterator[Limit]:
    """Memory and links need the package's rim; the dies meet each other inside it."""
    edge_mm, (outer_mm, inner_mm) = assembly.edge_mm.copy(), assembly.rim_mm
    between_mm = edge_mm.pop("die to die", 0.0)
    most = max(edge_mm, key=edge_mm.__getitem__, default="")
    what, relief = most, _less(f"{most}.bandwidth")
    if devices := next((each for each in assembly.memories if each.part == most), None):
        what, relief = f"{most}'s {devices.number} {devices.noun}s", _less_memory(most)
    yield Limit(
        "Die edge", sum(edge_mm.values()), _USABLE_EDGE * outer_mm, "mm",
        f"memory and links, above all {what}, need",
        "Lower their capacity or bandwidth, choose a denser memory technology, or use more silicon",
        relief, most or None,
    )  # fmt: skip
    if between_mm:
        yield Limit(
            "Die-to-die edge", between_mm, _USABLE_EDGE * inner_mm, "mm", "the links between dies need",
            "Set a lower die_to_die, or use fewer, larger dies", _less("die_to_die"),
        )  # fmt: skip


def _less(*paths: str) -> tuple[tuple[str, Move], ...]:
    return tuple((path, "lower") for path in paths)


def _less_memory(name: str) -> tuple[tuple[str, Move], ...]:
    return _less(f"{name}.capacity", f"{name}.bandwidth")


def _stacking(chip: Chip, assembly: Assembly) -> Iterator[Limit]:
    names = [devices.part for devices in assembly.memories if devices.mount == "die"]
    stacked = [part for part in chip.shared if type(part) is Dram and part.name in names]
    if not stacked:
        return
    area_mm2 = assembly.silicon_mm2
    yield Limit(
        "3D DRAM capacity", sum(dram.capacity for dram in stacked) / 2**30,
        MOST_LAYERS * LAYER_BYTES_PER_MM2 * area_mm2 / 2**30, "GiB", f"{names[0]} holds",
        f"Only {MOST_LAYERS} layers fit under the dies: lower its capacity, and add HBM or LPDDR behind it",
        _less(f"{names[0]}.capacity"), names[0],
    )  # fmt: skip
    yield Limit(
        "3D DRAM bandwidth", sum(dram.bandwidth.at(chip.clock) for dram in stacked) / 1e12,
        LAYER_BYTES_PER_S_PER_MM2 * area_mm2 / 1e12, "TB/s", f"{names[0]} moves",
        "Lower its bandwidth, or enlarge the dies", _less(f"{names[0]}.bandwidth"), names[0],
    )  # fmt: skip


def _power(chip: Chip, assembly: Assembly, least_w: float) -> Iterator[Limit]:
    density, most_w = HEAT_LIMITS[assembly.cooling]
    name, way_out = f"{assembly.cooling.capitalize()} cooling", "Set a lower power limit"
    if assembly.mounted("die"):
        name, density = "3D DRAM heat", STACKED_W_PER_MM2 * density / HEAT_LIMITS["liquid"][0]
        way_out += ", or use HBM: stacked DRAM forgets when the logic on it is hot"
    else:
        way_out += ", or cool it with liquid" if assembly.cooling == "air" else ", or use more chips"
    meaning = "cooling must remove" if chip.power_limit else "with no power limit it can give off"
    yield Limit(
        name, assembly.heat_w, min(density * assembly.silicon_mm2, most_w), "W", meaning, way_out,
        (("power_limit", "lower"), ("cooling", "reset")),
    )  # fmt: skip
    yield Limit(
        "Clock", chip.clock / 1e9, process_at(chip.process).fastest_hz / 1e9, "GHz",
        f"at {chip.process:g} nm it is clocked at", "Lower the clock, or choose a newer process",
        _less("clock"),
    )  # fmt: skip
    if chip.power_limit:
        yield Limit(
            "Power", least_w, chip.power_limit, "W", "even at its slowest clock it draws",
            "Raise the power limit, or shrink the chip", (("power_limit", "raise"), ("cores", "lower")),
        )  # fmt: skip


def _pins(claims: Iterable[Claim]) -> Iterator[Limit]:
    """A pinned figure costs nothing, so one that is far better than the rules is not believed."""
    for claim in claims:
        if claim.pinned * claim.credible < claim.by_rule:
            owner = claim.path.rpartition(".")[0]
            yield Limit(
                "Credibility", claim.by_rule / max(claim.pinned, claim.by_rule / 1000), claim.credible,
                "times", f"{claim.path} beats the rules by", "Raise it, or leave it automatic",
                ((claim.path, "reset"),),
                owner if owner not in ("", "calibration") else None,
            )  # fmt: skip
