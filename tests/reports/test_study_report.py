import base64
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from chipsandbox.cli.main import main
from chipsandbox.core import load_chip, load_workload
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.chip.edits import rename_part
from chipsandbox.core.reports.study import export_study
from chipsandbox.core.serving.frontier import best_serving
from chipsandbox.core.serving.traffic import Traffic
from chipsandbox.core.studies.study.model import Study, Target
from chipsandbox.core.studies.study.sweeps import Sweep
from chipsandbox.core.studies.study.writer import save_study
from chipsandbox.core.studies.sweeps.plan import plan_sweep
from chipsandbox.core.studies.sweeps.run import run_sweep
from chipsandbox.core.units import show_usd

MARKUP = '<script>"&'


def command(*words):
    with pytest.raises(SystemExit) as stop:
        main([*map(str, words)])
    return stop.value.code


@pytest.fixture(scope="module")
def study():
    chip, gemm = load_chip("tpu-v5e"), load_workload("gemm")
    plans = [
        plan_sweep(chip, gemm, vary) for vary in ({"cores": "1,2"}, {"cores": "1,0", "mxu.count": "1,2"})
    ]
    return Study(
        (chip, rename_part(chip.with_values({"name": MARKUP, "cores": 8}), "hbm", MARKUP), Chip()),
        (load_workload("gpt2"), gemm),
        MARKUP, MARKUP, baseline=0, target=Target(prompt=64, output=8, max_chips=1),
        sweeps=tuple(Sweep(plan, tuple(run_sweep(plan))) for plan in plans),
    )  # fmt: skip


def test_the_report_is_whole_and_the_command_rebuilds_it_from_the_study_inside(study, tmp_path):
    export_study(study, tmp_path / "window.html")
    page = (tmp_path / "window.html").read_text(encoding="utf-8")
    assert not re.search(r'<script|src=|href="(?!data:)|\bnan\b', re.sub('base64,[^"]*', "", page))
    pictures = [ElementTree.fromstring(one) for one in re.findall("<svg.*?</svg>(?!</svg>)", page, re.DOTALL)]
    titles = " | ".join(picture.get("aria-label") for picture in pictures)
    for kind in (
        "Block diagram",
        "Package",
        "Roofline",
        "Dollars a million",
        "against cores",
        "against cost",
    ):
        assert kind in titles
    cheapest = best_serving(study.chip, study.workload, Traffic(64, 8), 50, 1)
    assert f">{show_usd(cheapest.usd_per_million_tokens)}<" in page
    assert "Cannot be built" in page.partition("<h2>Caveats")[2]

    (tmp_path / "study.toml").write_bytes(base64.b64decode(re.search('base64,([^"]*)', page)[1]))
    assert command("report", tmp_path / "study.toml", "--out", tmp_path / "again.html") == 0
    assert (tmp_path / "again.html").read_text(encoding="utf-8") == page


def test_the_command_refuses_a_design_and_its_own_input(study, tmp_path, capsys):
    save_study(replace(study, sweeps=()), tmp_path / "study.html")
    assert command("report", tmp_path / "study.html", "--out", tmp_path / "study.html") == 2
    (tmp_path / "chip.toml").write_text("format = 1\ncores = 2\n")
    assert command("report", tmp_path / "chip.toml") == 2
    assert "not a study" in capsys.readouterr().err
