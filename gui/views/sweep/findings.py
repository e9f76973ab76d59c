"""A sweep's points, and how they read. No Qt."""

import contextlib
import math
from collections import Counter
from collections.abc import Sequence

from ....core import units
from ....core.errors import SandboxError
from ....core.studies.diagnosis.explain import USEFUL, cause_label
from ....core.studies.study.figures import Figure, figure_in, figures_of, front_by
from ....core.studies.sweeps.axes import magnitude
from ....core.studies.sweeps.plan import Plan
from ....core.studies.sweeps.point import Point
from ...widgets.knobs import knob_titles
from ...widgets.wording import change, in_sentence, titled


class Findings:
    """`references` are the points of the baseline, or of the design that the sweep started from."""

    def __init__(
        self,
        plan: Plan,
        points: Sequence[Point],
        figure: str,
        references: Sequence[Point],
        reference_name: str,
    ) -> None:
        self.plan, self.points, self.figure = plan, points, figures_of(plan)[figure]
        self.references, self.reference_name = references, reference_name
        self.time, self.energy, self.area = (
            figure_in(plan, one) for one in ("time_s", "energy_j", "area_mm2")
        )
        self.front = front_by(plan, points, self.figure)
        self.ran = [point for point in points if math.isfinite(self.figure.of(point))]
        self._titles = knob_titles(plan.chip, plan.works)

    @property
    def traded(self) -> list[Figure]:
        """The figures that the table shows, the chosen one first."""
        others = (
            (figure_in(self.plan, "cost_usd"), self.area)
            if self.plan.serves
            else (self.time, self.energy, self.area)
        )
        return list(dict.fromkeys((self.figure, *others)))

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

    def best(self) -> Point | None:
        """Of designs within 0.1% of the best, the smallest; but a search's own winner stays the winner."""
        if self.figure.metric.name == self.plan.goal:
            return next(iter(self.front), None)
        badness = {
            one.index: self.figure.metric.badness(self.figure.of(one))
            for one in self.ran
            if one.status == "ok"
        }
        least = min(badness.values(), default=0.0)
        near = [one for one in self.ran if badness.get(one.index, math.inf) <= least + 1e-3 * abs(least)]
        return min(near, key=lambda point: (point.area_mm2, point.index), default=None)

    def settings(self, point: Point) -> list[str]:
        return [f"{self.noun(path)} {self.value(point, path)}" for path in point.values]

    def lines(self, point: Point) -> list[str]:
        """What there is to say of a point, after its settings."""
        if point.status == "impossible":
            return [f"Impossible: {point.reason}"]
        shown = dict.fromkeys(
            (*self.traded, figure_in(self.plan, "power_w"), figure_in(self.plan, "cost_usd"))
        )
        figures = "\n".join(
            f"{one.title}: {one.text(point)}" for one in shown if math.isfinite(one.of(point))
        )
        limit = "Matrix units" if point.bottleneck == USEFUL else cause_label(point.bottleneck)
        excluded = f"Off the front: {point.reason}" if point.reason else ""
        return [
            figures,
            point.deployment,
            f"Main limit: {titled(limit, self.plan.chip)}",
            excluded,
            "Click to open this design.",
        ]

    def sentence(self) -> str:
        figure = self.figure
        best, out = self.best(), [point for point in self.points if point.status != "ok"]
        said = []
        if best is not None:
            like = next((one for one in self.references if one.task == best.task), None)
            gain = (
                f" ({change(figure.of(best), figure.of(like))} from the {self.reference_name.lower()})"
                if like
                else ""
            )
            gain = gain.replace("(same from", "(the same as")
            settings = ", ".join(self.settings(best))
            said.append(f"Best {in_sentence(figure.title)}: {figure.text(best)}{gain}, with {settings}.")
        if out:
            reason = Counter(point.reason for point in out).most_common(1)[0][0].rstrip(".")
            said.append(f"{len(out):,} of {len(self.points):,} ruled out, such as: {reason}.")
        return " ".join(said)
