"""A study as one HTML file that needs nothing else, with the study in it."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from functools import partial

from ..chip.chip import Chip
from ..errors import SandboxError
from ..formats.inputs import FilePath, check_output, files_of
from ..formats.writing import write_atomically
from ..results.metrics import metrics
from ..studies.comparison.compare import Cell, stream_table
from ..studies.comparison.differences import chip_differences
from ..studies.diagnosis.explain import explain
from ..studies.study.figures import figure_in, figures_of
from ..studies.study.model import Study, workload_name
from ..studies.study.offers import Offer, frontier_of, is_servable, offer_at, served_model, verdict
from ..studies.study.sweeps import Sweep, reference_points
from ..studies.study.writer import dumps
from ..studies.sweeps.pareto import pareto_front
from ..workload.workload import Progress
from . import markup
from .building import caveats, design_html
from .drawings import plots
from .markup import card, heading, table, text
from .sections import Section
from .titles import titled

_OF_A_CHIP = metrics("peak", "sram", "area", "cost")
_OF_A_RUN = metrics("time", "throughput", "share_of_peak", "energy", "power")
_OF_AN_OFFER = metrics("dollars", "speed", "first_token", "tokens_per_chip")
_BEST_POINTS, _MOST_DIFFERENCES = 5, 12
_CLOSE = "≈ marks a difference that is within the model's error."


def export_study(study: Study, path: FilePath, progress: Progress | None = None) -> None:
    if not os.fspath(path).lower().endswith((".html", ".htm")):
        raise SandboxError(f"{path}: a study's report is HTML; end the name in .html")
    check_output(path, files_of(*study.workloads))
    write_atomically(path, study_html(study, progress or (lambda share: None)))


def study_html(study: Study, progress: Progress) -> str:
    """Every figure is simulated afresh, but for the sweeps' points."""
    progress(0.0)
    first = study.baseline or 0
    order = [first, *(at for at in range(len(study.designs)) if at != first)]
    chips = [study.designs[at] for at in order]
    cells = list(stream_table(chips, study.workloads, 0, study.rotate))
    shown = [cell for cell in cells if cell.work_index == study.open_workload]
    body = [
        card("Notes", text(study.notes.strip(), "notes")) if study.notes.strip() else "",
        card("Designs", table(_designs(study, chips, shown))),
        _serving(study, progress),
        card("Workloads", *_workloads(study, chips, cells), text(_CLOSE, "muted")),
        *(_sweep(study, sweep) for sweep in study.sweeps),
        *(_design(study, chip, cell) for chip, cell in zip(chips, shown, strict=True)),
        card("Caveats", markup.bullets(_caveats(study, shown))),
        card(
            "Rebuild it",
            f"<p>Save {markup.download('study.toml', dumps(study))}, then open it in the window or run:</p>",
            '<pre class="command">chipsandbox report study.toml --out report.html</pre>',
        ),
    ]
    against = "" if study.baseline_chip is None else f", against {study.baseline_chip.name}"
    return markup.page(study.title, f"A study of {len(chips)} design{'s' * (len(chips) > 1)}{against}", body)


def _designs(study: Study, chips: Sequence[Chip], cells: Sequence[Cell]) -> Section:
    rows: list[tuple[str, ...]] = []
    for chip, cell in zip(chips, cells, strict=True):
        name, result = chip.name + " (baseline)" * (chip is study.baseline_chip), cell.run and cell.run.result
        figures = [one.text(result) if result else "" for one in _OF_A_CHIP]
        rows.append((name, *figures, "cannot run" if not result else "yes" if result.buildable else "no"))
    return Section(("Design", *(f">{one.title()}" for one in _OF_A_CHIP), "Can be built"), rows)


def _serving(study: Study, progress: Progress) -> str:
    model = next(filter(is_servable, (study.workload, *study.workloads)), None)
    if model is None:
        return ""
    work, target, whole, offers = served_model(model), study.target, [], []
    for at, chip in enumerate(study.designs):
        whole.append(frontier_of(chip, work, target, partial(_part_done, progress, at, len(study.designs))))
        offers.append(offer_at(chip, work, target))
    baseline = None if study.baseline is None else offers[study.baseline]
    rivals = [offer for offer in offers if offer.points and offer is not baseline]
    said = [verdict(baseline, offer).sentence for offer in rivals if baseline and baseline.points]
    said += [f"{offer.chip.name}: {offer.problem}." for offer in offers if offer.problem]
    said += [
        f"{offer.chip.name}: {warning}"
        for offer in offers
        for one in offer.points
        for warning in one.warnings
    ]
    conditions = (
        f"{workload_name(work)}; prompts of {target.prompt:,} tokens and answers of {target.output:,}, "
        f"on up to {target.max_chips:,} chip{'s' * (target.max_chips > 1)}."
    )
    return card(
        f"Serving at {target.speed:g} tokens a second a user",
        text(conditions, "muted"),
        plots.frontiers(whole, offers, study.baseline, target.speed),
        table(_offers(offers)),
        markup.bullets(said),
    )


