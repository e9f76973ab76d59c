"""A design against a baseline, and several chips against several workloads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from ...chip.chip import Chip
from ...errors import SandboxError
from ...results.simulate import simulate
from ...results.trust import UNMEASURED_ERROR
from ...workload.workload import Workload
from ..diagnosis.explain import cause_label, times_by_cause
from .differences import Difference, chip_differences, counterparts, with_calibration_of, workload_differences

if TYPE_CHECKING:
    from ...results.result import Result

LEAST_MARGIN = 0.02  # a different choice of tile alone can move a time this far
MOST_EDITS = 4  # designs that share a calibration and differ in no more settings count as one chip


class Run(NamedTuple):
    """A result with all that is needed to get it again."""

    chip: Chip
    work: Workload
    result: "Result"
    seed: int = 0
    rotate: int | None = None
    exact: bool = False


def run_of(chip: Chip, work: Workload, seed: int = 0, rotate: int | None = None, exact: bool = False) -> Run:
    return Run(chip, work, simulate(chip, work, seed, rotate, exact), seed, rotate, exact)


@dataclass(frozen=True, slots=True)
class Gain:
    """What one cause cost in seconds, or one part in joules, in each design."""

    label: str
    baseline: float
    design: float

    @property
    def saved(self) -> float:
        return self.baseline - self.design


@dataclass(frozen=True, slots=True)
class Gap:
    """A figure in both designs. What the `gains` saved, largest change first, adds up to the difference."""

    baseline: float
    design: float
    margin: float  # the model's error on the gap, as a fraction
    gains: tuple[Gain, ...]

    @property
    def ratio(self) -> float:
        """Baseline over design: the speedup, or the gain in work per joule."""
        return self.baseline / self.design

    @property
    def too_close(self) -> bool:
        return max(self.ratio, 1.0 / self.ratio) - 1.0 <= self.margin


@dataclass(frozen=True, slots=True)
class Comparison:
    baseline: Run
    design: Run
    sentence: str
    time: Gap
    energy: Gap
    settings: tuple[Difference, ...]
    calibration: tuple[Difference, ...]
    equalized_ratio: float | None = None  # the speedup if the design had the baseline's calibration


@dataclass(frozen=True, slots=True)
class Cell:
    """One chip on one workload. It has a `reason` instead of a `run` if it cannot be simulated."""

    chip_index: int
    work_index: int
    run: Run | None
    comparison: Comparison | None  # with the first chip; None for that chip, or if either cannot run
    reason: str = ""


def compare(
    baseline: Chip,
    design: Chip,
    work: Workload,
    seed: int = 0,
    rotate: int | None = None,
    equalize: bool = False,
) -> Comparison:
    """Runs `work` on both. With `equalize`, the design takes the baseline's calibration."""
    first = run_of(baseline, work, seed, rotate)
    if equalize and isinstance(design, Chip):
        design = with_calibration_of(design, baseline)
    return with_calibration_weighed(compare_runs(first, run_of(design, work, seed, rotate)))


def compare_runs(baseline: Run, design: Run) -> Comparison:
    """Compares two results that are already there. Their workloads may differ."""
    settings, calibration = chip_differences(baseline.chip, design.chip)
    settings += workload_differences(baseline.work, design.work)
    same_work = baseline.work.source == design.work.source
    one_chip = same_work and not calibration and len(settings) <= MOST_EDITS
    error = max(baseline.result.trust.error, design.result.trust.error)
    old, new = baseline.result, design.result
    time = _gap(old.time_s, new.time_s, _time_gains(baseline, design), error, one_chip)
    # A calibration states its error of time only.
    energy_error = max(error, UNMEASURED_ERROR)
    energy = _gap(old.energy_j, new.energy_j, _energy_gains(baseline, design), energy_error, one_chip)
    caveat = " They are calibrated differently, which may account for part of that." * bool(calibration)
    return Comparison(baseline, design, _sentence(time, energy) + caveat, time, energy, settings, calibration)


