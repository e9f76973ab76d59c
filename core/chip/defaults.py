"""What a part gets when it is added with no settings: a name, a place and a size that suit the chip."""

import itertools
import math
from typing import TYPE_CHECKING, Any

from ..units import Delay, Rate
from .parts import (
    Cache,
    CopyEngine,
    Dram,
    KiB,
    Link,
    MatrixUnit,
    MiB,
    Part,
    RegisterFile,
    Scratchpad,
    TensorMemory,
    VectorUnit,
    Zone,
)

if TYPE_CHECKING:
    from .chip import Chip

_NAMES = {
    "matrix_unit": "mxu",
    "vector_unit": "vpu",
    "register_file": "registers",
    "tensor_memory": "tmem",
    "copy_engine": "dma",
    "sparse_core": "sparsecore",
}
_MANY_CORES = 16  # from here on, a core is sized like a GPU's SM rather than a TPU's TensorCore


def default_name(chip: "Chip", model: type[Part], zone: Zone) -> str:
    stem = _NAMES.get(model.kind, model.kind)
    if model is Scratchpad:
        stem = "cmem" if zone == "shared" else "smem" if chip.cores >= _MANY_CORES else "vmem"
    taken = {part.name for part in chip.core + chip.shared}
    if model is Cache:
        inner = chip.core if zone == "core" else chip.shared
        first = sum(isinstance(part, Cache) for part in inner) + (1 if zone == "core" else 2)
        names = (f"l{level}" for level in itertools.count(first))
    else:
        names = (f"{stem}{number if number > 1 else ''}" for number in itertools.count(1))
    return next(name for name in names if name not in taken)


def default_position(chip: "Chip", model: type[Part], zone: Zone) -> int:
    """Last, but before main memory."""
    parts: tuple[Part, ...] = getattr(chip, zone)
    drams = [index for index, part in enumerate(parts) if isinstance(part, Dram)]
    pads = [index for index, part in enumerate(parts) if isinstance(part, Scratchpad)]
    if drams:
        return drams[0]
    return pads[-1] if pads and model is Cache and zone == "shared" else len(parts)


def _power_of_two(value: float, low: int, high: int) -> int:
    return min(max(2 ** round(math.log2(max(value, 1))), low), high)


def default_settings(chip: "Chip", model: type[Part], zone: Zone, given: dict[str, Any]) -> dict[str, Any]:
    small_core = chip.cores >= _MANY_CORES
    unit = next((part for part in chip.core if isinstance(part, MatrixUnit)), None)
    cells = unit.count * unit.rows * unit.cols if unit else 1024 if small_core else 128 * 128
    if model is MatrixUnit:
        side = 32 if small_core else 128
        return {"rows": side, "cols": side, "rate_int8": 2}
    if model is VectorUnit:
        lanes = _power_of_two(cells / 16, 128 if small_core else 32, 8192)
        return {"lanes": lanes, "exp_rate": lanes // 8}
    if model is RegisterFile:
        return {"capacity": _power_of_two(cells * 16, 256 * KiB, 2 * MiB)}
    if model is TensorMemory and unit and not given.keys() & {"capacity", "columns"}:
        return {"lanes": _power_of_two(math.sqrt(cells), 128, 1024), "columns": 512 if small_core else 2048}
    if model is CopyEngine and small_core:
        return {"startup": Delay(50.0, in_clocks=True), "issue_interval": Delay(8.0, in_clocks=True)}
    if model in (Dram, Link):
        # About 200 operations per byte of DRAM, and links a quarter as fast, as on most accelerators.
        dram_rate = 1e9 * _power_of_two(cells * chip.cores * chip.clock / 1e11, 32, 8192)
        return {"bandwidth": Rate(dram_rate if model is Dram else dram_rate / 4)}
    if model in (Scratchpad, Cache):
        return {"capacity": _default_capacity(chip, model, zone, cells, small_core)}
    return {}


def _default_capacity(chip: "Chip", model: type[Part], zone: Zone, cells: int, small_core: bool) -> int:
    """A further level is larger than the one before it."""
    before = [part.capacity for part in getattr(chip, zone) if isinstance(part, Cache) and model is Cache]
    if zone == "shared":
        usual = _power_of_two(cells * chip.cores * 512, 2 * MiB, (32 if model is Cache else 128) * MiB)
    else:
        usual = 256 * KiB if small_core else _power_of_two(cells * 256, 256 * KiB, 16 * MiB)
    return _power_of_two(2 * max(before), KiB, 512 * MiB) if before else usual
