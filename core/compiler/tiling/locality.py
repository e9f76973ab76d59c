"""What caches and staging make of a job's requests, worked out from the order of its tiles.

A cache finds a block again if few enough other bytes were touched since its last use: its reuse distance.
An exact run measures that distance for every request. Here it follows from geometry, so any range of tiles
costs the same to count.
"""

import math

from ...chip.hardware import ABSENT, Core, Memory
from ...jit import lean
from ...records import Table
from .records import EXTRA, FIRST, HELD, NEXT_GROUP, NEXT_WAVE, OUT, SAME_WAVE, A, B, Job, Path, Task
from .systolic import ceil_div, divide

CACHE_SHARE = 1 / 3  # of a cache, that one operand can count on keeping
_FEW_REREADS = 1.25  # times each byte, up to which a cache's misses hardly matter
STAGING_SHARE = 2 / 3  # of the room for panels, that those of A take


@lean
def survival(cache: Memory, distance_bytes: float) -> float:
    """The chance that a block is still there. Sets fill unevenly, so the edge is soft, less so with ways."""
    return min(max(0.5 + (1.0 - distance_bytes / cache.capacity_bytes) / (2.0 * cache.softness), 0.0), 1.0)


@lean
def order_tiles(core: Core, memories: Table[Memory], task: Task, job: Job) -> None:
    """Picks the loop order: a wave as square as it can be in bytes, or taller if that spares re-reading B."""
    a_bytes, b_bytes = job.first_bytes[A] * job.steps, job.block_bytes[B] * job.steps
    if job.tiles_n == 1 or a_bytes == 0.0:
        job.group_rows = job.tiles_m
        return
    rows = max(math.sqrt(core.cores * b_bytes / a_bytes), core.cores / job.tiles_n, 1.0)
    if job.staged:
        rows = max(rows, task.staging_bytes * STAGING_SHARE / a_bytes)
    elif core.caches:
        room_bytes = memories[core.caches - 1].capacity_bytes * CACHE_SHARE
        if b_bytes * job.tiles_n > room_bytes:
            rows = max(rows, min(room_bytes / a_bytes, 4.0 * max(rows, 4.0)))
    job.group_rows = ceil_div(job.tiles_m, max(int(job.tiles_m / rows + 0.5), 1))


@lean
def locate(job: Job, tile: int) -> tuple[int, int]:
    """The numbers of a tile's A panel and B panel."""
    slab, rest = divide(tile, job.tiles_m * job.tiles_n)
    group, inside = divide(rest, job.group_rows * job.tiles_n)
    column, row = divide(inside, min(job.group_rows, job.tiles_m - group * job.group_rows))
    return slab * job.tiles_m + group * job.group_rows + row, slab * job.tiles_n + column


@lean
def panels(job: Job, tiles: float) -> tuple[float, float]:
    """The mean number of distinct A and B panels among so many consecutive tiles."""
    tiles = min(max(tiles, 1.0), job.tiles)
    height = job.group_rows
    a_panels = tiles if tiles < height else height + (tiles - height) / job.tiles_n
    slabs = min(1.0 + (tiles - 1.0) / (job.tiles_m * job.tiles_n), job.slabs)
    b_panels = min(1.0 + (tiles - 1.0) / height, slabs * job.tiles_n)
    return min(a_panels, job.slabs * job.tiles_m), b_panels


@lean
def _distance(job: Job, path: Path, domains: int, waves: float) -> float:
    """Distinct bytes that one domain of a cache sees in so many waves."""
    held, tiles = path.route[HELD], job.active / min(domains, job.tiles)
    a_all, b_all = panels(job, waves * job.active)
    a_wave, b_wave = panels(job, tiles)
    own = job.request_bytes[EXTRA] * held[EXTRA, 0] * job.steps + job.tile_store_bytes * held[OUT, 0]
    a_bytes = min(a_all, a_wave * waves) * job.first_bytes[A] * held[A, 0]
    b_bytes = min(b_all, b_wave * waves) * job.first_bytes[B] * held[B, 0]
    return (a_bytes + b_bytes) * job.steps + own * tiles * waves


