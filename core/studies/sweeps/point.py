"""One point of a sweep, and how it is simulated."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from ...errors import SandboxError
from ...results.simulate import simulate
from ...units import show_area, show_power
from ...workload.workload import Workload
from ..diagnosis.explain import USEFUL, times_by_cause
from .area import with_area
from .identity import model_identity
from .plan import Plan

if TYPE_CHECKING:
    from ...results.result import Result

Status = Literal["ok", "excluded", "impossible"]
FIGURES = ("time_s", "energy_j", "area_mm2", "power_w", "share_of_peak", "items_per_s")


@dataclass(frozen=True, slots=True)
class Point:
    """One design. An excluded one ran but cannot be on the front; an impossible one has NaN figures.

    For a mix, time and energy are weighted sums, and power is that of the hungriest workload.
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
            results = [simulate(chip, work, plan.seed, plan.rotate, plan.exact) for work in self._works[task]]
        except SandboxError as error:
            return Point(index, values, task, "impossible", " ".join(str(error).split()))
        return _summed(plan, index, values, task, results)


def _summed(plan: Plan, index: int, values: dict[str, str], task: str, results: list["Result"]) -> Point:
    weighted = list(zip(plan.weights, results, strict=True))
    by_cause_s: dict[str, float] = defaultdict(float)
    for weight, result in weighted:
        for cause, part_s in times_by_cause(result).items():
            by_cause_s[cause] += weight * part_s
    time_s = sum(weight * result.time_s for weight, result in weighted)
    power_w = max(result.power_w for result in results)
    reasons = _exclusions(plan, results, power_w)
    return Point(
        index, values, task, "excluded" if reasons else "ok", "; ".join(reasons),
        time_s=time_s,
        energy_j=sum(weight * result.energy_j for weight, result in weighted),
        area_mm2=results[0].area_mm2,
        power_w=power_w,
        share_of_peak=by_cause_s[USEFUL] / time_s,
        items_per_s=results[0].items_per_s if len(results) == 1 else 0.0,
        bottleneck=max(by_cause_s, key=by_cause_s.__getitem__),
        held_area_mm2=plan.area_mm2,
    )  # fmt: skip


def _exclusions(plan: Plan, results: list["Result"], power_w: float) -> list[str]:
    reasons = [
        f"cannot hold {work.name}"
        for work, result in zip(plan.works, results, strict=True)
        if not result.fits_memory
    ]
    if not results[0].fits_reticle:
        reasons.append("over the reticle limit")
    if plan.max_area_mm2 and results[0].area_mm2 > plan.max_area_mm2:
        reasons.append(f"over the area budget of {show_area(plan.max_area_mm2)}")
    if plan.max_power_w and power_w > plan.max_power_w:
        reasons.append(f"over the power budget of {show_power(plan.max_power_w)}")
    return list(dict.fromkeys(reasons))
