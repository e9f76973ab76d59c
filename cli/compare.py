"""`chipsandbox compare`: a design against a baseline, or chips against workloads."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.chip.chip import Chip
from ..core.chip.costs import resolve
from ..core.errors import SandboxError
from ..core.formats.csv_writer import csv_text
from ..core.formats.designs.chips import load_chip
from ..core.formats.workloads.loading import workload_presets
from ..core.formats.writing import write_atomically
from ..core.reports import sections
from ..core.reports.export import comparison_data, export, json_text
from ..core.results.metrics import metrics
from ..core.studies.comparison.compare import Cell, Comparison, stream_table
from ..core.studies.comparison.differences import with_calibration_of
from ..core.studies.diagnosis.explain import bottleneck_label, explain
from ..core.studies.sweeps.area import with_area
from ..core.workload.workload import Workload
from . import options, output

USUAL_WORKLOADS = ("gemm", "llama3-8b,phase=prefill", "llama3-8b,phase=decode", "resnet50", "dlrm")
_RECORDED = metrics("time", "energy", "power", "area", "share_of_peak")
_FITS = ("fits_memory", "fits_reticle")
_SHOWN = metrics("time", "energy", "share_of_peak", "cost")


def command(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="CHIP... [WORKLOAD]...", help="The baseline, other chips, built-in workloads."
        ),
    ],
    workloads: Annotated[
        list[str] | None,
        options.repeated("--workload", "WORKLOAD[,NAME=VALUE]", "A preset or a file to run.", "-w"),
    ] = None,
    params: options.Params = None,
    settings: options.Settings = None,
    without: options.Without = None,
    added: options.Added = None,
    solve: Annotated[
        str | None,
        typer.Option("--solve", metavar="PATH", help="Adjust this setting to match the baseline's area."),
    ] = None,
    equalize: Annotated[
        bool, typer.Option("--equalize", help="Give every chip the baseline's calibration.")
    ] = False,
    seed: options.Seed = 0,
    rotate: options.Rotate = None,
    exact: options.Exact = False,
    outs: Annotated[
        list[str] | None, options.repeated("--out", "FILE", "Write a .csv, .json or .html file.", "-o")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare chips with the first one.

    Edits apply to the chips after the first. With one chip, it is compared with its edited self.
    """
    specs = [spec for spec in map(options.workload_spec, names) if spec[0].lower() in workload_presets()]
    chips = [load_chip(name) for name in names if options.workload_spec(name) not in specs]
    if len(chips) == 1 and (settings or without or added):
        chips.append(chips[0].with_values({"name": f"{chips[0].name[:80]} edited"}))
    if len(chips) < 2:
        raise SandboxError("name two chips or more, or one chip and an edit such as --set cores=2")
    chips[1:] = [options.edited(chip, settings, without, added) for chip in chips[1:]]
    if equalize:
        chips = [with_calibration_of(chip, chips[0]) for chip in chips]
    if solve:
        chips[1:] = [with_area(chip, solve, resolve(chips[0]).area_mm2) for chip in chips[1:]]
    specs += map(options.workload_spec, workloads or (() if specs else USUAL_WORKLOADS))
    works = options.open_workloads(specs, params)
    options.check_outputs(outs)

    cells = list(stream_table(chips, works, seed, rotate, exact=exact))
    pair = cells[1].comparison if len(cells) == 2 else None
    if not any(cell.run for cell in cells) or (len(cells) == 2 and not pair):
        failed = next(cell for cell in cells if not cell.run)
        raise SandboxError(f"{chips[failed.chip_index].name}: {failed.reason}")
    for path in outs or ():
        _write(path, chips, works, cells, pair)
    if as_json:
        output.print_json(_data(chips, works, cells))
        return
    _print_pair(pair) if pair else _print_table(chips, works, cells)
    runs = [cell.run for cell in cells if cell.run]
    for warning in dict.fromkeys(f"{sections.title(r)}: {w}" for r in runs for w in r.result.warnings):
        output.note(f"Warning: {warning}")


def _record(chip: Chip, work: Workload, cell: Cell) -> dict[str, Any]:
    figures = {one.name: cell.run and one.of(cell.run.result) for one in _RECORDED}
    fits = {name: cell.run and getattr(cell.run.result, name) for name in _FITS}
    time = cell.comparison.time if cell.comparison else None
    verdict = {"speedup": time and time.ratio, "too_close": time and time.too_close, "reason": cell.reason}
    price = {name: cell.run and getattr(cell.run.result, name) for name in ("buildable", "cost_usd")}
    return {"chip": chip.name, "workload": sections.workload_name(work)} | figures | fits | verdict | price


def _data(chips: list[Chip], works: list[Workload], cells: list[Cell]) -> list[dict[str, Any]]:
    return [
        _record(chips[cell.chip_index], works[cell.work_index], cell)
        | {"comparison": cell.comparison and comparison_data(cell.comparison)}
        for cell in cells
    ]


def _write(
    path: str, chips: list[Chip], works: list[Workload], cells: list[Cell], pair: Comparison | None
) -> None:
    suffix = Path(path).suffix.lower()
    if suffix == ".json":
        write_atomically(path, json_text(_data(chips, works, cells)))
    elif suffix == ".csv":
        records = [_record(chips[cell.chip_index], works[cell.work_index], cell) for cell in cells]
        write_atomically(path, csv_text([records[0].keys(), *(record.values() for record in records)]))
    elif suffix == ".html" and pair:
        export(pair.design, path, comparison=pair)
    else:
        raise SandboxError(f"{path}: use .csv or .json, or .html for two chips on one workload")
    output.note(f"Wrote {path}")


def _print_pair(pair: Comparison) -> None:
    output.say(f"{sections.title(pair.design)}, against {pair.baseline.chip.name}", "bold")
    output.say(pair.sentence)
    for title, section in sections.comparison(pair).items():
        output.heading(title)
        output.table(*section)
    if pair.calibration:
        output.say("With --equalize, the design takes the baseline's calibration.", "dim")


def _print_table(chips: list[Chip], works: list[Workload], cells: list[Cell]) -> None:
    columns = ("Chip", ">Speedup", *(f">{one.title()}" for one in _SHOWN), "Bottleneck")
    for index, work in enumerate(works):
        output.heading(sections.workload_name(work))
        output.table(columns, [_row(chips[c.chip_index], c) for c in cells if c.work_index == index])
    compared = [cell.comparison for cell in cells if cell.comparison]
    output.say()
    if any(one.time.too_close for one in compared):
        output.say("~ Too close to call: the gap is inside the model's known error.", "dim")
    calibrations = {one.design.chip.name: one.calibration for one in compared if one.calibration}
    for name, differences in calibrations.items():
        paths = ", ".join(one.path.partition(".")[2] for one in differences)
        output.say(f"{name} is calibrated differently from {chips[0].name} (see --equalize): {paths}.", "dim")


def _row(chip: Chip, cell: Cell) -> tuple[str, ...]:
    if not cell.run:
        return chip.name, "", *[""] * len(_SHOWN), f"cannot run: {cell.reason}"
    result, speedup = cell.run.result, "" if cell.chip_index else "baseline"
    if cell.comparison:
        speedup = f"{'~' if cell.comparison.time.too_close else ''}{cell.comparison.time.ratio:.2f}×"
    bottleneck = bottleneck_label(explain(chip, result).bottleneck.key)
    bottleneck += " (does not fit)" * (not result.fits_memory) + " (cannot be built)" * (not result.buildable)
    return chip.name, speedup, *(one.text(result) for one in _SHOWN), bottleneck
