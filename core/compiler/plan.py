"""The compiler's whole answer for one chip and one graph. The engine needs nothing else."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from ..records import Floats, Ints, Table, grid, zeros
from ..workload.ops import Graph
from .dependencies import Window, windows
from .machine import Machine
from .placement import Placement, place
from .program import Program, program_of
from .routes import routes
from .tasks import complete_tasks
from .tiling.menus import Menu
from .tiling.records import GATHER, Job, Path, Task
from .tiling.search import CANDIDATES, propose_tilings


class Conditions(NamedTuple):
    seed: int = 0
    rotate: int | None = None
    exact: bool = False
    other_bytes: float = 0.0  # of unrelated work that passes through the caches between passes


@dataclass(frozen=True, slots=True)
class Plan:
    """Ops that are alike in every way share a row of `tasks`, of `routes`, and so of the engine's costs."""

    machine: Machine
    graph: Graph
    conditions: Conditions
    program: Program  # the launched ops
    placement: Placement
    windows: dict[int, Window]  # of the gathers and exchanges
    rows: Ints  # each op's
    examples: list[int]  # each row's first op
    tasks: Table[Table[Task]]  # rows x matrix units
    routes: Floats
    candidates: Table[Table[Job]]  # a row for each of `tasks`' cells
    warnings: list[str]

    def __str__(self) -> str:
        lines = []
        for launch, row in zip(self.program.launches, self.rows.tolist(), strict=True):
            jobs = [job for job in self.jobs(row, 0) if job.estimate_s < np.inf]
            tiles = ", ".join(f"{job.tile_m}x{job.tile_n}x{job.tile_k}/{job.split}" for job in jobs)
            lines.append(f"{launch.block_name} x{launch.repeat}: {launch.op.name} {tiles}")
        return "\n".join(lines)

    def jobs(self, row: int, unit: int) -> Table[Job]:
        return self.candidates[row * len(self.machine.units) + unit][:CANDIDATES]


def compile_plan(machine: Machine, graph: Graph, conditions: Conditions) -> Plan:
    compiler = machine.chip.compiler
    program = program_of(graph, compiler.fusion, compiler.shapes == "bucketed")
    placement = place(program, machine, conditions.rotate, graph.footprint_bytes)
    tasks, warnings = complete_tasks(program, machine, placement)
    route = routes(program, machine.path, placement.shares[:, :-1], conditions.rotate, conditions.other_bytes)
    beside = np.flatnonzero(program.tasks["kind"] >= GATHER).tolist()
    rows, examples = _distinct(cast(np.ndarray, tasks), route, set(beside))
    if len(examples) < len(rows):
        tasks, route = tasks[np.array(examples)], route[examples]

    candidates = grid(Job, len(examples) * len(machine.units), CANDIDATES + 1)
    propose_tilings(machine.hardware, tasks, route, candidates, (zeros(Path, 1), zeros(Menu, 3)))
    found = windows(program, beside, bool(conditions.rotate)) if beside else []
    return Plan(
        machine, graph, conditions, program, placement, dict(zip(beside, found, strict=True)),
        rows, examples, tasks, route, candidates, warnings,
    )  # fmt: skip


def _distinct(tasks: np.ndarray, route: Floats, apart: set[int]) -> tuple[Ints, list[int]]:
    """Numbers the ops by what they are. Those `apart` have more to them than their task says."""
    numbers: dict[bytes | int, int] = {}
    rows: list[int] = []
    examples: list[int] = []
    for index, (task, shares) in enumerate(zip(tasks.view(np.float64), route, strict=True)):
        key = index if index in apart else task.tobytes() + shares.tobytes()
        rows.append(numbers.setdefault(key, len(numbers)))
        if rows[-1] == len(examples):
            examples.append(index)
    return np.array(rows), examples
