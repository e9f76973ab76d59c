"""A language model answering requests whose lengths are drawn from the seed."""

import numpy as np

from ..builder import ceil_div
from ..ops import Graph
from ..parameters import DTYPE, KV_DTYPE, SPARSITY, WEIGHT_DTYPE, Parameter, count
from ..workload import Model, Params, Request, splittable
from .language import language_pass, start
from .layers import Span, Step
from .precision import QUANTIZE
from .shape import TransformerShape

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
    QUANTIZE,
    SPARSITY,
)


def serving_model(shape: TransformerShape) -> Model:
    return splittable(Model(_PARAMETERS, _build, shape, seeded=True), tensor_only=True)


def _lengths(random: np.random.Generator, mean: int, params: Params) -> np.ndarray:
    sigma = params["spread"]
    return np.maximum(np.rint(mean * random.lognormal(-(sigma**2) / 2, sigma, params["requests"])), 1)


def _build(shape: TransformerShape, params: Params, request: Request) -> Graph:
    """Each prompt is prefilled alone, which gives its first token; the rest are decoded in full batches."""
    random = np.random.default_rng(request.seed % 2**64)
    prompts = _lengths(random, params["prompt"], params)
    steps = _lengths(random, params["output"], params) - 1
    writer = start(shape, params, Step(()))
    builder = writer.builder
    builder.varying = True
    groups = np.array_split(np.sort(prompts), min(_LENGTH_GROUPS, len(prompts)))
    for number, group in enumerate(groups, 1):
        length = round(group.mean())
        builder.suffix, builder.passes = f".p{number}", len(group)
        writer.step = Step((Span(1, length, length),))
        language_pass(writer, shape, logit_rows=1)
    tokens = len(prompts)
    if decoded := int(steps.sum()):
        passes = ceil_div(decoded, min(params["batch"], int(np.count_nonzero(steps))))
        batch = round(decoded / passes)
        kv_len = round(np.average(prompts + (steps + 1) / 2, weights=steps))
        builder.suffix, builder.passes = "", passes
        writer.step = Step((Span(batch, 1, kv_len, decodes=True),))
        language_pass(writer, shape, logit_rows=batch)
        tokens += passes * batch
    return builder.finish(tokens, "token")
