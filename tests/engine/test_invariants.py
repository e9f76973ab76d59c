"""What must hold on any composition of parts, for any shape."""

import json
import pickle

import numpy as np
import pytest
from support.random_chips import random_chip, random_workload

from chipsandbox.core import SandboxError, load_chip, load_workload, simulate
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.formats.designs.chips import chip_presets
from chipsandbox.core.formats.workloads.loading import workload_presets
from chipsandbox.core.results.result import pipeline_of, residents_of


def input_bytes(work):
    """Bytes of the tensors that are read before they are written."""
    sizes, written = {}, set()
    for block in work.graph().blocks:
        for op in block.ops:
            for tensor in op.reads:
                if tensor.name not in written and tensor.role in ("input", "weight", "state"):
                    size = tensor.size_bytes * (1 if tensor.role == "input" else block.repeat)
                    if tensor is getattr(op, "kv", None) and op.new_kv:
                        size *= 1 - op.new_kv.elements / tensor.elements
                    sizes[tensor.name] = max(sizes.get(tensor.name, 0), size)
            written.update(tensor.name for tensor in op.writes)
    return sum(sizes.values())


def check_sums(result):
    assert min(result.losses.values()) >= 0
    assert sum(result.losses.values()) + result.flops / result.peak_flops_per_s == pytest.approx(
        result.time_s
    )
    assert sum(part.energy_j for part in result.parts.values()) == pytest.approx(result.energy_j)
    assert sum(part.area_mm2 for part in result.parts.values()) == pytest.approx(result.area_mm2)
    assert sum(op.time_s * op.repeat for op in result.ops) == pytest.approx(result.time_s)
    assert sum(op.energy_j * op.repeat for op in result.ops) == pytest.approx(result.energy_j)
    for op in result.ops:
        assert min(op.losses.values()) >= 0
        assert sum(op.losses.values()) + op.flops / op.peak_flops_per_s == pytest.approx(op.time_s)

    timeline = result.timeline
    seconds = np.diff(timeline.edges_s) * timeline.repeat
    assert seconds.sum() == pytest.approx(result.time_s)
    assert sum(curve @ seconds for curve in timeline.power_w.values()) == pytest.approx(result.energy_j)
    for name, curve in timeline.utilization.items():
        part = result.parts[name]
        assert curve.min() >= 0 and curve.max() <= 1 and 0 <= (part.hit_rate or 0) <= 1
        assert curve @ seconds == pytest.approx(part.utilization * result.time_s, rel=1e-5, abs=1e-15)
        assert timeline.traffic_bytes_per_s[name] @ seconds == pytest.approx(
            part.read_bytes + part.write_bytes, rel=1e-5
        )


def check_fit(chip, result):
    figures, residents = resolve(chip).parts, residents_of(result)
    for index, op in enumerate(result.ops):
        for name, part in figures.items():
            held = sum(r.size_bytes for r in residents if r.part == name and r.first_op <= index <= r.last_op)
            tiles = op.tiling.footprint_bytes.get(name, 0) if op.tiling else 0
            assert tiles + held / part.copies <= part.capacity_bytes * (1 + 1e-9)


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_random_chips_and_shapes(first):
    for seed in range(first, first + 50):
        chip, work = random_chip(seed), random_workload(seed)
        result = simulate(chip, work, exact=seed % 10 == 0)
        check_sums(result)
        check_fit(chip, result)
        read_bytes = result.parts["hbm"].read_bytes
        assert read_bytes >= input_bytes(work) * (1 - 1e-9), seed
        rated = chip.part("hbm").bandwidth.at(chip.clock)
        assert result.time_s >= max(read_bytes / rated, result.flops / result.peak_flops_per_s), seed
        steady = simulate(chip, work, rotate=1 + seed % 3)
        check_sums(steady)
        check_fit(chip, steady)


@pytest.mark.parametrize("name", [preset.name for preset in chip_presets() if preset.group != "user"])
def test_every_preset_runs_every_workload(name):
    chip = load_chip(name)
    for work in workload_presets().values():
        if work.graph().chips > 1 and not any(part.kind == "link" for part in chip.shared):
            continue
        result = simulate(chip, work)
        assert result.flops == pytest.approx(work.graph().flops)
        check_sums(result)


def test_several_chips_exchange_over_the_link():
    chip = load_chip("h100").with_values({"nvlink.switch_reduces": False})
    result = simulate(chip, load_workload("llama3-70b", chips=8, batch=1, seq=2048))
    check_sums(result)
    all_reduce_bytes = 2 * 2048 * 8192 * 2 * 7 / 8
    assert result.parts["nvlink"].read_bytes == pytest.approx(2 * 80 * all_reduce_bytes, rel=0.1)
    assert result.losses["collectives"] > result.parts["nvlink"].read_bytes / 450e9
    with pytest.raises(SandboxError, match="no link"):
        simulate(chip.without("nvlink").without("nic"), load_workload("llama3-70b", chips=8))


def test_a_workload_that_outgrows_dram_says_how_many_chips_it_needs():
    result = simulate(load_chip("tpu-v5e"), load_workload("llama3-70b", phase="decode", batch=1, seq=128))
    assert (result.fits_memory, result.chips_needed) == (False, 9)  # 141 GB over 16 GiB
    assert "at least 9 chips" in result.warnings[0]


@pytest.mark.parametrize("name", ["h100", "tpu-v4", "sram-only"])
def test_a_chip_without_one_part_runs_or_says_what_to_add(name):
    chip = load_chip(name)
    for part in chip.core + chip.shared:
        for work in ("gemm", "gpt2", "embedding"):
            try:
                check_sums(simulate(chip.without(part.name), load_workload(work)))
            except SandboxError as error:
                assert "add " in str(error)


def test_the_largest_dimensions_neither_overflow_nor_take_long():
    for name in ("h100", "tpu-v5e", "edge"):
        for m, n, k in ((2**31 - 1, 2**20, 2**10), (1, 1, 2**31 - 1), (2**25, 2**25, 2**10)):
            check_sums(simulate(load_chip(name), load_workload("gemm", m=m, n=n, k=k)))
    with pytest.raises(SandboxError, match="too many tile steps for an exact run"):
        simulate(load_chip("h100"), load_workload("gemm", m=2**20, n=2**20, k=2**20), exact=True)


def test_a_result_repeats_and_survives_pickling_and_json():
    chip, work = load_chip("tpu-v4"), load_workload("dlrm")
    result = simulate(chip, work, seed=3)
    assert result == simulate(chip.with_values({}), work, seed=3) == pickle.loads(pickle.dumps(result))
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["time_s"] == result.time_s


def test_the_recorded_pipeline_is_the_one_that_was_timed():
    result = simulate(load_chip("tpu-v5e"), load_workload("gemm", m=2048, n=4096, k=2048))
    events, tiling = pipeline_of(result, 0), result.ops[0].tiling
    assert events.complete and len(events.multiply) == len(events.load) == tiling.tiles * tiling.steps
    assert (events.multiply[:, 0] >= events.load[:, 1]).all()
    assert events.store[-1, 1] == pytest.approx(result.time_s, rel=0.05)
