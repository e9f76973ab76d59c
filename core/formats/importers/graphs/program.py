"""A framework's graph in neutral terms: values with known shapes, and the steps that make them."""

import contextlib
import functools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from ....dtypes import DType
from ....errors import SandboxError
from ....limits import MAX_DIMENSION, MAX_NESTING, MAX_RANK, MAX_TENSOR_ELEMENTS
from ....units import quote

# What reading a step raises if its inputs and settings do not fit together.
MISFITS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)
_TYPE_NAME = re.compile(r"(bf|bfloat|f|float|tf|[us]?i|u?int)(\d{1,3})")


class Element(NamedTuple):
    """The type of a value's elements. `dtype` is the nearest one that chips compute in."""

    kind: Literal["float", "int", "bool"]
    bits: int
    dtype: DType | None = None

    @property
    def is_narrow(self) -> bool:
        return self.dtype is not None and self.bits <= 8


@functools.lru_cache(maxsize=256)
def element(name: str) -> Element:
    """From any framework's name for it, such as bf16, ui8 or FLOAT8E4M3FN."""
    name = name.lower()
    if name in ("bool", "i1"):
        return Element("bool", 8)
    match = _TYPE_NAME.match({"float": "f32", "double": "f64"}.get(name, name))
    family, bits = (match[1], max(int(match[2]), 1)) if match else ("f", 64)
    if "i" in family:
        return Element("int", bits, "int4" if bits <= 4 else "int8" if bits <= 8 else None)
    half: DType = "bf16" if family.startswith("b") else "fp16"
    return Element(
        "float", bits, "fp4" if bits <= 4 else "fp8" if bits <= 8 else half if bits <= 16 else "fp32"
    )


class Value:
    """A tensor. A view's `root` is the value whose data it addresses, `touched` elements of it."""

    __slots__ = ("data", "element", "elements", "maker", "name", "role", "root", "shape", "touched")

    def __init__(self, shape: Sequence[int], element: Element, data: np.ndarray | None = None) -> None:
        if len(shape) > MAX_RANK or min(shape, default=0) < 0 or math.prod(shape) > MAX_TENSOR_ELEMENTS:
            raise SandboxError(
                f"a tensor has the shape {quote(list(shape))}; it may have up to {MAX_RANK} axes "
                f"and {MAX_TENSOR_ELEMENTS:,} elements"
            )
        self.shape, self.element, self.data = tuple(shape), element, data
        self.touched = self.elements = math.prod(shape)
        self.root = self
        self.maker: Step | None = None
        self.name = ""
        self.role: Literal["constant", "weight", "input", "state"] = "constant"  # if it has no maker

    def like(self, *shape: int) -> "Value":
        return Value(shape or self.shape, self.element)


def constant(data: Any) -> Value:
    array = np.asarray(data)
    return Value(array.shape, element(array.dtype.name), array)


def may_be_mask(shape: Sequence[int], of: Element, is_likely: bool = False) -> bool:
    """Whether a stored tensor's data is worth reading. No layer's weights are a stack of one wide matrix."""
    is_matrix = len(shape) >= 2 and min(shape[-2:]) > 1 and math.prod(shape) * of.bits <= 8 * 2**24
    is_lone = is_matrix and len(shape) > 2 and shape[-3] == 1 and min(shape[-2:]) > 11
    return is_matrix and (
        is_likely or of.kind == "bool" or (is_lone and (len(shape) > 3 or shape[1] == shape[2]))
    )


class View(NamedTuple):
    """The first input, addressed or typed another way. Any others are its scales and zero points.

    A loop hands a `carry` from trip to trip, and a `stack` holds a result of every trip.
    """

    how: Literal["part", "carry", "stack"] = "part"


class VectorWork(NamedTuple):
    """Each of `costs` on `elements`, by default those of the result. `axis` is the one that it reduces."""

    op: str
    costs: tuple[str, ...]
    elements: int = 0
    axis: int | None = None


class Product(NamedTuple):
    m: int
    n: int
    k: int
    batch: int = 1
    taps: int = 1
    useful: float = 1.0


class Attend(NamedTuple):
    """Of queries, keys, values and perhaps a mask, which keeps scores where it is true or is not very low."""

    batch: int
    q_len: int
    kv_len: int
    heads: int
    kv_heads: int
    head_dim: int
    value_dim: int
    causal: bool = False
    window: int = 0


class Lookup(NamedTuple):
    """Picks from the first input by the others, and sums each `pooling` of the picks."""

    pooling: int = 1


class Update(NamedTuple):
    """Writes the second input into the first. With `rebinds`, later readers of the first see the change."""

    rebinds: bool = False


class Unknown(NamedTuple):
    """An op that is not modelled, whose results arrive from main memory."""


Work = View | VectorWork | Product | Attend | Lookup | Update | Unknown


class Recipe(NamedTuple):
    """How to compute a step's first result, should it be a mask or a loop's bound.

    `function` takes: for `each`, arrays that broadcast together; for `place`, the coordinates and then such
    arrays; for `move`, the first input, of which it gives a numpy view; for `whole`, all the inputs.
    """

    kind: Literal["each", "place", "move", "reshape", "whole"]
    function: Callable[..., Any] = lambda first, *others: first


