"""`chipsandbox sweep`: many designs, and their Pareto front."""

import contextlib
from collections import Counter
from concurrent.futures import Executor
from typing import Annotated, Any

import typer

from ..core.errors import SandboxError
from ..core.formats.designs.chips import load_chip
from ..core.studies.diagnosis.explain import bottleneck_label
from ..core.studies.sweeps.file import records
from ..core.studies.sweeps.pareto import pareto_front
from ..core.studies.sweeps.plan import Plan, plan_sweep
from ..core.studies.sweeps.point import Point
from ..core.studies.sweeps.pools import dask_pool, process_pool, usual_workers
from ..core.studies.sweeps.run import run_sweep
from ..core.units import show_area, show_energy, show_power, show_time
from . import options, output

MOST_ROWS = 40
MOST_REASONS = 5
FEWEST_FOR_POOL = 500  # simulations; fewer finish before the workers have started
INTERRUPTED = 130


def _option(flag: str, metavar: str, help: str, *short: str) -> Any:
    return typer.Option(flag, *short, metavar=metavar, help=help)


def command(
    chip_name: options.ChipName,
    workloads: Annotated[
        list[str],
        typer.Argument(metavar="WORKLOAD...", help="One, or a mix such as llama3-8b,phase=decode,weight=64."),
    ],
    vary: Annotated[
        list[str] | None,
        options.repeated("--vary", "PATH=VALUES", "Such as 1,2,4 or 1..8 or 4MiB..64MiB:x2 or 1GHz..2GHz:5."),
    ] = None,
    link: Annotated[
        list[str] | None, options.repeated("--link", "PATH=OTHER", "Make a setting follow a varied one.")
    ] = None,
    solve: Annotated[str | None, _option("--solve", "PATH", "Adjust this setting to hold the area.")] = None,
    area: Annotated[str | None, _option("--area", "MM2", "The area to hold; by default the chip's.")] = None,
    max_area: Annotated[str | None, _option("--max-area", "MM2", "The area budget.")] = None,
    max_power: Annotated[str | None, _option("--max-power", "WATTS", "The power budget.")] = None,
    search: Annotated[int | None, _option("--search", "N", "Search a large grid with N points.")] = None,
    params: options.Params = None,
    settings: options.Settings = None,
    without: options.Without = None,
    added: options.Added = None,
    seed: options.Seed = 0,
    rotate: options.Rotate = None,
    exact: options.Exact = False,
    jobs: Annotated[int | None, _option("--jobs", "N", "Processes to use.", "-j")] = None,
    dask: Annotated[str | None, _option("--dask", "ADDRESS", "Use this Dask scheduler's cluster.")] = None,
    out: Annotated[
        str | None, _option("--out", "FILE", "A CSV file to write, and resume from.", "-o")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Simulate many designs, and find the Pareto front of time, energy and area."""
    chip = options.edited(load_chip(chip_name), settings, without, added)
    specs = [options.workload_spec(spec) for spec in workloads]
    weights: list[Any] = [own.pop("weight", 1.0) for _, own in specs]
    plan = plan_sweep(
        chip,
        list(zip(options.open_workloads(specs, params), weights, strict=True)),
        options.pairs("--vary", vary, "cores=1,2,4"),
        link=options.pairs("--link", link, "mxu.cols=mxu.rows"),
        solve=solve, area=area, max_area=max_area, max_power=max_power, search=search,
        seed=seed, rotate=rotate, exact=exact,
    )  # fmt: skip

    points = []
    try:
        with (
            _executor(plan, jobs, dask) as executor,
            output.progress_bar(f"{plan.total:,} designs") as progress,
            contextlib.closing(run_sweep(plan, executor, out)) as stream,
        ):
            for point in stream:
                points.append(point)
                progress(len(points) / plan.total)
    except KeyboardInterrupt:
        remedy = "Run the same command to resume." if out else "With --out, a sweep can be resumed."
        output.note(f"Stopped after {len(points):,} of {plan.total:,} designs. {remedy}")
        raise typer.Exit(INTERRUPTED) from None
    if out:
        output.note(f"Wrote {out}")
    output.print_json(records(plan, points)) if as_json else _print(plan, points)


def _executor(
    plan: Plan, jobs: int | None, dask: str | None
) -> contextlib.AbstractContextManager[Executor | None]:
    if dask is not None:
        if jobs is not None:
            raise SandboxError("--jobs is for this computer and --dask for a cluster; give only one")
        return dask_pool(dask)
    if jobs is None:
        jobs = usual_workers() if plan.exact or plan.total * len(plan.works) >= FEWEST_FOR_POOL else 1
    return contextlib.nullcontext() if jobs == 1 else process_pool(jobs)


def _print(plan: Plan, points: list[Point]) -> None:
    front = pareto_front(points)
    on_front = {point.index for point in front}
    if len(points) <= MOST_ROWS:
        shown = sorted(points, key=lambda point: point.index)
    else:
        shown = front[:MOST_ROWS]
        output.say(f"The fastest {len(shown)} designs on the Pareto front; --out and --json give them all.")
    columns = ("", *(f">{path}" for path in plan.knobs), ">Time", ">Energy", ">Area", ">Power", "Bottleneck")
    output.table(columns, [("*" if point.index in on_front else "", *_row(plan, point)) for point in shown])
    searched = f", searched from {plan.grid_size:,}" if plan.total < plan.grid_size else ""
    output.say()
    output.say(f"{len(points):,} designs{searched}; {len(front):,} on the Pareto front (*).")
    reasons = Counter((point.status, point.reason) for point in points if point.status != "ok")
    for (status, reason), count in reasons.most_common(MOST_REASONS):
        output.say(f"{count:,} {status}: {reason}")
    if others := sum(count for _, count in reasons.most_common()[MOST_REASONS:]):
        output.say(f"{others:,} left out for other reasons")


def _row(plan: Plan, point: Point) -> tuple[str, ...]:
    values = [point.values.get(path, "") for path in plan.knobs]
    if point.status == "impossible":
        return (*values, "", "", "", "", "impossible")
    figures = show_time(point.time_s), show_energy(point.energy_j), show_area(point.area_mm2)
    bottleneck = bottleneck_label(point.bottleneck) + (" (excluded)" if point.reason else "")
    return *values, *figures, show_power(point.power_w), bottleneck
