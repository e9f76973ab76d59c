"""One scheduler's continuous batching: requests join and leave between steps.

Steps that hold a prefill are taken one by one. Between them the batch only grows longer, so a whole run of
decode steps is summed at once.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import NamedTuple

from ...workload.scheduler import Scheduler
from .steps import StepTimes


@dataclass(slots=True)
class Request:
    number: int
    prompt: int
    output: int
    done: int  # tokens of the prompt whose keys and values are there
    steps: int  # of decoding, after the first token
    cache_bytes: int  # the pages of its final length, which it takes when it is admitted
    admitted: bool = False
    sent_s: float = 0.0
    first_token_s: float = 0.0
    finished_s: float = 0.0


class Room(NamedTuple):
    """What one scheduler can hold."""

    cache_bytes: int
    batch: int


# Takes a request that was just sent, and gives the time at which the scheduler gets it.
Intake = Callable[[Request], float]


class Batcher:
    """Requests are admitted in their order, as far as there is room. Decoding has first call on a step."""

    def __init__(
        self, times: StepTimes, scheduler: Scheduler, room: Room, intake: Intake, usual_batch: int
    ) -> None:
        self._times, self._scheduler, self._intake = times, scheduler, intake
        self._rows, self._growth = 1 + times.traffic.drafts, times.traffic.tokens_a_step
        self._usual_batch = usual_batch
        self._free_bytes, self._free_places = room
        self._coming: list[tuple[float, int, Request]] = []  # by time of arrival
        self._waiting: deque[Request] = deque()
        self._running: list[tuple[int, int, Request]] = []  # by last step
        self._least_batch = 1
        self._step = 0
        self._context = 0.0  # tokens of all running requests
        self._planned_s = 0.0  # the next step holds only requests that had arrived by then
        self._decoded_s = 0.0  # when the running requests last got a token
        self.now_s = 0.0
        self.active_j = 0.0  # of one chip, above idle
        self.longest_gap_s = 0.0
        self.largest_batch = 0
        self.ran_out_of_room = False

    def send(self, request: Request, time_s: float) -> None:
        request.sent_s = time_s
        heappush(self._coming, (self._intake(request), request.number, request))

    def wind_down(self) -> None:
        """No more requests come. The last ones count little, so smaller batches are not sampled for them."""
        self._least_batch = len(self._running) + 1

    def finished(self) -> Iterator[Request]:
        """Runs, and yields each request as it ends. More may be sent meanwhile."""
        coming, waiting, running = self._coming, self._waiting, self._running
        while coming or waiting or running:
            while coming and coming[0][0] <= self._planned_s:
                waiting.append(heappop(coming)[2])
            if waiting and self._has_room(waiting[0]):
                self._prefill()
            elif running:
                self._decode(until_s=coming[0][0] if coming and not waiting else math.inf)
            else:
                self._planned_s = self.now_s = max(self.now_s, coming[0][0])
            while running and running[0][0] <= self._step:
                request = heappop(running)[2]
                request.finished_s = self.now_s
                self._context -= request.prompt + request.steps * self._growth
                self._free_bytes += request.cache_bytes
                self._free_places += 1
                yield request

    def _has_room(self, request: Request) -> bool:
        if request.admitted:
            return True
        if self._free_places and request.cache_bytes <= self._free_bytes:
            return True
        self.ran_out_of_room = True
        return False

    def _prefill(self) -> None:
        """One step with as much of the waiting prompts as fits."""
        waiting, running = self._waiting, self._running
        batch = len(running) if self._scheduler.mixed_steps else 0
        budget = self._scheduler.step_tokens - batch * self._rows
        enough = min(budget, self._scheduler.enough_tokens)
        tokens, pairs, ready = 0, 0.0, []
        while waiting and tokens < enough and self._has_room(request := waiting[0]):
            if not request.admitted:
                request.admitted = True
                self._free_bytes -= request.cache_bytes
                self._free_places -= 1
            chunk = min(request.prompt - request.done, budget - tokens)
            tokens += chunk
            pairs += chunk * (request.done + chunk / 2)
            request.done += chunk
            if request.done == request.prompt:
                ready.append(waiting.popleft())
        if tokens:  # none, if another pool has done the prefill
            time_s, active_j = self._times.mixed(tokens, pairs, batch, self._context, self._usual_batch)
            self._advance(1 if batch else 0, time_s, time_s, active_j)
        if not running:
            self._decoded_s = self.now_s
        for request in ready:
            request.first_token_s = request.first_token_s or self.now_s
            self._context += request.prompt
            heappush(running, (self._step + request.steps, request.number, request))
        self.largest_batch = max(self.largest_batch, len(running))

    def _decode(self, until_s: float) -> None:
        """Steps until a request ends, or one that arrives at `until_s` can join."""
        batch = len(self._running)
        sampled = max(batch, self._least_batch)
        fixed_s, context_s, _, power_w = self._times.decode(sampled)
        token_s = context_s / sampled
        first_s = fixed_s + token_s * self._context
        rise_s = token_s * batch * self._growth  # from one step to the next
        steps = self._running[0][0] - self._step
        if until_s < math.inf:
            wait_s, slope_s = max(until_s - self.now_s, 0.0), first_s - rise_s / 2
            # The root of steps * slope + steps² * rise / 2 = wait, in the form that allows no rise.
            needed = 2 * wait_s / (slope_s + math.sqrt(slope_s**2 + 2 * rise_s * wait_s))
            steps = min(steps, max(math.ceil(needed) + self._scheduler.steps_ahead, 1))
        last_s = first_s + rise_s * (steps - 1)
        time_s = steps * (first_s + last_s) / 2
        self._advance(steps, time_s, last_s, time_s * power_w)

    def _advance(self, decode_steps: int, time_s: float, last_step_s: float, active_j: float) -> None:
        stalled_s = self.now_s - self._decoded_s
        self.now_s += time_s
        self.active_j += active_j
        self._planned_s = self.now_s - last_step_s * self._scheduler.steps_ahead
        if decode_steps:
            self._step += decode_steps
            self._context += decode_steps * len(self._running) * self._growth
            self._decoded_s = self.now_s
            self.longest_gap_s = max(self.longest_gap_s, stalled_s + last_step_s)
