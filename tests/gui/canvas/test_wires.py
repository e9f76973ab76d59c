import pytest
from support.window import settle

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.formats.designs.chips import chip_presets
from chipsandbox.gui.canvas.editing.places import items_of
from chipsandbox.gui.canvas.layout import arrange
from chipsandbox.gui.canvas.traffic import activity_of
from chipsandbox.gui.canvas.wiring import staging_memory, wire_up


def wired(chip, size=(860, 280)):
    layout = arrange(*items_of(chip), *size, 1.0)
    return layout, {wire.routes[0]: wire.points for wire in wire_up(layout, chip, 1.0) if wire.label_at}


def touches(box, point):
    return box.adjusted(-1, -1, 1, 1).contains(point)


def test_a_sparse_cores_reads_run_on_its_own_wire_and_none_enter_the_idle_core():
    chip = load_chip("tpu-v5p")
    result = simulate(chip, load_workload("embedding"))
    carried, hbm = activity_of(chip, result, None).bytes_per_s, result.parts["hbm"]
    assert result.parts["vmem"].write_bytes == 0
    assert carried["hbm", ""] == 0
    assert carried["hbm", "sparsecore"] == pytest.approx((hbm.read_bytes + hbm.write_bytes) / result.time_s)
    layout, wires = wired(chip)
    way = wires["hbm", "sparsecore"]
    assert touches(layout.blocks["sparsecore"], way[0]) and touches(layout.blocks["hbm"], way[-1])


@pytest.mark.parametrize("size", [(500, 240), (860, 280), (1600, 700)])
def test_every_wire_ends_on_its_memory_and_the_spine_starts_where_tiles_arrive(size):
    chips = [load_chip(preset.path) for preset in chip_presets()]
    for chip in [*chips, load_chip("b200").with_part("dram").with_part("matrix_unit")]:
        layout, wires = wired(chip, size)
        assert all(touches(layout.blocks[part], points[-1]) for (part, _), points in wires.items()), chip.name
        stage = layout.blocks[staging_memory(chip)]
        assert stage.left() < layout.spine_x < stage.right(), chip.name
        if drams := [part.name for part in chip.shared if part.kind == "dram"]:
            assert wires[drams[0], ""][0].x() == layout.spine_x, chip.name


def test_dram_traffic_reaches_the_core_past_a_scratchpad_and_not_through_it():
    chip = load_chip("tpu-v4")
    layout = arrange(*items_of(chip), 860, 280, 1.0)
    spine = [wire.points for wire in wire_up(layout, chip, 1.0) if ("hbm", "") in wire.routes]
    assert touches(layout.blocks["vmem"], spine[0][0]) and spine[0][-1] == spine[1][0]
    assert layout.spine_x < layout.blocks["cmem"].left()


def test_tmems_wire_reaches_the_tensor_core_and_a_split_l1_is_one_block_with_smem():
    layout, wires = wired(load_chip("b200"))
    assert touches(layout.blocks["tensor_core"], wires["tmem", ""][0])
    assert layout.joined == ("smem", "l1")
    assert layout.blocks["smem"].right() == layout.blocks["l1"].left()
    apart, _ = wired(load_chip("b200").with_values({"l1.split_with_scratchpad": False}))
    assert not apart.joined


def test_a_matrix_unit_shows_useful_work_beside_its_busy_time(open_window):
    window = open_window("tpu-v5e", "gemm", m=65536, n=8, k=8)
    result, face = settle(window), window.canvas.picture.faces["mxu"]
    assert face.useful == pytest.approx(2 * 65536 * 8 * 8 / result.time_s / result.peak_flops_per_s)
    assert face.useful <= face.utilization * 8 * 8 / 128**2 * 16  # at best, 16 products share the array


def test_a_links_wire_reads_the_rate_one_way_as_its_bandwidth_does():
    chip = load_chip("starter").with_values({"ici.bandwidth": "32 GB/s"})
    result = simulate(chip, load_workload("llama3-8b", chips=2))
    rate = activity_of(chip, result, None).bytes_per_s["ici", ""]
    assert 0 < rate <= 32e9 * result.parts["ici"].utilization * (1 + 1e-9)
