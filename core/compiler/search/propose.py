"""The tile search: a coarse menu of shapes is tried, the most promising first, and the best are refined."""

import math

from ...chip.hardware import ABSENT
from ...jit import kernel, lean
from ...records import Floats, Ints, Table
from ..tiling.queues import take_route
from ..tiling.records import ATTENTION, MATMUL, VECTOR, Hardware, Job, Path, Task
from ..tiling.systolic import ceil_div
from .bounds import ends_seconds, floor_seconds
from .menus import Menu, fill_menus
from .refine import refine
from .trials import CANDIDATES, MENUS, REMEMBERED, Search, is_new, least_s, target_s, try_every_step, try_step

_SHORT_MENU = 4
_GOOD_ENOUGH = 1.01  # of what no tiling can beat
_HOPELESS = 1.6  # times the best
_IMPATIENCE = 1.005  # each product's tile that is tried makes the next need to promise this much more


@lean
def _walk_steps(search: Search, job: Job, start: int) -> tuple[int, float]:
    """Walks the menu of K from `start`, down or else up, while that helps. Returns the best, and its time."""
    depths = search.menus[2]
    if search.task.kind == ATTENTION:  # its steps are rounded to its mask, so its time rises and falls
        return start, try_every_step(search, job)
    while start > 0 and depths.sizes[start - 1] * job.split >= depths.extent:
        start -= 1
    best, best_s = start, try_step(search, job, int(depths.sizes[start]), 1)
    stride = 2 if depths.count > _SHORT_MENU else 1
    for way in (-stride, stride):
        index = start
        while index > 0 if way < 0 else best >= start and index < depths.count - 1:
            index = min(max(index + way, 0), depths.count - 1)
            time_s = try_step(search, job, int(depths.sizes[index]), 1)
            wants_room = best_s == math.inf or (job.depth == 1 and search.core.has_copy_engine != 0)
            if time_s < best_s:
                best, best_s = index, time_s
            elif way > 0 or not wants_room:
                break
    return best, best_s


@lean
def _split_further(search: Search, job: Job) -> bool:
    """Raises the split of K to fill half a wave, or else one, two or three. False if it cannot."""
    tiles = float(job.entries) * job.tiles_m * job.tiles_n
    most = ceil_div(search.task.k, search.menus[2].grain) if search.task.may_split else 1
    for waves in (0.5, 1.0, 2.0, 3.0):
        filling = min(int(waves * search.core.cores / tiles), most)
        if filling > job.split and (waves < 2 or job.split < 4):
            job.split = filling
            return True
    return False


@lean
def _pack_further(search: Search, job: Job, start: int, time_s: float) -> None:
    """Doubles the batch entries in a tile while that helps, or while the tile is an entry's whole output.

    The last step, to the whole batch, evens the tiles out, and so may help when the one before did not.
    """
    batch, is_whole, limit_s = search.task.batch, job.tiles_m == job.tiles_n == 1, 2.0 * target_s(search)
    while job.pack < batch and time_s < (math.inf if is_whole else limit_s):
        job.pack = ceil_div(batch, ceil_div(batch, min(2 * job.pack, batch)))
        limit_s = time_s / _GOOD_ENOUGH if 2 * job.pack < batch else _HOPELESS * target_s(search)
        time_s = _walk_steps(search, job, start)[1]


@lean
def _try_tile(search: Search, job: Job, start: int, patience: float) -> tuple[int, float]:
    """Tries an output tile whole, split and packed. Returns its place in the menu of K, and its time."""
    best, best_s, more = ABSENT, math.inf, True
    job.pack = job.split = 1
    while more:
        if least_s(search, job) <= patience * target_s(search):
            found, time_s = _walk_steps(search, job, start if best == ABSENT else best)
            if time_s == math.inf:
                break
            if best == ABSENT:
                best, best_s = found, time_s
        more = _split_further(search, job)
    job.split = 1
    if not (search.task.tile_m or job.is_block):
        _pack_further(search, job, best, best_s)
    return best, best_s


@lean
def _bound_tile(search: Search, job: Job) -> float:
    job.pack = job.split = 1
    split_floor_s = search.floor_s + search.ends_s + search.core.split_s
    bound_s = least_s(search, job) if is_new(search, job, MENUS) else math.inf
    while split_floor_s < bound_s < math.inf and _split_further(search, job):
        bound_s = min(bound_s, least_s(search, job))
    return bound_s


