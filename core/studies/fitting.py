"""Finds the values, each within its range, that make the mean absolute error of some measurements least.

A point gives each value's place in its range, from 0 to 1. A simulation is slow and changes in jumps, so each
round measures wide slopes once, and solves the linear problem by reweighted least squares.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..records import Floats

Rows = NDArray[np.bool_]

_PROBE = 0.06
_SMALL_ERROR = 0.03  # below this, errors count as squared, which keeps the steps stable
_PULL = 0.01  # toward the last point, so that a value which the rows say little about stays put
_REWEIGHTINGS = 20
_WORTHWHILE = 2e-4  # of mean error, for another round


class Linear(NamedTuple):
    """The rows' relative errors near `point`."""

    point: Floats
    at_point: Floats
    slopes: Floats  # rows x values

    def errors(self, point: Floats) -> Floats:
        return self.at_point + self.slopes @ (point - self.point)

    def solve(self, used: Rows, pull: float = _PULL) -> Floats:
        """The best point for the rows that are `used`. A value that leaves its range is held at the end."""
        point, free = self.point.copy(), np.ones(len(self.point), bool)
        for _ in range(_REWEIGHTINGS):
            errors = self.errors(point)[used]
            weights = (np.maximum(np.abs(errors), _SMALL_ERROR) * len(errors)) ** -0.5
            matrix = np.vstack((self.slopes[used] * weights[:, None], np.sqrt(pull) * np.eye(len(point))))
            wanted = -np.concatenate((errors * weights, np.sqrt(pull) * (point - self.point)))
            point[free] += np.linalg.lstsq(matrix[:, free], wanted)[0]
            free &= (point >= 0.0) & (point <= 1.0)
            point = np.clip(point, 0.0, 1.0)
        return point


def least_error(errors_at: Callable[[Floats], Floats], start: Floats, rounds: int) -> Linear:
    """The best point found, with the slopes that were last measured."""
    point, errors, pull = start, errors_at(start), _PULL
    for _ in range(rounds):
        probes = np.where(point + _PROBE > 1.0, -_PROBE, _PROBE)
        slopes = np.transpose([errors_at(point + step) - errors for step in np.diag(probes)]) / probes
        linear, before = Linear(point, errors, slopes), np.abs(errors).mean()
        for _ in range(3):
            trial = linear.solve(np.ones(len(errors), bool), pull)
            if np.abs(trial_errors := errors_at(trial)).mean() < before:
                point, errors, pull = trial, trial_errors, pull / 2
                break
            pull *= 6
        if np.abs(errors).mean() > before - _WORTHWHILE:
            break
    return Linear(point, errors, slopes)
