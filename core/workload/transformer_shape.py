"""The shape of a transformer, as workload files give it."""

from dataclasses import dataclass
from typing import Literal

from ..errors import SandboxError
from .kernels import check_heads


@dataclass(frozen=True)
class TransformerShape:
    """Sizes that are 0 by default mean "none", or follow from the others as noted."""

    layers: int
    width: int
    heads: int
    ffn: int
    family: Literal["decoder", "encoder", "vision", "encoder_decoder"] = "decoder"
    vocabulary: int = 0
    kv_heads: int = 0  # 0: as many as heads
    head_dim: int = 0  # 0: width / heads
    gated: bool = False  # three feed-forward matrices, not two
    activation: Literal["relu", "relu2", "gelu", "silu", "sigmoid", "tanh"] = "gelu"
    norm: Literal["layernorm", "rmsnorm"] = "layernorm"
    norms_per_layer: int = 2  # 1: attention and feed-forward share one; 4: each is also followed by one
    qk_norm: bool = False
    bias: bool = False  # in every layer's matrices
    qkv_bias: bool = False  # in the query, key and value matrices alone
    tied: bool = False  # the output layer is the token embedding
    rotary: bool = False
    positions: int = 0  # rows of learned position embeddings
    idle_weights: int = 0  # parameters that are stored but take no part, such as BERT's pooler

    window: int = 0
    windowed_layers: int = 0  # 0: all of them, if there is a window

    experts: int = 0
    experts_per_token: int = 0
    expert_ffn: int = 0  # 0: ffn
    shared_ffn: int = 0  # the width of the experts that every token visits, together
    dense_layers: int = 0  # layers that have no experts

    # Latent attention caches kv_rank + rope_dim elements per token, for all heads together.
    kv_rank: int = 0
    q_rank: int = 0
    rope_dim: int = 0  # the part of head_dim that carries the position
    value_dim: int = 0  # 0: head_dim

    encoder_layers: int = 0  # of an encoder_decoder; 0: layers

    image: int = 224  # pixels on a side
    patch: int = 16
    channels: int = 3
    classes: int = 0

    def __post_init__(self) -> None:
        if not self.head_dim and self.width % self.heads:
            raise SandboxError(f"heads ({self.heads}) must divide width ({self.width}), or give head_dim")
        self._default("head_dim", self.width // self.heads)
        self._default("kv_heads", self.heads)
        self._default("value_dim", self.head_dim)
        self._default("expert_ffn", self.ffn)
        self._default("windowed_layers", self.layers if self.window else 0)
        self._default("encoder_layers", self.layers)
        check_heads(self.heads, self.kv_heads)
        rules = (
            (self.family == "vision" or self.vocabulary > 0, "vocabulary must be given"),
            (self.family != "vision" or 1 <= self.patch <= self.image, "patch must be from 1 to image"),
            (self.norms_per_layer in (1, 2, 4), "norms_per_layer must be 1, 2 or 4"),
            (self.windowed_layers <= self.layers, "windowed_layers must be at most layers"),
            (self.window > 0 or not self.windowed_layers, "windowed_layers needs a window"),
            (self.dense_layers <= self.layers, "dense_layers must be at most layers"),
            (
                min(self.experts, 1) <= self.experts_per_token <= self.experts,
                "experts_per_token must be from 1 to experts",
            ),
            (self.rope_dim < self.head_dim, "rope_dim must be less than head_dim"),
            (self.kv_rank > 0 or not (self.q_rank or self.rope_dim), "q_rank and rope_dim need kv_rank"),
        )
        for holds, rule in rules:
            if not holds:
                raise SandboxError(rule)

    def _default(self, name: str, value: int) -> None:
        if not getattr(self, name):
            object.__setattr__(self, name, value)
