"""The Edit, View and Help menus."""

from functools import partial

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QKeySequence, QUndoGroup
from PySide6.QtWidgets import QMessageBox

from ..canvas.stage import Stage
from ..theme import SCALES
from ..views.live.view import LiveView
from ..widgets.host import Host, Keys, add_action
from .toolbar import Toolbar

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
    F2, F3, F4: the chip, its package, the system
    Space: play or pause
    F7: slow motion
    F5: projector mode
    Up and Down in a number: step it"""


class Menus(QObject):
    look_asked = Signal(object, object)  # a theme's name and a text scale; None keeps either

    def __init__(self, window: Host, stage: Stage, live: LiveView, toolbar: Toolbar) -> None:
        super().__init__(window)
        self._window, self._stage, self._live, self._toolbar = window, stage, live, toolbar
        self._build_edit()
        self._build_view()
        add_action(window.menu["Help"], "&Keys", self._show_keys, "F1")

    def toggle_play(self) -> None:
        motion = self._window.session.slow_motion
        motion.toggle() if motion.active else self._live.transport.toggle()

    def _toggle_slow_motion(self) -> None:
        motion = self._window.session.slow_motion
        motion.show(not motion.active)

    def _build_edit(self) -> None:
        window, menu = self._window, self._window.menu["Edit"]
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
        menu.addMenu(self._stage.parts_menu("&Add a part"))
        add_action(menu, "Pin or unpin the &baseline", self._toolbar.toggle_baseline, "Ctrl+B")

    def _build_view(self) -> None:
        window, menu = self._window, self._window.menu["View"]
        for number, view in enumerate(window.docks.views, 1):
            add_action(
                menu, view.title, partial(window.docks.show, view.title), f"Ctrl+{number}" * (number < 10)
            )
        menu.addSeparator()
        add_action(menu, "Go to the &canvas", self._stage.take_keys, "F6")
        for number, title in enumerate(self._stage.levels, 2):
            add_action(menu, f"Canvas: {title}", partial(self._stage.show_level, title), f"F{number}")
        add_action(menu, "&Play or pause\tSpace", self.toggle_play)
        add_action(menu, "Slow &motion", self._toggle_slow_motion, "F7")
        add_action(menu, "Zoom the plots &in", partial(self._zoom_plots, 0.5), "Ctrl+]")
        add_action(menu, "Zoom the plots &out", partial(self._zoom_plots, 2.0), "Ctrl+[")
        menu.addSeparator()
        add_action(menu, "Light or dark &theme", self._toggle_theme, "Ctrl+T")
        larger = add_action(menu, "&Larger text", partial(self._step_scale, 1))
        larger.setShortcuts([QKeySequence("Ctrl++"), QKeySequence("Ctrl+=")])
        add_action(menu, "&Smaller text", partial(self._step_scale, -1), "Ctrl+-")
        add_action(menu, "&Normal text", partial(self.look_asked.emit, None, 1.0), "Ctrl+0")
        self.projector = menu.addAction("P&rojector mode")
        self.projector.setCheckable(True)
        self.projector.setShortcut(QKeySequence("F5"))

    def _follow_document(self) -> None:
        stack = self._window.session.document.undo_stack
        self._stacks.addStack(stack)
        self._stacks.setActiveStack(stack)

    def _zoom_plots(self, factor: float) -> None:
        live = self._live
        live.zoom_at(0.5 if live.transport.position is None else live.transport.position, factor)

    def _toggle_theme(self) -> None:
        self.look_asked.emit("light" if self._window.session.theme.name == "dark" else "dark", None)

    def _step_scale(self, direction: int) -> None:
        now = self._window.session.theme.scale
        further = [scale for scale in SCALES[::direction] if (scale - now) * direction > 0]
        self.look_asked.emit(None, further[0] if further else now)

    def _show_keys(self) -> None:
        box = QMessageBox(QMessageBox.Icon.NoIcon, "Keys", _KEYS_HELP, parent=self._window)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()
