"""Holds a chip's area by solving for one of its settings."""

from collections.abc import Sequence
from typing import Any

from ...chip.chip import Chip, setting_at
from ...chip.costs import resolve
from ...errors import SandboxError
from ...units import Rate, show_area
from .axes import magnitude, resized

_PRECISION = 1e-3  # of the setting, where it is not a small whole number
_SLACK = 1 + 1e-9


def start_value(chip: Chip, path: str) -> Any:
    """The value to solve from. Refuses a setting that is not a quantity."""
    setting, value = setting_at(chip, path), chip.value(path)
    if setting.kind not in ("count", "size", "rate", "number") or setting.power_of_two:
        raise SandboxError(f"{path} cannot hold the area; name a count, a capacity or a bandwidth")
    if value is None and setting.slider:
        return setting.parse(Rate(setting.slider[0]) if setting.kind == "rate" else setting.slider[0])
    return value or 1.0


def with_area(chip: Chip, path: str, area_mm2: float, linked: Sequence[str] = ()) -> Chip:
    """`chip` with the largest value at `path`, and at the `linked` paths, that keeps within the area."""
    start, kind = start_value(chip, path), setting_at(chip, path).kind
    whole = kind in ("count", "size")
    grain = 1024 if kind == "size" and start >= 1024 else 1

    def snapped(number: float) -> float:
        return max(round(number / grain), 1) * grain if whole else float(f"{number:.4g}")

    def changed(number: float) -> Chip:
        return chip.with_values(dict.fromkeys((path, *linked), resized(start, number)))

    def area_at(number: float) -> float | None:
        try:
            return resolve(changed(number)).area_mm2
        except SandboxError:
            return None

    def fits(number: float) -> bool:
        area = area_at(number)
        # Refused values lie at the ends: below the start they are too small, and above it too large.
        return number < begin if area is None else area <= area_mm2 * _SLACK

    begin = low = high = magnitude(start) or 1.0
    resolve(changed(begin))
    if fits(begin):
        while fits(high := snapped(low * 2)):
            low = high
    else:
        while (low := snapped(high / 2)) < high and not fits(low):
            high = low
    while high - low > _PRECISION * low and low < (middle := snapped((low + high) / 2)) < high:
        low, high = (middle, high) if fits(middle) else (low, middle)

    reached = area_at(low)
    if reached is None or reached > area_mm2 * _SLACK:
        raise SandboxError(f"Even with the least {path}, the chip is larger than {show_area(area_mm2)}")
    if area_at(high) is None and reached < 0.99 * area_mm2:
        raise SandboxError(f"Even with the most {path}, the chip is smaller than {show_area(area_mm2)}")
    return changed(low)
