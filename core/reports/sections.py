"""Findings as titled rows of text, for the command's tables and the report's."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..chip.costs import resolve
from ..chip.edits import with_workload
from ..formats.designs.writer import dumps
from ..results.metrics import metrics
from ..studies.comparison.compare import Comparison, Gap, Run
from ..studies.diagnosis.advice import Advice
from ..studies.diagnosis.explain import Explanation, explain
from ..studies.spread import Spread
from ..studies.study.model import changed_params as changed_params
from ..units import show_area, show_bytes, show_energy, show_share, show_time
from ..workload.workload import Workload

if TYPE_CHECKING:
    from ..results.result import OpResult, Result

NO_ADVICE = "None of the edits that were tried gains 1% and still gives a design that fits."
ADVICE_KINDS = {False: "Change the chip", True: "Change the model"}  # by `Edit.changes_model`
NOTICEABLE_GAIN = 0.001  # of the larger figure
HEADLINE = metrics(
    "time", "throughput", "share_of_peak", "achieved", "peak", "energy", "energy_per_item", "power", "area",
    "sram", "cost", "dollars_per_hour", "dollars_per_pass", "dollars_per_million",
)  # fmt: skip
THROTTLED = metrics("sustained_power", "clock")


class Section(NamedTuple):
    columns: tuple[str, ...]  # one that starts with ">" holds numbers, and is aligned to the right
    rows: list[tuple[str, ...]]


def workload_name(work: Workload) -> str:
    return ", ".join([work.name, *(f"{name}={value}" for name, value in changed_params(work).items())])


def design_text(run: Run) -> str:
    """The design file, with the workload in it."""
    return dumps(with_workload(run.chip, run.work.source, changed_params(run.work)))


def title(run: Run) -> str:
    return f"{run.work.title} on {run.chip.name}"


def conditions(run: Run) -> str:
    changed = changed_params(run.work)
    shown = [one.name for one in run.work.parameters if one.main or one.name in changed]
    start = "cold start" if run.rotate is None else f"steady state, rotate={run.rotate}"
    words = [*(f"{name}={run.work.params[name]}" for name in shown), start]
    return ", ".join(words + [f"seed={run.seed}"] * bool(run.seed) + ["exact"] * run.exact)


def _figures(result: "Result") -> dict[str, tuple[float, str]]:
    throttled = THROTTLED if result.sustained_clock_share < 1.0 else ()
    shown = [one for one in (*HEADLINE, *throttled) if one.applies_to(result)]
    return {one.title(result.item_name): (one.of(result), one.text(result)) for one in shown}


def headline(result: "Result") -> list[tuple[str, str]]:
    return [(label, text) for label, (_, text) in _figures(result).items()]


def causes(why: Explanation) -> Section:
    rows = [(one.label, show_time(one.time_s), show_share(one.share)) for one in (why.useful, *why.causes)]
    return Section(("Cause", ">Time", ">Share"), list(rows))


def tag_energies_j(run: Run) -> dict[str, float]:
    """How much of each cache's energy goes on looking up its tags."""
    shares = {name: figures.tag_share for name, figures in resolve(run.chip).parts.items()}
    return {name: share * run.result.parts[name].energy_j for name, share in shares.items() if share}


def parts(result: "Result") -> Section:
    rows: list[tuple[str, ...]] = []
    for name, part in result.parts.items():
        traffic = (show_bytes(size) if size else "" for size in (part.read_bytes, part.write_bytes))
        hits = "" if part.hit_rate is None or not part.read_bytes else show_share(part.hit_rate)
        label, busy = ("idle, other", "") if name == "other" else (name, show_share(part.utilization))
        rows.append((label, busy, *traffic, hits, show_energy(part.energy_j), show_area(part.area_mm2)))
    return Section(("Part", ">Busy", ">Read", ">Written", ">Hits", ">Energy", ">Area"), rows)


def wasted_s(op: "OpResult") -> float:
    return op.repeat * sum(op.losses.values())


def tile_text(op: "OpResult") -> str:
    return "x".join(map(str, op.tiling.tile)) if op.tiling and op.flops else ""


def operations(run: Run, most: int) -> Section:
    rows: list[tuple[str, ...]] = []
    for op in sorted(run.result.ops, key=wasted_s, reverse=True)[:most]:
        why = explain(run.chip, op)
        times = show_time(op.time_s * op.repeat), show_time(wasted_s(op)), show_share(why.useful.share)
        rows.append(
            (op.name, str(op.repeat), *times, why.causes[0].label if why.causes else "", tile_text(op))
        )
    return Section(("Op", ">Runs", ">Time", ">Wasted", ">Of peak", "Largest loss", "Tile"), rows)


def _signed(share: float) -> str:
    return "0%" if abs(share) < 0.0005 else ("+" if share > 0 else "-") + show_share(abs(share))


def advice(found: Sequence[Advice]) -> list[Section]:
    """Changes to the chip, then changes to the model. A kind that has none is left out."""
    rows: dict[bool, list[tuple[str, ...]]] = {False: [], True: []}
    for one in found:
        label = one.edit.label + (" (makes it fit)" if one.makes_it_fit else "")
        changes = map(_signed, (one.cost_change, one.area_change, one.energy_change))
        rows[one.edit.changes_model].append((label, f"{one.speedup:.2f}×", *changes))
    columns = (">Speedup", ">Cost", ">Area", ">Energy")
    return [Section((ADVICE_KINDS[kind], *columns), own) for kind, own in rows.items() if own]


def spread(found: Spread) -> str:
    repeats, median = len(found.times_s), show_time(found.median_s)
    if min(found.times_s) == max(found.times_s):
        return f"All {repeats} steady-state repeats take the same time, {median}."
    tail = f"{show_time(found.p99_s)} ({_signed(found.p99_s / found.median_s - 1)})"
    ends = f"{show_time(min(found.times_s))} to {show_time(max(found.times_s))}"
    return f"Over {repeats} steady-state repeats, from {ends}: median {median}, 99th percentile {tail}."


def _gains(first: str, gap: Gap, show: Callable[[float], str]) -> Section:
    least = NOTICEABLE_GAIN * max(gap.baseline, gap.design)
    rows: list[tuple[str, ...]] = [
        (gain.label, show(gain.baseline), show(gain.design), _signed(-gain.saved / gap.baseline))
        for gain in gap.gains
        if max(gain.baseline, gain.design) >= least
    ]
    return Section((first, ">Baseline", ">Design", ">Change of total"), rows)


def comparison(pair: Comparison) -> dict[str, Section]:
    """By title. Sections with nothing to say are left out."""
    old, new = _figures(pair.baseline.result), _figures(pair.design.result)
    close = {"Time": pair.time.too_close, "Energy": pair.energy.too_close}
    figures: list[tuple[str, ...]] = []
    for label in (label for label in old if label in new):
        change = _signed(new[label][0] / old[label][0] - 1) if old[label][0] else ""
        verdict = "too close to call" if close.get(label) and old[label] != new[label] else ""
        figures.append((label, old[label][1], new[label][1], change, verdict))
    found = {
        "Figures": Section(("Figure", ">Baseline", ">Design", ">Change", ""), figures),
        "Time by cause": _gains("Cause", pair.time, show_time),
        "Energy by part": _gains("Part", pair.energy, show_energy),
    }
    for name, differences in (("Settings", pair.settings), ("Calibration", pair.calibration)):
        rows: list[tuple[str, ...]] = [(one.path, one.baseline, one.design) for one in differences]
        found[name] = Section(("Setting", "Baseline", "Design"), rows)
    return {name: section for name, section in found.items() if section.rows}
