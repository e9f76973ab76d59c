"""The lesson's column: read, predict, change the chip, and read why."""

from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QFrame, QLabel, QPushButton, QSizePolicy, QWidget

from ...core.teaching.checks import Verdict
from ...core.teaching.lessons import Step
from ...core.teaching.ranking import name_changes
from ..theme import SIDE_PANEL_WIDTH
from ..widgets.basics import ElidedLabel, button, clear, column, frame, label, row, scrolled, set_role
from ..widgets.knobs import knob_titles
from ..widgets.wording import in_sentence
from .player import Player


class _ChoiceButton(QPushButton):
    """A button whose text wraps."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.setAccessibleName(text)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.setLayout(column(label(text, wrap=True), margins=(9, 5)))


class LessonPanel(QFrame):
    finished = Signal()  # Next on the last step
    save_asked = Signal()

    def __init__(self, player: Player) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.player = player
        self.choices: list[QPushButton] = []
        self._heading, self._title = ElidedLabel(role="note"), label(role="title", wrap=True)
        self.leave = button("✕", player.close, "flat", "Leave the lesson, and go back to your own design")
        self.leave.setAccessibleName("Leave the lesson")
        self.text, self.question, self.task, self.explanation, self.outcome, self.budget = (
            label(wrap=True) for _ in range(6)
        )
        self.predicted, self.hint = label(role="muted", wrap=True), label(role="muted", wrap=True)
        self.status, self._faults = label(role="note", wrap=True), label(role="warning", wrap=True)
        self.score, self._score_name = label(role="figure"), ElidedLabel(role="muted")
        self._allowed = label(role="note", wrap=True)
        self.question.setStyleSheet("font-weight: bold")
        self._choices = column(spacing=4)
        self._task_box, self._score_box = frame("notice-info"), frame("inset")
        self._task_box.setLayout(column(self.task, self.hint, margins=(8, 6)))
        self.save = button("Save…", self.save_asked.emit, "link", "Save this design, to hand it in")
        self._score_box.setLayout(
            column(
                row(self.score, self._score_name, None, self.save),
                self.budget,
                spacing=0,
                margins=(8, 4),
            )
        )
        contents = QWidget()
        contents.setLayout(
            column(
                self._faults, self.text, self.question, self._choices, self.outcome, self.predicted,
                self._task_box, self.explanation, self._allowed, None, spacing=7, margins=(10, 0),
            )
        )  # fmt: skip
        self.scroll_area = scrolled(contents)
        self.hint_button = button("Hint", player.hint, hint="Say where to look")
        self.show_me = button("Show me", player.show_me, hint="Make the change for me")
        self.reset = button("Reset", player.reset, hint="Begin this step again")
        self.back = button("‹", lambda: player.go_to(player.progress.step - 1), "flat", "The step before")
        self.back.setAccessibleName("The step before")
        self.next = button("Next", self._go_on)
        top = row(self.back, self._heading, self.leave, spacing=2)
        top.setStretch(1, 1)
        buttons = row(self.hint_button, self.show_me, self.reset, None, self.next, spacing=4)
        self.setLayout(
            column(
                column(top, self._title, spacing=0, margins=(10, 0)),
                self.scroll_area,
                column(self._score_box, self.status, buttons, spacing=4, margins=(10, 2)),
                spacing=5,
                margins=(0, 5),
            )
        )
        player.step_changed.connect(self._build_step)
        player.changed.connect(self._refresh)
        player.session.theme_changed.connect(self._refresh)
        self._stage: tuple[bool, ...] = ()

    def _build_step(self) -> None:
        player = self.player
        if player.lesson is None:
            return
        index, step = player.progress.step, player.step
        self._heading.setText(f"{index + 1} of {len(player.lesson.steps)} · {player.lesson.title}")
        _put(self._title, step.title)
        self.back.setVisible(index > 0)
        clear(self._choices)
        self.choices = [_ChoiceButton(text) for text in step.choices]
        for number, choice in enumerate(self.choices):
            choice.clicked.connect(partial(self._predict, number))
            self._choices.addWidget(choice)
        self._stage = ()

    def _predict(self, number: int, checked: bool = False) -> None:
        self.player.predict(number)

    def _go_on(self) -> None:
        player = self.player
        if player.lesson is not None and player.progress.step + 1 < len(player.lesson.steps):
            player.go_to(player.progress.step + 1)
        else:
            self.finished.emit()

    def _refresh(self) -> None:
        player = self.player
        if player.lesson is None:
            return
        step, predicting, passed = player.step, player.predicting, player.passed
        self.setFixedWidth(player.session.theme.px(SIDE_PANEL_WIDTH))
        # The explanation takes the introduction's place, so that it is read without scrolling.
        explaining = passed and bool(step.check or step.choices)
        _put(self._faults, "\n".join(f"For the author: {fault}" for fault in player.faults))
        _put(self.text, "" if explaining and step.explain else player.written(step.text))
        _put(self.question, player.written(step.question) if predicting else "")
        for choice in self.choices:
            choice.setVisible(predicting)
        self._show_prediction()
        _put(self.task, player.written(step.task))
        _put(self.hint, f"Hint: {player.written(step.hint) or step.focus}" if player.hinted else "")
        self._task_box.setVisible(bool(step.task) and not predicting and not passed)
        _put(self.explanation, player.verdict.explanation if passed and player.verdict else "")
        _put(self._allowed, _changeable(step) if step.score else "")
        self._score_box.setVisible(bool(step.score))
        self._show_score(player.verdict)
        self._show_status()
        doing = bool(step.check) and not predicting
        self.hint_button.setEnabled(doing and not passed and bool(step.hint or step.focus))
        self.show_me.setEnabled(doing)
        last = player.progress.step + 1 == len(player.lesson.steps)
        self.next.setText(("Finish" if last else "Next") if passed else "Skip")
        set_role(self.next, "primary" if passed else "flat")
        if (stage := (predicting, passed, player.hinted)) != self._stage:
            self._stage = stage
            QTimer.singleShot(30, self, self._scroll_to_news)

    def _scroll_to_news(self) -> None:
        bar = self.scroll_area.verticalScrollBar()
        acting = self._task_box.isVisible() and (self.hint.isVisible() or self.predicted.isVisible())
        bar.setValue(bar.maximum() if acting else 0)

    def _show_prediction(self) -> None:
        player = self.player
        step, chosen = player.step, player.prediction
        right = chosen == step.answer
        said = "" if chosen is None else f"You predicted: {step.choices[chosen]}"
        _put(self.predicted, "" if player.passed and right else said)
        outcome = "✓ Done" if step.check else ""
        if step.answer is not None:
            outcome = f"{'✓ As you predicted' if right else 'Surprise'}: {step.choices[step.answer]}"
        _put(self.outcome, outcome if player.passed else "")
        colour = player.session.theme.colours["good" if right else "warning"]
        self.outcome.setStyleSheet(f"font-weight: bold; color: {colour}")

    def _show_score(self, verdict: Verdict | None) -> None:
        self.score.setText(verdict.score_text if verdict else "–")
        colour = self.player.session.theme.colours["text" if verdict and verdict.valid else "bad"]
        self.score.setStyleSheet(f"color: {colour}")
        self._score_name.setText(self.player.step.score_name or "score")
        lines = [
            f"{'✓' if limit.met else '✕'} {limit.condition.replace('<=', '≤').replace('mm2', 'mm²')}"
            + ("" if limit.figure in ("true", "false") else f": {limit.figure}")
            for limit in (verdict.budget if verdict else ())
        ]
        self.budget.setText("\n".join(lines))
        set_role(self.budget, "good" if verdict and all(limit.met for limit in verdict.budget) else "bad")

    def _show_status(self) -> None:
        player = self.player
        verdict, text, role = player.verdict, "", "warning"
        if player.session.error is not None:
            text = "This design cannot run yet."
        elif verdict is not None and verdict.forbidden:
            text = f"This step keeps {name_changes(verdict.forbidden)} fixed. Undo that, or Reset."
        elif player.predicting:
            text, role = "Choose an answer to go on.", "note"
        elif verdict is not None and not verdict.valid:
            text = "Over budget, so the score does not count."
        elif verdict is not None and not verdict.passed and player.session.document.undo_stack.canUndo():
            text, role = "Not there yet. Each change is checked as you make it.", "note"
        _put(self.status, text)
        set_role(self.status, role)


def _changeable(step: Step) -> str:
    titles = knob_titles(step.start.chip)
    return f"You may change: {', '.join(in_sentence(titles.get(path, path)) for path in step.may_change)}."


def _put(widget: QLabel, text: str) -> None:
    widget.setText(text)
    widget.setVisible(bool(text))
