import functools
import random

import pytest
from support.plain_server import plain_server

from chipsandbox.core import load_chip, load_workload, serve, simulate
from chipsandbox.core.serving.deployment import Deployment, engine_for
from chipsandbox.core.serving.traffic import Traffic
from chipsandbox.core.workload.models.layers import Span
from chipsandbox.core.workload.models.steps import step_of


@pytest.mark.parametrize(
    ("chip_name", "model", "software"),
    [("h100", "llama3-8b", "vllm"), ("tpu-v5p", "llama3-8b", "none"), ("b200", "mixtral-8x7b", "trtllm")],
)
def test_interpolated_steps_are_close_to_exact_ones(chip_name, model, software):
    chip, work, draws = load_chip(chip_name), load_workload(model, software=software), random.Random(1)
    times = Deployment(engine_for(chip, work, None), Traffic(3000, 1000)).times
    errors = []
    for _ in range(12):
        batch, context, chunk = draws.randint(1, 100), draws.randint(3000, 4000), draws.randint(200, 3000)
        decode, prefill = Span(batch, 1, context), Span(1, chunk, draws.randint(chunk, 3000))
        step = times.decode(batch)
        pairs = chunk * (prefill.kv_len - chunk / 2)
        errors += [
            (step.fixed_s + step.context_s * context) / simulate(chip, step_of(work, decode)).time_s - 1,
            times.mixed(chunk, pairs, batch, batch * context, batch)[0]
            / simulate(chip, step_of(work, decode, prefill)).time_s
            - 1,
        ]
    # Half of the model's own error against servers, so that interpolating adds little to it.
    assert sum(map(abs, errors)) / len(errors) < 0.06
    assert max(map(abs, errors)) < 0.2


@pytest.mark.parametrize(
    ("users", "most", "step_tokens", "mixed"),
    [(1, 8, 8192, True), (6, 8, 512, True), (6, 8, 1024, False), (8, 4, 8192, True)],
)
def test_serving_agrees_with_a_server_that_simulates_every_step(users, most, step_tokens, mixed):
    chip, work = load_chip("a100"), load_workload("llama3-8b")

    @functools.cache
    def exact_s(decode, prefill):
        return simulate(chip, step_of(work, decode, prefill)).time_s

    def step_s(contexts, chunks):
        def mean(values):
            return round(sum(values) / len(values))

        decode = contexts and Span(len(contexts), 1, mean(contexts) // 16 * 16 + 8)
        prefill = chunks and Span(len(chunks), mean([new for _, new in chunks]), mean(list(map(sum, chunks))))
        return exact_s(decode or None, prefill or None)

    rules = {"step_tokens": step_tokens, "max_batch": most, "mixed_steps": mixed}
    served = serve(chip, work, prompt=700, output=40, users=users, scheduler=rules)
    plain = plain_server(step_s, users, 700, 40, step_tokens, most, mixed)
    assert served.next_token_s == pytest.approx(plain.next_token_s, rel=0.05)
    assert served.first_token_s == pytest.approx(plain.first_token_s, rel=0.1)
    assert served.tokens_per_s == pytest.approx(plain.tokens_per_s, rel=0.05)
