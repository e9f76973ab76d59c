"""The study's title and notes, which stay open beside the window."""

import contextlib
from dataclasses import replace

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialog, QLineEdit, QPlainTextEdit, QWidget

from ...core.chip.settings import parse_text
from ...core.errors import SandboxError
from ...core.limits import MAX_NAME_LENGTH, MAX_STUDY_NOTES_LENGTH
from ..state.session import Session
from ..widgets.basics import button, column, label, row

_PAUSE_MS = 400


class NotesDialog(QDialog):
    """What is typed reaches the study when typing pauses, as one undo step for each time it is opened."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Notes")
        self._session, self._gesture = session, object()
        self.title, self.text = QLineEdit(maxLength=MAX_NAME_LENGTH), QPlainTextEdit()
        self.title.setAccessibleName("Title")
        self.text.setAccessibleName("Notes")
        self.text.setPlaceholderText(
            "The question, what you found, what remains. The report opens with this."
        )
        self.text.setTabChangesFocus(True)
        self._problem = label(role="bad")
        last = row(self._problem, None, button("Close", self.accept))
        self.setLayout(column(row(label("Title", "muted"), self.title), self.text, last, margins=(10, 10)))
        self.resize(session.theme.px(560), session.theme.px(380))
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._store)
        self.title.textEdited.connect(lambda: self._pause.start())
        self.text.textChanged.connect(self._pause.start)
        self.finished.connect(self._catch_up)
        session.about_to_save.connect(self._catch_up)
        session.study_changed.connect(self._refresh)

    def present(self) -> None:
        self._gesture = object()
        self.show()
        self._refresh()
        self.activateWindow()
        self.text.setFocus()

    def _refresh(self) -> None:
        study = self._session.study
        if not study.title:
            self.hide()
        elif self.isVisible() and not self._pause.isActive():
            if not self.title.hasFocus() or not self.title.isModified():
                self.title.setText(study.title)
            if self.text.toPlainText() != study.notes:
                self.text.blockSignals(True)
                self.text.setPlainText(study.notes)
                self.text.blockSignals(False)

    def _catch_up(self) -> None:
        if self._pause.isActive():
            self._pause.stop()
            self._store()

    def _store(self) -> None:
        document = self._session.own_document
        study, notes = document.study, self.text.toPlainText()
        too_long = len(notes) > MAX_STUDY_NOTES_LENGTH
        self._problem.setText(
            f"Not kept: notes are at most {MAX_STUDY_NOTES_LENGTH:,} characters." * too_long
        )
        title = study.title
        with contextlib.suppress(SandboxError):
            title = parse_text(self.title.text()) or title
        if document.is_study and not too_long:
            edited = replace(study, title=title, notes=notes)
            document.edit_study("edit the notes", edited, self._gesture)
