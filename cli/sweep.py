"""`chipsandbox sweep`: many designs, and their Pareto front."""

import contextlib
from collections import Counter
from concurrent.futures import Executor
from typing import Annotated, Any

import typer

from ..core.errors import SandboxError
from ..core.formats.designs.chips import load_chip
from ..core.results.metrics import METRICS, Metric, metrics
from ..core.studies.diagnosis.explain import bottleneck_label
from ..core.studies.sweeps.file import records
from ..core.studies.sweeps.pareto import pareto_front
from ..core.studies.sweeps.plan import Plan, plan_sweep
from ..core.studies.sweeps.point import Point
from ..core.studies.sweeps.pools import dask_pool, process_pool, usual_workers
from ..core.studies.sweeps.run import run_sweep
from . import options, output
from .options import option

MOST_ROWS = 40
MOST_REASONS = 5
FEWEST_FOR_POOL = 500  # simulations; fewer finish before the workers have started
SIMULATIONS_TO_SERVE = 50  # roughly, to find a design's best split and load
INTERRUPTED = 130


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
    solve: Annotated[str | None, option("--solve", "PATH", "Adjust this setting to hold the area.")] = None,
    area: Annotated[str | None, option("--area", "MM2", "The area to hold; by default the chip's.")] = None,
    max_area: Annotated[str | None, option("--max-area", "MM2", "The area budget.")] = None,
    max_power: Annotated[str | None, option("--max-power", "WATTS", "The power budget.")] = None,
    max_cost: Annotated[str | None, option("--max-cost", "DOLLARS", "The budget to build a chip.")] = None,
    goal: Annotated[
        str | None, option("--goal", "METRIC", "Such as energy, or dollars for a million tokens served.")
    ] = None,
    speed: options.Speed = None,
    prompt: options.Prompt = None,
    answer: options.Output = None,
    max_chips: options.MaxChips = None,
    max_first_token: options.MaxFirstToken = None,
    users: Annotated[str | None, option("--users", "N", "Serve so many, on the given split.")] = None,
    search: Annotated[int | None, option("--search", "N", "Search a large grid with N points.")] = None,
    params: options.Params = None,
    settings: options.Settings = None,
    without: options.Without = None,
    added: options.Added = None,
    seed: options.Seed = 0,
    rotate: options.Rotate = None,
    exact: options.Exact = False,
    jobs: Annotated[int | None, option("--jobs", "N", "Processes to use.", "-j")] = None,
    dask: Annotated[str | None, option("--dask", "ADDRESS", "Use this Dask scheduler's cluster.")] = None,
    out: Annotated[str | None, option("--out", "FILE", "A CSV file to write, and resume from.", "-o")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Simulate many designs, and find the Pareto front of time, energy and area, or of a goal."""
    chip = options.edited(load_chip(chip_name), settings, without, added)
    specs = [options.workload_spec(spec) for spec in workloads]
    weights: list[Any] = [own.pop("weight", 1.0) for _, own in specs]
    serving = options.given(
        speed=speed, prompt=prompt, output=answer, max_chips=max_chips, max_first_token=max_first_token,
        users=users,
    )  # fmt: skip
    plan = plan_sweep(
        chip,
        list(zip(options.open_workloads(specs, params, check=not serving), weights, strict=True)),
        options.pairs("--vary", vary, "cores=1,2,4"),
        link=options.pairs("--link", link, "mxu.cols=mxu.rows"),
        solve=solve, area=area, max_area=max_area, max_power=max_power, search=search,
        max_cost=max_cost, goal=goal, serving=serving, seed=seed, rotate=rotate, exact=exact,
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
        simulations = plan.total * (SIMULATIONS_TO_SERVE if plan.serves else len(plan.works))
        jobs = usual_workers() if plan.exact or simulations >= FEWEST_FOR_POOL else 1
    return contextlib.nullcontext() if jobs == 1 else process_pool(jobs)


def _print(plan: Plan, points: list[Point]) -> None:
    front = pareto_front(points)
    on_front = {point.index for point in front}
    if len(points) <= MOST_ROWS:
        shown = sorted(points, key=lambda point: point.index)
    else:
        shown = front[:MOST_ROWS]
        output.say(f"The best {len(shown)} designs on the Pareto front; --out and --json give them all.")
    titles = [f">{title}" for title in (*plan.knobs, *(title for title, _, _ in _figures(plan)))]
    columns = ("", *titles, "Bottleneck", *["Deployment"] * plan.serves)
    output.table(columns, [("*" if point.index in on_front else "", *_row(plan, point)) for point in shown])
    searched = f", searched from {plan.grid_size:,}" if plan.total < plan.grid_size else ""
    output.say()
    output.say(f"{len(points):,} designs{searched}; {len(front):,} on the Pareto front (*).")
    if plan.goal and front:
        aim, best = METRICS[plan.goal], front[0]
        settings = ", ".join(f"{path}={text}" for path, text in best.values.items())
        output.say(f"{aim.title()}: the best is {aim.show(best.goal_value)}, with {settings}.")
    reasons = Counter((point.status, point.reason) for point in points if point.status != "ok")
    for (status, reason), count in reasons.most_common(MOST_REASONS):
        output.say(f"{count:,} {status}: {reason}")
    if others := sum(count for _, count in reasons.most_common()[MOST_REASONS:]):
        output.say(f"{others:,} left out for other reasons")


def _figures(plan: Plan) -> list[tuple[str, Metric, str]]:
    """For each column its title, its metric, and the attribute of a point that holds it."""
    spent = metrics("next_token", "energy_per_token") if plan.serves else metrics("time", "energy")
    columns = {one.name: name for one, name in zip(spent, ("time_s", "energy_j"), strict=True)}
    columns |= {name: name for name in ("area_mm2", "power_w", "cost_usd")}
    columns = {plan.goal: "goal_value"} | columns if plan.goal else columns
    return [(METRICS[name].title(), METRICS[name], attribute) for name, attribute in columns.items()]


def _row(plan: Plan, point: Point) -> tuple[str, ...]:
    values = [point.values.get(path, "") for path in plan.knobs]
    if point.status == "impossible":
        return (*values, *[""] * len(_figures(plan)), "impossible")
    figures = [one.show(getattr(point, attribute)) for _, one, attribute in _figures(plan)]
    bottleneck = bottleneck_label(point.bottleneck) + (" (excluded)" if point.reason else "")
    return *values, *figures, bottleneck, *[point.deployment] * plan.serves
