"""The goal and the budgets, which a sweep and a search for the best design both ask for."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ....core import units
from ....core.results.metrics import metric
from ....core.studies.sweeps.plan import Plan
from ...state.session import Session
from ...widgets.basics import column, label, row, tip
from ...widgets.inputs import Choice
from ..serving.conditions import TargetEntry
from .rows import entry

_GOALS = {
    "time": "Least time",
    "throughput": "Most tokens or samples a second",
    "energy": "Least energy",
    "dollars_per_pass": "Fewest dollars a pass",
    "dollars": "Cheapest tokens, served",
    "tokens_per_chip": "Most tokens a chip, served",
    "energy_per_token": "Least energy a token, served",
    "cost": "Cheapest chip",
    "area": "Smallest chip",
}


class Aim(QWidget):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, px = session, session.theme.px
        self.goal = Choice({metric(name).name: title for name, title in _GOALS.items()})
        self.goal.setAccessibleName("Goal")
        speed = TargetEntry(session, "speed")
        speed.setFixedWidth(px(60))
        self._service = QWidget()
        self._service.setLayout(row(label("at", "muted"), speed, label("tokens a second a user", "muted")))
        self._service.setToolTip(tip("The Serving tab sets the requests' lengths and the most chips."))
        self.max_cost = entry("Cost budget", "any", px(90))
        self.max_area = entry("Area budget", "any", px(90))
        self.max_power = entry("Power budget", "any", px(90))
        budgets = row(label("Within", "muted"))
        for name, typed in (("cost", self.max_cost), ("area", self.max_area), ("power", self.max_power)):
            typed.textEdited.connect(self.changed)
            typed.setToolTip(tip(f"In {metric(name).unit}. {metric(name).help}"))
            budgets.addWidget(label(f" {name}", "muted"))
            budgets.addWidget(typed)
        budgets.addStretch()
        self.goal.chosen.connect(self.changed)
        self.setLayout(column(row(self.goal, self._service, None), budgets, spacing=4))

    def load(self, plan: Plan) -> None:
        self.goal.setCurrentIndex(max(self.goal.findData(plan.goal), 0))
        for typed, budget in (
            (self.max_cost, plan.max_cost_usd),
            (self.max_area, plan.max_area_mm2),
            (self.max_power, plan.max_power_w),
        ):
            typed.setText(units.format_number(budget) if budget else "")

    def arguments(self) -> dict[str, Any]:
        """For `plan_sweep`. Also shows the target, if the goal has one."""
        goal = metric(self.goal.currentData())
        self._service.setVisible(goal.served)
        return {
            "goal": None if goal.short == "time" else goal.name,
            "serving": dict(self._session.study.target) if goal.served else None,
            "max_cost": self.max_cost.text().strip() or None,
            "max_area": self.max_area.text().strip() or None,
            "max_power": self.max_power.text().strip() or None,
        }
