"""What a sweep looks for: any metric, of a run or of serving."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...chip.chip import Chip
from ...chip.parts import MatrixUnit
from ...chip.settings import suggest
from ...dtypes import DTYPES, ELEMENT_BYTES, FORMATS
from ...errors import SandboxError
from ...results.metrics import Metric, metric
from ...serving.deployment import check_servable
from ...serving.frontier import SPEED, best_serving
from ...serving.options import MOST_CHIPS, first_token_limit_s
from ...serving.serve import USERS, serve
from ...serving.served import Served
from ...serving.traffic import TRAFFIC_PARAMETERS, Traffic
from ...units import quote
from ...workload.workload import Workload

if TYPE_CHECKING:
    from ...results.result import Result

_TRAFFIC = {one.name: one.parse for one in TRAFFIC_PARAMETERS if one.name != "seed"}
_SEARCH = {"speed": SPEED.parse, "max_chips": MOST_CHIPS.parse, "max_first_token": first_token_limit_s}
_SERVING = _TRAFFIC | _SEARCH | {"users": USERS.parse}
_SUMMED = ("time_s", "energy_j", "memory_traffic_bytes", "usd_per_pass")  # over the workloads of a mix


def checked_goal(goal: object, serving: object, works: Sequence[Workload]) -> tuple[str, dict[str, Any]]:
    """The metric's name, or "" for none, and the conditions of serving as plain values."""
    if not isinstance(serving, Mapping | None):
        raise SandboxError('give serving as a dictionary, such as {"speed": 50, "prompt": 2048}')
    given = {name: value for name, value in (serving or {}).items() if value is not None}
    for name in given.keys() - _SERVING.keys():
        raise SandboxError(f"{quote(name)} is not a condition of serving; {suggest(name, _SERVING)}")
    if goal is None and not given:
        return "", {}
    aim = metric("dollars" if goal is None else goal)
    if given and not aim.served:
        raise SandboxError(
            f"{', '.join(given)}: only for a goal of serving, such as dollars; not {aim.short}"
        )
    if len(works) > 1 and (aim.served or aim.per_item):
        raise SandboxError(f"the goal {aim.short} needs one workload, not a mix")
    if aim.served:
        check_servable(works[0])
    elif aim.per_item and not works[0].graph().items:
        raise SandboxError(f"{works[0].name} counts no tokens or samples; use another goal than {aim.short}")
    if "users" in given and given.keys() & _SEARCH.keys():
        raise SandboxError(
            f"users loads the given split, and {', '.join(_SEARCH)} search for one; use one kind"
        )
    return aim.name, {name: _SERVING[name](value) for name, value in given.items()}


def served_for(chip: Chip, work: Workload, goal: str, serving: Mapping[str, Any], seed: int) -> Served:
    """The given split with the given users, or else the best split and load by the goal."""
    if "users" in serving:
        return serve(chip, work, seed=seed, **serving)
    traffic = Traffic(seed=seed, **{name: serving[name] for name in serving if name in _TRAFFIC})
    search = {name: serving[name] for name in serving if name in _SEARCH}
    return best_serving(chip, work, traffic, goal=goal, **search)


def loses_precision(chip: Chip, start: Chip, works: Sequence[Workload]) -> bool:
    """Whether `chip` would multiply in fewer bits than the workloads ask for and `start` gives them."""

    def widest_bytes(one: Chip) -> float:
        units = [part for part in one.core if isinstance(part, MatrixUnit)]
        return max(
            (ELEMENT_BYTES[dtype] for unit in units for dtype in DTYPES if unit.rate(dtype)), default=0
        )

    asked = (FORMATS.get(str(work.params.get("dtype")), FORMATS["bf16"]).dtype for work in works)
    return widest_bytes(chip) < min(widest_bytes(start), max(ELEMENT_BYTES[dtype] for dtype in asked))


def of_mix(aim: Metric, weighted: Sequence[tuple[float, "Result"]]) -> float:
    """Amounts are summed, power is that of the hungriest workload, and the rest are means over time."""
    if aim.name in _SUMMED:
        return sum(weight * aim.of(result) for weight, result in weighted)
    if len(weighted) == 1 or aim.name == "power_w":
        return max(aim.of(result) for _, result in weighted)
    times_s = [weight * result.time_s for weight, result in weighted]
    return sum(time_s * aim.of(result) for time_s, (_, result) in zip(times_s, weighted, strict=True)) / sum(
        times_s
    )
