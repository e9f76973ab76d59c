"""Fits a software stack's costs to measured steps, and says how well the fit holds on steps left out.

A step's time is nearly linear in each cost, so cross-validation solves the fit's last linear problem again.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..chip.chip import Chip
from ..chip.settings import changed, suggest
from ..compiler.plan import Conditions
from ..errors import SandboxError
from ..results.result import Floats
from ..results.runs import run
from ..units import Delay, quote
from ..workload.software import Software
from ..workload.workload import Workload
from .fitting import Linear, least_error

# What may be fitted, and the range in which each value is believable. Times are in seconds.
PLAUSIBLE: dict[str, tuple[float, float]] = {
    "host.step_time": (0.0, 20e-3),
    "host.layer_time": (0.0, 500e-6),
    "host.sequence_time": (0.0, 200e-6),
    "host.exchange_time": (0.0, 50e-6),
    "host.issue_time": (0.0, 3e-3),
    "kernels.matmul": (1.0, 1.5),
    "kernels.attention": (1.0, 6.0),
    "kernels.attention_traffic": (0.0, 0.5),
    "kernels.vector": (1.0, 10.0),
    "kernels.collective": (1.0, 3.0),
}
FOR_DECODE = ("host.layer_time", "host.sequence_time")
FOR_TRAINING = ("kernels.matmul", "kernels.attention", "kernels.vector", "kernels.collective")
_ROUNDS = 3
_LEAST_PULL = 1e-5  # toward the fit on all steps, which a fold must not lean on


class Step(NamedTuple):
    chip: Chip
    work: Workload
    time_s: float


@dataclass(frozen=True)
class SoftwareFit:
    software: Software
    names: tuple[str, ...]
    problem: Linear

    def left_out_errors(self, groups: Sequence[Hashable]) -> Floats:
        """Each step's signed error, when the steps of its group are left out of the fit."""
        errors = np.zeros(len(groups))
        for group in set(groups):
            out = np.array([each == group for each in groups])
            errors[out] = self.problem.errors(self.problem.solve(~out, _LEAST_PULL))[out]
        return errors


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
    start = np.clip((np.array(given) - low) / (high - low), 0, 1)
    problem = least_error(lambda point: step_errors(at(point), steps), start, _ROUNDS)
    return SoftwareFit(at(problem.point, digits=3), tuple(names), problem)
