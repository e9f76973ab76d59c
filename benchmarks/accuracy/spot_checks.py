"""Measurements that nothing was fitted to: other TPUs, other ops, and a GPU's traffic."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from campaigns import SILICON

from chipsandbox.core import load_chip, load_workload, simulate
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.workload.ops import Attention, Block, Graph, Matmul, Op, Tensor, Vector
from chipsandbox.core.workload.vector_costs import VECTOR_COSTS
from chipsandbox.core.workload.workload import Model, Workload

HOST_S = 115e-6  # the middle of the 90 to 140 us that timing from the host adds
Row = dict[str, str]


class Check(NamedTuple):
    group: str
    case: str
    measured: float
    predicted: float

    @property
    def error(self) -> float:
        return self.predicted / self.measured - 1.0


def _rows(path: Path) -> list[Row]:
    if not path.exists():
        print(f"Skipping {path.name}, which is not shipped.")
        return []
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _chip(row: Row) -> Chip:
    """The part of the chip that the row used. TPU v3's and v7's cores each have their own HBM."""
    chip = load_chip(row["chip"])
    if row["cores"].startswith("1 of 2"):
        half = {"cores": 1, "dies": 1, "hbm.bandwidth": chip.value("hbm.bandwidth").at(chip.clock) / 2}
        chip = chip.with_values(half | {"sparsecore.count": chip.value("sparsecore.count") // 2})
    return chip


def _timed(group: str, case: str, row: Row, time_s: float) -> Check:
    host_s = HOST_S if row["timing"] == "host wall" else 0.0
    return Check(group, case, float(row["time_us"]) * 1e-6, time_s + host_s)


def tpu_gemms() -> Iterator[Check]:
    for row in _rows(SILICON / "tpu_gemm_spot_checks.csv"):
        chip, shape = _chip(row), {name: row[name] for name in ("batch", "m", "n", "k")}
        if tile := re.search(r"bm=(\d+) bk=(\d+) bn=(\d+)", row["kernel"]):
            chip = chip.with_values({"compiler.tile": f"{tile[1]}x{tile[3]}x{tile[2]}"})
        rotate = 1 if row["chip"] == "tpu-v4" else None  # those runs reuse their inputs
        time_s = simulate(chip, load_workload("gemm", **shape), rotate=rotate).time_s
        yield _timed(f"{row['chip']} GEMM", f"{'x'.join(shape.values())} {row['kernel']}", row, time_s)


def _ops(*ops: Op) -> Workload:
    return Workload("ops", "ops", "ops", Model((), lambda *_: Graph((Block("ops", ops),), 0.0)))


def _vector(kind: str, elements: int) -> Workload:
    source, result = Tensor("x", elements, "bf16", "input"), Tensor("y", elements, "bf16", "output")
    return _ops(Vector(kind, (source,), (result,), elements, *VECTOR_COSTS[kind]))


def _attention(heads: int, kv_heads: int, q_len: int, kv_len: int, width: int, causal: bool) -> Workload:
    q, out = (Tensor(role, heads * q_len * width, "bf16", role) for role in ("input", "output"))
    kv = Tensor("kv", 2 * kv_heads * kv_len * width, "bf16", "input")
    return _ops(Attention("attention", q, kv, out, 1, q_len, kv_len, heads, kv_heads, width, width, causal))


def _gated_ffn(tokens: int, width: int, inner: int) -> Workload:
    x, y = (Tensor(role, tokens * width, "bf16", role) for role in ("input", "output"))
    both, gated = Tensor("both", 2 * tokens * inner, "bf16"), Tensor("gated", tokens * inner, "bf16")
    up, down = (
        Tensor("up", 2 * width * inner, "bf16", "weight"),
        Tensor("down", width * inner, "bf16", "weight"),
    )
    return _ops(
        Matmul("gate_up", x, up, both, tokens, 2 * inner, width),
        Vector("gate", (both,), (gated,), gated.elements, *VECTOR_COSTS["silu"]),
        Matmul("down", gated, down, y, tokens, width, inner),
    )


def tpu_others() -> Iterator[Check]:
    for row in _rows(SILICON / "tpu_other.csv"):
        chip, op, sizes = _chip(row), row["op"], [int(size) for size in re.findall(r"\d+", row["shape"])]
        if op in ("attention_unfused", "attention"):
            chip = chip.with_values({"compiler.fusion": False})
            work = _attention(sizes[0], sizes[0], sizes[1], sizes[1], sizes[2], causal=False)
        elif op == "attention_paged_gqa":
            work = _attention(*sizes, causal=True)
        elif op == "ffn_gated":
            work = _gated_ffn(*sizes)
        elif op == "hbm_copy":
            work = _vector("move", sizes[0] // 2)
        elif op.startswith("gather"):
            chip = chip if op == "gather_sparsecore" else chip.without("sparsecore")
            work = load_workload(
                "embedding", rows=sizes[0], dim=sizes[1], lookups=sizes[2], pooling=1, skew=0, dtype="fp32"
            )
        else:
            work = _vector(op, sizes[0] * sizes[1])
        yield _timed(f"{row['chip']} {op}", row["shape"], row, simulate(chip, work).time_s)


def traffic() -> Iterator[Check]:
    chip = load_chip("v100").with_values({"compiler.tile": "128x128x64"})
    for row in _rows(SILICON / "traffic.csv"):
        m, n, k = (int(row[name]) for name in "mnk")
        a, b = Tensor("a", m * k, "fp16", "input"), Tensor("b", k * n, "fp16", "weight")
        result = simulate(chip, _ops(Matmul("gemm", a, b, Tensor("c", m * n, "fp32", "output"), m, n, k)))
        hbm, l2, case = result.parts["hbm"], result.parts["l2"], f"{m}x{n}x{k}"
        yield Check("GV100 DRAM reads", case, float(row["dram_read_bytes"]), hbm.read_bytes)
        yield Check("GV100 L2 reads", case, float(row["l2_read_bytes"]), l2.read_bytes - hbm.write_bytes)
        yield Check("GV100 L2 hit rate", case, float(row["l2_read_hit_pct"]), 100 * (l2.hit_rate or 0.0))
        yield Check("GV100 cycles", case, float(row["cycles"]), result.time_s * chip.clock)
        if float(row["dram_write_bytes"]) > 1e5:  # the others are a kilobyte of the profiler's own
            yield Check("GV100 DRAM writes", case, float(row["dram_write_bytes"]), hbm.write_bytes)


def all_checks() -> list[Check]:
    return [check for checks in (tpu_gemms, tpu_others, traffic) for check in checks()]
