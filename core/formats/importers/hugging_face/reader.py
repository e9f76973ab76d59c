"""A Hugging Face model as a workload, from its config.json or from the Hub."""

import json
import re
from dataclasses import replace
from pathlib import Path

from ....dtypes import usual_spelling
from ....errors import SandboxError
from ....limits import MAX_CONFIG_BYTES
from ....units import quote
from ....workload.models.transformer import transformer_model
from ....workload.workload import Model, Workload
from ...text import read_text
from .config import Config, Json, config_of
from .quantization import quantization_of
from .shapes import shape_of

_CONFIG, _QUANT_CONFIG = "config.json", "hf_quant_config.json"
_IN_PIPELINE = "transformer/config.json"  # where a diffusers pipeline keeps its model's


def read_model_config(path: Path) -> Workload:
    if path.name.lower() == _QUANT_CONFIG:
        path = path.with_name(_CONFIG)
    if not path.exists() and (path.parent / _IN_PIPELINE).is_file():
        path = path.parent / _IN_PIPELINE
    in_checkpoint = path.name.lower() == _CONFIG
    beside = path.with_name(_QUANT_CONFIG)
    quantization = _json(beside, str(beside)) if in_checkpoint and beside.is_file() else {}
    name = (path.parent.name if in_checkpoint else "") or path.stem
    return _workload(_json(path, str(path)), quantization, name, str(path))


def download_config(repository: str) -> Workload:
    source = f"hf:{repository}"
    if not re.fullmatch(r"(?:\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", repository, re.ASCII):
        raise SandboxError(f"{quote(source)} is not a model's name; write hf:org/name")
    from .hub import fetch  # huggingface_hub is slow to import

    try:
        if not (path := fetch(repository, _CONFIG) or fetch(repository, _IN_PIPELINE)):
            raise SandboxError(f"the model has no {_CONFIG}")
    except SandboxError as error:
        raise SandboxError(f"{source}: {error}. A {_CONFIG} saved by hand opens as well.") from None
    warnings = []
    try:
        beside = fetch(repository, _QUANT_CONFIG)
    except SandboxError as error:
        beside = None
        warnings.append(f"{error}, so any quantisation that only it tells of is left out.")
    quantization = _json(beside, f"{source}/{_QUANT_CONFIG}") if beside else {}
    return _workload(_json(path, source), quantization, repository.rpartition("/")[2], source, *warnings)


def _json(path: Path, source: str) -> Json:
    text = read_text(path, MAX_CONFIG_BYTES)
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise SandboxError(f"{source}, line {error.lineno}: this is not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise SandboxError(f"{source} is nested too deeply, or has a number with too many digits") from None
    return data if isinstance(data, dict) else {}


def _workload(data: Json, quantization: Json, name: str, source: str, *warnings: str) -> Workload:
    try:
        config = config_of(data)
        model = _model(config, quantization)
    except SandboxError as error:
        raise SandboxError(f"{source}: {error}") from None
    model = replace(model, warnings=(*warnings, *config.warnings))
    return Workload(name, name, source, model, f"A {config.family} model, from its Hugging Face config.")


def _model(config: Config, beside: Json) -> Model:
    quantization = quantization_of(config, beside)
    shape = shape_of(config, quantization)
    defaults = dict(quantization.params)
    if (dtype := usual_spelling(config.data.get("dtype") or config.data.get("torch_dtype"))) in (
        "fp32",
        "fp16",
    ):
        defaults["dtype"] = dtype
    if checkpoint := quantization.checkpoint():
        shape = replace(shape, checkpoint=checkpoint)
        defaults |= {"weight_dtype": checkpoint.weight_dtype, "quantize": checkpoint.quantize}
    model = transformer_model(shape)
    return model.with_defaults({p.name: defaults[p.name] for p in model.parameters if p.name in defaults})
