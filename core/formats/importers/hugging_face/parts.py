"""A config's mixers and feed-forwards."""

from collections.abc import Callable
from dataclasses import replace

from ....workload.models.layers import Part, require
from ....workload.models.parts.attention import SelfAttention
from ....workload.models.parts.feed_forward import Dense, Experts, LayerEmbedding
from ....workload.models.parts.latent import LatentAttention
from ....workload.models.parts.recurrent import LinearAttention, Mamba, Mamba2
from .config import Config, table, whole_number
from .patterns import CHUNKED, DENSE, EXPERTS, FULL, LINEAR, PARALLEL, SLIDING, entry, has_experts


def decoder_parts(config: Config, kind: str, index: int) -> tuple[Part, ...]:
    """Of layer `index`, whose type is `kind`."""
    if kind in (DENSE, EXPERTS):
        return (dense(config) if kind == DENSE else _experts(config),)
    parts: list[Part] = []
    if kind in (LINEAR, PARALLEL):
        parts.append(_RECURRENT[config.traits.recurrent](config))
    borrowing = config.optional("num_kv_shared_layers")
    borrows = borrowing > 0 and index >= config.size("num_hidden_layers") - borrowing
    if kind != LINEAR:
        latent = config.reads("kv_lora_rank")
        parts.append(
            _latent(config, index) if latent else replace(attention(config, kind), borrows_kv=borrows)
        )
    if not config.traits.one_part:
        times = 2 if borrows and config.flag("use_double_wide_mlp") else 1
        parts.append(_experts(config) if has_experts(config, index) else dense(config, times))
    if dim := config.optional("hidden_size_per_layer_input"):
        parts.append(LayerEmbedding(rows=config.size("vocab_size_per_layer_input"), dim=dim))
    return tuple(parts)


def _head_dim(config: Config) -> int:
    width, heads = config.size("hidden_size"), config.size("num_attention_heads")
    require(heads <= width, f"num_attention_heads ({heads}) must be at most hidden_size ({width})")
    return config.optional("head_dim") or width // heads


def attention(config: Config, kind: str = FULL) -> SelfAttention:
    traits = config.traits
    head_dim, kv_heads = _head_dim(config), config.optional("num_key_value_heads")
    if config.flag("multi_query") and not config.flag("new_decoder_architecture"):
        kv_heads = 1
    keys_are_values = kind == FULL and config.flag("attention_k_eq_v")
    if kind == FULL and not config.states("per_layer_config"):
        head_dim = config.optional("global_head_dim") or head_dim
        kv_heads = keys_are_values * config.optional("num_global_key_value_heads") or kv_heads
    return SelfAttention(
        heads=config.size("num_attention_heads"),
        kv_heads=kv_heads,
        head_dim=head_dim,
        window=config.optional("sliding_window") if kind == SLIDING else 0,
        chunk=config.optional("attention_chunk_size") if kind == CHUNKED else 0,
        rotary=traits.rotary and not config.flag("alibi"),
        qk_norm=traits.qk_norm or config.flag("use_qk_norm"),
        bias=config.flag("bias"),
        qkv_bias=config.flag("attention_bias"),
        output_gate=traits.output_gate,
        keys_are_values=keys_are_values,
    )


def _latent(config: Config, index: int) -> LatentAttention:
    rope_dim, heads = config.size("qk_rope_head_dim"), config.size("num_attention_heads")
    top_k = config.optional("index_topk")
    return LatentAttention(
        heads=heads,
        head_dim=config.size("qk_nope_head_dim") + rope_dim,
        kv_rank=config.size("kv_lora_rank"),
        q_rank=config.optional("q_lora_rank"),
        rope_dim=rope_dim,
        value_dim=config.optional("v_head_dim") or config.size("hidden_size") // heads,
        top_k=top_k,
        index_heads=config.size("index_n_heads") if top_k and _has_index(config, index) else 0,
        index_dim=config.optional("index_head_dim"),
    )


