"""A sweep as a study keeps it: the arguments that plan it again, and its points as CSV."""

import csv
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ...chip.chip import Chip
from ...errors import SandboxError
from ...formats.csv_writer import csv_text, unguarded
from ...units import quote
from ..sweeps.file import point_of, records
from ..sweeps.identity import model_identity
from ..sweeps.pareto import pareto_front, rank
from ..sweeps.plan import Plan
from ..sweeps.point import Evaluator, Point

OPTIONS = (
    "link",
    "solve",
    "area",
    "max_area",
    "max_power",
    "max_cost",
    "goal",
    "serving",
    "search",
    "seed",
    "rotate",
    "exact",
)
_MOST_REFERENCES = 64
_NEARLY_AS_GOOD = 0.05


@dataclass(frozen=True, eq=False)
class Sweep:
    plan: Plan
    points: tuple[Point, ...]
    model: str = field(default_factory=model_identity)  # the version of the simulator that gave the points

    @property
    def outdated(self) -> bool:
        return self.model != model_identity()

    @property
    def title(self) -> str:
        paths = [axis.path for axis in self.plan.axes]
        return f"{self.plan.chip.name}: {', '.join(paths) if len(paths) < 3 else f'{len(paths)} settings'}"

    @cached_property
    def csv(self) -> str:
        rows = records(self.plan, self.points)
        return csv_text([*map(list, rows[:1]), *(row.values() for row in rows)]).replace("\r\n", "\n")


def options_of(plan: Plan) -> dict[str, object]:
    """Those of `plan_sweep`'s arguments that were given, but for the chip, the workloads and the axes."""
    given: dict[str, object] = {
        "link": plan.links,
        "solve": plan.solve,
        "area": plan.area_mm2,
        "max_area": plan.max_area_mm2,
        "max_power": plan.max_power_w,
        "max_cost": plan.max_cost_usd,
        "goal": plan.goal,
        "serving": plan.serving,
        "search": plan.total if plan.total < plan.grid_size else None,
        "seed": plan.seed,
        "rotate": plan.rotate,
        "exact": plan.exact,
    }
    return {name: value for name, value in given.items() if value}


def points_of(plan: Plan, text: str) -> tuple[Point, ...]:
    points: dict[int, Point] = {}
    row: Mapping[str, str] = {}
    try:
        for row in csv.DictReader(io.StringIO(text.strip()), restval=""):
            point = point_of(plan, {name: unguarded(cell.strip()) for name, cell in row.items()})
            points[point.index] = point
    except (ValueError, KeyError, AttributeError, csv.Error):
        line = ",".join(map(str, row.values()))
        raise SandboxError(f"{quote(line)} is not a point of this sweep; delete that line") from None
    return tuple(points.values())


def reference_points(plan: Plan, chip: Chip) -> Iterator[Point]:
    """An unswept chip's figures, for each of the values that the sweep gives its workloads."""
    axes = tuple(axis for axis in plan.axes if plan.knobs[axis.path].of_workload)
    links = {path: leader for path, leader in plan.links.items() if plan.knobs[path].of_workload}
    unswept = replace(plan, chip=chip, axes=axes, links=links, solve=None, area_mm2=None)
    evaluator = Evaluator(unswept)
    for index in range(min(unswept.grid_size, _MOST_REFERENCES)):
        if (point := evaluator.point(index)).status != "impossible":
            yield point


def winners(sweep: Sweep) -> list[Chip]:
    """The best design by the goal and, of those nearly as good, the cheapest and the coolest."""
    front = pareto_front(sweep.points)
    if not front:
        return []
    best = rank(front[0])[0]
    near = [point for point in front if rank(point)[0] <= best + _NEARLY_AS_GOOD * abs(best)]
    chosen = {front[0].index: ("Best", front[0])}
    for name, figure in (("Nearly best, cheaper chip", "cost_usd"), ("Nearly best, less power", "power_w")):
        point = min(near, key=lambda one: getattr(one, figure))
        if getattr(point, figure) < (1 - _NEARLY_AS_GOOD) * getattr(front[0], figure):
            chosen.setdefault(point.index, (name, point))
    return [sweep.plan.chip_at(point.values).with_values({"name": name}) for name, point in chosen.values()]
