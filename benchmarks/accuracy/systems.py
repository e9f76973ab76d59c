"""Measures the accuracy of collectives and of whole steps, and fits the software stacks to them.

    python benchmarks/accuracy/systems.py [--fit | --write]

Fit the chips first. Tables that are not shipped are skipped where absent.
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import system_rows
from campaigns import SILICON
from system_rows import Run

from chipsandbox.core import simulate
from chipsandbox.core.compiler.plan import Conditions
from chipsandbox.core.formats.software import load_software, software_path, software_text, with_settings
from chipsandbox.core.results.runs import run
from chipsandbox.core.studies.software_fit import FOR_DECODE, Step, fit_software, value_of


class Stack(NamedTuple):
    name: str
    rows: Callable[[], list[Run]]
    fitted: tuple[str, ...]
    data: str


def _trainer(name: str, fitted: tuple[str, ...], data: str) -> Stack:
    return Stack(name, lambda: system_rows.training_steps(name), fitted, f"training steps measured by {data}")


STACKS = (
    Stack("vllm", system_rows.decode_steps, FOR_DECODE, "decode steps measured by ML.ENERGY"),
    _trainer("pytorch", ("kernels.attention_traffic", "kernels.vector"), "MosaicML"),
    _trainer("megatron", ("kernels.matmul", "kernels.collective"), "NVIDIA and Aleph Alpha"),
    _trainer("maxtext", ("kernels.matmul", "kernels.attention"), "Google"),
)


def mean_error(runs: list[Run]) -> float:
    return float(np.mean([abs(simulate(each.chip, each.work).time_s / each.time_s - 1.0) for each in runs]))


def report(stack: Stack, fits: bool, writes: bool) -> None:
    runs, software, left_out = stack.rows(), load_software(stack.name), "|"
    if fits:
        fit = fit_software(software, [Step(*each[:3]) for each in runs], stack.fitted)
        software = fit.software
        groups = ([each.model for each in runs], [each.chip_name for each in runs])
        left_out = " | ".join(f"{np.abs(fit.left_out_errors(each)).mean():.1%}" for each in groups)
    results = [run(each.chip, each.work, Conditions(), software) for each in runs]
    error = np.mean(
        [abs(result.time_s / each.time_s - 1) for result, each in zip(results, runs, strict=True)]
    )
    values = {name: value_of(software, name) for name in stack.fitted}
    shown = ", ".join(f"{name} = {value}" for name, value in values.items())
    print(f"| Steps under `{stack.name}` | {len(runs)} | {error:.1%} | {left_out} | {shown} |", flush=True)
    if runs[0].power_w:
        error = np.mean([abs(r.power_w / each.power_w - 1) for r, each in zip(results, runs, strict=True)])
        print(f"| Their power | {len(runs)} | {error:.1%} | | | |")
    if writes:
        text = with_settings(software_text(stack.name), values, f"fitted to {stack.data}")
        software_path(stack.name).write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--fit", action="store_true", help="refit the stacks, and cross-validate them")
    parser.add_argument("--write", action="store_true", help="also put the fits in the presets")
    arguments = parser.parse_args()
    print("| Work | Rows | Error | Model left out | Chip left out | Values |\n|---|---|---|---|---|---|")
    runs = system_rows.node_collectives()
    print(f"| Collectives in a node | {len(runs)} | {mean_error(runs):.1%} | | | |")
    if not SILICON.exists():
        print("Skipping the rest, whose measurements are not shipped.")
        return
    runs = system_rows.network_collectives()
    print(f"| Collectives across nodes | {len(runs)} | {mean_error(runs):.1%} | | | |")
    for stack in STACKS:
        report(stack, arguments.fit or arguments.write, arguments.write)


if __name__ == "__main__":
    main()
