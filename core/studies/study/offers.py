"""What each design of a study offers at the serving target, and how the offers compare."""

from collections.abc import Sequence
from typing import NamedTuple

from ...chip.chip import Chip
from ...errors import SandboxError
from ...serving.deployment import check_servable
from ...serving.frontier import best_serving, serving_frontier
from ...serving.served import Served
from ...serving.traffic import Traffic
from ...units import show_share
from ...workload.splits import SPLIT_PARAMETERS
from ...workload.workload import Progress, Workload
from ..comparison.compare import LEAST_MARGIN
from ..comparison.differences import chip_differences
from .model import Target

_CHOSEN_BY_SERVING = {"phase", "batch", "seq", *(one.name for one in SPLIT_PARAMETERS)} - {"software"}
_DEAREST_SHOWN = 30  # times the price at the target; the last tokens a second can cost far more
_NOTICEABLE = 0.005


class Offer(NamedTuple):
    """A design's frontier, fastest first, or its one cheapest deployment at a speed; or why it has none."""

    chip: Chip
    points: tuple[Served, ...] = ()
    problem: str = ""


class Verdict(NamedTuple):
    change: float  # in dollars a token, as a fraction of the baseline's
    too_close: bool
    sentence: str


def is_servable(work: Workload) -> bool:
    try:
        check_servable(work)
    except SandboxError:
        return False
    return True


def served_model(work: Workload) -> Workload:
    """Without the parameters that a deployment chooses, so that opening one asks no new question."""
    return work.with_params(
        **{one.name: one.default for one in work.parameters if one.name in _CHOSEN_BY_SERVING}
    )


def frontier_of(chip: Chip, work: Workload, target: Target, progress: Progress | None = None) -> Offer:
    try:
        points = serving_frontier(
            chip, work, target.prompt, target.output, target.max_chips, progress=progress
        )
    except SandboxError as error:
        return Offer(chip, problem=str(error))
    return Offer(chip, tuple(points))


def offer_at(chip: Chip, work: Workload, target: Target, progress: Progress | None = None) -> Offer:
    traffic = Traffic(target.prompt, target.output)
    try:
        best = best_serving(chip, work, traffic, target.speed, target.max_chips, progress=progress)
    except SandboxError as error:
        return Offer(chip, problem=str(error))
    return Offer(chip, (best,))


def frontier_window(
    frontiers: Sequence[Offer], at_target: Sequence[Offer], speed: float
) -> tuple[float, float, float]:
    """The highest speed and the lowest and highest dollars worth plotting."""
    points = [point for offer in (*frontiers, *at_target) for point in offer.points]
    dollars = [point.usd_per_million_tokens for point in points]
    offered = [point.usd_per_million_tokens for offer in at_target for point in offer.points]
    dearest = min(max(dollars), _DEAREST_SHOWN * max([min(dollars), *offered]))
    speeds = [point.tokens_per_s_per_user for point in points if point.usd_per_million_tokens <= dearest]
    return 1.08 * max(speed, *speeds), min(dollars) / 1.3, dearest * 1.3


def verdict(baseline: Offer, design: Offer) -> Verdict:
    """A token's price is an hour of a chip over the tokens that the chip makes in it. Both must serve."""
    old, new, name = baseline.points[0], design.points[0], design.chip.name
    change = new.usd_per_million_tokens / old.usd_per_million_tokens - 1
    output = new.tokens_per_s_per_chip / old.tokens_per_s_per_chip - 1
    hour = (new.usd_per_hour / new.chips) / (old.usd_per_hour / old.chips) - 1
    margin = max(old.trust.error, new.trust.error)
    if not chip_differences(baseline.chip, design.chip)[1]:
        # Designs with one calibration err alike, so the error falls only on what their differences moved.
        margin *= min(abs(output) + abs(hour), 1.0)
    too_close = bool(abs(change) <= max(margin, LEAST_MARGIN))
    outcome = "is too close to call" if too_close else f"is {_by(change, 'dearer', 'cheaper', 'as dear')}"
    tokens = (
        f"makes {_by(output, 'more', 'fewer', 'as many')} tokens"
        if abs(output) >= _NOTICEABLE
        else "makes as many tokens"
    )
    price = (
        f"costs {_by(hour, 'more', 'less', 'as much')} an hour"
        if abs(hour) >= _NOTICEABLE
        else "costs as much an hour"
    )
    sentence = f"{name} {outcome}: a chip {tokens} and {price}."
    if not new.buildable:
        sentence += " It cannot be built."
    if baseline.chip.ownership != design.chip.ownership:
        sentence += " Its ownership settings differ from the baseline's."
    return Verdict(change, too_close, sentence)


def _by(change: float, more: str, less: str, twofold: str) -> str:
    if change >= 1:
        return f"{1 + change:.1f} times {twofold}"
    return f"{show_share(abs(change))} {more if change > 0 else less}"
