"""The list of lessons: the shipped course, and the packs that teachers hand out."""

import os
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal, SignalInstance
from PySide6.QtWidgets import QDialog, QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem, QWidget

from ...core.errors import SandboxError
from ...core.teaching.lessons import Lesson, read_lesson
from ...core.teaching.packs import Pack, read_pack, shipped_lessons
from ..state.session import Session
from ..widgets import dialogs
from ..widgets.basics import button, column, label, row
from ..widgets.host import add_action
from . import progress

Opened = list[tuple[str, Pack | str]]  # each source's path, and its pack or why it cannot be read


def read_sources() -> Opened:
    """The packs and lessons that were opened before and are still there. Slow, so call it in a worker."""
    opened: Opened = []
    for source in filter(os.path.exists, progress.opened_sources()):
        try:
            alone = not os.path.isdir(source)
            opened.append(
                (
                    source,
                    Pack(Path(source), (read_lesson(source),), (), (), ()) if alone else read_pack(source),
                )
            )
        except SandboxError as error:
            opened.append((source, str(error)))
    return opened


class Browser(QDialog):
    lesson_chosen = Signal(object, bool)  # a lesson, and whether to forget its progress
    file_chosen = Signal(str)  # a chip, a workload or a lesson
    pack_chosen = Signal(str)
    hand_in_asked = Signal(object)  # a lesson
    marking_asked = Signal(object)  # a lesson
    hand_outs_asked = Signal(object)  # lessons

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Lessons")
        self.tree = QTreeWidget()
        self.tree.setColumnCount(3)
        self.tree.setHeaderHidden(True)
        self.tree.setStyleSheet("QTreeView::item { padding: 3px 6px; }")
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.tree.currentItemChanged.connect(self._describe)
        self.tree.itemDoubleClicked.connect(lambda: self._choose(False))
        self._entries: list[tuple[QTreeWidgetItem, Lesson | Path | str]] = []
        self._sources: list[tuple[QTreeWidgetItem, str]] = []
        self.summary = label(role="muted", wrap=True)
        self.summary.setMinimumHeight(session.theme.px(54))
        self.summary.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.start = button("Start", lambda: self._choose(False), "primary")
        self.restart = button("Start over", lambda: self._choose(True), hint="Forget this lesson's progress")
        self.forget = button("Remove from list", self._forget, hint="The files stay where they are")
        self.hand_in = button(
            "Hand in…", partial(self._ask, self.hand_in_asked), hint="Save your work as one file"
        )
        opening, teaching = button("Open", role="picker"), button("Teach", role="picker")
        opening.setMenu(QMenu(opening))
        add_action(opening.menu(), "A lesson…", self._browse_lesson)
        add_action(opening.menu(), "A pack: a folder of lessons, chips and workloads…", self._browse_pack)
        teaching.setMenu(QMenu(teaching))
        self.export = add_action(
            teaching.menu(), "Export a hand-out, without answers…", self._ask_for_hand_outs
        )
        self.mark = add_action(
            teaching.menu(), "Mark a folder of hand-ins…", partial(self._ask, self.marking_asked)
        )
        buttons = row(opening, teaching, None, self.forget, self.hand_in, self.restart, self.start)
        self.start.setDefault(True)
        self.setLayout(column(self.tree, self.summary, buttons, spacing=8, margins=(12, 12)))
        self.resize(session.theme.px(600), min(session.theme.px(640), parent.height() - 40))

    def fill(self, opened: Opened, wanted: str = "") -> None:
        """Selects the first unfinished lesson: of the source `wanted`, or else of any."""
        self.tree.clear()
        self._entries, self._sources = [], []
        for source, pack in opened:
            group = self._group(os.path.basename(source) or source)
            self._sources.append((group, source))
            if isinstance(pack, str):
                self._add(group, pack, "⚠ It cannot be opened")
                continue
            self._add_lessons(group, pack.lessons)
            for kind, paths in (("chip", pack.chips), ("workload", pack.workloads)):
                for path in paths:
                    self._add(group, path, path.relative_to(pack.folder).as_posix(), kind)
            for problem in pack.problems:
                self._add(group, problem, "⚠ A lesson cannot be opened")
        self._add_lessons(self._group("The course"), shipped_lessons())
        self.tree.expandAll()
        groups = [group for group, source in self._sources if source == wanted]
        items = [item for item, _ in self._entries if not groups or item.parent() is groups[0]]
        self.tree.setCurrentItem(next((item for item in items if "✓" not in item.text(2)), items[0]))

    def _group(self, title: str) -> QTreeWidgetItem:
        group = QTreeWidgetItem(self.tree, [title])
        font = group.font(0)
        font.setBold(True)
        group.setFont(0, font)
        return group

    def _add(self, group: QTreeWidgetItem, entry: Lesson | Path | str, *cells: str) -> None:
        self._entries.append((QTreeWidgetItem(group, list(cells)), entry))

    def _add_lessons(self, group: QTreeWidgetItem, lessons: tuple[Lesson, ...]) -> None:
        for lesson in lessons:
            steps = len(lesson.steps)
            done = len(progress.load(lesson).passed & set(range(steps)))
            state = "✓ done" if done == steps else f"{done} of {steps}" if done else ""
            title = lesson.title + " (hand-out)" * lesson.hand_out
            self._add(group, lesson, title, f"{lesson.minutes} min" if lesson.minutes else "", state)

    @property
    def _current(self) -> Lesson | Path | str | None:
        return next((entry for item, entry in self._entries if item is self.tree.currentItem()), None)

    def _describe(self) -> None:
        entry = self._current
        source = next((path for group, path in self._sources if group is self.tree.currentItem()), "")
        begun = isinstance(entry, Lesson) and progress.load(entry) != progress.Progress()
        self.summary.setText(entry.summary if isinstance(entry, Lesson) else str(entry or source))
        self.start.setText("Open" if isinstance(entry, Path) else "Continue" if begun else "Start")
        self.start.setEnabled(isinstance(entry, Lesson | Path))
        self.restart.setVisible(begun)
        self.hand_in.setVisible(begun)
        self.mark.setEnabled(isinstance(entry, Lesson))
        self.export.setEnabled(bool(self._chosen_lessons()))
        self.forget.setVisible(bool(source))

    def _choose(self, afresh: bool) -> None:
        entry = self._current
        if isinstance(entry, Lesson):
            self.accept()
            self.lesson_chosen.emit(entry, afresh)
        elif isinstance(entry, Path):
            self.accept()
            self.file_chosen.emit(str(entry))

    def _chosen_lessons(self) -> list[Lesson]:
        """The selected one, or all under the selected heading."""
        current = self.tree.currentItem()
        entries = (entry for item, entry in self._entries if current is item or current is item.parent())
        return [entry for entry in entries if isinstance(entry, Lesson)]

    def _ask(self, signal: SignalInstance) -> None:
        self.accept()
        signal.emit(self._current)

    def _ask_for_hand_outs(self) -> None:
        self.accept()
        self.hand_outs_asked.emit(self._chosen_lessons())

    def _forget(self) -> None:
        for group, source in self._sources:
            if group is self.tree.currentItem():
                progress.remember_source(source, keep=False)
                group.setHidden(True)
                self.tree.setCurrentItem(self._entries[-1][0])
                return

    def _browse_lesson(self) -> None:
        if path := dialogs.ask_open_path(self, "Open a lesson", "Lessons (*.toml)"):
            self.accept()
            self.file_chosen.emit(path)

    def _browse_pack(self) -> None:
        if folder := dialogs.ask_folder(self, "Open a pack"):
            self.pack_chosen.emit(folder)
