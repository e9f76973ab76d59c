"""The kinds of part, and their settings. A setting is per copy of the part."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import field_validator

from ..dtypes import DType
from ..errors import SandboxError
from ..limits import MAX_NAME_LENGTH
from ..units import Delay, Rate, quote
from .settings import Described, Setting, SettingError, parse_at, parse_text, setting_of, suggest

Zone = Literal["core", "shared"]
KiB, MiB, GiB, TiB = 2**10, 2**20, 2**30, 2**40
RESERVED_NAMES = ("compiler", "calibration", "ownership", "other")


def _count(label: str, help: str, most: int, slider: tuple[int, int], **more: Any) -> Setting:
    return Setting(label, "count", help, (1, most), slider, **more)


def _capacity(help: str, slider: tuple[int, int], label: str = "Capacity", most: int = TiB) -> Setting:
    return Setting(label, "size", help, (KiB, most), slider)


def _bandwidth(help: str, slider: tuple[float, float] = (1e10, 5e13), **more: Any) -> Setting:
    return Setting("Bandwidth", "rate", help, (1e6, 1e17), slider, **more)


def _delay(label: str, help: str, slider: tuple[float, float], **more: Any) -> Setting:
    return Setting(label, "delay", help, (0, 1e-2), slider, **more)


def _block(label: str, help: str, **more: Any) -> Setting:
    return Setting(label, "size", help, (4, 64 * KiB), (16, KiB), power_of_two=True, **more)


def _mac_rate(dtype: str, advanced: bool = True) -> Setting:
    help = f"Multiply-accumulates of {dtype} per cell per clock; 0 if the unit lacks the type."
    return Setting(f"{dtype} rate", "number", help, (0, 1024), (0.25, 32), advanced=advanced)


_LATENCY = _delay(
    "Latency", "Load to use, as a core on the same die sees it. Auto follows size and position.",
    (1e-9, 1e-6), auto=True,
)  # fmt: skip
_ENERGY = Setting(
    "Energy", "energy", "To move one byte, wires included. Auto follows size, position and process.",
    (0, 1e-7), (1e-13, 2e-10), advanced=True, auto=True,
)  # fmt: skip
_AREA = Setting(
    "Area", "area", "Die area of one copy. Auto follows the other settings and the process.",
    (0, 1e5), (0.01, 400), advanced=True, auto=True,
)  # fmt: skip


def parse_part_name(value: object) -> str:
    name = parse_text(value, MAX_NAME_LENGTH)
    if not name or "." in name or name in RESERVED_NAMES:
        rule = f"use a name without dots, other than {', '.join(RESERVED_NAMES)}"
        raise SettingError(f"{quote(value)} cannot name a part; {rule}", key="name")
    return name


class Part(Described):
    kind: ClassVar[str]
    label: ClassVar[str]
    zones: ClassVar[tuple[Zone, ...]] = ("core",)  # the usual one first

    name: str
    area: Annotated[float | None, _AREA] = None

    @field_validator("name", mode="plain")
    @classmethod
    def _valid_name(cls, value: object) -> str:
        return parse_part_name(value)


class MatrixUnit(Part):
    """An array of multiply-accumulate cells: a TPU's MXU or a GPU's tensor core."""

    kind = "matrix_unit"
    label = "Matrix unit"

    count: Annotated[int, _count("Count", "Arrays in each core.", 1024, (1, 16))] = 1
    rows: Annotated[int, _count("Rows", "Rows of cells in one array.", 65536, (4, 512))] = 128
    cols: Annotated[int, _count("Columns", "Columns of cells in one array.", 65536, (4, 512))] = 128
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
        _count(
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

    def rate(self, dtype: DType) -> float:
        """Multiply-accumulates per cell per clock, or 0 if the unit lacks the type."""
        return getattr(self, f"rate_{dtype}")


class VectorUnit(Part):
    """The lanes that do everything but matrix products: a TPU's VPU or a GPU's CUDA cores."""

    kind = "vector_unit"
    label = "Vector unit"

    lanes: Annotated[int, _count("Lanes", "Arithmetic operations per clock, in all.", 2**20, (16, 8192))] = (
        1024
    )
    exp_rate: Annotated[
        float,
        Setting(
            "Exponentials", "number", "Exponentials per clock, in a pipe of their own.",
            (2**-6, 2**20), (4, 2048),
        ),
    ] = 128.0  # fmt: skip


class RegisterFile(Part):
    """Holds accumulators when there is no tensor memory, and operands for a unit that reads registers."""

    kind = "register_file"
    label = "Register file"

    capacity: Annotated[int, _capacity("Of all the core's registers.", (32 * KiB, 2 * MiB))] = 256 * KiB
    energy: Annotated[float | None, _ENERGY] = None


class Scratchpad(Part):
    """Memory that the compiler manages: VMEM or SMEM in a core, CMEM when shared."""

    kind = "scratchpad"
    label = "Scratchpad"
    zones = ("core", "shared")

    capacity: Annotated[int, _capacity("What the compiler can place here.", (32 * KiB, 512 * MiB))] = 16 * MiB
    bandwidth: Annotated[
        Rate | None,
        _bandwidth("Each way. Auto feeds a core's units, or follows capacity if shared.", auto=True),
    ] = None
    latency: Annotated[Delay | None, _LATENCY] = None
    energy: Annotated[float | None, _ENERGY] = None


class TensorMemory(Part):
    """Holds accumulators beside the matrix unit, so that they leave the registers free: Blackwell's TMEM."""

    kind = "tensor_memory"
    label = "Tensor memory"
    CELL_BYTES: ClassVar[int] = 4

    lanes: Annotated[int, _count("Lanes", "Rows of accumulators.", 65536, (32, 512))] = 128
    columns: Annotated[
        int,
        _count(
            "Columns", "4-byte accumulators in each lane. Setting `capacity` changes this.", 2**20, (32, 4096)
        ),
    ] = 512
    bandwidth: Annotated[
        Rate | None, _bandwidth("To the vector unit. Auto is one accumulator per lane per clock.", auto=True)
    ] = None
    energy: Annotated[float | None, _ENERGY] = None

    @property
    def capacity(self) -> int:
        return self.lanes * self.columns * self.CELL_BYTES

    @classmethod
    def _translate(cls, values: dict[str, Any], current: Self | None = None) -> dict[str, Any]:
        if "capacity" not in values:
            return values
        values = dict(values)
        capacity = parse_at(setting_of(Scratchpad, "capacity"), values.pop("capacity"), "capacity")
        lanes = setting_of(cls, "lanes")
        lane_count = parse_at(
            lanes, values.get("lanes", current.lanes if current else lanes.default), "lanes"
        )
        columns = max(round(capacity / (lane_count * cls.CELL_BYTES)), 1)
        if parse_at(setting_of(cls, "columns"), values.setdefault("columns", columns), "columns") != columns:
            raise SettingError("capacity: it disagrees with columns; give only one of them", key="capacity")
        return values


