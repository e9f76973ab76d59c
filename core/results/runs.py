"""Runs a workload with the split that it gives, or with the best one."""

import math

from ..chip.chip import Chip
from ..compiler.machine import Machine, feeds_of, machine_of
from ..compiler.plan import Conditions, compile_plan
from ..compiler.splitting.share import Share, share_of, unsplit
from ..engine.run import Execution, execute
from ..errors import SandboxError
from ..formats.software import software_of
from ..workload.ops import Graph
from ..workload.software import Software
from ..workload.splits import Split
from ..workload.workload import Workload
from .fit import Fit, main_memories
from .result import Result
from .search.best import best_run
from .summary import summarize

_WORTHWHILE = 0.99  # of an earlier feed's time, for a later one to be taken


def run_share(chip: Chip, work: Workload, share: Share, conditions: Conditions) -> Result:
    fit = Fit(work, share, main_memories(chip), conditions.seed)
    return summarize(_fastest_feed(machine_of(chip), share.graph, conditions), fit)


def _fastest_feed(usual: Machine, graph: Graph, conditions: Conditions) -> Execution:
    """Each way of feeding the cores has a plan of its own."""
    if not usual.chip.compiler.bypass:
        return execute(compile_plan(usual, graph, conditions))
    best, target_s, refusals = None, math.inf, []
    for feed in feeds_of(usual.chip):
        try:
            execution = execute(compile_plan(Machine(usual.chip, usual.physical, feed), graph, conditions))
        except SandboxError as refusal:  # no tile fits there
            refusals.append(refusal)
            continue
        if (time_s := execution.schedule.total.ops[0].time_s) < target_s:
            best, target_s = execution, _WORTHWHILE * time_s
            if unused := [
                part.name for part in (usual.copy_engine, usual.stage) if part and part not in feed
            ]:
                best.warnings.insert(
                    0, f"The compiler leaves {' and '.join(unused)} unused, which is faster."
                )
    if best is None:
        raise refusals[0]
    return best


def run(chip: Chip, work: Workload, conditions: Conditions, software: Software | None = None) -> Result:
    """`software`, if given, takes the place of the workload's own stack."""
    seed = conditions.seed
    if not work.splits:
        return run_share(chip, work, unsplit(work, seed), conditions)
    stack = software or software_of(work)

    def run_split(split: Split) -> Result:
        return run_share(chip, work, share_of(work, split, stack, seed), conditions)

    given = work.given_split(seed)
    return run_split(given) if given else best_run(chip, work, stack, seed, run_split)
