"""One call of an ATen op, as the functions that read each op see it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ..graphs.program import Program, Value


@dataclass(slots=True)
class Call:
    """Arguments are values, numbers and lists of them, by name. Those left at their defaults are absent."""

    program: Program
    name: str
    op: str  # as `plain_name` gives it
    in_place: bool
    arguments: dict[str, Any]
    outputs: list[Value]

    @property
    def result(self) -> Value:
        return self.outputs[0]

    def __getitem__(self, place: int) -> Any:
        return list(self.arguments.values())[place]

    def get(self, name: str, default: Any = None) -> Any:
        given = self.arguments.get(name)
        return default if given is None else given

    def tensors(self) -> list[Value]:
        return list(values_in(list(self.arguments.values())))


def values_in(argument: object) -> Iterator[Value]:
    if isinstance(argument, Value):
        yield argument
    elif isinstance(argument, list):
        for each in argument:
            yield from values_in(each)


Reader = Callable[[Call], object]


def each(names: str, reader: Reader) -> dict[str, Reader]:
    return dict.fromkeys(names.split(), reader)
