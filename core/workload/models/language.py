"""Models of text: decoders, encoders, and decoders that attend to an encoder of text or speech."""

from dataclasses import replace

from ..builder import Builder, Convolution, ceil_div, part
from ..ops import Tensor
from ..workload import Params
from .layers import COLUMNS, Layer, Span, Step, Writer
from .precision import Matrix, Precision
from .shape import TransformerShape
from .stack import write_layers

_SPEECH_TAPS = 3  # of both convolutions (Radford et al., "Robust Speech Recognition", 2022)


def start(shape: TransformerShape, params: Params, step: Step) -> Writer:
    builder = Builder({**params, "chips": 1})
    precision = Precision(builder, params, shape.quantized, shape.checkpoint)
    return Writer(builder, precision, step, shape.width, shape.norm)


def end_block(writer: Writer, shape: TransformerShape, name: str) -> None:
    """Starts a block before or after the layers."""
    writer.block(name, shape.checkpoint.ends if shape.checkpoint else ())


def hold_idle_weights(builder: Builder, shape: TransformerShape) -> None:
    if shape.idle_weights:
        builder.shared_weight("idle", shape.idle_weights, builder.weight_format)


def language_pass(writer: Writer, shape: TransformerShape, logit_rows: int) -> None:
    """From tokens to the logits of `logit_rows` of them."""
    builder, width = writer.builder, shape.embedding_width or shape.width
    if shape.has_encoder:
        writer = _with_context(writer, shape)
    x = _embed(writer, shape)
    write_layers(writer, shape.layers, shape.norms_per_layer, x)
    end_block(writer, shape, "head")
    rows = max(logit_rows, 1)
    normed = writer.norm("norm", part(x, rows * shape.width))
    if shape.embedding_width:
        normed = builder.linear("project_out", normed, rows, width)
    weight = _table(writer, shape, "embedding" if shape.tied else "logits")
    normed = writer.operand("logits", "logits", normed)
    builder.output(builder.matmul("logits", normed, weight, rows, shape.vocabulary, width, cut=COLUMNS))
    if not logit_rows:
        builder.drafts[-1].ops.clear()


def encode(writer: Writer, shape: TransformerShape, layers: tuple[Layer, ...]) -> Tensor:
    """The hidden states of tokens or of speech."""
    x = _listen(writer, shape) if shape.family == "speech" else _embed(writer, shape)
    write_layers(writer, layers, shape.norms_per_layer, x)
    end_block(writer, shape, "head")
    return writer.norm("norm", x)


def unmasked(batch: int, length: int) -> Step:
    return Step((Span(batch, length, length),), causal=False, cached=False)


def _with_context(decoder: Writer, shape: TransformerShape) -> Writer:
    """Adds the encoder. In decode it ran earlier, and only its weights remain."""
    builder, (span,) = decoder.builder, decoder.step.spans
    length = ceil_div(shape.frames, 2) if shape.family == "speech" else span.kv_len
    builder.prefix = "enc."
    step = unmasked(1, 1) if span.decodes else unmasked(span.batch, length)
    encoded = encode(replace(decoder, step=step), shape, shape.encoder_layers)
    builder.prefix = ""
    if span.decodes:
        for draft in builder.drafts:
            draft.ops.clear()
    return replace(decoder, context=None if span.decodes else encoded, context_len=length)


def _table(writer: Writer, shape: TransformerShape, matrix: Matrix) -> Tensor:
    """A row for each word. An encoder and its decoder share them."""
    form = writer.precision.scheme(matrix, writer.stored).weights
    name = "embedding" if matrix == "embedding" else "logits.weight"
    elements = shape.vocabulary * (shape.embedding_width or shape.width)
    return writer.builder.shared_weight(name, elements, form)


def _embed(writer: Writer, shape: TransformerShape) -> Tensor:
    builder, tokens = writer.builder, writer.step.tokens
    end_block(writer, shape, "embed")
    hold_idle_weights(builder, shape)
    elements = tokens * (shape.embedding_width or shape.width)
    tables = [(_table(writer, shape, "embedding"), elements)]
    if shape.positions:
        longest = max(span.q_len for span in writer.step.spans)
        tables.append((builder.weight("positions", shape.positions * shape.width), longest * shape.width))
    rows = [part(table, min(used, table.elements)) for table, used in tables]
    x = builder.activation("x", tokens * shape.width)
    out = None if shape.embedding_width else x
    embedded = writer.summed(builder.vector("embed", ["move"] * len(rows), *rows, elements=elements, out=out))
    if shape.embedding_width:
        builder.vector(
            "position", ["add"], builder.linear("project_in", embedded, tokens, shape.width), out=x
        )
    return x


def _listen(writer: Writer, shape: TransformerShape) -> Tensor:
    """Two convolutions over the frames of a spectrogram, the second with a stride of 2."""
    builder, (span,), width = writer.builder, writer.step.spans, shape.width
    end_block(writer, shape, "embed")
    frames = 2 * span.tokens
    speech = builder.held("speech", frames * shape.channels, "input")
    heard = builder.conv("conv1", speech, Convolution(frames, frames, shape.channels, width, _SPEECH_TAPS))
    heard = builder.vector("gelu1", ["add", "gelu"], heard, *writer.bias("conv1", width, True))
    heard = builder.conv("conv2", heard, Convolution(frames, span.tokens, width, width, _SPEECH_TAPS))
    positions = builder.held("positions", (ceil_div(shape.frames, 2) + 1) * width, "weight")  # and the bias
    x = builder.activation("x", span.tokens * width)
    return builder.vector("gelu2", ["add", "gelu", "add"], heard, positions, out=x)
