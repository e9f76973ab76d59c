"""What each measured chip is fitted to, which values are fitted, and which presets inherit them."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from chipsandbox.core import load_workload
from chipsandbox.core.formats.measurements import Measurement
from chipsandbox.core.studies.calibration import FOR_ATTENTION, FOR_PRODUCTS

SHIPPED = Path(__file__).resolve().parent / "data"
# Tables that are not shipped are looked for beside the checkout.
SILICON = Path(__file__).resolve().parents[3] / "shared" / "silicon"


class Table(NamedTuple):
    path: Path
    kernel: str
    rotate: int | None  # as it was measured
    shape: str  # the columns that make a weight shape, which is kept in one fold
    quantize: bool = False

    def rows(self, chip: str) -> list[Measurement]:
        with self.path.open(newline="", encoding="utf-8") as file:
            return [self._measurement(row) for row in csv.DictReader(file) if row["chip"] == chip]

    def _measurement(self, row: dict[str, str]) -> Measurement:
        work = load_workload(self.kernel)
        params: dict[str, object] = {name: value for name, value in row.items() if name in work.params}
        if self.quantize:
            params["quantize"] = True
        if "active_experts" in row:
            most = min(int(row["tokens"]) * int(row["top_k"]), int(row["experts"]))
            params["active"] = min(max(round(float(row["active_experts"])), int(row["top_k"])), most)
        shape = tuple(int(row[name]) for name in self.shape.split())
        time_s = float(row["time_us"]) * 1e-6
        return Measurement(work.with_params(**params), self.rotate, time_s, shape, "attention" in self.kernel)


@dataclass(frozen=True)
class Campaign:
    preset: str
    tables: tuple[Table, ...]
    data: str
    fitted: tuple[str, ...]
    heirs: tuple[str, ...] = ()

    def available(self) -> bool:
        return all(table.path.exists() for table in self.tables)

    def rows(self) -> list[Measurement]:
        return [row for table in self.tables for row in table.rows(self.preset)]


_NVIDIA = (
    Table(SHIPPED / "gpu_gemm.csv", "gemm", 6, "n k"),
    Table(SHIPPED / "gpu_gemm_quantized.csv", "gemm", 6, "n k", quantize=True),
    Table(SHIPPED / "gpu_attention.csv", "attention", 1, "heads kv_heads head_dim"),
    Table(SHIPPED / "gpu_latent_attention.csv", "latent-attention", 1, "heads"),
    Table(SHIPPED / "gpu_experts.csv", "experts", 1, "hidden intermediate"),
)
_NVIDIA_DATA = "kernel times on this chip, measured by NVIDIA (aiconfigurator)"
_AMD = (Table(SILICON / "amd_gemm.csv", "gemm", None, "n k"),)
_AMD_DATA = "GEMM times on this chip, measured by AMD (aiter)"
_PRODUCTS = (*FOR_PRODUCTS, "split_overhead")
_GPU = (*_PRODUCTS, *FOR_ATTENTION, "stride_efficiency", "attention_efficiency", "cache_write_ops")
_QUANTIZING = (*_GPU, "scaled_efficiency", "quantize_ops", "burst")

CAMPAIGNS = (
    Campaign("h100", _NVIDIA, _NVIDIA_DATA, (*_QUANTIZING, "barrier_clocks"), ("h200",)),
    Campaign("b200", _NVIDIA, _NVIDIA_DATA, (*_QUANTIZING, "compute_energy"), ("gb200", "b300", "rubin")),
    Campaign("a100", _NVIDIA, _NVIDIA_DATA, (*_GPU, "regroup_overhead")),
    Campaign("l40s", _NVIDIA, _NVIDIA_DATA, (*_QUANTIZING, "compute_energy", "sram_energy")),
    Campaign(
        "v100",
        (
            Table(SILICON / "v100_gemm.csv", "gemm", 1, "n k"),
            Table(SHIPPED / "conv.csv", "conv", 1, "channels filters kernel"),
        ),
        "GEMM and convolution times on this chip, measured by Baidu (DeepBench)",
        (*_PRODUCTS, "compute_energy"),
    ),
    Campaign("mi300x", _AMD, _AMD_DATA, (*_PRODUCTS, "port_factor", "compute_energy")),
    Campaign("mi355x", _AMD, _AMD_DATA, (*_PRODUCTS, "port_factor", "compute_energy")),
    Campaign(
        "tpu-v6e",
        (Table(SILICON / "tpu_v6e_gemm.csv", "gemm", None, "n k"),),
        "GEMM times on this chip, measured by POSTECH (PyTorchSim)",
        ("matrix_efficiency", "dram_efficiency", "launch"),
        (
            "tpu-v1",
            "tpu-v2",
            "tpu-v3",
            "tpu-v4i",
            "tpu-v4",
            "tpu-v5e",
            "tpu-v5p",
            "tpu-v7",
            "trainium2",
            "mtia2",
        ),
    ),
)


def series(row: Measurement) -> str:
    """The kind of work, as the documentation's table names it."""
    params = row.work.params
    if row.work.name == "attention":
        return str(params["phase"])
    return "quantised gemm" if row.work.name == "gemm" and params["quantize"] else row.work.name
