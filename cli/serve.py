"""`chipsandbox serve`: a language model answering requests, or its frontier of speed against dollars."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.chip.chip import Chip
from ..core.errors import SandboxError
from ..core.formats.csv_writer import csv_text
from ..core.formats.designs.chips import load_chip
from ..core.formats.writing import write_atomically
from ..core.reports.export import FORMAT, json_text
from ..core.reports.serving import deployments, served_figures, served_record
from ..core.serving.frontier import best_serving, serving_frontier
from ..core.serving.serve import serve
from ..core.serving.served import Served
from ..core.serving.traffic import Traffic
from ..core.workload.workload import Workload
from . import options, output
from .options import option


def command(
    chip_name: options.ChipName,
    workload: Annotated[
        str, typer.Argument(metavar="MODEL", help="Such as llama3-70b,chips=4,software=vllm.")
    ],
    prompt: options.Prompt = None,
    answer: options.Output = None,
    users: Annotated[str | None, option("--users", "N", "Keep this many requests in flight.")] = None,
    rate: Annotated[str | None, option("--rate", "N", "Requests a second, arriving at random.")] = None,
    frontier: Annotated[
        bool, typer.Option("--frontier", help="Search splits and loads; the default without a load.")
    ] = False,
    speed: options.Speed = None,
    max_chips: options.MaxChips = None,
    max_first_token: options.MaxFirstToken = None,
    spread: Annotated[str | None, option("--spread", "SIGMA", "The lengths' log-normal sigma.")] = None,
    prefix_hits: Annotated[
        str | None, option("--prefix-hits", "SHARE", "The share of each prompt that is cached.")
    ] = None,
    drafts: Annotated[str | None, option("--drafts", "N", "Tokens guessed ahead in each step.")] = None,
    acceptance: Annotated[
        str | None, option("--acceptance", "SHARE", "The chance that a guess is right.")
    ] = None,
    scheduler: Annotated[
        list[str] | None, options.repeated("--scheduler", "NAME=VALUE", "Such as step_tokens=2048.")
    ] = None,
    prefill_chip: Annotated[
        str | None, option("--prefill-chip", "CHIP", "Prefill in a separate pool of this chip.")
    ] = None,
    prefill_params: Annotated[
        list[str] | None,
        options.repeated("--prefill", "NAME=VALUE", "The prefill pool's own, such as chips=2."),
    ] = None,
    params: options.Params = None,
    settings: options.Settings = None,
    without: options.Without = None,
    added: options.Added = None,
    seed: options.Seed = 0,
    outs: Annotated[
        list[str] | None, options.repeated("--out", "FILE", "Write a .csv or .json file.", "-o")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Serve requests: times, tokens a second and dollars. Without a load, find the frontier."""
    chip = options.edited(load_chip(chip_name), settings, without, added)
    (work,) = options.open_workloads([options.workload_spec(workload)], params, check=False)
    traffic = options.given(
        prompt=prompt, output=answer, spread=spread, prefix_hits=prefix_hits, drafts=drafts,
        acceptance=acceptance, seed=seed,
    )  # fmt: skip
    pool = options.given(
        prefill_chip=prefill_chip and load_chip(prefill_chip),
        prefill_work=work.with_params(**options.pairs("--prefill", prefill_params, "chips=2"))
        if prefill_params
        else None,
    )
    limits = options.given(max_chips=max_chips, max_first_token=max_first_token)
    load = options.given(users=users, rate=rate)
    if load and (frontier or limits or speed):
        raise SandboxError(
            "--users and --rate load the given split; --frontier, --speed, --max-chips and --max-first-token "
            "search for one. Use one kind"
        )
    if pool and not load:
        raise SandboxError("a prefill pool needs a load; give --users or --rate")
    for path in outs or ():
        if Path(path).suffix.lower() not in (".csv", ".json"):
            raise SandboxError(f"{path}: end the name in .csv or .json")
    options.check_outputs(outs)

    rules = options.pairs("--scheduler", scheduler, "step_tokens=2048")
    found: Served | list[Served]
    if load:
        found = serve(chip, work, **traffic, **load, **pool, scheduler=rules)
    elif speed and not frontier:
        found = best_serving(chip, work, Traffic(**traffic), speed=speed, **limits, scheduler=rules)
    else:
        with output.progress_bar("Searching splits and loads") as progress:
            found = serving_frontier(chip, work, **traffic, **limits, scheduler=rules, progress=progress)
        if speed:
            cheapest = best_serving(chip, work, Traffic(**traffic), speed=speed, **limits, scheduler=rules)
            found = [*(one for one in found if one.next_token_s < cheapest.next_token_s), cheapest]
    _report(chip, pool.get("prefill_chip"), work, Traffic(**traffic), found, outs or [], as_json)


def _report(
    chip: Chip,
    prefill_chip: Chip | None,
    work: Workload,
    traffic: Traffic,
    found: Served | list[Served],
    outs: list[str],
    as_json: bool,
) -> None:
    points = found if isinstance(found, list) else [found]
    about = {"format": FORMAT, "chip": chip.name, "prompt": traffic.prompt, "output": traffic.output}
    about |= {"prefill_chip": prefill_chip.name} if prefill_chip else {}
    records: list[dict[str, Any]] = [about | point.to_dict() for point in points]
    data = records if isinstance(found, list) else records[0]
    for path in outs:
        rows = [served_record(point) for point in points]
        as_csv = Path(path).suffix.lower() == ".csv"
        write_atomically(
            path, csv_text([rows[0], *(row.values() for row in rows)]) if as_csv else json_text(data)
        )
        output.note(f"Wrote {path}")
    if as_json:
        output.print_json(data)
        return
    software = work.params["software"]
    pool = f", with prefill on {prefill_chip.name}" if prefill_chip else ""
    output.say(f"{work.title} on {chip.name}{pool}", "bold")
    under = "the hardware's limit, with no software cost" if software == "none" else f"under {software}"
    output.say(f"Prompts of {traffic.prompt:,} tokens and answers of {traffic.output:,}; {under}", "dim")
    output.table(*(deployments(found) if isinstance(found, list) else served_figures(found)))
    output.say(points[0].trust.sentence, "dim")
    for warning in dict.fromkeys(warning for point in points for warning in point.warnings):
        output.note(f"Warning: {warning}")
