"""Reads measured step times, for calibrating a software stack: a table with a row for each run of a model."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..errors import SandboxError
from ..limits import MAX_STEP_TIMES
from ..units import doubtful_mark, quote
from ..workload.workload import Workload
from .measurements import of_chip, read_rows
from .tables import Layout, Record, Table, heading_key, spelt
from .text import read_text
from .workloads.loading import load_workload

_REQUIRED = ("model", "phase", "batch")
_UNITS = {"us": "us|usec|microseconds", "ms": "ms|msec|milliseconds", "s": "s|sec|secs|seconds", "": ""}
_SPELLINGS = {
    **spelt("chip", "chip|gpu|device|accelerator|hardware", "|name"),
    **spelt("model", "model|workload", "|name"),
    **spelt("batch", "|global", "batch|batchsize|bs"),
    **spelt("seq", "seq|sequence|context|kv", "len|length"),
    **spelt("chips", "|num|n", "chips|gpus|devices"),
    **spelt("pipeline", "pp|pipelineparallel", "|size"),
    **spelt("data", "dp|dataparallel", "|size"),
    **spelt("expert", "ep|expertparallel", "|size"),
    **spelt("tensor", "tp|tensor|tensorparallel", "|size"),
    **spelt("micro_batch", "microbatchsize|mbs"),
}


class StepTime(NamedTuple):
    work: Workload
    time_s: float


def read_step_times(
    path: Path,
    chip: str | None = None,
    *,
    fitted: str = "",
    warn: Callable[[str], None] = lambda remark: None,
) -> list[StepTime]:
    """A model is a preset, or a path from the table's folder. Other columns are its parameters."""
    table = Table(read_text(path), path, _layouts(), MAX_STEP_TIMES)
    records = list(table)
    if not table.header:
        raise SandboxError(f"{path} needs a header with {', '.join(_REQUIRED)} and step_ms or step_s")
    models = functools.cache(load_workload)

    def step(record: Record, time_s: float) -> StepTime:
        name = record.values.get("model", "")
        model = models(path.parent / name if name and os.path.exists(path.parent / name) else name)
        return StepTime(_configured(model, record), time_s)

    return read_rows(table, of_chip(table, records, path, chip, fitted), path, step, warn)


@functools.cache
def _layouts() -> list[Layout]:
    names = load_workload("llama3-8b").params.keys() - {"software", "split"}
    known = _SPELLINGS | {heading_key(name): name for name in names}
    layouts = []
    for unit, words in _UNITS.items():
        column = f"time_{unit}" if unit else "time"
        times = spelt(
            column, "|mean|median|measured", "step|steptime|time|latency|iterationtime", "|in", words
        )
        times.pop("step", None)  # that numbers the steps
        layouts.append(Layout("step time", known | times, (*_REQUIRED, column)))
    return layouts


def _configured(model: Workload, record: Record) -> Workload:
    if "software" not in model.params or not model.splits:
        raise SandboxError(f"{quote(model.source)} is not a model that runs under a software stack")
    skipped = ("model", "chip", "tensor", record.layout.required[-1])
    params = dict.fromkeys(_REQUIRED[1:], "") | {k: v for k, v in record.values.items() if k not in skipped}
    for name, cell in params.items():
        if doubtful_mark(cell) == ".":
            raise SandboxError(f"{name} is {quote(cell)}, where the dot is ambiguous; leave it out")
    work = model.with_params(**params)
    if tensor := record.values.get("tensor"):
        degrees = (
            model.with_params(chips=tensor).params["chips"],
            work.params["pipeline"],
            work.params["data"],
        )
        chips = int(degrees[0]) * int(degrees[1]) * int(degrees[2])
        if "chips" in params and work.params["chips"] != chips:
            raise SandboxError(f"chips is {work.params['chips']}, but tensor x pipeline x data is {chips}")
        work = work.with_params(chips=chips)
    work.given_split()
    return work
