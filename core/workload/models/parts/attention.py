"""Softmax attention on a sequence's own keys (full, windowed or chunked), and on an encoder's."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from ...builder import part
from ...kernels import check_heads
from ...ops import Attention, Cut, Tensor
from ..layers import Part, Span, Writer, require
from ..precision import Matrix


class Heads(NamedTuple):
    heads: int
    kv_heads: int
    head_dim: int
    value_dim: int

    @property
    def kv_width(self) -> int:
        return self.kv_heads * (self.head_dim + self.value_dim)


class Operands(NamedTuple):
    """As in `Attention`."""

    q: Tensor
    kv: Tensor
    new_kv: Tensor | None = None


def attend(
    writer: Writer, name: str, tensors: Operands, span: Span, heads: Heads, out: Tensor, window: int = 0
) -> Tensor:
    """Adds the op, which writes its span's part of `out`."""
    builder, (q, kv, new_kv) = writer.builder, tensors
    out = part(out, span.tokens * heads.heads * heads.value_dim)
    sizes = (span.batch, span.q_len, span.kv_len, *heads)
    op_name, causal = builder.op_name(name), writer.step.causal
    builder.add(Attention(op_name, q, kv, out, *sizes, causal, window, new_kv, varying=builder.varying))
    return out


def seen(span: Span, window: int) -> int:
    """Positions that a span's queries see among them, in all its sequences."""
    return span.batch * (min(span.kv_len, window + span.q_len - 1) if window else span.kv_len)


def _within_chunks(span: Span, chunk: int) -> list[Span]:
    """The span cut at the chunks' edges: what ends a chunk begun earlier, whole chunks, and the rest."""
    begun = (span.kv_len - span.q_len) % chunk
    first = min(span.q_len, -begun % chunk)
    whole, rest = divmod(span.q_len - first, chunk)
    pieces = (
        Span(span.batch, first, begun + first),
        Span(span.batch * whole, chunk, chunk),
        Span(span.batch, rest, rest),
    )
    return [piece for piece in pieces if piece.tokens]


@dataclass(frozen=True, kw_only=True)
class _Attention(Part):
    heads: int
    head_dim: int
    kv_heads: int = 0  # 0: as many as heads
    value_dim: int = 0  # 0: head_dim
    bias: bool = False

    def __post_init__(self) -> None:
        self._default("kv_heads", self.heads)
        self._default("value_dim", self.head_dim)
        check_heads(self.heads, self.kv_heads)

    @property
    def matrices(self) -> tuple[Matrix, ...]:
        return ("qkv", "out")

    @property
    def sizes(self) -> Heads:
        return Heads(self.heads, self.kv_heads, self.head_dim, self.value_dim)

    def _out(self, writer: Writer, name: str, mixed: Tensor) -> Tensor:
        cut = Cut("k", ((self.heads, self.value_dim),))
        return writer.summed(writer.project(name, "out", mixed, writer.width, cut))


