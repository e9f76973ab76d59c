"""Feed-forward networks: one for all tokens, or experts among which each token chooses."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple

from ...builder import part
from ...ops import Cut, Matmul, Routing, Tensor
from ..layers import COLUMNS, ROWS, Part, Writer, require
from ..precision import Matrix

Activation = Literal["relu", "relu2", "gelu", "silu", "sigmoid", "tanh"]


class Deal(NamedTuple):
    """How tokens fall to the experts, which run as one product with the rows of the fullest."""

    active: int  # experts that get a token
    rows: int
    useful: float  # the share of active * rows that are tokens


def expected_largest(draws: int) -> float:
    """Of normal draws, in standard deviations above their mean (Blom, 1958)."""
    return NormalDist().inv_cdf((draws - 0.375) / (draws + 0.25))


def deal(routing: Routing, active: int = 0) -> Deal:
    """Tokens choose at random. Without `active`, as many experts get one as are expected to."""
    experts, top_k, tokens = routing
    active = active or max(round(experts * (1 - (1 - top_k / experts) ** tokens)), 1)
    chosen = top_k / active
    mean, deviation = tokens * chosen, math.sqrt(tokens * chosen * (1 - chosen))
    rows = min(math.ceil(mean + expected_largest(active) * deviation), tokens)
    return Deal(active, rows, tokens * top_k / (active * rows))


@dataclass(frozen=True, kw_only=True)
class _FeedForward(Part):
    gated: bool = False  # three matrices, not two
    activation: Activation = "gelu"
    bias: bool = False

    @property
    def _up(self) -> str:
        return "gate_up" if self.gated else "up"

    def _up_cut(self, size: int) -> Cut:
        return Cut("n", ((size, 2),)) if self.gated else COLUMNS

    def _activate(self, writer: Writer, tag: str, hidden: Tensor, biases: int, *first: str) -> Tensor:
        bias = writer.bias(self._up + tag, biases, self.bias)
        kinds = [*first] + ["add"] * len(bias) + [self.activation] + ["multiply"] * self.gated
        elements = hidden.elements // (1 + self.gated)
        return writer.builder.vector(self.activation + tag, kinds, hidden, *bias, elements=elements)

    def _network(self, writer: Writer, tag: str, x: Tensor, size: int, up: Matrix, down: Matrix) -> Tensor:
        columns = size * (1 + self.gated)
        hidden = writer.project(self._up + tag, up, x, columns, self._up_cut(size))
        return writer.project(
            "down" + tag, down, self._activate(writer, tag, hidden, columns), writer.width, ROWS
        )


@dataclass(frozen=True, kw_only=True)
class Dense(_FeedForward):
    ffn: int

    @property
    def label(self) -> str:
        return "dense."

    @property
    def matrices(self) -> tuple[Matrix, ...]:
        return ("up", "down")

    def write(self, writer: Writer, x: Tensor) -> Tensor:
        return writer.summed(self._network(writer, "", x, self.ffn, "up", "down"))


@dataclass(frozen=True, kw_only=True)
class Experts(_FeedForward):
    experts: int
    experts_per_token: int
    expert_ffn: int
    shared_ffn: int = 0  # the width of the experts that every token visits, together
    expert_width: int = 0  # the routed experts work on tokens projected to this width

    def __post_init__(self) -> None:
        require(1 <= self.experts_per_token <= self.experts, "experts_per_token must be from 1 to experts")

    @property
    def matrices(self) -> tuple[Matrix, ...]:
        return ("router", "experts", *(("shared",) if self.shared_ffn or self.expert_width else ()))

    def write(self, writer: Writer, x: Tensor) -> Tensor:
        builder, shared = writer.builder, []
        if self.shared_ffn:
            shared.append(self._network(writer, ".shared", x, self.shared_ffn, "shared", "shared"))
        logits = writer.project("router", "router", x, self.experts)
        if not self.expert_width:
            return writer.summed(self.route(writer, x, logits, *shared))
        narrow = self.route(writer, writer.project("narrow", "shared", x, self.expert_width), logits)
        update = writer.project("widen", "shared", narrow, writer.width)
        return writer.summed(builder.vector("add_shared", ["add"], update, *shared) if shared else update)

    def route(self, writer: Writer, x: Tensor, logits: Tensor, *others: Tensor, active: int = 0) -> Tensor:
        """From the router's logits to the weighted sum of the chosen experts' results, and of `others`."""
        builder, tokens = writer.builder, writer.step.tokens
        routing = Routing(self.experts, self.experts_per_token, tokens)
        visits, width = tokens * routing.top_k, x.elements // tokens
        dealt = deal(routing, active)

        def project(name: str, source: Tensor, inputs: int, outputs: int, cut: Cut) -> Tensor:
            weights = writer.weight(name, "experts", self.experts * inputs * outputs)
            a, b = writer.operand(name, "experts", source), part(weights, dealt.active * inputs * outputs)
            out = builder.activation(name, visits * outputs)
            sizes = (dealt.rows, outputs, inputs, dealt.active)
            op_name, varying = builder.op_name(name), builder.varying
            builder.add(
                Matmul(op_name, a, b, out, *sizes, varying, cut=cut, routing=routing, useful=dealt.useful)
            )
            return out

        choices = builder.vector("route", ["softmax"], logits)
        order = builder.vector("sort", ["reduce", "move"], choices, elements=visits)  # the visits, by expert
        routed = builder.vector("dispatch", ["move"], x, order, elements=visits * width, routes=True)
        columns = self.expert_ffn * (1 + self.gated)
        hidden = project(self._up, routed, width, columns, self._up_cut(self.expert_ffn))
        # A product over many experts has no epilogue that pairs its columns, so this is a pass of its own.
        hidden = self._activate(writer, "", hidden, self.experts * columns, "move")
        results = (project("down", hidden, self.expert_ffn, width, ROWS), *others)
        out, elements = builder.activation("combine", x.elements), sum(each.elements for each in results)
        return builder.vector(
            "combine", ["multiply", "reduce"], *results, choices, elements=elements, out=out, routes=True
        )


@dataclass(frozen=True, kw_only=True)
class LayerEmbedding(Part):
    """Gemma's: a layer looks up a short row of its own for each token, and the stream gates it."""

    rows: int
    dim: int
    bias: bool = False

    @property
    def matrices(self) -> tuple[Matrix, ...]:
        return ("up", "down")

    def write(self, writer: Writer, x: Tensor) -> Tensor:
        builder, elements = writer.builder, writer.step.tokens * self.dim
        table = writer.weight("own_table", "embedding", self.rows * self.dim)
        gates = writer.project("own_gate", "up", x, 2 * self.dim)
        looked_up = part(table, min(elements, table.elements))
        gated = builder.vector("own_row", ["gelu", "add", "multiply"], gates, looked_up, elements=elements)
        return writer.project("own_down", "down", gated, writer.width)
