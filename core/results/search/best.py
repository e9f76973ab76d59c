"""`split="best"`: ranks the splits that fit by an estimate, and simulates the most promising."""

import math
from collections.abc import Callable, Iterator
from itertools import groupby, product

from ...chip.chip import Chip
from ...compiler.splitting.choices import Options, degrees, leanest_splits, needs_bytes, options_of, sizer_of
from ...errors import SandboxError
from ...workload.software import Software
from ...workload.splits import Divisible, Split, pinned
from ...workload.workload import Workload
from ..fit import main_memories
from ..result import Result
from .estimate import Estimator

_DEGREES_KEPT = 12  # after a glance at each, for trying every other choice with
_HOPELESS = 1.5  # times the best estimate
_SHORTLIST = 40
_MOST_OPS = 320  # built in all, once one split fits: this bounds the search's time
_MOST_MISFITS = 6
_DOUBT = 0.12  # an estimate may be this much too high, beside one with other tiles


def best_run(
    chip: Chip, work: Workload, software: Software, seed: int, run: Callable[[Split], Result]
) -> Result:
    """The fastest split that fits. If none does, the one that comes nearest."""
    search = _Search(chip, work, software, seed)
    estimates = search.shortlist()
    errors: dict[tuple[int, int, int], float] = {}  # simulated over estimated, by what sets the tiles
    results: list[Result] = []
    ops = misfits = 0

    def hope_s(split: Split) -> float:
        unknown = min(errors.values(), default=1.0) * (1 - _DOUBT / (1 + len(errors)))
        return estimates[split] * errors.get(_tiles(split), unknown)

    while estimates and ops < _MOST_OPS and misfits < _MOST_MISFITS:
        split = min(estimates, key=hope_s)
        if results and hope_s(split) > 1.02 * min(result.time_s for result in results):
            break
        estimate_s = estimates.pop(split)
        if needs_bytes(work, split, software, seed) > search.capacity_bytes:
            # Whatever was thought to need as much with these tiles will not fit either.
            least_bytes, misfits = search.sizer.needs_bytes(split), misfits + 1
            for other in list(estimates):
                if other.tensor == split.tensor and search.sizer.needs_bytes(other) >= least_bytes:
                    del estimates[other]
            continue
        results.append(run(split))
        errors[_tiles(split)] = results[-1].time_s / estimate_s
        ops += sum(len(block.ops) for block in results[-1]._fit.share.graph.blocks)
    return min(results, key=lambda result: result.time_s) if results else run(search.leanest())


def _tiles(split: Split) -> tuple[int, int, int]:
    return split.tensor, split.expert, split.micro_batch


class _Search:
    def __init__(self, chip: Chip, work: Workload, software: Software, seed: int) -> None:
        self.work, self.software, self.seed = work, software, seed
        self.chips, self.model = int(work.params["chips"]), Divisible.of(work.forward(seed))
        self.capacity_bytes = sum(main_memories(chip).values())
        self.sizer = sizer_of(work, software, seed)
        self.estimator = Estimator(chip, self.sizer)

    def shortlist(self) -> dict[Split, float]:
        """The quickest splits that should fit, with their estimates."""
        promising = sorted(self._glances())[:_DEGREES_KEPT]
        found = sorted(each for _, whole, options in promising for each in self._fitting(whole, options))
        return {split: time_s for time_s, split in found[:_SHORTLIST]}

    def _glances(self) -> Iterator[tuple[float, Split, Options]]:
        """An estimate for each choice of degrees. Tensor parallelism rises until it has twice lost badly."""
        kept, best_s, losses = pinned(self.work.params), math.inf, 0
        every = sorted(degrees(self.work.params, self.model, self.chips))
        for _, alike in groupby(every, key=lambda split: split.tensor):
            least_s = math.inf
            for whole in alike:
                options = options_of(kept, self.model, whole, self.sizer.trains)
                if quickest := min(self._fitting(whole, self._few(whole, options)), default=None):
                    least_s = min(least_s, quickest[0])
                    yield quickest[0], whole, options
            best_s = min(best_s, least_s)
            losses = losses + 1 if _HOPELESS * best_s < least_s < math.inf else 0
            if losses == 2:
                return

    def _few(self, whole: Split, options: Options) -> Options:
        """The choices that are most often right. A pipeline needs a few micro-batches for each stage."""
        trains, sizes = self.sizer.trains, options.micro_batch
        passes = 1 if whole.pipeline == 1 else whole.pipeline * (4 if trains else 1)
        largest = max((size for size in sizes if size * passes <= whole.micro_batch), default=sizes[0])
        return options._replace(
            micro_batch=tuple(sorted({sizes[0], largest, largest if trains else sizes[-1]})),
            interleave=options.interleave[len(options.interleave) // 2 * trains :][:1],
            sequence_parallel=options.sequence_parallel[-1 * trains :][:1],
        )

    def _fitting(self, whole: Split, options: Options) -> Iterator[tuple[float, Split]]:
        """Micro-batches grow while they fit and gain, each recomputing no more than it must."""
        least_s = math.inf
        for shard, interleave, in_sequence in product(
            options.shard, options.interleave, options.sequence_parallel
        ):
            if shard and least_s < math.inf and not self.sizer.trains:
                return  # in inference, sharding only saves memory
            least_s = math.inf
            for micro_batch in options.micro_batch:
                choices = (*whole[:4], shard, micro_batch, whole.micro_batch // micro_batch, interleave)
                splits = (Split(*choices, recompute, in_sequence) for recompute in options.recompute)
                split = next(
                    (each for each in splits if self.sizer.needs_bytes(each) <= self.capacity_bytes), None
                )
                if split is None:
                    break
                try:
                    time_s = self.estimator.time_s(split)
                except SandboxError:  # it spans more chips than the link joins
                    return
                yield time_s, split
                if time_s > 1.05 * least_s:
                    break
                least_s = min(least_s, time_s)

    def leanest(self) -> Split:
        splits = leanest_splits(self.work, self.chips, self.sizer, self.seed)
        if not splits:
            raise SandboxError(f"No split of {self.chips} chips keeps the choices given; set fewer of them")
        return min(splits, key=lambda split: needs_bytes(self.work, split, self.software, self.seed))
