"""The tile sizes that the search begins with, along each dimension."""

import math
from typing import Annotated

from ...chip.hardware import (
    ACCUMULATOR_BYTES,
    FITTED,
    INPUT_STATIONARY,
    OUTPUT_STATIONARY,
    POWERS_OF_TWO,
    Core,
)
from ...jit import lean
from ...records import Floats
from ..tiling.records import ATTENTION, VECTOR, Job, Task
from ..tiling.systolic import ceil_div

FINE_GRAIN = 8
STREAM_GRAIN = 8  # rows that stream through an array together
DEPTH_GRAIN = 64  # of K: a 128 B line of 16-bit operands
LARGEST_SIDE = 1 << 17
VECTOR_TILES = 8
LONGEST_MENU = 48


class Menu:
    """Sizes along one dimension, ascending."""

    extent: int
    grain: int  # multiples of this leave no cell of the array idle
    count: int
    sizes: Annotated[Floats, LONGEST_MENU]


@lean
def _even_size(extent: int, tiles: int, grain: int) -> int:
    """The least size, in whole grains, at which so many tiles cover the dimension."""
    return min(ceil_div(ceil_div(extent, tiles), grain) * grain, extent)


@lean
def size_for(menu: Menu, tiles: int) -> int:
    """In the menu's grains, unless that makes fewer tiles."""
    size = _even_size(menu.extent, tiles, menu.grain)
    if ceil_div(menu.extent, size) == tiles:
        return size
    return _even_size(menu.extent, tiles, min(menu.grain, FINE_GRAIN))


@lean
def _offer(menu: Menu, size: int) -> None:
    if menu.count == 0 or size > menu.sizes[menu.count - 1]:
        menu.sizes[menu.count] = size
        menu.count += 1


@lean
def _fill(menu: Menu, dimension: tuple[int, int], style: int, smallest: float) -> None:
    """The grain times powers of two, and unless the style forbids it, one and a half times those."""
    menu.extent, menu.grain = dimension
    menu.count = 0
    size = float(menu.grain)
    while size >= 2.0 * max(min(smallest, menu.extent), 1.0):
        size /= 2.0  # a part of the array wastes cells, but may fit, or spread the loads
    while 2.0 * size <= smallest:
        size *= 2.0
    while size < 2 * LARGEST_SIDE and not (menu.count and menu.sizes[menu.count - 1] == menu.extent):
        for whole in (int(size), int(size if style == POWERS_OF_TWO or size == menu.grain else 1.5 * size)):
            if style == FITTED and whole >= menu.grain:
                _offer(menu, _even_size(menu.extent, ceil_div(menu.extent, whole), menu.grain))
            elif whole >= min(smallest, menu.grain):
                _offer(menu, min(whole, menu.extent))
        size *= 2.0


@lean
def _grains(core: Core, task: Task, variant: int) -> tuple[int, int, int]:
    """The steps in m, n and k that leave no cell of the array idle, and no part of a kernel masked."""
    if core.dataflow == OUTPUT_STATIONARY:
        side = min(core.rows, core.cols) if core.units > 1 and not core.operands_in_registers else 0
        m, n, k = side or core.rows, side or core.cols, DEPTH_GRAIN
    elif core.dataflow == INPUT_STATIONARY:
        m, n, k = core.cols, STREAM_GRAIN, core.rows
    else:
        m, n, k = STREAM_GRAIN, core.cols, core.rows
    if task.kind == ATTENTION:
        return max(m, task.long_grain), n, task.depth_grain if task.depth_grain > 1 else max(k, n)
    down, across = (task.short_grain, task.long_grain) if variant else (task.long_grain, task.short_grain)
    return max(m, down), max(n, across), max(k, task.depth_grain)


@lean
def _only(menu: Menu, extent: int, size: int) -> None:
    menu.extent, menu.grain, menu.count, menu.sizes[0] = extent, 1, 1, min(size, extent)


@lean
def _vector_menu(core: Core, task: Task, menu: Menu) -> None:
    """From one tile for each core downward, in halves."""
    size_bytes = task.size_bytes[0] + task.size_bytes[1] + task.size_bytes[2] + task.size_bytes[3]
    most = max(int(min(task.budget_bytes * task.m / max(size_bytes, 1e-9), 2.0**60)), 1)
    waves = ceil_div(ceil_div(task.m, core.cores), most)
    menu.extent, menu.grain, menu.count = task.m, 1, 0
    for halvings in range(VECTOR_TILES - 1, -1, -1):
        _offer(menu, max(ceil_div(task.m, core.cores * waves << halvings), min(task.long_grain, most)))


@lean
def fill_menus(core: Core, task: Task, menus: tuple[Menu, Menu, Menu], job: Job) -> None:
    """Variant 1 runs attention in blocks, or lays a kernel along n. A cramped core gets any size."""
    (rows, columns, depths), cramped, variant = menus, job.cramped != 0, job.variant
    m = task.q_len if variant and task.q_len > 1 else task.m
    _only(rows, m, task.tile_m)
    _only(columns, task.n, task.tile_n if task.tile_m and task.kind != ATTENTION else task.n)
    _only(depths, task.k, task.tile_k or 1)
    if task.kind == VECTOR:
        _vector_menu(core, task, rows)
    elif not task.tile_m:
        m_grain, n_grain, k_grain = (1, 1, 1) if cramped else _grains(core, task, variant)
        # Tiles far smaller than both the memory allows and the cores need are never the best.
        room_bytes = min(task.budget_bytes, core.register_bytes or math.inf)
        side = 1.0 if cramped else min(math.sqrt(room_bytes / ACCUMULATOR_BYTES) / 16, 256.0)
        least_m, least_n = min(side, m / 8 / core.cores), min(side, task.n / 8 / core.cores)
        least_k = min(side / 2, task.k / 8)
        if task.kind == ATTENTION:  # small tiles skip more of its mask, however much room there is
            least_m, least_k = min(least_m, 64.0), min(least_k, 16.0)
        if task.long_grain > 1:
            least_m, least_n = max(least_m, m_grain), max(least_n, n_grain)
        _fill(rows, (m, m_grain), core.tile_menu, least_m)
        if task.kind != ATTENTION:
            _fill(columns, (task.n, n_grain), core.tile_menu, least_n)
        _fill(depths, (task.k, k_grain), FITTED, 1.0 if cramped else max(least_k, task.depth_grain))
