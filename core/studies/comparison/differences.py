"""The settings in which two designs differ."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...chip.chip import GROUPS, ZONES, Chip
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
    for group in GROUPS:
        found |= _texts(getattr(chip, group), f"{group}.")
    tile = setting_of(type(chip.compiler), "tile")
    return found | {f"compiler.tile.{op}": tile.format(sides) for op, sides in chip.compiler.op_tiles.items()}


def memory_order(chip: Chip) -> list[str]:
    return [part.name for part in chip.core + chip.shared if part.is_memory and not part.off_die]


class Counterparts(NamedTuple):
    """Two parts that do one job under two names, such as mxu and tensor_core."""

    baseline: str
    design: str

    @property
    def label(self) -> str:
        return f"{self.baseline} / {self.design}"


def counterparts(baseline: Chip, design: Chip) -> list[Counterparts]:
    """Of the parts that only one chip has, those of one kind and zone, paired in their order."""

    def unmatched(chip: Chip, other: Chip) -> dict[tuple[str, str], list[str]]:
        taken = {part.name for part in other.core + other.shared}
        names: dict[tuple[str, str], list[str]] = {}
        for zone in ZONES:
            for part in getattr(chip, zone):
                if part.name not in taken:
                    names.setdefault((zone, part.kind), []).append(part.name)
        return names

    old, new = unmatched(baseline, design), unmatched(design, baseline)
    return [Counterparts(*pair) for job in old for pair in zip(old[job], new.get(job, ()), strict=False)]


def _renamed(texts: dict[str, str], labels: Mapping[str, str]) -> dict[str, str]:
    paths = (path.partition(".") for path in texts)
    return dict(
        zip((labels.get(owner, owner) + dot + key for owner, dot, key in paths), texts.values(), strict=True)
    )


def chip_differences(baseline: Chip, design: Chip) -> tuple[tuple[Difference, ...], tuple[Difference, ...]]:
    """The differences of design, and those of calibration. A part that only one has is one difference."""
    pairs = counterparts(baseline, design)
    old = _renamed(settings_as_text(baseline), {pair.baseline: pair.label for pair in pairs})
    new = _renamed(settings_as_text(design), {pair.design: pair.label for pair in pairs})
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
