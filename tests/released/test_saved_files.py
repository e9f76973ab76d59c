"""What the first release saved opens whole."""

import json
import shutil
from pathlib import Path

import pytest
from support.window import answers, open_window, wait_until  # noqa: F401

from chipsandbox.core import load_chip, load_workload, save_chip, simulate
from chipsandbox.core.teaching.lessons import read_lesson

SAVED = Path(__file__).with_name("saved")
RECORD = json.loads((SAVED / "record.json").read_text(encoding="utf-8"))


def test_a_design_keeps_every_setting_of_every_kind_of_part(tmp_path):
    chip, settings = load_chip(SAVED / "every-setting.toml"), RECORD["designs"]["every-setting.toml"]
    assert {path: str(chip.value(path)) for path in settings} == settings
    assert chip.workload == ("llama3-8b", {"phase": "decode", "batch": 4, "chips": 2, "kv_dtype": "fp8"})
    save_chip(chip, tmp_path / "again.toml")
    assert load_chip(tmp_path / "again.toml") == chip


@pytest.mark.parametrize(
    ("name", "datasheet_flops_per_s"), [("h100", 989e12), ("b200", 2250e12), ("tpu-v4", 275e12)]
)
def test_a_saved_copy_of_a_preset_runs(name, datasheet_flops_per_s):
    result = simulate(load_chip(SAVED / f"my-{name}.toml"), load_workload("gemm"))
    assert result.peak_flops_per_s == pytest.approx(datasheet_flops_per_s, rel=0.02)
    assert 0.5 < result.share_of_peak < 1


@pytest.mark.parametrize("name", RECORD["workloads"])
def test_a_workload_file_is_the_same_work(name):
    work, recorded = load_workload(SAVED / "workloads" / name), RECORD["workloads"][name]
    assert {key: work.params[key] for key in recorded["params"]} == recorded["params"]
    assert work.graph().flops == pytest.approx(recorded["flops"], rel=1e-3)


@pytest.mark.parametrize("path", sorted(SAVED.glob("lessons/*.toml")), ids=lambda path: path.stem)
def test_a_lesson_keeps_its_steps(path):
    assert len(read_lesson(path).steps) == path.read_text(encoding="utf-8").count("[[step]]")


def test_a_recovery_file_is_offered(open_window, home):  # noqa: F811
    (home / "recovery").mkdir()
    orphan = Path(shutil.copy(SAVED / "recovery.json", home / "recovery" / "0123456789abcdef.json"))
    window = open_window()
    window.notices.shown["recovery"].choose("Recover")
    wait_until(lambda: not orphan.exists())
    assert (window.session.chip.name, window.session.chip.cores) == ("Unsaved", 11)
