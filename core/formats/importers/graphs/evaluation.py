"""Computes parts of values that do not depend on the data: a few rows of a mask, or a loop's bound.

Only the elements that are asked for are computed, so the cost does not grow with a mask's area.
"""

import math
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from .program import MISFITS, Recipe, Step, Unknown, Value

Place = Sequence[np.ndarray]  # a coordinate on each axis; they broadcast together

_TYPES = {"float": np.float32, "int": np.int64, "bool": np.bool_}
_MOST_WHOLE = 2**22  # elements of a value that is computed whole
_MOST_KEPT = 2**24  # elements of remembered answers
_MOST_WORK = 2**30  # elements computed for a program, with each visit counted as `_VISIT`
_VISIT = 2**13
_DEEPEST = 150


class NotKnown(Exception):
    """The value depends on the data, or on an op that has no recipe."""


class Evaluator:
    """With `lenient`, what is not known takes the value that masks nothing: true, or zero."""

    def __init__(self, lenient: bool = False) -> None:
        self._lenient = lenient
        self._answers: OrderedDict[tuple[object, ...], tuple[np.ndarray, bool]] = OrderedDict()
        self._kept = self._work = self._depth = 0
        self.guessed = False  # whether a matrix that may be a mask was not known

    def number(self, value: Value | None) -> int | None:
        try:
            return int(self.whole(value).item()) if value and value.elements == 1 else None
        except (NotKnown, *MISFITS):
            return None

    def whole(self, value: Value) -> np.ndarray:
        if value.elements > _MOST_WHOLE or max(value.shape, default=0) > _MOST_WHOLE:
            raise NotKnown
        return np.broadcast_to(self.at(value, np.indices(value.shape, sparse=True)), value.shape)

    def at(self, value: Value, place: Place) -> np.ndarray:
        key = (value, *((each.shape, each.tobytes()) for each in place))
        if key in self._answers:
            self._answers.move_to_end(key)
            answer, guessed = self._answers[key]
            self.guessed |= guessed
            return answer
        before, self.guessed = self.guessed, False
        self._depth += 1
        try:
            with np.errstate(all="ignore"):
                answer = np.asarray(self._computed(value, place)).astype(
                    _TYPES[value.element.kind], copy=False
                )
        except (NotKnown, *MISFITS):
            answer = self._guess(value, place)
        finally:
            self._depth -= 1
            guessed, self.guessed = self.guessed, self.guessed or before
        self._remember(key, answer, guessed)
        return answer

    def _guess(self, value: Value, place: Place) -> np.ndarray:
        is_given_mask = not value.maker and "mask" in value.name.lower()
        if not self._lenient or (value.element.kind == "int" and not is_given_mask):
            raise NotKnown from None
        step = value.maker
        could_mask = (
            not step or step.recipe or isinstance(step.work, Unknown) or value.element.kind != "float"
        )
        self.guessed |= bool(could_mask) and sum(each.size > 1 for each in place) > 1
        return np.asarray(value.element.kind != "float", _TYPES[value.element.kind])

    def _remember(self, key: tuple[object, ...], answer: np.ndarray, guessed: bool) -> None:
        self._answers[key] = answer, guessed
        self._kept += answer.size + _VISIT
        self._work += answer.size
        while self._kept > _MOST_KEPT:
            self._kept -= self._answers.popitem(last=False)[1][0].size + _VISIT

    def _computed(self, value: Value, place: Place) -> np.ndarray:
        if value.data is not None:
            return value.data[tuple(place)]
        step = value.maker
        self._work += _VISIT
        if not step or not step.recipe or value is not step.outputs[0]:
            raise NotKnown
        if self._work > _MOST_WORK or self._depth > _DEEPEST:
            raise NotKnown
        return self._follow(step, step.recipe, place)

    def _follow(self, step: Step, recipe: Recipe, place: Place) -> np.ndarray:
        result = step.outputs[0]
        if recipe.kind == "whole":
            if result.elements > _MOST_WHOLE:
                raise NotKnown
            self._work += result.elements
            return np.reshape(recipe.function(*map(self.whole, step.inputs)), result.shape)[tuple(place)]
        if recipe.kind == "move":
            return self.at(step.inputs[0], _moved(recipe, step.inputs[0].shape, result.shape, place))
        if recipe.kind == "reshape":
            return self.at(step.inputs[0], _reshaped(step.inputs[0].shape, result.shape, place))
        operands = [self.at(value, _broadcast(value.shape, place)) for value in step.inputs]
        return recipe.function(place, *operands) if recipe.kind == "place" else recipe.function(*operands)


def trips_while(comparison: str, gap: float, step: float) -> int | None:
    """How often `gap` compares with zero as lt, le, gt, ge or ne says, if `step` is added each time."""
    if comparison in ("gt", "ge") or (comparison == "ne" and gap > 0):
        gap, step = -gap, -step
    if step <= 0 or comparison == "eq":
        return None
    return max(math.floor(-gap / step) + 1 if comparison in ("le", "ge") else math.ceil(-gap / step), 0)


def _broadcast(shape: tuple[int, ...], place: Place) -> Place:
    own = place[len(place) - len(shape) :]
    return [each if size > 1 else np.asarray(0) for each, size in zip(own, shape, strict=True)]


def _moved(recipe: Recipe, source: tuple[int, ...], result: tuple[int, ...], place: Place) -> Place:
    """Moves each of the source's coordinates as its data would be moved. Their grids take no memory."""
    if max(source, default=0) > _MOST_WHOLE:
        raise NotKnown
    found = []
    for line in np.indices(source, sparse=True):
        grid = np.broadcast_to(recipe.function(np.broadcast_to(line, source)), result)
        along = zip(place, grid.strides, strict=True)
        found.append(np.asarray(grid[tuple(each if stride else 0 for each, stride in along)]))
    return found


def _reshaped(source: tuple[int, ...], result: tuple[int, ...], place: Place) -> Place:
    """Trailing axes that both have keep their coordinates, so that rows and columns stay apart."""
    sizes, own = (
        [size for size in source if size > 1],
        [(s, p) for s, p in zip(result, place, strict=True) if s > 1],
    )
    tail: list[np.ndarray] = []
    while sizes and own and sizes[-1] == own[-1][0]:
        sizes.pop()
        tail.insert(0, own.pop()[1])
    flat = np.ravel_multi_index([each for _, each in own], [size for size, _ in own]) if own else 0
    found = iter([*map(np.asarray, np.unravel_index(flat, sizes) if sizes else ()), *tail])
    return [next(found) if size > 1 else np.asarray(0) for size in source]
