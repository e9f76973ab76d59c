"""A transformer's shape as a model with parameters."""

from ..ops import Graph
from ..parameters import (
    DTYPE,
    INFERENCE_OR_TRAINING,
    KV_DTYPE,
    SPARSITY,
    WEIGHT_DTYPE,
    Parameter,
    choice,
    count,
)
from ..workload import Model, Params, Request, splittable
from .images import classify, denoise, tokens_of
from .language import encode, language_pass, start, unmasked
from .layers import Span, Step
from .precision import QUANTIZE
from .shape import TransformerShape

_PHASE = choice(
    "phase",
    "Phase",
    "Prefill reads whole prompts, decode makes one token per sequence, and train is one optimizer step.",
    "prefill",
    "decode",
    "train",
    main=True,
)
_BATCH = count("batch", "Batch", "Sequences or images processed together.", 1, main=True)
_SEQ = count("seq", "Sequence", "Tokens in each sequence; in decode, the KV length.", 2048, main=True)


def transformer_model(shape: TransformerShape) -> Model:
    parameters: tuple[Parameter, ...]
    if shape.family in ("vision", "diffusion"):
        parameters = (INFERENCE_OR_TRAINING, _BATCH, DTYPE, WEIGHT_DTYPE)
    elif shape.family == "encoder":
        parameters = (INFERENCE_OR_TRAINING, _BATCH, _SEQ, DTYPE, WEIGHT_DTYPE)
    else:
        parameters = (_PHASE, _BATCH, _SEQ, DTYPE, WEIGHT_DTYPE, KV_DTYPE)
    model = splittable(Model((*parameters, QUANTIZE, SPARSITY), _build, shape))
    longest = 1 << shape.positions.bit_length() >> 1  # the largest power of two that has positions
    if longest and _SEQ in parameters:
        return model.with_defaults({"seq": min(longest, int(_SEQ.default))})
    return model


def _build(shape: TransformerShape, params: Params, request: Request) -> Graph:
    batch, phase = params["batch"], params["phase"]
    if shape.family in ("vision", "diffusion"):
        writer = start(shape, params, unmasked(batch, tokens_of(shape)))
        (classify if shape.family == "vision" else denoise)(writer, shape)
    elif shape.family == "encoder":
        writer = start(shape, params, unmasked(batch, params["seq"]))
        writer.builder.output(encode(writer, shape, shape.layers))
    else:
        seq, decodes = params["seq"], phase == "decode"
        span = Span(batch, 1 if decodes else seq, seq, decodes)
        writer = start(shape, params, Step((span,), cached=phase != "train"))
        language_pass(writer, shape, span.tokens)
        return writer.builder.finish(span.tokens, "token")
    return writer.builder.finish(batch, "sample")
