"""Takes the graph out of a .pt2 archive, which is a zip whose graph is JSON. Its pickles are never opened."""

import io
import itertools
import json
import math
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ....errors import SandboxError
from ....limits import MAX_FORMULA_LENGTH, MAX_OPS, MAX_RANK, MAX_TORCH_GRAPH_BYTES
from ...inputs import open_input
from ..graphs.program import MISFITS, element, may_be_mask

_MOST_READ_AT_ONCE = 16 * 2**20  # bounds the zip's directory, which is read in one piece
_MOST_COMPRESSION = 200
_MOST_BRACKETS, _MOST_COMMAS = 50 * MAX_OPS, 120 * MAX_OPS
_MOST_OBJECTS = 10 * MAX_OPS  # that stay dictionaries once parsed
_MASK_BYTES = 32 * 2**20
_GRAPH = re.compile(r"(?:.*/)?(?:models/[^/]+|serialized_exported_program)\.json")
_TYPES = {
    1: "uint8", 2: "int8", 3: "int16", 4: "int32", 5: "int64", 6: "float16", 7: "float32", 8: "float64",
    12: "bool", 13: "bfloat16", 28: "uint16", 34: "uint32", 35: "uint64",
    **dict.fromkeys(range(29, 34), "float8"),
}  # fmt: skip
# Sizes are written as sympy prints its trees. These turn them into formulas.
_OPERATORS = {
    "Add": "+",
    "Mul": "*",
    "FloorDiv": "//",
    "CleanDiv": "//",
    "IntTrueDiv": "/",
    "FloatTrueDiv": "/",
}
_OPERATORS |= {"Rational": "/"}
_FUNCTIONS = {"Max": "max", "Min": "min", "Mod": "mod", "PythonMod": "mod", "ToFloat": "", "Identity": ""}
_FUNCTIONS |= {"Integer": "", "FloorToInt": "floor", "TruncToInt": "floor", "floor": "floor"}
_FUNCTIONS |= {"CeilToInt": "ceil", "ceiling": "ceil"}


class Size(NamedTuple):
    formula: str
    example: int | None  # its value in the export, unless it depends on the data


class Meta(NamedTuple):
    type_name: str
    sizes: tuple[int | Size, ...]
    offset: object


class Ref(NamedTuple):
    """Names a tensor or a symbolic number."""

    name: str


class Node(NamedTuple):
    target: str
    module: str
    inputs: list[tuple[str, Any]]
    outputs: list[Any]


class Archive(NamedTuple):
    program: dict[str, Any]
    places: dict[str, object]  # where each weight is stored, by its name; tied weights share a place
    masks: dict[str, np.ndarray]


class _Bounded(io.BufferedReader):
    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > _MOST_READ_AT_ONCE:
            raise SandboxError("it holds more files than a model has weights")
        return super().read(size)


def read_archive(path: Path) -> Archive:
    with open_input(path) as file:
        try:
            return _read(file)
        except SandboxError as error:
            raise SandboxError(f"{path}: {error}") from None
        except RecursionError:
            raise SandboxError(f"{path}: its graph is nested too deeply") from None
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, *MISFITS):
            raise SandboxError(f"{path} is not an archive from torch.export.save, or is damaged") from None


def _read(file: BinaryIO) -> Archive:
    if file.read(23) == b"version https://git-lfs":
        raise SandboxError("this is a Git LFS pointer; fetch the model with `git lfs pull`")
    with _Bounded(io.FileIO(file.fileno(), closefd=False)) as bounded, zipfile.ZipFile(bounded) as archive:
        graphs = sorted(
            (n for n in archive.namelist() if _GRAPH.fullmatch(n)), key=lambda n: "/model.json" not in n
        )
        if not graphs:
            raise SandboxError(
                "it holds no exported graph; write one with "
                "torch.export.save(torch.export.export(model, inputs), path)"
            )
        if len(graphs) > 1 and "/model.json" not in graphs[0]:
            raise SandboxError(f"it holds {len(graphs)} programs; save the one to simulate on its own")
        program = _json(archive, graphs[0])
        if not isinstance(program["graph_module"]["graph"]["nodes"], list):
            raise TypeError
        return Archive(program, *_stored(archive, graphs[0]))


def _member(archive: zipfile.ZipFile, name: str, most_bytes: int) -> bytearray:
    info = archive.getinfo(name)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or info.flag_bits & 1:
        raise SandboxError("it is encrypted, or compressed in a way that torch does not write")
    is_bomb = info.file_size > max(_MOST_READ_AT_ONCE, _MOST_COMPRESSION * info.compress_size)
    if info.file_size > most_bytes or is_bomb:
        raise SandboxError(
            f"its graph unpacks to more than the limit of {most_bytes >> 20} MiB, "
            f"or of {_MOST_COMPRESSION} times its size"
        )
    data = bytearray()
    with archive.open(info) as member:  # which gives no more than the declared size
        while piece := member.read(2**20):
            data += piece
    return data


