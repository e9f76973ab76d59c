import itertools
from collections import Counter

import pytest
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtTest import QTest
from support.window import LEFT, drag_over, drop, pull, settle

from chipsandbox.core import load_chip
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.formats.designs.chips import chip_presets
from chipsandbox.core.reports.floorplan import floorplan
from chipsandbox.core.units import show_usd
from chipsandbox.gui.canvas.package.shading import COLOURINGS, heat_w_per_mm2
from chipsandbox.gui.canvas.painting import handle_box
from chipsandbox.gui.canvas.palette import STOCK


def chips():
    yield from (load_chip(preset.path) for preset in chip_presets())
    yield load_chip("tpu-v4").with_part("dram").with_values({"dies": 3, "cores": 7})
    yield load_chip("h100").with_values({"hbm.capacity": "1 TiB"})


def test_the_floor_plan_is_to_scale_and_nothing_on_it_overlaps():
    for chip in chips():
        physical = resolve(chip)
        plan, drawn = floorplan(chip, physical), Counter()
        for patch in plan.patches:
            drawn[patch.part] += patch.rect.area
        areas = {name: figures.area_mm2 for name, figures in physical.parts.items()}
        assert drawn == pytest.approx(areas | {"other": physical.other_area_mm2}), chip.name
        assembly = physical.package.assembly
        assert len(plan.devices) == assembly.mounted("interposer") + assembly.mounted("board")
        boxes = [QRectF(*p.rect.grown(-1e-6)) for p in plan.patches + plan.devices if p.rect.area > 1e-3]
        assert not any(one.intersects(other) for one, other in itertools.combinations(boxes, 2)), chip.name


@pytest.fixture
def package(open_window):
    window = open_window("tpu-v4", "gemm")
    window.level_asked.emit("Package")
    settle(window)
    return window.stage.package


def test_parts_are_selected_resized_and_dropped_on_the_package(package):
    session, before = package.session, package.session.chip
    block = QRectF(package.picture.layout.blocks["cmem"])
    QTest.mouseClick(package, LEFT, pos=block.center().toPoint())
    assert session.selected_part == "cmem"
    start = handle_box(block, session.theme).center()
    pull(package, start, start + QPointF(45, 0))
    assert session.chip.value("cmem.capacity") == 2 * before.value("cmem.capacity")
    data = STOCK["Cache level"].mime_data()
    drag_over(package, data, QPointF(5, 5))
    drop(package, data, [*package.picture.layout.places.values()][-1].center())
    assert [part.kind for part in session.chip.shared if part.is_memory] == ["scratchpad", "cache", "dram"]
    assert session.document.undo_stack.count() == 2


def test_meters_and_cards_agree_on_a_chip_that_cannot_be_built(package):
    window, session = package.window(), package.session
    session.document.edit("edit", session.chip.with_values({"hbm.capacity": "1 TiB"}))
    result = settle(window)
    meters = {meter.name: meter for meter, _ in package.meters}
    assert (meters["Can it be built?"].reading, meters["Die edge"].colour) == ("no", "bad")
    assert package.picture.fault == "hbm"
    card = window.headline.tiles[-1]
    assert card.value == meters["Cost to build"].reading == show_usd(result.cost_usd)
    assert card.note == "unbuildable"


def test_heat_adds_up_to_the_runs_power_and_every_colouring_differs(package):
    session = package.session
    on_die, devices = heat_w_per_mm2(session, session.physical)
    watts = sum(on_die[patch.part] * patch.rect.area for patch in package.plan.patches)
    watts += sum(devices[patch.part] * patch.rect.area for patch in package.plan.devices)
    assert watts == pytest.approx(session.result.power_w)
    images = []
    for colouring in COLOURINGS:
        package.colouring.show_value(colouring)
        images.append(package.grab().toImage())
    assert all(one != other for one, other in itertools.combinations(images, 2))
