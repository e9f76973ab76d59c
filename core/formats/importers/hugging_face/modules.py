"""The names that checkpoints give a model's matrices, and the patterns by which configs pick them out."""

import fnmatch
import re
from collections.abc import Iterable

from ....errors import SandboxError
from ....limits import MAX_MODULE_PATTERNS
from ....units import quote
from ....workload.models.precision import Matrix

_MIXERS = ("self_attn", "mixer")
_FEED_FORWARDS = ("mlp", "feed_forward", "block_sparse_moe", "mixer")


def _under(parents: Iterable[str], *names: str) -> tuple[str, ...]:
    return tuple(f"{parent}.{name}" for parent in parents for name in names)


# One module stands for all that run as one product.
_IN_A_LAYER: dict[Matrix, tuple[str, ...]] = {
    "qkv": (*_under(_MIXERS, "q_proj"), "self_attn.qkv_proj"),
    "out": _under(_MIXERS, "o_proj"),
    "latent_down": ("self_attn.kv_a_proj_with_mqa",),
    "q_up": ("self_attn.q_b_proj", "self_attn.q_proj"),
    "kv_up": ("self_attn.kv_b_proj",),
    "index": ("self_attn.indexer.wq_b",),
    "scan_in": (
        *_under(("mixer", "mamba"), "in_proj"),
        *_under(["linear_attn"], "in_proj_qkvz", "in_proj_qkv"),
    ),
    "scan_out": _under(("mixer", "mamba", "linear_attn"), "out_proj"),
    "up": (*_under(_FEED_FORWARDS, "up_proj"), "mlp.gate_up_proj"),
    "down": _under(_FEED_FORWARDS, "down_proj"),
    "experts": (
        *_under(_FEED_FORWARDS, "experts.0.down_proj"),
        "block_sparse_moe.experts.0.w2",
        "mlp.switch_mlp.down_proj",
    ),
    "shared": _under(_FEED_FORWARDS, "shared_expert.down_proj", "shared_experts.down_proj"),
    "router": (),
}
# Where a dense feed-forward runs beside the experts, it is the mlp, and they are not in it.
_SIDE_BY_SIDE: dict[Matrix, tuple[str, ...]] = {
    "experts": ("experts.0.down_proj", "moe.experts.0.down_proj"),
    "shared": ("mlp.down_proj",),
}
_OUTSIDE: dict[Matrix, tuple[str, ...]] = {"embedding": ("embed_tokens",), "logits": ("lm_head",)}
_ROOTS = ("", "model.", "language_model.", "language_model.model.", "model.language_model.", "backbone.")
_ANY_ROOT = re.compile(r"^(?:(?:model|language_model|backbone)\.)+")
_MOST_REPEATS = 5


def module_names(matrix: Matrix, layer: int, side_by_side: bool) -> tuple[str, ...]:
    if matrix in _OUTSIDE:
        return _OUTSIDE[matrix]
    names = _SIDE_BY_SIDE.get(matrix) if side_by_side else None
    return _under([f"layers.{layer}"], *(names or _IN_A_LAYER[matrix]))


class Modules:
    """Those that patterns name: any run of a name's words, a name with wildcards, or "re:" and a regex."""

    def __init__(self, patterns: Iterable[object]) -> None:
        texts = {str(pattern) for pattern in patterns}
        regexes = {text for text in texts if text.startswith("re:")}
        names = {_ANY_ROOT.sub("", text) for text in texts - regexes}
        globs = {name for name in names if "*" in name}
        if len(regexes) + len(globs) > MAX_MODULE_PATTERNS:
            raise SandboxError(f"the quantisation has more than {MAX_MODULE_PATTERNS:,} patterns of modules")
        self._plain = names - globs
        self._regexes = [_regex(text.removeprefix("re:")) for text in regexes]
        wide = (fnmatch.translate(glob + ending) for glob in globs for ending in ("", ".*"))
        self._globs = re.compile("|".join(wide)) if globs else None

    def has_any(self, names: Iterable[str]) -> bool:
        return any(map(self._has, names))

    def _has(self, name: str) -> bool:
        words = name.split(".")
        runs = (
            ".".join(words[first:end])
            for first in range(len(words))
            for end in range(first + 1, len(words) + 1)
        )
        if self._plain and not self._plain.isdisjoint(runs):
            return True
        if self._globs and (self._globs.match(name) or self._globs.match(f"model.{name}")):
            return True
        return any(regex.match(root + name) for regex in self._regexes for root in _ROOTS)


def _regex(text: str) -> re.Pattern[str]:
    """Refuses one that could take very long to match."""
    if (
        len(text) > 1000
        or re.search(r"\)[*+{]", text)
        or len(re.findall(r"[*+{?]|\((?=[^)]*\|)", text)) > 2 * _MOST_REPEATS
        or len(re.findall(r"[*+{]", text)) > _MOST_REPEATS
    ):
        raise SandboxError(f"the pattern of modules {quote(text)} is too intricate")
    try:
        return re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise SandboxError(
            f"the pattern of modules {quote(text)} is not a regular expression ({error})"
        ) from None
