import base64
import csv
import html
import itertools
import json
import re
from collections import defaultdict
from xml.etree import ElementTree

import pytest

from chipsandbox.core import SandboxError, advise, compare, load_chip, load_workload, simulate, spread
from chipsandbox.core.chip.edits import rename_part
from chipsandbox.core.formats.csv_writer import csv_text
from chipsandbox.core.reports.export import export
from chipsandbox.core.studies.comparison.compare import run_of

MARKUP = "<script>alert(1)</script>"


@pytest.fixture(params=[("tpu-v4", "dlrm"), ("h100", "gpt2"), ("sram-only", "elementwise")], ids=str)
def run(request):
    return run_of(load_chip(request.param[0]), load_workload(request.param[1]))


def exported(run, path, **findings):
    export(run, path, **findings)
    return path.read_text(encoding="utf-8")


def test_csv_rows_add_up_to_the_run(run, tmp_path):
    rows = list(csv.DictReader(exported(run, tmp_path / "ops.csv").splitlines()))

    def total(*columns):
        return sum(float(row[column]) * int(row["repeat"]) for row in rows for column in columns)

    assert total("time_s") == pytest.approx(run.result.time_s)
    assert total("energy_j") == pytest.approx(run.result.energy_j)
    losses = [column for column in rows[0] if column.startswith("loss_s:")]
    assert total("useful_s", *losses) == pytest.approx(run.result.time_s)


def test_csv_holds_no_formulas():
    cells = ["=1+1", " @a", "+b", "-c", "\tx", "a=b", -1.5, float("nan"), True]
    assert csv_text([cells]) == "'=1+1,' @a,'+b,'-c,'\tx,a=b,-1.5,,true\r\n"


def test_json_has_the_results_keys(run, tmp_path):
    data = json.loads(exported(run, tmp_path / "run.json", advice=advise(run.chip, run.work)))
    assert run.result.to_dict().items() <= data.items()
    assert data["format"] == 1 and data["advice"]


def test_trace_has_every_op_and_no_overlap_on_a_track(run, tmp_path):
    events = json.loads(exported(run, tmp_path / "run.trace.json"))["traceEvents"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append(event)
    for slices in tracks.values():
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in itertools.pairwise(slices))
    (ops,) = (slices for track, slices in tracks.items() if names[track] == "Ops")
    assert [event["dur"] for event in ops] == pytest.approx(
        [op.time_s * 1e6 for op in run.result.ops], abs=2e-3
    )
    assert any(event["ph"] == "C" for event in events)


def test_report_is_self_contained_with_well_formed_charts(run, tmp_path):
    page = exported(run, tmp_path / "report.html")
    assert not re.search(r'src=|href="(?!data:)|url\(|@import|\bnan\b', page)
    charts = [ElementTree.fromstring(chart) for chart in re.findall("<svg.*?</svg>(?!</svg>)", page)]
    assert len(charts) == 5 + bool(run.result.flops)  # a roofline needs matrix work


def test_report_reproduces_the_run_and_keeps_names_as_text(tmp_path):
    baseline = load_chip("tpu-v4")
    chip = rename_part(baseline.with_values({"name": MARKUP, "cores": 3}), "hbm", MARKUP)
    work = load_workload("gemm", m=77)
    run = run_of(chip, work)
    findings = {"advice": advise(chip, work), "comparison": compare(baseline, chip, work)}
    page = exported(run, tmp_path / "report.html", spread=spread(chip, work, 2), **findings)
    assert "<script" not in page

    shown = html.unescape(re.search('<pre class="design">(.*?)</pre>', page, re.DOTALL)[1])
    assert base64.b64decode(re.search('base64,([^"]*)', page)[1]).decode() == shown
    (tmp_path / "design.toml").write_text(shown, encoding="utf-8")
    again = load_chip(tmp_path / "design.toml")
    assert simulate(again, load_workload(again.workload.name, **again.workload.parameters)) == run.result


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(SandboxError, match=r"\.html"):
        export(run_of(load_chip("starter"), load_workload("gemm")), tmp_path / "run.xlsx")
