"""Fits a chip's time calibration to measured times, and says how well the fit holds on unseen shapes."""

import functools
import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..chip.chip import Chip
from ..chip.options import Compiler
from ..chip.settings import FrozenMap, suggest
from ..errors import SandboxError
from ..formats.measurements import Measurement
from ..records import Ints
from ..results.result import Floats
from ..results.simulate import simulate
from ..units import Delay, quote
from .fitting import least_error

# What may be fitted, and the range in which each value is believable. Times are in seconds.
PLAUSIBLE: dict[str, tuple[float, float]] = {
    "matrix_efficiency": (0.75, 1.0),
    "attention_efficiency": (0.6, 1.0),
    "scaled_efficiency": (0.5, 1.0),
    "vector_efficiency": (0.4, 1.0),
    "dram_efficiency": (0.80, 0.98),
    "stride_efficiency": (0.80, 1.0),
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
    # The kernel library's.
    "cache_write_ops": (5.0, 100.0),
    "quantize_ops": (4.0, 80.0),
}
FOR_PRODUCTS = ("matrix_efficiency", "dram_efficiency", "launch", "latency_factor", "store_factor")
FOR_ATTENTION = ("vector_efficiency", "attention_setup")
FOLDS = 5
ROUNDS = 8
_MOST_HARNESS_S = 25e-6
_GEMM_WEIGHT = 2.0  # of a plain product's error in a fit, since they are most of nearly every run


def path_of(name: str) -> str:
    return f"{'compiler' if name in Compiler.model_fields else 'calibration'}.{name}"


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


def folds(rows: Sequence[Measurement]) -> Ints:
    """Each row's fold. Rows with the same weight shape share one, so no fit sees a test shape."""
    shapes = sorted({row.shape for row in rows})
    random.Random(0).shuffle(shapes)
    fold_of = {shape: index % FOLDS for index, shape in enumerate(shapes)}
    return np.array([fold_of[row.shape] for row in rows])


def cross_validate(
    chip: Chip, rows: Sequence[Measurement], names: Sequence[str], rounds: int = ROUNDS
) -> tuple[Fit, Floats]:
    """The fit on all rows, from the chip's own values; and each row's time by a fit that left its shape out.

    Each fold's values are solved from the other folds' rows, with the slopes measured around the whole fit.
    """
    for name in names:
        if name not in PLAUSIBLE:
            raise SandboxError(f"{quote(name)} cannot be fitted; {suggest(name, PLAUSIBLE)}")
    if len({row.shape for row in rows}) < FOLDS:
        raise SandboxError(f"Calibration needs measurements of at least {FOLDS} different weight shapes")
    paths, (low, high) = list(map(path_of, names)), np.log([PLAUSIBLE[name] for name in names]).T
    marked, measured_s = np.array([row.harness for row in rows]), measured(rows)
    plain = np.array([row.work.name == "gemm" and not row.work.params["quantize"] for row in rows])
    weights = np.where(plain, _GEMM_WEIGHT, 1.0)

    def fit_at(point: Floats) -> Fit:
        """The last of the point is the harness's constant."""
        values = (float(f"{value:.3g}") for value in np.exp(low + point[:-1] * (high - low)))
        return Fit(chip.with_values(dict(zip(paths, values, strict=True))), point[-1] * _MOST_HARNESS_S)

    times_s = functools.cache(lambda tried: simulated(tried, rows))

    def errors_at(point: Floats) -> Floats:
        fit = fit_at(point)
        return ((times_s(fit.chip) + fit.harness_s * marked) / measured_s - 1.0) * weights / weights.mean()

    given = [value.at(chip.clock) if isinstance(value, Delay) else value for value in map(chip.value, paths)]
    start = np.append(np.clip((np.log([value or 1e-12 for value in given]) - low) / (high - low), 0, 1), 0.0)
    start[-1] = harness_seconds(times_s(fit_at(start).chip), rows) / _MOST_HARNESS_S
    linear, fold = least_error(errors_at, start, rounds), folds(rows)
    predicted_s = np.zeros(len(rows))
    for number in np.unique(fold):
        held = [row for row, own in zip(rows, fold, strict=True) if own == number]
        predicted_s[fold == number] = fit_at(linear.solve(fold != number)).predict(held)
    return fit_at(linear.point), predicted_s


def with_provenance(fit: Fit, names: Sequence[str], error: float, data: str) -> Chip:
    """The fitted chip, saying what it was fitted to and how well."""
    basis = f"Time is fitted to {data}."
    chip = fit.chip.with_values({"calibration.basis": basis, "calibration.error": round(error, 3)})
    sources = chip.sources.copy() | {path_of(name): f"fitted to {data}" for name in names}
    return chip.model_copy(update={"sources": FrozenMap(sources)})
