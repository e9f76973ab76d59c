"""Hugging Face model configs, from a config.json or from the Hub. No weights and no code are fetched."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....errors import SandboxError
from ....limits import MAX_CONFIG_BYTES
from ....units import quote
from ....workload.transformer import transformer_model
from ....workload.workload import Workload
from ...text import read_text
from .families import FAMILIES, Config

_DTYPES = {"float32": "fp32", "float16": "fp16", "bfloat16": "bf16"}
# Language models that come wrapped with a vision tower, and the family of the text part.
_WRAPPERS = {"gemma3": "gemma3_text", "mistral3": "mistral"}


def read_model_config(path: Path) -> Workload:
    name = (path.parent.name if path.name.lower() == "config.json" else "") or path.stem
    return _workload(read_text(path, MAX_CONFIG_BYTES), name, str(path))


def download_config(repository: str) -> Workload:
    source = f"hf:{repository}"
    if not re.fullmatch(r"(?:\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", repository, re.ASCII):
        raise SandboxError(f"{quote(source)} is not a model's name; write hf:org/name")
    import huggingface_hub  # slow to import

    try:
        path = huggingface_hub.hf_hub_download(repository, "config.json")
    except Exception as error:  # the Hub's errors, its HTTP client's and the disk's have no common base
        reason = next(iter(str(error).strip().splitlines()), type(error).__name__)[:200]
        raise SandboxError(
            f"{source}: config.json could not be fetched ({reason}). Check the name and the network; "
            "a gated model needs `hf auth login`. A config.json saved by hand opens as well."
        ) from None
    return _workload(read_text(path, MAX_CONFIG_BYTES), repository.rpartition("/")[2], source)


def _workload(text: str, name: str, source: str) -> Workload:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise SandboxError(f"{source}, line {error.lineno}: this is not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise SandboxError(f"{source} is nested too deeply, or has a number with too many digits") from None
    try:
        config = _config(data)
        model = transformer_model(FAMILIES[config.family](config))
        model = model.with_defaults(_types(config))
    except SandboxError as error:
        raise SandboxError(f"{source}: {error}") from None
    model = replace(model, warnings=tuple(config.warnings))
    return Workload(name, name, source, model, f"A {config.family} model, from its Hugging Face config.")


def _config(data: Any) -> Config:
    family = data.get("model_type") if isinstance(data, dict) else None
    if not isinstance(family, str):
        raise SandboxError("there is no model_type, so this is not a Hugging Face model's config.json")
    if family in _WRAPPERS and isinstance(text := data.get("text_config"), dict):
        inner = text.get("model_type", _WRAPPERS[family])
        config = _config({**data, **text, "model_type": inner, "text_config": None, "architectures": None})
        config.warnings.append("Only the language model is simulated; the vision tower is left out.")
        return config
    if family not in FAMILIES:
        raise SandboxError(
            f"the architecture {quote(family)} is not understood. Export the model to ONNX, "
            f"or describe it in a workload file. These are understood: {', '.join(FAMILIES)}"
        )
    config = Config(data, family)
    if config.flag("add_cross_attention"):
        raise SandboxError(f"a {family} model with add_cross_attention is not understood; export it to ONNX")
    return config


def _types(config: Config) -> dict[str, str]:
    types = {}
    if dtype := _DTYPES.get(str(config.data.get("dtype") or config.data.get("torch_dtype"))):
        types["dtype"] = dtype
    quantization = config.data.get("quantization_config")
    if isinstance(quantization, dict):
        method, bits = str(quantization.get("quant_method")), quantization.get("bits")
        if "fp8" in method or "fp4" in method:
            types["weight_dtype"] = "fp8" if "fp8" in method else "fp4"
        elif bits == 4 or quantization.get("load_in_4bit") is True:
            types["weight_dtype"] = "int4"
        elif bits == 8 or quantization.get("load_in_8bit") is True:
            types["weight_dtype"] = "int8"
        else:
            config.warnings.append(f"The quantization {quote(method)} is not understood; set weight_dtype.")
    return types