class Cache(Part):
    """Memory that the hardware manages: L1 in a core, L2 or L3 when shared. Caches are in series."""

    kind = "cache"
    label = "Cache"
    zones = ("shared", "core")

    capacity: Annotated[int, _capacity("Of all its partitions together.", (32 * KiB, 512 * MiB))] = 32 * MiB
    line: Annotated[int, _block("Line", "The bytes that share one tag.")] = 128
    sector: Annotated[int, _block("Sector", "The piece of a line that a miss fetches.", advanced=True)] = 32
    ways: Annotated[int, _count("Ways", "Lines in a set.", 256, (1, 32))] = 16
    policy: Annotated[
        Literal["lru", "fifo", "random", "srrip"],
        Setting("Policy", "choice", "Which line a miss evicts.", choices=("lru", "fifo", "random", "srrip")),
    ] = "lru"
    write_back: Annotated[
        bool,
        Setting(
            "Write back", "flag", "Writes stay until evicted, instead of passing through.", advanced=True
        ),
    ] = True
    misses_in_flight: Annotated[
        int | None,
        _count(
            "Misses in flight",
            "Lines that can be awaited at once. Auto covers the next level's bandwidth times its latency.",
            2**24, (8, 32768), auto=True, advanced=True,
        ),
    ] = None  # fmt: skip
    bandwidth: Annotated[
        Rate | None,
        _bandwidth(
            "Of all its partitions. Auto feeds a core's units, or follows capacity if shared.", auto=True
        ),
    ] = None
    latency: Annotated[Delay | None, _LATENCY] = None
    partitions: Annotated[
        int,
        _count(
            "Partitions",
            "Shared caches only: each caches separately for its share of the cores.",
            256,
            (1, 16),
        ),
    ] = 1
    split_with_scratchpad: Annotated[
        bool,
        Setting(
            "Split with scratchpad", "flag",
            "In a core only: the capacity includes the scratchpad, as a GPU's L1 includes SMEM.",
            advanced=True,
        ),
    ] = False  # fmt: skip
    energy: Annotated[float | None, _ENERGY] = None


class CopyEngine(Part):
    """Moves tiles into the core while it computes: a TPU's DMA, or a GPU's cp.async or TMA."""

    kind = "copy_engine"
    label = "Copy engine"

    startup: Annotated[Delay, _delay("Start-up", "Added to every transfer's latency.", (1e-9, 2e-6))] = Delay(
        100e-9
    )
    issue_interval: Annotated[
        Delay,
        _delay("Issue interval", "Between transfers. It holds up a synchronous core.", (5e-10, 1e-6)),
    ] = Delay(32.0, in_clocks=True)
    row_interval: Annotated[
        Delay, _delay("Row interval", "Between the rows of an indexed gather.", (5e-10, 1e-7), advanced=True)
    ] = Delay(10.0, in_clocks=True)
    max_transfer: Annotated[
        int, Setting("Largest transfer", "size", "What one issued transfer moves.", (4, TiB), (256, 64 * MiB))
    ] = 16 * MiB
    granule: Annotated[int, _block("Granule", "Transfers are rounded up to this.")] = 32
    in_flight: Annotated[
        int, _count("In flight", "Transfers or rows under way at once.", 2**16, (1, 2048))
    ] = 128
    bandwidth: Annotated[
        Rate | None,
        _bandwidth("Of the core's port. Auto is twice its share of the fastest shared memory.", auto=True),
    ] = None
    multicast: Annotated[int, _count("Multicast", "Cores served by one read; 1 is none.", 64, (1, 16))] = 1


