"""The tile search: a coarse menu of shapes is estimated, and then the neighbours of the best."""

import math
from typing import NamedTuple

from ...jit import kernel, lean
from ...records import Floats, Table
from .estimate import DRAM_THRIFT, core_seconds, estimate
from .hardware import ACCUMULATOR_BYTES, FITTED, IN_REGISTERS, IN_TENSOR_MEMORY, Core, Hardware, Memory
from .menus import Menu, even_size, fill_menus
from .queues import take_route
from .records import ATTENTION, EXTRA, FIRST, MATMUL, OUT, VECTOR, A, B, Job, Path, Task
from .systolic import ceil_div
from .timing import deal_job
from .work import count_tiles, count_work

CANDIDATES = 8  # kept for each op
MARGIN = 1.05  # a job that cannot come this close to the best estimate is not estimated
GOOD_ENOUGH = 1.02  # of what no tiling can beat
MOST_TILES = 2.0**60
_POLISHED = 3
_FINE_GRAIN = 16
_SHORT_MENU = 4
_ROUGH = 1.3  # attention's steps are rounded to its mask, so its time may rise this far and fall again


class Search(NamedTuple):
    core: Core
    memories: Table[Memory]
    task: Task
    path: Path
    menus: tuple[Menu, Menu, Menu]
    jobs: Table[Job]  # the candidates, best first, and last the job on trial
    floor_s: float


@lean
def _keep(jobs: Table[Job]) -> None:
    """Files the job on trial among the candidates, which have one job for each output tile and split."""
    job, place = jobs[CANDIDATES], CANDIDATES - 1
    if job.estimate_s >= jobs[place].estimate_s:
        return
    for index in range(CANDIDATES):
        other = jobs[index]
        if (other.tile_m, other.tile_n, other.pack, other.split) == (
            job.tile_m,
            job.tile_n,
            job.pack,
            job.split,
        ):
            place = index
            break
    if job.estimate_s < jobs[place].estimate_s:
        while place > 0 and jobs[place - 1].estimate_s > job.estimate_s:
            jobs[place] = jobs[place - 1]
            place -= 1
        jobs[place] = job


@lean
def _has_room(core: Core, task: Task, accumulators: int, turn: int) -> bool:
    if turn == 0:
        return core.tmem_columns > 0 and task.kind != VECTOR
    return core.register_bytes > 0.0 if turn == 1 else accumulators != IN_REGISTERS


@lean
def _try(search: Search, job: Job) -> float:
    """Tries the job with its accumulators in each place, staged and not. Infinite if it does not fit."""
    core, task, best_s = search.core, search.task, math.inf
    count_tiles(task, job)
    if float(job.tiles_m) * job.tiles_n * job.entries * job.split > MOST_TILES:
        return best_s
    for turn in range(3):
        job.accumulators = IN_TENSOR_MEMORY if turn == 0 else IN_REGISTERS if turn == 1 else core.stage
        if not _has_room(core, task, job.accumulators, turn):
            continue
        count_work(core, task, job)
        if not deal_job(core, task, job):
            continue
        least_s = core_seconds(job) + core.launch_s
        if least_s > MARGIN * search.jobs[0].estimate_s:
            best_s = min(best_s, least_s * MARGIN)
        else:
            for staged in range(2 if task.staging_bytes and job.tiles_m * job.tiles_n > 1 else 1):
                job.staged = staged > 0
                job.estimate_s = estimate(core, search.memories, task, job, search.path)
                best_s = min(best_s, job.estimate_s)
                _keep(search.jobs)
        unhindered = job.register_s <= job.matrix_s and job.tile_vector_s < 0.1 * job.steps * job.unit_s
        overlaps = core.has_copy_engine and (core.asynchronous or job.accumulators == IN_REGISTERS)
        overlaps = overlaps and job.depth > 1 and job.accumulator_sets >= min(job.waves, 2)
        if task.kind == MATMUL and unhindered and overlaps:
            break
    return best_s


@lean
def _try_depth(search: Search, job: Job, index: int) -> float:
    depths = search.menus[2]
    job.tile_k = min(int(depths.sizes[index]), ceil_div(depths.extent, job.split))
    return _try(search, job)


@lean
def _try_depths(search: Search, job: Job, start: int) -> tuple[int, float]:
    """Walks the menu of K from `start`, down or else up, while that helps. Returns its end, and the time."""
    depths = search.menus[2]
    while start > 0 and depths.sizes[start - 1] * job.split >= depths.extent:
        start -= 1
    best, best_s = start, _try_depth(search, job, start)
    stride = 2 if depths.count > _SHORT_MENU else 1
    for way in (-stride, stride):
        index = start
        while index > 0 if way < 0 else best == start and index < depths.count - 1:
            index = min(max(index + way, 0), depths.count - 1)
            time_s = _try_depth(search, job, index)
            if time_s < best_s:
                best, best_s, start = index, time_s, index if way > 0 else start
            elif (way > 0 or best_s < math.inf) and (search.task.kind == MATMUL or time_s > _ROUGH * best_s):
                break
    if job.buffers == 1 and best + 1 < depths.count and best_s < math.inf and search.task.depth_grain == 1:
        # Every step then waits for a round trip, so even a part of a fold more is worth having.
        job.tile_k = int(depths.sizes[best] + depths.sizes[best + 1]) // 2
        best_s = min(best_s, _try(search, job))
    return best, best_s