def with_calibration_weighed(pair: Comparison) -> Comparison:
    """Runs the design again with the baseline's calibration, and says how much of the gap that removes."""
    if not pair.calibration:
        return pair
    run = pair.design
    chip = with_calibration_of(run.chip, pair.baseline.chip)
    equalized = simulate(chip, run.work, run.seed, run.rotate, run.exact)
    ratio = pair.time.baseline / equalized.time_s
    sentence = _sentence(pair.time, pair.energy)
    if abs(pair.time.ratio / ratio - 1) > LEAST_MARGIN:
        speed = "takes the same time" if abs(ratio - 1) < 0.005 else _speed(ratio)
        sentence += f" Fitted values shape that: with the baseline's calibration, it {speed}."
    return replace(pair, sentence=sentence, equalized_ratio=ratio)


def stream_table(
    chips: Sequence[Chip],
    works: Sequence[Workload],
    seed: int = 0,
    rotate: int | None = None,
    equalize: bool = False,
    exact: bool = False,
) -> Iterator[Cell]:
    """Every chip on every workload, each compared with the first chip. Stop reading to cancel."""
    if equalize:
        chips = [with_calibration_of(chip, chips[0]) for chip in chips]
    for work_index, work in enumerate(works):
        first: Run | None = None
        for chip_index, chip in enumerate(chips):
            try:
                run = run_of(chip, work, seed, rotate, exact)
            except SandboxError as error:
                yield Cell(chip_index, work_index, None, None, str(error))
                continue
            pair = with_calibration_weighed(compare_runs(first, run)) if first else None
            yield Cell(chip_index, work_index, run, pair)
            first = first if chip_index else run


def _gap(baseline: float, design: float, gains: list[Gain], error: float, one_chip: bool) -> Gap:
    margin = error
    if one_chip:
        # Both runs err alike in what the edit left alone, so the error falls only on what it moved.
        moved = sum(abs(gain.saved) for gain in gains) / min(baseline, design)
        margin = error * min(moved, 1.0)
    kept = sorted((gain for gain in gains if gain.baseline or gain.design), key=lambda gain: -abs(gain.saved))
    return Gap(baseline, design, max(margin, LEAST_MARGIN), tuple(kept))


def _labels(baseline: Chip, design: Chip) -> tuple[dict[str, str], dict[str, str]]:
    """In each chip, the common label of the parts that do one job under two names."""
    pairs = counterparts(baseline, design)
    return {pair.baseline: pair.label for pair in pairs}, {pair.design: pair.label for pair in pairs}


def _paired(old: Mapping[str, float], new: Mapping[str, float]) -> list[Gain]:
    return [Gain(label, old.get(label, 0.0), new.get(label, 0.0)) for label in {**old, **new}]


def _time_gains(baseline: Run, design: Run) -> list[Gain]:
    def labelled(run: Run, labels: dict[str, str]) -> dict[str, float]:
        times_s = {}
        for key, time_s in times_by_cause(run.result).items():
            family, colon, part = key.partition(":")
            times_s[cause_label(family + colon + labels.get(part, part))] = time_s
        return times_s

    return _paired(*map(labelled, (baseline, design), _labels(baseline.chip, design.chip)))


def _energy_gains(baseline: Run, design: Run) -> list[Gain]:
    def labelled(run: Run, labels: dict[str, str]) -> dict[str, float]:
        energies_j: dict[str, float] = defaultdict(float)
        for name, part in run.result.parts.items():
            energies_j["Idle" if name == "other" else labels.get(name, name)] += part.energy_j
        return energies_j

    return _paired(*map(labelled, (baseline, design), _labels(baseline.chip, design.chip)))


def _speed(ratio: float) -> str:
    return f"is {ratio:.2f}× as fast" if ratio > 1 else f"takes {1 / ratio:.2f}× as long"


def _sentence(time: Gap, energy: Gap) -> str:
    if time.baseline == time.design:
        speed = "takes the same time"
    elif time.too_close:
        speed = f"is too close to call in time ({1 / time.ratio - 1:+.1%}, inside ±{time.margin:.0%})"
    else:
        speed = _speed(time.ratio)
    change = 1 / energy.ratio - 1
    if energy.baseline == energy.design:
        used = "uses the same energy"
    elif energy.too_close:
        used = f"is too close to call in energy ({change:+.1%}, inside ±{energy.margin:.0%})"
    else:
        used = f"uses {abs(change):.0%} {'more' if change > 0 else 'less'} energy"
    return f"Against the baseline, the design {speed} and {used}."
