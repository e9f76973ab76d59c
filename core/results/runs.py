"""Runs a workload with the split that it gives, or with the best one."""

from ..chip.chip import Chip
from ..compiler.splitting.share import Share, share_of, unsplit
from ..engine.execute import Conditions, execute
from ..formats.software import software_of
from ..workload.splits import Split
from ..workload.workload import Workload
from .best_split import best_run
from .fit import Fit, main_memories
from .result import Result
from .summary import summarize


def run(chip: Chip, work: Workload, conditions: Conditions) -> Result:
    seed = conditions.seed

    def run_share(share: Share) -> Result:
        return summarize(execute(chip, share.graph, conditions), Fit(work, share, main_memories(chip), seed))

    if not work.splits:
        return run_share(unsplit(work, seed))
    software = software_of(work)

    def run_split(split: Split) -> Result:
        return run_share(share_of(work, split, software, seed))

    given = work.given_split(seed)
    return run_split(given) if given else best_run(chip, work, software, seed, run_split)
