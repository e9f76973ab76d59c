"""One point of a sweep, and how it is simulated."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from ...chip.chip import Chip
from ...chip.costs import resolve
from ...errors import SandboxError
from ...results.metrics import METRICS, Metric
from ...results.simulate import simulate
from ...workload.workload import Workload
from ..diagnosis.explain import times_by_cause
from .area import with_area
from .goal import loses_precision, of_mix, served_for
from .identity import model_identity
from .plan import Plan

if TYPE_CHECKING:
    from ...results.result import Result

Status = Literal["ok", "excluded", "impossible"]
FIGURES = ("time_s", "energy_j", "area_mm2", "power_w", "share_of_peak", "items_per_s")


@dataclass(frozen=True, slots=True)
class Point:
    """One design. An excluded one ran but cannot be on the front; an impossible one has NaN figures.

    For a mix, time and energy are weighted sums, and power is that of the hungriest workload. For a goal of
    serving, time and energy are those of a token, and the bottleneck is that of a decode step.
    """

    index: int
    values: dict[str, str]
    task: str  # the workload parameters among `values`; only points with the same task compete
    status: Status
    reason: str = ""
    time_s: float = math.nan
    energy_j: float = math.nan
    area_mm2: float = math.nan
    power_w: float = math.nan
    share_of_peak: float = math.nan
    items_per_s: float = math.nan  # 0 for a mix, or a workload that counts nothing
    bottleneck: str = ""  # the largest of the losses, or "useful"
    held_area_mm2: float | None = None  # the area that the sweep held, which the design fills as it can
    cost_usd: float = math.nan
    goal: str = ""  # a metric's name
    goal_value: float = 0.0
    deployment: str = ""  # that serves, in words


def task_of(plan: Plan, values: dict[str, str]) -> str:
    return ", ".join(f"{name}={text}" for name, text in plan.params(values).items())


def evaluate_batch(plan: Plan, indices: Sequence[int], model: str) -> tuple[list[Point], float]:
    """The points, and the seconds that they took. This is what an executor's workers run."""
    if model != model_identity():
        raise SandboxError("a worker has another version of Chip Sandbox, whose points would not match")
    started_s = time.perf_counter()
    evaluator = Evaluator(plan)
    return [evaluator.point(index) for index in indices], time.perf_counter() - started_s


class Evaluator:
    """Simulates points, keeping the latest workloads so that their graphs are built once."""

    KEPT_TASKS = 64

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._works: dict[str, tuple[Workload, ...]] = {}

    def point(self, index: int) -> Point:
        plan = self._plan
        values = plan.values(index)
        task = task_of(plan, values)
        try:
            chip = plan.chip_at(values)
            if plan.solve and plan.area_mm2:
                linked = [path for path, leader in plan.links.items() if leader == plan.solve]
                chip = with_area(chip, plan.solve, plan.area_mm2, linked)
                values = plan.values(index, plan.knobs[plan.solve].text(chip.value(plan.solve)))
            if task not in self._works:
                if len(self._works) == self.KEPT_TASKS:
                    self._works.clear()
                self._works[task] = plan.works_at(values)
            if plan.serves:
                return _served(plan, Point(index, values, task, "ok"), chip, self._works[task][0])
            results = [simulate(chip, work, plan.seed, plan.rotate, plan.exact) for work in self._works[task]]
        except SandboxError as error:
            return Point(index, values, task, "impossible", " ".join(str(error).split()))
        return _summed(plan, Point(index, values, task, "ok"), chip, results)


def _summed(plan: Plan, point: Point, chip: Chip, results: list["Result"]) -> Point:
    weighted = list(zip(plan.weights, results, strict=True))
    by_cause_s: dict[str, float] = defaultdict(float)
    for weight, result in weighted:
        for cause, part_s in times_by_cause(result).items():
            by_cause_s[cause] += weight * part_s
    figures: dict[str, Any] = {name: of_mix(METRICS[name], weighted) for name in (*FIGURES, "cost_usd")}
    if len(results) > 1:
        figures["items_per_s"] = 0.0
    point = replace(
        point,
        **figures,
        bottleneck=max(by_cause_s, key=by_cause_s.__getitem__),
        goal_value=of_mix(METRICS[plan.goal], weighted) if plan.goal else 0.0,
    )
    unfit = [work.name for work, result in zip(plan.works, results, strict=True) if not result.fits_memory]
    return _judged(plan, point, [*(f"cannot hold {name}" for name in unfit), *_faults(plan, chip)])


def _served(plan: Plan, point: Point, chip: Chip, work: Workload) -> Point:
    served = served_for(chip, work, plan.goal, plan.serving, plan.seed)
    step, by_cause_s = served.step, times_by_cause(served.step)
    point = replace(
        point, time_s=served.next_token_s, energy_j=served.energy_per_token_j, area_mm2=step.area_mm2,
        power_w=served.power_w, share_of_peak=step.share_of_peak, items_per_s=served.tokens_per_s,
        bottleneck=max(by_cause_s, key=by_cause_s.__getitem__), cost_usd=step.cost_usd,
        goal_value=METRICS[plan.goal].of(served), deployment=served.summary,
    )  # fmt: skip
    return _judged(plan, point, _faults(plan, chip))


def _faults(plan: Plan, chip: Chip) -> list[str]:
    if plan.goal and loses_precision(chip, plan.chip, plan.works):
        return ["multiplies in fewer bits than the workload has"]
    physical = resolve(chip)
    if not physical.fits_reticle:
        return ["over the reticle limit"]
    return [f"cannot be built ({limit.name})" for limit in physical.package.broken]


def budgets(plan: Plan) -> dict[Metric, float]:
    limits = {"area_mm2": plan.max_area_mm2, "power_w": plan.max_power_w, "cost_usd": plan.max_cost_usd}
    return {METRICS[name]: limit for name, limit in limits.items() if limit}


def _judged(plan: Plan, point: Point, faults: list[str]) -> Point:
    faults += [
        f"over the {one.short} budget of {one.show(limit)}"
        for one, limit in budgets(plan).items()
        if one.of(point) > limit
    ]
    return replace(
        point, status="excluded" if faults else "ok", reason="; ".join(dict.fromkeys(faults)),
        held_area_mm2=plan.area_mm2, goal=plan.goal,
    )  # fmt: skip
