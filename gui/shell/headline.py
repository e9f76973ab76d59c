"""The figures above the canvas."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ...core import units
from ...core.chip.chip import Chip
from ...core.results.result import Result
from ..state.session import Session
from ..theme import STALE_OPACITY
from ..widgets.basics import row, tip
from ..widgets.values import trust
from ..widgets.view import View
from ..widgets.wording import change, change_in_points, part_title, percent


@dataclass(frozen=True)
class Figure:
    title: str
    value: float
    show: Callable[[float], str]
    note: str
    help: str
    is_share: bool = False  # more is better, and differences are in points


def figures_of(result: Result, chip: Chip) -> list[Figure]:
    item = result.item_name
    rate = f"{_count(result.items_per_s)} {item}s/s" if item else "for one pass"
    per_item = f"{units.show_energy(result.energy_per_item_j)}/{item}" if item else "for one pass"
    memories = [part for part in chip.core + chip.shared if part.kind == "dram"]
    memories = memories or [part for part in chip.core + chip.shared if part.kind == "scratchpad"][-1:]
    moved = sum(result.parts[part.name].read_bytes + result.parts[part.name].write_bytes for part in memories)
    peak = units.show_si(result.peak_flops_per_s, "FLOP/s")
    return [
        Figure(
            "Time",
            result.time_s,
            units.show_time,
            rate,
            "One pass of the workload, from stepping its tiles through the chip."
            + (f" The rate is the pass's {item}s over that time, for all chips together." if item else "")
            + f"\n{trust(chip)}",
        ),
        Figure(
            "Share of peak",
            result.share_of_peak,
            percent,
            units.show_si(result.flops / result.time_s, "FLOP/s"),
            f"Useful matrix FLOPs per second (no padding or masked work) over the peak, {peak}.",
            is_share=True,
        ),
        Figure(
            f"{part_title(memories[0].name) if len(memories) == 1 else 'DRAM'} traffic",
            moved,
            units.show_bytes,
            units.show_rate(moved / result.time_s),
            "Bytes read from main memory plus bytes written to it, in one pass.",
        ),
        Figure(
            "Energy",
            result.energy_j,
            units.show_energy,
            per_item,
            "The energy of every operation and byte moved, plus idle power times time, at board level."
            + (f" Energy per {item} counts all chips." if item else ""),
        ),
        Figure(
            "Power",
            result.power_w,
            units.show_power,
            f"{units.show_power(result.idle_power_w)} of it idle",
            "Energy over time: the mean board power of one chip.",
        ),
        Figure(
            "Area",
            result.area_mm2,
            units.show_area,
            f"at {chip.process:g} nm" if result.fits_reticle else "over the reticle",
            "All dies: each part's area from its size and the process, plus fabric, control and I/O.",
        ),
    ]


def _count(number: float) -> str:
    return f"{number:,.0f}" if 99.5 <= number < 99_500 else units.show_si(number, "").strip()


class Headline(View):
    _WAITING = ("Time", "Share of peak", "DRAM traffic", "Energy", "Power", "Area")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.tiles = [Tile(session, title) for title in self._WAITING]
        self.setLayout(row(*self.tiles))

    def retheme(self) -> None:
        self.setFixedHeight(self.session.theme.px(64))

    def refresh(self) -> None:
        session = self.session
        if session.result is None or session.result_design is None:
            for tile in self.tiles:
                tile.clear()
            return
        figures = figures_of(session.result, session.result_design.chip)
        pinned: list[Figure | None] = [None] * len(figures)
        if session.baseline_result is not None and session.baseline_chip is not None:
            pinned = [*figures_of(session.baseline_result, session.baseline_chip)]
        for tile, figure, baseline in zip(self.tiles, figures, pinned, strict=True):
            tile.set(figure, baseline)


class Tile(QWidget):
    """Painted by hand, because a label that changes width lays the whole window out again."""

    def __init__(self, session: Session, title: str) -> None:
        super().__init__()
        self._session = session
        self.title, self.verdict = title, "muted"
        self.clear()

    def clear(self) -> None:
        self.value, self.note, self.difference = "–", "", ""
        self.setToolTip("")
        self.setAccessibleName(self.title)
        self.update()

    def set(self, figure: Figure, baseline: Figure | None) -> None:
        self.title, self.value, self.note = figure.title, figure.show(figure.value), figure.note
        self.difference = compared = ""
        if baseline is not None:
            self.difference = (change_in_points if figure.is_share else change)(figure.value, baseline.value)
            better = (figure.value > baseline.value) == figure.is_share
            self.verdict = "muted" if self.difference == "same" else "good" if better else "bad"
            compared = f"Baseline: {baseline.show(baseline.value)}, {baseline.note}."
        self.setToolTip(tip(figure.help, compared, title=f"{self.title}: {self.value}, {self.note}"))
        self.setAccessibleName(f"{self.title} {self.value} {self.difference}")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = self._session.theme
        left, right = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
        inset = theme.px(10 if self.width() >= theme.px(110) else 6)
        room = self.width() - 2 * inset + theme.px(2)
        # On a narrow card the difference takes the note's line, which the tooltip repeats.
        beside = room >= theme.metrics(11).horizontalAdvance("Share of peak −8.8 pt") - theme.px(4)
        with QPainter(self) as painter:

            def write(
                text: str, top: int, size: int, colour: str, align: Qt.AlignmentFlag, width: float
            ) -> float:
                bold = size > 14
                while size > 9 and theme.metrics(size, bold).horizontalAdvance(text) > width:
                    size -= 1
                painter.setFont(theme.font(size, bold))
                painter.setPen(theme.colour(colour))
                text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(width) + 2)
                line = QRectF(inset, theme.px(top - 12), room, theme.px(24))
                painter.drawText(line, align | Qt.AlignmentFlag.AlignVCenter, text)
                return painter.fontMetrics().horizontalAdvance(text)

            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour("panel"))
            painter.drawRoundedRect(self.rect(), theme.px(8), theme.px(8))
            painter.setOpacity(STALE_OPACITY if self._session.stale else 1.0)
            used = write(self.difference, 13, 11, self.verdict, right, room) + 3 if beside else 0
            write(self.title, 13, 11, "muted", left, room - used)
            write(self.value, 32, 19, "text", left, room)
            if beside or self.difference in ("", "same"):
                write(self.note, 52, 11, "muted", left, room)
            else:
                write(self.difference, 52, 11, self.verdict, left, room)
