"""The window's edits that are not part of a chip's public methods. Each returns a changed copy."""

import math
from collections.abc import Mapping
from typing import Any

from ..errors import SandboxError
from ..units import quote
from .chip import Chip, check_names, inserted, parse_zone
from .options import LastWorkload
from .parts import Cache, Zone, parse_part_name
from .settings import FrozenMap


def zone_of(chip: Chip, name: str) -> Zone:
    return "core" if chip.part(name) in chip.core else "shared"


def move_part(chip: Chip, name: str, zone: str, position: int | None = None) -> Chip:
    """Moves a part within its zone or to the other. `position` counts the zone's other parts."""
    part, place = chip.part(name), parse_zone(zone)
    if isinstance(part, Cache) and place != zone_of(chip, name):
        # Each of these means something in one zone only.
        chip = chip.with_values({f"{name}.partitions": 1, f"{name}.split_with_scratchpad": False})
    rest = chip.without(name).model_copy(update={"sources": chip.sources})
    return inserted(rest, chip.part(name), place, position)


def rename_part(chip: Chip, name: str, new_name: str) -> Chip:
    old = chip.part(name)
    new = old.model_copy(update={"name": parse_part_name(new_name)})
    core, shared = (tuple(new if part is old else part for part in zone) for zone in (chip.core, chip.shared))
    check_names(core + shared)
    sources = FrozenMap(
        (new.name + path.removeprefix(name) if path.startswith(f"{name}.") else path, text)
        for path, text in chip.sources.items()
    )
    return chip.model_copy(update={"core": core, "shared": shared, "sources": sources})


def with_workload(chip: Chip, name: str | None, parameters: Mapping[str, Any] | None = None) -> Chip:
    """Records the workload last used: a name or a path, and its parameters. None forgets it."""
    if name is None:
        return chip.model_copy(update={"workload": None})
    given = {key: value for key, value in (parameters or {}).items() if value is not None}
    for key, value in given.items():
        if not isinstance(value, str | int | float) or (
            isinstance(value, float) and not math.isfinite(value)
        ):
            raise SandboxError(f"workload parameter {key}: {quote(value)} is not text or a finite number")
    return chip.model_copy(update={"workload": LastWorkload(str(name), FrozenMap(given))})
