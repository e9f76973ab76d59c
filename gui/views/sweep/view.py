"""The Sweep tab: points stream in, and a click opens one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from ....core.chip.chip import Chip
from ....core.errors import SandboxError
from ....core.studies.study.figures import figures_of
from ....core.studies.study.sweeps import reference_points
from ....core.studies.sweeps.plan import Plan
from ....core.studies.sweeps.point import Point
from ...plotting.chart import ZOOM_HELP, Chart
from ...plotting.table import Cell, Column, Row, Table
from ...state.session import Session
from ...widgets import dialogs
from ...widgets.basics import ElidedLabel, button, column, label, row, tip
from ...widgets.inputs import Choice
from ...widgets.knobs import hardware_titles
from ..feed import FedView
from ..shown import invitation
from .best import BestSetup
from .findings import Findings
from .plots import Plotter
from .runner import Runner
from .setup import SweepSetup

INVITATION = "Simulate many variants of this chip at once, and see which are worth their area and energy."
_MOST_ROWS = 300
_OUTDATED = "These points are from another version of the simulator."


class SweepView(FedView):
    """Its own feed gives the baseline's figures, and its runner's the sweep's."""

    title = "Sweep"
    started = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.runner = runner = Runner(session, self)
        self._opened: Point | None = None
        self._opened_chip: Chip | None = None
        self._drawn: object = None
        self.history, self.figure = Choice({}), Choice({})
        self.shape = Choice({"heat": "Heat map", "curves": "Curves"})
        for choice, name in ((self.history, "Sweep"), (self.figure, "Figure"), (self.shape, "Kind of plot")):
            choice.setAccessibleName(name)
            choice.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.history.chosen.connect(lambda at: runner.turn_to(session.study.sweeps[int(at)]))
        self.progress, self.count = QProgressBar(textVisible=False), label(role="note")
        self.progress.setFixedWidth(70)
        self.cancel = button("Stop", self._stop, "link", "Keep the points so far")
        self.resume = button("Resume", self._start, "link", "Go on from the output file")
        self.again = button("Run again", self._start, "link", _OUTDATED)
        self.remove = button("Remove", runner.remove, "link", "Take this sweep out of the study")
        self.controls = QWidget()
        self.controls.setLayout(row(self.shape, self.figure))
        self.sentence = ElidedLabel()
        self.chart, self.front = Chart(session), Chart(session, "xy")
        self.front.setToolTip(
            tip("No design beats one on the front in the chosen figure, energy and area at once.", ZOOM_HELP)
        )
        self.table = Table(session, sortable=True)
        self.table.chosen.connect(self.open_point)
        self._lay_out()
        runner.turned.connect(self._turn)
        self.follow(runner.feed.changed, self.figure.chosen, self.shape.chosen, session.study_changed)

    def _lay_out(self) -> None:
        offers = QWidget()
        first = button("Set up a sweep…", self.set_up, "primary")
        offers.setLayout(row(first, button("Find the best design…", self.find_best)))
        self._invitation, self._results = invitation(INVITATION, offers), QWidget()
        change = button("Change…", self._change, "link", "Change the set-up and sweep again")
        links = self.cancel, self.resume, self.again, self.remove, change
        top = row(self.history, self.sentence, self.count, self.progress, *links)
        top.setStretch(1, 1)
        self._plots = row(self.chart, self.front, self.table, spacing=12)
        self._results.setLayout(column(top, self._plots, spacing=2, margins=(4, 0)))
        self.setLayout(column(self._invitation, self._results))

    @property
    def plan(self) -> Plan | None:
        return self.runner.plan

    @property
    def points(self) -> Sequence[Point]:
        return self.runner.points

    @cached_property
    def setup(self) -> SweepSetup:
        dialog = SweepSetup(self.session, self.window())
        dialog.run_asked.connect(self.run)
        return dialog

    @cached_property
    def best_setup(self) -> BestSetup:
        dialog = BestSetup(self.session, self.window())
        dialog.run_asked.connect(partial(self.run, out="", adds_winners=True))
        return dialog

    def set_up(self) -> None:
        self.setup.present()

    def find_best(self, goal: str = "") -> None:
        if self.session.advice_rule is None:
            dialogs.tell(self, "In this step of the lesson, finding the best design is up to you.")
        else:
            self.best_setup.present(goal)

    def run(self, plan: Plan, out: str = "", adds_winners: bool = False) -> None:
        self.runner.run(plan, out, adds_winners)
        self.started.emit()

    def open_point(self, point: Point) -> None:
        """In a study it becomes a design, which the next point replaces unless it has been edited."""
        if self.plan is None or point.status == "impossible":
            return
        chip, works = self.plan.design(point.values)
        document, current = self.session.document, self.session.design.workload
        study = document.study.with_workload(current if current in works else works[0])
        if not document.is_study:
            study = study.with_chip(chip)
        elif study.chip is self._opened_chip:
            study = study.with_chip(chip.with_values({"name": study.chip.name}))
        else:
            try:
                study = study.with_design(chip.with_values({"name": f"{chip.name[:80]}, swept"}))
            except SandboxError as error:
                self.sentence.setText(f"⚠  {error}")
                return
        self._opened, self._opened_chip = point, study.chip
        document.edit_study(
            "open a design from the sweep", replace(study, steady=self.plan.rotate is not None)
        )
        self.invalidate()

    def retheme(self) -> None:
        self._drawn = None

    def refresh(self) -> None:
        plan = self.plan
        self._invitation.setVisible(plan is None)
        for widget in (self._results, self.figure):
            widget.setVisible(plan is not None)
        self.shape.setVisible(plan is not None and len(plan.axes) == 2)
        if plan is None:
            return
        self._show_progress(plan)
        baseline = self.session.study.baseline_chip or self.session.baseline_chip
        self.study((plan, baseline), partial(reference_points, plan, baseline or plan.chip))
        opened = self._opened if self._opened_chip == self.session.chip else None
        choices = self.figure.currentData(), self.shape.currentData()
        state = plan, len(self.points), self.runner.kept, self.runner.feed.problem, opened, choices
        if (state, self.feed.items) != self._drawn:  # an edit changes none of this, so a drag costs nothing
            self._drawn = state, self.feed.items
            name = "Baseline" if baseline else "Start"
            self._draw(Findings(plan, self.points, choices[0], self.feed.items, name), opened)

    def _show_progress(self, plan: Plan) -> None:
        runner, done, sweeps = self.runner, len(self.points), self.session.study.sweeps
        busy, kept = runner.feed.busy, runner.kept
        self.history.setVisible(len(sweeps) > 1 and not busy)
        self.history.offer({str(at): one.title[:32] for at, one in enumerate(sweeps)})
        self.history.setCurrentIndex(sweeps.index(kept) if kept in sweeps else -1)
        self.progress.setRange(0, plan.total if done else 0)
        self.progress.setValue(done)
        self.progress.setVisible(busy)
        self.cancel.setVisible(busy)
        self.resume.setVisible(done < plan.total and not busy and bool(runner.out))
        self.again.setVisible(kept is not None and kept.outdated and not busy)
        self.remove.setVisible(kept is not None and self.session.document.is_study and not busy)
        count = f"{done:,} of {plan.total:,}" if done < plan.total else f"{plan.total:,} designs"
        elsewhere = plan.chip.name != self.session.chip.name
        self.count.setText(count + f" from {plan.chip.name[:20]}" * elsewhere)

    def _draw(self, found: Findings, opened: Point | None) -> None:
        plan, problem, kept = found.plan, self.runner.feed.problem, self.runner.kept
        said = f"⚠  {problem}" if problem else found.sentence() or "Starting…"
        if kept is not None and kept.outdated and not self.runner.feed.busy:
            said = f"{_OUTDATED} {said}"
        self.sentence.setText(said)
        self.sentence.setToolTip(tip(said))
        plotter = Plotter(found, self.session.theme, opened, self.open_point)
        self.chart.setVisible(len(plan.axes) <= 2)
        for at, stretch in enumerate((12, 9, 13) if len(plan.axes) <= 2 else (0, 6, 11)):
            self._plots.setStretch(at, stretch)
        if len(plan.axes) <= 2:
            heat = len(plan.axes) == 2 and self.shape.currentData() == "heat"
            (plotter.heat_map if heat else plotter.curves)(self.chart)
        plotter.front(self.front)
        paths, figures = [path for path in plan.knobs if path not in plan.links], found.traded
        columns = [
            Column(one.title, "Of the designs on the front. Click one to open it.", True) for one in figures
        ]
        columns += [Column(found.title(path), path, numeric=True) for path in paths]
        rows = []
        for point in found.front[:_MOST_ROWS]:
            cells = [Cell(one.text(point), one.of(point)) for one in figures]
            cells += [Cell(found.value(point, path), found.number(point, path), "muted") for path in paths]
            rows.append(Row(point, cells))
        self.table.set(columns, rows, opened)

    def _turn(self) -> None:
        self._opened = self._drawn = self.front.plot.zoom = self.table.content.order = None
        if (plan := self.plan) is not None:
            # More work takes longer, so time says little where the workload itself is varied.
            varies_work = any(knob.of_workload for knob in plan.knobs.values())
            result = self.session.result
            counts_items = plan.works == (self.session.design.workload,) and result and result.item_name
            usual = "items_per_s" if varies_work and counts_items else "time_s"
            self.figure.offer({name: one.title for name, one in figures_of(plan).items()}, plan.goal or usual)
        self.invalidate()

    def _change(self) -> None:
        """Turns to the swept design. The dialog that made the sweep keeps its ranges as they were typed."""
        if (plan := self.plan) is None:
            return
        names = [chip.name for chip in self.session.study.designs]
        if plan.chip.name in names and plan.chip.name != self.session.chip.name:
            self.session.document.open_design(names.index(plan.chip.name))
        one_job = len(plan.works) == 1 and not plan.links and not plan.solve
        of_hardware = plan.knobs.keys() <= hardware_titles(plan.chip).keys()
        if plan.goal and len(plan.axes) > 2 and one_job and of_hardware:
            made_here = self.best_setup.plan is plan
            self.find_best(plan.goal)
            if not made_here:
                self.best_setup.load(plan)
        else:
            if self.setup.plan is not plan:
                self.setup.load(plan)
            self.set_up()

    def _start(self) -> None:
        self._drawn = None
        self.runner.start()
        self.invalidate()

    def _stop(self) -> None:
        self.runner.stop()
        self.invalidate()
