"""The workloads of single kernels against hand calculations."""

import numpy as np
import pytest
from support.graphs import op_named, ops_of, products

from chipsandbox.core import SandboxError, load_workload


@pytest.mark.parametrize(("dtype", "each_bytes"), [("fp8", 1), ("fp4", 4.5 / 8), ("mxfp4", 4.25 / 8)])
def test_a_quantising_gemm_reads_and_writes_bf16(dtype, each_bytes):
    convert, product = ops_of(load_workload("gemm", m=32, n=64, k=128, dtype=dtype, quantize=True))
    assert [tensor.size_bytes for tensor in convert.reads] == [2 * 32 * 128]
    assert convert.writes == (product.a,)
    assert (product.a.size_bytes, product.b.size_bytes) == (32 * 128 * each_bytes, 128 * 64 * each_bytes)
    assert product.out.size_bytes == 2 * 32 * 64


def test_sparse_weights_keep_half_their_values_and_two_bits_for_each():
    graph = load_workload("gemm", m=8, n=16, k=32, sparsity="2:4").graph()
    assert (graph.weight_bytes, graph.flops) == (16 * 32 / 2 * 2.25, 2 * 8 * 16 * 32)


@pytest.mark.parametrize(
    ("params", "pixels", "taps"),
    [
        ({"padding": 0}, 18 * 28, 9),
        ({"padding": "2", "stride": 2}, 11 * 16, 9),
        ({"padding": 1, "dilation": 3}, 16 * 26, 9),
        ({"padding": "valid", "kernel": 1, "kernel_width": 7}, 20 * 24, 7),
        ({"padding": "same", "dilation": 2}, 20 * 30, 9),
    ],
)
def test_convolutions_slide_their_windows(params, pixels, taps):
    conv = load_workload("conv", batch=1, height=20, width=30, channels=4, filters=5, **params)
    assert products(conv) == [(pixels, 5, 4 * taps, 1)]


@pytest.mark.parametrize(("tokens", "active", "reading"), [(1, 0, 4), (10, 0, 30), (10, 7, 7), (9999, 0, 64)])
def test_experts_compute_each_visit_and_read_only_the_active_weights(tokens, active, reading):
    sizes = {"hidden": 128, "intermediate": 96, "experts": 64, "top_k": 4}
    workload = load_workload("experts", tokens=tokens, active=active, dtype="fp8", **sizes)
    assert workload.graph().flops == 2 * tokens * 4 * 3 * 128 * 96
    assert workload.graph().weight_bytes == 64 * 3 * 128 * 96
    assert op_named(workload, "down").b.size_bytes == reading * 128 * 96  # 64 (1 - (15/16)^10) is 30.4
    assert [tensor.size_bytes for tensor in op_named(workload, "combine").writes] == [2 * tokens * 128]


def test_latent_attention_is_expanded_in_prefill_and_shares_one_entry_in_decode():
    prefill = load_workload("latent-attention", batch=2, seq=100, heads=8)
    assert prefill.graph().flops == 2 * 2 * 8 * 5050 * (192 + 128)
    decode = prefill.with_params(phase="decode", kv_dtype="fp8")
    assert decode.graph().flops == 2 * 2 * 8 * 100 * (576 + 512)
    attention = op_named(decode, "attention")
    assert (attention.kv.size_bytes, attention.q.dtype, attention.out.dtype) == (2 * 100 * 576, "fp8", "bf16")


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("conv", {"padding": "full"}, "same, valid.*or a number"),
        ("conv", {"padding": -1}, "whole number from 0"),
        ("conv", {"padding": 0, "dilation": 40}, "81 pixels across"),
        ("experts", {"top_k": 200}, "at most experts"),
        ("experts", {"tokens": 2, "active": 17}, "from top_k .8. to 16"),
        ("latent-attention", {"rope_dim": 192}, "less than head_dim"),
    ],
)
def test_impossible_kernels_are_refused(name, params, message):
    with pytest.raises(SandboxError, match=message):
        load_workload(name, **params)


@pytest.mark.parametrize(("tokens", "experts", "top_k"), [(64, 8, 2), (512, 128, 8), (8192, 256, 8)])
def test_the_fullest_expert_has_as_many_rows_as_random_choices_give_it(tokens, experts, top_k):
    random = np.random.default_rng(0)
    choices = random.random((12, tokens, experts), np.float32).argpartition(top_k)[..., :top_k]
    fullest = np.mean([np.bincount(draw.ravel()).max() for draw in choices])
    workload = load_workload("experts", tokens=tokens, experts=experts, top_k=top_k)
    assert op_named(workload, "down").m == pytest.approx(fullest, rel=0.08)
