"""The rules of composition: which parts make a working chip, and where each can go."""

from ..errors import SandboxError
from ..limits import MAX_PARTS
from .chip import ZONES, Chip
from .parts import Dram, MatrixUnit, Part, Scratchpad, Site, Zone, part_class

_PLACES = {"core": "the core", "shared": "the shared area"}


def zones_for(kind: str) -> tuple[Zone, ...]:
    """The zones that a kind of part can be in, the usual one first."""
    return part_class(kind).zones


def why_not(chip: Chip, kind: str, zone: Zone, moving: str | None = None) -> str | None:
    """Why a new part of this kind, or the part named `moving`, cannot go in a zone; None if it can."""
    model = part_class(kind)
    if zone not in model.zones:
        return f"{model.label} belongs in {_PLACES[model.zones[0]]}"
    if moving is None and len(chip.core) + len(chip.shared) >= MAX_PARTS:
        return f"A chip can have at most {MAX_PARTS} parts"
    like = [part.name for part in getattr(chip, zone) if type(part) is model and part.name != moving]
    if len(like) >= model.most.get(zone, 1):
        return f"{like[0]} is already here; enlarge it instead"
    return None


def drop_positions(chip: Chip, kind: str, moving: str | None = None) -> dict[Zone, range]:
    """The zones where a part can be dropped, each with its positions for `with_part` or `move_part`."""
    model, places = part_class(kind), {}
    for zone in ZONES:
        if why_not(chip, kind, zone, moving) is None:
            others = [part for part in getattr(chip, zone) if part.name != moving]
            memories = [(i, part) for i, part in enumerate(others) if part.is_memory]
            # SRAM lies before DRAM, and a new DRAM behind the first.
            first, last = 0, len(others)
            if model.is_memory and model.off_die:
                first = max((i + 1 for i, part in memories if not (moving and part.off_die)), default=0)
            elif model.is_memory:
                last = next((i for i, part in memories if part.off_die), last)
            places[zone] = range(first, last + 1)
    return places


def main_memory(chip: Chip) -> Dram | Scratchpad:
    """The part that holds the tensors: the first DRAM, or without it the outermost scratchpad."""
    outermost = None
    for part in chip.core + chip.shared:
        if type(part) is Dram:
            return part
        if type(part) is Scratchpad:
            outermost = part
    if outermost is None:
        raise SandboxError("The chip has nowhere to hold tensors: add DRAM or a scratchpad")
    return outermost


def check_composition(chip: Chip, site: Site) -> Part:
    """Returns main memory, or raises a SandboxError that names the part at fault or the missing one."""
    _check_places(site.core, "core")
    _check_places(site.shared, "shared")
    if MatrixUnit not in map(type, site.core):
        raise SandboxError("The core has no matrix unit: add one")
    for part in site.core + site.shared:
        part.check(site)
    main, beyond = main_memory(chip), False
    for part in site.core + site.shared:
        if beyond and part.is_memory and not part.off_die:
            remedy = f"move it before {main.name}" + ("" if isinstance(main, Dram) else ", or add DRAM")
            raise SandboxError(
                f"{part.name} lies beyond {main.name}, which holds the tensors: {remedy}", part.name
            )
        beyond = beyond or part is main
    return main


def _check_places(parts: tuple[Part, ...], zone: Zone) -> None:
    kinds: list[str] = []
    for part in parts:
        if zone not in part.zones:
            message = f"is in {_PLACES[zone]}; move it to {_PLACES[part.zones[0]]}"
            raise SandboxError(f"{part.name} {message}", part.name)
        kind = part.kind
        if kind in kinds and kinds.count(kind) >= (most := part.most.get(zone, 1)):
            first = parts[kinds.index(kind)].name
            message = f"{_PLACES[zone]} can have {most} {kind}; remove it, or enlarge {first}"
            raise SandboxError(f"{part.name} is one too many: {message}", part.name)
        kinds.append(kind)
