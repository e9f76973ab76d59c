"""Prices each scheduled op in joules, and holds the run to the power limit."""

from dataclasses import dataclass

from ..chip.hardware import Core
from ..compiler.tiling.throttling import Load, Throttle, burst_limit_w, throttle
from ..jit import lean
from ..records import Floats, Table
from .costs import THROTTLING, Costs, OpCost, PartCost
from .overlap import Slot


@dataclass(slots=True)
class Tariff:
    """Of one part."""

    read_j_per_byte: float
    write_j_per_byte: float
    on_die: bool  # it follows the core's clock and voltage
    on_path: bool  # it is a memory on the way to the tensors


@dataclass(slots=True)
class Power:
    """The run as it is, and as it would be if it went on for long."""

    clock_share: float
    idle_w: float
    mean_w: float
    time_s: float
    sustained_clock_share: float
    sustained_w: float
    sustained_s: float


@lean
def price_op(
    core: Core, tariffs: Table[Tariff], cost: OpCost, parts: Table[PartCost], in_cores: bool
) -> None:
    """An operand that lives `in_cores` crosses the fabric to the other cores that need it.

    A shared memory's energy includes the trip, so that is for what the copy engine moves beyond its traffic.
    """
    beyond_bytes = parts[core.copy_part].read_bytes
    for column in range(len(tariffs)):
        part, tariff = parts[column], tariffs[column]
        part.busy_s = min(part.busy_s, cost.time_s)
        part.cycles = part.busy_s * core.clock_hz
        part.energy_j = part.work_j + part.read_bytes * tariff.read_j_per_byte
        part.energy_j += part.write_bytes * tariff.write_j_per_byte
        beyond_bytes -= (part.read_bytes + part.write_bytes) * tariff.on_path
    if in_cores and core.cores > 1 and core.has_copy_engine:
        parts[core.copy_part].energy_j += max(beyond_bytes, 0.0) * core.core_to_core_j_per_byte


@lean
def _mean_w(load: Load, state: Throttle) -> float:
    return state.idle_w + (load.on_die_j * state.energy_factor + load.off_die_j) / state.time_s


@lean
def _slow_down(state: Throttle, tariffs: Table[Tariff], cost: OpCost, parts: Table[PartCost]) -> None:
    added_s = max(cost.clocked_s * (1.0 / state.clock_share - 1.0) - cost.slack_s, 0.0)
    added_s += (cost.time_s + added_s) * state.pauses
    cost.time_s, cost.loss_s[THROTTLING] = cost.time_s + added_s, added_s
    for column in range(len(tariffs)):
        if tariffs[column].on_die:
            parts[column].energy_j *= state.energy_factor
            parts[column].busy_s = min(parts[column].busy_s / state.clock_share, cost.time_s)


@lean
def hold_power(
    core: Core, tariffs: Table[Tariff], slots: Table[Slot], scheduled: Costs, room: Floats, power: Power
) -> None:
    """One clock serves the whole run. `room` has two rows, with a column for each op."""
    time_s = on_die_j = off_die_j = 0.0
    for op in range(len(slots)):
        cost, repeats = scheduled.ops[op], slots[op].repeats
        time_s += repeats * cost.time_s
        room[0, op], room[1, op] = repeats * cost.clocked_s, repeats * cost.slack_s
        for column in range(len(tariffs)):
            on_die_j += repeats * scheduled.parts[op][column].energy_j * tariffs[column].on_die
            off_die_j += repeats * scheduled.parts[op][column].energy_j * (not tariffs[column].on_die)
    load = Load(time_s, on_die_j, off_die_j, room[0], room[1])
    state, sustained = throttle(core, load, burst_limit_w(core, time_s)), throttle(core, load, core.limit_w)
    for op in range(len(slots) if state.clock_share < 1.0 else 0):
        _slow_down(state, tariffs, scheduled.ops[op], scheduled.parts[op])
    power.clock_share, power.idle_w = state.clock_share, state.idle_w
    power.mean_w, power.time_s = _mean_w(load, state), state.time_s
    power.sustained_clock_share, power.sustained_s = sustained.clock_share, sustained.time_s
    power.sustained_w = _mean_w(load, sustained)
