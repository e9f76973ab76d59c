import pytest

from chipsandbox.core import compare, load_chip, load_workload, save_chip, simulate
from chipsandbox.core.results.trust import UNMEASURED_ERROR


def error(chip, name="gemm"):
    return simulate(chip, load_workload(name)).trust.error


def test_a_measured_chip_states_the_error_that_was_measured_for_that_work():
    chip = load_chip("h100").with_values({"calibration.attention_error": 0.125})
    assert error(load_chip("h100")) == pytest.approx(chip.calibration.error)
    assert 0.125 <= error(chip, "attention") < UNMEASURED_ERROR
    assert error(load_chip("starter")) == pytest.approx(UNMEASURED_ERROR)


def test_trust_falls_with_each_edit_even_after_saving(tmp_path):
    chip = load_chip("h100")
    near = chip.with_values({"name": "Mine", "cores": 264})
    far = near.with_values({"tensor_core.count": 32, "l2.capacity": "400 MiB", "hbm.bandwidth": "20 TB/s"})
    assert error(chip) < error(near) < error(far) == pytest.approx(UNMEASURED_ERROR)
    save_chip(near, tmp_path / "near.toml")
    trust = simulate(load_chip(tmp_path / "near.toml"), load_workload("gemm")).trust
    assert trust.error == error(near) and f"measured on {chip.name}, from which" in trust.sentence


def test_a_comparison_s_margin_follows_the_kind_of_work():
    old, new = load_chip("a100"), load_chip("h100")
    products, lookups = (compare(old, new, load_workload(name)).time.margin for name in ("gemm", "embedding"))
    assert products == pytest.approx(max(old.calibration.error, new.calibration.error))
    assert lookups > 2 * products
