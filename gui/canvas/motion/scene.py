"""What is happening at one instant of an op, read from its simulated steps. No Qt."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np

from ....core.chip.chip import Chip
from ....core.chip.parts import MatrixUnit
from ....core.results.result import Floats, OpResult
from ...state.slow_motion import END, START, Steps
from ..traffic import Route, routes, two_way, unit_of
from ..wiring import staging_memory

PIECES = 8  # that a tile is drawn as, so that some can hit a cache and some miss
_MOST_LOADS = 16  # drawn in flight at once
_RECENT_PIECES = 16
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly, so any run of pieces has the op's hit rate


class Work(NamedTuple):
    step: int  # from 0
    progress: float


class Piece(NamedTuple):
    source: str  # the memory that serves it
    progress: float


class Buffer(NamedTuple):
    state: Literal["empty", "filling", "full", "in use"] = "empty"
    step: int = 0
    level: float = 0.0


class Array(NamedTuple):
    """How a tile sits on a matrix unit. Each figure is a share."""

    rows: float  # that hold data; the rest is padding
    cols: float
    loading: float  # of a multiply, spent on nothing but loading the stationary operand
    stationary: str  # "weights", "inputs", or "" where sums stay instead


@dataclass(frozen=True)
class Scene:
    pieces: list[Piece]
    buffers: list[Buffer]
    lookups: dict[str, list[bool]]  # for each cache, whether its latest requests hit
    multiply: Work | None
    vector: Work | None
    store: Work | None
    waiting: bool  # the units have work ahead, and no full buffer


class Script:
    """What holds throughout an op."""

    def __init__(self, chip: Chip, steps: Steps) -> None:
        self.steps, op = steps, steps.op
        self.parts = {part.name for part in chip.core + chip.shared}
        self.stage = staging_memory(chip)
        units = {part.name: part for part in chip.core if isinstance(part, MatrixUnit)}
        self.unit = unit_of(op, list(units)) if op.flops and op.tiling else ""
        self.array = _array(op, units[self.unit], chip) if self.unit else None
        self.vector_unit = next((part.name for part in chip.core if part.kind == "vector_unit"), "")
        self.caches = [part.name for part in chip.core + chip.shared if part.kind == "cache"]
        self.streams = _streams(chip, steps)
        self.sources = _sources(chip, op, self.streams)
        self._bounds = list(accumulate(self.sources.values()))[:-1]
        outer = [part.name for part in chip.shared if part.is_memory and op.write_bytes.get(part.name)]
        drains = [name for name in outer if name not in self.caches] or outer
        self.drain = max(drains, key=op.write_bytes.__getitem__, default="")

    def scene(self, time_s: float) -> Scene:
        events = self.steps.events
        pieces, buffers, begun = self._loads(time_s)
        multiply, vector = _work(events.multiply, time_s), _work(events.vector, time_s)
        ready = any(buffer.state in ("full", "in use") for buffer in buffers)
        waiting = not ready and any(buffer.state == "filling" for buffer in buffers)
        store = _work(events.store, time_s)
        return Scene(pieces, buffers, self._lookups(begun), multiply, vector, store, waiting)

    def source_of(self, piece: int) -> str:
        return list(self.sources)[bisect_right(self._bounds, (piece + 0.5) * _GOLDEN % 1)]

    def _loads(self, time_s: float) -> tuple[list[Piece], list[Buffer], int]:
        """The pieces in flight, the buffers, and how many pieces have set out so far."""
        steps, loads, uses = self.steps, self.steps.events.load, self.steps.uses
        asked = int(np.searchsorted(loads[:, START], time_s, "right"))
        first = max(asked - steps.buffers, 0)
        pieces: list[Piece] = []
        buffers, begun = [Buffer()] * steps.buffers, first * PIECES
        for step in range(first, asked):
            start_s, end_s, _, slot = loads[step].tolist()
            use_s, freed_s = uses[step, :2].tolist() if step < len(uses) else (math.inf, math.inf)
            if time_s >= end_s:
                begun += PIECES
                if time_s < freed_s:
                    buffers[int(slot)] = Buffer("in use" if time_s >= use_s else "full", step, 1.0)
                continue
            # A load waits its turn behind the one before, and then its pieces arrive evenly.
            trip_s = min(0.5 * (end_s - start_s), steps.step_s)
            first_s = min(max(start_s + trip_s, float(loads[step - 1, END]) if step else 0.0), end_s)
            ways = [1 - (arrival - time_s) / trip_s for arrival in np.linspace(first_s, end_s, PIECES)]
            begun += sum(way >= 0 for way in ways)
            buffers[int(slot)] = Buffer("filling", step, sum(way >= 1 for way in ways) / PIECES)
            if self.sources and len(pieces) < _MOST_LOADS * PIECES:
                moving = ((at, way) for at, way in enumerate(ways) if 0 <= way < 1)
                pieces += [Piece(self.source_of(step * PIECES + at), way) for at, way in moving]
        return pieces, buffers, begun

    def _lookups(self, begun: int) -> dict[str, list[bool]]:
        order = list(self.sources)
        recent = range(max(begun - _RECENT_PIECES, 0), begun if order else 0)
        depths = [order.index(self.source_of(piece)) for piece in recent]
        return {
            name: [depth == level for depth in depths if depth >= level]
            for level, name in enumerate(order)
            if name in self.caches
        }


def _work(lane: Floats, time_s: float) -> Work | None:
    step = int(np.searchsorted(lane[:, START], time_s, "right")) - 1
    if step < 0 or time_s >= lane[step, END]:
        return None
    return Work(step, float((time_s - lane[step, START]) / (lane[step, END] - lane[step, START])))


def _sources(chip: Chip, op: OpResult, streams: dict[Route, float]) -> dict[str, float]:
    """The share of the op's loads that each memory serves, from the core outward."""
    read = {
        part.name: op.read_bytes.get(part.name, 0.0)
        for part in chip.core + chip.shared
        if part.kind == "cache" or (part.is_memory and part in chip.shared)
    }
    for (name, gatherer), rate in streams.items():
        if gatherer and name in read:  # what a SparseCore reads meanwhile is no tile
            read[name] -= max(rate * op.time_s - op.write_bytes.get(name, 0.0), 0.0)
    read = {name: size for name, size in read.items() if size > 0}
    homes_bytes = sum(size for name, size in read.items() if name not in op.hit_rate)
    shares, left = {}, 1.0
    for name, size in read.items():
        if name in op.hit_rate:
            shares[name] = left * op.hit_rate[name]
        else:
            shares[name], homes_bytes = left * size / homes_bytes, max(homes_bytes - size, 1e-9)
        left -= shares[name]
    return shares


