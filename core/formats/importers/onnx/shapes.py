"""Works out the shapes of a node's results, one node at a time.

Exporters compute shapes inside the graph (Shape, Gather, Concat, Reshape), where ONNX's own inference
loses them. So small constants are evaluated along the way, and one pass in order resolves everything.
"""

import contextlib
import functools
import math
import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ....limits import MAX_RANK, MAX_TENSOR_ELEMENTS
from ..graphs.program import Element, element, may_be_mask

_SMALL_ELEMENTS = 64  # values are followed up to this size, which is ample for a shape
_EVALUATED = {
    *("Abs", "Add", "Ceil", "Clip", "Div", "Floor", "Max", "Min", "Mod", "Mul", "Neg", "Pow", "Reciprocal"),
    *("Round", "Sqrt", "Sub", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceSum", "Cast", "CastLike"),
    *("And", "Or", "Not", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Where"),
    *("Concat", "ConstantOfShape", "Expand", "Flatten", "Gather", "Identity", "Range", "Reshape", "Slice"),
    *("Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"),
}
# ONNX's inference divides by these without checking them.
_POSITIVE = frozenset(("strides", "dilations", "kernel_shape", "group", "blocksize", "num_outputs"))


class Known(NamedTuple):
    """What is known of a tensor. `data` is given only for small constants and for masks."""

    element_type: int
    shape: tuple[int, ...]
    data: np.ndarray | None = None

    @property
    def elements(self) -> int:
        return math.prod(self.shape)


def known_of(element_type: int, shape: Sequence[int]) -> Known | None:
    """None if no tensor can have this shape."""
    possible = len(shape) <= MAX_RANK and all(0 <= size <= MAX_TENSOR_ELEMENTS for size in shape)
    return Known(element_type, tuple(shape)) if possible else None


@functools.lru_cache(maxsize=256)
def element_of(element_type: int) -> Element:
    known = element_type in onnx.TensorProto.DataType.values()
    return element(onnx.TensorProto.DataType.Name(element_type) if known else "float")


@functools.cache
def type_of(wanted: Element) -> int:
    types = onnx.TensorProto.DataType.values()
    return next((each for each in types if element_of(each) == wanted), onnx.TensorProto.FLOAT)


def is_followed(tensor: onnx.TensorProto) -> bool:
    """Whether its values matter: it is small enough to be a shape, or may be a mask."""
    if len(tensor.dims) > MAX_RANK:
        return False
    is_named = bool(re.search("mask|tril|triu|causal", str(tensor.name), re.IGNORECASE))
    return math.prod(tensor.dims) <= _SMALL_ELEMENTS or may_be_mask(
        tensor.dims, element_of(tensor.data_type), is_named
    )


def constant(tensor: onnx.TensorProto) -> Known | None:
    value = known_of(tensor.data_type, tensor.dims)
    # Asking for an external tensor's data would open the file that it names.
    if value and is_followed(tensor) and tensor.data_location != onnx.TensorProto.EXTERNAL:
        try:
            return _known(numpy_helper.to_array(tensor)) or value
        except Exception:  # the data can disagree with its type or shape in many ways
            return value
    return value


def _known(data: np.ndarray) -> Known | None:
    return (
        Known(helper.np_dtype_to_tensor_dtype(data.dtype), data.shape, data)
        if data.dtype.kind in "biuf"
        else None
    )


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {a.name: helper.get_attribute_value(a) for a in node.attribute if a.type and not a.ref_attr_name}


class Inference:
    """Remembers its answers, since the layers of a model repeat."""

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self._answers: dict[tuple[Any, ...], list[Known | None]] = {}

    def results(self, node: onnx.NodeProto, inputs: list[Known | None]) -> list[Known | None]:
        """`inputs` has None for those that are left out. A result is None where it cannot be told."""
        inputs = [v._replace(data=None) if v and v.elements > _SMALL_ELEMENTS else v for v in inputs]
        if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
            return [constant(node.attribute[0].t)] * len(node.output)
        key = (
            node.op_type,
            tuple(map(bool, node.output)),
            *(attribute.SerializeToString() for attribute in node.attribute),
            *(v and (v.element_type, v.shape, v.data is not None and v.data.tobytes()) for v in inputs),
        )
        if key not in self._answers:
            try:
                with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                    found = self._infer(node, inputs)
            except Exception:  # onnx reports a node that makes no sense with errors of many types
                found = []
            self._answers[key] = (found + [None] * len(node.output))[: len(node.output)]
        return self._answers[key]

    def _infer(self, original: onnx.NodeProto, inputs: list[Known | None]) -> list[Known | None]:
        settings = attributes(original)
        if original.op_type == "Constant":
            (value,) = settings.values()
            return [
                constant(
                    numpy_helper.from_array(
                        np.array(value, np.float32 if "float" in next(iter(settings)) else np.int64)
                    )
                )
            ]
        if original.op_type in ("Shape", "Size") and inputs[0]:
            sizes = inputs[0].shape[settings.get("start") : settings.get("end")]
            return [_known(np.array(sizes if original.op_type == "Shape" else inputs[0].elements, np.int64))]
        if any(np.min(settings[name]) < 1 for name in _POSITIVE & settings.keys()) or any(
            attribute.HasField("g") or attribute.t.data_location for attribute in original.attribute
        ):
            return []
        given = {f"in{index}": value for index, value in enumerate(inputs) if value}
        node = helper.make_node(
            original.op_type,
            [f"in{index}" if value else "" for index, value in enumerate(inputs)],
            [f"out{index}" if name else "" for index, name in enumerate(original.output)],
        )
        node.attribute.extend(original.attribute)
        data = {name: value.data for name, value in given.items() if value.data is not None}
        types = onnx.shape_inference.infer_node_outputs(
            onnx.defs.get_schema(node.op_type, self.opset),
            node,
            {
                name: helper.make_tensor_type_proto(value.element_type, value.shape)
                for name, value in given.items()
            },
            {name: numpy_helper.from_array(array) for name, array in data.items()},
            opset_imports=[helper.make_opsetid("", self.opset)],
        )
        results = [declared(types[name], {}) if name in types else None for name in node.output]
        small = all(result and result.elements <= _SMALL_ELEMENTS for result in results)
        if small and node.op_type in _EVALUATED and len(data) == len(given):
            with contextlib.suppress(ValueError):  # the shapes stand, even where the values cannot be had
                return [_known(array) for array in _run(node, self.opset, list(data.values()))]
        return results


def evaluated(node: onnx.NodeProto, opset: int, *inputs: np.ndarray) -> np.ndarray:
    """A node's first result by ONNX's own definition, from those of its inputs that are given."""
    return _run(node, opset, list(inputs))[0]


def _run(node: onnx.NodeProto, opset: int, inputs: list[np.ndarray]) -> list[np.ndarray]:
    from onnx.reference import ReferenceEvaluator  # slow to import, and most vision models never need it

    data = dict(zip(filter(None, node.input), inputs, strict=True))
    try:
        if any(attribute.t.data_location for attribute in node.attribute):
            raise ValueError("its data is in another file")
        opsets = [helper.make_opsetid("", opset)]
        function = helper.make_function("shapes", "node", list(data), node.output, [node], opsets)
        return list(map(np.asarray, ReferenceEvaluator(function).run(None, data, attributes={})))
    except Exception as error:  # the evaluator reports a node that makes no sense with errors of many types
        raise ValueError from error


def declared(proto: onnx.TypeProto, symbols: dict[str, int]) -> Known | None:
    """The value that a type describes, if each of its sizes is a number or one of `symbols`."""
    if not proto.tensor_type.HasField("shape"):
        return None
    sizes = [
        d.dim_value if d.HasField("dim_value") else symbols.get(d.dim_param, -1)
        for d in proto.tensor_type.shape.dim
    ]
    return known_of(proto.tensor_type.elem_type, sizes)
