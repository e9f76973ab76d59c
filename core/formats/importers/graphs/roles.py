"""Decides which of a program's stored values are weights, inputs or state."""

import re

from .program import Attend, Lookup, Product, Program, Update, Value, VectorWork, View

_WEIGHT_NAME = re.compile(r"param|weight|kernel|bias", re.IGNORECASE)
_DATA_NAME = re.compile(r"(x|inputs?|images?|batch)\b|.*(cache|past|mask)", re.IGNORECASE)


def assign_roles(program: Program) -> None:
    if program.candidates:
        for value in _weights_among(program):
            value.role = "weight"
    mark_state(program)


def mark_state(program: Program) -> None:
    """Whatever is written to, such as a KV cache that is stored as a buffer."""
    for step in program.steps:
        if isinstance(step.work, Update) and step.inputs[0].root.role in ("input", "weight"):
            step.inputs[0].root.role = "state"


def _weights_among(program: Program) -> set[Value]:
    """By their names if they have any, and otherwise by their use.

    An argument is a weight if it is, as given or once scaled, the second operand of a product or the first
    of one with a computed operand; a table that is looked up; or a bias or gain that is broadcast.
    """
    candidates = program.candidates
    origins = {value: [value] for value in candidates}  # the arguments that a value is a plain form of
    data = {value for value in candidates if _DATA_NAME.match(value.name)}
    weights: set[Value] = set()
    for step in program.steps:
        work, sources = step.work, [origins.get(value, []) for value in step.inputs]
        if isinstance(work, View) or (isinstance(work, VectorWork) and _dequantizes(step.inputs, sources)):
            if sources[0] or not isinstance(work, View):
                origins |= dict.fromkeys(step.outputs, [each for source in sources for each in source][:4])
        elif isinstance(work, Product):
            first, second = sources
            if second and not (
                first and work.batch > 1 and step.inputs[0].shape[:1] == step.inputs[1].shape[:1]
            ):
                weights.update(second)
                data.update(first)
            elif not second:
                weights.update(first)
        elif isinstance(work, Lookup) and step.inputs[0].element.dtype:
            weights.update(sources[0])
        elif isinstance(work, VectorWork):
            for value, source in zip(step.inputs, sources, strict=True):
                if value.element.dtype and 1 < value.touched <= max(step.outputs[0].shape, default=0):
                    weights.update(source if value.touched < step.outputs[0].elements else ())
        elif isinstance(work, Attend | Update):
            data.update(*sources)
    named = {value for value in candidates if _WEIGHT_NAME.search(value.name)}
    return named | (weights - data)


def _dequantizes(inputs: tuple[Value, ...], sources: list[list[Value]]) -> bool:
    stored_narrow = any(source[0].element.is_narrow for source in sources if source)
    return stored_narrow and all(
        source or value.touched == 1 for value, source in zip(inputs, sources, strict=True)
    )
