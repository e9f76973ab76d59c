"""How long a job's loads and stores take at the memories that the cores share."""

from ...chip.hardware import ACCUMULATOR_BYTES, Core, Memory
from ...jit import lean
from ...records import Floats, Table
from .locality import panels, survival
from .records import EXTRA, FIRST, HELD, OUT, A, B, Job, Path, Task
from .timing import vector_seconds


@lean
def take_route(route: Floats, path: Path) -> None:
    for level in range(route.shape[2]):
        for operand in range(4):
            path.route[HELD, operand, level] = route[HELD, operand, level]
            path.route[FIRST, operand, level] = route[FIRST, operand, level]


@lean
def queue_seconds(core: Core, memory: Memory, size_bytes: float, active: int) -> float:
    """A private memory has a copy for each core, and idle cores' copies are no help."""
    return size_bytes / memory.bytes_per_s * (core.cores / active if memory.is_private else 1.0)


@lean
def load_latency(core: Core, memories: Table[Memory], job: Job, reads: Floats, active: int) -> float:
    """How long a step's data takes to arrive, when `active` cores ask for `reads` in one step.

    Cores that share a block all wait for the one that missed it, so a level counts in full once it
    serves half of the step's distinct bytes.
    """
    if job.load_bytes == 0.0:
        return 0.0
    a_panels, b_panels = panels(job, active)
    distinct_bytes = a_panels * job.first_bytes[A] + b_panels * job.block_bytes[B]
    distinct_bytes += active * job.request_bytes[EXTRA]
    latency_s = 0.0
    for level in range(len(memories)):
        further_s = max(memories[level].latency_s - latency_s, 0.0)
        latency_s += further_s * min(2.0 * reads[level] / distinct_bytes, 1.0)
    return (core.startup_s + core.stage_latency_s + latency_s) * job.trips


@lean
def step_pace(job: Job, service_s: float, latency_s: float) -> float:
    """The least time between a core's loads, if the busiest memory takes `service_s` over a wave's step.

    Requests fall on channels and banks at random, so some stand idle while others queue. Mean-value analysis
    of such a network gives a memory the share n / (n + bandwidth x latency) of its bandwidth, with n bytes
    in flight. A buffer that is being multiplied from is not in flight.
    """
    in_flight = max(job.depth - min(job.unit_s / max(service_s, 1e-30), 1.0), 1.0)
    return service_s + latency_s / in_flight


@lean
def takes_stores(memories: Table[Memory], level: int) -> bool:
    """Stores go straight to such a memory. Deeper ones get them later, as caches evict."""
    behind = memories[level].behind
    return behind <= 0 or memories[behind - 1].is_private != 0


@lean
def store_latency(core: Core, memories: Table[Memory], path: Path) -> float:
    """A store is done when the first shared memory on its way has it."""
    latency_s = 0.0
    for level in range(len(memories)):
        if takes_stores(memories, level):
            latency_s = max(
                latency_s, (core.startup_s + memories[level].latency_s) * path.route[HELD, OUT, level]
            )
    return latency_s


@lean
def find_stores(memories: Table[Memory], job: Job, path: Path) -> None:
    """Fills in `path.stored`. The partial sums of a split K stop at a cache that can hold them."""
    for level in range(len(memories)):
        share = path.route[FIRST, OUT, level]
        if job.split > 1:
            evicted = 1.0
            for nearer in range(memories[level].behind):
                cache = memories[nearer]
                if cache.write_back and (cache.domains == 1 or cache.peers):
                    evicted = min(
                        evicted, 1.0 - survival(cache, job.tile_store_bytes * job.tiles / cache.domains)
                    )
            share = path.route[HELD, OUT, level] * evicted
        path.stored[level] = job.tile_store_bytes * share


@lean
def reduce_seconds(core: Core, memories: Table[Memory], task: Task, job: Job, path: Path) -> float:
    """The second pass of a split K, which reads the partial sums back and adds them."""
    if job.split == 1:
        return 0.0
    partial_bytes, out_bytes = job.tile_store_bytes * job.tiles, task.size_bytes[OUT]
    port_s = (partial_bytes / core.port_bytes_per_s + out_bytes / core.store_bytes_per_s) * job.moved[OUT]
    add_s = vector_seconds(core, partial_bytes / ACCUMULATOR_BYTES, 0.0)
    longest_s = max(port_s, add_s, partial_bytes / core.stage_bytes_per_s) / core.cores
    for level in range(len(memories)):
        size_bytes = path.stored[level] * job.tiles + out_bytes * path.route[FIRST, OUT, level]
        longest_s = max(longest_s, size_bytes / memories[level].bytes_per_s)
    return core.split_s + store_latency(core, memories, path) + longest_s
