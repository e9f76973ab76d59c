"""A step's prediction: its choices or a number to type, and afterwards how it turned out."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QPushButton, QSizePolicy, QWidget

from ...core.errors import SandboxError
from ..widgets.basics import button, clear, column, label, row
from .player import Player
from .prose import Prose


class _ChoiceButton(QPushButton):
    """A button whose text wraps."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.setAccessibleName(text)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.setLayout(column(label(text, wrap=True), margins=(9, 5)))


class Question(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.text = Prose(player)
        self.text.setStyleSheet("font-weight: bold")
        self.choices: list[QPushButton] = []
        self._choices = column(spacing=4)
        self.number = QLineEdit(placeholderText="A number")
        self.number.setAccessibleName("Your prediction")
        self.number.returnPressed.connect(self._estimate)
        self._unit, self.complaint = label(), label(role="warning", wrap=True)
        self._entry, self._asking = QWidget(), QWidget()
        self._entry.setLayout(row(self.number, self._unit, button("Predict", self._estimate)))
        self._asking.setLayout(column(self.text, self._choices, self._entry, self.complaint, spacing=4))
        self.outcome, self.predicted = label(wrap=True), label(role="muted", wrap=True)
        self.setLayout(column(self._asking, self.outcome, self.predicted, spacing=4))
        player.step_changed.connect(self._build)

    def refresh(self) -> None:
        player = self._player
        self._asking.setVisible(player.predicting)
        self.text.put(player.written(player.step.question))
        right, answer = player.outcome or (True, "")
        repeated = player.passed and player.prediction == answer
        verdict = "✓ As you predicted" if repeated else "✓ Close enough" if right else "Surprise"
        self.outcome.setText(f"{verdict}: {answer}" if answer else "✓ Done")
        self.outcome.setVisible(player.passed and bool(answer or player.step.check))
        colour = player.session.theme.colours["good" if right else "warning"]
        self.outcome.setStyleSheet(f"font-weight: bold; color: {colour}")
        self.predicted.setText(f"You predicted: {player.prediction}")
        self.predicted.setVisible(player.prediction is not None and not repeated)

    def _build(self) -> None:
        if self._player.lesson is None:
            return
        step = self._player.step
        clear(self._choices)
        self.choices = [_ChoiceButton(text) for text in step.choices]
        for number, choice in enumerate(self.choices):
            choice.clicked.connect(partial(self._choose, number))
            self._choices.addWidget(choice)
        self._entry.setVisible(step.estimate is not None)
        self._unit.setText(step.estimate.unit if step.estimate else "")
        self.number.clear()
        self.complaint.hide()

    def _choose(self, number: int, checked: bool = False) -> None:
        self._player.predict(number)

    def _estimate(self) -> None:
        if (estimate := self._player.step.estimate) is not None:
            try:
                self._player.estimate(estimate.parse(self.number.text()))
            except SandboxError as error:
                self.complaint.setText(str(error))
            self.complaint.setVisible(self._player.predicting)
