"""Puts a plan's ops on the chip's resources, and holds the run to the power limit.

The cores take their ops in order. Work that needs no core (a SparseCore's gather, an exchange, the fetch of
weights) runs under the ops that its dependencies allow. The host and a pipeline's bubble add waits.
"""

from typing import NamedTuple

import numpy as np

from ..chip.hardware import Core
from ..compiler.dependencies import Window
from ..compiler.lifetimes import Position
from ..compiler.placement import Allowance
from ..compiler.plan import Plan
from ..compiler.tiling.records import ATTENTION, COLLECTIVE, A, B, Task
from ..jit import kernel, lean
from ..records import Floats, Ints, Table, grid, table_of, words, zeros
from ..units import show_power, show_share, show_time
from .costs import BUBBLE, FORMS, LAUNCH, LEFT, MOVED, RECOMPUTE, SOFTWARE, Costs, OpCost, PartCost
from .overlap import Slot, add_op, add_parts, overlap
from .power import Power, Tariff, hold_power, price_op

_NOTICEABLE_BURST = 1.02  # of the power limit


class Schedule(NamedTuple):
    """A row for each op, over the time that the cores spend on it. It has the work that ran under it."""

    ops: Table[OpCost]
    parts: Table[Table[PartCost]]
    slots: Table[Slot]
    total: Costs  # one row, with every repeat
    by_kind: Floats  # the ops' time, without waits, and their products; by the kind of `Task`
    power: Power
    warnings: list[str]


class Order(NamedTuple):
    """What the scheduler takes from a plan."""

    tasks: Table[Table[Task]]
    rows: Ints
    positions: Table[Position]
    allowances: Table[Allowance]
    windows: Table[Window]


class Sheet(NamedTuple):
    """What it fills in. `scheduled` has a last row for the total."""

    slots: Table[Slot]
    scheduled: Costs
    by_kind: Floats
    power: Table[Power]
    room: Floats


def schedule(plan: Plan, costs: Costs) -> Schedule:
    machine, count = plan.machine, len(plan.rows)
    on_path, tariffs = [level.part for level in machine.path.levels], []
    for column, (part, figures) in enumerate(
        zip(machine.parts, machine.physical.parts.values(), strict=True)
    ):
        tariffs.append(
            Tariff(figures.read_j_per_byte, figures.write_j_per_byte, not part.off_die, column in on_path)
        )
    ops, parts = scheduled = Costs(zeros(OpCost, count + 1), grid(PartCost, count + 1, len(tariffs) + 1))
    order = Order(
        plan.tasks, plan.rows, plan.program.tensors.positions, plan.placement.allowances, plan.windows
    )
    sheet = Sheet(
        zeros(Slot, count), scheduled, np.zeros((2, COLLECTIVE + 1)), zeros(Power, 1), np.empty((2, count))
    )
    _schedule(machine.hardware.cores, table_of(Tariff, tariffs), order, _slowed(plan, costs), sheet)
    power, total = Power(*words(sheet.power)[0].tolist()), Costs(ops[-1:], parts[-1:])
    warnings = _burst_warnings(power, machine.cores[0].limit_w)
    return Schedule(ops[:-1], parts[:-1], sheet.slots, total, sheet.by_kind, power, warnings)


def _slowed(plan: Plan, costs: Costs) -> Costs:
    """The costs under a software stack whose kernels are not the best."""
    graph, core = plan.graph, plan.machine.cores[0]
    if set(graph.slowdowns) == {1.0} and not graph.attention_traffic:
        return costs
    kinds = plan.tasks["kind"][:, 0]
    ops, parts = costs.ops.copy(), costs.parts.copy()
    working_s = ops["time_s"] - ops["loss_s"][:, LAUNCH]
    staged_bytes = 2 * plan.tasks["useful_macs"][:, 0] * graph.attention_traffic * (kinds == ATTENTION)
    least_s = np.repeat(staged_bytes / (core.stage_bytes_per_s * core.cores), FORMS)
    factors = np.repeat(np.array(graph.slowdowns)[kinds], FORMS)
    factors = np.maximum(factors, np.divide(least_s, working_s, out=np.zeros(len(ops)), where=working_s > 0))
    ops["time_s"][:] += working_s * (factors - 1.0)
    ops["loss_s"][:, SOFTWARE] += working_s * (factors - 1.0)
    ops["clocked_s"][:] *= factors
    parts["held_s"][:] *= factors[:, None]
    return Costs(ops, parts)


