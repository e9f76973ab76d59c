"""The dialog that describes a sweep. It opens ready to run, and checks each change as it is typed."""

import contextlib
import os
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QBoxLayout, QCheckBox, QDialog, QFileDialog, QWidget

from ....core import units
from ....core.chip.costs import resolve
from ....core.chip.technology import RETICLE_MM2
from ....core.errors import SandboxError
from ....core.studies.sweeps.axes import WORKLOAD_PREFIX
from ....core.studies.sweeps.plan import Plan, plan_sweep
from ....core.workload.workload import Workload
from ...state.session import Session
from ...widgets.basics import button, column, label, row, set_role, tip
from ...widgets.knobs import area_titles, first_knob, knob_titles, suggested_values
from ...widgets.values import with_units
from ...widgets.wording import counted
from .goals import Aim
from .rows import VALUES_HELP, Line, LinkLine, Picker, VaryLine, WorkLine, card, entry, listed_path

USUAL_SEARCH = 1000
_MOST_LINES = 11  # of all kinds, which is what a small screen holds
_WEIGHT_PX = 56
_PARTNERS = {"rows": "cols", "cols": "rows"}
_MANY_CORES = 16  # enough for their number to follow an area closely


class SweepSetup(QDialog):
    run_asked = Signal(object, str)  # the plan, and the output file or ""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Sweep")
        self.session = session
        self.plan: Plan | None = None
        self.varied: list[VaryLine] = []
        self.links: list[LinkLine] = []
        self.works: list[WorkLine] = []
        px = session.theme.px
        self._vary_column, self._link_column, self._work_column = (column(spacing=4) for _ in range(3))
        self.hold, self.area = QCheckBox("Hold the area at"), entry("Area to hold", width=px(100))
        self.solve = Picker("Setting that holds the area")
        self.aim = Aim(session)
        self.aim.changed.connect(self.check)
        self.search = entry("Most designs to try", str(USUAL_SEARCH), px(80))
        self.search.setToolTip(tip("With more combinations than this, a search picks which to simulate."))
        self.out = entry("Output file", "Optional: a CSV file, from which the sweep can resume")
        self.status = label(wrap=True)
        self.run = button("Run", self._run, "primary")
        self._adders = [
            button("+ Vary another", self.add_setting, "link"),
            button(
                "+ Link a setting",
                self.add_link,
                "link",
                "Keep one setting equal to another: rows and columns",
            ),
            button("+ Add to the mix", self.add_workload, "link", "Judge each design on several workloads"),
        ]
        self._lay_out()
        self.setMinimumWidth(min(px(700), self.screen().availableSize().width()))
        for typed in (self.area, self.search):
            typed.textEdited.connect(self.check)
        self.hold.toggled.connect(self.check)
        self.solve.chosen.connect(self._hold_area)
        self.area.textEdited.connect(self._hold_area)
        self.add_workload()

    def _lay_out(self) -> None:
        muted, close = partial(label, role="muted"), button("Cancel", self.reject)
        browse = button("Choose…", self._choose_file)
        last = row(self.status, close, self.run)
        last.setStretch(0, 1)
        self.setLayout(
            column(
                card(
                    "Vary", self._vary_column, label(VALUES_HELP, "note"), self._link_column,
                    row(*self._adders[:2], None),
                    row(self.hold, self.area, muted("by changing"), self.solve, None),
                ),
                card("On", self._work_column, row(self._adders[2], None)),
                card(
                    "Goal", self.aim,
                    row(muted("Try at most"), self.search, muted("designs  "), self.out, browse),
                ),
                last, margins=(10, 10),
            )
        )  # fmt: skip
        for plain in (*self._adders, close, browse):
            plain.setAutoDefault(False)
        self.run.setDefault(True)

    def present(self) -> None:
        """Opens on the design as it is now, with as much of the last set-up as still applies."""
        known = self._titles()
        for lines in (self.varied, self.links):
            for line in [line for line in lines if line.setting.path not in known]:
                self._remove(lines, line)
        if not self.varied:
            self.add_setting()
        self.check()
        self.open()
        self.varied[0].setting.setFocus(Qt.FocusReason.OtherFocusReason)

    def load(self, plan: Plan) -> None:
        """Fills the form in, without the settings that the open design lacks."""
        for lines in (self.varied, self.links, self.works):
            for line in [*lines]:
                self._remove(lines, line)
        for work, weight in zip(plan.works, plan.weights, strict=True):
            self._add(self.works, self._work_column, WorkLine(self.session.theme.px(_WEIGHT_PX)))
            self.works[-1].load(work, weight, self.session.design.workload)
        titles = self._titles()
        for axis in plan.axes:
            if (path := listed_path(plan, axis.path)) in titles:
                self.add_setting(path)
                self.varied[-1].suggested_for = path
                self.varied[-1].values.setText(", ".join(axis.texts))
                self.varied[-1].values.setCursorPosition(0)
        self.solve.offer(titles, plan.solve or "")
        self.hold.setChecked(plan.solve in titles)
        self.area.setText(units.format_number(plan.area_mm2) if plan.area_mm2 else "")
        for paths in plan.links.items():
            follower, leader = (listed_path(plan, path) for path in paths)
            if follower in titles and leader in titles:
                self._add_link(follower, leader)
        self.aim.load(plan)
        self.search.setText(str(plan.total if plan.total < plan.grid_size else max(plan.total, USUAL_SEARCH)))
        self.out.clear()

    def add_setting(self, path: str = "") -> None:
        line, session = VaryLine(), self.session
        path = path or first_knob(session.chip, session.selected_part, self._taken())
        line.setting.offer(self._titles(), path)
        self._add(self.varied, self._vary_column, line)

    def add_link(self) -> None:
        """Begins as the usual link, of an array's columns to its rows."""
        free, varied = self._titles().keys() - self._taken(), [one.setting.path for one in self.varied]
        leader = next(
            (path for path in (*varied, *sorted(free, reverse=True)) if _partner(path) in free), varied[0]
        )
        if leader not in varied:
            self.add_setting(leader)
        self._add_link(_partner(leader), leader)

    def _add_link(self, follower: str, leader: str) -> None:
        line, titles = LinkLine(), self._titles()
        line.setting.offer(titles, follower)
        line.leader.offer(titles, leader)
        self._add(self.links, self._link_column, line)

    def add_workload(self) -> None:
        """The second line of a language model's mix begins as its other phase."""
        line = WorkLine(self.session.theme.px(_WEIGHT_PX))
        phase = self.session.design.workload.params.get("phase")
        if len(self.works) == 1 and phase is not None:
            line.params.setText("phase=prefill" if phase == "decode" else "phase=decode")
        self._add(self.works, self._work_column, line)

    def check(self) -> None:
        """Makes `plan` from the form, or says what is wrong with it."""
        try:
            self.plan = self._read()
            self.status.setText(_summary(self.plan))
        except SandboxError as error:
            self.plan = None
            self.status.setText(f"⚠  {str(error)[:300]}")
        set_role(self.status, "muted" if self.plan else "bad")
        self.run.setEnabled(self.plan is not None)
        for lines in (self.varied, self.works):
            for line in lines:
                line.remove.setEnabled(len(lines) > 1)
        for adder in self._adders:
            adder.setEnabled(len(self.varied) + len(self.links) + len(self.works) < _MOST_LINES)

    def _read(self) -> Plan:
        design, hold = self.session.design, self.hold.isChecked()
        self.session.check_output(self.out.text().strip())
        aim = self.aim.arguments()
        mix: list[Any] = [line.read(design.workload) for line in self.works]
        self._offer_settings([work for work, _ in mix])
        usual_mm2 = _usual_area_mm2(self.session)
        self.area.setPlaceholderText(units.show_area(usual_mm2))
        vary = {line.setting.path: self._values(line) for line in self.varied}
        links = {line.setting.path: line.leader.path for line in self.links}
        if len(vary) < len(self.varied) or len(links) < len(self.links):
            raise SandboxError("a setting is on two lines; remove one")
        return plan_sweep(
            design.chip, mix, vary, link=links, solve=self.solve.path if hold else None,
            area=(self.area.text().strip() or usual_mm2) if hold else None,
            search=units.parse_count(self.search.text().strip() or USUAL_SEARCH), rotate=design.rotate, **aim,
        )  # fmt: skip

    def _values(self, line: VaryLine) -> str:
        typed, path = line.values.text(), line.setting.path
        if path.startswith(WORKLOAD_PREFIX):
            return typed
        return with_units(typed, self.session.chip, self.session.physical, path)

    def _offer_settings(self, works: list[Workload]) -> None:
        chip = self.session.chip
        titles = knob_titles(chip, works)
        for line in self.varied:
            line.setting.offer(titles)
            if line.suggested_for != line.setting.path:
                line.suggested_for = line.setting.path
                line.values.setText(suggested_values(chip, works, line.setting.path))
                line.values.setCursorPosition(0)
        leaders = [line.setting.path for line in self.varied]
        free = {path: title for path, title in area_titles(chip).items() if path not in leaders}
        # Until the box is ticked, the choice follows what is varied.
        self.solve.offer(free, "" if self.hold.isChecked() else _counterweight(self.session, leaders, free))
        leaders += [self.solve.path] * (self.hold.isChecked() and bool(free))
        for link in self.links:
            link.setting.offer(titles)
            link.leader.offer({path: titles[path] for path in leaders})

    def _titles(self) -> dict[str, str]:
        works = []
        for line in self.works:
            with contextlib.suppress(SandboxError):  # `check` reports it
                works.append(line.read(self.session.design.workload)[0])
        return knob_titles(self.session.chip, works)

    def _taken(self) -> list[str]:
        paths = [line.setting.path for lines in (self.varied, self.links) for line in lines]
        return paths + [self.solve.path] * self.hold.isChecked()

    def _hold_area(self) -> None:
        self.hold.setChecked(True)
        self.check()

    def _add(self, lines: list[Any], place: QBoxLayout, line: Line) -> None:
        lines.append(line)
        place.addWidget(line)
        line.changed.connect(self.check)
        line.remove.setAutoDefault(False)
        line.remove.clicked.connect(lambda: self._remove(lines, line))
        self.check()

    def _remove(self, lines: list[Any], line: Line) -> None:
        lines.remove(line)
        line.hide()
        line.deleteLater()
        if self.isVisible():
            self.check()
        QTimer.singleShot(0, self, lambda: self.resize(self.width(), self.sizeHint().height()))

    def _choose_file(self) -> None:
        # Not a save dialog, which would ask whether to replace the file that is to be resumed.
        path = QFileDialog.getSaveFileName(
            self, "Output file", self.out.text() or "sweep.csv", "CSV (*.csv)",
            options=QFileDialog.Option.DontConfirmOverwrite,
        )[0]  # fmt: skip
        if path:
            self.out.setText(path if Path(path).suffix else f"{path}.csv")

    def _run(self) -> None:
        self.check()
        if self.plan is not None:
            self.accept()
            self.run_asked.emit(self.plan, os.path.expanduser(self.out.text().strip()))


