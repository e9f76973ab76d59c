import errno
import json
import os
import subprocess
import sys
import threading
from functools import partial

import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu
from support.window import drop_files, settle, wait_until

from chipsandbox.core import load_chip, load_workload, save_chip
from chipsandbox.core.chip.edits import with_workload
from chipsandbox.core.formats.designs.chips import chip_presets
from chipsandbox.core.formats.workloads import loading as workloads
from chipsandbox.gui.state import preferences
from chipsandbox.gui.views.export.menu import Exporter

WORKLOAD = """format = 1
kind = "transformer"
[shape]
layers = {layers}
width = 256
heads = 4
ffn = 1024
vocabulary = 1000
"""


def set_cores(window, cores):
    window.session.document.edit("cores", window.session.chip.with_values({"cores": cores}))


def notice(window, key):
    return window.notices.shown[key].text.text()


def autosave(window):
    window.recovery.autosave()
    wait_until(lambda: not window.recovery.worker.busy)


@pytest.fixture
def saved(window, answers, tmp_path):
    answers.append(str(tmp_path / "mine.toml"))
    assert window.saver.save()
    return tmp_path / "mine.toml"


def test_a_saved_design_opens_again_with_its_workload(window, open_window, answers, tmp_path):
    set_cores(window, 3)
    window.toolbar.parameters.editors["batch"].commit("4")
    assert window.isWindowModified()
    answers.append(str(tmp_path / "mine.toml"))
    window.saver.save()
    assert not window.isWindowModified()
    other = open_window("h100", "gemm")
    recent = other.findChild(QMenu, "recent")
    recent.aboutToShow.emit()
    recent.actions()[0].trigger()
    assert settle(other) == settle(window)
    assert other.session.design.workload == load_workload("gpt2", batch=4)
    assert not other.session.document.modified


@pytest.mark.parametrize("way", ["file", "link", "preset", "save as"])
def test_opening_a_file_and_saving_to_it_on_the_way_keeps_the_edit(window, saved, answers, tmp_path, way):
    if way == "preset":
        answers.append("mine")
        window.saver.save_as_preset()
        saved = window.session.document.path
    elif way == "save as":
        window.opener.pick_chip(chip_presets()[0])
    set_cores(window, 7)
    answers[:] = ["Save", str(saved)]
    if way == "preset":
        window.opener.pick_chip(chip_presets()[-1])
    elif way == "link":
        os.symlink(saved, tmp_path / "link.toml")
        drop_files(window, tmp_path / "link.toml")
    else:
        drop_files(window, saved)
    assert window.session.chip.cores == load_chip(saved).cores == 7
    assert not window.session.document.modified


def test_saving_takes_a_value_that_is_still_being_typed(window, saved):
    entry = window.inspector.reveal("cores").input
    entry.setFocus()
    entry.selectAll()
    QTest.keyClicks(entry, "6")
    window.saver.save()
    assert load_chip(saved).cores == 6


def test_no_save_or_export_writes_over_an_input(window, saved, answers, tmp_path):
    model, layers = tmp_path / "tiny.toml", tmp_path / "layers.csv"
    model.write_text(WORKLOAD.format(layers=2))
    layers.write_text("Layer, M, N, K,\nfc, 64, 64, 64,\n")
    drop_files(window, model, layers)
    before = {file: file.read_bytes() for file in (saved, model, layers)}
    exporter = window.findChild(Exporter)
    for file in before:
        for export in (partial(exporter.save_run, ".csv"), partial(exporter.save_picture, "Chip", ".png")):
            window.notices.withdraw("export")
            answers.append(str(file))
            export()
            assert f"the input {file.name}" in notice(window, "export")
    for file in (model, layers):
        answers.append(str(file))
        assert not window.saver.save_as()
    assert before == {file: file.read_bytes() for file in before}


