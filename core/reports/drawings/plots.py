"""Plots on two axes: the roofline, the serving frontiers and a sweep."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...results.metrics import metrics
from ...studies.comparison.compare import Run
from ...studies.study.figures import figure_in, figures_of
from ...studies.study.offers import Offer, frontier_window
from ...studies.study.sweeps import Sweep
from ...studies.sweeps.pareto import pareto_front
from ...studies.sweeps.point import Point
from ...units import show_rate, show_usd
from ..roofline import intensity, roofs, show_flops, show_intensity
from ..titles import part_title
from .scales import Scale, around
from .svg import CHARACTER, GREY, WIDTH, box, dot, label, line, part_colours, series_colour, svg

_LEFT, _RIGHT, _HEIGHT, _LINE = 100, 36, 240, 20
_MOST_DOTS = 600
_NAMED_OPS = 5
_SPEED, _DOLLARS = metrics("speed", "dollars")


class Series(NamedTuple):
    name: str  # in the legend, unless it is empty
    colour: str
    points: Sequence[tuple[float, float]]
    style: str = "dots"  # any of dots, rings, line and dashed
    tips: Sequence[str] = ()
    captions: Sequence[str] = ()


def plot(title: str, x: Scale, y: Scale, series: Sequence[Series]) -> str:
    """Whatever lies outside the scales is cut off."""
    shapes, top = _legend(title, series)
    width = WIDTH - _LEFT - _RIGHT
    for place, text in x.ticks(0, 1, 7):
        shapes.append(box(_LEFT + place * width, top, 1, _HEIGHT, 'class="grid"'))
        shapes.append(label(_LEFT + place * width, top + _HEIGHT + 13, text, "middle muted"))
    for place, text in y.ticks(0, 1, 7):
        shapes.append(box(_LEFT, top + (1 - place) * _HEIGHT, width, 1, 'class="grid"'))
        shapes.append(label(_LEFT - 8, top + (1 - place) * _HEIGHT, text, "end muted"))
    drawn, captioned = [], list[tuple[float, float]]()
    for one in series:
        spots = [(float(x.place(a)) * width, (1 - float(y.place(b))) * _HEIGHT) for a, b in one.points]
        if "line" in one.style or "dashed" in one.style:
            dashes = ' stroke-dasharray="6 4"' * ("dashed" in one.style)
            drawn.append(line(spots, f'stroke="{one.colour}" stroke-width="1.8"{dashes}'))
        if "dots" in one.style or "rings" in one.style:
            ring = f'fill="none" stroke="{one.colour}" stroke-width="1.8"'
            radius, paint = (5.5, ring) if "rings" in one.style else (3.2, f'fill="{one.colour}"')
            tips = [*one.tips, *[""] * len(spots)]
            drawn += [dot(*spot, radius, paint, tip) for spot, tip in zip(spots, tips, strict=False)]
        for (across, down), text in zip(spots, one.captions, strict=False):
            if all(abs(across - a) > 90 or abs(down - b) > 13 for a, b in captioned):
                captioned.append((across, down))
                drawn.append(label(across + 6, down + 10, text, "small", 90))
    window = f'x="{_LEFT}" y="{top}" width="{width}" height="{_HEIGHT}"'
    return svg(title, top + _HEIGHT + 26, [*shapes, f"<svg {window}>{''.join(drawn)}</svg>"])


def _legend(title: str, series: Sequence[Series]) -> tuple[list[str], float]:
    shapes, x, y = [label(0, 9, title, "bold")], 0.0, 9.0 + _LINE
    for one in (one for one in series if one.name):
        width = min(len(one.name), 40) * CHARACTER + 30
        if x + width > WIDTH:
            x, y = 0.0, y + _LINE
        ring = f'fill="none" stroke="{one.colour}" stroke-width="1.8"'
        shapes.append(dot(x + 6, y, 4.5, ring if "rings" in one.style else f'fill="{one.colour}"'))
        shapes.append(label(x + 16, y, one.name, "muted", 40 * CHARACTER))
        x += width
    return shapes, y + _LINE


def roofline(run: Run) -> str:
    """Ops are placed by their bytes at the outermost memory that the run uses."""
    levels, colours, peak = roofs(run), part_colours(run.chip), run.result.peak_flops_per_s
    level = next(reversed(levels), "")
    ops = [op for op in run.result.ops if op.time_s and intensity(op, level)]
    ops = sorted(ops, key=lambda op: -op.time_s * op.repeat)[:_MOST_DOTS]
    if not ops:
        return ""
    points = [(intensity(op, level), op.flops / op.time_s) for op in ops]
    across = [point[0] for point in points] + [peak / rate for rate in levels.values()]
    x = Scale(min(across) / 3, max(across) * 3, show_intensity, log=True)
    y = Scale(min(peak / 20, *(point[1] for point in points)) / 2, peak * 1.6, show_flops, log=True)
    series = [
        Series(
            f"{part_title(name)} {show_rate(rate)}",
            colours[name],
            [(y.low / rate, y.low), (peak / rate, peak)],
            "line",
        )
        for name, rate in levels.items()
    ]
    unit = next(colours[part.name] for part in run.chip.core if part.kind == "matrix_unit")
    series.append(
        Series(
            f"Peak {show_flops(peak)}", unit, [(peak / max(levels.values()), peak), (x.high, peak)], "line"
        )
    )
    names = [op.name for op in ops]
    series.append(
        Series(f"Ops, by bytes at {part_title(level)}", "#1a1e27", points, "dots", names, names[:_NAMED_OPS])
    )
    return plot("Roofline", x, y, series)


def frontiers(offers: Sequence[Offer], at_target: Sequence[Offer], baseline: int | None, speed: float) -> str:
    if not any(offer.points for offer in offers):
        return ""
    fastest, cheapest, dearest = frontier_window(offers, at_target, speed)
    x, y = Scale(0, fastest, "{:,g} tok/s".format), Scale(cheapest, dearest, show_usd, log=True)
    series = [Series("", GREY, [(speed, y.high), (speed, y.low)], "dashed", captions=["target"])]
    for at, (offer, chosen) in enumerate(zip(offers, at_target, strict=True)):
        colour, style = (GREY, "dashed dots") if at == baseline else (series_colour(at), "line dots")
        for one, name, how in ((offer, offer.chip.name, style), (chosen, "", "rings")):
            points = [(_SPEED.of(point), _DOLLARS.of(point)) for point in one.points]
            series.append(Series(name, colour, points, how, [point.summary for point in one.points]))
    return plot("Dollars a million tokens against each user's speed", x, y, series)


def sweep_plot(sweep: Sweep, references: Sequence[Point], reference_name: str) -> str:
    """The goal against the one setting that is varied or, with more, against what a chip costs."""
    plan, ran = sweep.plan, [point for point in sweep.points if point.status != "impossible"]
    figure, front = next(iter(figures_of(plan).values())), pareto_front(ran)
    if not ran:
        return ""
    shown = [one for one in ran if one.status == "ok"] if front and len(ran) > 50 else ran
    y = around(map(figure.of, [*shown, *references]), figure.metric.show)
    if len(plan.axes) == 1:
        across, x = (
            plan.axes[0].path,
            Scale(-0.5, len(plan.axes[0].texts) - 0.5, marks=list(enumerate(plan.axes[0].texts))),
        )
        places = {point.index: float(point.index) for point in ran}
        levels = [(x.low, figure.of(one)) for one in references[:1]] + [
            (x.high, figure.of(one)) for one in references[:1]
        ]
        curve = [(float(one.index), figure.of(one)) for one in references]
        reference = Series(reference_name, series_colour(2), curve if len(curve) > 1 else levels, "dashed")
    else:
        priced = all(math.isfinite(one.cost_usd) for one in ran) and figure.metric.name != "cost_usd"
        cost = figure_in(plan, "cost_usd" if priced else "area_mm2")
        across, x = cost.title.lower(), around(map(cost.of, [*shown, *references]), cost.metric.show)
        places = {point.index: cost.of(point) for point in ran}
        reference = Series(
            reference_name, series_colour(2), [(cost.of(one), figure.of(one)) for one in references], "rings"
        )
    on_front = {point.index for point in front}
    groups = (
        ("Ruled out", "#e8b4a0", [point for point in ran if point.status != "ok"]),
        (
            "Beaten",
            "#b9c1ca",
            [point for point in ran if point.status == "ok" and point.index not in on_front],
        ),
        ("Front", series_colour(1), front),
    )
    series = [
        Series(
            name,
            colour,
            [(places[one.index], figure.of(one)) for one in some],
            "dots",
            list(map(_settings, some)),
        )
        for name, colour, points in groups
        if (some := points[:_MOST_DOTS])
    ]
    return plot(f"{figure.title} against {across}", x, y, series + [reference] * bool(references))


def _settings(point: Point) -> str:
    return "\n".join(f"{path} = {text}" for path, text in point.values.items())
