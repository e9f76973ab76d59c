"""Runs a graph on a chip: compiles it, steps through its ops, and prices the counters."""

from dataclasses import dataclass

import numpy as np

from ..chip.chip import Chip
from ..compiler.machine import Machine, machine_of
from ..compiler.placement import Placement, place
from ..compiler.program import Program, program_of
from ..compiler.records import Table
from ..compiler.tasks import Tasks, complete_tasks
from ..errors import SandboxError
from ..workload.ops import Graph
from .collectives import run_collectives
from .dense import DONE, TOO_MANY_STEPS, run_tasks
from .ledger import Ledger, new_ledger
from .lookups import run_lookups
from .power import Power, apply_power
from .reuse import routes
from .shortcuts import shortcut_warnings


@dataclass(frozen=True, slots=True)
class Conditions:
    seed: int = 0
    rotate: int | None = None
    exact: bool = False
    other_bytes: float = 0.0  # of unrelated work that passes through the caches between passes


@dataclass(frozen=True, slots=True)
class Execution:
    machine: Machine
    program: Program
    placement: Placement
    tasks: Tasks
    routes: Table
    ledger: Ledger
    power: Power
    warnings: list[str]


def execute(chip: Chip, graph: Graph, conditions: Conditions) -> Execution:
    machine = machine_of(chip)
    program = program_of(graph, chip.compiler.fusion, chip.compiler.shapes == "bucketed")
    placement = place(program, machine, conditions.rotate)
    tasks = complete_tasks(program, machine, placement)
    route = routes(program, machine, placement.shares, conditions.rotate, conditions.other_bytes)
    _find_twins(tasks.table, route)

    ledger = new_ledger(len(tasks.table), len(machine.parts), len(machine.memories))
    status, index = run_tasks(
        machine.core, machine.memories, tasks.table, route, conditions.exact, *ledger, np.zeros((1, 5))
    )
    if status != DONE:
        raise _failure(machine, program.launches[index].op.name, tasks.table[index], status)
    warnings = [*machine.physical.warnings, *tasks.warnings]
    if not conditions.exact:
        warnings += shortcut_warnings(machine, program, ledger)
    run_collectives(machine, program, ledger)
    warnings += run_lookups(
        machine, program, placement, ledger, conditions.seed, conditions.exact, conditions.rotate,
        conditions.other_bytes,
    )  # fmt: skip
    power = apply_power(machine, program, tasks, ledger)
    return Execution(machine, program, placement, tasks, route, ledger, power, warnings)


def replay(execution: Execution, index: int, most_events: int) -> Table:
    """Steps one op's first core again. Returns rows of kind, start_s, end_s, tile and buffer."""
    machine, one = execution.machine, slice(index, index + 1)
    ledger = new_ledger(1, len(machine.parts), len(machine.memories))
    ledger.jobs[:] = execution.ledger.jobs[one]
    events = np.zeros((most_events + 1, 5))
    task, route = execution.tasks.table[one].copy(), execution.routes[one].copy()
    run_tasks(machine.core, machine.memories, task, route, False, *ledger, events)
    return events[1 : int(events[0, 0]) + 1]


def _find_twins(tasks: Table, route: Table) -> None:
    """Points each op at the first one that is the same in every way, whose plan it can take."""
    if len(tasks) > 1:
        first: dict[bytes, int] = {}
        keys = tasks.copy()
        keys["prefetch_from"] = 0
        rows = np.hstack((keys.view(np.float64).reshape(len(tasks), -1), route.reshape(len(tasks), -1)))
        tasks["twin"] = [first.setdefault(row.tobytes(), index) for index, row in enumerate(rows)]


def _failure(machine: Machine, op: str, task: Table, status: int) -> SandboxError:
    if status == TOO_MANY_STEPS:
        return SandboxError(
            f"The op {op!r} has too many tile steps for an exact run: make it smaller, or leave exact off"
        )
    holders = [machine.stage.name]
    holders += [part.name for part in machine.parts if part.kind in ("register_file", "tensor_memory")]
    where = " and ".join(dict.fromkeys(holders))
    buffers = machine.chip.compiler.buffers
    buffered = f" with {buffers} buffers" if buffers else ""
    if task["tile_m"]:
        tile = f"{task['tile_m']} x {task['tile_n']} x {task['tile_k']}"
        message = (
            f'The forced tile {tile} of {op!r} does not fit {where}{buffered}: use a smaller one or "auto"'
        )
    else:
        message = f"No tile of {op!r} fits {where}{buffered}: make them larger"
    return SandboxError(message, machine.stage.name)
