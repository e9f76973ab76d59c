"""The tile search: every shape on the menu is estimated, and the best few are kept."""

import math

import numpy as np

from ..jit import inner, lean
from .estimate import core_seconds, estimate
from .jobs import BLOCK_POSITIONS, USABLE_REGISTERS, deal_job, least_positions, runs_as_blocks, shape_job
from .locality import MISS_KINDS
from .records import (
    ACCUMULATOR_BYTES,
    ATTENTION,
    FITTED,
    INPUT_STATIONARY,
    JOB,
    MATMUL,
    OUTPUT_STATIONARY,
    POWERS_OF_TWO,
    VECTOR,
    Record,
    Table,
)
from .systolic import ceil_div

FINALISTS = 5
STREAM_GRAIN = 8  # rows that stream through an array together
DEPTH_GRAIN = 64  # of K: a 128 B line of 16-bit operands
DECODE_QUERIES = 64  # the FlashAttention kernels' smallest block, which the heads of a group share
LARGEST_SIDE = 1 << 17
SMALLEST_VECTOR_TILE = 1024
MOST_SPLIT_WAVES = 4  # splitting K further than this many waves only adds partial sums
MOST_TILES = 2.0**60
MENU_LENGTH = 48
# A cramped core falls back on tiles smaller than its array, and at last on smaller attention blocks too.
USUAL_TILES, SMALL_TILES, ANY_TILE = range(3)


@lean
def _menu(style: int, extent: int, grain: int, smallest: float, sizes: Table) -> int:
    """Tile sizes for one dimension, ascending. Returns how many."""
    count, grains = 0, 1
    while 2 * grains * grain <= smallest:
        grains *= 2
    while grains * grain <= LARGEST_SIDE:
        size = grains * grain
        if style == FITTED:  # as many tiles, but evenly sized
            size = ceil_div(ceil_div(extent, ceil_div(extent, size)), grain) * grain
        if style != POWERS_OF_TWO:
            size = min(size, extent)
        if count == 0 or size > sizes[count - 1]:
            sizes[count] = size
            count += 1
        if size >= extent:
            break
        if style == POWERS_OF_TWO or grains == 1:
            grains *= 2
        else:
            grains = grains * 3 // 2 if grains & (grains - 1) == 0 else grains * 4 // 3
    return count


@lean
def _grains(machine: Record, task: Record) -> tuple[int, int, int]:
    """The steps in m, n and k that leave no cell of the array idle."""
    if machine.dataflow == OUTPUT_STATIONARY:
        m, n, k = machine.rows, machine.cols, DEPTH_GRAIN
        if machine.units > 1:  # they may stand along either side, and each needs its own fragments
            m = n = min(m, n) * (machine.units if machine.operands_in_registers else 1)
    elif machine.dataflow == INPUT_STATIONARY:
        m, n, k = machine.cols, STREAM_GRAIN, machine.rows
    else:
        m, n, k = STREAM_GRAIN, machine.cols, machine.rows
    return m, n, max(k, n) if task.kind == ATTENTION else k


@lean
def _least_side(machine: Record) -> int:
    """An instruction spans all of a core's output-stationary units, so one side of a tile must too."""
    return machine.units * machine.rows if machine.dataflow == OUTPUT_STATIONARY else 1


@lean
def _keep(finalists: Table, job: Record, scratch: Table) -> None:
    """Files the job among the finalists, which are sorted and hold one plan for each output tile."""
    place = FINALISTS - 1
    for index in range(FINALISTS):
        other = finalists[index]
        if other.tile_m == job.tile_m and other.tile_n == job.tile_n and other.pack == job.pack:
            place = index
            break
    if job.estimate_s >= finalists[place].estimate_s:
        return
    while place > 0 and finalists[place - 1].estimate_s > job.estimate_s:
        finalists[place] = finalists[place - 1]
        place -= 1
    finalists[place] = scratch[0]


@lean
def _block_queries(machine: Record, task: Record) -> int:
    """A kernel is compiled for long prompts: its block is the largest whose accumulators fit."""
    room_bytes = machine.tmem_lanes * machine.tmem_columns * ACCUMULATOR_BYTES
    room_bytes = room_bytes or machine.register_bytes * USABLE_REGISTERS
    queries = 1
    while 2 * queries * (max(task.n, BLOCK_POSITIONS) + BLOCK_POSITIONS) * ACCUMULATOR_BYTES <= room_bytes:
        queries *= 2
    return queries


