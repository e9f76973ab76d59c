"""A lesson's conditions, such as "time < 0.5 * start.time", and its texts with {figures} in them.

They are parsed and walked here, and never run as code.
"""

import ast
import functools
import math
import operator
import re
import warnings
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from .. import units
from ..chip.settings import suggest
from ..errors import SandboxError
from ..limits import MAX_FORMULA_LENGTH
from ..units import quote


class Figure(NamedTuple):
    value: float | str | bool
    style: str = "number"  # a key of STYLES


Lookup = Callable[[str], Figure]


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.3g}"


STYLES: dict[str, Callable[[float], str]] = {
    "number": _number,
    "%": lambda share: f"{share:.1%}" if 0.0005 <= abs(share) < 0.0995 else f"{share:z.0%}",
    "x": lambda ratio: f"{ratio:,.{0 if ratio >= 9.95 else 1 if ratio >= 1.5 else 2}f}×",
    "time": units.show_time,
    "energy": units.show_energy,
    "power": units.show_power,
    "area": units.show_area,
    "size": units.show_size,
    "bytes": units.show_bytes,
    "rate": units.show_rate,
    "frequency": lambda hertz: units.show_si(hertz, "Hz"),
    "flops": lambda rate: units.show_si(rate, "FLOP/s"),
}
_UNITS = {
    "%": 0.01, "ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "mJ": 1e-3, "J": 1, "W": 1, "kW": 1e3,
    "mm2": 1, "mm²": 1, "MHz": 1e6, "GHz": 1e9, "GB/s": 1e9, "TB/s": 1e12, "B": 1, "kB": 1e3, "MB": 1e6,
    "GB": 1e9, "TB": 1e12, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30,
}  # fmt: skip
_UNIT = "|".join(sorted(_UNITS, key=len, reverse=True))
_QUANTITY = re.compile(rf"(?<![\w.])(\d+(?:\.\d+)?) ?({_UNIT})(?![\w.])|('[^']*'|\"[^\"]*\")")
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}:]*)(?::([^{}]*))?\}")
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: lambda a, b: a / b if b else math.inf if a else math.nan,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne,
}  # fmt: skip
_NODES = (ast.BinOp, ast.Compare, ast.BoolOp, ast.boolop, ast.Name, ast.Attribute, ast.Load, *_OPERATORS)
_FLAGS = {"true": True, "false": False}


@functools.lru_cache(maxsize=4096)
def parse(formula: str) -> ast.expr:
    """Refuses all but figures, quantities, + - * /, comparisons, `and` and `or`."""
    if len(formula) > MAX_FORMULA_LENGTH:
        raise SandboxError(f"{quote(formula)} is longer than the limit of {MAX_FORMULA_LENGTH} characters")
    plain = formula.translate(str.maketrans({"×": "*", "−": "-", "≤": "<=", "≥": ">=", "\xa0": " "})).strip()
    plain = _QUANTITY.sub(lambda match: match[3] or _in_base_units(match[1], match[2]), plain)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(plain, mode="eval").body
        if "#" not in plain and all(map(_is_allowed, ast.walk(tree))):
            return tree
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        pass
    raise SandboxError(
        f"{quote(formula)} is not a formula; use figures, numbers with units, + - * /, and < <= == != >= >, "
        'as in "time < 0.5 * start.time"'
    )


def _in_base_units(number: str, unit: str) -> str:
    """In decimal, so that 1.1 GHz equals a clock that was typed so."""
    return repr(float(Decimal(number) * Decimal(repr(_UNITS[unit]))))


def _is_allowed(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        number = node.value
        return isinstance(number, str) or (isinstance(number, int | float) and abs(number) < 1e30)
    if isinstance(node, ast.Attribute):
        return isinstance(node.value, ast.Name | ast.Attribute)
    return isinstance(node, _NODES)


def check_condition(formula: str) -> None:
    tree = parse(formula)
    if not isinstance(tree, ast.Compare | ast.BoolOp):
        raise SandboxError(f'{quote(formula)} compares nothing; write it like "time < 0.5 * start.time"')


def evaluate(formula: str, lookup: Lookup) -> Figure:
    try:
        return _value(parse(formula), lookup)
    except TypeError:
        raise SandboxError(f"{quote(formula)} mixes text with numbers") from None


def subject_of(condition: str) -> str:
    """The formula at the left of a condition's first comparison."""
    tree = parse(condition)
    while isinstance(tree, ast.BoolOp):
        tree = tree.values[0]
    return ast.unparse(tree.left if isinstance(tree, ast.Compare) else tree)


def _value(node: ast.expr, lookup: Lookup) -> Figure:
    if isinstance(node, ast.Constant):
        return Figure(node.value if isinstance(node.value, str | bool) else float(node.value))  # type: ignore[arg-type]
    if isinstance(node, ast.BoolOp):
        combine = all if isinstance(node.op, ast.And) else any
        return Figure(combine(_value(side, lookup).value for side in node.values))
    if isinstance(node, ast.Compare):
        sides = [_value(side, lookup).value for side in (node.left, *node.comparators)]
        return Figure(all(_OPERATORS[type(op)](*sides[i : i + 2]) for i, op in enumerate(node.ops)))
    if isinstance(node, ast.BinOp):
        left, right = _value(node.left, lookup), _value(node.right, lookup)
        if isinstance(left.value, str) or isinstance(right.value, str):
            raise TypeError
        styles = {left.style, right.style} - {"number"}
        cancelled = isinstance(node.op, ast.Div) and right.style != "number"
        style = styles.pop() if len(styles) == 1 and not cancelled else "number"
        return Figure(_OPERATORS[type(node.op)](float(left.value), float(right.value)), style)
    name = ast.unparse(node)
    return Figure(_FLAGS[name]) if name in _FLAGS else lookup(name)


def show(figure: Figure) -> str:
    if isinstance(figure.value, str | bool):
        return figure.value if isinstance(figure.value, str) else str(figure.value).lower()
    if not abs(figure.value) < 1e30:
        return "no finite value"
    return STYLES[figure.style](figure.value)


def check_text(text: str) -> None:
    """Refuses a text whose {figures} are malformed."""
    for match in _PLACEHOLDER.finditer(text):
        if match[1] is not None:
            parse(match[1])
            if match[2] is not None and match[2].strip() not in STYLES:
                raise SandboxError(f"{quote(match[2])} is not a style; {suggest(match[2], STYLES)}")


def fill(text: str, lookup: Lookup | None) -> str:
    """`text` with its {figures} written out, or with an ellipsis for each if there is no `lookup` yet."""

    def written(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0][0]
        if lookup is None:
            return "…"
        figure = evaluate(match[1], lookup)
        shown = show(Figure(figure.value, (match[2] or figure.style).strip()))
        return re.sub(r"(?<=\d) ", "\xa0", shown)  # so that a unit stays on its number's line

    return _PLACEHOLDER.sub(written, text)
