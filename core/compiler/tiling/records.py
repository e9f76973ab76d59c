"""An op as the kernels see it, one way of tiling it, and the way that its bytes take."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from ...chip.hardware import MOST_MEMORIES, Core, Memory
from ...records import Floats, Table

# An op's operands. A is shared along a row of tiles and B down a column; EXTRA is read, and OUT written,
# by one tile only.
A, B, EXTRA, OUT = range(4)
MATMUL, ATTENTION, VECTOR, GATHER, COLLECTIVE = range(5)
# A block of A or B is read again by other tiles of its wave, in the next wave, or by the next group of rows.
SAME_WAVE, NEXT_WAVE, NEXT_GROUP = range(3)
# Layers of a route, which gives a share of each operand for each memory. HELD is what lies there or beyond,
# and FIRST is what its first reads, or its stores, bring that far, given what earlier ops left in the caches.
HELD, FIRST = range(2)


class Hardware(NamedTuple):
    cores: Table[Core]  # one for each kind of matrix unit
    memories: Table[Memory]
    strided: Table[Memory]  # the same, as a product finds them: it reads a short piece of each of many rows


@dataclass(slots=True)
class Shape:
    """One launched op, on any chip.

    Attention has m query rows and k positions in each of `batch` KV heads, n value columns and `key_dim` key
    columns. A vector op has m elements.
    """

    kind: int
    useful_macs: float
    alu_ops: float  # in all, beside the products and the softmax
    exp_ops: float
    cache_writes: float  # elements whose place in the KV cache must be found
    quantized: float  # elements that it converts to a narrower type
    quantized_row: int = 0  # the length of their rows, if a product follows
    operands: int = 0  # their place among the program's
    m: int = 1
    n: int = 1
    k: int = 1
    batch: int = 1
    a_element_bytes: float = 0.0
    b_element_bytes: float = 0.0
    out_element_bytes: float = 0.0
    taps: int = 1  # of a convolution's window
    has_weights: bool = False  # as its B
    key_dim: int = 0
    kv_width: float = 0.0  # elements stored for a position: under `key_dim + n` if the values are in the keys
    q_len: int = 0
    window: int = 0
    causal: bool = False
    backward: bool = False


class Task(Shape):
    """The op on one chip, and one kind of matrix unit."""

    size_bytes: Annotated[Floats, 4]

    rate: float  # products a cell a clock; 0 if another of the core's units must run it
    peak_macs_per_s: float  # of the chip's fastest unit for these types
    efficiency: float  # fitted
    mac_j: float
    operand_bytes: float  # of an element as it is multiplied
    convert_a: float  # vector operations for each element
    convert_b: float
    rescale_ops: float  # for each product, to apply block scales

    local: Annotated[Floats, 4]  # the share of each operand that is in the cores' own scratchpads
    budget_bytes: float  # of a core's stage, for tiles
    staging_bytes: float  # of the shared scratchpad, for panels
    prefetch_bytes: float  # room for weights that arrive early
    prefetch_level: int  # where that is; ABSENT for the cores' own scratchpads

    # What the user or the chip's kernel library insists on.
    tile_m: int
    tile_n: int
    tile_k: int
    may_split: bool
    may_stream: bool  # attention's two algorithms: see `Job.is_block`
    may_block: bool
    # Its kernels come in multiples of these: along one side of the tile (or attention's queries), along
    # the other, and along K.
    long_grain: int
    short_grain: int
    depth_grain: int
    a_repeats: float  # times that a tile asks for each byte of A: a convolution's windows overlap
    tile_setup_s: float
    library_ops: float  # among `alu_ops`, those that the best kernel would not need
    kept_whole: bool  # it would be split, but for the library
    preloads: bool
    regroup_s: float


class Job:
    """A tiling, and what it costs. Figures are for one step of one core, unless they say "tile".

    Tiles are numbered down groups of `group_rows` rows, column by column, then slab by slab. A slab is one
    batch entry and one part of a split K. Core c takes tiles c, c + cores and so on.
    """

    tile_m: int
    tile_n: int
    tile_k: int
    pack: int  # batch entries in a tile
    split: int
    accumulators: int  # where they are kept
    staged: bool  # panels are copied to the shared scratchpad, and cores read them there
    # Attention streams, with a group's heads stacked in tiles that follow each other without a gap. Or it
    # runs in blocks, as FlashAttention does: one head's queries have the core to themselves, from first load
    # to last store, and may wait in registers.
    is_block: bool
    variant: int  # of the menus that it came from
    cramped: bool  # the library's kernel does not fit, so the tile takes its time but only its own room
    estimate_s: float
    unthrottled_s: float  # what that would be with no power limit

    kernel_m: int  # the library's kernel that runs the tile
    kernel_n: int
    covered: Annotated[Floats, 2]  # its sides over the tile's: all that it covers takes the port's time
    trips: float  # to memory for each step: a cramped tile has no more in flight than its kernel would
    room_m: int  # the tile as the library pads it in memory
    room_n: int
    room_k: int
    tiles_m: int
    tiles_n: int
    entries: int
    slabs: int
    tiles: int
    active: int  # cores that have a tile
    waves: int
    steps: int  # in a tile
    work_share: float  # of the steps, which are not masked whole
    group_rows: int

    buffers: int
    resident: int  # tiles that share a core
    depth: int  # buffers of all of them
    accumulator_sets: int
    buffer_bytes: float
    accumulator_bytes: float
    stage_space_bytes: float
    register_space_bytes: float
    tmem_space_bytes: float
    staged_space_bytes: float

    padded_macs: float
    scores: float
    alu_ops: float
    operand_read_bytes: float  # by the units, from the stage
    fragment_bytes: float  # the same, from registers
    sum_bytes: float  # read from, and written to, where the accumulators are
    spill_bytes: float  # scores that the softmax reads from the stage, for want of registers
    bank_bytes: float  # what the fuller register bank serves, twice over

    moved: Annotated[Floats, 4]  # the share of each operand that crosses the port
    request_bytes: Annotated[Floats, 3]  # asked of the memories, after multicast
    block_bytes: Annotated[Floats, 2]  # one step of one panel
    first_bytes: Annotated[Floats, 2]  # a panel's distinct bytes, spread over the steps
    load_bytes: float
    transfers: float
    tile_store_bytes: float
    preload_bytes: float

    stream_s: float  # the arrays multiply
    matrix_s: float  # or load weights
    fill_s: float
    stage_s: float  # the stage feeds them
    register_s: float  # the register ports do
    unit_s: float  # all told, with barriers
    vector_s: float
    overlap_s: float  # of the next step, that need not wait for this one's vector work
    port_s: float
    lane_port_s: float  # of a tile's vector work, at the register ports
    tile_setup_s: float
    tile_vector_s: float
    tile_store_s: float
    reduce_s: float  # of the whole op, to sum a split K


class Path:
    """Room to work out the traffic of the op at hand. Arrays are by memory."""

    route: Annotated[Floats, 2, 4, MOST_MEMORIES]
    misses: Annotated[Floats, MOST_MEMORIES, 2, 3]  # by caches passed, operand and kind of reuse
    missed_panels: Annotated[Floats, 2]  # of earlier waves, in the last cache; negative if not counted
    reads: Annotated[Floats, MOST_MEMORIES]
    first_reads: Annotated[Floats, MOST_MEMORIES]  # in a step of the first wave
    stored: Annotated[Floats, MOST_MEMORIES]  # by one tile
    staged_bytes: float  # among the reads, copied to the shared scratchpad
