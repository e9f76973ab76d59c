"""What caches make of a job's requests, worked out from the order of its tiles.

A block is found again if few enough other bytes were touched since its last use: its reuse distance.
The engine's exact mode measures that distance for every request. Here it follows from geometry, so
any range of tiles costs the same to count.

A `route` has a row for each operand and a column for each memory. It gives the share of requests that
go to the first level of the chain and to each scratchpad, and for deeper levels the share of
first-touch bytes (or of stores) that get that far.
"""

import math

from ..jit import lean
from .records import EXTRA, OUT, A, B, Record, Table

# Columns of a miss table. For each level of the chain: the share of first uses in a wave that reach
# it, for an A panel seen in the wave before, a B panel seen in the wave before and a B panel seen in
# the group before; then the share of further uses within the wave, for A and for B.
A_RECENT, B_RECENT, B_OLDER, A_REPEAT, B_REPEAT = range(5)
MISS_KINDS = 5


@lean
def survival(cache: Record, distance_bytes: float) -> float:
    """The chance that a block is still there. Sets fill unevenly, so the edge is soft, less so with ways."""
    return min(max(0.5 + (1.0 - distance_bytes / cache.capacity_bytes) / (2.0 * cache.softness), 0.0), 1.0)


@lean
def panels(job: Record, tiles: float) -> tuple[float, float]:
    """The mean number of distinct A and B panels among so many consecutive tiles."""
    tiles = min(max(tiles, 1.0), job.tiles)
    height = job.group_rows
    a_panels = tiles if tiles < height else height + (tiles - height) / job.tiles_n
    slabs = min(1.0 + (tiles - 1.0) / (job.tiles_m * job.tiles_n), job.slabs)
    b_panels = min(1.0 + (tiles - 1.0) / height, slabs * job.tiles_n)
    return min(a_panels, job.slabs * job.tiles_m), b_panels


@lean
def _distance(job: Record, route: Table, cores: int, domains: int, waves: float) -> float:
    """Distinct bytes that one domain of a cache sees in so many waves."""
    tiles = min(cores, job.tiles) / min(domains, job.tiles)
    a_all, b_all = panels(job, waves * cores)
    a_wave, b_wave = panels(job, tiles)
    own = job.request_bytes[EXTRA] * route[EXTRA, 0] * job.steps + job.tile_store_bytes * route[OUT, 0]
    a_bytes = min(a_all, a_wave * waves) * job.first_bytes[A] * route[A, 0]
    b_bytes = min(b_all, b_wave * waves) * job.first_bytes[B] * route[B, 0]
    return (a_bytes + b_bytes) * job.steps + own * tiles * waves


@lean
def miss_table(machine: Record, memories: Table, job: Record, route: Table, misses: Table) -> None:
    cores = machine.cores
    active = min(cores, job.tiles)
    a_wave, b_wave = panels(job, active)
    row_waves = max(job.group_rows / cores, 1.0)
    group_waves = max(job.group_rows * job.tiles_n / cores, 1.0)
    for kind in range(MISS_KINDS):
        misses[0, kind] = 1.0
    for level in range(1, machine.chain):
        cache = memories[level - 1]
        wave_bytes = _distance(job, route, cores, cache.domains, 1.0)
        in_step = survival(cache, wave_bytes / job.steps / 2.0)
        a_seen = b_seen = b_ever = a_shared = b_shared = 1.0
        if cache.domains > 1 and not cache.peers:
            # A domain finds only what its own cores fetched.
            tiles = max(active / cache.domains, 1.0)
            a_own, b_own = panels(job, tiles)
            a_seen = 1.0 if cores % job.group_rows == 0 else a_own / a_wave
            b_seen = b_own / b_wave
            b_ever = 1.0 - (1.0 - b_seen) ** (job.tiles_m / job.group_rows / 2.0)
            a_shared = (active - a_own * active / tiles) / max(active - a_wave, 1e-9)
            b_shared = (active - b_own * active / tiles) / max(active - b_wave, 1e-9)
        a_distance = _distance(job, route, cores, cache.domains, row_waves)
        b_distance = _distance(job, route, cores, cache.domains, group_waves / b_seen)
        a_found, b_found = a_seen * survival(cache, a_distance), b_ever * survival(cache, b_distance)
        found = (
            a_found,
            b_seen * survival(cache, wave_bytes),
            b_found,
            a_shared * in_step + (1.0 - a_shared) * a_found * (1.0 - active / job.tiles),
            b_shared * in_step + (1.0 - b_shared) * b_found * (1.0 - job.group_rows / job.tiles_m),
        )
        for kind in range(MISS_KINDS):
            misses[level, kind] = min(misses[level - 1, kind], 1.0 - found[kind])


