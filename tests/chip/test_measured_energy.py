import runpy
from types import SimpleNamespace

import numpy as np
import pytest
from support.checkout import CHECKOUT

from chipsandbox.core import load_chip, load_workload, simulate

energy = SimpleNamespace(**runpy.run_path(str(CHECKOUT / "benchmarks/accuracy/energy.py")))
measured = pytest.mark.skipif(
    not (energy.SILICON / "energy.csv").exists(), reason="the measurements are not beside this checkout"
)


@measured
def test_h100s_energy_is_within_ten_per_cent_and_its_preset_holds_the_fit():
    passes = energy.measured_passes("h100")
    shipped = np.array([load_chip("h100").value(f"calibration.{name}") for name in energy.FACTORS])
    assert len(passes.shapes) == 53
    assert energy.cross_validated_error(passes) < 0.10
    assert np.abs(passes.errors(shipped)).mean() < np.abs(passes.errors(energy.fit(passes))).mean() + 0.02


@measured
@pytest.mark.parametrize("board", energy.BOARDS)
def test_idle_power_follows_the_clock(board):
    assert energy.idle_error(board) < 0.10


def test_the_edge_chip_stays_under_five_watts_without_throttling():
    chip = load_chip("edge").with_values({"power_limit": "none"})
    result = simulate(chip, load_workload("resnet50", batch=1, dtype="int8"))
    assert 1 < result.power_w < 5
