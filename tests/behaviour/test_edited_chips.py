"""What must hold however a chip is edited."""

import json

import pytest
from support.edits import PRESETS, gain_from_forcing, random_product, slowdown_from_more, unlimited_chip
from support.random_chips import random_workload
from support.runs import chip, gemm, run

from chipsandbox.core import SandboxError, explain, load_workload, simulate
from chipsandbox.core.studies.diagnosis.candidates import candidates


def test_more_is_not_slower():
    cases = sorted(map(slowdown_from_more, range(1000)), reverse=True)
    assert cases[0][0] < 1.1 and cases[3][0] <= 1.03, cases[:4]


@pytest.mark.parametrize(
    ("name", "values", "workload"),
    [
        ("b200", {"tensor_core.count": 32}, "gemm"),
        ("b200", {"tensor_core.count": 16}, "attention"),
        ("tpu-v1", {"mxu.count": 2}, "vit-b"),
        ("a100", {"registers.capacity": "2 MiB"}, "attention"),
    ],
)
def test_more_units_or_registers_can_be_left_unused(name, values, workload):
    base = chip(name, power_limit="none")
    assert run(base.with_values(values), workload).time_s <= 1.03 * run(base, workload).time_s


@pytest.mark.parametrize("kind", ["register_file", "tensor_memory", "sparse_core"])
def test_a_part_s_mere_presence_slows_nothing(kind):
    for seed in range(120):
        design, work = unlimited_chip(seed), random_workload(seed)
        if all(part.kind != kind for part in design.core + design.shared):
            before, after = (
                simulate(each, work).time_s for each in (design, design.with_part(kind, "added"))
            )
            assert after <= 1.03 * before, seed


@pytest.mark.parametrize(
    ("kind", "poor"),
    [
        ("copy_engine", {"bandwidth": "8 B/clk"}),
        ("copy_engine", {"startup": "3 us"}),
        ("copy_engine", {}),
        ("scratchpad", {"capacity": "8 KiB"}),
        ("scratchpad", {"bandwidth": "8 B/clk"}),
    ],
)
def test_with_bypass_a_poor_part_is_left_unused(kind, poor):
    tried = 0
    for seed in range(0, 300, 3):
        design, work = unlimited_chip(seed).with_values({"compiler.bypass": True}), random_workload(seed)
        if all(part.kind != kind for part in design.core) and not design.compiler.buffers:
            added = design.with_part(kind, "added", "core", **poor)
            assert simulate(added, work).time_s <= 1.03 * simulate(design, work).time_s, seed
            tried += 1
    assert tried >= 5


def test_bypass_also_goes_round_a_cache_that_is_as_slow_as_the_scratchpad_that_it_splits_with():
    slow = chip("h100", smem__bandwidth="1 B/clk", compiler__bypass=True)
    assert run(slow, "gpt2").time_s <= 1.03 * run(slow.without("copy", "smem", "l1"), "gpt2").time_s


def test_a_workload_with_no_op_left_is_refused(tmp_path):
    (tmp_path / "alone.toml").write_text('format = 1\n[[op]]\nkind = "all_reduce"\nelements = 100\nchips = 1')
    with pytest.raises(SandboxError, match=r"no op to run.*only one chip"):
        simulate(chip("h100"), load_workload(tmp_path / "alone.toml"))


def test_a_slow_copy_engine_is_used_until_the_advice_to_go_round_it_is_taken():
    base, work = chip("v100", power_limit="none"), load_workload("gemm")
    slow = base.with_part("copy_engine", "dma", bandwidth="8 B/clk")
    assert explain(slow, simulate(slow, work)).causes[0].part == "dma"
    assert {"compiler.bypass": True} in [edit.values for edit in candidates(slow, work, simulate(slow, work))]
    result = simulate(slow.with_values({"compiler.bypass": True}), work)
    assert result.time_s <= simulate(base, work).time_s and result.parts["dma"].read_bytes == 0
    assert any("leaves dma unused" in warning for warning in result.warnings)


