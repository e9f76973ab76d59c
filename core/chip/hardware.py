"""A chip as the kernels see it: a core, and the memories that all cores queue for."""

from dataclasses import dataclass
from typing import Annotated

DATAFLOWS = ("ws", "os", "is")
WEIGHT_STATIONARY, OUTPUT_STATIONARY, INPUT_STATIONARY = range(len(DATAFLOWS))
POWERS_OF_TWO, HALVES, FITTED = range(3)
# Where a core keeps the operands of its next steps (its "stage"), or its accumulators.
IN_SCRATCHPAD, IN_CACHE, IN_REGISTERS, IN_TENSOR_MEMORY = range(4)

MOST_MEMORIES = 64  # as many as a chip can have parts
ABSENT = -1  # in place of a level, or of a part: per-part tables have a spare last column
UNLIMITED = 1e30
ACCUMULATOR_BYTES = 4.0
CLOCK_SHARES = (1.0, 0.85, 0.7, 0.5, 0.25)  # where the voltage curve is sampled; the last is the slowest


@dataclass(slots=True)
class Core:
    """One core, working with one of its kinds of matrix unit. Rates include the chip's calibration.

    The defaults are those of a core that lacks the part.
    """

    cores: int
    clock_hz: float
    caches: int  # the first so many memories
    staging_level: int  # the shared scratchpad that panels may be copied to on their way in

    tile_menu: int
    forced_buffers: int
    softmax_overlap: bool
    barrier_s: float
    launch_s: float
    split_s: float

    limit_w: float
    burst_s: float
    energy_factors: Annotated[tuple[float, ...], len(CLOCK_SHARES)]  # of on-die work, through the voltage
    idle_w: Annotated[tuple[float, ...], len(CLOCK_SHARES)]
    core_to_core_j_per_byte: float

    matrix_part: int = ABSENT
    units: int = 0
    rows: int = 0
    cols: int = 0
    dataflow: int = WEIGHT_STATIONARY
    overlap_weights: bool = False
    weight_rows: int = 1
    operands_in_registers: bool = False
    asynchronous: bool = False

    vector_part: int = ABSENT
    alu_per_s: float = 0.0
    exp_per_s: float = 0.0
    alu_j: float = 0.0
    exp_j: float = 0.0

    stage_part: int = ABSENT
    stage: int = IN_SCRATCHPAD
    stage_bytes_per_s: float = UNLIMITED
    stage_latency_s: float = 0.0
    stage_j_per_byte: float = 0.0

    register_part: int = ABSENT
    register_bytes: float = 0.0
    register_bytes_per_s: float = UNLIMITED  # each way

    tmem_part: int = ABSENT
    tmem_lanes: int = 0
    tmem_columns: int = 0
    tmem_bytes_per_s: float = UNLIMITED

    # The port to the shared memories: a copy engine, or the lanes' own loads and stores.
    copy_part: int = ABSENT
    has_copy_engine: bool = False
    port_bytes_per_s: float = UNLIMITED
    store_bytes_per_s: float = UNLIMITED
    startup_s: float = 0.0
    issue_s: float = 0.0
    max_transfer_bytes: float = UNLIMITED
    granule_bytes: float = 1.0
    in_flight: float = UNLIMITED
    multicast: int = 1


@dataclass(slots=True)
class Memory:
    """A level on the path from a core to a tensor: the caches in order, main memory, then scratchpads."""

    part: int
    behind: int  # caches that a request misses in before it gets here; ABSENT if cores reach it directly
    is_dram: bool
    bytes_per_s: float  # of all its copies, as far as it can be sustained
    rated_bytes_per_s: float
    latency_s: float
    j_per_byte: float
    latency_bound: bool  # the cache before it cannot keep enough misses in flight
    is_private: bool  # each core has a copy
    write_cost: float = 1.0  # in reads
    capacity_bytes: float = 0.0  # caches only: of one domain
    domains: int = 1  # copies or partitions that cache separately
    peers: bool = False  # the domains serve each other's misses
    write_back: bool = False
    softness: float = 0.0  # half the width of the ramp from hits to misses, in capacities
