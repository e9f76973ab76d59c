"""Paints the stages' turns in one step: a lane for each stage, with time across."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor

from ....core import units
from ....core.compiler.splitting.turns import Turn
from ...theme import faded
from ...widgets.basics import tip
from ...widgets.brush import RIGHT, Brush
from ...widgets.wording import percent
from .summary import Summary

_PHASES = {"forward": "matrix_unit", "backward": "scratchpad", "update": "sparse_core"}  # and whose colour


def lanes_tip(summary: Summary) -> str:
    return tip(
        "Each row is a stage, and each box a micro-batch on it. The gaps are the bubble.",
        f"A step takes {units.show_time(summary.time_s)}. Every stage is timed as the longest one.",
    )


def paint_lanes(brush: Brush, summary: Summary, area: QRectF) -> None:
    px, count, update_s = brush.theme.px, len(summary.lanes), summary.system.update_s
    colours = {phase: QColor(brush.theme.parts[kind][0]) for phase, kind in _PHASES.items()}
    _heading(brush, summary, QRectF(area.left(), area.top(), area.width(), px(16)), colours)
    lanes = area.adjusted(px(20) * (count > 1), px(17), 0, 0)
    length_s = max(turns[-1].end_s for turns in summary.lanes.values()) + update_s
    pitch, px_per_s = lanes.height() / count, lanes.width() / (length_s or 1)
    for at, (stage, turns) in enumerate(summary.lanes.items()):
        top, height = round(lanes.top() + at * pitch), max(int(pitch) - 1, 2)
        brush.painter.fillRect(QRectF(lanes.left(), top, lanes.width(), height), brush.theme.colour("panel"))
        if count > 1 and (pitch >= px(10) or at in (0, count - 1)):
            brush.text(QRectF(area.left(), top, px(17), height), str(stage + 1), "muted", 9, RIGHT)
        spans = [(turn.start_s, turn.end_s - turn.start_s, _colour(turn, colours)) for turn in turns]
        for start_s, time_s, colour in [*spans, (turns[-1].end_s, update_s, colours["update"])]:
            left, width = lanes.left() + start_s * px_per_s, time_s * px_per_s
            brush.painter.fillRect(QRectF(left, top, width - (width > 3), height), colour)


def _colour(turn: Turn, colours: dict[str, QColor]) -> QColor:
    """Interleaved chunks alternate in shade."""
    return faded(colours["backward" if turn.backward else "forward"], 0.6 if turn.chunk % 2 else 0.85)


def _heading(brush: Brush, summary: Summary, line: QRectF, colours: dict[str, QColor]) -> None:
    system, gap = summary.system, brush.theme.px(10)
    bubble = f"bubble {percent(system.bubble_s / summary.time_s)}"
    line.adjust(0, 0, -brush.text(line, bubble, "muted", 11, RIGHT) - gap, 0)
    step, drawn = (
        units.show_time(summary.time_s),
        f"{summary.micro_batches} of {system.split.micro_batches:,}",
    )
    titles = [f"Stages over one step of {step}", step]
    if summary.micro_batches < system.split.micro_batches:
        titles = [f"Stages, with {drawn} micro-batches drawn", f"{drawn} drawn"]
    key_px = sum(brush.width(phase, 11) + gap for phase in colours) if system.backward_s else 0
    title = brush.fitting(titles, line.width() - key_px, 11) or titles[-1]
    line.adjust(brush.text(line, title, "muted", 11) + gap, 0, 0, 0)
    for phase, colour in colours.items() if system.backward_s else ():
        line.adjust(brush.text(line, brush.fitting([phase], line.width(), 11), colour, 11) + gap, 0, 0, 0)
