"""SCALE-Sim configs, as one-core int8 chips whose array is timed as SCALE-Sim times it."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from ...chip.chip import Chip
from ...errors import SandboxError
from ...limits import MAX_DESIGN_BYTES, MAX_NAME_LENGTH
from ...units import parse_count, quote
from ..text import read_text

# The files name no parts but the array and its SRAM, so the rest is made too fast to hold the array up.
_STALL_FREE_BYTES_PER_CELL = 16  # per clock: an operand, a weight and a 32-bit sum each way fit in this
_IDEAL = {
    "calibration.matrix_efficiency": 1,
    "calibration.dram_efficiency": 1,
    "calibration.store_factor": 1,
    "calibration.launch": 0,
    "calibration.barrier_clocks": 0,
    "calibration.split_overhead": 0,
    "calibration.basis": "SCALE-Sim's ideal array; not fitted to any chip",
}
_SRAMS = ("IfmapSramSzkB", "FilterSramSzkB", "OfmapSramSzkB")
_ENTRY = re.compile(r"([^:=]+)[:=](.*)")


class _Entry(NamedTuple):
    line: int
    value: str


class _Config:
    """Keys are found in any section, since they moved between SCALE-Sim's versions."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[str, list[_Entry]] = {}
        for number, line in enumerate(read_text(path, MAX_DESIGN_BYTES).split("\n"), 1):
            if match := _ENTRY.fullmatch(re.split(r"[#;]", line, maxsplit=1)[0]):
                key = match[1].strip().lower().replace("sramszkb", "sramsz")
                self.entries.setdefault(key, []).append(_Entry(number, match[2].strip().strip("\"'“”")))

    def find(self, key: str) -> _Entry | None:
        first, *others = self.entries.get(key.lower().replace("sramszkb", "sramsz"), [None])
        for other in others:
            if first and other and other.value != first.value:
                raise self.error(other, f"{key} is also given on line {first.line}; keep one of them")
        return first

    def need(self, key: str) -> _Entry:
        if entry := self.find(key):
            return entry
        raise SandboxError(
            f"{self.path} has no {key}, which a SCALE-Sim config gives in [architecture_presets]"
        )

    def word(self, key: str, choices: tuple[str, ...], default: str = "") -> str:
        entry = self.find(key) if default else self.need(key)
        if entry and entry.value.lower() not in choices:
            raise self.error(entry, f"{key} must be one of {', '.join(choices)}, not {quote(entry.value)}")
        return entry.value.lower() if entry else default

    def count(self, key: str, most: int) -> int:
        entry = self.need(key)
        try:
            # Only thousands may follow a comma: otherwise it is a list, one value for each memory bank.
            number = 0 if re.search(r",(?!\d{3}\b)", entry.value) else parse_count(entry.value)
        except SandboxError:
            number = 0
        if not 1 <= number <= most:
            raise self.error(
                entry, f"{key} must be one whole number from 1 to {most:,}, not {quote(entry.value)}"
            )
        return number

    def error(self, entry: _Entry, message: str) -> SandboxError:
        return SandboxError(f"{self.path}, line {entry.line}: {message}")


def read_config(path: Path) -> Chip:
    config = _Config(path)
    rows, cols = config.count("ArrayHeight", 4096), config.count("ArrayWidth", 4096)
    capacity_kib = sum(config.count(key, 2**28) for key in _SRAMS)
    dataflow = config.word("Dataflow", ("ws", "os", "is"))
    limited = config.word("InterfaceBandwidth", ("calc", "user"), default="calc") == "user"
    stall_free = _STALL_FREE_BYTES_PER_CELL * max(rows, cols)
    dram_rate = config.count("Bandwidth", 2**24) if limited else stall_free
    name = "".join(filter(str.isprintable, path.stem)).strip()[:MAX_NAME_LENGTH] or "SCALE-Sim"
    array: dict[str, Any] = {"rows": rows, "cols": cols, "dataflow": dataflow, "rate_bf16": 0, "rate_int8": 1}
    return (
        Chip()
        .with_values({"name": name, "clock": "1 GHz", **_IDEAL})
        .with_part("matrix_unit", "mxu", count=1, overlap_weights=False, asynchronous=True, **array)
        .with_part("vector_unit", "vpu", lanes=max(rows, cols), exp_rate=max(rows, cols))
        .with_part(
            "scratchpad",
            "sram",
            "core",
            capacity=f"{capacity_kib} KiB",
            bandwidth=f"{stall_free} B/clk",
            latency=0,
        )
        .with_part(
            "copy_engine",
            "dma",
            startup=0,
            issue_interval=0,
            granule=4,
            bandwidth=f"{max(stall_free, dram_rate)} B/clk",
        )
        .with_part(
            "dram",
            "dram",
            technology="hbm3" if dram_rate > 256 else "ddr5",
            bandwidth=f"{dram_rate} B/clk",
            latency=0,
        )
    )
