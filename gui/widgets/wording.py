"""How parts and figures are put into words."""

import re

from ...core import units
from ...core.chip import parts
from ...core.chip.chip import Chip
from ...core.chip.physical import PartFigures

_SPELLINGS = {
    "sparsecore": "SparseCore",
    "nvlink": "NVLink",
    "lpddr": "LPDDR",
    "pcie": "PCIe",
    "copy": "Copy",
    "core": "core",
    "link": "Link",
}
_DATAFLOWS = {"ws": "weight-stationary", "os": "output-stationary", "is": "input-stationary"}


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


def in_sentence(text: str) -> str:
    """Without its opening capital, unless that belongs to a name such as SparseCore or DRAM."""
    return text[:1].lower() + text[1:] if text.partition(" ")[0][1:].islower() else text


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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def change(new: float, old: float) -> str:
    """From `old` to `new`: a percentage, or a factor once it has doubled."""
    if not old:
        return "new" if new else "same"
    ratio = new / old
    if abs(ratio - 1) < 5e-4:
        return "same"
    return f"×{ratio:,.1f}" if ratio >= 2 else ("+" if ratio > 1 else "−") + percent(abs(ratio - 1))


def change_in_points(new: float, old: float) -> str:
    """From one share to another."""
    points = 100 * (new - old)
    text = f"{points:+.{0 if abs(points) >= 10 else 1}f} pt".replace("-", "−")
    return "same" if abs(points) < 0.05 else text
