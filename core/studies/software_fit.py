"""Fits a software stack's costs to measured steps, and says how well the fit holds on steps left out.

A step's time is nearly linear in each cost. So the fit simulates at a point and beside it, solves the linear
problem, and does that once more from the answer. Cross-validation refits the last linear problem.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..chip.chip import Chip
from ..chip.settings import changed, suggest
from ..compiler.plan import Conditions
from ..errors import SandboxError
from ..results.result import Floats
from ..results.runs import run
from ..units import Delay, quote
from ..workload.software import Software
from ..workload.workload import Workload

# What may be fitted, and the range in which each value is believable. Times are in seconds.
PLAUSIBLE: dict[str, tuple[float, float]] = {
    "host.step_time": (0.0, 20e-3),
    "host.layer_time": (0.0, 500e-6),
    "host.sequence_time": (0.0, 200e-6),
    "host.exchange_time": (0.0, 50e-6),
    "host.issue_time": (0.0, 3e-3),
    "kernels.matmul": (1.0, 1.5),
    "kernels.attention": (1.0, 6.0),
    "kernels.vector": (1.0, 10.0),
    "kernels.collective": (1.0, 3.0),
}
FOR_DECODE = ("host.layer_time", "host.sequence_time")
FOR_TRAINING = ("kernels.attention", "kernels.vector", "kernels.collective")
_ROUNDS = 2
_SWEEPS = 300
_PROBE = 0.1  # of a value's range
_SMALL_ERROR = 0.03  # below this, errors are squared rather than absolute
_PULL = 0.01  # toward the start, so that a value which the data say nothing about stays put


class Step(NamedTuple):
    chip: Chip
    work: Workload
    time_s: float


@dataclass(frozen=True)
class SoftwareFit:
    software: Software
    names: tuple[str, ...]
    problem: "_Linear"

    def left_out_errors(self, groups: Sequence[Hashable]) -> Floats:
        """Each step's signed error, when the steps of its group are left out of the fit."""
        errors = np.zeros(len(groups))
        for group in set(groups):
            out = np.array([each == group for each in groups])
            errors[out] = self.problem.errors(self.problem.solve(~out))[out]
        return errors


class _Linear(NamedTuple):
    """Relative errors near `point`, which has each value's place in its range, from 0 to 1."""

    start: Floats
    point: Floats
    at_point: Floats
    slopes: Floats

    def errors(self, point: Floats) -> Floats:
        return self.at_point + self.slopes @ (point - self.point)

    def solve(self, used: NDArray[np.bool_]) -> Floats:
        """The least mean error within the ranges: reweighted least squares, one value at a time."""
        point, slopes = self.point.copy(), self.slopes[used]
        for _ in range(_SWEEPS):
            for index, slope in enumerate(slopes.T):
                errors = self.errors(point)[used]
                weighted = slope / np.hypot(errors, _SMALL_ERROR)
                gradient = weighted @ errors + _PULL * (point[index] - self.start[index])
                point[index] = min(max(point[index] - gradient / (weighted @ slope + _PULL), 0.0), 1.0)
        return point


def value_of(software: Software, name: str) -> Delay | float:
    table, key = name.split(".")
    value: Delay | float = getattr(getattr(software, table), key)
    return value


def with_values(software: Software, values: dict[str, float]) -> Software:
    for name, value in values.items():
        table, key = name.split(".")
        software = replace(software, **{table: changed(getattr(software, table), {key: value})})
    return software


def step_errors(software: Software, steps: Sequence[Step]) -> Floats:
    return np.array([run(s.chip, s.work, Conditions(), software).time_s / s.time_s - 1.0 for s in steps])


def fit_software(software: Software, steps: Sequence[Step], names: Sequence[str]) -> SoftwareFit:
    for name in set(names) - PLAUSIBLE.keys():
        raise SandboxError(
            f"{quote(name)} is not a value of a stack that can be fitted; {suggest(name, PLAUSIBLE)}"
        )
    if len(steps) <= len(names):
        raise SandboxError(f"fitting {len(names)} values takes more steps than {len(steps)}")
    low, high = np.array([PLAUSIBLE[name] for name in names]).T

    def at(point: Floats, digits: int = 12) -> Software:
        values = (round(float(f"{value:.{digits}g}"), 9) for value in low + point * (high - low))
        return with_values(software, dict(zip(names, values, strict=True)))

    given = [value.value if isinstance(value := value_of(software, name), Delay) else value for name in names]
    start = point = np.clip((np.array(given) - low) / (high - low), 0, 1)
    for _ in range(_ROUNDS):
        at_point = step_errors(at(point), steps)
        slopes = [
            (step_errors(at(point + probe), steps) - at_point) / _PROBE
            for probe in _PROBE * np.eye(len(names))
        ]
        problem = _Linear(start, point, at_point, np.transpose(slopes))
        point = problem.solve(np.ones(len(steps), bool))
    return SoftwareFit(at(point, digits=3), tuple(names), problem)
