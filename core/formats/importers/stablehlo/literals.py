"""The numbers in a `dense<...>` literal."""

import re

import numpy as np

from ..graphs.program import MISFITS, element
from .text import Type


def numbers_in(text: str, of: Type) -> np.ndarray | None:
    """Floats that are not finite are written as their bits, and large tensors as their bytes."""
    shape, type_name = of
    kind = element(type_name)
    try:
        if text.startswith('"0x'):
            raw = np.frombuffer(bytes.fromhex(text[3:-1]), np.uint8)
            if kind.kind == "bool":
                return (
                    raw
                    if raw.size == np.prod(shape)
                    else np.unpackbits(raw, bitorder="little")[: np.prod(shape)]
                )
            return _from_bits(raw.view(f"<u{kind.bits // 8}"), type_name)
        words = re.findall(r"[^\s,\[\]]+", text.replace("true", "1").replace("false", "0"))
        if kind.kind != "float":
            return np.array([int(word, 0) for word in words], np.int64)
        bits = f"<u{max(kind.bits // 8, 1)}"
        return np.array(
            [_from_bits(np.array([int(w, 16)], bits), type_name)[0] if "x" in w else float(w) for w in words]
        )
    except MISFITS:
        return None


def _from_bits(bits: np.ndarray, type_name: str) -> np.ndarray:
    if type_name == "bf16":  # the upper half of a float32
        return (bits.astype(np.uint32) << 16).view(np.float32)
    return bits.view(f"<{'f' if element(type_name).kind == 'float' else 'i'}{bits.itemsize}")
