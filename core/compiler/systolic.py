"""How long a core's matrix units take over one product, and what they read for it."""

import math

from ..jit import lean
from .records import INPUT_STATIONARY, OUTPUT_STATIONARY, WEIGHT_STATIONARY, Record

WIDEST_INSTRUCTION = 256  # columns that one matrix instruction covers on one read of its other operand


@lean
def ceil_div(count: int, size: int) -> int:
    return (count + size - 1) // size


@lean
def fill_cycles(machine: Record) -> float:
    """Clocks for the last operand to cross the array."""
    return machine.rows + machine.cols - 2.0


@lean
def _fold_cycles(machine: Record, folds: int, ways: int, streamed: int, rate: float) -> tuple[float, float]:
    """Busy and streaming clocks, with each fold's stream cut `ways` ways among the units."""
    rounds = ceil_div(folds * ways, machine.units)
    stream = float(math.ceil(ceil_div(streamed, ways) / rate))
    weight_load = (
        0.0 if machine.dataflow == OUTPUT_STATIONARY else machine.rows / (rate * machine.weight_rows)
    )
    if machine.overlap_weights:
        return rounds * max(stream, weight_load), rounds * stream
    return rounds * (weight_load + stream + fill_cycles(machine)), rounds * stream


@lean
def product(
    machine: Record, m: int, n: int, k: int, count: int, rate: float
) -> tuple[float, float, float, float, float]:
    """Costs of `count` products of m x k by k x n.

    Returns busy clocks, the clocks among them spent streaming, the elements of A and of B read from the
    stage, and the elements read from registers.
    """
    rows, cols, units = machine.rows, machine.cols, machine.units
    if machine.dataflow == WEIGHT_STATIONARY:
        folds, streamed = ceil_div(k, rows) * ceil_div(n, cols), m
        a_reads, b_reads = ceil_div(n, cols), 1
    elif machine.dataflow == INPUT_STATIONARY:
        folds, streamed = ceil_div(k, rows) * ceil_div(m, cols), n
        a_reads, b_reads = 1, ceil_div(m, cols)
    elif machine.operands_in_registers:
        # The units form a near-square grid over the tile, and each loads its own fragments.
        folds, streamed = ceil_div(m, rows) * ceil_div(n, cols), k
        down = int(math.sqrt(units))
        a_reads, b_reads = min(units // down, ceil_div(n, cols)), min(down, ceil_div(m, rows))
    else:
        # The units work as one tall array that shares a broadcast operand. Several units may stand
        # along either side of the tile, whichever pads less.
        tall, wide = rows * units, max(cols, WIDEST_INSTRUCTION)
        folds, streamed = units * ceil_div(m, tall) * ceil_div(n, cols), k
        a_reads, b_reads = ceil_div(n, wide), ceil_div(m, tall)
        turned = units * ceil_div(n, tall) * ceil_div(m, cols)
        if units > 1 and turned < folds:
            folds, a_reads, b_reads = turned, ceil_div(n, tall), ceil_div(m, wide)
    folds *= count
    busy, stream = _fold_cycles(machine, folds, 1, streamed, rate)
    if folds % units:
        # Units left over in the last round can each take a part of a fold's stream.
        for ways in (max(units // folds, 1), units // math.gcd(folds, units)):
            cut_busy, cut_stream = _fold_cycles(machine, folds, ways, streamed, rate)
            if cut_busy < busy:
                busy, stream = cut_busy, cut_stream
    from_registers = float(folds) * streamed * (rows + cols) if machine.operands_in_registers else 0.0
    depth = float(k) * count
    return busy, stream, depth * m * a_reads, depth * n * b_reads, from_registers
