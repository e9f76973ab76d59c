"""Mixers, feed-forwards and mixed steps against hand calculations."""

import pytest
from support.checkout import CHECKOUT
from support.graphs import assert_well_formed, op_named, ops_of, share

from chipsandbox.core import SandboxError, load_chip, load_workload, simulate
from chipsandbox.core.workload.models.layers import Span
from chipsandbox.core.workload.models.steps import cache_bytes, step_of
from chipsandbox.core.workload.ops import Attention, Matmul

EACH = CHECKOUT / "tests/importers/samples/layers.toml"
CONFIGS = CHECKOUT / "tests/importers/hugging_face/configs"
SHAPE = "[shape]\nwidth = 64\nheads = 4\nffn = 128\nvocabulary = 100\n"


def written(folder, text, **params):
    (folder / "model.toml").write_text(f"format = 1\n{text}")
    return load_workload(folder / "model.toml", **params)


def test_the_frozen_mix_of_layers():
    workload, dense, projections = load_workload(EACH), 2 * 64 * 128, 4 * 64 * 64
    windowed = projections + 2 * 64 * 16 + dense
    chunked = projections + 2 * 64 * 4 + 64 * 8 + 2 * dense  # position 100 is the fourth of its chunk
    latent = 64 * 40 + 64 * 96 + 4 * 32 * (16 + 16) + 4 * 10 * (40 + 32) + 64 * 64
    index = 64 * 10 + 64 * 16 + 2 * 8 * 100
    linear = 64 * (4 * 64 + 8) + 3 * 4 * 16 * 16 + 64 * 64 + dense
    mamba2 = 64 * (2 * 64 + 2 * 8 + 4) + 2 * 64 * 8 + 64 * 64
    mamba = 64 * 256 + 128 * (4 + 8) + 4 * 128 + 128 * 64
    macs = 2 * windowed + chunked + latent + index + 3 * linear + mamba2 + mamba + dense + 64 * 100
    assert workload.graph().flops == 2 * macs
    states = 3 * 4 * 16 * 16 + (64 * 8 + 3 * 80) + 128 * (4 + 3)
    assert cache_bytes(workload, 100) == 2 * (2 * 16 * 128 + 32 * 128 + 100 * (40 + 8) + states)
    assert cache_bytes(workload, 101) - cache_bytes(workload, 100) == 2 * (40 + 8)


@pytest.mark.parametrize("phase", ["prefill", "decode", "train"])
@pytest.mark.parametrize("split", [{}, {"chips": 2}, {"chips": 4, "pipeline": 2, "sequence_parallel": True}])
def test_every_kind_of_layer_runs(phase, split):
    workload = load_workload(EACH, phase=phase, batch=2, dtype="fp8", quantize=True, kv_dtype="fp8", **split)
    result = simulate(load_chip("h100"), workload)
    whole = workload.with_params(chips=1, pipeline=1).graph()
    assert result.weight_bytes == whole.weight_bytes
    if "pipeline" not in split:
        assert result.flops * result.chips == pytest.approx(workload.graph().flops, rel=1e-3)


