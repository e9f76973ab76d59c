"""The dialog that asks for the best design: a goal, budgets, and the settings that may move."""

from PySide6.QtCore import QSignalBlocker, QSize, Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QGridLayout, QLineEdit, QWidget

from ....core import units
from ....core.errors import SandboxError
from ....core.studies.sweeps.plan import Plan, plan_sweep
from ...state.session import Session
from ...widgets.basics import button, clear, column, label, literal, row, scrolled, set_role, tip
from ...widgets.knobs import hardware_titles, suggested_values, usually_moved
from ...widgets.values import with_units
from .goals import Aim
from .rows import VALUES_HELP, card, entry

_USUAL_TRIES, _USUAL_TRIES_SERVED = 1000, 200


class BestSetup(QDialog):
    run_asked = Signal(object)  # the plan

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Find the best design")
        self.session, px = session, session.theme.px
        self.plan: Plan | None = None
        self.lines: dict[str, tuple[QCheckBox, QLineEdit]] = {}
        self.aim, self.tries = Aim(session), entry("Most designs to try", width=px(70))
        self.status, self.run = label(wrap=True), button("Search", self._run, "primary")
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(2)
        settings = QWidget()
        settings.setLayout(column(self._grid, None))
        close = button("Cancel", self.reject)
        close.setAutoDefault(False)
        self.run.setDefault(True)
        tries = row(label("Try at most", "muted"), self.tries, label("designs", "muted"), None)
        last = row(self.status, close, self.run)
        last.setStretch(0, 1)
        moving = card("Settings that may move", scrolled(settings), label(VALUES_HELP, "note"), tries)
        self.setLayout(column(card("Goal", self.aim), moving, last, margins=(10, 10)))
        self.resize(self.screen().availableSize().boundedTo(parent.size()).boundedTo(QSize(px(720), px(620))))
        self.aim.changed.connect(self.check)
        self.tries.textEdited.connect(self.check)

    def present(self, goal: str = "") -> None:
        """Opens on the design as it is now. Ticks, and values that were typed, stay from the last time."""
        chip = self.session.chip
        ticked = {path: box.isChecked() for path, (box, _) in self.lines.items()}
        typed = {path: values.text() for path, (_, values) in self.lines.items() if values.isModified()}
        clear(self._grid)
        self.lines, usual = {}, usually_moved(chip)
        titles = sorted(hardware_titles(chip).items(), key=lambda item: item[0] not in usual)
        for at, (path, title) in enumerate(titles):
            box, values = self.lines[path] = QCheckBox(literal(title)), entry(title)
            box.setChecked(ticked.get(path, path in usual))
            box.setToolTip(tip(path))
            values.setText(typed.get(path) or suggested_values(chip, (), path, fine=True))
            values.setModified(path in typed)
            values.setCursorPosition(0)
            box.toggled.connect(self.check)
            values.textEdited.connect(self.check)
            self._grid.addWidget(box, at, 0)
            self._grid.addWidget(values, at, 1)
        if goal:
            self.aim.goal.show_value(goal)
        self.check()
        self.open()

    def load(self, plan: Plan) -> None:
        varied = {axis.path: ", ".join(axis.texts) for axis in plan.axes}
        self.aim.load(plan)
        self.tries.setText(str(plan.total))
        for path, (box, values) in self.lines.items():
            with QSignalBlocker(box):
                box.setChecked(path in varied)
            if path in varied:
                values.setText(varied[path])
                values.setModified(True)
                values.setCursorPosition(0)
        self.check()

    def check(self) -> None:
        for box, values in self.lines.values():
            values.setEnabled(box.isChecked())
        try:
            self.plan = plan = self._read()
            self.status.setText(
                f"Tries {plan.total:,} of {plan.grid_size:,} designs, starting from {plan.chip.name}. "
                "The best that can be built join the study."
            )
        except SandboxError as error:
            self.plan = None
            self.status.setText(f"⚠  {str(error)[:300]}")
        set_role(self.status, "muted" if self.plan else "bad")
        self.run.setEnabled(self.plan is not None)

    def _read(self) -> Plan:
        design, aim = self.session.design, self.aim.arguments()
        if self.session.document.scratch:
            raise SandboxError("in a lesson, the design is yours to find; leave it to search")
        usual = _USUAL_TRIES_SERVED if aim["serving"] else _USUAL_TRIES
        self.tries.setPlaceholderText(str(usual))
        aim["goal"] = aim["goal"] or "time"
        vary = {
            path: with_units(values.text(), design.chip, self.session.physical, path)
            for path, (box, values) in self.lines.items()
            if box.isChecked()
        }
        if not vary:
            raise SandboxError("tick at least one setting")
        return plan_sweep(
            design.chip, design.workload, vary, rotate=design.rotate,
            search=units.parse_count(self.tries.text().strip() or usual), **aim,
        )  # fmt: skip

    def _run(self) -> None:
        self.check()
        if self.plan is not None:
            self.accept()
            self.run_asked.emit(self.plan)
