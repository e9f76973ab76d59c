"""What the mouse can be doing on the canvas between a press and a release."""

from typing import Protocol

from PySide6.QtCore import QPointF, QRect, QRectF, QTimer
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication

from ...state.session import Session
from ...widgets.wording import part_title
from ..layout import Place
from ..painting import Picture
from .editor import Editor
from .places import places_for, present_place
from .sizing import size_text

_PIXELS_TO_DOUBLE = 45


class Ground(Protocol):
    """What a gesture needs of the canvas."""

    session: Session
    editor: Editor
    picture: Picture

    def offer(self, kind: str, places: list[Place], colour: QColor, moving: str | None = None) -> None: ...
    def aim(self, point: QPointF | None) -> None: ...
    def withdraw(self) -> None: ...
    def rect(self) -> QRect: ...
    def update(self) -> None: ...


class Gesture:
    def move(self, point: QPointF) -> None:
        pass

    def finish(self) -> None:
        pass

    def cancel(self) -> None:
        self.finish()


class MovePart(Gesture):
    def __init__(self, canvas: Ground, name: str, start: QPointF) -> None:
        self.canvas, self.name, self.start = canvas, name, start

    def move(self, point: QPointF) -> None:
        canvas, chip, picture = self.canvas, self.canvas.session.chip, self.canvas.picture
        if picture.lifted is None:
            if (point - self.start).manhattanLength() < QApplication.startDragDistance():
                return
            kind, present = chip.part(self.name).kind, present_place(chip, self.name)
            places = [place for place in places_for(chip, kind, moving=self.name) if place != present]
            canvas.offer(kind, places, canvas.session.colour(self.name), self.name)
        title = part_title(self.name)
        picture.carried = point, title if picture.layout.places else f"{title} has no other place"
        at_home = picture.layout.blocks[self.name].contains(point)
        canvas.aim(None if at_home or not canvas.rect().contains(point.toPoint()) else point)

    def finish(self) -> None:
        target = self.canvas.picture.target
        self.canvas.withdraw()
        if target is not None:
            self.canvas.editor.move(self.name, target)

    def cancel(self) -> None:
        self.canvas.withdraw()


class ResizePart(Gesture):
    def __init__(self, canvas: Ground, name: str, start: QPointF) -> None:
        self.canvas, self.name, self.start = canvas, name, start
        self.chip = canvas.session.chip
        self.box = QRectF(canvas.picture.layout.blocks[name])

    def move(self, point: QPointF) -> None:
        canvas, theme = self.canvas, self.canvas.session.theme
        pulled = point.x() - self.start.x()
        canvas.editor.resize(self.name, 2 ** (pulled / theme.px(_PIXELS_TO_DOUBLE)), self.chip, self)
        outline = self.box.adjusted(0, 0, max(pulled, theme.px(60) - self.box.width()), 0)
        canvas.picture.outline = outline, size_text(canvas.session.chip.part(self.name))
        canvas.update()

    def finish(self) -> None:
        self.canvas.picture.outline = None
        self.canvas.update()

    def cancel(self) -> None:
        self.move(self.start)
        self.finish()


class StepCores(Gesture):
    """Holding the minus or plus repeats it."""

    def __init__(self, canvas: Ground, step: int) -> None:
        self.editor, self.step = canvas.editor, step
        self.token = object()  # the undo stack keeps this, and need not keep the timer
        self.timer = QTimer(interval=400)
        self.timer.timeout.connect(self._repeat)
        self.timer.start()
        self.editor.add_cores(step, self.token)

    def finish(self) -> None:
        self.timer.stop()

    def _repeat(self) -> None:
        self.timer.setInterval(60)
        self.editor.add_cores(self.step, self.token)
