"""The lesson's column: read, predict, change the chip, and read why."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFrame, QLabel, QWidget

from ...core.formats.writing import is_shipped
from ...core.teaching.changes import name_changes
from ...core.teaching.checks import Verdict
from ...core.teaching.lessons import Step
from ..theme import SIDE_PANEL_WIDTH
from ..widgets.basics import ElidedLabel, button, column, frame, label, row, scrolled, set_role
from ..widgets.knobs import knob_titles
from ..widgets.wording import in_sentence
from .player import Player
from .prose import Prose
from .question import Question


class LessonPanel(QFrame):
    finished = Signal()  # Next on the last step
    hand_in_asked = Signal(object)  # the lesson
    term_asked = Signal(str)  # a word of the glossary

    def __init__(self, player: Player) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.player = player
        self._heading, self._title = ElidedLabel(role="note"), label(role="title", wrap=True)
        self.leave = button("✕", player.close, "flat", "Leave the lesson, and go back to your own design")
        self.leave.setAccessibleName("Leave the lesson")
        self.text, self.task, self.explanation = Prose(player), Prose(player), Prose(player)
        self.hint, self.question, self.budget = Prose(player, "muted"), Question(player), label(wrap=True)
        self.status, self._faults = label(role="note", wrap=True), label(role="warning", wrap=True)
        self.score, self._score_name = label(role="figure"), ElidedLabel(role="muted")
        self._allowed = label(role="note", wrap=True)
        self._task_box, self._score_box = frame("notice-info"), frame("inset")
        self._task_box.setLayout(column(self.task, self.hint, margins=(8, 6)))
        self.hand_in = button(
            "Hand in…", self._hand_in, "link", "Save your design and predictions as one file"
        )
        self._score_box.setLayout(
            column(
                row(self.score, self._score_name, None),
                self.budget,
                spacing=0,
                margins=(8, 4),
            )
        )
        contents = QWidget()
        contents.setLayout(
            column(
                self._faults, self.text, self.question,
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
        status = row(self.status, self.hand_in)
        status.setStretch(0, 1)
        self.setLayout(
            column(
                column(top, self._title, spacing=0, margins=(10, 0)),
                self.scroll_area,
                column(self._score_box, status, buttons, spacing=4, margins=(10, 2)),
                spacing=5,
                margins=(0, 5),
            )
        )
        for prose in self.findChildren(Prose):
            prose.term_asked.connect(self.term_asked)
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
        self._stage = ()

    def _hand_in(self) -> None:
        self.hand_in_asked.emit(self.player.lesson)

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
        explaining = passed and bool(step.check or step.question)
        _put(self._faults, "\n".join(f"For the author: {fault}" for fault in player.faults))
        self.text.put("" if explaining and step.explain else player.written(step.text))
        self.question.refresh()
        self.task.put(player.written(step.task))
        self.hint.put(f"Hint:\n{player.written(step.hint) or step.focus}" if player.hinted else "")
        self._task_box.setVisible(bool(step.task) and not predicting and not (passed and step.explain))
        self.explanation.put(player.verdict.explanation if passed and player.verdict else "")
        _put(self._allowed, _changeable(step) if step.score else "")
        self._score_box.setVisible(bool(step.score))
        self._show_score(player.verdict)
        self._show_status()
        doing = bool(step.check) and not predicting
        self.hint_button.setEnabled(doing and not passed and bool(step.hint or step.focus))
        self.show_me.setEnabled(doing)
        self.show_me.setVisible(step.show_me)
        last = player.progress.step + 1 == len(player.lesson.steps)
        self.hand_in.setVisible(bool(step.score) or (last and not is_shipped(player.lesson.path)))
        self.next.setText(("Finish" if last else "Next") if passed else "Skip")
        set_role(self.next, "primary" if passed else "flat")
        if (stage := (predicting, passed, player.hinted)) != self._stage:
            self._stage = stage
            QTimer.singleShot(30, self, self._scroll_to_news)

    def _scroll_to_news(self) -> None:
        bar = self.scroll_area.verticalScrollBar()
        acting = self._task_box.isVisible() and (self.hint.isVisible() or self.question.predicted.isVisible())
        bar.setValue(bar.maximum() if acting else 0)

    def _show_score(self, verdict: Verdict | None) -> None:
        self.score.setText(verdict.score_text if verdict and verdict.score is not None else "–")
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
            text, role = "Predict, to go on.", "note"
        elif verdict is not None and not verdict.valid:
            within = all(limit.met or limit.reason for limit in verdict.budget)
            text = f"{'It cannot be built' if within else 'Over budget'}, so the score does not count."
        elif verdict is not None and not verdict.passed and player.session.document.undo_stack.canUndo():
            text, role = "Not there yet. Each change is checked as you make it.", "note"
        self.status.setText(text)
        set_role(self.status, role)


def _changeable(step: Step) -> str:
    titles = knob_titles(step.start.chip)
    return f"You may change: {', '.join(in_sentence(titles.get(path, path)) for path in step.may_change)}."


def _put(widget: QLabel, text: str) -> None:
    widget.setText(text)
    widget.setVisible(bool(text))
