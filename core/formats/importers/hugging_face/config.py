"""The keys of a config.json, read as its family reads them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ....errors import SandboxError
from ....limits import MAX_CONFIG_LAYERS
from ....units import quote
from ....workload.models.parts.feed_forward import Activation
from ....workload.parameters import Parameter, count
from .families import SPELLINGS, WRAPPERS, Traits, families

Json = Mapping[str, Any]

_ACTIVATIONS: dict[str, Activation] = {"silu": "silu", "swish": "silu", "xielu": "silu"}
_ACTIVATIONS |= {"relu": "relu", "relu2": "relu2", "tanh": "tanh", "sigmoid": "sigmoid"}
# A wrapper may state these for its language model.
_INHERITED = ("tie_word_embeddings", "dtype", "torch_dtype", "quantization_config", "quantization")


def whole_number(name: str, value: object, least: int = 1) -> int:
    return int(count(name, "", "", 1, least=least).parse(value))


def table(data: Json, key: str) -> Json:
    value = data.get(key) or {}
    if not isinstance(value, dict):
        raise SandboxError(f"{key} must be an object in braces, not {quote(value)}")
    return value


def listed(name: str, value: object) -> list[Any]:
    if not isinstance(value or [], list):
        raise SandboxError(f"{name} must be a list, not {quote(value)}")
    return value if isinstance(value, list) else []


@dataclass(frozen=True)
class Config:
    """An absent key has its family's default. A null one, or one that the family does not read, is 0."""

    data: Json
    family: str
    warnings: list[str] = field(default_factory=list)

    @property
    def traits(self) -> Traits:
        return families()[self.family].traits

    def reads(self, key: str) -> bool:
        return key in families()[self.family].defaults

    def states(self, key: str) -> bool:
        return self.data.get(key) is not None

    def value(self, key: str) -> Any:
        if not self.reads(key):
            return None
        given = [self.data[name] for name in (key, *SPELLINGS.get(key, ())) if name in self.data]
        if not given:
            return families()[self.family].defaults[key] or None
        return next((value for value in given if value not in (None, "auto")), None)

    def size(self, key: str) -> int:
        if (value := self.value(key)) is None:
            raise SandboxError(f"a {self.family} config needs {key}")
        return whole_number(key, value)

    def optional(self, key: str) -> int:
        return whole_number(key, value, 0) if (value := self.value(key)) else 0

    def flag(self, key: str) -> bool:
        value = self.value(key)
        return value is not None and bool(Parameter(key, "", "", "bool", False).parse(value))

    def items(self, key: str) -> list[Any]:
        return listed(key, self.value(key))

    def layers(self, key: str = "num_hidden_layers") -> range:
        if (layers := self.size(key)) > MAX_CONFIG_LAYERS:
            raise SandboxError(f"{key} must be at most {MAX_CONFIG_LAYERS:,}, not {layers:,}")
        return range(layers)

    def activation(self, key: str = "hidden_act") -> Activation:
        name = str(self.value(key) or families()[self.family].defaults[key]).removeprefix("gated-")
        if name.startswith(("gelu", "quick_gelu")):
            return "gelu"
        if name not in _ACTIVATIONS:
            raise SandboxError(f"{key} must be one of gelu, {', '.join(_ACTIVATIONS)}, not {quote(name)}")
        return _ACTIVATIONS[name]

    def with_keys(self, keys: Json) -> "Config":
        return replace(self, data={**self.data, **keys}) if keys else self

    @property
    def architecture(self) -> str:
        return str(next(iter(listed("architectures", self.data.get("architectures"))), ""))

    def expect_head(self, instead: str, *endings: str) -> None:
        if self.architecture and not self.architecture.endswith(endings):
            self.warnings.append(f"The last layer of {quote(self.architecture)} is not modelled; {instead}.")


def config_of(data: Json) -> Config:
    family = data.get("model_type", data.get("_class_name"))
    if not isinstance(family, str):
        raise SandboxError("there is no model_type, so this is not a Hugging Face model's config.json")
    if family not in WRAPPERS:
        return _known(data, family)
    text = table(data, "text_config") or table(data, "llm_config")
    inherited = {key: data[key] for key in _INHERITED if data.get(key) is not None}
    # Older configs have the language model's keys at the top, and some wrappers alone say that it is tied.
    keys = inherited | {
        key: value for key, value in text.items() if value is not None or key not in inherited
    }
    keys = (keys if text else dict(data)) | {"architectures": None}
    if data.get("tie_word_embeddings") is True:
        keys["tie_word_embeddings"] = True
    inner = str(text.get("model_type") or WRAPPERS[family])
    config = _known(keys, WRAPPERS.get(inner, inner))
    config.warnings.append(
        "Only the language model is simulated; the vision tower, or any other, is left out."
    )
    return config


def _known(data: Json, family: str) -> Config:
    if family not in families():
        raise SandboxError(
            f"the architecture {quote(family)} is not understood. Describe its layers in a workload file, "
            "or save the model with torch.export and open the .pt2 file"
        )
    if data.get("add_cross_attention"):
        raise SandboxError(f"a {family} model with add_cross_attention is not understood; use torch.export")
    return Config(data, family)
