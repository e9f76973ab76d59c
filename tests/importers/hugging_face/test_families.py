"""Hugging Face configs against the parameter counts of the released models."""

import csv
import json
from collections import Counter
from pathlib import Path

import pytest
from support.checkout import CHECKOUT
from support.graphs import assert_well_formed, op_named, ops_of, share

from chipsandbox.core import SandboxError, load_workload
from chipsandbox.core.formats.importers.hugging_face.families import WRAPPERS, families
from chipsandbox.core.workload.models.steps import cache_bytes
from chipsandbox.core.workload.ops import Attention, Matmul

SAMPLES = Path(__file__).parents[1] / "samples"
CONFIGS = Path(__file__).parent / "configs"
KEYS = (
    "num_hidden_layers",
    "hidden_size",
    "num_attention_heads",
    "num_key_value_heads",
    "intermediate_size",
    "vocab_size",
)


def config(family, *sizes, **more):
    return {"model_type": family, **dict(zip(KEYS, sizes, strict=False)), **more}


LLAMA = config("llama", 32, 4096, 32, 8, 14336, 128256)
T5 = config("t5", num_layers=6, d_model=512, d_kv=64, vocab_size=32128)
GEMMA2 = config("gemma2", 42, 3584, 16, 8, 14336, 256000, head_dim=256, sliding_window=4096)
MODELS = {
    "Llama-3-8B": (LLAMA, 8_030_261_248),
    "Mistral-7B": (config("mistral", 32, 4096, 32, 8, 14336, 32000, sliding_window=4096), 7_241_732_096),
    "Mixtral-8x7B": (
        config("mixtral", 32, 4096, 32, 8, 14336, 32000, num_local_experts=8, num_experts_per_tok=2),
        46_702_792_704,
    ),
    "Qwen2.5-7B": (config("qwen2", 28, 3584, 28, 4, 18944, 152064, sliding_window=131072), 7_615_616_512),
    "Qwen3-8B": (config("qwen3", 36, 4096, 32, 8, 12288, 151936, head_dim=128), 8_190_735_360),
    "Qwen3-30B-A3B": (
        config(
            "qwen3_moe",
            48,
            2048,
            32,
            4,
            6144,
            151936,
            head_dim=128,
            num_experts=128,
            num_experts_per_tok=8,
            moe_intermediate_size=768,
        ),
        30_532_122_624,
    ),
    "gemma-2b": (config("gemma", 18, 2048, 8, 1, 16384, 256000), 2_506_172_416),
    "gemma-2-9b": (GEMMA2, 9_241_705_984),
    "gemma-3-1b": (config("gemma3_text", 26, 1152, 4, 1, 6912, 262144, sliding_window=512), 999_885_952),
    "phi-2": (config("phi", 32, 2560, 32, 32, 10240, 51200, hidden_act="gelu_new"), 2_779_683_840),
    "Phi-3-mini": (config("phi3", 32, 3072, 32, 32, 8192, 32064, sliding_window=2047), 3_821_079_552),
    "DeepSeek-V3": (json.loads((SAMPLES / "config.json").read_text()), 671_026_404_352),
    "gpt2-xl": (
        config("gpt2", n_layer=48, n_embd=1600, n_head=25, n_inner=None, vocab_size=50257),
        1_557_611_200,
    ),
    "bert-base": (config("bert", 12, 768, 12, 12, 3072, 30522), 109_482_240),
    "vit-base": (
        config("vit", 12, 768, 12, 12, 3072, architectures=["ViTForImageClassification"], num_labels=1000),
        86_567_656,
    ),
    "t5-small": (T5 | {"num_heads": 8, "d_ff": 2048}, 60_506_624),
    "flan-t5-small": (
        T5
        | {
            "num_layers": 8,
            "num_heads": 6,
            "d_ff": 1024,
            "feed_forward_proj": "gated-gelu",
            "tie_word_embeddings": False,
        },
        76_961_152,
    ),
}


