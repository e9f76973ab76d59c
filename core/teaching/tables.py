"""A table of a lesson's file, whose values are checked as they are read."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import SandboxError
from ..formats.text import KeyPath, TomlFile
from ..limits import MAX_LIST_LENGTH, MAX_MARKDOWN_LENGTH, MAX_NOTE_LENGTH
from ..units import quote
from . import formulas

Check = Callable[[str], object]


@dataclass(frozen=True)
class Table:
    file: TomlFile
    data: Mapping[str, Any]
    where: KeyPath

    def error(self, message: object, key: str) -> SandboxError:
        return self.file.error(message, *self.where, key)

    def inner(self, key: str) -> list[Mapping[str, Any]]:
        """One table, or a list of them."""
        value = self.data.get(key, {})
        tables = value if isinstance(value, list) else [value]
        if not 1 <= len(tables) <= MAX_LIST_LENGTH or not all(isinstance(table, dict) for table in tables):
            raise self.error(f"{key} must be a table, written [step.{key}]", key)
        return tables

    def whole(self, key: str, most: int) -> int | None:
        value = self.data.get(key)
        if value is not None and (type(value) is not int or not 1 <= value <= most):
            raise self.error(f"{key} is {quote(value)}; use a whole number from 1 to {most}", key)
        return value

    def flag(self, key: str, default: bool) -> bool:
        value = self.data.get(key, default)
        if not isinstance(value, bool):
            raise self.error(f"{key} is {quote(value)}; write true or false", key)
        return value

    def words(self, key: str, longest: int = MAX_NOTE_LENGTH, check: Check = str) -> str:
        return self._checked(key, _one_line(self._text(key, self.data.get(key, ""))), longest, check)

    def lines(self, key: str, check: Check = str) -> tuple[str, ...]:
        value = self.data.get(key, [])
        items = value if isinstance(value, list) else [value]
        if len(items) > MAX_LIST_LENGTH:
            raise self.error(f"{key} is longer than the limit of {MAX_LIST_LENGTH} entries", key)
        texts = (_one_line(self._text(key, item)) for item in items)
        return tuple(self._checked(key, text, MAX_NOTE_LENGTH, check) for text in texts if text)

    def paragraphs(self, key: str) -> str:
        """Lines run together, and a blank line begins a paragraph."""
        texts = map(_one_line, re.split(r"\n[^\S\n]*\n", self._text(key, self.data.get(key, ""))))
        return "\n\n".join(self._checked(key, t, MAX_NOTE_LENGTH, formulas.check_text) for t in texts if t)

    def markdown(self, key: str, check: Check) -> str:
        """Lines are kept, without the indent that they share. A {formula} may run over a line's end."""
        text = inspect.cleandoc("\n" + self._text(key, self.data.get(key, "")).replace("\xa0", " ")).strip()
        text = re.sub(r"\{[^{}]*\}", lambda formula: _one_line(formula[0]), text)
        text = "".join(char for char in text if char.isprintable() or char == "\n")
        self._checked(key, text, MAX_MARKDOWN_LENGTH, formulas.check_text)
        return self._checked(key, text, MAX_MARKDOWN_LENGTH, check)

    def _text(self, key: str, value: object) -> str:
        if not isinstance(value, str):
            raise self.error(f"{key}: {quote(value)} is not text; put it in quotes", key)
        return value

    def _checked(self, key: str, text: str, longest: int, check: Check) -> str:
        if len(text) > longest:
            raise self.error(f"{key}: {quote(text)} is longer than the limit of {longest} characters", key)
        try:
            if text:
                check(text)
        except SandboxError as error:
            raise self.error(f"{key}: {error}", key) from None
        return text


def _one_line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))
