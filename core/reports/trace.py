"""A run as Trace Event JSON, which Perfetto opens."""

import itertools
from collections.abc import Iterator
from typing import Any

from ..results.result import pipeline_of
from ..studies.comparison.compare import Run
from ..studies.diagnosis.explain import explain
from .sections import tile_text, title

Event = dict[str, Any]
RUN, CORE = 1, 2  # the format's processes, which Perfetto shows as groups of tracks
BLOCKS, OPS = 1, 2
MOST_STEPPED_OPS = 50
MOST_STEPS = 400  # of each activity in an op
_ACTIVITIES = ("load", "multiply", "vector", "store")
_LANES = 1000  # track numbers set aside for each activity


def trace_data(run: Run) -> dict[str, Any]:
    """Like the timeline, it shows a repeated block once."""
    names = [
        _name("process_name", RUN, 0, title(run)),
        _name("process_name", CORE, 0, "First core, first steps of each op"),
        _name("thread_name", RUN, BLOCKS, "Blocks"),
        _name("thread_name", RUN, OPS, "Ops"),
    ]
    return {"displayTimeUnit": "ns", "traceEvents": [*names, *_ops(run), *_counters(run), *_steps(run)]}


def _name(what: str, process: int, track: int, name: str) -> Event:
    return {"ph": "M", "name": what, "pid": process, "tid": track, "args": {"name": name}}


def _ns(time_s: float) -> int:
    """Perfetto keeps whole nanoseconds, and slices that overlap by rounding would nest or be dropped."""
    return round(time_s * 1e9)


def _slice(name: str, process: int, track: int, start_ns: int, end_ns: int, **args: object) -> Event:
    times_us = {"ts": start_ns / 1e3, "dur": (end_ns - start_ns) / 1e3}
    return {"ph": "X", "name": name, "pid": process, "tid": track, **times_us, "args": args}


def _ops(run: Run) -> Iterator[Event]:
    for (block, repeat), group in itertools.groupby(run.result.ops, lambda op: (op.block, op.repeat)):
        ops = list(group)
        label = block if repeat == 1 else f"{block} (1 of {repeat})"
        yield _slice(label, RUN, BLOCKS, _ns(ops[0].start_s), _ns(ops[-1].start_s + ops[-1].time_s))
        for op in ops:
            yield _slice(
                op.name, RUN, OPS, _ns(op.start_s), _ns(op.start_s + op.time_s),
                why=explain(run.chip, op).sentence, repeat=repeat, flops=op.flops, energy_j=op.energy_j,
                tile=tile_text(op), fused=", ".join(op.fused),
            )  # fmt: skip


def _counters(run: Run) -> Iterator[Event]:
    timeline = run.result.timeline
    curves = [("Busy %", part, share * 100) for part, share in timeline.utilization.items()]
    curves += [("Traffic GB/s", part, rate / 1e9) for part, rate in timeline.traffic_bytes_per_s.items()]
    curves += [("Power W", "idle" if part == "other" else part, w) for part, w in timeline.power_w.items()]
    edges_ns = [_ns(edge_s) for edge_s in timeline.edges_s.tolist()]
    for name, part, curve in curves:
        last = None if curve.any() else 0.0
        for edge_ns, value in zip(edges_ns, [*curve.round(3).tolist(), 0.0], strict=True):
            if value != last:
                yield {"ph": "C", "name": name, "pid": RUN, "ts": edge_ns / 1e3, "args": {part: value}}
            last = value


def _steps(run: Run) -> Iterator[Event]:
    ops = run.result.ops
    longest = sorted(range(len(ops)), key=lambda at: -ops[at].time_s * ops[at].repeat)[:MOST_STEPPED_OPS]
    # Slices on one track must not overlap, so an activity gets as many lanes as it has under way at once.
    lane_ends_ns: dict[str, list[int]] = {activity: [] for activity in _ACTIVITIES}
    for index in sorted(longest):
        op, pipeline = ops[index], pipeline_of(run.result, index)
        for number, (activity, ends_ns) in enumerate(lane_ends_ns.items(), start=1):
            for start_s, end_s, tile, buffer in sorted(getattr(pipeline, activity).tolist())[:MOST_STEPS]:
                start_ns, end_ns = _ns(op.start_s + start_s), _ns(op.start_s + min(end_s, op.time_s))
                if end_ns <= start_ns:
                    continue
                lane = next((at for at, free_ns in enumerate(ends_ns) if free_ns <= start_ns), len(ends_ns))
                track = number * _LANES + lane
                if lane == len(ends_ns):
                    yield _name("thread_name", CORE, track, activity.capitalize())
                ends_ns[lane : lane + 1] = [end_ns]
                about = {"op": op.name, "tile": int(tile), "buffer": int(buffer)}
                yield _slice(activity, CORE, track, start_ns, end_ns, **about)
