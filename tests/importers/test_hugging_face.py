"""Hugging Face configs against the parameter counts of the released models."""

import json
from pathlib import Path

import huggingface_hub
import pytest
from support.graphs import assert_well_formed, op_named, ops_of

from chipsandbox.core import SandboxError, load_workload
from chipsandbox.core.workload.ops import Attention

SAMPLES = Path(__file__).parent / "samples"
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
        ([], "no model_type"),
    ],
)
def test_nothing_is_guessed(tmp_path, data, message):
    with pytest.raises(SandboxError, match=rf"config\.json: .*{message}"):
        opened(tmp_path, data)


def test_a_hub_name_fetches_only_the_config(monkeypatch):
    def download(repository, file):
        if (repository, file) != ("org/name", "config.json"):
            raise OSError("404")
        return SAMPLES / file

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    workload = load_workload("hf:org/name")
    assert (workload.name, workload.source) == ("name", "hf:org/name")
    with pytest.raises(SandboxError, match=r"hf:org/other.*could not be fetched \(404\)"):
        load_workload("hf:org/other")
    with pytest.raises(SandboxError, match="write hf:org/name"):
        load_workload("hf:../name")
