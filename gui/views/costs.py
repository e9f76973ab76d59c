"""Energy and area by part, and energy by op."""

from collections.abc import Callable, Mapping

from PySide6.QtGui import QColor

from ...core import units
from ...core.chip.costs import resolve
from ...core.reports.sections import tag_energies_j
from ...core.studies.comparison.compare import Run
from ...core.studies.comparison.differences import counterparts
from ..plotting.abreast import Abreast
from ..plotting.bars import Bar, BarChart
from ..state.session import Session
from ..widgets.basics import row, tip
from ..widgets.view import View
from ..widgets.wording import change, part_title, percent
from .shown import baseline_run, shown_run

_TITLES = _ENERGY, _AREA, _BY_OP = "Energy by part", "Area by part", "Energy by op"
_MOST_OPS = 40
_ENERGY_HELP = "Its operations and bytes, each at its own energy. Tags are a cache's look-ups."
_AREA_HELP = "All copies, estimated from settings and process. Grey bars belong to no part."
_OP_HELP = "All its runs, with the idle power meanwhile."


class CostsView(View):
    title = "Energy and area"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.energy, self.area, self.by_op = BarChart(session), BarChart(session), BarChart(session)
        for chart in (self.energy, self.area):
            chart.list.clicked.connect(lambda key: session.select_part(_part(key)))
        self.by_op.list.clicked.connect(session.select_op)
        energies = {"Parts": self.energy, "Ops": self.by_op}
        self.setLayout(row(Abreast(session, self.area, energies, (12, 11, 9)), margins=(4, 2)))
        self.follow(session.part_selected, session.op_selected)

    def refresh(self) -> None:
        session, result = self.session, self.session.result
        if result is None:
            for chart, title in zip((self.energy, self.area, self.by_op), _TITLES, strict=True):
                chart.set(title, "", [])
            return
        part, op = session.selected_part, session.selected_op
        note = "" if session.baseline_result is None else " · ticks: the baseline"
        bars = self._bars(_energies, units.show_energy, _title, self._colour, _ENERGY_HELP)
        self.energy.set(_ENERGY, units.show_energy(result.energy_j) + note, bars, part)
        bars = self._bars(_areas, units.show_area, _title, self._colour, _AREA_HELP)
        self.area.set(_AREA, units.show_area(result.area_mm2), bars, part)
        colour = session.theme.colour("idle")
        bars = self._bars(_op_energies, units.show_energy, str, lambda name: colour, _OP_HELP)
        note = f"the largest {_MOST_OPS}" if len(result.ops) > _MOST_OPS else ""
        self.by_op.set(_BY_OP, note, bars, op)

    def _colour(self, key: str) -> QColor:
        return self.session.colour(_part(key))

    def _paired(self, old: Mapping[str, float]) -> dict[str, float]:
        """The baseline's figures under the names of the design's like parts: its MXU beside a tensor core."""
        pinned, design = self.session.baseline_chip, self.session.result_design
        likes = dict(counterparts(pinned, design.chip)) if pinned and design else {}
        return {likes.get(_part(key), _part(key)) + key.removeprefix(_part(key)): old[key] for key in old}

    def _bars(
        self, read: Callable[[Run], Mapping[str, float]], show: Callable[[float], str],
        title: Callable[[str], str], colour: Callable[[str], QColor], how: str,
    ) -> list[Bar]:  # fmt: skip
        now, old = (read(one) if one else {} for one in (shown_run(self.session), baseline_run(self.session)))
        if old and read is not _op_energies:
            old = self._paired(old)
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


def _energies(run: Run) -> dict[str, float]:
    """A cache's tags have a bar of their own, under a key that no part's name can be."""
    tags_j = tag_energies_j(run)
    data_j = {name: part.energy_j - tags_j.get(name, 0.0) for name, part in run.result.parts.items()}
    return data_j | {f"{name}.tags": joules for name, joules in tags_j.items()}


def _areas(run: Run) -> dict[str, float]:
    parts = {name: part.area_mm2 for name, part in run.result.parts.items() if name != "other"}
    return parts | {f".{cause}": mm2 for cause, mm2 in resolve(run.chip).other_by_cause.items()}


def _op_energies(run: Run) -> dict[str, float]:
    return {op.name: op.energy_j * op.repeat for op in run.result.ops}


def _part(key: str) -> str:
    return key.partition(".")[0]


def _title(key: str) -> str:
    part, _, detail = key.partition(".")
    return f"{part_title(part)} {detail}".strip() if part else detail[:1].upper() + detail[1:]
