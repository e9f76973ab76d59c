"""The playhead inside one op, which the canvas and the Pipeline view share."""

import time
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from ...core.results.result import Floats, OpResult, Pipeline, Result, pipeline_of
from .worker import Worker

START, END, TILE, BUFFER = range(4)  # the columns of a `Pipeline`'s arrays
_SECONDS_A_STEP = 2.0  # on the screen, at the normal speed
_STEPS_WITHOUT_TILES = 8  # how long an op with no steps is played for
_FRAME_MS = 33


@dataclass(frozen=True, eq=False)
class Steps:
    """What the first core does in one op."""

    result: Result
    index: int
    events: Pipeline

    @property
    def op(self) -> OpResult:
        return self.result.ops[self.index]

    @cached_property
    def lanes(self) -> list[Floats]:
        events = self.events
        return [lane for lane in (events.load, events.multiply, events.vector, events.store) if len(lane)]

    @cached_property
    def span_s(self) -> tuple[float, float]:
        if not self.lanes:
            return 0.0, self.op.time_s
        return min(float(lane[0, START]) for lane in self.lanes), max(
            float(lane[:, END].max()) for lane in self.lanes
        )

    @cached_property
    def step_s(self) -> float:
        start_s, end_s = self.span_s
        steps = max(len(self.events.load), len(self.events.multiply), 1)
        return (end_s - start_s) / (max(steps, 3) if self.lanes else _STEPS_WITHOUT_TILES)

    @cached_property
    def buffers(self) -> int:
        """In the core: those of every tile that it holds at once."""
        tiling, used = self.op.tiling, int(self.events.load[:, BUFFER].max(initial=0)) + 1
        return max(used, tiling.buffers * tiling.resident) if tiling and self.op.flops else used

    @cached_property
    def uses(self) -> Floats:
        """For each load, the event that reads its buffer and so frees it."""
        events = self.events
        uses = events.multiply if len(events.multiply) else events.vector
        return (
            uses[: len(events.load)]
            if len(uses) >= len(events.load) - 1
            else events.load[:, [END, END, TILE, BUFFER]]
        )


def main_op(result: Result) -> int:
    """The product that takes longest, or else the op that does."""
    ops = result.ops
    return max(range(len(ops)), key=lambda at: (ops[at].flops > 0, ops[at].time_s * ops[at].repeat))


class SlowMotion(QObject):
    """`time_s` is None until slow motion starts. `steps` are worked out only while someone wants them."""

    loaded = Signal()  # `steps`
    moved = Signal()  # `time_s`, `playing` or `speed`
    started = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.steps: Steps | None = None
        self.time_s: float | None = None
        self.speed = 1.0
        self.worker = Worker(self)
        self._aim: tuple[Result, int | None] | None = None
        self._asked = False
        self._timer = QTimer(self, interval=_FRAME_MS)
        self._timer.timeout.connect(self._advance)
        self._ticked_at = 0.0

    @property
    def active(self) -> bool:
        return self.time_s is not None

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    @property
    def slowdown(self) -> float:
        """How many times slower than the chip it plays."""
        return _SECONDS_A_STEP / self.speed / self.steps.step_s if self.steps and self.steps.step_s else 1.0

    def aim(self, result: Result | None, op_index: int | None) -> None:
        """Follows an op of `result`, by default its main one."""
        if result is None or not result.ops:
            self.worker.cancel()
            self._aim = self.steps = None
            self.stop()
            self.loaded.emit()
        elif self._aim is None or result is not self._aim[0] or op_index != self._aim[1]:
            self._aim, self._asked = (result, op_index), False
            if self.active:
                self.load()

    def load(self) -> None:
        """`loaded` follows, unless `steps` are up to date."""
        if self._aim is not None and not self._asked:
            self._asked = True
            self.worker.submit(partial(_steps, *self._aim), self._take, _raise)

    def show(self, on: bool) -> None:
        self.play() if on else self.stop()

    def play(self) -> None:
        if self._aim is not None:
            self._ticked_at = time.monotonic()
            self._timer.start()
            self._move(self.time_s or 0.0)

    def toggle(self) -> None:
        self.seek(self.time_s or 0.0) if self.playing else self.play()

    def seek(self, time_s: float) -> None:
        self._timer.stop()
        self._move(time_s)

    def step(self) -> None:
        """To just after the next event begins."""
        if (steps := self.steps) is not None:
            now_s, nudge_s = self.time_s or 0.0, 0.02 * steps.step_s
            starts = np.concatenate([[], *(lane[:, START] for lane in steps.lanes)]) + nudge_s
            later = starts[starts > now_s + nudge_s / 2]
            self.seek(float(later.min()) if len(later) else (now_s + steps.step_s) * (not steps.lanes))

    def set_speed(self, speed: float) -> None:
        self.speed = speed
        self.moved.emit()

    def stop(self) -> None:
        self._timer.stop()
        if self.active:
            self.time_s = None
            self.moved.emit()

    def _move(self, time_s: float) -> None:
        was_active, (start_s, end_s) = self.active, self.steps.span_s if self.steps else (0.0, 0.0)
        self.time_s = min(max(time_s, start_s), end_s)
        self.load()
        if not was_active:
            self.started.emit()
        self.moved.emit()

    def _take(self, steps: Steps) -> None:
        before, self.steps = self.steps, steps
        self.loaded.emit()
        if self.time_s is not None:
            self._move(self.time_s if before and before.op.name == steps.op.name else 0.0)

    def _advance(self) -> None:
        before, self._ticked_at = self._ticked_at, time.monotonic()
        if self.steps is not None and self.time_s is not None:
            time_s = self.time_s + min(self._ticked_at - before, 0.2) / self.slowdown
            self._move(time_s if time_s < self.steps.span_s[1] else 0.0)


def _steps(result: Result, op_index: int | None) -> Steps:
    index = main_op(result) if op_index is None else op_index
    return Steps(result, index, pipeline_of(result, index))


def _raise(error: Exception) -> None:
    raise error
