"""What each Hugging Face model family's config means. Absent keys take the family's own defaults only
where published configs really omit them; a missing size is an error."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ....errors import SandboxError
from ....units import quote
from ....workload.parameters import Parameter
from ....workload.transformer_shape import TransformerShape

_ACTIVATIONS = {
    **dict.fromkeys(
        ("gelu", "gelu_new", "gelu_fast", "gelu_python", "gelu_pytorch_tanh", "quick_gelu"), "gelu"
    ),
    **dict.fromkeys(("silu", "swish"), "silu"),
    **{name: name for name in ("relu", "relu2", "tanh", "sigmoid")},
}
# Gemma 3's nested text config lists only what differs from these.
_GEMMA3_DEFAULTS = {
    "vocab_size": 262_208,
    "num_attention_heads": 8,
    "num_key_value_heads": 4,
    "head_dim": 256,
}


@dataclass
class Config:
    data: dict[str, Any]
    family: str
    warnings: list[str] = field(default_factory=list)

    def size(self, key: str, default: int | None = None) -> int:
        """A size, which may be 0 only if `default` is."""
        if self.data.get(key) is None:
            if default is None:
                raise SandboxError(f"a {self.family} config needs {key}")
            return default
        return int(Parameter(key, "", "", "int", 0, 0 if default == 0 else 1).parse(self.data[key]))

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.data.get(key)
        return default if value is None else bool(Parameter(key, "", "", "bool", default).parse(value))

    def items(self, key: str) -> list[Any]:
        value = self.data.get(key) or []
        if not isinstance(value, list):
            raise SandboxError(f"{key} must be a list, not {quote(value)}")
        return value

    def activation(self, key: str, default: str) -> Any:
        name = str(self.data.get(key) or default).removeprefix("gated-")
        if name not in _ACTIVATIONS:
            raise SandboxError(f"{key} must be one of {', '.join(_ACTIVATIONS)}, not {quote(name)}")
        return _ACTIVATIONS[name]

    @property
    def architecture(self) -> str:
        return str(next(iter(self.items("architectures")), ""))

    def expect_head(self, instead: str, *endings: str) -> None:
        if self.architecture and not self.architecture.endswith(endings):
            self.warnings.append(f"The last layer of {quote(self.architecture)} is not modelled; {instead}.")


def _common(config: Config) -> dict[str, Any]:
    return {
        "layers": config.size("num_hidden_layers"),
        "width": config.size("hidden_size"),
        "heads": config.size("num_attention_heads"),
        "ffn": config.size("intermediate_size"),
    }


def _decoder(config: Config, windowed_layers: int = 0, **changes: Any) -> TransformerShape:
    """Llama's shape, with `changes`."""
    config.expect_head("a language model's output layer stands in", "ForCausalLM")
    if kinds := config.items("layer_types"):
        windowed_layers = kinds.count("sliding_attention")
        if windowed_layers + kinds.count("full_attention") < len(kinds):
            raise SandboxError("layer_types may hold only full_attention and sliding_attention")
    window = config.size("sliding_window", 0) if windowed_layers else 0
    fields: dict[str, Any] = _common(config) | {
        "vocabulary": config.size("vocab_size"),
        "kv_heads": config.size("num_key_value_heads", 0),
        "head_dim": config.size("head_dim", 0),
        "gated": True,
        "activation": config.activation("hidden_act", "silu"),
        "norm": "rmsnorm",
        "rotary": True,
        "qkv_bias": config.flag("attention_bias"),
        "bias": config.flag("mlp_bias"),
        "tied": config.flag("tie_word_embeddings"),
        "window": window,
        "windowed_layers": windowed_layers if window else 0,
    }
    return TransformerShape(**fields | changes)


def _mistral(config: Config, **changes: Any) -> TransformerShape:
    return _decoder(config, config.size("num_hidden_layers"), **changes)


