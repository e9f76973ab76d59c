"""Every setting of every part moves some result, and what buys speed costs area or energy."""

import pytest

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.chip.parts import KINDS
from chipsandbox.core.chip.settings import settings_of
from chipsandbox.core.dtypes import DTYPES

GEMM = ("gemm", {"m": 2000, "n": 2000, "k": 2000})
THIN = ("gemm", {"m": 16, "n": 4096, "k": 4096})
SHALLOW = ("gemm", {"m": 2048, "n": 4096, "k": 32})
POOLED = ("embedding", {"rows": 100, "lookups": 100_000})
ATTENTION = ("attention", {"seq": 1024, "head_dim": 64})
LONG_ATTENTION = ("attention", {"seq": 8192, "head_dim": 128})
LOOKUPS = ("embedding", {"rows": 2_000_000, "lookups": 100_000, "dim": 16, "skew": 0.9})
SHARDED = ("gpt2", {"chips": 4})
IN_A_NODE = ("collective", {"op": "all_reduce", "chips": 8, "bytes": 2**28})
ACROSS_NODES = ("collective", IN_A_NODE[1] | {"chips": 64})

# For each kind: a preset and its part, and for each setting a workload with a slow and a fast value.
TRIALS = {
    "matrix_unit": ("tpu-v5e", "mxu", {
        "count": (GEMM, 2, 4), "rows": (GEMM, 64, 128), "cols": (GEMM, 64, 128),
        "dataflow": (THIN, "is", "ws"), "overlap_weights": (GEMM, False, True),
        "weight_rows": (("gemm", {"m": 16, "n": 512, "k": 512}), 1, 4), "asynchronous": (GEMM, False, True),
        "sparsity": (("gemm", GEMM[1] | {"sparsity": "2:4"}), "none", "2:4"),
        **{f"rate_{dtype}": (("gemm", GEMM[1] | {"dtype": dtype}), 0.5, 4) for dtype in DTYPES},
    }),
    "vector_unit": ("tpu-v5e", "vpu", {"lanes": (ATTENTION, 256, 4096), "exp_rate": (ATTENTION, 32, 1024)}),
    "register_file": ("h100", "registers", {
        "capacity": (GEMM, "32 KiB", "256 KiB"), "bandwidth": (GEMM, "256 B/clk", "1024 B/clk"),
    }),
    "scratchpad": ("tpu-v5e", "vmem", {
        "capacity": (GEMM, "512 KiB", "32 MiB"), "bandwidth": (GEMM, "1 TB/s", "18 TB/s"),
        "latency": (GEMM, "200 ns", "5 ns"),
    }),
    "tensor_memory": ("b200", "tmem", {
        "lanes": (LONG_ATTENTION, 16, 128), "columns": (LONG_ATTENTION, 32, 512),
        "bandwidth": (LONG_ATTENTION, "16 B/clk", "512 B/clk"),
    }),
    "cache": ("h100", "l2", {
        "capacity": (LOOKUPS, "256 KiB", "50 MiB"), "line": (LOOKUPS, 1024, 128),
        "sector": (LOOKUPS, 128, 32),
        "ways": (LOOKUPS, 1, 16), "policy": (LOOKUPS, "fifo", "srrip"), "write_back": (SHALLOW, False, True),
        "misses_in_flight": (THIN, 256, 16384), "bandwidth": (GEMM, "1 TB/s", "9 TB/s"),
        "latency": (GEMM, "300 ns", "50 ns"), "partitions": (GEMM, 8, 1),
    }),
    "copy_engine": ("tpu-v5e", "dma", {
        "startup": (THIN, "2 us", "50 ns"), "issue_interval": (GEMM, "1 us", "20 ns"),
        "row_interval": (LOOKUPS, "40 clk", "10 clk"), "max_transfer": (GEMM, "16 KiB", "16 MiB"),
        "granule": (LOOKUPS, 16384, 32), "in_flight": (LOOKUPS, 4, 256),
        "bandwidth": (THIN, "100 GB/s", "2 TB/s"),
    }),
    "sparse_core": ("tpu-v4", "sparsecore", {
        "count": (LOOKUPS, 2, 4), "tiles": (LOOKUPS, 8, 16), "lanes": (POOLED, 1, 8),
        "spmem": (LOOKUPS, "4 KiB", "8 MiB"), "reads_in_flight": (LOOKUPS, 4, 32),
        "merge_duplicates": (LOOKUPS, False, True), "granule": (LOOKUPS, 4096, 32),
        "bandwidth": (LOOKUPS, "0.25 B/clk", "32 B/clk"),
    }),
    "dram": ("starter", "hbm", {
        "technology": (THIN, "ddr4", "3d-stacked"), "capacity": (THIN, "1 MiB", "32 GiB"),
        "bandwidth": (THIN, "200 GB/s", "800 GB/s"), "latency": (THIN, "900 ns", "100 ns"),
    }),
    "link": ("starter", "ici", {
        "bandwidth": (SHARDED, "20 GB/s", "200 GB/s"), "latency": (SHARDED, "5 us", "200 ns"),
    }),
    "network": ("h100", "nic", {
        "bandwidth": (ACROSS_NODES, "100 Gb/s", "400 Gb/s"), "latency": (ACROSS_NODES, "10 us", "1 us"),
    }),
}  # fmt: skip
ELSEWHERE = {
    ("matrix_unit", "block_scales"): (
        "b200",
        "tensor_core",
        (("gemm", GEMM[1] | {"dtype": "nvfp4"}), False, True),
    ),
    ("link", "topology"): ("h100", "nvlink", (IN_A_NODE, "ring", "switch")),
    ("link", "domain"): ("h100", "nvlink", (ACROSS_NODES, 8, 64)),
    ("link", "switch_reduces"): ("h100", "nvlink", (IN_A_NODE, False, True)),
    ("matrix_unit", "operands"): ("b200", "tensor_core", (GEMM, "registers", "scratchpad")),
    ("cache", "split_with_scratchpad"): ("h100", "l1", (LOOKUPS, True, False)),
    ("copy_engine", "multicast"): ("h100", "copy", (GEMM, 1, 4)),
}
# These are a choice between alternatives, or a price that users pin, not more of something.
CHOICES = {"dataflow", "technology", "partitions", "area", "energy"}
PINS = {"area": (GEMM, 1, 2), "energy": (GEMM, "1 pJ/B", "50 pJ/B")}
SETTINGS = [(kind, setting.name) for kind, model in KINDS.items() for setting in settings_of(model)]


