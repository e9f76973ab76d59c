"""The settings that several kinds of part have."""

from typing import Any

from ..settings import Setting

KiB, MiB, GiB, TiB = 2**10, 2**20, 2**30, 2**40


def count(label: str, help: str, most: int, slider: tuple[int, int], **more: Any) -> Setting:
    return Setting(label, "count", help, (1, most), slider, **more)


def capacity(help: str, slider: tuple[int, int], label: str = "Capacity", most: int = TiB) -> Setting:
    return Setting(label, "size", help, (KiB, most), slider)


def bandwidth(help: str, slider: tuple[float, float] = (1e10, 5e13), **more: Any) -> Setting:
    return Setting("Bandwidth", "rate", help, (1e6, 1e17), slider, **more)


def delay(label: str, help: str, slider: tuple[float, float], **more: Any) -> Setting:
    return Setting(label, "delay", help, (0, 1e-2), slider, **more)


def block(label: str, help: str, **more: Any) -> Setting:
    return Setting(label, "size", help, (4, 64 * KiB), (16, KiB), power_of_two=True, **more)


LATENCY = delay(
    "Latency", "Load to use, as a core on the same die sees it. Auto follows size and position.",
    (1e-9, 1e-6), auto=True,
)  # fmt: skip
ENERGY = Setting(
    "Energy", "energy", "To move one byte, wires included. Auto follows size, position and process.",
    (0, 1e-7), (1e-13, 2e-10), advanced=True, auto=True, assumed=True,
)  # fmt: skip
AREA = Setting(
    "Area", "area", "Die area of one copy. Auto follows the other settings and the process.",
    (0, 1e5), (0.01, 400), advanced=True, auto=True, assumed=True,
)  # fmt: skip
