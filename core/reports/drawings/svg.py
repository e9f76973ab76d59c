"""The shapes that every picture is made of. Parts have the colours of the window's light theme."""

import functools
import tomllib
from collections import Counter
from collections.abc import Iterable
from html import escape

from ...chip.chip import Chip
from ...formats.folders import shipped_folder

WIDTH = 880  # pixels, of a picture across the page
CHARACTER = 7  # a generous width, for deciding whether a label fits
DESIGN_COLOURS = ("scratchpad", "matrix_unit", "dram", "sparse_core", "shared_scratchpad", "link", "cache")
GREY = "#77858f"


@functools.cache
def _shades() -> dict[str, list[str]]:
    theme = shipped_folder().parent / "resources" / "themes" / "light.toml"
    return dict(tomllib.loads(theme.read_text(encoding="utf-8"))["parts"])


def part_colours(chip: Chip) -> dict[str, str]:
    colours, seen = {"other": "#9aa5b0"}, Counter[str]()
    for part in chip.core + chip.shared:
        kind = "shared_scratchpad" if part.kind == "scratchpad" and part in chip.shared else part.kind
        colours[part.name] = _shades()[kind][seen[kind] % len(_shades()[kind])]
        seen[kind] += 1
    return colours


def series_colour(number: int) -> str:
    rank, family = divmod(number, len(DESIGN_COLOURS))
    shades = _shades()[DESIGN_COLOURS[family]]
    return shades[rank % len(shades)]


def svg(title: str, height: float, shapes: Iterable[str], width: float = WIDTH) -> str:
    size = f'viewBox="0 0 {width:.0f} {height:.0f}"'
    return f'<svg {size} role="img" aria-label="{escape(title)}">{"".join(shapes)}</svg>'


def label(x: float, y: float, text: str, style: str = "", room: float = WIDTH) -> str:
    most = int(room / (CHARACTER - ("small" in style)))
    text = text if len(text) <= most else f"{text[: most - 1]}…"
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{style}">{escape(text)}</text>' if most >= 3 else ""


def box(x: float, y: float, width: float, height: float, paint: str, tip: str = "") -> str:
    return _shape("rect", f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" {paint}', tip)


def dot(x: float, y: float, radius: float, paint: str, tip: str = "") -> str:
    return _shape("circle", f'cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}" {paint}', tip)


def line(points: Iterable[tuple[float, float]], paint: str) -> str:
    return f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}" fill="none" {paint}/>'


def _shape(tag: str, attributes: str, tip: str) -> str:
    return f"<{tag} {attributes}><title>{escape(tip)}</title></{tag}>" if tip else f"<{tag} {attributes}/>"
