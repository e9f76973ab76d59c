"""Workload files: TOML that gives a model's shape or lists its ops. The presets are such files."""

import dataclasses
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from ...errors import SandboxError
from ...limits import MAX_NAME_LENGTH, MAX_NOTE_LENGTH, MAX_OPS, MAX_SHAPE_LIST, MAX_WORKLOAD_BYTES
from ...units import quote
from ...workload import kernels
from ...workload.builder import printable
from ...workload.collective import COLLECTIVE
from ...workload.dlrm import DlrmShape, dlrm_model
from ...workload.parameters import Parameter
from ...workload.resnet import ResNetShape, resnet_model
from ...workload.serving import serving_model
from ...workload.transformer import transformer_model
from ...workload.transformer_shape import TransformerShape
from ...workload.workload import Model, Workload
from ..importers.traces import read_trace
from ..text import TomlFile, read_text
from ..toml_keys import check_keys
from .op_list import read_op_list

_KERNELS = {
    "gemm": kernels.GEMM,
    "conv": kernels.CONV,
    "elementwise": kernels.ELEMENTWISE,
    "attention": kernels.ATTENTION,
    "collective": COLLECTIVE,
    "embedding": kernels.embedding_model(read_trace),
}
_SHAPED: dict[str, tuple[type, Callable[[Any], Model]]] = {
    "transformer": (TransformerShape, transformer_model),
    "serving": (TransformerShape, serving_model),
    "resnet": (ResNetShape, resnet_model),
    "dlrm": (DlrmShape, dlrm_model),
}
_COMMON_KEYS = ("format", "kind", "title", "description", "reference", "params")


def read_workload_file(path: Path, source: str) -> Workload:
    text = read_text(path, MAX_WORKLOAD_BYTES)
    if len(re.findall(r"kind *=", text)) > MAX_OPS + 1:  # parsing so many would itself take seconds
        raise SandboxError(f"{path} has more ops than the limit of {MAX_OPS:,}")
    file, name = TomlFile(text, str(path)), path.stem
    file.check_format()
    if file.data.keys() & {"core", "shared"}:
        raise file.error("this is a chip design, not a workload")
    model = _model(file)
    title = _text(file, "title", MAX_NAME_LENGTH) or name
    _text(file, "reference", MAX_NOTE_LENGTH)
    return Workload(name, title, source, model, _text(file, "description", MAX_NOTE_LENGTH))


def _text(file: TomlFile, key: str, limit: int) -> str:
    text = file.data.get(key, "")
    if not isinstance(text, str) or len(text) > limit:
        raise file.error(f"{key} must be text in quotes, of at most {limit} characters", key)
    return printable(" ".join(text.split()))


def _model(file: TomlFile) -> Model:
    kind = file.data.get("kind", "ops" if file.data.keys() & {"op", "block"} else "transformer")
    kind = kind.strip().lower() if isinstance(kind, str) else kind
    kinds = ["ops", *_SHAPED, *_KERNELS]
    if kind not in kinds:
        raise file.error(f"kind must be one of {', '.join(kinds)}, not {quote(kind)}", "kind")
    if kind == "ops":
        check_keys(file, file.data, (*_COMMON_KEYS, "op", "block"))
        return _with_defaults(file, read_op_list(file))
    if kind in _KERNELS:
        check_keys(file, file.data, _COMMON_KEYS)
        return _with_defaults(file, _KERNELS[kind])
    check_keys(file, file.data, (*_COMMON_KEYS, "shape"))
    shape_class, make_model = _SHAPED[kind]
    fields = _shape_fields(file, shape_class)
    try:
        model = make_model(shape_class(**fields))
    except SandboxError as error:
        raise file.error(error, "shape") from None
    return _with_defaults(file, model)


def _with_defaults(file: TomlFile, model: Model) -> Model:
    defaults = file.table("params")
    for name, value in defaults.items():
        try:
            model.parse({name: value})
        except SandboxError as error:
            raise file.error(error, "params", name) from None
    for parameter in model.parameters:
        if parameter.kind == "path" and defaults.get(parameter.name):
            message = f"a workload file cannot name another file; set {parameter.name} when you run it"
            raise file.error(message, "params", parameter.name)
    return model.with_defaults(defaults)


_type_hints = functools.cache(get_type_hints)


def _shape_fields(file: TomlFile, shape_class: type) -> dict[str, Any]:
    table, hints = file.table("shape"), _type_hints(shape_class)
    check_keys(file, table, hints, "shape")
    values = {}
    for field in dataclasses.fields(shape_class):
        if field.name in table:
            try:
                values[field.name] = _shape_value(field, hints[field.name], table[field.name])
            except SandboxError as error:
                raise file.error(error, "shape", field.name) from None
        elif field.default is dataclasses.MISSING:
            raise file.error(f"[shape] needs {field.name}", "shape")
    return values


def _shape_value(field: dataclasses.Field[Any], hint: Any, value: object) -> object:
    parameter = Parameter(field.name, "", "", "int", 0, minimum=0 if field.default == 0 else 1)
    if hint is bool:
        return dataclasses.replace(parameter, kind="bool").parse(value)
    if get_origin(hint) is Literal:
        return dataclasses.replace(parameter, kind="choice", choices=get_args(hint)).parse(value)
    if get_origin(hint) is tuple:
        if not isinstance(value, list) or not 1 <= len(value) <= MAX_SHAPE_LIST:
            raise SandboxError(
                f"{field.name} must be a list of 1 to {MAX_SHAPE_LIST} numbers, such as [3, 4]"
            )
        return tuple(parameter.parse(item) for item in value)
    return parameter.parse(value)