class SparseCore(Part):
    """Small tiles that gather, pool and scatter embedding rows beside the matrix units."""

    kind = "sparse_core"
    label = "SparseCore"
    zones = ("shared",)

    count: Annotated[int, _count("Count", "SparseCores on the chip.", 256, (1, 8))] = 2
    tiles: Annotated[int, _count("Tiles", "In each SparseCore.", 1024, (1, 64))] = 16
    lanes: Annotated[int, _count("Lanes", "32-bit operations per clock in each tile.", 1024, (2, 64))] = 8
    spmem: Annotated[int, _capacity("Memory of each SparseCore.", (256 * KiB, 32 * MiB), "spMEM")] = 4 * MiB
    reads_in_flight: Annotated[
        int, _count("Reads in flight", "Rows that each tile can await at once.", 2**16, (1, 256))
    ] = 12
    merge_duplicates: Annotated[
        bool, Setting("Merge duplicates", "flag", "A row that is looked up again is read only once.")
    ] = True
    granule: Annotated[int, _block("Granule", "Reads are rounded up to this.", advanced=True)] = 32
    bandwidth: Annotated[Rate, _bandwidth("Of each tile's port.", (4e9, 5e11))] = Rate(32.0, per_clock=True)


DRAM_TECHNOLOGIES = (
    "hbm2", "hbm2e", "hbm3", "hbm3e", "hbm4", "3d-stacked",
    "gddr6", "gddr7", "lpddr4", "lpddr5", "ddr3", "ddr4", "ddr5",
)  # fmt: skip


class Dram(Part):
    """Main memory, off the die."""

    kind = "dram"
    label = "DRAM"
    zones = ("shared",)

    technology: Annotated[
        str,
        Setting(
            "Technology", "choice", "Sets energy per byte, interface area and the automatic latency.",
            choices=DRAM_TECHNOLOGIES,
            spellings={
                "hbm": "hbm3", "gddr": "gddr6", "gddr6x": "gddr6", "ddr": "ddr5", "lpddr": "lpddr5",
                "lpddr4x": "lpddr4", "lpddr5x": "lpddr5", "3d": "3d-stacked", "stacked": "3d-stacked",
            },
        ),
    ] = "hbm3"  # fmt: skip
    capacity: Annotated[int, _capacity("Of all stacks or channels.", (GiB, 512 * GiB), most=1024 * TiB)] = (
        32 * GiB
    )
    bandwidth: Annotated[Rate, _bandwidth("As rated, for reads and writes together.", (1e10, 3e13))] = Rate(
        1e12
    )
    latency: Annotated[Delay | None, _LATENCY] = None
    energy: Annotated[float | None, _ENERGY] = None


class Link(Part):
    """Joins chips that share a model: ICI or NVLink."""

    kind = "link"
    label = "Link"
    zones = ("shared",)

    bandwidth: Annotated[Rate, _bandwidth("Each way, over all the chip's links.", (1e10, 4e12))] = Rate(2e11)
    latency: Annotated[Delay, _delay("Latency", "Of one hop between chips.", (1e-7, 1e-5))] = Delay(1e-6)
    energy: Annotated[float | None, _ENERGY] = None


SRAMS = (Cache, Scratchpad)
KINDS: dict[str, type[Part]] = {
    part.kind: part
    for part in (
        MatrixUnit, VectorUnit, RegisterFile, Scratchpad, TensorMemory, Cache, CopyEngine,
        SparseCore, Dram, Link,
    )
}  # fmt: skip


def part_class(kind: object) -> type[Part]:
    key = kind.strip().lower().replace("-", "_").replace(" ", "_") if isinstance(kind, str) else ""
    if key not in KINDS:
        raise SettingError(f"{quote(kind)} is not a kind of part; {suggest(key, KINDS)}", key="kind")
    return KINDS[key]


def make_part(kind: object, name: object, settings: dict[str, Any]) -> Part:
    """A part from values as users type them. Errors name the part and the setting."""
    model, name = part_class(kind), parse_part_name(name)
    try:
        return model.model_validate({**settings, "name": name})
    except SandboxError as error:
        raise SettingError(f"{name}.{error}", name, getattr(error, "key", "")) from None
