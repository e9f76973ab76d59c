"""Runs a workload with the split that it gives, or with the best one."""

import contextlib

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

_WORTHWHILE = 0.98  # of the usual feed's time, for another to be taken


def run_share(chip: Chip, work: Workload, share: Share, conditions: Conditions) -> Result:
    fit = Fit(work, share, main_memories(chip), conditions.seed)
    return summarize(_fastest_feed(machine_of(chip), share.graph, conditions), fit)


def _fastest_feed(usual: Machine, graph: Graph, conditions: Conditions) -> Execution:
    """Each way of feeding the cores has a plan of its own. Forced tiles and buffers are for the usual."""
    chip, best = usual.chip, execute(compile_plan(usual, graph, conditions))
    if not chip.compiler.bypass or chip.compiler.tile or chip.compiler.op_tiles or chip.compiler.buffers:
        return best
    target_s = _WORTHWHILE * best.schedule.total.ops[0].time_s
    for feed in feeds_of(chip)[1:]:
        with contextlib.suppress(SandboxError):  # no tile fits there
            other = execute(compile_plan(Machine(chip, usual.physical, feed), graph, conditions))
            if (time_s := other.schedule.total.ops[0].time_s) < target_s:
                unused = [part.name for part in (usual.copy_engine, usual.stage) if part and part not in feed]
                other.warnings.append(f"The compiler leaves {' and '.join(unused)} unused, which is faster.")
                best, target_s = other, time_s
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
