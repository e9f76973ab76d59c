"""Every op of the run, with what it wasted and how it was tiled."""

from collections.abc import Callable, Sequence

from ....core import units
from ....core.reports.sections import wasted_s
from ....core.results.result import OpResult
from ....core.studies.comparison.compare import Run
from ....core.studies.diagnosis.explain import explain
from ....core.units import show_share
from ...plotting.table import Cell, Column, Rows, Table
from ...state.session import Session
from ...theme import faded
from ...widgets.basics import column
from ...widgets.view import View
from ...widgets.wording import titled
from ..shown import cause_colour, shown_run
from .tiling import TileControl, has_tile, plan_text, tile_text

COLUMNS = (
    Column("Op", "Vector ops that were fused into it are listed in its tooltip."),
    Column("Runs", "How often the op runs: once in each layer, say.", numeric=True),
    Column("Time", "Of all its runs together.", numeric=True),
    Column("Wasted", "Its time, less what its useful FLOPs would take at peak.", numeric=True),
    Column("Of peak", "Useful matrix FLOPs over those that the chip could do in that time.", numeric=True),
    Column("Energy", "Of all its runs, idle power included.", numeric=True),
    Column("Largest loss", "The cause that cost this op the most time."),
    Column("Tile", "m×n×k. Double-click to force another."),
    Column("Plan", "The compiler's other choices. A wave is one round of tiles over all the cores."),
)
WASTED = 3
_RANKS: tuple[Callable[[OpResult], object], ...] = (
    lambda op: op.name,
    lambda op: op.repeat,
    lambda op: op.time_s * op.repeat,
    wasted_s,
    lambda op: op.flops and op.time_s and op.flops / op.peak_flops_per_s / op.time_s,
    lambda op: op.energy_j * op.repeat,
    lambda op: max(op.losses, key=op.losses.__getitem__),
    lambda op: op.tiling.tile if op.tiling and has_tile(op) else (),
    lambda op: op.tiling.tiles if op.tiling and has_tile(op) else 0,
)


class OperationsView(View):
    title = "Operations"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.controls = self.tile = TileControl(session)
        self.table = Table(session, sortable=True)
        self.table.content.order = WASTED, True
        self.table.chosen.connect(session.select_op)
        self.table.doubleClicked.connect(self.tile.begin_typing)
        self.setLayout(column(self.table))
        self.follow(session.op_selected)

    def refresh(self) -> None:
        session, run, at = self.session, shown_run(self.session), self.session.selected_op_index
        ops = run.result.ops if run else ()
        self.table.set(COLUMNS, self._rows(run) if run else (), session.selected_op, session.stale)
        self.tile.show_op(None if at is None else ops[at])

    def _rows(self, run: Run) -> Rows:
        ops = run.result.ops
        lost_s = list(map(wasted_s, ops))
        worst_s = max(lost_s, default=0.0) or 1.0
        return Rows(
            [op.name for op in ops],
            lambda at: self._cells(run, ops[at], worst_s),
            lambda column: lost_s if column == WASTED else list(map(_RANKS[column], ops)),
        )

    def _cells(self, run: Run, op: OpResult, worst_s: float) -> Sequence[Cell]:
        found = explain(run.chip, op)
        worst = found.causes[0] if found.causes else found.useful
        time_s, lost_s, energy_j = op.time_s * op.repeat, wasted_s(op), op.energy_j * op.repeat
        loss, colour = Cell(""), self.session.theme.colour("idle")
        if found.causes and not self.session.diagnosis_hidden:
            loss, colour = (
                Cell(titled(worst.label, run.chip), note=found.sentence),
                cause_colour(self.session, worst),
            )
        bar = lost_s / worst_s, faded(colour, 0.4)
        tile = plan = Cell("")
        if op.tiling is not None and has_tile(op):
            forced = op.name in run.chip.compiler.op_tiles
            tile = Cell(tile_text(op.tiling) + " forced" * forced, role="accent" if forced else "text")
            plan = Cell(plan_text(op.tiling), role="muted")
        return (
            Cell(
                op.name,
                note=f"A {op.kind} op" + (f", fused with {', '.join(op.fused)}." if op.fused else "."),
            ),
            Cell(f"{op.repeat:,}", op.repeat, "muted"),
            Cell(
                units.show_time(time_s), time_s, note=f"{show_share(time_s / run.result.time_s)} of the run."
            ),
            Cell(units.show_time(lost_s), lost_s, bar=bar),
            Cell(show_share(found.useful.share) if op.flops else "–", found.useful.share),
            Cell(units.show_energy(energy_j), energy_j),
            loss,
            tile,
            plan,
        )
