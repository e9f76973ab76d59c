import itertools
import math
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from chipsandbox.core import SandboxError, load_chip, load_workload, pareto_front, simulate, sweep
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.studies.sweeps.area import with_area
from chipsandbox.core.studies.sweeps.plan import plan_sweep
from chipsandbox.core.studies.sweeps.point import Point
from chipsandbox.core.studies.sweeps.pools import dask_pool, process_pool
from chipsandbox.core.studies.sweeps.run import run_sweep

GRID = {"cores": [1, 2, 3], "vmem.capacity": "4MiB,16MiB"}


@pytest.fixture
def chip():
    return load_chip("tpu-v5e")


@pytest.fixture
def work():
    return load_workload("gemm", m=1024, n=1024, k=1024)


@pytest.mark.parametrize(
    ("path", "given", "texts"),
    [
        ("cores", "1, 2,4,2,", "1|2|4"),
        ("cores", "1..4,8", "1|2|3|4|8"),
        ("cores", range(2, 7, 2), "2|4|6"),
        ("cores", 4, "4"),
        ("cores", "8..30:+8", "8|16|24"),
        ("vmem.capacity", "4..32MiB", "4 MiB|8 MiB|16 MiB|32 MiB"),
        ("vmem.capacity", "512KiB..8MiB:x4", "512 KiB|2 MiB|8 MiB"),
        ("clock", "1GHz..2GHz:3", "1 GHz|1.5 GHz|2 GHz"),
        ("clock", "0.8..1.1 GHz:+0.1", "800 MHz|900 MHz|1 GHz|1.1 GHz"),
        ("hbm.bandwidth", "500GB/s..2TB/s:x2", "500 GB/s|1 TB/s|2 TB/s"),
        ("vmem.bandwidth", "64B/clk..128B/clk:2,auto", "64 B/clk|128 B/clk|auto"),
        ("compiler.tile", "128x128x64,auto", "128x128x64|auto"),
        ("m", "1k..4k:x2", "1024|2048|4096"),
        ("workload.dtype", "bfloat16,int8", "bf16|int8"),
    ],
)
def test_lists_and_ranges(chip, work, path, given, texts):
    assert "|".join(plan_sweep(chip, work, {path: given}).axes[0].texts) == texts


@pytest.mark.parametrize(
    ("vary", "options", "message"),
    [
        ({}, {}, "at least one"),
        ({"core": "1"}, {}, "cores"),
        ({"workload.batches": "1"}, {}, "not a parameter"),
        ({"cores": "many"}, {}, "cores: 'many' is not a whole number"),
        ({"cores": "4..1"}, {}, "must rise"),
        ({"cores": "1..4:x1"}, {}, "never reaches"),
        ({"cores": "1..4:+0"}, {}, "never reaches"),
        ({"m": "4,096"}, {}, "commas separate"),
        ({"m": "1..1e9"}, {}, "at most 10,000"),
        ({"m": itertools.count(1)}, {}, "at most 10,000"),
        ({"m": "1..1000", "n": "1..1000"}, {}, "at most 100,000"),
        ({"m": "1", "workload.m": "2"}, {}, "named twice"),
        (GRID, {"link": {"mxu.cols": "mxu.rows"}}, "not varied"),
        (GRID, {"solve": "mxu.dataflow"}, "cannot hold the area"),
        (GRID, {"solve": "m"}, "cannot hold the area"),
        (GRID, {"area": 600}, "setting to solve for"),
        (GRID, {"max_area": math.nan}, "area budget"),
        (GRID, {"max_power": -1}, "more than zero"),
        (GRID, {"search": 0}, "search"),
    ],
)
def test_refusals(chip, work, vary, options, message):
    with pytest.raises(SandboxError, match=message):
        sweep(chip, work, vary, **options)


def test_each_point_is_a_plain_simulation(chip, work):
    points = sweep(
        chip, work, {"mxu.rows": "64,256", "m": "100,200"}, link={"mxu.cols": "mxu.rows", "n": "m"}
    )
    for point, (rows, m) in zip(points, itertools.product((64, 256), (100, 200)), strict=True):
        result = simulate(chip.with_values({"mxu.rows": rows, "mxu.cols": rows}), work.with_params(m=m, n=m))
        assert point.time_s == result.time_s
        assert (point.energy_j, point.area_mm2) == (result.energy_j, result.area_mm2)


def test_a_mix_is_a_weighted_sum(chip, work):
    other = load_workload("elementwise")
    (point,) = sweep(chip, [(work, 3), (other, 0.5)], {"m": [512]})
    first, second = simulate(chip, work.with_params(m=512)), simulate(chip, other)
    assert point.time_s == pytest.approx(3 * first.time_s + 0.5 * second.time_s)
    assert point.energy_j == pytest.approx(3 * first.energy_j + 0.5 * second.energy_j)
    assert point.power_w == max(first.power_w, second.power_w)


