"""Runs a workload with the split that it gives, or with the best one."""

from ..chip.chip import Chip
from ..compiler.machine import machine_of
from ..compiler.plan import Conditions, compile_plan
from ..compiler.splitting.share import Share, share_of, unsplit
from ..engine.run import execute
from ..formats.software import software_of
from ..workload.software import Software
from ..workload.splits import Split
from ..workload.workload import Workload
from .fit import Fit, main_memories
from .result import Result
from .search.best import best_run
from .summary import summarize


def run_share(chip: Chip, work: Workload, share: Share, conditions: Conditions) -> Result:
    fit = Fit(work, share, main_memories(chip), conditions.seed)
    return summarize(execute(compile_plan(machine_of(chip), share.graph, conditions)), fit)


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
