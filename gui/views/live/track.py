"""A result's timeline laid out on the plots' time axis. No Qt."""

from typing import Literal

import numpy as np

from ....core.results.result import Floats, Result
from ...state.playhead import Moment

# layer: the repeated block that takes most of the run, once. once: every block, once. whole: as it ran.
Span = Literal["layer", "once", "whole"]


class Track:
    """Blocks of the timeline end to end, each shown `laps` times. Costs nothing per repeat."""

    def __init__(self, result: Result, span: Span) -> None:
        self.result = result
        self.timeline = timeline = result.timeline
        self._edges = timeline.edges_s
        first = np.flatnonzero(np.diff(timeline.block, prepend=-1))
        last = np.append(first[1:], len(timeline.block))
        period = self._edges[last] - self._edges[first]
        repeat = timeline.repeat[first]
        kept = period > 0
        if span == "layer":
            repeated_s = period * repeat * (repeat > 1)
            if repeated_s.max() > 0.5 * result.time_s:
                kept = np.arange(len(first)) == repeated_s.argmax()
            else:
                span = "once"
        self.span = span
        self._first, self._last, self._period = first[kept], last[kept], period[kept]
        self._laps = repeat[kept] if span == "whole" else np.ones_like(self._first)
        self._starts = np.concatenate([[0.0], np.cumsum(self._period * self._laps)])
        self.length_s = float(self._starts[-1])

    def moment(self, time_s: float) -> Moment:
        block, lap, at_s = (item[0] for item in self._locate(np.array([time_s])))
        segment = int(np.searchsorted(self._edges, at_s, side="right")) - 1
        segment = int(min(max(segment, self._first[block]), self._last[block] - 1))
        return Moment(segment, int(self.timeline.op[segment]), int(lap) if self.span == "whole" else None)

    def edges(self, start_s: float, end_s: float, most: int) -> Floats:
        """At most `most` steps over a stretch: the segments, with each sliver joined to the next."""
        start_s, end_s = max(start_s, 0.0), min(end_s, self.length_s)
        if end_s <= start_s:
            return np.array([self.length_s])
        exact = self._marks(np.arange(len(self._edges) - 1), start_s, end_s, 8 * most)
        if exact is None:
            return np.linspace(start_s, end_s, most + 1)
        edges, narrowest = [start_s], (end_s - start_s) / most
        for edge in exact[0].tolist():
            if edges[-1] + narrowest <= edge <= end_s - narrowest:
                edges.append(edge)
        return np.array([*edges, end_s])

    def means(self, curves: list[Floats], edges: Floats) -> list[Floats]:
        """Each step curve's mean between neighbouring `edges`."""
        if not curves:
            return []
        block, lap, at_s = self._locate(edges)
        values = np.array(curves)
        area = np.zeros((len(curves), len(self._edges)))
        np.cumsum(values * np.diff(self._edges), axis=1, out=area[:, 1:])
        per_lap = area[:, self._last] - area[:, self._first]
        before = np.cumsum(per_lap * self._laps, axis=1) - per_lap * self._laps
        segment = np.minimum(np.searchsorted(self._edges, at_s, "right") - 1, values.shape[1] - 1)
        within = area[:, segment] + values[:, segment] * (at_s - self._edges[segment])
        total = before[:, block] + lap * per_lap[:, block] + within - area[:, self._first[block]]
        return list(np.maximum(np.diff(total) / np.diff(edges), 0.0))

    def labels(self, start_s: float, end_s: float, most: int) -> list[tuple[float, float, str]]:
        """(start_s, end_s, name) of the ops in a stretch, or of its blocks if the ops are too many."""
        ops = self.result.ops
        marks = self._marks(np.flatnonzero(np.diff(self.timeline.op, prepend=-1)), start_s, end_s, most)
        if marks is not None:
            times, segments = marks
            ends = np.append(times[1:], min(end_s, self.length_s))
            names = [ops[index].name for index in self.timeline.op[segments]]
            return list(zip(times.tolist(), ends.tolist(), names, strict=False))
        labels = []
        for block in np.flatnonzero(np.diff(self._starts) > (end_s - start_s) / most):
            op = ops[self.timeline.op[self._first[block]]]
            name = op.block + (f" ×{op.repeat}" if op.repeat > 1 else "")
            labels.append((float(self._starts[block]), float(self._starts[block + 1]), name))
        return labels

    def _locate(self, times: Floats) -> tuple[np.ndarray, np.ndarray, Floats]:
        """For each time: its block, the lap of that block, and the time on the timeline."""
        block = np.clip(np.searchsorted(self._starts, times, side="right") - 1, 0, len(self._first) - 1)
        since = times - self._starts[block]
        lap = np.clip(since // self._period[block], 0, self._laps[block] - 1)
        return block, lap, self._edges[self._first[block]] + since - lap * self._period[block]

    def _marks(
        self, segments: np.ndarray, start_s: float, end_s: float, most: int
    ) -> tuple[Floats, np.ndarray] | None:
        """When each of `segments` starts, from the last before a stretch to its end; None if too many."""
        blocks, laps, _ = self._locate(np.array([start_s, end_s]))
        if blocks[1] - blocks[0] > most:
            return None
        times, which = [], []
        for block in range(blocks[0], blocks[1] + 1):
            low = laps[0] if block == blocks[0] else 0
            high = laps[1] if block == blocks[1] else self._laps[block] - 1
            own = segments[(segments >= self._first[block]) & (segments < self._last[block])]
            if (high - low - 1) * len(own) > most:
                return None
            shifts = self._starts[block] + np.arange(low, high + 1) * self._period[block]
            times.append((shifts[:, None] + self._edges[own] - self._edges[self._first[block]]).ravel())
            which.append(np.tile(own, len(shifts)))
        starts = np.concatenate(times)
        shown = slice(max(np.searchsorted(starts, start_s, "right") - 1, 0), np.searchsorted(starts, end_s))
        return (starts[shown], np.concatenate(which)[shown]) if len(starts[shown]) <= most else None
