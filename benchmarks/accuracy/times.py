"""Fits each measured chip's time calibration, cross-validated."""

from dataclasses import dataclass

import numpy as np
from campaigns import Campaign, series

from chipsandbox.core import load_chip
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.chip.settings import FrozenMap
from chipsandbox.core.formats.designs.writer import dumps
from chipsandbox.core.formats.folders import shipped_folder
from chipsandbox.core.results.result import Floats
from chipsandbox.core.studies import calibration

ROUNDS = 2  # the presets begin near their best values


@dataclass(frozen=True)
class Outcome:
    campaign: Campaign
    fit: calibration.Fit
    series: np.ndarray  # each row's kind of work
    measured_s: Floats
    predicted_s: Floats  # by the fold that left the row out

    def error(self, *names: str) -> float:
        return float(np.abs(self.predicted_s / self.measured_s - 1.0)[np.isin(self.series, names)].mean())


def validate(campaign: Campaign) -> Outcome:
    rows = campaign.rows()
    fit, predicted_s = calibration.cross_validate(load_chip(campaign.preset), rows, campaign.fitted, ROUNDS)
    return Outcome(campaign, fit, np.array(list(map(series, rows))), calibration.measured(rows), predicted_s)


def write_presets(outcome: Outcome) -> None:
    """Puts the fit on all rows into the preset, and into those that inherit from it."""
    campaign = outcome.campaign
    chip = calibration.with_provenance(outcome.fit, campaign.fitted, outcome.error("gemm"), campaign.data)
    if "decode" in outcome.series:
        chip = chip.with_values({"calibration.attention_error": round(outcome.error("prefill", "decode"), 3)})
    _write(campaign.preset, chip)
    for name in campaign.heirs:
        values = {path: chip.value(path) for path in map(calibration.path_of, campaign.fitted)}
        basis = f"Not fitted: its time calibration is inherited from {chip.name}."
        heir = load_chip(name).with_values(values | {"calibration.basis": basis})
        sources = heir.sources.copy() | dict.fromkeys(values, f"estimate: inherited from {chip.name}")
        _write(name, heir.model_copy(update={"sources": FrozenMap(sources)}))


def _write(name: str, chip: Chip) -> None:
    (shipped_folder() / "chips" / f"{name}.toml").write_text(dumps(chip), encoding="utf-8")
