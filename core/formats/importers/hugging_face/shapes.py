"""A config's whole model."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ....errors import SandboxError
from ....units import quote
from ....workload.models.images import TIME_FREQUENCIES
from ....workload.models.layers import Layer, Part, require
from ....workload.models.parts.attention import CrossAttention
from ....workload.models.shape import Family, TransformerShape
from .config import Config, table, whole_number
from .parts import attention, decoder_parts, dense
from .patterns import layer_types
from .quantization import Quantization

_LANGUAGE_HEAD = "a language model's output layer stands in"
_NO_HEAD = "the result is the hidden states"


def shape_of(config: Config, quantization: Quantization) -> TransformerShape:
    return _MODELS[config.traits.model](config, quantization)


def _shape(config: Config, family: Family, layers: Iterable[Layer], **more: object) -> TransformerShape:
    traits = config.traits
    fields = {
        "width": config.size("hidden_size"),
        "vocabulary": config.size("vocab_size"),
        "tied": config.flag("tie_word_embeddings"),
        "positions": config.optional("max_position_embeddings") * traits.learned_positions,
        "norm": traits.norm,
        "norms_per_layer": traits.norms_per_layer,
    }
    return TransformerShape(family=family, layers=tuple(layers), **fields | more)  # type: ignore[arg-type]


def _alike(parts: tuple[Part, ...], layers: range, quantization: Quantization) -> tuple[Layer, ...]:
    return tuple(quantization.layer(parts, index) for index in layers)


def _decoder(config: Config, quantization: Quantization) -> TransformerShape:
    config.expect_head(_LANGUAGE_HEAD, "ForCausalLM", "LMHeadModel")
    if config.data.get("num_nextn_predict_layers") or config.data.get("num_mtp_layers"):
        config.warnings.append("The multi-token prediction layers are left out.")
    if config.data.get("use_bidirectional_attention") in (True, "all"):
        raise SandboxError(f"a {config.family} model with use_bidirectional_attention is not understood")
    changes = table(config.data, "per_layer_config")
    own = {whole_number("a key of per_layer_config", key, 0): table(changes, key) for key in changes}
    layers = [
        quantization.layer(decoder_parts(config.with_keys(own.get(index, {})), kind, index), index)
        for index, kind in enumerate(layer_types(config))
        if index not in config.items("cross_attention_layers")  # these run only on images
    ]
    require(layers, "there are no layers but those of cross_attention_layers")
    width, norms = config.size("hidden_size"), config.traits.norms_per_layer
    if config.flag("parallel_attn"):
        norms = min(
            config.optional("num_ln_in_parallel_attn") or 1 + config.flag("new_decoder_architecture"), 2
        )
    embedding_width = config.optional("word_embed_proj_dim")
    return _shape(
        config,
        "decoder",
        layers,
        norms_per_layer=norms,
        embedding_width=0 if embedding_width == width else embedding_width,
        idle_weights=config.size("vocab_size") * config.traits.logits_bias,
    )


def _plain_layers(config: Config, quantization: Quantization) -> tuple[Layer, ...]:
    return _alike((attention(config), dense(config)), config.layers(), quantization)


def _encoder(config: Config, quantization: Quantization) -> TransformerShape:
    config.expect_head(_NO_HEAD, "Model")
    require(not config.data.get("is_decoder"), f"a {config.family} model with is_decoder is not understood")
    width, segments = config.size("hidden_size"), config.optional("type_vocab_size")
    idle = width * (width + 1 + segments) if segments else 0  # the pooler, its bias and the segments' rows
    return _shape(config, "encoder", _plain_layers(config, quantization), idle_weights=idle)


def _vision(config: Config, quantization: Quantization) -> TransformerShape:
    config.expect_head(_NO_HEAD, "Model", "ForImageClassification")
    width, classes = config.size("hidden_size"), 0
    if config.architecture.endswith("ForImageClassification"):
        classes = len(table(config.data, "id2label")) or whole_number(
            "num_labels", config.data.get("num_labels", 2)
        )
    return _shape(
        config,
        "vision",
        _plain_layers(config, quantization),
        image=config.size("image_size"),
        patch=config.size("patch_size"),
        channels=config.size("num_channels"),
        classes=classes,
        idle_weights=0 if classes else width * (width + 1),  # the pooler
    )


def _diffusion(config: Config, quantization: Quantization) -> TransformerShape:
    norm = config.data.get("norm_type", None if config.family == "Transformer2DModel" else "ada_norm_zero")
    require(
        norm == "ada_norm_zero",
        f"a {config.family} with norm_type {quote(norm)} is not understood; use torch.export",
    )
    width, classes = (
        config.size("num_attention_heads") * config.size("head_dim"),
        config.optional("num_embeds_ada_norm"),
    )
    config = config.with_keys({"hidden_size": width})
    return _shape(
        config,
        "diffusion",
        _plain_layers(config, quantization),
        image=config.size("sample_size"),
        patch=config.size("patch_size"),
        channels=config.size("in_channels"),
        out_channels=config.optional("out_channels"),
        classes=classes,
        # diffusers stores the embeddings of the time step and the class again in each layer.
        idle_weights=(len(config.layers()) - 1) * width * (TIME_FREQUENCIES + width + classes + 1),
    )


def _with_cross_attention(parts: tuple[Part, Part], config: Config) -> tuple[Part, ...]:
    own = attention(config)
    return parts[0], CrossAttention(heads=own.heads, head_dim=own.head_dim, bias=own.bias), parts[1]


def _t5(config: Config, quantization: Quantization) -> TransformerShape:
    config.expect_head(_LANGUAGE_HEAD, "Generation", "LMHeadModel", "EncoderModel")
    gated = str(config.value("feed_forward_proj")).startswith("gated-")
    parts = (
        attention(config),
        replace(dense(config), gated=gated, activation=config.activation("feed_forward_proj")),
    )
    encoder = _alike(parts, config.layers(), quantization)
    biases = config.size("num_attention_heads") * config.size(
        "relative_attention_num_buckets"
    )  # in each stack
    if config.architecture.endswith("EncoderModel"):
        return _shape(config, "encoder", encoder, idle_weights=biases)
    layers = config.layers("num_decoder_layers") if config.value("num_decoder_layers") else config.layers()
    decoder = _alike(_with_cross_attention(parts, config), layers, quantization)
    return _shape(config, "encoder_decoder", decoder, encoder_layers=encoder, idle_weights=2 * biases)


def _bart(config: Config, quantization: Quantization) -> TransformerShape:
    """And Whisper, whose encoder hears speech."""
    config.expect_head(_LANGUAGE_HEAD, "Generation")
    stacks = []
    for name in ("encoder", "decoder"):
        sizes = {"num_attention_heads": f"{name}_attention_heads", "intermediate_size": f"{name}_ffn_dim"}
        own = config.with_keys(
            {key: config.size(source) for key, source in sizes.items()} | {"num_key_value_heads": 0}
        )
        parts = attention(own), dense(own)
        layer = _with_cross_attention(parts, own) if name == "decoder" else parts
        stacks.append(_alike(layer, config.layers(f"{name}_layers"), quantization))
    encoder, decoder = stacks
    if not config.reads("num_mel_bins"):
        return _shape(config, "encoder_decoder", decoder, encoder_layers=encoder)
    return _shape(
        config,
        "speech",
        decoder,
        encoder_layers=encoder,
        positions=config.size("max_target_positions"),
        frames=2 * config.size("max_source_positions"),
        channels=config.size("num_mel_bins"),
    )


_MODELS: dict[str, Callable[[Config, Quantization], TransformerShape]] = {
    "decoder": _decoder,
    "encoder": _encoder,
    "vision": _vision,
    "diffusion": _diffusion,
    "t5": _t5,
    "bart": _bart,
}
