"""A language model answering requests whose lengths are drawn from the seed."""

import numpy as np

from ..errors import SandboxError
from .builder import ceil_div
from .ops import Graph
from .parameters import DTYPE, KV_DTYPE, WEIGHT_DTYPE, Parameter, count
from .transformer import language_pass, start
from .transformer_layer import Step
from .transformer_shape import TransformerShape
from .workload import Model, Params, Request, splittable

# Prompts are sorted into this many groups, each run at its mean length, so that the cost of simulating
# does not grow with the number of requests.
_LENGTH_GROUPS = 6

_PARAMETERS = (
    Parameter("requests", "Requests", "Requests to answer.", "int", 48, maximum=100_000, main=True),
    Parameter("prompt", "Prompt", "Mean tokens in a prompt.", "int", 1000, maximum=2**24, main=True),
    Parameter("output", "Output", "Mean tokens in an answer.", "int", 128, maximum=2**24, main=True),
    Parameter(
        "spread", "Spread", "The lengths' log-normal sigma; 0 makes them all alike.", "float", 0.6, 0, 3
    ),
    count("batch", "Batch", "The most requests that decode together.", 24),
    DTYPE,
    WEIGHT_DTYPE,
    KV_DTYPE,
)


def serving_model(shape: TransformerShape) -> Model:
    if shape.family != "decoder":
        raise SandboxError(f"serving needs family = 'decoder', not {shape.family!r}")
    return splittable(Model(_PARAMETERS, _build, shape, seeded=True), tensor_only=True)


def _lengths(random: np.random.Generator, mean: int, params: Params) -> np.ndarray:
    sigma = params["spread"]
    return np.maximum(np.rint(mean * random.lognormal(-(sigma**2) / 2, sigma, params["requests"])), 1)


def _build(shape: TransformerShape, params: Params, request: Request) -> Graph:
    """Each prompt is prefilled alone, which gives its first token; the rest are decoded in full batches."""
    random = np.random.default_rng(request.seed % 2**64)
    prompts = _lengths(random, params["prompt"], params)
    steps = _lengths(random, params["output"], params) - 1
    builder = start(shape, params)
    builder.varying = True
    groups = np.array_split(np.sort(prompts), min(_LENGTH_GROUPS, len(prompts)))
    for number, group in enumerate(groups, 1):
        length = round(group.mean())
        builder.suffix, builder.passes = f".p{number}", len(group)
        language_pass(builder, shape, Step(1, length, length, causal=True, cached=True), logit_rows=1)
    tokens = len(prompts)
    if decoded := int(steps.sum()):
        passes = ceil_div(decoded, min(params["batch"], int(np.count_nonzero(steps))))
        batch = round(decoded / passes)
        kv_len = round(np.average(prompts + (steps + 1) / 2, weights=steps))
        builder.suffix, builder.passes = "", passes
        language_pass(builder, shape, Step(batch, 1, kv_len, causal=True, cached=True), logit_rows=batch)
        tokens += passes * batch
    return builder.finish(tokens, "token")
