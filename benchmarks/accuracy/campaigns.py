"""What each measured chip is fitted to, which values are fitted, and which presets inherit them."""

from dataclasses import dataclass
from pathlib import Path

from chipsandbox.core import load_chip
from chipsandbox.core.chip.chip import Chip
from chipsandbox.core.chip.options import Calibration
from chipsandbox.core.formats.measurements import Measurement, read_measurements
from chipsandbox.core.studies.calibration import FOR_ATTENTION, FOR_PRODUCTS

SHIPPED = Path(__file__).resolve().parent / "data"
# Tables that may not be redistributed are looked for beside the checkout.
SILICON = Path(__file__).resolve().parents[3] / "shared" / "silicon"

_NVIDIA = ((SHIPPED / "gpu_gemm.csv", 6), (SHIPPED / "gpu_attention.csv", 1))
_NVIDIA_DATA = "GEMM and attention times on this chip, measured by NVIDIA (aiconfigurator)"
_STARTS = {"burst": "0.5 ms", "regroup_overhead": "5 us", "attention_setup": "0.5 us"}  # their default is 0
_GPU = (*FOR_PRODUCTS, *FOR_ATTENTION)


@dataclass(frozen=True)
class Campaign:
    preset: str
    tables: tuple[tuple[Path, int | None], ...]  # each with the `rotate` that it was measured under
    data: str
    fitted: tuple[str, ...]
    heirs: tuple[str, ...] = ()

    def available(self) -> bool:
        return all(path.exists() for path, _ in self.tables)

    def rows(self) -> list[Measurement]:
        return [row for path, rotate in self.tables for row in read_measurements(path, rotate, self.preset)]

    def unfitted(self) -> Chip:
        """The preset with the fitted values back at their defaults, so that no fold starts from all rows."""
        default = Calibration()
        values = {f"calibration.{name}": _STARTS.get(name, getattr(default, name)) for name in self.fitted}
        return load_chip(self.preset).with_values(values)


CAMPAIGNS = (
    Campaign("a100", _NVIDIA, _NVIDIA_DATA, (*_GPU, "regroup_overhead")),
    Campaign("h100", _NVIDIA, _NVIDIA_DATA, (*_GPU, "burst"), ("h200",)),
    Campaign("b200", _NVIDIA, _NVIDIA_DATA, (*_GPU, "burst"), ("gb200", "rubin")),
    Campaign("l40s", _NVIDIA, _NVIDIA_DATA, (*_GPU, "burst", "compute_energy", "sram_energy")),
    Campaign(
        "v100",
        ((SILICON / "v100_gemm.csv", 1),),
        "GEMM times on this chip, measured by Baidu (DeepBench)",
        (*FOR_PRODUCTS, "split_overhead", "compute_energy"),
    ),
    Campaign(
        "tpu-v6e",
        ((SILICON / "tpu_v6e_gemm.csv", None),),
        "GEMM times on this chip, measured by POSTECH (PyTorchSim)",
        ("matrix_efficiency", "dram_efficiency", "launch"),
        ("tpu-v1", "tpu-v2", "tpu-v3", "tpu-v4i", "tpu-v4", "tpu-v5e", "tpu-v5p", "tpu-v7"),
    ),
)


def series(row: Measurement) -> str:
    return str(row.work.params.get("phase", "gemm"))
