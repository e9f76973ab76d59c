"""Small pieces that the whole window is made of. Their `role` picks a look in window.qss."""

import html
from collections.abc import Callable, Mapping
from typing import cast

from PySide6.QtCore import QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QIcon,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSlider,
    QStyle,
    QStyledItemDelegate,
    QVBoxLayout,
    QWidget,
)

_UNDO_KEYS = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)


def tip(*lines: str, title: str = "") -> str:
    """A tooltip that wraps, and in which markup stays text."""
    shown = [html.escape(line).replace("\n", "<br>") for line in lines if line]
    return "<qt>" + "<br>".join(([f"<b>{html.escape(title)}</b>"] if title else []) + shown) + "</qt>"


def literal(text: str) -> str:
    """Text for a button, tab or menu, where a lone & would mark a shortcut."""
    return text.replace("&", "&&")


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """A label in which markup stays text."""
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setWordWrap(wrap)
    widget.setProperty("role", role)
    if wrap:
        widget.setMinimumWidth(1)  # or one long word would widen its panel
    return widget


class ElidedLabel(QLabel):
    """One line of plain text that gives way with an ellipsis."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setText(text)

    def minimumSizeHint(self) -> QSize:
        return QSize(1, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width() + 1)
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


def button(
    text: str, clicked: Callable[[], object] | None = None, role: str = "", hint: str = ""
) -> QPushButton:
    widget = QPushButton(literal(text))
    widget.setProperty("role", role)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys with the canvas
    if hint:
        widget.setToolTip(tip(hint))
    if clicked is not None:
        widget.clicked.connect(lambda: clicked())
    return widget


def frame(role: str = "card") -> QFrame:
    widget = QFrame()
    widget.setProperty("role", role)
    return widget


def row(*items: QWidget | QLayout | None, spacing: int = 6, margins: tuple[int, int] = (0, 0)) -> QBoxLayout:
    """Items side by side. None is a stretch; `margins` are horizontal and vertical."""
    return _fill(QHBoxLayout(), items, spacing, margins)


def column(
    *items: QWidget | QLayout | None, spacing: int = 6, margins: tuple[int, int] = (0, 0)
) -> QBoxLayout:
    return _fill(QVBoxLayout(), items, spacing, margins)


def _fill(
    layout: QBoxLayout, items: tuple[QWidget | QLayout | None, ...], spacing: int, margins: tuple[int, int]
) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins, *margins)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def clear(layout: QLayout) -> None:
    """Deletes all that is in a layout."""
    while (item := layout.takeAt(0)) is not None:
        if (widget := item.widget()) is not None:
            widget.hide()
            widget.deleteLater()
        elif (inner := item.layout()) is not None:
            clear(inner)
            inner.deleteLater()


def scrolled(contents: QWidget) -> QScrollArea:
    """`contents` with a vertical scroll bar when it needs one."""
    area = QScrollArea()
    contents.setObjectName("contents")
    area.setWidget(contents)
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def swatch(colour: QColor) -> QIcon:
    """A rounded square of a part's colour, with room for the text that follows."""
    pixmap = QPixmap(80, 64)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawRoundedRect(0, 0, 64, 64, 16, 16)
    return QIcon(pixmap)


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
