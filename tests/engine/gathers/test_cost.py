import math
import random
from types import SimpleNamespace

import pytest

from chipsandbox.core import SandboxError, load_chip
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.compiler.machine import machine_of
from chipsandbox.core.compiler.plan import Conditions
from chipsandbox.core.engine.gathers.choice import fastest
from chipsandbox.core.engine.gathers.cost import Home
from chipsandbox.core.workload.ops import Gather, Table, Tensor

LOOKUPS = 2**18

# Round figures, for sums by hand.
PLAIN = load_chip("tpu-v5e").with_values(
    {
        "clock": "1 GHz",
        "vpu.lanes": 4096,
        "dma.startup": "100 ns",
        "dma.row_interval": "10 ns",
        "dma.in_flight": 512,
        "dma.granule": 512,
        "hbm.latency": "400 ns",
        "hbm.bandwidth": "1 TB/s",
        "calibration.dram_efficiency": 0.8,
        "calibration.vector_efficiency": 0.5,
        "calibration.latency_factor": 1,
    }
)
SPARSE = PLAIN.with_part("sparse_core", count=2, tiles=16, lanes=8, spmem="1 MiB", reads_in_flight=10)
CACHED = PLAIN.without("dma").with_part("cache", name="l2", zone="shared", capacity="4 MiB", latency="50 ns")


