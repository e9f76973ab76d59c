"""Whole transformers: language models, encoders, vision transformers and encoder-decoders."""

from itertools import pairwise

from .builder import Builder, Convolution, part
from .ops import Cut, Graph, Tensor
from .parameters import DTYPE, INFERENCE_OR_TRAINING, KV_DTYPE, WEIGHT_DTYPE, choice, count
from .transformer_layer import Layer, Step
from .transformer_shape import TransformerShape
from .workload import Model, Params, Request, splittable

_PHASE = choice(
    "phase",
    "Phase",
    "Prefill reads whole prompts, decode makes one token per sequence, and train is one optimizer step.",
    "prefill",
    "decode",
    "train",
    main=True,
)
_BATCH = count("batch", "Batch", "Sequences or images processed together.", 1, main=True)
_SEQ = count("seq", "Sequence", "Tokens in each sequence; in decode, the KV length.", 2048, main=True)


def transformer_model(shape: TransformerShape) -> Model:
    if shape.family == "vision":
        return splittable(Model((INFERENCE_OR_TRAINING, _BATCH, DTYPE, WEIGHT_DTYPE), _build, shape))
    if shape.family == "encoder":
        model = Model((INFERENCE_OR_TRAINING, _BATCH, _SEQ, DTYPE, WEIGHT_DTYPE), _build, shape)
    else:
        model = Model((_PHASE, _BATCH, _SEQ, DTYPE, WEIGHT_DTYPE, KV_DTYPE), _build, shape)
    model = splittable(model)
    longest = 1 << shape.positions.bit_length() >> 1  # the largest power of two that has positions
    return model.with_defaults({"seq": min(longest, int(_SEQ.default))}) if longest else model


def _build(shape: TransformerShape, params: Params, request: Request) -> Graph:
    builder = start(shape, params)
    batch, phase = params["batch"], params["phase"]
    if shape.family == "vision":
        _vision(builder, shape, batch)
        items, item_name = batch, "sample"
    elif shape.family == "encoder":
        builder.output(_encoder(builder, shape, batch, params["seq"], shape.layers))
        items, item_name = batch, "sample"
    else:
        seq = params["seq"]
        step = Step(batch, 1 if phase == "decode" else seq, seq, causal=True, cached=phase != "train")
        language_pass(builder, shape, step, step.tokens)
        items, item_name = step.tokens, "token"
    return builder.finish(items, item_name)


def start(shape: TransformerShape, params: Params) -> Builder:
    return Builder({**params, "chips": 1})


def language_pass(builder: Builder, shape: TransformerShape, step: Step, logit_rows: int) -> None:
    """From tokens to the logits of `logit_rows` of them. Each chip keeps its part of the vocabulary."""
    layer = Layer(builder, shape, step)
    encoded = None
    if shape.family == "encoder_decoder":
        encoded = _encoder_for(layer)
    x = _embed(layer)
    _layers(layer, x, shape.layers, encoded)
    builder.block("head")
    normed = layer.norm("norm", part(x, logit_rows * shape.width))
    words = layer.share(shape.vocabulary)
    weight = _embedding(layer) if shape.tied else builder.weight("logits.weight", words * shape.width)
    builder.output(builder.matmul("logits", normed, weight, logit_rows, words, shape.width, cut=Cut("n")))


def _encoder_for(decoder: Layer) -> Tensor:
    """The encoder's result. In decode it ran earlier, and only its weights remain."""
    builder, shape, step = decoder.builder, decoder.shape, decoder.step
    builder.prefix = "enc."
    encoded = _encoder(builder, shape, step.batch, step.q_len, shape.encoder_layers)
    builder.prefix = ""
    if step.continues:
        for draft in builder.drafts:
            draft.ops.clear()
    return encoded


def _encoder(builder: Builder, shape: TransformerShape, batch: int, seq: int, layers: int) -> Tensor:
    layer = Layer(builder, shape, Step(batch, seq, seq, causal=False, cached=False))
    x = _embed(layer)
    _layers(layer, x, layers)
    builder.block(builder.prefix + "head")
    return layer.norm("norm", x)


def _vision(builder: Builder, shape: TransformerShape, batch: int) -> None:
    patches = (shape.image // shape.patch) ** 2
    tokens = patches + 1  # the class token
    layer = Layer(builder, shape, Step(batch, tokens, tokens, causal=False, cached=False))
    builder.block("embed")
    pixels = batch * shape.image**2
    image = builder.held("image", pixels * shape.channels, "input")
    cut = Convolution(pixels, batch * patches, shape.channels, shape.width, shape.patch**2)
    embedded = builder.conv("patches", image, cut)
    # A row for each position, one for the class token and one for the bias.
    positions = builder.held("positions", (tokens + 2) * shape.width, "weight")
    x = builder.activation("x", batch * tokens * shape.width)
    builder.vector("position", ["add", "add"], embedded, positions, out=x)
    _hold_idle_weights(layer)
    _layers(layer, x, shape.layers)
    builder.block("head")
    result = layer.norm("norm", x)
    if shape.classes:
        logits = builder.linear("logits", part(result, batch * shape.width), batch, shape.classes)
        result = builder.vector(
            "logits_bias", ["add"], logits, builder.held("logits.bias", shape.classes, "weight")
        )
    builder.output(result)


def _embedding(layer: Layer) -> Tensor:
    elements = layer.share(layer.shape.vocabulary) * layer.shape.width
    return layer.builder.hold(Tensor("embedding", elements, layer.builder.weight_dtype, "weight"))


def _hold_idle_weights(layer: Layer) -> None:
    if layer.shape.idle_weights:
        layer.builder.hold(Tensor("idle", layer.shape.idle_weights, layer.builder.weight_dtype, "weight"))


def _embed(layer: Layer) -> Tensor:
    builder, shape, step = layer.builder, layer.shape, layer.step
    builder.block(builder.prefix + "embed")
    elements = step.tokens * shape.width
    tables = [(_embedding(layer), elements)]
    if shape.positions:
        tables.append((builder.weight("positions", shape.positions * shape.width), step.q_len * shape.width))
    _hold_idle_weights(layer)
    rows = [part(table, min(used, table.elements)) for table, used in tables]
    x = builder.activation("x", elements)
    builder.drafts[-1].sums.append(x.name)
    return builder.vector("embed", ["move"] * len(rows), *rows, elements=elements, out=x)


def _layers(layer: Layer, x: Tensor, layers: int, encoded: Tensor | None = None) -> None:
    """One block for each kind of layer. Kinds that alternate in the model run one after the other here."""
    builder, shape = layer.builder, layer.shape
    dense = min(shape.dense_layers, layers) if shape.experts else 0
    windowed = min(shape.windowed_layers, layers)
    edges = sorted({0, dense, windowed, layers})
    prefix = builder.prefix
    for first, end in pairwise(edges):
        local = first < windowed
        builder.prefix = prefix + "dense." * (first < dense) + "local." * (local and windowed < layers)
        builder.block(builder.prefix + "layer", end - first, 1)
        layer.write(x, shape.window * local, shape.experts > 0 and first >= dense, encoded)
    builder.prefix = prefix
