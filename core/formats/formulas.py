"""Arithmetic on a workload's parameters, such as "batch * seq". It is parsed, and never run as code."""

import ast
import functools
import operator
import re
import warnings
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from ..errors import SandboxError
from ..limits import MAX_FORMULA_LENGTH
from ..units import quote

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}
_ALLOWED = re.compile(rf"[\w .+*/()-]{{1,{MAX_FORMULA_LENGTH}}}", re.ASCII)
_LARGEST = 10**30


def evaluate(formula: str, params: Mapping[str, Any]) -> int | float:
    def value(node: ast.expr | None) -> Fraction:
        if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
            return Fraction(_OPERATORS[type(node.op)](value(node.left), value(node.right)))
        if isinstance(node, ast.Constant) and type(node.value) in (int, float):
            return Fraction(str(node.value))
        if isinstance(node, ast.Name):
            if type(params.get(node.id)) not in (int, float):
                raise SandboxError(f"{quote(node.id)} is not a number in [params]")
            return Fraction(str(params[node.id]))
        raise SandboxError(f"{quote(formula)} is not a number, nor a formula of [params] with + - * / and //")

    try:
        result = value(_parse(formula))
    except (ZeroDivisionError, ValueError):
        raise SandboxError(f"{quote(formula)} has no finite value") from None
    if abs(result) > _LARGEST:
        raise SandboxError(f"{quote(formula)} is far too large")
    return int(result) if result.denominator == 1 else float(result)


@functools.lru_cache(maxsize=1024)
def _parse(formula: str) -> ast.expr | None:
    formula = formula.replace("×", "*").strip()
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(formula, mode="eval").body if _ALLOWED.fullmatch(formula) else None
    except SyntaxError:
        return None
