"""Workload files: TOML that gives a model's shape or lists its ops. The presets are such files."""

import re
from collections.abc import Callable
from pathlib import Path

from ...errors import SandboxError
from ...limits import MAX_NAME_LENGTH, MAX_NOTE_LENGTH, MAX_OPS, MAX_WORKLOAD_BYTES
from ...units import quote
from ...workload import kernels
from ...workload.builder import printable
from ...workload.collective import COLLECTIVE
from ...workload.models.dlrm import DlrmShape, dlrm_model
from ...workload.models.kernels import EXPERTS, LATENT_ATTENTION
from ...workload.models.resnet import ResNetShape, resnet_model
from ...workload.models.serving import serving_model
from ...workload.models.transformer import transformer_model
from ...workload.workload import Model, Workload
from ..importers.traces import read_trace
from ..text import TomlFile, read_text
from ..toml_keys import check_keys
from .op_list import read_op_list
from .shapes import read_shape, read_transformer

_KERNELS = {
    "gemm": kernels.GEMM,
    "conv": kernels.CONV,
    "elementwise": kernels.ELEMENTWISE,
    "attention": kernels.ATTENTION,
    "collective": COLLECTIVE,
    "latent-attention": LATENT_ATTENTION,
    "experts": EXPERTS,
    "embedding": kernels.embedding_model(read_trace),
}
_SHAPED: dict[str, Callable[[TomlFile], Model]] = {
    "transformer": lambda file: transformer_model(read_transformer(file)),
    "serving": lambda file: serving_model(read_transformer(file, family="decoder")),
    "resnet": lambda file: resnet_model(read_shape(file, ResNetShape)),
    "dlrm": lambda file: dlrm_model(read_shape(file, DlrmShape)),
}
_LAYER_KEYS = dict.fromkeys(("transformer", "serving"), ("layer", "encoder_layer"))
_COMMON_KEYS = ("format", "kind", "title", "group", "description", "reference", "params")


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
    description, group = _text(file, "description", MAX_NOTE_LENGTH), _text(file, "group", MAX_NAME_LENGTH)
    return Workload(name, title, source, model, description, group=group)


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
    check_keys(file, file.data, (*_COMMON_KEYS, "shape", *_LAYER_KEYS.get(kind, ())))
    model = _SHAPED[kind](file)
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
