"""Where values are typed, picked and slid."""

from collections.abc import Mapping
from typing import cast

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QComboBox,
    QLineEdit,
    QSlider,
    QStyle,
    QStyledItemDelegate,
)

from .basics import set_role

_UNDO_KEYS = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)


class Entry(QLineEdit):
    """A typed value. Enter or leaving commits it, and Escape brings back the value shown before."""

    committed = Signal(str)
    stepped = Signal(int)  # the up or down key: 1 or -1

    def __init__(self) -> None:
        super().__init__()
        self._shown = ""
        self.editingFinished.connect(self._commit)

    def show_value(self, text: str) -> None:
        """Leaves alone what the user is typing, unless the value itself has changed."""
        if text != self._shown or not self.isModified():
            self._shown = text
            set_role(self, "")
            if text != self.text():
                self.setText(text)
                self.setCursorPosition(0)

    def event(self, event: QEvent) -> bool:
        # With nothing typed, undo and redo belong to the design.
        overriding = event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent)
        if overriding and not self.isModified() and any(map(cast(QKeyEvent, event).matches, _UNDO_KEYS)):
            return False
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.text() != self._shown:
            self.setModified(False)
            self.show_value(self._shown)
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.stepped.emit(1 if event.key() == Qt.Key.Key_Up else -1)
        else:
            super().keyPressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if event.reason() == Qt.FocusReason.MouseFocusReason:
            QTimer.singleShot(0, self, self.selectAll)  # after the click has placed the cursor

    def _commit(self) -> None:
        if self.isModified():
            self.setModified(False)
            self.committed.emit(self.text())


class Choice(QComboBox):
    """A drop-down list that the wheel does not change, so that it can sit in a panel that scrolls."""

    chosen = Signal(str)

    def __init__(self, titles: Mapping[str, str]) -> None:
        super().__init__()
        for value, title in titles.items():
            self.addItem(title, value)
        self.setMaxVisibleItems(20)
        self.setItemDelegate(QStyledItemDelegate(self))  # the default one ignores the style sheet
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.activated.connect(self._choose)

    def offer(self, titles: Mapping[str, str], value: str = "") -> None:
        """Replaces the list. Without a `value`, what was chosen stays if it is still on offer."""
        value = value or self.currentData()
        if [(self.itemData(at), self.itemText(at)) for at in range(self.count())] != list(titles.items()):
            self.clear()
            for one, title in titles.items():
                self.addItem(title, one)
        self.setCurrentIndex(max(self.findData(value), 0))

    def show_value(self, value: str) -> None:
        self.setCurrentIndex(self.findData(value))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def _choose(self) -> None:
        self.chosen.emit(self.currentData())


class Slider(QSlider):
    """Jumps to where it is pressed, and leaves the wheel to the panel."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setPageStep(4)
        self._pressed_x: float | None = None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(True)
        self._pressed_x = None
        if abs(self._value_at(event) - self.value()) * self.width() > self.height() * self.maximum() / 2:
            self.mouseMoveEvent(event)
        else:  # on the handle: a value between two rungs stays until the mouse really moves
            self._pressed_x = event.position().x()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown() and (
            self._pressed_x is None or abs(event.position().x() - self._pressed_x) > 2
        ):
            self._pressed_x = None
            self.setValue(self._value_at(event))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def _value_at(self, event: QMouseEvent) -> int:
        handle = self.height()
        x = round(event.position().x() - handle / 2)
        return QStyle.sliderValueFromPosition(0, self.maximum(), x, self.width() - handle)
