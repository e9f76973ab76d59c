import gc
import os
import random
import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QLabel, QPlainTextEdit, QWidget
from support.window import settle, type_into, wait_until

from chipsandbox import core
from chipsandbox.core import SandboxError, load_chip, load_workload, simulate
from chipsandbox.core.chip.edits import rename_part
from chipsandbox.core.formats.designs.chips import chip_presets
from chipsandbox.core.results.result import Result
from chipsandbox.core.units import show_time
from chipsandbox.gui import views
from chipsandbox.gui.canvas.palette import STOCK
from chipsandbox.gui.canvas.picture import part_tip
from chipsandbox.gui.shell import preflight
from chipsandbox.gui.state.document import Design, Document
from chipsandbox.gui.theme import load_theme
from chipsandbox.gui.widgets.view import View


def test_random_edits_always_show_a_fresh_simulation_of_the_design(window, answers):
    chance, session, editor = random.Random(1), window.session, window.canvas.editor
    workloads = [load_workload(name) for name in ("gemm", "gpt2", "attention", "elementwise", "llama3-8b")]

    def on_a_part(act):
        if parts := session.chip.core + session.chip.shared:
            act(chance.choice(parts).name)

    def slide(name):
        session.select_part(name)
        slider = chance.choice([field.slider for field in window.inspector.fields.values() if field.slider])
        slider.setValue(chance.randint(0, slider.maximum()))

    def load():
        answers[:] = ["Discard"]
        window.opener.pick_chip(chance.choice(chip_presets()))

    moves = [
        lambda: editor.add(chance.choice(list(STOCK.values()))),
        lambda: on_a_part(editor.remove),
        lambda: on_a_part(lambda name: editor.shift(name, chance.choice((-1, 1)))),
        lambda: on_a_part(lambda name: editor.resize(name, chance.choice((0.5, 2)))),
        lambda: on_a_part(slide),
        lambda: window.opener.pick_workload(chance.choice(workloads)),
        lambda: window.toolbar.mode.chosen.emit(chance.choice(("cold", "steady"))),
        lambda: window.live.transport.seek(chance.random()),
        window.toolbar.toggle_baseline,
        window.menus.undo.trigger,
        window.menus.redo.trigger,
        load,
    ]
    outcomes = set()
    for _ in range(60):
        for move in chance.choices(moves, k=chance.randint(1, 4)):  # faster than results can come
            move()
        shown, design = settle(window), session.design
        try:
            fresh = simulate(design.chip, design.workload, rotate=1 if design.steady else None)
        except SandboxError as error:
            assert (str(session.error), session.stale) == (str(error), True)
        else:
            assert (shown, session.stale, session.error) == (fresh, False, None)
            assert window.headline.tiles[0].value == show_time(fresh.time_s)
            assert window.live.track.result is shown
        assert set(window.canvas.picture.layout.blocks) == {
            p.name for p in design.chip.core + design.chip.shared
        }
        outcomes.add(session.stale)
    assert outcomes == {True, False}


def test_the_newest_edit_wins_while_the_window_stays_alive(window, monkeypatch):
    release, simulated = threading.Event(), []

    def slow(chip, *args, **options):
        simulated.append(chip.cores)
        release.wait(30)
        return simulate(chip, *args, **options)

    monkeypatch.setattr(core, "simulate", slow)
    window.inspector.hide()  # it would try other values
    for cores in range(2, 9):
        window.session.document.edit("cores", window.session.chip.with_values({"cores": cores}))
    wait_until(lambda: window.session.stale)
    assert window.canvas.picture.cores == 8
    release.set()
    settle(window)
    assert (simulated, window.session.result_design.chip.cores) == ([2, 8], 8)


def test_the_cards_skip_some_results_of_a_drag_but_never_the_last(window):
    session, gesture = window.session, object()
    for cores in (2, 3):
        session.document.edit("cores", session.chip.with_values({"cores": cores}), gesture=gesture)
        result = settle(window)
        assert window.live.track.result is result
    wait_until(lambda: window.headline.tiles[0].value == show_time(result.time_s))
    wait_until(lambda: window.canvas.picture.cores == 3)


def test_edits_leave_no_results_or_widgets_behind(window):
    session = window.session

    def census(rounds):
        for step in range(rounds):
            session.select_part(("vmem", "mxu", "hbm")[step % 3])
            window.canvas.editor.resize("vmem", (0.5, 2)[step % 2])
            window.opener.pick_workload(load_workload(("gemm", "gpt2")[step % 2]))
            settle(window)
        gc.collect()
        return sum(type(thing) is Result for thing in gc.get_objects()), len(window.findChildren(QWidget))

    (results, widgets), (later_results, later_widgets) = census(6), census(30)
    assert later_results <= results + 3
    assert later_widgets <= widgets + 3


