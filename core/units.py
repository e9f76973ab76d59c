"""Quantities with units: read as people type them, written back exactly, and shown rounded.

Capacities follow datasheets (32 MB is 32 MiB). Rates are decimal, and `Gb/s` is bits. A bare number is in
bytes, hertz, seconds, watts, joules or square millimetres.
"""

import math
import numbers
import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from .errors import SandboxError

Scales = dict[str, Decimal]


def _scales(**factors: float) -> Scales:
    return {unit: Decimal(repr(factor)) for unit, factor in factors.items()}


_SIZES = _scales(B=1, KiB=2**10, MiB=2**20, GiB=2**30, TiB=2**40)
_BYTES = _scales(B=1, kB=1e3, MB=1e6, GB=1e9, TB=1e12, PB=1e15)
_RATES = {f"{unit}/s": scale for unit, scale in _BYTES.items()}
_FREQUENCIES = _scales(Hz=1, kHz=1e3, MHz=1e6, GHz=1e9)
_TIMES = _scales(ps=1e-12, ns=1e-9, us=1e-6, ms=1e-3, s=1)
_POWERS = _scales(mW=1e-3, W=1, kW=1e3)
_ENERGIES = _scales(fJ=1e-15, pJ=1e-12, nJ=1e-9, uJ=1e-6, mJ=1e-3, J=1, kJ=1e3, MJ=1e6)
_AREAS = _scales(um2=1e-6, mm2=1, cm2=100)

_IN_FORMULAS = {
    **_SIZES, **_BYTES, **_RATES, **_FREQUENCIES, **_TIMES, **_POWERS, **_ENERGIES, **_AREAS,
    "%": Decimal("0.01"), "µs": _TIMES["us"], "mm²": _AREAS["mm2"],
}  # fmt: skip
_MULTIPLES = {"": 1} | {prefix + i: 1024 ** ("kmg".index(prefix) + 1) for prefix in "kmg" for i in ("", "i")}

_NUMBER = re.compile(r"([-+]?[\d_, '.]*)(e[-+]?\d{1,3})?\s*(.*)", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?")
_GROUPED_WITH_DECIMAL_COMMA = re.compile(r"[-+]?[1-9]\d{0,2}(([. ']\d{3})+,\d+|(\.\d{3}){2,})")
_DOUBTFUL = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?![\d.,eE])")
_QUANTITY = re.compile(
    rf"(?<![\w.])(\d+(?:\.\d+)?(?:e[-+]?\d\d?)?) ?({'|'.join(sorted(_IN_FORMULAS, key=len)[::-1])})(?![\w.])"
)
_DATA_UNIT = re.compile(r"([kmgtp]?)(i?)(bytes?|bits?|b|)", re.IGNORECASE)
_CLOCKS = ("clk", "clks", "clock", "clocks", "cycle", "cycles", "cyc")
_SECONDS = ("s", "sec", "second")
_MICRO = {"us": "µs", "uJ": "µJ"}
_LONGEST_TEXT = 80
_HUGE: Any = 10**200  # still finite when multiplied by any unit


@dataclass(frozen=True, slots=True)
class Rate:
    """Bytes per second, or bytes per clock if `per_clock`."""

    value: float
    per_clock: bool = False

    def at(self, clock_hz: float) -> float:
        """Bytes per second."""
        return self.value * clock_hz if self.per_clock else self.value

    def __str__(self) -> str:
        return f"{format_number(self.value)} B/clk" if self.per_clock else _exact(self.value, _RATES)


@dataclass(frozen=True, slots=True)
class Delay:
    """Seconds, or clocks if `in_clocks`."""

    value: float
    in_clocks: bool = False

    def at(self, clock_hz: float) -> float:
        """Seconds."""
        return self.value / clock_hz if self.in_clocks else self.value

    def __str__(self) -> str:
        return f"{format_number(self.value)} clk" if self.in_clocks else format_time(self.value)


def quote(value: object) -> str:
    """A user's value for a message, cut short if it is long."""
    try:
        text = repr(value)
    except ValueError:  # Python refuses to print integers of thousands of digits
        return "a number this large"
    return text if len(text) <= 60 else f"{text[:57]}..."


def _refuse(value: object, expected: str) -> SandboxError:
    return SandboxError(f"{quote(value)} is not {expected}")


