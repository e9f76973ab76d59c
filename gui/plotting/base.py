"""What every pyqtgraph plot in the window starts from."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt

from ..theme import Theme


class BarePlot(pg.PlotWidget):
    """No frame, menu, buttons or automatic range: its owner gives the range and the ticks."""

    def __init__(self, **options: Any) -> None:
        super().__init__(enableMenu=False, **options)
        self.setFrameShape(self.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.hideButtons()
        self.disableAutoRange()
        for side in ("left", "bottom", "right", "top"):
            self.getAxis(side).enableAutoSIPrefix(False)  # or each new range lays out a hidden label

    def style_axes(self, theme: Theme, right_margin_px: int) -> None:
        self.setBackground(theme.colour("panel"))
        self.plotItem.layout.setContentsMargins(0, theme.px(7), right_margin_px, 0)
        for axis in map(self.getAxis, ("left", "bottom")):
            axis.setPen(pg.mkPen(None))
            axis.setTextPen(theme.colour("muted"))
            axis.setStyle(tickFont=theme.font(10), tickLength=0, textFillLimits=[(0, 2.0)])
        self.getAxis("left").setStyle(hideOverlappingLabels=False)
