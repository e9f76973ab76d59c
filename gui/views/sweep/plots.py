"""Draws a sweep as curves, a heat map or a Pareto front."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from PySide6.QtGui import QColor

from ....core.reports.drawings.scales import Scale, around
from ....core.studies.sweeps.axes import Axis
from ....core.studies.sweeps.point import Point
from ...plotting.chart import Chart
from ...plotting.legend import Entry
from ...plotting.marks import Boxes, Dots, Line, Mark
from ...theme import Theme, blend, faded
from ...widgets.basics import tip
from .findings import Findings

_SHADES = 24
_MOST_NAMED = 12
# Curves take their colours from along these, which are the parts' own and suit the theme.
_RAMP = (("matrix_unit", 0), ("scratchpad", 0), ("cache", 0), ("dram", 0), ("sparse_core", 1))


@dataclass(frozen=True)
class Plotter:
    found: Findings
    theme: Theme
    opened: Point | None
    open_point: Callable[[Point], object]

    def curves(self, chart: Chart) -> None:
        """The first setting runs across, and each value of a second has a curve."""
        found, plan, figure = self.found, self.found.plan, self.found.figure
        across, x = _places(plan.axes[0])
        series: dict[int, list[Point]] = defaultdict(list)
        for point in sorted(found.ran, key=lambda point: across[plan.positions(point.index)[0]]):
            series[sum(plan.positions(point.index)[1:])].append(point)

        def xy(points: Sequence[Point]) -> tuple[list[float], list[float]]:
            return [across[plan.positions(one.index)[0]] for one in points], list(map(figure.of, points))

        marks: list[Mark] = []
        entries, second = [], plan.axes[1].texts if len(plan.axes) > 1 else ("",)
        solved = plan.solve if len(second) == 1 and len(found.ran) <= 2 * _MOST_NAMED else None
        for at, points in sorted(series.items()):
            colour = _ramp(self.theme, at / max(len(second) - 1, 1))
            marks.append(Line(colour, *xy(points), width_px=1.6, keeps_clear=bool(solved)))
            for status in ("excluded", "ok"):
                some = [point for point in points if point.status == status]
                texts = [found.value(point, solved) for point in some] if solved else []
                marks.append(self._dots(some, colour, xy(some), hollow=status != "ok", texts=texts))
            entries += [Entry("", second[at], colour)] * (1 < len(second) <= _MOST_NAMED)
        marks += self._reference_lines(across, x) + self._ring(xy)
        entries += self._reference_entry("dash")
        note = f"for each {found.noun(plan.axes[1].path)}" if len(plan.axes) > 1 else ""
        note = f"labelled with {found.noun(solved)}" if solved else note
        chart.name(f"{figure.title} against {found.noun(plan.axes[0].path)}", note, entries)
        chart.draw(
            x, around(map(figure.of, [*found.ran, *found.references]), figure.metric.show, 0.16), marks
        )

    def heat_map(self, chart: Chart) -> None:
        found, plan, figure, theme = self.found, self.found.plan, self.found.figure, self.theme
        allowed = [figure.of(point) for point in found.ran if point.status == "ok"] or [0.0]
        low, high, sign = min(allowed), max(allowed), round(figure.metric.badness(1))
        scale = Scale(low, high, log=low > 0)

        def colour(shade: int) -> QColor:
            if shade < 0:
                return blend(theme.colour("panel"), theme.colour("outline"), 0.25)
            return blend(theme.colour("panel"), theme.colour("accent"), 1 - 0.82 * shade / (_SHADES - 1))

        def cells(points: Sequence[Point]) -> list[tuple[float, ...]]:
            places = (plan.positions(point.index) for point in points)
            return [(x - 0.5, x + 0.5, y - 0.5, y + 0.5) for x, y in places]

        groups: dict[int, list[Point]] = defaultdict(list)
        places = (
            scale.place([figure.of(one) for one in found.points])
            if high > low
            else np.zeros(len(found.points))
        )
        for point, place in zip(found.points, places if sign > 0 else 1 - places, strict=True):
            groups[round(place * (_SHADES - 1)) if point.status == "ok" else -1].append(point)
        marks: list[Mark] = []
        for shade, points in groups.items():
            texts = [figure.metric.show(figure.of(point)) if shade >= 0 else "✕" for point in points[:400]]
            texts = texts if len(found.points) <= 400 else []
            marks.append(Boxes(colour(shade), cells(points), texts=texts, **self._hooks(points)))
        if self.opened is not None:
            marks.append(Boxes(theme.colour("text"), cells([self.opened]), hollow=True))
        ends = zip((low, high)[::sign], (0, _SHADES - 1), strict=True)
        first, second = (found.noun(axis.path) for axis in plan.axes)
        entries = [Entry("", figure.metric.show(value), colour(shade)) for value, shade in ends]
        entries += self._reference_entry("ring")
        chart.name(figure.title, f"{first} across, {second} up", entries)
        chart.draw(_steps(plan.axes[0]), _steps(plan.axes[1]), marks)

    def front(self, chart: Chart) -> None:
        """The chosen figure against area; against energy where the area is held; or else against time."""
        found, theme = self.found, self.theme
        areas = [point.area_mm2 for point in found.ran] or [1.0]
        figure, cost = (
            found.figure,
            found.energy if found.plan.solve or max(areas) == min(areas) else found.area,
        )
        cost = found.time if figure.field in ("energy_j", "area_mm2", "cost_usd", "power_w") else cost
        on_front = {point.index for point in found.front}
        beaten = [point for point in found.ran if point.status == "ok" and point.index not in on_front]
        excluded = [point for point in found.ran if point.status != "ok"]

        def xy(points: Sequence[Point]) -> tuple[list[float], list[float]]:
            return list(map(cost.of, points)), list(map(figure.of, points))

        groups = (
            ("Out", excluded, theme.colour("bad", 0.6), 2.5),
            ("Beaten", beaten, faded(theme.colour("idle"), 0.7), 2.5),
            ("Front", found.front, theme.colour("accent"), 3.5),
        )
        marks: list[Mark] = [
            self._dots(points, colour, xy(points), radius, hollow=points is excluded)
            for _, points, colour, radius in groups
        ]
        entries = [Entry("", name, colour) for name, points, colour, _ in reversed(groups) if points]
        references = found.references[:_MOST_NAMED]
        marks.append(Dots(theme.colour("warning"), *xy(references), 4.5, hollow=True))
        entries += [Entry("", found.reference_name, theme.colour("warning"), sign="ring")] * bool(references)
        chart.name(f"{figure.title} against {cost.title.lower()}", "", entries)
        # Designs far outside a budget would squeeze the ones that matter into a corner.
        framed = found.ran if len(found.ran) < 50 else found.front + beaten or found.ran
        x, y = (around(map(one.of, [*framed, *references]), one.metric.show) for one in (cost, figure))
        chart.draw(x, y, marks + self._ring(xy))

    def _reference_lines(self, across: Sequence[float], x: Scale) -> list[Mark]:
        """A curve where the workload runs across the plot, and otherwise a level."""
        found, colour, axis = self.found, self.theme.colour("warning"), self.found.plan.axes[0]
        if not found.plan.knobs[axis.path].of_workload:
            levels = map(found.figure.of, found.references[:_MOST_NAMED])
            return [Line(colour, [x.low, x.high], [level] * 2, dashed=True) for level in levels]
        curves: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for point in found.references:
            others = str({path: text for path, text in point.values.items() if path != axis.path})
            curves[others].append((across[axis.texts.index(point.values[axis.path])], found.figure.of(point)))
        sides = (np.array(sorted(curve)).T for curve in curves.values())
        return [Line(colour, xs, ys, dashed=True) for xs, ys in sides]

    def _reference_entry(self, sign: Literal["ring", "dash"]) -> list[Entry]:
        found = self.found
        value = f" {found.figure.text(found.references[0])}" if len(found.references) == 1 else ""
        entry = Entry("", found.reference_name + value, self.theme.colour("warning"), sign=sign)
        return [entry] * bool(value or (found.references and sign == "dash"))

    def _dots(
        self, points: Sequence[Point], colour: QColor, xy: tuple[list[float], list[float]],
        radius: float = 3.5, hollow: bool = False, texts: Sequence[str] = (),
    ) -> Dots:  # fmt: skip
        return Dots(colour, *xy, radius, hollow, texts=texts, **self._hooks(points))

    def _ring(self, xy: Callable[[Sequence[Point]], tuple[list[float], list[float]]]) -> list[Mark]:
        return [Dots(self.theme.colour("text"), *xy([self.opened]), 7, hollow=True)] if self.opened else []

    def _hooks(self, points: Sequence[Point]) -> dict[str, Any]:
        found = self.found
        return {
            "describe": lambda at: tip(*found.lines(points[at]), title=", ".join(found.settings(points[at]))),
            "pick": lambda at: self.open_point(points[at]),
        }


def _steps(axis: Axis) -> Scale:
    return Scale(-0.5, len(axis.texts) - 0.5, marks=list(enumerate(axis.texts)))


def _places(axis: Axis) -> tuple[Sequence[float], Scale]:
    """Where each value lies: by its size, on whichever scale spreads the values more evenly."""
    if axis.numbers is None or len(set(axis.numbers)) < 2:
        return range(len(axis.texts)), _steps(axis)
    rising, marks = sorted(set(axis.numbers)), sorted(zip(axis.numbers, axis.texts, strict=True))
    scales = [Scale(rising[0], rising[-1], log=log) for log in (False, True) if rising[0] > 0 or not log]
    even = max(scales, key=lambda scale: min(high - low for low, high in pairwise(scale.place(rising))))
    return axis.numbers, Scale(even.value(-0.12), even.value(1.12), log=even.log, marks=marks)


def _ramp(theme: Theme, share: float) -> QColor:
    stops = [QColor(theme.parts[kind][rank]) for kind, rank in _RAMP]
    at = min(int(share * (len(stops) - 1)), len(stops) - 2)
    return blend(stops[at], stops[at + 1], share * (len(stops) - 1) - at)
