"""A sweep's points, and how they read. No Qt."""

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ....core import units
from ....core.errors import SandboxError
from ....core.studies.diagnosis.explain import USEFUL, cause_label
from ....core.studies.sweeps.axes import magnitude
from ....core.studies.sweeps.pareto import pareto_front
from ....core.studies.sweeps.plan import Plan
from ....core.studies.sweeps.point import Point
from ...widgets.knobs import knob_titles
from ...widgets.wording import in_sentence, percent, titled


class Figure(NamedTuple):
    title: str
    field: str  # of `Point`
    show: Callable[[float], str]
    best: str  # what the best design is called
    sign: int = 1  # -1 where more is better

    def of(self, point: Point) -> float:
        return float(getattr(point, self.field))


TIME = Figure("Time", "time_s", units.show_time, "Fastest")
ENERGY = Figure("Energy", "energy_j", units.show_energy, "Least energy")
AREA = Figure("Area", "area_mm2", units.show_area, "Smallest")
POWER = Figure("Power", "power_w", units.show_power, "Least power")
PEAK = Figure("Share of peak", "share_of_peak", percent, "Nearest its peak", -1)
THROUGHPUT = Figure("Throughput", "items_per_s", partial(units.show_si, unit="/s"), "Most throughput", -1)
FIGURES = {figure.field: figure for figure in (TIME, ENERGY, AREA, POWER, PEAK, THROUGHPUT)}


class Findings:
    def __init__(self, plan: Plan, points: Sequence[Point]) -> None:
        self.plan, self.points = plan, points
        self.front = pareto_front(points)
        self.ran = [point for point in points if math.isfinite(point.time_s)]
        self._titles = knob_titles(plan.chip, plan.works)

    def title(self, path: str) -> str:
        return self._titles.get(path, path)

    def noun(self, path: str) -> str:
        return in_sentence(self.title(path))

    def value(self, point: Point, path: str) -> str:
        """A solved size is rounded, as it can be any number of KiB."""
        text = point.values.get(path, "")
        if text and self.plan.knobs[path].about.kind == "size":
            with contextlib.suppress(SandboxError):
                return units.show_size(units.parse_size(text))
        return text

    def number(self, point: Point, path: str) -> float:
        """What a value sorts by."""
        try:
            return magnitude(self.plan.knobs[path].read(point.values[path])) or 0.0
        except SandboxError:
            return 0.0

    def best(self, figure: Figure) -> Point | None:
        """Of designs within 0.1% of the best, the smallest."""
        allowed = [point for point in self.ran if point.status == "ok"]
        if not allowed:
            return None
        least = min(figure.sign * figure.of(point) for point in allowed)
        near = [point for point in allowed if figure.sign * figure.of(point) <= least + 1e-3 * abs(least)]
        return min(near, key=lambda point: (point.area_mm2, point.index))

    def settings(self, point: Point) -> list[str]:
        return [f"{self.noun(path)} {self.value(point, path)}" for path in point.values]

    def lines(self, point: Point) -> list[str]:
        """What there is to say of a point, after its settings."""
        if point.status == "impossible":
            return [f"Impossible: {point.reason}"]
        figures = ", ".join(figure.show(figure.of(point)) for figure in (TIME, ENERGY, POWER, AREA))
        limit = "Matrix units" if point.bottleneck == USEFUL else cause_label(point.bottleneck)
        excluded = f"Off the front: {point.reason}" if point.reason else ""
        return [
            figures,
            f"Main limit: {titled(limit, self.plan.chip)}",
            excluded,
            "Click to open this design.",
        ]

    def sentence(self, figure: Figure) -> str:
        best, out = self.best(figure), [point for point in self.points if point.status != "ok"]
        said = []
        if best is not None:
            said.append(
                f"{figure.best}: {', '.join(self.settings(best))}, at {figure.show(figure.of(best))}."
            )
        if out:
            reason = Counter(point.reason for point in out).most_common(1)[0][0].rstrip(".")
            said.append(f"{len(out):,} of {len(self.points):,} ruled out, such as: {reason}.")
        return " ".join(said)
