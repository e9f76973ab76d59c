"""The panel under the inspector: why the run is not at peak, and what would help."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from ....core import units
from ....core.studies.diagnosis.explain import Cause, explain
from ....core.units import show_share
from ...plotting.bars import Bar, BarList
from ...state.session import Session
from ...widgets.basics import button, column, frame, label, literal, row, scrolled, tab_bar, tip
from ...widgets.view import View
from ...widgets.wording import titled
from ..shown import WAITING, cause_colour, shown_run
from .advice import AdviceList

_ROOMY_PX = 290  # in a shorter panel, the advice is a page of its own
_MOST_BARS = 5
_REST = "rest"
_HIDDEN = "In this step the diagnosis is yours to make. Look at the chip, its settings and the plots."


class WhyPanel(View):
    title = "Why not peak"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._causes: dict[str, Cause] = {}
        self._clicked: str | None = None
        self._unfolded = False
        self.scope = button("", lambda: session.select_op(None), "link", "Go back to the whole run")
        self.sentence = label(role="note", wrap=True)
        self.waterfall = BarList(session, least_row_px=16)
        self.waterfall.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.waterfall.clicked.connect(self._mark)
        self.advice = AdviceList(session)
        self.findings = frame("")
        self._heading = label("Why not peak?", "title")
        self.tabs = tab_bar("Why not peak?", "What would help")
        session.advice_rule_changed.connect(self.show_findings)  # lessons speak of them
        self.tabs.currentChanged.connect(self.invalidate)
        self.findings.setLayout(
            column(row(self._heading, None, self.scope), self.sentence, self.waterfall, spacing=2)
        )
        contents = frame("")
        contents.setLayout(column(self.findings, self.advice, None, spacing=5, margins=(9, 2)))
        card = frame()
        card.setLayout(column(self.tabs, scrolled(contents), spacing=2, margins=(1, 4)))
        self.setLayout(column(card))
        self.follow(session.op_selected, session.part_selected)

    def refresh(self) -> None:
        session, run, at = self.session, shown_run(self.session), self.session.selected_op_index
        self._turn_pages()
        self.scope.setVisible(at is not None)
        if run is None or session.diagnosis_hidden:
            self.sentence.setText(WAITING if run is None else _HIDDEN)
            self.waterfall.set([])
            return
        if at is not None:
            metrics, name = session.theme.metrics(), run.result.ops[at].name
            name = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, session.theme.px(110))
            self.scope.setText(literal(f"{name}  ✕"))
        found = explain(run.chip, run.result if at is None else run.result.ops[at])
        self.sentence.setText(titled(found.sentence, run.chip))
        self.sentence.setEnabled(not session.stale)
        causes = [found.useful, *found.causes]
        most = _MOST_BARS + self.tabs.isVisibleTo(self)
        if len(causes) > most and not self._unfolded:
            causes[most - 1 :] = [_summed(causes[most - 1 :])]
        self._causes = {cause.key: cause for cause in causes}
        bars, start = [], 0.0
        for cause in causes:
            name = titled(cause.label, run.chip)
            hint = tip(titled(cause.explanation, run.chip), title=f"{name}: {units.show_time(cause.time_s)}")
            colour, figures = cause_colour(session, cause), (show_share(cause.share),)
            bars.append(Bar(name, start, start + cause.share, colour, figures, hint, cause.key))
            start += cause.share
        marked = self._causes.get(self._clicked or "")
        self.waterfall.set(bars, self._clicked if marked and marked.part == session.selected_part else None)

    def show_findings(self) -> None:
        self.tabs.setCurrentIndex(0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.invalidate()

    def _turn_pages(self) -> None:
        paged, page = self.height() < self.session.theme.px(_ROOMY_PX), self.tabs.currentIndex()
        self.tabs.setVisible(paged)
        for heading in (self._heading, self.advice.heading):
            heading.setVisible(not paged)
        self.findings.setVisible(not paged or page == 0)
        self.advice.setVisible(not paged or page == 1)

    def _mark(self, key: str) -> None:
        if key == _REST:
            self._unfolded = True
        else:
            self._clicked = key
            self.session.select_part(self._causes[key].part)  # with no part, the chip's own settings
        self.invalidate()


def _summed(causes: list[Cause]) -> Cause:
    lines = [f"{cause.label}: {show_share(cause.share)}" for cause in causes]
    time_s, share = sum(cause.time_s for cause in causes), sum(cause.share for cause in causes)
    return Cause(
        _REST, f"{len(causes)} more…", "\n".join([*lines, "Click to list them."]), None, time_s, share
    )