def gather(rows=10**8, lookups=LOOKUPS, pooling=16, skew=0.0, dim=64, scatter=False):
    store, pooled = Tensor("table", rows * dim, "fp32"), Tensor("pooled", lookups // pooling * dim, "fp32")
    return Gather("lookup", store, pooled, dim, (Table(rows, lookups, pooling, skew),), scatter)


def run(chip, op, store_home="hbm", pooled_home="hbm", **conditions):
    homes = tuple(Home(chip.part(name), (1.0,) * (name == "hbm")) for name in (store_home, pooled_home))
    tally = fastest(op, machine_of(chip), homes, Conditions(**conditions))
    names = [part.name for part in tally.machine.parts]
    columns = ("read_bytes", "write_bytes", "missed_bytes", "busy_s", "work_j")
    return SimpleNamespace(
        time_s=tally.time_s,
        limit=":".join(filter(None, tally.steady[1:])),
        on_sparse_core=tally.beside,
        **{column: dict(zip(names, tally.parts[column].tolist(), strict=False)) for column in columns},
    )


@pytest.mark.parametrize(
    ("chip", "values", "row_ns", "limit"),
    [
        (PLAIN, {}, 10, "lookups"),
        (PLAIN, {"dma.max_transfer": 256}, 20, "lookups"),
        (PLAIN, {"dma.in_flight": 10}, 500 / 10, "latency:hbm"),
        (PLAIN, {"dma.in_flight": 10, "calibration.latency_factor": 2}, 900 / 10, "latency:hbm"),
        (PLAIN, {"dma.in_flight": 10, "dma.startup": "1 us"}, 1400 / 10, "latency:dma"),
        (PLAIN, {"vmem.capacity": "16 KiB"}, 500 / 16, "latency:hbm"),
        (PLAIN, {"hbm.bandwidth": "10 GB/s", "dma.bandwidth": "1 TB/s"}, (512 + 4 + 16) / 8, "bandwidth:hbm"),
        (PLAIN, {"dma.bandwidth": "10 GB/s", "calibration.port_factor": 1}, 516 / 10, "bandwidth:dma"),
        (PLAIN, {"vpu.lanes": 4}, 64 / 2, "vector"),
        (SPARSE, {}, 400 / 320, "latency:hbm"),
        (SPARSE, {"sparsecore.spmem": "32 KiB"}, 400 / (2 * 64), "latency:hbm"),
        (SPARSE, {"sparsecore.lanes": 1}, 128 / 32, "lookups"),
        (SPARSE, {"sparsecore.bandwidth": "2 GB/s"}, 260 / 64, "bandwidth:sparsecore"),
        (CACHED, {}, 400 / 48, "latency:hbm"),
        (CACHED, {"l2.misses_in_flight": 10}, (256 + 4 + 16) * 400 / (10 * 128), "latency:hbm"),
        (CACHED, {"l2.bandwidth": "10 GB/s"}, (256 + 4 + 2 * 16) / 10, "bandwidth:l2"),
    ],
)
def test_the_slowest_resource_sets_the_time(chip, values, row_ns, limit):
    cost = run(chip.with_values(values), gather())
    assert (cost.time_s / LOOKUPS * 1e9, cost.limit) == (pytest.approx(row_ns, rel=0.01), limit)
    assert cost.on_sparse_core == (chip is SPARSE)


def test_rows_indices_and_results_are_all_counted():
    results, indices = LOOKUPS // 16 * 256, LOOKUPS * 4
    cost = run(PLAIN, gather())
    assert (cost.read_bytes["hbm"], cost.write_bytes["hbm"]) == (LOOKUPS * 512 + indices, results)
    assert cost.work_j["vpu"] == pytest.approx(LOOKUPS * 64 * resolve(PLAIN).parts["vpu"].op_j)
    assert run(PLAIN, gather(), pooled_home="vmem").write_bytes["hbm"] == 0
    scatter = run(PLAIN, gather(scatter=True))
    assert scatter.read_bytes["hbm"] == LOOKUPS * 512 + indices + results
    assert scatter.write_bytes["hbm"] == LOOKUPS * 512


@pytest.mark.parametrize("scatter", [False, True])
def test_a_sparse_core_reads_each_windows_distinct_rows(scatter):
    window, rows = 2**20 // 2 // 256, 3000
    distinct = LOOKUPS / window * rows * (1 - (1 - 1 / rows) ** window)
    cost = run(SPARSE, gather(rows, scatter=scatter), pooled_home="vmem")
    assert cost.read_bytes["hbm"] - 4 * LOOKUPS == pytest.approx(256 * distinct, rel=0.01)
    assert cost.write_bytes["hbm"] == pytest.approx(256 * distinct * scatter, rel=0.01)
    assert cost.work_j["sparsecore"] == pytest.approx(LOOKUPS * 64 * resolve(SPARSE).parts["sparsecore"].op_j)


def test_a_table_in_a_scratchpad_leaves_dram_only_the_indices():
    chip = CACHED.with_part("scratchpad", name="cmem", zone="shared")
    for home in ("vmem", "cmem"):
        cost = run(chip, gather(1000), store_home=home, pooled_home="vmem")
        assert cost.read_bytes["hbm"] == 4 * LOOKUPS
        assert cost.read_bytes[home] >= 256 * LOOKUPS
        assert cost.time_s < run(PLAIN, gather(1000)).time_s / 2


def test_results_that_outgrow_a_cache_reach_dram_however_rare_they_are():
    cost = run(CACHED, gather(1000, 10**9, pooling=1000))
    assert cost.write_bytes["hbm"] == pytest.approx(256e6, rel=0.02)


def test_a_slow_sparse_core_is_left_idle():
    slow = SPARSE.with_values({"sparsecore.tiles": 1, "sparsecore.reads_in_flight": 1})
    assert run(slow, gather()).time_s == run(PLAIN, gather()).time_s


@pytest.mark.parametrize(
    ("chip", "path", "value"),
    [
        (SPARSE, "sparsecore.count", 4),
        (SPARSE, "sparsecore.tiles", 8),
        (SPARSE, "sparsecore.lanes", 2),
        (SPARSE, "sparsecore.spmem", "4 MiB"),
        (SPARSE, "sparsecore.reads_in_flight", 5),
        (SPARSE, "sparsecore.merge_duplicates", False),
        (SPARSE, "sparsecore.granule", 2048),
        (SPARSE, "sparsecore.bandwidth", "4 GB/s"),
        (CACHED, "l2.capacity", "8 MiB"),
        (CACHED, "l2.line", 1024),
        (CACHED, "l2.ways", 1),
        (CACHED, "l2.policy", "fifo"),
        (CACHED, "l2.policy", "random"),
        (CACHED, "l2.policy", "srrip"),
        (CACHED, "l2.write_back", False),
        (CACHED, "l2.misses_in_flight", 8),
        (CACHED, "l2.latency", "100 ns"),
        (CACHED.with_values({"l2.line": 1024, "hbm.bandwidth": "50 GB/s"}), "l2.sector", 1024),
        (CACHED.with_values({"cores": 4}), "l2.partitions", 4),
    ],
)
def test_a_setting_moves_the_time_of_a_skewed_gather(chip, path, value):
    op = gather(10**6, pooling=4, skew=1.05)
    assert abs(run(chip.with_values({path: value}), op).time_s / run(chip, op).time_s - 1) > 0.02


def test_costs_hold_together_on_random_chips():
    pick = random.Random(0).choice
    for seed in range(150):
        chip = pick([PLAIN, SPARSE, PLAIN.without("dma")]).with_values({"cores": pick([1, 3, 200])})
        for level in range(pick([0, 1, 2, 3])):
            line = pick([4, 64, 128, 4096])
            chip = chip.with_part(
                "cache", name=f"c{level}", zone=pick(["core", "shared"]), line=line, ways=pick([1, 5, 16]),
                sector=max(line // pick([1, 4, 32]), 4), capacity=pick(["256 KiB", "3 MiB"]),
                policy=pick(["lru", "fifo", "random", "srrip"]), write_back=pick([False, True]),
                partitions=pick([1, 1, 4]),
            )  # fmt: skip
        shape = (pick([1, 70, 2**40]), pick([1, 33, 5000, 2**31]), pick([1, 7, 10**6]), pick([0.0, 1.0, 4.0]))
        op = gather(*shape, dim=pick([1, 25, 64, 3000]), scatter=pick([False, False, True]))
        cost = run(
            chip, op, seed=seed, store_home=pick(["hbm", "hbm", "vmem"]), pooled_home=pick(["hbm", "vmem"]),
            rotate=pick([None, None, None, 2]),
        )  # fmt: skip
        figures = [*cost.read_bytes.values(), *cost.write_bytes.values()]
        assert all(0 <= figure < math.inf for figure in figures)
        assert all(0 <= busy_s <= cost.time_s < math.inf for busy_s in cost.busy_s.values())
        assert all(
            -1e-6 <= missed / max(cost.read_bytes[name], 1) <= 1.001
            for name, missed in cost.missed_bytes.items()
        )
        assert cost.time_s >= (cost.read_bytes["hbm"] + cost.write_bytes["hbm"]) / 1e12


def test_what_cannot_run_is_refused():
    with pytest.raises(SandboxError, match="no vector unit"):
        run(PLAIN.without("vpu"), gather())
    with pytest.raises(SandboxError, match="lower dim"):
        run(PLAIN, gather(dim=2**21))
