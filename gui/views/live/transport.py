"""The playhead's controls."""

import time

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QSizePolicy, QWidget

from ...theme import Theme
from ...widgets.basics import ElidedLabel, button, row, tip
from ...widgets.inputs import Choice, Slider

_STEPS = 1000
_CROSSING_S = 8.0  # for the playhead to cross the plots
SPANS = {"layer": "One layer", "once": "Each op once", "whole": "Whole run"}


class Transport(QWidget):
    """`position` is a share of the plots' width, or None when the canvas shows means over the run."""

    moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.position: float | None = None
        self.span = Choice(SPANS)
        self.span.setAccessibleName("Stretch of the run")
        self.span.setStyleSheet("QComboBox { padding-top: 1px; padding-bottom: 1px; }")
        self.span.setToolTip(
            tip("Repeated layers are simulated once. Show the main one, every op once, or all.")
        )
        self.play = button("▶", self.toggle, "flat", "Play the run on the canvas (Space)")
        self.play.setAccessibleName("Play")
        self.stop = button("■", self.rewind, "flat", "Show means over the run again")
        self.stop.setAccessibleName("Stop")
        self.caption = ElidedLabel(role="note")
        self.caption.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.slider = Slider()
        self.slider.setMaximum(_STEPS)
        self.slider.setSingleStep(5)
        self.slider.setPageStep(50)
        self.slider.setAccessibleName("Playhead")
        self.slider.valueChanged.connect(self._slid)
        line = row(None, self.caption, self.play, self.stop, self.slider, self.span, spacing=4)
        line.setStretch(1, 100)
        line.setStretch(4, 100)
        self.setLayout(line)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self._timer = QTimer(self, interval=33)
        self._timer.timeout.connect(self._advance)
        self._ticked_at = 0.0
        self.stop.setEnabled(False)

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def retheme(self, theme: Theme) -> None:
        self.slider.setMinimumWidth(theme.px(50))
        self.slider.setMaximumWidth(theme.px(220))
        self.caption.setMaximumWidth(theme.px(240))
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.play.setFixedWidth(theme.px(24))

    def toggle(self) -> None:
        if self.playing:
            self._timer.stop()
        else:
            self._ticked_at = time.monotonic()
            self._timer.start()
        self.seek(self.position or 0.0)

    def rewind(self) -> None:
        self._timer.stop()
        self.seek(None)

    def seek(self, position: float | None) -> None:
        self.position = None if position is None else min(max(position, 0.0), 1.0)
        self.play.setText("❚❚" if self.playing else "▶")
        self.stop.setEnabled(position is not None)
        self.slider.blockSignals(True)
        self.slider.setValue(round((self.position or 0.0) * _STEPS))
        self.slider.blockSignals(False)
        self.moved.emit()

    def _slid(self, value: int) -> None:
        self._timer.stop()
        self.seek(value / _STEPS)

    def _advance(self) -> None:
        before, self._ticked_at = self._ticked_at, time.monotonic()
        self.seek(((self.position or 0.0) + (self._ticked_at - before) / _CROSSING_S) % 1.0)
