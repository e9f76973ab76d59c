"""Prices the counters in joules, and holds the run to the chip's power limit."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..chip.costs import energy_factor, idle_factor
from ..compiler.heat import BURST_HEADROOM
from ..compiler.machine import Machine
from ..compiler.program import Program
from ..compiler.records import Table
from ..compiler.tasks import Tasks
from .ledger import BUSY, ENERGY, LANE_OPS, READ, THROTTLING, WRITTEN, Ledger

SLOWEST_CLOCK = 0.25  # of the nominal one; below it, the chip pauses instead
_TOLERANCE = 1e-4


@dataclass(frozen=True, slots=True)
class Power:
    idle_w: float
    clock_share: float  # 1 unless the chip throttles
    busy_cycles: Table  # of each part, over the whole run


def apply_power(machine: Machine, program: Program, tasks: Tasks, ledger: Ledger) -> Power:
    chip, physical, totals, parts = machine.chip, machine.physical, ledger.totals, ledger.parts
    figures = [physical.parts[part.name] for part in machine.parts]
    prices = np.array([(each.read_j_per_byte, each.write_j_per_byte, each.op_j) for each in figures]).T
    energy_j = parts[:, ENERGY, :-1]
    energy_j[:] = (parts[:, (READ, WRITTEN, LANE_OPS), :-1] * prices).sum(axis=1)
    energy_j[:, machine.core["matrix_part"][0]] += totals["macs"] * tasks.table["mac_j"]
    if (vector := machine.core["vector_part"][0]) >= 0:
        energy_j[:, vector] += totals["exp_ops"] * figures[vector].exp_j
    busy_s = parts[:, BUSY, :-1]
    np.minimum(busy_s, totals["time_s"][:, None], out=busy_s)
    busy_cycles = program.repeats @ busy_s * chip.clock

    limit_w, idle_w = chip.power_limit, physical.idle_power_w
    part_j, time_s = program.repeats @ energy_j, program.repeats @ totals["time_s"]
    if limit_w is not None and (burst_s := chip.calibration.burst.at(chip.clock)):
        limit_w *= 1.0 + BURST_HEADROOM * math.exp(-time_s / burst_s)
    if limit_w is None or part_j.sum() / time_s + idle_w <= limit_w:
        return Power(idle_w, 1.0, busy_cycles)

    on_die = np.array([not part.off_die for part in machine.parts])
    on_die_j, off_die_j = float(part_j[on_die].sum()), float(part_j[~on_die].sum())
    clocked_s, slack_s = totals["clocked_s"].copy(), totals["slack_s"].copy()

    def added_s(share: float) -> Table:
        """Time that an op spent waiting for main memory absorbs some of a slower clock."""
        return np.maximum(clocked_s * (1.0 / share - 1.0) - slack_s, 0.0)

    def excess_w(share: float) -> float:
        work_w = (on_die_j * energy_factor(chip, share) + off_die_j) / (
            time_s + program.repeats @ added_s(share)
        )
        return work_w + idle_w * idle_factor(chip, physical, share) - limit_w

    share = _highest_clock(excess_w)
    throttled_s, over_w = added_s(share), excess_w(share)
    idle_w *= idle_factor(chip, physical, share)
    if over_w > 0.0 and limit_w > idle_w:
        throttled_s += (totals["time_s"] + throttled_s) * over_w / (limit_w - idle_w)
    totals["time_s"] += throttled_s
    totals["loss_s"][:, THROTTLING] = throttled_s
    energy_j[:, on_die] *= energy_factor(chip, share)
    busy_s[:, on_die] = np.minimum(busy_s[:, on_die] / share, totals["time_s"][:, None])
    return Power(idle_w, share, busy_cycles)


def _highest_clock(excess_w: Callable[[float], float]) -> float:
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