def _partner(path: str) -> str:
    owner, _, key = path.rpartition(".")
    return f"{owner}.{_PARTNERS.get(key)}"


def _usual_area_mm2(session: Session) -> float:
    """The baseline's area, or else the chip's own, but never more than can be made."""
    return min(resolve(session.baseline_chip or session.chip).area_mm2, RETICLE_MM2 * session.chip.dies)


def _counterweight(session: Session, varied: list[str], free: dict[str, str]) -> str:
    """Compute is traded for the core's scratchpad, and memory for cores or matrix units."""
    chip = session.chip
    pads = [f"{part.name}.capacity" for part in chip.core if part.kind == "scratchpad"]
    counts = [f"{part.name}.count" for part in chip.core if part.kind == "matrix_unit"]
    compute = ["cores", *counts] if chip.cores >= _MANY_CORES else [*counts, "cores"]
    of_memory = any(path.endswith((".capacity", ".columns")) for path in varied)
    return next((path for path in (compute if of_memory else pads + compute) if path in free), "")


def _summary(plan: Plan) -> str:
    if plan.total < plan.grid_size:
        return f"A search that tries {plan.total:,} of {plan.grid_size:,} designs."
    shape = {1: "a curve", 2: "curves or a heat map"}.get(len(plan.axes), "a Pareto front")
    return f"{counted(plan.total, 'design')}, shown as {shape}."
