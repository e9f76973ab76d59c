"""A sweep as a study keeps it: the arguments that plan it again, and its points as CSV."""

import csv
import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ...errors import SandboxError
from ...formats.csv_writer import csv_text, unguarded
from ...units import quote
from ..sweeps.file import point_of, records
from ..sweeps.identity import model_identity
from ..sweeps.plan import Plan
from ..sweeps.point import Point

OPTIONS = ("link", "solve", "area", "max_area", "max_power", "search", "seed", "rotate", "exact")


@dataclass(frozen=True, eq=False)
class Sweep:
    plan: Plan
    points: tuple[Point, ...]
    model: str = field(default_factory=model_identity)  # the version of the simulator that gave the points

    @property
    def outdated(self) -> bool:
        return self.model != model_identity()

    @property
    def title(self) -> str:
        paths = [axis.path for axis in self.plan.axes]
        return f"{self.plan.chip.name}: {', '.join(paths) if len(paths) < 3 else f'{len(paths)} settings'}"

    @cached_property
    def csv(self) -> str:
        rows = records(self.plan, self.points)
        return csv_text([*map(list, rows[:1]), *(row.values() for row in rows)]).replace("\r\n", "\n")


def options_of(plan: Plan) -> dict[str, object]:
    """Those of `plan_sweep`'s arguments that were given, but for the chip, the workloads and the axes."""
    given: dict[str, object] = {
        "link": plan.links,
        "solve": plan.solve,
        "area": plan.area_mm2,
        "max_area": plan.max_area_mm2,
        "max_power": plan.max_power_w,
        "search": plan.total if plan.total < plan.grid_size else None,
        "seed": plan.seed,
        "rotate": plan.rotate,
        "exact": plan.exact,
    }
    return {name: value for name, value in given.items() if value}


def points_of(plan: Plan, text: str) -> tuple[Point, ...]:
    points: dict[int, Point] = {}
    row: Mapping[str, str] = {}
    try:
        for row in csv.DictReader(io.StringIO(text.strip()), restval=""):
            point = point_of(plan, {name: unguarded(cell.strip()) for name, cell in row.items()})
            points[point.index] = point
    except (ValueError, KeyError, AttributeError, csv.Error):
        line = ",".join(map(str, row.values()))
        raise SandboxError(f"{quote(line)} is not a point of this sweep; delete that line") from None
    return tuple(points.values())
