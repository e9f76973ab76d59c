"""What a sweep varies and holds, checked before anything is simulated."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ... import units
from ...chip.chip import Chip
from ...chip.costs import resolve
from ...errors import SandboxError
from ...limits import MAX_SWEEP_GRID, MAX_SWEEP_POINTS
from ...results.checks import MOST_SEED, whole_number
from ...results.metrics import METRICS
from ...results.simulate import MOST_ROTATION
from ...workload.workload import Workload
from .area import start_value
from .axes import Axis, Knob, knob_at, make_axis
from .goal import checked_goal

Mix = Workload | Sequence[Workload | tuple[Workload, float]]
MOST_WEIGHT = 1e12


@dataclass(frozen=True)
class Plan:
    """A point's index counts through the grid, with the last axis moving fastest."""

    chip: Chip
    works: tuple[Workload, ...]
    weights: tuple[float, ...]
    axes: tuple[Axis, ...]
    links: dict[str, str]  # each path to the varied or solved one whose value it takes
    solve: str | None
    knobs: dict[str, Knob]  # of every varied, solved and linked path, in that order
    area_mm2: float | None  # held by solving
    max_area_mm2: float | None
    max_power_w: float | None
    total: int  # points to simulate: fewer than the grid in a search
    seed: int
    rotate: int | None
    exact: bool
    goal: str = ""  # a metric's name
    serving: dict[str, Any] = field(default_factory=dict)  # the conditions, if the goal is one of serving
    max_cost_usd: float | None = None

    @property
    def grid_size(self) -> int:
        return math.prod(len(axis.texts) for axis in self.axes)

    @property
    def serves(self) -> bool:
        return bool(self.goal) and METRICS[self.goal].served

    def positions(self, index: int) -> tuple[int, ...]:
        """A point's place on each axis."""
        places = []
        for axis in reversed(self.axes):
            index, place = divmod(index, len(axis.texts))
            places.append(place)
        return tuple(reversed(places))

    def index(self, positions: Sequence[int]) -> int:
        index = 0
        for axis, place in zip(self.axes, positions, strict=True):
            index = index * len(axis.texts) + place
        return index

    def values(self, index: int, solved: str = "") -> dict[str, str]:
        """A point's value at each path. The solved setting is left out until it is known."""
        values = {
            axis.path: axis.texts[at] for axis, at in zip(self.axes, self.positions(index), strict=True)
        }
        if self.solve and solved:
            values[self.solve] = solved
        return values | {path: values[leader] for path, leader in self.links.items() if leader in values}

    def params(self, values: Mapping[str, str]) -> dict[str, str]:
        """Those of a point's values that belong to the workloads, by parameter."""
        return {self.knobs[path].name: text for path, text in values.items() if self.knobs[path].of_workload}

    def chip_at(self, values: Mapping[str, str]) -> Chip:
        return self.chip.with_values({p: text for p, text in values.items() if not self.knobs[p].of_workload})

    def works_at(self, values: Mapping[str, str]) -> tuple[Workload, ...]:
        params = self.params(values)
        return tuple(
            work.with_params(**{name: text for name, text in params.items() if name in work.params})
            for work in self.works
        )

    def design(self, values: Mapping[str, str]) -> tuple[Chip, tuple[Workload, ...]]:
        """The chip and workloads of the point that has these values."""
        return self.chip_at(values), self.works_at(values)


