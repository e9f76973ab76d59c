"""Puts a plan's ops on the chip's resources, and holds the run to the power limit.

The cores take their ops in order. Work that needs no core (a SparseCore's gather, an exchange, the fetch of
weights) runs under the ops that its dependencies allow. The host and a pipeline's bubble add waits.
"""

from dataclasses import dataclass

import numpy as np

from ..compiler.plan import Plan
from ..compiler.tiling.records import ATTENTION
from ..compiler.tiling.throttling import Load, Throttle
from ..records import Floats, Table, zeros
from ..units import show_power, show_share, show_time
from .costs import (
    BUBBLE,
    FORMS,
    LAUNCH,
    LEFT,
    MOVED,
    RECOMPUTE,
    SOFTWARE,
    THROTTLING,
    Costs,
    OpCost,
    PartCost,
)
from .overlap import Slot, hold_power, overlap

_NOTICEABLE_BURST = 1.02  # of the power limit


@dataclass(frozen=True, slots=True)
class Schedule:
    """A row for each op, over the time that the cores spend on it. It has the work that ran under it."""

    ops: Table[OpCost]
    parts: Table[Table[PartCost]]
    moved: Floats  # the share of each op's movable work that ran under others
    waiting_s: Floats  # of each op's time, in which the whole chip stands still
    energy_j: Floats  # ops x parts, without idle power
    busy_cycles: Floats  # of each part, over the whole run
    throttle: Throttle
    sustained: Throttle  # if the run went on for long
    sustained_power_w: float
    warnings: list[str]


def schedule(plan: Plan, costs: Costs) -> Schedule:
    costs = _slowed(plan, costs)
    slots = _slots(plan, costs)
    scheduled = Costs(costs.ops[plan.rows * FORMS], costs.parts[plan.rows * FORMS])
    if slots["most"].any():
        overlap(slots, costs, scheduled)
    ops, parts = scheduled
    busy_s = np.minimum(parts["busy_s"][:, :-1], ops["time_s"][:, None])
    busy_cycles = plan.program.repeats @ busy_s * plan.machine.chip.clock
    waiting_s = _wait_for_host(plan, ops)

    figures = [plan.machine.figures(part) for part in plan.machine.parts]
    energy_j = parts["work_j"][:, :-1] + parts["read_bytes"][:, :-1] * [
        each.read_j_per_byte for each in figures
    ]
    energy_j += parts["write_bytes"][:, :-1] * [each.write_j_per_byte for each in figures]
    _charge_trips_between_cores(plan, parts, energy_j)
    on_die = np.array([not part.off_die for part in plan.machine.parts])
    load = _load(plan, ops, plan.program.repeats @ energy_j, on_die)
    throttle, sustained = hold_power(plan.machine.hardware.cores, load)
    if throttle.clock_share < 1.0:
        added_s = np.maximum(ops["clocked_s"] * (1.0 / throttle.clock_share - 1.0) - ops["slack_s"], 0.0)
        added_s += (ops["time_s"] + added_s) * throttle.pauses
        _add_loss(ops, THROTTLING, added_s)
        energy_j[:, on_die] *= throttle.energy_factor
        busy_s[:, on_die] = np.minimum(busy_s[:, on_die] / throttle.clock_share, ops["time_s"][:, None])
    parts["busy_s"][:, :-1] = busy_s
    waiting_s += _charge_blocks(plan, scheduled)
    return Schedule(
        ops, parts, slots["moved"], waiting_s, energy_j, busy_cycles, throttle, sustained,
        _power_w(load, sustained), _burst_warnings(plan, load, throttle, sustained),
    )  # fmt: skip


def _charge_trips_between_cores(plan: Plan, parts: Table[Table[PartCost]], energy_j: Floats) -> None:
    """An operand that lives in the cores' scratchpads crosses the fabric to the other cores that need it.

    A shared memory's energy includes the trip, so this is for what the copy engine moves beyond its traffic.
    """
    machine, core = plan.machine, plan.machine.cores[0]
    if core.cores == 1 or not machine.copy_engine or not plan.tasks["local"].any():
        return
    shared = [level.part for level in machine.path.levels]
    served_bytes = (parts["read_bytes"][:, shared] + parts["write_bytes"][:, shared]).sum(axis=1)
    beyond_bytes = np.maximum(parts["read_bytes"][:, core.copy_part] - served_bytes, 0.0)
    in_cores = plan.tasks["local"][plan.rows, 0, :2].any(axis=1)
    energy_j[:, core.copy_part] += in_cores * beyond_bytes * machine.physical.core_to_core_j_per_byte


