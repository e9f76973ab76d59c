import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from support.window import LEFT, settle, wait_until

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.units import show_energy, show_time
from chipsandbox.gui.views.live.series import POWER, UTILIZATION
from chipsandbox.gui.views.live.track import Track


@pytest.fixture(scope="module")
def result():
    return simulate(load_chip("tpu-v5e"), load_workload("gpt2"))


def unrolled(timeline):
    """Every segment of the whole run, written out."""
    blocks = [np.flatnonzero(timeline.block == block) for block in dict.fromkeys(timeline.block)]
    return np.concatenate([np.tile(block, timeline.repeat[block[0]]) for block in blocks])


@pytest.mark.parametrize("most", [7, 120, 10_000])
def test_the_whole_run_integrates_to_the_totals(result, most):
    track = Track(result, "whole")
    edges = track.edges(0, track.length_s, most)
    power = sum(track.means(list(result.timeline.power_w.values()), edges))
    assert len(edges) <= most + 1
    assert track.length_s == pytest.approx(result.time_s)
    assert power @ np.diff(edges) == pytest.approx(result.energy_j)


def test_moments_and_labels_agree_with_the_run_written_out(result):
    track, order = Track(result, "whole"), unrolled(result.timeline)
    ends = np.cumsum(np.diff(result.timeline.edges_s)[order])
    for time_s in np.random.default_rng(0).uniform(0, result.time_s, 100):
        segment = order[np.searchsorted(ends, time_s)]
        assert track.moment(time_s).segment == segment
        labels = track.labels(time_s, time_s + result.time_s / 100, 80)
        assert labels[0][2] == result.ops[result.timeline.op[segment]].name


def test_one_layer_is_the_repeated_block():
    result = simulate(load_chip("tpu-v5e"), load_workload("llama3-8b"))
    layer = [op for op in result.ops if op.repeat > 1]
    assert Track(result, "layer").length_s == pytest.approx(sum(op.time_s for op in layer))


def test_the_headline_and_the_plots_show_the_result(window):
    result, live = window.session.result, window.live
    assert window.headline.tiles[0].value == show_time(result.time_s)
    assert "tokens/s" in window.headline.tiles[0].note
    assert window.headline.tiles[3].note == f"{show_energy(result.energy_per_item_j)}/token"
    live.transport.span.chosen.emit("whole")
    stack = live.plots[POWER].stack
    assert sum(layer.values @ np.diff(layer.edges) for layer in stack) == pytest.approx(result.energy_j)


def test_zoom_selection_and_playhead_survive_an_edit(window):
    live, session = window.live, window.session
    live.zoom_at(0.5, 0.25)
    plot = live.plots[UTILIZATION]
    QTest.mouseClick(plot, LEFT, pos=QPoint(plot.width() // 2, 30))
    selected = session.selected_op
    assert selected == session.result.ops[session.playhead.op].name
    session.document.edit("edit", session.chip.with_values({"cores": 2}))
    settle(window)
    assert (live.zoom, session.selected_op) == ((0.375, 0.625), selected)
    assert plot.span_s == pytest.approx([0.375 * live.track.length_s, 0.625 * live.track.length_s])
    assert session.playhead is not None


def test_the_playhead_animates_the_canvas(window):
    session, result = window.session, window.session.result
    QTest.keyClick(window.canvas, Qt.Key.Key_Space)
    wait_until(lambda: window.live.transport.position > 0)
    window.live.transport.toggle()
    window.live.transport.seek(0.6)
    at = result.timeline.utilization["mxu"][session.playhead.segment]
    assert window.canvas.picture.faces["mxu"].utilization == at
    window.live.transport.rewind()
    assert window.canvas.picture.faces["mxu"].utilization == result.parts["mxu"].utilization


def test_a_pinned_baseline_is_dashed_compared_and_follows_the_workload(window):
    session, pinned = window.session, window.session.chip
    window.toolbar.pin.click()
    session.document.edit("edit", pinned.with_values({"hbm.bandwidth": "100 GB/s"}))
    window.toolbar.parameters.editors["phase"].commit("decode")
    result = settle(window)
    assert session.baseline_result == simulate(pinned, load_workload("gpt2", phase="decode"))
    tile = window.headline.tiles[0]
    assert (tile.difference, tile.verdict) == (
        f"×{result.time_s / session.baseline_result.time_s:.1f}",
        "bad",
    )
    assert all(any(curve.dashed for curve in plot.curves) for plot in window.live.plots.values())
    assert [sum(curve.dashed for curve in plot.curves) for plot in window.live.plots.values()] == [1] * 3
    session.pin_baseline(session.chip)  # now the baseline is the slow one
    session.document.edit("edit", pinned)
    settle(window)
    for plot in window.live.plots.values():
        assert window.live.track.length_s >= 0.79 * plot.span_s[1]
    window.toolbar.pin.click()
    assert not tile.difference
    assert not any(curve.dashed for plot in window.live.plots.values() for curve in plot.curves)