def test_an_untitled_chip_takes_the_name_of_its_file(window, answers, tmp_path):
    window.opener.new()
    answers.append(str(tmp_path / "Falcon.toml"))
    window.saver.save()
    assert load_chip(tmp_path / "Falcon.toml").name == window.session.chip.name == "Falcon"
    assert not window.session.document.modified


def test_a_shipped_preset_is_never_the_file_to_save_to(window):
    drop_files(window, next(preset.path for preset in chip_presets() if preset.name == "h100"))
    assert (window.session.chip.name, window.session.document.path) == ("H100", None)


def test_save_as_preset_adds_it_to_the_picker(window, answers):
    set_cores(window, 5)
    answers.append("h100")
    window.saver.save_as_preset()
    assert "shipped" in notice(window, "save")
    answers.append("R&D chip")
    window.saver.save_as_preset()
    assert load_chip("r-d-chip").cores == 5
    window.toolbar.chip_menu.aboutToShow.emit()
    assert "R&&D chip" in [action.text() for action in window.toolbar.chip_menu.actions()]
    assert not window.session.document.modified


def test_closing_asks_about_unsaved_work(window, answers, tmp_path):
    set_cores(window, 2)
    for refusal in (["Cancel"], ["Save", ""], ["Save", str(tmp_path / "absent" / "a.toml")]):
        answers[:] = refusal
        assert not window.close()
    answers[:] = ["Save", str(tmp_path / "a.toml")]
    assert window.close()
    assert load_chip(tmp_path / "a.toml").cores == 2


@pytest.mark.parametrize(("code", "words"), [(errno.ENOSPC, "disk is full"), (errno.EROFS, "read-only")])
def test_a_failed_save_keeps_the_work_and_the_old_file(window, saved, monkeypatch, code, words):
    def fail(descriptor):
        raise OSError(code, os.strerror(code))

    set_cores(window, 2)
    monkeypatch.setattr(os, "fsync", fail)
    assert not window.saver.save()
    assert words in notice(window, "save")
    assert (window.session.chip.cores, window.session.document.modified, load_chip(saved).cores) == (
        2,
        True,
        1,
    )


def test_a_file_changed_by_another_program_is_not_overwritten_unasked(window, saved, answers):
    set_cores(window, 2)
    save_chip(load_chip(saved).with_values({"cores": 16}), saved)
    window.saver.check_file()
    assert "another program" in notice(window, "save")
    answers.append("Cancel")
    assert not window.saver.save()
    assert load_chip(saved).cores == 16
    window.notices.shown["save"].choose("Load its version")
    assert (window.session.chip.cores, window.session.document.modified) == (16, False)
    window.menus.undo.trigger()
    assert window.session.chip.cores == 2


def test_dropped_files_are_told_apart_and_a_bad_one_changes_nothing(window, tmp_path):
    (tmp_path / "tiny.toml").write_text(WORKLOAD.format(layers=2))
    (tmp_path / "bad.toml").write_text("format = 1\ncorse = 4\n")
    (tmp_path / "model").mkdir()
    config = {
        "model_type": "gpt2",
        "n_embd": 128,
        "n_layer": 2,
        "n_head": 2,
        "n_positions": 4096,
        "vocab_size": 99,
    }
    (tmp_path / "model" / "config.json").write_text(json.dumps(config))
    save_chip(load_chip("a100"), tmp_path / "chip.toml")
    drop_files(window, tmp_path / "chip.toml", tmp_path / "tiny.toml")
    assert (window.session.chip, window.session.design.workload.name) == (load_chip("a100"), "tiny")
    drop_files(window, tmp_path / "model")
    before = window.session.design
    assert before.workload == load_workload(tmp_path / "model")
    drop_files(window, tmp_path / "bad.toml")
    assert "bad.toml, line 2" in notice(window, "open")
    assert window.session.design is before