def prices(chip, name):
    physical = resolve(chip)
    part = physical.parts[name]
    return (
        physical.cost_usd,
        physical.area_mm2,
        physical.idle_power_w,
        part.read_j_per_byte,
        sum(part.mac_j.values()),
    )


@pytest.mark.parametrize(("kind", "setting"), SETTINGS)
def test_a_setting_moves_a_result_and_speed_is_not_free(kind, setting):
    preset, part, trials = TRIALS[kind]
    preset, part, trial = ELSEWHERE.get((kind, setting)) or (preset, part, (trials | PINS)[setting])
    (workload, params), slow, fast = trial
    if setting == "energy" and kind in ("link", "network"):
        workload, params = SHARDED if kind == "link" else ACROSS_NODES
    base = load_chip(preset).with_values({"power_limit": "none"})
    if workload == "embedding" and kind == "cache":
        base = base.with_values({"l2.capacity": "1 MiB", "hbm.bandwidth": "20 GB/s"})
    chips = [base.with_values({f"{part}.{setting}": value}) for value in (slow, fast)]
    before, after = (simulate(chip, load_workload(workload, **params)) for chip in chips)
    if setting in CHOICES:
        assert (before.time_s, before.energy_j, before.area_mm2) != (
            after.time_s,
            after.energy_j,
            after.area_mm2,
        )
        return
    assert after.time_s < before.time_s or after.fits_memory > before.fits_memory
    assert any(new > old for old, new in zip(*(prices(chip, part) for chip in chips), strict=True))


@pytest.mark.parametrize(("path", "slow", "fast"), [("cores", 1, 4), ("clock", "0.8 GHz", "1.6 GHz")])
def test_cores_and_clock_buy_speed_for_area_or_energy(path, slow, fast):
    work = load_workload("gemm")
    before, after = (
        simulate(load_chip("starter").with_values({path: value}), work) for value in (slow, fast)
    )
    assert after.time_s < 0.6 * before.time_s
    assert (
        after.area_mm2 - before.area_mm2 > 3 * before.parts["mxu"].area_mm2
        or after.parts["mxu"].energy_j > 1.1 * before.parts["mxu"].energy_j
    )
