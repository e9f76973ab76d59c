"""Finds the settings that do nothing for this workload, by simulating other values, and says why. No Qt."""

import math
from collections.abc import Callable
from dataclasses import replace

from ...core.chip.chip import setting_at
from ...core.chip.costs import resolve
from ...core.errors import SandboxError
from ...core.results.result import Result
from ..state.document import Design
from ..widgets.values import magnitude
from ..widgets.wording import part_title, percent

# These are meant to move only energy or area.
_NOT_ABOUT_TIME = ("energy", "area", "process", "dollars", "text")
_COST_FACTORS = ("idle_power", "area", "compute_energy", "sram_energy", "dram_energy", "error", "technology")
_LINE_LEVEL = ("line", "sector", "ways", "policy")


def without_effect(
    design: Design, result: Result, paths: list[str], report: Callable[[float], None]
) -> dict[str, str]:
    """For each of `paths` where no other value that was tried moves the time or the traffic, the reason."""
    reasons = {}
    for index, path in enumerate(paths):
        if path.startswith("ownership."):
            continue
        if setting_at(design.chip, path).kind in _NOT_ABOUT_TIME or path.rpartition(".")[2] in _COST_FACTORS:
            continue
        unchanged = []
        for value in _other_values(design, path):
            report(index / len(paths))
            try:
                other = replace(design, chip=design.chip.with_values({path: value})).simulate()
            except SandboxError:
                continue
            unchanged.append(_same(result, other))
            if not unchanged[-1]:
                break
        if unchanged and all(unchanged):
            reasons[path] = _reason(design, result, path)
    return reasons


def _other_values(design: Design, path: str) -> list[object]:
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


def _same(one: Result, other: Result) -> bool:
    pairs = [(one.time_s, other.time_s)]
    pairs += [(part.read_bytes, other.parts[name].read_bytes) for name, part in one.parts.items()]
    pairs += [(part.write_bytes, other.parts[name].write_bytes) for name, part in one.parts.items()]
    return all(math.isclose(first, second, rel_tol=1e-6) for first, second in pairs)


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
    kind, share, title = design.chip.part(owner).kind, result.parts[owner], part_title(owner)
    if not share.utilization and not share.read_bytes + share.write_bytes:
        causes = {
            "link": "The workload runs on one chip, so nothing crosses the link.",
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
        return f"The same data is kept in {title} at half this size and at twice this size."
    busiest = max(
        (name for name in result.parts if name != "other"), key=lambda name: result.parts[name].utilization
    )
    pace = (
        ""
        if busiest == owner
        else f" {part_title(busiest)} is the busiest part, at {percent(result.parts[busiest].utilization)}."
    )
    return f"Other work hides it: the values tried give the same time and traffic.{pace}"