def _part_done(progress: Progress, part: int, parts: int, share: float) -> None:
    progress((part + share) / parts)


def _offers(offers: Sequence[Offer]) -> Section:
    rows: list[tuple[str, ...]] = [
        (offer.chip.name, *(one.text(point) for one in _OF_AN_OFFER), point.summary)
        for offer in offers
        for point in offer.points
    ]
    return Section(("Design", *(f">{one.title()}" for one in _OF_AN_OFFER), "Deployment"), rows)


def _workloads(study: Study, chips: Sequence[Chip], cells: Sequence[Cell]) -> Iterator[str]:
    for at, work in enumerate(study.workloads):
        own = [cell for cell in cells if cell.work_index == at]
        results = [cell.run.result for cell in own if cell.run]
        shown = [one for one in _OF_A_RUN if results and one.applies_to(results[0])]
        rows: list[tuple[str, ...]] = []
        for chip, cell in zip(chips, own, strict=True):
            figures = [one.text(cell.run.result) if cell.run else "" for one in shown]
            gap = cell.comparison and cell.comparison.time
            speedup = f"{'≈ ' * gap.too_close}{gap.ratio:.2f}×" if gap else ""
            remark = cell.reason or ("does not fit" if cell.run and not cell.run.result.fits_memory else "")
            rows.append((chip.name, *figures, speedup, remark))
        titles = (f">{one.title(results[0].item_name)}" for one in shown)
        yield heading(workload_name(work)) + table(Section(("Design", *titles, ">Speedup", ""), rows))


def _sweep(study: Study, sweep: Sweep) -> str:
    plan, baseline = sweep.plan, study.baseline_chip
    references = list(reference_points(plan, baseline or plan.chip))
    figures = dict.fromkeys([next(iter(figures_of(plan).values())), figure_in(plan, "area_mm2")])
    best = pareto_front(sweep.points)[:_BEST_POINTS]
    rows = [(one.title, *map(one.text, best)) for one in figures]
    rows += [(path, *(point.values.get(path, "") for point in best)) for path in plan.knobs]
    out = sum(point.status != "ok" for point in sweep.points)
    done = (
        f"{len(sweep.points):,} of {plan.grid_size:,} designs were simulated, and {out:,} of them ruled out."
    )
    works = " and ".join(workload_name(served_model(work) if plan.serves else work) for work in plan.works)
    return card(
        f"Sweep of {sweep.title}",
        text(f"On {works}. {done}", "muted"),
        plots.sweep_plot(sweep, references, (baseline or plan.chip).name),
        table(Section(("The front's best", *(f">{at + 1}" for at in range(len(best)))), rows)) * bool(best),
    )


def _design(study: Study, chip: Chip, cell: Cell) -> str:
    html = [text(cell.reason, "warning")] * bool(cell.reason)
    with contextlib.suppress(SandboxError):  # the reason says why a chip has no figures
        html.append(design_html(chip, cell.run))
    if study.baseline_chip is not None and chip is not study.baseline_chip:
        differences, _ = chip_differences(study.baseline_chip, chip)
        rows = [(one.path, one.baseline, one.design) for one in differences]
        listed = table(Section(("Setting", "Baseline", "This design"), list(rows)))
        folded = (
            f"<details><summary>{len(rows)} settings differ from the baseline's</summary>{listed}</details>"
        )
        html.append(folded if len(rows) > _MOST_DIFFERENCES else listed * bool(rows))
    if cell.run is not None:
        why = titled(explain(chip, cell.run.result).sentence, chip)
        html += [heading(f"On {workload_name(study.workload)}"), text(why), plots.roofline(cell.run)]
    return card(chip.name, *html)


def _caveats(study: Study, cells: Sequence[Cell]) -> list[str]:
    lines = caveats([cell.run for cell in cells if cell.run])
    fitted = [
        cell.run.chip.name for cell in cells if cell.run and cell.comparison and cell.comparison.calibration
    ]
    if fitted:
        lines.append(
            f"{', '.join(fitted)}: calibrated differently from the first design, which shapes the gap."
        )
    lines += [
        f"The sweep of {sweep.title} was run by another version of the simulator; the rest is this version's."
        for sweep in study.sweeps
        if sweep.outdated
    ]
    return lines + [f"Left out, as it was not read: {', '.join(one.needs)}." for one in study.unread]
