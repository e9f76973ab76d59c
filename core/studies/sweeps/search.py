"""Chooses the points to try in a grid that is too large: random ones first, then steps from the best."""

import math
import random
from collections.abc import Iterator, Mapping
from itertools import islice, permutations

from ...chip.costs import resolve
from ...errors import SandboxError
from .axes import magnitude
from .pareto import pareto_front, rank
from .plan import Plan
from .point import Point, budgets

ROUNDS = 24
RANDOM_SHARE = 0.2  # of the points, spent before the first step
LEADERS = 3  # the best in each of time, energy and area, or by the goal, which get half the steps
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
        near = _neighbours(plan, parents[:LEADERS], draws) if chosen else _around_start(plan, draws)
        untried = (index for index in near if index not in chosen and _may_win(plan, index))
        fresh = list(islice(untried, max(wanted // 2, 1)))
        chosen |= dict.fromkeys(fresh)
        for _ in range(wanted - len(fresh)):
            fresh.append(_new_index(plan, parents, chosen, draws))
            chosen[fresh[-1]] = None
        yield fresh
        size = max(math.ceil(plan.total * (1 - RANDOM_SHARE) / ROUNDS), 4)


def _parents(plan: Plan, points: list[Point]) -> list[Point]:
    if plan.goal and (best := sorted((point for point in points if point.status == "ok"), key=rank)):
        return best[:LEADERS] + best[:1] * LEADERS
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


def _around_start(plan: Plan, draws: random.Random) -> list[int]:
    """With a goal, the search begins at the point nearest to the design itself, which is known to work."""
    if not plan.goal:
        return []
    places = []
    for axis in plan.axes:
        knob = plan.knobs[axis.path]
        value = plan.works[0].params.get(knob.name) if knob.of_workload else plan.chip.value(axis.path)
        if axis.numbers and (number := magnitude(value)) is not None:
            gaps = [abs(other - number) for other in axis.numbers]
            places.append(gaps.index(min(gaps)))
        else:
            text = str(value) if knob.of_workload else knob.text(value)
            places.append(axis.texts.index(text) if text in axis.texts else len(axis.texts) // 2)
    start = Point(plan.index(places), {}, "", "ok")
    return [start.index, *_neighbours(plan, [start], draws)]


def _neighbours(plan: Plan, points: list[Point], draws: random.Random) -> list[int]:
    """One step along one axis from each point, which random steps can miss for a long time.

    Then a step up one axis that is paid for by halving another, since a budget stops most steps up.
    """
    found: dict[int, None] = {}
    for point in points:
        places = list(plan.positions(point.index))
        for axis in draws.sample(range(len(places)), len(places)):
            for near in (places[axis] + 1, places[axis] - 1):
                if 0 <= near < len(plan.axes[axis].texts):
                    found[plan.index([*places[:axis], near, *places[axis + 1 :]])] = None
        for up, down in permutations(range(len(places)), 2) if point is points[0] else ():
            traded = places.copy()
            traded[up], traded[down] = min(places[up] + 1, len(plan.axes[up].texts) - 1), places[down] // 2
            found[plan.index(traded)] = None
    return list(found)


def _overshoot(plan: Plan, point: Point) -> tuple[float, float]:
    return max((one.of(point) / limit for one, limit in budgets(plan).items()), default=0.0), point.area_mm2


def _may_win(plan: Plan, index: int) -> bool:
    """A search for a goal spends no tries on designs that can be ruled out without simulating them."""
    if not plan.goal or plan.solve:
        return True
    try:
        physical = resolve(plan.chip_at(plan.values(index)))
    except SandboxError:
        return False
    fixed = (one.of(physical) <= limit for one, limit in budgets(plan).items() if one.name != "power_w")
    return physical.buildable and all(fixed)


def _new_index(plan: Plan, parents: list[Point], taken: Mapping[int, None], draws: random.Random) -> int:
    for _ in range(_TRIES if parents else 0):
        places = list(plan.positions(draws.choice(parents).index))
        for moved in draws.choices(range(len(places)), k=draws.randint(1, 3)):
            length = len(plan.axes[moved].texts)
            # Mostly short steps, and now and then a leap of up to half the axis.
            step = round(max(length / 2, 1) ** draws.random() ** 2) * draws.choice((-1, 1))
            places[moved] = min(max(places[moved] + step, 0), length - 1)
        if (index := plan.index(places)) not in taken and _may_win(plan, index):
            return index
    for _ in range(_TRIES if plan.goal else 0):
        if (index := draws.randrange(plan.grid_size)) not in taken and _may_win(plan, index):
            return index
    while (index := draws.randrange(plan.grid_size)) in taken:
        continue
    return index