@lean
def _is_hopeless(search: Search, job: Job) -> bool:
    """Whether the output tile is too large for the core, or pads or loads too much to come near the best."""
    core, task = search.core, search.task
    if task.kind != MATMUL:
        return False
    room_bytes = max(
        task.budget_bytes, core.register_bytes, core.tmem_lanes * core.tmem_columns * ACCUMULATOR_BYTES
    )
    tiles_m, tiles_n = ceil_div(task.m, job.tile_m), ceil_div(task.n, job.tile_n)
    covered = float(tiles_m) * job.tile_m * tiles_n * job.tile_n * task.k * task.batch
    matrix_s = covered / (task.rate * core.units * core.rows * core.cols * core.clock_hz * task.efficiency)
    load_bytes = task.size_bytes[A] * task.a_repeats * (tiles_n - task.local[A]) + task.size_bytes[B] * (
        tiles_m - task.local[B]
    )
    least_s = max(matrix_s, load_bytes / core.port_bytes_per_s) / core.cores + core.launch_s
    return (
        job.tile_m * job.tile_n * ACCUMULATOR_BYTES > room_bytes
        or least_s > MARGIN * search.jobs[0].estimate_s
    )


@lean
def _try_tile(search: Search, job: Job, depth: int) -> int:
    """Tries an output tile whole, split so as to fill waves, and packed. Returns the best place in K."""
    core, task = search.core, search.task
    job.pack = job.split = 1
    if _is_hopeless(search, job):
        return depth
    best, best_s = _try_depths(search, job, depth)
    if best_s == math.inf:
        return depth
    tiles, split = job.entries * job.tiles_m * job.tiles_n, 1
    for half_waves in (1, 2, 4, 6):
        filling = min(half_waves * core.cores // (2 * tiles), ceil_div(task.k, search.menus[2].grain))
        worthwhile = search.floor_s + core.split_s < search.jobs[0].estimate_s
        if task.may_split and worthwhile and filling > split and (half_waves < 4 or split < 4):
            job.split = split = filling
            _try_depths(search, job, best)
    job.split = 1
    while job.tiles_m == job.tiles_n == 1 and job.pack < task.batch and not task.tile_m and not job.is_block:
        job.pack = ceil_div(task.batch, ceil_div(task.batch, min(2 * job.pack, task.batch)))
        if _try_depths(search, job, best)[1] == math.inf:
            break
    return best


@lean
def _try_menus(search: Search, job: Job) -> None:
    """Large tiles first: they are usually good, and a good candidate lets most others be skipped."""
    rows, columns, depths = search.menus
    depth = depths.count // 2
    for row in range(rows.count - 1, -1, -1):
        for column in range(columns.count - 1, -1, -1):
            job.tile_m, job.tile_n = int(rows.sizes[row]), int(columns.sizes[column])
            depth = _try_tile(search, job, depth)
            if search.jobs[0].estimate_s < (1.0 + (GOOD_ENOUGH - 1.0) / 2) * search.floor_s:
                return


@lean
def _polish(search: Search, job: Job) -> None:
    """Tries the job's output tile with every step of K, and with splits near its own."""
    depths, split = search.menus[2], job.split
    for eighths in (8, 6, 11):
        job.split = min(max(split * eighths // 8, 1), search.task.k)
        for index in range(depths.count if eighths == 8 or job.split != split else 0):
            if _try_depth(search, job, index) == math.inf:
                break


@lean
def _fill_waves(search: Search, job: Job) -> None:
    """Tries the sizes between the menu's, near the job's own, that fill a whole number of waves."""
    rows, columns, depths = search.menus
    tile_m, waves, depth, previous_m = job.tile_m, max(job.tiles / search.core.cores, 1.0), 0, 0
    while depth + 1 < depths.count and depths.sizes[depth] < job.tile_k:
        depth += 1
    for sixths in range(-4, 5):
        job.tile_m = even_size(rows, ceil_div(rows.extent, max(int(tile_m * 2.0 ** (sixths / 6)), 1)))
        previous_n = 0
        for tenths in range(7, 14 if job.tile_m != previous_m else 0):
            tiles = int(waves * tenths / 10 + 0.5) * search.core.cores
            across = tiles // (job.slabs * ceil_div(rows.extent, job.tile_m))
            job.tile_n = even_size(columns, max(across, 1)) if search.task.kind == MATMUL else job.tile_n
            if job.tile_n != previous_n and not _is_hopeless(search, job):
                index = depth
                while _try_depth(search, job, index) == math.inf and index > max(depth - 2, 0):
                    index -= 1
            previous_n = job.tile_n
        previous_m = job.tile_m


@lean
def _loosen_grain(search: Search, job: Job, wanted: bool) -> bool:
    """Lets sizes fall between the array's, if wanted or if the job leaves a part of the array idle anyway."""
    rows, columns = search.menus[:2]
    partial = job.tile_m < rows.grain or job.tile_n < columns.grain
    if not (partial or wanted) or search.task.long_grain > 1:
        return False
    rows.grain, columns.grain = min(rows.grain, _FINE_GRAIN), min(columns.grain, _FINE_GRAIN)
    return True


@lean
def _grow(search: Search) -> None:
    """Larger tiles load less, even if cores then idle: cuts the best into fewer tiles while that helps."""
    jobs, (rows, columns, depths), previous_s = search.jobs, search.menus, math.inf
    fill_menus(search.core, search.task, search.menus, jobs[0].variant)
    is_partial = _loosen_grain(search, jobs[0], False)
    if search.core.tile_menu != FITTED:
        if not is_partial:
            return
        search.task.cramped = True
    while GOOD_ENOUGH * search.floor_s < jobs[0].estimate_s < previous_s:
        jobs[CANDIDATES] = jobs[0]
        job = jobs[CANDIDATES]
        previous_s, tiles_m, tiles_n = job.estimate_s, job.tiles_m, job.tiles_n
        for fewer_m, fewer_n in ((1, 0), (0, 1), (1, 1)):
            job.tile_m = even_size(rows, max(tiles_m - fewer_m, 1))
            job.tile_n = even_size(columns, max(tiles_n - fewer_n, 1))
            _try_tile(search, job, depths.count // 2)


@lean
def _refine(search: Search) -> None:
    jobs, task = search.jobs, search.task
    for turn in range(0 if task.tile_m or task.kind == VECTOR else 2 * _POLISHED):
        best_s, own_s = jobs[0].estimate_s, jobs[turn % _POLISHED].estimate_s
        if best_s < GOOD_ENOUGH * search.floor_s or own_s > _ROUGH * best_s:
            continue
        jobs[CANDIDATES] = jobs[turn % _POLISHED]
        job = jobs[CANDIDATES]
        fill_menus(search.core, task, search.menus, job.variant)
        if turn >= _POLISHED:
            _polish(search, job)
        elif search.core.tile_menu == FITTED:
            # Evenly loaded cores may be worth more than full arrays.
            _loosen_grain(search, job, turn > 0 and jobs[0].waves <= 2)
            _fill_waves(search, job)
    if task.kind == MATMUL and not task.tile_m:
        _grow(search)


@lean
def _floor_seconds(core: Core, memories: Table[Memory], task: Task, path: Path) -> float:
    """What no tiling can beat: the products at the sustained rate, or each byte moved once."""
    cells = float(core.cores) * core.units * core.rows * core.cols
    floor_s = task.useful_macs / (cells * task.rate * core.clock_hz * task.efficiency)
    for level in range(len(memories)):
        size_bytes = 0.0
        for operand in (A, B, EXTRA, OUT):
            size_bytes += task.size_bytes[operand] * path.route[FIRST, operand, level]
        busy_s = size_bytes / memories[level].bytes_per_s
        floor_s = max(floor_s, busy_s * (1.0 + DRAM_THRIFT * memories[level].is_dram))
    return floor_s + core.launch_s


@lean
def _search(search: Search) -> None:
    jobs, task = search.jobs, search.task
    is_attention, wanted = task.kind == ATTENTION, (task.may_stream != 0, task.may_block != 0)
    if not is_attention:
        wanted = (True, task.kind == MATMUL and task.long_grain > task.short_grain and not task.tile_m)
    for cramped in (False, True):
        task.cramped = cramped
        for variant in range(2):
            if wanted[variant]:
                jobs[CANDIDATES].variant, jobs[CANDIDATES].is_block = variant, is_attention and variant > 0
                fill_menus(search.core, task, search.menus, variant)
                _try_menus(search, jobs[CANDIDATES])
        if jobs[0].estimate_s < math.inf:
            _refine(search)
            break


@kernel
def propose_tilings(
    hardware: Hardware,
    tasks: Table[Table[Task]],
    routes: Floats,
    candidates: Table[Table[Job]],
    scratch: tuple[Table[Path], Table[Menu]],
) -> None:
    """`tasks` has a column for each kind of matrix unit, and `candidates` a row for each task, in that order.

    A row has `CANDIDATES` jobs and a spare one. Those that stay empty have an infinite estimate.
    """
    cores, (paths, menus) = hardware.cores, scratch
    for op in range(len(tasks)):
        take_route(routes[op], paths[0])
        memories = hardware.strided if tasks[op][0].kind == MATMUL else hardware.memories
        for unit in range(len(cores)):
            core, task, jobs = cores[unit], tasks[op][unit], candidates[op * len(cores) + unit]
            for index in range(CANDIDATES):
                jobs[index].estimate_s = math.inf
            if task.rate and task.kind <= VECTOR:
                floor_s = _floor_seconds(core, memories, task, paths[0])
                _search(Search(core, memories, task, paths[0], (menus[0], menus[1], menus[2]), jobs, floor_s))
