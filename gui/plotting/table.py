"""A table of figures that can be sorted, and keeps its order and scrolling when they change."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRect, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from ..state.session import Session
from ..theme import STALE_OPACITY, blend
from ..widgets.basics import tip

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_MEASURED_ROWS = 60  # the first, which set the columns' widths


@dataclass(frozen=True)
class Column:
    title: str
    help: str = ""
    numeric: bool = False
    least_px: int = 104  # to which it may be squeezed

    @property
    def alignment(self) -> Qt.AlignmentFlag:
        side = Qt.AlignmentFlag.AlignRight if self.numeric else Qt.AlignmentFlag.AlignLeft
        return side | Qt.AlignmentFlag.AlignVCenter


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    number: float = 0.0  # what a numeric column sorts by
    role: str = "text"  # the text's colour in the theme
    note: str = ""  # the tooltip
    bar: tuple[float, QColor] | None = None  # a share of the cell's width


@dataclass(frozen=True, slots=True)
class Row:
    key: Any
    cells: Sequence[Cell]


@dataclass(frozen=True)
class Rows:
    """Rows that are made only when they come into sight, so that their number costs little."""

    keys: Sequence[Any]
    cells: Callable[[int], Sequence[Cell]]
    ranks: Callable[[int], Sequence[Any]]  # for a column, what each row sorts by


def _as_rows(columns: Sequence[Column], rows: Sequence[Row]) -> Rows:
    def ranks(at: int) -> list[float | str]:
        return [row.cells[at].number if columns[at].numeric else row.cells[at].text for row in rows]

    return Rows([row.key for row in rows], lambda at: rows[at].cells, ranks)


class Table(QTableView):
    chosen = Signal(object, int)  # a row's key and the column, by mouse or keys

    def __init__(self, session: Session, sortable: bool = False) -> None:
        super().__init__()
        self.session = session
        self.content = _Content(self)
        self._selected: object = None
        self._widths_px: list[float] = []
        self._least_px: list[float] = []
        self.setModel(self.content)
        self.setItemDelegate(_Painter(self))
        self.setShowGrid(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setAutoScroll(False)
        self.setMinimumSize(60, 40)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionsClickable(sortable)
        header.sectionClicked.connect(self.sort_by)
        self.clicked.connect(self._choose)

    def set(
        self,
        columns: Sequence[Column],
        rows: Sequence[Row] | Rows,
        selected: object = None,
        dim: bool = False,
    ) -> None:
        theme = self.session.theme
        self.content.dim = dim
        self.content.replace(columns, rows if isinstance(rows, Rows) else _as_rows(columns, rows))
        measured = [self.content.row(at) for at in range(min(self.content.rowCount(), _MEASURED_ROWS))]
        self.verticalHeader().setDefaultSectionSize(theme.px(20))
        self._widths_px, self._least_px = [], []
        for at, column in enumerate(columns):
            longest = max((row.cells[at].text for row in measured), key=len, default="")
            title_px = theme.metrics().horizontalAdvance(self.content.title(at))
            text_px = min(theme.metrics(12).horizontalAdvance(longest), theme.px(260))
            self._least_px.append(max(title_px + theme.px(14), theme.px(column.least_px)))
            self._widths_px.append(max(title_px, text_px) + theme.px(14))
        self._fit()
        self._select(selected, reveal=selected != self._selected)

    def sort_by(self, column: int) -> None:
        """Numbers come largest first, and a second click turns the order round."""
        content = self.content
        again = content.order is not None and content.order[0] == column
        content.order = (
            column,
            not content.order[1] if again and content.order else content.columns[column].numeric,
        )
        self.set(content.columns, content.source, self._selected, content.dim)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        before = self.currentIndex()
        super().keyPressEvent(event)
        if self.currentIndex().isValid() and (
            self.currentIndex() != before or event.key() == Qt.Key.Key_Return
        ):
            self.scrollTo(self.currentIndex())
            self._choose(self.currentIndex())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        """Where there is too little room, the widest columns give way first, and then the table scrolls."""
        room, widths, cap = self.viewport().width(), self._widths_px, max(self._widths_px, default=0.0)
        while sum(widths) > room and cap > min(self._least_px, default=cap):
            cap -= 4
            widths = [
                min(width, max(cap, least)) for width, least in zip(widths, self._least_px, strict=True)
            ]
        spare = max(room - sum(widths), 0) / max(len(widths), 1)
        for at, width in enumerate(widths):
            self.setColumnWidth(at, int(width + spare))

    def _select(self, key: object, reveal: bool) -> None:
        self._selected = key
        at = None if key is None else self.content.place_of(key)
        if at is None:
            self.clearSelection()
            return
        self.setCurrentIndex(self.content.index(at, max(self.currentIndex().column(), 0)))
        if reveal:
            self.scrollTo(self.content.index(at, 0))

    def _choose(self, index: QModelIndex) -> None:
        self.chosen.emit(self.content.row(index.row()).key, index.column())


class _Content(QAbstractTableModel):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.columns: Sequence[Column] = ()
        self.source = _as_rows((), ())
        self._places: Sequence[int] = ()  # in `source`, of the rows as they are sorted
        self._made: dict[int, Row] = {}
        self.order: tuple[int, bool] | None = None  # the column, and whether it falls
        self.dim = False

    @property
    def rows(self) -> list[Row]:
        return [self.row(at) for at in range(self.rowCount())]

    def row(self, at: int) -> Row:
        if at not in self._made:
            self._made[at] = Row(self.source.keys[self._places[at]], self.source.cells(self._places[at]))
        return self._made[at]

    def place_of(self, key: object) -> int | None:
        keys = self.source.keys
        return self._places.index(keys.index(key)) if key in keys else None

    def replace(self, columns: Sequence[Column], source: Rows) -> None:
        places: Sequence[int] = range(len(source.keys))
        if self.order is not None and self.order[0] < len(columns):
            at, falling = self.order
            places = sorted(places, key=source.ranks(at).__getitem__, reverse=falling)
        reshaped = (len(columns), len(places)) != (len(self.columns), len(self._places))
        if reshaped:
            self.beginResetModel()
        self.columns, self.source, self._places, self._made = columns, source, places, {}
        if reshaped:
            self.endResetModel()
        elif columns:
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(columns) - 1)
            self.dataChanged.emit(self.index(0, 0), self.index(len(places) - 1, len(columns) - 1))

    def title(self, at: int) -> str:
        arrows = {(at, True): " ▾", (at, False): " ▴"}
        return self.columns[at].title + (arrows.get(self.order, "") if self.order else "")

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self._places)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = Role.DisplayRole) -> str | None:
        cell = self.row(index.row()).cells[index.column()]
        if role == Role.ToolTipRole:
            return tip(cell.note or self.columns[index.column()].help, title=cell.text)
        return cell.text if role == Role.DisplayRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.columns):
            return None
        column = self.columns[section]
        if role == Role.TextAlignmentRole:
            return column.alignment
        if role == Role.ToolTipRole:
            return tip(column.help, title=column.title)
        return self.title(section) if role == Role.DisplayRole else None


class _Painter(QStyledItemDelegate):
    """One call for each cell, where Qt's own would ask the model seven questions."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._session, self._content = table.session, table.content

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        theme, content, box = self._session.theme, self._content, option.rect
        cell = content.row(index.row()).cells[index.column()]
        painter.setOpacity(STALE_OPACITY if content.dim else 1.0)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(box, blend(theme.colour("panel"), theme.colour("accent"), 0.2))
        inner = box.adjusted(theme.px(6), 0, -theme.px(6), 0)
        if cell.bar is not None:
            width = round(cell.bar[0] * inner.width())
            painter.fillRect(
                QRect(inner.right() + 3 - width, box.y() + 2, width, box.height() - 4), cell.bar[1]
            )
        painter.setFont(theme.font(12))
        painter.setPen(theme.colour(cell.role))
        text = theme.metrics(12).elidedText(cell.text, Qt.TextElideMode.ElideRight, inner.width() + 4)
        painter.drawText(inner, content.columns[index.column()].alignment | Qt.TextFlag.TextDontClip, text)
        painter.setOpacity(1.0)
