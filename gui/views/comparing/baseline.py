"""The design against the pinned baseline: figures, causes and settings."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtWidgets import QLabel, QMenu

from ....core import units
from ....core.chip.costs import resolve
from ....core.errors import SandboxError
from ....core.reports.sections import HEADLINE
from ....core.studies.comparison.compare import Comparison, Gap, compare_runs, with_calibration_weighed
from ....core.studies.comparison.differences import with_calibration_of
from ....core.studies.sweeps.area import with_area
from ...plotting.abreast import Abreast
from ...plotting.bars import Bar, BarChart
from ...plotting.table import Cell, Column, Row, Table
from ...state.session import Session
from ...widgets.basics import button, column, label, literal, row
from ...widgets.inputs import Choice
from ...widgets.knobs import area_titles
from ...widgets.wording import change, change_in_points, titled
from ..feed import FedView
from ..shown import WAITING, baseline_run, invitation, shown_run

TOO_CLOSE = "too close to call"
_NO_BASELINE = (
    "Pin this chip as the baseline. Then edit it, or open another, and the differences appear here."
)
_OF_TIME = ("time", "throughput", "achieved", "dollars_per_pass", "dollars_per_million")
_IS_BASELINE = "This design is the baseline. Open another, and the differences appear here."
_SIDES = (Column("Baseline", numeric=True, least_px=76), Column("Design", numeric=True, least_px=76))
_FIGURES = (Column("Figure"), *_SIDES, Column("Change", "From the baseline to the design.", numeric=True))
_SETTINGS = (Column("Setting", "Every setting in which the two differ.", least_px=160), *_SIDES)


def margin_note(gap: Gap) -> str:
    return f"The model's error on this gap is about ±{gap.margin:.0%}."


class BaselinePage(FedView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.sentence = label(wrap=True)
        self.pin = button("Pin baseline", lambda: session.pin_baseline(session.chip), "primary")
        self.equalize = button(
            "Equalize calibration", self._equalize, "link",
            "The two chips were calibrated differently. Give the design the baseline's calibration, "
            "so that only their hardware differs.",
        )  # fmt: skip
        self.match = button(
            "Match area by…", self._offer_areas, "link", "Resize one part to the baseline's area"
        )
        self.area_menu = QMenu(self)
        self.figures, self.settings, self.gains = Table(session), Table(session), BarChart(session)
        self.settings.chosen.connect(
            lambda path: session.select_part(path.partition(".")[0].rpartition(" / ")[2])
        )
        self.by = Choice({"time": "Explain time", "energy": "Explain energy"})
        self.by.setAccessibleName("What the bars explain")
        self.by.chosen.connect(self.invalidate)
        others = {"Causes": self.gains, "Settings": self.settings}
        self._body = Abreast(session, self.figures, others, (14, 9, 12))
        self._invitation = invitation(_NO_BASELINE, self.pin)
        top = row(self.sentence, self.match, self.equalize, margins=(4, 0))
        top.setStretch(0, 1)
        rows = column(top, self._body, self._invitation, spacing=2)
        rows.setStretch(1, 1)
        rows.setStretch(2, 1)
        self.setLayout(rows)

    def refresh(self) -> None:
        session, old, new = self.session, baseline_run(self.session), shown_run(self.session)
        found = compare_runs(old, new) if old and new else None
        self._invitation.setVisible(session.baseline_chip is None)
        is_baseline = session.study.baseline == session.study.open_design
        self.pin.setText("Edit a copy" if is_baseline else "Pin baseline")
        self._invitation.findChildren(QLabel)[0].setText(_IS_BASELINE if is_baseline else _NO_BASELINE)
        self._body.setVisible(found is not None)
        self.equalize.setVisible(bool(found and found.calibration))
        self.match.setVisible(
            bool(old and new and abs(new.result.area_mm2 / old.result.area_mm2 - 1) > 0.002)
        )
        if found is None:
            failed = f"The baseline cannot run this workload: {session.baseline_error}"
            waiting = failed if session.baseline_error else WAITING
            self.sentence.setText("" if session.baseline_chip is None else waiting)
            return
        sentence = found.sentence
        if found.calibration:
            self.study((session.result_design, session.baseline_chip), partial(_weighed, found))
            sentence = next((one.sentence for one in self.feed.items), sentence)
        sentence = "" if session.diagnosis_hidden else sentence
        self.sentence.setText(titled(sentence, found.baseline.chip, found.design.chip))
        self._body.offer(self.gains, not session.diagnosis_hidden)
        self.figures.set(_FIGURES, _figure_rows(found), dim=session.stale)
        rows = [
            Row(one.path, (Cell(one.path, role=role), Cell(one.baseline, role="muted"), Cell(one.design)))
            for role, group in (("text", found.settings), ("warning", found.calibration))
            for one in group
        ]
        same = Row("", (Cell("No differences yet", role="muted"), Cell(""), Cell("")))
        self.settings.set(_SETTINGS, rows or [same], dim=session.stale)
        self._show_gains(found)

    def _show_gains(self, found: Comparison) -> None:
        of_time = self.by.currentData() == "time"
        gap, show = (found.time, units.show_time) if of_time else (found.energy, units.show_energy)
        gains = [gain for gain in gap.gains if abs(gain.saved) > 1e-4 * gap.baseline]
        changes = [0.0, *(-gain.saved for gain in gains)]
        low, width = min(changes), max(changes) - min(changes)
        bars = []
        for gain in gains:
            start, end = sorted((-low / width, (-gain.saved - low) / width))
            colour = self.session.theme.colour("good" if gain.saved > 0 else "bad")
            figure = ("−" if gain.saved > 0 else "+") + show(abs(gain.saved))
            name = titled(gain.label, found.baseline.chip, found.design.chip)
            bars.append(
                Bar(name, start, end, colour, (figure,), f"{show(gain.baseline)} → {show(gain.design)}")
            )
        self.gains.set("Change in time" if of_time else "Change in energy", "" if bars else "none", bars)

    def _equalize(self) -> None:
        if (pinned := self.session.baseline_chip) is not None:
            self.session.document.edit("equalize calibration", with_calibration_of(self.session.chip, pinned))

    def _offer_areas(self) -> None:
        """Parts that the baseline lacks come first, as they are the usual ones to resize."""
        pinned = self.session.baseline_chip
        known = {"", *(part.name for part in (pinned.core + pinned.shared if pinned else ()))}
        titles = area_titles(self.session.chip)
        self.area_menu.clear()
        for path in sorted(titles, key=lambda path: path.rpartition(".")[0] in known):
            action = self.area_menu.addAction(literal(titles[path]))
            action.triggered.connect(partial(self._match_area, path))
        self.area_menu.popup(self.match.mapToGlobal(self.match.rect().bottomLeft()))

    def _match_area(self, path: str, _checked: bool = False) -> None:
        if (pinned := self.session.baseline_chip) is None:
            return
        try:
            chip = with_area(self.session.chip, path, resolve(pinned).area_mm2)
        except SandboxError as error:
            self.sentence.setText(f"⚠  {error}.")
            return
        self.session.document.edit("match the baseline's area", chip)


def _weighed(found: Comparison) -> Iterator[Comparison]:
    yield with_calibration_weighed(found)


def _figure_rows(found: Comparison) -> list[Row]:
    old, new = found.baseline.result, found.design.result
    rows = []
    for one in (one for one in HEADLINE if one.applies_to(new)):
        before, after = one.of(old), one.of(new)
        text = (change_in_points if one.is_share else change)(after, before)
        better = one.badness(after) < one.badness(before)
        verdict = Cell(text, role="muted" if text == "same" else "good" if better else "bad")
        gap = found.time if one.short in _OF_TIME else found.energy if one.unit == "J" else None
        if gap is not None and gap.too_close and text != "same":
            verdict = Cell(f"≈ {text}", role="muted", note=f"This is {TOO_CLOSE}. {margin_note(gap)}")
        name = Cell(one.title(new.item_name), note=one.tooltip(new.item_name))
        rows.append(
            Row(one.name, (name, Cell(one.show(before), role="muted"), Cell(one.show(after)), verdict))
        )
    return rows
