"""Opens an ONNX model as a workload whose parameters are its dynamic dimensions."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import onnx
import onnx.inliner
from onnx import TensorProto

from ....errors import SandboxError
from ....limits import MAX_NAME_LENGTH, MAX_NESTING, MAX_OPS, MAX_PARAMETERS
from ....units import quote
from ....workload.ops import Graph
from ....workload.parameters import DTYPE, WEIGHT_DTYPE, Parameter, count
from ....workload.workload import Model, Params, Progress, Request, Workload
from ...formulas import size_of
from .shapes import value_of
from .skim import skim_model
from .walk import Walk

_FLOATS: dict[int, str] = {
    TensorProto.FLOAT: "fp32",
    TensorProto.FLOAT16: "fp16",
    TensorProto.BFLOAT16: "bf16",
}
_QUANTIZED: dict[int, str] = {
    **dict.fromkeys((TensorProto.INT8, TensorProto.UINT8), "int8"),
    **dict.fromkeys((TensorProto.INT4, TensorProto.UINT4), "int4"),
    **dict.fromkeys((TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT8E5M2), "fp8"),
}
_INTEGER_PRODUCTS = ("MatMulInteger", "QLinearMatMul", "ConvInteger", "QLinearConv")
_USUAL_SIZES = {"batch": 1, "height": 224, "width": 224, "channel": 3}  # by a word in the dimension's name
_USUAL_LENGTH = 128


@dataclass(frozen=True, eq=False)
class _Network:
    model: onnx.ModelProto
    opset: int
    inputs: dict[str, tuple[int, list[int | str]]]  # element type, and each size or its formula
    symbols: dict[str, str]  # the model's names for dimensions, and their formulas
    batch: int | str


def read_onnx(path: Path, progress: Progress) -> Workload:
    model = skim_model(path, progress)
    try:
        if not model.graph.node:
            raise SandboxError("this is not an ONNX model, or it has no nodes")
        model = _inlined(model)
        network, sizes = _network(model)
    except SandboxError as error:
        raise SandboxError(f"{path}: {error}") from None
    description = f"An ONNX model of {len(model.graph.node):,} nodes."
    return Workload(
        path.stem, path.stem, str(path), Model((*sizes, *_types(model)), _build, network), description
    )


def _inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with its own functions written out, once it is known to stay within the limit."""
    functions: dict[tuple[str, str], list[onnx.NodeProto]] = {}
    for function in model.functions:
        functions.setdefault((function.domain, function.name), []).extend(function.node)
    sizes: dict[tuple[str, str], int] = {}

    def size(nodes: Iterable[onnx.NodeProto], depth: int) -> int:
        if depth > MAX_NESTING:
            raise SandboxError(f"its functions call each other deeper than the limit of {MAX_NESTING}")
        total = 0
        for node in nodes:
            key = (node.domain, node.op_type)
            if key in functions and key not in sizes:
                sizes[key] = size(functions[key], depth + 1)
            total += max(sizes.get(key, 1), 1)
            total += sum(size(a.g.node, depth + 1) for a in node.attribute if a.HasField("g"))
            if total > MAX_OPS:
                raise SandboxError(f"it has more nodes than the limit of {MAX_OPS:,}")
        return total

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
    batch = next((sizes[0] for _, sizes in inputs.values() if sizes), 1)
    return _Network(model, opset, inputs, symbols, batch), list(parameters.values())


def _formula(symbol: str, axis: int, parameters: dict[str, Parameter]) -> str:
    """A dimension's name as a formula, adding the parameters that it needs: "past + 1" needs "past"."""
    names = re.findall(r"[A-Za-z_]\w*", symbol, re.ASCII)
    try:
        size_of(symbol, dict.fromkeys(set(names) - {DTYPE.name, WEIGHT_DTYPE.name, "progress"}, 2))
    except SandboxError:
        plain = re.sub(r"\W+", "_", symbol, flags=re.ASCII).strip("_")[:MAX_NAME_LENGTH]
        symbol = f"{plain}_size" if plain[:1].isalpha() else f"size_{plain}"
        names = [symbol]
    for name in names:
        usual = next(
            (size for word, size in _USUAL_SIZES.items() if word in name.lower()),
            _USUAL_LENGTH if axis else 1,
        )
        label = name.replace("_", " ").capitalize()
        parameter = count(
            name, label, "A dynamic dimension of the model's inputs.", usual, main=len(parameters) < 3
        )
        parameters.setdefault(name, replace(parameter, minimum=0) if "past" in name else parameter)
    if len(parameters) > MAX_PARAMETERS:
        raise SandboxError(f"it has more dynamic dimensions than the limit of {MAX_PARAMETERS}")
    return symbol


def _types(model: onnx.ModelProto) -> tuple[Parameter, Parameter]:
    """The type parameters, by default the types that hold most of the model's weights."""
    held: Counter[int] = Counter(given.type.tensor_type.elem_type for given in model.graph.input)
    for tensor in model.graph.initializer:
        if value := value_of(tensor.data_type, tensor.dims):
            held[tensor.data_type] += value.elements
    ranked = [element_type for element_type, _ in held.most_common()]
    dtype = next((_FLOATS[t] for t in ranked if t in _FLOATS), DTYPE.default)
    if any(node.op_type in _INTEGER_PRODUCTS for node in model.graph.node):
        dtype = "int8"
    weight_dtype = next((_QUANTIZED.get(t) for t in ranked if t in _FLOATS | _QUANTIZED), None)
    if not model.graph.initializer or weight_dtype in (None, dtype):
        return replace(DTYPE, default=dtype), WEIGHT_DTYPE
    return replace(DTYPE, default=dtype), replace(WEIGHT_DTYPE, default=str(weight_dtype))


def _build(network: _Network, params: Params, request: Request) -> Graph:
    def resolved(size: int | str) -> int:
        return size if isinstance(size, int) else int(size_of(size, params))

    symbols = {symbol: resolved(formula) for symbol, formula in network.symbols.items()}
    walk = Walk(params, network.opset, symbols)
    for name, (element_type, sizes) in network.inputs.items():
        value = value_of(element_type, [resolved(size) for size in sizes])
        if not value:
            raise SandboxError(f"the input {quote(name)} has an impossible shape")
        walk.add_input(name, value)
    walk.run(network.model.graph, request.progress)
    return walk.finish(network.model.graph, resolved(network.batch))
