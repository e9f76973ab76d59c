"""Fits the energy factors to measured forward passes, and reports the cross-validated error.

    python benchmarks/accuracy/energy.py [FOLDER]

FOLDER holds EnergAIzer's measurements (Lee et al.) as energy.csv, energy_ops.csv and idle_power.csv.
Small passes wait on the host, so a prediction is the simulated dynamic energy plus the model's idle power
times the measured time.
"""

import csv
import re
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.chip.costs import resolve
from chipsandbox.core.dtypes import DType, parse_dtype
from chipsandbox.core.workload.ops import Block, Graph, Matmul, Op, Role, Tensor, Vector
from chipsandbox.core.workload.vector_costs import VECTOR_COSTS
from chipsandbox.core.workload.workload import Model, Workload

Floats = NDArray[np.float64]
Row = dict[str, str]

SILICON = Path(__file__).resolve().parents[3] / "shared" / "silicon"
FACTORS = ("compute_energy", "sram_energy", "dram_energy")
FOLDS = 5
# The three energies rise together from pass to pass, so each factor is drawn gently toward 1: moving one by
# 0.1 must save as much as a 1% error on every pass.
PULL = 0.1
BOARDS = {
    "h100": ("h100", {}),
    "a100-pcie-40": (
        "a100",
        {"hbm.technology": "hbm2", "hbm.capacity": "40 GiB", "hbm.bandwidth": "1555 GB/s"},
    ),
}
_TWO_INPUTS = ("pointwise_add", "pointwise_mul", "unspecified_tensor")


class Passes(NamedTuple):
    """One row for each measured pass."""

    shapes: list[str]  # the workload, without its batch size
    measured_j: Floats
    idle_j: Floats
    dynamic_j: Floats  # one column for each factor, at a value of 1

    def errors(self, factors: Floats) -> Floats:
        return (self.dynamic_j @ factors + self.idle_j) / self.measured_j - 1