def opened(folder, data, **params):
    (folder / "config.json").write_text(json.dumps(data), encoding="utf-16")
    return load_workload(folder, **params)


@pytest.mark.parametrize("name", MODELS)
def test_each_family_has_its_released_parameter_count_in_every_phase(tmp_path, name):
    data, parameters = MODELS[name]
    workload = opened(tmp_path, data)
    for phase in workload.parameters[0].choices:
        assert workload.with_params(phase=phase).graph().parameter_count == parameters
        assert_well_formed(workload.with_params(phase=phase).graph())
        assert_well_formed(workload.with_params(phase=phase, chips=4, batch=3).graph())
    assert workload.with_params(phase="train").graph().flops == 3 * workload.graph().flops


def test_latent_attention_caches_one_latent_a_token():
    workload = load_workload(SAMPLES / "config.json", phase="decode", seq=1000)
    assert op_named(workload, "attention").kv.elements == 1000 * (512 + 64)
    assert (workload.params["dtype"], workload.params["weight_dtype"]) == ("bf16", "fp8")


def test_half_of_gemma_2_s_layers_see_only_a_window(tmp_path):
    workload = opened(tmp_path, GEMMA2, phase="decode", seq=8192)
    layers = [
        (b.repeat, op.scores) for b in workload.graph().blocks for op in b.ops if isinstance(op, Attention)
    ]
    assert layers == [(21, 4096), (21, 8192)]


def test_t5_decodes_without_running_its_encoder_again(tmp_path):
    workload = opened(tmp_path, MODELS["t5-small"][0], phase="decode", seq=100)
    assert workload.graph().flops == 2 * (6 * (6 * 512**2 + 2 * 512 * 2048 + 4 * 512 * 100) + 512 * 32128)
    assert len(ops_of(workload.with_params(phase="prefill"), Attention)) == 3


def test_what_is_left_out_is_said(tmp_path):
    text = {key: value for key, value in MODELS["gemma-3-1b"][0].items() if key != "vocab_size"}
    assert (
        "vision tower" in opened(tmp_path, {"model_type": "gemma3", "text_config": text}).graph().warnings[0]
    )
    masked = MODELS["bert-base"][0] | {"architectures": ["BertForMaskedLM"]}
    assert "BertForMaskedLM" in opened(tmp_path, masked).graph().warnings[0]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (LLAMA | {"model_type": "rwkv"}, "'rwkv' is not understood"),
        (LLAMA | {"hidden_size": None}, "needs hidden_size"),
        (LLAMA | {"num_hidden_layers": -1}, "num_hidden_layers must be"),
        (LLAMA | {"layer_types": ["linear_attention"]}, "layer_types"),
        (LLAMA | {"hidden_act": "novel"}, "hidden_act must be one of"),
        (LLAMA | {"layer_types": ["full_attention"]}, "has 1 entries, but num_hidden_layers is 32"),
        (LLAMA | {"num_hidden_layers": 10**6}, "at most 1,024"),
        (
            {"model_type": "novel", "text_config": LLAMA},
            "'novel' is not understood.*workload file.*torch.export",
        ),
        ({"model_type": "llava", "text_config": {"model_type": "novel"}}, "'novel' is not understood"),
        ({"_class_name": "UNet2DModel"}, "'UNet2DModel' is not understood"),
        ({"_class_name": "Transformer2DModel", "norm_type": "ada_norm_single"}, "ada_norm_single"),
        ({"model_type": "nemotron_h", "hybrid_override_pattern": "M?"}, "not '\\?'"),
        ([], "no model_type"),
    ],
)
def test_nothing_is_guessed(tmp_path, data, message):
    with pytest.raises(SandboxError, match=rf"config\.json: .*{message}"):
        opened(tmp_path, data)


