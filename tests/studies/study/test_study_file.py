import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.checkout import CHECKOUT
from support.configs import SMALL_GPT2

from chipsandbox.core import SandboxError, load_chip, load_workload
from chipsandbox.core.studies.study.model import Study, Target
from chipsandbox.core.studies.study.reader import is_study_file, load_study, loads, with_all_read
from chipsandbox.core.studies.study.sweeps import Sweep
from chipsandbox.core.studies.study.writer import dumps, save_study
from chipsandbox.core.studies.sweeps.file import records
from chipsandbox.core.studies.sweeps.plan import plan_sweep
from chipsandbox.core.studies.sweeps.run import run_sweep

FROZEN = Path(__file__).with_name("format-1.toml")


@pytest.fixture
def study():
    chip = load_chip("starter")
    works = load_workload("gemm", m=512), load_workload("gpt2", phase="decode")
    return Study((chip,), works, "Two ways", open_workload=1).with_design(chip.with_values({"cores": 2}))


def test_the_first_format_opens_whole():
    study = load_study(FROZEN)
    assert [(chip.name, chip.cores) for chip in study.designs] == [("Small", 1), ("Twice", 2)]
    assert (study.title, study.baseline, study.chip.name, study.steady) == ("Cores", 0, "Twice", True)
    assert study.notes == "Does a second core pay?\nIt's not obvious.\n"
    assert study.target == Target(speed=20, prompt=1000, output=200, max_chips=8)
    assert [work.name for work in study.workloads] == ["gemm", "tiny"]
    assert (study.workloads[0].params["m"], study.workload.params["batch"]) == (512, 3)
    (sweep,) = study.sweeps
    assert [(point.values["cores"], point.time_s) for point in sweep.points] == [("1", 0.002), ("2", 0.001)]
    assert sweep.outdated and sweep.plan.max_area_mm2 == 500
    assert [one.needs for one in study.unread] == [(str(FROZEN.with_name("big.onnx")),)]


@pytest.mark.parametrize(
    "notes", ["", "one line", "a\n'''\nb\\", "tab\there\r\nends in '", "\n\x1b <b>&", "\nx"]
)
def test_a_study_comes_back_as_it_was(study, notes):
    study = replace(study, notes=notes, baseline=1, target=Target(speed=12.5))
    assert loads(dumps(study)) == study


def test_a_sweep_comes_back_with_its_plan_and_points(study):
    mix = [(study.workloads[0], 3), (study.workloads[1], 1)]
    vary = {"mxu.rows": "64, 128", "cores": "1, 2, 0"}
    plan = plan_sweep(study.chip, mix, vary, link={"mxu.cols": "mxu.rows"}, max_area=300, search=5)
    sweep = Sweep(plan, tuple(run_sweep(plan)))
    (back,) = loads(dumps(replace(study, sweeps=(sweep,)))).sweeps
    assert back.plan == plan and not back.outdated
    assert records(back.plan, back.points) == records(plan, sweep.points)


def test_an_imported_model_travels_inside_the_study(study, tmp_path):
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny" / "config.json").write_text(json.dumps(SMALL_GPT2))
    work = load_workload(tmp_path / "tiny", batch=3)
    save_study(study.with_workload(work), tmp_path / "a.toml")
    shutil.rmtree(tmp_path / "tiny")
    save_study(load_study(tmp_path / "a.toml"), tmp_path / "b.toml")
    assert load_study(tmp_path / "b.toml").workload == work
    assert str(tmp_path) not in (tmp_path / "b.toml").read_text()


def test_other_files_are_read_only_when_asked_and_a_missing_one_is_not_forgotten(study, tmp_path):
    np.save(tmp_path / "rows.npy", np.arange(64))
    work = load_workload("embedding", trace=tmp_path / "rows.npy")
    save_study(study.with_workload(work), tmp_path / "a.toml")
    opened = load_study(tmp_path / "a.toml")
    assert opened.workloads == study.workloads
    assert with_all_read(opened)[0].workload.params == work.params
    (tmp_path / "rows.npy").unlink()
    failed, problems = with_all_read(opened)
    assert "rows.npy" in problems[0]
    save_study(failed, tmp_path / "b.toml")
    assert load_study(tmp_path / "b.toml").unread[0].needs == (str(tmp_path / "rows.npy"),)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("format = 1\ntitle", "format = 2\ntitle", "update Chip Sandbox"),
        ("speed = 20", "sped = 20", "did you mean 'speed'"),
        ("cores = 2", "corse = 2", "line {line}: 'corse'"),
        ('source = "gemm"\n', 'source = "gem"\n', "did you mean 'gemm'"),
        ("open = true\nchip", "baseline = true\nchip", "only one design"),
        ("2,0.001", "2,fast", "not a point of this sweep"),
        ('"config.json" =', '"../config.json" =', "plain name"),
    ],
)
def test_a_fault_is_named(old, new, words):
    text = FROZEN.read_text()
    with pytest.raises(SandboxError) as refusal:
        loads(text.replace(old, new, 1))
    assert words.format(line=text[: text.index(old)].count("\n") + 1) in str(refusal.value)


def test_a_study_is_told_from_a_design_and_has_limits(study):
    assert is_study_file(FROZEN) and not is_study_file(CHECKOUT / "presets/chips/h100.toml")
    with pytest.raises(SandboxError, match="at most 32 designs"):
        loads("format = 1\n" + "[[design]]\n" * 33)


def test_removing_a_design_keeps_the_baseline_and_the_open_one(study):
    three = replace(study.with_design(study.chip), baseline=1)
    assert len({chip.name for chip in three.designs}) == 3
    two = three.without_design(0)
    assert (two.baseline_chip, two.chip) == (three.baseline_chip, three.chip)
    assert three.without_design(1).baseline is None
