import pytest

from chipsandbox.core import advise, explain, load_chip, load_workload, simulate
from chipsandbox.core.errors import Cancelled
from chipsandbox.core.studies.diagnosis.advice import stream_advice
from chipsandbox.core.studies.diagnosis.candidates import candidates


def small(name="gemm"):
    return load_workload(name, **({"m": 512, "n": 512, "k": 512} if name == "gemm" else {}))


@pytest.mark.parametrize("chip_name", ["tpu-v4", "h100", "sram-only"])
@pytest.mark.parametrize("work_name", ["gpt2", "dlrm", "elementwise"])
def test_waterfall_adds_up_for_the_run_and_each_op(chip_name, work_name):
    chip = load_chip(chip_name)
    result = simulate(chip, load_workload(work_name))
    for item in (result, *result.ops):
        why = explain(chip, item)
        times = [cause.time_s for cause in why.causes]
        assert why.useful.time_s + sum(times) == pytest.approx(item.time_s, rel=1e-9)
        assert times == sorted(times, reverse=True)
        assert all(chip.part(cause.part) for cause in why.causes if cause.part)


@pytest.mark.parametrize(
    ("work", "params", "key", "part", "words"),
    [
        ("gemm", {"m": 8192, "n": 8192, "k": 8192}, "useful", "mxu", "matrix units are the main limit"),
        ("llama3-8b", {"phase": "decode"}, "bandwidth:hbm", "hbm", "data to pass through hbm"),
        ("elementwise", {}, "bandwidth:hbm", "hbm", "no matrix work"),
    ],
)
def test_sentence_names_the_bottleneck(work, params, key, part, words):
    chip = load_chip("tpu-v5e")
    why = explain(chip, simulate(chip, load_workload(work, **params)))
    assert (why.bottleneck.key, why.bottleneck.part) == (key, part)
    assert words in why.sentence


@pytest.mark.parametrize("name", ["starter", "tpu-v4", "tpu-v7", "a100", "b200", "mi300x", "groq", "edge"])
def test_advice_is_what_applying_it_gives(name):
    chip, work = load_chip(name), small()
    before, found = simulate(chip, work), advise(chip, work)
    assert found
    order = [(advice.edit.changes_model, -round(advice.gain_for_cost, 3)) for advice in found]
    assert order == sorted(order)
    for advice in found:
        after = simulate(*advice.edit.apply(chip, work))
        assert after.fits_memory and after.buildable
        assert advice.cost_change == pytest.approx(after.cost_usd / before.cost_usd - 1)
        assert advice.speedup == before.time_s / after.time_s
        assert advice.area_change_mm2 == pytest.approx(after.area_mm2 - before.area_mm2)
        assert advice.energy_change == pytest.approx(after.energy_j / before.energy_j - 1)


def test_advice_undoes_a_handicap_and_adds_a_missing_part():
    chip = load_chip("tpu-v5e")
    handicapped = chip.with_values({"compiler.buffers": 1})
    assert {"compiler.buffers": None} in [
        one.edit.values for one in advise(handicapped, load_workload("gemm"))
    ]
    added = [one.edit.added for one in advise(chip, load_workload("dlrm"))]
    assert ("sparse_core", "shared") in added


def test_growth_is_cut_back_to_the_reticle():
    chip, work = load_chip("h100"), small()
    edits = candidates(chip, work, simulate(chip, work))
    assert all(edit.values.get("cores", 0) < 2 * chip.cores for edit in edits)
    assert not simulate(chip.with_values({"cores": 2 * chip.cores}), work).fits_reticle


def test_a_design_that_does_not_fit_gets_only_ways_to_fit():
    chip, work = load_chip("tpu-v5e"), load_workload("llama3-70b")
    found = advise(chip, work)
    assert any("chips" in advice.edit.params for advice in found)
    assert not any("hbm.capacity" in advice.edit.values for advice in found)  # 32 stacks do not fit
    assert all(one.makes_it_fit and simulate(*one.edit.apply(chip, work)).fits_memory for one in found)
    assert any(
        advice.edit.added == ("dram", "shared")
        for advice in advise(chip, load_workload("llama3-8b", batch=8, phase="decode", seq=4096))
    )


@pytest.mark.parametrize(
    ("values", "path"),
    [
        ({"cores": 400}, "dies"),
        ({"cores": 140, "tensor_core.count": 6}, "dies"),
        ({"hbm.capacity": "8 TiB"}, "hbm.capacity"),
        ({"hbm.technology": "3d-stacked"}, "power_limit"),
        ({"power_limit": "50 W"}, "power_limit"),
        ({"clock": "2.7 GHz", "cores": 64}, "clock"),
        ({"smem.area": 0}, "smem.area"),
    ],
)
def test_a_chip_that_cannot_be_built_is_told_how_it_could(values, path):
    chip, work = load_chip("h100").with_values(values), small()
    found = advise(chip, work)
    assert any(path in advice.edit.values for advice in found)
    assert all(one.makes_it_fit and simulate(*one.edit.apply(chip, work)).buildable for one in found)


def test_advice_streams_and_can_be_cancelled():
    fractions = [done for done, _ in stream_advice(load_chip("starter"), small())]
    assert fractions == sorted(set(fractions)) and fractions[-1] == 1

    seen = []

    def cancel(done):
        seen.append(done)
        raise Cancelled

    with pytest.raises(Cancelled):
        advise(load_chip("starter"), small(), progress=cancel)
    assert seen == fractions[:1]
