"""A run as bars and tracks: its losses, its timeline, and each part's share."""

import numpy as np

from ...results.result import Floats, Timeline
from ...studies.comparison.compare import Run
from ...studies.diagnosis.explain import Cause, Explanation
from ...units import show_area, show_energy, show_power, show_rate, show_share, show_time
from .svg import WIDTH, box, label, part_colours, svg

LEFT, RIGHT = 170, 120  # pixels: the margins for labels and figures
PLOT = WIDTH - LEFT - RIGHT
ROW, TRACK = 26, 32
BINS = 590


def _row_name(y: float, text: str) -> str:
    return label(LEFT - 10, y, text, "end", LEFT - 10)


def waterfall(why: Explanation) -> str:
    """From peak, down by each loss, to what was achieved."""
    shapes = []

    def row(number: int, name: str, start: float, cause: Cause | None, style: str) -> None:
        share, y = cause.share if cause else 1.0, number * ROW
        figure = f"{show_share(share)} · {show_time(cause.time_s)}" if cause else "100%"
        tip = cause.explanation if cause else "The matrix units' rate with nothing lost."
        shapes.append(_row_name(y + ROW / 2, name) + box(LEFT, y + 4, PLOT, ROW - 8, 'class="well"'))
        shapes.append(box(LEFT + start * PLOT, y + 4, max(share * PLOT, 1), ROW - 8, f'class="{style}"', tip))
        shapes.append(label(LEFT + PLOT + 10, y + ROW / 2, figure))

    row(0, "Peak", 0.0, None, "peak")
    left = 1.0
    for number, cause in enumerate(why.causes, start=1):
        left -= cause.share
        row(number, cause.label, max(left, 0.0), cause, "loss")
    row(len(why.causes) + 1, "Achieved", 0.0, why.useful, "achieved")
    return svg("From peak to achieved", (len(why.causes) + 2) * ROW, shapes)


def _binned(steps: Timeline, curve: Floats) -> Floats:
    """The curve's mean over equal slices of time, so that a chart's size does not grow with the ops."""
    integral = np.concatenate(([0.0], np.cumsum(curve * np.diff(steps.edges_s))))
    edges_s = np.linspace(0.0, steps.edges_s[-1], BINS + 1)
    return np.diff(np.interp(edges_s, steps.edges_s, integral)) / edges_s[1]


def _area(heights: Floats, base_y: float, colour: str) -> str:
    ys = np.round(base_y - heights, 1)
    turns = np.flatnonzero(np.diff(ys, prepend=np.inf))
    outline = "".join(f"H{LEFT + at * PLOT / BINS:.1f}V{ys[at]}" for at in turns)
    return f'<path fill="{colour}" d="M{LEFT} {base_y}{outline}H{LEFT + PLOT}V{base_y}Z"/>'


def timeline(run: Run) -> str:
    """Each busy part's utilization, the memories' traffic and the power, on one time axis."""
    steps, colours = run.result.timeline, part_colours(run.chip)
    shapes, y = [], 0.0

    def track(name: str, layers: dict[str, Floats], top: float, scale: str, height: float = TRACK) -> None:
        nonlocal y
        shapes.append(_row_name(y + height / 2, name) + box(LEFT, y, PLOT, height, 'class="well"'))
        shapes.append(label(LEFT + PLOT + 10, y + height / 2, f"0 to {scale}", "muted"))
        stacked = np.cumsum(list(layers.values()), axis=0) / top * height
        shapes.extend(
            reversed([_area(h, y + height, colours[p]) for p, h in zip(layers, stacked, strict=True)])
        )
        y += height + 6

    for part, curve in steps.utilization.items():
        if curve.max() > 0.005:
            track(f"{part} busy", {part: _binned(steps, curve)}, 1.0, "100%")
    y += 10
    for part in (part.name for part in run.chip.shared if part.kind in ("cache", "scratchpad", "dram")):
        if (traffic := _binned(steps, steps.traffic_bytes_per_s[part])).any():
            track(f"{part} traffic", {part: traffic}, traffic.max(), show_rate(traffic.max()))
    y += 10
    power = {part: _binned(steps, steps.power_w[part]) for part in colours}
    top_w = float(np.sum(list(power.values()), axis=0).max())
    track("Power, by part", power, top_w, show_power(top_w), 3 * TRACK)

    length_s = float(steps.edges_s[-1])
    shapes.append(_row_name(y + 10, "Op"))
    for op in run.result.ops:
        x, width = LEFT + op.start_s / length_s * PLOT, op.time_s / length_s * PLOT
        if width >= 1:
            shapes.append(box(x, y, width, 20, 'class="op"', f"{op.name}: {show_time(op.time_s)}"))
            shapes.append(label(x + width / 2, y + 10, op.name, "middle small", width))
    for tick in np.linspace(0.0, 1.0, 5).tolist():
        shapes.append(label(LEFT + tick * PLOT, y + 36, show_time(tick * length_s), "middle muted"))
    return svg("Utilization, traffic and power over time", y + 48, shapes)


def shares(run: Run) -> str:
    """Energy and area, each as one bar divided among the parts."""
    colours, shapes = part_colours(run.chip), []
    figures = (("Energy", "energy_j", show_energy), ("Area", "area_mm2", show_area))
    for number, (title, figure, show) in enumerate(figures):
        x, y, total = float(LEFT), number * (TRACK + 6), getattr(run.result, figure)
        shapes.append(_row_name(y + TRACK / 2, title) + label(LEFT + PLOT + 10, y + TRACK / 2, show(total)))
        for part, result in run.result.parts.items():
            amount, name = getattr(result, figure), "idle" if (part, title) == ("other", "Energy") else part
            if amount:
                width = amount / total * PLOT
                shapes.append(box(x, y, width, TRACK, f'fill="{colours[part]}"', f"{name}: {show(amount)}"))
                shapes.append(label(x + width / 2, y + TRACK / 2, name, "middle small inside", width))
                x += width
    return svg("Energy and area by part", len(figures) * (TRACK + 6), shapes)
