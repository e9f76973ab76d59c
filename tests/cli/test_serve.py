import csv
import json

import pytest

from chipsandbox.core import load_chip, load_workload, serve


def test_serve_gives_the_librarys_result(command):
    line = (
        "serve h100 llama3-8b,chips=2 --prompt 1k --output 64 --users 8 --spread 0.2 --prefill chips=1 --json"
    )
    work = load_workload("llama3-8b", chips=2)
    served = serve(load_chip("h100"), work, 1024, 64, 8, spread=0.2, prefill_work=work.with_params(chips=1))
    assert served.to_dict().items() <= json.loads(command(line).out).items()


def test_without_a_load_it_writes_the_frontier(command, tmp_path):
    printed = command("serve h100 llama3-8b --max-chips 2 --set ownership.rent=2.95 --out frontier.csv")
    rows = list(csv.DictReader((tmp_path / "frontier.csv").read_text().splitlines()))
    assert len(rows) > 4 and "hardware's limit" in printed.out
    assert all(float(row["usd_per_hour"]) == 2.95 * int(row["chips"]) for row in rows)


def test_a_copied_stack_serves_as_its_original(command, tmp_path):
    (tmp_path / "mine.toml").write_text(command("list vllm").out)
    mine, shipped = (
        json.loads(command(f"serve h100 llama3-8b,software={name} --users 4 --json").out)
        for name in ("mine.toml", "vllm")
    )
    assert mine["first_token_s"] == shipped["first_token_s"]
    assert "mine.toml" in command("serve h100 llama3-8b,software=mine.toml --users 1 -o mine.toml", 2).err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--users 4 --speed 50", "Use one kind"),
        ("--users many", "users must be"),
        ("--prefill chips=2", "a load"),
    ],
)
def test_options_that_conflict_are_refused(command, options, words):
    assert words in command(f"serve h100 llama3-8b {options}", 2).err


def test_a_sweep_names_the_best_design_for_its_goal(command):
    line = (
        "sweep h100 llama3-8b --vary cores=66,132 --goal dollars --speed 100 --max-chips 1 --max-cost $9,000"
    )
    printed = command(line).out
    assert "Dollars a million tokens: the best is $" in printed and "users on one chip" in printed


def test_a_prefill_pool_of_another_chip_is_named(command):
    line = "serve a100 llama3-8b --users 2 --output 8 --prefill-chip h100"
    assert "on A100, with prefill on H100" in command(line).out
    assert json.loads(command(f"{line} --json").out)["prefill_chip"] == "H100"
