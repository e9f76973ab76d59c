"""The last cache, followed a wave at a time by whole panels.

The closed form that ranks tilings gives every wave the mean shape. Near a cache's capacity the shapes
matter, so the tiling that wins has its traffic to main memory counted here.
"""

import math
from typing import NamedTuple

import numpy as np

from ...chip.hardware import Memory
from ...compiler.tiling.locality import locate, survival
from ...compiler.tiling.records import EXTRA, HELD, OUT, A, B, Job, Path
from ...compiler.tiling.systolic import ceil_div
from ...jit import lean
from ...records import Floats, Ints

MOST_WAVES, MOST_PANELS, MOST_DOMAINS, MOST_TILES = 256, 2048, 4, 1 << 14


class Book(NamedTuple):
    """Waves count from 1 here, and 0 is "never"."""

    last_used: Ints  # domains x panels
    wanted_in: Ints  # the same, but with the present wave
    resting_bytes: Floats  # domains x waves: of the panels last used then
    returning_bytes: Floats  # the same, of those that the present wave wants
    distance_bytes: Floats  # domains x waves: since then
    wanted: Ints  # the present wave's panels, each once
    missed: Floats  # waves x operands: panels that an earlier wave had, and that are gone


def new_book() -> Book:
    by_panel = np.empty((2, MOST_DOMAINS, MOST_PANELS), np.int64)
    by_wave = np.empty((3, MOST_DOMAINS, MOST_WAVES + 1))
    wanted, missed = np.empty(MOST_PANELS, np.int64), np.empty((MOST_WAVES, 2))
    return Book(by_panel[0], by_panel[1], by_wave[0], by_wave[1], by_wave[2], wanted, missed)


@lean
def can_follow(cache: Memory, job: Job) -> bool:
    small = job.waves <= MOST_WAVES and job.tiles <= MOST_TILES and cache.domains <= MOST_DOMAINS
    reuses = job.waves > 1 and job.tiles_m * job.tiles_n > 1 and not job.staged and not job.scores
    return small and reuses and cache.peers != 0 and job.slabs * (job.tiles_m + job.tiles_n) <= MOST_PANELS


@lean
def _panel_bytes(job: Job, path: Path, panel: int) -> float:
    operand = A if panel < job.slabs * job.tiles_m else B
    return job.first_bytes[operand] * job.steps * path.route[HELD, operand, 0]


@lean
def _want(job: Job, path: Path, book: Book, place: tuple[int, int], panel: int, count: int) -> int:
    """Notes that a domain wants a panel in a wave, and returns how many are then listed."""
    domain, wave = place
    if book.wanted_in[domain, panel] == wave:
        return count
    listed = False
    for other in range(domain):
        listed |= book.wanted_in[other, panel] == wave
    book.wanted[count], book.wanted_in[domain, panel] = panel, wave
    book.returning_bytes[domain, book.last_used[domain, panel]] += _panel_bytes(job, path, panel)
    return count + (not listed)


@lean
def _list_wanted(cache: Memory, job: Job, path: Path, book: Book, wave: int, cores: int) -> int:
    """Goes through a wave's tiles a column at a time, and returns how many panels they want."""
    own_bytes = job.request_bytes[EXTRA] * job.steps * path.route[HELD, EXTRA, 0]
    own_bytes += job.tile_store_bytes * path.route[HELD, OUT, 0]
    count, tile = 0, (wave - 1) * job.active
    for domain in range(cache.domains):
        end = min(
            (wave - 1) * job.active + min(ceil_div((domain + 1) * cores, cache.domains), job.active),
            job.tiles,
        )
        book.resting_bytes[domain, wave] += own_bytes * (end - tile)
        while tile < end:
            a_panel, b_panel = locate(job, tile)
            row = a_panel % job.tiles_m
            height = min(job.group_rows - row % job.group_rows, job.tiles_m - row, end - tile)
            count = _want(job, path, book, (domain, wave), job.slabs * job.tiles_m + b_panel, count)
            if min(book.wanted_in[domain, a_panel], book.wanted_in[domain, a_panel + height - 1]) < wave:
                for panel in range(a_panel, a_panel + height):
                    count = _want(job, path, book, (domain, wave), panel, count)
            tile += height
    return count


@lean
def _find_distances(book: Book, domain: int, now: int) -> None:
    """Of a panel's middle step, which waits through half of the wave of its last use and half of this one."""
    resting, returning = book.resting_bytes[domain], book.returning_bytes[domain]
    distance_bytes = resting[now] / 2
    for wave in range(now):
        distance_bytes += returning[wave] / 2
    for then in range(now - 1, 0, -1):
        book.distance_bytes[domain, then] = distance_bytes + resting[then] / 2
        distance_bytes += resting[then] - returning[then] / 2
    book.distance_bytes[domain, 0] = math.inf


@lean
def _clear(cache: Memory, job: Job, book: Book) -> None:
    for domain in range(cache.domains):
        for panel in range(job.slabs * (job.tiles_m + job.tiles_n)):
            book.last_used[domain, panel] = book.wanted_in[domain, panel] = 0
        for wave in range(job.waves + 1):
            book.resting_bytes[domain, wave] = book.returning_bytes[domain, wave] = 0.0


@lean
def _use(book: Book, domain: int, panel: int, wave: int, size_bytes: float) -> None:
    then = book.last_used[domain, panel]
    book.resting_bytes[domain, then] -= size_bytes
    book.resting_bytes[domain, wave] += size_bytes
    book.returning_bytes[domain, then] = 0.0
    book.last_used[domain, panel] = wave


@lean
def follow_panels(cache: Memory, job: Job, path: Path, book: Book, cores: int) -> None:
    """Fills in `book.missed`."""
    _clear(cache, job, book)
    for wave in range(1, job.waves + 1):
        wanted = book.wanted[: _list_wanted(cache, job, path, book, wave, cores)]
        book.missed[wave - 1, A] = book.missed[wave - 1, B] = 0.0
        for domain in range(cache.domains):
            _find_distances(book, domain, wave)
        for panel in wanted:
            distance_bytes = math.inf
            for domain in range(cache.domains):
                distance_bytes = min(
                    distance_bytes, book.distance_bytes[domain, book.last_used[domain, panel]]
                )
            if distance_bytes < math.inf:
                operand = A if panel < job.slabs * job.tiles_m else B
                book.missed[wave - 1, operand] += 1.0 - survival(cache, distance_bytes)
        for panel in wanted:
            for domain in range(cache.domains):
                if book.wanted_in[domain, panel] == wave:
                    _use(book, domain, panel, wave, _panel_bytes(job, path, panel))
