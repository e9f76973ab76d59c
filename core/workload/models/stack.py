"""The layers of a model, as one repeated block for each kind."""

from collections import Counter

from ..builder import part
from ..ops import Tensor
from .layers import Layer, Writer
from .parts.attention import CrossAttention

_MODULATIONS = 3  # for each part: a shift and a scale of its input, and a gate on its result


def write_layers(
    writer: Writer,
    layers: tuple[Layer, ...],
    norms_per_layer: int,
    x: Tensor,
    condition: Tensor | None = None,
) -> None:
    """Adds the layers, which update `x`. A `condition` for each sequence sets the gains of their norms."""
    builder = writer.builder
    outer = builder.prefix
    for layer, prefix in zip(layers, _prefixes(layers), strict=True):
        builder.prefix = outer + prefix
        writer.block("layer", layer.stored, layer.repeat, layers=1)
        modulation = condition and _modulation(writer, condition, len(layer.parts))
        normed, number = None, 0
        for each in layer.parts:
            tag = "_cross" if type(each) is CrossAttention else str(number := number + 1)
            if modulation:
                normed = builder.vector(f"norm{tag}", [writer.norm_kind], x, modulation)
            elif normed is None or norms_per_layer > 1:
                normed = writer.norm(f"norm{tag}", x)
            update = each.write(writer, normed)
            if norms_per_layer == 4:
                update = writer.norm(f"post_norm{tag}", update)
            terms = writer.bias(f"add{tag}", writer.width, each.bias) + ([modulation] if modulation else [])
            builder.vector(f"add{tag}", ["add"] * (1 + len(terms)), update, x, *terms, out=x)
    builder.prefix = outer


def _modulation(writer: Writer, condition: Tensor, parts: int) -> Tensor:
    """Adaptive layer norm (Peebles and Xie, "Scalable Diffusion Models with Transformers", 2023)."""
    rows = condition.elements // writer.width
    made = writer.project("modulation", "up", condition, _MODULATIONS * parts * writer.width, rows=rows)
    return part(made, condition.elements * 2)


def _prefixes(layers: tuple[Layer, ...]) -> list[str]:
    """Names each kind of layer by the parts that set it apart, and by a number if those do not."""
    if len(layers) == 1:
        return [""]
    labels = [[each.label for each in reversed(layer.parts)] for layer in layers]
    common = set(labels[0]).intersection(*labels)
    uses: Counter[str] = Counter()
    prefixes = []
    for own in labels:
        prefix = "".join(label for label in own if label not in common)
        uses[prefix] += 1
        prefixes.append(prefix if uses[prefix] == 1 else f"{prefix}kind{uses[prefix]}.")
    return prefixes
