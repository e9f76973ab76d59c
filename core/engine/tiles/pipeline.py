"""The tile pipeline of a core: load, multiply, vector work, store.

Each step waits for a free buffer, its data and its unit. Cores take turns at the shared memories, in the
order of their numbers. When only two cores are followed, the second stands for the last.
"""

from typing import Annotated

from ...chip.hardware import MOST_MEMORIES
from ...compiler.tiling.records import Job
from ...compiler.tiling.space import MOST_RESIDENT
from ...jit import lean
from ...records import Floats, Table

LOAD, MULTIPLY, VECTOR_WORK, STORE = range(4)
MOST_DEPTH = 64 * MOST_RESIDENT  # the most buffers that can be forced, for each resident tile


class CoreState:
    """When each of a core's resources is next free."""

    port_s: float
    unit_s: float
    vector_s: float
    ready_s: float  # the next products need wait no longer for vector work
    store_s: float
    buffers_s: Annotated[Floats, MOST_DEPTH]
    accumulators_s: Annotated[Floats, MOST_RESIDENT]


class Wave:
    """What the cores of the current wave have in common. Arrays are by memory."""

    levels: int
    followed: int
    unseen: int  # cores queued ahead of the last followed one
    tile: int  # the first core's
    buffer: int
    accumulator: int
    port_s: float
    pace_s: float  # between a core's loads
    latency_s: float
    epilogue_s: float  # when the first core began its latest
    vector_wait_s: float  # of the last core's matrix unit, so far
    events: int  # recorded so far
    counted: bool  # whether the last cache's misses were
    free_s: Annotated[Floats, MOST_MEMORIES]  # when each queue is next empty
    turn_s: Annotated[Floats, MOST_MEMORIES]  # one core's, in a step
    opening_s: Annotated[Floats, MOST_MEMORIES]  # and between two attention blocks


class Mark:
    """The state at the start of a round, from which its pace is measured."""

    unit_s: float
    store_s: float
    vector_wait_s: float
    free_s: Annotated[Floats, MOST_MEMORIES]


class Event:
    kind: int
    start_s: float
    end_s: float
    tile: int
    buffer: int


@lean
def note(wave: Wave, events: Table[Event], kind: int, span_s: tuple[float, float], buffer: int) -> None:
    if wave.events < len(events) and span_s[1] > span_s[0]:
        event = events[wave.events]
        event.kind, event.tile, event.buffer = kind, wave.tile, buffer
        event.start_s, event.end_s = span_s
        wave.events += 1


@lean
def shift(job: Job, wave: Wave, cores: Table[CoreState], scale: float, added_s: float) -> None:
    """Moves every time on; with a `scale` of 0, sets it."""
    for number in range(wave.followed):
        core = cores[number]
        core.port_s, core.unit_s = core.port_s * scale + added_s, core.unit_s * scale + added_s
        core.vector_s, core.ready_s = core.vector_s * scale + added_s, core.ready_s * scale + added_s
        core.store_s = core.store_s * scale + added_s
        for buffer in range(job.depth):
            core.buffers_s[buffer] = core.buffers_s[buffer] * scale + added_s
        for index in range(job.accumulator_sets):
            core.accumulators_s[index] = core.accumulators_s[index] * scale + added_s
    for level in range(wave.levels):
        wave.free_s[level] = wave.free_s[level] * scale + added_s


@lean
def _queue(wave: Wave, turn_s: Floats, number: int, asked_s: float) -> float:
    """When the request that a core makes at `asked_s` has passed all the memories."""
    served_s, turns = asked_s, 1 + wave.unseen if number else 1
    for level in range(wave.levels):
        if turn_s[level] > 0.0:
            wave.free_s[level] = max(wave.free_s[level] + turns * turn_s[level], asked_s + turn_s[level])
            served_s = max(served_s, wave.free_s[level])
    return served_s


