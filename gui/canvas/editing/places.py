"""Where a part can be put, as the canvas shows it: positions that look and work the same count once."""

from ....core.chip.chip import ZONES, Chip
from ....core.chip.edits import zone_of
from ....core.chip.parts import KINDS, Cache, Part, Zone
from ....core.chip.rules import drop_positions
from ...widgets.wording import in_sentence
from ..layout import COMPUTE, ON_CHIP_MEMORY, Item, Place
from .sizing import size_share


def places_for(chip: Chip, kind: str, only_zone: str | None = None, moving: str | None = None) -> list[Place]:
    """From the compute outward. A moving part's present place is among them."""
    places = []
    for zone, positions in drop_positions(chip, kind, moving).items():
        if only_zone in (None, zone):
            last_of_level = {_level(chip, kind, Place(zone, index), moving): index for index in positions}
            places += [Place(zone, index) for index in last_of_level.values()]
    return places


def present_place(chip: Chip, name: str) -> Place | None:
    """Which of `places_for` a part is in now, if it is somewhere that it may be."""
    part, zone = chip.part(name), zone_of(chip, name)
    level = _level(chip, part.kind, Place(zone, getattr(chip, zone).index(part)), name)
    places = places_for(chip, part.kind, zone, name)
    return next((place for place in places if _level(chip, part.kind, place, name) == level), None)


def place_texts(chip: Chip, kind: str, place: Place, moving: str | None) -> tuple[str, ...]:
    """What a lit place says, the longest wording first."""
    noun, in_core = in_sentence(KINDS[kind].label), place.zone == "core"
    if kind == "dram" and any(part.kind == kind and part.name != moving for part in chip.shared):
        tier = "second" if _level(chip, kind, place, moving) else "first"
        return f"Drop to make it the {tier} tier", f"{tier.capitalize()} tier", "+"
    if moving is not None:
        return f"Move here, {'in each core' if in_core else 'shared'}", "Move here", "+"
    if in_core:
        return f"Drop to add a {noun} to each core", "Add to each core", "Each core", "+"
    return f"Drop to add a shared {noun}", "Drop to add", "+"


def items_of(
    chip: Chip, kind: str = "", places: tuple[Place, ...] = (), moving: str | None = None
) -> list[list[Item]]:
    """The core's items and the shared ones, with room made at `places`."""
    zones = []
    for zone in ZONES:
        parts = getattr(chip, zone)
        items = [Item(part.name, part.kind, size_share(part), split=splits(part)) for part in parts]
        slots = [index for index, part in enumerate(parts) if part.name != moving] + [len(parts)]
        for place in reversed(places):
            if place.zone == zone:
                items.insert(slots[place.index], Item("", kind, place=place))
        zones.append(items)
    return zones


def splits(part: Part) -> bool:
    return isinstance(part, Cache) and part.split_with_scratchpad


def _level(chip: Chip, kind: str, place: Place, moving: str | None) -> int:
    """How many parts that matter to this kind's order come before a place."""
    zone: Zone = "core" if place.zone == "core" else "shared"
    others: list[Part] = [part for part in getattr(chip, zone) if part.name != moving]
    if kind in COMPUTE:
        return 0  # each op takes the unit that suits it, wherever that stands
    ordered = ON_CHIP_MEMORY if zone == "shared" and kind in ON_CHIP_MEMORY else (kind,)
    return sum(part.kind in ordered for part in others[: place.index])
