"""The time and power of any step, interpolated between a few that the engine simulates.

A step's time has a part that depends on its tokens alone, mostly products with weights, and attention, which
grows with the context. A step with prefill also takes at least as long as the host needs to issue it.
Samples lie on fixed ladders and are taken only when needed, so a step's time does not depend on earlier ones.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ...workload.models.layers import Span
from ..traffic import Traffic
from .engine import StepEngine

if TYPE_CHECKING:
    from ...results.result import Result

_PREFILL_RATIO = 4  # between rungs; batches double
_FEW_TOKENS = 100  # what is left of a long prompt counts as at least about so many
_CROWDED = 1.3  # a rung this near the top of its ladder is left out


class Decode(NamedTuple):
    fixed_s: float
    context_s: float  # for each token of a request's context, of all requests together
    beside_prefill_s: float  # the part of `fixed_s` that sharing a step with a prefill does not save
    power_w: float  # above idle


class Prefill(NamedTuple):
    fixed_s: float
    pair_s: float  # for each query and key that attention pairs
    host_s: float
    power_w: float  # above idle, while the chip is busy


Sample = TypeVar("Sample", Decode, Prefill)


def usual_chunk(traffic: Traffic, tokens: int) -> Span:
    """About `tokens` of prefill: some whole prompts, or a piece from the middle of one."""
    cached = traffic.cached(traffic.prompt)
    fresh = traffic.prompt - cached
    if tokens >= fresh:
        return Span(round(tokens / fresh), fresh, traffic.prompt)
    return Span(1, tokens, cached + (fresh + tokens) // 2)


class StepTimes:
    """`growing_share` is the share of a request's KV cache that grows with its length."""

    def __init__(
        self, engine: StepEngine, traffic: Traffic, step_tokens: int, most_batch: int, growing_share: float
    ) -> None:
        self.traffic, self.idle_w = traffic, engine.idle_w
        self._engine, self._step_tokens, self._growing_share = engine, step_tokens, growing_share
        self._sequence_s = engine.software.host.sequence_time.value
        self._issue_s = engine.issue_s
        fresh = traffic.prompt - traffic.cached(traffic.prompt)
        self._batches = _ladder(1, 2, 1, most_batch)
        most_tokens = min(step_tokens // fresh, most_batch) * fresh or step_tokens
        self._tokens = _ladder(
            min(fresh, step_tokens), _PREFILL_RATIO, min(_FEW_TOKENS, max(fresh // 4, 1)), most_tokens
        )
        self._results: dict[int, Result] = {}
        self._decodes: dict[int, Decode] = {}
        self._prefills: dict[int, Prefill] = {}

    def decode(self, batch: int) -> Decode:
        known = self._decodes.get(batch)
        if known is None:
            known = self._decodes[batch] = _at(batch, self._batches, self.decode, self._sample_decode)
        return known

    def prefill(self, tokens: int) -> Prefill:
        known = self._prefills.get(tokens)
        if known is None:
            known = self._prefills[tokens] = _at(tokens, self._tokens, self.prefill, self._sample_prefill)
        return known

    def mixed(
        self, tokens: int, pairs: float, batch: int, context: float, usual_batch: int
    ) -> tuple[float, float]:
        """Seconds and joules of `tokens` of prefill beside `batch` requests with `context` tokens in all."""
        fixed_s, pair_s, host_s, power_w = self.prefill(tokens + batch * (1 + self.traffic.drafts))
        busy_s = fixed_s + pair_s * pairs
        active_j = busy_s * power_w
        if batch:
            _, context_s, beside_s, decode_w = self.decode(usual_batch)
            decode_s = (context_s * context + beside_s * batch) / usual_batch
            busy_s, active_j = busy_s + decode_s, active_j + decode_s * decode_w
        return max(busy_s, self._issue_s) + host_s + batch * self._sequence_s, active_j

    def prompt(self, length: int, done: int, together: int = 1) -> tuple[float, float]:
        """Seconds and joules for the rest of a prompt, if steps hold `together` prompts like it."""
        tokens = length - done
        if tokens > self._step_tokens:  # other prompts fill its last step, if there are any
            steps = tokens / self._step_tokens if together > 1 else math.ceil(tokens / self._step_tokens)
        else:
            steps = 1.0 / max(min(together, self._step_tokens // tokens), 1)
        time_s, active_j = self.mixed(round(tokens / steps), tokens * (done + tokens / 2) / steps, 0, 0.0, 1)
        return steps * time_s, steps * active_j

    def nearest_result(self, batch: int) -> "Result":
        """Of the simulated decode step that is next above `batch`."""
        rung = self._batches[min(bisect_left(self._batches, batch), len(self._batches) - 1)]
        self.decode(rung)
        return self._results[rung]

    def _sample_decode(self, batch: int) -> Decode:
        context, drafts = self.traffic.context, self.traffic.drafts
        result = self._results[batch] = self._engine.run(
            decode=Span(batch, 1 + drafts, context + drafts, True)
        )
        drafting_s = drafts and drafts * self._engine.run_drafter(Span(batch, 1, context, True)).time_s
        attention_s = result.time_by_kind_s.get("attention", 0.0)
        growing_s = attention_s * self._growing_share
        return Decode(
            result.time_s + drafting_s - growing_s,
            growing_s / context,
            attention_s - growing_s + drafting_s,
            float(result.power_w) - self.idle_w,
        )

    def _sample_prefill(self, tokens: int) -> Prefill:
        span = usual_chunk(self.traffic, tokens)
        result = self._engine.run(prefill=span)
        attention_s = result.time_by_kind_s.get("attention", 0.0)
        pairs = span.tokens * (span.kv_len - span.q_len / 2)
        busy_s = sum(result.time_by_kind_s.values())
        power_w = (float(result.power_w) - self.idle_w) * result.time_s / busy_s
        return Prefill(busy_s - attention_s, attention_s / pairs, result.time_s - busy_s, power_w)


def _ladder(through: int, ratio: int, least: int, most: int) -> list[int]:
    """Rungs in a fixed ratio, one of which is `through`, with `most` on top."""
    rungs = {through, most}
    for power in range(1, most.bit_length() + 1):
        if through // ratio**power >= least:
            rungs.add(through // ratio**power)
        if through * ratio**power * _CROWDED <= most:
            rungs.add(through * ratio**power)
    return sorted(rungs)


def _at(
    size: int, rungs: Sequence[int], known: Callable[[int], Sample], sample: Callable[[int], Sample]
) -> Sample:
    """A rung's own sample, or a point on the line between two. Past the top, time goes on rising."""
    above = bisect_left(rungs, size)
    if above < len(rungs) and rungs[above] == size:
        return sample(size)
    if above == 0 or len(rungs) == 1:
        return known(rungs[0])
    if above == len(rungs):
        low, high = rungs[-2:]
        top = known(high)
        slope_s = max(top.fixed_s - known(low).fixed_s, 0.0) / (high - low)
        return top._replace(fixed_s=top.fixed_s + slope_s * (size - high))
    low, high = rungs[above - 1 : above + 1]
    share, lower = (size - low) / (high - low), known(low)
    return type(lower)(*(one + (other - one) * share for one, other in zip(lower, known(high), strict=True)))
