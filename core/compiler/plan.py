"""The compiler's whole answer for one chip and one graph. The engine needs nothing else."""

from typing import NamedTuple

import numpy as np

from ..records import Floats, Ints, Table, grid, table_of, words, zeros
from ..workload.ops import Graph
from .dependencies import Window, windows
from .machine import Machine
from .placement import Placement, place
from .program import Program, program_of
from .routes import routes
from .search.menus import LONGEST_MENU, Menu
from .search.propose import propose_tilings
from .search.trials import CANDIDATES, REMEMBERED
from .tasks import complete_tasks
from .tiling.records import Job, Path, Task


class Conditions(NamedTuple):
    seed: int = 0
    rotate: int | None = None
    exact: bool = False
    other_bytes: float = 0.0  # of unrelated work that passes through the caches between passes


class Plan(NamedTuple):
    """Ops that are alike in every way share a row of `tasks`, of `routes`, and so of the engine's costs."""

    machine: Machine
    graph: Graph
    conditions: Conditions
    program: Program  # the launched ops
    placement: Placement
    windows: Table[Window]  # of the gathers and exchanges
    rows: Ints  # each op's
    examples: list[int]  # each row's first op
    tasks: Table[Table[Task]]  # rows x matrix units
    routes: Floats
    candidates: Table[Table[Job]]  # a row for each of `tasks`' cells
    warnings: list[str]

    def __str__(self) -> str:
        lines = []
        for launch, row in zip(self.program.launches, self.rows.tolist(), strict=True):
            block = self.graph.blocks[launch.block]
            lines.append(f"{block.name} x{block.repeat}: {launch.op.name}")
            for column, unit in enumerate(self.machine.units):
                jobs = [job for job in self.jobs(row, column) if job.estimate_s < np.inf]
                tiles = ", ".join(f"{job.tile_m}x{job.tile_n}x{job.tile_k}/{job.split}" for job in jobs)
                lines += [f"    {unit.name}: {tiles}"] if jobs else []
        return "\n".join(lines)

    def jobs(self, row: int, unit: int) -> Table[Job]:
        return self.candidates[row * len(self.machine.units) + unit][:CANDIDATES]


def compile_plan(machine: Machine, graph: Graph, conditions: Conditions) -> Plan:
    compiler, rotate = machine.chip.compiler, conditions.rotate or 0
    program = program_of(graph, compiler.fusion, compiler.shapes == "bucketed")
    placement = place(program, machine, rotate, graph.footprint_bytes)
    tasks, warnings = complete_tasks(program, machine, placement)
    route = routes(
        program.tensors, tasks, machine.path, placement.shares, (rotate, float(conditions.other_bytes))
    )
    rows, examples = _distinct(words(tasks), route, set(program.beside))
    if len(examples) < len(rows):
        tasks, route = tasks.take(examples, 0), route.take(examples, 0)

    candidates = grid(Job, len(examples) * len(machine.units), CANDIDATES + 1)
    propose_tilings(
        machine.hardware,
        tasks,
        route,
        candidates,
        (zeros(Path, 1), zeros(Menu, 3), np.empty(LONGEST_MENU**2), np.empty(REMEMBERED, np.int64)),
    )
    beside = table_of(Window, windows(program, rotate > 0))
    return Plan(
        machine, graph, conditions, program, placement, beside,
        rows, examples, tasks, route, candidates, warnings,
    )  # fmt: skip


def _distinct(tasks: Floats, route: Floats, apart: set[int]) -> tuple[Ints, list[int]]:
    """Numbers the ops by what they are. Those `apart` have more to them than their task says."""
    numbers: dict[bytes | int, int] = {}
    rows: list[int] = []
    examples: list[int] = []
    for index in range(len(tasks)):
        key = index if index in apart else tasks[index].tobytes() + route[index].tobytes()
        rows.append(numbers.setdefault(key, len(numbers)))
        if rows[-1] == len(examples):
            examples.append(index)
    return np.array(rows), examples
