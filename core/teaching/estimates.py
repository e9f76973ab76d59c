"""Questions that are answered with a number."""

import contextlib
import math
from dataclasses import dataclass

from .. import units
from ..errors import SandboxError
from ..units import quote
from . import formulas
from .formulas import Figure, Lookup

_TIMES = ("×", "x", "times")


@dataclass(frozen=True)
class Estimate:
    """Every number here is in `unit`, as the learner types it."""

    answer: float | str | None  # a number, or a formula of the solution's figures; a hand-out has none
    unit: str = ""
    tolerance: float = 0.1
    relative: bool = True  # whether `tolerance` is a share of the answer

    def expected(self, solved: Lookup) -> float | None:
        if not isinstance(self.answer, str):
            return self.answer
        value = formulas.evaluate(self.answer, solved).value
        if isinstance(value, str) or not math.isfinite(value):
            raise SandboxError(f"the answer {quote(self.answer)} is not a finite number")
        return value / self._scale()

    def accepts(self, guess: float, expected: float) -> bool:
        margin = self.tolerance * (abs(expected) if self.relative else 1)
        return abs(guess - expected) <= margin + 1e-9 * abs(expected)

    def parse(self, typed: str) -> float:
        """A number, with or without the unit after it."""
        text = typed.strip()
        for unit in _TIMES if self.unit in _TIMES else (self.unit,):
            text = text.removesuffix(unit)
        with contextlib.suppress(SandboxError):
            if "%" not in text:
                return units.parse_number(text)
        raise SandboxError(f"Type a number{f', in {self.unit}' * (self.unit not in ('', *_TIMES))}.")

    def show(self, number: float) -> str:
        space = "" if self.unit in ("", "%", "×", "x") else "\xa0"
        return formulas.show(Figure(number)) + space + self.unit

    def _scale(self) -> float:
        """Of a unit that formulas know, such as ms. Any other is only a label."""
        try:
            return float(formulas.evaluate(f"1 {self.unit}", lambda name: Figure(1.0)).value)
        except SandboxError:
            return 1.0
