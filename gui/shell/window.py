"""The window: it lays the panels out around one session and connects them."""

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon, QKeyEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QApplication

from ...core.formats.designs.chips import load_chip
from ...core.formats.workloads.loading import workload_presets
from .. import views
from ..canvas.palette import Palette
from ..canvas.stage import Stage
from ..files.menu import add_file_actions
from ..files.opening import Opener
from ..files.recovery import Recovery
from ..files.saving import Saver
from ..help.menu import Help
from ..inspector.inspector import Inspector
from ..lessons.classroom import Classroom
from ..state import preferences
from ..state.document import Design, Document
from ..state.session import Session
from ..theme import RESOURCES, SCALES, apply_palette, fitting_scale, load_theme, style_sheet
from ..views.live.view import LiveView
from ..widgets.host import Host, add_action
from .arrangement import Arrangement, RightColumn
from .headline import Headline
from .menus import Menus
from .pickers import fill_pickers
from .toolbar import Toolbar

FIRST_CHIP, FIRST_WORKLOAD = "starter", "llama3-8b"


class Window(Host):
    def __init__(self, design: Design | None = None) -> None:
        remembered = preferences.load()
        design = design or Design(load_chip(FIRST_CHIP), workload_presets()[FIRST_WORKLOAD])
        session = Session(Document(design), load_theme(remembered.theme))
        super().__init__(session)
        self._wanted_scale = remembered.scale
        self._apply_theme()
        self.toolbar = Toolbar(session, self.buttons)
        self.parts = Palette(session)
        self.headline = Headline(session)
        self.stage = Stage(session)
        self.canvas = self.stage.chip
        self.inspector = Inspector(session)
        self.panels = [panel(session) for panel in views.PANELS]
        self.inspector.pace = 12  # it hears of each edit twice
        for panel in self.panels:
            panel.pace = 6
        self.live = LiveView(session)
        for view in (self.live, *(tab(session) for tab in views.TABS)):
            self.docks.add(view)
        self.saver = Saver(self, session, self.notices)
        self.opener = Opener(self, session, self.notices, self.saver)
        self.recovery = Recovery(session, self.notices, self.opener, self.saver)
        add_file_actions(self, self.opener, self.saver)
        fill_pickers(self.toolbar, self.opener)
        self.menus = Menus(self, self.stage, self.live, self.toolbar)
        self._shown_before = False
        right = RightColumn(session, self.inspector, self.panels)
        self.arrangement = Arrangement(self, self.toolbar, self.parts, self.headline, self.stage, right)
        self.reveal_asked.connect(right.show_inspector)
        self._connect()
        self.setAcceptDrops(True)
        self.setWindowIcon(QIcon(str(RESOURCES / "icons" / "chipsandbox.svg")))
        self.resize(QSize(*remembered.size).boundedTo(self.screen().availableSize()))
        self._show_title()
        self.stage.take_keys()
        for extend in (*views.EXTENSIONS, Classroom, Help):
            extend(self)
        self.menu["File"].addSeparator()
        add_action(self.menu["File"], "&Quit", self.close, "Ctrl+Q")

    def set_look(self, name: str | None = None, scale: float | None = None) -> None:
        """Text is never larger than the window can hold; it reaches `scale` when the window grows."""
        self._wanted_scale = scale or self._wanted_scale
        if scale is not None:
            self.menus.projector.setChecked(False)
        self._fit_look(name)
        preferences.remember(theme=self.session.theme.name, scale=self._wanted_scale)
        if scale is not None and self.session.theme.scale < scale:
            self.notices.mention("Larger text needs a larger window. View, Projector mode fills the screen.")

    def _project(self, on: bool) -> None:
        full, state = Qt.WindowState.WindowFullScreen, self.windowState()
        self.setWindowState(state | full if on else state & ~full)
        self._fit_look()

    def _fit_look(self, name: str | None = None) -> None:
        now = self.session.theme
        name = name or now.name
        wanted = SCALES[-1] if self.menus.projector.isChecked() else self._wanted_scale
        scale = fitting_scale(wanted, self.width(), self.height(), self.side_panel is not None)
        if (name, scale) != (now.name, now.scale):
            self.session.theme = theme = load_theme(name, scale)
            self._apply_theme()
            self.session.set_theme(theme)
        self.arrangement.fit()

    def _connect(self) -> None:
        self.parts.drag_started.connect(self.stage.offer_stock)
        self.parts.drag_ended.connect(self.stage.withdraw)
        self.parts.add_asked.connect(self.stage.add_part)
        self.stage.inspect_asked.connect(self.inspector.take_keys)
        self.reveal_asked.connect(self.inspector.reveal)
        self.inspector.set_glossary(self.define_asked.emit)
        self.side_panel_changed.connect(self._fit_look)
        self.menus.look_asked.connect(self.set_look)
        self.menus.projector.toggled.connect(self._project)
        self.slow_motion_asked.connect(self.session.slow_motion.show)
        self.session.slow_motion.started.connect(self._stage_slow_motion)
        self.live.transport.moved.connect(self._leave_slow_motion)
        self.level_asked.connect(self.stage.show_level)
        self.drawings |= {title: level.drawing for title, level in self.stage.levels.items()}
        self.stage.refused.connect(self.notices.mention)
        self.session.design_changed.connect(self._show_title)
        self.session.document_changed.connect(self._show_title)

    def _stage_slow_motion(self) -> None:
        self.live.transport.rewind()
        self.docks.show("Pipeline")
        self.stage.show_level("Chip")

    def _leave_slow_motion(self) -> None:
        if self.live.transport.playing:
            self.session.slow_motion.stop()

    def _apply_theme(self) -> None:
        apply_palette(self.session.theme)
        self.setStyleSheet(style_sheet(self.session.theme))

    def _show_title(self) -> None:
        document = self.session.document
        name = document.path.name if document.path else document.title
        self.setWindowTitle(f"{name.replace('[*]', '[*][*]')}[*] – Chip Sandbox")
        self.setWindowModified(document.modified and not document.scratch)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not self._shown_before:
            self._shown_before = True
            self.arrangement.share_height()
            # After the first paint, so that the window is there before numba is imported.
            QTimer.singleShot(30, self, self._begin)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_look()

    def _begin(self) -> None:
        if self.isVisible():
            self.session.start()
            self.recovery.offer()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self.menus.toggle_play()
        elif event.key() == Qt.Key.Key_Escape:
            self.stage.take_keys()
        else:
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]:
            event.acceptProposedAction()
            self.opener.open(*paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        if (focused := QApplication.focusWidget()) is not None:
            focused.clearFocus()  # commits a value that is still being typed
        if not self.saver.may_discard():
            event.ignore()
            return
        self.live.transport.rewind()
        self.session.stop()
        self.opener.cancel()
        self.recovery.close()
        preferences.remember(size=self.normalGeometry().size().toTuple())
        event.accept()
