"""A quick estimate of a full batch, without the scheduler, to choose which loads to simulate."""

from typing import NamedTuple

from ..chip.ownership import SECONDS_AN_HOUR, usd_per_hour
from .deployment import Deployment
from .lane.steps import Decode


class Estimate(NamedTuple):
    next_token_s: float
    usd_per_million_tokens: float
    requests_per_s: float  # of all lanes


def estimate(deployment: Deployment, batch: int, prefills: bool = True) -> Estimate:
    """One round of `batch` requests on each lane: their prompts, and all their decoding."""
    return _round(deployment, batch, deployment.times.decode(batch), batch, prefills)


def at_best(deployment: Deployment, batch: int, fewer: int, more: int) -> Estimate:
    """A bound on `estimate` from the steps of a smaller and a larger batch, which simulates no other."""
    low, high = deployment.times.decode(fewer), deployment.times.decode(more)
    host_s = (batch - fewer) * deployment.software.host.sequence_time.value
    context_s = max(low.context_s, batch * min(low.context_s / fewer, high.context_s / more))
    return _round(deployment, batch, low._replace(fixed_s=low.fixed_s + host_s, context_s=context_s), fewer)


def _round(deployment: Deployment, batch: int, step: Decode, sampled: int, prefills: bool = True) -> Estimate:
    traffic, times, scheduler = deployment.traffic, deployment.times, deployment.scheduler
    steps = max((traffic.output - 1) / traffic.tokens_a_step, 1.0)
    decode_s = steps * (step.fixed_s + step.context_s * traffic.context)
    prefill_s = prefill_j = stalled_s = 0.0
    if prefills:
        cached = traffic.cached(traffic.prompt)
        together = 1 if traffic.spread else min(deployment.prompts_a_step, batch)
        prompt_s, prompt_j = times.prompt(traffic.prompt, cached, together)
        prefill_s, prefill_j, stalled_s = batch * prompt_s, batch * prompt_j, (batch - together) * prompt_s
        if scheduler.mixed_steps:  # a step of prefill also decodes, and reads the weights only once
            tokens = min(together * (traffic.prompt - cached), scheduler.step_tokens)
            shared_steps = min((batch - together) * (traffic.prompt - cached) / tokens, steps)
            request_s = (1 + traffic.drafts) * times.prefill(tokens).fixed_s / tokens
            request_s += deployment.software.host.sequence_time.value
            decode_s -= shared_steps * max(step.fixed_s - step.beside_prefill_s - batch * request_s, 0.0)
        elif not traffic.spread:  # users in step wait only for the prompts after their own
            stalled_s /= 2
    round_s, chip = prefill_s + decode_s, times.nearest_result(sampled)
    power_w = times.idle_w + (prefill_j + decode_s * step.power_w) / round_s
    hourly_usd = deployment.split.chips * usd_per_hour(deployment.chip.ownership, chip.cost_usd, power_w)
    requests_per_s = deployment.lanes * batch / round_s
    return Estimate(
        (decode_s + stalled_s) / max(traffic.output - 1, 1),
        hourly_usd / SECONDS_AN_HOUR / (requests_per_s * traffic.output) * 1e6,
        requests_per_s,
    )
