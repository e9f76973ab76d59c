"""The settings in which two designs differ."""

from dataclasses import dataclass

from ...chip.chip import ZONES, Chip
from ...chip.parts import SRAMS
from ...chip.settings import Described, setting_of, settings_of
from ...workload.workload import Workload

ABSENT = "absent"
_CALIBRATION = "calibration."


@dataclass(frozen=True, slots=True)
class Difference:
    """A setting's path, or a part's name, and how it reads in each design."""

    path: str
    baseline: str
    design: str


def settings_as_text(chip: Chip) -> dict[str, str]:
    """All that decides a chip's results, by path. A part's own name gives its kind and place."""
    found = _texts(chip, "")
    del found["name"]
    for zone in ZONES:
        for part in getattr(chip, zone):
            found[part.name] = f"{part.label} ({zone})"
            found |= _texts(part, f"{part.name}.")
    found |= _texts(chip.compiler, "compiler.")
    tile = setting_of(type(chip.compiler), "tile")
    found |= {f"compiler.tile.{op}": tile.format(sides) for op, sides in chip.compiler.op_tiles.items()}
    return found | _texts(chip.calibration, _CALIBRATION)


def memory_order(chip: Chip) -> list[str]:
    return [part.name for part in chip.core + chip.shared if isinstance(part, SRAMS)]


def chip_differences(baseline: Chip, design: Chip) -> tuple[tuple[Difference, ...], tuple[Difference, ...]]:
    """The differences of design, and those of calibration. A part that only one has is one difference."""
    old, new = settings_as_text(baseline), settings_as_text(design)
    found = []
    for path in old | new:
        if path.startswith("compiler."):
            found.append(Difference(path, old.get(path, "auto"), new.get(path, "auto")))
        elif "." not in path or (path in old and path in new):
            found.append(Difference(path, old.get(path, ABSENT), new.get(path, ABSENT)))
    orders = (
        [name for name in memory_order(chip) if name in old and name in new] for chip in (baseline, design)
    )
    found.append(Difference("order of memories", *map(", ".join, orders)))
    found = [one for one in found if one.baseline != one.design]
    return (
        tuple(one for one in found if not one.path.startswith(_CALIBRATION)),
        tuple(one for one in found if one.path.startswith(_CALIBRATION) and one.path != "calibration.basis"),
    )


def workload_differences(baseline: Workload, design: Workload) -> tuple[Difference, ...]:
    if baseline.source != design.source:
        return (Difference("workload", baseline.name, design.name),)
    return tuple(
        Difference(f"workload.{name}", str(value), str(design.params.get(name, ABSENT)))
        for name, value in baseline.params.items()
        if value != design.params.get(name)
    )


def with_calibration_of(chip: Chip, other: Chip) -> Chip:
    """`chip` with the other's calibration, so that only their designs differ."""
    settings = settings_of(type(other.calibration))
    return chip.with_values(
        {_CALIBRATION + one.name: getattr(other.calibration, one.name) for one in settings}
    )


def _texts(group: Described, prefix: str) -> dict[str, str]:
    return {prefix + one.name: one.format(getattr(group, one.name)) for one in settings_of(type(group))}
