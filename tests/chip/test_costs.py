import math
from dataclasses import astuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chipsandbox.core import SandboxError, load_chip
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.chip.costs import energy_factor, idle_factor, resolve
from chipsandbox.core.chip.settings import settings_of
from chipsandbox.core.dtypes import DTYPES

H100 = load_chip("h100")
EVERYTHING = load_chip("b200").with_part("sparse_core").with_part("scratchpad", zone="shared")

# Each setting, from its slower value to its faster one.
FASTER = {
    "cores": (100, 101),
    "dies": (1, 2),
    **{f"tensor_core.{key}": (8, 9) for key in ("count", "rows", "cols")},
    **{f"tensor_core.rate_{dtype}": (0, 1) for dtype in DTYPES},
    "tensor_core.overlap_weights": (False, True),
    "tensor_core.asynchronous": (False, True),
    "tensor_core.operands": ("registers", "scratchpad"),
    "tensor_core.sparsity": ("none", "2:4"),
    "tensor_core.block_scales": (False, True),
    "nvlink.switch_reduces": (False, True),
    "die_to_die": ("1 TB/s", "2 TB/s"),
    "clock": ("2 GHz", "2.1 GHz"),
    "cuda_core.lanes": (64, 128),
    "cuda_core.exp_rate": (16, 32),
    **{f"{part}.capacity": ("1 MiB", "2 MiB") for part in ("registers", "smem", "tmem", "l1", "l2", "cmem")},
    **{
        f"{part}.bandwidth": ("1 TB/s", "2 TB/s")
        for part in ("smem", "tmem", "l1", "l2", "cmem", "copy", "sparsecore", "hbm", "nvlink")
    },
    **{f"{part}.bandwidth": ("1 TB/s", "2 TB/s") for part in ("registers", "nic")},
    **{f"{part}.latency": ("200 ns", "100 ns") for part in ("smem", "l1", "l2", "cmem", "hbm", "nvlink")},
    "l2.line": (256, 128),
    "l2.sector": (64, 32),
    "l2.ways": (8, 16),
    "l2.policy": ("random", "lru"),
    "l2.write_back": (False, True),
    "l2.misses_in_flight": (1000, 2000),
    "l2.partitions": (1, 2),
    **{f"copy.{key}": ("20 clk", "10 clk") for key in ("startup", "issue_interval", "row_interval")},
    "copy.max_transfer": (512, 1024),
    **{f"{part}.granule": (64, 32) for part in ("copy", "sparsecore")},
    **{f"copy.{key}": (2, 4) for key in ("in_flight", "multicast")},
    **{f"sparsecore.{key}": (8, 16) for key in ("count", "tiles", "lanes", "reads_in_flight")},
    "sparsecore.spmem": ("1 MiB", "2 MiB"),
    "sparsecore.merge_duplicates": (False, True),
}


def before_and_after(chip, path, values):
    return (resolve(chip.with_values({path: value})) for value in values)


@pytest.mark.parametrize("path", FASTER)
def test_speed_costs_area(path):
    slow, fast = before_and_after(EVERYTHING, path, FASTER[path])
    assert fast.area_mm2 > slow.area_mm2


@pytest.mark.parametrize("clocks", [("400 MHz", "500 MHz"), ("1.5 GHz", "1.6 GHz"), ("3 GHz", "4 GHz")])
def test_clock_costs_energy_through_voltage(clocks):
    slow, fast = before_and_after(H100, "clock", clocks)
    assert fast.parts["tensor_core"].mac_j["bf16"] > slow.parts["tensor_core"].mac_j["bf16"]
    assert fast.idle_power_w > slow.idle_power_w


def test_cores_lengthen_the_fabric_and_dies_add_crossings():
    few, many = before_and_after(load_chip("chiplets"), "cores", (64, 128))
    one, two = before_and_after(H100, "dies", (1, 2))
    for near, far, part in ((few, many, "l3"), (one, two, "hbm")):
        assert far.parts[part].read_j_per_byte > near.parts[part].read_j_per_byte
    assert two.parts["hbm"].latency_s > one.parts["hbm"].latency_s
    assert two.parts["l2"].latency_s == one.parts["l2"].latency_s  # each die has its own partition


