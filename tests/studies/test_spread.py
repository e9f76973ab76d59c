import pytest

from chipsandbox.core import SandboxError, load_chip, load_workload, simulate, spread
from chipsandbox.core.studies.spread import Spread

THIN = {"m": 16, "n": 2048, "k": 4096}  # bound by memory, with weights that fit a large cache


def test_a_planned_dense_run_never_varies():
    chip, work = load_chip("tpu-v4"), load_workload("gemm", **THIN)
    assert set(spread(chip, work, 20).times_s) == {simulate(chip, work, rotate=1).time_s}


def test_a_cached_run_varies_between_warm_and_cold():
    chip, work = load_chip("a100"), load_workload("gemm", **THIN)
    found = spread(chip, work, 40)
    assert max(found.times_s) > 1.1 * min(found.times_s)
    assert min(found.times_s) >= simulate(chip, work, rotate=1).time_s * 0.99
    assert max(found.times_s) <= simulate(chip, work).time_s * 1.01


def test_gathers_vary_with_their_indices_and_no_noise_is_added():
    chip, work = load_chip("tpu-v4"), load_workload("embedding", lookups=16384, skew=1.1)
    found = spread(chip, work, 10)
    assert len(set(found.times_s)) > 1
    assert found == spread(chip, work, 10) != spread(chip, work, 10, seed=1)


def test_median_and_percentile():
    found = Spread(tuple(range(200, 0, -1)))
    assert (found.median_s, found.p99_s) == (100.5, 198)


@pytest.mark.parametrize("repeats", [0, -1, 1.5, 10**9])
def test_bad_repeats(repeats):
    with pytest.raises(SandboxError, match="repeats"):
        spread(load_chip("starter"), load_workload("gemm"), repeats)
