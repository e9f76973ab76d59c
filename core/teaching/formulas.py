"""A lesson's conditions, such as "time < 0.5 * start.time", and its texts with {figures} in them."""

import ast
import re
from collections.abc import Callable

from .. import units
from ..chip.settings import suggest
from ..errors import SandboxError
from ..formats.formulas import Figure, Lookup, evaluate, parse
from ..units import quote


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
    "usd": units.show_usd,
    "frequency": lambda hertz: units.show_si(hertz, "Hz"),
    "flops": lambda rate: units.show_si(rate, "FLOP/s"),
}
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}:]*)(?::([^{}]*))?\}")


def check_condition(formula: str) -> None:
    tree = parse(formula)
    if not isinstance(tree, ast.Compare | ast.BoolOp):
        raise SandboxError(f'{quote(formula)} compares nothing; write it like "time < 0.5 * start.time"')


def subject_of(condition: str) -> str:
    """The first side of a condition that is not a plain number."""
    tree = parse(condition)
    while isinstance(tree, ast.BoolOp):
        tree = tree.values[0]
    sides = [tree.left, *tree.comparators] if isinstance(tree, ast.Compare) else [tree]
    return ast.unparse(next((side for side in sides if not isinstance(side, ast.Constant)), sides[0]))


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
