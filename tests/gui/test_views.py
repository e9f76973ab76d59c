"""The views of one run, checked against fresh simulations and hand calculations."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from support.views import click_bar, click_plot, finish
from support.window import LEFT, NO_KEYS, settle, type_into

from chipsandbox.core import load_chip, simulate
from chipsandbox.core.reports.drawings.scales import Scale
from chipsandbox.core.reports.roofline import intensity, roofs
from chipsandbox.core.results.result import Resident
from chipsandbox.core.units import show_time
from chipsandbox.gui.plotting.marks import Boxes
from chipsandbox.gui.plotting.table import Cell, Column, Rows, Table
from chipsandbox.gui.shell.tour import show_every_view
from chipsandbox.gui.views.memory import stack
from chipsandbox.gui.views.shown import shown_run
from chipsandbox.gui.widgets.wording import part_title

GEMM = {"workload": "gemm", "m": 4096, "n": 4096, "k": 4096}


def edit(window, **values):
    paths = {name.replace("__", "."): value for name, value in values.items()}
    window.session.document.edit("test", window.session.chip.with_values(paths))
    return finish(window)


def test_the_waterfall_adds_up_and_a_cause_marks_its_part(open_window):
    window = open_window(phase="decode")
    waterfall = window.panels[0].waterfall
    assert waterfall.bars[0].end == pytest.approx(window.session.result.share_of_peak)
    assert waterfall.bars[-1].end == pytest.approx(1.0)
    click_bar(waterfall, "bandwidth:hbm")
    assert window.session.selected_part == "hbm"

    op = max(window.session.result.ops, key=lambda op: op.flops)
    window.session.select_op(op.name)
    assert waterfall.bars[0].end == pytest.approx(op.flops / op.peak_flops_per_s / op.time_s)


def test_advice_gives_the_promised_time_in_one_undo_step(window):
    window.panels[0].tabs.setCurrentIndex(1)
    finish(window)
    before, card = window.session.design, window.panels[0].advice.cards[0]
    promised_s = card.advice.time_s
    QTest.mouseClick(card.apply, LEFT)
    assert not card.apply.isEnabled()  # it was advice for the design before
    assert settle(window).time_s == promised_s
    window.session.document.undo_stack.undo()
    assert window.session.design == before


def test_three_pieces_of_advice_are_in_sight_on_a_small_screen(window):
    panel = window.panels[0]
    QTest.mouseClick(panel.tabs, LEFT, pos=panel.tabs.tabRect(1).center())
    finish(window)
    assert [card.visibleRegion().boundingRect() == card.rect() for card in panel.advice.cards] == [True] * 3


def test_a_new_chip_shows_none_of_the_last_ones_figures(window):
    window.session.pin_baseline(window.session.chip)
    window.live.transport.seek(0.5)
    for view in window.docks.views:
        window.docks.show(view.title)
    window.opener.new()
    assert finish(window) is None
    for view in window.docks.views:
        window.docks.show(view.title)
        finish(window)
    assert window.headline.tiles[0].value == "–"
    assert not window.panels[0].waterfall.bars
    assert not window.docks.show("Energy and area").energy.list.bars
    assert window.docks.show("Live").track is None


def test_the_pipeline_shows_loads_under_multiplies_only_with_two_buffers(open_window):
    window = open_window(**GEMM)
    view = window.docks.show("Pipeline")

    def overlaps(buffers):
        edit(window, compiler__buffers=buffers, compiler__tile="512x512x512")
        loads, multiplies = (mark.spans for mark in view.chart.plot.layer.marks if mark.texts)
        return loads[1:6, 0] < multiplies[:5, 1] - 1e-12

    assert overlaps(2).all()
    assert not overlaps(1).any()


def test_zoom_and_selection_survive_an_edit(window):
    view = window.docks.show("Roofline")
    result, plot = finish(window), view.chart.plot
    op = max(result.ops, key=lambda op: op.flops)
    click_plot(plot, intensity(op, "hbm"), op.flops / op.time_s)
    assert window.session.selected_op == op.name

    at, wheel = QPointF(plot.rect().center()), QPointF(0, 240).toPoint()
    event = QWheelEvent(
        at,
        plot.mapToGlobal(at),
        wheel,
        wheel,
        Qt.MouseButton.NoButton,
        NO_KEYS,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(plot.viewport(), event)

    def seen():
        return [plot.layer.x_scale.value(place) for place in plot.viewRange()[0]]

    zoomed = seen()
    assert zoomed[0] > plot.layer.x_scale.low
    edit(window, hbm__bandwidth="900 GB/s")
    assert seen() == pytest.approx(zoomed)
    table = window.docks.show("Operations").table
    assert table.content.rows[table.currentIndex().row()].key == op.name


@pytest.mark.parametrize("chip", ["tpu-v4", "h100"])
def test_no_op_is_above_a_roof(open_window, chip):
    run = shown_run(open_window(chip, phase="decode").session)
    assert roofs(run)["hbm"] == run.chip.value("hbm.bandwidth").value
    for level, bytes_per_s in roofs(run).items():
        for op in run.result.ops:
            if intensity(op, level):
                assert op.flops / op.time_s <= 1.001 * bytes_per_s * intensity(op, level), (level, op.name)


def test_operations_come_by_waste_and_a_tile_can_be_forced(window):
    view, ops = window.docks.show("Operations"), window.session.result.ops
    worst = max(ops, key=lambda op: op.repeat * (op.time_s - op.flops / op.peak_flops_per_s))
    assert view.table.content.rows[0].key == worst.name

    at = next(at for at, op in enumerate(ops) if op.kind == "matmul")
    window.session.select_op(ops[at].name)
    type_into(view.tile.entry, "=1")
    assert view.tile.entry.property("role") == "invalid"
    assert not window.session.document.undo_stack.canUndo()
    type_into(view.tile.entry, "128x256x128")
    assert finish(window).ops[at].tiling.tile == (128, 256, 128)
    QTest.mouseClick(view.tile.auto, LEFT)
    assert finish(window).ops[at].tiling == ops[at].tiling


def test_tensors_stack_without_overlap():
    short, long = Resident("cmem", "short", 6, 1, 1), Resident("cmem", "long", 4, 0, 2)
    pieces, used = stack([short, long], 2, np.array([0.0, 1.0, 3.0, 4.0]))
    assert pieces == [(long, (0, 4, 0, 2)), (short, (1, 3, 2, 5))]
    assert used.tolist() == [2, 5, 2]


def test_ticks_are_round_and_never_repeat():
    assert [text for _, text in Scale(0, 10).ticks(0, 1, 5)] == ["0", "2", "4", "6", "8", "10"]
    assert [text for _, text in Scale(1, 1000, log=True).ticks(0, 1, 4)] == ["1", "10", "100", "1000"]
    assert [text for _, text in Scale(99.9, 102.1, "{:.0f}".format).ticks(0, 1, 20)] == ["100", "101", "102"]


def test_a_hidden_view_simulates_nothing_and_a_planned_run_has_no_spread(open_window):
    window = open_window(**GEMM)
    view = next(view for view in window.docks.views if view.title == "Spread")
    finish(window)
    assert not view.feed.items
    window.docks.show("Spread")
    finish(window)
    design = window.session.design
    assert view.spreads[0].times_s == (simulate(design.chip, design.workload, rotate=1).time_s,) * 100
    (bars,) = (mark for mark in view.chart.plot.layer.marks if isinstance(mark, Boxes))
    assert bars.spans[:, 3].tolist() == [100]


def test_compare_lists_differences_then_equalizes_and_matches_area(window):
    session, page = window.session, window.docks.show("Compare").baseline
    original = session.result
    QTest.mouseClick(page.pin, LEFT)
    edit(window, mxu__count=5, calibration__error=0.3)
    assert [row.key for row in page.settings.content.rows] == ["mxu.count", "calibration.error"]
    QTest.mouseClick(page.equalize, LEFT)
    finish(window)
    assert [row.key for row in page.settings.content.rows] == ["mxu.count"]

    QTest.mouseClick(page.match, LEFT)
    next(action for action in page.area_menu.actions() if action.text() == "VMEM capacity").trigger()
    page.area_menu.close()
    assert finish(window).area_mm2 == pytest.approx(original.area_mm2, rel=2e-3)
    assert session.chip.value("mxu.count") == 5


def test_the_table_of_chips_marks_a_gap_that_is_too_close(open_window):
    window = open_window(**GEMM)
    view = window.docks.show("Compare")
    view.matrix.chips[:], view.matrix.workloads[:] = ["tpu-v5e", "b200"], []
    view.turn_to("matrix")
    own = finish(window)
    _, same, faster = (row.cells[1] for row in view.matrix.table.content.rows)
    factor = simulate(load_chip("b200"), window.session.design.workload).time_s / own.time_s
    assert "≈" in same.text
    assert faster.text.endswith(f" ×{factor:.2f}")


@pytest.mark.parametrize(("chip", "workload"), [("b200", "embedding"), ("tpu-v4", "elementwise")])
def test_every_view_draws_a_run_without_matrix_work(open_window, chip, workload):
    window = open_window(chip, workload)
    window.docks.views[6].repeats.show_value("30")
    assert len(show_every_view(window)) == len(window.docks.views) + 1


def test_registers_and_tags_are_shown(open_window):
    window = open_window("h100", **GEMM)
    memory = window.docks.show("Memory map")
    registers = next(part.name for part in window.session.chip.core if part.kind == "register_file")
    assert part_title(registers) in [chart.title for chart in memory.charts]
    bars = {bar.label: bar for bar in window.docks.show("Energy and area").energy.list.bars}
    share = bars["L2 tags"].end / (bars["L2 tags"].end + bars["L2"].end)
    assert share == pytest.approx(window.session.physical.parts["l2"].tag_share)


def test_a_table_makes_only_the_rows_in_sight(window):
    made = []
    table = Table(window.session, sortable=True)
    rows = Rows(range(30_000), lambda at: made.append(at) or [Cell(str(at))], lambda column: range(30_000))
    table.content.order = 0, True
    table.set([Column("Number", numeric=True)], rows, selected=29_990)
    assert made[0] == 29_999 and len(made) < 100 and table.currentIndex().row() == 9


def test_what_arithmetic_leaves_of_zero_reads_as_zero():
    assert [show_time(seconds) for seconds in (2.71e-20, 3e-16, 4e-14)] == ["0 s", "<0.001 ps", "0.04 ps"]
