"""A deployment in words, and as a row of the Serving tab's table."""

from ....core.results.metrics import metrics
from ....core.serving.served import Served
from ....core.studies.study.offers import Offer, verdict
from ...plotting.table import Cell, Column
from ...widgets.basics import tip
from ...widgets.wording import change

DOLLARS, SPEED, FIRST_TOKEN, PER_CHIP = metrics("dollars", "speed", "first_token", "tokens_per_chip")
COLUMNS = (
    Column("Design"),
    Column("$/M tokens", DOLLARS.help, numeric=True, least_px=140),
    Column("Chips", "In the cheapest deployment that is fast enough.", numeric=True),
    Column("Users", "Requests in flight.", numeric=True),
    Column("First token", FIRST_TOKEN.help, numeric=True),
)


def nearest(frontier: Offer | None, speed: float) -> Offer | None:
    fast_enough = [point for point in frontier.points if SPEED.of(point) >= speed] if frontier else []
    return Offer(frontier.chip, (fast_enough[-1],)) if frontier and fast_enough else None


def cells(name: str, offer: Offer | None, baseline: Offer | None, exact: bool) -> list[Cell]:
    if offer is None or not offer.points:
        text, note = ("cannot", as_sentence(offer.problem)) if offer else ("…", "")
        return [Cell(name), Cell(text, role="muted", note=note), *[Cell("")] * 3]
    point, plain = offer.points[0], "text" if exact else "muted"
    price = Cell("≤ " * (not exact) + DOLLARS.text(point), role=plain, note=" ".join(lines(point)))
    if exact and baseline is not None and baseline.points:
        found = verdict(baseline, offer)
        role = "muted" if found.too_close else "good" if found.change < 0 else "bad"
        text = f"{price.text}  {'≈ ' * found.too_close}{change(1 + found.change, 1)}"
        price = Cell(text, role=role, note=found.sentence)
    warned = Cell(f"⚠ {name}", role="warning", note="This design cannot be built.")
    figures = f"{point.chips:,}", f"{point.users:,.0f}", FIRST_TOKEN.text(point)
    return [Cell(name) if point.buildable else warned, price, *(Cell(text, role=plain) for text in figures)]


def lines(point: Served) -> list[str]:
    return [
        f"{DOLLARS.text(point)} a million tokens at {SPEED.text(point)} a second a user.",
        as_sentence(point.summary),
        f"First token in {FIRST_TOKEN.text(point)}; {PER_CHIP.text(point)} tokens a second from each chip.",
        *point.warnings,
    ]


def describe_point(offer: Offer, index: int) -> str:
    return tip(*lines(offer.points[index]), title=offer.chip.name)


def as_sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."
