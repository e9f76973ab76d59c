"""Programs and scripts written against the first release keep working. Additions are free."""

import json
from operator import attrgetter
from pathlib import Path

import pytest
from support import public_surface

from chipsandbox import core

RECORD = json.loads((Path(__file__).with_name("saved") / "record.json").read_text(encoding="utf-8"))
# As the release's manual lists them.
ATTRIBUTES = {
    "result": "time_s energy_j power_w idle_power_w area_mm2 flops peak_flops_per_s share_of_peak losses "
    "parts item_name items_per_s energy_per_item_j fits_memory chips_needed fits_reticle warnings ops "
    "timeline",
    "part": "utilization busy_cycles read_bytes write_bytes energy_j area_mm2 hit_rate",
    "explanation": "sentence bottleneck useful causes",
    "cause": "key label explanation part time_s share",
    "advice": "edit.label edit.apply time_s speedup area_change_mm2 makes_it_fit area_change energy_change",
    "spread": "times_s median_s p99_s",
    "comparison": "sentence time energy settings calibration",
    "gap": "baseline design ratio margin too_close gains",
    "gain": "label saved",
    "difference": "path baseline design",
    "point": "index values status reason time_s energy_j area_mm2 power_w share_of_peak items_per_s "
    "bottleneck",
}


def test_calls_take_the_same_arguments():
    signatures = public_surface.signatures()
    for name, released in RECORD["signatures"].items():
        now = signatures[name]
        positional = [parameter for parameter in released if "POSITIONAL" in parameter[1]]
        assert now[: len(positional)] == positional, name
        assert [p for p in released if p not in now] == [], name
        required = [p for p in now if p not in released and "_empty" in p[2] and "VAR" not in p[1]]
        assert not required, name


def test_results_keep_their_attributes():
    chip, work = core.load_chip("tpu-v4"), core.load_workload("gemm")
    result, comparison = core.simulate(chip, work), core.compare(chip, core.load_chip("tpu-v6e"), work)
    explanation = core.explain(chip, result)
    examples = {
        "result": result,
        "part": result.parts["other"],
        "explanation": explanation,
        "cause": explanation.causes[0],
        "advice": core.advise(chip, work)[0],
        "spread": core.spread(chip, work, repeats=2),
        "comparison": comparison,
        "gap": comparison.energy,
        "gain": comparison.time.gains[0],
        "difference": comparison.settings[0],
        "point": core.pareto_front(core.sweep(chip, work, {"cores": "1,2"}))[0],
    }
    for name, attributes in ATTRIBUTES.items():
        attrgetter(*attributes.split())(examples[name])
    assert set(ATTRIBUTES["result"].split()) <= result.to_dict().keys()
    assert core.explain(chip, result.ops[0]).sentence


def test_presets_keep_their_names_parts_and_defaults():
    for name, parts in RECORD["chip_presets"].items():
        chip = core.load_chip(name)
        assert [chip.part(part).name for part in parts] == parts
    for name, params in RECORD["workload_presets"].items():
        now = core.load_workload(name).params
        assert {key: now.get(key) for key in params} == params, name


@pytest.mark.parametrize("command", RECORD["flags"])
def test_commands_keep_their_flags(command):
    assert set(RECORD["flags"][command]) <= set(public_surface.flags(command))


@pytest.mark.parametrize("line", RECORD["json_keys"])
def test_json_keeps_its_keys(line):
    assert set(RECORD["json_keys"][line]) <= set(public_surface.json_keys(line))


@pytest.mark.parametrize("line", RECORD["csv_columns"])
def test_csv_keeps_its_columns(line, tmp_path):
    assert set(RECORD["csv_columns"][line]) <= set(public_surface.csv_columns(line, tmp_path))
