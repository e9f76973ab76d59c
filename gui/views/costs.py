"""Energy and area by part, and energy by op."""

from collections.abc import Callable, Mapping

from PySide6.QtGui import QColor

from ...core import units
from ...core.results.result import Result
from ..plotting.bars import Bar, BarChart
from ..state.session import Session
from ..widgets.basics import row, tip
from ..widgets.view import View
from ..widgets.wording import change, part_title, percent

_TITLES = _ENERGY, _AREA, _BY_OP = "Energy by part", "Area by part", "Energy by op"
_MOST_OPS = 40
_ENERGY_HELP = "Its operations and bytes, each at its own energy. Idle is what the board draws regardless."
_AREA_HELP = "All copies, estimated from settings and process. The rest is fabric, control and I/O."
_OP_HELP = "All its runs, with the idle power meanwhile."


class CostsView(View):
    title = "Energy and area"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.energy, self.area, self.by_op = charts = BarChart(session), BarChart(session), BarChart(session)
        self.energy.list.clicked.connect(session.select_part)
        self.area.list.clicked.connect(session.select_part)
        self.by_op.list.clicked.connect(session.select_op)
        self.setLayout(row(*charts, spacing=20, margins=(4, 2)))
        self.follow(session.part_selected, session.op_selected)

    def refresh(self) -> None:
        session, result = self.session, self.session.result
        if result is None:
            for chart, title in zip((self.energy, self.area, self.by_op), _TITLES, strict=True):
                chart.set(title, "", [])
            return
        part, op = session.selected_part, session.selected_op
        note = "" if session.baseline_result is None else " · ticks are the baseline's"
        bars = self._bars(_energies, units.show_energy, part_title, session.colour, _ENERGY_HELP)
        self.energy.set(_ENERGY, units.show_energy(result.energy_j) + note, bars, part)
        bars = self._bars(_areas, units.show_area, _area_title, session.colour, _AREA_HELP)
        self.area.set(_AREA, units.show_area(result.area_mm2), bars, part)
        colour = session.theme.colour("idle")
        bars = self._bars(_op_energies, units.show_energy, str, lambda name: colour, _OP_HELP)
        note = f"the largest {_MOST_OPS}" if len(result.ops) > _MOST_OPS else ""
        self.by_op.set(_BY_OP, note, bars, op)

    def _bars(
        self, read: Callable[[Result], Mapping[str, float]], show: Callable[[float], str],
        title: Callable[[str], str], colour: Callable[[str], QColor], how: str,
    ) -> list[Bar]:  # fmt: skip
        now, old = (read(one) if one else {} for one in (self.session.result, self.session.baseline_result))
        total, largest = sum(now.values()) or 1.0, max([*now.values(), *old.values()]) or 1.0
        bars = []
        for name in sorted({**now, **old}, key=lambda name: -now.get(name, 0.0))[:_MOST_OPS]:
            value, before = now.get(name, 0.0), old.get(name, 0.0)
            if value or before:
                figures = show(value), change(value, before) if old else percent(value / total)
                hint = tip(
                    how, f"Baseline: {show(before)}" if old else "", title=f"{title(name)}: {show(value)}"
                )
                tick = before / largest if old else None
                bars.append(Bar(title(name), 0, value / largest, colour(name), figures, hint, name, tick))
        return bars


def _energies(result: Result) -> dict[str, float]:
    return {name: part.energy_j for name, part in result.parts.items()}


def _areas(result: Result) -> dict[str, float]:
    return {name: part.area_mm2 for name, part in result.parts.items()}


def _op_energies(result: Result) -> dict[str, float]:
    return {op.name: op.energy_j * op.repeat for op in result.ops}


def _area_title(name: str) -> str:
    return "The rest" if name == "other" else part_title(name)
