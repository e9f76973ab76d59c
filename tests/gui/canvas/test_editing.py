import itertools

import pytest
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtTest import QTest
from support.window import LEFT, drag_over, drop, pull, settle

from chipsandbox.core import load_chip, simulate
from chipsandbox.core.chip.parts import KINDS
from chipsandbox.core.formats.designs.chips import chip_presets
from chipsandbox.gui.canvas.editing.places import items_of, places_for
from chipsandbox.gui.canvas.layout import arrange
from chipsandbox.gui.canvas.painting import handle_box, remove_box, stepper_box
from chipsandbox.gui.canvas.palette import STOCK

Key = Qt.Key


def names(parts):
    return [part.name for part in parts]


def block(window, name):
    return window.canvas.picture.layout.blocks[name]


def places(window, zone):
    boxes = [box for place, box in window.canvas.picture.layout.places.items() if place.zone == zone]
    return [box.center() for box in sorted(boxes, key=QRectF.top)]


def drop_part(window, title, zone, nth=0):
    data = STOCK[title].mime_data()
    drag_over(window.canvas, data, QPointF(5, 5))
    drop(window.canvas, data, places(window, zone)[nth])


def test_a_chip_with_every_kind_of_part_is_dragged_together_from_nothing(window):
    window.opener.new()
    settle(window)
    assert "matrix unit" in window.notices.shown["outcome"].text.text()
    for title, stock in STOCK.items():
        drop_part(window, title, stock.zone or KINDS[stock.kind].zones[0], nth=-1)
    result, chip = settle(window), window.session.chip
    assert {part.kind for part in chip.core + chip.shared} == set(KINDS)
    assert window.session.error is None
    assert result == simulate(chip, window.session.design.workload)
    assert window.session.document.undo_stack.count() == len(STOCK)


def test_a_cache_lands_at_the_level_it_is_dropped_on(open_window):
    window = open_window("h100")
    drop_part(window, "Cache level", "shared", 0)
    assert names(window.session.chip.shared)[:3] == ["cache", "l2", "hbm"]
    drop_part(window, "Cache level", "shared", -1)
    assert names(window.session.chip.shared)[:4] == ["cache", "l2", "l4", "hbm"]
    assert window.session.selected_part == "l4"


def test_a_part_that_has_no_place_is_refused_with_the_reason(window):
    before = window.session.chip
    drop(window.canvas, STOCK["VMEM / SMEM"].mime_data(), QPointF(300, 200))
    assert window.session.chip is before
    assert "VMEM is already here" in window.notices.shown["brief"].text.text()


def test_dragging_moves_a_part_between_zones_and_reorders_levels(open_window):
    window = open_window(load_chip("h100").with_part("cache", name="l3"))
    canvas, session = window.canvas, window.session
    pull(canvas, block(window, "l3").center(), lambda: places(window, "shared")[0])
    assert names(session.chip.shared)[:2] == ["l3", "l2"]
    settle(window)
    pull(canvas, block(window, "l3").center(), lambda: places(window, "core")[-1])
    assert [part.name for part in session.chip.core if part.kind == "cache"] == ["l1", "l3"]
    assert session.document.undo_stack.count() == 2


def test_escape_abandons_a_drag(open_window):
    window = open_window("h100")
    before = window.session.chip
    pull(window.canvas, block(window, "l2").center(), lambda: places(window, "core")[0], release=False)
    QTest.keyClick(window.canvas, Key.Key_Escape)
    QTest.mouseRelease(window.canvas, LEFT)
    assert window.session.chip is before
    assert not window.canvas.picture.layout.places


def test_pulling_the_handle_resizes_in_one_undo_step(window):
    session = window.session
    before = session.chip
    start = handle_box(block(window, "vmem"), session.theme).center()
    pull(window.canvas, start, start - QPointF(90, 0))
    assert session.chip.value("vmem.capacity") == before.value("vmem.capacity") / 4
    assert session.document.undo_stack.count() == 1
    window.menus.undo.trigger()
    assert session.chip == before
    assert not session.document.modified


def test_the_stepper_and_the_cross(window):
    session = window.session
    stepper = stepper_box(window.canvas.picture.layout, session.theme)
    QTest.mouseClick(window.canvas, LEFT, pos=QPointF(stepper.right() - 10, stepper.center().y()).toPoint())
    assert session.chip.cores == 2
    settle(window)
    session.select_part("dma")
    QTest.mouseClick(
        window.canvas, LEFT, pos=remove_box(block(window, "dma"), session.theme).center().toPoint()
    )
    assert "dma" not in names(session.chip.core)


def test_everything_works_from_the_keyboard(window):
    canvas, session = window.canvas, window.session
    reached = set()
    for _ in canvas.picture.faces:
        QTest.keyClick(canvas, Key.Key_Right)
        reached.add(session.selected_part)
    assert reached == set(names(session.chip.core + session.chip.shared))
    QTest.keyClick(window.parts.buttons["Cache level"], Key.Key_Return)
    capacity = session.chip.value("l2.capacity")
    QTest.keyClick(canvas, Key.Key_Plus)
    assert session.chip.value("l2.capacity") == 2 * capacity
    QTest.keyClick(canvas, Key.Key_Up, Qt.KeyboardModifier.ShiftModifier)
    assert "l2" in names(session.chip.core)
    QTest.keyClick(canvas, Key.Key_PageUp)
    assert session.chip.cores == 2
    QTest.keyClick(canvas, Key.Key_Delete)
    assert "l2" not in names(session.chip.core + session.chip.shared)


def test_a_chip_that_cannot_run_marks_the_part_and_dims_the_last_result(window):
    session, before = window.session, window.session.result
    session.document.edit("break", session.chip.with_values({"mxu.operands": "registers"}).without(
        *(part.name for part in session.chip.core if part.kind == "register_file")
    ))  # fmt: skip
    settle(window)
    assert (window.canvas.picture.fault, window.canvas.picture.stale, session.result) == ("mxu", True, before)
    assert "add a register file" in window.notices.shown["outcome"].text.text()
    window.notices.shown["outcome"].choose("Undo")
    settle(window)
    assert (window.canvas.picture.fault, session.stale) == (None, False)


def crowded_chips():
    yield from (load_chip(preset.path) for preset in chip_presets())
    yield load_chip("b200").with_part("cache").with_part("sparse_core").with_part("scratchpad", zone="shared")
    yield (
        load_chip("tpu-v4").with_part("cache", zone="core").with_part("cache", zone="core").with_part("cache")
    )


@pytest.mark.parametrize("size", [(860, 370), (1090, 540), (2000, 1200)])
def test_nothing_overlaps_or_leaves_the_canvas(size):
    for chip, kind in itertools.product(crowded_chips(), ("", "cache", "tensor_memory", "sparse_core")):
        offered = tuple(places_for(chip, kind)) if kind else ()
        layout = arrange(*items_of(chip, kind, offered), *size, 1.0)
        boxes = [*layout.blocks.values(), *layout.places.values()]
        assert len(boxes) == len(chip.core + chip.shared) + len(offered)
        assert all(
            QRectF(0, 0, *size).contains(box) and box.width() > (64 if offered else 90) for box in boxes
        ), chip.name
        assert not any(one.intersects(other) for one, other in itertools.combinations(boxes, 2)), chip.name
        assert all(layout.core.contains(layout.blocks[part.name]) for part in chip.core)
