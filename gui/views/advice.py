"""What would help: edits simulated once the design has settled, each one click from being made."""

from functools import partial

from PySide6.QtWidgets import QFrame, QSizePolicy

from ...core import units
from ...core.analysis.advice import Advice, ranked, stream_advice
from ..document import Design
from ..session import Session
from ..widgets import button, column, label, row, tip
from ..wording import change
from .feed import FedView
from .shown import rotation, titled

_FIRST_CARDS = 3
_NOTHING = "No single edit that was tried gains 1% and still fits."


class AdviceCard(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.advice: Advice | None = None
        self.setProperty("role", "inset")
        self.text, self.effect = label(wrap=True), label(role="good", wrap=True)
        self.apply = button("Apply", self._apply, "primary", "Make this edit. Undo takes it back.")
        self.apply.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        line = row(column(self.text, self.effect, spacing=0), self.apply, spacing=3, margins=(6, 3))
        line.setStretch(0, 1)
        self.setLayout(line)

    def show_advice(self, advice: Advice, design: Design) -> None:
        self.advice = advice
        name = titled(advice.edit.label, design.chip)
        changes = {"time": 1 / advice.speedup - 1, "area": advice.area_change, "energy": advice.energy_change}
        said = [
            f"{change(1 + by, 1)}\N{NO-BREAK SPACE}{what}" for what, by in changes.items() if abs(by) >= 0.005
        ]
        self.text.setText(name)
        self.effect.setText(", ".join(["makes it fit"] * advice.makes_it_fit + said))
        self.setToolTip(
            tip(
                f"Simulated: {units.show_time(advice.time_s)}, {advice.speedup:.2f}× as fast.",
                f"Area {advice.area_change_mm2:+,.1f} mm², energy {advice.energy_change:+.1%}.",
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
        self._all = False
        self.status, self.nothing = label(role="note"), label(_NOTHING, "note", wrap=True)
        self.status.setToolTip(
            tip("Each edit to the chip, the compiler or the precision is simulated in full.")
        )
        self.more = button("", self._toggle_all, "link")
        self._column = column(spacing=4)
        heading = row(label("What would help", "title"), None, self.status)
        self.setLayout(column(heading, self.nothing, self._column, self.more, spacing=4))
        self.follow(session.design_changed)

    def refresh(self) -> None:
        session, design = self.session, self.session.design
        runs = session.result_design == design and session.error is None
        if runs:
            self.study(design, partial(stream_advice, design.chip, design.workload, 0, rotation(design)))
            if not self.feed.busy and self.advised is not design:
                self.found, self.advised = ranked(one for _, one in self.feed.items if one), design
                self._deal(design)
        current = runs and not self.feed.busy
        self.status.setText("simulated" if current else "" if session.error else "simulating…")
        self.nothing.setVisible(current and not self.found)
        self.more.setVisible(len(self.found) > _FIRST_CARDS)
        for card in self.cards:
            card.setEnabled(current)

    def _deal(self, design: Design) -> None:
        shown = self.found if self._all else _varied(self.found)
        while len(self.cards) < len(shown):
            self.cards.append(AdviceCard(self.session))
            self._column.addWidget(self.cards[-1])
        for at, card in enumerate(self.cards):
            card.setVisible(at < len(shown))
            if at < len(shown):
                card.show_advice(shown[at], design)
        self.more.setText("Fewer" if self._all else f"{len(self.found) - len(shown)} more")

    def _toggle_all(self) -> None:
        self._all = not self._all
        self._deal(self.advised or self.session.design)
        self.invalidate()


def _varied(found: list[Advice]) -> list[Advice]:
    """The best of each kind of edit, in rank order, or narrower data types would fill the first cards."""
    firsts = {one.edit.group: at for at, one in reversed(list(enumerate(found)))}.values()
    chosen = sorted(range(len(found)), key=lambda at: at not in firsts)[:_FIRST_CARDS]
    return [found[at] for at in sorted(chosen)]
