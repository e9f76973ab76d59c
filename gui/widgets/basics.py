"""Small pieces that the whole window is made of. Their `role` picks a look in window.qss."""

import html
from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import (
    QColor,
    QIcon,
    QPainter,
    QPaintEvent,
    QPixmap,
)
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QTabBar,
    QVBoxLayout,
    QWidget,
)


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
        if len(text) > 3 or text == self.text():  # a letter or two would say nothing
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


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def tab_bar(*titles: str) -> QTabBar:
    tabs = QTabBar()
    tabs.setDrawBase(False)
    tabs.setExpanding(False)
    tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    for title in titles:
        tabs.addTab(title)
    return tabs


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