@pytest.mark.parametrize(
    ("q_len", "kv_len"), [(1, 1), (1, 32), (1, 33), (5, 35), (100, 100), (90, 115), (64, 64)]
)
@pytest.mark.parametrize("key", ["chunk", "window"])
def test_masks_keep_the_pairs_that_their_definitions_do(tmp_path, key, q_len, kv_len):
    workload = written(tmp_path, f"{SHAPE}layers = 1\n{key} = 32")
    step = step_of(workload, prefill=Span(3, q_len, kv_len))
    seen = {"chunk": lambda q, k: q // 32 == k // 32, "window": lambda q, k: q - k < 32}[key]
    pairs = sum(seen(q, k) for q in range(kv_len - q_len, kv_len) for k in range(q + 1))
    assert sum(op.batch * op.scores for op in ops_of(step, Attention)) == 3 * pairs


def test_a_mixed_step_reads_the_weights_once_and_makes_only_the_logits_needed():
    workload = load_workload("llama3-8b")
    step = step_of(workload, Span(6, 3, 1000), Span(1, 100, 400))
    per_token, per_pair, logits = 2 * 6_979_321_856, 524_288, 2 * 4096 * 128_256
    pairs = 6 * (998 + 999 + 1000) + sum(range(301, 401))
    assert step.graph().flops == 118 * per_token + pairs * per_pair + 19 * logits
    assert (op_named(step, "down").m, step.graph().items) == (118, 118)
    middle = step_of(workload, prefill=Span(1, 100, 400), logit_rows=0)
    assert middle.graph().flops == 100 * per_token + sum(range(301, 401)) * per_pair
    assert middle.graph().weight_bytes == workload.graph().weight_bytes


@pytest.mark.parametrize("name", ["llama3-8b", "deepseek-v3", "qwen3-next-80b", EACH])
def test_a_step_of_decode_alone_is_the_decode_phase(name):
    workload = load_workload(name, phase="decode", batch=8, seq=500, chips=4, data=2)
    assert share(step_of(workload, Span(4, 1, 500))).graph.blocks == share(workload).graph.blocks
    assert_well_formed(step_of(workload, Span(4, 2, 500), Span(2, 70, 90)).graph())


def test_a_chunk_of_latent_attention_expands_its_past_again():
    step = step_of(load_workload("deepseek-v3"), Span(4, 1, 500), Span(1, 100, 400))
    assert (op_named(step, "k_up").m, op_named(step, "kv_up").m) == (4, 400)
    assert cache_bytes(load_workload("deepseek-v3", kv_dtype="fp8"), 10) == 10 * 61 * 576


@pytest.mark.parametrize(
    ("name", "billions", "gigabytes"),
    [
        ("deepseek-v3", 671.03, 673.0),
        ("gpt-oss-120b", 116.83, 60.8 * 2**30 / 1e9),
        ("qwen3-30b-a3b", 30.53, 61.06),
        ("qwen3-next-80b", 79.67, 159.35),
        ("dit-xl", 0.675, 1.35),
        ("whisper-large", 1.543, 3.087),
    ],
)
def test_presets_have_their_published_sizes(name, billions, gigabytes):
    graph = load_workload(name).graph()
    assert (graph.parameter_count / 1e9, graph.weight_bytes / 1e9) == pytest.approx(
        (billions, gigabytes), rel=1e-3
    )


@pytest.mark.parametrize(
    ("name", "folder"), [("qwen3-next-80b", "qwen3-next-80b"), ("dit-xl", "dit-xl-2-256")]
)
def test_presets_do_the_work_of_their_configs(name, folder):
    assert (
        load_workload(name, batch=2).graph().flops == load_workload(CONFIGS / folder, batch=2).graph().flops
    )


def test_whisper_decodes_against_the_cached_speech():
    decode = load_workload("whisper-large", phase="decode", seq=10)
    assert [(op.q_len, op.kv_len) for op in ops_of(decode, Attention)] == [(1, 10), (1, 1500)]


def test_quantize_narrows_only_the_layers_products():
    workload = load_workload("mixtral-8x7b", dtype="fp8", quantize=True)
    types = {op.name: (op.a.dtype, op.b.dtype, op.out.dtype) for op in ops_of(workload, Matmul)}
    assert types == dict.fromkeys(("qkv", "out", "gate_up", "down"), ("fp8", "fp8", "bf16")) | dict.fromkeys(
        ("router", "logits"), ("bf16",) * 3
    )
    assert op_named(workload, "attention").kv.dtype == "bf16"
    assert "does nothing" in workload.with_params(dtype="bf16").graph().warnings[0]


def test_scales_and_sparsity_survive_splitting():
    workload = load_workload("llama3-8b", weight_dtype="mxfp4", sparsity="2:4", chips=4)
    layers, tables = 6_979_321_856, 2 * 4096 * 128_256
    expected = layers * (0.375 + 1 / 32) + tables * (0.5 + 1 / 32) + 2 * 65 * 4096
    assert workload.graph().weight_bytes == expected
    (down,) = [op for block in share(workload).graph.blocks for op in block.ops if op.name == "down"]
    assert (down.b.size_bytes, down.b.scale_block) == (14336 * 1024 * (0.375 + 1 / 32), 32)


def test_dlrm_s_weights_are_the_whole_model_s():
    one, four = (load_workload("dlrm", chips=chips).graph().weight_bytes for chips in (1, 4))
    assert four == pytest.approx(one, rel=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SHAPE, r"needs layers, or \[\[layer\]\]"),
        (f"{SHAPE}[[layer]]\nmixer = 'rwkv'", "line 8: mixer must be one of attention, latent"),
        (f"{SHAPE}[[layer]]\nwindwo = 4", "line 8: .*did you mean 'window'"),
        (f"{SHAPE}[[layer]]\nmixer = 'latent'", "line 7: this layer needs kv_rank"),
        (f"{SHAPE}[[layer]]\nmixer = 'mamba'\nwindow = 4", "line 9: window means nothing"),
        (f"{SHAPE}[[layer]]\nmixer = 'mamba'\nconv = '1G'", "at most 256 taps"),
        (f"{SHAPE}[[layer]]\nwindow = 4\nchunk = 4", "not both"),
        (f"{SHAPE}[[layer]]\nmixer = 'none'\nfeed_forward = 'none'", "needs a mixer or a feed-forward"),
        (f"{SHAPE}[[layer]]\ncross_attention = true", "only the decoder of an encoder_decoder"),
        (f"{SHAPE}layers = 5\n[[layer]]\nrepeat = 4", "layers must be left out, or be the 4"),
        (f"{SHAPE}layers = 1\ntop_k = 4", "top_k means nothing"),
        (SHAPE + "".join(f"[[layer]]\nwindow = {n}\n" for n in range(300)), "at most 256 different kinds"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_wrong_layer_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(SandboxError, match=message):
        written(tmp_path, text)
