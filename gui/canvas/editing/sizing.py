"""What a block's width and its resize handle stand for."""

import math

from ....core import units
from ....core.chip.chip import Chip
from ....core.chip.parts import MatrixUnit, Part
from ....core.chip.settings import setting_of
from ....core.units import Rate
from ...widgets.ladder import ladder, nearest


def size_settings(part: Part) -> tuple[str, ...]:
    return part.size_settings


def size_share(part: Part) -> float:
    """Where a part's size lies in its kind's usual range, from 0 to 1 on a logarithmic scale."""
    name = size_settings(part)[0]
    value = getattr(part, name)
    if isinstance(value, Rate):
        return 0.5
    low, high = setting_of(type(part), name).slider or (1, 2)
    return min(max(math.log(value / low) / math.log(high / low), 0.0), 1.0)


def resized(chip: Chip, name: str, factor: float) -> Chip:
    """The chip with a part about `factor` times the size, rounded and kept within the setting's limits."""
    part = chip.part(name)
    if abs(math.log2(factor)) < 0.1:
        return chip
    values: dict[str, object] = {}
    for key in size_settings(part):
        setting, value = setting_of(type(part), key), getattr(part, key)
        low, high = setting.limits or (1, 2**40)
        if isinstance(value, Rate):
            rungs = ladder(setting, *((1, 2**20) if value.per_clock else (low, high)), binary=value.per_clock)
            values[f"{name}.{key}"] = Rate(rungs[nearest(rungs, value.value * factor)], value.per_clock)
        else:
            rungs = ladder(setting, low, high)
            values[f"{name}.{key}"] = rungs[nearest(rungs, value * factor)]
    return chip.with_values(values)


def size_text(part: Part) -> str:
    if isinstance(part, MatrixUnit):
        return f"{part.rows} × {part.cols}"
    setting = setting_of(type(part), size_settings(part)[0])
    value = getattr(part, setting.name)
    if setting.kind == "count":
        return f"{value} {setting.label.lower()}"
    return units.show_size(value) if setting.kind == "size" else setting.format(value)
