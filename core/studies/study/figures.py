"""The figures that a sweep's points hold, named as in the table of metrics."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from ...results.metrics import METRICS, Metric
from ..sweeps.pareto import pareto_front
from ..sweeps.plan import Plan
from ..sweeps.point import FIGURES, Point

# What a point's fields stand for when the goal is one of serving.
_SERVED_AS = {"time_s": "next_token_s", "energy_j": "energy_per_token_j", "items_per_s": "tokens_per_s"}


class Figure(NamedTuple):
    metric: Metric
    field: str  # of `Point`

    @property
    def title(self) -> str:
        return "Throughput" if self.metric.short == "throughput" else self.metric.title()

    def of(self, point: Point) -> float:
        return float(getattr(point, self.field))

    def text(self, point: Point) -> str:
        return self.metric.show(self.of(point))


def figure_in(plan: Plan, field: str) -> Figure:
    return Figure(METRICS[_SERVED_AS.get(field, field) if plan.serves else field], field)


def figures_of(plan: Plan) -> dict[str, Figure]:
    """By their metrics' names, with the goal first."""
    figures = {plan.goal: Figure(METRICS[plan.goal], "goal_value")} if plan.goal else {}
    others = (figure_in(plan, field) for field in (*FIGURES, "cost_usd"))
    return figures | {figure.metric.name: figure for figure in others}


def front_by(plan: Plan, points: Iterable[Point], figure: Figure) -> list[Point]:
    """The front that the sweep would have with `figure` as its goal, the best first."""
    if figure.metric.name == (plan.goal or "time_s"):
        return pareto_front(points)
    allowed = {point.index: point for point in points if point.status == "ok"}
    aimed = (replace(one, goal=figure.metric.name, goal_value=figure.of(one)) for one in allowed.values())
    return [allowed[point.index] for point in pareto_front(aimed)]
