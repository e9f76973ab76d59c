"""Row numbers whose popularity follows Zipf's law, drawn from a seed.

Ranks are drawn by rejection-inversion (Hörmann and Derflinger, 1996), which is exact and needs no table.
Both kernels can work on a thinned table, whose `rows` stand for evenly spaced ranks `stride` apart.
"""

import math

import numpy as np

from ...jit import inner, kernel, numba

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_TERMS = 32  # of a sum of weights are added up, and the rest is integrated
_NEARLY_ONE = 1e-7  # a skew this close to 1 is taken as 1, where the general formula divides by zero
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
def _chance_of(value: np.uint64) -> float:
    """A number in [0, 1) that `value` stands for."""
    return numba.int64(mix(value) >> np.uint64(11)) * 2.0**-53


@inner
def _integral(rank: float, skew: float) -> float:
    """Of the envelope rank**-skew, less a constant."""
    return math.log(rank) if abs(1 - skew) < _NEARLY_ONE else rank ** (1 - skew) / (1 - skew)


@inner
def _rank_at(integral: float, skew: float) -> float:
    if abs(1 - skew) < _NEARLY_ONE:
        return math.exp(integral)
    return math.exp(math.log(max((1 - skew) * integral, 1e-300)) * (1 / (1 - skew)))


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


@inner
def _draw_ranks(
    out: np.ndarray, chances: np.ndarray, rows: int, skew: float, first: float, state: np.uint64
) -> None:
    lowest = _integral(first + 0.5, skew) - first**-skew  # so that the first rank is never rejected
    span = _integral(first + rows - 0.5, skew) - lowest
    sure = first + 1 - _rank_at(_integral(first + 1.5, skew) - (first + 1) ** -skew, skew)
    for index in range(len(out)):
        point = lowest + chances[index] * span
        while True:
            place = max(min(_rank_at(point, skew) - first, rows - 1.0), 0.0)
            rank = int(place + 0.5)
            if rank - place <= sure or point >= _integral(first + rank + 0.5, skew) - (first + rank) ** -skew:
                break
            state += _GOLDEN
            point = lowest + _chance_of(state) * span
        out[index] = rank


@inner
def _scatter(ranks: np.ndarray, rows: int, key: np.uint64) -> None:
    """Gives each rank a row of its own, by shuffling it until it falls within the table."""
    bits = 0
    while 1 << bits < rows:
        bits += 1
    pending, count = np.empty(len(ranks), np.int64), len(ranks)
    for index in range(count):
        pending[index] = index
    while count:
        outside = 0
        for turn in range(count):
            index = pending[turn]
            ranks[index] = row = _shuffle(ranks[index], bits, key)
            pending[outside] = index
            outside += row >= rows
        count = outside


@kernel
def draw_rows(
    out: np.ndarray, rows: int, skew: float, stride: float, layout: int, seed: int, balanced: bool
) -> None:
    """Fills `out` with independent draws. `layout` fixes where in the table each rank lies.

    If `balanced`, every 1,024 draws hold equally many from each sixteenth of the distribution. That keeps
    the distribution, and takes most of the chance out of a small sample's share of cold rows.
    """
    # Each step has a loop of its own, so that the host overlaps or vectorizes its turns.
    state, chances = mix(np.uint64(seed)), np.empty(len(out), np.float64)
    for index in range(len(out)):
        chances[index] = _chance_of(state + np.uint64(index) * _GOLDEN)
    for index in range(len(out) if balanced else 0):
        stratum = _shuffle(index, _ROUND_BITS, mix(state + np.uint64(index >> _ROUND_BITS))) % _STRATA
        chances[index] = (stratum + chances[index]) / _STRATA
    if skew == 0.0:
        for index in range(len(out)):
            out[index] = min(int(chances[index] * rows), rows - 1)
    else:
        _draw_ranks(out, chances, rows, skew, _first_rank(stride), mix(state))
        _scatter(out, rows, mix(np.uint64(layout) + _GOLDEN))
