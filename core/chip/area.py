"""Die area. Logic is given in mm² at 7 nm and scaled by the process.

The sizes of MAC cells, SRAM and DRAM interfaces come from published floor plans. The smaller terms are
estimates, chosen so that whole chips from TPU v1 to H100 come out near their published die sizes.
"""

import math

from ..dtypes import DTYPES, ELEMENT_BYTES, DType
from .chip import Chip
from .parts import (
    SRAMS,
    Cache,
    CopyEngine,
    Dram,
    Link,
    MatrixUnit,
    MiB,
    Part,
    RegisterFile,
    Scratchpad,
    SparseCore,
    TensorMemory,
    VectorUnit,
)
from .technology import DRAM_KINDS, Process
from .timing import Size

UM2 = 1e-6
MAC_MM2: dict[DType, float] = {
    "fp32": 1200 * UM2,
    "tf32": 480 * UM2,
    "bf16": 340 * UM2,
    "fp16": 380 * UM2,
    "fp8": 140 * UM2,
    "int8": 95 * UM2,
    "fp4": 50 * UM2,
    "int4": 35 * UM2,
}
SHARED_DATAPATH = 0.15  # of its own size, each further type adds this to the largest
CELL_REGISTER_MM2_PER_BYTE = 16 * UM2
LANE_MM2 = 1500 * UM2
EXP_MM2 = 4 * LANE_MM2
PORT_MM2 = 600 * UM2  # for each byte per clock
FABRIC_PORT_MM2 = 4000 * UM2  # the same, through the fabric that joins the cores
QUEUE_ENTRY_MM2 = 150 * UM2
TAG_BITS = 40  # address and state, with the comparators' share
CORE_CONTROL_MM2 = 0.9  # fetch, scheduling and the scalar unit
LINK_MM2_PER_TB_PER_S = 40.0
FLOOR_PLAN = 0.6  # routing, clocks, power, test, spares and host I/O, as a share of the parts' area


def _matrix_unit(unit: MatrixUnit) -> float:
    datapaths = [unit.rate(dtype) * MAC_MM2[dtype] for dtype in DTYPES]
    datapath = max(datapaths) + SHARED_DATAPATH * (sum(datapaths) - max(datapaths))
    operand_bytes = max(unit.rate(dtype) * ELEMENT_BYTES[dtype] for dtype in DTYPES)
    # A cell latches two operands, and one more to overlap loads; an output-stationary one also keeps its sum.
    latched_bytes = operand_bytes * (2 + unit.overlap_weights) + 4 * (unit.dataflow == "os")
    cells = unit.rows * unit.cols * (datapath + latched_bytes * CELL_REGISTER_MM2_PER_BYTE)
    # Skew buffers along the edges; reading the scratchpad, running alone and loading faster need more.
    buffers = 2 + (unit.operands == "scratchpad") + unit.asynchronous + (unit.weight_rows - 1)
    return cells + (unit.rows + unit.cols) * operand_bytes * buffers * 60 * UM2


def haste(usual: float, chosen: float) -> float:
    """A factor that is 1 for the usual delay, rises to 2 for none, and falls a little for a longer one."""
    return 0.9 + 1.1 * usual / (usual + 10 * chosen)


def tag_overhead(cache: Cache) -> float:
    """Tag, sector and replacement bits for each bit of data."""
    order_bits = {"lru": 1 + math.log2(cache.ways), "srrip": 3, "fifo": 1, "random": 0}[cache.policy]
    sector_bits = cache.line / cache.sector * (1 + cache.write_back)
    return (TAG_BITS + order_bits + sector_bits + cache.ways / 8) / (8 * cache.line)


def _copy_engine(engine: CopyEngine, bytes_per_clock: float, clock: float) -> float:
    port = bytes_per_clock * PORT_MM2 * (1 + 4 / engine.granule)
    addressing = 0.002 * math.log2(engine.max_transfer) + 0.01 * math.log2(engine.multicast)
    delays = ((engine.startup, 200), (engine.issue_interval, 30), (engine.row_interval, 10))
    sequencer = sum(0.015 * haste(usual, delay.at(clock) * clock) for delay, usual in delays)
    return port + addressing + sequencer + engine.in_flight * QUEUE_ENTRY_MM2


def _sparse_core(core: SparseCore, bytes_per_clock: float) -> float:
    tile = (
        0.04 + core.lanes * LANE_MM2 + core.reads_in_flight * QUEUE_ENTRY_MM2 + 0.015 * core.merge_duplicates
    )
    return core.tiles * tile + bytes_per_clock * PORT_MM2 * (1 + 4 / core.granule)


def _sram(part: Cache | Scratchpad, size: Size, shared: bool, clock: float, process: Process) -> float:
    array = size.capacity_bytes / MiB * process.sram_mm2_per_mib
    logic = size.bytes_per_s / clock * (FABRIC_PORT_MM2 if shared else PORT_MM2)
    if isinstance(part, Cache):
        array *= 1 + tag_overhead(part)
        if part.split_with_scratchpad and not shared:
            logic /= 4  # the scratchpad's banks and port serve both
        logic *= 1 + 0.1 * math.log2(part.partitions) * shared
    return array + logic * process.logic_area


def copy_area_mm2(part: Part, size: Size, shared: bool, clock: float, process: Process) -> float:
    """One copy of a part, less a cache's queue of misses and the price of a pinned latency."""
    bytes_per_clock = size.bytes_per_s / clock
    sram = size.capacity_bytes / MiB * process.sram_mm2_per_mib
    if isinstance(part, SRAMS):
        return _sram(part, size, shared, clock, process)
    if isinstance(part, MatrixUnit):
        return _matrix_unit(part) * process.logic_area
    if isinstance(part, VectorUnit):
        return (part.lanes * LANE_MM2 + part.exp_rate * EXP_MM2) * process.logic_area
    if isinstance(part, RegisterFile):
        return 2.5 * sram  # many small, wide banks and their operand collectors
    if isinstance(part, TensorMemory):
        return 1.5 * sram + (bytes_per_clock + part.lanes) * PORT_MM2 / 4 * process.logic_area
    if isinstance(part, CopyEngine):
        return _copy_engine(part, bytes_per_clock, clock) * process.logic_area
    if isinstance(part, SparseCore):
        return sram + _sparse_core(part, bytes_per_clock) * process.logic_area
    if isinstance(part, Dram):
        return DRAM_KINDS[part.technology].mm2_per_tb_per_s * size.bytes_per_s / 1e12
    assert isinstance(part, Link)
    return LINK_MM2_PER_TB_PER_S * size.bytes_per_s / 1e12


def other_area_mm2(chip: Chip, parts_mm2: float, process: Process) -> float:
    """Each core's control and its stop on the fabric, the floor plan, and die-to-die PHYs."""
    cores = chip.cores * (CORE_CONTROL_MM2 + 0.05 * math.log2(chip.cores)) * process.logic_area
    between_dies = (chip.dies - 1) * 1.5 + 0.06 * (1 - 1 / chip.dies) * parts_mm2
    return cores + FLOOR_PLAN * (parts_mm2 + cores) + between_dies
