"""Holds a run to the chip's power limit, by lowering the clock and with it the voltage."""

from collections.abc import Callable

import numpy as np

from ..compiler.records import Table

SLOWEST_CLOCK = 0.25  # of the nominal one; below it, the chip pauses instead
_TOLERANCE = 1e-4


def added_seconds(totals: Table, clock_share: float) -> Table:
    """Each op's extra time at a lower clock. Time that it spent waiting for main memory absorbs some."""
    return np.maximum(totals["clocked_s"] * (1.0 / clock_share - 1.0) - totals["slack_s"], 0.0)


def settle_clock(excess_w: Callable[[float], float]) -> float:
    """The highest share of the clock at which `excess_w`, which rises with it, is not above zero."""
    low, high = SLOWEST_CLOCK, 1.0
    low_w, high_w = excess_w(low), excess_w(high)
    if low_w >= 0.0:
        return low
    scale_w, side = high_w - low_w, 0
    # False position, with the Illinois rule to keep both ends moving.
    while high - low > _TOLERANCE:
        middle = (low * high_w - high * low_w) / (high_w - low_w)
        middle_w = excess_w(middle)
        if middle_w > 0.0:
            high, high_w, low_w, side = middle, middle_w, low_w / 2 if side > 0 else low_w, 1
        elif middle_w > -_TOLERANCE * scale_w:
            return middle
        else:
            low, low_w, high_w, side = middle, middle_w, high_w / 2 if side < 0 else high_w, -1
    return low
