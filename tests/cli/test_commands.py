import csv
import json
import subprocess
import sys

import pytest

from chipsandbox.core import load_chip, load_workload, save_chip, simulate
from chipsandbox.core.chip.edits import rename_part, with_workload
from chipsandbox.gui.shell import app, preflight


def test_run_gives_the_librarys_result(command):
    line = "run tpu-v4 gemm --param m=4096 --set vmem.capacity=32MiB --without cmem --rotate 2 --json"
    data = json.loads(command(f"{line} --advice --spread --out run.html").out)
    chip = load_chip("tpu-v4").with_values({"vmem.capacity": "32 MiB"}).without("cmem")
    assert simulate(chip, load_workload("gemm", m=4096), rotate=2).to_dict().items() <= data.items()
    assert data["advice"] and data["spread"]["p99_s"] > 0


def test_run_explains_and_warns(command):
    printed = command("run tpu-v5e llama3-70b,phase=decode --ops --add cache,name=big,capacity=8MiB")
    assert "Why not peak" in printed.out and "pass through hbm" in printed.out and "big" in printed.out
    assert "Warning: The workload needs" in printed.err


def test_run_accounts_for_the_cost_and_the_package(command):
    # H100 has five stacks of 16 GiB. Without its L2, 700 W is over the 0.9 W/mm² that air removes.
    assert "hbm: 5 stacks of hbm3; air cooling" in command("run h100 gemm --package").out
    printed = command("run h100 gemm --without l2 --package").out
    assert all(words in printed for words in ("liquid cooling", "Reticle", "Packaging", "Host interface"))
    data = json.loads(command("run h100 gemm --json").out)
    assert data["cost_by_cause_usd"]["Memory"] == pytest.approx(5 * (60 + 16 * 12))
    for key in ("cost_by_cause_usd", "cost_by_part_usd"):
        assert sum(data[key].values()) == pytest.approx(data["cost_usd"])


def test_a_design_runs_its_own_workload_only_if_that_reads_no_file(command):
    first = json.loads(command("run starter gemm -p m=77 -o mine.toml --json").out)
    assert json.loads(command("run mine.toml --json").out) == first
    save_chip(with_workload(load_chip("starter"), "private.onnx"), "other.toml")
    assert "reads other files" in command("run other.toml", 2).err


@pytest.mark.parametrize(
    "line", ["run odd.toml gemm --advice", "compare starter odd.toml gemm", "list odd.toml"]
)
def test_names_are_never_markup(command, line):
    name = "[/red]:smile:[b]"
    save_chip(rename_part(load_chip("starter").with_values({"name": name}), "mxu", name), "odd.toml")
    assert name in command(line).out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run tpu-v9 gemm --json", "neither a chip preset"),
        ("run starter", "name a workload"),
        ("run starter gemm --set cores", "needs a name and a value"),
        ("run starter gemm --set cores=1 --set cores=2", "twice"),
        ("run starter gemm --set [/b]=1", "[/b]"),
        ("run starter gemm --param q=1", "no parameter"),
        ("run starter gemm --param progress=1", "no parameter"),
        ("run starter gemm --without mxu", "no matrix unit"),
        ("run starter gemm --add cache,kind=1", "not a setting"),
        ("run starter gemm --add cmem", "CMEM is the kind scratchpad, in the shared zone"),
        ("run starter gemm --add TMEM", "TMEM is the kind tensor_memory"),
        ("run starter gemm --rotate 0", "rotate"),
        ("run starter gemm --out missing/run.csv", "folder does not exist"),
        ("run starter gemm --out run.pdf", ".html"),
        ("rnu starter gemm", "No such command"),
        ("lsit", "No such command"),
        ("list nothing", "As a workload"),
        ("compare starter", "two chips"),
        ("compare starter h100 --seed -1", "seed"),
        ("sweep starter gemm", "to vary"),
        ("sweep starter gemm --vary cores=1 --jobs 0", "jobs"),
        ("sweep starter gemm,weight=0 --vary cores=1", "weight"),
    ],
)
def test_errors_are_plain_and_exit_2(command, line, message):
    printed = command(line, 2)
    assert message in printed.err and not printed.out


def test_sweep(command):
    line = "sweep tpu-v4 llama3-8b --vary vmem.capacity=4MiB,16MiB --vary cores=1,2 --out sweep.csv"
    assert "4 designs" in command(line).out
    with open("sweep.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    chip = load_chip("tpu-v4").with_values({"vmem.capacity": "16MiB", "cores": 1})
    assert float(rows[2]["time_s"]) == simulate(chip, load_workload("llama3-8b")).time_s
    assert [row["time_s"] for row in json.loads(command(f"{line} --json").out)] == [
        float(row["time_s"]) for row in rows
    ]


def test_compare(command):
    (old, new) = json.loads(
        command("compare tpu-v5e dlrm --add sparse_core --solve vmem.capacity --json").out
    )
    assert new["area_mm2"] == pytest.approx(old["area_mm2"], rel=2e-3) and new["speedup"] > 2
    assert "Time by cause" in command("compare tpu-v5e h100 -w gemm --out pair.html").out
    assert "too close to call" in command("compare h100 h200 gemm gpt2 --out table.csv").out.lower()
    with open("table.csv", newline="") as file:
        assert [row["chip"] for row in csv.DictReader(file)] == 2 * ["H100", "H200"]


def test_list(command):
    listed = json.loads(command("list --json").out)
    chips = {chip["name"]: chip for chip in listed["chips"]}
    assert chips["h100"]["peak_flops_per_s"] == pytest.approx(989e12, rel=0.01)
    assert "llama3-8b" in command("list").out
    assert "vmem.capacity" in command("list tpu-v4").out and "head_dim" in command("list attention").out


@pytest.mark.parametrize(("line", "file"), [("", None), ("mine.toml", "mine.toml"), ("h100", "h100")])
def test_no_command_opens_the_window(command, monkeypatch, line, file):
    calls = []
    monkeypatch.setattr(preflight, "check", lambda: calls.append("checked"))
    monkeypatch.setattr(app, "run", lambda file: calls.append(file) or 0)
    command(line)
    assert calls == ["checked", file]


def test_a_run_loads_no_qt():
    code = (
        "import atexit, sys; from chipsandbox.cli.main import main;"
        "atexit.register(lambda: print('PySide6' in sys.modules)); main(['run', 'starter', 'gemm'])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("False\n")
