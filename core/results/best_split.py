"""`split="best"`: ranks the splits that fit by an estimate, and simulates the most promising."""

import heapq
import itertools
from collections.abc import Callable, Iterator

from ..chip.chip import Chip
from ..compiler.splitting.choices import degrees, fitting_split, leaner, variants
from ..compiler.splitting.memory import memory_of
from ..compiler.splitting.share import divided
from ..errors import SandboxError
from ..workload.software import Software
from ..workload.splits import Divisible, Split, pinned
from ..workload.workload import Workload
from .fit import main_memories
from .result import Result
from .split_estimate import Estimator

_SHORTLIST = 40
_MOST_OPS = 500  # simulated in all, once there is a choice: this bounds the search's time
_LEAST_RUNS = 3
_DOUBT = 0.12  # an estimate may be this much too high, beside one of other tiles


def best_run(
    chip: Chip, work: Workload, software: Software, seed: int, run: Callable[[Split], Result]
) -> Result:
    """The fastest split that fits. If none does, the one that comes nearest."""
    search = _Search(chip, work, software, seed)
    estimates = {split: time_s for time_s, split in itertools.islice(search.fitting(), _SHORTLIST)}
    errors: dict[tuple[int, int, int], float] = {}  # simulated over estimated, by what sets the tiles
    results: list[Result] = []
    ops = 0

    def hope_s(split: Split) -> float:
        unknown = min(errors.values(), default=1.0) * (1 - _DOUBT / (1 + len(errors)))
        return estimates[split] * errors.get(_tiles(split), unknown)

    while estimates and (len(results) < _LEAST_RUNS or ops < _MOST_OPS):
        split = min(estimates, key=hope_s)
        if len(results) >= _LEAST_RUNS and hope_s(split) > 1.01 * min(result.time_s for result in results):
            break
        result, estimate_s = run(split), estimates.pop(split)
        errors[_tiles(split)] = result.time_s / estimate_s
        ops += sum(len(block.ops) for block in result._fit.share.graph.blocks)
        results += [result] * result.fits_memory
    return min(results, key=lambda result: result.time_s) if results else run(search.leanest())


def _tiles(split: Split) -> tuple[int, int, int]:
    return split.tensor, split.expert, split.micro_batch


class _Search:
    def __init__(self, chip: Chip, work: Workload, software: Software, seed: int) -> None:
        self.work, self.software, self.seed, self.params = work, software, seed, work.params
        self.chips, self.model = int(self.params["chips"]), Divisible.of(work.forward(seed))
        self.capacity_bytes = sum(main_memories(chip).values())
        self.sequences = pinned(self.params).get("micro_batch", 1)
        forward = work.forward(seed, self.sequences)
        self.estimator = Estimator(chip, forward, self.sequences, software, work.trains)

    def fitting(self) -> Iterator[tuple[float, Split]]:
        """The splits that fit, with their estimates, quickest first.

        Sharding and recomputing cost time, so they join the queue only where a split does not fit without.
        """
        queue: list[tuple[float, Split]] = []
        seen: set[Split] = set()

        def offer(split: Split) -> None:
            if split not in seen:
                seen.add(split)
                try:
                    heapq.heappush(queue, (self.estimator.time_s(split), split))
                except SandboxError:  # it spans more chips than the link joins
                    return

        for whole in degrees(self.params, self.model, self.chips):
            for split in variants(self.params, self.model, whole, self.work.trains):
                offer(split)
        while queue:
            time_s, split = heapq.heappop(queue)
            if self._fits(split):
                yield time_s, split
            else:
                for other in leaner(self.params, split, self.work.trains):
                    offer(other)

    def _fits(self, split: Split) -> bool:
        model = divided(self.work, split._replace(micro_batch=self.sequences), self.software, self.seed)
        memory = memory_of(model, split, self.software, split.micro_batch / self.sequences)
        return memory.total_bytes <= self.capacity_bytes

    def leanest(self) -> Split:
        split = fitting_split(self.work, self.chips, self.software, float("inf"), self.seed)
        if split is None:
            raise SandboxError(f"No split of {self.chips} chips keeps the choices given; set fewer of them")
        return split
