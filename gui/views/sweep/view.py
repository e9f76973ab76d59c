"""The Sweep tab: points stream in, and a click opens one."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from ....core.chip.chip import Chip
from ....core.limits import MAX_STUDY_SWEEPS
from ....core.studies.study.sweeps import Sweep
from ....core.studies.sweeps.plan import Plan
from ....core.studies.sweeps.point import Point
from ....core.studies.sweeps.pools import process_pool
from ....core.studies.sweeps.run import run_sweep
from ...plotting.chart import ZOOM_HELP, Chart
from ...plotting.table import Cell, Column, Row, Table
from ...state.document import Document
from ...state.session import Session
from ...widgets.basics import ElidedLabel, button, column, label, row, tip
from ...widgets.host import Host, add_action
from ...widgets.inputs import Choice
from ...widgets.view import View
from ..feed import Feed
from ..shown import invitation
from .findings import AREA, ENERGY, FIGURES, THROUGHPUT, TIME, Findings
from .plots import Plotter
from .setup import SweepSetup

POOLED_FROM = 1500  # simulations; fewer are done before new processes would have started
_MOST_ROWS = 300
_OUTDATED = "These points are from another version of the simulator."
_INVITATION = "Simulate many variants of this chip at once, and see which are worth their area and energy."


class SweepView(View):
    title = "Sweep"
    started = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.plan: Plan | None = None
        self.feed = Feed(session, self)
        self._out = ""
        self._running: Document | None = None  # whose sweep the feed holds, until that document keeps it
        self._kept: Sweep | None = None  # the one on show, if it is in the study
        self._opened: Point | None = None
        self._opened_chip: Chip | None = None
        self._drawn: object = None
        self.figure = Choice({field: figure.title for field, figure in FIGURES.items()})
        self.figure.setAccessibleName("Figure")
        self.shape = Choice({"heat": "Heat map", "curves": "Curves"})
        self.shape.setAccessibleName("Kind of plot")
        self.progress, self.count = QProgressBar(textVisible=False), label(role="note")
        self.progress.setFixedWidth(70)
        self.cancel = button("Cancel", self._cancel, "link")
        self.resume = button("Resume", self._start, "link", "Go on from the output file")
        self.controls = QWidget()
        self.history = Choice({})
        self.history.setAccessibleName("Sweep")
        self.history.chosen.connect(lambda at: self._turn_to(session.study.sweeps[int(at)]))
        self.again = button("Run again", self._run_again, "link", _OUTDATED)
        self.remove = button("Remove", self._remove, "link", "Take this sweep out of the study")
        self.controls.setLayout(row(self.history, self.shape, self.figure))
        self.sentence = ElidedLabel()
        self.chart, self.front, self.table = (
            Chart(session),
            Chart(session, "xy"),
            Table(session, sortable=True),
        )
        self.front.setToolTip(
            tip("No design beats one on the front in time, energy and area at once.", ZOOM_HELP)
        )
        self.table.chosen.connect(self.open_point)
        self._lay_out()
        self.feed.changed.connect(self._keep_if_finished)
        session.about_to_save.connect(self._keep)
        session.study_changed.connect(self._follow_study)
        self.follow(self.feed.changed, self.figure.chosen, self.shape.chosen)

    def _lay_out(self) -> None:
        self._invitation = invitation(_INVITATION, button("Set up a sweep…", self.set_up, "primary"))
        self._results = QWidget()
        change = button("Change…", self.set_up, "link", "Change the set-up and sweep again")
        top = row(
            self.sentence,
            self.count,
            self.progress,
            self.cancel,
            self.resume,
            self.again,
            self.remove,
            change,
        )
        top.setStretch(0, 1)
        self._plots = row(self.chart, self.front, self.table, spacing=12)
        self._results.setLayout(column(top, self._plots, spacing=2, margins=(4, 0)))
        self.setLayout(column(self._invitation, self._results))

    @property
    def points(self) -> Sequence[Point]:
        return self.feed.items if self._running or self._kept is None else self._kept.points

    @cached_property
    def setup(self) -> SweepSetup:
        dialog = SweepSetup(self.session, self.window())
        dialog.run_asked.connect(self.run)
        return dialog

    def set_up(self) -> None:
        self.setup.present()

    def run(self, plan: Plan, out: str = "") -> None:
        """Goes on while the view is hidden, unlike the other views' simulations."""
        self._keep()
        self._show(plan, None, out)
        self._start()
        self.started.emit()

    def _show(self, plan: Plan | None, kept: Sweep | None, out: str = "") -> None:
        self.plan, self._kept, self._out, self._opened, self.front.plot.zoom = plan, kept, out, None, None
        self.table.content.order = None
        if plan is None:
            return
        # More work takes longer, so time says little where the workload itself is varied.
        varies_work = any(knob.of_workload for knob in plan.knobs.values())
        result = self.session.result
        counts_items = plan.works == (self.session.design.workload,) and result and result.item_name
        self.figure.show_value((THROUGHPUT if varies_work and counts_items else TIME).field)

    def open_point(self, point: Point) -> None:
        if self.plan is None or point.status == "impossible":
            return
        chip, works = self.plan.design(point.values)
        current, self._opened = self.session.design.workload, point
        document, work = self.session.document, current if current in works else works[0]
        study = document.study.with_workload(work)
        if document.is_study and study.chip is not self._opened_chip:  # a click must not replace other work
            study = study.with_design(chip.with_values({"name": f"{chip.name[:80]}, swept"}))
        else:
            study = study.with_chip(
                chip.with_values({"name": study.chip.name}) if document.is_study else chip
            )
        self._opened_chip = study.chip
        document.edit_study(
            "open a design from the sweep", replace(study, steady=self.plan.rotate is not None)
        )
        self.invalidate()

    def retheme(self) -> None:
        self._drawn = None

    def refresh(self) -> None:
        plan, feed, points, sweeps = self.plan, self.feed, self.points, self.session.study.sweeps
        self.history.setVisible(len(sweeps) > 1)
        self.history.offer({str(at): one.title[:40] for at, one in enumerate(sweeps)})
        self.history.setCurrentIndex(sweeps.index(self._kept) if self._kept in sweeps else -1)
        self.again.setVisible(self._kept is not None and self._kept.outdated)
        self.remove.setVisible(self._kept is not None and self.session.document.is_study)
        self._invitation.setVisible(plan is None)
        for widget in (self._results, self.figure):
            widget.setVisible(plan is not None)
        self.shape.setVisible(plan is not None and len(plan.axes) == 2)
        if plan is None:
            return
        unfinished = len(points) < plan.total
        self.progress.setRange(0, plan.total if points else 0)
        self.progress.setValue(len(points))
        self.progress.setVisible(feed.busy)
        self.cancel.setVisible(feed.busy)
        self.resume.setVisible(unfinished and not feed.busy and bool(self._out))
        self.count.setText(f"{len(points):,} of {plan.total:,}" if unfinished else f"{plan.total:,} designs")
        opened = self._opened
        if opened is not None and self._opened_chip != self.session.chip:
            opened = None
        state = (
            id(plan),
            len(points),
            feed.problem,
            opened,
            self.figure.currentData(),
            self.shape.currentData(),
        )
        if state != self._drawn:  # an edit changes none of this, so a drag costs nothing here
            self._drawn = state
            self._draw(Findings(plan, points), opened)

    def _draw(self, found: Findings, opened: Point | None) -> None:
        plan, figure = found.plan, FIGURES[self.figure.currentData()]
        said = f"⚠  {self.feed.problem}" if self.feed.problem else found.sentence(figure) or "Starting…"
        said = f"⚠  {_OUTDATED} {said}" if self._kept is not None and self._kept.outdated else said
        self.sentence.setText(said)
        self.sentence.setToolTip(tip(said))
        plotter = Plotter(found, figure, self.session.theme, opened, self.open_point)
        self.chart.setVisible(len(plan.axes) <= 2)
        for at, stretch in enumerate((12, 9, 13) if len(plan.axes) <= 2 else (0, 8, 10)):
            self._plots.setStretch(at, stretch)
        if len(plan.axes) <= 2:
            heat = len(plan.axes) == 2 and self.shape.currentData() == "heat"
            (plotter.heat_map if heat else plotter.curves)(self.chart)
        plotter.front(self.front)
        paths, figures = [path for path in plan.knobs if path not in plan.links], (TIME, ENERGY, AREA)
        columns = [
            Column(one.title, "Of the designs on the front. Click one to open it.", True) for one in figures
        ]
        columns += [Column(found.title(path), path, numeric=True) for path in paths]
        rows = []
        for point in found.front[:_MOST_ROWS]:
            cells = [Cell(one.show(one.of(point)), one.of(point)) for one in figures]
            cells += [Cell(found.value(point, path), found.number(point, path), "muted") for path in paths]
            rows.append(Row(point, cells))
        self.table.set(columns, rows, opened)

    def _start(self) -> None:
        if self.plan is not None:
            self._drawn, self._running = None, self.session.document
            self.feed.start(partial(_points, self.plan, self._out or None))
            self.invalidate()

    def _cancel(self) -> None:
        self.feed.cancel()
        self._keep()
        self.invalidate()

    def _keep_if_finished(self) -> None:
        if not self.feed.busy:
            self._keep()

    def _keep(self) -> None:
        """Puts the points so far into the study, in place of any that this sweep left there before."""
        document, before = self._running, self._kept
        if document is None or self.plan is None or not self.feed.items:
            return
        self._running = document if self.feed.busy else None
        if before is None or before.points != tuple(self.feed.items) or before.outdated:
            self._kept = Sweep(self.plan, tuple(self.feed.items))
            sweeps = (*(one for one in document.study.sweeps if one is not before), self._kept)
            sweeps = sweeps if document.is_study else sweeps[-MAX_STUDY_SWEEPS:]
            document.edit_study("sweep", replace(document.study, sweeps=sweeps))

    def _follow_study(self) -> None:
        """Shows the latest sweep, once the one on show has left the study."""
        sweeps = self.session.study.sweeps
        if not self.feed.busy and self._kept not in sweeps and (sweeps or self._kept):
            self._turn_to(sweeps[-1] if sweeps else None)

    def _turn_to(self, kept: Sweep | None) -> None:
        if self.feed.busy:
            self._cancel()
        self._running, self.feed.problem = None, ""
        self._show(kept and kept.plan, kept)
        self.invalidate()

    def _run_again(self) -> None:
        self._out = ""
        self._start()

    def _remove(self) -> None:
        study = self.session.study
        others = tuple(one for one in study.sweeps if one is not self._kept)
        self.session.document.edit_study("remove the sweep", replace(study, sweeps=others))


def add_sweep_button(window: Host) -> None:
    for view in window.findChildren(SweepView):
        view.started.connect(partial(window.docks.show, view.title))
        window.add_button(button("Sweep…", view.set_up, hint=_INVITATION))
        add_action(window.menu["Edit"], "&Sweep…", view.set_up, "Ctrl+R")


def _points(plan: Plan, out: str | None) -> Iterator[Point]:
    pooled = plan.total * len(plan.works) >= POOLED_FROM
    with process_pool() if pooled else contextlib.nullcontext() as executor:
        yield from run_sweep(plan, executor, out)
