"""The settings that a sweep can vary or solve for, and values worth trying for each. No Qt."""

import contextlib
from collections.abc import Sequence
from typing import Any

from ...core.chip.chip import Chip
from ...core.chip.costs import resolve
from ...core.chip.settings import Setting, settings_of
from ...core.errors import SandboxError
from ...core.studies.sweeps.area import start_value
from ...core.studies.sweeps.axes import WORKLOAD_PREFIX, knob_at, magnitude, resized
from ...core.units import Delay, Rate
from ...core.workload.workload import Workload
from . import values
from .wording import in_sentence, part_title

_UNSWEPT = ("text", "path", "tile")
_USUALLY_MOVED = {
    "matrix_unit": ("count",), "vector_unit": ("lanes",), "scratchpad": ("capacity",), "cache": ("capacity",),
    "dram": ("capacity", "bandwidth"), "link": ("bandwidth",),
}  # fmt: skip
_AREA_SETTINGS = ("capacity", "count", "cores", "columns", "tiles", "rows", "cols", "lanes")


def knob_titles(chip: Chip, works: Sequence[Workload] = ()) -> dict[str, str]:
    """Each path with its title, the everyday settings before the advanced ones."""
    groups: list[tuple[str, str, Any]] = [("", "", chip)]
    groups += [(f"{part.name}.", part_title(part.name), part) for part in chip.core + chip.shared]
    groups.append(("compiler.", "Compiler", chip.compiler))
    found: list[tuple[bool, str, str]] = []
    for prefix, owner, group in groups:
        if getattr(group, "kind", "") == "tensor_memory":
            found.append((False, f"{prefix}capacity", f"{owner} capacity"))
        found += [
            (one.advanced, prefix + one.name, _joined(owner, one.label))
            for one in settings_of(type(group))
            if one.kind not in _UNSWEPT and prefix + one.name != "name"
        ]
    found += [
        (not one.main, WORKLOAD_PREFIX + one.name, _joined("Workload", one.label))
        for work in works
        for one in work.parameters
        if one.kind not in _UNSWEPT
    ]
    return {path: title for _, path, title in sorted(found, key=lambda one: one[0])}


def area_titles(chip: Chip) -> dict[str, str]:
    """The settings that can give up or take up area: the capacities of memories on the die, then the rest."""
    off_die = {part.name for part in chip.shared if part.off_die}
    found = {}
    for path, title in knob_titles(chip).items():
        owner, _, key = path.rpartition(".")
        if key in _AREA_SETTINGS and owner not in off_die:
            with contextlib.suppress(SandboxError):
                start_value(chip, path)
                found[path] = title
    return dict(sorted(found.items(), key=lambda item: _AREA_SETTINGS.index(item[0].rpartition(".")[2])))


def hardware_titles(chip: Chip) -> dict[str, str]:
    """What a search for the best design may move: settings that are paid for, and no assumptions."""
    paths = {"cores", "dies", "clock", "process", "power_limit"}
    for part in chip.core + chip.shared:
        paths |= {f"{part.name}.{key}" for key in (*part.size_settings, *part.growable, *part.alternatives)}
        paths |= {f"{part.name}.technology"} if part.kind == "dram" else set()
    return {path: title for path, title in knob_titles(chip).items() if path in paths}


def usually_moved(chip: Chip) -> list[str]:
    """The amounts of compute, of memory on the die, and of memory and links beside it."""
    parts = chip.core + chip.shared
    moved = [f"{part.name}.{key}" for part in parts for key in _USUALLY_MOVED.get(part.kind, ())]
    return ["cores", "clock", *moved]


def first_knob(chip: Chip, part: str | None, taken: Sequence[str]) -> str:
    """A setting to begin with: one of the selected part's, or else a size or a count."""
    own = [path for path in knob_titles(chip) if path.startswith(f"{part}.")]
    pads = [f"{one.name}.capacity" for one in chip.core if one.kind == "scratchpad"]
    units = [f"{one.name}.count" for one in chip.core if one.kind == "matrix_unit"]
    choices = [*own[:1], *pads, *units, "cores", "clock", *knob_titles(chip)]
    return next((path for path in choices if path not in taken), "cores")


def suggested_values(chip: Chip, works: Sequence[Workload], path: str, fine: bool = False) -> str:
    """Every choice, or a range around the present value, as a user would type it."""
    knob = knob_at(chip, works, path)
    about = knob.about
    if about.choices:
        return ", ".join(about.choices)
    if about.kind in ("flag", "bool"):
        return "false, true"
    if about.kind == "process":
        return "3 nm, 5 nm, 7 nm, 12 nm, 16 nm"
    now: Any
    if isinstance(about, Setting):
        now = chip.value(path)
        if now is None:
            number = values.magnitude(chip, resolve(chip), path) or (about.slider or (1, 1))[0]
            number = float(f"{number:.3g}")
            now = Rate(number) if about.kind == "rate" else Delay(number) if about.kind == "delay" else number
    else:
        now = next(work.params[knob.name] for work in works if knob.name in work.params)
    number = magnitude(now) or 1
    factors: Sequence[float] = (
        (0.5, 0.75, 1, 1.25, 1.5) if about.kind == "frequency" else (0.25, 0.5, 1, 2, 4)
    )
    if fine and not getattr(about, "power_of_two", False):
        factors = (
            (0.6, 0.8, 0.9, 1, 1.1, 1.2) if about.kind == "frequency" else (0.25, 0.5, 0.75, 1, 1.25, 1.5, 2)
        )
    elif about.kind == "size":
        factors = (0.125, *factors)
    elif knob.of_workload and knob.whole and number < 16:
        factors = [4**power / number for power in range(5)]
    elif about.kind == "count" and number <= 4 and not getattr(about, "power_of_two", False):
        factors = [count / number for count in (1, 2, 3, 4, 6, 8, 12, 16) if count <= 4 * number]
    texts = []
    for factor in factors:
        value = (
            max(round(number * factor), 1)
            if knob.whole
            else float(f"{number * factor:.{6 if factor == 1 else 3}g}")
        )
        with contextlib.suppress(SandboxError):
            texts.append(knob.text(resized(now, value)))
    return ", ".join(dict.fromkeys(texts))


def _joined(owner: str, label: str) -> str:
    return f"{owner} {in_sentence(label)}" if owner else label
