"""`chipsandbox list`: the presets, or the settings of one of them."""

import tomllib
from typing import Annotated, Any

import typer

from ..core.chip.chip import Chip, setting_at
from ..core.chip.costs import resolve
from ..core.chip.parts import MatrixUnit
from ..core.chip.rules import main_memory
from ..core.dtypes import DTYPES, DType
from ..core.errors import SandboxError
from ..core.formats.designs.chips import ChipPreset, chip_presets, load_chip
from ..core.formats.software import software_path, software_presets
from ..core.formats.workloads.loading import load_workload, workload_presets
from ..core.results.metrics import METRICS
from ..core.studies.comparison.differences import settings_as_text
from ..core.units import show_area, show_rate, show_si, show_size
from ..core.workload.software import STACK_NAMES
from ..core.workload.workload import Workload
from . import options, output


def command(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[NAME]", help="One to describe, or `chips`, `workloads`, `software` or `metrics`."
        ),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """List the chips, workloads and software stacks, or the settings of one."""
    if name == "metrics":
        _list_metrics(as_json)
        return
    if name in STACK_NAMES:
        _print_stack(name, as_json)
        return
    if name in (None, "chips", "workloads", "software"):
        _list_presets(name, as_json)
        return
    found = _open(name or "")
    rows = _settings(found) if isinstance(found, Chip) else _parameters(found)
    if as_json:
        output.print_json([dict(zip(("name", "value", "help"), row, strict=True)) for row in rows])
    else:
        output.table(("Setting" if isinstance(found, Chip) else "Parameter", "Value", "Meaning"), rows)


def _list_metrics(as_json: bool) -> None:
    rows = [(one.short, one.name, one.better, one.tooltip()) for one in METRICS.values()]
    if as_json:
        output.print_json([dict(zip(("short", "name", "better", "help"), row, strict=True)) for row in rows])
    else:
        output.table(("Metric", "Key", "Better", "Meaning"), rows)


def _print_stack(name: str, as_json: bool) -> None:
    """Its file as it is, to be redirected into a copy."""
    text = software_path(name).read_text(encoding="utf-8")
    output.print_json(tomllib.loads(text)) if as_json else print(text, end="")


def _open(name: str) -> Chip | Workload:
    try:
        return load_chip(name)
    except SandboxError as not_chip:
        try:
            return load_workload(name)
        except SandboxError as not_workload:
            raise SandboxError(f"As a chip: {not_chip}\nAs a workload: {not_workload}") from None


def _settings(chip: Chip) -> list[tuple[str, str, str]]:
    parts = {part.name for part in chip.core + chip.shared}
    return [
        (path, text, "" if path in parts else setting_at(chip, path).help)
        for path, text in settings_as_text(chip).items()
    ]


def _parameters(work: Workload) -> list[tuple[str, str, str]]:
    return [
        (
            one.name,
            str(work.params[one.name]),
            one.help + (f" ({', '.join(one.choices)})" if one.choices else ""),
        )
        for one in work.parameters
    ]


def _list_presets(only: str | None, as_json: bool) -> None:
    listed: dict[str, list[dict[str, Any]]] = {}
    if only in (None, "chips"):
        listed["chips"] = [_chip_facts(preset) for preset in chip_presets()]
    if only in (None, "workloads"):
        listed["workloads"] = [
            {"name": name, "title": work.title, "params": dict(work.params)}
            for name, work in workload_presets().items()
        ]
    if only in (None, "software"):
        listed["software"] = [
            {"name": name, "title": stack.title, "description": stack.description}
            for name, stack in software_presets().items()
        ]
    if as_json:
        output.print_json(listed)
        return
    if "chips" in listed:
        columns = ("Chip", "Title", ">Peak", ">Memory", ">Bandwidth", ">Area")
        output.table(columns, map(_chip_row, listed["chips"]))
        output.say()
    if "workloads" in listed:
        output.table(("Workload", "Title"), [(work["name"], work["title"]) for work in listed["workloads"]])
        output.say()
    if "software" in listed:
        output.table(("Software", "Title", ""), [tuple(stack.values()) for stack in listed["software"]])
        output.say()
    output.say("For the settings or parameters of one of these: chipsandbox list NAME", "dim")


def _chip_facts(preset: ChipPreset) -> dict[str, Any]:
    facts = {"name": preset.name, "title": preset.title, "group": preset.group}
    try:
        chip = load_chip(preset.path)
        physical = resolve(chip)
    except SandboxError as error:
        return facts | {"error": str(error)}
    unit = next(part for part in chip.core if isinstance(part, MatrixUnit))
    usual_first: tuple[DType, ...] = ("bf16", "fp16", *DTYPES)
    dtype = next(filter(unit.rate, usual_first))
    main = physical.parts[main_memory(chip).name]
    cells = chip.cores * unit.count * unit.rows * unit.cols
    return facts | {
        "dtype": dtype,
        "peak_flops_per_s": 2 * cells * unit.rate(dtype) * chip.clock,
        "memory_bytes": main.capacity_bytes * main.copies,
        "memory_bytes_per_s": main.bandwidth_bytes_per_s * main.copies,
        "area_mm2": physical.area_mm2,
    }


def _chip_row(facts: dict[str, Any]) -> tuple[str, ...]:
    if "error" in facts:
        return facts["name"], f"{facts['title']} (cannot run: {facts['error']})"
    return (
        facts["name"],
        facts["title"],
        f"{show_si(facts['peak_flops_per_s'], 'FLOP/s')} {facts['dtype']}",
        show_size(facts["memory_bytes"]),
        show_rate(facts["memory_bytes_per_s"]),
        show_area(facts["area_mm2"]),
    )
