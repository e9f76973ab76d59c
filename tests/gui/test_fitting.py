"""The window on a laptop of 1366 × 768, and on a projector."""

import pytest
from PySide6.QtCore import QPoint, QRect
from support.window import pick_workload, settle

from chipsandbox.core.teaching.packs import shipped_lessons
from chipsandbox.gui.lessons.classroom import Classroom

LAPTOP = (1366, 700)  # under a title bar, and over a task bar


def in_sight(widget):
    window, shown = widget.window(), widget.visibleRegion().boundingRect()
    box = QRect(widget.mapTo(window, QPoint()), widget.size())
    return widget.isVisible() and window.rect().contains(box) and shown == widget.rect()


def test_plots_inspector_and_the_whole_canvas_are_in_sight(open_window):
    window = open_window("b200", size=LAPTOP)
    window.session.select_part("l2")
    settle(window)
    assert all(in_sight(plot) and plot.height() >= 150 for plot in window.live.plots.values())
    assert sum(map(in_sight, window.inspector.fields.values())) >= 6
    assert in_sight(window.canvas)
    assert all(map(in_sight, window.parts.buttons.values()))


def test_views_side_by_side_never_widen_the_window(open_window):
    window = open_window(size=LAPTOP)
    for view in window.docks.views[1:5]:
        window.docks.put_beside(view)
        settle(window)
        assert (window.width(), window.height()) == LAPTOP
        assert window.minimumSizeHint().width() <= LAPTOP[0]
        assert in_sight(view)


@pytest.mark.parametrize(("lesson", "scale"), [(False, 1.5), (True, 1.3)])
def test_projector_mode_gives_large_text_and_is_not_remembered(open_window, monkeypatch, lesson, scale):
    window = open_window("b200")
    monkeypatch.setattr(window, "setWindowState", lambda state: None)  # the test's screen is another size
    if lesson:
        window.findChild(Classroom).play(shipped_lessons()[0])
    window.menus.projector.trigger()
    settle(window)
    assert (window.session.theme.scale, window.width(), window.height()) == (scale, 1366, 768)
    assert in_sight(window.canvas)
    window.docks.show("Live")
    settle(window)
    assert all(in_sight(plot) and plot.height() >= 150 for plot in window.live.plots.values())
    assert open_window().session.theme.scale == 1


def test_beside_a_lesson_compares_tables_are_whole_and_take_turns(open_window):
    window = open_window(size=LAPTOP)
    player = (classroom := window.findChild(Classroom)).player
    classroom.play(next(one for one in shipped_lessons() if one.title == "TPU against GPU"))
    player.show_me()
    settle(window)
    page = window.docks.show("Compare").baseline
    settle(window)
    tabs = window.docks.home.tabs
    assert tabs.rect().contains(tabs.tabRect(0).united(tabs.tabRect(tabs.count() - 1)))
    assert window.toolbar.chip_picker.text() == "H100"  # picked in the lesson, and not edited
    assert in_sight(page.gains) and not page.settings.isVisible()
    page._body.tabs.setCurrentIndex(1)
    settle(window)
    for table in (page.figures, page.settings):
        assert in_sight(table) and table.horizontalHeader().length() <= table.viewport().width()


def test_the_workload_picker_finds_a_model_however_it_is_punctuated(window):
    pick_workload(window, "llama3 70")
    assert window.session.design.workload.name == "llama3-70b"
    pick_workload(window, "no such thing")
    assert window.session.design.workload.name == "llama3-70b"


def test_a_changed_parameter_comes_onto_the_toolbar(open_window):
    window = open_window(size=(1600, 960))
    strip = window.toolbar.parameters
    assert "software" not in strip.editors
    strip.more.click()
    strip.all_editors["software"].input.chosen.emit("vllm")
    settle(window)
    assert strip.editors["software"].isVisible() and strip.editors["software"].input.currentText() == "vllm"
