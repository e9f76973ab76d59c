"""The sweep's set-up and plots, and the Export menu."""

import csv
import json
import multiprocessing
from xml.etree import ElementTree

import pytest
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from support.views import click_plot, finish
from support.window import COMPILE_TIMEOUT_S, LEFT, wait_until

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.studies.sweeps.plan import plan_sweep
from chipsandbox.gui.views.export.menu import Exporter
from chipsandbox.gui.views.sweep.view import SweepView
from chipsandbox.gui.widgets.knobs import knob_titles, suggested_values


def fill(entry, text):
    entry.clear()
    QTest.keyClicks(entry, text)


def pick(picker, path):
    picker.show_value(path)
    picker.chosen.emit(path)


@pytest.mark.parametrize("name", ["tpu-v4", "b200"])
def test_every_setting_comes_with_values_that_can_be_swept(name):
    chip, work = load_chip(name), load_workload("llama3-8b")
    for path in knob_titles(chip, [work]):
        assert plan_sweep(chip, work, {path: suggested_values(chip, [work], path)}).total >= 2, path


def test_a_mix_at_equal_area_is_set_up_and_a_click_opens_a_design(window):
    view, before = window.findChild(SweepView), window.session.design
    view.set_up()
    setup = view.setup
    pick(setup.varied[0].setting, "mxu.count")
    fill(setup.varied[0].values, "2..4")
    fill(setup.area, "300")
    setup.add_workload()
    fill(setup.works[1].weight, "10")
    QTest.mouseClick(setup.run, LEFT)
    finish(window)
    assert view.isVisible()
    assert [point.area_mm2 for point in view.points] == pytest.approx([300] * 3, rel=2e-3)

    point = view.points[1]
    click_plot(view.chart.plot, 3, point.time_s)
    prefill, chip = finish(window), window.session.chip
    decode = simulate(chip, before.workload.with_params(phase="decode"))
    assert chip.value("mxu.count") == 3
    assert point.time_s == pytest.approx(prefill.time_s + 10 * decode.time_s)
    window.session.document.undo_stack.undo()
    assert window.session.design == before


def test_the_set_up_explains_bad_input_and_links_columns_to_rows(window):
    view = window.findChild(SweepView)
    view.set_up()
    setup = view.setup
    for entry, text, complaint in (
        (setup.varied[0].values, "lots", "vmem.capacity"),
        (setup.works[0].params, "batch 8", "name=value"),
        (setup.aim.max_power, "-5", "power budget"),
    ):
        good = entry.text()
        fill(entry, text)
        assert complaint in setup.status.text()
        assert not setup.run.isEnabled()
        entry.setText(good)
    setup.add_link()
    assert setup.plan.links == {"mxu.cols": "mxu.rows"}
    setup.reject()


def test_a_cancelled_sweep_resumes_from_its_file(window, tmp_path):
    view, design, out = window.findChild(SweepView), window.session.design, tmp_path / "sweep.csv"
    view.run(plan_sweep(design.chip, design.workload, {"mxu.count": "1..10", "cores": "1..10"}), str(out))
    wait_until(out.exists)
    QTest.mouseClick(view.cancel, LEFT)
    finish(window)
    assert len(out.read_text().splitlines()) < 101
    QTest.mouseClick(view.resume, LEFT)
    finish(window)
    assert sorted(point.index for point in view.points) == list(range(100))
    assert len(out.read_text().splitlines()) == 101


def test_a_large_sweep_runs_in_processes_that_end_with_it(window, monkeypatch):
    monkeypatch.setattr("chipsandbox.gui.views.sweep.runner.POOLED_FROM", 4)
    view, design, workers = window.findChild(SweepView), window.session.design, set()
    view.run(plan_sweep(design.chip, design.workload, {"cores": "1..4"}))
    wait_until(
        lambda: workers.update(multiprocessing.active_children()) or not view.runner.feed.busy,
        COMPILE_TIMEOUT_S,
    )
    assert workers and not any(worker.is_alive() for worker in workers)
    chips = [design.chip.with_values({"cores": cores}) for cores in range(1, 5)]
    times_s = [point.time_s for point in sorted(view.points, key=lambda point: point.index)]
    assert times_s == [simulate(chip, design.workload).time_s for chip in chips]


def test_exports_hold_the_run_on_screen(window, answers, tmp_path):
    exporter, result = window.findChild(Exporter), window.session.result
    for suffix in (".csv", ".json", ".trace.json", ".html"):
        answers.append(str(tmp_path / f"run{suffix}"))
        exporter.save_run(suffix)
    finish(window)
    assert json.loads((tmp_path / "run.json").read_text())["time_s"] == result.time_s
    assert len(list(csv.DictReader((tmp_path / "run.csv").read_text().splitlines()))) == len(result.ops)
    assert json.loads((tmp_path / "run.trace.json").read_text())["traceEvents"]
    assert window.session.chip.name in (tmp_path / "run.html").read_text(encoding="utf-8")

    answers.append(str(tmp_path / "run.csv" / "inside.csv"))
    exporter.save_run(".csv")
    finish(window)
    assert "inside.csv" in window.notices.shown["export"].text.text()


@pytest.mark.parametrize(
    ("subject", "word"), [("Chip", "VMEM"), ("Live: Utilization", "100%"), ("Roofline", "FLOP/B")]
)
def test_pictures_hold_text_as_text_and_the_parts_colours(window, answers, tmp_path, subject, word):
    for suffix in (".svg", ".png"):
        answers.append(str(tmp_path / f"picture{suffix}"))
        window.findChild(Exporter).save_picture(subject, suffix)
    finish(window)
    assert word in "".join(ElementTree.parse(tmp_path / "picture.svg").getroot().itertext())
    image = QImage(str(tmp_path / "picture.png"))
    colours = {image.pixel(x, y) for x in range(0, image.width(), 9) for y in range(image.height())}
    assert window.session.colour("mxu").rgb() in colours


def test_change_brings_back_the_set_up_of_a_sweep_that_was_made_elsewhere(window):
    view, design = window.findChild(SweepView), window.session.design
    mix = [(design.workload.with_params(phase="decode"), 3), load_workload("gemm", m=512)]
    plan = plan_sweep(
        design.chip, mix, {"mxu.rows": "64,128", "seq": "256,512"}, link={"mxu.cols": "mxu.rows"},
        solve="vmem.capacity", area=280, goal="energy", max_power="400 W", search=3,
    )  # fmt: skip
    window.session.add_designs(load_chip("h100"))
    view.runner.plan = plan
    view._change()
    again = view.setup.plan
    assert again.chip == design.chip
    assert [axis.texts for axis in again.axes] == [("64", "128"), ("256", "512")]
    for name in ("works", "weights", "links", "solve", "area_mm2", "goal", "max_power_w", "total"):
        assert getattr(again, name) == getattr(plan, name), name
    view.setup.reject()

    vary = {"cores": "1,3", "clock": "0.9GHz,1.1GHz", "hbm.bandwidth": "1TB/s,2TB/s"}
    view.runner.plan = plan = plan_sweep(
        design.chip, design.workload, vary, goal="cost", max_area=500, search=5
    )
    view._change()
    assert view.best_setup.plan == plan