def _burst_warnings(power: Power, limit_w: float) -> list[str]:
    if power.mean_w < _NOTICEABLE_BURST * limit_w or power.sustained_s <= power.time_s:
        return []
    return [
        f"This is a burst: it draws {show_power(power.mean_w)} and ends before the power limit takes hold. "
        f"Sustained at {show_power(limit_w)}, the clock falls to {show_share(power.sustained_clock_share)} "
        f"and a pass takes {show_time(power.sustained_s)}."
    ]


@lean
def _open_slots(order: Order, costs: Costs, slots: Table[Slot]) -> None:
    for op in range(len(slots)):
        slot = slots[op]
        slot.row, slot.repeats = order.rows[op], order.positions[op].repeats
        slot.first, slot.last = order.allowances[op].prefetch_from, op
        slot.most = costs.ops[slot.row * FORMS + LEFT].time_s > 0.0
    for window in order.windows:
        slot = slots[window.op]
        slot.is_beside = costs.ops[slot.row * FORMS + MOVED].time_s > 0.0
        slot.first, slot.last, slot.most = window.first, window.last, window.most * slot.is_beside


@lean
def _wait(slot: Slot, cost: OpCost, cause: int, waiting_s: float) -> None:
    slot.waiting_s += waiting_s
    cost.time_s += waiting_s
    cost.loss_s[cause] += waiting_s


@lean
def _wait_for_host(block: Position, slots: Table[Slot], ops: Table[OpCost]) -> None:
    """A block waits for the host's own work, and for as long as the host takes to issue it."""
    unhidden_s = block.issue_s
    for op in range(block.first, block.last + 1):
        unhidden_s -= ops[op].time_s
    for op in range(block.first, block.last + 1):
        _wait(
            slots[op],
            ops[op],
            SOFTWARE,
            (block.host_s + max(unhidden_s, 0.0)) / (block.last + 1 - block.first),
        )


@lean
def _recompute(cost: OpCost, parts: Table[PartCost]) -> None:
    """It is lost whole."""
    for part in parts:
        part.bandwidth_s = part.latency_s = 0.0
    for cause in range(len(cost.loss_s)):
        cost.loss_s[cause] = cost.time_s * (cause == RECOMPUTE)


@kernel
def _schedule(cores: Table[Core], tariffs: Table[Tariff], order: Order, costs: Costs, sheet: Sheet) -> None:
    slots, (ops, parts) = sheet.slots, sheet.scheduled
    _open_slots(order, costs, slots)
    overlap(slots, costs, sheet.scheduled)
    for op in range(len(slots)):
        task = order.tasks[slots[op].row][0]
        price_op(cores[0], tariffs, ops[op], parts[op], task.local[A] + task.local[B] > 0.0)
        if op == order.positions[op].last:
            _wait_for_host(order.positions[op], slots, ops)
    hold_power(cores[0], tariffs, slots, sheet.scheduled, sheet.room, sheet.power[0])
    for op in range(len(slots)):
        slot, block, task = slots[op], order.positions[op], order.tasks[slots[op].row][0]
        if block.recomputed:
            _recompute(ops[op], parts[op])
        _wait(slot, ops[op], BUBBLE, block.bubble * ops[op].time_s)  # in proportion to a stage's work
        add_op(ops[-1], ops[op], slot.repeats)
        add_parts(parts[-1], parts[op], slot.repeats)
        sheet.by_kind[0, task.kind] += slot.repeats * (ops[op].time_s - slot.waiting_s)
        sheet.by_kind[1, task.kind] += slot.repeats * task.useful_macs
