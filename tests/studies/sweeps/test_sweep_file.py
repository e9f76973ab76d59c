import csv
from pathlib import Path

import pytest

from chipsandbox.core import SandboxError, load_chip, load_workload, sweep
from chipsandbox.core.errors import Cancelled
from chipsandbox.core.studies.sweeps import point as sweep_point
from chipsandbox.core.studies.sweeps.file import read_points
from chipsandbox.core.studies.sweeps.plan import plan_sweep

GRID = {"cores": "-1,1,2", "vmem.capacity": "4MiB,16MiB"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "sweep.csv"


@pytest.fixture
def simulated(monkeypatch):
    calls, simulate = [], sweep_point.simulate
    monkeypatch.setattr(sweep_point, "simulate", lambda *args: calls.append(args) or simulate(*args))
    return calls


def run(out, vary=GRID, chip="tpu-v5e", m=512, **options):
    return sweep(load_chip(chip), load_workload("gemm", m=m), vary, out=out, **options)


def stop_at(share):
    def progress(done):
        if done >= share:
            raise Cancelled

    return progress


def test_the_file_holds_every_point(out):
    points = run(out)
    with out.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["cores"] for row in rows] == ["'-1", "'-1", "1", "1", "2", "2"]
    assert [float(row["time_s"]) for row in rows[2:]] == [point.time_s for point in points[2:]]
    assert (rows[0]["status"], rows[0]["time_s"], rows[0]["pareto"]) == ("impossible", "", "false")


@pytest.mark.parametrize(
    ("vary", "options"),
    [
        ({"cores": "1..8"}, {}),
        ({"mxu.count": "1..8"}, {"solve": "vmem.capacity"}),
        ({"cores": "1..4", "mxu.rows": "8..256"}, {"search": 20}),
    ],
)
def test_a_cancelled_sweep_resumes_without_repeating_work(out, simulated, vary, options):
    expected = run(None, vary, **options)
    simulated.clear()
    with pytest.raises(Cancelled):
        run(out, vary, progress=stop_at(0.5), **options)
    assert run(out, vary, **options) == expected
    assert len(simulated) == len(expected)


def test_points_reach_the_file_as_they_finish(out):
    lines = []
    run(out, progress=lambda done: lines.append(out.read_text().count("\n")))
    assert lines == [2, 3, 4, 5, 6, 7]


def test_a_file_cut_off_anywhere_resumes(out):
    run(out)
    whole = out.read_bytes()
    for length in [*range(0, len(whole), 23), *range(len(whole) - 20, len(whole))]:
        out.write_bytes(whole[:length])
        run(out)
        assert out.read_bytes() == whole, length


def test_a_file_that_a_spreadsheet_saved_resumes(out, simulated):
    run(out)
    whole = out.read_bytes()
    with out.open(newline="") as file:
        header, *rows = csv.reader(file)
    with out.open("w", newline="", encoding="utf-8-sig") as file:
        european = ([cell.replace(".", ",") for cell in row] for row in reversed(rows))
        csv.writer(file, delimiter=";").writerows([header, *european, [""] * len(header)])
    simulated.clear()
    run(out)
    assert out.read_bytes() == whole and not simulated


@pytest.mark.parametrize(
    "change",
    [{"chip": "tpu-v4"}, {"m": 256}, {"seed": 1}, {"max_area": 300}, {"vary": GRID | {"cores": "1,2"}},
     {"vary": {"cores": "1"}}],
)  # fmt: skip
def test_another_sweeps_file_is_left_alone(out, change):
    run(out)
    before = out.read_bytes()
    with pytest.raises(SandboxError, match="left as it is"):
        run(out, **change)
    assert out.read_bytes() == before


def test_other_files_and_damaged_lines_are_left_alone(out):
    out.write_text("my notes")
    with pytest.raises(SandboxError, match="left as it is"):
        run(out)
    assert out.read_text() == "my notes"
    out.unlink()
    run(out)
    out.write_text(out.read_text().replace(",ok,", ",fine,", 1))
    with pytest.raises(SandboxError, match="line 4"):
        run(out)


def test_format_1_stays_readable():
    plan = plan_sweep(load_chip("tpu-v5e"), load_workload("gemm"), {"cores": "0,1"})
    impossible, point = read_points(plan, Path(__file__).with_name("sweep-format-1.csv"), "v1-0123456789ab")
    assert (impossible.status, impossible.reason) == ("impossible", "cores: 0 is out of range")
    assert (point.values, point.time_s, point.area_mm2) == ({"cores": "1"}, 0.00075, 288.0)
