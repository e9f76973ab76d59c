"""What can be built, and what it costs."""

import math

import pytest

from chipsandbox.core import load_chip, load_workload, save_chip, simulate
from chipsandbox.core.chip.costs import resolve

H100 = load_chip("h100")
STARTER = load_chip("starter")
STACKED = {"hbm.technology": "3d-stacked", "hbm.capacity": "16 GiB", "power_limit": "300 W"}

# Analysts' estimates: Raymond James, Epoch AI and Silicon Analysts. A range is taken at its middle.
ESTIMATES_USD = {"h100": 3320, "b200": 6400, "mi300x": 5300, "tpu-v5p": 2600, "tpu-v6e": 1750, "tpu-v7": 5050}
STACKS = {"v100": 4, "a100": 5, "h100": 5, "b200": 8, "b300": 8, "mi300x": 8, "tpu-v4": 4, "tpu-v7": 8}


@pytest.mark.parametrize("name", ESTIMATES_USD)
def test_cost_is_within_30_per_cent_of_the_analysts(name):
    bill = resolve(load_chip(name)).package.bill
    assert bill.total_usd == pytest.approx(ESTIMATES_USD[name], rel=0.3)
    assert sum(bill.by_part.values()) == pytest.approx(sum(bill.by_cause.values()))


@pytest.mark.parametrize("name", STACKS)
def test_stacks_are_as_shipped(name):
    assert resolve(load_chip(name)).package.assembly.mounted("interposer") == STACKS[name]


@pytest.mark.parametrize(
    ("values", "limit"),
    [
        ({"cores": 200}, "Reticle"),
        ({"hbm.capacity": "8 TiB"}, "Interposer"),
        ({"hbm.capacity": "192 GiB"}, "Die edge"),
        ({"hbm.technology": "ddr5"}, "Die edge"),
        ({"dies": 2, "die_to_die": "40 TB/s"}, "Die-to-die edge"),
        ({"cooling": "air", "power_limit": "900 W"}, "Air cooling"),
        ({"power_limit": "1500 W"}, "Liquid cooling"),
        ({"process": "7 nm", "clock": "2.3 GHz"}, "Clock"),
        ({"power_limit": "50 W"}, "Power"),
        (STACKED | {"hbm.capacity": "80 GiB"}, "3D DRAM capacity"),
        (STACKED | {"hbm.bandwidth": "200 TB/s"}, "3D DRAM bandwidth"),
        (STACKED | {"power_limit": "700 W"}, "3D DRAM heat"),
        (STACKED | {"power_limit": "none"}, "3D DRAM heat"),
        *(({path: 0}, "Credibility") for path in ("smem.area", "hbm.energy", "hbm.latency", "idle_power")),
        ({"hbm.latency": "150 ns"}, "Credibility"),
        (STACKED | {"cooling": "air"}, "3D DRAM heat"),
        ({"calibration.area": 0.1}, "Credibility"),
    ],
)
def test_an_impossible_chip_names_its_limit_and_a_way_out(values, limit):
    physical = resolve(H100.with_values(values))
    broken = {each.name: each for each in physical.package.broken}
    assert not physical.buildable
    assert any(limit.lower() in text.lower() and broken[limit].way_out in text for text in physical.warnings)


@pytest.mark.parametrize("values", [STACKED, {"power_limit": "900 W"}, {"cores": 200, "dies": 2}])
def test_the_ways_out_work(values):
    assert resolve(H100.with_values(values)).buildable


def test_what_cannot_be_built_still_simulates():
    result = simulate(H100.with_values({"hbm.capacity": "8 TiB"}), load_workload("gemm"))
    assert result.time_s > 0
    assert not result.buildable
    assert result.to_dict()["cost_usd"] > 8 * 1024 * 10
    assert any("die edge" in warning for warning in result.warnings)


def test_one_core_cannot_be_cut_across_dies():
    huge = load_chip("tpu-v5e").with_values({"vmem.capacity": "1.5 GiB", "dies": 2})
    assert resolve(huge).area_mm2 / 2 < 858
    assert not resolve(huge).fits_reticle


def test_many_dies_cost_money_and_bandwidth():
    one, two, many = (resolve(H100.with_values({"dies": dies})) for dies in (1, 2, 16))
    assert many.cost_usd > 1.15 * one.cost_usd
    assert one.die_to_die_bytes_per_s == math.inf
    assert many.die_to_die_bytes_per_s < 3352e9 < two.die_to_die_bytes_per_s


def test_faultless_dies_cost_their_share_of_a_wafer():
    chip = H100.with_values({"pricing.defects": 0, "pricing.wafer": "$17,000"})
    # 63 whole dies of 814 mm² fit on a 300 mm wafer.
    assert resolve(chip).package.bill.by_cause["Dies"] == pytest.approx(17000 / 63, rel=0.02)


def test_spare_cores_lift_the_yield_into_the_range_of_real_gpus():
    none, usual = (resolve(H100.with_values({"pricing.spare_cores": share})) for share in (0, 0.09))
    assert none.package.bill.die_yield < 0.55
    assert 0.6 < usual.package.bill.die_yield < 0.9


@pytest.mark.parametrize(
    ("path", "less", "more"),
    [
        ("hbm.capacity", "32 GiB", "48 GiB"),
        ("hbm.bandwidth", "800 GB/s", "2 TB/s"),
        ("power_limit", "100 W", "200 W"),
        ("process", "7 nm", "2 nm"),
        ("cooling", "air", "liquid"),
        ("ici.domain", 8, 72),
        ("ici.domain", 4096, "any"),
        ("ici.topology", "ring", "switch"),
        ("ici.topology", "torus2d", "torus3d"),
        ("ici.switch_reduces", False, True),
    ],
)
def test_more_costs_more(path, less, more):
    cheap, dear = (resolve(STARTER.with_values({path: value})).cost_usd for value in (less, more))
    assert dear > cheap


def test_assumptions_are_saved_with_the_design(tmp_path):
    save_chip(H100.with_values({"pricing.hbm": "$22"}), tmp_path / "dear.toml")
    memory_usd = resolve(load_chip(tmp_path / "dear.toml")).package.bill.by_cause["Memory"]
    assert memory_usd == 80 * 22 + 5 * 60


def test_a_spare_for_every_core_costs_more_silicon_than_it_saves():
    usual, doubled = (resolve(H100.with_values({"pricing.spare_cores": share})) for share in (0.09, 1))
    assert doubled.package.bill.total_usd > usual.package.bill.total_usd
