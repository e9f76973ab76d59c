"""Single steps of a language model that serves requests, and what its sequences keep in memory."""

from dataclasses import replace
from typing import NamedTuple

from ..ops import Graph
from ..workload import Params, Request, Workload
from .language import language_pass, start
from .layers import Span, Step, require
from .shape import TransformerShape


class _Served(NamedTuple):
    shape: TransformerShape
    step: Step
    logit_rows: int


def decoder_of(work: Workload) -> TransformerShape | None:
    """The shape of a language model that generates from its own prompt alone."""
    shape = work._model.shape
    is_decoder = isinstance(shape, TransformerShape) and shape.family == "decoder"
    return shape if is_decoder and "seq" in work.params else None


def step_of(
    work: Workload, decode: Span | None = None, prefill: Span | None = None, logit_rows: int | None = None
) -> Workload:
    """One pass that `decode` and `prefill` share, on each of the copies in `work`'s given split.

    By default it makes the logits of every decoding token and of each prompt's last. The result is for
    `simulate`: other parameters than its types and its software must not be changed.
    """
    spans = tuple(
        span for span in (decode and decode._replace(decodes=True), prefill) if span and span.tokens
    )
    require(spans, "a step needs a token")
    if logit_rows is None:
        logit_rows = sum(span.tokens if span.decodes else span.batch for span in spans)
    work = work.with_params(
        phase="decode" if spans[-1].decodes else "prefill",
        batch=sum(span.batch for span in spans) * int(work.params["data"]),
        seq=max(span.kv_len for span in spans),
        micro_batch=0,
        split="given",
    )
    served = _Served(_shape(work), Step(spans), logit_rows)
    return replace(work, _model=replace(work._model, build=_build, shape=served))


def cache_bytes(work: Workload, length: int) -> float:
    """What one sequence of `length` tokens keeps in the whole model: keys, values, latents and states."""
    graph = _graph(_Served(_shape(work), Step((Span(1, 1, length, decodes=True),)), 0), work.params)
    return sum(block.repeat * t.size_bytes for block in graph.blocks for t in block.held if t.role == "state")


def _shape(work: Workload) -> TransformerShape:
    shape = decoder_of(work)
    require(shape, f"{work.source} is not a language model that generates from a prompt alone")
    assert shape
    return shape


def _build(served: _Served, params: Params, request: Request) -> Graph:
    return _graph(served, params)


def _graph(served: _Served, params: Params) -> Graph:
    writer = start(served.shape, params, served.step)
    language_pass(writer, served.shape, served.logit_rows)
    return writer.builder.finish(served.step.tokens, "token")
