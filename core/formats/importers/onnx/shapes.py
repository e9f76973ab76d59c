"""Works out the shapes of a node's results, one node at a time.

Exporters compute shapes inside the graph (Shape, Gather, Concat, Reshape), where ONNX's own inference
loses them. So small constants are evaluated along the way, and one pass in order resolves everything.
"""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ....limits import MAX_TENSOR_ELEMENTS

_SMALL_ELEMENTS = 64  # values are followed up to this size, which is ample for a shape
_MAX_RANK = 32
_EVALUATED = {
    *("Abs", "Add", "Ceil", "Clip", "Div", "Floor", "Max", "Min", "Mod", "Mul", "Neg", "Pow", "Reciprocal"),
    *("Round", "Sqrt", "Sub", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceSum", "Cast", "CastLike"),
    *("And", "Or", "Not", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Where"),
    *("Concat", "ConstantOfShape", "Expand", "Flatten", "Gather", "Identity", "Range", "Reshape", "Slice"),
    *("Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"),
}
# ONNX's inference divides by these without checking them.
_POSITIVE = frozenset(("strides", "dilations", "kernel_shape", "group", "blocksize", "num_outputs"))


class Value(NamedTuple):
    """What is known of a tensor. `data` is given only for small constants."""

    element_type: int
    shape: tuple[int, ...]
    data: np.ndarray | None = None

    @property
    def elements(self) -> int:
        return math.prod(self.shape)


def value_of(element_type: int, shape: Sequence[int]) -> Value | None:
    """None if no tensor can have this shape."""
    possible = len(shape) <= _MAX_RANK and all(0 <= size <= MAX_TENSOR_ELEMENTS for size in shape)
    return Value(element_type, tuple(shape)) if possible else None


def constant(tensor: onnx.TensorProto) -> Value | None:
    value = value_of(tensor.data_type, tensor.dims)
    # Asking for an external tensor's data would open the file that it names.
    if value and value.elements <= _SMALL_ELEMENTS and tensor.data_location != onnx.TensorProto.EXTERNAL:
        try:
            return _known(numpy_helper.to_array(tensor)) or value
        except Exception:  # the data can disagree with its type or shape in many ways
            return value
    return value


def _known(data: np.ndarray) -> Value | None:
    return (
        Value(helper.np_dtype_to_tensor_dtype(data.dtype), data.shape, data)
        if data.dtype.kind in "biuf"
        else None
    )


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {a.name: helper.get_attribute_value(a) for a in node.attribute if a.type and not a.ref_attr_name}


class Inference:
    """Remembers its answers, since the layers of a model repeat."""

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self._answers: dict[tuple[Any, ...], list[Value | None]] = {}

    def results(self, node: onnx.NodeProto, inputs: list[Value | None]) -> list[Value | None]:
        """`inputs` has None for those that are left out. A result is None where it cannot be told."""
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

    def _infer(self, original: onnx.NodeProto, inputs: list[Value | None]) -> list[Value | None]:
        settings = attributes(original)
        if original.op_type == "Constant":
            (value,) = settings.values()
            if isinstance(value, onnx.TensorProto):
                return [constant(value)]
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
            return self._evaluate(node, data) or results
        return results

    def _evaluate(self, node: onnx.NodeProto, data: dict[str, np.ndarray]) -> list[Value | None]:
        from onnx.reference import ReferenceEvaluator  # slow to import, and most vision models never need it

        function = helper.make_function(
            "shapes", "node", list(data), node.output, [node], [helper.make_opsetid("", self.opset)]
        )
        try:
            return [
                _known(np.asarray(array))
                for array in ReferenceEvaluator(function).run(None, data, attributes={})
            ]
        except Exception:  # the shapes stand, even where the values cannot be had
            return []


def declared(proto: onnx.TypeProto, symbols: dict[str, int]) -> Value | None:
    """The value that a type describes, if each of its sizes is a number or one of `symbols`."""
    if not proto.tensor_type.HasField("shape"):
        return None
    sizes = [
        d.dim_value if d.HasField("dim_value") else symbols.get(d.dim_param, -1)
        for d in proto.tensor_type.shape.dim
    ]
    return value_of(proto.tensor_type.elem_type, sizes)
