"""Goes through an ONNX graph in order, following each tensor's shape and where its data lives."""

from collections import Counter
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

import onnx

from ....errors import SandboxError
from ....units import quote
from ....workload.builder import Builder, part, printable
from ....workload.ops import Graph, Tensor
from ....workload.workload import Params, Progress
from .lowering import LOWERINGS, PRODUCTS, SAME_SHAPE, VIEWS, Node, NotModelled
from .shapes import Inference, Value, attributes, constant, declared, value_of

_NAME_LENGTH = 48


class Walk:
    def __init__(self, params: Params, opset: int, symbols: dict[str, int]) -> None:
        self.builder = Builder(params)
        self.builder.block("model")
        self.inference = Inference(opset)
        self.symbols = symbols
        self.values: dict[str, Value | None] = {}
        self.tensors: dict[str, Tensor] = {}  # a value that has none is a constant
        self.weight_names: dict[str, str] = {}  # constants that are views of other constants
        self.declared: dict[str, onnx.TypeProto] = {}
        self.not_modelled: Counter[str] = Counter()
        self.shapeless: Counter[str] = Counter()
        self.first_shapeless = ""
        self.guessed = False

    def add_input(self, name: str, value: Value) -> None:
        self.values[name] = value
        self.tensors[name] = self.builder.held(f"{name}.input", value.elements, "input")

    def run(self, graph: onnx.GraphProto, progress: Progress | None = None) -> None:
        self.values |= {tensor.name: constant(tensor) for tensor in graph.initializer}
        self.values |= {t.values.name: value_of(t.values.data_type, t.dims) for t in graph.sparse_initializer}
        self.declared |= {info.name: info.type for info in (*graph.value_info, *graph.output)}
        for index, node in enumerate(_in_order(graph.node)):
            if progress and index % 256 == 0:
                progress(index / len(graph.node))
            self._visit(node)

    def _visit(self, node: onnx.NodeProto) -> None:
        kind = str(node.op_type)
        inputs = [self.values.get(name) for name in node.input]
        if kind == "If" and self._take_branch(node, inputs):
            return
        complete = all(value or not name for name, value in zip(node.input, inputs, strict=True))
        standard = node.domain in ("", "ai.onnx") and onnx.defs.has(kind)
        inferred = (
            self.inference.results(node, inputs) if standard and complete else [None] * len(node.output)
        )
        results = [result or self._declared(name) for name, result in zip(node.output, inferred, strict=True)]
        known = kind in LOWERINGS or kind in VIEWS
        if (
            not standard
            and results
            and not results[0]
            and inputs
            and inputs[0]
            and (kind in SAME_SHAPE or not known)
        ):
            results[0] = inputs[0]._replace(data=None)
            self.guessed |= not known
        self.values |= {name: result for name, result in zip(node.output, results, strict=True) if name}
        varies = any(name in self.tensors for name in node.input) or any(
            a.HasField("g") for a in node.attribute
        )
        if (kind in ("Shape", "Size") and complete) or not (varies or kind in PRODUCTS or not standard):
            if kind in VIEWS and node.input and len(node.output) == 1:
                self.weight_names[node.output[0]] = self.weight_names.get(node.input[0], node.input[0])
            return  # worked out ahead of time, so its results are weights
        out = None
        if not known and kind not in ("Shape", "Size"):
            self.not_modelled[kind] += 1
        elif not (complete and inputs and inputs[0] and results and results[0]):
            self._count_shapeless(node)
        elif kind in VIEWS:
            out = self._tensor(node.input[0])
        elif results[0].elements:
            out = self._lower(node, inputs, results[0])
        for name, result in zip(node.output, results, strict=True):
            elements = result.elements if result else 0
            # What an op that is left out would have made arrives from main memory instead.
            self.tensors[name] = (
                part(out, min(out.elements, elements)) if out else self._arriving(name, elements)
            )
        self.tensors.pop("", None)

    def _arriving(self, name: str, elements: int) -> Tensor:
        return Tensor(f"{name}.input", elements, self.builder.dtype, "input")

    def _declared(self, name: str) -> Value | None:
        return declared(self.declared[name], self.symbols) if name in self.declared else None

    def _count_shapeless(self, node: onnx.NodeProto) -> None:
        self.shapeless[str(node.op_type)] += 1
        self.first_shapeless = self.first_shapeless or str(node.name or node.op_type)

    def _take_branch(self, node: onnx.NodeProto, inputs: list[Value | None]) -> bool:
        condition = inputs[0].data if inputs and inputs[0] else None
        if condition is None:
            return False
        branch = attributes(node).get("then_branch" if condition.any() else "else_branch")
        if not isinstance(branch, onnx.GraphProto):
            return False
        self.run(branch)
        for name, result in zip(node.output, branch.output, strict=False):
            self.values[name] = self.values.get(result.name)
            if result.name in self.tensors:
                self.tensors[name] = self.tensors[result.name]
        return True

    def _tensor(self, name: str) -> Tensor | None:
        value = self.values.get(name)
        if not value or not value.elements:
            return None
        if name in self.tensors:
            return self.tensors[name]
        stored = self.weight_names.get(name, name)
        whole = self.values.get(stored) or value
        return part(
            self.builder.weight(f"{stored}.weight", whole.elements), min(whole.elements, value.elements)
        )

    def _lower(self, proto: onnx.NodeProto, inputs: list[Value | None], result: Value) -> Tensor | None:
        name = self.builder.unused(str(proto.name or proto.op_type).strip("/")[-_NAME_LENGTH:] or "op")
        node = Node(self.builder, name, str(proto.op_type), proto, inputs, result, self._tensor)
        try:
            return LOWERINGS[node.kind](node)
        except NotModelled:
            self.not_modelled[node.kind] += 1
        except (LookupError, TypeError, ValueError, ZeroDivisionError):
            self._count_shapeless(proto)  # its declared result does not fit its inputs
        return None

    def finish(self, graph: onnx.GraphProto, samples: int) -> Graph:
        builder = self.builder
        if self.not_modelled:
            guess = " Where a result's shape was not declared, it was taken to be the input's." * self.guessed
            builder.warnings.append(
                f"These ops are not modelled, and cost nothing: {_listed(self.not_modelled)}.{guess}"
            )
        if self.shapeless:
            builder.warnings.append(
                f"These ops are left out, because their shapes could not be worked out: "
                f"{_listed(self.shapeless)}. The first is {quote(self.first_shapeless)}. "
                "Check the sizes of the dynamic dimensions."
            )
        if not any(draft.ops for draft in builder.drafts):
            raise SandboxError(" ".join(["there is nothing to simulate.", *builder.warnings]))
        builder.mark_outputs(
            {self.tensors[out.name].name for out in graph.output if out.name in self.tensors}
        )
        return builder.finish(samples, "sample")


def _listed(counts: Counter[str]) -> str:
    listed = [f"{printable(kind[:_NAME_LENGTH])} ({times})" for kind, times in counts.most_common(50)]
    return ", ".join(listed) + " and others" * (len(counts) > len(listed))


def _reads(node: onnx.NodeProto) -> Iterator[str]:
    """Its inputs, and those of its branches, which may name any tensor outside them."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _reads(inner)


def _in_order(nodes: Sequence[onnx.NodeProto]) -> Sequence[onnx.NodeProto]:
    """ONNX asks for producers first, but graphs that were edited by hand may not have them so."""
    makers = {name: index for index, node in enumerate(nodes) for name in node.output if name}
    needs = {
        index: [makers[name] for name in _reads(node) if name in makers] for index, node in enumerate(nodes)
    }
    if all(maker < index for index, before in needs.items() for maker in before):
        return nodes
    try:
        return [nodes[index] for index in TopologicalSorter(needs).static_order()]
    except CycleError:
        raise SandboxError("its nodes form a loop, which ONNX does not allow") from None
