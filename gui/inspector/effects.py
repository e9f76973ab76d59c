"""Finds the settings that do nothing for this workload, by simulating other values, and says why. No Qt."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ...core import units
from ...core.chip.chip import GROUPS, setting_at
from ...core.chip.costs import resolve
from ...core.chip.settings import Setting
from ...core.errors import SandboxError
from ...core.results.result import Result
from ..state.document import Design
from ..widgets.values import magnitude, show_magnitude
from ..widgets.wording import change, part_title, percent

_NOT_ABOUT_TIME = ("energy", "area", "process", "text", "dollars")
_COST_FACTORS = ("idle_power", "area", "compute_energy", "sram_energy", "dram_energy", "technology")
_LINE_LEVEL = ("line", "sector", "ways", "policy")
PRICE_GROUPS = tuple(group for group in GROUPS if group not in ("compiler", "calibration"))


class Idle(NamedTuple):
    """What there is to say of a setting that could be halved or doubled without a change in time."""

    tag: str
    sentence: str
    role: str


def idle_settings(
    design: Design, result: Result, paths: list[str], report: Callable[[float], None]
) -> dict[str, Idle]:
    """A setting has no effect only if the ends of its range change nothing either."""

    def outcome(path: str, value: object) -> Result | None:
        report(0.0)
        try:
            return replace(design, chip=design.chip.with_values({path: value})).simulate()
        except SandboxError:
            return None

    found = {}
    for path in filter(partial(_is_about_time, design), paths):
        near = [other for value in _near_values(design, path) if (other := outcome(path, value))]
        if not near or not all(_same(result, other) for other in near):
            continue
        setting = setting_at(design.chip, path)
        if setting.slider is None and any(_verdicts(other) != _verdicts(result) for other in near):
            continue
        unused = _is_unused(result, path.rpartition(".")[0])
        ends = {end: other for end in setting.slider or () if not unused and (other := outcome(path, end))}
        if moved := [(end, other) for end, other in ends.items() if not _same(result, other)]:
            found[path] = _slack(setting, result, *moved[0])
        else:
            sentence = f"{setting.label} has no effect on time here. {_reason(design, result, path)}"
            found[path] = Idle("no effect", sentence, "warning")
    return found


def _is_about_time(design: Design, path: str) -> bool:
    owner, _, key = path.rpartition(".")
    other_purpose = owner in PRICE_GROUPS or key in _COST_FACTORS or key.endswith("error")
    return not other_purpose and setting_at(design.chip, path).kind not in _NOT_ABOUT_TIME


def _is_unused(result: Result, part: str) -> bool:
    share = result.parts.get(part)
    return share is not None and not share.utilization and not share.read_bytes + share.write_bytes


def _near_values(design: Design, path: str) -> list[object]:
    setting, value = setting_at(design.chip, path), design.chip.value(path)
    if setting.kind == "flag":
        return [not value]
    if setting.choices:
        return [choice for choice in setting.choices if choice != value]
    number = magnitude(design.chip, resolve(design.chip), path)
    if not number:
        return list(setting.slider or ())
    values = [number / 2, number * 2]
    return [max(round(value), 1) for value in values] if setting.kind in ("count", "size") else [*values]


def _slack(setting: Setting, result: Result, value: float, other: Result) -> Idle:
    ratio = other.time_s / result.time_s
    if other.fits_memory != result.fits_memory:
        effect = "the workload fits" if other.fits_memory else "the workload no longer fits"
    elif abs(ratio - 1) < 0.005:
        effect = "the time changes by less than 1%"
    else:
        effect = f"the time is {units.show_time(other.time_s)} ({change(ratio, 1)})"
    shown = show_magnitude(setting.kind, value)
    sentence = f"{setting.label} could be half or twice as much at the same speed. At {shown}, {effect}."
    return Idle("has slack", sentence, "note")


def _verdicts(result: Result) -> object:
    """A choice that changes these matters, even at the same speed."""
    return result.buildable, result.cost_usd


def _same(one: Result, other: Result) -> bool:
    pairs = [(one.time_s, other.time_s)]
    pairs += [(part.read_bytes, other.parts[name].read_bytes) for name, part in one.parts.items()]
    pairs += [(part.write_bytes, other.parts[name].write_bytes) for name, part in one.parts.items()]
    return one.fits_memory == other.fits_memory and all(
        math.isclose(first, second, rel_tol=1e-4) for first, second in pairs
    )


def _reason(design: Design, result: Result, path: str) -> str:
    owner, _, key = path.rpartition(".")
    kinds = {op.kind for op in result.ops}
    if path == "power_limit":
        return "The chip stays under the limit."
    if path == "compiler.shapes":
        return "No length in this workload needs padding to a compiled size."
    if key == "softmax_overlap" and "attention" not in kinds:
        return "This workload has no attention."
    if owner not in result.parts:
        return "Other values give the same time and traffic: nothing in this run waits on it."
    kind, title = design.chip.part(owner).kind, part_title(owner)
    if _is_unused(result, owner):
        causes = {
            "link": "The workload runs on one chip, so nothing crosses the link.",
            "network": "Nothing in this run leaves the link's domain.",
            "sparse_core": "This workload has no embedding lookups.",
            "matrix_unit": "This workload has no matrix products.",
        }
        return causes.get(kind, f"This workload never uses {title}.")
    if key.startswith("rate_"):
        return f"No product that sets the pace of this workload runs in {key.removeprefix('rate_')}."
    if kind == "cache" and key in _LINE_LEVEL and "gather" not in kinds:
        return "Dense ops move whole tiles; lines, sets and replacement matter for embedding lookups."
    if key == "capacity" and kind == "dram":
        return "Capacity decides only whether the workload fits."
    if key in ("capacity", "columns", "spmem"):
        return f"The same data is kept in {title} at every size that was tried."
    busiest = max(
        (name for name in result.parts if name != "other"), key=lambda name: result.parts[name].utilization
    )
    pace = (
        ""
        if busiest == owner
        else f" {part_title(busiest)} is the busiest part, at {percent(result.parts[busiest].utilization)}."
    )
    return f"Other work hides it: the values tried give the same time and traffic.{pace}"
