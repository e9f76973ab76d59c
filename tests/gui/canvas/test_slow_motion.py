import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from support.window import LEFT, settle, wait_until

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.results.result import pipeline_of
from chipsandbox.gui.canvas.motion.scene import Script
from chipsandbox.gui.state.slow_motion import Steps, main_op


def script_of(chip, values=None, workload="gemm", op=None, **params):
    chip = load_chip(chip).with_values(values or {})
    result = simulate(chip, load_workload(workload, **params))
    index = main_op(result) if op is None else [one.kind for one in result.ops].index(op)
    return Script(chip, Steps(result, index, pipeline_of(result, index)))


def scenes(script, steps=12):
    start_s = script.steps.span_s[0]
    return [script.scene(start_s + at * script.steps.step_s) for at in np.arange(0, steps, 0.037)]


@pytest.mark.parametrize(("buffers", "overlap"), [(1, False), (2, True)])
def test_tiles_travel_during_a_multiply_only_with_a_second_buffer(buffers, overlap):
    seen = scenes(script_of("tpu-v5e", {"compiler.buffers": buffers, "compiler.tile": "512x512x512"}))
    assert any(scene.pieces for scene in seen) and any(scene.multiply for scene in seen)
    assert any(scene.pieces and scene.multiply for scene in seen) == overlap
    for scene in seen:
        assert len(scene.buffers) == buffers
        if scene.multiply:
            assert scene.buffers[scene.multiply.step % buffers][:2] == ("in use", scene.multiply.step)


def test_pieces_hit_the_cache_as_often_as_the_simulation_did():
    script = script_of("h100")
    hits = np.mean([script.source_of(piece) == "l2" for piece in range(400)])
    assert hits == pytest.approx(script.steps.op.hit_rate["l2"], abs=0.01)
    assert {hit for scene in scenes(script) for hit in scene.lookups["l2"]} == {True, False}


def test_the_array_shows_the_padding_of_a_shape_that_does_not_fill_it():
    array = script_of("tpu-v5e", m=4096, n=64, k=32).array
    assert (array.rows, array.cols) == (32 / 128, 64 / 128)


def test_a_few_rows_leave_the_array_mostly_loading_weights():
    assert script_of("tpu-v5e", m=1).array.loading > 0.5 > 0.1 > script_of("tpu-v5e", m=8192).array.loading


def test_a_sparse_core_gathers_on_its_own_wire():
    assert ("hbm", "sparsecore") in script_of("tpu-v5p", workload="dlrm", op="gather").streams


def test_the_canvas_and_the_pipeline_share_one_playhead_that_survives_an_edit(open_window):
    window = open_window("tpu-v5e", "gemm")
    session, motion = window.session, window.session.slow_motion
    window.canvas.controls.start.click()
    wait_until(lambda: motion.steps is not None and motion.time_s > motion.steps.span_s[0])
    view = window.docks.home.current
    assert view.title == "Pipeline"
    QTest.keyClick(window, Qt.Key.Key_Space)
    assert not motion.playing
    middle_s = motion.steps.events.multiply[1, :2].mean()
    QTest.mouseClick(view.chart.plot.viewport(), LEFT, pos=view.chart.plot.pixel(middle_s, 1).toPoint())
    assert window.canvas.overlay.scene.multiply.step == 1
    assert window.canvas.picture.faces["mxu"].details[0] == "multiplies 2"
    session.document.edit("edit", session.chip.with_values({"compiler.buffers": 1}).without("dma"))
    settle(window)
    wait_until(lambda: motion.steps.result is session.result)
    window.grab()
    assert len(window.canvas.overlay.scene.buffers) == 1
    window.canvas.controls.stop.click()
    assert window.canvas.overlay.scene is None


def test_the_pipeline_has_a_row_for_each_buffer_that_it_counts(open_window):
    window = open_window("b200", "gemm")
    view, motion = window.docks.show("Pipeline"), window.session.slow_motion
    wait_until(lambda: motion.steps is not None)
    tiling = motion.steps.op.tiling
    assert motion.steps.buffers == tiling.buffers * tiling.resident
    names = [name for _, name in view.chart.plot.layer.y_scale.marks]
    assert {f"Buffer {motion.steps.buffers}", f"{motion.steps.buffers} buffers"} & set(names)
