"""The shape of a whole model: its layers, and what comes before and after them."""

from dataclasses import dataclass
from typing import Literal

from ...limits import MAX_LAYER_KINDS
from .layers import Layer, Norm, by_kind, require
from .parts.attention import CrossAttention
from .precision import Checkpoint, Scope

Family = Literal["decoder", "encoder", "vision", "encoder_decoder", "speech", "diffusion"]


@dataclass(frozen=True, kw_only=True)
class TransformerShape:
    """Sizes that are 0 by default mean "none", or follow from the others as noted."""

    width: int
    layers: tuple[Layer, ...]
    encoder_layers: tuple[Layer, ...] = ()
    family: Family = "decoder"
    vocabulary: int = 0
    norm: Norm = "layernorm"
    norms_per_layer: int = 2  # 1: a layer's parts share one; 4: each part is also followed by one
    tied: bool = False  # the output layer is the token embedding
    embedding_width: int = 0  # of embeddings that are projected to and from the layers' width
    positions: int = 0  # rows of learned position embeddings
    idle_weights: int = 0  # parameters that are stored but take no part, such as BERT's pooler

    image: int = 224  # pixels on a side
    patch: int = 16
    channels: int = 3  # of an image, or of a frame of speech
    classes: int = 0
    out_channels: int = 0  # that a diffusion model predicts; 0: channels
    frames: int = 3000  # of speech, which the encoder halves

    quantized: Scope = "all"  # the matrices that weight_dtype applies to
    checkpoint: Checkpoint | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", by_kind(self.layers))
        object.__setattr__(self, "encoder_layers", by_kind(self.encoder_layers))
        on_images = self.family in ("vision", "diffusion")
        require(on_images or self.vocabulary, "vocabulary must be given")
        require(not on_images or 1 <= self.patch <= self.image, "patch must be from 1 to image")
        require(self.norms_per_layer in (1, 2, 4), "norms_per_layer must be 1, 2 or 4")
        require(
            len(self.layers) + len(self.encoder_layers) <= MAX_LAYER_KINDS,
            f"there may be at most {MAX_LAYER_KINDS} different kinds of layer",
        )
        unfed = self.encoder_layers if self.has_encoder else self.layers
        require(
            not any(isinstance(part, CrossAttention) for layer in unfed for part in layer.parts),
            "only the decoder of an encoder_decoder or a speech model has cross_attention",
        )

    @property
    def has_encoder(self) -> bool:
        return self.family in ("encoder_decoder", "speech")
