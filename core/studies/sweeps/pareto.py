"""The designs that no other beats in time, energy and area at once."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from .point import Point


def pareto_front(points: Iterable[Point]) -> list[Point]:
    """The "ok" points that no other with the same workload parameters dominates, fastest first."""
    by_task = defaultdict(list)
    for point in sorted((point for point in points if point.status == "ok"), key=_rank):
        by_task[point.task].append(point)
    return sorted((point for rivals in by_task.values() for point in _undominated(rivals)), key=_rank)


def _area_mm2(point: Point) -> float:
    """What a design leaves of a held area is rounding, and no merit."""
    return point.held_area_mm2 or point.area_mm2


def _rank(point: Point) -> tuple[float, float, float, int]:
    return point.time_s, point.energy_j, _area_mm2(point), point.index


def _undominated(ranked: list[Point]) -> Iterator[Point]:
    # A staircase of the faster points: as energy rises, area falls.
    energies_j: list[float] = []
    areas_mm2: list[float] = []
    last = None
    for point in ranked:
        if _rank(point)[:3] != last:
            start = end = bisect_right(energies_j, point.energy_j)
            if start and areas_mm2[start - 1] <= _area_mm2(point):
                continue
            while end < len(areas_mm2) and areas_mm2[end] >= _area_mm2(point):
                end += 1
            energies_j[start:end], areas_mm2[start:end] = [point.energy_j], [_area_mm2(point)]
            last = _rank(point)[:3]
        yield point
