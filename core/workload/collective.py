"""The workload of a single exchange among chips."""

from dataclasses import replace
from typing import get_args

from .builder import Builder, ceil_div
from .ops import Algorithm, Collective, Graph
from .parameters import CHIPS, Parameter, Params, choice
from .workload import Model, Request

_ELEMENT_BYTES = 2


def _build(_: None, params: Params, request: Request) -> Graph:
    kind, chips = params["op"], params["chips"]
    builder = Builder({"dtype": "bf16", "chips": chips})
    builder.block(kind)
    whole = ceil_div(params["bytes"], _ELEMENT_BYTES)
    share = ceil_div(whole, chips)
    source = builder.held("source", share if kind == "all_gather" else whole, "input")
    out = builder.held("result", share if kind == "reduce_scatter" else whole, "output")
    builder.add(Collective(builder.op_name(kind), kind, source, out, chips, algorithm=params["algorithm"]))
    return builder.finish()


COLLECTIVE = Model(
    (
        choice(
            "op", "Exchange", "What the chips do with their buffers.",
            "all_reduce", "all_gather", "reduce_scatter", "all_to_all", main=True,
        ),
        replace(CHIPS, help="Chips that take part. Results are per chip.", default=8, minimum=2, main=True),
        Parameter(
            "bytes", "Bytes", "The full buffer on one chip: an all-gather's result, or the others' input.",
            "int", 2**26, maximum=2**44, main=True,
        ),
        choice(
            "algorithm", "Algorithm",
            "A library takes the quickest that passes messages. The best may also write straight to peers.",
            *get_args(Algorithm),
        ),
    ),
    _build,
)  # fmt: skip
