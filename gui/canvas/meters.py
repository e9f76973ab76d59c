"""Columns of labelled bars, beside the package and the system."""

from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor

from ..widgets.brush import RIGHT, Brush

METERS_PX = 200


class Meter(NamedTuple):
    """A line of text with its figure, and unless it is a heading, a bar."""

    name: str
    reading: str
    colour: QColor | str  # of its bar, or of a heading's figure; text names one of the theme's
    share: float | None = None
    tip: str = ""
    part: str | None = None  # that a click selects


def stack(meters: list[Meter], area: QRectF, most_px: float) -> Iterator[tuple[Meter, QRectF]]:
    pitch = min(area.height() / len(meters), most_px)
    for at, meter in enumerate(meters):
        yield meter, QRectF(area.left(), round(area.top() + at * pitch), area.width(), pitch)


def paint_meter(brush: Brush, meter: Meter, box: QRectF) -> None:
    theme = brush.theme
    if meter.share is None:
        used = brush.text(box, meter.reading, meter.colour, 13, RIGHT, bold=True)
        brush.text(box.adjusted(0, 0, -used - 4, 0), meter.name, "text", 13, bold=True)
        return
    roomy = box.height() >= theme.px(24)
    size, thickness = (11, theme.px(4)) if roomy else (10, 2)
    line = QRectF(box.left(), box.top(), box.width(), theme.px(17 if roomy else 12))
    used = brush.text(line, meter.reading, "bad" if meter.colour == "bad" else "text", size, RIGHT)
    brush.text(line.adjusted(0, 0, -used - 4, 0), meter.name, "muted", size)
    bar = QRectF(box.left(), line.bottom(), box.width(), thickness)
    brush.bar(
        bar,
        meter.share,
        theme.colour(meter.colour) if isinstance(meter.colour, str) else meter.colour,
        theme.colour("border"),
    )
