"""Opens an ONNX model as a workload whose parameters are its dynamic dimensions."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import onnx
import onnx.inliner

from ....errors import SandboxError
from ....limits import MAX_NAME_LENGTH, MAX_NESTING, MAX_ONNX_GRAPH_BYTES, MAX_OPS
from ....units import quote
from ....workload.parameters import Parameter
from ....workload.workload import Params, Progress, Workload
from ...formulas import names_in, size_of
from ..graphs.program import Program
from ..graphs.workload import RESERVED, dimension, graph_workload
from .shapes import element_of, known_of
from .skim import skim_model
from .walk import Walk

_USUAL_SIZES = {"batch": 1, "height": 224, "width": 224, "channel": 3}  # by a word in the dimension's name
_USUAL_LENGTH = 128


@dataclass(frozen=True, eq=False)
class _Network:
    model: onnx.ModelProto
    opset: int
    inputs: dict[str, tuple[int, list[int | str]]]  # element type, and each size or its formula
    symbols: dict[str, str]  # the model's names for dimensions, and their formulas

    def trace(self, program: Program, params: Params, progress: Progress) -> None:
        def resolved(size: int | str) -> int:
            return size if isinstance(size, int) else int(size_of(size, params))

        graph = self.model.graph
        walk = Walk(program, self.opset, {name: resolved(formula) for name, formula in self.symbols.items()})
        # A model may be saved with its weights as inputs.
        has_weights = any(element_of(t.data_type).dtype and len(t.dims) > 1 for t in graph.initializer)
        for name, (element_type, sizes) in self.inputs.items():
            value = walk.bind(name, known_of(element_type, [resolved(size) for size in sizes]))
            if not value:
                raise SandboxError(f"the input {quote(name)} has an impossible shape")
            program.store(name, value, "input")
            if not has_weights and all(isinstance(size, int) for size in sizes):
                program.candidates.add(value)
        program.outputs = [bound[1] for bound in walk.run(graph, progress) if bound]


def read_onnx(path: Path, progress: Progress) -> Workload:
    model = skim_model(path, lambda fraction: progress(fraction / 4))
    try:
        if not model.graph.node:
            raise SandboxError("this is not an ONNX model, or it has no nodes")
        model = _inlined(model)
        network, sizes = _network(model)
    except SandboxError as error:
        raise SandboxError(f"{path}: {error}") from None
    description = f"An ONNX model of {len(model.graph.node):,} nodes."
    return graph_workload(
        path, network, sizes, description, lambda fraction: progress((1 + 3 * fraction) / 4)
    )


def _inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with its own functions written out, once it is known to stay within the limit."""
    functions: dict[tuple[str, str], list[onnx.NodeProto]] = {}
    for function in model.functions:
        functions.setdefault((function.domain, function.name), []).extend(function.node)
    sizes: dict[tuple[str, str], tuple[int, int]] = {}

    def size(nodes: Iterable[onnx.NodeProto], depth: int) -> tuple[int, int]:
        """In nodes and in bytes."""
        if depth > MAX_NESTING:
            raise SandboxError(f"its functions call each other deeper than the limit of {MAX_NESTING}")
        total = total_bytes = 0
        for node in nodes:
            key = (node.domain, node.op_type)
            if key in functions and key not in sizes:
                sizes[key] = size(functions[key], depth + 1)
            called, called_bytes = sizes.get(key, (0, 0))
            inner = [size(a.g.node, depth + 1) for a in node.attribute if a.HasField("g")]
            total += max(called, 1) + sum(count for count, _ in inner)
            if functions:  # an attribute that is passed in may be copied to each of the function's nodes
                total_bytes += called_bytes + node.ByteSize() + sum(each for _, each in inner)
                total_bytes += called * sum(a.ByteSize() for a in node.attribute)
            if total > MAX_OPS:
                raise SandboxError(f"it has more nodes than the limit of {MAX_OPS:,}")
            if total_bytes > 2 * MAX_ONNX_GRAPH_BYTES:
                raise SandboxError(f"written out, it is over the limit of {MAX_ONNX_GRAPH_BYTES >> 20} MiB")
        return total, total_bytes

    size(model.graph.node, 0)
    try:
        return onnx.inliner.inline_local_functions(model) if sizes else model
    except Exception:  # the calls are then reported as ops that are not modelled
        return model


def _network(model: onnx.ModelProto) -> tuple[_Network, list[Parameter]]:
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs: dict[str, tuple[int, list[int | str]]] = {}
    symbols: dict[str, str] = {}
    parameters: dict[str, Parameter] = {}
    for given in model.graph.input:
        tensor = given.type.tensor_type
        if given.name in weights:
            continue
        if not tensor.HasField("shape"):
            raise SandboxError(f"the input {quote(given.name)} has no shape; export the model with one")
        sizes: list[int | str] = []
        for axis, dim in enumerate(tensor.shape.dim):
            if dim.HasField("dim_value") and dim.dim_value >= 0:
                sizes.append(dim.dim_value)
                continue
            symbol = (
                str(dim.dim_param)
                if dim.dim_param not in ("", "?")
                else f"{given.name}_{axis}"
                if axis
                else "batch"
            )
            sizes.append(symbols.setdefault(symbol, _formula(symbol, axis, parameters)))
        inputs[given.name] = (tensor.elem_type, sizes)
    versions = [entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")]
    newest = onnx.defs.onnx_opset_version()
    # Before version 7, few ops have shape inference, and version 7's rules fit them.
    opset = min(max(max(versions, default=newest), 7), newest)
    return _Network(model, opset, inputs, symbols), list(parameters.values())


def _formula(symbol: str, axis: int, parameters: dict[str, Parameter]) -> str:
    """A dimension's name as a formula, adding the parameters that it needs: "past + 1" needs "past"."""
    try:
        names = names_in(symbol)
        size_of(symbol, {name: 2 for name in names if name not in RESERVED and name.isascii()})
    except SandboxError:
        plain = re.sub(r"\W+", "_", symbol, flags=re.ASCII).strip("_")[:MAX_NAME_LENGTH]
        symbol = f"{plain}_size" if plain[:1].isalpha() else f"size_{plain}"
        names = [symbol]
    for name in names:
        usual = next(
            (size for word, size in _USUAL_SIZES.items() if word in name.lower()),
            _USUAL_LENGTH if axis else 1,
        )
        parameters.setdefault(name, dimension(name, usual, len(parameters)))
    return symbol
