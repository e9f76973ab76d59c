"""What the canvas's zoom levels have in common."""

from typing import ClassVar

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QPainter
from PySide6.QtWidgets import QToolTip

from ..state.session import Session
from ..widgets.host import Picture
from ..widgets.view import View


class Level(View):
    """A view that paints itself. Its `caption` and `controls` stand in the bar above it."""

    hint: ClassVar[str] = ""
    pace = 5
    captioned = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.caption = ""
        self.setAccessibleName(self.title)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def paint_plain(self, painter: QPainter) -> None:
        """Paints without selection or handles, at the widget's size."""
        raise NotImplementedError

    def tip_at(self, point: QPointF) -> str:
        raise NotImplementedError

    def set_caption(self, caption: str) -> None:
        if caption != self.caption:
            self.caption = caption
            self.captioned.emit()

    def drawing(self) -> Picture:
        if not self.isVisible():  # it has no size of its own yet
            self.resize(self.session.theme.px(960), self.session.theme.px(440))
            self.invalidate()
        self.catch_up()
        return Picture(self.size(), self.session.theme.colour("well"), self.paint_plain)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), self.tip_at(QPointF(event.pos())), self)
            return True
        return super().event(event)
