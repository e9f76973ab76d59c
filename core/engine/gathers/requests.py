"""Kernels that turn row numbers into what a cache is asked."""

import numpy as np

from ...jit import kernel, numba
from .zipf import mix

MERGED = -1  # in place of a row number


@kernel
def merge_duplicates(rows: np.ndarray, window: int) -> int:
    """Marks each row that came earlier in its window as `MERGED`, and returns how many are left."""
    slots = 16
    while slots < 4 * min(window, len(rows)):
        slots *= 2
    seen = np.empty(slots, np.int64)
    left = 0
    for begin in range(0, len(rows), window):
        for slot in range(slots):
            seen[slot] = MERGED
        for index in range(begin, min(begin + window, len(rows))):
            row = rows[index]
            slot = numba.int64(mix(np.uint64(row))) & (slots - 1)
            while seen[slot] != MERGED and seen[slot] != row:
                slot = (slot + 1) & (slots - 1)
            repeated = seen[slot] == row
            seen[slot] = row
            rows[index] = MERGED if repeated else row
            left += not repeated
    return left


@kernel
def write_requests(rows: np.ndarray, out: np.ndarray, table: tuple, dealing: tuple, pooled: tuple) -> int:
    """Fills `out` with the requests of lookups `position` onward, and returns their count.

    Cores take turns, `group` lookups at a time. `results` pooled rows are written in every `lookups`, dealt
    in turn too, and each core's are contiguous. A size of 0 leaves that kind of request out.
    """
    address, row_bytes, scatter = table
    position, group, cores = dealing
    pooled_address, pooled_bytes, results, lookups, result, owed = pooled
    core, left = position // group % cores, group - position % group
    each, extra = divmod(results, cores)
    count = 0
    for row in rows:
        if row != MERGED and row_bytes:
            for size in range(row_bytes, -row_bytes - scatter, -2 * row_bytes):  # read; to scatter, write
                request = out[count]
                request["address"], request["size"], request["core"] = address + row * row_bytes, size, core
                count += 1
        left -= 1
        if left == 0:
            core, left = core + 1 if core + 1 < cores else 0, group
        owed += results
        while owed >= lookups:
            owed -= lookups
            turn, writer = divmod(result, cores)
            request = out[count]
            request["address"] = pooled_address + (writer * each + min(writer, extra) + turn) * pooled_bytes
            request["size"], request["core"] = -pooled_bytes, writer
            result += 1
            count += 1
    return count
