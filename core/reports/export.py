"""Writes a run to a file, in the form that the file's name asks for."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ..errors import SandboxError
from ..formats.csv_writer import csv_text
from ..formats.writing import write_atomically
from ..studies.comparison.compare import Comparison, Gap, Run
from ..studies.diagnosis.advice import Advice
from ..studies.diagnosis.explain import explain
from ..studies.spread import Spread
from .html import report_html
from .sections import design_text, tile_text
from .trace import trace_data

FORMAT = 1
_KINDS = {
    ".trace.json": "trace", ".trace": "trace", ".json": "json", ".csv": "csv",
    ".html": "report", ".htm": "report", ".toml": "design",
}  # fmt: skip


def kind_of_export(path: str | os.PathLike[str]) -> str:
    name = f".{os.path.basename(path).lower()}"  # so that a file named trace.json is a trace too
    for ending, kind in _KINDS.items():
        if name.endswith(ending):
            return kind
    raise SandboxError(f"{path}: end the name in .csv, .json, .trace.json, .html or .toml")


def export(
    run: Run,
    path: str | os.PathLike[str],
    advice: Sequence[Advice] | None = None,
    comparison: Comparison | None = None,
    spread: Spread | None = None,
) -> None:
    """The JSON and the report also hold the other findings that are given."""
    writers = {
        "trace": lambda: json.dumps(trace_data(run), allow_nan=False),
        "json": lambda: json_text(run_data(run, advice, spread, comparison)),
        "csv": lambda: ops_csv(run),
        "report": lambda: report_html(run, advice, comparison, spread),
        "design": lambda: design_text(run),
    }
    write_atomically(path, writers[kind_of_export(path)]())


def json_text(data: object) -> str:
    return json.dumps(data, indent=1, allow_nan=False) + "\n"


def run_data(
    run: Run,
    advice: Sequence[Advice] | None = None,
    spread: Spread | None = None,
    comparison: Comparison | None = None,
) -> dict[str, Any]:
    """The result's own keys, after those that say what was run."""
    data = {
        "format": FORMAT,
        "chip": run.chip.name,
        "workload": run.work.source,
        "params": dict(run.work.params),
        "seed": run.seed,
        "rotate": run.rotate,
        "exact": run.exact,
        "why_not_peak": asdict(explain(run.chip, run.result)),
    }
    if run.work.splits:
        system = run.result.system
        memories = [stage.memory._asdict() for stage in system.stages]
        data["system"] = {"split": system.split._asdict(), "software": system.software, "memory": memories}
    if advice is not None:
        data["advice"] = [_advice_data(one) for one in advice]
    if spread:
        data["spread"] = {"median_s": spread.median_s, "p99_s": spread.p99_s, "times_s": spread.times_s}
    if comparison:
        data["comparison"] = comparison_data(comparison)
    return data | run.result.to_dict()


def _advice_data(advice: Advice) -> dict[str, Any]:
    data = asdict(advice)
    data["edit"]["values"] = {
        path: "auto" if value is None else value if isinstance(value, int | float) else str(value)
        for path, value in advice.edit.values.items()
    }
    return data


def comparison_data(comparison: Comparison) -> dict[str, Any]:
    def gap_data(gap: Gap) -> dict[str, Any]:
        return {"ratio": gap.ratio, "too_close": gap.too_close} | asdict(gap)

    return {
        "sentence": comparison.sentence,
        "time": gap_data(comparison.time),
        "energy": gap_data(comparison.energy),
        "settings": [asdict(one) for one in comparison.settings],
        "calibration": [asdict(one) for one in comparison.calibration],
    }


def ops_csv(run: Run) -> str:
    """A row for each op. Its figures are for one run, and the workload holds `repeat` of them."""
    records = []
    for op in run.result.ops:
        record = {name: getattr(op, name) for name in ("name", "kind", "block", "repeat")}
        record |= {name: getattr(op, name) for name in ("start_s", "time_s", "energy_j", "flops")}
        why = explain(run.chip, op)
        record |= {"tile": tile_text(op), "bottleneck": why.bottleneck.key, "useful_s": why.useful.time_s}
        record |= {f"loss_s:{cause}": op.losses.get(cause, 0.0) for cause in run.result.losses}
        for counter in ("utilization", "read_bytes", "write_bytes", "hit_rate"):
            record |= {f"{counter}:{part}": value for part, value in getattr(op, counter).items()}
        records.append(record)
    return csv_text([records[0].keys(), *(record.values() for record in records)])
