"""Which of a checkpoint's matrices are quantised, and how. Routers and norms never are."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ....dtypes import FORMATS, Format
from ....units import quote
from ....workload.models.layers import Layer, Part
from ....workload.models.precision import Checkpoint, Matrix, Scheme, Schemes
from . import schemes
from .config import Config, Json, listed, table
from .modules import Modules, module_names

_EXCLUSIONS = (
    "modules_to_not_convert",
    "ignored_layers",
    "ignore",
    "exclude_modules",
    "exclude",
    "llm_int8_skip_modules",
)
_ENDS: tuple[Matrix, ...] = ("embedding", "logits")
_UNIFORM: dict[str, Callable[[Json], Scheme]] = {
    **dict.fromkeys(("fp8", "fbgemm_fp8", "finegrained_fp8"), schemes.fp8),
    **dict.fromkeys(("awq", "gptq", "auto-round", "auto_round"), schemes.grouped),
    "mxfp8": lambda settings: Scheme(FORMATS["mxfp8"], FORMATS["mxfp8"]),
    "nvfp4": lambda settings: Scheme(schemes.NVFP4, schemes.NVFP4),
    "bitsandbytes": schemes.bitsandbytes,
    "quark": schemes.quark,
}


class Rule(NamedTuple):
    modules: Modules | None  # None: every matrix of a layer
    scheme: Scheme | None


@dataclass
class Quantization:
    """The first rule that names a matrix decides."""

    rules: list[Rule] = field(default_factory=list)
    side_by_side: bool = False
    params: dict[str, object] = field(default_factory=dict)  # that the checkpoint implies
    _uses: Counter[Scheme] = field(default_factory=Counter)

    def layer(self, parts: tuple[Part, ...], index: int) -> Layer:
        matrices = dict.fromkeys(matrix for part in parts for matrix in part.matrices) if self.rules else {}
        return Layer(parts, stored=self._stored(matrices, index))

    def checkpoint(self) -> Checkpoint | None:
        """Once the layers are made. It is named after its experts' scheme, or else its commonest."""
        if not self._uses:
            return None
        ((usual, _),) = self._uses.most_common(1)
        converts = any(scheme.activations for scheme in self._uses)
        return Checkpoint(_name(usual.weights), converts, self._stored(_ENDS, 0))

    def _stored(self, matrices: Iterable[Matrix], index: int) -> Schemes:
        found = []
        for matrix in matrices:
            names = module_names(matrix, index, self.side_by_side)
            general = bool(names) and matrix not in _ENDS
            rules = (
                rule for rule in self.rules if (rule.modules.has_any(names) if rule.modules else general)
            )
            if scheme := next(rules, Rule(None, None)).scheme:
                found.append((matrix, scheme))
                self._uses[scheme] += 100 if matrix == "experts" else 1
        return tuple(found)


def _name(form: Format) -> str:
    return next((name for name, known in FORMATS.items() if known == form), form.dtype)


def quantization_of(config: Config, beside: Json) -> Quantization:
    """`beside` is the hf_quant_config.json, if there is one."""
    data = config.data
    is_mlx = "bits" in table(data, "quantization")
    settings = table(data, "quantization") if is_mlx else table(data, "quantization_config")
    settings = settings or table(data, "compression_config")
    settings = {**settings, **table(settings, "quantization"), **(table(beside, "quantization") or beside)}
    if not settings:
        return Quantization()
    excluded = [name for key in _EXCLUSIONS for name in listed(key, settings.get(key))]
    excluded += [f"re:{key[2:]}" for key in table(settings, "dynamic") if key.startswith("-:")]
    rules = _mlx(settings) if is_mlx else _rules(settings, config)
    params: dict[str, object] = {}
    if cache := settings.get("kv_cache_quant_algo") or settings.get("kv_cache_scheme"):
        params["kv_dtype"] = _cache_type(cache)
    if table(settings, "sparsity_config").get("sparsity_structure") == "2:4":
        params["sparsity"] = "2:4"
    rules = [Rule(Modules(excluded), None), *rules] if rules and excluded else rules
    return Quantization(rules, config.flag("enable_moe_block"), params)


def _cache_type(cache: object) -> str:
    if isinstance(cache, dict):
        cache = ("fp" if cache.get("type") == "float" else "int") + str(cache.get("num_bits", 8))
    name = str(cache).lower()
    return (
        "nvfp4"
        if "fp4" in name
        else next((known for known in ("fp8", "int8", "int4") if known in name), "auto")
    )


def _rules(settings: Json, config: Config) -> list[Rule]:
    method = str(settings.get("quant_method") or "").lower()
    if layers := table(settings, "quantized_layers"):
        return _by_scheme((name, schemes.modelopt(table(layers, name))) for name in layers)
    if settings.get("quant_algo") and settings["quant_algo"] != "MIXED_PRECISION":
        return [Rule(None, schemes.modelopt(settings))]
    if groups := table(settings, "config_groups"):
        return _compressed([table(groups, name) for name in groups])
    if method == "mxfp4":  # it leaves all but the experts
        return [Rule(Modules(["experts"]) if config.optional("num_experts") else None, Scheme(schemes.MXFP4))]
    if settings.get("load_in_4bit") or settings.get("load_in_8bit"):
        method = "bitsandbytes"
    if method in _UNIFORM or settings.get("bits"):
        scheme = _UNIFORM.get(method, schemes.grouped)(settings)
        return [Rule(None, scheme), *[Rule(Modules(["lm_head"]), scheme)] * (settings.get("lm_head") is True)]
    if not any(settings.get(key) for key in ("kv_cache_quant_algo", "kv_cache_scheme", "sparsity_config")):
        config.warnings.append(f"The quantization {quote(method)} is not understood; set weight_dtype.")
    return []


def _compressed(groups: list[Json]) -> list[Rule]:
    """A group that names modules comes before one for every Linear."""
    named, general = [], []
    for group in groups:
        targets, scheme = listed("targets", group.get("targets")) or ["Linear"], schemes.compressed(group)
        named.append(Rule(Modules(targets), scheme))
        general += [Rule(None, scheme)] * ("Linear" in targets)
    return named + general


def _mlx(settings: Json) -> list[Rule]:
    """Any other key is a module's name, with its own settings or false. Embeddings are quantised too."""
    own = {name: value for name, value in settings.items() if isinstance(value, dict) or value is False}
    rules = _by_scheme((name, schemes.mlx(value) if value else None) for name, value in own.items())
    usual = schemes.mlx(settings)
    return [*rules, Rule(None, usual), Rule(Modules(["embed_tokens", "lm_head"]), usual)]


def _by_scheme(modules: Iterable[tuple[str, Scheme | None]]) -> list[Rule]:
    names = defaultdict(list)
    for name, scheme in modules:
        names[scheme].append(name)
    return [Rule(Modules(each), scheme) for scheme, each in names.items()]