def _mixtral(config: Config, **changes: Any) -> TransformerShape:
    experts, chosen = config.size("num_local_experts"), config.size("num_experts_per_tok")
    return _mistral(config, experts=experts, experts_per_token=chosen, **changes)


def _qwen(config: Config) -> TransformerShape:
    layers = config.size("num_hidden_layers")
    changes: dict[str, Any] = {"qk_norm": True}
    if config.family.startswith("qwen2"):
        changes = {"qkv_bias": config.flag("qkv_bias", True)}
    if config.family.endswith("moe"):
        step = config.size("decoder_sparse_step", 1)
        listed = {n for n in config.items("mlp_only_layers") if type(n) is int and 0 <= n < layers}
        changes |= {
            "experts": config.size("num_experts"),
            "experts_per_token": config.size("num_experts_per_tok"),
            "expert_ffn": config.size("moe_intermediate_size"),
            "shared_ffn": config.size("shared_expert_intermediate_size", 0),
            "dense_layers": layers - layers // step + sum((n + 1) % step == 0 for n in listed),
        }
    windowed = (
        max(layers - config.size("max_window_layers", 0), 0) if config.flag("use_sliding_window") else 0
    )
    return _decoder(config, windowed, **changes)


def _gemma(config: Config) -> TransformerShape:
    layers = config.size("num_hidden_layers")
    windowed = 0
    if config.family == "gemma2":
        windowed = layers - layers // 2
    elif config.family == "gemma3_text":
        config.data = _GEMMA3_DEFAULTS | config.data
        windowed = layers - layers // config.size("sliding_window_pattern", 6)
    return _decoder(
        config,
        windowed,
        head_dim=config.size("head_dim", 256),
        activation=config.activation("hidden_activation", "gelu"),
        tied=config.flag("tie_word_embeddings", True),
        norms_per_layer=2 if config.family == "gemma" else 4,
        qk_norm=config.family == "gemma3_text",
    )


def _phi(config: Config) -> TransformerShape:
    return _decoder(
        config,
        gated=False,
        activation=config.activation("hidden_act", "gelu"),
        norm="layernorm",
        norms_per_layer=1,
        bias=True,
        qk_norm=config.flag("qk_layernorm"),
        idle_weights=config.size("vocab_size"),  # the output layer's bias
    )


def _deepseek(config: Config) -> TransformerShape:
    changes: dict[str, Any] = {}
    if config.family != "deepseek":
        rope_dim = config.size("qk_rope_head_dim")
        changes |= {
            "kv_heads": 0,
            "kv_rank": config.size("kv_lora_rank"),
            "q_rank": config.size("q_lora_rank", 0),
            "rope_dim": rope_dim,
            "head_dim": config.size("qk_nope_head_dim") + rope_dim,
            "value_dim": config.size("v_head_dim"),
        }
    if experts := config.size("n_routed_experts", 0):
        layers, expert_ffn = config.size("num_hidden_layers"), config.size("moe_intermediate_size")
        first, step = config.size("first_k_dense_replace", 0), config.size("moe_layer_freq", 1)
        changes |= {
            "experts": experts,
            "experts_per_token": config.size("num_experts_per_tok"),
            "expert_ffn": expert_ffn,
            "shared_ffn": expert_ffn * config.size("n_shared_experts", 0),
            "dense_layers": layers - len(range(first + -first % step, layers, step)),
        }
    if config.size("num_nextn_predict_layers", 0):
        config.warnings.append("The multi-token prediction layers are left out.")
    return _decoder(config, **changes)


def _gpt2(config: Config) -> TransformerShape:
    config.expect_head("a language model's output layer stands in", "LMHeadModel")
    width = config.size("n_embd")
    return TransformerShape(
        config.size("n_layer"),
        width,
        config.size("n_head"),
        config.size("n_inner", 4 * width),
        vocabulary=config.size("vocab_size"),
        positions=config.size("n_positions", 1024),
        activation=config.activation("activation_function", "gelu"),
        bias=True,
        tied=config.flag("tie_word_embeddings", True),
    )


