"""The scheduler's kernels: work moves under other ops as far as they leave its resources free."""

from ..compiler.tiling.hardware import Core
from ..compiler.tiling.throttling import Load, Throttle, burst_limit_w, throttle
from ..jit import kernel, lean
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


@lean
def _add_parts(parts: Table[PartCost], more: Table[PartCost], share: float) -> None:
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


@lean
def _blend(cost: OpCost, left: OpCost, share: float) -> None:
    cost.time_s += share * (left.time_s - cost.time_s)
    cost.clocked_s += share * (left.clocked_s - cost.clocked_s)
    cost.slack_s += share * (left.slack_s - cost.slack_s)
    for cause in range(_CAUSES):
        cost.loss_s[cause] += share * (left.loss_s[cause] - cost.loss_s[cause])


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
        _add_parts(scheduled.parts[host], moved, share / runs)
        slot.moved += share
    _blend(scheduled.ops[index], costs.ops[row + LEFT], slot.moved)
    _add_parts(scheduled.parts[index], costs.parts[row + LEFT], slot.moved)
    _add_parts(scheduled.parts[index], costs.parts[row + WHOLE], -slot.moved)


@kernel
def overlap(slots: Table[Slot], costs: Costs, scheduled: Costs) -> None:
    """`scheduled` begins with each op whole. The cores' ops are settled first, since they host the rest."""
    for beside in range(2):
        for index in range(len(slots)):
            slot = slots[index]
            if slot.is_beside == beside and slot.most:
                _move(slots, index, costs, scheduled)


@kernel
def hold_power(cores: Table[Core], load: Load) -> tuple[Throttle, Throttle]:
    """The run as it is, and as it would be if it went on for long."""
    core = cores[0]
    return throttle(core, load, burst_limit_w(core, load.time_s)), throttle(core, load, core.limit_w)
