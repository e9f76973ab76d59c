"""The tile sizes that the search begins with, along each dimension."""

import math
from typing import Annotated

from ...jit import lean
from ...records import Floats
from .hardware import ACCUMULATOR_BYTES, FITTED, INPUT_STATIONARY, OUTPUT_STATIONARY, POWERS_OF_TWO, Core
from .records import ATTENTION, VECTOR, Task
from .systolic import ceil_div

STREAM_GRAIN = 8  # rows that stream through an array together
DEPTH_GRAIN = 64  # of K: a 128 B line of 16-bit operands
LARGEST_SIDE = 1 << 17
VECTOR_TILES = 8
_LONGEST_MENU = 40


class Menu:
    """Sizes along one dimension, ascending."""

    extent: int
    grain: int  # multiples of this leave no cell of the array idle
    count: int
    sizes: Annotated[Floats, _LONGEST_MENU]


@lean
def even_size(menu: Menu, tiles: int) -> int:
    """The least size, in whole grains, at which so many tiles cover the dimension."""
    return min(ceil_div(ceil_div(menu.extent, tiles), menu.grain) * menu.grain, menu.extent)


@lean
def _offer(menu: Menu, size: int) -> None:
    if menu.count == 0 or size > menu.sizes[menu.count - 1]:
        menu.sizes[menu.count] = size
        menu.count += 1


@lean
def _fill(menu: Menu, dimension: tuple[int, int], style: int, smallest: float) -> None:
    menu.extent, menu.grain = dimension
    menu.count = 0
    for fraction in (4, 2):  # a part of the array wastes cells, but spreads the loads over more cores
        if smallest * fraction <= menu.grain and 0 < menu.grain // fraction < menu.extent:
            _offer(menu, menu.grain // fraction)
    grains = 1
    while 2 * grains * menu.grain <= smallest:
        grains *= 2
    while True:
        size = grains * menu.grain
        _offer(
            menu, even_size(menu, ceil_div(menu.extent, size)) if style == FITTED else min(size, menu.extent)
        )
        if size >= min(menu.extent, LARGEST_SIDE):
            return
        if style == POWERS_OF_TWO or grains == 1:
            grains *= 2
        else:
            grains = grains * 3 // 2 if grains & (grains - 1) == 0 else grains * 4 // 3


@lean
def _grains(core: Core, task: Task) -> tuple[int, int, int]:
    if core.dataflow == OUTPUT_STATIONARY:
        side = min(core.rows, core.cols) if core.units > 1 and not core.operands_in_registers else 0
        m, n, k = side or core.rows, side or core.cols, DEPTH_GRAIN
    elif core.dataflow == INPUT_STATIONARY:
        m, n, k = core.cols, STREAM_GRAIN, core.rows
    else:
        m, n, k = STREAM_GRAIN, core.cols, core.rows
    return m, n, max(k, n) if task.kind == ATTENTION else k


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
        _offer(menu, ceil_div(task.m, core.cores * waves << halvings))


@lean
def fill_menus(core: Core, task: Task, menus: tuple[Menu, Menu, Menu], is_block: bool, cramped: bool) -> None:
    """A cramped core, which no usual tile fits, is offered sizes down to one element."""
    rows, columns, depths = menus
    m = task.q_len if is_block and task.q_len > 1 else task.m
    _only(rows, m, task.tile_m)
    _only(columns, task.n, task.tile_n if task.tile_m and task.kind != ATTENTION else task.n)
    _only(depths, task.k, task.tile_k or 1)
    if task.kind == VECTOR:
        _vector_menu(core, task, rows)
    elif not task.tile_m:
        m_grain, n_grain, k_grain = (1, 1, 1) if cramped else _grains(core, task)
        style = core.tile_menu
        # Tiles far smaller than both the memory allows and the cores need are never the best.
        side, spread = (
            1.0 if cramped else math.sqrt(task.budget_bytes / ACCUMULATOR_BYTES) / 16,
            8.0 * core.cores,
        )
        if is_block and not cramped:
            m_grain = max(m_grain, task.block_rows)
        _fill(rows, (m, m_grain), style, min(side, m / spread))
        if task.kind != ATTENTION:
            _fill(columns, (task.n, n_grain), style, min(side, task.n / spread))
        _fill(depths, (task.k, k_grain), FITTED, 1.0 if task.kind == ATTENTION else min(side, task.k / 8))
