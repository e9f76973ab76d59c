"""Fits a chip's time calibration to measured times, and says how well the fit holds on unseen shapes."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..chip.chip import Chip
from ..chip.settings import FrozenMap, suggest
from ..errors import SandboxError
from ..formats.measurements import Measurement
from ..results.result import Floats
from ..results.simulate import simulate
from ..units import Delay, quote

Indices = NDArray[np.intp]

# What may be fitted, and the range in which each value is believable. Times are in seconds.
PLAUSIBLE: dict[str, tuple[float, float]] = {
    "matrix_efficiency": (0.75, 1.0),
    "vector_efficiency": (0.4, 1.0),
    "dram_efficiency": (0.80, 0.95),
    "launch": (0.3e-6, 6e-6),
    "latency_factor": (0.7, 2.5),
    "port_factor": (0.4, 1.5),
    "store_factor": (0.1, 1.0),
    "barrier_clocks": (5.0, 400.0),
    "split_overhead": (0.3e-6, 6e-6),
    "attention_setup": (0.1e-6, 6e-6),
    "regroup_overhead": (2e-6, 12e-6),
    "burst": (50e-6, 5e-3),
    # Time shows energy only through throttling.
    "compute_energy": (0.5, 2.0),
    "sram_energy": (0.5, 2.0),
}
FOR_PRODUCTS = ("matrix_efficiency", "dram_efficiency", "launch", "latency_factor", "store_factor")
FOR_ATTENTION = ("vector_efficiency", "attention_setup")
FOLDS = 5
ROUNDS = 8
_PROBE = 0.06  # of a value's range; wide, because plans change in jumps
_SMALL_ERROR = 0.03  # below this, errors are squared rather than absolute, which keeps the steps stable
_PULL = 0.002  # toward the starting values, so that a value the data says nothing about stays put
_MOST_HARNESS_S = 25e-6


@dataclass(frozen=True)
class Fit:
    chip: Chip
    harness_s: float  # the constant that the measuring harness adds to the rows marked so

    def predict(self, rows: Sequence[Measurement]) -> Floats:
        return simulated(self.chip, rows) + self.harness_s * np.array([row.harness for row in rows])


def simulated(chip: Chip, rows: Sequence[Measurement]) -> Floats:
    return np.array([simulate(chip, row.work, rotate=row.rotate).time_s for row in rows])


def measured(rows: Sequence[Measurement]) -> Floats:
    return np.array([row.time_s for row in rows])


def errors(predicted_s: Floats, rows: Sequence[Measurement]) -> Floats:
    return np.abs(predicted_s / measured(rows) - 1.0)


def harness_seconds(simulated_s: Floats, rows: Sequence[Measurement]) -> float:
    """The constant that makes the mean error least: a weighted median of what is left over."""
    marked = np.array([row.harness for row in rows])
    if not marked.any():
        return 0.0
    times_s = measured(rows)[marked]
    left_s = times_s - simulated_s[marked]
    order = np.argsort(left_s)
    weights = np.cumsum(1.0 / times_s[order])
    return float(np.clip(left_s[order][np.searchsorted(weights, weights[-1] / 2)], 0.0, _MOST_HARNESS_S))


class _Search:
    """Damped Gauss-Newton on the mean absolute error. A point has each value's place in its range, 0 to 1."""

    def __init__(self, chip: Chip, rows: Sequence[Measurement], names: Sequence[str]) -> None:
        self.chip, self.rows, self.names = chip, rows, names
        self.low, self.high = np.log([PLAUSIBLE[name] for name in names]).T
        values = [chip.value(f"calibration.{name}") for name in names]
        numbers = [value.at(chip.clock) if isinstance(value, Delay) else value for value in values]
        self.start = np.clip((np.log(np.maximum(numbers, 1e-12)) - self.low) / (self.high - self.low), 0, 1)
        self.marked = np.array([row.harness for row in rows], float)
        self.known: dict[tuple[float, ...], Floats] = {}

    def values(self, point: Floats) -> tuple[float, ...]:
        return tuple(float(f"{value:.3g}") for value in np.exp(self.low + point * (self.high - self.low)))

    def chip_at(self, point: Floats) -> Chip:
        paths = (f"calibration.{name}" for name in self.names)
        return self.chip.with_values(dict(zip(paths, self.values(point), strict=True)))

    def times(self, point: Floats) -> Floats:
        """For every row, so that folds can share the runs that they have in common."""
        key = self.values(point)
        if key not in self.known:
            self.known[key] = simulated(self.chip_at(point), self.rows)
        return self.known[key]

    def residuals(self, point: Floats, used: Indices) -> tuple[Floats, float]:
        times_s, rows = self.times(point)[used], [self.rows[index] for index in used.tolist()]
        harness_s = harness_seconds(times_s, rows)
        return (times_s + harness_s * self.marked[used]) / measured(rows) - 1.0, harness_s

    def cost(self, point: Floats, used: Indices) -> float:
        return float(
            np.abs(self.residuals(point, used)[0]).mean() + _PULL * np.square(point - self.start).sum()
        )

    def fit(self, used: Indices) -> Fit:
        point, damping = self.start, 0.01
        for _ in range(ROUNDS):
            now = self.residuals(point, used)[0]
            probes = np.where(point + _PROBE > 1.0, -_PROBE, _PROBE)
            slopes = (
                np.array([self.residuals(point + step, used)[0] - now for step in np.diag(probes)]).T / probes
            )
            for _ in range(3):
                trial = self._step(point, now, slopes, damping)
                if self.cost(trial, used) < self.cost(point, used) - 1e-4:
                    point, damping = trial, damping / 2
                    break
                damping *= 6
            else:
                break
        return Fit(self.chip_at(point), self.residuals(point, used)[1])

    def _step(self, point: Floats, now: Floats, slopes: Floats, damping: float) -> Floats:
        """The best move by the linear model, within the ranges: reweighted coordinate descent."""
        move = np.zeros(len(point))
        for _ in range(60):
            weights = 1.0 / np.maximum(np.abs(now + slopes @ move), _SMALL_ERROR) / len(now)
            for index, column in enumerate(slopes.T):
                away = point[index] + move[index] - self.start[index]
                pull = weights @ (column * (now + slopes @ move)) + 2 * _PULL * away + damping * move[index]
                move[index] -= pull / (weights @ column**2 + 2 * _PULL + damping)
                move[index] = np.clip(move[index], -point[index], 1.0 - point[index])
        return point + move


