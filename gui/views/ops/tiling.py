"""An op's tiling in words, and the control that overrides it."""

from typing import cast

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtWidgets import QListView, QToolTip, QWidget

from ....core.errors import SandboxError
from ....core.results.result import OpResult, Tiling
from ...state.session import Session
from ...widgets.basics import button, label, row, set_role, tip
from ...widgets.inputs import Choice, Entry
from ...widgets.wording import counted

_TILED = ("matmul", "attention")


def tile_text(tiling: Tiling) -> str:
    return "×".join(map(str, tiling.tile))


def plan_text(tiling: Tiling) -> str:
    said = [
        counted(tiling.buffers, "buffer"),
        counted(tiling.tiles, "tile"),
        counted(tiling.waves, "wave"),
    ]
    said += [f"K split {tiling.split_k}"] * (tiling.split_k > 1)
    return ", ".join(said + [f"{tiling.resident} at once in a core"] * (tiling.resident > 1))


def has_tile(op: OpResult) -> bool:
    return op.kind in _TILED and op.tiling is not None


class TileControl(QWidget):
    """Picks an op, and forces its tile or hands the choice back to the compiler."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._names: list[str] = []
        self._op = ""
        self.picker, self._listed = Choice({}), QStringListModel(self)
        self.picker.setModel(self._listed)
        # Or it would measure every name, of which there may be tens of thousands.
        self.picker.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.picker.setMinimumContentsLength(8)
        cast(QListView, self.picker.view()).setUniformItemSizes(True)
        self.picker.setAccessibleName("Op")
        self.picker.setPlaceholderText("Select an op")
        self.picker.textActivated.connect(session.select_op)
        self.entry = Entry()
        self.entry.setAccessibleName("Tile")
        self.entry.setToolTip(tip("This op's tile as m×n×k. Type another, such as 128x256x64, to force it."))
        self.entry.committed.connect(self._force)
        self.auto = button("Auto", lambda: self._force("auto"), "link", "Let the compiler choose this tile")
        self.setLayout(row(self.picker, label("Tile", "muted"), self.entry, self.auto))

    def show_op(self, op: OpResult | None) -> None:
        session = self.session
        names = [one.name for one in session.result.ops] if session.result else []
        if names != self._names:
            self._names = names
            self._listed.setStringList(names)
        self._op = op.name if op else ""
        self.picker.setCurrentIndex(names.index(op.name) if op else -1)
        self.entry.setFixedWidth(session.theme.px(156))
        forced = session.chip.compiler.op_tiles.get(self._op)
        tiling = op.tiling if op and has_tile(op) else None
        self.entry.setEnabled(tiling is not None)
        self.entry.show_value("×".join(map(str, forced)) if forced else tile_text(tiling) if tiling else "")
        self.auto.setEnabled(forced is not None)
        set_role(self.auto, "link" if forced else "flat")

    def begin_typing(self) -> None:
        self.entry.setFocus(Qt.FocusReason.OtherFocusReason)
        self.entry.selectAll()

    def _force(self, text: str) -> None:
        try:
            chip = self.session.chip.with_values({f"compiler.tile.{self._op}": text.strip() or "auto"})
        except SandboxError as error:
            set_role(self.entry, "invalid")
            QToolTip.showText(
                self.entry.mapToGlobal(self.entry.rect().bottomLeft()), tip(str(error)), self.entry
            )
            return
        set_role(self.entry, "")
        self.session.document.edit(f"set the tile of {self._op}", chip)
