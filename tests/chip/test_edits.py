import pickle

import pytest

from chipsandbox.core import SandboxError, load_chip
from chipsandbox.core.chip import edits, rules
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.chip.parts import KINDS
from chipsandbox.core.limits import MAX_PARTS

V4 = load_chip("tpu-v4")
B200 = load_chip("b200")


def names(parts):
    return [part.name for part in parts]


def test_an_edit_returns_a_copy_and_drops_only_the_changed_figures_sources():
    chip = V4.with_values({"vmem.capacity": "32 MiB", "mxu.rows": 128, "cores": 4, "calibration.area": 2})
    assert (chip.value("vmem.capacity"), chip.cores, chip.calibration.area) == (32 * 2**20, 4, 2)
    assert V4.value("vmem.capacity") == 16 * 2**20
    assert V4.sources.keys() - chip.sources.keys() == {"vmem.capacity", "cores", "calibration.area"}


def test_chips_hash_and_pickle_by_value():
    edit = {"compiler.tile.layer.qkv": "128x256x64", "hbm.latency": "auto"}
    chip = V4.with_values(edit)
    assert {chip: 1}[pickle.loads(pickle.dumps(V4.with_values(edit)))] == 1
    assert chip != V4
    assert chip.compiler.op_tiles == {"layer.qkv": (128, 256, 64)}
    assert chip.value("hbm.latency") is None
    assert not chip.with_values({"compiler.tile.layer.qkv": "auto"}).compiler.op_tiles


def test_tensor_memory_capacity_changes_its_columns():
    assert B200.with_values({"tmem.capacity": "512 KiB"}).value("tmem.columns") == 1024
    assert V4.with_part("tensor_memory", capacity="64 KiB", lanes=64).value("tmem.columns") == 256


@pytest.mark.parametrize(
    ("path", "value", "words", "part"),
    [
        ("vmem.capacty", 1, "did you mean 'capacity'", "vmem"),
        ("vmen.capacity", 1, "did you mean 'vmem'", None),
        ("vmem.capacity", "-1 MiB", "1 KiB to 1 TiB", "vmem"),
        ("mxu.rows", 1.5, "whole number", "mxu"),
        ("mxu.rows", "auto", "no automatic value", "mxu"),
        ("mxu.dataflow", "xs", "ws, os, is", "mxu"),
        ("dma.granule", 48, "power of two", "dma"),
        ("hbm.bandwidth", "0 B/clk", "B/clk", "hbm"),
        ("clock", 1.5, "1 MHz to 20 GHz", None),
        ("clock", float("nan"), "not a frequency", None),
        ("cores", 10**30, "1 to 4096", None),
        ("compiler.tile", "128x0x64", "on each side", None),
    ],
)
def test_a_bad_edit_names_the_field_and_what_would_be_right(path, value, words, part):
    with pytest.raises(SandboxError, match=words) as caught:
        V4.with_values({path: value})
    assert caught.value.part == part


def test_a_new_part_goes_before_main_memory():
    assert names(V4.with_part("cache").shared) == ["sparsecore", "cmem", "l2", "hbm", "ici", "nic"]
    assert names(load_chip("sram-only").with_part("cache").shared) == ["l2", "sram", "link"]
    assert names(V4.with_part("cache", position=0).shared)[0] == "l2"
    assert B200.with_part("cache").value("l3.capacity") > B200.value("l2.capacity")


def test_names_stay_unique_and_parts_are_limited():
    with pytest.raises(SandboxError, match="two parts"):
        V4.with_part("cache", name="hbm")
    with pytest.raises(SandboxError, match="cannot name a part"):
        edits.rename_part(V4, "hbm", "other")
    chip = V4
    with pytest.raises(SandboxError, match="at most"):
        for _ in range(MAX_PARTS):
            chip = chip.with_part("cache")


def test_moving_and_renaming_keep_settings_and_sources():
    chip = edits.rename_part(edits.move_part(B200, "l2", "core", 0), "l2", "big")
    assert (chip.core[0].name, chip.core[0].capacity, chip.core[0].partitions) == ("big", 126 * 2**20, 1)
    assert chip.sources["big.capacity"] == B200.sources["l2.capacity"]


@pytest.mark.parametrize("chip", [Chip(), Chip(cores=100)], ids=["one core", "many cores"])
def test_a_chip_of_default_parts_is_sensible(chip):
    for kind in KINDS:
        chip = chip.with_part(kind)
    assert 20 < resolve(chip).area_mm2 < 858


@pytest.mark.parametrize(
    ("chip", "words", "part"),
    [
        (V4.without("mxu"), "no matrix unit", None),
        (V4.without("vmem"), "add a scratchpad", "mxu"),
        (V4.with_values({"mxu.operands": "registers"}), "add a register file", "mxu"),
        (V4.with_values({"mxu.rate_bf16": 0, "mxu.rate_int8": 0}), "no data type", "mxu"),
        (V4.with_part("scratchpad"), "one too many", "vmem2"),
        (V4.with_part("link", zone="core"), "move it to the shared area", "link"),
        (edits.move_part(V4, "cmem", "shared", 3), "before hbm", "cmem"),
        (B200.without("hbm"), "add DRAM", "l1"),
        (B200.without("hbm", "smem"), "add DRAM or a scratchpad", None),
        (B200.with_values({"l2.line": 16}), "larger than its line", "l2"),
        (B200.with_values({"l2.capacity": "1 KiB"}), "at least 4 KiB", "l2"),
    ],
)
def test_a_chip_that_cannot_run_says_why(chip, words, part):
    with pytest.raises(SandboxError, match=words) as caught:
        resolve(chip)
    assert caught.value.part == part


@pytest.mark.parametrize("chip", [V4, B200, load_chip("edge")], ids=lambda chip: chip.name)
def test_every_offered_drop_gives_a_working_chip(chip):
    drops = [
        (kind, zone, position)
        for kind in KINDS
        for zone, positions in rules.drop_positions(chip, kind).items()
        for position in positions
    ]
    assert len(drops) > 10
    assert not rules.drop_positions(chip, "vector_unit")
    for kind, zone, position in drops:
        assert resolve(chip.with_part(kind, zone=zone, position=position)).area_mm2 > resolve(chip).area_mm2


def test_a_chip_is_a_value_that_cannot_be_changed_in_place():
    with pytest.raises(AttributeError, match="with_values"):
        V4.part("vmem").capacity = 1
    there_and_back = V4.with_values({"pricing.test": 9}).with_values({"pricing.test": V4.pricing.test})
    assert there_and_back == V4 and hash(there_and_back) == hash(V4)
    assert pickle.loads(pickle.dumps(V4)) == V4 != V4.with_values({"vmem.capacity": "1 MiB"})


@pytest.mark.parametrize("key", ["count", "capacity", "latency", "energy"])
def test_a_part_cannot_be_given_a_setting_that_its_kind_lacks(key):
    with pytest.raises(SandboxError, match=f"vpu.{key} is not a setting"):
        V4.with_values({f"vpu.{key}": 2048})
