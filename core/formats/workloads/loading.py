"""Finds a workload by name or path, and picks the reader for it."""

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path

from ...chip.settings import suggest
from ...errors import SandboxError
from ...limits import MAX_WORKLOAD_BYTES
from ...units import quote
from ...workload.workload import Progress, Workload
from ..folders import shipped_folder
from ..importers.hugging_face.reader import download_config, read_model_config
from ..importers.stablehlo.reader import read_stablehlo
from ..importers.topology import read_topology
from ..importers.torch.reader import read_torch_export
from ..inputs import open_input
from ..software import software_of
from ..text import read_text
from .reader import read_workload_file

_PRESETS = shipped_folder() / "workloads"
_READING = 0.3  # the share of progress that reading takes; building takes the rest
_WORKLOAD_KEY = re.compile(
    r"^[ \t]*(?:\[+ *(?:shape|params|op|block|layer) *\]|(?:kind|op|shape) *=)", re.MULTILINE
)
_MLIR = re.compile(rb"func\.func|^#loc|^module @", re.MULTILINE)
_PART = re.compile(r"^[ \t]*(?:\[\[ *(?:core|shared) *\]\]|(?:core|shared) *=)", re.MULTILINE)


def _read_onnx(path: Path, progress: Progress) -> Workload:
    from ..importers.onnx.reader import read_onnx  # onnx is slow to import

    return read_onnx(path, progress)


def _read_text(path: Path, progress: Progress) -> Workload:
    with open_input(path) as file:
        head = file.read(2**16).replace(b"\0", b"")  # zeros, if it is UTF-16
    return (read_stablehlo if _MLIR.search(head) else read_topology)(path, progress)


_IMPORTERS: dict[str, Callable[[Path, Progress], Workload]] = {
    ".json": lambda path, progress: read_model_config(path),
    ".onnx": _read_onnx,
    ".pt2": read_torch_export,
    **dict.fromkeys((".mlir", ".stablehlo", ".mlirbc"), read_stablehlo),
    **dict.fromkeys((".csv", ".tsv"), read_topology),
    ".txt": _read_text,
}
_NOT_WORKLOADS = {
    ".cfg": "a SCALE-Sim config opens as a chip",
    ".hlo": "save StableHLO instead, from jax.jit(f).lower(*inputs).as_text(), as a .mlir file",
    ".npy": "give it to the embedding workload as its trace parameter",
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "save the sheet as CSV"),
    **dict.fromkeys(
        (".safetensors", ".bin", ".pt", ".pth", ".gguf"),
        "open the model's config.json, or export it with torch.export",
    ),
}


@functools.cache
def _preset_names() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in _PRESETS.glob("*.toml")))


@functools.cache
def _preset(name: str) -> Workload:
    return read_workload_file(_PRESETS / f"{name}.toml", name)


def workload_presets() -> dict[str, Workload]:
    """The built-in workloads by name, with their default parameters."""
    return {name: _preset(name) for name in _preset_names()}


def is_workload_file(path: str | os.PathLike[str]) -> bool:
    """Whether `load_workload`, rather than `load_chip`, is the one to open `path`."""
    path = Path(path)
    if path.suffix.lower() != ".toml":
        return path.suffix.lower() in _IMPORTERS or os.path.isdir(path)
    try:
        return bool(_WORKLOAD_KEY.search(text := read_text(path, MAX_WORKLOAD_BYTES))) and not _PART.search(
            text
        )
    except SandboxError:
        return False


def load_workload(
    name_or_path: str | os.PathLike[str], /, *, progress: Progress | None = None, **params: object
) -> Workload:
    """A preset, a file, a Hugging Face folder or "hf:org/name", with `params` set.

    While a large file is read, `progress` is called with the fraction done; it may raise `Cancelled`.
    """
    if progress is not None and not callable(progress):
        raise SandboxError("there is no parameter 'progress'")
    report = progress or (lambda fraction: None)
    workload = _open(name_or_path, lambda fraction: report(_READING * fraction)).with_params(**params)
    # Building now means that parameters which do not fit together are refused here.
    workload.graph(progress=lambda fraction: report(_READING + (1 - _READING) * fraction))
    software_of(workload)
    report(1.0)
    return workload


def _open(name_or_path: str | os.PathLike[str], progress: Progress) -> Workload:
    if not isinstance(name_or_path, str | os.PathLike):
        raise SandboxError(f"a workload is a preset's name or a path, not {quote(name_or_path)}")
    text = os.fspath(name_or_path)
    name = text.strip().lower()
    if isinstance(name_or_path, str) and name in _preset_names():
        return _preset(name)
    if name.startswith("hf:"):
        return download_config(text.strip()[3:])
    path = Path(os.path.abspath(os.path.expanduser(text)))
    if not name or (not os.path.exists(path) and not path.suffix[1:].isalpha()):
        hint = (
            "a Hugging Face model is written hf:org/name" if "/" in name else suggest(name, _preset_names())
        )
        raise SandboxError(f"{quote(text)} is neither a workload preset nor a file; {hint}")
    if os.path.isdir(path):
        path /= "config.json"
    if importer := _IMPORTERS.get(path.suffix.lower()):
        return importer(path, progress)
    if advice := _NOT_WORKLOADS.get(path.suffix.lower()):
        raise SandboxError(f"{path} is not a workload: {advice}")
    return read_workload_file(path, str(path))
