"""What would help: edits simulated once the design has settled, each one click from being made."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QFrame, QSizePolicy

from ....core import units
from ....core.reports.sections import ADVICE_KINDS
from ....core.studies.diagnosis.advice import Advice, ranked, stream_advice
from ...state.document import Design
from ...state.session import AdviceRule, Session, any_design
from ...widgets.basics import button, column, label, row, tip
from ...widgets.wording import change, titled
from ..feed import FedView
from ..shown import WAITING

_FIRST_CARDS = 3
_NOTHING = "No single edit that was tried gains 1% and still fits."
_WITHHELD = "Make your prediction first."
_NOTHING_ALLOWED = "None of the edits that were tried both helps and is allowed in this step."


class AdviceCard(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.advice: Advice | None = None
        self.setProperty("role", "inset")
        self.text, self.effect = label(role="small", wrap=True), label(role="good", wrap=True)
        self.apply = button("Apply", self._apply, "small", "Make this edit. Undo takes it back.")
        self.apply.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        line = row(self.text, self.apply, spacing=3)
        line.setStretch(0, 1)
        self.setLayout(column(line, self.effect, spacing=0, margins=(6, 3)))

    def show_advice(self, advice: Advice, design: Design) -> None:
        self.advice = advice
        name = titled(advice.edit.label, design.chip)
        changes = {"time": 1 / advice.speedup - 1, "cost": advice.cost_change, "energy": advice.energy_change}
        said = [
            f"{change(1 + by, 1)}\N{NO-BREAK SPACE}{what}" for what, by in changes.items() if abs(by) >= 0.005
        ]
        self.text.setText(name)
        self.effect.setText(", ".join(["makes it fit"] * advice.makes_it_fit + said))
        self.setToolTip(
            tip(
                f"Simulated: {units.show_time(advice.time_s)}, {advice.speedup:.2f}× as fast.",
                f"Cost {advice.cost_change_usd:+,.0f} dollars, area {advice.area_change_mm2:+,.1f} mm², "
                f"energy {advice.energy_change:+.1%}.",
                f"Speed for a dollar: {change(advice.gain_for_cost, 1)}.",
                title=name,
            )
        )

    def _apply(self) -> None:
        if self.advice is not None:
            design, edit = self.session.design, self.advice.edit
            chip, workload = edit.apply(design.chip, design.workload)
            self.session.document.edit(edit.label[:1].lower() + edit.label[1:], chip, workload=workload)


class AdviceList(FedView):
    """The last advice stays, greyed, until the next is whole, so that the panel does not jump."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.cards: list[AdviceCard] = []
        self.found: list[Advice] = []
        self.advised: Design | None = None  # what `found` is about
        self._dealt_from: object = None  # the feed's items
        self._all = False
        self.status, self.nothing = label(role="note"), label(role="note", wrap=True)
        self.status.setToolTip(
            tip("Each edit to the chip, the compiler or the precision is simulated in full.")
        )
        self.more = button("", self._toggle_all, "link")
        self._column = column(spacing=3)
        self.kinds = {kind: label(title, "note") for kind, title in ADVICE_KINDS.items()}
        self.kinds[False].setToolTip(tip("Ranked by the speed that a dollar of chip buys."))
        self.kinds[True].setToolTip(tip("These change what is run, and perhaps its answers."))
        self.heading = label("What would help", "title")
        heading = row(self.heading, None, self.status, self.more, spacing=0)
        self.setLayout(column(heading, self.nothing, self._column, spacing=4))
        self.follow(session.design_changed, session.advice_rule_changed)

    def refresh(self) -> None:
        session, design, rule = self.session, self.session.design, self.session.advice_rule
        runs = session.result_design == design and session.error is None
        if rule is None or session.result is None:
            self.found, self._dealt_from = [], None
            self._deal(design)
        elif runs:
            self.study((design, rule), partial(_allowed_advice, design, rule))
            if not self.feed.busy and self._dealt_from is not self.feed.items:
                self.found, self.advised = ranked(filter(None, self.feed.items)), design
                self._dealt_from = self.feed.items
                self._deal(design)
        current = runs and not self.feed.busy
        self.status.setText(
            "" if session.error or rule is None else "simulated" if current else "simulating…"
        )
        self.status.setVisible(self.heading.isVisibleTo(self))
        nothing = _NOTHING if rule is any_design else _NOTHING_ALLOWED
        waiting = WAITING if session.error else "Simulating…"
        self.nothing.setText(_WITHHELD if rule is None else nothing if current else waiting)
        self.nothing.setVisible(not self.found)
        self.more.setVisible(len(self.found) > _FIRST_CARDS)
        for card in self.cards:
            card.setEnabled(current)

    def _deal(self, design: Design) -> None:
        shown = self.found if self._all else _first(self.found)
        while len(self.cards) < len(shown):
            self.cards.append(AdviceCard(self.session))
            self._column.addWidget(self.cards[-1])
        for at, card in enumerate(self.cards):
            card.setVisible(at < len(shown))
            if at < len(shown):
                card.show_advice(shown[at], design)
        for heading in self.kinds.values():
            self._column.removeWidget(heading)
        for kind, heading in reversed(self.kinds.items()):
            places = [at for at, one in enumerate(shown) if one.edit.changes_model == kind]
            self._column.insertWidget(places[0] if places else -1, heading)
            heading.setVisible(bool(places))
        self.more.setText("Fewer" if self._all else f"{len(self.found) - len(shown)} more")

    def _toggle_all(self) -> None:
        self._all = not self._all
        self._deal(self.advised or self.session.design)
        self.invalidate()


def _allowed_advice(design: Design, allows: AdviceRule) -> Iterator[Advice | None]:
    """An item for every edit that is tried, so that the feed can pause between them."""
    for _, advice in stream_advice(design.chip, design.workload, 0, design.rotate):
        if advice is not None:
            chip, workload = advice.edit.apply(design.chip, design.workload)
            advice = advice if allows(replace(design, chip=chip, workload=workload)) else None
        yield advice


def _first(found: list[Advice]) -> list[Advice]:
    """The best changes to the chip, and the best one to the model."""
    of_model = [one for one in found if one.edit.changes_model]
    of_chip = [one for one in found if not one.edit.changes_model][: _FIRST_CARDS - bool(of_model)]
    return (of_chip + of_model)[:_FIRST_CARDS]
