import random

from support.window import settle, wait_until

from chipsandbox.core import load_chip, load_workload
from chipsandbox.core.formats.designs.chips import chip_presets
from chipsandbox.gui.canvas.palette import STOCK
from chipsandbox.gui.views.export.pictures import svg_bytes


def test_every_level_and_slow_motion_draw_any_edited_chip(window):
    """An exception in a slot or while painting fails the test."""
    chance, session, stage = random.Random(2), window.session, window.stage
    motion, drawn = session.slow_motion, 0
    workloads = [load_workload(name) for name in ("gemm", "attention", "elementwise", "embedding")]
    for preset in chance.sample(chip_presets(), 10):
        session.document.edit("load", load_chip(preset.path), workload=chance.choice(workloads))
        stage.add_part(chance.choice(list(STOCK.values())))
        stage.editable.editor.remove(chance.choice(session.chip.core + session.chip.shared).name)
        settle(window)
        motion.seek(0)
        wait_until(lambda: not motion.worker.busy)
        for _ in range(3):
            motion.seek(chance.uniform(*motion.steps.span_s))
            window.canvas.grab()
            drawn += window.canvas.overlay.scene is not None
        for title, level in stage.levels.items():
            stage.show_level(title)
            level.grab()
            assert isinstance(level.tip_at(level.rect().center().toPointF()), str)
        stage.show_level("Chip")
    assert drawn >= 15


def test_a_level_that_was_never_shown_is_exported_whole(window):
    for title, words in (("Package", b"Cost to build"), ("System", b"on one chip")):
        assert words in svg_bytes(window.drawings[title](), title)


def test_a_second_matrix_unit_and_a_second_dram_each_have_their_place(window):
    window.stage.offer_stock(STOCK["Matrix unit (MXU)"])
    assert len(window.canvas.picture.layout.places) == 1
    window.stage.offer_stock(STOCK["HBM / DRAM"])
    assert [texts[1] for texts in window.canvas.picture.place_texts.values()] == ["Second tier"]