@lean
def _menus(machine: Record, task: Record, room: int, menus: Table) -> tuple[int, int, int]:
    """Fills in the sizes to try for m, n and k."""
    cramped = room != USUAL_TILES
    if task.tile_m:
        menus[0, 0], menus[1, 0] = min(task.tile_m, task.m), min(task.tile_n, task.n)
        menus[2, 0] = min(task.tile_k, task.k)
        if task.kind == ATTENTION:
            menus[1, 0] = task.n
        return 1, 1, 1
    if task.kind == VECTOR:
        # From one tile for each core downward, in halves.
        menus[1, 0] = menus[2, 0] = 1
        per_element = max(sum(task.size_bytes) / task.m, 1e-9)
        most = max(int(min(task.budget_bytes / per_element, 2.0**60)), 1)
        waves = ceil_div(ceil_div(task.m, machine.cores), most)
        for index in range(8):
            size = ceil_div(task.m, machine.cores * waves << (7 - index))
            menus[0, index] = size if cramped else max(size, min(SMALLEST_VECTOR_TILE, task.m))
        return 8, 1, 1
    m_grain, n_grain, k_grain = (1, 1, 1) if cramped else _grains(machine, task)
    # Tiles far smaller than both the memory allows and the cores need are never the best.
    side = 1.0 if cramped else math.sqrt(task.budget_bytes / ACCUMULATOR_BYTES) / 16
    spread = 8.0 * machine.cores
    style = POWERS_OF_TWO if cramped else machine.tile_menu
    m_count = _menu(style, task.m, m_grain, min(side, task.m / spread), menus[0])
    n_count = _menu(style, task.n, n_grain, min(side, task.n / spread), menus[1])
    k_style = FITTED if style == FITTED and machine.dataflow != OUTPUT_STATIONARY else POWERS_OF_TWO
    # Short steps let attention skip more of its mask, however much room there is.
    k_least = 1.0 if cramped or task.kind == ATTENTION else min(side / 2, task.k)
    k_count = _menu(k_style, task.k, k_grain, k_least, menus[2])
    menus[2, k_count - 1] = min(menus[2, k_count - 1], task.k)
    if task.kind == ATTENTION:
        menus[1, 0], n_count = task.n, 1
    if runs_as_blocks(machine, task) and room != ANY_TILE:
        least = least_positions(task)
        longest = BLOCK_POSITIONS if task.q_len > 1 else least
        k_count = _menu(POWERS_OF_TWO, longest, 1 if cramped else least, 1.0, menus[2])
        most = _block_queries(machine, task)
        menus[0, 0], m_count = most if task.q_len > 1 else min(most, DECODE_QUERIES), 1
    return m_count, n_count, k_count


@lean
def _may_split(machine: Record, task: Record, job: Record) -> bool:
    """A forced tile is run as it is, and among attention kernels only those for decoding split."""
    if job.is_block and (task.q_len > 1 or (task.m == 1 and not machine.split_ungrouped)):
        return False
    return machine.may_split != 0 and task.tile_m == 0 and machine.alu_per_s > 0.0 and machine.cores > 1


@lean
def _try_tile(
    machine: Record,
    memories: Table,
    task: Record,
    route: Table,
    scratch: Table,
    work: Table,
    finalists: Table,
) -> bool:
    """Tries one tile with each useful packing and split. False if it does not fit the core."""
    job = scratch[0]
    job.pack = 1
    while True:
        shape_job(machine, task, job)
        job.split = 1
        if float(job.tiles_m) * job.tiles_n * task.batch > MOST_TILES:
            return True
        if not deal_job(machine, task, job):
            return job.pack > 1
        # A kernel that has fallen back on shorter steps still splits its positions in whole blocks.
        grain = max(job.tile_k, least_positions(task)) if job.is_block else job.tile_k
        tiles, most_split = job.tiles, ceil_div(task.k, grain)
        while True:
            if core_seconds(job) < finalists[FINALISTS - 1].estimate_s:
                job.estimate_s = estimate(
                    machine, memories, task, job, route, work[1:], work[0, : len(memories)]
                )
                _keep(finalists, job, scratch)
            if job.split == most_split or not _may_split(machine, task, job):
                break
            # The next split: half as many again, but not past the one that just fills a wave.
            fills = ceil_div(tiles * (job.split + 1), machine.cores) * machine.cores // tiles
            job.split = min(job.split + max(job.split // 2, 1), fills, most_split)
            too_many = tiles * job.split > MOST_SPLIT_WAVES * machine.cores
            if too_many or not deal_job(machine, task, job):
                break
        # A core with no thread contexts takes several small batch entries in one step instead.
        whole = job.tiles_m == 1 and job.tiles_n == 1
        if not whole or job.pack >= task.batch or machine.register_bytes or task.tile_m:
            return True
        job.pack = ceil_div(task.batch, ceil_div(task.batch, min(2 * job.pack, task.batch)))


@inner
def search(machine: Record, memories: Table, task: Record, route: Table, finalists: Table) -> int:
    """Fills `finalists`, best first, and returns how many there are: none if no tile fits."""
    scratch = np.zeros(1, JOB)
    work = np.zeros((len(memories) + 1, max(len(memories), MISS_KINDS)))
    menus = np.zeros((3, MENU_LENGTH), np.int64)
    job = scratch[0]
    for index in range(FINALISTS):
        finalists[index].tile_m, finalists[index].estimate_s = 0, np.inf
    for room in (USUAL_TILES, SMALL_TILES, ANY_TILE):
        m_count, n_count, k_count = _menus(machine, task, room, menus)
        least_side = 1 if room != USUAL_TILES or task.kind != MATMUL else _least_side(machine)
        # Large tiles first: they are usually good, and a good finalist lets most others be skipped.
        for m_index in range(m_count - 1, -1, -1):
            for n_index in range(n_count - 1, -1, -1):
                job.tile_m, job.tile_n = menus[0, m_index], menus[1, n_index]
                whole = m_index == m_count - 1 and n_index == n_count - 1
                if max(job.tile_m, job.tile_n) < least_side and not whole:
                    continue
                for k_index in range(k_count):
                    job.tile_k = menus[2, k_index]
                    if not _try_tile(machine, memories, task, route, scratch, work, finalists):
                        break
        if finalists[0].tile_m:
            break
    count = 0
    while count < FINALISTS and finalists[count].tile_m:
        count += 1
    return count
