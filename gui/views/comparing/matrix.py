"""Several chips against several workloads."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QCheckBox, QMenu, QPushButton, QWidget

from ....core import units
from ....core.chip.chip import Chip
from ....core.formats.designs.chips import chip_presets, load_chip
from ....core.formats.workloads.loading import workload_presets
from ....core.studies.comparison import compare
from ....core.studies.study.model import workload_name
from ....core.workload.workload import Workload
from ...plotting.table import Cell, Column, Row, Table
from ...state.session import Session
from ...widgets.basics import button, column, label, literal, row, tip
from ...widgets.inputs import Choice
from ...widgets.wording import percent
from ..feed import FedView
from .baseline import TOO_CLOSE, margin_note

_KEY = (
    f"Factors are against the first row. ≈ is {TOO_CLOSE}; ⚠ does not fit or cannot be built; "
    "* is calibrated differently."
)


class _Ticks(QMenu):
    """Stays open while several entries are ticked."""

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if (action := self.actionAt(event.position().toPoint())) is not None:
            action.trigger()
        else:
            super().mouseReleaseEvent(event)


class MatrixPage(FedView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.chips = ["tpu-v5e", "tpu-v6e", "a100", "h100"]
        self.workloads = ["gemm", "resnet50", "bert-large", "dlrm"]
        # A study brings its own designs and workloads, so there no preset is ticked at first.
        self._ticked: dict[bool, tuple[list[str], list[str]]] = {
            False: (self.chips, self.workloads),
            True: ([], []),
        }
        self.follow(session.study_changed)
        self.figure = Choice({"time": "Time", "energy": "Energy", "peak": "Share of peak"})
        self.figure.setAccessibleName("Figure")
        self.figure.chosen.connect(self.invalidate)
        self.equalize = QCheckBox("Equalize calibration")
        self.equalize.setToolTip(
            tip("Give every chip the first one's calibration, so that only hardware differs.")
        )
        self.equalize.toggled.connect(self.invalidate)
        chips = self._picker(
            "Chips", lambda: self.chips, lambda: {one.name: one.title for one in chip_presets()}
        )
        works = self._picker(
            "Workloads",
            lambda: self.workloads,
            lambda: {name: one.title for name, one in workload_presets().items()},
        )
        self.options = QWidget()
        self.options.setLayout(row(chips, works))
        self.key = label(_KEY, "note", wrap=True)
        self.table = Table(session)
        top = row(self.figure, self.equalize, self.key, spacing=12, margins=(4, 0))
        top.setStretch(2, 1)
        self.setLayout(column(top, self.table, spacing=2))

    def refresh(self) -> None:
        session, design, is_study = self.session, self.session.result_design, self.session.document.is_study
        if design is None:
            self.table.set((), ())
            return
        self.chips, self.workloads = self._ticked[is_study]
        own = list(session.rivals)
        roles = [""] * len(own) if is_study else ["Baseline", "This design"][-len(own) :]
        works = list(session.study.workloads) if is_study else [design.workload]
        works += [work for work in map(workload_presets().__getitem__, self.workloads) if work not in works]
        asked = (own, tuple(self.chips), works, design.rotate, self.equalize.isChecked())
        self.study(asked, partial(_cells, *asked))
        self.key.setText(f"⚠  {self.feed.problem}" if self.feed.problem else _KEY)
        if not self.feed.items and self.feed.busy:
            self.table.set(self.table.content.columns, self.table.content.source, dim=True)
            return
        found = {(cell.chip_index, cell.work_index): cell for cell in self.feed.items}
        columns = [Column("Chip"), *(Column(_title(work, works), repr(work), numeric=True) for work in works)]
        rows = []
        for at, name in enumerate([*roles, *self.chips]):
            cells = [found.get((at, work_at)) for work_at in range(len(works))]
            heading = f"{name}: {own[at].name}".removeprefix(": ") if at < len(own) else ""
            rows.append(Row(at, [_heading(heading, name, cells), *map(self._cell, cells)]))
        self.table.set(columns, rows, dim=self.session.stale)

    def _cell(self, cell: compare.Cell | None) -> Cell:
        if cell is None or cell.run is None:
            return Cell("cannot run" if cell else "…", role="muted", note=cell.reason if cell else "")
        result, figure = cell.run.result, self.figure.currentData()
        texts = {"time": units.show_time(result.time_s), "energy": units.show_energy(result.energy_j)}
        text = texts.get(figure) or percent(result.share_of_peak)
        if not (result.fits_memory and result.buildable):
            return Cell(f"⚠ {text}", role="warning", note="\n".join(result.warnings))
        if cell.comparison is None or figure not in texts:
            return Cell(text)
        gap = getattr(cell.comparison, figure)
        role = "muted" if gap.too_close else "good" if gap.ratio > 1 else "bad"
        factor = f"{'≈' if gap.too_close else ''}×{1 / gap.ratio:,.2f}"
        return Cell(f"{text}   {factor}", role=role, note=f"{cell.comparison.sentence} {margin_note(gap)}")

    def _picker(
        self, title: str, ticked: Callable[[], list[str]], titles: Callable[[], Mapping[str, str]]
    ) -> QPushButton:
        picker, menu = button(title, role="picker"), _Ticks(self)

        def fill() -> None:
            menu.clear()
            for name, text in titles().items():
                action = menu.addAction(literal(text))
                action.setCheckable(True)
                action.setChecked(name in ticked())
                action.toggled.connect(partial(self._tick, ticked(), name))

        menu.aboutToShow.connect(fill)
        picker.setMenu(menu)
        return picker

    def _tick(self, ticked: list[str], name: str, wanted: bool) -> None:
        (ticked.append if wanted else ticked.remove)(name)
        self.invalidate()


def _title(work: Workload, works: Sequence[Workload]) -> str:
    shares_title = sum(one.title == work.title for one in works) > 1
    return workload_name(work)[:60] if shares_title else work.title


def _cells(
    own: list[Chip], presets: Sequence[str], works: list[Workload], rotate: int | None, equalize: bool
) -> Iterator[compare.Cell]:
    yield from compare.stream_table([*own, *map(load_chip, presets)], works, 0, rotate, equalize)


def _heading(own_name: str, preset: str, cells: Sequence[compare.Cell | None]) -> Cell:
    chip = next((cell.run.chip.name for cell in cells if cell and cell.run), "")
    differences = next((cell.comparison.calibration for cell in cells if cell and cell.comparison), ())
    text = own_name or chip or preset
    note = "\n".join(f"{one.path}: {one.baseline} → {one.design}" for one in differences)
    return Cell(text + " *" * bool(differences), note=note)