with (CONFIGS / "expected.csv").open(encoding="utf-8") as table:
    CASES = {row["file"]: row for row in csv.DictReader(table)}


@pytest.mark.parametrize("name", CASES)
def test_real_configs_have_the_flops_bytes_and_types_that_transformers_counts(name):
    case = CASES[name]
    workload = load_workload(CONFIGS / name, **dict(pair.split("=") for pair in case["parameters"].split()))
    graph = workload.graph()
    # The table allows 2 to 4%. Only attention within a scan's chunks, which it leaves out, needs any.
    assert graph.flops == pytest.approx(int(case["expected_matrix_flops"]), rel=0.003)
    if case["expected_weight_bytes"]:
        assert graph.weight_bytes == pytest.approx(int(case["expected_weight_bytes"]), rel=0.001)
    if case["expected_product_type"]:
        flops = Counter()
        for block in graph.blocks:
            for op in (op for op in block.ops if isinstance(op, Matmul)):
                flops[op.a.dtype.replace("fp16", "bf16")] += block.repeat * op.flops
        assert flops.most_common(1)[0][0] == case["expected_product_type"]
    for phase in workload.parameters[0].choices:
        other = workload.with_params(phase=phase, batch=3, chips=2)
        assert_well_formed(other.graph())
        assert share(other).graph.weight_bytes == pytest.approx(graph.weight_bytes)


# Billions of parameters, from the models' cards, without towers and multi-token prediction.
SIBLINGS = {
    "Llama-4-Maverick": (
        {"model_type": "llama4_text", "num_local_experts": 128, "interleave_moe_layer_step": 2},
        400.7,
    ),
    "gpt-oss-120b": (config("gpt_oss"), 116.83),
    "Qwen1.5-MoE-A2.7B": (config("qwen2_moe"), 14.3),
    "Qwen2-VL-7B": (config("qwen2_vl", 28, 3584, 28, 4, 18944, 152064), 7.616),
    "Qwen3.5-35B-A3B": ({"model_type": "qwen3_5_moe", "text_config": {}}, 34.7),
    "GLM-4-9B": (config("glm"), 9.4),
    "GLM-4.7-Flash": (config("glm4_moe_lite"), 30),
    "GLM-5": (config("glm_moe_dsa"), 744),
    "MiniMax-Text-01": (
        config(
            "minimax_text_01",
            80,
            6144,
            64,
            8,
            9216,
            200064,
            head_dim=128,
            num_local_experts=32,
            attn_type_list=([0] * 7 + [1]) * 10,
        ),
        456,
    ),
    "Kimi-Linear": (config("kimi_linear"), 49.1),
    "Nemotron-3-Nano": (
        config(
            "nemotron_h",
            52,
            2688,
            32,
            2,
            1856,
            hybrid_override_pattern="MEMEM*EMEMEM*EMEMEM*EMEMEM*EMEMEM*EMEMEMEM*EMEMEMEME",
            mamba_num_heads=64,
            n_routed_experts=128,
            num_experts_per_tok=6,
            moe_intermediate_size=1856,
            moe_shared_expert_intermediate_size=3712,
        ),
        31.6,
    ),
    "Jamba": (config("jamba"), 51.6),
    "mamba-130m": (config("mamba", 24), 0.129),
    "OLMoE": (config("olmoe", intermediate_size=1024), 6.92),
    "ERNIE-4.5-21B": (config("ernie4_5_moe"), 21.8),
    "Falcon-40B": (config("falcon", 60, 8192, 128, num_kv_heads=8, new_decoder_architecture=True), 41.3),
    "GPT-NeoX-20B": (config("gpt_neox"), 20.55),
    "GPT-J": (config("gptj"), 6.05),
    "BLOOM": (config("bloom", n_layer=70, n_embed=14336, n_head=112), 176.25),
    "StarCoder": (
        config("gpt_bigcode", n_layer=40, n_embd=6144, n_head=48, n_positions=8192, vocab_size=49152),
        15.5,
    ),
    "StarCoder2-3B": (config("starcoder2"), 3.03),
    "Command-R": (config("cohere"), 35),
    "OPT-125m": (config("opt"), 0.125),
    "BART-large": (config("bart"), 0.406),
    "whisper-tiny": (config("whisper"), 0.0378),
}


