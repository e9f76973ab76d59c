"""The groups of a chip's settings that belong to no part: compiler options and calibration."""

from typing import Annotated, Any, Literal, NamedTuple

from ..units import Delay
from .settings import Described, FrozenMap, Setting, Tile


def _grain(label: str, what: str) -> Setting:
    help = f"The library pads {what} to a multiple of this."
    return Setting(label, "count", help, (1, 1024), (1, 256), advanced=True)


class Compiler(Described):
    """The chip's own software: what its compiler is forced to do, and the habits of its kernel library."""

    tile: Annotated[
        Tile | None,
        Setting(
            "Tile", "tile", "The m, n and k of one step. `compiler.tile.<op name>` forces it for one op.",
            (1, 2**24), auto=True,
        ),
    ] = None  # fmt: skip
    op_tiles: FrozenMap[Tile] = FrozenMap()
    buffers: Annotated[
        int | None,
        Setting(
            "Buffers", "count", "Steps held in a core at once; with 1, loads and compute take turns.",
            (1, 64), (1, 8), auto=True,
        ),
    ] = None  # fmt: skip
    fusion: Annotated[
        bool, Setting("Fusion", "flag", "Folds vector work into its producer, and attention into one op.")
    ] = True
    shapes: Annotated[
        Literal["dynamic", "bucketed"],
        Setting(
            "Shapes", "choice", "Run-time lengths are used as they are, or padded to compiled sizes.",
            choices=("dynamic", "bucketed"), spellings={"static": "bucketed"},
        ),
    ] = "dynamic"  # fmt: skip
    tile_menu: Annotated[
        Literal["powers_of_two", "halves", "fitted"],
        Setting(
            "Tile menu", "choice",
            "The tile sides that the library has kernels for: powers of two, those and 1.5 times them, or "
            "any. A forced tile runs in the next kernel up.",
            choices=("powers_of_two", "halves", "fitted"), advanced=True,
        ),
    ] = "fitted"  # fmt: skip
    preload_weights: Annotated[
        int | None,
        Setting(
            "Preload weights", "size",
            "Weights up to this size are copied in before their products start, not while they run.",
            (1, 2**40), (2**20, 2**29), auto=True, auto_word="none", advanced=True,
        ),
    ] = None  # fmt: skip
    bypass: Annotated[
        bool,
        Setting(
            "Bypass slow parts", "flag",
            "Lets a run leave the core's copy engine, scratchpad or cache unused, if it is faster without.",
            advanced=True,
        ),
    ] = False  # fmt: skip
    split_k: Annotated[
        bool, Setting("Split K", "flag", "Lets several cores share one output tile's sum.", advanced=True)
    ] = True
    split_ungrouped: Annotated[
        bool,
        Setting(
            "Split ungrouped heads", "flag",
            "Decoding splits the positions among cores even when each query head has its own keys.",
            advanced=True,
        ),
    ] = True  # fmt: skip
    attention: Annotated[
        Literal["either", "streamed", "blocks", "prefill_blocks"],
        Setting(
            "Attention kernel", "choice",
            "Tiles stream with a group's heads stacked, or each block of one head's queries has a core to "
            "itself, as in FlashAttention. Either takes the faster.",
            choices=("either", "streamed", "blocks", "prefill_blocks"), advanced=True,
        ),
    ] = "either"  # fmt: skip
    prefill_rows: Annotated[int, _grain("Prefill rows", "the queries of a tile")] = 1
    prefill_positions: Annotated[
        int, _grain("Prefill step", "a step's positions (halved for wide heads)")
    ] = 1
    decode_rows: Annotated[int, _grain("Decode rows", "a tile's stacked queries")] = 1
    decode_positions: Annotated[int, _grain("Decode step", "a step's positions (halved for wide heads)")] = 1
    kernel_rows: Annotated[
        int, _grain("Kernel rows", "one side of a product's tile, whichever pads less,")
    ] = 1
    kernel_columns: Annotated[int, _grain("Kernel columns", "the other side of a product's tile")] = 1
    kernel_depth: Annotated[
        int, _grain("Kernel depth", "a buffer's K in 16-bit elements (above 1, convolutions load tap by tap)")
    ] = 1
    quantize_ops: Annotated[
        float | None,
        Setting(
            "Quantising", "number",
            "The library's operations to quantise an element, a row to a core. Auto is the fewest, spread.",
            (0, 1000), (1, 100), auto=True, advanced=True,
        ),
    ] = None  # fmt: skip
    cache_write_ops: Annotated[
        float,
        Setting(
            "KV write", "number", "The library's vector operations to put an element in the KV cache.",
            (0, 1000), (1, 100), advanced=True,
        ),
    ] = 1.0  # fmt: skip
    softmax_overlap: Annotated[
        bool,
        Setting(
            "Softmax overlap",
            "flag",
            "Computes the next step's scores during this step's softmax.",
            advanced=True,
        ),
    ] = False


