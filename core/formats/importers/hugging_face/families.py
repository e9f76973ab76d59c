"""The families of models that are understood. Each is a table in presets/families."""

import functools
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ....workload.models.layers import Norm
from ...folders import shipped_folder


@dataclass(frozen=True)
class Traits:
    """What a family's code does, whatever its config says. The defaults are Llama's."""

    model: str = "decoder"
    pattern: str = "full"  # how the kind of each layer follows from the keys
    recurrent: str = ""  # what a layer of linear_attention is
    one_part: bool = False  # a layer is a mixer or a feed-forward, not both
    norm: Norm = "rmsnorm"
    norms_per_layer: int = 2
    gated: bool = True
    rotary: bool = True
    learned_positions: bool = False
    qk_norm: bool = False
    output_gate: bool = False
    logits_bias: bool = False


class Family(NamedTuple):
    traits: Traits
    defaults: Mapping[str, object]  # of every key that is read


# Models that wrap a language model with towers for images or sound, and that model's family by default.
WRAPPERS = {
    **dict.fromkeys(("llava", "llava_next", "llava_next_video", "video_llava", "vipllava"), "llama"),
    **dict.fromkeys(("idefics3", "smolvlm", "voxtral", "deepseek_vl", "janus"), "llama"),
    **dict.fromkeys(("llava_onevision", "internvl", "internvl_chat", "qwen2_audio"), "qwen2"),
    **dict.fromkeys(("aya_vision", "cohere2_vision"), "cohere2"),
    **dict.fromkeys(("mistral3", "idefics2"), "mistral"),
    "paligemma": "gemma",
    "kimi_k25": "deepseek_v3",
    "kimi_vl": "deepseek_v3",
    "glm46v": "glm4v_text",
    "mllama": "mllama_text_model",
} | {
    name: f"{name}_text"
    for name in (
        *("gemma3", "gemma4", "gemma4_unified", "llama4", "glm4v", "glm4v_moe"),
        *("qwen2_vl", "qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe", "qwen3_5", "qwen3_5_moe"),
    )
}

# Other names for a key: those of other families, and of other versions of transformers.
SPELLINGS = {
    "num_hidden_layers": ("n_layer", "n_layers", "num_layers"),
    "hidden_size": ("n_embd", "n_embed", "d_model", "dim"),
    "num_attention_heads": ("n_head", "n_heads", "num_heads"),
    "num_key_value_heads": ("num_kv_heads", "n_head_kv"),
    "head_dim": ("attention_head_dim", "d_kv"),
    "intermediate_size": ("n_inner", "ffn_dim", "ffn_hidden_size", "hidden_dim", "d_ff"),
    "max_position_embeddings": ("n_positions",),
    "hidden_act": (
        "hidden_activation",
        "mlp_hidden_act",
        "activation_function",
        "activation_fn",
        "activation",
    ),
    "attention_bias": ("qkv_bias", "use_qkv_bias"),
    "bias": ("use_bias", "mlp_bias", "enable_bias"),
    "use_qk_norm": ("qk_layernorm",),
    "sliding_window_pattern": ("_sliding_window_pattern",),
    "num_experts": ("num_local_experts", "n_routed_experts", "moe_num_experts"),
    "num_experts_per_tok": ("num_experts_per_token", "experts_per_token", "top_k_experts", "moe_k"),
    "moe_intermediate_size": ("expert_intermediate_size",),
    "n_shared_experts": ("num_shared_experts", "moe_num_shared_experts"),
    "shared_expert_intermediate_size": ("shared_intermediate_size", "moe_shared_expert_intermediate_size"),
    "decoder_sparse_step": ("interleave_moe_layer_step", "moe_layer_interval"),
    "first_k_dense_replace": ("moe_layer_start_index",),
    "mamba_d_state": ("state_size", "ssm_state_size"),
    "mamba_d_conv": ("conv_kernel",),
    "mamba_expand": ("expand",),
    "mamba_n_groups": ("n_groups",),
    "mamba_n_heads": ("mamba_num_heads", "num_heads"),
    "mamba_d_head": ("mamba_head_dim",),
    "mamba_dt_rank": ("time_step_rank",),
}


@functools.cache
def families() -> dict[str, Family]:
    """By `model_type`."""
    tables: dict[str, dict[str, Any]] = {}
    for path in sorted((shipped_folder() / "families").glob("*.toml")):
        tables |= tomllib.loads(path.read_text("utf-8"))
    common = {key: value for key, value in tables["llama"].items() if key != "also"}
    known: dict[str, Family] = {}
    for name, table in tables.items():
        names, traits = (name, *table.pop("also", ())), Traits(**table.pop("traits", {}))
        known |= dict.fromkeys(names, Family(traits, common | table))
    return known
