"""Connects the lessons and the glossary to a window."""

import contextlib
import os
from functools import cached_property, partial

from PySide6.QtCore import QEvent, QObject

from ...core.errors import SandboxError
from ...core.formats.writing import is_shipped
from ...core.teaching.glossary import find_term, glossary
from ...core.teaching.lessons import Lesson, read_lesson
from ...core.teaching.marking.hand_ins import is_hand_in
from ...core.teaching.packs import find_lesson, is_lesson_file, read_pack
from ..state.worker import Worker
from ..widgets.basics import button
from ..widgets.host import Host, add_action
from ..widgets.notices import Actions
from . import progress
from .browser import Browser, Opened, read_sources
from .desk import Desk
from .glossary import Glossary
from .panel import LessonPanel
from .player import Player

_LEVELS = ("chip", "package", "system")
_SLOW_MOTION = ("slow motion", "systolic array", "sms and warps")  # older lessons use the last two


class Classroom(QObject):
    """Its widgets are made when first needed, so that the window opens no later for them."""

    def __init__(self, window: Host) -> None:
        super().__init__(window)
        self._window = window
        self._worker = Worker(self)
        self.button = button(
            "Lessons", self.browse, hint="A two-minute tour, lessons, puzzles and challenges"
        )
        window.add_button(self.button)
        add_action(window.menu["Help"], "&Lessons…", self.browse, "Ctrl+L")
        add_action(window.menu["Help"], "&Glossary…", self.define)
        window.define_asked.connect(self.define)
        window.open_handlers.append(self.open_source)

    @property
    def busy(self) -> bool:
        return self._worker.busy or self.player.busy or self.desk.busy

    @cached_property
    def player(self) -> Player:
        player = Player(self._window.session)
        player.step_changed.connect(self._stage_step)
        self._window.installEventFilter(self)
        return player

    @cached_property
    def panel(self) -> LessonPanel:
        panel = LessonPanel(self.player)
        panel.setParent(self._window)
        panel.hint_button.clicked.connect(self._point)
        panel.show_me.clicked.connect(self._point)
        panel.hand_in_asked.connect(self.desk.hand_in)
        panel.term_asked.connect(lambda word: self.glossary.show_term(find_term(word)))
        panel.finished.connect(self._finish)
        return panel

    @cached_property
    def browser(self) -> Browser:
        browser = Browser(self._window.session, self._window)
        browser.lesson_chosen.connect(self.play)
        browser.file_chosen.connect(self._window.open_asked)
        browser.pack_chosen.connect(self._open_pack)
        browser.hand_in_asked.connect(self.desk.hand_in)
        browser.hand_outs_asked.connect(self.desk.export)
        browser.marking_asked.connect(self.desk.mark)
        return browser

    @cached_property
    def desk(self) -> Desk:
        return Desk(self._window, self.player)

    @cached_property
    def glossary(self) -> Glossary:
        return Glossary(self._window.session, self._window)

    def define(self, kind: str = "") -> None:
        self.glossary.show_term(next((term for term in glossary() if kind and term.part == kind), None))

    def browse(self, wanted: str = "") -> None:
        self.player.save()
        self._worker.submit(read_sources, partial(self._show_browser, wanted), self._failed)

    def offer_tour(self) -> None:
        """To a newcomer, until it is answered."""
        if not progress.has_met_lessons():
            take = partial(self._worker.submit, partial(find_lesson, "tour"), self.play, self._failed)
            actions: Actions = {"Take the tour": take, "Not now": self._withdraw_tour}
            self._window.notices.post("tour", "New here? Two minutes show how it works.", "info", actions)

    def play(self, lesson: Lesson, afresh: bool = False) -> None:
        self._window.cancel_opening_asked.emit()  # or a file still being read would land in the lesson
        self._withdraw_tour()
        self.desk.end_visit()
        self._window.session.inputs.update(map(os.path.realpath, (lesson.path, *lesson.files)))
        self._window.set_side_panel(self.panel)
        self.player.open(lesson, afresh)

    def open_source(self, source: str) -> bool:
        """Opens a lesson, a hand-in or a pack, and leaves all else to the window."""
        path = os.path.abspath(source)
        if is_lesson_file(path):
            self._worker.submit(partial(read_lesson, path), self._play_file, self._failed)
        elif is_hand_in(path):
            self.desk.open_hand_in(path)
        elif os.path.isdir(path) and not os.path.exists(os.path.join(path, "config.json")):
            self._open_pack(path)
        else:
            return False
        return True

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Close:
            self.player.save()
        return False

    def _withdraw_tour(self) -> None:
        self._window.notices.withdraw("tour")
        progress.meet_lessons()

    def _play_file(self, lesson: Lesson) -> None:
        self._window.notices.withdraw("open")
        if not is_shipped(lesson.path):
            progress.remember_source(str(lesson.path))
        self.play(lesson)

    def _open_pack(self, folder: str) -> None:
        def list_it(pack: object) -> None:
            progress.remember_source(os.path.abspath(folder))
            self.browse(os.path.abspath(folder))

        self._worker.submit(partial(read_pack, folder), list_it, self._failed)

    def _show_browser(self, wanted: str, opened: Opened) -> None:
        self.browser.fill(opened, wanted)
        self.browser.show()
        self.browser.raise_()

    def _failed(self, error: Exception) -> None:
        self._window.notices.explain("open", error)

    def _finish(self) -> None:
        self.player.close()
        self.browse()

    def _stage_step(self) -> None:
        window = self._window
        if self.player.lesson is None:
            window.set_side_panel(None)
        wanted = [view.lower() for view in self.player.step.views] if self.player.lesson else []
        tabs = {view.title.lower(): view.title for view in window.docks.views}
        window.slow_motion_asked.emit(False)
        window.level_asked.emit(next((view.title() for view in wanted if view in _LEVELS), "Chip"))
        window.docks.show(next((tabs[view] for view in wanted if view in tabs), window.docks.views[0].title))
        if any(view in _SLOW_MOTION for view in wanted):
            window.slow_motion_asked.emit(True)
        if unknown := [view for view in wanted if view not in (*tabs, *_LEVELS, *_SLOW_MOTION)]:
            window.notices.mention(f"This step asks for a view named {unknown[0]}, and there is none.")

    def _point(self) -> None:
        """Shows the part or the setting that the step is about, if the chip has it."""
        focus, window = self.player.step.focus, self._window
        window.session.select_part(focus.partition(".")[0])
        with contextlib.suppress(SandboxError, KeyError):
            window.session.chip.value(focus)  # raises unless it is a setting
            window.reveal_asked.emit(focus)
