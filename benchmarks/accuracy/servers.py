"""Measured servers against `serve`, and the fit of the serving stacks' values.

    python benchmarks/accuracy/servers.py [--fit] [--write]

A fit simulates each step once, without any software, and adds the stack's costs to that by arithmetic. It is
cross-validated by leaving out each model, and each chip. The errors of the presets come from `serve` itself.
"""

import argparse
import csv
import functools
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import tomlkit
from campaigns import SHIPPED, SILICON

from chipsandbox.core import load_chip, load_workload, serve
from chipsandbox.core.chip.settings import changed
from chipsandbox.core.formats.software import load_software, software_path
from chipsandbox.core.results.result import Floats, Result
from chipsandbox.core.serving.deployment import Deployment
from chipsandbox.core.serving.lane.engine import StepEngine
from chipsandbox.core.serving.loads import Server
from chipsandbox.core.serving.serve import with_users
from chipsandbox.core.serving.served import Served
from chipsandbox.core.serving.splits import counts_of, given_splits
from chipsandbox.core.serving.traffic import Traffic
from chipsandbox.core.studies.fitting import least_error
from chipsandbox.core.workload.models.layers import Span
from chipsandbox.core.workload.software import Host, Software
from chipsandbox.core.workload.workload import Workload

TARGETS = {"next_token_s": 0.12, "request_s": 0.125, "first_token_s": 0.34}
# Each fitted value's plausible range. Times are in microseconds.
RANGES = {
    "host.layer_time": (0, 100),
    "host.exchange_time": (0, 40),
    "host.sequence_time": (0, 100),
    "host.issue_time": (0, 2000),
    "kernels.attention": (1, 2),
    "scheduler.request_time": (1000, 100_000),
    "scheduler.prompt_token_time": (0, 20),
}
# The other values of vllm are fitted to single decode steps.
FITTED = {
    "vllm": ("host.issue_time", "scheduler.request_time", "scheduler.prompt_token_time"),
    "sglang": tuple(RANGES),
    "trtllm": tuple(RANGES),
}
_ROUNDS, _START = 5, 0.2
_FAINT_PULL = 1e-3  # toward the fit on all rows, which a fold must not lean on
_SPREAD_STRIDE = 8  # most calls give no spread, so only some rows are also fitted with theirs


class Row(NamedTuple):
    chip: str
    model: str
    software: str
    work: Workload
    traffic: Traffic
    users: int
    measured_s: tuple[float, ...]  # in the order of TARGETS


_chip = functools.cache(load_chip)


@functools.cache
def _work(model: str, dtype: str, kv_dtype: str, chips: str, expert: str, software: str) -> Workload:
    params = {"dtype": dtype, "kv_dtype": kv_dtype, "chips": chips, "expert": expert, "software": software}
    return load_workload(SILICON / "models" / model, **params)


def available() -> bool:
    return (SILICON / "models").is_dir()


def rows() -> list[Row]:
    with (SHIPPED / "gpu_serving.csv").open(encoding="utf-8", newline="") as file:
        return [
            Row(
                row["chip"],
                row["model"],
                row["software"],
                _work(*(row[name] for name in ("model", "dtype", "kv_dtype", "chips", "ep", "software"))),
                # A uniform range's standard deviation.
                Traffic(row["input_tokens"], row["output_tokens"], float(row["length_range"]) / math.sqrt(3)),
                int(row["concurrency"]),
                tuple(float(row[name]) * 1e-6 for name in ("tpot_us", "request_us", "ttft_us")),
            )
            for row in csv.DictReader(file)
        ]


def _misses(row: Row, served: Served) -> list[float]:
    return [getattr(served, name) / time_s - 1 for name, time_s in zip(TARGETS, row.measured_s, strict=True)]


def without_spread(chosen: list[Row]) -> list[Row]:
    """The rows as they are served by someone who gives only the mean lengths."""
    return [row._replace(traffic=replace(row.traffic, spread=0.0)) for row in chosen]


def errors(chosen: list[Row]) -> Floats:
    """Signed, of the presets: a row for each, and a column for each of TARGETS."""

    def served(row: Row) -> Served:
        traffic = row.traffic
        return serve(
            _chip(row.chip), row.work, traffic.prompt, traffic.output, row.users, spread=traffic.spread
        )

    return np.array([_misses(row, served(row)) for row in chosen])


@functools.cache
def _bare(engine: StepEngine, decode: Span | None, prefill: Span | None) -> Result:
    return engine.run(decode, prefill)


