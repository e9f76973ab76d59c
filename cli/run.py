"""`chipsandbox run`: one workload on one chip."""

from typing import Annotated

import typer

from ..core.formats.designs.chips import load_chip
from ..core.reports import building, sections
from ..core.reports.export import export, kind_of_export, run_data
from ..core.results.result import Result
from ..core.studies.comparison.compare import Run, run_of
from ..core.studies.diagnosis.advice import advise
from ..core.studies.diagnosis.explain import explain
from ..core.studies.spread import spread
from ..core.units import show_bytes, show_size, show_time
from . import options, output

LONGEST_OPS = 30


def command(
    chip_name: options.ChipName,
    workload: Annotated[
        str | None,
        typer.Argument(metavar="[WORKLOAD]", help="A preset or a file; by default, the one in the design."),
    ] = None,
    params: options.Params = None,
    settings: options.Settings = None,
    without: options.Without = None,
    added: options.Added = None,
    seed: options.Seed = 0,
    rotate: options.Rotate = None,
    exact: options.Exact = False,
    ops: Annotated[bool, typer.Option("--ops", help="List the ops that waste the most time.")] = False,
    package: Annotated[
        bool, typer.Option("--package", help="Show the package, its limits, the cost and the other area.")
    ] = False,
    with_advice: Annotated[bool, typer.Option("--advice", help="Try edits, and rank what helps.")] = False,
    with_spread: Annotated[
        bool, typer.Option("--spread", help="Repeat 100 times amid other work; give the median and p99.")
    ] = False,
    outs: Annotated[
        list[str] | None,
        options.repeated("--out", "FILE", "Write a .csv, .json, .trace.json, .html or .toml file.", "-o"),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Simulate a workload on a chip, and say where the time goes."""
    chip = options.edited(load_chip(chip_name), settings, without, added)
    if workload is None:
        work = options.stored_workload(chip).with_params(**options.pairs("--param", params, "batch=8"))
    else:
        (work,) = options.open_workloads([options.workload_spec(workload)], params)
    for path in outs or ():
        kind_of_export(path)
    options.check_outputs(outs)

    run = run_of(chip, work, seed, rotate, exact)
    advice = times = None
    if with_advice:
        with output.progress_bar("Trying edits") as progress:
            advice = advise(chip, work, seed, rotate, progress)
    if with_spread:
        with output.progress_bar("Repeating") as progress:
            times = spread(chip, work, seed=seed, progress=progress)
    for path in outs or ():
        export(run, path, advice, spread=times)
        output.note(f"Wrote {path}")
    if as_json:
        output.print_json(run_data(run, advice, times))
        return

    _print_run(run)
    if package:
        output.heading("Package")
        output.say(building.contents(chip))
        for table in (building.limits, building.bill, building.other_area):
            output.table(*table(chip))
    if ops:
        output.heading("Operations, by time wasted")
        output.table(*sections.operations(run, LONGEST_OPS))
    if advice is not None:
        output.heading("What would help")
        for section in sections.advice(advice):
            output.table(*section)
        if not advice:
            output.say(sections.NO_ADVICE)
    if times:
        output.heading("Spread")
        output.say(sections.spread(times))
    for warning in run.result.warnings:
        output.note(f"Warning: {warning}")


def _print_run(run: Run) -> None:
    output.say(sections.title(run), "bold")
    output.say(sections.conditions(run), "dim")
    output.table(("", ">"), sections.headline(run.result))
    output.say(run.result.trust.sentence, "dim")
    why = explain(run.chip, run.result)
    output.heading("Why not peak")
    output.say(why.sentence)
    columns, rows = sections.causes(why)
    bars = [output.bar(cause.share) for cause in (why.useful, *why.causes)]
    output.table((*columns, ""), [(*row, bar) for row, bar in zip(rows, bars, strict=True)])
    output.heading("Parts")
    output.table(*sections.parts(run.result))
    if run.work.splits:
        _print_system(run.result)


def _print_system(result: Result) -> None:
    system = result.system
    memory = max((stage.memory for stage in system.stages), key=lambda use: use.total_bytes)
    kinds = zip(("weights", "optimizer", "activations", "KV cache"), memory, strict=True)
    held = ", ".join(f"{kind} {show_size(size_bytes)}" for kind, size_bytes in kinds if size_bytes)
    output.heading("System")
    output.say(f"Split: {system.split}. Software: {system.software}.")
    output.say(f"Memory of the fullest chip: {held}; of {show_size(system.capacity_bytes)}.")
    if system.traffic:
        rows = [
            (
                one.degree,
                str(one.chips),
                show_bytes(sum(one.sent_bytes.values())),
                show_time(one.wire_s),
                show_time(one.exposed_s),
            )
            for one in system.traffic
        ]
        output.table(("Exchanges", ">Chips", ">Sent", ">On the wire", ">Not hidden"), rows)
