"""What follows from the data paths, occupancy and power limit of chips built like GPUs."""

import math

import pytest
from support.runs import chip, gemm, run, share, tiling, traffic, worst

from chipsandbox.core import SandboxError
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.studies.sweeps.area import with_area


@pytest.mark.parametrize(
    ("name", "least", "most"), [("a100", 0.98, 1.05), ("h100", 1.25, 1.6), ("b200", 2.5, 4)]
)
def test_operands_and_sums_in_registers_run_out_of_ports_as_the_rate_grows(name, least, most):
    """Measured: 63% against 95% of peak on Hopper, and 383 against 1,326 TFLOP/s on B200."""
    direct = chip(name, tensor_core__operands="scratchpad", power_limit="none")
    through = direct.with_values({"tensor_core.operands": "registers"})
    through = through.without("tmem") if name == "b200" else through
    before, after = gemm(direct, 8192, 8192, 8192), gemm(through, 8192, 8192, 8192)
    assert least < after.time_s / before.time_s < most
    assert (worst(after) == "bandwidth:registers") == (least > 1)


def test_without_tmem_attention_and_short_k_suffer_most_and_neither_trade_of_its_area_wins():
    def times(design):
        return [
            r.time_s
            for r in (gemm(design, 8192, 8192, 8192), gemm(design, 8192, 8192, 512), run(design, "attention"))
        ]

    base = chip("b200")
    without, area_mm2, base_s = base.without("tmem"), resolve(base).area_mm2, times(base)
    long_k, short_k, attention = (
        after / before for after, before in zip(times(without), base_s, strict=True)
    )
    assert min(short_k, attention) > long_k > 0.99
    for path in ("registers.capacity", "cores"):
        traded_s = times(with_area(without, path, area_mm2))
        assert math.prod(traded_s) > math.prod(base_s) and traded_s[2] > base_s[2]


def test_a_small_tmem_is_no_worse_than_none_and_tiny_registers_are_no_gain():
    base = chip("b200", power_limit="none")
    for workload in ("gemm", "attention"):
        small = run(base.with_values({"tmem.columns": 32}), workload)
        assert small.time_s <= run(base.without("tmem"), workload).time_s * 1.001
    tiny = base.with_values({"registers.capacity": "1 KiB"})
    assert run(tiny, "gemm").time_s >= run(base, "gemm").time_s * 0.999
    # 12 B of each score then cross a 128 B/clk scratchpad, which takes longer than its 256 products.
    assert run(tiny, "attention").parts["smem"].read_bytes > 12 * 4 * 32 * 4096**2 / 2
    assert run(tiny, "attention").time_s > run(base, "attention").time_s


def test_2_to_4_sparsity_doubles_the_peak_only_of_a_unit_that_has_it():
    dense, sparse = (gemm("a100", 8192, 8192, 8192, sparsity=kind) for kind in ("none", "2:4"))
    assert sparse.peak_flops_per_s == pytest.approx(2 * dense.peak_flops_per_s)
    assert 1.2 < dense.time_s / sparse.time_s < 2  # measured: 1.2 to 1.8
    lacking = gemm(chip("a100", tensor_core__sparsity="none"), 8192, 8192, 8192, sparsity="2:4")
    assert lacking.peak_flops_per_s == pytest.approx(dense.peak_flops_per_s) and "2:4" in lacking.warnings[0]


def test_the_exponential_limits_attention_with_small_heads_and_fusion_removes_the_scores():
    shape = {"batch": 4, "seq": 4096, "heads": 32, "head_dim": 64}
    fused = run("b200", "attention", **shape)
    doubled = run(chip("b200", cuda_core__exp_rate=32), "attention", **shape)
    assert worst(fused) == "vector"
    # A score takes 1/16 of a clock there; then the lanes' 5.5 operations take 5.5/128 at the register ports.
    saved_s = 4 * 32 * 4096**2 / 2 * (1 / 16 - 5.5 / 128) / (148 * 1.856e9)
    assert fused.time_s - doubled.time_s == pytest.approx(saved_s, rel=0.2)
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
    assert share(large, "latency") > share(small, "latency")
    assert large.time_s > small.time_s


def test_a_chip_over_its_power_limit_throttles_to_it():
    forced = chip("h100", compiler__tile="128x256x64")
    free, held = (
        gemm(forced.with_values({"power_limit": limit}), 16384, 16384, 16384) for limit in ("none", "400 W")
    )
    assert free.losses["throttling"] == 0
    assert held.power_w == pytest.approx(400, rel=0.01)
    assert held.time_s - free.time_s == pytest.approx(held.losses["throttling"])
    assert held.energy_j < free.energy_j  # the voltage fell with the clock


def test_below_the_slowest_clock_the_chip_pauses():
    assert gemm(chip("h100", power_limit="100 W"), 16384, 16384, 16384).power_w == pytest.approx(
        100, rel=0.01
    )


def test_a_lower_power_limit_is_never_faster_even_below_idle_power():
    times_s = [
        gemm(chip("h100", power_limit=watts), 8192, 8192, 8192).time_s for watts in (20, 50, 100, 150, 700)
    ]
    assert times_s == sorted(times_s, reverse=True)


def test_a_short_run_over_the_limit_is_named_a_burst_and_gives_what_is_sustained():
    design = chip("h100", power_limit="500 W", calibration__burst="2 ms")
    short, long = gemm(design, 4096, 4096, 4096), gemm(design, 32768, 32768, 32768)
    assert short.power_w > 550 and any("burst" in warning for warning in short.warnings)
    assert short.sustained_power_w == pytest.approx(500, rel=0.01) == long.power_w
    assert short.sustained_clock_share < short.clock_share and not long.warnings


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