def _rows(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _activation(slot: str, elements: int, dtype: DType) -> Tensor:
    """The table has no edges between ops, so ops on tensors of one size are taken to share them."""
    return Tensor(f"{slot} {elements} {dtype}", elements, dtype)


def _op(name: str, row: Row, tokens: int) -> Op:
    kind, dtype = row["op"], parse_dtype(row["dtype"])
    batch, m, n, k = (int(row[key]) for key in ("batch", "m", "n", "k"))
    if kind == "gemm":
        if batch == 1 and n == tokens:  # recorded transposed, as cuBLAS sees it
            m, n = n, m
        role: Role = "weight" if batch == 1 else "activation"
        b = Tensor(f"{name} b", batch * k * n, dtype, role)
        a, out = _activation("in", batch * m * k, dtype), _activation("out", batch * m * n, dtype)
        return Matmul(name, a, b, out, m, n, k, batch)
    elements = batch * m * n
    reads = [_activation(slot, elements, dtype) for slot in ("out", "other")[: 1 + (kind in _TWO_INPUTS)]]
    out = _activation("in", elements, parse_dtype(kind[12:]) if kind.startswith("typecast_to_") else dtype)
    cost = VECTOR_COSTS.get(kind, VECTOR_COSTS["add"])
    return Vector(name, tuple(reads), (out,), elements, cost.alu_ops, cost.exp_ops, cost.pointwise)


def pass_workloads(folder: Path) -> dict[str, Workload]:
    """Each measured pass as a workload. Its ops are dealt round in turn, as the layers of a model run."""
    tables: dict[str, list[Row]] = defaultdict(list)
    for row in _rows(folder / "energy_ops.csv"):
        tables[row["workload"]].append(row)
    workloads = {}
    for name, rows in tables.items():
        batch, seq = map(int, re.findall(r"_[bs](\d+)", name))
        ops = [(_op(f"{row['op']} {i}", row, batch * seq), int(row["count"])) for i, row in enumerate(rows)]
        layers = min(count for op, count in ops if isinstance(op, Matmul) and op.batch > 1)
        turns = range(max(count for _, count in ops) // layers)
        layer = tuple(_again(op, turn) for turn in turns for op, count in ops if turn < count // layers)
        rest = tuple(_again(op, -1 - turn) for op, count in ops for turn in range(count % layers))
        graph = Graph((Block("layer", layer, layers), *([Block("rest", rest)] if rest else [])), 0.0)
        workloads[name] = Workload(name, name, name, Model((), lambda shape, params, seed: shape, graph))
    return workloads


def _again(op: Op, turn: int) -> Op:
    """Another run of an op, with weights of its own."""
    if isinstance(op, Matmul):
        op = replace(op, b=replace(op.b, name=f"{op.b.name} {turn}"))
    return replace(op, name=f"{op.name} {turn}")


def _dynamic_j(chip: Chip, work: Workload) -> float:
    result = simulate(chip, work)
    return result.energy_j - result.idle_power_w * result.time_s


def _by_factor(chip: Chip, work: Workload) -> list[float]:
    """Dynamic energy is linear in the factors, so doubling each one shows its share."""
    plain = chip.with_values({f"calibration.{name}": 1 for name in FACTORS} | {"power_limit": None})
    base_j = _dynamic_j(plain, work)
    return [_dynamic_j(plain.with_values({f"calibration.{name}": 2}), work) - base_j for name in FACTORS]


def board_chip(board: str, mhz: float) -> Chip:
    preset, differences = BOARDS[board]
    return load_chip(preset).with_values({**differences, "clock": mhz * 1e6, "compiler.fusion": False})


def measured_passes(board: str, folder: Path = SILICON) -> Passes:
    workloads = pass_workloads(folder)
    rows = [row for row in _rows(folder / "energy.csv") if row["chip"] == board]
    chips = [board_chip(board, float(row["avg_mhz"])) for row in rows]
    idle_w = np.array([resolve(chip).idle_power_w for chip in chips])
    return Passes(
        [re.sub(r"_b\d+", "", row["workload"]) for row in rows],
        np.array([float(row["energy_j"]) for row in rows]),
        idle_w * np.array([float(row["time_us"]) for row in rows]) / 1e6,
        np.array(
            [_by_factor(chip, workloads[row["workload"]]) for chip, row in zip(chips, rows, strict=True)]
        ),
    )


def fit(passes: Passes, used: NDArray[np.bool_] | slice = slice(None)) -> Floats:
    """The factors with the least squared relative error on the `used` passes."""
    shares = (passes.dynamic_j / passes.measured_j[:, None])[used]
    misses = passes.errors(np.ones(len(FACTORS)))[used]
    pull = PULL**2 * len(misses) * np.eye(len(FACTORS))
    return 1 - np.linalg.solve(shares.T @ shares + pull, shares.T @ misses)


def cross_validated_error(passes: Passes) -> float:
    """Mean absolute error on passes left out of the fit. A model at one length stays in one fold."""
    fold = np.unique(passes.shapes, return_inverse=True)[1] % FOLDS
    errors = [passes.errors(fit(passes, fold != held))[fold == held] for held in range(FOLDS)]
    return float(np.abs(np.concatenate(errors)).mean())


def idle_error(board: str, folder: Path = SILICON) -> float:
    """Mean absolute error of idle power over the board's range of clocks."""
    rows = [row for row in _rows(folder / "idle_power.csv") if row["chip"] == board]
    ratios = [
        resolve(board_chip(board, float(row["mhz"]))).idle_power_w / float(row["idle_w"]) for row in rows
    ]
    return float(np.abs(np.array(ratios) - 1).mean())


def _report_gemm_power() -> None:
    print("H100 GEMM power, against 109 W + 0.85 pJ/FLOP + 183 pJ/B at the simulated rate, with no limit")
    for m, n, k in ((16, 16384, 16384), (256, 16384, 8192), (4096, 4096, 4096), (16384, 16384, 8192)):
        result = simulate(load_chip("h100"), load_workload("gemm", m=m, n=n, k=k), rotate=6)
        fitted_w = 109 + (0.85 * result.flops + 183 * 2 * (m * k + k * n + m * n)) * 1e-12 / result.time_s
        tflops = result.flops / result.time_s / 1e12
        print(f"  {m} x {n} x {k}: {result.power_w:.0f} W against {fitted_w:.0f} W, at {tflops:.0f} TFLOP/s")


def main(folder: Path) -> None:
    if not (folder / "energy.csv").exists():
        print(f"Skipped: {folder} has no energy.csv")
        return
    for board, (preset, _) in BOARDS.items():
        passes = measured_passes(board, folder)
        shipped = np.array([load_chip(preset).value(f"calibration.{name}") for name in FACTORS])
        fitted = ", ".join(f"{name} = {value:.2f}" for name, value in zip(FACTORS, fit(passes), strict=True))
        print(f"{board}: {len(passes.shapes)} passes fit {fitted}")
        print(f"  bare rules       {np.abs(passes.errors(np.ones(len(FACTORS)))).mean():.1%}")
        print(f"  cross-validated  {cross_validated_error(passes):.1%}")
        print(f"  the preset       {np.abs(passes.errors(shipped)).mean():.1%}")
        print(f"  idle power       {idle_error(board, folder):.1%}")
    _report_gemm_power()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else SILICON)
