"""The rules of composition: which parts make a working chip, and where each can go."""

from ..dtypes import DTYPES
from ..errors import SandboxError
from ..limits import MAX_PARTS, MAX_SECTORS
from ..units import format_size
from .chip import ZONES, Chip
from .parts import SRAMS, Cache, Dram, MatrixUnit, Part, RegisterFile, Scratchpad, Zone, part_class

_PLACES = {"core": "the core", "shared": "the shared area"}


def zones_for(kind: str) -> tuple[Zone, ...]:
    """The zones that a kind of part can be in, the usual one first."""
    return part_class(kind).zones


def _repeatable(model: type[Part], zone: Zone) -> bool:
    return model is Cache or (model is Scratchpad and zone == "shared")


def why_not(chip: Chip, kind: str, zone: Zone, moving: str | None = None) -> str | None:
    """Why a new part of this kind, or the part named `moving`, cannot go in a zone; None if it can."""
    model = part_class(kind)
    if zone not in model.zones:
        return f"{model.label} belongs in {_PLACES[model.zones[0]]}"
    if moving is None and len(chip.core) + len(chip.shared) >= MAX_PARTS:
        return f"A chip can have at most {MAX_PARTS} parts"
    if not _repeatable(model, zone):
        for part in getattr(chip, zone):
            if isinstance(part, model) and part.name != moving:
                return f"{part.name} is already here; enlarge it instead"
    return None


def drop_positions(chip: Chip, kind: str, moving: str | None = None) -> dict[Zone, range]:
    """The zones where a part can be dropped, each with its positions for `with_part` or `move_part`."""
    places = {}
    for zone in ZONES:
        if why_not(chip, kind, zone, moving) is None:
            others = [part for part in getattr(chip, zone) if part.name != moving]
            memories = [i for i, part in enumerate(others) if isinstance(part, SRAMS)]
            drams = [i for i, part in enumerate(others) if isinstance(part, Dram)]
            first = memories[-1] + 1 if memories and part_class(kind) is Dram else 0
            last = drams[0] if drams and part_class(kind) in (Cache, Scratchpad) else len(others)
            places[zone] = range(first, last + 1)
    return places


def main_memory(chip: Chip) -> Dram | Scratchpad:
    """The part that holds the tensors: DRAM, or without it the outermost scratchpad."""
    parts = chip.core + chip.shared
    drams = [part for part in parts if isinstance(part, Dram)]
    pads = [part for part in parts if isinstance(part, Scratchpad)]
    if not drams and not pads:
        raise SandboxError("The chip has nowhere to hold tensors: add DRAM or a scratchpad")
    return drams[0] if drams else pads[-1]


def check_composition(chip: Chip) -> None:
    """Raises a SandboxError that names the part at fault, or the part that is missing."""
    _check_places(chip)
    unit = next((part for part in chip.core if isinstance(part, MatrixUnit)), None)
    if unit is None:
        raise SandboxError("The core has no matrix unit: add one")
    if not any(unit.rate(dtype) for dtype in DTYPES):
        raise SandboxError(f"{unit.name} has no data type: give it a rate, such as rate_bf16 = 1", unit.name)
    if not any(isinstance(part, Scratchpad | Cache | RegisterFile) for part in chip.core):
        message = "has nowhere to hold its operands: add a scratchpad, a cache or a register file to the core"
        raise SandboxError(f"{unit.name} {message}", unit.name)
    if unit.operands == "registers" and not any(isinstance(part, RegisterFile) for part in chip.core):
        message = 'reads its operands from registers: add a register file, or set operands to "scratchpad"'
        raise SandboxError(f"{unit.name} {message}", unit.name)
    _check_order(chip)
    for part in chip.core + chip.shared:
        if isinstance(part, Cache):
            _check_cache(part)


def _check_places(chip: Chip) -> None:
    for zone in ZONES:
        seen: dict[str, str] = {}
        for part in getattr(chip, zone):
            if zone not in part.zones:
                message = f"is in {_PLACES[zone]}; move it to {_PLACES[part.zones[0]]}"
                raise SandboxError(f"{part.name} {message}", part.name)
            if part.kind in seen and not _repeatable(type(part), zone):
                message = f"{_PLACES[zone]} can have one {part.kind}; remove it, or enlarge {seen[part.kind]}"
                raise SandboxError(f"{part.name} is one too many: {message}", part.name)
            seen[part.kind] = part.name


def _check_order(chip: Chip) -> None:
    main = main_memory(chip)
    beyond = False
    for part in chip.core + chip.shared:
        if beyond and isinstance(part, SRAMS):
            remedy = f"move it before {main.name}" + ("" if isinstance(main, Dram) else ", or add DRAM")
            raise SandboxError(
                f"{part.name} lies beyond {main.name}, which holds the tensors: {remedy}", part.name
            )
        beyond = beyond or part is main


def _check_cache(cache: Cache) -> None:
    if cache.sector > cache.line:
        message = f"is larger than its line; use at most {format_size(cache.line)}"
        raise SandboxError(f"{cache.name}.sector {message}", cache.name)
    if cache.sector * MAX_SECTORS < cache.line:
        message = f"is too small for its line; use at least {format_size(cache.line // MAX_SECTORS)}"
        raise SandboxError(f"{cache.name}.sector {message}", cache.name)
    least = cache.line * cache.ways * cache.partitions
    if cache.capacity < least:
        message = f"is less than one set of lines in each partition; use at least {format_size(least)}"
        raise SandboxError(f"{cache.name}.capacity {message}", cache.name)
