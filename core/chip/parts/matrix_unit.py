from collections.abc import Mapping
from operator import attrgetter, mul
from typing import Annotated, ClassVar, Literal

from ...dtypes import DTYPES, ELEMENT_BYTES, DType
from ...errors import SandboxError
from ..hardware import DATAFLOWS, Core
from ..settings import Setting
from . import fields
from .circuits import PJ, UM2
from .part import Area, Part, PartFigures, Scales, Site, Size, Stock, Zone

# A multiply and an add into a wide sum, at 7 nm (Jouppi et al., ISCA 2021). tf32 and narrower are estimates.
_MAC_UM2: dict[DType, float] = {
    "fp32": 1200, "tf32": 480, "bf16": 340, "fp16": 380, "fp8": 140, "int8": 95, "fp4": 50, "int4": 35,
}  # fmt: skip
_MAC_PJ: dict[DType, float] = {
    "fp32": 1.69, "tf32": 0.9, "bf16": 0.59, "fp16": 0.64,
    "fp8": 0.30, "int8": 0.16, "fp4": 0.15, "int4": 0.08,
}  # fmt: skip
_RATE_KEYS = {dtype: f"rate_{dtype}" for dtype in DTYPES}
_rates_of = attrgetter(*_RATE_KEYS.values())  # this and the next two are in the order of DTYPES
_OPERAND_BYTES = [ELEMENT_BYTES[dtype] for dtype in DTYPES]
_DATAPATH_UM2 = [_MAC_UM2[dtype] for dtype in DTYPES]
_MAC_BOARD = 1.25  # set by A100's 1.4 pJ a product, and by the rates that GPUs sustain at their power limits
_SHARED_DATAPATH = 0.15  # of its own size, each further type adds this to the largest
_SPARSE_SELECTORS = 0.12  # of the datapath: an estimate
_BLOCK_SCALERS = 0.12  # of the datapath: an estimate, from what NVFP4's scales cost over MXFP4's
_CELL_REGISTER_UM2_PER_BYTE = 16
_EDGE_BUFFER_UM2_PER_BYTE = 60


def _mac_rate(dtype: str, advanced: bool = True) -> Setting:
    help = f"Multiply-accumulates of {dtype} per cell per clock; 0 if the unit lacks the type."
    return Setting(f"{dtype} rate", "number", help, (0, 1024), (0.25, 32), advanced=advanced)


