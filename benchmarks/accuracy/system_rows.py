"""Measured collectives, decode steps and training steps, each as a chip and a workload."""

import csv
import functools
from pathlib import Path
from typing import NamedTuple

from campaigns import SHIPPED, SILICON

from chipsandbox.core import load_chip, load_workload
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.workload.workload import Workload

LEAST_NETWORK_BYTES = 16 * 2**20
_TRAINERS = {"pytorch-fsdp": "pytorch", "aa-scaling": "megatron", "megatron-core": "megatron"}
_TRAINING_COLUMNS = (
    "seq", "batch", "micro_batch", "chips", "pipeline", "data", "shard", "recompute", "interleave",
    "sequence_parallel", "dtype",
)  # fmt: skip


class Run(NamedTuple):
    chip: Chip
    work: Workload
    time_s: float
    chip_name: str
    model: str
    power_w: float = 0.0


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@functools.cache
def _cluster(name: str, chips_per_node: str, gigabits: str) -> Chip:
    """The preset, with the node and the network that a row was measured on."""
    chip = load_chip(name)
    link = next(part.name for part in chip.shared if part.kind == "link")
    if not gigabits:
        return chip
    return chip.with_values({f"{link}.domain": chips_per_node, "nic.bandwidth": f"{gigabits} Gb/s"})


@functools.cache
def _model(name: str) -> Workload:
    return load_workload(SILICON / "models" / name)


def _collective(chip: Chip, row: dict[str, str]) -> Run:
    work = load_workload("collective", op=row["collective"], chips=row["chips"], bytes=row["bytes"])
    return Run(chip, work, float(row["time_us"]) * 1e-6, row["chip"], row["collective"])


def node_collectives() -> list[Run]:
    return [_collective(load_chip(row["chip"]), row) for row in _rows(SHIPPED / "gpu_collectives.csv")]


def network_collectives() -> list[Run]:
    """Slingshot reaches only 73% of its ports' rate, which no setting here stands for, so it is left out."""
    return [
        _collective(_cluster(row["chip"], row["chips_per_node"], row["network_gbps_per_chip"]), row)
        for row in _rows(SILICON / "network_collectives.csv")
        if row["network"] != "slingshot" and int(row["bytes"]) >= LEAST_NETWORK_BYTES
    ]


def decode_steps(measured_under: str = "vllm-2025", software: str = "vllm") -> list[Run]:
    runs = []
    for row in _rows(SILICON / "decode.csv"):
        if row["software"] == measured_under:
            params = {name: row[name] for name in ("dtype", "chips", "batch", "seq")}
            work = _model(row["model"]).with_params(phase="decode", software=software, **params)
            measured = (float(row["step_s"]), row["chip"], row["model"], float(row["power_w"] or 0))
            runs.append(Run(load_chip(row["chip"]), work, *measured))
    return runs


def training_steps(software: str) -> list[Run]:
    runs = []
    for row in _rows(SILICON / "training.csv"):
        if _TRAINERS.get(row["software"], row["software"]) == software:
            params = {name: row[name] for name in _TRAINING_COLUMNS}
            work = _model(row["model"]).with_params(phase="train", software=software, **params)
            chip = _cluster(row["chip"], row["chips_per_node"], row["network_gbps_per_chip"])
            runs.append(Run(chip, work, float(row["step_s"]), row["chip"], row["model"]))
    return runs
