"""What scratchpads, caches and SparseCores each do for embedding lookups, through the public interface."""

import pytest

from chipsandbox.core import load_chip, load_workload, simulate

TPU = load_chip("tpu-v5e")  # it has no SparseCore and no cache
WITH_SPARSE_CORE = TPU.with_part("sparse_core", name="sparsecore")
WITH_CACHE = TPU.with_part("cache", name="l2", zone="shared", capacity="64 MiB")


def lookups(skew, **parameters):
    return load_workload(
        "embedding", **{"rows": 20_000_000, "dim": 128, "dtype": "fp32", "skew": skew} | parameters
    )


def dram_reads(result):
    return result.parts["hbm"].read_bytes


@pytest.mark.parametrize("skew", [0.0, 1.05])
def test_a_copy_engine_is_bound_by_issue_or_latency_and_leaves_dram_idle(skew):
    issuing = simulate(TPU, lookups(skew))
    waiting = simulate(TPU.with_values({"dma.in_flight": 16}), lookups(skew))
    assert issuing.losses["lookups"] > 0.9 * issuing.time_s
    assert (
        sum(s for cause, s in waiting.losses.items() if cause.startswith("latency:")) > 0.9 * waiting.time_s
    )
    assert waiting.parts["hbm"].utilization < issuing.parts["hbm"].utilization < 0.2


@pytest.mark.parametrize("skew", [0.0, 1.05])
def test_a_sparse_core_is_several_times_faster(skew):
    with_one = simulate(WITH_SPARSE_CORE, lookups(skew))
    assert simulate(TPU, lookups(skew)).time_s > 4 * with_one.time_s
    assert with_one.parts["vpu"].utilization == 0


def test_a_sparse_core_works_beside_the_matrix_units():
    """In steady state the next batch's lookups hide behind this batch's dense layers."""
    result = simulate(WITH_SPARSE_CORE, load_workload("dlrm"), rotate=1)
    busy = result.parts["sparsecore"].utilization + result.parts["mxu"].utilization
    assert busy > 1
    assert result.time_s < simulate(TPU, load_workload("dlrm"), rotate=1).time_s / 3


def test_a_cache_absorbs_a_skewed_hot_set():
    plain, cached = simulate(TPU, lookups(1.05)), simulate(WITH_CACHE, lookups(1.05))
    assert cached.parts["l2"].hit_rate > 0.6
    assert dram_reads(cached) < 0.4 * dram_reads(plain)
    assert cached.time_s < 0.7 * plain.time_s


def test_a_cache_does_nothing_for_uniform_indices():
    plain, cached = simulate(TPU, lookups(0.0)), simulate(WITH_CACHE, lookups(0.0))
    assert cached.parts["l2"].hit_rate < 0.02
    assert dram_reads(cached) == pytest.approx(dram_reads(plain), rel=0.02)
    assert cached.time_s == pytest.approx(plain.time_s, rel=0.02)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    "chip", [load_chip("h100"), WITH_CACHE, WITH_SPARSE_CORE], ids=["gpu", "cache", "merging"]
)
def test_gathers_vary_with_their_indices_and_nothing_else(chip, exact):
    times = [
        simulate(chip, lookups(1.05, lookups=2**16), seed=seed, exact=exact).time_s for seed in (0, 1, 2, 0)
    ]
    assert times[0] == times[3]
    assert 1 < max(times) / min(times) < 1.05


def test_a_copy_engine_takes_the_same_time_whatever_the_indices():
    assert len({simulate(TPU, lookups(1.05), seed=seed).time_s for seed in range(4)}) == 1


def test_a_warm_cache_keeps_hot_rows_until_the_rotation_outgrows_it():
    work = lookups(1.05, lookups=2**16)
    cold, warm, rotated = (simulate(WITH_CACHE, work, rotate=rotate) for rotate in (None, 1, 16))
    assert dram_reads(warm) < 0.8 * dram_reads(cold)
    assert dram_reads(rotated) == pytest.approx(dram_reads(cold), rel=0.03)


def test_a_cache_in_place_of_a_scratchpad_gains_on_skewed_lookups_and_pays_for_tags():
    planned = load_chip("tpu-v4i")
    cached = planned.without("cmem").with_part("cache", name="l2", zone="shared", capacity="128 MiB")
    before, after = simulate(planned, lookups(1.2)), simulate(cached, lookups(1.2))
    assert after.time_s < 0.8 * before.time_s
    assert dram_reads(after) < 0.2 * dram_reads(before)
    assert after.parts["l2"].area_mm2 > before.parts["cmem"].area_mm2
