"""Transformers on the patches of an image: classifiers, and one denoising step of a diffusion model."""

from ..builder import Convolution, part
from ..ops import Tensor
from .language import end_block, hold_idle_weights
from .layers import Writer
from .shape import TransformerShape
from .stack import write_layers

TIME_FREQUENCIES = 256  # in which a diffusion transformer is told its time step (Peebles and Xie, 2023)


def tokens_of(shape: TransformerShape) -> int:
    class_tokens = 1 if shape.family == "vision" else 0
    return (shape.image // shape.patch) ** 2 + class_tokens


def classify(writer: Writer, shape: TransformerShape) -> None:
    builder, batch = writer.builder, writer.step.spans[0].batch
    # A row for each position, one for the class token and one for the bias.
    x = _embed_patches(writer, shape, tokens_of(shape) + 2)
    write_layers(writer, shape.layers, shape.norms_per_layer, x)
    end_block(writer, shape, "head")
    result = writer.norm("norm", x)
    if shape.classes:
        logits = builder.linear("logits", part(result, batch * shape.width), batch, shape.classes)
        result = builder.vector("logits_bias", ["add"], logits, *writer.bias("logits", shape.classes, True))
    builder.output(result)


def denoise(writer: Writer, shape: TransformerShape) -> None:
    builder, batch, width = writer.builder, writer.step.spans[0].batch, shape.width
    x = _embed_patches(writer, shape, tokens_of(shape) + 1)
    time = builder.linear("time1", builder.held("time", batch * TIME_FREQUENCIES, "input"), batch, width)
    time = builder.linear("time2", builder.vector("time_silu", ["silu"], time), batch, width)
    labels = builder.weight("labels", (shape.classes + 1) * width)  # one row stands for no label
    condition = builder.vector("condition", ["add", "silu"], time, part(labels, width))
    write_layers(writer, shape.layers, shape.norms_per_layer, x, condition)
    end_block(writer, shape, "head")
    normed = builder.vector(
        "norm", [shape.norm], x, builder.linear("last_modulation", condition, batch, 2 * width)
    )
    outputs = shape.patch**2 * (shape.out_channels or shape.channels)
    builder.output(builder.linear("noise", normed, writer.step.tokens, outputs))


def _embed_patches(writer: Writer, shape: TransformerShape, position_rows: int) -> Tensor:
    builder, batch = writer.builder, writer.step.spans[0].batch
    end_block(writer, shape, "embed")
    hold_idle_weights(builder, shape)
    pixels, patches = batch * shape.image**2, batch * (shape.image // shape.patch) ** 2
    image = builder.held("image", pixels * shape.channels, "input")
    embedded = builder.conv(
        "patches", image, Convolution(pixels, patches, shape.channels, shape.width, shape.patch**2)
    )
    positions = builder.held("positions", position_rows * shape.width, "weight")
    x = builder.activation("x", writer.step.tokens * shape.width)
    return builder.vector("position", ["add", "add"], embedded, positions, out=x)
