"""Formulas, such as "batch * seq" or "time < 0.5 * start.time". They are parsed, and never run as code."""

import ast
import functools
import math
import operator
import re
import warnings
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from ..errors import SandboxError
from ..limits import MAX_FORMULA_LENGTH
from ..units import in_base_units, quote


class Figure(NamedTuple):
    value: float | str | bool
    style: str = "number"  # how it is shown, such as "time"


Lookup = Callable[[str], Figure]

_SIGNS = str.maketrans({"×": "*", "−": "-", "≤": "<=", "≥": ">=", "\xa0": " "})
_QUOTED = re.compile(r"""('[^']*'|"[^"]*")""")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.USub: operator.neg,
    ast.Div: lambda a, b: a / b if b else math.inf if a else math.nan, ast.FloorDiv: operator.floordiv,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min, "max": max, "floor": math.floor, "ceil": math.ceil, "mod": operator.mod,
}  # fmt: skip
_NODES = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.BoolOp, ast.boolop, ast.Name, ast.Load, *_OPERATORS)
_FLAGS = {"true": True, "false": False}
_LARGEST = 10**30


@functools.lru_cache(maxsize=4096)
def parse(formula: str) -> ast.expr:
    """Refuses all but names, quantities, arithmetic, a few functions, comparisons, `and` and `or`."""
    if len(formula) > MAX_FORMULA_LENGTH:
        raise SandboxError(f"{quote(formula)} is longer than the limit of {MAX_FORMULA_LENGTH} characters")
    pieces = _QUOTED.split(formula.translate(_SIGNS).strip())
    pieces[::2] = map(in_base_units, pieces[::2])
    plain = "".join(pieces)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(plain, mode="eval").body
        if "#" not in plain and all(map(_is_allowed, ast.walk(tree))):
            return tree
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        pass
    raise SandboxError(
        f"{quote(formula)} is not a formula; use names, numbers, + - * / //, "
        f"{', '.join(_FUNCTIONS)} and, in a condition, < <= == != >= >"
    )


def _is_allowed(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        number = node.value
        return isinstance(number, str) or (isinstance(number, int | float) and abs(number) < _LARGEST)
    if isinstance(node, ast.Attribute):
        return isinstance(node.value, ast.Name | ast.Attribute)
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Name) and node.func.id in _FUNCTIONS
    return isinstance(node, _NODES)


def names_in(formula: str) -> list[str]:
    names = (node.id for node in ast.walk(parse(formula)) if isinstance(node, ast.Name))
    return [name for name in dict.fromkeys(names) if name not in _FUNCTIONS]


def evaluate(formula: str, lookup: Lookup) -> Figure:
    value, style = _exact(formula, lookup)
    return Figure(float(value) if isinstance(value, Fraction) else value, style)


def size_of(formula: str, params: Mapping[str, object]) -> int | float:
    """The value of a formula of a workload's parameters, as an int if it is whole."""

    def lookup(name: str) -> Figure:
        value = params.get(name)
        if not isinstance(value, int | float) or isinstance(value, bool):
            raise SandboxError(f"{quote(name)} is not a number in [params]")
        return Figure(value)

    value, _ = _exact(formula, lookup)
    if not isinstance(value, Fraction):
        raise SandboxError(f"{quote(formula)} has no finite value")
    if abs(value) > _LARGEST:
        raise SandboxError(f"{quote(formula)} is far too large")
    return int(value) if value.denominator == 1 else float(value)


def _exact(formula: str, lookup: Lookup) -> tuple[Any, str]:
    try:
        return _value(parse(formula), lookup)
    except TypeError:
        raise SandboxError(
            f"{quote(formula)} mixes text with numbers, or gives a function too few or too many"
        ) from None


def _value(node: ast.expr, lookup: Lookup) -> tuple[Any, str]:
    """With its style. Finite numbers are fractions, so that 0.1 * 30 is a whole number."""
    if isinstance(node, ast.Constant):
        return _fraction(node.value), "number"
    if isinstance(node, ast.BoolOp):
        combine = all if isinstance(node.op, ast.And) else any
        return combine(_value(side, lookup)[0] for side in node.values), "number"
    if isinstance(node, ast.Compare):
        sides = [_value(side, lookup)[0] for side in (node.left, *node.comparators)]
        return all(_OPERATORS[type(op)](*sides[i : i + 2]) for i, op in enumerate(node.ops)), "number"
    if isinstance(node, ast.BinOp):
        left, right = _value(node.left, lookup), _value(node.right, lookup)
        value, style = _apply(_OPERATORS[type(node.op)], left, right)
        cancelled = isinstance(node.op, ast.Div | ast.FloorDiv) and right[1] != "number"
        return value, "number" if cancelled else style
    if isinstance(node, ast.UnaryOp):
        return _apply(_OPERATORS[type(node.op)], _value(node.operand, lookup))
    if isinstance(node, ast.Call):
        return _apply(_FUNCTIONS[ast.unparse(node.func)], *(_value(each, lookup) for each in node.args))
    name = node.id if isinstance(node, ast.Name) else ast.unparse(node)
    figure = Figure(_FLAGS[name]) if name in _FLAGS else lookup(name)
    return _fraction(figure.value), figure.style


def _apply(function: Callable[..., Any], *operands: tuple[Any, str]) -> tuple[Any, str]:
    if any(isinstance(value, str) for value, _ in operands):
        raise TypeError
    try:
        result = _fraction(function(*(value for value, _ in operands)))
    except (ArithmeticError, ValueError):
        result = math.nan
    if isinstance(result, Fraction) and abs(result) > _LARGEST**4:  # beyond this, float() could overflow
        result = math.inf
    styles = {style for _, style in operands} - {"number"}
    return result, styles.pop() if len(styles) == 1 else "number"


def _fraction(value: object) -> object:
    finite = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf
    return Fraction(str(value)) if finite else value
