"""The Serving tab and the search for the best design, against the functions that they show."""

import pytest
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest
from support.views import click_plot, finish
from support.window import LEFT, pull

from chipsandbox.core import serving_frontier, simulate
from chipsandbox.core.serving.frontier import best_serving
from chipsandbox.core.serving.traffic import Traffic
from chipsandbox.gui.plotting.marks import Line
from chipsandbox.gui.views.serving.conditions import change_target


@pytest.fixture
def view(open_window):
    window = open_window(workload="llama3-8b")
    for name, value in {"prompt": 256, "output": 16, "max_chips": 2, "speed": 30}.items():
        change_target(window.session, name, value)
    view = window.docks.show("Serving")
    finish(window)
    return view


def curves(view):
    return [list(mark.y) for mark in view.chart.plot.layer.marks if isinstance(mark, Line)]


def test_each_design_has_a_frontier_that_follows_edits(view):
    session, window = view.session, view.window()
    session.add_designs(session.chip)
    session.document.edit("edit", session.chip.with_values({"ownership.rent": 100}))
    finish(window)
    frontiers = [
        serving_frontier(chip, session.design.workload, 256, 16, 2) for chip in session.study.designs
    ]
    assert curves(view) == [[point.usd_per_million_tokens for point in one] for one in frontiers]
    assert "times as dear" in view.sentence.text() and "as many tokens" in view.sentence.text()


def test_the_target_is_dragged_in_one_undo_step_and_a_point_opens(view):
    session, window, plot = view.session, view.window(), view.chart.plot
    steps, start = session.document.undo_stack.count(), QPointF(plot.pixel(30, 1).x(), 20)
    pull(plot.viewport(), start, QPointF(plot.pixel(40, 1).x(), 20))
    finish(window)
    assert (session.study.target.speed, session.document.undo_stack.count()) == (40, steps + 1)
    best = best_serving(session.chip, session.design.workload, Traffic(256, 16), 40, 2)
    assert view.at_target[0].points[0].usd_per_million_tokens == best.usd_per_million_tokens

    fastest = view.offers.of(session.as_study(), whole=True)[0].points[0]
    click_plot(plot, fastest.tokens_per_s_per_user, fastest.usd_per_million_tokens)
    picked = view.picked[1]
    QTest.mouseClick(view.open, LEFT)
    assert session.design.workload == picked.work and not view.feed.busy
    assert finish(window).chips == picked.chips


def test_a_workload_that_cannot_be_served_says_so(open_window):
    view = open_window(workload="gemm").docks.show("Serving")
    assert not view.chart.isVisible() and not view.feed.busy


def test_the_best_design_within_a_budget_joins_the_study(open_window):
    window = open_window(workload="gemm")
    session, sweep, start = window.session, window.docks.show("Sweep"), window.session.chip
    work = session.design.workload
    results = {count: simulate(start.with_values({"mxu.count": count}), work) for count in (1, 2, 3, 4)}
    sweep.find_best()
    setup = sweep.best_setup
    for path, (box, _) in setup.lines.items():
        box.setChecked(path == "mxu.count")
    setup.lines["mxu.count"][1].setText("1..4")
    setup.aim.max_cost.setText(str(results[3].cost_usd + 0.01))
    QTest.mouseClick(setup.run, LEFT)
    finish(window)
    assert [chip.name for chip in session.study.designs] == [start.name, "Best"]
    assert session.chip.value("mxu.count") == min((1, 2, 3), key=lambda count: results[count].time_s)
    levels = [mark.y for mark in sweep.chart.plot.layer.marks if isinstance(mark, Line) and mark.dashed]
    assert levels == [[results[4].time_s] * 2]
    window.menus.undo.trigger()
    assert not session.document.is_study and sweep.plan is None


def test_the_chosen_figure_decides_the_front(open_window):
    window = open_window(workload="gemm")
    sweep = window.docks.show("Sweep")
    sweep.set_up()
    sweep.setup.varied[0].setting.show_value("clock")
    sweep.setup.check()
    QTest.mouseClick(sweep.setup.run, LEFT)
    finish(window)
    sweep.figure.show_value("power_w")
    sweep.figure.chosen.emit("power_w")
    assert sweep.front.title.startswith("Power against")
    assert sweep.table.content.row(0).key.power_w == min(point.power_w for point in sweep.points)
