"""No command writes over a file that it reads, or over an older model's sweep."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from chipsandbox.cli.main import main
from chipsandbox.core import SandboxError, load_chip, load_workload, save_chip, sweep
from chipsandbox.core.formats.inputs import check_output, files_of
from chipsandbox.core.studies.sweeps import file as sweep_file
from chipsandbox.core.studies.sweeps import identity

RELEASED_SWEEP = Path(__file__).parents[1] / "released" / "saved" / "sweep.csv"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE", "CHIPSANDBOX_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    Path("chips").mkdir()
    for name in ("chip.toml", "chips/own.toml"):
        save_chip(load_chip("tpu-v5e"), name)
    Path("mine.csv").write_text("Layer,M,N,K\nqkv,128,256,512\n")
    Path("trace.csv").write_text("1\n2\n3\n")
    Path("times.csv").write_text("m,n,k,time_us\n" + "".join(f"{m}00,512,512,{m}\n" for m in range(1, 30)))
    shutil.copy(RELEASED_SWEEP, "old.csv")


def refusal(line, capsys):
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    with pytest.raises(SystemExit) as ended:
        main(shlex.split(line))
    assert ended.value.code == 2
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before
    return capsys.readouterr().err


@pytest.mark.parametrize(
    "line",
    [
        "run h100 mine.csv --out mine.csv",
        "run h100 mine.csv --out first.json --out ./chips/../mine.csv",
        "run chip.toml gemm --set cores=2 --out chip.toml",
        "run own gemm --out chips/own.toml",
        "run h100 embedding -p trace=trace.csv --out trace.csv",
        "compare h100 a100 -w mine.csv --out mine.csv",
        "sweep h100 mine.csv --vary cores=1,2 --out mine.csv",
        "calibrate chip.toml times.csv --out times.csv",
        "calibrate chip.toml times.csv --out ~/chip.toml",
    ],
)
def test_an_input_is_not_an_output(line, capsys):
    assert "it is the input" in refusal(line, capsys)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("line", ["run h100 mine.csv --out link.csv", "run h100 link.csv --out mine.csv"])
def test_a_link_is_the_same_file(link, line, capsys):
    link("mine.csv", "link.csv")
    assert "it is the input" in refusal(line, capsys)


def test_a_dialog_can_ask_about_the_open_workload():
    inputs = files_of(load_workload("mine.csv"), load_workload("embedding", trace="trace.csv"))
    check_output("times.csv", inputs)
    for name in ("mine.csv", "trace.csv"):
        with pytest.raises(SandboxError, match="it is the input"):
            check_output(name, inputs)


@pytest.mark.parametrize("line", ["sweep tpu-v5e gemm --vary cores=1,2", "run tpu-v5e gemm"])
def test_the_releases_sweep_is_left_alone(line, capsys):
    assert "another version of the model" in refusal(f"{line} --out old.csv", capsys)


def test_any_edit_to_the_simulator_starts_a_new_sweep(tmp_path, monkeypatch):
    arguments = load_chip("tpu-v5e"), load_workload("gemm"), {"cores": "1"}
    shutil.copytree(identity._CORE, "core", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(identity, "_CORE", tmp_path / "core")
    monkeypatch.setattr(sweep_file, "model_identity", identity.model_identity.__wrapped__)
    for _ in range(2):
        sweep(*arguments, out="new.csv")
    with open("core/engine/__init__.py", "a") as file:
        file.write("EDITED = True\n")
    with pytest.raises(SandboxError, match="another version of the model"):
        sweep(*arguments, out="new.csv")
