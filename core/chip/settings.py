"""One description of each setting, which drives the file format, the inspector and the manual."""

import difflib
import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, ClassVar, Literal, Self, TypeVar, get_origin

from .. import units
from ..errors import SandboxError
from ..limits import MAX_NOTE_LENGTH
from ..units import Delay, Rate, quote

Kind = Literal[
    "count", "number", "size", "rate", "delay", "frequency", "power", "energy", "area", "process",
    "dollars", "flag", "choice", "tile", "text",
]  # fmt: skip
Tile = tuple[int, int, int]
Value = TypeVar("Value")

# Limits of the forms that follow the clock. A setting's own limits are in bytes per second or seconds.
BYTES_PER_CLOCK_LIMITS = (2**-6, 2**24)
MAX_CLOCKS = 10**6
_FLAGS = {"true": True, "yes": True, "on": True, "1": True} | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


def suggest(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the likely one, or else all that would be right."""
    names = list(known)
    lowered = {name.lower(): name for name in names}
    close = difflib.get_close_matches(str(word)[:100].lower(), lowered, n=1)
    if close:
        return f"did you mean {lowered[close[0]]!r}?"
    return f"use one of {', '.join(names)}" if names else "there are none"


def parse_text(value: object, longest: int = MAX_NOTE_LENGTH) -> str:
    if not isinstance(value, str):
        raise SandboxError(f"{quote(value)} is not text; put it in quotes")
    text = " ".join(value.split())
    if len(text) > longest or not text.isprintable():
        raise SandboxError(f"{quote(value)} must be printable text of at most {longest} characters")
    return text


def _parse_flag(value: object) -> bool:
    flag = _FLAGS.get(str(value).strip().lower()) if isinstance(value, str) or value in (0, 1) else None
    if flag is None:
        raise SandboxError(f"{quote(value)} is not true or false")
    return flag


def _parse_tile(value: object) -> Tile:
    sides = re.split(r"\s*[x×*,]\s*|\s+", value.lower().strip(" []()")) if isinstance(value, str) else value
    if not isinstance(sides, list | tuple) or len(sides) != 3:
        raise SandboxError(f"{quote(value)} is not a tile; give m, n and k, such as 128x256x64")
    m, n, k = map(units.parse_count, sides)
    return m, n, k


_CODECS: dict[Kind, tuple[Callable[[Any], Any], Callable[[Any], str]]] = {
    "count": (units.parse_count, str),
    "number": (units.parse_number, units.format_number),
    "size": (units.parse_size, units.format_size),
    "rate": (units.parse_rate, str),
    "delay": (units.parse_delay, str),
    "frequency": (units.parse_frequency, units.format_frequency),
    "power": (units.parse_power, units.format_power),
    "energy": (units.parse_energy_per_byte, units.format_energy_per_byte),
    "area": (units.parse_area, lambda area: f"{units.format_number(area)} mm2"),
    "process": (units.parse_process, lambda nm: f"{units.format_number(nm)} nm"),
    "dollars": (units.parse_dollars, lambda dollars: f"${units.format_number(dollars)}"),
    "flag": (_parse_flag, lambda flag: "true" if flag else "false"),
    "choice": (parse_text, str),
    "tile": (_parse_tile, lambda tile: "x".join(map(str, tile))),
    "text": (parse_text, str),
}


def _squeeze(text: str) -> str:
    return re.sub(r"[\s_-]", "", text.lower())


@dataclass(frozen=True, eq=False)
class Setting:
    """`limits` and `slider` are in bytes, hertz, watts, joules per byte, mm², nm, bytes/s or seconds."""

    label: str
    kind: Kind
    help: str
    limits: tuple[float, float] | None = None
    slider: tuple[float, float] | None = None  # the usual range, best shown on a logarithmic scale
    choices: tuple[str, ...] = ()
    spellings: Mapping[str, str] = field(default_factory=dict)  # other names of the choices
    advanced: bool = False
    auto: bool = False  # may be None, which is typed and shown as `auto_word`
    auto_word: str = "auto"
    power_of_two: bool = False
    assumed: bool = False  # a claim about the technology, not a designer's choice: no search may move it
    name: str = ""  # this and `default` are filled in by `Described`
    default: Any = None

    def parse(self, value: object) -> Any:
        """The attribute's value for what a user typed, or a SandboxError that says what would be right."""
        if value is None or (isinstance(value, str) and value.strip().lower() in ("auto", self.auto_word)):
            if self.auto:
                return None
            if self.kind != "text":
                raise SandboxError("this setting has no automatic value; give one")
        parsed = _CODECS[self.kind][0](value)
        if self.choices:
            return self._choose(parsed)
        if self.limits:
            self._check_limits(parsed, *self.limits)
        if self.power_of_two and parsed & (parsed - 1):
            raise SandboxError(f"{self.format(parsed)} must be a power of two")
        return parsed

    def format(self, value: Any) -> str:
        """Text that `parse` turns back into exactly this value."""
        return self.auto_word if value is None else _CODECS[self.kind][1](value)

    def format_range(self) -> str:
        """The limits in words, or "" if there are none."""
        if not self.limits:
            return ""
        if self.kind == "tile":
            return f"{self.limits[0]} to {self.limits[1]} on each side"
        wrap: Any = {"rate": Rate, "delay": Delay}.get(self.kind, lambda limit: limit)
        return " to ".join(self.format(wrap(limit)) for limit in self.limits)

    def _choose(self, text: str) -> str:
        for spelling, choice in [*zip(self.choices, self.choices, strict=True), *self.spellings.items()]:
            if _squeeze(spelling) == _squeeze(text):
                return choice
        raise SandboxError(f"{quote(text)} is not a choice; use one of {', '.join(self.choices)}")

    def _check_limits(self, value: Any, low: float, high: float) -> None:
        allowed = ""
        if isinstance(value, Rate) and value.per_clock:
            low, high = BYTES_PER_CLOCK_LIMITS
            allowed = f"{low} to {high} B/clk"
        elif isinstance(value, Delay) and value.in_clocks:
            low, high = (0.001 if low else 0), MAX_CLOCKS
            allowed = f"{low} to {high} clk"
        number: Any = value.value if self.kind in ("rate", "delay") else value
        least, most = (min(number), max(number)) if self.kind == "tile" else (number, number)
        if not low <= least <= most <= high:
            shown = self.format(value)[:60]
            raise SandboxError(f"{shown} is out of range; use {allowed or self.format_range()}")


class SettingError(SandboxError):
    """A bad setting. `key` is its name within its table, so that a reader can find the line."""

    def __init__(self, message: str, part: str | None = None, key: str = "") -> None:
        super().__init__(message, part)
        self.key = key


def parse_at(setting: Setting, value: object, key: str) -> Any:
    try:
        return setting.parse(value)
    except SandboxError as error:
        raise SettingError(f"{key}: {error}", key=key) from None


class FrozenMap(Mapping[str, Value]):
    """A mapping that can be hashed, for use inside immutable models."""

    __slots__ = ("_items",)

    def __init__(self, items: Mapping[str, Value] | Iterable[tuple[str, Value]] = ()) -> None:
        self._items = dict(items)

    def __getitem__(self, key: str) -> Value:
        return self._items[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items))

    def __eq__(self, other: object) -> bool:
        return self._items == (other._items if isinstance(other, FrozenMap) else other)

    def __repr__(self) -> str:
        return repr(self._items)

    def copy(self) -> dict[str, Value]:
        return self._items.copy()