def plan_sweep(
    chip: Chip,
    work: Mix,
    vary: Mapping[str, object],
    *,
    link: Mapping[str, str] | None = None,
    solve: str | None = None,
    area: float | str | None = None,
    max_area: float | str | None = None,
    max_power: float | str | None = None,
    max_cost: float | str | None = None,
    goal: str | None = None,
    serving: Mapping[str, object] | None = None,
    search: int | None = None,
    seed: int = 0,
    rotate: int | None = None,
    exact: bool = False,
) -> Plan:
    """See `sweep` for the arguments."""
    if not isinstance(chip, Chip):
        raise SandboxError(f"{units.quote(chip)} is not a chip; get one from load_chip")
    if not isinstance(vary, Mapping) or not vary:
        raise SandboxError("name at least one setting to vary, with its values, such as cores=1,2,4")
    if not isinstance(link, Mapping | None):
        raise SandboxError('give the links as a dictionary, such as {"mxu.cols": "mxu.rows"}')
    works, weights = _mix(work)
    aim, conditions = checked_goal(goal, serving, works)
    links = dict(link or {})
    leaders = [*vary, *([solve] if solve else [])]
    knobs = _knobs(chip, works, [*leaders, *links])
    for path, leader in links.items():
        if leader not in leaders:
            raise SandboxError(
                f"{path} is linked to {units.quote(leader)}, which is not varied; "
                f"link it to one of {', '.join(leaders)}"
            )

    area_mm2 = _positive("area", area, units.parse_area)
    if solve:
        if any(knobs[path].of_workload for path in knobs if solve in (path, links.get(path))):
            raise SandboxError("a workload's parameter cannot hold the area; name a setting of the chip")
        start_value(chip, solve)
        area_mm2 = area_mm2 or resolve(chip).area_mm2
    elif area_mm2:
        raise SandboxError("to hold an area, also name the setting to solve for, such as vmem.capacity")

    axes, grid_size = [], 1
    for path, values in vary.items():
        axes.append(make_axis(path, knobs[path], values))
        grid_size *= len(axes[-1].texts)
        if grid_size > MAX_SWEEP_GRID:
            raise SandboxError(f"the grid has over {MAX_SWEEP_GRID:,} points, the limit; use fewer values")
    return Plan(
        chip, works, weights, tuple(axes), links, solve or None, knobs, area_mm2,
        max_area_mm2=_positive("the area budget", max_area, units.parse_area),
        max_power_w=_positive("the power budget", max_power, units.parse_power),
        total=_total(grid_size, search),
        seed=whole_number("seed", seed, 0, MOST_SEED),
        rotate=None if rotate is None else whole_number("rotate", rotate, 1, MOST_ROTATION),
        exact=bool(exact), goal=aim, serving=conditions,
        max_cost_usd=_positive("the cost budget", max_cost, units.parse_dollars),
    )  # fmt: skip


def _knobs(chip: Chip, works: Sequence[Workload], paths: list[str]) -> dict[str, Knob]:
    knobs: dict[str, Knob] = {}
    for path in paths:
        knob = knob_at(chip, works, path)
        if any((knob.name, knob.of_workload) == (other.name, other.of_workload) for other in knobs.values()):
            raise SandboxError(f"{path} is named twice; a setting is either varied, linked or solved for")
        knobs[path] = knob
    return knobs


def _total(grid_size: int, search: int | None) -> int:
    if search is not None:
        return min(whole_number("search", search, 1, MAX_SWEEP_POINTS), grid_size)
    if grid_size > MAX_SWEEP_POINTS:
        raise SandboxError(
            f"the grid has {grid_size:,} points, and a sweep simulates at most {MAX_SWEEP_POINTS:,}; "
            "use fewer values, or give search a number of points to try, such as 2000"
        )
    return grid_size


def _positive(name: str, value: object, parse: Callable[[object], float]) -> float | None:
    if value is None:
        return None
    try:
        number = parse(value)
    except SandboxError as error:
        raise SandboxError(f"{name}: {error}") from None
    if number <= 0:
        raise SandboxError(f"{name} is {units.quote(value)}; it must be more than zero")
    return number


def _mix(work: Mix) -> tuple[tuple[Workload, ...], tuple[float, ...]]:
    entries = work if isinstance(work, list | tuple) and work else [work]
    works, weights = [], []
    for entry in entries:
        one, weight = entry if isinstance(entry, list | tuple) and len(entry) == 2 else (entry, 1.0)
        if not isinstance(one, Workload):
            raise SandboxError(f"{units.quote(one)} is not a workload; get one from load_workload")
        weight = _positive(f"the weight of {one.name}", weight, units.parse_number) or 1.0
        if not 1 / MOST_WEIGHT <= weight <= MOST_WEIGHT:
            raise SandboxError(
                f"the weight of {one.name} must be from {1 / MOST_WEIGHT:g} to {MOST_WEIGHT:g}"
            )
        works.append(one)
        weights.append(weight)
    return tuple(works), tuple(weights)