@pytest.mark.parametrize("phase", ["prefill", "decode"])
def test_a_register_file_too_small_to_use_leaves_a_tpu_s_attention_alone(phase):
    base = chip("tpu-v6e", power_limit="none")
    added = base.with_part("register_file", capacity="1 KiB")
    before, after = (run(design, "attention", phase=phase).ops[-1] for design in (base, added))
    assert after.time_s == pytest.approx(before.time_s, rel=1e-3) and after.read_bytes["registers"] == 0


def test_no_forced_tile_beats_the_chosen_one_by_5_percent():
    gains = [
        (gain_from_forcing(unlimited_chip(seed), random_product(seed), seed), seed) for seed in range(120)
    ]
    assert max(gains)[0] < 1.05, sorted(gains)[-3:]
    assert gain_from_forcing(chip("a100"), load_workload("gemm", m=5234, n=162, k=2375), 0, 200) < 1.05


@pytest.mark.parametrize(
    ("name", "shape", "tile"),
    [
        ("mi300x", (5411, 4607, 2357), (272, 320, 16)),
        ("v100", (126, 40, 1164), (8, 16, 592)),
        ("mtia2", (9867, 497, 6853), (48, 64, 192)),
        ("chiplets", (2217, 1562, 111), (96, 64, 16)),
        ("rubin", (3887, 1947, 8139), (144, 128, 48)),
    ],
)
def test_tiles_far_from_the_menu_s_gain_under_5_percent(name, shape, tile):
    design = chip(name, power_limit="none")
    assert (
        gemm(design, *shape).time_s < 1.05 * gemm(design.with_values({"compiler.tile": tile}), *shape).time_s
    )


def test_a_lone_buffer_s_loads_are_expected_to_wait_behind_the_last_tile_s_stores():
    seed = 1000326  # one core, one buffer and a short K, so that stores are most of the traffic
    assert gain_from_forcing(unlimited_chip(seed), random_product(seed), seed) < 1.05


@pytest.mark.xfail(reason="the search is not exhaustive, and on this chip its estimate is 5% too hopeful")
def test_a_known_tile_that_the_search_misses():
    design, shape = chip("mtia2", power_limit="none"), (9064, 648, 1354)
    forced = design.with_values({"compiler.tile": (64, 96, 128)})
    assert gemm(design, *shape).time_s < 1.05 * gemm(forced, *shape).time_s


@pytest.mark.xfail(reason="tiles are dealt to every core, so more private caches each see less reuse")
def test_more_cores_are_not_slower_when_only_their_own_caches_stand_before_dram():
    assert slowdown_from_more(31293)[0] < 1.1


def test_a_kernel_s_padding_is_software_and_the_array_s_is_padding():
    """130 rows take 256 in the library's kernel, and 160 in an array of 32."""
    array = {"cores": 1, "mxu.count": 1, "mxu.dataflow": "os", "mxu.rows": 32, "mxu.cols": 32}
    design = chip("starter").with_values(array | {"compiler.tile": (130, 256, 1024)})
    free, padded = (
        gemm(design.with_values({"compiler.kernel_rows": n, "compiler.kernel_columns": n}), 130, 256, 4096)
        for n in (1, 256)
    )
    row_s = 256 * 4096 / (32 * 32 * design.clock)
    assert free.losses["padding"] == padded.losses["padding"] == pytest.approx(30 * row_s)
    assert (free.losses["software"], padded.losses["software"]) == pytest.approx((0, 96 * row_s))


def test_a_slow_write_to_the_kv_cache_is_software():
    design = chip("tpu-v5e", power_limit="none")
    best, slow = (
        run(design.with_values({"compiler.cache_write_ops": ops}), "attention").ops[0] for ops in (1, 400)
    )
    assert best.losses["software"] == 0
    assert slow.losses["software"] == pytest.approx(slow.time_s - best.time_s, rel=0.05)


