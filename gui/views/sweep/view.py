"""The Sweep tab: points stream in, and a click opens one."""

import contextlib
from collections.abc import Iterator
from functools import cached_property, partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from ....core.studies.sweeps.plan import Plan
from ....core.studies.sweeps.point import Point
from ....core.studies.sweeps.pools import process_pool
from ....core.studies.sweeps.run import run_sweep
from ...plotting.chart import ZOOM_HELP, Chart
from ...plotting.table import Cell, Column, Row, Table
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
_INVITATION = "Simulate many variants of this chip at once, and see which are worth their area and energy."


class SweepView(View):
    title = "Sweep"
    started = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.plan: Plan | None = None
        self.feed = Feed(session, self)
        self._out = ""
        self._opened: Point | None = None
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
        self.controls.setLayout(row(self.shape, self.figure))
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
        self.follow(self.feed.changed, self.figure.chosen, self.shape.chosen)

    def _lay_out(self) -> None:
        self._invitation = invitation(_INVITATION, button("Set up a sweep…", self.set_up, "primary"))
        self._results = QWidget()
        change = button("Change…", self.set_up, "link", "Change the set-up and sweep again")
        top = row(self.sentence, self.count, self.progress, self.cancel, self.resume, change)
        top.setStretch(0, 1)
        self._plots = row(self.chart, self.front, self.table, spacing=12)
        self._results.setLayout(column(top, self._plots, spacing=2, margins=(4, 0)))
        self.setLayout(column(self._invitation, self._results))

    @cached_property
    def setup(self) -> SweepSetup:
        dialog = SweepSetup(self.session, self.window())
        dialog.run_asked.connect(self.run)
        return dialog

    def set_up(self) -> None:
        self.setup.present()

    def run(self, plan: Plan, out: str = "") -> None:
        """Goes on while the view is hidden, unlike the other views' simulations."""
        self.plan, self._out, self._opened, self.front.plot.zoom = plan, out, None, None
        self.table.content.order = None
        # More work takes longer, so time says little where the workload itself is varied.
        varies_work = any(knob.of_workload for knob in plan.knobs.values())
        result = self.session.result
        counts_items = plan.works == (self.session.design.workload,) and result and result.item_name
        self.figure.show_value((THROUGHPUT if varies_work and counts_items else TIME).field)
        self._start()
        self.started.emit()

    def open_point(self, point: Point) -> None:
        if self.plan is None or point.status == "impossible":
            return
        chip, works = self.plan.design(point.values)
        current, self._opened = self.session.design.workload, point
        self.session.document.edit(
            "open a design from the sweep", chip, workload=current if current in works else works[0],
            steady=self.plan.rotate is not None,
        )  # fmt: skip
        self.invalidate()

    def retheme(self) -> None:
        self._drawn = None

    def refresh(self) -> None:
        plan, feed = self.plan, self.feed
        self._invitation.setVisible(plan is None)
        for widget in (self._results, self.figure):
            widget.setVisible(plan is not None)
        self.shape.setVisible(plan is not None and len(plan.axes) == 2)
        if plan is None:
            return
        unfinished = len(feed.items) < plan.total
        self.progress.setRange(0, plan.total if feed.items else 0)
        self.progress.setValue(len(feed.items))
        self.progress.setVisible(feed.busy)
        self.cancel.setVisible(feed.busy)
        self.resume.setVisible(unfinished and not feed.busy and bool(self._out))
        self.count.setText(
            f"{len(feed.items):,} of {plan.total:,}" if unfinished else f"{plan.total:,} designs"
        )
        opened = self._opened
        if opened is not None and plan.chip_at(opened.values) != self.session.chip:
            opened = None
        state = (
            id(plan),
            len(feed.items),
            feed.problem,
            opened,
            self.figure.currentData(),
            self.shape.currentData(),
        )
        if state != self._drawn:  # an edit changes none of this, so a drag costs nothing here
            self._drawn = state
            self._draw(Findings(plan, feed.items), opened)

    def _draw(self, found: Findings, opened: Point | None) -> None:
        plan, figure = found.plan, FIGURES[self.figure.currentData()]
        said = f"⚠  {self.feed.problem}" if self.feed.problem else found.sentence(figure) or "Starting…"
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
            self._drawn = None
            self.feed.start(partial(_points, self.plan, self._out or None))
            self.invalidate()

    def _cancel(self) -> None:
        self.feed.cancel()
        self.invalidate()


def add_sweep_button(window: Host) -> None:
    for view in window.findChildren(SweepView):
        view.started.connect(partial(window.docks.show, view.title))
        window.add_button(button("Sweep…", view.set_up, hint=_INVITATION))
        add_action(window.menu["Edit"], "&Sweep…", view.set_up, "Ctrl+R")


def _points(plan: Plan, out: str | None) -> Iterator[Point]:
    pooled = plan.total * len(plan.works) >= POOLED_FROM
    with process_pool() if pooled else contextlib.nullcontext() as executor:
        yield from run_sweep(plan, executor, out)