def folds(rows: Sequence[Measurement]) -> Indices:
    """Each row's fold. Rows with the same weight shape share one, so no fit sees a test shape."""
    shapes = sorted({row.shape for row in rows})
    random.Random(0).shuffle(shapes)
    fold_of = {shape: index % FOLDS for index, shape in enumerate(shapes)}
    return np.array([fold_of[row.shape] for row in rows])


def cross_validate(chip: Chip, rows: Sequence[Measurement], names: Sequence[str]) -> tuple[Fit, Floats]:
    """The fit on all rows, and each row's time as predicted by a fit that never saw its shape.

    Every fit starts from the chip's own values.
    """
    for name in names:
        if name not in PLAUSIBLE:
            raise SandboxError(f"{quote(name)} cannot be fitted; {suggest(name, PLAUSIBLE)}")
    if len({row.shape for row in rows}) < FOLDS:
        raise SandboxError(f"Calibration needs measurements of at least {FOLDS} different weight shapes")
    search, fold = _Search(chip, rows, names), folds(rows)
    predicted_s = np.zeros(len(rows))
    for number in np.unique(fold):
        held = np.flatnonzero(fold == number)
        predicted_s[held] = search.fit(np.flatnonzero(fold != number)).predict(
            [rows[index] for index in held.tolist()]
        )
    return search.fit(np.arange(len(rows))), predicted_s


def with_provenance(fit: Fit, names: Sequence[str], error: float, data: str) -> Chip:
    """The fitted chip, saying what it was fitted to and how well."""
    basis = f"Time is fitted to {data}."
    chip = fit.chip.with_values({"calibration.basis": basis, "calibration.error": round(error, 3)})
    sources = chip.sources.copy() | {f"calibration.{name}": f"fitted to {data}" for name in names}
    return chip.model_copy(update={"sources": FrozenMap(sources)})
