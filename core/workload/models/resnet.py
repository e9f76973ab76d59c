"""Residual networks (He et al., 2015), with the stride on each block's 3 x 3 convolution."""

from dataclasses import dataclass

from ..builder import Builder, Convolution, ceil_div
from ..ops import Graph, Tensor
from ..parameters import DTYPE, INFERENCE_OR_TRAINING, WEIGHT_DTYPE, count
from ..workload import Model, Params, Request

_EXPANSION = 4  # of a bottleneck's last convolution


@dataclass(frozen=True)
class ResNetShape:
    stages: tuple[int, ...]  # residual blocks in each stage
    bottleneck: bool = True
    width: int = 64  # of the first stage; each later one doubles it
    classes: int = 1000


def resnet_model(shape: ResNetShape) -> Model:
    batch = count("batch", "Batch", "Images processed together.", 1, main=True)
    image = count("image", "Image size", "Pixels on a side.", 224)
    return Model((INFERENCE_OR_TRAINING, batch, image, DTYPE, WEIGHT_DTYPE), _build, shape, trains=True)


@dataclass
class _Network:
    builder: Builder
    batch: int

    def conv(self, name: str, x: Tensor, side: int, filters: int, kernel: int, stride: int = 1) -> Tensor:
        pixels = self.batch * side**2
        out_pixels = self.batch * ceil_div(side, stride) ** 2
        return self.builder.conv(
            name, x, Convolution(pixels, out_pixels, x.elements // pixels, filters, kernel**2)
        )

    def norm(
        self,
        name: str,
        x: Tensor,
        filters: int,
        *after: str,
        skip: Tensor | None = None,
        out: Tensor | None = None,
    ) -> Tensor:
        scale = self.builder.held(f"{name}.scale", 2 * filters, "weight")
        return self.builder.vector(name, ["batchnorm", *after], x, scale, *([skip] if skip else []), out=out)

    def residual(self, x: Tensor, side: int, layers: list[tuple[int, int]], stride: int, out: Tensor) -> None:
        """`layers` holds each convolution's filters and kernel."""
        skip = x
        if stride > 1 or out.elements != x.elements:
            filters = layers[-1][0]
            skip = self.norm("skip_bn", self.conv("skip", x, side, filters, 1, stride), filters)
        for number, (filters, kernel) in enumerate(layers, 1):
            step, stride = (stride, 1) if kernel > 1 else (1, stride)
            x = self.conv(f"conv{number}", x, side, filters, kernel, step)
            side = ceil_div(side, step)
            if number < len(layers):
                x = self.norm(f"relu{number}", x, filters, "relu")
        self.norm("add", x, layers[-1][0], "add", "relu", skip=skip, out=out)


def _build(shape: ResNetShape, params: Params, request: Request) -> Graph:
    builder, batch, side = Builder(params), params["batch"], params["image"]
    network = _Network(builder, batch)
    builder.block("stem")
    image = builder.held("image", batch * side**2 * 3, "input")
    x = network.norm("relu", network.conv("stem", image, side, shape.width, 7, 2), shape.width, "relu")
    side = ceil_div(side, 4)
    x = builder.vector("max_pool", ["reduce"] * 9, x, elements=batch * side**2 * shape.width)
    for stage, blocks in enumerate(shape.stages, 1):
        width, stride = shape.width * 2 ** (stage - 1), min(stage, 2)
        layers = [(width, 1), (width, 3), (_EXPANSION * width, 1)] if shape.bottleneck else [(width, 3)] * 2
        out = Tensor(f"stage{stage}", batch * ceil_div(side, stride) ** 2 * layers[-1][0], builder.dtype)
        builder.prefix = f"{stage}a."
        builder.block(f"stage{stage}a")
        network.residual(x, side, layers, stride, out)
        x, side = out, ceil_div(side, stride)
        if blocks > 1:
            builder.prefix = f"{stage}b."
            builder.block(f"stage{stage}b", blocks - 1)
            network.residual(x, side, layers, 1, x)
    builder.prefix = ""
    builder.block("head")
    pooled = builder.vector(
        "mean_pool", ["reduce"], x, out=builder.activation("mean_pool", x.elements // side**2)
    )
    logits = builder.linear("logits", pooled, batch, shape.classes)
    builder.output(
        builder.vector("bias", ["add"], logits, builder.held("logits.bias", shape.classes, "weight"))
    )
    return builder.finish(batch, "sample")
