"""Which mixer each layer has, and whether it has experts."""

from collections.abc import Callable

from ....errors import SandboxError
from ....units import quote
from .config import Config, listed, table

FULL, SLIDING, CHUNKED, LINEAR = (
    "full_attention",
    "sliding_attention",
    "chunked_attention",
    "linear_attention",
)
PARALLEL, DENSE, EXPERTS = "hybrid", "mlp", "moe"

_SPELLINGS = {"mamba": LINEAR} | dict.fromkeys(
    ("attention", "indexed_attention", "deepseek_sparse_attention"), FULL
)
_LETTERS = {"M": LINEAR, "*": FULL, "-": DENSE, "E": EXPERTS}


def layer_types(config: Config) -> list[str]:
    """Listed in the config, or else by its family's rule."""
    key = "layer_types" if config.states("layer_types") else "layers_block_type"
    kinds = [_SPELLINGS.get(str(kind), str(kind)) for kind in listed(key, config.data.get(key))]
    pattern = config.traits.pattern
    if pattern == "letters":  # these give the number of layers too
        kinds = kinds or [_LETTERS.get(each, each) for each in str(config.value("hybrid_override_pattern"))]
        config = config.with_keys({"num_hidden_layers": len(kinds)})
    layers = config.layers()
    if not kinds:
        return [_RULES[pattern](config, index) for index in layers]
    known = [FULL, SLIDING, *[CHUNKED] * (pattern == "chunks"), *[PARALLEL] * (pattern == "parallel")]
    known += [LINEAR] * bool(config.traits.recurrent) + [DENSE, EXPERTS] * (pattern == "letters")
    for kind in set(kinds).difference(known):
        raise SandboxError(f"a {config.family} model's layer_types are {', '.join(known)}, not {quote(kind)}")
    if len(kinds) != len(layers):
        raise SandboxError(f"{key} has {len(kinds)} entries, but num_hidden_layers is {len(layers)}")
    return kinds


def entry(config: Config, key: str, values: list[object], index: int) -> object:
    if index >= len(values):
        raise SandboxError(f"{key} has {len(values)} entries, but there are more layers")
    return values[index]


def _windows(config: Config, index: int) -> str:
    if config.reads("use_sliding_window") and not config.flag("use_sliding_window"):
        return FULL
    pattern = config.value("sliding_window_pattern")
    # Some spell out the pattern, as in "LLLG".
    spelled = isinstance(pattern, str) and pattern.isalpha()
    period = len(pattern) if spelled else config.optional("sliding_window_pattern")
    if period and (index + 1) % period == 0:
        return FULL
    return SLIDING if index >= config.optional("max_window_layers") else FULL


def _chunks(config: Config, index: int) -> str:
    if rotary := config.items("no_rope_layers"):  # despite its name, 1 is a layer with rotary positions
        return CHUNKED if entry(config, "no_rope_layers", rotary, index) else FULL
    return CHUNKED if (index + 1) % config.size("no_rope_layer_interval") else FULL


def _kimi(config: Config, index: int) -> str:
    if full := listed("full_attn_layers", table(config.data, "linear_attn_config").get("full_attn_layers")):
        return FULL if index + 1 in full else LINEAR
    return FULL if index and index % 4 == 0 else LINEAR


def _minimax(config: Config, index: int) -> str:
    kinds = config.items("attn_type_list")
    return FULL if (entry(config, "attn_type_list", kinds, index) if kinds else index % 2 == 0) else LINEAR


def _in_period(config: Config, name: str, index: int) -> bool:
    return index % config.size(f"{name}_layer_period") == config.optional(f"{name}_layer_offset")


_RULES: dict[str, Callable[[Config, int], str]] = {
    "full": lambda config, index: FULL,
    "windows": _windows,
    "gemma4": lambda config, index: FULL if index == config.layers()[-1] else _windows(config, index),
    "chunks": _chunks,
    "interval": lambda config, index: (
        LINEAR if (index + 1) % config.size("full_attention_interval") else FULL
    ),
    "kimi": _kimi,
    "minimax": _minimax,
    "listed": lambda config, index: FULL if index in config.items("attn_layer_indices") else LINEAR,
    "periodic": lambda config, index: FULL if _in_period(config, "attn", index) else LINEAR,
    "parallel": lambda config, index: PARALLEL,
}


def has_experts(config: Config, index: int) -> bool:
    if not config.optional("num_experts") or (
        config.reads("enable_moe_block") and not config.flag("enable_moe_block")
    ):
        return False
    if kinds := listed("mlp_layer_types", config.data.get("mlp_layer_types")):
        return entry(config, "mlp_layer_types", kinds, index) != "dense"
    if config.reads("moe_layers") and config.states("moe_layers"):
        return index in config.items("moe_layers")
    if config.reads("expert_layer_period"):
        return config.size("num_experts") > 1 and _in_period(config, "expert", index)
    return (
        index >= config.optional("first_k_dense_replace")
        and index % (config.optional("moe_layer_freq") or 1) == 0
        and (index + 1) % (config.optional("decoder_sparse_step") or 1) == 0
        and index not in config.items("mlp_only_layers")
    )
