"""Serving as rows of text, for the command's tables and the report's."""

from collections.abc import Sequence

from ..results.metrics import METRICS, metric, metrics
from ..serving.served import Served
from ..units import show_count
from .sections import Section

_FIGURES = (*(one for one in METRICS.values() if one.served), metric("usd_per_hour"))
_COLUMNS = metrics("speed", "dollars", "first_token", "tokens_per_s_per_chip", "energy_per_token")
_DEGREES = ("pipeline", "data", "expert")


def served_figures(served: Served) -> Section:
    rows: list[tuple[str, ...]] = [
        ("Chips", f"{served.chips:,} ({served.split})"),
        ("Users", f"{show_count(served.users)}, with room for {served.most_users:,}"),
    ]
    return Section(("", ">"), rows + [(one.title(), one.text(served)) for one in _FIGURES])


def deployments(points: Sequence[Served]) -> Section:
    rows: list[tuple[str, ...]] = [
        (*(one.text(point) for one in _COLUMNS), f"{point.users:,.0f}", f"{point.chips:,}", point.split)
        for point in points
    ]
    return Section((*(f">{one.title()}" for one in _COLUMNS), ">Users", ">Chips", "Split"), rows)


def served_record(served: Served) -> dict[str, object]:
    """A row of CSV."""
    record: dict[str, object] = {"users": served.users, "chips": served.chips, "split": served.split}
    record |= {name: served.work.params[name] for name in _DEGREES}
    record |= {one.name: one.of(served) for one in _FIGURES}
    return record | {"buildable": served.buildable, "warnings": " ".join(served.warnings)}
