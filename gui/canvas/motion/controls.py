"""The buttons that start, pause, step and end slow motion."""

from PySide6.QtWidgets import QWidget

from ....core import units
from ...state.session import Session
from ...widgets.basics import button, row, tip
from ...widgets.inputs import Choice, Slider

_SPEEDS = {"0.25": "¼×", "1": "1×", "4": "4×", "16": "16×"}
_STOPS = 2000


class MotionControls(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, motion = session, session.slow_motion
        hint = "Watch the selected op's simulated steps, or the longest product's (F7)"
        self.start = button("▶ Slow motion", motion.play, "level", hint)
        self.play = button("", motion.toggle, "flat", "Play or pause (Space)")
        self.step = button("Step", motion.step, "flat", "Go to the next load, multiply or store")
        self.slider, self.speed = Slider(), Choice(_SPEEDS)
        self.slider.setMaximum(_STOPS)
        self.slider.valueChanged.connect(self._slid)
        self.speed.chosen.connect(lambda speed: motion.set_speed(float(speed)))
        self.stop = button("✕", motion.stop, "flat", "End slow motion")
        self._running = {
            self.play: "Play or pause",
            self.step: "Step",
            self.slider: "Time in the op",
            self.speed: "Speed",
            self.stop: "End slow motion",
        }
        for widget, name in self._running.items():
            widget.setAccessibleName(name)
        self.setLayout(row(self.start, *self._running, spacing=2))
        for signal in (motion.moved, session.theme_changed):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        motion, px = self._session.slow_motion, self._session.theme.px
        self.start.setVisible(not motion.active)
        for widget in self._running:
            widget.setVisible(motion.active)
        self.play.setText("❚❚" if motion.playing else "▶")
        self.play.setFixedWidth(px(26))
        self.slider.setMaximumWidth(px(90))
        self.speed.show_value(f"{motion.speed:g}")
        self.speed.setToolTip(tip(f"{units.show_count(motion.slowdown)} times slower than the chip."))
        if motion.steps is not None and motion.time_s is not None:
            start_s, end_s = motion.steps.span_s
            self.slider.blockSignals(True)
            self.slider.setValue(round(_STOPS * (motion.time_s - start_s) / (end_s - start_s or 1)))
            self.slider.blockSignals(False)

    def _slid(self, value: int) -> None:
        motion = self._session.slow_motion
        if motion.steps is not None:
            start_s, end_s = motion.steps.span_s
            motion.seek(start_s + (end_s - start_s) * value / _STOPS)
