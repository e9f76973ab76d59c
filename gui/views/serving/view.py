"""Each design's dollars a token against each user's speed, and the cheapest deployment at a target."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent

from ....core import units
from ....core.formats.workloads.loading import workload_presets
from ....core.reports.drawings.scales import Scale
from ....core.serving.served import Served
from ....core.studies.study.model import Study
from ....core.studies.study.offers import Offer, frontier_window, is_servable, verdict
from ...plotting.chart import ZOOM_HELP, Chart
from ...plotting.legend import Entry
from ...plotting.marks import Dots, Handle, Line, Mark
from ...plotting.table import Row, Table
from ...state.session import Session
from ...theme import STALE_OPACITY, faded
from ...widgets.basics import button, column, holder, label, row, tip
from ..feed import FedView
from ..shown import invitation
from .conditions import Conditions, TargetEntry, change_target
from .offers import Offers
from .words import COLUMNS, DOLLARS, SPEED, as_sentence, cells, describe_point, lines, nearest

_WIDE_PX = 1100  # in a narrower view, the table needs the larger half
_EXAMPLE = "llama3-70b"
_INVITATION = "Serving prices the tokens of a language model, and this workload is not one."
_OPEN_HELP = "Make one of its decode steps the workload, and show its chips."


class ServingView(FedView):
    title = "Serving"
    opened = Signal()  # a deployment, which is now the workload
    search_asked = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.offers = Offers(self.feed)
        self.picked: tuple[int, Served] | None = None  # a design's place, and a point of its frontier
        self.at_target: list[Offer | None] = []
        self._curves: dict[str, Offer] = {}  # the latest of each design, dimmed until the next is there
        self._gesture: object = None
        self.controls = self.conditions = Conditions(session)
        self.chart, self.table = Chart(session, "xy"), Table(session)
        self.chart.setToolTip(tip("Each point is the cheapest way to serve at its speed.", ZOOM_HELP))
        self.table.chosen.connect(self._choose_design)
        self.speed = TargetEntry(session, "speed")
        self.sentence = label(role="note", wrap=True)
        self.open = button("Open this deployment", self.open_deployment, "small", _OPEN_HELP)
        search = button("Find the best design…", self.search_asked.emit, "link")
        target = row(label("At", "title"), self.speed, label("tokens a second a user", "title"), None)
        side = column(target, self.table, self.sentence, row(self.open, None, search), spacing=3)
        side.setStretch(1, 1)
        self._halves = row(self.chart, side, spacing=16, margins=(4, 0))
        self._halves.setStretch(0, 5)
        self._body = holder(self._halves)
        example = button(f"Serve {workload_presets()[_EXAMPLE].title}", self._serve_example, "primary")
        self._invitation = invitation(_INVITATION, example)
        self.setLayout(column(self._body, self._invitation))
        self.follow(session.study_changed)

    def retheme(self) -> None:
        self.speed.setFixedWidth(self.session.theme.px(56))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._halves.setStretch(1, 4 if self.width() >= self.session.theme.px(_WIDE_PX) else 6)

    def refresh(self) -> None:
        servable = is_servable(self.session.design.workload)
        self._invitation.setVisible(not servable)
        self._body.setVisible(servable)
        self.conditions.refresh()
        if not servable:
            return
        study = self.session.as_study()
        if self._gesture is None:
            self.offers.ask(study)
        frontiers, self.at_target = self.offers.of(study, whole=True), self.offers.of(study, whole=False)
        if not any(offer and self.picked and self.picked[1] in offer.points for offer in frontiers):
            self.picked = None
        self._draw(study, frontiers)
        self._tabulate(study, frontiers)

    def open_deployment(self) -> None:
        if (chosen := self._chosen()) is not None:
            if self.session.document.is_study:
                self.session.document.open_design(chosen[0])
            self.session.document.edit("open the deployment", workload=chosen[1].work)
            self.opened.emit()

    def _chosen(self) -> tuple[int, Served] | None:
        at = self.session.as_study().open_design
        offer = self.at_target[at] if at < len(self.at_target) else None
        return self.picked or ((at, offer.points[0]) if offer and offer.points else None)

    def _draw(self, study: Study, frontiers: Sequence[Offer | None]) -> None:
        session, theme = self.session, self.session.theme
        self._curves = {
            chip.name: offer
            for chip, fresh in zip(study.designs, frontiers, strict=True)
            if (offer := fresh or self._curves.get(chip.name))
        }
        marks: list[Mark] = []
        entries = []
        for at, chip in enumerate(study.designs):
            colour, offer = session.design_colour(at), self._curves.get(chip.name)
            entries.append(Entry("", chip.name[:24], colour, sign="dash" if at == study.baseline else "box"))
            if offer is not None and offer.points:
                colour = colour if frontiers[at] else faded(colour, STALE_OPACITY)
                dashed, points = at == study.baseline and len(study.designs) > 1, offer.points
                marks.append(Line(colour, *_xy(points), dashed, 2 if at == study.open_design else 1.2))
                describe, pick = partial(describe_point, offer), partial(self._pick, at, points)
                marks.append(Dots(colour, *_xy(points), 2.6, describe=describe, pick=pick))
            if (cheapest := self.at_target[at]) is not None:
                marks.append(
                    Dots(colour, *_xy(cheapest.points), 4, describe=partial(describe_point, cheapest))
                )
        note = "" if all(frontiers) else "simulating…"
        self.chart.name("Dollars a million tokens", note, entries[:12])
        curves = list(self._curves.values())
        if not any(offer.points for offer in curves):
            self.chart.say(
                self.feed.problem or next((one.problem for one in frontiers if one), "Simulating…")
            )
            return
        if (chosen := self._chosen()) is not None:
            marks.append(Dots(theme.colour("text"), *_xy(chosen[1:]), 7, hollow=True))
        handle = Handle(theme.colour("text"), study.target.speed, self._drag, texts=["target (drag)"])
        held = self.chart.plot.layer.x_scale, self.chart.plot.layer.y_scale
        offered = list(filter(None, self.at_target))
        self.chart.draw(
            *(held if self._gesture else _scales(curves, offered, study.target.speed)), [handle, *marks]
        )

    def _tabulate(self, study: Study, frontiers: Sequence[Offer | None]) -> None:
        """Until the exact deployment is there, the frontier's nearest point stands in for it, greyed."""
        speed = study.target.speed
        offers = [
            exact or nearest(whole, speed) for exact, whole in zip(self.at_target, frontiers, strict=True)
        ]
        baseline = None if study.baseline is None else self.at_target[study.baseline]
        rows = [
            Row(at, cells(chip.name, offer, None if at == study.baseline else baseline, exact is not None))
            for at, (chip, offer, exact) in enumerate(zip(study.designs, offers, self.at_target, strict=True))
        ]
        self.table.set(COLUMNS, rows, study.open_design)
        chosen, own = self._chosen(), self.at_target[study.open_design]
        self.open.setEnabled(chosen is not None)
        if self.picked is not None:
            at, point = self.picked
            said = f"{study.designs[at].name}: {' '.join(lines(point)[:2])}"
        elif own is None or not own.points:
            said = as_sentence(own.problem) if own else ""
        else:
            compared = baseline and baseline.points and study.baseline != study.open_design
            said = lines(own.points[0])[1] + (
                f" {verdict(baseline, own).sentence}" if baseline and compared else ""
            )
        self.sentence.setText(said)

    def _drag(self, speed: float, released: bool) -> None:
        self._gesture = self._gesture or object()
        rounded = float(f"{min(max(speed, 1.0), 1e5):.2g}") if speed >= 100 else max(round(speed), 1)
        self.picked = None
        change_target(self.session, "speed", rounded, self._gesture)
        if released:
            self._gesture = None
            self.invalidate()

    def _pick(self, at: int, points: Sequence[Served], index: int) -> None:
        self.picked = None if self.picked == (at, points[index]) else (at, points[index])
        self.invalidate()

    def _choose_design(self, at: int) -> None:
        self.picked = None
        if self.session.document.is_study:
            self.session.document.open_design(at)
        self.invalidate()

    def _serve_example(self) -> None:
        work = workload_presets()[_EXAMPLE]
        self.session.document.edit(f"switch to {work.title}", workload=work)


def _xy(points: Sequence[Served]) -> tuple[list[float], list[float]]:
    return list(map(SPEED.of, points)), list(map(DOLLARS.of, points))


def _scales(frontiers: Sequence[Offer], at_target: Sequence[Offer], speed: float) -> tuple[Scale, Scale]:
    fastest, cheapest, dearest = frontier_window(frontiers, at_target, speed)
    return Scale(0, fastest, "{:,g} tok/s".format), Scale(cheapest, dearest, units.show_usd, log=True)