def _bert(config: Config) -> TransformerShape:
    config.expect_head("the result is the hidden states", "Model")
    if config.flag("is_decoder"):
        raise SandboxError(f"a {config.family} model with is_decoder is not understood; export it to ONNX")
    if config.family == "distilbert":
        fields: dict[str, Any] = {"layers": config.size("n_layers"), "width": config.size("dim")}
        fields |= {"heads": config.size("n_heads"), "ffn": config.size("hidden_dim")}
        fields["activation"] = config.activation("activation", "gelu")
    else:
        fields = _common(config) | {"activation": config.activation("hidden_act", "gelu")}
        # The pooler, its bias and the segment embeddings.
        fields["idle_weights"] = fields["width"] * (fields["width"] + 1 + config.size("type_vocab_size", 2))
    vocabulary, positions = config.size("vocab_size"), config.size("max_position_embeddings", 512)
    return TransformerShape(**fields, family="encoder", vocabulary=vocabulary, positions=positions, bias=True)


def _vit(config: Config) -> TransformerShape:
    config.expect_head("the result is the hidden states", "Model", "ForImageClassification")
    fields = _common(config)
    if config.architecture.endswith("ForImageClassification"):
        labels = config.data.get("id2label")
        fields["classes"] = len(labels) if isinstance(labels, dict) else config.size("num_labels", 2)
    else:
        fields["idle_weights"] = fields["width"] * (fields["width"] + 1)  # the pooler
    return TransformerShape(
        **fields,
        family="vision",
        activation=config.activation("hidden_act", "gelu"),
        bias=True,
        image=config.size("image_size", 224),
        patch=config.size("patch_size", 16),
        channels=config.size("num_channels", 3),
    )


def _t5(config: Config) -> TransformerShape:
    encoder_layers, heads = config.size("num_layers"), config.size("num_heads")
    encoder_only = config.architecture.endswith("EncoderModel")
    config.expect_head(
        "a language model's output layer stands in", "Generation", "LMHeadModel", "EncoderModel"
    )
    feed_forward = str(
        config.data.get("feed_forward_proj") or ("gated-gelu" if config.family == "mt5" else "relu")
    )
    return TransformerShape(
        encoder_layers if encoder_only else config.size("num_decoder_layers", encoder_layers),
        config.size("d_model"),
        heads,
        config.size("d_ff"),
        family="encoder" if encoder_only else "encoder_decoder",
        encoder_layers=encoder_layers,
        vocabulary=config.size("vocab_size"),
        head_dim=config.size("d_kv"),
        gated=feed_forward.startswith("gated-"),
        activation=config.activation("feed_forward_proj", feed_forward),
        norm="rmsnorm",
        tied=config.flag("tie_word_embeddings", config.family == "t5"),
        # Each stack's table of biases by distance.
        idle_weights=(2 - encoder_only) * heads * config.size("relative_attention_num_buckets", 32),
    )


FAMILIES: dict[str, Callable[[Config], TransformerShape]] = {
    "llama": _decoder,
    **dict.fromkeys(("mistral", "ministral"), _mistral),
    "mixtral": _mixtral,
    **dict.fromkeys(("qwen2", "qwen2_moe", "qwen3", "qwen3_moe"), _qwen),
    **dict.fromkeys(("gemma", "gemma2", "gemma3_text"), _gemma),
    "phi": _phi,
    "phi3": _mistral,
    "phimoe": lambda config: _mixtral(config, norm="layernorm"),
    **dict.fromkeys(("deepseek", "deepseek_v2", "deepseek_v3"), _deepseek),
    "gpt2": _gpt2,
    **dict.fromkeys(("bert", "roberta", "xlm-roberta", "distilbert"), _bert),
    "vit": _vit,
    **dict.fromkeys(("t5", "mt5"), _t5),
}
