"""The last cache, followed a wave at a time by whole panels.

The closed form that ranks tilings gives every wave the mean shape. Near a cache's capacity the shapes
matter, so the tiling that wins has its traffic to main memory counted here.
"""

import math
from typing import NamedTuple

import numpy as np

from ...compiler.tiling.hardware import Memory
from ...compiler.tiling.locality import locate, survival
from ...compiler.tiling.records import EXTRA, HELD, OUT, A, B, Job, Path
from ...jit import lean
from ...records import Floats, Ints

MOST_WAVES, MOST_PANELS, MOST_DOMAINS, MOST_TILES = 256, 2048, 4, 1 << 14


class Book(NamedTuple):
    """Waves count from 1 here, and 0 is "never"."""

    last_used: Ints  # domains x panels
    wanted_in: Ints  # the same, but with the present wave
    resting_bytes: Floats  # domains x waves: of the panels last used then
    returning_bytes: Floats  # the same, of those that the present wave wants
    wanted: Ints  # the present wave's panels, each once
    missed: Floats  # waves x operands: panels that an earlier wave had, and that are gone


def new_book() -> Book:
    by_panel = np.empty((2, MOST_DOMAINS, MOST_PANELS), np.int64)
    by_wave = np.empty((2, MOST_DOMAINS, MOST_WAVES + 1))
    wanted, missed = np.empty(MOST_PANELS, np.int64), np.empty((MOST_WAVES, 2))
    return Book(by_panel[0], by_panel[1], by_wave[0], by_wave[1], wanted, missed)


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
def _list_wanted(cache: Memory, job: Job, path: Path, book: Book, wave: int, cores: int) -> int:
    """Notes the panels that each domain wants in a wave, and returns how many differ."""
    own_bytes = job.request_bytes[EXTRA] * job.steps * path.route[HELD, EXTRA, 0]
    own_bytes += job.tile_store_bytes * path.route[HELD, OUT, 0]
    count, first = 0, (wave - 1) * job.active
    for core in range(min(job.active, job.tiles - first)):
        domain, (a_panel, b_panel) = core * cache.domains // cores, locate(job, first + core)
        book.resting_bytes[domain, wave] += own_bytes
        for panel in (a_panel, job.slabs * job.tiles_m + b_panel):
            if book.wanted_in[domain, panel] != wave:
                listed = False
                for other in range(domain):
                    listed |= book.wanted_in[other, panel] == wave
                book.wanted[count], book.wanted_in[domain, panel] = panel, wave
                book.returning_bytes[domain, book.last_used[domain, panel]] += _panel_bytes(job, path, panel)
                count += not listed
    return count


@lean
def _distance(book: Book, domain: int, panel: int, now: int) -> float:
    """Of a panel's middle step, which waits through half of the wave of its last use and half of this one."""
    then = book.last_used[domain, panel]
    distance_bytes = (book.resting_bytes[domain, then] + book.resting_bytes[domain, now]) / 2
    for wave in range(then + 1):
        distance_bytes += book.returning_bytes[domain, wave] / 2
    for wave in range(then + 1, now):
        distance_bytes += book.resting_bytes[domain, wave]
    return distance_bytes if then else math.inf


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
        for panel in wanted:
            distance_bytes = math.inf
            for domain in range(cache.domains):
                distance_bytes = min(distance_bytes, _distance(book, domain, panel, wave))
            if distance_bytes < math.inf:
                operand = A if panel < job.slabs * job.tiles_m else B
                book.missed[wave - 1, operand] += 1.0 - survival(cache, distance_bytes)
        for panel in wanted:
            for domain in range(cache.domains):
                if book.wanted_in[domain, panel] == wave:
                    _use(book, domain, panel, wave, _panel_bytes(job, path, panel))
