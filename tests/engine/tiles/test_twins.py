"""The tile kernels against their plain twins, and the shortcuts against the exact mode."""

import random

import numpy as np
import pytest
from support import plain_tiles
from support.runs import chip, gemm, run, traffic

from chipsandbox.core import load_workload
from chipsandbox.core.compiler.machine import machine_of
from chipsandbox.core.compiler.plan import Conditions, compile_plan
from chipsandbox.core.engine.run import execute
from chipsandbox.core.engine.tiles.driver import chosen_job


def planned(design, pick):
    m, n, k = (pick.randint(1, 700) for _ in range(3))
    tile = tuple(pick.choice([32, 64, 128]) for _ in range(3))
    design = design.with_values({"cores": pick.choice([1, 3, 8]), "compiler.tile": tile})
    graph = load_workload("gemm", m=m, n=n, k=k, batch=pick.choice([1, 2])).graph()
    execution = execute(compile_plan(machine_of(design), graph, Conditions(exact=True)))
    return execution, chosen_job(execution.plan, execution.tiled, 0), execution.plan.machine.cores[0]


@pytest.mark.parametrize("seed", range(30))
def test_the_pipeline_agrees_with_a_schedule_written_out(seed):
    pick = random.Random(seed)
    design = chip(
        "starter", compiler__buffers=pick.choice([1, 2, 3]), hbm__bandwidth=pick.choice([3e10, 1e12])
    )
    if seed % 2:
        design = design.with_part("register_file").with_values({"mxu.asynchronous": seed % 4 == 1})
    execution, job, core = planned(design, pick)
    expected_s = plain_tiles.run_seconds(job, core, execution.plan.machine.path.levels[0])
    assert execution.tiled.runs[0].time_s == pytest.approx(expected_s, rel=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_the_tile_cache_agrees_with_a_list(seed):
    pick = random.Random(seed)
    capacity_bytes, ways = pick.choice([64, 256, 1024]) * 1024, pick.choice([2, 16])
    execution, job, core = planned(
        chip("starter").with_part("cache", capacity=capacity_bytes, ways=ways), pick
    )
    expected_bytes = np.sum(plain_tiles.dram_reads(job, core.cores, capacity_bytes, ways))
    assert execution.tiled.reads[0, :, 1].sum() == pytest.approx(expected_bytes, rel=1e-9)


@pytest.mark.parametrize("name", ["tpu-v5e", "tpu-v4", "a100", "h100", "b200"])
def test_the_shortcuts_stay_close_to_the_exact_mode(name):
    pick = random.Random(1)
    pairs = []
    for _ in range(25):
        m, n, k = (round(2 ** pick.uniform(3, 13.3)) for _ in range(3))
        pairs.append([gemm(name, m, n, k, exact=exact) for exact in (False, True)])
    for workload in ("attention", "elementwise", "gpt2", "resnet50"):
        pairs.append([run(name, workload, exact=exact) for exact in (False, True)])
    for figure in (lambda r: r.time_s, lambda r: r.energy_j, traffic):
        errors = [abs(figure(fast) / figure(exact) - 1) for fast, exact in pairs]
        assert np.mean(errors) < 0.01
        assert np.quantile(errors, 0.9) < 0.02


def test_a_cache_too_small_for_the_shortcut_is_warned_of():
    tiny = chip("h100", l2__capacity="256 KiB")
    assert any("l2 barely holds" in warning for warning in gemm(tiny, 4096, 4096, 4096).warnings)
    assert not gemm(tiny, 1024, 1024, 1024, exact=True).warnings
    for result in (gemm("h100", 4096, 4096, 4096), run("h100", "llama3-70b", phase="decode")):
        assert not any("rough" in warning for warning in result.warnings)


@pytest.mark.parametrize("name", ["v100", "a100", "l40s", "h100", "b200", "mi300x"])
def test_fast_dram_traffic_is_within_5_percent_on_19_shapes_in_20_and_never_10_off(name):
    pick = random.Random(2)
    shapes = [(10100, 1500, 6300), *([round(2 ** pick.uniform(9, 13.3)) for _ in "mnk"] for _ in range(19))]
    errors = sorted(abs(traffic(gemm(name, *s)) / traffic(gemm(name, *s, exact=True)) - 1) for s in shapes)
    assert errors[-2] < 0.05 and errors[-1] < 0.1