def _json(archive: zipfile.ZipFile, name: str) -> Any:
    data = _member(archive, name, MAX_TORCH_GRAPH_BYTES)
    too_large = SandboxError(f"its graph is larger than the limit of {MAX_OPS:,} ops allows")
    crowded = data.count(b"{") + data.count(b"[") > _MOST_BRACKETS or data.count(b",") > _MOST_COMMAS
    if crowded or data.count(b'"target"') > MAX_OPS:
        raise too_large
    text = data.decode()
    del data
    kept = itertools.count()

    def compact(item: dict[str, Any]) -> Any:
        result = _compact(item)
        if result is item and next(kept) > _MOST_OBJECTS:
            raise too_large
        return result

    return json.loads(text, object_hook=compact)


def _compact(item: dict[str, Any]) -> Any:
    """Called for each object as it is parsed, so that stack traces and wrappers are never all in memory."""
    if len(item) == 1:
        ((key, value),) = item.items()
        if key in ("name", "as_name"):
            return Ref(str(value))
        if key.startswith("as_"):
            return None if key == "as_none" else float(value) if key == "as_float" else value
    elif "target" in item and "outputs" in item:
        stack = (item.get("metadata") or {}).get("nn_module_stack", "")
        module = [*stack.rpartition(";")[2].split(","), ""][1]
        return Node(str(item["target"]), module, item["inputs"], item["outputs"])
    elif "arg" in item and "name" in item:
        return item["name"], item["arg"]
    elif "sizes" in item and "dtype" in item:
        return Meta(_TYPES.get(item["dtype"], "float64"), tuple(item["sizes"]), item.get("storage_offset"))
    elif "expr_str" in item:
        example = item.get("hint")
        return Size(_formula(item["expr_str"]), example if type(example) is int else None)
    return item or None


def _formula(tree: str) -> str:
    """`Mul(Integer(2), Symbol('s0', integer=True))` is `((2)*s0)`. Older archives hold plain formulas."""
    text = re.sub(r"Symbol\('(\w+)'[^()]*\)", r"\1", tree[: 20 * MAX_FORMULA_LENGTH])
    text = re.sub(r"Float\('([\d.e+-]+)'[^()]*\)", r"\1", text)
    text = re.sub(r"Integer\((\d+)\)", r"\1", text)
    text = re.sub(r"Pow\((\w+), ([234])\)", lambda power: f"({'*'.join([power[1]] * int(power[2]))})", text)
    pieces, separators = [], []
    for token in re.findall(r"\w*\(|[^\s]", text):
        if token.endswith("("):
            separators.append(_OPERATORS.get(token[:-1], ","))
            token = "(" if token[:-1] in _OPERATORS else f"{_FUNCTIONS.get(token[:-1], token[:-1])}("
        elif token == "," and separators:
            token = separators[-1]
        elif token == ")":
            del separators[-1:]
        pieces.append(token)
    return "".join(pieces)


def _stored(archive: zipfile.ZipFile, graph: str) -> tuple[dict[str, object], dict[str, np.ndarray]]:
    """Where the weights lie, and the raw data of buffers that may be masks."""
    root, _, model = graph.removesuffix(".json").rpartition("models/")
    names, places, masks, room = set(archive.namelist()), dict[str, object](), {}, _MASK_BYTES
    for kind in ("weights", "constants"):
        folder = f"{root}data/{kind}/"
        if (config := f"{folder}{model}_{kind}_config.json") not in names:
            continue
        for name, entry in (_json(archive, config)["config"] or {}).items():
            meta, member = entry["tensor_meta"], f"{folder}{entry['path_name']}"
            size_bytes = archive.getinfo(member).file_size if member in names else 0
            if (
                not isinstance(meta, Meta)
                or not size_bytes
                or entry["use_pickle"]
                or len(meta.sizes) > MAX_RANK
            ):
                continue
            places[name] = (member, meta)
            shape, of = [size for size in meta.sizes if isinstance(size, int)], element(meta.type_name)
            wanted = not entry["is_param"] and (may_be_mask(shape, of, True) or math.prod(shape) == 1)
            if (
                wanted
                and meta.type_name != "float8"
                and size_bytes * 8 == math.prod(shape) * of.bits <= room * 8
            ):
                room -= size_bytes
                masks[name] = _array(_member(archive, member, _MASK_BYTES), meta.type_name).reshape(shape)
    return places, masks


def _array(data: bytearray, type_name: str) -> np.ndarray:
    if type_name == "bfloat16":  # the upper half of a float32
        return (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
    return np.frombuffer(data, type_name)