@dataclass(eq=False, slots=True)
class Loop:
    name: str
    trips: int  # with those of the loops around it
    depth: int = 0


@dataclass(eq=False, slots=True)
class Step:
    name: str
    work: Work
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    loop: Loop
    recipe: Recipe | None = None


class Program:
    """A reader adds its graph's steps in order. A loop's body is added once."""

    def __init__(self, trips: int = 1) -> None:
        self.steps: list[Step] = []
        self.stored: list[Value] = []  # inputs and weights
        self.outputs: list[Value] = []
        self.candidates: set[Value] = set()  # inputs that may be weights, where a format does not say
        self.carried: dict[Value, Value] = {}  # a trip's result, and the value that the next one begins with
        self.warnings: dict[str, None] = {}
        self.not_modelled: Counter[str] = Counter()
        self.misfits: Counter[str] = Counter()
        self.first_misfit = ""
        self.assumes_trips = False
        self._trips = trips
        self._loop = Loop("model", 1)

    def store(self, name: str, value: Value, role: Literal["weight", "input"]) -> Value:
        value.name, value.role = str(name), role
        self.stored.append(value)
        return value

    def add(
        self, name: str, work: Work, inputs: Sequence[Value], *outputs: Value, recipe: Recipe | None = None
    ) -> Value:
        """Returns the first output."""
        first, step = outputs[0], Step(name, work, tuple(inputs), outputs, self._loop, recipe)
        source = step.inputs[0] if isinstance(work, View | Update) else None
        if len(step.inputs) < (
            3 if isinstance(work, Attend) else 2 * isinstance(work, Product | Lookup | Update)
        ):
            raise ValueError("too few inputs")
        if not all(isinstance(value, Value) for value in inputs):
            raise TypeError("an input is not a tensor")
        for output in outputs:
            output.maker = step
            if source and not (isinstance(work, View) and work.how == "stack"):
                output.root = source.root
                if isinstance(work, View):
                    output.touched = min(source.touched, output.elements)
        self.steps.append(step)
        return first

    def leave_out(
        self, kind: str, inputs: Sequence[Value], outputs: Sequence[Value], misfit: str = ""
    ) -> None:
        """`misfit` is the name of a step whose kind is known, but whose shapes could not be worked out."""
        (self.misfits if misfit else self.not_modelled)[kind] += 1
        self.first_misfit = self.first_misfit or misfit
        if fresh := [output for output in outputs if not output.maker]:
            self.add(kind, Unknown(), inputs, *fresh)

    def warn(self, warning: str) -> None:
        self.warnings[warning] = None

    def assumed_trips(self) -> int:
        self.assumes_trips = True
        self.warn(f"A loop's length depends on the data, and is taken to be {self._trips:,}; set trips.")
        return self._trips

    @contextlib.contextmanager
    def loop(self, name: str, trips: int) -> Iterator[None]:
        outer = self._loop
        if trips * outer.trips > MAX_DIMENSION or outer.depth >= MAX_NESTING:
            raise SandboxError(
                f"the loop {quote(name)} is past the limit of {MAX_DIMENSION:,} trips in all, "
                f"or of {MAX_NESTING} loops within each other"
            )
        self._loop = Loop(name, max(trips, 0) * outer.trips, outer.depth + 1)
        try:
            yield
        finally:
            self._loop = outer

    def carry(self, start: Value) -> Value:
        """What a trip begins with. Give the trip's result to `hand_on`."""
        return self.add("carry", View("carry"), [start], start.like())

    def hand_on(self, result: Value, carry: Value) -> None:
        if result.root is not carry.root and result.root.elements == carry.touched:
            self.carried.setdefault(result.root, carry)

    def costliest(self, branches: Sequence[Callable[[], Any]]) -> Any:
        """Keeps the steps of the branch with the most work, and returns what it returned."""
        before, tried = self.steps, []
        try:
            for branch in branches:
                self.steps = []
                result = branch()
                tried.append((_cost(self.steps), self.steps, result))
        finally:
            self.steps = before
        cost, steps, result = max(tried, key=lambda each: each[0])
        if any(other[0][0] != cost[0] for other in tried):
            self.warn("Where a branch depends on the data, the one with the most work is taken.")
        self.steps += steps
        return result


def multiplications(step: Step) -> int:
    work = step.work
    if isinstance(work, Attend):
        scores = work.batch * work.heads * work.q_len * work.kv_len
        return step.loop.trips * scores * (work.head_dim + work.value_dim)
    return step.loop.trips * work.m * work.n * work.k * work.batch if isinstance(work, Product) else 0


def _cost(steps: list[Step]) -> tuple[int, int]:
    vector_steps = (step for step in steps if isinstance(step.work, VectorWork))
    return sum(map(multiplications, steps)), sum(s.loop.trips * s.outputs[0].elements for s in vector_steps)
