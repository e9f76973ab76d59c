"""The ways in which a chip can fetch rows: by SparseCore, by loads on demand, or by its copy engine."""

import math
from dataclasses import dataclass

from ...chip.parts import Cache, CopyEngine, Dram, Part, RegisterFile, SparseCore, VectorUnit
from ...compiler.machine import Machine
from ...compiler.memories import MemoryPath, memory_path
from ...errors import SandboxError
from ...workload.ops import Gather

_LANE_BYTES = 4
# A vector unit has registers of its own: 32 on TPU v2 to v4, and 64 on later ones.
_LANES_PER_REGISTER, _FEWEST_REGISTERS = 64, 32
_SHARE_FOR_LOADS = 0.75  # of the registers; the rest hold sums, indices and addresses
_SUBLANES = 8  # a load from a scratchpad can fill one of these; through a cache it takes a whole register
_BURST_BYTES = 32  # the least that DRAM delivers
_LONGEST_WINDOW = 2**20  # lookups


@dataclass(frozen=True, slots=True)
class Fetcher:
    """One way to fetch the rows. Rates and depths are those of all the cores or SparseCores at work."""

    mover: Part | None  # the copy engine or SparseCore; None for loads
    landing: Part | None  # whose memory the rows arrive in
    adder: Part  # whose lanes pool the rows
    path: MemoryPath
    cores: int
    fetch_bytes: int  # a row, in whole granules
    rows_in_flight: float
    issued_per_s: float  # rows
    pooled_per_s: float  # rows
    lane_ops: float  # for each row
    port_bytes_per_s: float = math.inf
    startup_s: float = 0.0
    window: int = 0  # the most lookups among which duplicates merge

    @property
    def caches(self) -> list[Cache]:
        return [part for part in self.path.parts if isinstance(part, Cache)]


def row_bytes(op: Gather) -> int:
    return math.ceil(op.dim * op.store.element_bytes)


def find_fetchers(op: Gather, machine: Machine, store: Part) -> list[Fetcher]:
    """Those that reach `store`, the preferred one first."""
    sparse, vector, engine = machine.find(SparseCore), machine.find(VectorUnit), machine.copy_engine
    outside = store is not machine.stage
    fetchers = [_by_sparse_core(op, machine, sparse)] if sparse and outside else []
    # A core with a copy engine has no other way to DRAM, unless a cache gives it one.
    if vector and not (
        engine and isinstance(store, Dram) and not any(type(part) is Cache for part in machine.parts)
    ):
        fetchers.append(_by_loads(op, machine, vector, store))
    if vector and engine and outside:
        fetchers.append(_by_copy_engine(op, machine, engine, vector))
    if not fetchers:
        raise SandboxError(f"The core has no vector unit to pool the rows of {op.name}: add one")
    return fetchers


def _round_up(size: int, granule: int) -> int:
    return size + -size % granule


def _at_work(op: Gather, units: int) -> int:
    return min(units, sum(table.lookups for table in op.tables))


def _by_loads(op: Gather, machine: Machine, vector: VectorUnit, store: Part) -> Fetcher:
    """A load is issued each clock, and holds its registers until its data arrives."""
    size, cores = row_bytes(op), _at_work(op, machine.chip.cores)
    path = memory_path(machine.chip, machine.physical, through_core_caches=True)
    registers, register_bytes = machine.find(RegisterFile), vector.lanes * _LANE_BYTES
    own_bytes = max(vector.lanes / _LANES_PER_REGISTER, _FEWEST_REGISTERS) * register_bytes
    free_bytes = _SHARE_FOR_LOADS * max(own_bytes, registers.capacity if registers else 0)
    held_bytes = register_bytes if isinstance(store, Dram) else max(register_bytes // _SUBLANES, 1)
    return Fetcher(
        mover=None,
        landing=registers if registers and registers.capacity > own_bytes else None,
        adder=vector,
        path=path,
        cores=cores,
        fetch_bytes=_round_up(size, _BURST_BYTES) if isinstance(store, Dram) and not path.caches else size,
        rows_in_flight=cores * free_bytes / _round_up(size, held_bytes),
        issued_per_s=cores * machine.chip.clock / math.ceil(size / register_bytes),
        pooled_per_s=cores * machine.cores[0].alu_per_s / op.dim,
        lane_ops=op.dim,
    )


def _by_copy_engine(op: Gather, machine: Machine, engine: CopyEngine, vector: VectorUnit) -> Fetcher:
    """Each row is a transfer of its own into one half of the scratchpad, while the other half is pooled."""
    core = machine.cores[0]
    size, cores = _round_up(row_bytes(op), engine.granule), _at_work(op, core.cores)
    transfers = math.ceil(size / engine.max_transfer)
    issue_s = engine.row_interval.at(core.clock_hz) * transfers * (2 if op.scatter else 1)
    return Fetcher(
        mover=engine,
        landing=machine.stage,
        adder=vector,
        path=machine.path,
        cores=cores,
        fetch_bytes=size,
        rows_in_flight=cores * min(engine.in_flight / transfers, machine.stage_bytes / 2 / size),
        issued_per_s=cores / max(issue_s, 1 / core.clock_hz),
        pooled_per_s=cores * core.alu_per_s / op.dim,
        lane_ops=op.dim,
        port_bytes_per_s=cores * core.port_bytes_per_s,
        startup_s=core.startup_s,
    )


def _by_sparse_core(op: Gather, machine: Machine, sparse: SparseCore) -> Fetcher:
    """Half of spMEM receives one window's distinct rows, while the other half's are pooled."""
    chip, size = machine.chip, _round_up(row_bytes(op), sparse.granule)
    count, tiles = _at_work(op, sparse.count), _at_work(op, sparse.count * sparse.tiles)
    room = sparse.spmem / 2 / size  # rows
    lane_ops = math.ceil(row_bytes(op) / _LANE_BYTES)  # narrow types are packed
    clocks = math.ceil(lane_ops / sparse.lanes)
    return Fetcher(
        mover=sparse,
        landing=sparse,
        adder=sparse,
        path=memory_path(chip, machine.physical, through_core_caches=False),
        cores=count,
        fetch_bytes=size,
        rows_in_flight=min(tiles * sparse.reads_in_flight, count * room),
        issued_per_s=tiles * chip.clock / (2 if op.scatter else 1),
        pooled_per_s=tiles * chip.clock * chip.calibration.vector_efficiency / clocks,
        lane_ops=lane_ops,
        port_bytes_per_s=tiles * sparse.bandwidth.at(chip.clock),
        window=min(int(room), _LONGEST_WINDOW) if sparse.merge_duplicates else 0,
    )
