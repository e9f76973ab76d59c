"""One small matrix product, clock by clock: on a systolic array, and on a GPU's SMs. No Qt."""

from dataclasses import dataclass

INPUTS = ((1, 2, 0, 1), (2, 1, 3, 0), (0, 3, 1, 2), (1, 0, 2, 3), (3, 1, 1, 0), (2, 2, 0, 1))
WEIGHTS = ((2, 1, 0, 3), (1, 3, 2, 0), (0, 2, 1, 1), (3, 0, 2, 2))
M, K, N = len(INPUTS), len(WEIGHTS), len(WEIGHTS[0])
Place = tuple[int, int]


@dataclass(frozen=True)
class ArrayClock:
    fed: set[Place]  # inputs that have entered
    cells: dict[Place, tuple[int, int, int]]  # a busy cell's row of the input, its input, and its sum
    outputs: dict[Place, int]


def array_clocks() -> list[ArrayClock]:
    """Weights stay. Each clock, inputs move one cell right and sums move one cell down."""
    clocks = [ArrayClock(set(), {}, {})]
    while len((last := clocks[-1]).outputs) < M * N:
        entering = {(m, k) for k in range(K) if 0 <= (m := len(clocks) - 1 - k) < M}
        arriving = {(k, 0): (m, INPUTS[m][k]) for m, k in entering}
        arriving |= {(k, n + 1): (m, value) for (k, n), (m, value, _) in last.cells.items() if n + 1 < N}
        cells = {
            (k, n): (m, value, value * WEIGHTS[k][n] + (last.cells[k - 1, n][2] if k else 0))
            for (k, n), (m, value) in arriving.items()
        }
        leaving = {(m, n): total for (k, n), (m, _, total) in last.cells.items() if k == K - 1}
        clocks.append(ArrayClock(last.fed | entering, cells, last.outputs | leaving))
    return clocks


SMS = 4  # a tile is one row of the result, and each of its two warps takes half
K_STEP = 2


@dataclass(frozen=True)
class SmWork:
    row: int
    ks: range  # the slice of the sum that is in SMEM
    loading: bool
    sums: tuple[int, ...]


@dataclass(frozen=True)
class GpuTurn:
    wave: int
    sms: tuple[SmWork | None, ...]
    outputs: dict[Place, int]


def gpu_turns() -> list[GpuTurn]:
    """Sums stay. Each SM takes a tile, then loads and multiplies one slice of it after another."""
    turns, outputs = [GpuTurn(1, (None,) * SMS, {})], dict[Place, int]()
    for wave, first in enumerate(range(0, M, SMS), 1):
        sums = dict.fromkeys(range(first, min(first + SMS, M)), (0,) * N)
        for ks in (range(k, k + K_STEP) for k in range(0, K, K_STEP)):
            for loading in (True, False):
                if not loading:
                    sums = {
                        m: tuple(was[n] + sum(INPUTS[m][k] * WEIGHTS[k][n] for k in ks) for n in range(N))
                        for m, was in sums.items()
                    }
                working = tuple(SmWork(m, ks, loading, row) for m, row in sums.items())
                turns.append(GpuTurn(wave, working + (None,) * (SMS - len(working)), outputs))
        outputs = outputs | {(m, n): row[n] for m, row in sums.items() for n in range(N)}
        turns.append(GpuTurn(wave, (None,) * SMS, outputs))
    return turns
