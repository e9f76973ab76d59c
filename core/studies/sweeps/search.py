"""Chooses the points to try in a grid that is too large: random ones first, then steps from the best."""

import math
import random
from collections.abc import Iterator, Mapping

from .pareto import pareto_front
from .plan import Plan
from .point import Point

ROUNDS = 24
RANDOM_SHARE = 0.2  # of the points, spent before the first step
LEADERS = 3  # the best in each of time, energy and area, which get half the steps
_TRIES = 20


def rounds(plan: Plan, known: Mapping[int, Point]) -> Iterator[list[int]]:
    """Lists of indices, each of which must be in `known` before the next is asked for.

    The choice depends only on the plan and the points' figures, so a resumed search takes the same path.
    """
    if plan.total == plan.grid_size:
        yield list(range(plan.total))
        return
    draws = random.Random(plan.seed)
    chosen: dict[int, None] = {}
    size = math.ceil(plan.total * RANDOM_SHARE)
    while len(chosen) < plan.total:
        parents = _parents(plan, [known[index] for index in chosen])
        wanted = min(size, plan.total - len(chosen))
        fresh = [index for index in _neighbours(plan, parents[:LEADERS]) if index not in chosen][
            : wanted // 2
        ]
        chosen |= dict.fromkeys(fresh)
        for _ in range(wanted - len(fresh)):
            fresh.append(_new_index(plan, parents, chosen, draws))
            chosen[fresh[-1]] = None
        yield fresh
        size = max(math.ceil(plan.total * (1 - RANDOM_SHARE) / ROUNDS), 4)


def _parents(plan: Plan, points: list[Point]) -> list[Point]:
    front = pareto_front(points)
    if not front:
        ran = [point for point in points if point.status == "excluded"]
        return sorted(ran, key=lambda point: _overshoot(plan, point))[: 3 * LEADERS]
    leaders = [
        *front[:LEADERS],
        *sorted(front, key=lambda point: point.energy_j)[:LEADERS],
        *sorted(front, key=lambda point: point.area_mm2)[:LEADERS],
    ]
    return front + leaders * math.ceil(len(front) / len(leaders))


def _neighbours(plan: Plan, points: list[Point]) -> list[int]:
    """One step along one axis from each point, which random steps can miss for a long time."""
    found: dict[int, None] = {}
    for point in points:
        places = list(plan.positions(point.index))
        for axis, place in enumerate(places):
            for near in (place + 1, place - 1):
                if 0 <= near < len(plan.axes[axis].texts):
                    found[plan.index([*places[:axis], near, *places[axis + 1 :]])] = None
    return list(found)


def _overshoot(plan: Plan, point: Point) -> tuple[float, float]:
    area = point.area_mm2 / (plan.max_area_mm2 or math.inf)
    return max(area, point.power_w / (plan.max_power_w or math.inf)), point.area_mm2


def _new_index(plan: Plan, parents: list[Point], taken: Mapping[int, None], draws: random.Random) -> int:
    for _ in range(_TRIES if parents else 0):
        places = list(plan.positions(draws.choice(parents).index))
        for moved in draws.choices(range(len(places)), k=draws.randint(1, 3)):
            length = len(plan.axes[moved].texts)
            # Mostly short steps, and now and then a leap of up to half the axis.
            step = round(max(length / 2, 1) ** draws.random() ** 2) * draws.choice((-1, 1))
            places[moved] = min(max(places[moved] + step, 0), length - 1)
        if (index := plan.index(places)) not in taken:
            return index
    while (index := draws.randrange(plan.grid_size)) in taken:
        continue
    return index
