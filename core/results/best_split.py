"""`split="best"`: the fastest split that fits."""

from collections.abc import Callable

from ..chip.chip import Chip
from ..compiler.splitting.choices import smallest_splits
from ..workload.software import Software
from ..workload.splits import Split
from ..workload.workload import Workload
from .result import Result


def best_run(
    chip: Chip, work: Workload, software: Software, seed: int, run: Callable[[Split], Result]
) -> Result:
    results = [run(split) for split in smallest_splits(work, int(work.params["chips"]), seed)]
    return min(results, key=lambda result: (not result.fits_memory, result.time_s))
