"""What an edit does to the die: to its own part, to the others, and to what no part accounts for."""

import itertools

import pytest

from chipsandbox.core import load_chip
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.chip.parts import KINDS
from chipsandbox.core.chip.rules import why_not
from chipsandbox.core.chip.settings import setting_of
from chipsandbox.core.formats.designs.chips import chip_presets

V5E = load_chip("tpu-v5e")
CHIPS = [load_chip(name) for name in ("starter", "tpu-v4", "tpu-v7", "h100", "chiplets", "sram-only")]


def added_mm2(chip, edited):
    return resolve(edited).area_mm2 - resolve(chip).area_mm2


def test_cmem_is_28_per_cent_of_tpu_v4i():
    """Jouppi et al., Ten Lessons, ISCA 2021."""
    chip = load_chip("tpu-v4i")
    assert added_mm2(chip.without("cmem"), chip) / resolve(chip).area_mm2 == pytest.approx(0.28, abs=0.02)


def test_sparsecores_are_about_5_per_cent_of_tpu_v4():
    """Jouppi et al., TPU v4, ISCA 2023."""
    chip = load_chip("tpu-v4")
    share = added_mm2(chip.without("sparsecore"), chip) / resolve(chip).area_mm2
    assert share == pytest.approx(0.05, abs=0.015)


def test_the_uncounted_area_does_not_follow_sram():
    assert resolve(V5E.with_values({"vmem.capacity": "512 MiB"})).other_area_mm2 == pytest.approx(
        resolve(V5E).other_area_mm2, rel=0.01
    )


def edits_of(chip):
    """Each part enlarged in every way, and each kind added, with the part that may change."""
    for part in chip.core + chip.shared:
        for key in part.growable:
            slider = setting_of(type(part), key).slider
            yield part.name, chip.with_values({f"{part.name}.{key}": slider[1]})
    for kind, zone in itertools.product(KINDS, ("core", "shared")):
        if why_not(chip, kind, zone) is None:
            yield "new", chip.with_part(kind, "new", zone)


@pytest.mark.parametrize("chip", CHIPS, ids=lambda chip: chip.name)
def test_an_edit_resizes_no_other_part(chip):
    split = {part.name for part in chip.core if getattr(part, "split_with_scratchpad", False)}
    before = resolve(chip).parts
    for name, edited in edits_of(chip):
        after = resolve(edited).parts
        resized = {
            other for other in before if after[other].area_mm2 != pytest.approx(before[other].area_mm2)
        }
        assert resized <= {name} | (split if name == "smem" else set())


def test_pinning_an_automatic_bandwidth_where_it_is_changes_no_total():
    chip = load_chip("starter").with_values({"clock": "1.5 GHz"})
    pins = {f"{name}.bandwidth": resolve(chip).parts[name].bandwidth_bytes_per_s for name in ("vmem", "dma")}
    assert added_mm2(chip, chip.with_values(pins)) == pytest.approx(0, abs=1e-9)


def test_a_faster_memory_still_reaches_the_core():
    assert resolve(V5E.with_values({"hbm.bandwidth": "8 TB/s"})).parts["dma"].bandwidth_bytes_per_s > 8e12


@pytest.mark.parametrize("preset", [p for p in chip_presets() if p.group != "user"], ids=lambda p: p.name)
def test_area_never_falls_as_the_clock_rises(preset):
    chip = load_chip(preset.name)
    areas = [resolve(chip.with_values({"clock": 2e8 * 1.25**step})).area_mm2 for step in range(14)]
    assert areas == sorted(areas)


def test_a_dma_that_gathers_a_row_a_clock_costs_about_what_sparsecores_do():
    quick = added_mm2(V5E, V5E.with_values({"dma.row_interval": "1 clk"}))
    assert 0.5 < quick / added_mm2(V5E, V5E.with_part("sparse_core")) < 2


def test_registers_that_do_tensor_memorys_job_are_dearer():
    b200 = load_chip("b200")
    ported = b200.without("tmem").with_values(
        {"registers.capacity": "512 KiB", "registers.bandwidth": "2048 B/clk"}
    )
    assert added_mm2(b200, ported) > 0
    assert resolve(ported).parts["registers"].read_j_per_byte > resolve(b200).parts["tmem"].read_j_per_byte


@pytest.mark.parametrize("name", ["a100", "h100", "b200"])
def test_an_sm_has_1024_bytes_a_clock_of_register_ports(name):
    chip = load_chip(name).with_values({"tensor_core.count": 16})
    assert resolve(chip).parts["registers"].bandwidth_bytes_per_s == 1024 * chip.clock


def test_two_drams_keep_their_own_figures():
    physical = resolve(V5E.with_part("dram", technology="lpddr5", bandwidth="100 GB/s"))
    assert [physical.parts[name].bandwidth_bytes_per_s for name in ("hbm", "lpddr")] == [820e9, 100e9]
    assert physical.parts["hbm"].latency_s != physical.parts["lpddr"].latency_s