def test_a_scratch_document_leaves_the_users_own_untouched(window, answers):
    session = window.session
    window.canvas.editor.add_cores(1)
    own = session.design
    session.set_document(Document(Design(load_chip("h100"), load_workload("gemm")), scratch=True))
    window.canvas.editor.remove("l2")
    window.opener.new()
    window.menus.undo.trigger()
    assert settle(window) == simulate(load_chip("h100").without("l2"), load_workload("gemm"))
    answers.append("Cancel")
    assert not window.close()
    session.restore_document()
    assert session.design is own
    window.menus.undo.trigger()
    assert session.chip == load_chip("tpu-v5e")


def test_a_view_refreshes_only_while_visible_and_can_sit_beside_live(open_window, monkeypatch):
    class Counter(View):
        title, count = "Counter", 0

        def refresh(self):
            self.count += 1

    monkeypatch.setattr(views, "TABS", [Counter])
    monkeypatch.setattr(views, "EXTENSIONS", [])
    window = open_window()
    view = window.docks.views[1]
    assert view.count == 0
    window.docks.show("Counter")
    assert (view.count, window.live.isVisible()) == (1, False)
    window.docks.home.mover.click()
    wait_until(lambda: view.isVisible() and window.live.isVisible())
    window.docks.put_back(view)
    assert window.docks.home.views == [window.live, view]


def test_parameters_are_typed_checked_and_undone(window):
    entry = window.toolbar.parameters.editors["batch"].input
    type_into(entry, "0")
    assert entry.property("role") == "invalid"
    type_into(entry, "1k")
    assert (window.session.design.workload.params["batch"], entry.text()) == (1024, "1024")
    assert settle(window).warnings[0].replace("hbm", "HBM") in window.notices.shown["outcome"].text.text()
    window.menus.undo.trigger()
    assert entry.text() == "1"


def test_a_bug_gives_a_report_and_leaves_the_window_usable(window, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(core, "simulate", lambda *args, **options: 1 / 0)
        window.canvas.editor.add_cores(1)
        settle(window)
    window.notices.shown["outcome"].choose("Show report")
    report = window.notices.findChild(QPlainTextEdit).toPlainText()
    assert "ZeroDivisionError" in report
    assert "cores = 2" in report
    window.canvas.editor.add_cores(1)
    assert settle(window) == window.session.design.simulate()


def test_names_with_markup_stay_text(open_window):
    name = "<img src=x><b>A&B</b>"
    window = open_window(rename_part(load_chip("tpu-v5e"), "vmem", name).with_values({"name": name}))
    field = window.inspector.reveal(f"{name}.capacity")
    window.notices.post("test", name)
    for tooltip in (
        part_tip(window.session, name),
        field.explanation(),
        window.toolbar.chip_picker.toolTip(),
    ):
        shown = QTextDocument()
        shown.setHtml(tooltip)
        assert name in shown.toPlainText()
    labels = [label for label in window.findChildren(QLabel) if name in label.text()]
    assert labels
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in labels)


@pytest.mark.parametrize(("name", "scale"), [("dark", 1.0), ("light", 1.3), ("dark", 2.0)])
def test_the_window_fits_a_small_screen_in_every_look(open_window, name, scale):
    window = open_window("b200", "attention")
    window.set_look(name, scale)
    settle(window)
    assert (window.width(), window.height()) == (1366, 768)
    assert window.session.theme.scale == min(scale, 1.5)
    corner = window.grab().toImage().pixelColor(2, window.height() // 2)
    assert corner == window.session.theme.colour("window")
    assert open_window(size=(2560, 1440)).session.theme == load_theme(name, scale)


def test_the_window_is_shown_before_numba_is_imported_and_preflight_loads_no_qt():
    script = """
import sys
from chipsandbox.gui.shell import app
assert "PySide6" not in sys.modules
window = app.open_window()
assert window.isVisible() and "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_preflight_says_what_to_do(monkeypatch):
    for variable in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(SandboxError, match=r"no display.*chipsandbox run"):
        preflight.check()
    monkeypatch.setitem(os.environ, "QT_QPA_PLATFORM", "offscreen")
    preflight.check()

    def lacking(path):
        raise OSError("libxcb-icccm.so.4: cannot open shared object file: No such file or directory")

    monkeypatch.setattr(preflight.ctypes, "CDLL", lacking)
    with pytest.raises(SandboxError, match="apt install libxcb-icccm4"):
        preflight.check()