def test_cores_that_the_library_will_not_split_a_head_among_are_software():
    shape = {"phase": "decode", "batch": 1, "heads": 4, "kv_heads": 4, "seq": 16384}
    design = chip("a100", compiler__decode_rows=1, compiler__decode_positions=1, compiler__tile_menu="fitted")
    losses = (
        run(
            design.with_values(
                {"hbm.latency": "10 ns", "l2.latency": "5 ns", "copy.bandwidth": "4096 B/clk"}
            ),
            "attention",
            **shape,
        )
        .ops[-1]
        .losses
    )
    assert losses["idle_cores"] == 0 and max(losses, key=losses.get) == "software"


def test_one_library_s_habits_are_not_charged_to_another_chip():
    """Writing a position's keys and values is one pass of the lanes, unless the chip's library says more."""
    for name, ops in (("tpu-v6e", 1), ("starter", 1), ("h100", chip("h100").compiler.cache_write_ops)):
        design = chip(name, power_limit="none")
        lanes = next(part for part in design.core if part.kind == "vector_unit")
        write = run(design, "attention", batch=1, seq=1024).ops[0]
        rate = design.cores * lanes.lanes * design.clock * design.calibration.vector_efficiency
        assert write.utilization[lanes.name] * write.time_s == pytest.approx(
            ops * 2 * 1024 * 4096 / rate, rel=0.02
        )
    assert run("a100", "attention", phase="decode", kv_heads=8).losses["software"] > 0


@pytest.mark.parametrize("name", PRESETS)
def test_what_the_fitted_efficiency_takes_is_unexplained(name):
    design = chip(name, power_limit="none", calibration__matrix_efficiency=0.5)
    result = gemm(design, 8192, 8192, 8192)
    if result.share_of_peak > 0.4:  # elsewhere memory is the limit
        multiplying_s = result.parts[design.core[0].name].utilization * result.time_s
        assert result.losses["unexplained"] == pytest.approx(multiplying_s, rel=0.01)
        assert "fitted" in explain(design, result).causes[0].explanation


@pytest.mark.parametrize("name", ["tpu-v5e", "h100"])
def test_with_one_buffer_the_cause_says_that_loads_do_not_overlap(name):
    for buffers in (1, 2):
        design = chip(name, compiler__buffers=buffers)
        said = " ".join(cause.explanation for cause in explain(design, gemm(design, 4096, 4096, 4096)).causes)
        assert ("do not overlap" in said) == (buffers == 1)
    design = chip(name, compiler__buffers=1)
    assert "do not overlap" in explain(design, gemm(design, 4096, 4096, 4096)).sentence


def test_a_kind_of_matrix_unit_that_gets_no_work_is_named():
    design = chip("tpu-v5e").with_part("matrix_unit", "small", rows=32, cols=32, count=1)
    assert any(
        warning.startswith("small gets no work") for warning in gemm(design, 2048, 2048, 2048).warnings
    )
    assert not any("gets no work" in warning for warning in run(design, "elementwise").warnings)


def test_advice_names_the_habit_behind_a_software_loss():
    design, work = chip("tpu-v6e"), load_workload("gemm", m=512, n=4096, k=4096)
    edits = [edit.values for edit in candidates(design, work, simulate(design, work))]
    assert {"compiler.preload_weights": None} in edits
    assert simulate(design.with_values({"compiler.preload_weights": None}), work).losses["software"] == 0


def test_with_bypass_the_chosen_tile_can_be_forced():
    design = chip("h100", smem__capacity="16 KiB", compiler__bypass=True)
    chosen = gemm(design, 4096, 4096, 4096)
    forced = gemm(design.with_values({"compiler.tile": chosen.ops[0].tiling.tile}), 4096, 4096, 4096)
    assert forced.time_s == pytest.approx(chosen.time_s)


def test_an_op_that_is_hidden_whole_and_costs_no_launch_takes_no_time():
    result = run(chip("tpu-v2", calibration__launch=0), "dlrm", rotate=1)
    assert min(op.time_s for op in result.ops) == 0
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["time_s"] == result.time_s
    assert all(explain(chip("tpu-v2"), op).sentence for op in result.ops)