@lean
def start_block(job: Job, wave: Wave, cores: Table[CoreState]) -> None:
    """A block starts when the one before has left, and loads its queries before its first keys."""
    for number in range(wave.followed):
        core = cores[number]
        core.port_s = _queue(wave, wave.opening_s, number, max(core.store_s, core.port_s) + job.tile_setup_s)


@lean
def step(job: Job, wave: Wave, cores: Table[CoreState], is_first: bool, events: Table[Event]) -> None:
    """One step of each core. A tile's first also needs a free set of accumulators."""
    waited_s = 0.0
    for number in range(wave.followed):
        core = cores[number]
        asked_s = max(core.buffers_s[wave.buffer], core.port_s)
        core.port_s = asked_s + max(wave.port_s, wave.pace_s)
        arrived_s = max(_queue(wave, wave.turn_s, number, asked_s), asked_s + wave.port_s) + wave.latency_s
        could_s = max(arrived_s, core.unit_s)
        start_s = max(could_s, core.ready_s)
        waited_s = start_s - could_s
        if is_first and core.accumulators_s[wave.accumulator] > start_s:
            if job.tile_vector_s >= job.tile_store_s:
                waited_s += core.accumulators_s[wave.accumulator] - start_s
            start_s = core.accumulators_s[wave.accumulator]
        if is_first and not job.is_block:
            start_s = max(start_s, core.unit_s + job.tile_setup_s)
        core.unit_s = core.buffers_s[wave.buffer] = start_s + job.unit_s
        if job.vector_s > 0.0:
            core.vector_s = max(core.unit_s, core.vector_s) + job.vector_s
            core.ready_s = core.vector_s - job.overlap_s
        if number == 0 and len(events):
            note(wave, events, LOAD, (asked_s, arrived_s), wave.buffer)
            note(wave, events, MULTIPLY, (core.unit_s - job.matrix_s, core.unit_s), wave.buffer)
            note(wave, events, VECTOR_WORK, (core.vector_s - job.vector_s, core.vector_s), wave.buffer)
    wave.vector_wait_s += waited_s
    wave.buffer = wave.buffer + 1 if wave.buffer + 1 < job.depth else 0


@lean
def finish_tile(job: Job, wave: Wave, cores: Table[CoreState], events: Table[Event]) -> None:
    """The epilogue: results pass through the vector unit and leave by the port as they come."""
    for number in range(wave.followed):
        core = cores[number]
        began_s = max(core.unit_s + job.fill_s, core.vector_s)
        core.vector_s = began_s + job.tile_vector_s
        leaving_s = max(began_s, core.store_s)
        core.store_s = core.accumulators_s[wave.accumulator] = max(
            leaving_s + job.tile_store_s, core.vector_s
        )
        if number == 0:
            wave.epilogue_s = began_s
            note(wave, events, VECTOR_WORK, (began_s, core.vector_s), wave.accumulator)
            if job.tile_store_s > 0.0:
                note(wave, events, STORE, (leaving_s, core.store_s), wave.accumulator)
    wave.accumulator = wave.accumulator + 1 if wave.accumulator + 1 < job.accumulator_sets else 0


@lean
def set_mark(wave: Wave, last: CoreState, mark: Mark) -> None:
    mark.unit_s, mark.store_s, mark.vector_wait_s = last.unit_s, last.store_s, wave.vector_wait_s
    for level in range(wave.levels):
        mark.free_s[level] = wave.free_s[level]


@lean
def repeat_since(job: Job, wave: Wave, cores: Table[CoreState], mark: Mark, times: float) -> None:
    """Extrapolates a steady pipeline: everything moves on at the pace of its slowest resource."""
    last = cores[wave.followed - 1]
    pace_s = max(last.unit_s - mark.unit_s, last.store_s - mark.store_s)
    for level in range(wave.levels):
        pace_s = max(pace_s, wave.free_s[level] - mark.free_s[level])
    shift(job, wave, cores, 1.0, pace_s * times)
    wave.vector_wait_s += (wave.vector_wait_s - mark.vector_wait_s) * times