@lean
def _plan_staging(task: Task, job: Job, path: Path) -> None:
    """The compiler keeps, in this order: two steps of a wave, a group's A, a column's B, and all of B."""
    a_panels, b_panels = panels(job, job.active)
    a_bytes = job.first_bytes[A] * path.route[HELD, A, 0]
    b_bytes = job.first_bytes[B] * path.route[HELD, B, 0]
    room_bytes = task.staging_bytes
    for operand, reuse, wanted_bytes in (
        (A, SAME_WAVE, 2.0 * a_panels * a_bytes),
        (B, SAME_WAVE, 2.0 * b_panels * b_bytes),
        (A, NEXT_WAVE, job.group_rows * job.steps * a_bytes if job.tiles_n > 1 else 0.0),
        (B, NEXT_WAVE, job.steps * b_bytes),
        (B, NEXT_GROUP, job.tiles_n * job.steps * b_bytes),
    ):
        kept_bytes = min(wanted_bytes, room_bytes)
        path.misses[0, operand, reuse] = 1.0 - kept_bytes / wanted_bytes if wanted_bytes else 0.0
        room_bytes -= kept_bytes
    job.staged_space_bytes = task.staging_bytes - room_bytes


@lean
def _found_after(cache: Memory, job: Job, path: Path, waves: float, in_step: float) -> float:
    """The chance of a hit when uses are so many waves apart on average, and each a whole number."""
    fewer = math.floor(waves)
    sooner = survival(cache, _distance(job, path, cache.domains, float(fewer))) if fewer else in_step
    if sooner == 0.0 or waves == fewer:
        return sooner
    return sooner + (waves - fewer) * (
        survival(cache, _distance(job, path, cache.domains, fewer + 1.0)) - sooner
    )


@lean
def _miss_in(cache: Memory, level: int, job: Job, path: Path) -> None:
    a_wave, b_wave = panels(job, job.active)
    a_seen = b_seen = b_ever = a_shared = b_shared = 1.0
    if cache.domains > 1 and not cache.peers:  # a domain finds only what its own cores fetched
        tiles = max(job.active / cache.domains, 1.0)
        a_own, b_own = panels(job, tiles)
        a_seen, b_seen = 1.0 if job.active % job.group_rows == 0 else a_own / a_wave, b_own / b_wave
        b_ever = 1.0 - math.pow(1.0 - b_seen, job.tiles_m / job.group_rows / 2.0)
        a_shared = (job.active - a_own * job.active / tiles) / max(job.active - a_wave, 1e-9)
        b_shared = (job.active - b_own * job.active / tiles) / max(job.active - b_wave, 1e-9)
    wave_bytes = _distance(job, path, cache.domains, 1.0)
    in_step = survival(cache, wave_bytes / job.steps / 2.0)
    a_found = a_seen * _found_after(cache, job, path, max(job.group_rows / job.active, 1.0), in_step)
    gap_waves = (job.group_rows * (job.tiles_n - 1) + 1) / job.active
    b_found = b_ever * _found_after(cache, job, path, gap_waves / b_seen, in_step)
    for operand, reuse, found in (
        (A, SAME_WAVE, a_shared * in_step + (1.0 - a_shared) * a_found * (1.0 - job.active / job.tiles)),
        (
            B,
            SAME_WAVE,
            b_shared * in_step + (1.0 - b_shared) * b_found * (1.0 - job.group_rows / job.tiles_m),
        ),
        (A, NEXT_WAVE, a_found),
        (B, NEXT_WAVE, b_seen * survival(cache, wave_bytes)),
        (B, NEXT_GROUP, b_found),
    ):
        path.misses[level + 1, operand, reuse] = min(path.misses[level, operand, reuse], 1.0 - found)


@lean
def find_misses(core: Core, memories: Table[Memory], task: Task, job: Job, path: Path) -> None:
    """Fills in `path.misses`: the share of each kind of reuse that gets past staging and each cache."""
    path.missed_panels[A] = path.missed_panels[B] = -1.0
    for reuse in range(3):
        path.misses[0, A, reuse] = path.misses[0, B, reuse] = 1.0
    if job.staged:
        _plan_staging(task, job, path)
    for level in range(core.caches if job.tiles_m * job.tiles_n * task.a_repeats > 1 else 0):
        _miss_in(memories[level], level, job, path)


@lean
def _begun(job: Job, tiles: int) -> tuple[float, float, float]:
    """Among the first so many tiles: distinct A panels, distinct B panels, and columns of groups."""
    slabs, rest = divide(tiles, job.tiles_m * job.tiles_n)
    groups, inside = divide(rest, job.group_rows * job.tiles_n)
    height = min(job.group_rows, job.tiles_m - groups * job.group_rows)
    columns = ceil_div(inside, height)
    return (
        float(slabs * job.tiles_m + groups * job.group_rows + min(inside, height)),
        float(slabs * job.tiles_n + (job.tiles_n if groups else columns)),
        float((slabs * ceil_div(job.tiles_m, job.group_rows) + groups) * job.tiles_n + columns),
    )


