"""Tries one tiling of an op, and keeps the best few."""

import math
from typing import NamedTuple

from ...chip.hardware import IN_REGISTERS, IN_TENSOR_MEMORY, Core, Memory
from ...jit import lean
from ...records import Floats, Ints, Table
from ..tiling.estimate import core_seconds, estimate
from ..tiling.records import MATMUL, VECTOR, Job, Path, Task
from ..tiling.space import fit_job
from ..tiling.systolic import ceil_div, round_up
from ..tiling.timing import time_job
from ..tiling.work import count_tiles
from .bounds import asked_seconds, has_room_for_sums, tile_seconds
from .menus import FINE_GRAIN, Menu

CANDIDATES = 8  # kept for each op
MARGIN = 1.03  # of the best estimate, which the engine may find to be too hopeful
FEW_BUFFERS = 2
MOST_TILES = 2.0**52
MENUS, STEPS, NEIGHBOURS = range(1, 4)  # the stages of a search
REMEMBERED = 512
_TOO_SHORT = 1.4  # times the best
_PRIME = 2**31 - 1


class Search(NamedTuple):
    core: Core
    memories: Table[Memory]
    task: Task
    path: Path
    menus: tuple[Menu, Menu, Menu]
    jobs: Table[Job]  # the candidates, best first, and last the job on trial
    bounds: Floats  # for each row and column of the menus
    tried: Ints  # output tiles, by a hash of each
    floor_s: float  # that no tiling's work can beat
    ends_s: float  # before and after that work


@lean
def target_s(search: Search) -> float:
    """What a job must be able to beat, with no power limit, to be worth trying."""
    return MARGIN * search.jobs[0].unthrottled_s


@lean
def least_s(search: Search, job: Job) -> float:
    """What the job's output tile and split cannot beat. Only a product's is worked out."""
    core, task = search.core, search.task
    if task.kind == MATMUL and not has_room_for_sums(core, task, job):
        return math.inf
    count_tiles(core, task, job)
    if task.kind != MATMUL or (job.tiles_m == job.tiles_n == 1 and task.batch > 1):
        return search.floor_s + core.launch_s + core.split_s * (job.split > 1)
    memory_s = max(search.floor_s, asked_seconds(core, search.memories, task, job, search.path))
    return tile_seconds(core, task, job, memory_s) + search.ends_s


@lean
def is_new(search: Search, job: Job, stage: int) -> bool:
    """Notes that a stage of the search has met the job's output tile. It may forget one, and try it again."""
    key = stage
    for number in (job.tile_m, job.tile_n, job.split, job.pack, job.is_block, job.cramped):
        key = (key * 1_000_003 + number) % _PRIME
    place = key % REMEMBERED
    known, search.tried[place] = search.tried[place] == key, key
    return not known


@lean
def _keep(jobs: Table[Job]) -> None:
    """Files the job on trial among the candidates, which have one job for each number of tiles each way."""
    job, place = jobs[CANDIDATES], CANDIDATES - 1
    if job.estimate_s >= jobs[place].estimate_s:
        return
    for index in range(CANDIDATES):
        other = jobs[index]
        alike = other.tiles_m == job.tiles_m and other.tiles_n == job.tiles_n
        if alike and other.entries == job.entries and other.split == job.split:
            place = index
            break
    if job.estimate_s < jobs[place].estimate_s:
        while place > 0 and jobs[place - 1].estimate_s > job.estimate_s:
            jobs[place] = jobs[place - 1]
            place -= 1
        jobs[place] = job


@lean
def _weigh(search: Search, job: Job) -> float:
    """Estimates a job that fits, staged and not, unless its cores alone are too slow."""
    core, task = search.core, search.task
    time_job(core, task, job)
    if core_seconds(job) + search.ends_s > target_s(search):
        return core_seconds(job) + search.ends_s
    best_s = math.inf
    for staged in range(2 if task.staging_bytes and job.tiles_m * job.tiles_n > 1 else 1):
        job.staged = staged > 0
        job.estimate_s = estimate(core, search.memories, task, job, search.path)
        best_s = min(best_s, job.unthrottled_s)
        _keep(search.jobs)
    return best_s


@lean
def _deepen(core: Core, task: Task, job: Job) -> bool:
    """Lengthens the step of a job that fits, as far as it keeps its buffers. False if that saves no step."""
    grain = max(FINE_GRAIN if job.tile_k > 16 * FINE_GRAIN else 1, 1 if job.cramped else task.depth_grain)
    length = ceil_div(task.k, job.split)
    depth, steps = job.depth, ceil_div(length, job.tile_k)
    fewest, best = steps // 2, steps
    trial = min(
        steps - 1, steps * 19 // 20
    )  # the least that is worth having, which most jobs have no room for
    while fewest <= trial < best:
        job.tile_k = min(round_up(ceil_div(length, trial), grain), length)
        if fit_job(core, task, job) and job.depth >= depth:
            best = trial
        elif best == steps:
            return False
        else:
            fewest = trial + 1
        trial = (fewest + best) // 2 if 32 * (best - fewest) > best else best
    job.tile_k = min(round_up(ceil_div(length, best), grain), length)
    return best < steps and fit_job(core, task, job)


@lean
def _is_unhindered(core: Core, task: Task, job: Job) -> bool:
    """Whether a product's accumulators could be nowhere better."""
    overlaps = core.has_copy_engine and (core.asynchronous or job.accumulators == IN_REGISTERS)
    overlaps = overlaps and job.depth > 1 and job.accumulator_sets >= min(job.waves, 2)
    has_ports = job.register_s <= job.matrix_s and job.tile_vector_s < 0.1 * job.steps * job.unit_s
    return task.kind == MATMUL and has_ports and bool(overlaps)


@lean
def try_step(search: Search, job: Job, tile_k: int, deepest: int) -> float:
    """Tries the job with its accumulators in each place. Returns its time: infinite if it fits nowhere.

    Steps that each wait for a round trip are best as long as they can be, so with no more than `deepest`
    buffers it also tries the longest that fits.
    """
    core, task, best_s = search.core, search.task, math.inf
    count_tiles(core, task, job)
    if float(job.tiles_m) * job.tiles_n * job.entries * job.split > MOST_TILES:
        return best_s
    has_tmem = core.tmem_columns > 0 and task.kind != VECTOR
    present = (has_tmem, core.register_bytes > 0.0, core.stage != IN_REGISTERS)
    for turn, place in enumerate((IN_TENSOR_MEMORY, IN_REGISTERS, core.stage)):
        job.accumulators, job.tile_k = place, min(tile_k, ceil_div(task.k, job.split))
        if present[turn] and fit_job(core, task, job):
            time_s = _weigh(search, job)
            settled, waits = _is_unhindered(core, task, job), job.depth <= deepest and job.steps > 1
            if waits and not task.tile_m and _deepen(core, task, job):
                time_s = min(time_s, _weigh(search, job))
            best_s = min(best_s, time_s)
            if settled:
                break
    return best_s


@lean
def try_every_step(search: Search, job: Job) -> float:
    """Of the menu's, from the longest down, until shorter ones are clearly no use. Returns the best time."""
    depths, best_s = search.menus[2], math.inf
    for index in range(depths.count - 1, -1, -1):
        if index == 0 or depths.sizes[index - 1] * job.split < depths.extent:
            time_s = try_step(search, job, int(depths.sizes[index]), FEW_BUFFERS)
            if _TOO_SHORT * best_s < time_s < math.inf and job.depth > FEW_BUFFERS:
                break
            best_s = min(best_s, time_s)
    return best_s
