"""Latent attention (DeepSeek-V2, 2024), and its sparse form (DeepSeek-V3.2, 2025).

All heads share one cached latent of `kv_rank + rope_dim` elements a token. Decode folds the up-projections
into the query and the result, and so attends to the latents themselves. Other passes expand them to keys and
values.
"""

from dataclasses import dataclass

from ....dtypes import Format
from ...builder import Builder, ceil_div, part
from ...ops import Cut, Matmul, Tensor
from ..layers import Part, Span, Writer, require
from ..precision import Matrix
from .attention import Heads, Operands, attend, seen

_POSITIONS = Format("fp32")  # as wide as int32
_TOP_K_PASSES = 4  # a radix select takes a byte of each fp32 score at a time


@dataclass(frozen=True, kw_only=True)
class LatentAttention(Part):
    heads: int
    head_dim: int
    kv_rank: int
    q_rank: int = 0
    rope_dim: int = 0  # the part of head_dim that carries the position
    value_dim: int = 0  # 0: head_dim
    window: int = 0
    bias: bool = False
    top_k: int = 0  # a query sees only this many positions, the best by an index
    index_heads: int = 0  # 0: the layer reuses an earlier one's choice
    index_dim: int = 128

    def __post_init__(self) -> None:
        self._default("value_dim", self.head_dim)
        require(self.rope_dim < self.head_dim, "rope_dim must be less than head_dim")
        require(self.top_k or not self.index_heads, "index_heads needs top_k")

    @property
    def label(self) -> str:
        return "local." * bool(self.window) + "indexing." * bool(self.index_heads)

    @property
    def matrices(self) -> tuple[Matrix, ...]:
        return ("latent_down", "q_up", "kv_up", "out", *(("index",) if self.index_heads else ()))

    @property
    def latent_width(self) -> int:
        return self.kv_rank + self.rope_dim

    @property
    def absorbed(self) -> Heads:
        return Heads(self.heads, 1, self.latent_width, self.kv_rank)

    @property
    def expanded(self) -> Heads:
        return Heads(self.heads, self.heads, self.head_dim, self.value_dim)

    @property
    def _plain_dim(self) -> int:
        return self.head_dim - self.rope_dim

    @property
    def _reach(self) -> int:
        return min(self.top_k, self.window) or self.top_k or self.window

    def write(self, writer: Writer, x: Tensor) -> Tensor:
        builder, tokens = writer.builder, writer.step.tokens
        latents = writer.project("kv_down", "latent_down", x, self.q_rank + self.latent_width)
        latents = writer.norm("kv_norm", latents, self.q_rank + self.kv_rank)
        source = part(latents, tokens * self.q_rank) if self.q_rank else x
        chosen = self._choose_positions(writer, x, source) if self.index_heads else []
        q_cut = Cut("n", ((self.heads, self.head_dim),))
        q = writer.project("q", "q_up", source, self.heads * self.head_dim, q_cut)
        if self.rope_dim or chosen:  # a query carries its chosen positions to the attention
            turned, out = (
                tokens * self.heads * max(self.rope_dim, 1),
                builder.activation("rotary", q.elements),
            )
            q = builder.vector("rotary", ["rotary"], q, *chosen, elements=turned, out=out)
        mixed = builder.activation("attention", tokens * self.heads * self.value_dim)
        for tag, span in writer.step.tagged:
            write_span = self._absorb if span.decodes else self._expand
            write_span(writer, tag, span, q, part(latents, span.tokens * self.latent_width), mixed)
        cut = Cut("k", ((self.heads, self.value_dim),))
        return writer.summed(writer.project("out", "out", mixed, writer.width, cut))

    def _cache(self, builder: Builder, tag: str, span: Span) -> Tensor:
        elements = seen(span, self.window) * self.latent_width
        return builder.held(f"kv_cache{tag}", elements, "state", builder.kv_format)

    def _absorb(self, writer: Writer, tag: str, span: Span, q: Tensor, new: Tensor, mixed: Tensor) -> None:
        builder, heads, rank, plain_dim = writer.builder, self.heads, self.kv_rank, self._plain_dim
        up = writer.weight("kv_up", "kv_up", rank * heads * (plain_dim + self.value_dim))
        by_head = Cut("batch", ((heads, 1),))
        q, k_up = part(q, span.tokens * heads * plain_dim), part(up, heads * plain_dim * rank)
        q = builder.matmul(f"k_up{tag}", q, k_up, span.tokens, rank, plain_dim, heads, by_head)
        q = like_cache(builder, f"q{tag}", q, fusable=True)
        read = min(seen(span, self.window), span.tokens * (self.top_k or span.kv_len))
        tensors = Operands(q, part(self._cache(builder, tag, span), read * self.latent_width), new)
        latents = builder.activation(f"latents{tag}", span.tokens * heads * rank)
        attend(writer, f"attention{tag}", tensors, span, self.absorbed, latents, self._reach)
        v_up, out = part(up, heads * rank * self.value_dim), part(mixed, span.tokens * heads * self.value_dim)
        sizes = (span.tokens, self.value_dim, rank, heads)
        builder.add(
            Matmul(builder.op_name(f"v_up{tag}"), latents, v_up, out, *sizes, builder.varying, cut=by_head)
        )

    def _expand(self, writer: Writer, tag: str, span: Span, q: Tensor, new: Tensor, mixed: Tensor) -> None:
        builder, rows, source = writer.builder, seen(span, self.window), new
        if writer.step.cached:
            cache = self._cache(builder, tag, span)
            builder.vector(f"kv_write{tag}", ["copy"], new, out=part(cache, new.elements))
            source = cache if rows > span.tokens else new  # earlier chunks are expanded again
        each = self._plain_dim + self.value_dim
        cut = Cut("n", ((self.heads, each),))
        kv = writer.project("kv_up", "kv_up", part(source, rows * self.kv_rank), self.heads * each, cut, rows)
        q = part(q, span.tokens * self.heads * self.head_dim)
        if writer.step.cached:
            kv, q = like_cache(builder, f"kv{tag}", kv), like_cache(builder, f"q{tag}", q)
        attend(writer, f"attention{tag}", Operands(q, kv), span, self.expanded, mixed, self._reach)

    def _choose_positions(self, writer: Writer, x: Tensor, source: Tensor) -> list[Tensor]:
        """Small heads on one shared key score every position that a query may see."""
        builder, heads, dim = writer.builder, self.index_heads, self.index_dim
        keys = writer.project("index_k", "index", x, dim + heads)  # with a weight for each head
        queries = writer.operand("index", "index", writer.project("index_q", "index", source, heads * dim))
        chosen = []
        for tag, span in writer.step.tagged:
            k = part(keys, span.tokens * dim)
            if writer.step.cached:
                form = Format(queries.dtype, queries.scale_bytes, queries.scale_block)
                cache = builder.held(f"index_cache{tag}", span.batch * span.kv_len * dim, "state", form)
                builder.vector(f"index_write{tag}", ["copy"], k, out=part(cache, k.elements))
                k = cache
            mean_seen = span.kv_len - (span.q_len - 1) // 2
            q = part(queries, span.tokens * heads * dim)
            dots = builder.matmul(f"index{tag}", q, k, span.q_len * heads, mean_seen, dim, span.batch)
            scores = builder.activation(f"index_sum{tag}", ceil_div(dots.elements, heads))
            builder.vector(f"index_sum{tag}", ["relu", "multiply", "add"], dots, out=scores)
            best = builder.activation(f"top_k{tag}", span.tokens * min(self.top_k, span.kv_len), _POSITIONS)
            chosen.append(builder.vector(f"top_k{tag}", ["reduce"] * _TOP_K_PASSES, scores, out=best))
        return chosen


def like_cache(builder: Builder, name: str, x: Tensor, fusable: bool = False) -> Tensor:
    """`x`, converted if the cache is narrower: latent attention multiplies in the cache's type."""
    if builder.kv_format.is_narrow and not builder.format.is_narrow:
        return builder.quantized(f"narrow.{name}", x, builder.kv_format, fusable)
    return x
