"""Where in a run the window is looking."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Moment:
    """A point of the run."""

    segment: int  # of the timeline
    op: int
    lap: int | None  # which repeat of its block, from 0; None where one stands for all