def _streams(chip: Chip, steps: Steps) -> dict[Route, float]:
    """Traffic that has no steps of its own, at its mean rate in this op: gathers and exchanges."""
    timeline = steps.result.timeline
    lengths = np.diff(timeline.edges_s) * (timeline.op == steps.index)
    op = steps.op
    moved = {name: (size + op.write_bytes.get(name, 0.0)) / op.time_s for name, size in op.read_bytes.items()}
    if lengths.any():
        curves = timeline.traffic_bytes_per_s
        moved = {name: float(curve @ lengths / lengths.sum()) for name, curve in curves.items()}
    outward = two_way(chip)
    return {
        route: rate
        for route, rate in routes(chip, steps.result, moved).items()
        if rate and (route[1] or route[0] in outward or not steps.lanes)
    }


def _array(op: OpResult, unit: MatrixUnit, chip: Chip) -> Array | None:
    if op.tiling is None:
        return None
    m, n, k = op.tiling.tile
    down, across, streamed, stationary = {
        "ws": (k, n, m, "weights"),
        "is": (k, m, n, "inputs"),
        "os": (m, n, k, ""),
    }[unit.dataflow]
    rows, cols = _filled(down, unit.rows), _filled(across, unit.cols)
    if not stationary:
        turned = _filled(across, unit.rows), _filled(down, unit.cols)
        rows, cols = max((rows, cols), turned, key=math.prod)
        return Array(rows, cols, 0.0, "")
    # Busy time that neither useful work nor padding explains, up to what loading a row a clock would take.
    busy_s = op.utilization.get(unit.name, 0.0) * op.time_s * unit.cells / max(p.cells for p in chip.core)
    useful = op.flops / op.peak_flops_per_s / busy_s if busy_s else 1.0
    loading = min(max(1 - useful / (rows * cols), 0.0), unit.rows / (unit.rows + streamed))
    return Array(rows, cols, loading, stationary)


def _filled(length: int, side: int) -> float:
    return length / (math.ceil(length / side) * side)
