"""Hands a plan's tiled ops to the kernels: to be costed, followed exactly, or replayed step by step."""

import numpy as np

from ...compiler.plan import Plan
from ...compiler.tiling.hardware import ABSENT
from ...compiler.tiling.records import GATHER, A, B, Job, Path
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
    cost_tiled_ops(plan.machine.hardware, ops, _scratch(2), costs, ABSENT)
    tiled = plan.tasks["kind"][:, 0] < GATHER
    for row in np.flatnonzero(tiled & (ops.choices["unit"] == ABSENT)).tolist():
        raise _no_fit(plan, row)
    if not plan.conditions.exact:
        return ops, _doubts(plan, ops, costs) if plan.machine.path.caches else []
    for row in np.flatnonzero(tiled).tolist():
        forms, job = costs.forms(row), chosen_job(plan, ops, row)
        forms.ops[:] = forms.parts[:] = 0
        cost_tiled_ops(
            plan.machine.hardware, ops, _scratch(job.active, _measured(plan, row, job)), costs, row
        )
    return ops, []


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


def _doubts(plan: Plan, ops: Ops, costs: Costs) -> list[str]:
    """The closed form assumes that a cache holds a whole step of a wave, and that all cores see one cache."""
    path, jobs = plan.machine.path, chosen_jobs(plan, ops)
    time_s = costs.ops["time_s"][::FORMS] * np.bincount(plan.rows, plan.program.repeats)
    a_bytes, b_bytes = jobs["first_bytes"][:, A], jobs["first_bytes"][:, B]
    shares_panels = (jobs["tiles_m"] * jobs["tiles_n"] > 1) & (jobs["staged"] == 0)
    warnings = []
    for cache, part in zip(path.levels[: path.caches], path.parts, strict=False):
        if 2 * cache.capacity_bytes * cache.domains < path.levels[path.caches - 1].capacity_bytes:
            continue  # whatever it misses, the last cache decides what reaches main memory
        tiles = jobs["active"] / cache.domains
        height = np.maximum(np.minimum(tiles, jobs["group_rows"]), 1)
        step_bytes = a_bytes * height + b_bytes * tiles / height
        if cache.domains > 1 and not cache.peers:
            doubtful = (step_bytes * jobs["steps"] < 2 * cache.capacity_bytes) | (tiles > 1)
            reason = "is several separate caches"
        else:
            doubtful = (4 * step_bytes > cache.capacity_bytes) & (tiles > 1)
            reason = "barely holds one step of every core"
        if time_s @ (doubtful & shares_panels) > _NOTICEABLE * time_s.sum():
            warnings.append(
                f"{part.name} {reason}, so the traffic beyond it is rough; an exact run measures it."
            )
    return warnings