def _efficiency(label: str, help: str) -> Setting:
    return Setting(label, "number", help, (0.01, 1), (0.5, 1))


def _factor(label: str, help: str) -> Setting:
    return Setting(label, "number", help, (0.01, 100), (0.25, 4))


def _overhead(label: str, help: str) -> Setting:
    return Setting(label, "delay", help, (0, 1e-2), (1e-7, 2e-5))


class Calibration(Described):
    """Factors on the model's rules, fitted to measurements. Resizing a part still moves its figures."""

    matrix_efficiency: Annotated[
        float, _efficiency("Matrix efficiency", "The share of its peak that a fed matrix unit sustains.")
    ] = 0.95
    vector_efficiency: Annotated[
        float, _efficiency("Vector efficiency", "The share of its peak that a fed vector unit sustains.")
    ] = 0.8
    dram_efficiency: Annotated[
        float, _efficiency("DRAM efficiency", "The share of its rated bandwidth that DRAM streams at.")
    ] = 0.9
    link_efficiency: Annotated[
        float, _efficiency("Link efficiency", "The share of its rated bandwidth that a link streams at.")
    ] = 0.85
    stride_efficiency: Annotated[
        float,
        _efficiency("Stride efficiency", "The share of that which DRAM keeps for a product's strided tiles."),
    ] = 1.0
    attention_efficiency: Annotated[
        float, _efficiency("Attention efficiency", "The share of the matrix efficiency that attention keeps.")
    ] = 1.0
    scaled_efficiency: Annotated[
        float,
        _efficiency(
            "Scaled efficiency", "The share that a product keeps, for each halving of a quantised type."
        ),
    ] = 1.0
    launch: Annotated[Delay, _overhead("Launch", "To start one op.")] = Delay(1.5e-6)
    latency_factor: Annotated[float, _factor("Latency factor", "Loaded latency over idle latency.")] = 1.0
    port_factor: Annotated[float, _factor("Port factor", "Scales the bandwidth of a core's port.")] = 1.0
    store_factor: Annotated[float, _factor("Store factor", "A core's store rate over its load rate.")] = 0.5
    barrier_clocks: Annotated[
        float, Setting("Barrier", "number", "Clocks that a core waits at a barrier.", (0, 1e5), (1, 500))
    ] = 30.0
    split_overhead: Annotated[Delay, _overhead("Split overhead", "To combine the sums of a split K.")] = (
        Delay(2.5e-6)
    )
    attention_setup: Annotated[
        Delay, _overhead("Attention set-up", "For each tile of queries: to look up its length and pages.")
    ] = Delay(0.0)
    regroup_overhead: Annotated[
        Delay,
        _overhead(
            "Regroup overhead", "Software: the library's time to stack a group's query heads for decoding."
        ),
    ] = Delay(0.0)
    burst: Annotated[
        Delay, _overhead("Burst", "How long the power controller takes to hold a run to the power limit.")
    ] = Delay(0.0)

    compute_energy: Annotated[float, _factor("Compute energy", "Scales the energy of arithmetic.")] = 1.0
    sram_energy: Annotated[
        float, _factor("SRAM energy", "Scales the energy of on-chip memory and wires.")
    ] = 1.0
    dram_energy: Annotated[float, _factor("DRAM energy", "Scales the energy of main memory.")] = 1.0
    idle_power: Annotated[float, _factor("Idle power", "Scales idle power.")] = 1.0
    area: Annotated[float, _factor("Area", "Scales every area.")] = 1.0

    basis: Annotated[
        str, Setting("Basis", "text", "What the factors were fitted on, or which chip they come from.")
    ] = ""
    error: Annotated[
        float | None,
        Setting(
            "Error", "number", "Cross-validated mean error of time, as a fraction.",
            (0, 10), auto=True, auto_word="unknown",
        ),
    ] = None  # fmt: skip
    attention_error: Annotated[
        float | None,
        Setting(
            "Attention error", "number", "The same for attention.", (0, 10), auto=True, auto_word="unknown"
        ),
    ] = None


class LastWorkload(NamedTuple):
    """The workload that a design was last used with. Opening the design does not open it."""

    name: str  # a built-in workload's name, or a path
    parameters: FrozenMap[Any]
