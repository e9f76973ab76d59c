"""The round values that a slider or a resize handle steps through."""

import math

from ...core.chip.settings import Setting

_BINARY = (1, 1.25, 1.5, 1.75)
_DECIMAL = (1, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.8, 2, 2.2, 2.5, 2.8, 3, 3.3, 3.6, 4, 4.5, 5, 5.5, 6, 7, 8, 9)
_PROCESS_NODES_NM = (2, 3, 4, 5, 6, 7, 10, 12, 14, 16, 22, 28)


def ladder(setting: Setting, low: float, high: float, binary: bool = False) -> list[float]:
    """Round values from `low` to `high`, about evenly spaced on a logarithmic scale."""
    rungs: list[float]
    if setting.kind == "process":
        rungs = list(_PROCESS_NODES_NM)
    elif binary or setting.kind in ("size", "count"):
        powers = range(math.floor(math.log2(low)), math.ceil(math.log2(high)) + 1)
        rungs = [step * 2**power for power in powers for step in ((1,) if setting.power_of_two else _BINARY)]
        if setting.kind in ("size", "count"):
            rungs = sorted({int(rung) for rung in rungs})
    elif high / low <= 4:
        rungs = sorted({float(f"{low * (high / low) ** (step / 60):.2g}") for step in range(61)})
    else:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        rungs = [float(f"{step}e{power}") for power in powers for step in _DECIMAL]
    return [rung for rung in rungs if low <= rung <= high] or [low]


def nearest(rungs: list[float], value: float) -> int:
    """The index of the rung closest to `value`."""
    if value <= 0:
        return 0
    return min(range(len(rungs)), key=lambda index: abs(math.log(rungs[index] / value)))
