"""What follows from the data paths, occupancy and power limit of chips built like GPUs."""

import itertools

import pytest
from support.runs import chip, gemm, run, share, tiling, traffic, worst

from chipsandbox.core import SandboxError


def data_paths():
    blackwell = chip("b200", power_limit="none", tensor_core__rows=16, compiler__tile="128x128x64")
    hopper = blackwell.without("tmem")
    ampere = hopper.with_values(
        {
            "tensor_core.operands": "registers",
            "tensor_core.asynchronous": False,
            "copy.max_transfer": 512,
            "copy.issue_interval": "1 clk",
            "copy.multicast": 1,
        }
    )
    return ampere.without("copy"), ampere, hopper, blackwell


def test_each_data_path_frees_registers_waits_less_and_overlaps_more():
    runs = [gemm(design, 8192, 8192, 1024) for design in data_paths()]
    for old, new in itertools.pairwise(runs):
        per_tile = [tiling(r).footprint_bytes["registers"] / tiling(r).resident for r in (old, new)]
        assert per_tile[1] < per_tile[0]
        assert new.losses["sync"] <= old.losses["sync"] * 1.001
        assert new.time_s <= old.time_s * 1.001
    assert runs[0].losses["sync"] > 1.5 * runs[-1].losses["sync"]
    assert runs[0].time_s > 1.3 * runs[-1].time_s


def test_without_tmem_accumulators_crowd_the_registers_and_short_k_suffers_most():
    with_tmem = chip("b200", power_limit="none")
    without = with_tmem.without("tmem")
    slowdowns = []
    for k in (1024, 16384):
        before, after = gemm(with_tmem, 8192, 8192, k), gemm(without, 8192, 8192, k)
        assert (
            tiling(after).footprint_bytes["registers"]
            > 64 * 1024
            > tiling(before).footprint_bytes["registers"]
        )
        slowdowns.append(after.time_s / before.time_s)
    assert slowdowns[0] > max(slowdowns[1], 1.03)
    fewer = gemm(without.with_values({"cores": 147}), 128, 128, 128)
    assert (before.area_mm2 - after.area_mm2) / (after.area_mm2 - fewer.area_mm2) < 0.1 * 148


def test_the_exponential_limits_attention_with_small_heads_and_fusion_removes_the_scores():
    shape = {"batch": 4, "seq": 4096, "heads": 32, "head_dim": 64}
    fused = run("b200", "attention", **shape)
    doubled = run(chip("b200", cuda_core__exp_rate=32), "attention", **shape)
    assert worst(fused) == "vector"
    assert doubled.time_s < 0.8 * fused.time_s
    assert run(chip("b200", tensor_core__rate_bf16=8), "attention", **shape).time_s > 0.85 * fused.time_s
    unfused = run(chip("b200", compiler__fusion=False), "attention", **shape)
    score_bytes = 4 * 32 * 4096**2 * 2
    assert traffic(unfused) > 3.9 * score_bytes > 20 * traffic(fused)  # written, read, written and read
    assert unfused.flops == fused.flops


def test_one_tile_more_than_a_wave_holds_is_a_step_in_time():
    forced = chip("h100", compiler__tile="128x256x64", power_limit="none")
    fewer, full, over = (gemm(forced, 128 * tiles, 256, 4096, rotate=1) for tiles in (131, 132, 133))
    assert full.time_s < 1.02 * fewer.time_s
    assert over.time_s > 1.4 * full.time_s
    assert share(over, "idle_cores") > 0.3


def test_with_one_buffer_tiles_too_large_to_share_a_core_expose_latency():
    few = chip("a100", cores=16, compiler__buffers=1)  # so that L2's bandwidth is not in the way
    small, large = (
        gemm(few.with_values({"compiler.tile": tile}), 8192, 8192, 8192)
        for tile in ("128x128x64", "128x256x64")
    )
    assert tiling(small).resident > tiling(large).resident == 1
    assert share(large, "latency") > 1.5 * share(small, "latency")
    assert large.time_s > small.time_s


def test_a_chip_over_its_power_limit_throttles_to_it():
    free, held = (gemm(chip("h100", power_limit=limit), 16384, 16384, 16384) for limit in ("none", "400 W"))
    assert free.losses["throttling"] == 0
    assert held.power_w == pytest.approx(400, rel=0.01)
    assert held.time_s - free.time_s == pytest.approx(held.losses["throttling"])
    assert held.energy_j < free.energy_j  # the voltage fell with the clock


def test_below_the_slowest_clock_the_chip_pauses():
    assert gemm(chip("h100", power_limit="100 W"), 16384, 16384, 16384).power_w == pytest.approx(
        100, rel=0.01
    )


def test_a_type_that_the_unit_lacks_is_converted_with_a_warning():
    result = gemm("a100", 4096, 4096, 4096, dtype="fp8")
    assert result.warnings == ["tensor_core has no fp8, so fp8 is converted to bf16."]
    assert result.peak_flops_per_s == pytest.approx(312e12, rel=0.01)
    assert result.parts["cuda_core"].energy_j > gemm("a100", 4096, 4096, 4096).parts["cuda_core"].energy_j


def test_a_forced_tile_that_does_not_fit_names_the_memories():
    with pytest.raises(SandboxError, match="512 x 512 x 64 of 'gemm' does not fit smem and registers"):
        gemm(chip("h100", compiler__tile="512x512x64"), 4096, 4096, 4096)


def test_multicast_cuts_the_reads_from_l2_and_not_those_from_dram():
    alone, paired = (
        gemm(chip("h100", copy__multicast=cores, compiler__tile="128x128x64"), 2048, 2048, 2048)
        for cores in (1, 4)
    )
    requests = 16 * 16 * 2 * 128 * 2048 * 2
    assert alone.parts["l2"].read_bytes == pytest.approx(requests, rel=0.02)
    assert paired.parts["l2"].read_bytes == pytest.approx(requests / 2, rel=0.02)
    assert (
        alone.parts["hbm"].read_bytes == paired.parts["hbm"].read_bytes == pytest.approx(2 * 2048 * 2048 * 2)
    )


def test_a_loop_finds_its_inputs_in_l2_until_the_copies_outgrow_it():
    input_bytes = 2 * 1024 * 1024 * 2
    reads = [gemm("h100", 1024, 1024, 1024, rotate=n).parts["hbm"].read_bytes for n in (None, 1, 64)]
    assert reads == pytest.approx([input_bytes, 0, input_bytes])
    assert gemm("h100", 1024, 1024, 1024).parts["hbm"].write_bytes == 0  # dirty lines are not flushed
