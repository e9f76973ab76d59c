"""What a setting's value is, including the automatic ones, and where it comes from. No Qt."""

import re
from typing import Any

from ...core import units
from ...core.chip.chip import Chip, setting_at
from ...core.chip.physical import Physical
from ...core.chip.technology import DRAM_DEVICES, process_at
from ...core.units import Delay, Rate

_KINDS_WITH_UNITS = ("size", "rate", "delay", "frequency", "power", "energy")
_UNIT = re.compile(r"\d ([^\s\d]+)$")
_BARE = re.compile(r"\s*\+?(?=[.,]?\d)[\d_,' .]+(e[-+]?\d+)?\s*", re.IGNORECASE)


def magnitude(chip: Chip, physical: Physical | None, path: str) -> float | None:
    """A numeric setting in base units, with "auto" worked out; None if it has no number."""
    value = chip.value(path)
    if isinstance(value, Rate):
        return value.value * (chip.clock if value.per_clock else 1)
    if isinstance(value, Delay):
        return value.value / (chip.clock if value.in_clocks else 1)
    if value is None:
        return None if physical is None else _assumed(chip, physical).get(path) or _automatic(physical, path)
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def _assumed(chip: Chip, physical: Physical) -> dict[str, float]:
    """The automatic values of the chip's own settings."""
    process = process_at(chip.process)
    found = {"idle_power": physical.idle_power_w}
    found |= {"pricing.wafer": process.wafer_usd, "pricing.defects": process.defects_per_cm2}
    for devices in reversed(physical.package.assembly.memories):
        key = "pricing.hbm" if devices.mount == "interposer" else "pricing.dram"
        found[key] = DRAM_DEVICES[devices.technology].usd_per_gib
    return found


def _automatic(physical: Physical, path: str) -> float | None:
    owner, _, key = path.partition(".")
    if (figures := physical.parts.get(owner)) is None:
        return None
    return {
        "bandwidth": figures.bandwidth_bytes_per_s,
        "latency": figures.latency_s,
        "misses_in_flight": figures.misses_in_flight,
        "energy": figures.read_j_per_byte,
        "area": figures.area_mm2 / max(figures.copies, 1),
    }.get(key)


def show_magnitude(kind: str, number: float) -> str:
    shows: dict[str, Any] = {"rate": units.show_rate, "delay": units.show_time, "power": units.show_power}
    shows |= {"size": units.show_size, "frequency": units.format_frequency, "dollars": units.show_usd}
    shows |= {"area": units.show_area, "energy": lambda joules: f"{units.show_energy(joules)}/B"}
    return shows.get(kind, "{:.3g}".format if kind == "number" else "{:,.0f}".format)(number)


def with_unit(typed: str, chip: Chip, physical: Physical | None, path: str) -> str:
    """A bare number takes the unit in which the setting is shown: 8 over 20 MiB is 8 MiB."""
    setting, value = setting_at(chip, path), chip.value(path)
    if setting.kind not in _KINDS_WITH_UNITS or not _BARE.fullmatch(typed):
        return typed
    number = magnitude(chip, physical, path)
    shown = show_magnitude(setting.kind, number) if value is None and number else setting.format(value)
    return f"{typed.rstrip()} {unit[1]}" if (unit := _UNIT.search(shown)) else typed


def with_units(typed: str, chip: Chip, physical: Physical | None, path: str) -> str:
    """The same for each value, end and step of a list or a range. Counts and factors stay bare."""
    pieces = re.split(r"(\.\.|,(?!\d{3}\b)|;|:\s*\+|:[^,;]*)", typed)
    return "".join(with_unit(piece, chip, physical, path) for piece in pieces)


def follows_clock(value: object) -> bool:
    return (isinstance(value, Rate) and value.per_clock) or (isinstance(value, Delay) and value.in_clocks)


def source_of(chip: Chip, path: str) -> str:
    if source := chip.sources.get(path):
        return source
    if chip.value(path) is None and setting_at(chip, path).auto_word == "auto":
        return "chosen for each op" if path.startswith("compiler.") else "estimate, from size and process"
    return "estimate"


def trust(chip: Chip) -> str:
    """How far the chip's results can be relied on."""
    basis, error = chip.calibration.basis.rstrip("."), chip.calibration.error
    if error is not None:
        measured = (
            f"Times were off by {error:.1%} on average against measurements that were left out of the fit."
        )
        return f"{basis}. {measured} Expect more, the further you edit from that chip.".removeprefix(". ")
    known = f"{basis}." if basis else "It has the default calibration."
    return (
        f"{known} Its error has not been measured: trust trends and comparisons more than absolute figures."
    )
