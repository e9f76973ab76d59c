"""Messages above the canvas. None of them blocks the window."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from ...core.errors import SandboxError
from ..state.session import Session
from .basics import button, clear, column, label, row, set_role
from .crash_report import show_report
from .wording import titled

Level = Literal["info", "warning", "bad"]
Actions = Mapping[str, Callable[[], object]]
_LONGEST_TEXT = 1500
_BRIEF_MS = 5000
_COMPILING = " The first start compiles it, which takes a while; edit meanwhile."  # installers come compiled


class Notice(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.progress = QProgressBar(maximum=0, textVisible=False)
        self.progress.setFixedWidth(140)
        self.progress.hide()
        self.choices: Actions = {}
        self.buttons = row()
        self.expiry = QTimer(self, singleShot=True, interval=_BRIEF_MS)
        line = row(self.text, self.progress, self.buttons, margins=(9, 3))
        line.setStretch(0, 1)
        self.setLayout(line)

    def choose(self, title: str) -> None:
        self.choices[title]()


class Notices(QWidget):
    """Each message has a key; posting under the same key replaces it."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.shown: dict[str, Notice] = {}
        self._all_warnings = False
        self._column = column(spacing=4)
        self.setLayout(self._column)
        self.hide()
        session.result_changed.connect(self._show_outcome)

    def post(self, key: str, text: str, level: Level = "info", actions: Actions | None = None) -> Notice:
        """`actions` are buttons. Without them, the message gets one that closes it."""
        actions = {"✕": partial(self.withdraw, key)} if actions is None else actions
        if key not in self.shown:
            self.shown[key] = Notice()
            self.shown[key].expiry.timeout.connect(partial(self.withdraw, key))
            self._column.addWidget(self.shown[key])
        notice = self.shown[key]
        notice.expiry.stop()
        notice.progress.hide()
        set_role(notice, f"notice-{level}")
        text = text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"
        notice.text.setText(text if level == "info" else f"⚠  {text}")
        if list(actions) != list(notice.choices):
            clear(notice.buttons)
            for title in actions:
                notice.buttons.addWidget(button(title, partial(notice.choose, title), "link"))
        notice.choices = actions
        self.show()
        return notice

    def mention(self, text: str, level: Level = "info") -> None:
        """A message that goes away by itself."""
        self.post("brief", text, level).expiry.start()

    def withdraw(self, key: str) -> None:
        if (notice := self.shown.pop(key, None)) is not None:
            notice.hide()
            notice.deleteLater()
            self.setVisible(bool(self.shown))

    def explain(self, key: str, error: Exception) -> None:
        """Tells why something failed: in the error's own words, or as a bug if it has none for users."""
        if isinstance(error, SandboxError):
            self.post(key, str(error), "bad")
        else:
            self.report(error)

    def report(self, error: BaseException) -> None:
        """Tells of an error that is a bug, and offers its details to copy."""
        actions = {"Show report": partial(self._show_report, error), "✕": partial(self.withdraw, "bug")}
        self.post("bug", "Something went wrong in Chip Sandbox. Your design is unharmed.", "bad", actions)

    def _show_report(self, error: BaseException) -> None:
        show_report(self, error, self.session.design)

    def _toggle_warnings(self) -> None:
        self._all_warnings = not self._all_warnings
        self._show_outcome()

    def _show_outcome(self) -> None:
        session, error = self.session, self.session.error
        warnings = [titled(one, session.chip) for one in session.result.warnings] if session.result else []
        if session.baseline_error is not None:
            warnings.append(f"The baseline cannot run this workload: {session.baseline_error}")
        if isinstance(error, SandboxError):
            undo = {"Undo": session.document.undo_stack.undo} if session.document.undo_stack.canUndo() else {}
            self.post(
                "outcome",
                f"This cannot run yet. {_as_sentence(titled(str(error), session.chip))}",
                "bad",
                undo,
            )
        elif error is not None:
            text = (
                "The simulator failed on this design. That is a bug in Chip Sandbox; the design is unharmed."
            )
            self.post("outcome", text, "bad", {"Show report": partial(self._show_report, error)})
        elif session.stale and session.result is None:
            text = "Starting the simulator." + _COMPILING * (not getattr(sys, "frozen", False))
            self.post("outcome", text, "info", {}).progress.show()
        elif warnings:
            more = "Less" if self._all_warnings else f"{len(warnings) - 1} more"
            text = "\n⚠  ".join(warnings if self._all_warnings else warnings[:1])
            self.post("outcome", text, "warning", {more: self._toggle_warnings} if len(warnings) > 1 else {})
        else:
            self.withdraw("outcome")


def _as_sentence(text: str) -> str:
    """A path or a data type that opens it keeps its spelling."""
    opening = text[:1].upper() if text.partition(" ")[0].isalpha() else text[:1]
    return f"{opening}{text[1:].rstrip('.')}."
