"""The presets against measured times, so that a change which makes them less true fails."""

import importlib

import numpy as np
import pytest
from support.checkout import CHECKOUT

from chipsandbox.core import load_chip
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.studies import calibration

# The targets for the mean error over all the chips that have the rows.
TARGETS = {
    "quantised gemm": 0.11,
    "experts": 0.10,
    "latent-attention": 0.09,
    "prefill": 0.09,
    "decode": 0.09,
    "conv": 0.17,
}
MISSED = {
    "experts": "A100's rows come from a Triton kernel that is far slower than its dense products",
    "latent-attention": "B200's decoding kernels change with the number of heads, and the model has one",
    "prefill": "libraries change kernels from shape to shape, and the model has one for each chip",
    "decode": "libraries change kernels from shape to shape, and the model has one for each chip",
}
# Each chip's: the first release's cross-validated error and half a point, and 11% for AMD's.
WORST = {
    "a100": {"gemm": 0.082, "prefill": 0.111, "decode": 0.123},
    "h100": {"gemm": 0.071, "prefill": 0.124, "decode": 0.090},
    "b200": {"gemm": 0.090, "prefill": 0.117, "decode": 0.116},
    "l40s": {"gemm": 0.107, "prefill": 0.160, "decode": 0.134},
    "v100": {"gemm": 0.104},
    "tpu-v6e": {"gemm": 0.056},
    "mi300x": {"gemm": 0.11},
    "mi355x": {"gemm": 0.11},
}
ENERGY_AND_AREA = ("compute_energy", "sram_energy", "dram_energy", "idle_power", "area")


@pytest.fixture(scope="module")
def campaigns():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(CHECKOUT / "benchmarks" / "accuracy")
        return importlib.import_module("campaigns")


@pytest.fixture(scope="module")
def errors(campaigns):
    """By chip and kind of work, each row's."""
    found = {}
    for campaign in filter(campaigns.Campaign.available, campaigns.CAMPAIGNS):
        rows = campaign.rows()
        times_s = calibration.simulated(load_chip(campaign.preset), rows)
        times_s += calibration.harness_seconds(times_s, rows) * np.array([row.harness for row in rows])
        series = np.array(list(map(campaigns.series, rows)))
        found[campaign.preset] = {
            work: calibration.errors(times_s, rows)[series == work] for work in set(series)
        }
    return found


@pytest.mark.parametrize(("name", "work"), [(name, work) for name in WORST for work in WORST[name]])
def test_a_preset_stays_true_to_its_measurements(errors, name, work):
    if name not in errors:
        pytest.skip(f"the measurements of {name} are not shipped")
    assert errors[name][work].mean() <= WORST[name][work]


@pytest.mark.parametrize(
    "work",
    [pytest.param(w, marks=pytest.mark.xfail(reason=MISSED[w])) if w in MISSED else w for w in TARGETS],
)
def test_a_kind_of_work_meets_its_target(errors, work):
    rows = [chip[work] for chip in errors.values() if work in chip]
    if not rows:
        pytest.skip("V100's calibration needs measurements that are not shipped")
    assert np.concatenate(rows).mean() <= TARGETS[work]


def test_fitted_values_are_plausible_and_heirs_have_their_relative_s_and_say_so(campaigns):
    for campaign in campaigns.CAMPAIGNS:
        fitted = load_chip(campaign.preset)
        paths = {name: calibration.path_of(name) for name in calibration.PLAUSIBLE}
        changed = {name for name, path in paths.items() if fitted.value(path) != Chip().value(path)}
        assert changed - set(ENERGY_AND_AREA) <= set(campaign.fitted)
        for name in campaign.fitted:
            (low, high), value = calibration.PLAUSIBLE[name], fitted.value(paths[name])
            assert low <= getattr(value, "value", value) <= high
        for heir in map(load_chip, campaign.heirs):
            assert fitted.name in heir.calibration.basis and heir.calibration.error is None
            assert all(heir.value(paths[name]) == fitted.value(paths[name]) for name in campaign.fitted)
