"""Marks a folder of hand-ins, and shows the class's places."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QProgressBar, QWidget

from ...core.errors import SandboxError
from ...core.formats.inputs import check_output
from ...core.teaching.lessons import Lesson
from ...core.teaching.marking.marks import leaderboard, save_marks
from ...core.teaching.marking.ranking import Entry, rank
from ..plotting.table import Cell, Column, Row, Table
from ..state.session import Session
from ..state.worker import Worker
from ..widgets import dialogs
from ..widgets.basics import button, column, label, row, set_role
from ..widgets.wording import counted

_COLOURS = {"pass": "good", "fail": "bad"}


class Leaderboard(QDialog):
    design_chosen = Signal(object, str)  # a setup, and whose it is

    def __init__(self, session: Session, parent: QWidget, lesson: Lesson, folder: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle("Marks")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._lesson, self._folder = lesson, folder
        self.entries: list[Entry] = []
        self._chosen: Entry | None = None
        self.worker = Worker(self)
        self.finished.connect(self.worker.cancel)
        self.table = Table(session)
        self.table.chosen.connect(self._choose)
        self.table.doubleClicked.connect(self._open)
        self.summary, self.detail = label(role="muted", wrap=True), label(wrap=True)
        self._progress = QProgressBar(maximum=100, textVisible=False)
        self.worker.progressed.connect(self._show_progress)
        self.again = button("Mark again", self.mark, hint="Read the folder again, for late arrivals")
        self.open_design = button("Open the design", self._open, hint="Your own comes back afterwards")
        self.export = button(
            "Export…", self._export, "primary", "As CSV, or as HTML or JSON by the file's ending"
        )
        buttons = row(self.again, self.open_design, None, self.export)
        rows = (label(lesson.title, "title"), self.summary, self._progress, self.table, self.detail, buttons)
        self.setLayout(column(*rows, spacing=8, margins=(12, 12)))
        self.resize(round(0.85 * parent.width()), round(0.7 * parent.height()))
        self.mark()

    def mark(self) -> None:
        self._say(f"Simulating the files in {self._folder}…")
        self._progress.show()
        self._choose(None)
        self.export.setEnabled(False)
        self.worker.submit(
            partial(rank, self._lesson, self._folder, self.worker.report), self._show, self._failed
        )

    def _show_progress(self, share: float) -> None:
        self._progress.setValue(round(100 * share))

    def _show(self, entries: list[Entry]) -> None:
        self.entries = entries
        self._progress.hide()
        self.export.setEnabled(True)
        passed, twins = sum(one.passed for one in entries), sum(bool(one.same_as) for one in entries)
        alike = f" {twins} share their design with another." * bool(twins)
        self._say(f"{passed} of {counted(len(entries), 'file')} passed.{alike}")
        board = leaderboard(self._lesson, entries)
        columns = [Column(title.removeprefix(">"), numeric=title.startswith(">")) for title in board.columns]
        rows = [
            Row(index, [_cell(title, text) for title, text in zip(board.columns, texts, strict=True)])
            for index, texts in enumerate(board.rows)
        ]
        self.table.set(columns, rows)

    def _failed(self, error: Exception) -> None:
        if not isinstance(error, SandboxError):
            raise error
        self._progress.hide()
        self._say(str(error), "bad")

    def _say(self, text: str, role: str = "muted") -> None:
        self.summary.setText(text)
        set_role(self.summary, role)

    def _choose(self, index: int | None, column: int = 0) -> None:
        self._chosen = entry = None if index is None else self.entries[index]
        self.open_design.setEnabled(entry is not None and entry.setup is not None)
        self.detail.setText(
            self._detail(entry) if entry else "Select a row for its predictions and its design."
        )

    def _detail(self, entry: Entry) -> str:
        lines = [f"{entry.file}: {entry.rejection}" if entry.rejection else entry.file]
        if not entry.rejection and (missed := [str(at) for at, done in entry.tasks.items() if not done]):
            lines[0] += f": the goal is not reached in step {', '.join(missed)}"
        for number, one in list(entry.predictions.items())[:6]:
            estimate = self._lesson.steps[number - 1].estimate
            said = (
                estimate.show(one.said) if estimate and not isinstance(one.said, str) else str(one.said)[:100]
            )
            lines.append(f"{'·' if one.right is None else '✓' if one.right else '✕'} Step {number}: {said}")
        return "\n".join(lines)

    def _open(self) -> None:
        if self._chosen is not None and self._chosen.setup is not None:
            self.design_chosen.emit(self._chosen.setup, self._chosen.student or self._chosen.file)

    def _export(self) -> None:
        suggestion = self._folder.parent / f"{self._lesson.name}-marks.csv"
        if path := dialogs.ask_save_path(self, "Export the marks", "Marks (*.csv *.html *.json)", suggestion):
            try:
                check_output(path, [*self._lesson.files, *(self._folder / one.file for one in self.entries)])
                save_marks(self._lesson, self.entries, Path(path))
            except SandboxError as error:
                self._failed(error)
            else:
                self._say(f"Saved {path}.")


def _cell(title: str, text: str) -> Cell:
    role = {"Result": _COLOURS.get(text, "text"), "Same as": "warning"}.get(title, "text")
    return Cell(text, role=role, note=text)
