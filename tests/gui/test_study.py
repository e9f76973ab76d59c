import json

import pytest
from support.configs import SMALL_GPT2
from support.views import finish
from support.window import drop_files, pick_workload, settle, wait_until

from chipsandbox.core import load_chip, load_workload, save_chip, simulate
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.formats.designs.chips import chip_presets
from chipsandbox.core.studies.study.reader import load_study
from chipsandbox.core.studies.sweeps.plan import plan_sweep
from chipsandbox.gui.files.study_bar import StudyBar
from chipsandbox.gui.state.document import Document


def choose(menu, text):
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if action.text().startswith(text)).trigger()


def set_cores(window, cores):
    window.session.document.edit("cores", window.session.chip.with_values({"cores": cores}))


def sweep(window):
    view = window.docks.show("Sweep")
    view.run(plan_sweep(window.session.chip, load_workload("gemm"), {"cores": "1, 2"}))
    finish(window)
    return view


@pytest.fixture
def bar(window):
    """A study of TPU v5e, its baseline, and a copy with two cores."""
    bar = window.findChild(StudyBar)
    assert bar.isHidden()
    choose(bar.add_menu, "A copy")
    set_cores(window, 2)
    return bar


def test_any_design_can_be_the_baseline_and_undo_crosses_designs(window, bar):
    session, work = window.session, window.session.design.workload
    choose(bar.add_menu, "H100")
    bar.tabs.setCurrentIndex(1)
    choose(bar.design_menu, "Make it the baseline")
    assert session.baseline_chip is None and "baseline" in bar.tabs.tabText(1)
    bar.tabs.setCurrentIndex(2)
    assert settle(window).time_s == simulate(load_chip("h100"), work).time_s
    assert session.baseline_result.time_s == simulate(session.study.designs[1], work).time_s
    for _ in range(3):
        window.menus.undo.trigger()
    assert (bar.tabs.count(), bar.tabs.currentIndex(), session.chip.cores) == (2, 1, 1)
    window.menus.undo.trigger()
    assert bar.isHidden() and not session.document.modified


def test_a_study_is_saved_and_opens_whole(window, bar, open_window, answers, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(SMALL_GPT2))
    drop_files(window, tmp_path / "config.json")
    (tmp_path / "config.json").unlink()
    times_s = [point.time_s for point in sweep(window).points]
    bar.notes.present()
    bar.notes.text.setPlainText("Two cores\nor one?")
    answers.append(str(tmp_path / "study.toml"))
    assert window.saver.save()
    bar.tabs.setCurrentIndex(0)
    assert not window.isWindowModified()
    other = open_window("h100", "gemm")
    drop_files(other, tmp_path / "study.toml")
    study = other.session.study
    assert (study.designs, study.workloads) == (window.session.study.designs, window.session.study.workloads)
    assert (study.notes, other.session.chip.cores, other.session.baseline_chip.cores) == (
        "Two cores\nor one?",
        2,
        1,
    )
    assert [point.time_s for point in other.docks.show("Sweep").points] == times_s


def test_a_study_never_takes_the_file_of_the_design_that_it_grew_from(window, answers, tmp_path):
    save_chip(load_chip("a100"), tmp_path / "mine.toml")
    drop_files(window, tmp_path / "mine.toml")
    window.findChild(StudyBar).duplicate()
    answers.append(str(tmp_path / "mine.toml"))
    assert not window.saver.save()
    answers.append(str(tmp_path / "study.toml"))
    assert window.saver.save()
    window.menus.undo.trigger()
    assert window.session.document.path is None
    assert load_chip(tmp_path / "mine.toml") == load_chip("a100")


def test_switching_workload_keeps_parameters_and_imported_models(window, tmp_path):
    (tmp_path / "tiny.json").write_text(json.dumps(SMALL_GPT2))
    window.toolbar.parameters.editors["batch"].commit("4")
    first = window.session.design.workload
    drop_files(window, tmp_path / "tiny.json")
    pick_workload(window, first.title)
    assert window.session.design.workload.params["batch"] == 4
    pick_workload(window, "tiny")
    assert window.session.design.workload.name == "tiny" and not window.session.document.modified


def test_quitting_offers_to_keep_a_sweep(window, answers, tmp_path):
    sweep(window)
    window.opener.pick_chip(chip_presets()[0])
    answers[:] = ["Save as a study…", str(tmp_path / "study.toml")]
    assert window.close()
    assert len(load_study(tmp_path / "study.toml").sweeps[0].points) == 2


def test_a_study_is_recovered_after_a_crash(window, bar, open_window, home):
    sweep(window)
    window.recovery.autosave()
    wait_until(lambda: not window.recovery.worker.busy)
    (home / "recovery" / "orphan.json").write_bytes(window.recovery.file.read_bytes())
    other = open_window()
    other.notices.shown["recovery"].choose("Recover")
    assert other.session.study.designs == window.session.study.designs
    assert len(other.session.study.sweeps) == 1 and other.session.document.modified


def test_the_table_takes_the_studys_designs_and_workloads(window, bar):
    window.opener.pick_workload(load_workload("gemm"))
    compare = window.docks.show("Compare")
    compare.turn_to("matrix")
    finish(window)
    content = compare.matrix.table.content
    assert [row.cells[0].text for row in content.rows] == ["TPU v5e", "TPU v5e (2)"]
    assert len(content.columns) == 3


def test_a_selected_part_is_let_go_on_the_way_to_a_design_without_it(window, bar):
    session = window.session
    session.document.edit("add", session.chip.with_part("sparse_core", "extra"))
    session.select_part("extra")
    bar.tabs.setCurrentIndex(0)
    assert session.selected_part is None and "cores" in window.inspector.fields


def test_the_example_opens_from_the_menu_and_its_designs_can_be_built(window):
    window.session.stop()
    actions = window.menu["File"].actions()
    choose(next(action.menu() for action in actions if "xample" in action.text()), "Cheapest")
    wait_until(lambda: not window.opener.busy)
    study = window.session.study
    assert study.workload.name == "deepseek-v3" and study.sweeps and window.session.document.path is None
    assert all(resolve(chip).buildable for chip in study.designs)


def test_a_running_sweep_does_not_land_in_the_next_study(window, bar, answers):
    view = window.docks.show("Sweep")
    view.run(plan_sweep(window.session.chip, load_workload("gemm"), {"cores": "1..50"}))
    answers.append("Discard")
    window.opener.new()
    finish(window)
    assert not window.session.study.sweeps and view.plan is None


def test_a_lesson_leaves_the_study_as_it_was(window, bar):
    session, before = window.session, window.session.study
    pinned = session.baseline_chip
    session.set_document(Document(session.design, scratch=True))
    session.pin_baseline(load_chip("h100"))
    assert bar.isHidden()
    session.restore_document()
    session.pin_baseline(pinned)
    assert session.study is before and session.baseline_chip is pinned


def test_an_altered_chip_never_stands_under_a_presets_plain_name(open_window):
    window = open_window("tpu-v5e")
    session, tabs = window.session, window.findChild(StudyBar).tabs
    session.document.edit("more cores", session.chip.with_values({"cores": 2}))
    session.add_designs(load_chip("h100"))
    assert [tabs.tabText(0), tabs.tabText(1)] == ["TPU v5e, edited  (baseline)", "H100"]
    session.document.open_design(0)
    assert window.toolbar.chip_picker.text() == "TPU v5e (edited)"
