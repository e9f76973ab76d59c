"""What passes between teacher and class: hand-outs, hand-ins and marks."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from ...core.errors import SandboxError
from ...core.limits import MAX_NAME_LENGTH
from ...core.teaching.lessons import Lesson
from ...core.teaching.marking import hand_ins
from ...core.teaching.packs import Pack, shipped_lessons
from ...core.teaching.setups import Setup
from ...core.units import quote
from ..state.document import Design, Document
from ..state.worker import Worker
from ..widgets import dialogs
from ..widgets.host import Host
from ..widgets.wording import counted
from . import progress
from .browser import read_sources
from .player import Player


class Desk(QObject):
    def __init__(self, window: Host, player: Player) -> None:
        super().__init__(window)
        self._window, self._player = window, player
        self._worker = Worker(self)

    @property
    def busy(self) -> bool:
        return self._worker.busy

    def hand_in(self, lesson: Lesson) -> None:
        window = self._window
        name = dialogs.ask_text(window, "Hand in", "Your name, or your group's names:", progress.student())
        if not (name := "".join(filter(str.isprintable, name))[:MAX_NAME_LENGTH]):
            return
        suggestion = Path(hand_ins.file_name(name, lesson))
        if path := dialogs.ask_save_path(window, "Hand in", "Hand-ins (*.toml)", suggestion):
            try:
                window.session.check_output(path)
                hand_ins.save_hand_in(progress.hand_in(lesson, self._player.progress_in(lesson), name), path)
            except SandboxError as error:
                self._failed(error)
            else:
                window.notices.post("desk", f"Saved. Give your teacher this file: {path}")

    def export(self, lessons: Sequence[Lesson]) -> None:
        from ...core.teaching.marking.hand_outs import export_hand_outs

        def tell(notes: list[str]) -> None:
            done = f"Wrote {counted(len(lessons), 'hand-out')} into {folder}. Give the class that folder."
            self._window.notices.post("desk", "\n".join([done, *notes[:3]]) + "\n…" * bool(notes[3:]))

        if folder := dialogs.ask_folder(self._window, "A folder for the hand-out"):
            self._worker.submit(partial(export_hand_outs, lessons, Path(folder)), tell, self._failed)

    def mark(self, lesson: Lesson) -> None:
        from .leaderboard import Leaderboard  # its reports would slow the window's start

        if folder := dialogs.ask_folder(self._window, "The folder of hand-ins"):
            board = Leaderboard(self._window.session, self._window, lesson, Path(folder))
            board.design_chosen.connect(self.visit)
            board.show()

    def open_hand_in(self, path: str) -> None:
        self._worker.submit(partial(_last_design, path), lambda found: self.visit(*found), self._failed)

    def visit(self, setup: Setup, owner: str) -> None:
        """Shows a student's design, and leaves the user's own untouched."""
        self._player.close()
        self._window.session.set_document(
            Document(Design(setup.chip, setup.workload, setup.steady), scratch=True)
        )
        self._window.notices.post(
            "visit", f"This design is from {owner}.", "info", {"Back to mine": self.end_visit}
        )

    def end_visit(self) -> None:
        if "visit" in self._window.notices.shown:
            self._window.notices.withdraw("visit")
            self._window.session.restore_document()

    def _failed(self, error: Exception) -> None:
        self._window.notices.explain("desk", error)


def _last_design(path: str) -> tuple[Setup, str]:
    hand_in = hand_ins.read_hand_in(path)
    opened = (lesson for _, pack in read_sources() if isinstance(pack, Pack) for lesson in pack.lessons)
    lesson = next((one for one in (*opened, *shipped_lessons()) if one.title == hand_in.lesson), None)
    if lesson is None:
        raise SandboxError(
            f"{os.path.basename(path)} answers {quote(hand_in.lesson)}; open that lesson first"
        )
    for reply in reversed(hand_in.reply):
        if reply.work is not None and reply.step <= len(lesson.steps):
            return reply.work.setup(lesson.steps[reply.step - 1]), hand_in.student
    raise SandboxError(f"{os.path.basename(path)} holds no design: nothing was changed in the lesson")
