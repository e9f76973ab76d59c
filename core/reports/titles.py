"""What parts and their settings are called, in the window and in reports alike."""

import re
from functools import lru_cache

from .. import units
from ..chip import parts
from ..chip.chip import Chip
from ..chip.parts.part import PartFigures

_SPELLINGS = {
    "sparsecore": "SparseCore",
    "nvlink": "NVLink",
    "lpddr": "LPDDR",
    "neuronlink": "NeuronLink",
    "pcie": "PCIe",
    "copy": "Copy",
    "core": "core",
    "link": "Link",
}
_DATAFLOWS = {"ws": "weight-stationary", "os": "output-stationary", "is": "input-stationary"}


@lru_cache(maxsize=1024)
def part_title(name: str) -> str:
    """A part's name as datasheets write it: mxu is MXU, and tensor_core is Tensor core."""
    if name == "other":
        return "Idle"
    if not name.replace("_", "").isalnum() or name != name.lower():
        return name
    words = [_SPELLINGS.get(w, w.upper() if len(w.rstrip("0123456789")) <= 4 else w) for w in name.split("_")]
    title = " ".join(words)
    return title[:1].upper() + title[1:]


def titled(text: str, *chips: Chip) -> str:
    """`text` with the parts named as on the canvas, except in quotes and paths, and everyday words."""
    names = {part.name for chip in chips for part in chip.core + chip.shared}

    def title(word: re.Match[str]) -> str:
        everyday = word[0] in ("copy", "link", "cache") and word.start() > 0
        return part_title(word[0]) if word[0] in names and not everyday else word[0]

    return re.sub(r"(?<![\w'\"./])\w+\b(?!\.\w)", title, text)


def choice_title(choice: str) -> str:
    if choice in parts.DRAM_TECHNOLOGIES or choice in ("lru", "fifo", "srrip"):
        return choice.upper().replace("STACKED", "stacked")
    return _DATAFLOWS.get(choice, choice.replace("_", " "))


def part_details(part: parts.Part, figures: PartFigures | None) -> tuple[str, ...]:
    """A few words on a part's settings, the most important first."""
    rate = (units.show_rate(figures.bandwidth_bytes_per_s),) if figures else ()
    match part:
        case parts.MatrixUnit():
            return f"{part.rows} × {part.cols}", choice_title(part.dataflow)
        case parts.VectorUnit():
            return (f"{part.lanes} lanes",)
        case parts.RegisterFile() | parts.Scratchpad():
            return (units.show_size(part.capacity),)
        case parts.TensorMemory():
            return units.show_size(part.capacity), f"{part.lanes} × {part.columns}"
        case parts.Cache():
            return units.show_size(part.capacity), f"{part.ways}-way {choice_title(part.policy)}"
        case parts.CopyEngine():
            return (f"{part.in_flight} in flight",)
        case parts.SparseCore():
            return (f"{part.tiles} tiles each",)
        case parts.Dram():
            return units.show_size(part.capacity), *rate, choice_title(part.technology)
    return rate
