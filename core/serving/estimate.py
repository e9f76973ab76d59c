"""A quick estimate of a full batch, without the scheduler, to choose which loads to simulate."""

from typing import NamedTuple

from ..chip.ownership import SECONDS_AN_HOUR, usd_per_hour
from .deployment import Deployment


class Estimate(NamedTuple):
    next_token_s: float
    usd_per_million_tokens: float
    requests_per_s: float  # of all lanes


def estimate(deployment: Deployment, batch: int, prefills: bool = True) -> Estimate:
    """One round of `batch` requests on each lane: their prompts in full steps, and all their decoding."""
    traffic, times, scheduler = deployment.traffic, deployment.times, deployment.scheduler
    step = times.decode(batch)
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
            rows_s = (
                times.mixed(tokens, 0.0, batch, 0.0, batch)[0] - times.mixed(tokens, 0.0, 0, 0.0, batch)[0]
            )
            decode_s -= shared_steps * max(step.fixed_s - rows_s, 0.0)
        elif not traffic.spread:  # users in step wait only for the prompts after their own
            stalled_s /= 2
    round_s = prefill_s + decode_s
    chip = times.nearest_result(batch)
    power_w = chip.idle_power_w + (prefill_j + decode_s * step.power_w) / round_s
    hourly_usd = deployment.split.chips * usd_per_hour(deployment.chip.ownership, chip.cost_usd, power_w)
    requests_per_s = deployment.lanes * batch / round_s
    return Estimate(
        (decode_s + stalled_s) / max(traffic.output - 1, 1),
        hourly_usd / SECONDS_AN_HOUR / (requests_per_s * traffic.output) * 1e6,
        requests_per_s,
    )