@lean
def _begun(job: Record, tiles: int) -> tuple[float, float, float]:
    """Among the first so many tiles: distinct A panels, distinct B panels, and columns of groups."""
    slabs, rest = divmod(tiles, job.tiles_m * job.tiles_n)
    groups, inside = divmod(rest, job.group_rows * job.tiles_n)
    height = min(job.group_rows, job.tiles_m - groups * job.group_rows)
    columns = (inside + height - 1) // height
    groups_in_slab = (job.tiles_m + job.group_rows - 1) // job.group_rows
    return (
        float(slabs * job.tiles_m + groups * job.group_rows + min(inside, height)),
        float(slabs * job.tiles_n + (job.tiles_n if groups else columns)),
        float((slabs * groups_in_slab + groups) * job.tiles_n + columns),
    )


@lean
def step_reads(
    machine: Record, job: Record, route: Table, misses: Table, first: int, end: int, reads: Table
) -> None:
    """Bytes read from each memory by one step of each of the tiles `first` to `end`, in whole waves."""
    cores, tiles = machine.cores, float(end - first)
    before, after = _begun(job, first), _begun(job, end)
    a_new, b_new = after[0] - before[0], after[1] - before[1]
    b_older = after[2] - before[2] - b_new
    later_tiles = float(end - max(first, min(cores, end)))
    group = job.group_rows * job.tiles_n
    returns = min(job.tiles_n - 1.0, (group - math.gcd(group, cores)) / cores)
    a_recent = min(later_tiles * returns / job.tiles_n, tiles - a_new)
    straddling = 1.0 - math.gcd(job.group_rows, cores) / job.group_rows
    b_recent = min(math.ceil(later_tiles / cores) * straddling, tiles - b_new - b_older)
    a_repeat = max(tiles * job.request_bytes[A] - (a_new + a_recent) * job.block_bytes[A], 0.0)
    b_once = b_new * job.first_bytes[B] + (b_recent + b_older) * job.block_bytes[B]
    b_repeat = max(tiles * job.request_bytes[B] - b_once, 0.0)
    for level in range(len(reads)):
        reads[level] = tiles * job.request_bytes[EXTRA] * route[EXTRA, level]
        if level == 0 or level >= machine.chain:
            for operand in (A, B):
                reads[level] += tiles * job.request_bytes[operand] * route[operand, level]
            continue
        miss = misses[level]
        a_again = a_recent * miss[A_RECENT] * job.block_bytes[A] + a_repeat * miss[A_REPEAT]
        b_again = (b_recent * miss[B_RECENT] + b_older * miss[B_OLDER]) * job.block_bytes[B]
        b_again += b_repeat * miss[B_REPEAT]
        reads[level] += a_new * job.first_bytes[A] * route[A, level] + a_again * route[A, 0]
        reads[level] += b_new * job.first_bytes[B] * route[B, level] + b_again * route[B, 0]


@lean
def load_latency(machine: Record, memories: Table, job: Record, active: int, reads: Table) -> float:
    """How long a step's data takes to arrive when a wave reads `reads` in one step.

    Cores that share a block all wait for the one that missed it, so a level counts in full once it
    serves half of the step's distinct bytes.
    """
    if job.load_bytes == 0.0:
        return 0.0
    a_panels, b_panels = panels(job, active)
    distinct = a_panels * job.block_bytes[A] + b_panels * job.block_bytes[B]
    distinct += active * job.request_bytes[EXTRA]
    latency_s = 0.0
    for level in range(len(reads)):
        further_s = max(memories[level].latency_s - latency_s, 0.0)
        latency_s += further_s * min(2.0 * reads[level] / distinct, 1.0)
    return machine.startup_s + machine.stage_latency_s + latency_s


@lean
def step_pace(job: Record, service_s: float, latency_s: float) -> float:
    """The least time between a core's loads, if the busiest memory takes `service_s` over a wave's step.

    Requests fall on channels and banks at random, so some stand idle while others queue. Mean-value analysis
    of such a network gives a memory the share n / (n + bandwidth x latency) of its bandwidth, with n bytes
    in flight. A buffer that is being multiplied from is not in flight.
    """
    in_flight = max(job.depth - min(job.unit_s / max(service_s, 1e-30), 1.0), 1.0)
    return service_s + latency_s / in_flight


@lean
def is_entry(machine: Record, memories: Table, level: int) -> bool:
    """Stores go straight to such a memory. Deeper ones get them later, as caches evict."""
    return level == 0 or level >= machine.chain or memories[level - 1].is_private != 0


@lean
def store_latency(machine: Record, memories: Table, route: Table) -> float:
    """A store is done when the first shared memory on its way has it."""
    latency_s = 0.0
    for level in range(len(memories)):
        if is_entry(machine, memories, level):
            latency_s = max(latency_s, (machine.startup_s + memories[level].latency_s) * route[OUT, level])
    return latency_s


@lean
def queue_seconds(machine: Record, memory: Record, size_bytes: float, active: int) -> float:
    """A private memory has a copy for each core, and idle cores' copies are no help."""
    return size_bytes / memory.bytes_per_s * (machine.cores / active if memory.is_private else 1.0)