@pytest.mark.parametrize("name", SIBLINGS)
def test_siblings_have_their_published_sizes(tmp_path, name):
    data, billions = SIBLINGS[name]
    assert opened(tmp_path, data).graph().parameter_count == pytest.approx(billions * 1e9, rel=0.005)


@pytest.mark.parametrize("family", [*families(), *WRAPPERS])
def test_every_family_opens_on_its_defaults(tmp_path, family):
    data = config(family, num_experts_per_tok=2, norm_type="ada_norm_zero")
    workload = opened(tmp_path, data)
    assert_well_formed(workload.with_params(phase="train").graph())


def test_null_is_not_absent(tmp_path):
    def attention(**keys):
        op = op_named(opened(tmp_path, config("mistral", **keys)), "attention")
        return op.kv_heads, op.window

    assert attention() == (8, 4096)
    assert attention(num_key_value_heads=None, sliding_window=None) == (32, 0)


def test_a_key_that_a_family_does_not_read_changes_nothing(tmp_path):
    stray = opened(tmp_path, LLAMA | {"sliding_window": 64, "num_local_experts": 8})
    assert stray.graph().flops == load_workload("llama3-8b").graph().flops


def test_gemma_4_as_transformers_saves_it_again(tmp_path):
    data = json.loads((CONFIGS / "gemma4-26b-a4b/config.json").read_text())["text_config"]
    del data["global_head_dim"], data["num_global_key_value_heads"]
    data["per_layer_config"] = {
        f"{n:02}": {"head_dim": 512, "num_key_value_heads": 2} for n in range(5, 30, 6)
    }
    flops = opened(tmp_path, data, seq=4096).graph().flops
    assert flops == pytest.approx(int(CASES["gemma4-26b-a4b"]["expected_matrix_flops"]), rel=1e-4)


def test_gemma_4_s_last_layers_may_borrow_their_keys(tmp_path):
    sizes = {"num_kv_shared_layers": 20, "use_double_wide_mlp": True, "sliding_window_pattern": 5}
    workload = opened(
        tmp_path, config("gemma4_text", 35, 1536, 8, 1, 6144, **sizes), phase="decode", seq=1000
    )
    assert cache_bytes(workload, 1000) == 2 * 2 * (12 * 512 * 256 + 3 * 1000 * 512)
    tables = 262_144 * (1536 + 35 * 256)
    queries, keys = 2 * 1536 * 8 * (28 * 256 + 7 * 512), 2 * 1536 * (12 * 256 + 3 * 512)
    feed_forwards = 3 * 1536 * (6144 * (15 + 2 * 20) + 35 * 256)
    assert workload.graph().parameter_count == pytest.approx(
        tables + queries + keys + feed_forwards, rel=1e-4
    )


def test_the_models_that_were_measured_open():
    folders = sorted((CHECKOUT.parent / "shared/silicon/models").glob("*"))
    if not folders:
        pytest.skip("../shared/silicon is absent")
    assert all(load_workload(folder).graph().flops for folder in folders)


def test_a_diffusers_pipeline_opens_as_its_transformer(tmp_path):
    (tmp_path / "transformer").mkdir()
    data = {
        "_class_name": "Transformer2DModel",
        "norm_type": "ada_norm_zero",
        "sample_size": 64,
        "out_channels": 8,
    }
    (tmp_path / "transformer/config.json").write_text(json.dumps(data))
    assert load_workload(tmp_path).graph().flops == pytest.approx(
        2 * 524.6e9, rel=1e-3
    )  # the paper's, at 512 x 512
