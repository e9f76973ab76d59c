"""A swept setting and its values, from lists and ranges as people type them."""

import math
import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import Any

from ...chip.chip import Chip, setting_at
from ...chip.settings import Setting
from ...errors import SandboxError
from ...limits import MAX_AXIS_VALUES
from ...units import Delay, Rate, quote, typed_number
from ...workload.parameters import Parameter
from ...workload.workload import Workload

WORKLOAD_PREFIX = "workload."
DEFAULT_STEPS = 9
_RANGE = re.compile(r"([^:/\\]+(?:/\w+)?)\.\.([^:.\\/][^:]*)(?::\s*([x×*+]?)(.+))?")
_RANGE_HELP = "write 1..8, 1GHz..2GHz:5 for 5 values, 8..64:+8 for a step, or 4MiB..64MiB:x2 for a factor"


@dataclass(frozen=True, slots=True)
class Knob:
    """A chip's setting or a workload's parameter."""

    name: str
    about: Setting | Parameter

    @property
    def of_workload(self) -> bool:
        return isinstance(self.about, Parameter)

    @property
    def whole(self) -> bool:
        return self.about.kind in ("count", "size", "int")

    def text(self, value: object) -> str:
        parsed = self.about.parse(value)
        return self.about.format(parsed) if isinstance(self.about, Setting) else str(parsed)

    def read(self, value: object) -> Any:
        """The value without regard to the limits, as the ends and steps of a range need."""
        if isinstance(self.about, Setting):
            return replace(self.about, limits=None, power_of_two=False).parse(value)
        return typed_number(value) if self.about.kind in ("int", "float") else None


@dataclass(frozen=True, slots=True)
class Axis:
    """`numbers` are for plotting: bytes, hertz and so on. They are None unless all values are alike."""

    path: str
    texts: tuple[str, ...]
    numbers: tuple[float, ...] | None


def knob_at(chip: Chip, works: Sequence[Workload], path: object) -> Knob:
    """A bare name is the chip's setting if it has one; `workload.name` is always the workload's."""
    parameters = {parameter.name: parameter for work in works for parameter in work.parameters}
    try:
        return Knob(str(path).strip(), setting_at(chip, path))  # type: ignore[arg-type]
    except SandboxError as error:
        name = str(path).strip().removeprefix(WORKLOAD_PREFIX)
        if name in parameters:
            return Knob(name, parameters[name])
        known = f"the workload's parameters are {', '.join(parameters)}"
        if str(path).startswith(WORKLOAD_PREFIX):
            raise SandboxError(f"{quote(name)} is not a parameter; {known}") from None
        raise error if "." in str(path) else SandboxError(f"{str(error).rstrip('?')}; {known}") from None


def magnitude(value: Any) -> float | None:
    number = value.value if isinstance(value, Rate | Delay) else value
    return number if isinstance(number, int | float) and not isinstance(number, bool) else None


def resized(like: Any, number: float) -> Any:
    """`number` in the same terms as `like`: per clock, say."""
    return replace(like, value=number) if isinstance(like, Rate | Delay) else number


def _terms(value: Any) -> Any:
    return resized(value, 0.0)


def make_axis(path: str, knob: Knob, given: object) -> Axis:
    """A value that the setting refuses is kept, to become an impossible point, unless all are refused."""
    texts, refusals = [], []
    try:
        for value in _values(knob, given):
            try:
                texts.append(knob.text(value))
            except SandboxError as error:
                texts.append(" ".join(value.split())[:80] if isinstance(value, str) else quote(value))
                refusals.append(error)
        if len(refusals) == len(texts):
            raise refusals[0] if refusals else SandboxError("give at least one value")
    except SandboxError as error:
        raise SandboxError(f"{path}: {error}") from None
    unique = tuple(dict.fromkeys(texts))
    return Axis(path, unique, _numbers(knob, unique))


def _numbers(knob: Knob, texts: tuple[str, ...]) -> tuple[float, ...] | None:
    try:
        values = [knob.read(text) for text in texts]
    except SandboxError:
        return None
    numbers = tuple(float(number) for number in map(magnitude, values) if number is not None)
    return numbers if len(numbers) == len(values) and len(set(map(_terms, values))) == 1 else None


def _too_many() -> SandboxError:
    return SandboxError(f"a setting can take at most {MAX_AXIS_VALUES:,} values; use a larger step")


def _values(knob: Knob, given: object) -> list[Any]:
    if isinstance(given, str):
        if grouped := re.search(r"\d,0\d\d(?!\d)", given):
            raise SandboxError(f"commas separate values, so write numbers without them ({grouped[0]})")
        items: Iterable[Any] = (item.strip() for item in given.split(",") if item.strip())
    else:
        items = given if isinstance(given, Iterable) else [given]
    values = []
    for item in islice(items, MAX_AXIS_VALUES + 1):
        is_range = isinstance(item, str) and ".." in item and knob.about.kind not in ("path", "text")
        values += _range(knob, item) if is_range else [item]
        if len(values) > MAX_AXIS_VALUES:
            raise _too_many()
    return values


def _range(knob: Knob, text: str) -> list[Any]:
    match = _RANGE.fullmatch(text[:300])
    if not match:
        raise SandboxError(f"{quote(text)} is not a range; {_RANGE_HELP}")
    first, last, sign, amount = match.groups()
    unit = re.sub(r"^[\s\d.+-]*(?:e[+-]?\d+)?", "", last)
    if isinstance(knob.about, Setting) and re.fullmatch(r"[\s\d.]+", first):
        first += unit  # as in 4..64MiB
    start, end = knob.read(first), knob.read(last)
    low, high = magnitude(start), magnitude(end)
    if low is None or high is None or _terms(start) != _terms(end):
        raise SandboxError(f"{quote(text)} needs a number at each end, both in the same terms")
    if not 0 <= low <= high:
        raise SandboxError(f"{quote(text)} must rise, from zero or more")

    if amount is None and knob.whole:
        sign, step = ("x", 2.0) if knob.about.kind == "size" else ("+", 1.0)
    elif sign == "+":
        bare = isinstance(knob.about, Setting) and re.fullmatch(r"[\s\d.]+", amount)
        increment = knob.read(amount + unit if bare else amount)
        step = (magnitude(increment) or 0.0) if _terms(increment) == _terms(end) else 0.0
    else:
        step = DEFAULT_STEPS if amount is None else typed_number(amount) or 0.0
    numbers = _spaced(text, low, high, sign, step)
    return [resized(end, round(number) if knob.whole else float(f"{number:.10g}")) for number in numbers]


def _spaced(text: str, low: float, high: float, sign: str | None, step: float) -> list[float]:
    if sign == "+" and step > 0:
        steps = (high - low) / step
    elif sign and step > 1 and low > 0:
        steps = (math.log(high) - math.log(low)) / math.log(step)
    elif not sign and step >= 2 and step == int(step):
        steps, step = step - 1, (high - low) / (step - 1)
    else:
        raise SandboxError(f"{quote(text)} never reaches its end; {_RANGE_HELP}")
    if steps >= MAX_AXIS_VALUES:
        raise _too_many()
    counts = range(int(steps + 1e-9) + 1)
    if sign and sign != "+":
        return list(accumulate([step] * (len(counts) - 1), operator.mul, initial=low))
    return [low + step * n for n in counts]
