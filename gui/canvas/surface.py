"""A level of the canvas on which parts are edited: it turns the mouse, the keys and drops into edits."""

from functools import partial
from typing import ClassVar

from PySide6.QtCore import QEvent, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QMenu

from ..state.session import Session
from ..widgets.basics import tip
from .editing.editor import Editor
from .editing.gestures import Gesture, MovePart, ResizePart, StepCores
from .editing.places import place_texts, places_for
from .layout import Place
from .level import Level
from .painting import Picture, handle_box, remove_box, stepper_box
from .palette import Stock, stock_in
from .picture import describe

Key = Qt.Key
_LAG_MS = 120
_ARROWS = {Key.Key_Left: (-1, 0), Key.Key_Right: (1, 0), Key.Key_Up: (0, -1), Key.Key_Down: (0, 1)}
_RESIZE_KEYS = {Key.Key_Plus: 2.0, Key.Key_Equal: 2.0, Key.Key_Minus: 0.5}
_CORE_KEYS = {Key.Key_BracketLeft: -1, Key.Key_BracketRight: 1, Key.Key_PageDown: -1, Key.Key_PageUp: 1}


class Surface(Level):
    """A subclass lays the parts out and paints them."""

    handles_on_hover: ClassVar[bool] = True
    inspect_asked = Signal()  # Enter or a double click: the keys should go to the inspector

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.editor = Editor(session, self)
        self.picture = Picture()
        self.offered: tuple[str, tuple[Place, ...]] = "", ()
        self._gesture: Gesture | None = None
        self.setAcceptDrops(True)
        self.setMouseTracking(True)
        self._lag = QTimer(self, singleShot=True, interval=_LAG_MS)
        self._lag.timeout.connect(self.invalidate)
        self._drawn_parts: object = None
        self.follow(session.part_selected, session.playhead_moved, session.document_changed)
        session.design_changed.connect(self._follow_edit)

    def arrange(self) -> None:
        """Sets `picture.layout`, with room for the places that are `offered`."""
        raise NotImplementedError

    def paint_picture(self, painter: QPainter, picture: Picture) -> None:
        raise NotImplementedError

    def describe_point(self, point: QPointF, name: str | None) -> str:
        """The tooltip at a point, which lies on the part `name` or on none."""
        raise NotImplementedError

    def refresh(self) -> None:
        self._lag.stop()
        self._drawn_parts = self._parts()
        describe(self.session, self.picture)
        self._arrange()

    def paint_plain(self, painter: QPainter) -> None:
        picture = Picture(self.picture.layout)
        describe(self.session, picture)
        picture.selected = None
        self.paint_picture(painter, picture)

    def paintEvent(self, event: QPaintEvent) -> None:
        picture = self.picture
        picture.handles = () if picture.layout.places or picture.carried else self._held()
        with QPainter(self) as painter:
            self.paint_picture(painter, picture)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.invalidate()

    def _parts(self) -> object:
        return [[part.name for part in zone] for zone in (self.session.chip.core, self.session.chip.shared)]

    def _follow_edit(self) -> None:
        """While a slider moves, the results repaint the canvas often enough."""
        if self._parts() != self._drawn_parts or self._gesture is not None:
            self.invalidate()
        else:
            self._lag.start()

    def _arrange(self) -> None:
        if self._parts() != self._drawn_parts:  # it was hidden when they changed
            self.refresh()
        self.arrange()
        self.update()

    def _held(self) -> tuple[str, ...]:
        """The parts that show their handles."""
        picture = self.picture
        names = {picture.selected, picture.hovered if self.handles_on_hover else None}
        return tuple(name for name in names if name is not None and name in picture.layout.blocks)

    # Lit places, for a part from the palette or one that is being moved

    def offer(self, kind: str, places: list[Place], colour: QColor, moving: str | None = None) -> None:
        picture = self.picture
        self.offered = kind, tuple(places)
        picture.lifted, picture.place_colour = moving, colour
        picture.place_texts = {place: place_texts(self.session.chip, kind, place, moving) for place in places}
        self._arrange()

    def offer_stock(self, stock: Stock) -> None:
        colour = stock.colour(self.session.theme)
        self.offer(stock.kind, places_for(self.session.chip, stock.kind, stock.zone), colour)

    def aim(self, point: QPointF | None) -> None:
        self.picture.target = None if point is None else self.picture.layout.nearest_place(point)
        self.update()

    def withdraw(self) -> None:
        self.offered = "", ()
        self.picture.lifted = self.picture.target = self.picture.carried = None
        self._arrange()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if (stock := stock_in(event.mimeData())) is not None:
            self.offer_stock(stock)
            event.acceptProposedAction()

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        if (stock := stock_in(event.mimeData())) is not None and (reason := self.editor.refusal(stock)):
            self.picture.carried = event.position(), reason
        self.aim(event.position())
        event.acceptProposedAction()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.picture.carried = None
        self.aim(None)

    def dropEvent(self, event: QDropEvent) -> None:
        stock, place = stock_in(event.mimeData()), self.picture.layout.nearest_place(event.position())
        self.withdraw()
        if stock is not None:
            event.acceptProposedAction()
            self.editor.add(stock, place)
            self.setFocus()

    # The mouse

    def _hit(self, point: QPointF) -> tuple[str, str | None]:
        """What is under the mouse: "remove", "handle", "block", "stepper" or "", and whose it is."""
        theme, layout = self.session.theme, self.picture.layout
        held = self._held()
        for name, box in layout.blocks.items():
            if name in held and remove_box(box, theme).contains(point):
                return "remove", name
            if (name in held or self.handles_on_hover) and handle_box(box, theme).adjusted(
                -3, -3, 3, 3
            ).contains(point):
                return "handle", name
        if (block := layout.block_at(point)) is not None:
            return "block", block
        return "stepper" if layout.die and stepper_box(layout, theme).contains(point) else "", None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        point = event.position()
        what, name = self._hit(point)
        self.session.select_part(name)
        if name is not None and what == "remove":
            self.editor.remove(name)
        elif name is not None:
            self._gesture = (ResizePart if what == "handle" else MovePart)(self, name, point)
        elif what == "stepper":
            box = stepper_box(self.picture.layout, self.session.theme)
            if abs(offset := point.x() - box.center().x()) > box.width() / 5:
                self._gesture = StepCores(self, 1 if offset > 0 else -1)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        what = self._hit(event.position())[0]
        if what == "block":
            self.inspect_asked.emit()
        elif what != "remove":  # or a double click would also remove the part that slid under it
            self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._gesture is not None:
            self._gesture.move(event.position())
            return
        what, name = self._hit(event.position())
        shapes = {"handle": Qt.CursorShape.SizeHorCursor, "": Qt.CursorShape.ArrowCursor}
        self.setCursor(shapes.get(what, Qt.CursorShape.PointingHandCursor))
        self._hover(name)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        gesture, self._gesture = self._gesture, None
        if gesture is not None:
            gesture.finish()

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def _hover(self, name: str | None) -> None:
        if name != self.picture.hovered:
            self.picture.hovered = name
            self.update()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and self._gesture is not None:
            event.accept()  # no undo or open in the middle of a gesture
            return True
        return super().event(event)

    def tip_at(self, point: QPointF) -> str:
        what, name = self._hit(point)
        hints = {
            "remove": "Remove this part (Delete)",
            "handle": "Drag to resize (+ and −)",
            "stepper": "Copies of the core (Page Up and Page Down). Shared parts do not scale with it.",
        }
        if what in hints:
            return tip(hints[what])
        return self.describe_point(point, name)

    # The keys and the menu

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, name = Key(event.key()), self.session.selected_part
        if self._gesture is not None:
            if key == Key.Key_Escape:
                gesture, self._gesture = self._gesture, None
                gesture.cancel()
        elif key in _ARROWS and event.modifiers() & Qt.KeyboardModifier.ShiftModifier and name is not None:
            self.editor.shift(name, sum(_ARROWS[key]))
        elif key in _ARROWS:
            self.session.select_part(self._neighbour(name, *_ARROWS[key]))
        elif key in _CORE_KEYS:
            self.editor.add_cores(_CORE_KEYS[key])
        elif key in (Key.Key_Return, Key.Key_Enter):
            self.inspect_asked.emit()
        elif key == Key.Key_Escape:
            self.session.select_part(None)
        elif key in (Key.Key_Delete, Key.Key_Backspace) and name is not None:
            self.editor.remove(name)
        elif key in _RESIZE_KEYS and name is not None:
            self.editor.resize(name, _RESIZE_KEYS[key])
        else:
            super().keyPressEvent(event)

    def _neighbour(self, name: str | None, across: int, down: int) -> str | None:
        """Left and right go through every block in reading order; up and down go to the nearest row."""
        blocks = self.picture.layout.blocks
        order = sorted(blocks, key=lambda block: (blocks[block].bottom(), blocks[block].left()))
        if name is None:
            return order[0] if order else None
        if across:
            return order[(order.index(name) + across) % len(order)]
        here = blocks[name]
        beyond = [block for block in order if (blocks[block].bottom() - here.bottom()) * down > 1]
        return min(
            beyond,
            key=lambda block: (
                abs(blocks[block].bottom() - here.bottom()),
                abs(blocks[block].left() - here.left()),
            ),
            default=name,
        )

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        name = self._hit(QPointF(event.pos()))[1] if by_mouse else self.session.selected_part
        if name is None or self._gesture is not None:
            return
        self.session.select_part(name)
        editor, menu = self.editor, QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Double the size\t+", partial(editor.resize, name, 2.0))
        menu.addAction("Halve the size\t−", partial(editor.resize, name, 0.5))
        for text, direction in (("Move inward\tShift+Up", -1), ("Move outward\tShift+Down", 1)):
            action = menu.addAction(text, partial(editor.shift, name, direction))
            action.setEnabled(editor.next_place(name, direction) is not None)
        menu.addSeparator()
        menu.addAction("Remove\tDelete", partial(editor.remove, name))
        menu.popup(event.globalPos())
