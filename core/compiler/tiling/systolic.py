"""How long a core's matrix units take over one product, and what they read for it."""

import math
from typing import NamedTuple

from ...chip.hardware import INPUT_STATIONARY, OUTPUT_STATIONARY, WEIGHT_STATIONARY, Core
from ...jit import lean

WIDEST_INSTRUCTION = 256  # columns that one matrix instruction covers on one read of its other operand
WARP_TILE = 64  # the side of the sums for which fragments are loaded into registers once (CUTLASS)


class Product(NamedTuple):
    busy_cycles: float
    stream_cycles: float  # among them, spent multiplying
    a_reads: float  # elements, from the stage
    b_reads: float


@lean
def divide(count: int, size: int) -> tuple[int, int]:
    """As `divmod`, but through floats, which divide several times as fast. It is exact below 2**52."""
    quotient = int(count / size)
    return quotient, count - quotient * size


@lean
def ceil_div(count: int, size: int) -> int:
    quotient, rest = divide(count, size)
    return quotient + (rest > 0)


@lean
def round_up(size: int, grain: int) -> int:
    return ceil_div(size, grain) * grain if grain > 1 else size


@lean
def fill_cycles(core: Core) -> float:
    """Clocks for the last operand to cross the array."""
    return core.rows + core.cols - 2.0


@lean
def _fold_cycles(core: Core, folds: int, pieces: int, streamed: int, rate: float) -> tuple[float, float]:
    """Busy and streaming clocks, with each fold's stream cut into `pieces` among the units."""
    rounds = ceil_div(folds * pieces, core.units)
    stream = float(math.ceil(ceil_div(streamed, pieces) / rate))
    weight_load = 0.0 if core.dataflow == OUTPUT_STATIONARY else core.rows / (rate * core.weight_rows)
    if core.overlap_weights:
        return rounds * max(stream, weight_load), rounds * stream
    return rounds * (weight_load + stream + fill_cycles(core)), rounds * stream


@lean
def _folds(core: Core, m: int, n: int, k: int) -> tuple[int, int, int, int]:
    """Folds of the array, the length of each one's stream, and how often A and B are read."""
    rows, cols = core.rows, core.cols
    if core.dataflow == WEIGHT_STATIONARY:
        return ceil_div(k, rows) * ceil_div(n, cols), m, ceil_div(n, cols), 1
    if core.dataflow == INPUT_STATIONARY:
        return ceil_div(k, rows) * ceil_div(m, cols), n, 1, ceil_div(m, cols)
    down, across = ceil_div(m, rows), ceil_div(n, cols)
    if core.operands_in_registers:  # at least two by two warps, each loading its own fragments
        a_reads = min(max(ceil_div(n, WARP_TILE), 2), across)
        return down * across, k, a_reads, min(max(ceil_div(m, WARP_TILE), 2), down)
    # The units stand in a column that shares a broadcast operand, along whichever side pads less.
    tall, wide = rows * core.units, max(cols, WIDEST_INSTRUCTION)
    turned = ceil_div(n, rows) * ceil_div(m, cols)
    if core.units > 1 and turned < down * across:
        return turned, k, ceil_div(n, tall), ceil_div(m, wide)
    return down * across, k, ceil_div(n, wide), ceil_div(m, tall)


@lean
def product(core: Core, shape: tuple[int, int, int], count: int, rate: float) -> Product:
    """The cost of `count` products of m x k by k x n."""
    m, n, k = shape
    folds, streamed, a_reads, b_reads = _folds(core, m, n, k)
    folds *= count
    busy, stream = _fold_cycles(core, folds, 1, streamed, rate)
    if divide(folds, core.units)[1]:
        # Units left over in the last round can each take a part of a fold's stream.
        for pieces in (max(core.units // folds, 1), core.units // math.gcd(folds, core.units)):
            cut_busy, cut_stream = _fold_cycles(core, folds, pieces, streamed, rate)
            if cut_busy < busy:
                busy, stream = cut_busy, cut_stream
    depth = float(k) * count
    return Product(busy, stream, depth * m * a_reads, depth * n * b_reads)
