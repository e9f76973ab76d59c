import itertools

import pytest
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPixmap
from support.window import settle, wait_until

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.gui.canvas.system.figures import carrier, memory_meters
from chipsandbox.gui.canvas.system.painting import SystemBrush
from chipsandbox.gui.canvas.system.summary import summarize
from chipsandbox.gui.theme import load_theme

POD = {"phase": "train", "batch": 4096, "micro_batch": 1, "chips": 4096, "pipeline": 16, "data": 32}


def summary_of(chip="h100", **params):
    work = load_workload("llama3-70b", **params)
    return summarize(simulate(load_chip(chip), work), work)


def test_stages_name_their_layers_and_take_turns_with_a_bubble_between():
    summary = summary_of(phase="train", batch=16, micro_batch=1, chips=64, pipeline=4, data=2)
    assert summary.title == "Llama-3 70B on 64 chips: tensor 8 × pipeline 4 × data 2"
    assert [summary.layers_of(stage) for stage in (0, 3)] == ["Layers 1–20", "Layers 61–80"]
    assert [len(turns) for turns in summary.lanes.values()] == [2 * 8] * 4
    turn_s = summary.system.forward_s + summary.system.backward_s
    assert summary.lanes[0][-1].end_s == pytest.approx((8 + 4 - 1) * turn_s)


def test_a_wire_takes_the_colour_of_the_network_once_it_leaves_the_links_domain():
    summary = summary_of(**POD)
    assert [carrier(summary.traffic(degree)) for degree in ("tensor", "data")] == ["nvlink", "nic"]


def test_memory_is_what_a_chip_holds():
    summary = summary_of(chips=8)
    weights = next(meter for meter in memory_meters(load_theme(), summary) if meter.name == "Weights")
    assert weights.share == pytest.approx(70.6e9 * 2 / 8 / load_chip("h100").value("hbm.capacity"), rel=0.02)


@pytest.mark.parametrize("size", [(300, 110), (600, 170), (1200, 600)])
def test_four_thousand_chips_are_drawn_as_a_few_legible_stages(window, size):
    summary, area, pixmap = summary_of(**POD), QRectF(0, 0, *size), QPixmap(*size)
    with QPainter(pixmap) as painter:
        brush = SystemBrush(painter, window.session, summary)
        brush.copies(area)
    stages = [(box, text) for box, text in brush.tips if "Layers" in text]
    assert "Layers 1–5" in stages[0][1] and "Layers 76–80" in stages[-1][1]
    assert all(area.adjusted(-1, -1, 1, 1).contains(box) and box.width() >= 80 for box, _ in stages)
    assert not any(one.intersects(other) for (one, _), (other, _) in itertools.combinations(stages, 2))


def test_choosing_more_chips_finds_a_split_in_one_undo_step(open_window):
    window = open_window("h100", "llama3-8b", batch=64)
    window.level_asked.emit("System")
    level = window.stage.system
    level.chips.chosen.emit("64")
    assert settle(window).chips == 64
    wait_until(lambda: level.summary is not None and level.summary.system.split.chips == 64)
    window.menus.undo.trigger()
    assert settle(window).chips == 1
