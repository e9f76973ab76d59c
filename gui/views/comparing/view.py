"""The Compare tab, which holds the baseline's page and the table of chips."""

from PySide6.QtWidgets import QStackedLayout, QWidget

from ...state.session import Session
from ...widgets.basics import row
from ...widgets.inputs import Choice
from ...widgets.view import View
from .baseline import BaselinePage
from .matrix import MatrixPage


class CompareView(View):
    title = "Compare"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.baseline, self.matrix = BaselinePage(session), MatrixPage(session)
        self.page = Choice({"baseline": "Against baseline", "matrix": "Chips by workloads"})
        self.page.setAccessibleName("What to compare")
        self.page.chosen.connect(self.turn_to)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.baseline)
        self._pages.addWidget(self.matrix)
        self.controls = QWidget()
        self.controls.setLayout(row(self.baseline.by, self.matrix.options, self.page))
        self.turn_to("baseline")

    def turn_to(self, page: str) -> None:
        self.page.show_value(page)
        self._pages.setCurrentIndex(self.page.currentIndex())
        self.baseline.by.setVisible(page == "baseline")
        self.matrix.options.setVisible(page == "matrix")
