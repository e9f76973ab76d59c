"""Improves the best tilings of the menus, with any size between theirs."""

import math
from typing import NamedTuple

from ...jit import lean
from ..tiling.records import MATMUL, Job
from ..tiling.systolic import ceil_div
from .menus import fill_menus, size_for
from .trials import (
    CANDIDATES,
    FEW_BUFFERS,
    NEIGHBOURS,
    STEPS,
    Search,
    is_new,
    least_s,
    target_s,
    try_every_step,
    try_step,
)

# For each round: the candidate that it starts from, how many doublings away it looks, and whether it does so
# without that candidate's split and packing.
_ROUNDS = (
    (0, 1.0, False), (0, 1.0, True), (0, 0.4, False), (1, 0.7, False),
    (2, 0.7, True), (0, 0.25, False), (4, 1.0, False), (0, 0.7, True),
)  # fmt: skip
_GAP = 0.03  # more, between the best and the floor, for each further round
_FAR_BEHIND = 1.3  # times the best
_TURNS = 3  # sizes tried on each side of the origin's


class Origin(NamedTuple):
    """The tiling whose neighbours are tried."""

    tile_m: int
    tile_k: int
    tiles_n: int
    tiles: float
    depth: int


@lean
def _try_steps(search: Search, job: Job) -> None:
    """Tries the job's output tile with every step of K, with splits near its own, and with none."""
    split = job.split
    for eighths in (8, 6, 11, 0):
        job.split = min(max(split * eighths // 8, 1), search.task.k)
        if is_new(search, job, STEPS) and least_s(search, job) < target_s(search):
            try_every_step(search, job)


@lean
def _try_shape(search: Search, job: Job, origin: Origin) -> None:
    """With the origin's step, and shorter ones if that does not fit or leaves too few buffers."""
    if is_new(search, job, NEIGHBOURS) and least_s(search, job) < search.jobs[0].unthrottled_s:
        for halvings in range(3):
            fits = try_step(search, job, max(origin.tile_k >> halvings, 1), FEW_BUFFERS) < math.inf
            if fits and job.depth >= min(origin.depth, FEW_BUFFERS):
                break


@lean
def _try_widths(search: Search, job: Job, origin: Origin, reach: float) -> None:
    """With the job's `tile_m`, those that make about as many tiles as the origin, in whole waves if they can.

    Last comes the origin's own width, or the next one up if its height is the job's too.
    """
    (rows, columns, _), cores, previous_n = search.menus, search.core.cores, 0
    in_column = float(job.entries) * job.split * ceil_div(rows.extent, job.tile_m)
    for turn in range(-_TURNS, _TURNS + 2):
        tiles = origin.tiles * 2.0 ** (reach * turn / _TURNS)
        tiles = math.floor(tiles / cores + 0.5) * cores if 3 * tiles > 2 * cores else tiles
        across = int(tiles / in_column) if turn <= _TURNS else origin.tiles_n - (job.tile_m == origin.tile_m)
        job.tile_n = size_for(columns, max(across, 1))
        if job.tile_n != previous_n:
            _try_shape(search, job, origin)
        previous_n = job.tile_n


@lean
def _try_neighbours(search: Search, job: Job, reach: float, plain: bool) -> None:
    """Cuts the output into more and fewer tiles each way. Attention's is only cut along its queries."""
    rows, down, previous_m = search.menus[0], ceil_div(search.menus[0].extent, job.tile_m), 0
    origin = Origin(job.tile_m, job.tile_k, job.tiles_n, job.tiles * down / job.tiles_m, job.depth)
    if plain:
        job.split, job.pack, job.entries = 1, 1, search.task.batch
    for turn in range(-_TURNS, _TURNS + 1):
        count = int(down * 2.0 ** (reach * turn / _TURNS) + 0.5)
        count = min(count, down + turn) if turn < 0 else max(count, down + turn)  # at least one apart
        job.tile_m = size_for(rows, max(count, 1))
        if job.tile_m != previous_m and search.task.kind == MATMUL:
            _try_widths(search, job, origin, reach)
        elif job.tile_m != previous_m:
            _try_shape(search, job, origin)
        previous_m = job.tile_m


@lean
def _take_up(search: Search, candidate: int) -> bool:
    """Puts a candidate on trial again, with the menus that it came from, unless it is far behind."""
    jobs, variant = search.jobs, search.jobs[CANDIDATES].variant
    if not jobs[candidate].estimate_s < _FAR_BEHIND * jobs[0].estimate_s:
        return False
    jobs[CANDIDATES] = jobs[candidate]
    if jobs[CANDIDATES].variant != variant:
        fill_menus(search.core, search.task, search.menus, jobs[CANDIDATES])
    return True


@lean
def refine(search: Search, lowest_s: float) -> None:
    """The further the best is from the floor, and then from the menus' bound, the more rounds it gets."""
    job = search.jobs[CANDIDATES]
    for number in range(len(_ROUNDS)):
        candidate, reach, plain = _ROUNDS[number]
        bound_s = lowest_s if number > 3 else search.floor_s + search.ends_s
        if search.jobs[0].unthrottled_s < bound_s * (1.0 + _GAP * (number + 1)):
            break
        if _take_up(search, candidate):
            _try_steps(search, job)
        if _take_up(search, candidate):
            _try_neighbours(search, job, reach, plain)