@dataclass(frozen=True, slots=True)
class _Recorded(StepEngine):
    """Its steps are those of a stack that costs nothing, with this stack's costs added."""

    def _costless(self) -> StepEngine:
        kernels = changed(self.software.kernels, {"attention": 1})
        return StepEngine(self.chip, self.work, self.split, Software(host=Host(), kernels=kernels))

    def share(self, decode: Span | None = None, prefill: Span | None = None):  # type: ignore[no-untyped-def]
        return self._costless().share(decode, prefill)

    def run(self, decode: Span | None = None, prefill: Span | None = None) -> Result:
        bare, host, kernels = (
            _bare(self._costless(), decode, prefill),
            self.software.host,
            self.software.kernels,
        )
        factors = {"attention": kernels.attention}
        by_kind_s = {kind: time_s * factors.get(kind, 1.0) for kind, time_s in bare.time_by_kind_s.items()}
        layers, span = counts_of(self.work)[0].layers, decode or prefill
        assert span
        layer_s = host.layer_time.value + host.exchange_time.value * math.log2(self.split.tensor)
        time_s = sum(by_kind_s.values()) + layers * layer_s
        time_s += host.step_time.value + span.batch * host.sequence_time.value
        return replace(bare, time_s=time_s, time_by_kind_s=by_kind_s)


def _values(stack: str, point: Floats) -> dict[str, object]:
    """As a file gives them. `point` has each value's place in its range."""
    values: dict[str, object] = {}
    for path, place in zip(FITTED[stack], point, strict=True):
        low, high = RANGES[path]
        number = float(f"{low + (high - low) * place:.3g}")
        values[path] = number if path.startswith("kernels.") else f"{number:g} us"
    return values


def _software(stack: str, point: Floats) -> Software:
    software = load_software(stack)
    for path, value in _values(stack, point).items():
        table, name = path.split(".")
        software = replace(software, **{table: changed(getattr(software, table), {name: value})})
    return software


def _recorded_errors(chosen: list[Row], software: Software) -> Floats:
    def served(row: Row) -> Served:
        engine = _Recorded(_chip(row.chip), row.work, given_splits(row.work)[0], software)
        return with_users(Server(Deployment(engine, row.traffic)), row.users)

    return np.array([_misses(row, served(row)) for row in chosen])


def _group(row: Row, by: str) -> str:
    """A model's quantised forms are one model."""
    return str(getattr(row, by)).removesuffix("-fp8").removesuffix("-nvfp4")


def fit(stack: str, own: list[Row]) -> tuple[Floats, dict[str, list[Floats]]]:
    """The fit to all rows, and their errors under fits that did not see their model, or their chip."""
    chosen = without_spread(own) + own[::_SPREAD_STRIDE]
    weights = min(TARGETS.values()) / np.array(list(TARGETS.values()))

    def errors_at(point: Floats) -> Floats:
        return (_recorded_errors(chosen, _software(stack, point)) * weights).ravel()

    linear = least_error(errors_at, np.full(len(FITTED[stack]), _START), _ROUNDS)
    unseen: dict[str, list[Floats]] = defaultdict(list)
    for by in ("model", "chip"):
        for group in {_group(row, by) for row in own}:
            seen = np.repeat([_group(row, by) != group for row in chosen], len(TARGETS))
            software = _software(stack, linear.solve(seen, _FAINT_PULL))
            held = [row for row in own if _group(row, by) == group]
            unseen[f"Each {by} left out, true spread"].append(_recorded_errors(held, software))
            unseen[f"Each {by} left out, no spread"].append(_recorded_errors(without_spread(held), software))
    return linear.point, unseen


def write(stack: str, values: dict[str, object]) -> None:
    document = tomlkit.parse(software_path(stack).read_text(encoding="utf-8"))
    for path, value in values.items():
        table, name = path.split(".")
        document[table][name] = value  # type: ignore[index]
    software_path(stack).write_text(tomlkit.dumps(document), encoding="utf-8")


def _line(label: str, misses: Floats) -> str:
    cells = (f"{np.abs(column).mean():.1%} ({column.mean():+.0%})" for column in misses.T)
    return f"| {label} | {len(misses)} | {' | '.join(cells)} |"


def main(fits: bool = False, writes: bool = False) -> None:
    measured = rows()
    print("| Mean error (signed) | Rows | Next token | Request | First token |\n|---|---|---|---|---|")
    if fits:
        held_out = defaultdict(list)
        for stack in FITTED:
            point, unseen = fit(stack, [row for row in measured if row.software == stack])
            print(stack, _values(stack, point), flush=True)
            if writes:
                write(stack, _values(stack, point))
            for label, misses in unseen.items():
                held_out[label] += misses
        for label, misses in held_out.items():
            print(_line(label, np.concatenate(misses)))
        return
    signed = errors(measured)
    groups = np.array([f"{row.software}, {row.model} on {row.chip}" for row in measured])
    for group in sorted(set(groups)):
        print(_line(group, signed[groups == group]))
    print(_line("All, true spread", signed))
    print(_line("All, no spread", errors(without_spread(measured))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--fit", action="store_true", help="fit the stacks' values, and cross-validate")
    parser.add_argument("--write", action="store_true", help="fit, and put the values in the presets")
    arguments = parser.parse_args()
    main(arguments.fit or arguments.write, arguments.write)
