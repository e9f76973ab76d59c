"""Moves work under other ops, as far as they leave its resources free."""

from ..jit import lean
from ..records import Table
from .costs import CAUSES, FORMS, LAUNCH, LEFT, MOVED, WHOLE, Costs, OpCost, PartCost

_CAUSES = len(CAUSES)


class Slot:
    """An op's place in the schedule."""

    row: int  # of its costs
    repeats: float
    first: int  # the ops that its movable work may run under
    last: int
    most: float  # of that work; 0 if it has none
    is_beside: bool  # the cores have no part in it, so it is no host itself if it can move
    moved: float  # the share that did
    waiting_s: float  # of its time, in which the whole chip stands still


@lean
def add_parts(parts: Table[PartCost], more: Table[PartCost], share: float) -> None:
    for column in range(len(parts)):
        part, other = parts[column], more[column]
        part.read_bytes = max(part.read_bytes + share * other.read_bytes, 0.0)
        part.write_bytes = max(part.write_bytes + share * other.write_bytes, 0.0)
        part.asked_bytes += share * other.asked_bytes
        part.missed_bytes += share * other.missed_bytes
        part.busy_s = max(part.busy_s + share * other.busy_s, 0.0)
        part.held_s += share * other.held_s
        part.work_j = max(part.work_j + share * other.work_j, 0.0)
        part.bandwidth_s = max(part.bandwidth_s + share * other.bandwidth_s, 0.0)
        part.latency_s = max(part.latency_s + share * other.latency_s, 0.0)
        part.energy_j += share * other.energy_j
        part.cycles += share * other.cycles


@lean
def add_op(cost: OpCost, more: OpCost, share: float) -> None:
    cost.time_s += share * more.time_s
    cost.useful_s += share * more.useful_s
    cost.clocked_s += share * more.clocked_s
    cost.slack_s += share * more.slack_s
    for cause in range(_CAUSES):
        cost.loss_s[cause] += share * more.loss_s[cause]


@lean
def _room(host: OpCost, parts: Table[PartCost], moved: Table[PartCost]) -> float:
    """How many times the moved work fits in the time that the host leaves free on each part."""
    room, body_s = 1e30, host.time_s - host.loss_s[LAUNCH]
    for column in range(len(parts) - 1):
        if moved[column].held_s > 0.0:
            room = min(room, (body_s - parts[column].held_s) / moved[column].held_s)
    return max(room, 0.0)


@lean
def _move(slots: Table[Slot], index: int, costs: Costs, scheduled: Costs) -> None:
    slot = slots[index]
    row = slot.row * FORMS
    moved, before = costs.parts[row + MOVED], max(index - slot.first, 0)
    after = max(slot.last - index, 0)
    for turn in range(after + before):  # the later ops in order, then the earlier ones from the nearest
        host = index + 1 + turn if turn < after else index - 1 - (turn - after)
        other = slots[host]
        if slot.moved >= slot.most:
            break
        if other.is_beside and (slot.is_beside or (other.most and other.first < other.last)):
            continue
        runs = other.repeats / slot.repeats
        share = min(_room(scheduled.ops[host], scheduled.parts[host], moved) * runs, slot.most - slot.moved)
        add_parts(scheduled.parts[host], moved, share / runs)
        slot.moved += share
    add_op(scheduled.ops[index], scheduled.ops[index], -slot.moved)
    add_op(scheduled.ops[index], costs.ops[row + LEFT], slot.moved)
    add_parts(scheduled.parts[index], costs.parts[row + LEFT], slot.moved)
    add_parts(scheduled.parts[index], costs.parts[row + WHOLE], -slot.moved)


@lean
def overlap(slots: Table[Slot], costs: Costs, scheduled: Costs) -> None:
    """Each op begins whole. The cores' ops are settled first, since they host the rest."""
    for index in range(len(slots)):
        add_op(scheduled.ops[index], costs.ops[slots[index].row * FORMS + WHOLE], 1.0)
        add_parts(scheduled.parts[index], costs.parts[slots[index].row * FORMS + WHOLE], 1.0)
    for beside in range(2):
        for index in range(len(slots)):
            slot = slots[index]
            if slot.is_beside == beside and slot.most:
                _move(slots, index, costs, scheduled)
