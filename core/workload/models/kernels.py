"""Workloads of one part of a layer, from the inputs to the results between which real kernels are timed."""

from ...dtypes import FORMATS
from ..builder import Builder, part
from ..kernels import PREFILL_OR_DECODE, SEQUENCES, TOKENS
from ..ops import Graph, Vector
from ..parameters import DTYPE, KV_DTYPE, WEIGHT_DTYPE, count
from ..vector_costs import VECTOR_COSTS
from ..workload import Model, Params, Request
from .layers import Span, Step, Writer, require
from .parts.attention import Operands, attend
from .parts.feed_forward import Experts
from .parts.latent import LatentAttention, like_cache
from .precision import Precision


def _start(name: str, params: Params, span: Span, width: int) -> Writer:
    builder = Builder(params)
    builder.block(name)
    return Writer(builder, Precision(builder, params), Step((span,)), width)


def _experts(_: None, params: Params, request: Request) -> Graph:
    tokens, hidden, experts, top_k, active = (
        params[name] for name in ("tokens", "hidden", "experts", "top_k", "active")
    )
    require(top_k <= experts, f"top_k ({top_k}) must be at most experts ({experts})")
    most = min(experts, tokens * top_k)
    require(not active or top_k <= active <= most, f"active must be 0, or from top_k ({top_k}) to {most}")
    quantize = FORMATS[params["dtype"]].is_narrow
    writer = _start("experts", {**params, "quantize": quantize}, Span(1, tokens, tokens), hidden)
    builder = writer.builder
    layer = Experts(
        experts=experts,
        experts_per_token=top_k,
        expert_ffn=params["intermediate"],
        gated=True,
        activation="silu",
    )
    x, logits = builder.held("x", tokens * hidden, "input"), builder.held("logits", tokens * experts, "input")
    builder.output(layer.route(writer, x, logits, active=active))
    return builder.finish(tokens, "token")


EXPERTS = Model(
    (
        count("tokens", "Tokens", "Tokens routed together.", 1024, main=True),
        count("hidden", "Width", "Elements in each token.", 4096),
        count("intermediate", "Expert size", "Columns of each expert's gate, and of its up matrix.", 1536),
        count("experts", "Experts", "Experts that the chip holds.", 128, main=True),
        count("top_k", "Top k", "Experts that each token visits.", 8, main=True),
        count("active", "Active", "Experts that get a token; 0 means as many as expected.", 0, least=0),
        DTYPE,
        WEIGHT_DTYPE,
    ),
    _experts,
)


def _latent_attention(_: None, params: Params, request: Request) -> Graph:
    batch, seq, decodes = params["batch"], params["seq"], params["phase"] == "decode"
    shape = LatentAttention(**{name: params[name] for name in _LATENT_SIZES})
    span = Span(batch, 1 if decodes else seq, seq, decodes)
    writer = _start("latent-attention", params, span, shape.kv_rank)
    builder, heads = writer.builder, shape.absorbed if decodes else shape.expanded
    q = builder.held("q", span.tokens * heads.heads * heads.head_dim, "state")
    new = builder.held("latent", span.tokens * shape.latent_width, "input")
    cache = builder.held("kv_cache", batch * seq * shape.latent_width, "state", builder.kv_format)
    kv = cache if decodes else builder.held("kv", span.tokens * heads.kv_width, "state")
    # The sequences' lengths become their places in the cache, and the cores' shares of them.
    places = builder.vector("places", ["reduce"], builder.held("lengths", batch, "input", FORMATS["fp32"]))
    # One kernel turns the queries in place, gives each head the turned key, and fills the cache.
    turned = part(q, span.tokens * heads.heads * shape.rope_dim)
    writes = (turned, part(cache, new.elements)) + (() if decodes else (part(kv, turned.elements),))
    elements = sum(tensor.elements for tensor in writes)
    builder.add(
        Vector(
            "rotary", (turned, new, places), writes, elements, VECTOR_COSTS["rotary"].alu_ops, pointwise=False
        )
    )
    q = like_cache(builder, "q", q, fusable=decodes)
    kv = kv if decodes else like_cache(builder, "kv", kv)
    out = builder.held("out", span.tokens * heads.heads * heads.value_dim, "output")
    attend(writer, "attention", Operands(q, kv), span, heads, out)
    return builder.finish(span.tokens, "token")


_LATENT_SIZES = ("heads", "head_dim", "rope_dim", "value_dim", "kv_rank")
LATENT_ATTENTION = Model(
    (
        PREFILL_OR_DECODE,
        SEQUENCES,
        TOKENS,
        count("heads", "Heads", "Query heads, which all share one latent a token.", 128),
        count("head_dim", "Head size", "Elements in each query and key, before they are folded.", 192),
        count("rope_dim", "Rotary size", "The part of a head that carries the position.", 64),
        count("value_dim", "Value size", "Elements in each head's value.", 128),
        count("kv_rank", "Latent size", "Elements cached for each token, beside the rotary part.", 512),
        DTYPE,
        KV_DTYPE,
    ),
    _latent_attention,
)
