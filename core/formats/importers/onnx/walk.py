"""Goes through an ONNX graph in order, following each tensor's shape, into branches and loops too."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter

import numpy as np
import onnx
from onnx import TensorProto

from ....errors import SandboxError
from ....limits import MAX_DIMENSION
from ....workload.workload import Progress
from ..graphs.program import MISFITS, Program, Value, VectorWork, View
from ..graphs.routing import EVEN_ROUTING, routers
from .node import Node
from .runtime import runtime_reader
from .shapes import Inference, Known, attributes, constant, declared, element_of, known_of, type_of
from .standard import standard_reader
from .trips import counted_trips

_STANDARD = ("", "ai.onnx")
_INDICES = (TensorProto.INT64, TensorProto.BOOL)  # shapes and masks, which are not weights
_MOST_SETTINGS = 8  # elements of a Constant that only sets an op up, such as a Resize's scales
Bound = tuple[Known, Value] | None


class Walk:
    def __init__(self, program: Program, opset: int, symbols: dict[str, int]) -> None:
        self.program = program
        self.inference = Inference(opset)
        self.symbols = symbols
        self.bound: dict[str, Bound] = {}  # by name; None if its shape is not known
        self.declared: dict[str, onnx.TypeProto] = {}
        self.routed: dict[str, tuple[str, int]] = {}

    def bind(self, name: str, known: Known | None) -> Value | None:
        value = known and Value(known.shape, element_of(known.element_type), known.data)
        self.bound[name] = (known, value) if known and value else None
        return value

    def run(self, graph: onnx.GraphProto, progress: Progress | None = None) -> list[Bound]:
        for tensor in graph.initializer:
            self._store(tensor.name, constant(tensor))
        for sparse in graph.sparse_initializer:
            self._store(sparse.values.name, known_of(sparse.values.data_type, sparse.dims))
        self.declared |= {info.name: info.type for info in (*graph.value_info, *graph.output)}
        self.routed |= _routed(graph.node)
        for index, node in enumerate(_in_order(graph.node)):
            if progress and index % 256 == 0:
                progress(index / len(graph.node))
            self._visit(node)
        return [self.bound.get(output.name) for output in graph.output]

    def _store(self, name: str, known: Known | None) -> None:
        if known and (value := self.bind(name, known)):
            value.name = str(name)
            if known.element_type not in _INDICES:
                self.program.store(name, value, "weight")

    def _visit(self, proto: onnx.NodeProto) -> None:
        kind, given = str(proto.op_type), [self.bound.get(name) for name in proto.input]
        standard = proto.domain in _STANDARD and onnx.defs.has(kind)
        complete = all(each or not name for name, each in zip(proto.input, given, strict=True))
        inferred: list[Known | None] = [None] * len(proto.output)
        if standard and complete:
            if kind in ("If", "Loop", "Scan") and self._enter(proto, given):
                return
            inferred = self.inference.results(proto, [each and each[0] for each in given])
        results = [known or self._declared(name) for name, known in zip(proto.output, inferred, strict=True)]
        if results and results[0] and standard and _is_constant(kind, results[0]):
            is_weight = kind == "Constant" and results[0].elements > _MOST_SETTINGS
            (self._store if is_weight else self.bind)(proto.output[0], results[0])
            if len(results) == 1:
                return
        inputs, outputs = [each and each[1] for each in given], list(map(self.bind, proto.output, results))
        name = str(proto.name or proto.op_type)
        self._read(Node(self.program, name, proto, self.inference.opset, inputs, outputs), standard, complete)
        for name, known, value in zip(proto.output, results, outputs, strict=True):
            if value and not (known and known.shape == value.shape):
                known = Known(type_of(value.element), value.shape)
            self.bound[name] = (known, value) if known and value else None
        self.bound.pop("", None)

    def _read(self, node: Node, standard: bool, complete: bool) -> None:
        reader = standard_reader(node.kind) if standard else runtime_reader(node.kind, node.proto.domain)
        if node.kind == "NonZero" and node.proto.output and node.proto.output[0] in self.routed:
            reader = self._selection
        if reader and complete:
            try:
                reader(node)
                # Outputs beyond those that are modelled, such as a norm's statistics.
                if extras := [v for v in node.outputs if v and not v.maker and v.role == "constant"]:
                    self.program.add(node.name, View(), [node.result], *extras)
                return
            except MISFITS:
                pass
        if not (standard or reader) and node.outputs and not node.outputs[0] and node.optional(0):
            node.make(*node[0].shape)
            self.program.warn("Where the shape of an unknown op's result is not declared, it is its input's.")
        if node.kind not in ("Shape", "Size"):
            known = reader or node.kind in ("If", "Loop", "Scan")
            outputs = [value for value in node.outputs if value]
            self.program.leave_out(node.kind, node.given(), outputs, node.name if known else "")

    def _selection(self, node: Node) -> None:
        choice, experts = self.routed[node.proto.output[0]]
        chosen = self.bound[choice]
        tokens = min(-(-chosen[1].elements // experts), node[0].elements) if chosen else node[0].elements
        out = node.make(len(node[0].shape), tokens, of=element_of(TensorProto.INT64))
        self.program.add(node.name, VectorWork("select", ("move",), node[0].elements), [node[0]], out)
        self.program.warn(EVEN_ROUTING)

    def _known(self, name: str) -> Known | None:
        bound = self.bound.get(name)
        return bound[0] if bound else None

    def _declared(self, name: str) -> Known | None:
        return declared(self.declared[name], self.symbols) if name in self.declared else None

    def _enter(self, proto: onnx.NodeProto, given: list[Bound]) -> bool:
        """Follows an If, a Loop or a Scan, unless it makes no sense."""
        try:
            enter = {"If": self._if, "Loop": self._loop, "Scan": self._scan}[proto.op_type]
            results = enter(proto, given)
        except MISFITS:
            return False
        self.bound |= dict.fromkeys(proto.output) | dict(zip(proto.output, results, strict=False))
        self.bound.pop("", None)
        return True

    def _if(self, proto: onnx.NodeProto, given: list[Bound]) -> list[Bound]:
        settings, condition = attributes(proto), _data(given[0])
        branches = [partial(self.run, settings[name]) for name in ("else_branch", "then_branch")]
        results: list[Bound] = (
            self.program.costliest(branches) if condition is None else branches[bool(condition)]()
        )
        return results

    def _loop(self, proto: onnx.NodeProto, given: list[Bound]) -> list[Bound]:
        body, most, goes = attributes(proto)["body"], _data(given[0]), _data(given[1])
        counted = counted_trips(body, [each and each[0] for each in given[2:]], self._known, self.inference)
        trips = counted if proto.input[1] else math.inf  # without a condition, the body's is ignored
        if goes == 0:
            trips = 0
        elif trips is None and most is not None and most <= MAX_DIMENSION:
            self.program.warn("A loop may end early on some data, and is taken to run all its trips.")
            trips = most
        elif trips is None or (most is None and trips == math.inf):
            trips = self.program.assumed_trips()
        # The shapes of slices follow from the counter at the first trip.
        self.bind(body.input[0].name, Known(TensorProto.INT64, (), np.array(0, np.int64)))
        self.bind(body.input[1].name, Known(TensorProto.BOOL, ()))
        trips = int(max(min(trips, trips if most is None else most), 0))
        return self._repeat(proto, body, trips, given[2:], skip=(2, 1))

    def _scan(self, proto: onnx.NodeProto, given: list[Bound]) -> list[Bound]:
        settings = attributes(proto)
        body, states = settings["body"], len(given) - settings["num_scan_inputs"]
        axes, trips = settings.get("scan_input_axes", [0] * len(given)), 0
        for info, each, axis in zip(body.input[states:], given[states:], axes, strict=False):
            if not each:
                raise LookupError(info.name)
            shape = list(each[0].shape)
            trips = shape.pop(axis)
            if piece := self.bind(info.name, Known(each[0].element_type, tuple(shape))):
                self.program.add("slice", View(), [each[1]], piece)
        return self._repeat(proto, body, trips, given[:states], axes=settings.get("scan_output_axes", ()))

    def _repeat(
        self,
        proto: onnx.NodeProto,
        body: onnx.GraphProto,
        trips: int,
        starts: list[Bound],
        skip: tuple[int, int] = (0, 0),
        axes: Sequence[int] = (),
    ) -> list[Bound]:
        """The final states, then the stacked results. `skip` counts the inputs and outputs before them."""
        with self.program.loop(str(proto.name or proto.op_type), trips):
            carries = [each and (each[0], self.program.carry(each[1])) for each in starts]
            self.bound |= {
                info.name: each for info, each in zip(body.input[skip[0] :], carries, strict=False)
            }
            results = self.run(body)[skip[1] :]
        finals = []
        for carry, result in zip(carries, results, strict=False):
            if carry and result:
                self.program.hand_on(result[1], carry[1])
            finals.append(result and (result[0]._replace(data=None), result[1]))
        for index, result in enumerate(results[len(carries) :]):
            shape = list(result[0].shape) if result else []
            shape.insert(axes[index] % (len(shape) + 1) if axes else 0, trips)
            stack = result and self.program.add("stack", View("stack"), [result[1]], result[1].like(*shape))
            finals.append((Known(result[0].element_type, tuple(shape)), stack) if result and stack else None)
        return finals


def _is_constant(kind: str, result: Known) -> bool:
    return kind == "Constant" or (result.data is not None and result.element_type in _INDICES)


def _data(bound: Bound) -> int | None:
    return None if not bound or bound[0].data is None else int(bound[0].data.item())


def _routed(nodes: Sequence[onnx.NodeProto]) -> dict[str, tuple[str, int]]:
    selections = [name for node in nodes if node.op_type == "NonZero" for name in node.output]
    if not selections:
        return {}
    sources = {name: node.input[0] for node in nodes if node.input for name in node.output}
    choices = {name for node in nodes if node.op_type in ("TopK", "ArgMax") for name in node.output}
    return routers(selections, sources, choices)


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
