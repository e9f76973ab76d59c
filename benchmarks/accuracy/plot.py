"""Draws predicted against measured times as an SVG, a panel for each chip."""

import math
from pathlib import Path

from times import Outcome

SIDE, MARGIN, COLUMNS = 220, 46, 4
LOWEST, HIGHEST = -6, -1  # powers of ten of a second
COLOURS = {
    "gemm": "#0072b2", "quantised gemm": "#56b4e9", "experts": "#cc79a7", "conv": "#000000",
    "prefill": "#d55e00", "decode": "#009e73", "latent-attention": "#e69f00",
}  # fmt: skip
TICKS = ("1 µs", "10 µs", "100 µs", "1 ms", "10 ms", "100 ms")


def _along(time_s: float) -> float:
    return min(max((math.log10(time_s) - LOWEST) / (HIGHEST - LOWEST), 0.0), 1.0) * SIDE


def _dots(measured_s, predicted_s, colour: str) -> str:
    marks = "".join(
        f"M{_along(x):.0f} {SIDE - _along(y):.0f}h0" for x, y in zip(measured_s, predicted_s, strict=True)
    )
    return f'<path d="{marks}" stroke="{colour}" stroke-width="3" stroke-linecap="round" opacity=".7"/>'


def _panel(outcome: Outcome) -> str:
    shapes = [
        f'<rect width="{SIDE}" height="{SIDE}" fill="none" stroke="#999"/>',
        f'<path d="M0 {SIDE}L{SIDE} 0" stroke="#444" stroke-width=".6"/>',
        f'<text x="8" y="18" font-size="13" font-weight="bold">{outcome.fit.chip.name}</text>',
    ]
    for name, colour in COLOURS.items():
        rows = outcome.series == name
        shapes.append(_dots(outcome.measured_s[rows], outcome.predicted_s[rows], colour))
    for index, label in enumerate(TICKS):
        at = index * SIDE / (len(TICKS) - 1)
        shapes.append(f'<text x="{at}" y="{SIDE + 14}" text-anchor="middle">{label}</text>')
        shapes.append(f'<text x="-4" y="{SIDE - at + 3}" text-anchor="end">{label}</text>')
    return "".join(shapes)


def write_plot(outcomes: list[Outcome], path: Path) -> None:
    step = SIDE + MARGIN + 20
    width, height = COLUMNS * step + 10, math.ceil(len(outcomes) / COLUMNS) * (SIDE + MARGIN) + 40
    legend = "".join(f'<tspan dx="14" fill="{colour}">● {name}</tspan>' for name, colour in COLOURS.items())
    body = [
        f'<text x="{MARGIN}" y="22" font-size="13">Predicted (up) against measured (across){legend}</text>'
    ]
    for index, outcome in enumerate(outcomes):
        row, column = divmod(index, COLUMNS)
        corner = f"{MARGIN + column * step} {40 + row * (SIDE + MARGIN)}"
        body.append(f'<g transform="translate({corner})">{_panel(outcome)}</g>')
    frame = f'xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif"'
    backdrop = '<rect width="100%" height="100%" fill="#fff"/>'
    path.write_text(f'<svg {frame} font-size="10">{backdrop}{"".join(body)}</svg>\n', encoding="utf-8")
