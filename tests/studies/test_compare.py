import pytest

from chipsandbox.core import compare, load_chip, load_workload, simulate
from chipsandbox.core.chip.edits import move_part
from chipsandbox.core.studies.comparison.compare import compare_runs, run_of, stream_table
from chipsandbox.core.studies.comparison.differences import chip_differences


def listed(differences):
    return [(one.path, one.baseline, one.design) for one in differences]


@pytest.mark.parametrize("other", ["tpu-v6e", "h100"])
def test_gains_by_cause_and_by_part_add_up_to_the_gap(other):
    old, new, work = load_chip("tpu-v5e"), load_chip(other), load_workload("llama3-8b")
    pair, before, after = compare(old, new, work), simulate(old, work), simulate(new, work)
    assert sum(gain.saved for gain in pair.time.gains) == pytest.approx(before.time_s - after.time_s)
    assert sum(gain.saved for gain in pair.energy.gains) == pytest.approx(before.energy_j - after.energy_j)
    assert pair.time.gains[0].label == "Useful work"
    assert not pair.time.too_close


def test_v6e_does_more_per_joule_than_v5e():
    pair = compare(load_chip("tpu-v5e"), load_chip("tpu-v6e"), load_workload("llama3-8b"))
    assert pair.energy.ratio > 1


def test_stacked_dram_helps_decode_and_hardly_prefill():
    chip = load_chip("tpu-v5e")
    stacked = chip.with_values({"hbm.technology": "3d-stacked", "hbm.bandwidth": "3280 GB/s"})
    decode, prefill = (
        compare(chip, stacked, load_workload("llama3-8b", phase=phase)) for phase in ("decode", "prefill")
    )
    assert decode.time.ratio > 1.5 and prefill.time.ratio < 1.1
    assert decode.energy.ratio > 1.5 and prefill.energy.ratio < 1.15
    assert decode.time.gains[0].label == "hbm bandwidth"


def test_settings_that_differ():
    chip = load_chip("tpu-v4")
    edits = {"name": "Mine", "vmem.capacity": "32MiB", "compiler.tile.qkv": "128x128x128"}
    settings, calibration = chip_differences(chip, chip.with_values(edits).without("cmem"))
    assert not calibration
    assert sorted(listed(settings)) == [
        ("cmem", "Scratchpad (shared)", "absent"),
        ("compiler.tile.qkv", "auto", "128x128x128"),
        ("vmem.capacity", "16 MiB", "32 MiB"),
    ]
    two = load_chip("h100").with_part("cache", name="l3")
    assert [one.path for one in chip_differences(two, move_part(two, "l3", "shared", 0))[0]] == [
        "order of memories"
    ]


def test_like_parts_are_paired_whatever_their_names():
    settings, _ = chip_differences(load_chip("tpu-v5e"), load_chip("h100"))
    assert ("mxu / tensor_core.rows", "128") in [(one.path, one.baseline) for one in settings]
    assert not [one for one in settings if one.path in ("mxu", "tensor_core")]


def test_workloads_that_differ():
    chip = load_chip("starter")
    pair = compare_runs(*(run_of(chip, load_workload("gemm", m=m)) for m in (256, 512)))
    assert listed(pair.settings) == [("workload.m", "256", "512")]


def test_calibration_is_listed_and_can_be_equalized():
    chip, work = load_chip("starter"), load_workload("gemm")
    slower = chip.with_values({"calibration.matrix_efficiency": 0.5})
    pair = compare(chip, slower, work)
    assert [one.path for one in pair.calibration] == ["calibration.matrix_efficiency"]
    assert pair.time.ratio < 0.7 and not pair.settings
    assert pair.equalized_ratio == 1
    assert "with the baseline's calibration, it takes the same time" in pair.sentence
    equal = compare(chip, slower, work, equalize=True)
    assert equal.time.ratio == 1 and not equal.calibration


def test_too_close_to_call():
    work = load_workload("gemm")
    chip = load_chip("starter").with_values({"calibration.error": 0.15, "power_limit": "none"})
    faster = chip.with_values({"clock": chip.clock * 1.1})
    assert not compare(chip, faster, work).time.too_close, "one edit: most of the error cancels"
    assert compare(chip, chip.with_values({"clock": chip.clock * 1.005}), work).time.too_close

    another = compare(chip, faster.with_values({"calibration.area": 1.5}), work)
    assert another.time.too_close and another.time.margin == pytest.approx(0.15)
    assert "too close to call in time" in another.sentence
    assert compare(
        chip, faster.with_values({"calibration.error": "unknown"}), work
    ).time.margin == pytest.approx(0.2)


def test_a_chip_that_cannot_run_leaves_the_table_standing():
    chip = load_chip("starter")
    works = [load_workload("gemm"), load_workload("conv")]
    cells = list(stream_table([chip, chip.without("mxu"), load_chip("h100")], works))
    assert [(bool(cell.run), bool(cell.comparison)) for cell in cells] == 2 * [(1, 0), (0, 0), (1, 1)]
    assert "matrix unit" in cells[1].reason
