"""The ops of one transformer layer, on one chip of a tensor-parallel group.

Heads and feed-forward columns are split over the chips, and an all-reduce follows each of the two halves
of the layer (Shoeybi et al., "Megatron-LM", 2019). A model that normalises after each half instead of
before it does the same work, and is built the same way.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from .builder import Builder, ceil_div, part
from .ops import Attention, Cut, Matmul, Routing, Tensor
from .transformer_shape import TransformerShape


class Step(NamedTuple):
    """One pass of `q_len` new tokens in each of `batch` sequences that are then `kv_len` long."""

    batch: int
    q_len: int
    kv_len: int
    causal: bool
    cached: bool  # keys and values are kept for later passes

    @property
    def tokens(self) -> int:
        return self.batch * self.q_len

    @property
    def continues(self) -> bool:
        return self.q_len < self.kv_len


@dataclass
class Layer:
    builder: Builder
    shape: TransformerShape
    step: Step

    def __post_init__(self) -> None:
        self.kv_heads = self.share(self.shape.kv_heads)
        self.heads = ceil_div(self.share(self.shape.heads), self.kv_heads) * self.kv_heads

    def share(self, size: int) -> int:
        """The busiest chip's part of `size`."""
        return ceil_div(size, self.builder.chips)

    def write(self, x: Tensor, window: int, experts: bool, encoded: Tensor | None = None) -> None:
        """Adds the layer, which updates `x`. `encoded` is an encoder's result to attend to as well."""
        normed = self.norm("norm1", x)
        attend = self._latent_attention if self.shape.kv_rank else self._attention
        self._add_to(x, "1", self._linear("out", attend(normed, window), self.shape.width))
        if encoded:
            self._add_to(x, "_cross", self._cross_attention(self.norm("norm_cross", x), encoded))
        if self.shape.norms_per_layer > 1:
            normed = self.norm("norm2", x)
        self._add_to(x, "2", self._experts(normed) if experts else self._ffn("", normed, self.shape.ffn))

    def norm(self, name: str, x: Tensor, width: int = 0) -> Tensor:
        vectors = 2 if self.shape.norm == "layernorm" else 1
        gain = self.builder.held(f"{name}.gain", vectors * (width or self.shape.width), "weight")
        return self.builder.vector(name, [self.shape.norm], x, gain)

    def _linear(self, name: str, x: Tensor, outputs: int) -> Tensor:
        shape, out = self.shape, self.builder.linear(name, x, self.step.tokens, outputs)
        q, kv = (shape.heads, shape.head_dim), (shape.kv_heads, shape.head_dim + shape.value_dim)
        cuts = {"qkv": Cut("n", (q, kv)), "cross_kv": Cut("n", (kv,))}
        cuts |= dict.fromkeys(("q", "cross_q", "kv_up"), Cut("n", (q,)))
        cuts |= dict.fromkeys(("out", "cross_out"), Cut("k", (q,)))
        return self._marked(out, cuts.get(name))

    def _marked(self, out: Tensor, cut: Cut | None, routing: Routing | None = None) -> Tensor:
        ops = self.builder.drafts[-1].ops
        product = ops[-1]
        assert isinstance(product, Matmul)
        ops[-1] = replace(product, cut=cut, routing=routing)
        return out

    def _bias(self, name: str, outputs: int, present: bool) -> list[Tensor]:
        return [self.builder.held(f"{name}.bias", outputs, "weight")] if present else []

    def _add_to(self, x: Tensor, label: str, partial: Tensor) -> None:
        update = partial
        self.builder.drafts[-1].sums.append(partial.name)
        if self.shape.norms_per_layer == 4:
            update = self.norm(f"post_norm{label}", update)
        bias = self._bias(f"add{label}", self.shape.width, self.shape.bias)
        self.builder.vector(f"add{label}", ["add"] * (1 + len(bias)), update, x, *bias, out=x)

    def _attention(self, normed: Tensor, window: int) -> Tensor:
        shape, builder, tokens = self.shape, self.builder, self.step.tokens
        q_width = self.heads * shape.head_dim
        kv_width = self.kv_heads * (shape.head_dim + shape.value_dim)
        qkv = self._linear("qkv", normed, q_width + kv_width)
        if bias := self._bias("qkv", q_width + kv_width, shape.bias or shape.qkv_bias):
            qkv = builder.vector("qkv_bias", ["add"], qkv, *bias)
        if shape.qk_norm:
            qkv = self.norm("qk_norm", qkv, 2 * shape.head_dim)
        if shape.rotary:
            turned = tokens * (self.heads + self.kv_heads) * shape.head_dim
            out = builder.activation("rotary", qkv.elements)
            qkv = builder.vector("rotary", ["rotary"], qkv, elements=turned, out=out)
        heads = (self.kv_heads, shape.head_dim, shape.value_dim)
        q, kv = part(qkv, tokens * q_width), part(qkv, tokens * kv_width)
        if not self.step.cached:
            return self._attend("attention", q, kv, heads, window)
        return self._attend("attention", q, self._cache("kv_cache", kv_width, window), heads, window, kv)

    def _cache(self, name: str, width: int, window: int = 0) -> Tensor:
        step = self.step
        positions = min(step.kv_len, window + step.q_len - 1) if window else step.kv_len
        return self.builder.held(name, step.batch * positions * width, "state", self.builder.kv_format)

    def _attend(
        self,
        name: str,
        q: Tensor,
        kv: Tensor,
        heads: tuple[int, int, int],
        window: int = 0,
        new_kv: Tensor | None = None,
        masked: bool = True,
    ) -> Tensor:
        """`heads` is the number of KV heads, the size of a key and the size of a value."""
        step, builder = self.step, self.builder
        out = builder.activation(name, step.tokens * self.heads * heads[2])
        sizes = (step.batch, step.q_len, step.kv_len, self.heads, *heads)
        causal = step.causal and masked
        name = builder.op_name(name)
        builder.add(Attention(name, q, kv, out, *sizes, causal, window, new_kv, varying=builder.varying))
        return out

    def _latent_attention(self, normed: Tensor, window: int) -> Tensor:
        """DeepSeek-V2's. Decode folds the up-projections into the query and the result, so that all
        heads attend to the cached latents; other phases expand the latents to keys and values."""
        shape, builder, tokens = self.shape, self.builder, self.step.tokens
        rank, plain_dim = shape.kv_rank, shape.head_dim - shape.rope_dim
        q = normed
        if shape.q_rank:
            q = self.norm("q_norm", self._linear("q_down", normed, shape.q_rank), shape.q_rank)
        q = builder.vector("rotary", ["rotary"], self._linear("q", q, self.heads * shape.head_dim))
        latent = self.norm("kv_norm", self._linear("kv_down", normed, rank + shape.rope_dim), rank)
        if self.step.continues:
            k_up = builder.weight("k_up.weight", self.heads * plain_dim * rank)
            v_up = builder.weight("v_up.weight", self.heads * rank * shape.value_dim)
            q = builder.matmul(
                "k_up", part(q, tokens * self.heads * plain_dim), k_up, tokens, rank, plain_dim, self.heads
            )
            self._marked(q, Cut("batch"))
            cache = self._cache("kv_cache", rank + shape.rope_dim, window)
            mixed = self._attend("attention", q, cache, (1, rank + shape.rope_dim, rank), window, latent)
            return builder.matmul(
                "v_up", mixed, v_up, tokens, shape.value_dim, rank, self.heads, Cut("batch")
            )
        if self.step.cached:
            builder.vector("kv_write", ["copy"], latent, out=self._cache("kv_cache", rank + shape.rope_dim))
        kv = self._linear("kv_up", part(latent, tokens * rank), self.heads * (plain_dim + shape.value_dim))
        return self._attend("attention", q, kv, (self.heads, shape.head_dim, shape.value_dim), window)

    def _cross_attention(self, normed: Tensor, encoded: Tensor) -> Tensor:
        shape = self.shape
        kv_width = self.kv_heads * (shape.head_dim + shape.value_dim)
        q = self._linear("cross_q", normed, self.heads * shape.head_dim)
        new_kv = None
        if self.step.continues:
            self.builder.weight("cross_kv.weight", shape.width * kv_width)
        else:
            kv = new_kv = self._linear("cross_kv", encoded, kv_width)
        if self.step.cached:
            kv = self._cache("cross_cache", kv_width)
        heads = (self.kv_heads, shape.head_dim, shape.value_dim)
        mixed = self._attend("cross", q, kv, heads, new_kv=new_kv if self.step.cached else None, masked=False)
        return self._linear("cross_out", mixed, shape.width)

    def _ffn(self, label: str, x: Tensor, size: int, experts: int = 1, stored: int = 1) -> Tensor:
        """`x` is split evenly over `experts` feed-forward networks, of the `stored` that memory holds."""
        shape, builder = self.shape, self.builder
        size = self.share(size)
        rows = x.elements // (shape.width * experts)

        def project(name: str, source: Tensor, inputs: int, outputs: int) -> Tensor:
            weights = builder.weight(f"{name}.weight", stored * inputs * outputs)
            out = builder.matmul(
                name, source, part(weights, experts * inputs * outputs), rows, outputs, inputs, experts
            )
            routing = (
                Routing(shape.experts, shape.experts_per_token, self.step.tokens) if stored > 1 else None
            )
            return self._marked(out, Cut("k" if name.startswith("down") else "n"), routing)

        name, columns = ("gate_up", 2 * size) if shape.gated else ("up", size)
        hidden = project(name + label, x, shape.width, columns)
        bias = self._bias(name + label, stored * columns, shape.bias)
        kinds = ["add"] * len(bias) + [shape.activation] + ["multiply"] * shape.gated
        hidden = builder.vector(
            shape.activation + label, kinds, hidden, *bias, elements=experts * rows * size
        )
        return project("down" + label, hidden, size, shape.width)

    def _experts(self, normed: Tensor) -> Tensor:
        """Tokens choose experts uniformly, and are spread evenly over those expected to be chosen."""
        shape, builder, tokens = self.shape, self.builder, self.step.tokens
        visits = tokens * shape.experts_per_token
        unvisited = (1 - shape.experts_per_token / shape.experts) ** tokens
        active = min(max(round(shape.experts * (1 - unvisited)), 1), visits)
        rows, fuller = divmod(visits, active)
        choices = builder.vector("route", ["softmax"], self._linear("router", normed, shape.experts))
        routed = builder.vector(
            "dispatch", ["move"], normed, choices, elements=visits * shape.width, routes=True
        )
        groups = [("", active - fuller, rows, shape.experts - fuller), (".2", fuller, rows + 1, fuller)]
        results = [
            self._ffn(label, part(routed, experts * each * shape.width), shape.expert_ffn, experts, stored)
            for label, experts, each, stored in groups
            if experts
        ]
        if shape.shared_ffn:
            results.append(self._ffn(".shared", normed, shape.shared_ffn))
        out = builder.activation("combine", normed.elements)
        elements = sum(result.elements for result in results)
        return builder.vector(
            "combine", ["multiply", "reduce"], *results, choices, elements=elements, out=out, routes=True
        )
