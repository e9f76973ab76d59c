"""Works out each design's frontier and its offer at the target, off the interface's thread."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ....core.chip.chip import Chip
from ....core.studies.study.model import Study, Target
from ....core.studies.study.offers import Offer, frontier_of, offer_at, served_model
from ....core.workload.workload import Workload
from ..feed import Feed

_REMEMBERED = 96  # answers, so that editing one design or undoing costs the others nothing


class Question(NamedTuple):
    chip: Chip
    work: Workload
    target: Target
    whole: bool  # the frontier, on which the target's speed has no bearing


class Offers:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._answers: dict[Question, Offer] = {}
        self._asked: list[Question] = []

    def of(self, study: Study, whole: bool) -> list[Offer | None]:
        """For each design; None while it is being worked out."""
        self._answers.update(self._feed.items)
        found = (self._answers.get(question) for question in _questions(study, whole))
        return [one and one._replace(chip=chip) for one, chip in zip(found, study.designs, strict=True)]

    def ask(self, study: Study) -> None:
        """The open design comes first, and then the others' offers, which are quicker than frontiers."""
        offers, frontiers = _questions(study, False), _questions(study, True)
        wanted = list(
            dict.fromkeys([offers[study.open_design], frontiers[study.open_design], *offers, *frontiers])
        )
        self._answers.update(self._feed.items)
        missing = [question for question in wanted if question not in self._answers]
        if missing and (wanted != self._asked or not (self._feed.busy or self._feed.problem)):
            self._asked = wanted
            for stale in [one for one in self._answers if one not in wanted][:-_REMEMBERED]:
                del self._answers[stale]
            self._feed.start(partial(self._answer, missing))

    def _answer(self, questions: list[Question]) -> Iterator[tuple[Question, Offer]]:
        for question in questions:
            chip, work, target, whole = question
            answer = frontier_of if whole else offer_at
            yield question, answer(chip, work, target, lambda share: self._feed.await_quiet())


def _questions(study: Study, whole: bool) -> list[Question]:
    target = study.target.model_copy(update={"speed": 0.0}) if whole else study.target
    work = served_model(study.workload)
    unnamed = (
        chip.model_copy(update={"name": "This design"}) for chip in study.designs
    )  # so renaming is free
    return [Question(chip, work, target, whole) for chip in unnamed]
