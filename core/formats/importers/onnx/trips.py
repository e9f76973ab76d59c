"""How often a Loop's condition lets it run, if it only compares a counter with a bound."""

import math
from collections.abc import Callable

import numpy as np
import onnx

from ..graphs.evaluation import trips_while
from .shapes import Inference, Known, constant

_COMPARISONS = {"Less": "lt", "LessOrEqual": "le", "Greater": "gt", "GreaterOrEqual": "ge"}


def counted_trips(
    body: onnx.GraphProto,
    starts: list[Known | None],
    outer: Callable[[str], Known | None],
    inference: Inference,
) -> float | None:
    """Infinite if the condition always holds, and None if it depends on the data."""
    makers = {name: node for node in body.node for name in node.output}
    test = makers.get(body.output[0].name)
    for _ in range(8):
        if test and test.op_type in ("Identity", "Cast") and test.input[0] in makers:
            test = makers[test.input[0]]
    gaps = []
    for trip in (0, 1):
        given = [constant(onnx.numpy_helper.from_array(np.array(each))) for each in (np.int64(trip), True)]
        known = _constants(body, [*given, *starts], outer, inference)
        condition = known(body.output[0].name)
        if not condition or condition.data is None:
            return None
        if not condition.data.all():
            return trip + 1
        starts = [known(output.name) for output in body.output[1:]]
        if test and test.op_type in _COMPARISONS:
            left, right = (np.ravel(getattr(known(name), "data", ()))[0] for name in test.input)
            gaps.append(float(left) - float(right))
    if not test or not gaps:
        return math.inf if not test or test.op_type in ("Identity", "Constant") else None
    more = trips_while(_COMPARISONS[test.op_type], gaps[0], gaps[1] - gaps[0])
    return None if more is None else more + 1  # the condition is tested after each trip


def _constants(
    body: onnx.GraphProto,
    given: list[Known | None],
    outer: Callable[[str], Known | None],
    inference: Inference,
) -> Callable[[str], Known | None]:
    """Runs those nodes of one trip whose inputs are all known numbers."""
    found = dict(zip((info.name for info in body.input), given, strict=False))
    found |= {tensor.name: constant(tensor) for tensor in body.initializer}

    def known(name: str) -> Known | None:
        return found[name] if name in found else outer(name)

    for node in body.node:
        inputs = [known(name) for name in node.input]
        is_fixed = node.op_type == "Shape" or all(each and each.data is not None for each in inputs)
        results = inference.results(node, inputs) if is_fixed else [None] * len(node.output)
        found |= dict(zip(node.output, results, strict=True))
    return known
