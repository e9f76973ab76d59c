"""The tile pipeline of a core: load, multiply, vector work, store.

Each step waits for a free buffer, its data and its unit. Cores take turns at the shared memories, in
the order of their numbers. `cores` has a row of times for each core that is followed; when only two
are, the second stands for the last core, with `unseen` others queued ahead of it.
"""

from ..compiler.records import Record, Table
from ..jit import lean

# Columns of a core's row: when each resource is next free, then the buffers, then the accumulators.
PORT, UNIT, VECTOR, READY, STORE, BUFFERS = range(6)
LOAD_EVENT, MULTIPLY_EVENT, VECTOR_EVENT, STORE_EVENT = range(4)


@lean
def note(events: Table, kind: int, start_s: float, end_s: float, buffer: int) -> None:
    """Row 0 of `events` holds the count and the current tile; the others kind, start, end, tile, buffer."""
    row = int(events[0, 0]) + 1
    if row < len(events) and end_s > start_s:
        events[0, 0] = row
        events[row, 0], events[row, 1], events[row, 2] = kind, start_s, end_s
        events[row, 3], events[row, 4] = events[0, 1], buffer


@lean
def _queue(queues: Table, service_s: Table, turns: int, asked: float) -> float:
    """When a request that is made at `asked`, behind `turns - 1` like it, has passed all the memories."""
    served = asked
    for level in range(len(queues)):
        if service_s[level] > 0.0:
            queues[level] = max(queues[level] + turns * service_s[level], asked + service_s[level])
            served = max(served, queues[level])
    return served


@lean
def start_block(
    job: Record, cores: Table, followed: int, unseen: int, queues: Table, service_s: Table
) -> None:
    """A block starts when the one before has left, and loads its queries before its first keys."""
    for core in range(followed):
        asked = max(cores[core, STORE], cores[core, PORT]) + job.tile_setup_s
        cores[core, PORT] = _queue(queues, service_s, 1 + unseen if core else 1, asked)


@lean
def step(
    job: Record,
    cores: Table,
    followed: int,
    unseen: int,
    queues: Table,
    service_s: Table,
    port_s: float,
    pace_s: float,
    latency_s: float,
    buffer: int,
    accumulator: int,
    events: Table,
) -> float:
    """One step of each core. `accumulator` is the set that a tile's first step needs, and otherwise -1.

    Returns how long the last core's matrix unit waited for vector work.
    """
    waited_s = 0.0
    for core in range(followed):
        asked = max(cores[core, BUFFERS + buffer], cores[core, PORT])
        cores[core, PORT] = asked + max(port_s, pace_s)
        arrived = max(_queue(queues, service_s, 1 + unseen if core else 1, asked), asked + port_s) + latency_s
        could = max(arrived, cores[core, UNIT])
        start = max(could, cores[core, READY])
        waited_s = start - could
        if accumulator >= 0:
            drained = max(start, cores[core, BUFFERS + job.depth + accumulator])
            if job.tile_vector_s >= job.tile_store_s:
                waited_s += drained - start
            start = drained
        done = cores[core, UNIT] = cores[core, BUFFERS + buffer] = start + job.unit_s
        vector_start = max(done, cores[core, VECTOR])
        if job.vector_s > 0.0:
            cores[core, VECTOR] = vector_start + job.vector_s
            cores[core, READY] = cores[core, VECTOR] - job.overlap_s
        if core == 0 and len(events) > 1:
            note(events, LOAD_EVENT, asked, arrived, buffer)
            note(events, MULTIPLY_EVENT, done - job.matrix_s, done, buffer)
            note(events, VECTOR_EVENT, vector_start, vector_start + job.vector_s, buffer)
    return waited_s


@lean
def finish_tile(job: Record, cores: Table, followed: int, accumulator: int, events: Table) -> float:
    """The epilogue: results pass through the vector unit and leave by the port as they come.

    Returns when the first core began it.
    """
    began = 0.0
    for core in range(followed - 1, -1, -1):
        began = max(cores[core, UNIT] + job.fill_s, cores[core, VECTOR])
        cores[core, VECTOR] = began + job.tile_vector_s
        leaving = max(began, cores[core, STORE])
        cores[core, STORE] = max(leaving + job.tile_store_s, cores[core, VECTOR])
        cores[core, BUFFERS + job.depth + accumulator] = cores[core, STORE]
        if core == 0 and len(events) > 1:
            note(events, VECTOR_EVENT, began, cores[core, VECTOR], accumulator)
            if job.tile_store_s > 0.0:
                note(events, STORE_EVENT, leaving, cores[core, STORE], accumulator)
    return began


@lean
def mark(cores: Table, core: int, queues: Table, marks: Table) -> None:
    marks[0], marks[1] = cores[core, UNIT], cores[core, STORE]
    for level in range(len(queues)):
        marks[2 + level] = queues[level]


@lean
def repeat_since_mark(cores: Table, core: int, queues: Table, marks: Table, times: float) -> None:
    """Extrapolates a steady pipeline: everything moves on at the pace of its slowest resource."""
    pace_s = max(cores[core, UNIT] - marks[0], cores[core, STORE] - marks[1])
    for level in range(len(queues)):
        pace_s = max(pace_s, queues[level] - marks[2 + level])
    for row in range(len(cores)):
        for column in range(cores.shape[1]):
            cores[row, column] += pace_s * times
    for level in range(len(queues)):
        queues[level] += pace_s * times