@lean
def _bound_menus(search: Search, job: Job) -> float:
    """Returns the least. Once a tile is hopeless for being small, narrower ones are given its bound."""
    (rows, columns, _), lowest_s = search.menus, math.inf
    for row in range(rows.count - 1, -1, -1):
        bound_s, too_small = math.inf, False
        for column in range(columns.count - 1, -1, -1):
            if not too_small:
                job.tile_m, job.tile_n = int(rows.sizes[row]), int(columns.sizes[column])
                wider_s, bound_s = bound_s, _bound_tile(search, job)
                too_small = max(wider_s, _HOPELESS * lowest_s) < bound_s < math.inf and job.waves > 3
            search.bounds[row * columns.count + column], lowest_s = bound_s, min(lowest_s, bound_s)
    return lowest_s


@lean
def _take_lowest(search: Search, job: Job) -> float:
    """Gives the job the untried tile with the lowest bound, or the largest of equals. Returns the bound."""
    (rows, columns, _), best, best_s = search.menus, 0, math.inf
    for place in range(rows.count * columns.count):
        if search.bounds[place] <= best_s:
            best, best_s = place, search.bounds[place]
    row, column = divmod(best, columns.count)
    job.tile_m, job.tile_n, search.bounds[best] = int(rows.sizes[row]), int(columns.sizes[column]), math.inf
    return best_s


@lean
def _try_menus(search: Search, job: Job) -> None:
    """Products in the order of their bounds. Other ops have none, and so go from large tiles to small."""
    start, patience, previous_s = search.menus[2].count // 2, 1.0, math.inf
    while _take_lowest(search, job) < patience * target_s(search):
        found, time_s = _try_tile(search, job, start, patience)
        if search.jobs[0].unthrottled_s < _GOOD_ENOUGH * (search.floor_s + search.ends_s):
            break
        if time_s == math.inf:
            continue
        if search.task.kind == MATMUL:
            patience /= _IMPATIENCE
        elif job.waves > 3 and time_s > max(previous_s, 2.0 * _HOPELESS * target_s(search)):
            break
        start, previous_s = found, time_s


@lean
def _search(search: Search) -> None:
    jobs, task, job = search.jobs, search.task, search.jobs[CANDIDATES]
    for place in range(REMEMBERED):
        search.tried[place] = -1
    is_attention, wanted = task.kind == ATTENTION, (task.may_stream != 0, task.may_block != 0)
    if not is_attention:
        wanted = (True, task.kind == MATMUL and task.long_grain > task.short_grain and not task.tile_m)
    lowest_s = math.inf
    for cramped in (False, True):
        for variant in range(2):
            if wanted[variant]:
                job.variant, job.is_block, job.cramped = variant, is_attention and variant > 0, cramped
                fill_menus(search.core, task, search.menus, job)
                lowest_s = min(lowest_s, _bound_menus(search, job))
                _try_menus(search, job)
        if jobs[0].estimate_s < math.inf:
            break
    if jobs[0].estimate_s < math.inf and task.kind != VECTOR and not task.tile_m:
        refine(search, lowest_s)


@kernel
def propose_tilings(
    hardware: Hardware,
    tasks: Table[Table[Task]],
    routes: Floats,
    candidates: Table[Table[Job]],
    scratch: tuple[Table[Path], Table[Menu], Floats, Ints],
) -> None:
    """`tasks` has a column for each kind of matrix unit, and `candidates` a row for each task, in that order.

    A row has `CANDIDATES` jobs and a spare one. Those that stay empty have an infinite estimate.
    """
    cores, (paths, menus, bounds, tried) = hardware.cores, scratch
    path, sizes = paths[0], (menus[0], menus[1], menus[2])
    for op in range(len(tasks)):
        take_route(routes[op], path)
        memories = hardware.strided if tasks[op][0].kind == MATMUL else hardware.memories
        for unit in range(len(cores)):
            core, task, jobs = cores[unit], tasks[op][unit], candidates[op * len(cores) + unit]
            for index in range(CANDIDATES):
                jobs[index].estimate_s = jobs[index].unthrottled_s = math.inf
            if task.rate and task.kind <= VECTOR:
                floor_s = floor_seconds(core, memories, task, path)
                ends_s = ends_seconds(core, memories, path)
                _search(Search(core, memories, task, path, sizes, jobs, bounds, tried, floor_s, ends_s))