@dataclass(frozen=True, kw_only=True)
class SelfAttention(_Attention):
    window: int = 0  # the most positions that a query sees
    chunk: int = 0  # a query sees only its own chunk of this many positions
    rotary: bool = False
    qk_norm: bool = False
    qkv_bias: bool = False  # in the query, key and value matrices alone
    output_gate: bool = False  # a gate on each head's result, made with the queries
    keys_are_values: bool = False  # one matrix makes both
    borrows_kv: bool = False  # reads an earlier layer's keys and values, and has none of its own

    def __post_init__(self) -> None:
        super().__post_init__()
        require(not (self.window and self.chunk), "a layer has a window or a chunk, not both")

    @property
    def label(self) -> str:
        return "borrowing." * self.borrows_kv + "local." * bool(self.window) + "chunked." * bool(self.chunk)

    def write(self, writer: Writer, x: Tensor) -> Tensor:
        builder, tokens = writer.builder, writer.step.tokens
        qkv = self._queries_keys_values(writer, x)
        mixed = builder.activation("attention", tokens * self.heads * self.value_dim)
        for tag, span in writer.step.tagged:
            self._attend(writer, tag, span, qkv, mixed)
        if self.output_gate:
            mixed = builder.vector("gate", ["sigmoid", "multiply"], mixed, part(qkv, mixed.elements))
        return self._out(writer, "out", mixed)

    def _queries_keys_values(self, writer: Writer, x: Tensor) -> Tensor:
        builder, tokens = writer.builder, writer.step.tokens
        q_width = self.head_dim + self.output_gate * self.value_dim
        kv_width = self.head_dim + self.value_dim * (not self.keys_are_values)
        kv_heads = 0 if self.borrows_kv else self.kv_heads
        columns = self.heads * q_width + kv_heads * kv_width
        pieces = ((self.heads, q_width), (kv_heads, kv_width)) if kv_heads else ((self.heads, q_width),)
        qkv = writer.project("qkv", "qkv", x, columns, Cut("n", pieces))
        if bias := writer.bias("qkv", columns, self.bias or self.qkv_bias):
            qkv = builder.vector("qkv_bias", ["add"], qkv, *bias)
        if self.qk_norm:
            qkv = writer.norm("qk_norm", qkv, 2 * self.head_dim)
        if self.rotary:
            turned = tokens * (self.heads + kv_heads) * self.head_dim
            out = builder.activation("rotary", qkv.elements)
            qkv = builder.vector("rotary", ["rotary"], qkv, elements=turned, out=out)
        return qkv

    def _attend(self, writer: Writer, tag: str, span: Span, qkv: Tensor, mixed: Tensor) -> None:
        builder, sizes, name = writer.builder, self.sizes, f"kv_cache{tag}"
        kv_width = sizes.kv_width
        kept = seen(span, self.window or self.chunk) * kv_width
        cache = None
        if self.borrows_kv:
            cache = replace(builder.activation(name, kept, builder.kv_format), role="input")
        elif writer.step.cached:
            cache = builder.held(name, kept, "state", builder.kv_format)
        for piece in _within_chunks(span, self.chunk) if self.chunk else [span]:
            q = part(qkv, piece.tokens * self.heads * self.head_dim)
            new = part(qkv, piece.tokens * kv_width)
            kv = part(cache, seen(piece, self.window) * kv_width) if cache else new
            tensors = Operands(q, kv, new if cache and not self.borrows_kv else None)
            attend(writer, f"attention{tag}", tensors, piece, sizes, mixed, self.window)


@dataclass(frozen=True, kw_only=True)
class CrossAttention(_Attention):
    def write(self, writer: Writer, x: Tensor) -> Tensor:
        builder, (span,) = writer.builder, writer.step.spans
        rows, kv_width = span.batch * writer.context_len, self.sizes.kv_width
        q_cut = Cut("n", ((self.heads, self.head_dim),))
        q = writer.project("cross_q", "qkv", x, self.heads * self.head_dim, q_cut)
        new_kv = None
        if writer.context:
            kv_cut = Cut("n", ((self.kv_heads, self.head_dim + self.value_dim),))
            kv = new_kv = writer.project("cross_kv", "qkv", writer.context, kv_width, kv_cut, rows)
        else:
            writer.weight("cross_kv", "qkv", writer.width * kv_width)
        if writer.step.cached:
            kv = builder.held("cross_cache", rows * kv_width, "state", builder.kv_format)
        mixed = builder.activation("cross", span.tokens * self.heads * self.value_dim)
        unmasked = replace(writer, step=replace(writer.step, causal=False))
        tensors = Operands(q, kv, new_kv if writer.step.cached else None)
        attend(unmasked, "cross", tensors, span._replace(kv_len=writer.context_len), self.sizes, mixed)
        return self._out(writer, "cross_out", mixed)
