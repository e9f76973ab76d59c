"""The menu bar, and the two pickers' menus."""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QKeySequence, QUndoGroup
from PySide6.QtWidgets import QMenu, QMessageBox

from ...core.formats.designs.chips import chip_presets
from ...core.formats.workloads.loading import workload_presets
from ..canvas.palette import STOCK
from ..state import preferences
from ..widgets.basics import literal, tip
from ..widgets.theme import SCALES

if TYPE_CHECKING:
    from .window import Window

Keys = QKeySequence.StandardKey
_KEYS_HELP = """On the canvas
    Arrows: select a part
    Shift+Up, Shift+Down: move it inward or outward
    + and −: double or halve its size
    Delete: remove it
    Enter: edit it in the inspector
    Escape: the chip's own settings
    Page Up, Page Down: one core more or fewer

Anywhere
    F6: go to the canvas
    Space: play or pause
    Up and Down in a number: step it"""


class Menus(QObject):
    """`file`, `edit`, `view` and `help` are there for others to add to."""

    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        bar = window.menuBar()
        self.file, self.edit, self.view, self.help = map(bar.addMenu, ("&File", "&Edit", "&View", "&Help"))
        self._build_file()
        self._build_edit()
        self._build_view()
        add_action(self.help, "&Keys", self._show_keys, "F1")
        toolbar = window.toolbar
        toolbar.chip_menu.aboutToShow.connect(partial(self._fill_chips, toolbar.chip_menu))
        toolbar.workload_menu.aboutToShow.connect(self._fill_workloads)

    def add_file_menu(self, title: str) -> QMenu:
        """A submenu of File, above Quit."""
        menu = QMenu(title, self.file)
        self.file.insertMenu(self._before_quit, menu)
        return menu

    def _build_file(self) -> None:
        window, menu = self._window, self.file
        opener, saver = window.opener, window.saver
        add_action(menu, "&New chip", opener.new, Keys.New)
        add_action(menu, "&Open…", opener.browse, Keys.Open)
        presets = menu.addMenu("Open a &preset")
        presets.aboutToShow.connect(partial(self._fill_chips, presets))
        self.recent = menu.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._fill_recent)
        menu.addSeparator()
        add_action(menu, "Open a &workload…", opener.browse_workload, "Ctrl+Shift+O")
        add_action(menu, "Open from &Hugging Face…", opener.ask_for_model)
        menu.addSeparator()
        add_action(menu, "&Save", saver.save, Keys.Save)
        add_action(menu, "Save &as…", saver.save_as, "Ctrl+Shift+S")
        add_action(menu, "Save as prese&t…", saver.save_as_preset)
        self._before_quit = menu.addSeparator()
        add_action(menu, "&Quit", window.close, "Ctrl+Q")

    def _build_edit(self) -> None:
        window, menu = self._window, self.edit
        self._stacks = QUndoGroup(self)
        self.undo, self.redo = (
            self._stacks.createUndoAction(self, "&Undo"),
            self._stacks.createRedoAction(self, "&Redo"),
        )
        self.undo.setShortcut(Keys.Undo)
        self.redo.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
        menu.addActions([self.undo, self.redo])
        window.session.document_changed.connect(self._follow_document)
        self._follow_document()
        menu.addSeparator()
        parts = menu.addMenu("&Add a part")
        for stock in STOCK.values():
            add_action(parts, stock.title, partial(window.add_part, stock))
        add_action(menu, "Pin or unpin the &baseline", window.toolbar.toggle_baseline, "Ctrl+B")

    def _build_view(self) -> None:
        window, menu = self._window, self.view
        for number, view in enumerate(window.docks.views, 1):
            add_action(
                menu, view.title, partial(window.docks.show, view.title), f"Ctrl+{number}" * (number < 10)
            )
        menu.addSeparator()
        add_action(menu, "Go to the &canvas", window.canvas.setFocus, "F6")
        add_action(menu, "&Play or pause", window.live.transport.toggle, "Ctrl+Space")
        add_action(menu, "Zoom the plots &in", partial(self._zoom_plots, 0.5), "Ctrl+]")
        add_action(menu, "Zoom the plots &out", partial(self._zoom_plots, 2.0), "Ctrl+[")
        menu.addSeparator()
        add_action(menu, "Light or dark &theme", self._toggle_theme, "Ctrl+T")
        larger = add_action(menu, "&Larger text", partial(self._step_scale, 1))
        larger.setShortcuts([QKeySequence("Ctrl++"), QKeySequence("Ctrl+=")])
        add_action(menu, "&Smaller text", partial(self._step_scale, -1), "Ctrl+-")
        add_action(menu, "&Normal text", partial(window.set_look, scale=1.0), "Ctrl+0")

    def _follow_document(self) -> None:
        stack = self._window.session.document.undo_stack
        self._stacks.addStack(stack)
        self._stacks.setActiveStack(stack)

    def _fill_chips(self, menu: QMenu) -> None:
        menu.clear()
        opener, group = self._window.opener, "preset"
        for preset in chip_presets():
            if preset.group != group:
                group = preset.group
                menu.addSeparator()
            add_action(menu, literal(preset.title), partial(opener.pick_chip, preset))
        if menu is self._window.toolbar.chip_menu:
            menu.addSeparator()
            add_action(menu, "Empty chip", opener.new)
            add_action(menu, "Open a file…", opener.browse)

    def _fill_workloads(self) -> None:
        menu, opener = self._window.toolbar.workload_menu, self._window.opener
        menu.clear()
        menu.setToolTipsVisible(True)
        for workload in sorted(workload_presets().values(), key=lambda workload: workload.title.lower()):
            action = add_action(menu, literal(workload.title), partial(opener.pick_workload, workload))
            action.setToolTip(tip(workload.description))
        menu.addSeparator()
        add_action(menu, "Open a file…", opener.browse_workload)
        add_action(menu, "Open from Hugging Face…", opener.ask_for_model)

    def _fill_recent(self) -> None:
        self.recent.clear()
        for source in preferences.load().recent[: preferences.MOST_RECENT]:
            folder, name = ("", source) if source.startswith("hf:") else os.path.split(source)
            add_action(
                self.recent, literal(f"{name}\t{folder[-50:]}"), partial(self._window.opener.open, source)
            )
        if self.recent.isEmpty():
            self.recent.addAction("Nothing yet").setEnabled(False)

    def _zoom_plots(self, factor: float) -> None:
        live = self._window.live
        live.zoom_at(0.5 if live.transport.position is None else live.transport.position, factor)

    def _toggle_theme(self) -> None:
        self._window.set_look(name="light" if self._window.session.theme.name == "dark" else "dark")

    def _step_scale(self, direction: int) -> None:
        now = self._window.session.theme.scale
        further = [scale for scale in SCALES[::direction] if (scale - now) * direction > 0]
        self._window.set_look(scale=further[0] if further else now)

    def _show_keys(self) -> None:
        box = QMessageBox(QMessageBox.Icon.NoIcon, "Keys", _KEYS_HELP, parent=self._window)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()


def add_action(menu: QMenu, text: str, run: Callable[[], object], keys: Keys | str = "") -> QAction:
    action = menu.addAction(text)
    action.triggered.connect(lambda: run())
    if keys:
        action.setShortcut(QKeySequence(keys))
    return action
