"""What a run produces. One result feeds every view."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..chip.chip import Chip
from ..chip.costs import resolve
from ..chip.ownership import SECONDS_AN_HOUR, usd_per_hour
from .trust import Trust, trust_of

if TYPE_CHECKING:
    from .fit import Fit
    from .system import System

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class PartResult:
    """`utilization` and `busy_cycles` are means over a part's copies; the rest are totals."""

    utilization: float
    busy_cycles: float
    read_bytes: float  # leaving the part
    write_bytes: float  # entering it
    energy_j: float
    area_mm2: float
    hit_rate: float | None = None  # caches only: the share of read bytes that hit


@dataclass(frozen=True, slots=True)
class Tiling:
    """The compiler's plan for one op. For attention, m counts queries and k counts positions."""

    tile: tuple[int, int, int]  # m, n, k
    split_k: int
    buffers: int
    resident: int  # tiles that share a core
    group_rows: int  # loop order: rows of tiles walked before moving one column on
    tiles: int
    steps: int  # in each tile
    waves: int
    footprint_bytes: dict[str, float]  # part name to the space taken in one copy of it


@dataclass(frozen=True, slots=True)
class OpResult:
    """One run of one op. The whole run holds `repeat` of them."""

    name: str
    kind: str  # matmul, attention, vector, gather or collective
    block: str
    repeat: int
    fused: tuple[str, ...]  # the vector ops folded into it
    start_s: float  # on the timeline, which shows a repeated block once
    time_s: float
    energy_j: float
    flops: float
    peak_flops_per_s: float
    losses: dict[str, float]
    read_bytes: dict[str, float]
    write_bytes: dict[str, float]
    utilization: dict[str, float]
    hit_rate: dict[str, float]
    tiling: Tiling | None


@dataclass(frozen=True, slots=True)
class Timeline:
    """Step curves over segments, with each repeated block shown once.

    A curve times `repeat` times the segments' lengths sums to the result's total.
    """

    edges_s: Floats  # one more than the segments
    op: NDArray[np.int64]  # each segment's index into `Result.ops`
    block: NDArray[np.int64]  # segments of one block are adjacent and share this number
    repeat: NDArray[np.int64]
    utilization: dict[str, Floats]
    traffic_bytes_per_s: dict[str, Floats]  # reads plus writes
    power_w: dict[str, Floats]  # "other" is idle power


@dataclass(frozen=True, slots=True)
class Resident:
    """A tensor that the compiler keeps in a scratchpad from `first_op` to `last_op`, inclusive."""

    part: str
    tensor: str
    size_bytes: float  # over all copies of the part
    first_op: int
    last_op: int


@dataclass(frozen=True, slots=True)
class Pipeline:
    """The first core's first steps in one op. Each array has rows of (start_s, end_s, tile, buffer)."""

    load: Floats
    multiply: Floats
    vector: Floats
    store: Floats
    complete: bool  # False if the op has more steps than these


class Details(Protocol):
    """The parts of a result that are worked out only when someone looks."""

    def ops(self) -> tuple[OpResult, ...]: ...
    def timeline(self) -> Timeline: ...
    def residents(self) -> tuple[Resident, ...]: ...
    def pipeline(self, op_index: int) -> Pipeline: ...
    def unbuffered_s(self) -> float: ...


