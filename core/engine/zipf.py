"""Row numbers whose popularity follows Zipf's law, drawn from a seed.

Ranks are drawn by rejection-inversion (Hörmann and Derflinger, 1996), which is exact and needs no table.
Both kernels can work on a thinned table, whose `rows` stand for evenly spaced ranks `stride` apart.
"""

import math

import numpy as np

from ..jit import inner, kernel, numba

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_TERMS = 32  # of a sum of weights are added up, and the rest is integrated
_STRATA, _ROUND_BITS = 16, 10


@inner
def mix(value: np.uint64) -> np.uint64:
    """Scrambles 64 bits, as the SplitMix64 generator does."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inner
def _shuffle(value: int, bits: int, key: np.uint64) -> int:
    """A permutation of the numbers below 2**bits."""
    mask, half, mixed = np.uint64((1 << bits) - 1), np.uint64(bits // 2 + 1), np.uint64(value)
    for _ in range(3):
        mixed = (mixed * (key | np.uint64(1)) + (key >> np.uint64(20))) & mask
        mixed ^= mixed >> half
        key *= _GOLDEN
    return numba.int64(mixed)


@inner
def _integral(rank: float, skew: float) -> float:
    return math.log(rank) if skew == 1.0 else math.expm1((1 - skew) * math.log(rank)) / (1 - skew)


@inner
def _rank_at(integral: float, skew: float) -> float:
    return math.exp(integral if skew == 1.0 else math.log1p(max((1 - skew) * integral, -1.0)) / (1 - skew))


@inner
def _first_rank(stride: float) -> float:
    """The middle of the first `stride` ranks, in strides."""
    return 0.5 + 0.5 / stride


@kernel
def total_weight(rows: int, skew: float, stride: float) -> float:
    """The sum of rank**-skew over the table."""
    first, total = _first_rank(stride), 0.0
    for row in range(min(rows, _TERMS)):
        total += (first + row) ** -skew
    if rows > _TERMS:
        low, high = first + _TERMS - 0.5, first + rows - 0.5
        total += _integral(high, skew) - _integral(low, skew)
        total += skew / 24 * (high ** (-skew - 1) - low ** (-skew - 1))  # Euler-Maclaurin
    return total * stride**-skew


@kernel
def draw_rows(
    out: np.ndarray, rows: int, skew: float, stride: float, layout: int, seed: int, balanced: bool
) -> None:
    """Fills `out` with independent draws. `layout` fixes where in the table each rank lies.

    If `balanced`, every 1,024 draws hold equally many from each sixteenth of the distribution. That keeps
    the distribution, and takes most of the chance out of a small sample's share of cold rows.
    """
    first = _first_rank(stride)
    second = _integral(first + 0.5, skew)  # where the second rank's share of the envelope begins
    lowest = second - first**-skew
    span = _integral(first + rows - 0.5, skew) - lowest
    sure = first + 1 - _rank_at(_integral(first + 1.5, skew) - (first + 1) ** -skew, skew)
    bits = 0
    while 1 << bits < rows:
        bits += 1
    state, key = mix(np.uint64(seed)), mix(np.uint64(layout) + _GOLDEN)
    for index in range(len(out)):
        state += _GOLDEN
        chance = numba.int64(mix(state) >> np.uint64(11)) * 2.0**-53
        if balanced:
            order = mix(np.uint64(seed + (index >> _ROUND_BITS) + 1))
            chance = (_shuffle(index, _ROUND_BITS, order) % _STRATA + chance) / _STRATA
        if skew == 0.0:
            out[index] = min(int(chance * rows), rows - 1)
            continue
        while True:
            point, row = lowest + chance * span, 0
            if point <= second:
                break
            place = min(_rank_at(point, skew) - first, rows - 1.0)
            row = int(place + 0.5)
            if row - place <= sure or point >= _integral(first + row + 0.5, skew) - (first + row) ** -skew:
                break
            state += _GOLDEN
            chance = numba.int64(mix(state) >> np.uint64(11)) * 2.0**-53
        row = _shuffle(row, bits, key)
        while row >= rows:
            row = _shuffle(row, bits, key)
        out[index] = row