def _split(value: object, expected: str) -> tuple[Decimal, str]:
    """The number and the unit, without spaces, of a quantity. Every typed number is read here."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and -_HUGE < value < _HUGE:
        return Decimal(int(value) if isinstance(value, numbers.Integral) else repr(float(value))), ""
    if not isinstance(value, str) or len(value) > _LONGEST_TEXT:
        raise _refuse(value, expected)
    # Superscripts become plain digits when normalised, which would turn 10³ into 103.
    if re.search(r"\d[²³¹⁰⁴-⁹]", value):
        raise _refuse(value, expected)
    text = " ".join(unicodedata.normalize("NFKC", value).replace("μ", "u").replace("−", "-").split())
    match = _NUMBER.fullmatch(text)
    assert match, "every group is optional"
    digits, exponent, unit = match[1].strip().replace("_", ""), match[2] or "", match[3]
    if _GROUPED.fullmatch(digits):
        digits = re.sub("[, ']", "", digits)
    elif _GROUPED_WITH_DECIMAL_COMMA.fullmatch(digits):
        digits = re.sub("[. ']", "", digits)
    try:
        number = Decimal(digits.replace(",", ".", 1) + exponent)
    except ArithmeticError:
        raise _refuse(value, expected) from None
    if abs(number) > _HUGE:
        raise _refuse(value, expected)
    return number, unit.replace(" per ", "/").replace(" ", "")


def _scaled(value: object, scales: Scales, expected: str) -> float:
    number, unit = _split(value, expected)
    for name, scale in [("", Decimal(1)), *scales.items()]:
        # Case is free, except that a capital M for milli would be out by a thousand million.
        if unit.lower().replace("^", "") == name.lower() and (unit, name) != ("MW", "mW"):
            return float(number * scale)
    raise _refuse(value, expected)


def parse_number(value: object) -> float:
    return _scaled(value, {"%": Decimal("0.01")}, "a number")


def typed_number(value: object) -> int | float | None:
    """A finite number, from itself or from text such as "4,096", "4k" (4096) or "1e6"; else None."""
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) <= _LONGEST_TEXT:
        return int(value)  # most cells of a long table
    try:
        number, unit = _split(value, "a number")
        number *= _MULTIPLES[unit.lower()]
    except (SandboxError, KeyError):
        return None
    return int(number) if number == number.to_integral_value() else float(number)


def doubtful_mark(text: str) -> str:
    """The mark in a number such as 1,234 or 1.234, which parts thousands or decimals by where one lives."""
    match = _DOUBTFUL.match(text)
    return match[1] if match else ""


def in_base_units(formula: str) -> str:
    """`formula` with its quantities as bare numbers: "2 * 1.1 GHz" is "2 * 1100000000.0"."""
    return _QUANTITY.sub(lambda match: repr(float(Decimal(match[1]) * _IN_FORMULAS[match[2]])), formula)


def parse_count(value: object) -> int:
    number, unit = _split(value, "a whole number")
    if unit or number != number.to_integral_value():
        raise _refuse(value, "a whole number")
    return int(number)


def parse_size(value: object) -> int:
    """Bytes. Every prefix is a power of 1024."""
    expected = "a size, such as 32 MiB"
    number, unit = _split(value, expected)
    match = _DATA_UNIT.fullmatch(unit)
    if not match:
        raise _refuse(value, expected)
    prefix, _, base = match.groups()
    if prefix.isupper() and base == "b":
        raise SandboxError(f"{quote(value)} could be bits or bytes; write {prefix}iB or {prefix}bit")
    size = number * 1024 ** _power(prefix)
    return round(size / 8 if base.lower().startswith("bit") else size)


def _power(prefix: str) -> int:
    return "kmgtp".index(prefix.lower()) + 1 if prefix else 0


def parse_rate(value: object) -> Rate:
    if isinstance(value, Rate):
        return value
    expected = "a bandwidth, such as 900 GB/s or 64 B/clk"
    number, unit = _split(value, expected)
    if not unit:
        return Rate(float(number))
    short = unit.lower().endswith("ps")
    amount, _, per = (f"{unit[:-2]}/s" if short else unit).partition("/")
    match = _DATA_UNIT.fullmatch(amount)
    if not match or not match[3] or per.lower() not in _CLOCKS + _SECONDS:
        raise _refuse(value, expected)
    prefix, binary, base = match.groups()
    per_clock = per.lower() in _CLOCKS
    # "gb/s" is bytes typed without the shift key; "Gb/s" and "gbps" are bits.
    bits = base.lower().startswith("bit") or (base == "b" and (prefix.isupper() or short))
    number *= (1024 if binary or per_clock else 1000) ** _power(prefix)
    return Rate(float(number / 8 if bits else number), per_clock)


def parse_frequency(value: object) -> float:
    return _scaled(value, _FREQUENCIES, "a frequency, such as 1.5 GHz")


def parse_time(value: object, expected: str = "a time, such as 400 ns") -> float:
    return _scaled(value, _TIMES | {f"{name}ec": scale for name, scale in _TIMES.items()}, expected)


def parse_delay(value: object) -> Delay:
    if isinstance(value, Delay):
        return value
    expected = "a time, such as 400 ns or 30 clk"
    number, unit = _split(value, expected)
    if unit.lower() in _CLOCKS:
        return Delay(float(number), in_clocks=True)
    return Delay(parse_time(value, expected))


def parse_power(value: object) -> float:
    return _scaled(value, _POWERS | _scales(watt=1, watts=1), "a power, such as 350 W")


def parse_area(value: object) -> float:
    """Square millimetres."""
    return _scaled(value, _AREAS, "an area, such as 12 mm2")


def parse_dollars(value: object) -> float:
    amount = value.replace("$", "", 1) if isinstance(value, str) else value
    return _scaled(amount, _scales(USD=1, k=1e3), "an amount of dollars, such as $2.95")


def parse_process(value: object) -> float:
    """Nanometres. A foundry's name such as N5 or 4NP stands for its number."""
    if isinstance(value, str) and re.fullmatch(r"\s*n\d{1,2}[a-z]?\s*", value, re.IGNORECASE):
        value = re.sub(r"\D", "", value)
    return _scaled(value, _scales(nm=1, N=1, NP=1), "a process, such as 7 nm")


