"""The figures above the canvas."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ...core import units
from ...core.chip.chip import Chip
from ...core.results.metrics import Metric, metric, metrics
from ...core.results.result import Result
from ..state.session import Session
from ..theme import STALE_OPACITY
from ..widgets.basics import row, tip
from ..widgets.brush import RIGHT, Brush
from ..widgets.view import View
from ..widgets.wording import change, change_in_points, part_title

_CARDS = metrics("time", "share_of_peak", "traffic", "energy", "power", "area", "cost")
_OF_ONE_CHIP = {"traffic": "Traffic", "energy": "Energy", "power": "Power", "area": "Area", "cost": "Cost"}


@dataclass(frozen=True)
class Figure:
    metric: Metric
    title: str
    value: float
    note: str
    help: str
    alarming: bool = False  # the note says that the chip cannot be built


def figures_of(result: Result, chip: Chip) -> list[Figure]:
    return [_figure(row, result, chip) for row in _CARDS]


def _figure(row: Metric, result: Result, chip: Chip) -> Figure:
    item, title, more, alarming = result.item_name, row.title(), "", False
    note = "for one pass"
    match row.short:
        case "time":
            note = f"{metric('throughput').text(result)} {item}s/s" if item else note
            more = f"{metric('throughput').tooltip(item) if item else ''}\n{result.trust.sentence}"
        case "share_of_peak":
            note, more = metric("achieved").text(result), f"The peak is {metric('peak').text(result)}."
        case "traffic":
            drams = [part_title(part.name) for part in chip.shared if part.kind == "dram"]
            title = f"{drams[0]} traffic" if len(drams) == 1 else title
            note = units.show_rate(row.of(result) / result.time_s)
        case "energy" if item:
            per_item = metric("energy_per_item")
            note, more = f"{per_item.text(result)}/{item}", per_item.tooltip(item)
        case "power":
            note = f"{metric('idle_power').text(result)} of it idle"
            if chip.power_limit and row.of(result) > 1.005 * chip.power_limit:
                note = "a short burst"
                more = f"A run this short may pass the limit of {units.show_power(chip.power_limit)}."
        case "area":
            alarming = not result.fits_reticle
            note = "over the reticle" if alarming else f"at {chip.process:g} nm"
        case "cost":
            alarming = not result.buildable
            note, more = (
                "unbuildable" if alarming else "an estimate",
                "The Package level has its causes and the limits.",
            )
    if row.short in _OF_ONE_CHIP and (chips := result.chips) > 1:
        title, more = f"{_OF_ONE_CHIP[row.short]}/chip", f"It is that of one of the {chips:,} chips. {more}"
    return Figure(row, title, row.of(result), note, f"{row.tooltip(item)} {more}".strip(), alarming)


class Headline(View):
    pace = 3

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.tiles = [Tile(session, card.title()) for card in _CARDS]
        self.setLayout(row(*self.tiles, spacing=5))

    def set_compact(self, compact: bool) -> None:
        self.setFixedHeight(self.session.theme.px(50 if compact else 64))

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
        self.value, self.note, self.difference, self.alarming = "–", "", "", False
        self.setToolTip("")
        self.setAccessibleName(self.title)
        self.update()

    def set(self, figure: Figure, baseline: Figure | None) -> None:
        row = figure.metric
        self.title, self.value, self.note = figure.title, row.show(figure.value), figure.note
        self.alarming = figure.alarming
        self.difference = compared = ""
        if baseline is not None:
            self.difference = (change_in_points if row.is_share else change)(figure.value, baseline.value)
            better = row.badness(figure.value) < row.badness(baseline.value)
            self.verdict = "muted" if self.difference == "same" else "good" if better else "bad"
            compared = f"Baseline: {row.show(baseline.value)}, {baseline.note}."
        self.setToolTip(tip(figure.help, compared, title=f"{self.title}: {self.value}, {self.note}"))
        self.setAccessibleName(f"{self.title} {self.value} {self.difference}")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = self._session.theme
        inset = theme.px(10 if self.width() >= theme.px(125) else 6)
        room = self.width() - 2 * inset + theme.px(2)
        top, middle, bottom = (
            QRectF(inset, share * self.height() - 20, room, 40) for share in (0.2, 0.5, 0.81)
        )
        with QPainter(self) as painter:
            brush = Brush(painter, theme)

            def write(line: QRectF, text: str, size: int, colour: str) -> None:
                bold = size > 14
                while size > 9 and brush.width(text, size, bold) > line.width():
                    size -= 1
                brush.text(line, text, colour, size, bold=bold)

            brush.box(QRectF(self.rect()), theme.colour("panel"), None, 8)
            painter.setOpacity(STALE_OPACITY if self._session.stale else 1.0)
            # On a narrow card the difference takes the note's line, which the tooltip repeats.
            beside = room >= brush.width("Share of peak −8.8 pt", 11) - theme.px(4)
            used = brush.text(top, self.difference, self.verdict, 11, RIGHT) + 3 if beside else 0
            write(top.adjusted(0, 0, -used, 0), self.title, 11, "muted")
            write(middle, self.value, 19 if self.height() > theme.px(55) else 17, "text")
            if beside or self.alarming or self.difference in ("", "same"):
                write(bottom, self.note, 11, "bad" if self.alarming else "muted")
            else:
                write(bottom, self.difference, 11, self.verdict)
