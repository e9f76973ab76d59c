"""A chip as the kernels see it: a core, and the memories that all cores queue for."""

from typing import Annotated, NamedTuple

from ...records import Table

WEIGHT_STATIONARY, OUTPUT_STATIONARY, INPUT_STATIONARY = range(3)
POWERS_OF_TWO, HALVES, FITTED = range(3)
# Where a core keeps the operands of its next steps (its "stage"), or its accumulators.
IN_SCRATCHPAD, IN_CACHE, IN_REGISTERS, IN_TENSOR_MEMORY = range(4)

MOST_MEMORIES = 64  # as many as a chip can have parts
ABSENT = -1  # in place of a level, or of a part: per-part tables have a spare last column
ACCUMULATOR_BYTES = 4.0
CLOCK_SHARES = (1.0, 0.85, 0.7, 0.5, 0.25)  # where the voltage curve is sampled; the last is the slowest


class Core(NamedTuple):
    """One core, working with one of its kinds of matrix unit. Rates include the chip's calibration."""

    cores: int
    clock_hz: float

    units: int
    rows: int
    cols: int
    dataflow: int
    overlap_weights: bool
    weight_rows: int
    operands_in_registers: bool
    asynchronous: bool

    alu_per_s: float
    exp_per_s: float
    alu_j: float
    exp_j: float

    stage: int
    stage_bytes_per_s: float
    stage_latency_s: float
    stage_j_per_byte: float
    register_bytes: float
    register_bytes_per_s: float  # each way
    tmem_lanes: int
    tmem_columns: int
    tmem_bytes_per_s: float

    # The port to the shared memories: a copy engine, or the lanes' own loads and stores.
    has_copy_engine: bool
    port_bytes_per_s: float
    store_bytes_per_s: float
    startup_s: float
    issue_s: float
    max_transfer_bytes: float
    granule_bytes: float
    in_flight: int
    multicast: int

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

    matrix_part: int
    vector_part: int
    stage_part: int
    register_part: int
    tmem_part: int
    copy_part: int


class Memory(NamedTuple):
    """A level on the path from a core to a tensor: the caches in order, main memory, then scratchpads."""

    part: int
    behind: int  # caches that a request misses in before it gets here; ABSENT if cores reach it directly
    is_dram: bool
    bytes_per_s: float  # of all its copies, as far as it can be sustained
    rated_bytes_per_s: float
    latency_s: float
    j_per_byte: float
    write_cost: float = 1.0  # in reads
    latency_bound: bool = False  # the cache before it cannot keep enough misses in flight
    is_private: bool = False  # each core has a copy
    capacity_bytes: float = 0.0  # caches only: of one domain
    domains: int = 1  # copies or partitions that cache separately
    peers: bool = False  # the domains serve each other's misses
    write_back: bool = False
    softness: float = 0.0  # half the width of the ramp from hits to misses, in capacities


class Hardware(NamedTuple):
    cores: Table[Core]  # one for each kind of matrix unit
    memories: Table[Memory]
    strided: Table[Memory]  # the same, as a product finds them: it reads a short piece of each of many rows