def parse_energy_per_byte(value: object) -> float:
    """Joules per byte."""
    expected = "an energy per byte, such as 2 pJ/B or 4 pJ/bit"
    number, unit = _split(value, expected)
    energy, _, per = unit.partition("/")
    bits = per == "b" or per.lower() == "bit"
    scale = {name.lower(): _ENERGIES[name] for name in ("fJ", "pJ", "nJ", "J")}.get(energy.lower() or "j")
    if scale is None or not (bits or per.lower() in ("", "b", "byte")):
        raise _refuse(value, expected)
    return float(number * scale * (8 if bits else 1))


def _digits(number: Decimal) -> str:
    return f"{number.normalize():f}" if not number or -7 < number.adjusted() < 21 else f"{number:e}"


def _unit_for(value: float, scales: Scales) -> str:
    fitting = [unit for unit, scale in scales.items() if float(scale) <= abs(value)]
    if value == 0:
        return min(scales, key=lambda unit: abs(math.log(scales[unit])))
    return fitting[-1] if fitting else next(iter(scales))


def _exact(value: float, scales: Scales) -> str:
    unit = _unit_for(value, scales)
    return f"{_digits(Decimal(repr(value)) / scales[unit])} {unit}"


def format_number(value: float) -> str:
    """This and the other `format_` functions give text that reads back as exactly the same value."""
    return _digits(Decimal(repr(value)))


def format_size(size_bytes: int) -> str:
    for unit, scale in reversed(_SIZES.items()):
        if size_bytes >= scale and size_bytes * 8 % int(scale) == 0:
            return f"{_digits(size_bytes / scale)} {unit}"
    return f"{size_bytes} B"


def format_frequency(hertz: float) -> str:
    return _exact(hertz, _FREQUENCIES)


def format_time(seconds: float) -> str:
    return _exact(seconds, _TIMES) if seconds else "0 ns"


def format_power(watts: float) -> str:
    return _exact(watts, _POWERS)


def format_energy_per_byte(joules: float) -> str:
    return _exact(joules, {"pJ/B": _ENERGIES["pJ"]})


def _rounded(value: float, scales: Scales) -> str:
    unit = _unit_for(value * 1.0005, scales)
    number = value / float(scales[unit])
    digits = f"{number:,.0f}" if abs(number) >= 999.5 else f"{number:.3g}"
    if 0 < abs(number) < 0.001:  # of the smallest unit; a millionth of it is what arithmetic leaves of zero
        return _rounded(0.0, scales) if abs(number) < 1e-6 else f"<0.001 {unit}".rstrip()
    return f"{digits} {_MICRO.get(unit, unit)}".rstrip()


def show_size(size_bytes: float) -> str:
    """A capacity. This and the other `show_` functions round to three figures, for people to read."""
    return _rounded(size_bytes, _SIZES)


def show_bytes(traffic_bytes: float) -> str:
    """Traffic, in decimal units like the rates."""
    return _rounded(traffic_bytes, _BYTES)


def show_rate(bytes_per_s: float) -> str:
    return _rounded(bytes_per_s, _RATES)


def show_time(seconds: float) -> str:
    return _rounded(seconds, _TIMES)


def show_power(watts: float) -> str:
    return _rounded(watts, _POWERS)


def show_energy(joules: float) -> str:
    return _rounded(joules, _ENERGIES)


def show_area(area_mm2: float) -> str:
    return _rounded(area_mm2, {"mm²": Decimal(1)})


def show_share(share: float) -> str:
    """A percentage that keeps a digit when it is small."""
    if 0.0 < share < 0.0005:
        return "<0.1%"
    return f"{share:.1%}" if 0.0 < share < 0.0995 or 0.995 <= share < 1.0 else f"{share:.0%}"


def show_count(number: float) -> str:
    return f"{number:,.0f}" if 99.5 <= number < 99_500 else show_si(number, "")


def show_usd(dollars: float) -> str:
    """Whole dollars from 100 up, cents from ten cents up, and three figures below that."""
    if dollars >= 99.995:
        return f"${dollars:,.0f}"
    return f"${dollars:.2f}" if dollars >= 0.1 or not dollars else f"${Decimal(f'{dollars:.3g}'):f}"


def show_si(value: float, unit: str) -> str:
    """Any other quantity with a decimal prefix: `show_si(9.9e14, "FLOP/s")` is 990 TFLOP/s."""
    prefixes = ("", "k", "M", "G", "T", "P", "E")
    return _rounded(value, {prefix + unit: Decimal(1000**i) for i, prefix in enumerate(prefixes)})