def _has_index(config: Config, index: int) -> bool:
    if kinds := config.items("indexer_types") or list(str(config.value("index_topk_pattern") or "")):
        return entry(config, "indexer_types", kinds, index) in ("full", "F")
    return (
        max(index + 1 - config.optional("index_skip_topk_offset"), 0)
        % (config.optional("index_topk_freq") or 1)
        == 0
    )


def _delta(config: Config) -> LinearAttention:
    heads = config.size("num_attention_heads")
    key_heads = config.optional("linear_num_key_heads") or heads
    key_dim = config.optional("linear_key_head_dim") or max(
        3 * config.size("hidden_size") // (4 * key_heads), 1
    )
    return LinearAttention(
        heads=config.optional("linear_num_value_heads") or heads,
        key_heads=key_heads,
        head_dim=key_dim,
        value_dim=config.optional("linear_value_head_dim") or 2 * key_dim,
        conv=config.size("linear_conv_kernel_dim"),
        delta_rule=True,
    )


def _kimi(config: Config) -> LinearAttention:
    def size(nested: str, key: str) -> int:
        return whole_number(nested, table(config.data, "linear_attn_config").get(nested) or config.size(key))

    head_dim, conv = (
        size("head_dim", "linear_head_dim"),
        size("short_conv_kernel_size", "linear_conv_kernel_dim"),
    )
    heads = size("num_heads", "linear_num_heads")
    return LinearAttention(heads=heads, head_dim=head_dim, conv=conv, delta_rule=True, gate_rank=head_dim)


def _mamba_inner(config: Config) -> int:
    return config.optional("mamba_d_ssm") or config.size("mamba_expand") * config.size("hidden_size")


def _mamba(config: Config) -> Mamba:
    return Mamba(
        inner=_mamba_inner(config),
        state=config.size("mamba_d_state"),
        conv=config.size("mamba_d_conv"),
        step_rank=config.optional("mamba_dt_rank"),
    )


def _mamba2(config: Config) -> Mamba2:
    heads = config.size("mamba_n_heads")
    return Mamba2(
        heads=heads,
        head_dim=config.optional("mamba_d_head") or max(_mamba_inner(config) // heads, 1),
        state=config.size("mamba_d_state"),
        groups=config.size("mamba_n_groups"),
        conv=config.size("mamba_d_conv"),
    )


_RECURRENT: dict[str, Callable[[Config], Part]] = {
    "delta": _delta,
    "kimi": _kimi,
    "lightning": lambda config: LinearAttention(
        heads=config.size("num_attention_heads"), head_dim=_head_dim(config)
    ),
    "mamba": _mamba,
    "mamba2": _mamba2,
}


def dense(config: Config, times: int = 1) -> Dense:
    size = config.optional("intermediate_size_mlp") or config.optional("intermediate_size")
    if not config.optional("num_experts"):  # what remains of a layer of experts is its shared one
        size = config.optional("shared_expert_intermediate_size") * (not config.traits.one_part) or size
    size = size or (config.optional("expansion_ratio") or 4) * config.size("hidden_size")
    return Dense(
        ffn=times * size, gated=config.traits.gated, activation=config.activation(), bias=config.flag("bias")
    )


def _experts(config: Config) -> Experts:
    size = config.optional("moe_intermediate_size") or config.size("intermediate_size")
    shared = config.optional("shared_expert_intermediate_size") or size * config.optional("n_shared_experts")
    return Experts(
        experts=config.size("num_experts"),
        experts_per_token=config.size("num_experts_per_tok"),
        expert_ffn=size,
        # Gemma keeps its dense feed-forward beside the experts.
        shared_ffn=config.size("intermediate_size") if config.flag("enable_moe_block") else shared,
        expert_width=config.optional("moe_latent_size"),
        gated=config.traits.gated,
        activation=config.activation(),
        bias=config.flag("bias"),
    )