def test_area_is_held(chip, work):
    plan = plan_sweep(chip, work, {"mxu.count": "1,8,16,512"}, solve="vmem.capacity", area="600 mm2")
    *points, too_large = run_sweep(plan)
    chips = [plan.design(point.values)[0] for point in points]
    assert all(599 < resolve(one).area_mm2 <= 600.001 for one in chips)
    assert chips[0].value("vmem.capacity") > chips[1].value("vmem.capacity") > chips[2].value("vmem.capacity")
    assert too_large.status == "impossible" and "least vmem.capacity" in too_large.reason


def test_at_a_held_area_only_time_and_energy_decide_the_front(tmp_path):
    chip, work = load_chip("tpu-v4"), load_workload("llama3-8b")
    for _ in ("simulated", "resumed"):
        points = sweep(
            chip, work, {"mxu.count": "1..5"}, solve="vmem.capacity", area="600 mm2", out=tmp_path / "out.csv"
        )
        assert {point.status for point in points} == {"ok"}
        assert len({point.area_mm2 for point in points}) > 1
        beaten = {p.index for p in points for q in points if q.time_s < p.time_s and q.energy_j < p.energy_j}
        assert {point.index for point in pareto_front(points)} == set(range(5)) - beaten


def test_a_whole_setting_gets_the_most_that_fits():
    chip = load_chip("b200")
    area_mm2 = resolve(chip).area_mm2
    solved = with_area(chip.without("tmem"), "cores", area_mm2)
    assert (
        resolve(solved).area_mm2
        <= area_mm2
        < resolve(solved.with_values({"cores": solved.cores + 1})).area_mm2
    )
    with pytest.raises(SandboxError, match="most"):
        with_area(chip.without("tmem"), "calibration.port_factor", area_mm2)


def test_unfit_and_impossible_points_stay_off_the_front(chip):
    points = sweep(chip, load_workload("llama3-8b"), {"cores": "0,1,16", "hbm.capacity": "4GiB,32GiB"})
    assert [point.status for point in points] == 2 * ["impossible"] + ["excluded", "ok"] + 2 * ["excluded"]
    assert "out of range" in points[0].reason
    assert (points[2].reason, points[5].reason) == ("cannot hold llama3-8b", "over the reticle limit")
    assert pareto_front(points) == [points[3]]


def test_budgets(chip, work):
    free = sweep(chip, work, GRID)
    for budget, figure in (("max_area", "area_mm2"), ("max_power", "power_w")):
        limit = sorted(getattr(point, figure) for point in free)[2]
        held = sweep(chip, work, GRID, **{budget: limit})
        assert [p.status == "ok" for p in held] == [getattr(p, figure) <= limit for p in free]


@pytest.mark.parametrize("seed", range(20))
def test_front_against_every_pair(seed):
    draws = random.Random(seed)
    points = [
        Point(index, {}, draws.choice("ab"), "ok", "", *(draws.randint(1, 6) for _ in range(3)))
        for index in range(60)
    ]

    def beats(one, other):
        a, b = ((p.time_s, p.energy_j, p.area_mm2) for p in (one, other))
        return one.task == other.task and a != b and all(x <= y for x, y in zip(a, b, strict=True))

    expected = [point.index for point in points if not any(beats(other, point) for other in points)]
    assert sorted(point.index for point in pareto_front(points)) == expected


def test_search_nearly_finds_the_best_of_the_grid(chip, work):
    vary = {"cores": "1..4", "mxu.count": "1..8", "mxu.rows": "32..256:x2", "hbm.bandwidth": "0.5..4TB/s:8"}
    options = {"link": {"mxu.cols": "mxu.rows"}, "max_area": 450}
    best = pareto_front(sweep(chip, work, vary, **options))[0]
    found = sweep(chip, work, vary, search=150, **options)
    assert len({point.index for point in found}) == 150
    assert pareto_front(found)[0].time_s <= 1.1 * best.time_s
    with ThreadPoolExecutor(2) as threads:
        assert sweep(chip, work, vary, search=150, executor=threads, **options) == found


def test_closing_cancels_what_is_queued(chip, work):
    futures = []

    class Recording(ThreadPoolExecutor):
        def submit(self, *args):
            futures.append((super().submit(*args), len(args[-1])))
            return futures[-1][0]

    with Recording(1) as executor:
        stream = run_sweep(plan_sweep(chip, work, {"m": "1..5000"}), executor)
        next(stream)
        stream.close()
    assert sum(points for future, points in futures if not future.cancelled()) < 100


def test_spawned_processes_give_the_same_points(chip, work):
    expected = sweep(chip, work, GRID)
    with process_pool(1) as pool:
        assert sweep(chip, work, GRID, executor=pool) == expected


def test_dask_gives_the_same_points(chip, work):
    distributed = pytest.importorskip("distributed")
    expected = sweep(chip, work, GRID)
    quiet = {
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", **quiet) as cluster,
        dask_pool(cluster.scheduler_address) as pool,
    ):
        assert sweep(chip, work, GRID, executor=pool) == expected
