"""The cost of an exchange among chips: its time on the wires, and its reads and writes on this chip."""

import numpy as np

from ..compiler.plan import Plan
from ..compiler.tiling.records import FIRST, OUT
from ..workload.ops import Collective
from .costs import COLLECTIVES, LAUNCH, WHOLE, Costs
from .memory.traffic import enter_traffic
from .network import exchange_cost


def cost_collective(plan: Plan, index: int, op: Collective, costs: Costs) -> None:
    machine, row = plan.machine, plan.rows[index]
    core, task, cost, parts = machine.cores[0], plan.tasks[row][0], costs.ops[WHOLE], costs.parts[WHOLE]
    exchange = exchange_cost(machine.chip, machine.physical, op)
    reaching = task.size_bytes[:, None] * plan.routes[row, FIRST]
    enter_traffic(machine.path.table, np.array([reaching[:OUT].sum(axis=0), reaching[OUT]]), parts)
    local_bytes, stage = task.size_bytes * task.local, parts[core.stage_part]
    stage.read_bytes += local_bytes[:OUT].sum()
    stage.write_bytes += local_bytes[OUT]
    stage.busy_s = stage.held_s = stage.held_s + local_bytes.max() / core.stage_bytes_per_s / core.cores

    time_s = max(exchange.time_s, parts["held_s"].max())
    for name, sent_bytes in exchange.sent_bytes.items():
        part = parts[machine.columns[name]]
        part.read_bytes = part.write_bytes = sent_bytes
        part.busy_s, part.held_s = exchange.busy_s[name], time_s
    cost.time_s = core.launch_s + time_s
    cost.loss_s[LAUNCH], cost.loss_s[COLLECTIVES] = core.launch_s, time_s
    costs.run_beside(core.launch_s)
