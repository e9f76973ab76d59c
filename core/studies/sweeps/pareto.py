"""The designs that no other beats in time, energy and area at once. A goal takes the place of one of them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...results.metrics import METRICS
from .point import Point

# A goal takes the place of time, unless it is like one of the others.
_LIKE_ENERGY = (
    "energy_j",
    "energy_per_item_j",
    "energy_per_token_j",
    "power_w",
    "idle_power_w",
    "sustained_power_w",
)
_LIKE_AREA = ("area_mm2", "cost_usd", "usd_per_hour", "sram_bytes")


def pareto_front(points: Iterable[Point]) -> list[Point]:
    """The "ok" points that no other with the same workload parameters dominates, best by the goal first."""
    by_task = defaultdict(list)
    for point in sorted((point for point in points if point.status == "ok"), key=rank):
        by_task[point.task].append(point)
    return sorted((point for rivals in by_task.values() for point in _undominated(rivals)), key=rank)


def rank(point: Point) -> tuple[float, float, float, int]:
    """The three figures that are traded, the goal first and each the lower the better, and the index."""
    area_mm2 = point.held_area_mm2 or point.area_mm2  # what a design leaves of a held area is no merit
    if not point.goal:
        return point.time_s, point.energy_j, area_mm2, point.index
    goal = METRICS[point.goal].badness(point.goal_value)
    if point.goal in _LIKE_ENERGY:
        return goal, point.time_s, area_mm2, point.index
    if point.goal in _LIKE_AREA:
        return goal, point.time_s, point.energy_j, point.index
    return goal, point.energy_j, area_mm2, point.index


def _undominated(ranked: list[Point]) -> Iterator[Point]:
    # A staircase of the points that are better by the first figure: as the second rises, the third falls.
    seconds: list[float] = []
    thirds: list[float] = []
    last = None
    for point in ranked:
        first, second, third, _ = rank(point)
        if (first, second, third) != last:
            start = end = bisect_right(seconds, second)
            if start and thirds[start - 1] <= third:
                continue
            while end < len(thirds) and thirds[end] >= third:
                end += 1
            seconds[start:end], thirds[start:end] = [second], [third]
            last = (first, second, third)
        yield point
