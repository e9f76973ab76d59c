"""Quantised checkpoints against bytes counted by hand."""

import json

import pytest
from support.graphs import op_named, ops_of

from chipsandbox.core import SandboxError, load_workload
from chipsandbox.core.workload.ops import Matmul

LLAMA = {"model_type": "llama", "num_hidden_layers": 4, "hidden_size": 256, "num_attention_heads": 2}
LLAMA |= {"intermediate_size": 512, "vocab_size": 1000}
ATTENTION, FEED_FORWARD, TABLE, NORMS = 4 * 256**2, 3 * 256 * 512, 1000 * 256, 9 * 256
LAYERS = 4 * (ATTENTION + FEED_FORWARD)


def opened(folder, settings, key="quantization_config", model=LLAMA, **params):
    (folder / "config.json").write_text(json.dumps(model | {key: settings}))
    return load_workload(folder, **params)


def tensors(bits, kind, **more):
    return {"num_bits": bits, "type": kind, **more}


def compressed(weights, activations=None, targets=("Linear",), **more):
    group = {"targets": targets, "weights": weights, "input_activations": activations}
    return {"quant_method": "compressed-tensors", "config_groups": {"group_0": group}, **more}


FP4_BY_16 = tensors(4, "float", group_size=16)
SCHEMES = {
    "fp8": ({"quant_method": "fp8"}, 1, "fp8"),
    "fbgemm": ({"quant_method": "fbgemm_fp8"}, 1, "fp8"),
    "fp8 blocks": ({"quant_method": "fp8", "weight_block_size": [128, 128]}, 1 + 4 / 128**2, "fp8"),
    "mxfp8": ({"quant_method": "fp8", "weight_block_size": [1, 32]}, 1 + 1 / 32, "fp8"),
    "old AWQ": ({"quant_method": "awq", "w_bit": 4, "q_group_size": 64}, 0.5 + 2.5 / 64, "bf16"),
    "GPTQ": ({"quant_method": "gptq", "bits": 4, "group_size": 32}, 0.5 + 2.5 / 32, "bf16"),
    "GPTQ 3 bits": ({"quant_method": "gptq", "bits": 3, "group_size": 128}, 3 / 8 + 2.375 / 128, "bf16"),
    "GPTQ by row": ({"quant_method": "gptq", "bits": 8, "group_size": -1}, 1, "bf16"),
    "NF4": ({"quant_method": "bitsandbytes", "load_in_4bit": True}, 0.5 + 4 / 64, "bf16"),
    "W8A16": (compressed(tensors(8, "float")), 1, "bf16"),
    "W4A8": (compressed(tensors(4, "int", group_size=128), tensors(8, "int")), 0.5 + 2 / 128, "int8"),
    "zero points": (compressed(tensors(4, "int", group_size=64, symmetric=False)), 0.5 + 2.5 / 64, "bf16"),
    "NVFP4": (compressed(FP4_BY_16, FP4_BY_16), 0.5 + 1 / 16, "fp4"),
    "NVFP4A16": (compressed(FP4_BY_16), 0.5 + 1 / 16, "bf16"),
    "MXFP4": (compressed(tensors(4, "float", group_size=32)), 0.5 + 1 / 32, "bf16"),
    "modelopt AWQ": ({"quant_algo": "W4A8_AWQ", "group_size": 128}, 0.5 + 2 / 128, "fp8"),
    "modelopt W4A16": ({"quant_algo": "W4A16_NVFP4"}, 0.5 + 1 / 16, "bf16"),
    "SmoothQuant": ({"quantization": {"quant_algo": "W8A8_SQ_PER_CHANNEL"}}, 1, "int8"),
    "quark": (
        {
            "quant_method": "quark",
            "global_quant_config": {"weight": {"dtype": "fp4"}, "input_tensors": {"dtype": "fp4"}},
        },
        0.5 + 1 / 32,
        "fp4",
    ),
    "2:4": (compressed(tensors(8, "float"), sparsity_config={"sparsity_structure": "2:4"}), 0.625, "bf16"),
}


@pytest.mark.parametrize("name", SCHEMES)
def test_each_scheme_weighs_its_scales_and_converts_its_activations(tmp_path, name):
    settings, each_bytes, activations = SCHEMES[name]
    workload = opened(tmp_path, settings)
    assert workload.graph().weight_bytes == pytest.approx(LAYERS * each_bytes + 2 * (2 * TABLE + NORMS))
    down, logits = op_named(workload, "down"), op_named(workload, "logits")
    assert (down.a.dtype, down.out.dtype, logits.a.dtype) == (activations, "bf16", "bf16")
    assert not workload.graph().warnings


