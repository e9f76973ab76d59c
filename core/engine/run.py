"""One run: `Plan -> OpCost for each op -> Schedule`."""

from typing import NamedTuple

from ..compiler.plan import Plan
from ..records import grid, zeros
from ..workload.ops import Collective, Gather
from .collectives import cost_collective
from .costs import FORMS, Costs, OpCost, PartCost
from .gathers.choice import cost_gather
from .schedule import Schedule, schedule
from .tiles.costing import Ops
from .tiles.driver import cost_tiles


class Execution(NamedTuple):
    plan: Plan
    tiled: Ops  # the tilings that won, and how they ran
    costs: Costs
    schedule: Schedule
    warnings: list[str]


def execute(plan: Plan) -> Execution:
    rows = FORMS * len(plan.examples)
    costs = Costs(zeros(OpCost, rows), grid(PartCost, rows, len(plan.machine.parts) + 1))
    tiled, warnings = cost_tiles(plan, costs)
    for index in plan.program.beside:
        op, forms = plan.program.launches[index].op, costs.forms(int(plan.rows[index]))
        if isinstance(op, Gather):
            warnings += cost_gather(plan, index, op, forms)
        elif isinstance(op, Collective):
            cost_collective(plan, index, op, forms)
    scheduled = schedule(plan, costs)
    warnings = [*plan.machine.physical.warnings, *plan.warnings, *warnings, *scheduled.warnings]
    return Execution(plan, tiled, costs, scheduled, list(dict.fromkeys(warnings)))
