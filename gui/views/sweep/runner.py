"""Runs the window's sweep, and keeps its points in the study."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from ....core.limits import MAX_STUDY_DESIGNS, MAX_STUDY_SWEEPS
from ....core.studies.study.model import Study
from ....core.studies.study.sweeps import Sweep, winners
from ....core.studies.sweeps.plan import Plan
from ....core.studies.sweeps.point import Point
from ....core.studies.sweeps.pools import process_pool
from ....core.studies.sweeps.run import run_sweep
from ...state.document import Document
from ...state.session import Session
from ..feed import Feed

POOLED_FROM = 1500  # simulations; fewer are done before new processes would have started
_SIMULATIONS_TO_SERVE = 60  # about as many as finding a design's best deployment takes


class Runner(QObject):
    """A sweep goes on while its view is hidden, unlike the other views' simulations."""

    turned = Signal()  # to another sweep, or to none

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self.feed = Feed(session, self)
        self.plan: Plan | None = None
        self.out = ""
        self.kept: Sweep | None = None  # the one on show, once it is in the study
        self._running: Document | None = None  # whose sweep the feed holds, until that document keeps it
        self._openings = 0  # of that document, when the sweep began
        self._adds_winners = False
        self.feed.changed.connect(self._keep_if_finished)
        session.about_to_save.connect(self._keep)
        session.study_changed.connect(self._follow_study)

    @property
    def points(self) -> Sequence[Point]:
        return self.feed.items if self._running or self.kept is None else self.kept.points

    def run(self, plan: Plan, out: str = "", adds_winners: bool = False) -> None:
        self._keep()
        self.plan, self.kept, self.out = plan, None, out
        self.start()
        self._adds_winners = adds_winners
        self.turned.emit()

    def start(self) -> None:
        """The sweep on show, again or from where its output file ends."""
        if self.plan is not None:
            self._running, self._adds_winners = self._session.document, False
            self._openings = self._running.openings
            self.feed.start(partial(_points, self.plan, self.out or None))

    def stop(self) -> None:
        self.feed.cancel()
        self._keep()

    def turn_to(self, kept: Sweep | None) -> None:
        if self.feed.busy:
            self.stop()
        self._running, self.feed.problem = None, ""
        self.plan, self.kept, self.out = kept.plan if kept else None, kept, ""
        self.turned.emit()

    def remove(self) -> None:
        study = self._session.study
        others = tuple(one for one in study.sweeps if one is not self.kept)
        self._session.document.edit_study("remove the sweep", replace(study, sweeps=others))

    def _keep_if_finished(self) -> None:
        if not self.feed.busy:
            self._keep()

    def _keep(self) -> None:
        """Puts the points so far into the study, in place of any that this sweep left there before."""
        document, before, points = self._running, self.kept, tuple(self.feed.items)
        if document is None or self.plan is None or not points:
            return
        self._running = document if self.feed.busy else None
        self.kept = (
            before if before and before.points == points and not before.outdated else Sweep(self.plan, points)
        )
        sweeps = (*(one for one in document.study.sweeps if one is not before), self.kept)
        study = replace(document.study, sweeps=sweeps if document.is_study else sweeps[-MAX_STUDY_SWEEPS:])
        if self._adds_winners and not self.feed.busy and document is self._session.document:
            study = self._with_winners(study)
        document.edit_study("find the best design" if self._adds_winners else "sweep", study)

    def _with_winners(self, study: Study) -> Study:
        found = winners(self.kept) if self.kept else []
        grown = replace(self._session.as_study(), sweeps=study.sweeps)
        first = len(grown.designs)
        for chip in [chip for chip in found if not grown.has_design(chip)][: MAX_STUDY_DESIGNS - first]:
            grown = grown.with_design(chip)
        return replace(grown, open_design=first) if len(grown.designs) > first else study

    def _follow_study(self) -> None:
        """Shows the latest sweep, once the one on show has left the study."""
        sweeps = self._session.study.sweeps
        orphaned = self._running is not None and self._running.openings != self._openings
        if orphaned:  # its study has been closed, and it must not land in the next
            self.feed.cancel()
        if not self.feed.busy and self.kept not in sweeps and (sweeps or self.kept or orphaned):
            self.turn_to(sweeps[-1] if sweeps else None)


def _points(plan: Plan, out: str | None) -> Iterator[Point]:
    pooled = plan.total * (_SIMULATIONS_TO_SERVE if plan.serves else len(plan.works)) >= POOLED_FROM
    with process_pool() if pooled else contextlib.nullcontext() as executor:
        yield from run_sweep(plan, executor, out)
