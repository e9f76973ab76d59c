"""The ways in which a chip can fetch rows: by SparseCore, by loads on demand, or by its copy engine."""

import math
from dataclasses import dataclass
from typing import TypeVar

from ..chip.chip import Chip
from ..chip.parts import Cache, CopyEngine, Dram, Part, RegisterFile, Scratchpad, SparseCore, VectorUnit
from ..chip.physical import Physical
from ..dtypes import ELEMENT_BYTES
from ..errors import SandboxError
from ..workload.ops import Gather

Kind = TypeVar("Kind", bound=Part)

_LANE_BYTES = 4
# Without a register file, a vector unit has registers of its own: 32 on TPU v2 to v4 and 64 on later ones.
_LANES_PER_REGISTER, _FEWEST_REGISTERS = 64, 32
_SHARE_FOR_LOADS = 0.75  # of the registers; the rest hold sums, indices and addresses
_BURST_BYTES = 32  # the least that DRAM delivers
_LONGEST_WINDOW = 2**20  # lookups


@dataclass(frozen=True, slots=True)
class Path:
    """One way to fetch the rows. Rates and depths are those of all the cores or SparseCores at work."""

    mover: Part | None  # the copy engine or SparseCore; None for loads
    landing: Part | None  # whose memory the rows arrive in
    adder: Part  # whose lanes pool the rows
    caches: tuple[Cache, ...]  # between here and main memory, innermost first
    cores: int
    fetch_bytes: int  # a row, in whole granules
    rows_in_flight: float
    issued_per_s: float  # rows
    pooled_per_s: float  # rows
    lane_ops: float  # for each row
    port_bytes_per_s: float = math.inf
    startup_s: float = 0.0
    window: int = 0  # the most lookups among which duplicates merge


def row_bytes(op: Gather) -> int:
    return math.ceil(op.dim * ELEMENT_BYTES[op.store.dtype])


def find_paths(op: Gather, chip: Chip, physical: Physical, store: Part) -> list[Path]:
    """The paths that reach `store`, the preferred one first."""
    sparse = _first(chip.shared, SparseCore)
    engine = _first(chip.core, CopyEngine)
    vector = _first(chip.core, VectorUnit)
    pad = _first(chip.core, Scratchpad)
    outside = store is not pad
    paths = [_by_sparse_core(op, chip, sparse)] if sparse and outside else []
    if vector:
        # A core with a copy engine has no other way to DRAM, unless a cache gives it one.
        if not (engine and pad) or not isinstance(store, Dram) or _caches(chip.core + chip.shared):
            paths.append(_by_loads(op, chip, vector, store))
        if engine and pad and outside:
            paths.append(_by_copy_engine(op, chip, physical, engine, vector, pad))
    if not paths:
        raise SandboxError(f"The core has no vector unit to pool the rows of {op.name}: add one")
    return paths


def _first(parts: tuple[Part, ...], kind: type[Kind]) -> Kind | None:
    return next((part for part in parts if isinstance(part, kind)), None)


def _caches(parts: tuple[Part, ...]) -> tuple[Cache, ...]:
    return tuple(part for part in parts if isinstance(part, Cache))


def _round_up(size: int, granule: int) -> int:
    return size + -size % granule


def _at_work(op: Gather, units: int) -> int:
    return min(units, sum(table.lookups for table in op.tables))


def _pooled_per_s(op: Gather, chip: Chip, vector: VectorUnit) -> float:
    return _at_work(op, chip.cores) * chip.clock * chip.calibration.vector_efficiency * vector.lanes / op.dim


def _by_loads(op: Gather, chip: Chip, vector: VectorUnit, store: Part) -> Path:
    """A load is issued each clock, and holds whole vector registers until its data arrives."""
    size, cores, caches = row_bytes(op), _at_work(op, chip.cores), _caches(chip.core + chip.shared)
    registers = _first(chip.core, RegisterFile)
    register_bytes = vector.lanes * _LANE_BYTES
    own = max(vector.lanes / _LANES_PER_REGISTER, _FEWEST_REGISTERS)
    free = _SHARE_FOR_LOADS * (max(registers.capacity / register_bytes, own) if registers else own)
    loads = math.ceil(size / register_bytes)
    return Path(
        mover=None,
        landing=registers,
        adder=vector,
        caches=caches,
        cores=cores,
        fetch_bytes=_round_up(size, _BURST_BYTES) if isinstance(store, Dram) and not caches else size,
        rows_in_flight=cores * free / loads,
        issued_per_s=cores * chip.clock / loads,
        pooled_per_s=_pooled_per_s(op, chip, vector),
        lane_ops=op.dim,
    )


def _by_copy_engine(
    op: Gather, chip: Chip, physical: Physical, engine: CopyEngine, vector: VectorUnit, pad: Scratchpad
) -> Path:
    """Each row is a transfer of its own into one half of the scratchpad, while the other half is pooled."""
    size, cores = _round_up(row_bytes(op), engine.granule), _at_work(op, chip.cores)
    transfers = math.ceil(size / engine.max_transfer)
    issue_s = engine.row_interval.at(chip.clock) * transfers * (2 if op.scatter else 1)
    return Path(
        mover=engine,
        landing=pad,
        adder=vector,
        caches=_caches(chip.shared),
        cores=cores,
        fetch_bytes=size,
        rows_in_flight=cores * min(engine.in_flight / transfers, pad.capacity / 2 / size),
        issued_per_s=cores / max(issue_s, 1 / chip.clock),
        pooled_per_s=_pooled_per_s(op, chip, vector),
        lane_ops=op.dim,
        port_bytes_per_s=cores
        * physical.parts[engine.name].bandwidth_bytes_per_s
        * chip.calibration.port_factor,
        startup_s=engine.startup.at(chip.clock),
    )


def _by_sparse_core(op: Gather, chip: Chip, sparse: SparseCore) -> Path:
    """Half of spMEM receives one window's distinct rows, while the other half's are pooled."""
    size = _round_up(row_bytes(op), sparse.granule)
    count, tiles = _at_work(op, sparse.count), _at_work(op, sparse.count * sparse.tiles)
    room = sparse.spmem / 2 / size  # rows
    lane_ops = math.ceil(row_bytes(op) / _LANE_BYTES)  # narrow types are packed
    clocks = math.ceil(lane_ops / sparse.lanes)
    return Path(
        mover=sparse,
        landing=sparse,
        adder=sparse,
        caches=_caches(chip.shared),
        cores=count,
        fetch_bytes=size,
        rows_in_flight=min(tiles * sparse.reads_in_flight, count * room),
        issued_per_s=tiles * chip.clock / (2 if op.scatter else 1),
        pooled_per_s=tiles * chip.clock * chip.calibration.vector_efficiency / clocks,
        lane_ops=lane_ops,
        port_bytes_per_s=tiles * sparse.bandwidth.at(chip.clock),
        window=min(int(room), _LONGEST_WINDOW) if sparse.merge_duplicates else 0,
    )
