"""Work for a joule: between generations, and with stacked DRAM."""

import pytest

from chipsandbox.core import load_chip, load_workload, simulate

PREFILL, DECODE = (load_workload("llama3-8b", phase=phase) for phase in ("prefill", "decode"))
H100 = load_chip("h100")
STACKED = H100.with_values(
    {
        "hbm.technology": "3d-stacked",
        "hbm.capacity": "28 GiB",
        "hbm.bandwidth": "8 TB/s",
        "hbm.latency": "auto",
    }
)
COOL = STACKED.with_values({"power_limit": "370 W"})


def test_tpu_v6e_gains_over_v5e_mostly_by_idling_for_less_time():
    old, new = (simulate(load_chip(name), PREFILL) for name in ("tpu-v5e", "tpu-v6e"))
    saved_j = {name: part.energy_j - new.parts[name].energy_j for name, part in old.parts.items()}
    assert new.energy_j < old.energy_j
    assert max(saved_j, key=saved_j.get) == "other"


@pytest.mark.xfail(
    reason="v6e's supply is not published; A100's voltage curve gives it a higher one than v5e"
)
def test_tpu_v6e_gains_the_67_per_cent_that_google_gives():
    old, new = (simulate(load_chip(name), PREFILL) for name in ("tpu-v5e", "tpu-v6e"))
    assert old.energy_j / new.energy_j == pytest.approx(1.67, rel=0.1)


def test_stacked_dram_helps_decode_and_pays_in_heat():
    assert not simulate(STACKED, DECODE).buildable
    hbm, stacked = simulate(H100, DECODE), simulate(COOL, DECODE)
    assert stacked.buildable
    assert stacked.time_s < hbm.time_s and stacked.energy_j < hbm.energy_j
    assert simulate(COOL, PREFILL).time_s > simulate(H100, PREFILL).time_s


def test_stacked_dram_pays_in_capacity():
    long_batch = DECODE.with_params(batch=64, seq=4096)
    assert simulate(H100, long_batch).fits_memory
    assert not simulate(COOL, long_batch).fits_memory
    assert not simulate(COOL.with_values({"hbm.capacity": "80 GiB"}), long_batch).buildable


def test_activations_in_other_cores_scratchpads_pay_for_the_trip():
    one, two, two_dies = (
        simulate(load_chip("tpu-v5p").with_values({"cores": cores, "dies": dies}), PREFILL).parts["dma"]
        for cores, dies in ((1, 1), (2, 1), (2, 2))
    )
    assert 0 == one.energy_j < two.energy_j < two_dies.energy_j
