"""Fits each measured chip's time calibration, cross-validated, beside a fitted roofline."""

from dataclasses import dataclass

import numpy as np
from campaigns import Campaign, series

from chipsandbox.core import load_chip, simulate
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.chip.rules import main_memory
from chipsandbox.core.chip.settings import FrozenMap
from chipsandbox.core.formats.designs.writer import dumps
from chipsandbox.core.formats.folders import shipped_folder
from chipsandbox.core.formats.measurements import Measurement
from chipsandbox.core.results.result import Floats
from chipsandbox.core.studies import calibration


@dataclass(frozen=True)
class Outcome:
    campaign: Campaign
    fit: calibration.Fit
    series: Floats  # gemm, prefill or decode, for each row
    measured_s: Floats
    predicted_s: Floats  # by the fold that left the row out
    roofline_s: Floats

    def error(self, name: str, roofline: bool = False) -> float:
        errors = np.abs((self.roofline_s if roofline else self.predicted_s) / self.measured_s - 1.0)
        return float(errors[self.series == name].mean())


def validate(campaign: Campaign) -> Outcome:
    rows = campaign.rows()
    fit, predicted_s = calibration.cross_validate(campaign.unfitted(), rows, campaign.fitted)
    names = np.array([series(row) for row in rows])
    roofline_s = np.zeros(len(rows))
    for name in set(names):
        roofline_s[names == name] = _roofline(fit.chip, [row for row in rows if series(row) == name])
    return Outcome(campaign, fit, names, calibration.measured(rows), predicted_s, roofline_s)


def _roofline(chip: Chip, rows: list[Measurement]) -> Floats:
    """overhead + max(FLOPs / rate, bytes / bandwidth), fitted on a grid over the same folds."""
    peak = simulate(chip, rows[0].work).peak_flops_per_s
    bandwidth = main_memory(chip).bandwidth.at(chip.clock)
    ops = [row.work.graph().blocks[0].ops[0] for row in rows]
    compute_s = np.array([op.flops for op in ops]) / peak
    memory_s = np.array([sum(tensor.size_bytes for tensor in op.reads + op.writes) for op in ops]) / bandwidth
    shares, overheads_s = np.arange(0.3, 1.2, 0.02), np.arange(0, 25e-6, 0.25e-6)
    roofs_s = np.maximum(compute_s / shares[:, None, None], memory_s / shares[:, None]).reshape(-1, len(rows))
    measured_s, fold = calibration.measured(rows), calibration.folds(rows)
    predicted_s = np.zeros(len(rows))
    for number in np.unique(fold):
        seen = fold != number
        errors = [
            np.abs((roofs_s[:, seen] + each) / measured_s[seen] - 1).mean(axis=1) for each in overheads_s
        ]
        overhead, roof = np.unravel_index(np.argmin(errors), (len(overheads_s), len(roofs_s)))
        predicted_s[~seen] = roofs_s[roof, ~seen] + overheads_s[overhead]
    return predicted_s


def write_presets(outcome: Outcome) -> None:
    """Puts the fit on all rows into the preset, and into those that inherit from it."""
    campaign = outcome.campaign
    chip = calibration.with_provenance(outcome.fit, campaign.fitted, outcome.error("gemm"), campaign.data)
    _write(campaign.preset, chip)
    for name in campaign.heirs:
        values = {f"calibration.{each}": chip.value(f"calibration.{each}") for each in campaign.fitted}
        basis = f"Not fitted: its time calibration is inherited from {chip.name}."
        heir = load_chip(name).with_values(values | {"calibration.basis": basis})
        sources = heir.sources.copy() | dict.fromkeys(values, f"estimate: inherited from {chip.name}")
        _write(name, heir.model_copy(update={"sources": FrozenMap(sources)}))


def _write(name: str, chip: Chip) -> None:
    (shipped_folder() / "chips" / f"{name}.toml").write_text(dumps(chip), encoding="utf-8")