class MatrixUnit(Part):
    """An array of multiply-accumulate cells: a TPU's MXU or a GPU's tensor core."""

    kind = "matrix_unit"
    label = "Matrix unit"
    stem = "mxu"
    stock = (Stock("Compute", "Matrix unit (MXU)"),)
    most: ClassVar = {"core": 4}
    size_settings = ("rows", "cols")
    growable = ("count", "weight_rows")
    alternatives: ClassVar = {
        "asynchronous": (True,),
        "overlap_weights": (True,),
        "operands": ("scratchpad",),
        "dataflow": ("ws", "os", "is"),
        "sparsity": ("2:4",),
        "block_scales": (True,),
    }

    count: Annotated[int, fields.count("Count", "Arrays in each core.", 1024, (1, 16))] = 1
    rows: Annotated[int, fields.count("Rows", "Rows of cells in one array.", 65536, (4, 512))] = 128
    cols: Annotated[int, fields.count("Columns", "Columns of cells in one array.", 65536, (4, 512))] = 128
    dataflow: Annotated[
        Literal["ws", "os", "is"],
        Setting(
            "Dataflow", "choice",
            "What stays in the cells while the rest streams: weights (ws), outputs (os) or inputs (is).",
            choices=("ws", "os", "is"),
            spellings={
                f"{word}{ending}": f"{word[0]}s"
                for word in ("weight", "output", "input")
                for ending in ("", " stationary")
            },
        ),
    ] = "ws"  # fmt: skip
    rate_fp32: Annotated[float, _mac_rate("fp32")] = 0.0
    rate_tf32: Annotated[float, _mac_rate("tf32")] = 0.0
    rate_bf16: Annotated[float, _mac_rate("bf16", advanced=False)] = 1.0
    rate_fp16: Annotated[float, _mac_rate("fp16")] = 0.0
    rate_fp8: Annotated[float, _mac_rate("fp8", advanced=False)] = 0.0
    rate_int8: Annotated[float, _mac_rate("int8", advanced=False)] = 0.0
    rate_fp4: Annotated[float, _mac_rate("fp4")] = 0.0
    rate_int4: Annotated[float, _mac_rate("int4")] = 0.0
    overlap_weights: Annotated[
        bool,
        Setting(
            "Overlap weights", "flag",
            "The next stationary block loads while this one streams, at the cost of a register per cell.",
            advanced=True,
        ),
    ] = True  # fmt: skip
    weight_rows: Annotated[
        int,
        fields.count(
            "Weight rows", "Rows of the stationary block that load while one row streams through.",
            64, (1, 8), advanced=True,
        ),
    ] = 1  # fmt: skip
    operands: Annotated[
        Literal["scratchpad", "registers"],
        Setting(
            "Operands from", "choice",
            "Whether the unit reads the scratchpad itself, or operands are first loaded into registers.",
            choices=("scratchpad", "registers"),
            spellings={"smem": "scratchpad", "vmem": "scratchpad", "register file": "registers"},
        ),
    ] = "scratchpad"  # fmt: skip
    asynchronous: Annotated[
        bool, Setting("Asynchronous", "flag", "The core goes on with other work while the unit multiplies.")
    ] = False
    sparsity: Annotated[
        Literal["none", "2:4"],
        Setting(
            "Sparsity", "choice",
            "With 2:4, weights that are half zeros in that pattern multiply twice as fast.",
            choices=("none", "2:4"), spellings={"dense": "none", "2/4": "2:4", "2-of-4": "2:4"},
        ),
    ] = "none"  # fmt: skip
    block_scales: Annotated[
        bool,
        Setting(
            "Block scales", "flag", "Applies the scales of MX and NVFP4 blocks itself, sparing the lanes."
        ),
    ] = False

    def rate(self, dtype: DType) -> float:
        """Multiply-accumulates per cell per clock, or 0 if the unit lacks the type."""
        return getattr(self, _RATE_KEYS[dtype])

    @classmethod
    def suited(cls, site: Site, zone: Zone, given: Mapping[str, object]) -> dict[str, object]:
        """A further unit is a small one with the first's types, for the shapes that pad the first."""
        first = next((part for part in site.core if type(part) is MatrixUnit), None)
        if first is None:
            side = 32 if site.small_core else 128
            return {"rows": side, "cols": side, "rate_int8": 2}
        rates = {f"rate_{dtype}": first.rate(dtype) for dtype in DTYPES}
        path = {key: getattr(first, key) for key in ("dataflow", "operands", "asynchronous", "weight_rows")}
        return {"rows": max(first.rows // 4, 1), "cols": max(first.cols // 4, 1), "count": 4} | rates | path

    def check(self, site: Site) -> None:
        kinds = {part.kind for part in site.core}
        if not any(_rates_of(self)):
            fault = "has no data type: give it a rate, such as rate_bf16 = 1"
        elif kinds.isdisjoint(("scratchpad", "cache", "register_file")):
            fault = (
                "has nowhere to hold its operands: add a scratchpad, a cache or a register file to the core"
            )
        elif self.operands == "registers" and "register_file" not in kinds:
            fault = 'reads its operands from registers: add a register file, or set operands to "scratchpad"'
        else:
            return
        raise SandboxError(f"{self.name} {fault}", self.name)

    @property
    def cells(self) -> int:
        return self.count * self.rows * self.cols

    @property
    def rates(self) -> dict[DType, float]:
        """Of the types that it has."""
        return {dtype: rate for dtype, rate in zip(DTYPES, _rates_of(self), strict=True) if rate}

    def _widest_bytes(self) -> float:
        """Of one operand that a cell takes in a clock."""
        return max(map(mul, _rates_of(self), _OPERAND_BYTES))

    @property
    def feed_bytes_per_clock(self) -> float:
        """Both edges of every array, twice over."""
        return 2 * self.count * (self.rows + self.cols) * self._widest_bytes()

    def lower(self, core: Core, column: int, figures: PartFigures) -> None:
        core.matrix_part, core.units, core.rows, core.cols = column, self.count, self.rows, self.cols
        core.dataflow, core.asynchronous = DATAFLOWS.index(self.dataflow), self.asynchronous
        core.overlap_weights, core.weight_rows = self.overlap_weights, self.weight_rows
        core.operands_in_registers = self.operands == "registers"

    def floor_area(self, site: Site, size: Size) -> Area:
        sparse, operand_bytes = self.sparsity != "none", self._widest_bytes()
        datapaths = [*map(mul, _rates_of(self), _DATAPATH_UM2)]
        datapath = (1 - _SHARED_DATAPATH) * max(datapaths) + _SHARED_DATAPATH * sum(datapaths)
        datapath *= 1 + _SPARSE_SELECTORS * sparse + _BLOCK_SCALERS * self.block_scales
        # A cell latches two operands, one more to overlap loads and one more to select from under sparsity.
        # An output-stationary one also keeps its sum.
        latched_bytes = operand_bytes * (2 + self.overlap_weights + sparse) + 4 * (self.dataflow == "os")
        cells = self.rows * self.cols * (datapath + latched_bytes * _CELL_REGISTER_UM2_PER_BYTE)
        # Skew buffers along the edges; reading the scratchpad, running alone and loading faster need more.
        buffers = 2 + (self.operands == "scratchpad") + self.asynchronous + (self.weight_rows - 1)
        edges = (self.rows + self.cols) * operand_bytes * buffers * _EDGE_BUFFER_UM2_PER_BYTE
        return site.logic_mm2((cells + edges) * UM2), 0.0, 0.0

    def mac_j(self, scales: Scales) -> dict[DType, float]:
        """Operands enter at the edges, so a small array pays more for each product."""
        scale = _MAC_BOARD * (1 + 1 / self.rows + 1 / self.cols) * scales.logic * PJ
        return {dtype: _MAC_PJ[dtype] * scale for dtype in self.rates}
