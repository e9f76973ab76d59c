"""How a run's time varies when it is repeated on a chip that also does other work."""

import math
import random
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..chip.chip import Chip
from ..chip.costs import resolve
from ..limits import MAX_REPEATS
from ..results.checks import MOST_SEED, whole_number
from ..results.simulate import simulate_after
from ..workload.workload import Workload

# The other work runs from nothing to this many times the largest cache, which is enough to empty it.
MOST_OTHER_WORK = 2.0


@dataclass(frozen=True, slots=True)
class Spread:
    times_s: tuple[float, ...]

    @property
    def median_s(self) -> float:
        return statistics.median(self.times_s)

    @property
    def p99_s(self) -> float:
        """The shortest time that 99% of the repeats keep within."""
        return sorted(self.times_s)[math.ceil(len(self.times_s) * 99 / 100) - 1]


def spread(
    chip: Chip,
    work: Workload,
    repeats: int = 100,
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
) -> Spread:
    """Steady-state times, each with its own seed and its own amount of other work since the last pass.

    `progress` is called with the fraction done, and may raise an exception to stop.
    """
    times_s = []
    for time_s in stream_times(chip, work, repeats, seed):
        times_s.append(time_s)
        if progress:
            progress(len(times_s) / repeats)
    return Spread(tuple(times_s))


def stream_times(chip: Chip, work: Workload, repeats: int = 100, seed: int = 0) -> Iterator[float]:
    """Each repeat's time as it is simulated. Stop reading to cancel."""
    repeats = whole_number("repeats", repeats, 1, MAX_REPEATS)
    draws = random.Random(whole_number("seed", seed, 0, MOST_SEED))
    figures = resolve(chip).parts
    caches = [figures[part.name] for part in chip.core + chip.shared if part.kind == "cache"]
    largest_bytes = max((cache.capacity_bytes * cache.copies for cache in caches), default=0.0)
    for _ in range(repeats):
        other_bytes = draws.uniform(0.0, MOST_OTHER_WORK * largest_bytes)
        yield simulate_after(chip, work, draws.getrandbits(32), 1, False, other_bytes).time_s
