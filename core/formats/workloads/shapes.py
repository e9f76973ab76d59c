"""The [shape] of a workload file, and a transformer's [[layer]] tables."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from ...errors import SandboxError
from ...limits import MAX_SHAPE_LIST
from ...workload.models.layers import Layer, Part, require
from ...workload.models.parts.attention import CrossAttention, SelfAttention
from ...workload.models.parts.feed_forward import Dense, Experts
from ...workload.models.parts.latent import LatentAttention
from ...workload.models.parts.recurrent import LinearAttention, Mamba, Mamba2
from ...workload.models.shape import TransformerShape
from ...workload.parameters import Parameter, choice, count
from ..text import KeyPath, TomlFile
from ..toml_keys import check_keys

Shape = TypeVar("Shape")
Keys = dict[str, Any]

_MIXERS: dict[str, type[Part]] = {
    "attention": SelfAttention,
    "latent": LatentAttention,
    "linear": LinearAttention,
    "mamba": Mamba,
    "mamba2": Mamba2,
}
_FEED_FORWARDS: dict[str, type[Part]] = {"dense": Dense, "experts": Experts}


@dataclasses.dataclass(frozen=True, slots=True)
class _Sizes(Parameter):
    def parse(self, value: object) -> Any:
        if not isinstance(value, list) or not 1 <= len(value) <= MAX_SHAPE_LIST:
            raise SandboxError(f"{self.name} must be a list of 1 to {MAX_SHAPE_LIST} numbers, such as [3, 4]")
        return tuple(Parameter.parse(self, item) for item in value)


@functools.cache
def _keys_of(shape_class: type) -> dict[str, Parameter]:
    """How each field that a file can give is read."""
    hints, keys = get_type_hints(shape_class), {}
    for field in dataclasses.fields(shape_class):
        name, hint = field.name, hints[field.name]
        if hint is bool:
            keys[name] = Parameter(name, "", "", "bool", False)
        elif get_origin(hint) is Literal:
            keys[name] = choice(name, "", "", *get_args(hint))
        elif hint in (int, tuple[int, ...]):
            kind = Parameter if hint is int else _Sizes
            keys[name] = kind(name, "", "", "int", 0, minimum=0 if field.default == 0 else 1)
    return keys


@functools.cache
def _layer_keys() -> dict[str, Parameter]:
    own = (
        choice("mixer", "", "", *_MIXERS, "none"),
        choice("feed_forward", "", "", *_FEED_FORWARDS, "none"),
        Parameter("cross_attention", "", "", "bool", False),
        # A part needs these, but 0 says that there is no such part, or asks for the usual size.
        *(count(name, "", "", 0, least=0) for name in ("experts", "experts_per_token", "expert_ffn")),
        *(count(name, "", "", 0, least=0) for name in ("kv_rank", "head_dim")),
    )
    parts = (*_MIXERS.values(), *_FEED_FORWARDS.values())
    return {name: key for part in parts for name, key in _keys_of(part).items()} | {p.name: p for p in own}


def _values(
    file: TomlFile, table: Mapping[str, Any], known: Mapping[str, Parameter], *where: str | int
) -> Keys:
    check_keys(file, table, known, *where)
    values = {}
    for name, value in table.items():
        try:
            values[name] = known[name].parse(value)
        except SandboxError as error:
            raise file.error(error, *where, name) from None
    return values


def _made(shape_class: type[Shape], keys: Keys, place: str) -> Shape:
    """An instance from those of `keys` that it has."""
    fields = dataclasses.fields(shape_class)  # type: ignore[arg-type]
    for field in fields:
        require(
            field.default is not dataclasses.MISSING or keys.get(field.name), f"{place} needs {field.name}"
        )
    return shape_class(**{field.name: keys[field.name] for field in fields if field.name in keys})


def read_shape(file: TomlFile, shape_class: type[Shape]) -> Shape:
    kind: type = shape_class
    keys = _values(file, file.table("shape"), _keys_of(kind), "shape")
    try:
        return _made(shape_class, keys, "[shape]")
    except SandboxError as error:
        raise file.error(error, "shape") from None


def read_transformer(file: TomlFile, family: str = "") -> TransformerShape:
    """[shape] gives the keys of every layer, and a [[layer]] table those in which some layers differ."""
    counts = {
        name: count(name, "", "", 0, least=0)
        for name in ("encoder_layers", "dense_layers", "windowed_layers")
    }
    known = _layer_keys() | _keys_of(TransformerShape) | counts | {"layers": count("layers", "", "", 1)}
    keys = _values(file, file.table("shape"), known, "shape")
    if family and keys.get("family", family) != family:
        raise file.error(f"this kind of workload needs family = {family!r}", "shape", "family")
    crosses = keys.get("family") in ("encoder_decoder", "speech")
    layers = _listed(file, "layer", {"cross_attention": crosses} | keys)
    encoder_layers = _listed(file, "encoder_layer", keys | {"cross_attention": False})
    try:
        require(
            crosses or not encoder_layers, "[[encoder_layer]] needs family = 'encoder_decoder' or 'speech'"
        )
        layers = layers or _counted({"cross_attention": crosses} | keys, keys.get("layers", 0))
        if crosses and not encoder_layers:
            number = keys.get("encoder_layers") or sum(layer.repeat for layer in layers)
            encoder_layers = _counted(keys | {"cross_attention": False}, number)
        shape = _made(
            TransformerShape, keys | {"layers": layers, "encoder_layers": encoder_layers}, "[shape]"
        )
    except SandboxError as error:
        raise file.error(error, "shape") from None
    _refuse_unused(file, keys, layers + encoder_layers, "shape")
    return shape


def _refuse_unused(file: TomlFile, keys: Keys, layers: Iterable[Layer], *where: str | int) -> None:
    """A size of a mixer that is not there is a mistake. Attention's and dense's keys may lie idle."""
    kinds = {type(part) for layer in layers for part in layer.parts}
    kinds |= {Experts} if keys.get("dense_layers") and keys.get("experts") else set()
    idle = set(_keys_of(SelfAttention)) - {"chunk"} | {*_keys_of(Dense), "expert_ffn", "shared_ffn"}
    used = {key for kind in kinds for key in _keys_of(kind)} | (idle if where == ("shape",) else {"ffn"})
    parts = (*_MIXERS.values(), *_FEED_FORWARDS.values())
    for key in (key for kind in parts for key in _keys_of(kind) if keys.get(key) and key not in used):
        raise file.error(f"{key} means nothing to the mixers and feed-forwards here", *where, key)


def _listed(file: TomlFile, name: str, common: Keys) -> tuple[Layer, ...]:
    layers, known = [], _layer_keys() | {"repeat": count("repeat", "", "", 1)}
    for index, table in enumerate(file.tables(name)):
        where: KeyPath = (name, index)
        own = _values(file, table, known, *where)
        try:
            layer = _layer(common | own, "this layer")
        except SandboxError as error:
            raise file.error(error, *where) from None
        _refuse_unused(file, own, [layer], *where)
        layers.append(layer)
    total = sum(layer.repeat for layer in layers)
    if total and common.get(f"{name}s", total) != total:
        raise file.error(f"{name}s must be left out, or be the {total} of [[{name}]]", "shape", f"{name}s")
    for key in ("dense_layers", "windowed_layers"):
        if total and common.get(key):
            raise file.error(
                f"with [[{name}]] tables, they give the kinds of layer in place of {key}", "shape", key
            )
    return tuple(layers)


def _counted(keys: Keys, layers: int) -> tuple[Layer, ...]:
    """Layers that are alike, but that the first may lack experts, and only the first have a window."""
    require(layers, "[shape] needs layers, or [[layer]] tables")
    window = keys.get("window", 0)
    for name in ("windowed_layers", "dense_layers"):
        require(keys.get(name, 0) <= keys.get("layers", layers), f"{name} must be at most layers")
    require(window or not keys.get("windowed_layers"), "windowed_layers needs a window")
    dense, windowed = (
        min(keys.get("dense_layers", 0), layers),
        min(keys.get("windowed_layers") or layers, layers),
    )
    kinds = []
    for first, end in pairwise(sorted({0, dense, windowed, layers})):
        own = {"repeat": end - first, "window": window * (first < windowed)}
        kinds.append(_layer(keys | own | ({"feed_forward": "dense"} if first < dense else {}), "[shape]"))
    return tuple(kinds)


def _layer(keys: Keys, place: str) -> Layer:
    require(keys.get("width"), "[shape] needs width")
    width, heads = keys["width"], keys.get("heads")
    mixer = keys.get("mixer", "latent" if keys.get("kv_rank") else "attention")
    feed_forward = keys.get("feed_forward", "experts" if keys.get("experts") else "dense")
    keys = {"inner": 2 * width} | keys | {"expert_ffn": keys.get("expert_ffn") or keys.get("ffn")}
    if heads and not keys.get("head_dim"):
        require(width % heads == 0, f"heads ({heads}) must divide width ({width}), or give head_dim")
        keys["head_dim"] = width // heads
    kinds = (
        _MIXERS.get(mixer),
        CrossAttention if keys["cross_attention"] else None,
        _FEED_FORWARDS.get(feed_forward),
    )
    require(any(kinds), "a layer needs a mixer or a feed-forward")
    return Layer(tuple(_made(kind, keys, place) for kind in kinds if kind), keys.get("repeat", 1))