def _add_loss(ops: Table[OpCost], cause: int, added_s: Floats) -> None:
    ops["time_s"][:] += added_s
    ops["loss_s"][:, cause] += added_s


def _slowed(plan: Plan, costs: Costs) -> Costs:
    """The costs under a software stack whose kernels are not the best."""
    graph, core, kinds = plan.graph, plan.machine.cores[0], plan.tasks["kind"][:, 0]
    if set(graph.slowdowns) == {1.0} and not graph.attention_traffic:
        return costs
    ops, parts = costs.ops.copy(), costs.parts.copy()
    working_s = ops["time_s"] - ops["loss_s"][:, LAUNCH]
    staged_bytes = 2 * plan.tasks["useful_macs"][:, 0] * graph.attention_traffic * (kinds == ATTENTION)
    least_s = np.repeat(staged_bytes / (core.stage_bytes_per_s * core.cores), FORMS)
    factors = np.repeat(np.array(graph.slowdowns)[kinds], FORMS)
    factors = np.maximum(factors, np.divide(least_s, working_s, out=np.zeros(len(ops)), where=working_s > 0))
    _add_loss(ops, SOFTWARE, working_s * (factors - 1.0))
    ops["clocked_s"][:] *= factors
    parts["held_s"][:] *= factors[:, None]
    return Costs(ops, parts)


def _slots(plan: Plan, costs: Costs) -> Table[Slot]:
    slots = zeros(Slot, len(plan.rows))
    slots["row"], slots["repeats"] = plan.rows, plan.program.repeats
    slots["first"], slots["last"] = plan.placement.prefetch_from, np.arange(len(slots))
    slots["most"] = costs.ops["time_s"][plan.rows * FORMS + LEFT] > 0.0
    for index, window in plan.windows.items():
        slot = slots[index]
        slot.is_beside = costs.ops[slot.row * FORMS + MOVED].time_s > 0.0
        slot.first, slot.last, slot.most = window.first, window.last, window.most * slot.is_beside
    return slots


def _wait_for_host(plan: Plan, ops: Table[OpCost]) -> Floats:
    """A block waits for the host's own work, and for as long as the host takes to issue it."""
    blocks, numbers = plan.graph.blocks, plan.program.blocks
    if not any(block.host_s or block.issue_s for block in blocks):
        return np.zeros(len(ops))
    host_s, issue_s = np.array([(block.host_s, block.issue_s) for block in blocks]).T
    wait_s = host_s + np.maximum(issue_s - np.bincount(numbers, ops["time_s"], len(blocks)), 0.0)
    each_s = wait_s[numbers] / np.bincount(numbers)[numbers]
    _add_loss(ops, SOFTWARE, each_s)
    return each_s


def _load(plan: Plan, ops: Table[OpCost], part_j: Floats, on_die: np.ndarray) -> Load:
    repeats, on_die_j = plan.program.repeats, float(part_j @ on_die)
    time_s, off_die_j = float(repeats @ ops["time_s"]), float(part_j.sum()) - on_die_j
    return Load(time_s, on_die_j, off_die_j, repeats * ops["clocked_s"], repeats * ops["slack_s"])


def _power_w(load: Load, throttle: Throttle) -> float:
    return throttle.idle_w + (load.on_die_j * throttle.energy_factor + load.off_die_j) / throttle.time_s


def _burst_warnings(plan: Plan, load: Load, throttle: Throttle, sustained: Throttle) -> list[str]:
    power_w, limit_w = _power_w(load, throttle), plan.machine.cores[0].limit_w
    if power_w < _NOTICEABLE_BURST * limit_w or sustained.time_s <= throttle.time_s:
        return []
    return [
        f"This is a burst: it draws {show_power(power_w)} and ends before the power limit takes hold. "
        f"Sustained at {show_power(limit_w)}, the clock falls to {show_share(sustained.clock_share)} and a "
        f"pass takes {show_time(sustained.time_s)}."
    ]


def _charge_blocks(plan: Plan, scheduled: Costs) -> Floats | float:
    """Recomputing is lost whole. Returns a pipeline's idle time, which is in proportion to its work."""
    blocks, (ops, parts) = plan.graph.blocks, scheduled
    if any(block.recomputed for block in blocks):
        again = np.array([block.recomputed for block in blocks])[plan.program.blocks]
        ops["loss_s"][again] = parts["bandwidth_s"][again] = parts["latency_s"][again] = 0.0
        ops["loss_s"][again, RECOMPUTE] = ops["time_s"][again]
    if not any(block.bubble for block in blocks):
        return 0.0
    idle_s = np.array([block.bubble for block in blocks])[plan.program.blocks] * ops["time_s"]
    _add_loss(ops, BUBBLE, idle_s)
    return idle_s
