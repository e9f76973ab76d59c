"""Ways out for a design that cannot be built, or cannot hold its model."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...chip.chip import Chip, setting_at
from ...chip.costs import resolve
from ...chip.package.description import Limit
from ...chip.parts import Dram
from ...chip.rules import main_memory, why_not
from ...errors import SandboxError
from ...units import Rate, show_size
from ...workload.workload import Workload
from .edit import Edit, scaled, setting_edit

if TYPE_CHECKING:
    from ...results.result import Result

_MARGINS = (1.01, 1.1, 1.25, 1.5, 2, 3, 5)  # past the ratio by which a limit is broken
_MOST_STEPS = 4


def remedies(chip: Chip, work: Workload, result: "Result") -> Iterator[list[Edit]]:
    """Each list runs from the mildest edit to the boldest."""
    if not result.buildable:
        yield from ([edit] for edit in _repairs(chip, _MOST_STEPS))
    if result.fits_memory:
        return
    main, chips = main_memory(chip), result.chips
    doublings = max((-(-result.chips_needed // chips) - 1).bit_length(), 1)
    yield [setting_edit(chip, f"{main.name}.capacity", main.capacity << doublings)]
    if isinstance(main, Dram) and why_not(chip, "dram", "shared") is None:
        yield from _second_tiers(chip, main, ((1 << doublings) - 1) * main.capacity)
    if "chips" in work.params and result.chips_needed:
        best = {"split": "best"} if "split" in work.params else {}
        label = f"Chips: {chips} → {result.chips_needed}" + ", split as suits them" * bool(best)
        yield [Edit(label, "workload", params={"chips": result.chips_needed} | best)]


def _second_tiers(chip: Chip, main: Dram, capacity: int) -> Iterator[list[Edit]]:
    name = next(part.name for part in chip.with_part("dram").shared if part not in chip.shared)
    for technology in ("lpddr5", "ddr5"):
        label = f"Add {show_size(capacity)} of {technology.upper()} behind {main.name}"
        values = {f"{name}.technology": technology, f"{name}.capacity": capacity}
        yield [Edit(label, "chip", name, values, added=("dram", "shared"))]


def _repairs(chip: Chip, steps: int) -> Iterator[Edit]:
    """Each way to meet the first broken limit, followed by the first way to meet each of the others."""
    for edit in _reliefs(chip, resolve(chip).package.broken[0]):
        mended = chip.with_values(edit.values)
        if resolve(mended).buildable:
            yield edit
        elif steps > 1 and (rest := next(_repairs(mended, steps - 1), None)):
            yield Edit(f"{edit.label}; {rest.label}", "chip", edit.part, {**edit.values, **rest.values})


def _reliefs(chip: Chip, limit: Limit) -> Iterator[Edit]:
    """For each setting that bears on the limit, the least move that meets it."""
    for path, move in limit.relief:
        old = chip.value(path)
        if old is None:
            old = {"power_limit": limit.used, "die_to_die": Rate(resolve(chip).die_port_bytes_per_s)}.get(
                path
            )
        if move == "reset":
            values = [setting_at(chip, path).default]
        else:
            ratios = (limit.used / limit.allowed * margin for margin in _MARGINS if old is not None)
            values = [scaled(chip, path, old, ratio if move == "raise" else 1 / ratio) for ratio in ratios]
        for value in values:
            try:
                broken = resolve(chip.with_values({path: value})).package.broken
            except SandboxError:
                continue
            if all(other.relief != limit.relief for other in broken):
                yield setting_edit(chip, path, value)
                break
