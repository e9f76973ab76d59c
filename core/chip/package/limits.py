"""What keeps a chip from being built."""

from collections.abc import Iterator

from ..chip import Chip
from ..technology import (
    LAYER_BYTES_PER_MM2,
    LAYER_BYTES_PER_S_PER_MM2,
    MOST_LAYERS,
    RETICLE_MM2,
    STACKED_W_PER_MM2,
    process_at,
)
from .assembly import HEAT_LIMITS
from .description import Assembly, Gauge, Limit, Move

_USABLE_EDGE = 0.85  # corners, power and the host take the rest: a full reticle has six stacks and its links

_LESS_MEMORY: dict[str, Move] = {"{part}.capacity": "lower", "{part}.bandwidth": "lower"}
_LESS_HEAT: dict[str, Move] = {"power_limit": "lower", "cooling": "reset"}
# Each limit's unit, meaning, way out and relief. `limit_of` fills the braces.
_WORDS: dict[str, tuple[str, str, str, dict[str, Move]]] = {
    "Reticle": ("mm²", "a die is", "Shrink the chip, or {spread}", {"dies": "raise", "cores": "lower"}),
    "Die edge": ("mm", "memory and links, above all {part}{devices}, need",
        "Lower their capacity or bandwidth, choose a denser memory technology, or use more silicon",
        _LESS_MEMORY),
    "Die-to-die edge": ("mm", "the links between dies need",
        "Set a lower die_to_die, or use fewer, larger dies", {"die_to_die": "lower"}),
    "Interposer": ("mm²", "the dies and memory stacks need",
        "Use fewer stacks or less silicon, and more chips", _LESS_MEMORY | {"cores": "lower"}),
    "3D DRAM capacity": ("GiB", "{part} holds",
        f"Only {MOST_LAYERS} layers fit under the dies: lower its capacity, and add HBM or LPDDR behind it",
        {"{part}.capacity": "lower"}),
    "3D DRAM bandwidth": ("TB/s", "{part} moves", "Lower its bandwidth, or enlarge the dies",
        {"{part}.bandwidth": "lower"}),
    "3D DRAM heat": ("W", "{heat}",
        "Set a lower power limit, or use HBM: stacked DRAM forgets when the logic on it is hot", _LESS_HEAT),
    "Air cooling": ("W", "{heat}", "Set a lower power limit, or cool it with liquid", _LESS_HEAT),
    "Liquid cooling": ("W", "{heat}", "Set a lower power limit, or use more chips", _LESS_HEAT),
    "Clock": ("GHz", "at {nm:g} nm it is clocked at", "Lower the clock, or choose a newer process",
        {"clock": "lower"}),
    "Power": ("W", "even at its slowest clock it draws", "Raise the power limit, or shrink the chip",
        {"power_limit": "raise", "cores": "lower"}),
}  # fmt: skip


def gauges_of(chip: Chip, assembly: Assembly, least_w: float) -> Iterator[Gauge]:
    """`least_w` is what the chip draws with its matrix units busy at its slowest clock."""
    area_mm2, (outer_mm, inner_mm) = assembly.silicon_mm2, assembly.rim_mm
    yield "Reticle", assembly.die_mm2, RETICLE_MM2, None
    # Memory and links need the package's rim; the dies meet each other inside it.
    edge_mm = assembly.edge_mm
    widest = max(edge_mm, key=edge_mm.__getitem__, default=None)
    yield "Die edge", sum(edge_mm.values()), _USABLE_EDGE * outer_mm, widest
    if assembly.die_to_die_edge_mm:
        yield "Die-to-die edge", assembly.die_to_die_edge_mm, _USABLE_EDGE * inner_mm, None
    if assembly.interposer_mm2:
        yield "Interposer", assembly.interposer_mm2, chip.pricing.largest_interposer, None
    heat, (density, most_w) = f"{assembly.cooling.capitalize()} cooling", HEAT_LIMITS[assembly.cooling]
    if assembly.mounted("die"):
        drams = [chip.part(each.part) for each in assembly.memories if each.mount == "die"]
        gib, first = sum(dram.capacity for dram in drams) / 2**30, drams[0].name
        tb_per_s = sum(dram.bandwidth.at(chip.clock) for dram in drams if dram.bandwidth) / 1e12
        yield "3D DRAM capacity", gib, MOST_LAYERS * LAYER_BYTES_PER_MM2 * area_mm2 / 2**30, first
        yield "3D DRAM bandwidth", tb_per_s, LAYER_BYTES_PER_S_PER_MM2 * area_mm2 / 1e12, first
        heat, density = "3D DRAM heat", STACKED_W_PER_MM2 * density / HEAT_LIMITS["liquid"][0]
    yield heat, assembly.heat_w, min(density * area_mm2, most_w), None
    yield "Clock", chip.clock / 1e9, process_at(chip.process).fastest_hz / 1e9, None
    if chip.power_limit:
        yield "Power", least_w, chip.power_limit, None


def limit_of(chip: Chip, assembly: Assembly, gauge: Gauge) -> Limit:
    """Puts a gauge into words."""
    name, used, allowed, at_fault = gauge
    unit, meaning, way_out, moves = _WORDS[name]
    part = at_fault or next((each.part for each in assembly.memories if each.mount == "interposer"), "")
    devices = next((each for each in assembly.memories if each.part == part), None)
    spread = "spread it over more dies" if chip.cores > chip.dies else "use more dies and more, smaller cores"
    heat = "cooling must remove" if chip.power_limit else "with no power limit it can give off"
    counted = f"'s {devices.number} {devices.noun}s" if devices else ""
    meaning = meaning.format(part=part, devices=counted, heat=heat, nm=chip.process)
    # A link has only a bandwidth to lower.
    lacking = () if devices else ("{part}.capacity",) if part else _LESS_MEMORY
    relief = tuple((path.format(part=part), move) for path, move in moves.items() if path not in lacking)
    return Limit(name, used, allowed, unit, meaning, way_out.format(spread=spread), relief, at_fault)


def doubt(path: str, pinned: float, by_rule: float, credible: float) -> list[Limit]:
    """A pinned figure costs nothing, so one that beats the rules over `credible` times is not believed."""
    if pinned * credible >= by_rule:
        return []
    times, owner = by_rule / max(pinned, by_rule / 1000), path.rpartition(".")[0]
    meaning, way_out = f"{path} beats the rules by", "Raise it, or leave it automatic"
    part = None if owner in ("", "calibration") else owner
    return [Limit("Credibility", times, credible, "times", meaning, way_out, ((path, "reset"),), part)]