@pytest.mark.parametrize(
    ("patterns", "wide"),
    [
        (["self_attn"], 4 * ATTENTION),
        (["model.layers.*.self_attn"], 4 * ATTENTION),
        (["*self_attn*"], 4 * ATTENTION),
        ([r"re:.*mlp\.(gate|up|down)_proj$"], 4 * FEED_FORWARD),
        (["model.layers.1", "language_model.model.layers.3.*"], 2 * (ATTENTION + FEED_FORWARD)),
        (["model.layers.0.mlp.down_proj"], 256 * 512),
        (["gate", "mlp.gate", "visual", "vision_tower.encoder.layers.0.self_attn.q_proj"], 0),
    ],
)
def test_excluded_modules_stay_wide(tmp_path, patterns, wide):
    graph = opened(tmp_path, {"quant_method": "fp8", "modules_to_not_convert": patterns}).graph()
    assert graph.weight_bytes == LAYERS + wide + 2 * (2 * TABLE + NORMS)


def test_mlx_quantises_the_embeddings_and_may_give_a_module_its_own_bits(tmp_path):
    settings = {"bits": 4, "group_size": 64, "model.layers.0.mlp.down_proj": {"bits": 6, "group_size": 64}}
    graph = opened(tmp_path, settings, "quantization").graph()
    assert graph.weight_bytes == (LAYERS + 2 * TABLE) * (0.5 + 4 / 64) + 256 * 512 / 4 + 2 * NORMS


def test_modelopt_may_mix_types_and_narrow_the_cache(tmp_path):
    layers = {f"model.layers.{n}.self_attn.{m}_proj": {"quant_algo": "FP8"} for n in range(4) for m in "qkvo"}
    layers |= {f"model.layers.{n}.mlp.down_proj": {"quant_algo": "NVFP4"} for n in range(4)}
    settings = {"quant_algo": "MIXED_PRECISION", "kv_cache_quant_algo": "FP8", "quantized_layers": layers}
    (tmp_path / "hf_quant_config.json").write_text(json.dumps({"quantization": settings}))
    workload = opened(tmp_path, None)
    assert [op.a.dtype for op in ops_of(workload, Matmul)] == ["fp8", "fp8", "bf16", "fp4", "bf16"]
    assert op_named(workload, "attention").kv.dtype == "fp8"


def test_a_wrapper_s_language_model_may_tell_its_own_quantisation(tmp_path):
    text = LLAMA | {"quantization_config": {"quant_method": "fp8"}}
    assert opened(tmp_path, text, "text_config", {"model_type": "llava"}).params["weight_dtype"] == "fp8"


def test_other_types_replace_the_checkpoint_s_only_where_it_was_quantised(tmp_path):
    workload = opened(tmp_path, {"quant_method": "fp8", "modules_to_not_convert": ["self_attn"]})

    def types(**params):
        changed = workload.with_params(**params)
        return [(op.a.dtype, op.b.dtype) for op in (op_named(changed, "qkv"), op_named(changed, "down"))]

    wide = ("bf16", "bf16")
    assert types(weight_dtype="nvfp4") == [wide, ("fp4", "fp4")]
    assert types(weight_dtype="bf16") == [wide, wide]
    assert types(dtype="fp8") == [wide, ("fp8", "fp8")]
    assert types(quantize=False) == [wide, ("bf16", "fp8")]


def test_an_unknown_scheme_is_said_to_be_left_out(tmp_path):
    assert "'novel' is not understood" in opened(tmp_path, {"quant_method": "novel"}).graph().warnings[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"quant_algo": "FP3"}, "'FP3' is not understood"),
        ({"quant_method": "gptq", "bits": 99}, "at most 8 bits"),
        ({"quant_method": "fp8", "ignore": "lm_head"}, "ignore must be a list"),
        ({"quant_method": "fp8", "ignore": ["re:("]}, "not a regular expression"),
        ({"quant_method": "fp8", "ignore": ["re:(.*)*x"]}, "too intricate"),
        ({"quant_method": "fp8", "ignore": [f"{n}*" for n in range(2000)]}, "more than 1,024 patterns"),
        ("fp8", "must be an object"),
    ],
)
def test_broken_settings_are_refused(tmp_path, settings, message):
    with pytest.raises(SandboxError, match=message):
        opened(tmp_path, settings)
