"""A workload's parameters: what the window shows for each, and how typed values are read."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..dtypes import FORMATS, usual_spelling
from ..errors import SandboxError
from ..limits import MAX_CHIPS, MAX_DIMENSION
from ..units import quote, typed_number

Value = int | float | bool | str
Params = Mapping[str, Any]

_TRUTHS = {"true": True, "yes": True, "on": True, "1": True}
_TRUTHS |= {"false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True, slots=True)
class Parameter:
    """One thing that users can set. A `main` one belongs on the toolbar."""

    name: str
    label: str
    help: str
    kind: Literal["int", "float", "choice", "bool", "path"]
    default: Value
    minimum: float = 1
    maximum: float = MAX_DIMENSION
    choices: tuple[str, ...] = ()
    main: bool = False
    or_number: bool = False  # a choice that may also be any whole number from `minimum`

    def parse(self, value: object) -> Value:
        """`value`, which may be text as typed, in this parameter's own type."""
        if self.kind == "path":
            if value is None or isinstance(value, str | os.PathLike):
                return os.path.abspath(os.path.expanduser(value)) if value else ""
            raise self._refusal(value, "the path of a file")
        if self.kind == "choice" and not (self.or_number and typed_number(value) is not None):
            return self._parse_choice(value)
        if self.kind == "bool":
            word = value.strip().lower() if isinstance(value, str) else ""
            truth = bool(value) if np.isscalar(value) and value in (0, 1) else _TRUTHS.get(word)
            if truth is None:
                raise self._refusal(value, "true or false")
            return truth
        number = typed_number(value)
        in_range = number is not None and self.minimum <= number <= self.maximum
        if self.kind == "float":
            if number is None or not in_range:
                raise self._refusal(value, f"a number from {self.minimum:g} to {self.maximum:g}")
            return float(number)
        if number is None or not in_range or number != int(number):
            raise self._refusal(value, f"a whole number from {int(self.minimum):,} to {int(self.maximum):,}")
        return int(number)

    def _parse_choice(self, value: object) -> str:
        word = value.strip().lower() if isinstance(value, str) else ""
        if word in self.choices:
            return word
        if usual_spelling(word) in self.choices:
            return usual_spelling(word)
        raise self._refusal(value, f"one of {', '.join(self.choices)}" + ", or a number" * self.or_number)

    def _refusal(self, value: object, wanted: str) -> SandboxError:
        return SandboxError(f"{self.name} must be {wanted}, not {quote(value)}")


def count(name: str, label: str, help: str, default: int, *, main: bool = False, least: int = 1) -> Parameter:
    return Parameter(name, label, help, "int", default, minimum=least, main=main)


def choice(name: str, label: str, help: str, *choices: str, main: bool = False) -> Parameter:
    """One of `choices`, by default the first."""
    return Parameter(name, label, help, "choice", choices[0], choices=choices, main=main)


DTYPE = Parameter(
    "dtype", "Data type", "The type of the tensors.", "choice", "bf16", choices=tuple(FORMATS), main=True
)
WEIGHT_DTYPE = choice(
    "weight_dtype", "Weight type", "The type of the weights; auto follows the data type.", "auto", *FORMATS
)
KV_DTYPE = choice(
    "kv_dtype", "KV-cache type", "The type of the KV cache; auto follows the data type.", "auto", *FORMATS
)
SPARSITY = choice(
    "sparsity",
    "Sparsity",
    "2:4 keeps two of every four weights, which some matrix units exploit.",
    "none",
    "2:4",
)
CHIPS = Parameter(
    "chips",
    "Chips",
    "Chips that share the model over their links. Results are per chip.",
    "int",
    1,
    1,
    MAX_CHIPS,
)
INFERENCE_OR_TRAINING = choice(
    "phase", "Phase", "Training adds the backward pass and the optimizer.", "inference", "train", main=True
)
