"""Ranks a folder as a class would hand it in."""

import json
from dataclasses import replace

import pytest

from chipsandbox.cli.main import main
from chipsandbox.core import save_chip, simulate
from chipsandbox.core.chip.edits import with_workload
from chipsandbox.core.teaching.checks import Attempt
from chipsandbox.core.teaching.figures import Figures
from chipsandbox.core.teaching.packs import find_lesson

(STEP,) = find_lesson("design-challenge").steps


def run(capsys, *args):
    with pytest.raises(SystemExit) as ended:
        main(["rank", *map(str, args)])
    printed = capsys.readouterr()
    return ended.value.code, printed.out + printed.err


@pytest.fixture
def designs(tmp_path):
    start, good = STEP.start.chip, STEP.solved.chip
    for name, chip in {
        "start": start,
        "good": good,
        "[bold]twin": with_workload(good.with_values({"name": "Twin"}), "gemm", {"m": 1}),
        "huge": start.with_values({"cores": 16}),
        "shrunk": good.with_values({"process": "3 nm", "calibration.area": 0.1}),
        "overclocked": start.with_values({"clock": "5 GHz"}),
        "extra": start.with_part("cache"),
    }.items():
        save_chip(chip, tmp_path / f"{name}.toml")
    (tmp_path / "cut.toml").write_text('format = 1\nname = "Cut')
    (tmp_path / "photo.toml").write_bytes(bytes(range(256)))
    (tmp_path / "notes.txt").write_text("not a design")
    return tmp_path


def test_designs_are_simulated_afresh_and_ranked(capsys, designs):
    status, printed = run(capsys, "design-challenge", designs, "--json")
    entries = {entry["file"].removesuffix(".toml"): entry for entry in json.loads(printed)}
    assert status == 0 and len(entries) == 10
    assert [(name, entry["place"]) for name, entry in entries.items()][:3] == [
        ("[bold]twin", 1),
        ("good", 1),
        ("start", 3),
    ]
    assert entries["good"]["score"] == simulate(STEP.solved.chip, STEP.start.workload).items_per_s
    assert [(entries[name]["passed"], entries[name]["same_as"]) for name in ("good", "start")] == [
        (True, ["[bold]twin.toml"]),
        (False, []),
    ]
    for name, reason in {
        "huge": "area <= 350",
        "shrunk": "process, calibration.area",
        "extra": "changes l2",
        "overclocked": "cannot be built",
        "cut": "line 2",
        "notes.txt": "not a design",
        "photo": "photo.toml",
    }.items():
        assert entries[name]["place"] is None and reason in entries[name]["rejection"]


def test_the_table_keeps_names_as_text(capsys, designs):
    printed = run(capsys, "design-challenge", designs)[1]
    assert " mm² " in printed
    assert printed.index("[bold]twin.toml") < printed.index("Rejected") < printed.index("huge.toml")


@pytest.mark.parametrize(
    ("lesson", "folder", "message"),
    [
        ("tour", ".", "not a challenge"),
        ("design-chalenge", ".", "did you mean"),
        ("design-challenge", "x", "not a folder"),
    ],
)
def test_bad_arguments_exit_2(capsys, tmp_path, lesson, folder, message):
    status, printed = run(capsys, lesson, tmp_path / folder)
    assert status == 2 and message in printed


def test_a_design_that_cannot_be_built_passes_no_challenge():
    anything_goes, start = replace(STEP, budget=(), check=()), Figures(STEP.start)
    overclocked = replace(STEP.start, chip=STEP.start.chip.with_values({"clock": "5 GHz"}))
    assert Attempt(anything_goes, start, start).verdict().passed
    verdict = Attempt(anything_goes, start, Figures(overclocked)).verdict()
    assert not verdict.passed and not verdict.valid
