"""Hands a plan's tiled ops to the kernels: to be costed, followed exactly, or replayed step by step."""

import numpy as np

from ...chip.hardware import ABSENT
from ...compiler.plan import Plan
from ...compiler.tiling.records import ATTENTION, Job, Path
from ...errors import SandboxError
from ...records import Floats, Table, grid, zeros
from ..costs import FORMS, Costs, OpCost, PartCost
from ..memory.lru import can_measure, measure_reads
from ..memory.panels import new_book
from .costing import Choice, Ops, Scratch, Traffic, cost_tiled_ops
from .losses import Waterfall
from .pipeline import CoreState, Event, Mark, Wave
from .waves import SEGMENTS, Run

MOST_EXACT_STEPS = 5e8
_NOTICEABLE = 0.1  # of the run's time
_UNMEASURED = np.zeros((0, 0))


def cost_tiles(plan: Plan, costs: Costs) -> tuple[Ops, list[str]]:
    """Fills in the costs of the products, attention and vector ops. Also returns warnings."""
    rows, levels = len(plan.examples), len(plan.machine.path.levels)
    reads = np.zeros((rows, SEGMENTS, levels))
    ops = Ops(plan.tasks, plan.routes, plan.candidates, zeros(Choice, rows), zeros(Run, rows), reads)
    if (stuck := cost_tiled_ops(plan.machine.hardware, ops, _scratch(2), costs, ABSENT)) != ABSENT:
        raise _no_fit(plan, stuck)
    if not plan.conditions.exact:
        return ops, _idle_units(plan, ops) + _doubts(plan, ops, costs)
    for row in np.flatnonzero(ops.choices["unit"] != ABSENT).tolist():
        forms, job = costs.forms(row), chosen_job(plan, ops, row)
        forms.ops[:] = forms.parts[:] = 0
        cost_tiled_ops(
            plan.machine.hardware, ops, _scratch(job.active, _measured(plan, row, job)), costs, row
        )
    return ops, _idle_units(plan, ops)


def chosen_job(plan: Plan, ops: Ops, row: int) -> Job:
    choice = ops.choices[row]
    return plan.jobs(row, choice.unit)[choice.candidate]


def chosen_jobs(plan: Plan, ops: Ops) -> Table[Job]:
    """For every row. Those of gathers and exchanges are blank."""
    first = np.arange(len(plan.examples)) * len(plan.machine.units)
    return np.asarray(plan.candidates)[first + np.maximum(ops.choices["unit"], 0), ops.choices["candidate"]]


def replay(plan: Plan, ops: Ops, row: int, most_events: int) -> Table[Event]:
    """Steps one op's first core again, and records what it does."""
    one, units = slice(row, row + 1), len(plan.machine.units)
    alone = Ops(
        ops.tasks[one], ops.routes[one], ops.candidates[row * units : (row + 1) * units],
        ops.choices[one].copy(), zeros(Run, 1), np.zeros_like(ops.reads[one]),
    )  # fmt: skip
    scratch = _scratch(2, events=most_events)
    costs = Costs(zeros(OpCost, FORMS), grid(PartCost, FORMS, len(plan.machine.parts) + 1))
    cost_tiled_ops(plan.machine.hardware, alone, scratch, costs, 0)
    return scratch.events[: scratch.waves[0].events]


def _scratch(cores: int, measured: Floats = _UNMEASURED, events: int = 0) -> Scratch:
    return Scratch(
        zeros(Path, 1), zeros(Wave, 1), zeros(CoreState, cores), zeros(Mark, 2), zeros(Traffic, 1),
        zeros(Waterfall, 1), new_book(), measured, zeros(Event, events),
    )  # fmt: skip


def _measured(plan: Plan, row: int, job: Job) -> Floats:
    """Staging is planned, so what it lets through is known without following it."""
    path = plan.machine.path
    if float(job.tiles) * job.steps > MOST_EXACT_STEPS or not can_measure(path.levels[: path.caches], job):
        name = plan.program.launches[plan.examples[row]].op.name
        raise SandboxError(
            f"The op {name!r} has too many tile steps for an exact run: make it smaller, or leave exact off"
        )
    if job.staged or not path.caches:
        return _UNMEASURED
    return measure_reads(path.table, path.caches, job, plan.routes[row], plan.machine.chip.cores)


def _no_fit(plan: Plan, row: int) -> SandboxError:
    machine, task, op = plan.machine, plan.tasks[row][0], plan.program.launches[plan.examples[row]].op.name
    core, buffers = machine.cores[0], machine.chip.compiler.buffers
    columns = dict.fromkeys((core.stage_part, core.register_part, core.tmem_part))
    where = " and ".join(machine.parts[column].name for column in columns if column != ABSENT)
    where += f" with {buffers} buffers" if buffers else ""
    message = f"No tile of {op!r} fits {where}: make them larger"
    if task.tile_m:
        tile = f"{task.tile_m} x {task.tile_n} x {task.tile_k}"
        message = f'The forced tile {tile} of {op!r} does not fit {where}: use a smaller one or "auto"'
    return SandboxError(message, machine.stage.name)


def _idle_units(plan: Plan, ops: Ops) -> list[str]:
    if len(plan.machine.units) == 1:
        return []
    used = set(ops.choices["unit"][plan.tasks["kind"][:, 0] <= ATTENTION].tolist())
    idle = [unit.name for column, unit in enumerate(plan.machine.units) if used and column not in used]
    return [f"{name} gets no work: each op runs on one kind of matrix unit, the fastest." for name in idle]


def _doubts(plan: Plan, ops: Ops, costs: Costs) -> list[str]:
    warnings, rough = [], ops.choices["rough_cache"]
    for level in sorted(set(rough.tolist()) - {ABSENT}):
        time_s = costs.ops["time_s"][::FORMS] * np.bincount(
            plan.rows, plan.program.tensors.positions["repeats"]
        )
        if time_s @ (rough == level) > _NOTICEABLE * time_s.sum():
            cache, name = plan.machine.path.levels[level], plan.machine.path.parts[level].name
            separate = cache.domains > 1 and not cache.peers
            reason = "is several separate caches" if separate else "barely holds one step of every core"
            warnings.append(f"{name} {reason}, so the traffic beyond it is rough; an exact run measures it.")
    return warnings