@dataclass(frozen=True)
class Result:
    """One pass of a workload on one chip. `ops` and `timeline` are provisional: their fields may change."""

    time_s: float
    energy_j: float
    idle_power_w: float
    clock_share: float  # of the nominal clock, under the power limit
    sustained_clock_share: float  # if the pass were repeated for long: lower if it is a burst
    sustained_power_w: float
    area_mm2: float
    flops: float
    peak_flops_per_s: float
    losses: dict[str, float]
    parts: dict[str, PartResult]
    warnings: list[str]
    item_name: str  # "token", "sample", "lookup", or "" if the workload counts nothing
    items_per_s: float  # of all chips together
    energy_per_item_j: float  # of all chips together
    fits_memory: bool
    fits_reticle: bool
    buildable: bool  # within every limit of the package; a warning names each that it breaks
    cost_usd: float  # to build one chip: an estimate
    chips: int  # that run the workload together; other figures are of one, unless they say otherwise
    memory_traffic_bytes: float  # read from and written to main memory
    sram_bytes: float
    time_by_kind_s: dict[str, float]  # by the kinds of `OpResult`, without waits for a host or a pipeline
    _chip: Chip = field(repr=False, compare=False)
    _fit: "Fit" = field(repr=False, compare=False)
    _details: Details = field(repr=False, compare=False)

    @cached_property
    def ops(self) -> tuple[OpResult, ...]:
        return self._details.ops()

    @cached_property
    def timeline(self) -> Timeline:
        return self._details.timeline()

    @cached_property
    def system(self) -> "System":
        """The split that was used, with its stages, their memory and their traffic."""
        from .system import system_of  # which needs the engine

        return system_of(self._chip, self._fit, self.ops)

    @cached_property
    def trust(self) -> Trust:
        return trust_of(self._chip, self.time_by_kind_s, self._fit.share.software.name != "none")

    @property
    def chips_needed(self) -> int:
        """To hold the workload in main memory, with the best split. It is 0 if no number can."""
        return self._fit.chips_needed

    @property
    def weight_bytes(self) -> float:
        """The whole model as stored, with its scales, however it is split."""
        return self._fit.share.graph.weight_bytes

    @property
    def power_w(self) -> float:
        return self.energy_j / self.time_s

    @property
    def share_of_peak(self) -> float:
        return self.flops / self.peak_flops_per_s / self.time_s if self.flops else 0.0

    @property
    def cost_by_cause_usd(self) -> dict[str, float]:
        """Dies, memory, packaging and the rest of `cost_usd`."""
        return dict(resolve(self._chip).package.bill.by_cause)

    @property
    def cost_by_part_usd(self) -> dict[str, float]:
        """Each part's silicon and what is bought for it. With "other" they add up to `cost_usd`."""
        return dict(resolve(self._chip).package.bill.by_part)

    @property
    def usd_per_hour(self) -> float:
        """Of all chips, by the design's assumptions of ownership."""
        return self.chips * usd_per_hour(self._chip.ownership, self.cost_usd, self.power_w)

    @property
    def usd_per_pass(self) -> float:
        return self.usd_per_hour * self.time_s / SECONDS_AN_HOUR

    @property
    def usd_per_million_items(self) -> float:
        return self.usd_per_hour / SECONDS_AN_HOUR / self.items_per_s * 1e6 if self.items_per_s else 0.0

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, with the attributes' names as keys."""
        names = [name for name in self.__dataclass_fields__ if not name.startswith("_")]
        names += [
            "chips_needed",
            "weight_bytes",
            "power_w",
            "share_of_peak",
            "trust",
            "cost_by_cause_usd",
            "cost_by_part_usd",
            "usd_per_hour",
            "usd_per_pass",
            "usd_per_million_items",
            "ops",
            "timeline",
        ]
        return {name: _plain(getattr(self, name)) for name in names}


def residents_of(result: Result) -> tuple[Resident, ...]:
    return result._details.residents()


def unbuffered_share(result: Result | OpResult) -> float:
    """Of the time, in ops whose tiles hold one step at once, so that loads and compute take turns."""
    if isinstance(result, Result):
        return result._details.unbuffered_s() / result.time_s
    tiling = result.tiling
    return float(tiling is not None and tiling.buffers == 1 < tiling.steps * tiling.waves)


def pipeline_of(result: Result, op_index: int) -> Pipeline:
    """Steps one op again, recording its events. Gathers and collectives have none."""
    return result._details.pipeline(op_index)


def _plain(value: Any) -> Any:
    if hasattr(value, "__dataclass_fields__"):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray) else value
