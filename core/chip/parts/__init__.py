"""The kinds of part. To add one, write its module and list it in `KINDS`."""

import re
from typing import Any

from ...errors import SandboxError
from ...units import quote
from ..settings import SettingError, suggest
from .cache import Cache
from .copy_engine import CopyEngine
from .dram import DRAM_TECHNOLOGIES, Dram
from .link import Link
from .matrix_unit import MatrixUnit
from .network import Network
from .part import Part, Site, Zone, parse_part_name
from .register_file import RegisterFile
from .scratchpad import Scratchpad
from .sparse_core import SparseCore
from .tensor_memory import TensorMemory
from .vector_unit import VectorUnit

__all__ = [
    "DRAM_TECHNOLOGIES", "KINDS", "Cache", "CopyEngine", "Dram", "Link", "MatrixUnit", "Network",
    "Part", "RegisterFile", "Scratchpad", "Site", "SparseCore", "TensorMemory", "VectorUnit", "Zone",
    "make_part", "parse_part_name", "part_class",
]  # fmt: skip

KINDS: dict[str, type[Part]] = {
    part.kind: part
    for part in (
        MatrixUnit, VectorUnit, RegisterFile, Scratchpad, TensorMemory, Cache, CopyEngine,
        SparseCore, Dram, Link, Network,
    )
}  # fmt: skip


def part_class(kind: object) -> type[Part]:
    key = kind.strip().lower().replace("-", "_").replace(" ", "_") if isinstance(kind, str) else ""
    if key not in KINDS:
        raise SettingError(f"{quote(kind)} is not a kind of part; {_kind_meant(key)}", key="kind")
    return KINDS[key]


def _kind_meant(word: str) -> str:
    """Architects know parts by their initials, such as CMEM."""
    for kind, model in KINDS.items():
        for stock in model.stock:
            if word.upper() in re.findall("[A-Z]{3,}", stock.title):
                return f"{word.upper()} is the kind {kind}" + f", in the {stock.zone} zone" * bool(stock.zone)
    return suggest(word, KINDS)


def make_part(kind: object, name: object, settings: dict[str, Any]) -> Part:
    """A part from values as users type them. Errors name the part and the setting."""
    model, name = part_class(kind), parse_part_name(name)
    try:
        return model(**settings).model_copy({"name": name})
    except SandboxError as error:
        raise SettingError(f"{name}.{error}", name, getattr(error, "key", "")) from None
