"""One setting's editor, chosen from its description."""

from typing import Any

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from ...core.chip.chip import setting_at
from ...core.errors import SandboxError
from ...core.units import Delay, Rate
from ..state.session import Session
from ..widgets.basics import ElidedLabel, column, label, row, set_role, tip
from ..widgets.inputs import Choice, Entry, Slider
from ..widgets.ladder import ladder, nearest
from ..widgets.values import follows_clock, magnitude, show_magnitude, source_of, with_unit
from ..widgets.wording import choice_title, part_title
from .effects import Idle


class Field(QWidget):
    touched = Signal(str)  # the path, after an edit

    def __init__(self, session: Session, path: str) -> None:
        super().__init__()
        self.session, self.path = session, path
        self.setting = setting = setting_at(session.chip, path)
        self.no_effect = ""
        self.slider: Slider | None = None
        self._rungs: list[float] = []
        self._per_clock = False
        self._gesture: object = None
        self._shown: object = None
        self.input = self._make_input()
        self.input.setAccessibleName(setting.label)
        self.name = ElidedLabel(setting.label, "muted")
        self.tag = label("no effect", "warning")
        self.tag.hide()
        self.error = label(role="bad", wrap=True)
        self.error.hide()
        line = row(self.name, self.tag, self.input, spacing=4)
        line.setStretch(0, 1)
        layout = column(line, spacing=1)
        if setting.slider is not None:
            self.slider = Slider()
            self.slider.setAccessibleName(setting.label)
            self.slider.sliderPressed.connect(self._begin_gesture)
            self.slider.sliderReleased.connect(self._end_gesture)
            self.slider.valueChanged.connect(self._slid)
            layout.addWidget(self.slider)
        layout.addWidget(self.error)
        self.setLayout(layout)

    def refresh(self) -> None:
        session, setting = self.session, self.setting
        value = session.chip.value(self.path)
        number = magnitude(session.chip, session.physical, self.path)
        shown = value, number, session.chip.clock
        if shown == self._shown and self.error.isHidden():
            return  # as for all fields but one, during a drag
        self._shown = shown
        worked_out = show_magnitude(setting.kind, number) if number is not None else ""
        if isinstance(self.input, QCheckBox):
            self.input.setChecked(value)
        elif isinstance(self.input, Choice):
            self.input.show_value(setting.format(value))
        else:
            self.input.show_value("" if value is None else setting.format(value))
            self.input.setPlaceholderText(
                setting.auto_word + (f" · {worked_out}" if worked_out else "") if value is None else ""
            )
        self.error.hide()
        if self.slider is not None and not self.slider.isSliderDown():
            self._place_slider(self.slider, value, number)

    def explanation(self) -> str:
        chip, setting = self.session.chip, self.setting
        value = chip.value(self.path)
        number = magnitude(chip, None, self.path) if follows_clock(value) else None
        return tip(
            setting.help,
            "" if number is None else f"At this clock: {show_magnitude(setting.kind, number)}.",
            f"Clear it for {setting.auto_word}." if setting.auto and value is not None else "",
            "" if setting.kind == "text" else f"Source: {source_of(chip, self.path)}",
            self.no_effect,
            title=f"{setting.label} ({self.path})",
        )

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip:
            self.setToolTip(self.explanation())
        return super().event(event)

    def show_effect(self, idle: Idle | None) -> None:
        self.no_effect = idle.sentence if idle else ""
        self.tag.setVisible(idle is not None)
        if idle is not None:
            self.tag.setText(idle.tag)
            set_role(self.tag, idle.role)

    def commit(self, value: object) -> None:
        try:
            chip = self.session.chip.with_values(
                {self.path: None if value == "" and self.setting.auto else value}
            )
        except SandboxError as error:
            set_role(self.input, "invalid")
            self.error.setText(str(error).removeprefix(f"{self.path}: "))
            self.error.show()
            return
        owner = self.path.rpartition(".")[0]
        text = f"change {part_title(owner)} {self.setting.label.lower()}".replace("  ", " ")
        self.session.document.edit(text, chip, gesture=self._gesture)
        self._show_afresh()
        self.touched.emit(self.path)

    def _make_input(self) -> QCheckBox | Choice | Entry:
        setting, theme = self.setting, self.session.theme
        if setting.kind == "flag":
            box = QCheckBox()
            box.clicked.connect(self._ticked)
            return box
        if setting.choices:
            choice = Choice(
                {one: choice_title(one) for one in (*[setting.auto_word] * setting.auto, *setting.choices)}
            )
            choice.chosen.connect(self.commit)
            choice.setMinimumWidth(theme.px(130))
            return choice
        entry = Entry()
        entry.setAlignment(Qt.AlignmentFlag.AlignRight)
        entry.setFixedWidth(theme.px(170 if setting.kind == "text" else 130))
        entry.committed.connect(self._typed)
        entry.stepped.connect(self._step)
        return entry

    def _place_slider(self, slider: Slider, value: Any, number: float | None) -> None:
        """On-chip rates and delays slide in clocks, so that they go on following the clock."""
        low, high = self.setting.slider or (1, 2)
        if number:
            low, high = min(low, number), max(high, number)
        self._per_clock = follows_clock(value) or (value is None and self.setting.kind == "rate")
        clock = self.session.chip.clock
        unit = 1.0 if not self._per_clock else clock if self.setting.kind == "rate" else 1 / clock
        self._rungs = ladder(self.setting, low / unit, high / unit, binary=self._per_clock)
        slider.blockSignals(True)
        slider.setMaximum(len(self._rungs) - 1)
        unlimited = number is None and self.setting.auto_word == "none"
        slider.setValue(slider.maximum() if unlimited else nearest(self._rungs, (number or 0) / unit))
        slider.blockSignals(False)

    def _slid(self, index: int) -> None:
        rung = self._rungs[index]
        wrap = {"rate": Rate, "delay": Delay}.get(self.setting.kind)
        self.commit(rung if wrap is None else wrap(float(rung), self._per_clock))

    def _step(self, direction: int) -> None:
        if self.slider is not None:
            self.slider.setValue(self.slider.value() + direction)

    def _typed(self, text: str) -> None:
        self.commit(with_unit(text.strip(), self.session.chip, self.session.physical, self.path))

    def _ticked(self) -> None:
        self.commit(not self.session.chip.value(self.path))

    def _begin_gesture(self) -> None:
        self._gesture = object()

    def _end_gesture(self) -> None:
        self._gesture = None
        self._show_afresh()

    def _show_afresh(self) -> None:
        """Even if the value is as it was: the text may have been typed another way."""
        self._shown = None
        self.refresh()
