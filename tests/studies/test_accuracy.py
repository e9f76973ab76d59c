"""The presets against measured times, so that a change which makes them less true fails."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from chipsandbox.core import load_chip
from chipsandbox.core.chip.options import Calibration
from chipsandbox.core.studies import calibration

# Mean errors of the shipped fit on all its rows, with a little slack.
WORST = {
    "a100": {"gemm": 0.078, "prefill": 0.108, "decode": 0.12},
    "h100": {"gemm": 0.068, "prefill": 0.122, "decode": 0.092},
    "b200": {"gemm": 0.085, "prefill": 0.117, "decode": 0.113},
    "l40s": {"gemm": 0.115},
    "v100": {"gemm": 0.102},
    "tpu-v6e": {"gemm": 0.054},
}
ENERGY_AND_AREA = ("compute_energy", "sram_energy", "dram_energy", "idle_power", "area")


@pytest.fixture
def campaigns(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[2] / "benchmarks" / "accuracy")
    return importlib.import_module("campaigns")


@pytest.mark.parametrize("name", WORST)
def test_a_preset_stays_true_to_its_measurements(campaigns, name):
    campaign = next(each for each in campaigns.CAMPAIGNS if each.preset == name)
    if not campaign.available():
        pytest.skip(f"the measurements of {name} are not shipped")
    chip, rows = load_chip(name), campaign.rows()
    harness_s = calibration.harness_seconds(calibration.simulated(chip, rows), rows)
    errors = calibration.errors(calibration.Fit(chip, harness_s).predict(rows), rows)
    series = np.array([campaigns.series(row) for row in rows])
    for work, worst in WORST[name].items():
        assert errors[series == work].mean() <= worst, work


def test_heirs_have_their_relative_s_values_and_say_so(campaigns):
    for campaign in campaigns.CAMPAIGNS:
        fitted = load_chip(campaign.preset)
        changed = {
            name
            for name in calibration.PLAUSIBLE
            if getattr(fitted.calibration, name) != getattr(Calibration(), name)
        }
        assert changed - set(ENERGY_AND_AREA) <= set(campaign.fitted)
        for heir in map(load_chip, campaign.heirs):
            assert fitted.name in heir.calibration.basis and heir.calibration.error is None
            assert all(
                getattr(heir.calibration, name) == getattr(fitted.calibration, name)
                for name in changed - {"idle_power"}
            )