def test_dram_capacity_costs_idle_power_and_stacking_saves_energy():
    small, large = before_and_after(H100, "hbm.capacity", ("80 GiB", "160 GiB"))
    hbm, stacked = before_and_after(H100, "hbm.technology", ("hbm3", "3D stacked"))
    assert large.idle_power_w > small.idle_power_w
    assert stacked.parts["hbm"].read_j_per_byte < 0.7 * hbm.parts["hbm"].read_j_per_byte


def test_tags_cost_a_few_per_cent():
    bare = H100.without("smem")
    cache, pad = (
        resolve(bare.with_part(kind, "extra", "core", capacity="8 MiB", bandwidth="64 B/clk")).parts["extra"]
        for kind in ("cache", "scratchpad")
    )
    assert 1.03 < cache.area_mm2 / pad.area_mm2 < 1.1
    assert 1.03 < cache.read_j_per_byte / pad.read_j_per_byte < 1.1


def test_a_split_cache_keeps_what_the_scratchpad_leaves():
    small, large = before_and_after(H100, "smem.capacity", ("64 KiB", "192 KiB"))
    assert (small.parts["l1"].capacity_bytes, large.parts["l1"].capacity_bytes) == (192 * 1024, 64 * 1024)
    assert small.area_mm2 == pytest.approx(large.area_mm2, rel=0.01)
    assert "smem takes all" in resolve(H100.with_values({"smem.capacity": "1 MiB"})).warnings[-1]


def test_pinned_figures_are_used_as_they_are():
    pins = {"smem.area": "2 mm2", "hbm.energy": "5 pJ/bit", "idle_power": "10 W", "l2.misses_in_flight": 7}
    physical = resolve(H100.with_values(pins))
    assert physical.parts["smem"].area_mm2 == 2 * 132
    assert physical.parts["hbm"].read_j_per_byte == 40e-12
    assert (physical.idle_power_w, physical.parts["l2"].misses_in_flight) == (10, 7)


def test_a_die_over_the_reticle_is_flagged_until_it_is_split():
    one, two = before_and_after(H100.with_values({"cores": 200}), "dies", (1, 2))
    assert (one.fits_reticle, two.fits_reticle) == (False, True)
    assert "reticle" in one.warnings[0]


def test_uncalibrated_rules_are_near_a100s_measured_energies():
    factors = ("compute_energy", "sram_energy", "dram_energy", "area")
    parts = resolve(load_chip("a100").with_values({f"calibration.{name}": 1 for name in factors})).parts
    # The measured instruction also reads and writes a 4-byte sum in the registers for every 16 products.
    sums_j = (parts["registers"].read_j_per_byte + parts["registers"].write_j_per_byte) * 4 / 16
    assert parts["tensor_core"].mac_j["fp16"] + sums_j == pytest.approx(1.4e-12, rel=0.15, abs=0)
    assert parts["l2"].read_j_per_byte == pytest.approx(8 * 4.71e-12, rel=0.15, abs=0)
    assert parts["hbm"].read_j_per_byte == pytest.approx(8 * 13.11e-12, rel=0.15, abs=0)


def test_a_lower_clock_follows_a100s_measured_voltage_and_idle_power():
    a100 = load_chip("a100")
    assert energy_factor(a100, 1200 / 1410) == pytest.approx((768.75 / 893.75) ** 2, rel=0.02)
    assert idle_factor(a100, resolve(a100), 900 / 1410) == pytest.approx(47.35 / 67.34, rel=0.1)


def extremes():
    groups = [("", Chip), *((f"{part.name}.", type(part)) for part in EVERYTHING.core + EVERYTHING.shared)]
    return [
        (prefix + setting.name, limit)
        for prefix, model in groups
        for setting in settings_of(model)
        for limit in setting.limits or ()
    ]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(extremes()), max_size=25))
def test_figures_stay_finite_at_the_limits(edits):
    chip = EVERYTHING.with_values(dict(edits))
    try:
        physical = resolve(chip)
    except SandboxError as error:
        assert error.part
        return
    figures = [figure for part in physical.parts.values() for figure in astuple(part)[:-1]]
    assert all(0 <= figure < math.inf for figure in [*figures, physical.area_mm2, physical.idle_power_w])