class Described:
    """An immutable group of settings. Its constructor takes values as users type them.

    Each annotated attribute of a subclass is a field. One that is annotated with a `Setting` is a setting.
    """

    model_fields: ClassVar[dict[str, object]] = {}  # the default of each
    _settings: ClassVar[dict[str, Setting]] = {}
    _values_of: ClassVar["attrgetter[object]"]

    def __init_subclass__(cls) -> None:
        cls.model_fields, settings = cls.model_fields.copy(), cls._settings.copy()
        for name, hint in inspect.get_annotations(cls).items():
            if name.startswith("_") or ClassVar in (hint, get_origin(hint)):
                continue
            default = cls.model_fields[name] = getattr(cls, name)
            delattr(cls, name)  # an attribute that hides one of its class is slower to read
            for setting in getattr(hint, "__metadata__", ()):
                settings[name] = replace(setting, name=name, default=default)
        cls._settings = dict(sorted(settings.items(), key=lambda s: (s[1].advanced, s[1].kind == "area")))
        cls._values_of = attrgetter(*cls.model_fields)

    def __init__(self, /, **values: object) -> None:
        self.__dict__ = self.model_fields | self._parsed(values)

    def model_copy(self, update: Mapping[str, object]) -> Self:
        """A copy with these fields replaced. Nothing is checked."""
        copy = object.__new__(type(self))
        copy.__dict__ = {**self.__dict__, **update}
        return copy

    @classmethod
    def _parsed(cls, values: Mapping[str, object], current: Self | None = None) -> dict[str, object]:
        """The fields that `values` set, in a new group or in a copy of `current`."""
        return {key: parse_at(setting_of(cls, key), value, key) for key, value in values.items()}

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"{name} cannot be set in place; use the chip's with_values")
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"{name} cannot be deleted")

    def __iter__(self) -> Iterator[tuple[str, object]]:
        return ((name, getattr(self, name)) for name in self.model_fields)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            type(self) is type(other) and self._values_of(self) == self._values_of(other)
        )

    def __hash__(self) -> int:
        return hash(self._values_of(self))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self)
        return f"{type(self).__name__}({fields})"


Model = TypeVar("Model", bound=Described)


def settings_of(model: type[Described]) -> tuple[Setting, ...]:
    """The settings of a part, or of Chip, Compiler or Calibration, with the advanced ones last."""
    return tuple(model._settings.values())


def setting_of(model: type[Described], name: str) -> Setting:
    if name not in model._settings:
        raise SettingError(f"{name[:60]} is not a setting; {suggest(name, model._settings)}", key=name)
    return model._settings[name]


def changed(model: Model, values: Mapping[str, object]) -> Model:
    """A copy of `model` with some settings changed. Only those are checked."""
    return model.model_copy(model._parsed(values, model))
