"""What follows from buffers, capacities and arrays on chips whose compiler manages the memory."""

import itertools

import pytest
from support.runs import chip, gemm, run, share, tiling, traffic, worst

from chipsandbox.core import load_workload, simulate
from chipsandbox.core.results.result import pipeline_of, residents_of


def overlapping_loads(result):
    """The share of loads that are under way during some multiply."""
    events = pipeline_of(result, 0)
    starts, ends = events.multiply[:, 0], events.multiply[:, 1]
    return sum(
        ((starts < end - 1e-12) & (ends > start + 1e-12)).any() for start, end, *_ in events.load
    ) / len(events.load)


def test_two_buffers_hide_the_dma_and_with_one_loads_and_compute_take_turns():
    two, one = (gemm(chip("tpu-v5e", compiler__buffers=n), 8192, 8192, 8192) for n in (2, 1))
    assert two.share_of_peak > 0.85
    assert share(two, "bandwidth", "latency") < 0.03
    assert overlapping_loads(two) > 0.9
    assert overlapping_loads(one) == 0
    loading_s = one.parts["hbm"].read_bytes / 820e9
    assert one.time_s > one.flops / one.peak_flops_per_s + loading_s > 1.03 * two.flops / two.peak_flops_per_s
    assert one.time_s > 1.05 * two.time_s


def test_a_smaller_vmem_means_smaller_tiles_and_more_traffic_until_memory_or_steps_bind():
    sizes = ("128 MiB", "8 MiB", "1 MiB", "256 KiB")
    runs = [gemm(chip("tpu-v5e", vmem__capacity=size), 8192, 8192, 8192) for size in sizes]
    for large, small in itertools.pairwise(runs):
        assert tiling(small).tile[0] * tiling(small).tile[1] < tiling(large).tile[0] * tiling(large).tile[1]
        assert traffic(small) > traffic(large)
        assert small.time_s > large.time_s
    assert runs[-1].share_of_peak < 0.4
    assert worst(runs[-1]) in ("bandwidth:hbm", "latency:hbm", "sync", "fill")


@pytest.mark.parametrize(
    ("model", "params"),
    [("resnet50", {"batch": 8}), ("gpt2", {"phase": "decode", "dtype": "int8"}), ("vit-b", {"batch": 1})],
)
def test_without_cmem_a_model_near_its_size_slows_as_those_of_the_tpu_v4i_paper_do(model, params):
    kept, lost = (
        run(design, model, rotate=1, **params) for design in ("tpu-v4i", chip("tpu-v4i").without("cmem"))
    )
    assert 1.1 < lost.time_s / kept.time_s < 2.22  # Jouppi et al., ISCA 2021
    assert traffic(lost) > kept.weight_bytes * 0.6 > traffic(kept)


def test_cmem_hardly_helps_a_large_decode():
    """It holds 128 MiB of the 7.5 GB that a step reads."""
    params = {"rotate": 1, "phase": "decode", "dtype": "int8"}
    kept, lost = (
        run(design, "llama3-8b", **params) for design in ("tpu-v4i", chip("tpu-v4i").without("cmem"))
    )
    assert 1 < lost.time_s / kept.time_s < 1.1


@pytest.mark.parametrize("shape", [(8192, 8192, 8192), (16384, 4096, 16384), (3000, 5000, 7000)])
def test_a_cmem_in_place_of_the_l2_stages_panels_and_keeps_traffic_near_the_cache_s(shape):
    planned = chip("h100").without("l2").with_part("scratchpad", "cmem", "shared", capacity="50 MiB")
    cached, staged, bare = (gemm(design, *shape) for design in ("h100", planned, planned.without("cmem")))
    assert traffic(staged) < 1.5 * traffic(cached) < traffic(bare)
    assert staged.parts["cmem"].read_bytes > staged.parts["hbm"].read_bytes
    assert any("staged" in resident.tensor for resident in residents_of(staged))


def test_with_both_sizes_of_array_in_a_core_each_op_takes_the_one_that_suits_it():
    large = chip(
        "tpu-v5e", hbm__bandwidth="8 TB/s", power_limit="none", mxu__count=1, mxu__rows=512, mxu__cols=512
    )
    both = large.with_part("matrix_unit", "small", count=4, rows=128, cols=128)
    for shape, used, idle in (((8192, 8192, 8192), "mxu", "small"), ((65536, 128, 128), "small", "mxu")):
        result = gemm(both, *shape)
        assert result.parts[used].utilization > 0.5 and result.parts[idle].utilization == 0
        assert result.time_s <= gemm(large, *shape).time_s * 1.001


def test_what_overflows_hbm_streams_from_lpddr_at_its_rate():
    tiered = chip("h100").with_part(
        "dram", "lpddr", technology="lpddr5", capacity="256 GiB", bandwidth="500 GB/s"
    )
    result = run(tiered, "llama3-70b", phase="decode", batch=1, seq=128)
    overflow_bytes = 70.55e9 * 2 - 80 * 2**30
    assert result.fits_memory and worst(result) == "bandwidth:lpddr"
    assert result.parts["lpddr"].read_bytes == pytest.approx(overflow_bytes, rel=0.03)
    assert overflow_bytes / 500e9 < result.time_s < overflow_bytes / (0.8 * 500e9)
    assert traffic(run(tiered, "llama3-8b", phase="decode"), "lpddr") == 0