@lean
def _resumed(job: Job, first: int, end: int) -> tuple[float, float]:
    """The mean number of A and of B panels that earlier waves left unfinished."""
    cores, group = job.active, job.group_rows * job.tiles_n
    later_tiles = float(end - max(first, cores))
    returns = min(job.tiles_n - 1.0, (group - max(math.gcd(group, cores), job.group_rows)) / cores)
    straddling = 1.0 - math.gcd(job.group_rows, cores) / job.group_rows
    return later_tiles * returns / job.tiles_n, math.ceil(later_tiles / cores) * straddling


@lean
def _add_reads(
    core: Core, memories: Table[Memory], job: Job, path: Path, operand: int, uses: tuple[float, ...]
) -> None:
    """`uses` counts the tiles, the panels that they begin, and those resumed after a wave or a group."""
    tiles, begun, after_wave, after_group = uses
    asked_bytes, first_bytes = tiles * job.request_bytes[operand], begun * job.first_bytes[operand]
    block_bytes = job.first_bytes[A] if operand == A else job.block_bytes[B]
    wave_bytes, group_bytes = after_wave * block_bytes, after_group * block_bytes
    shared_bytes = max(asked_bytes - first_bytes - wave_bytes - group_bytes, 0.0)
    staged = job.staged and (job.tiles_n if operand == A else job.tiles_m) > 1
    for level in range(len(memories)):
        behind, held = memories[level].behind, path.route[HELD, operand, level]
        if behind == ABSENT or (behind == 0 and not staged):
            path.reads[level] += asked_bytes * held
            continue
        misses = path.misses[behind, operand]
        later_bytes = wave_bytes * misses[NEXT_WAVE] + group_bytes * misses[NEXT_GROUP]
        if behind == core.caches and path.missed_panels[operand] >= 0.0:
            before = path.misses[behind - 1, operand]
            reaching_bytes = wave_bytes * before[NEXT_WAVE] + group_bytes * before[NEXT_GROUP]
            later_bytes = path.missed_panels[operand] * block_bytes
            if reaching_bytes < 0.5 * (wave_bytes + group_bytes):  # a nearer cache is the one that matters
                later_bytes = min(later_bytes, reaching_bytes)
        again_bytes = shared_bytes * misses[SAME_WAVE] + later_bytes
        size_bytes = first_bytes * path.route[FIRST, operand, level] + again_bytes * held
        path.reads[level] += size_bytes
        if behind == 0:
            path.reads[core.staging_level] += asked_bytes * held
            path.staged_bytes += size_bytes


@lean
def step_reads(core: Core, memories: Table[Memory], job: Job, path: Path, first: int, end: int) -> None:
    """Fills in `path.reads`, for one step of each of the tiles `first` to `end`, which are whole waves."""
    tiles = float(end - first)
    before, after = _begun(job, first) if first else (0.0, 0.0, 0.0), _begun(job, end)
    a_begun, b_begun = after[0] - before[0], after[1] - before[1]
    b_after_group = after[2] - before[2] - b_begun
    a_after_wave, b_after_wave = _resumed(job, first, end) if end > job.active else (0.0, 0.0)
    a_after_wave = min(a_after_wave, tiles - a_begun)
    b_after_wave = min(b_after_wave, tiles - b_begun - b_after_group)
    path.staged_bytes = 0.0
    for level in range(len(memories)):
        path.reads[level] = tiles * job.request_bytes[EXTRA] * path.route[FIRST, EXTRA, level]
    _add_reads(core, memories, job, path, A, (tiles, a_begun, a_after_wave, 0.0))
    _add_reads(core, memories, job, path, B, (tiles, b_begun, b_after_wave, b_after_group))


@lean
def rough_cache(core: Core, memories: Table[Memory], job: Job) -> int:
    """All this assumes that a cache holds a whole step of a wave, and that all cores see one cache."""
    once_bytes = job.first_bytes[A] / job.tiles_n + job.first_bytes[B] / job.tiles_m
    rereads = job.request_bytes[A] + job.request_bytes[B] > _FEW_REREADS * once_bytes
    for level in range(core.caches if rereads and job.tiles_m * job.tiles_n > 1 and not job.staged else 0):
        cache = memories[level]
        if 2 * cache.capacity_bytes * cache.domains < memories[core.caches - 1].capacity_bytes:
            continue  # whatever it misses, the last cache decides what reaches main memory
        tiles = job.active / cache.domains
        height = max(min(tiles, job.group_rows), 1.0)
        step_bytes = job.first_bytes[A] * height + job.first_bytes[B] * tiles / height
        if cache.domains > 1 and not cache.peers:
            if step_bytes * job.steps < 2 * cache.capacity_bytes or tiles > 1:
                return level
        elif 4 * step_bytes > cache.capacity_bytes and tiles > 1:
            return level
    return ABSENT