def test_a_workload_file_is_reloaded_when_it_changes(window, tmp_path):
    file = tmp_path / "tiny.toml"
    file.write_text(WORKLOAD.format(layers=2))
    drop_files(window, file)
    window.toolbar.parameters.editors["batch"].commit(3)
    file.write_text("format = ")
    window.opener.check_workload_file()
    settle(window)
    assert "tiny.toml" in notice(window, "open")
    file.write_text(WORKLOAD.format(layers=12))
    window.opener.check_workload_file()
    assert settle(window).flops == load_workload(file, batch=3).graph().flops
    assert "open" not in window.notices.shown


@pytest.mark.parametrize(
    ("name", "params"), [("tiny.toml", {}), ("hf:some/model", {}), ("embedding", {"trace": "rows.npy"})]
)
def test_a_stored_workload_outside_the_design_is_not_read_unasked(
    window, tmp_path, monkeypatch, name, params
):
    asked = []
    monkeypatch.setattr(
        workloads, "load_workload", lambda source, **_: asked.append(source) or load_workload("embedding")
    )
    save_chip(with_workload(load_chip("a100"), name, params), tmp_path / "chip.toml")
    drop_files(window, tmp_path / "chip.toml")
    assert (asked, window.session.design.workload.name) == ([], "gpt2")
    window.session.stop()
    window.notices.shown["stored"].choose("Open it")
    wait_until(lambda: not window.opener.busy)
    assert asked == [str(tmp_path / name) if name.endswith(".toml") else name]


def test_a_slow_import_shows_progress_and_can_be_cancelled(window, monkeypatch):
    stopped = threading.Event()

    def endless(source, progress):
        try:
            while not stopped.wait(0.005):
                progress(0.4)
        finally:
            stopped.set()

    monkeypatch.setattr(workloads, "load_workload", endless)
    before = window.session.design
    window.opener.open_workload("big.onnx")
    wait_until(
        lambda: "progress" in window.notices.shown and window.notices.shown["progress"].progress.value() == 40
    )
    window.notices.shown["progress"].choose("Cancel")
    wait_until(stopped.is_set)
    assert window.session.design is before
    assert not {"progress", "open", "bug"} & set(window.notices.shown)


def test_open_windows_keep_their_own_recovery_files(open_window, answers, home):
    first = open_window()
    set_cores(first, 2)
    autosave(first)
    second = open_window()
    assert "recovery" not in second.notices.shown
    set_cores(second, 3)
    autosave(second)
    assert len(list(home.glob("recovery/*.json"))) == 2
    answers.append("Discard")
    second.close()
    assert list(home.glob("recovery/*.json")) == [first.recovery.file]


CRASH = """
import os
from chipsandbox.gui.shell.app import open_window
from chipsandbox.gui.state.worker import wait_for_workers
window = open_window()
window.session.document.edit("cores", window.session.chip.with_values({"cores": 11}))
window.recovery.autosave()
wait_for_workers(60)
os._exit(9)
"""


def test_work_is_offered_after_a_crash(open_window, home):
    assert subprocess.run([sys.executable, "-c", CRASH]).returncode == 9
    (home / "recovery" / "0-damaged.json").write_text("{")
    (orphan,) = home.glob("recovery/????????????????.json")
    window = open_window()
    assert "recovery" not in open_window().notices.shown
    window.notices.shown["recovery"].choose("Recover")
    wait_until(lambda: not orphan.exists())
    assert (window.session.chip.cores, window.session.document.modified) == (11, True)
    assert "cores = 11" in json.loads(window.recovery.file.read_text())["design"]


@pytest.mark.parametrize(
    "text", ["", "\0\1", "[]", "[" * 5000, '{"scale": NaN}', '{"theme": 3, "size": [0, 1e99], "recent": 7}']
)
def test_damaged_preferences_repair_themselves(home, text):
    (home / "window.json").write_text(text)
    assert preferences.load() == preferences.Preferences()
    preferences.remember(theme="light")
    assert preferences.load().theme == "light"


def test_one_damaged_preference_spares_the_others(home):
    (home / "window.json").write_text('{"theme": "light", "scale": "huge"}')
    assert (preferences.load().theme, preferences.load().scale) == ("light", 1.0)
