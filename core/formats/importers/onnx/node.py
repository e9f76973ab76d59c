"""An ONNX node whose inputs' shapes are known, as the functions that read each op see it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import onnx

from ..graphs.program import Element, Program, Value
from .shapes import attributes


@dataclass(slots=True)
class Node:
    """Inputs that are left out are None, and so are outputs whose shapes are not yet known."""

    program: Program
    name: str
    proto: onnx.NodeProto
    opset: int
    inputs: list[Value | None]
    outputs: list[Value | None]

    @property
    def kind(self) -> str:
        return str(self.proto.op_type)

    def __getitem__(self, index: int) -> Value:
        value = self.inputs[index]
        if not value:
            raise LookupError(index)
        return value

    def optional(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def given(self, start: int = 0) -> list[Value]:
        return [value for value in self.inputs[start:] if value]

    def numbers(self, index: int, setting: str = "") -> list[int] | None:
        """A constant input, which early versions of the op may have had as an attribute."""
        value = self.optional(index)
        if not value:
            return self.setting(setting) if setting else None
        return None if value.data is None else [int(number) for number in value.data.ravel()]

    def setting(self, name: str, default: Any = None) -> Any:
        value = attributes(self.proto).get(name, default)
        if default is not None and type(value) is not type(default):
            raise TypeError(name)
        return value

    @property
    def result(self) -> Value:
        if not self.outputs[0]:
            raise LookupError(0)
        return self.outputs[0]

    def results(self) -> list[Value]:
        return [self.result, *filter(None, self.outputs[1:])]

    def make(self, *shape: int, index: int = 0, of: Element | None = None) -> Value:
        """Gives an output its shape, which ONNX cannot infer for ops of other domains."""
        declared = self.outputs[index] if index < len(self.outputs) else None
        value = Value(shape, declared.element if declared else of or self[0].element)
        if index < len(self.outputs):
            self.outputs[index] = value
        return value


Reader = Callable[[Node], object]


def each(names: str, reader: Reader) -> dict[str, Reader]:
    return dict.fromkeys(names.split(), reader)
