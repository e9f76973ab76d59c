"""Hardware terms, to search or to reach from a part."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QWidget

from ...core.teaching.glossary import Term, glossary
from ..state.session import Session
from ..widgets.basics import column, label, row


class Glossary(QDialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Glossary")
        self._shown: list[Term] = []
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.textChanged.connect(self._filter)
        self.terms = QListWidget()
        self.terms.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.terms.currentRowChanged.connect(self._describe)
        self.name, self.meaning = label(role="title", wrap=True), label(wrap=True)
        self.meaning.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        sides = row(
            column(self.search, self.terms),
            column(self.name, self.meaning, None),
            spacing=14,
            margins=(12, 12),
        )
        sides.setStretch(0, 2)
        sides.setStretch(1, 3)
        self.setLayout(sides)
        self.resize(session.theme.px(660), session.theme.px(380))
        self._filter("")

    def show_term(self, term: Term | None) -> None:
        self.search.clear()
        self.terms.setCurrentRow(0 if term is None else self._shown.index(term))
        self.show()
        self.raise_()

    def _filter(self, typed: str) -> None:
        word = typed.strip().lower()
        found = [term for term in glossary() if word in f"{term.name} {term.meaning}".lower()]
        self.terms.clear()
        self._shown = sorted(found, key=lambda term: word not in term.name.lower())
        self.terms.addItems([term.name for term in self._shown])
        self.terms.setCurrentRow(0)
        self._describe(self.terms.currentRow())

    def _describe(self, index: int) -> None:
        term = (
            self._shown[index] if 0 <= index < len(self._shown) else Term("", "No entry has that word.", "")
        )
        self.name.setText(term.name)
        self.meaning.setText(term.meaning)
