"""How a chart's axis maps values to places, and where its ticks fall. No Qt."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...results.result import Floats

Ticks = Sequence[tuple[float, str]]


@dataclass(frozen=True)
class Scale:
    """`low` is at place 0 and `high` at place 1."""

    low: float = 0.0
    high: float = 1.0
    show: Callable[[float], str] = "{:g}".format
    log: bool = False
    marks: Ticks | None = None  # given ticks, in place of round numbers

    def place(self, values: ArrayLike) -> Floats:
        numbers = np.asarray(values, dtype=np.float64)
        if self.log:
            return np.log(np.maximum(numbers, 1e-300) / self.low) / math.log(self.high / self.low)
        return (numbers - self.low) / (self.high - self.low)

    def value(self, place: float) -> float:
        if self.log:
            return float(self.low * (self.high / self.low) ** place)
        return self.low + place * (self.high - self.low)

    def ticks(self, first: float, last: float, most: int) -> Ticks:
        """At most about `most` ticks between two places, as (place, text)."""
        low, high = sorted((self.value(first), self.value(last)))
        if self.marks is None:
            values = _powers(low, high, most) if self.log and high > 4 * low else _steps(low, high, most)
            marks = [(value, self.show(value) if value else "0") for value in values]
            if most > 1 and len({text for _, text in marks}) < len(marks):  # finer than the digits shown
                return self.ticks(first, last, most * 2 // 3)
        else:
            marks = [mark for mark in self.marks if low <= mark[0] <= high]
            marks = marks[:: math.ceil(len(marks) / most) or 1]
        return [(float(self.place(value)), text) for value, text in marks]


def _steps(low: float, high: float, most: int) -> list[float]:
    least = (high - low) / most
    power = 10.0 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)
    return [count * step for count in range(math.ceil(low / step - 1e-9), int(high / step + 1e-9) + 1)]


def _powers(low: float, high: float, most: int) -> list[float]:
    exponents = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        values = [factor * 10.0**exponent for exponent in exponents for factor in factors]
        values = [value for value in values if low * 0.999 <= value <= high * 1.001]
        if len(values) <= most:
            break
    return values[:: math.ceil(len(values) / most) or 1]


def around(values: Iterable[float], show: Callable[[float], str], margin: float = 0.1) -> Scale:
    """Holds `values` with room at each end. It is logarithmic if they span a wide range."""
    known = [value for value in values if math.isfinite(value)]
    if not known:
        return Scale(marks=())
    low, high = min(known), max(known)
    if low > 0 and high > 12 * low:
        room = (high / low) ** margin
        return Scale(low / room, high * room, show, log=True)
    room = max((high - low) * margin, 0.02 * abs(high)) or 1.0
    return Scale(low - room, high + room, show)
