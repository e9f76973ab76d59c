"""The one rule that holds a chip to its power limit. It ranks tilings, and sets the clock of a whole run."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...chip.hardware import CLOCK_SHARES, Core
from ...jit import lean

BURST_HEADROOM = 0.5  # of the limit, that a run too short for the controller to react may add
LEAST_SPARE = 0.02  # of the limit, left for work when idling alone would take it all
_REFINEMENTS = 3


class Load(NamedTuple):
    """Work at the full clock. Main memory and links have supplies and clocks of their own."""

    time_s: float
    on_die_j: float
    off_die_j: float
    clocked_s: Sequence[float]  # for each op, the time that follows the clock
    slack_s: Sequence[float]  # and how much longer it waits for main memory anyway


class Throttle(NamedTuple):
    clock_share: float
    energy_factor: float  # of on-die work
    idle_w: float
    time_s: float
    pauses: float  # seconds for each second of work, if the slowest clock is not slow enough


@lean
def burst_limit_w(core: Core, time_s: float) -> float:
    headroom = BURST_HEADROOM * math.exp(-time_s / core.burst_s) if core.burst_s else 0.0
    return core.limit_w * (1.0 + headroom)


@lean
def _at_clock(core: Core, load: Load, point: int, along: float) -> tuple[Throttle, float]:
    """The run, and its power, at a clock so far along from one point of the voltage curve to the next."""
    share = CLOCK_SHARES[point] + along * (CLOCK_SHARES[point + 1] - CLOCK_SHARES[point])
    factor = core.energy_factors[point] + along * (
        core.energy_factors[point + 1] - core.energy_factors[point]
    )
    idle_w = core.idle_w[point] + along * (core.idle_w[point + 1] - core.idle_w[point])
    time_s = load.time_s
    for op in range(len(load.clocked_s)):
        time_s += max(load.clocked_s[op] * (1.0 / share - 1.0) - load.slack_s[op], 0.0)
    return Throttle(share, factor, idle_w, time_s, 0.0), idle_w + (
        load.on_die_j * factor + load.off_die_j
    ) / time_s


@lean
def throttle(core: Core, load: Load, limit_w: float) -> Throttle:
    """Clock and voltage fall until the mean power is within the limit."""
    state = Throttle(1.0, 1.0, core.idle_w[0], load.time_s, 0.0)
    power_w = state.idle_w + (load.on_die_j + load.off_die_j) / load.time_s
    if power_w <= limit_w:
        return state
    for point in range(len(CLOCK_SHARES) - 1):
        fast, fast_w = 0.0, power_w
        state, power_w = _at_clock(core, load, point, 1.0)
        if power_w <= limit_w:
            slow, slow_w = 1.0, power_w
            for _ in range(_REFINEMENTS):  # false position
                along = fast + (slow - fast) * (fast_w - limit_w) / (fast_w - slow_w)
                state, power_w = _at_clock(core, load, point, along)
                if power_w > limit_w:
                    fast, fast_w = along, power_w
                else:
                    slow, slow_w = along, power_w
            break
    spare_w = max(limit_w - state.idle_w, LEAST_SPARE * limit_w)
    pauses = max((power_w - state.idle_w) / spare_w - 1.0, 0.0)
    return Throttle(
        state.clock_share, state.energy_factor, state.idle_w, state.time_s * (1.0 + pauses), pauses
    )