def test_tables_leave_hbm_before_weights_do():
    tiered = chip("tpu-v5e").with_part("dram", "ddr", technology="ddr5", capacity="512 GiB")
    result = run(tiered, "dlrm", table_scale=20)
    assert all(op.read_bytes["ddr"] == 0 for op in result.ops if op.kind == "matmul")
    assert result.parts["ddr"].read_bytes > 0


def test_one_large_array_keeps_up_on_large_products_and_drowns_in_padding_on_small_ones():
    base = chip("tpu-v5e", hbm__bandwidth="8 TB/s", power_limit="none")
    many = base.with_values({"mxu.count": 16})
    one = base.with_values({"mxu.count": 1, "mxu.rows": 512, "mxu.cols": 512})
    assert gemm(one, 8192, 8192, 8192).time_s == pytest.approx(gemm(many, 8192, 8192, 8192).time_s, rel=0.05)
    for n, k in ((128, 128), (520, 520)):
        small, large = gemm(many, 65536, n, k), gemm(one, 65536, n, k)
        assert large.time_s > 1.5 * small.time_s
        assert worst(large) == "padding"
        assert share(large, "padding") > 0.5


@pytest.mark.parametrize("name", ["tpu-v5e", "h100"])
def test_prefill_is_bound_by_compute_and_decode_by_memory_until_the_batch_grows(name):
    assert run(name, "llama3-8b", phase="prefill").share_of_peak > 0.55
    decodes = [run(name, "llama3-8b", phase="decode", batch=batch, seq=256) for batch in (1, 16, 256)]
    assert worst(decodes[0]) == "bandwidth:hbm"
    assert decodes[0].parts["hbm"].utilization > 0.7
    for small, large in itertools.pairwise(decodes):
        assert large.flops / traffic(large) > 8 * small.flops / traffic(small)
        assert large.share_of_peak > 5 * small.share_of_peak
    narrow = run(name, "llama3-8b", phase="decode", batch=1, seq=256, dtype="int8")
    assert narrow.flops / traffic(narrow) == pytest.approx(
        2 * decodes[0].flops / traffic(decodes[0]), rel=0.05
    )
    assert narrow.time_s < 0.65 * decodes[0].time_s


def test_buckets_waste_time_on_padding():
    static, dynamic = (
        run(chip("tpu-v5e", compiler__shapes=how), "serving") for how in ("bucketed", "dynamic")
    )
    assert static.flops == dynamic.flops
    assert static.time_s > 1.05 * dynamic.time_s
    assert static.losses["padding"] - dynamic.losses["padding"] > 0.5 * (static.time_s - dynamic.time_s)


def test_a_cache_in_place_of_a_scratchpad_pays_for_tags_and_misses():
    planned = chip("tpu-v5e")
    cached = planned.without("vmem").with_part(
        "cache", name="l1", zone="core", capacity="128 MiB", bandwidth=planned.part("vmem").bandwidth
    )
    before, after = gemm(planned, 4096, 4096, 4096), gemm(cached, 4096, 4096, 4096)
    assert after.parts["l1"].area_mm2 > before.parts["vmem"].area_mm2
    per_byte = [r.parts[name].energy_j / traffic(r, name) for r, name in ((before, "vmem"), (after, "l1"))]
    assert per_byte[1] > per_byte[0]
    assert after.time_s > 1.03 * before.time_s
    assert share(after, "bandwidth", "latency") > 2 * share(before, "bandwidth", "latency")


def test_weights_that_an_op_would_wait_for_arrive_during_the_op_before_it():
    result = run("tpu-v5e", "llama3-8b", phase="prefill", seq=128)
    early = [resident for resident in residents_of(result) if "prefetched" in resident.tensor]
    out = next(each for each in early if result.ops[each.last_op].name == "out")
    assert result.ops[out.last_op].time_s < 4096 * 4096 * 2 / (0.9 * 820e9)  # as if it had to stream them
    before = result.ops[out.first_op : out.last_op]  # the projection to 6,144 columns, and attention
    assert sum(op.read_bytes["hbm"] for op in before) > 4096 * 6144 * 2 + 0.8 * out.size_bytes


def test_stacked_dram_helps_decode_and_hardly_prefill():
    hbm = chip("tpu-v5e")
    stacked = hbm.with_values({"hbm.technology": "3d-stacked", "hbm.bandwidth": "3.3 TB/s"})
    gains = {}
    for phase in ("decode", "prefill"):
        before, after = (run(design, "llama3-8b", phase=phase) for design in (hbm, stacked))
        gains[phase] = (before.time_s / after.time_s, before.energy_j / after.energy_j)
    assert min(gains["decode"]) > 1.6
    assert max(gains["prefill"]) < 1.1


def test_a_loop_leaves_a_cmem_unused_where_it_would_slow_the_run():
    def time_s(design):
        return simulate(design, load_workload("resnet50", batch=8), rotate=1).time_s

    slow = chip("tpu-v4", power_limit="none", cmem__bandwidth="300 GB/s", cmem__capacity="16 MiB")
    assert time_s(slow.with_values({"cmem.capacity": "128 MiB"})) <= 1.03 * time_s(slow)
    plain = chip("tpu-v6e", power_limit="none")
    assert time_s(plain.with_part("scratchpad", name="cmem", zone="shared")) <= 1.03 * time_s(plain)
