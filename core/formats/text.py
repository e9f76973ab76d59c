"""Reads users' text files, however they were saved, within stated limits."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import charset_normalizer

from ..errors import SandboxError
from ..limits import MAX_NESTING, MAX_TEXT_BYTES, MAX_TOML_BYTES
from ..units import quote, show_size
from .inputs import open_input

KeyPath = tuple[str | int, ...]

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be", "cp1252"]
# An unclosed string runs to the end, so that no input makes the scan start over.
_TOKEN = re.compile(
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*+|[\w-]++|[][{}=.,\n]",
    re.DOTALL,
)


def read_bytes(path: str | os.PathLike[str], max_bytes: int) -> bytes:
    """The contents of an ordinary file of at most `max_bytes`."""
    with open_input(path) as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise SandboxError(f"{path} is larger than the limit of {show_size(max_bytes)} for this kind of file")
    return data


def decode(data: bytes, source: str) -> str:
    """Text with plain line ends, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    # The library goes by how likely a text looks, and so takes UTF-8 with rare characters for Windows-1252.
    is_utf8 = b"\0" not in data and data.decode(errors="ignore").encode() == data
    match = charset_normalizer.from_bytes(data, cp_isolation=["utf_8"] if is_utf8 else _ENCODINGS).best()
    if match is None or "\0" in (text := str(match)):
        raise SandboxError(f"{source} is not a text file, or is damaged; save it as UTF-8 text")
    return re.sub(r"\r(?:\r{0,2}\n)?", "\n", text).lstrip("\ufeff").removesuffix("\x1a")


def read_text(path: str | os.PathLike[str], max_bytes: int = MAX_TEXT_BYTES) -> str:
    return decode(read_bytes(path, max_bytes), str(path))


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    line = 1
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token[0] != "#":
            yield token, line
        line += token.count("\n")


def _check_nesting(text: str, source: str) -> None:
    depth = dots = 0
    for token, line in _tokens(text):
        depth = max(depth + (token in ("[", "{")) - (token in ("]", "}")), 0)
        dots = 0 if token in ("\n", ",", "=") else dots + (token == ".")
        if max(depth, dots) > MAX_NESTING:
            raise SandboxError(f"{source}, line {line}: nested deeper than the limit of {MAX_NESTING} levels")


class TomlFile:
    """Parsed TOML as plain `data`, which can say on which line a key stands."""

    def __init__(self, text: str, source: str) -> None:
        self.text = text
        self.source = source
        _check_nesting(text, source)
        try:
            self.data: dict[str, Any] = tomllib.loads(text)
        except ValueError as error:
            raise self._syntax_error(str(error)) from None

    def _syntax_error(self, message: str) -> SandboxError:
        lines = self.text.split("\n")
        match = re.fullmatch(r"(.*) \(at (?:line (\d+), column \d+|end of document)\)", message, re.DOTALL)
        if not match:
            return SandboxError(f"{self.source}: a number has too many digits")
        number = int(match[2] or len(self.text.rstrip().split("\n")))
        line = lines[number - 1].strip()
        hint = ""
        if re.search("[“”‘’]", line):
            hint = '; use straight quotes (")'
        elif "\u00a0" in lines[number - 1]:
            hint = "; replace its non-breaking spaces with ordinary ones"
        elif bare := re.fullmatch(r"([\w.-]+)\s*=\s*([^\"'\[{#\s][^\"#]*)(#.*)?", line[:200]):
            word = bare[2].strip()
            right = word.lower() if word.lower() in ("true", "false") else f'"{word}"'
            hint = (
                f"; did you mean {bare[1]} = {right}?" if right != word and "verwrite" not in message else ""
            )
        return SandboxError(
            f"{self.source}, line {number}: {quote(line)} is not valid TOML ({match[1][:100]}){hint}"
        )

    def line_of(self, *keys: str | int) -> int | None:
        """The line of a key such as `("core", 2, "rows")`, or else of the nearest table that holds it."""
        best: tuple[int, int | None] = (0, None)
        for path, line, _ in self._keys():
            shared = next((i for i, (a, b) in enumerate(zip(path, keys, strict=False)) if a != b), None)
            depth = min(len(path), len(keys)) if shared is None else shared
            if depth > best[0]:
                best = (depth, line)
        return best[1]

    def headers(self) -> list[tuple[KeyPath, int]]:
        """Each table's header and its line."""
        return [(path, line) for path, line, is_header in self._keys() if is_header]

    def _keys(self) -> Iterator[tuple[KeyPath, int, bool]]:
        """Each header and each key outside inline tables: path, line, and whether it is a header."""
        table: KeyPath = ()
        lengths: dict[KeyPath, int] = {}
        words: list[str] = []
        brackets = depth = 0
        in_value = False
        for token, line in _tokens(self.text + "\n"):
            if in_value:
                depth += (token in ("[", "{")) - (token in ("]", "}"))
                in_value = token != "\n" or depth > 0
            elif token == "[":
                brackets += 1
            elif token == "=":
                yield (*table, *words), line, False
                words, in_value = [], True
            elif token == "\n" and brackets:
                table = ()
                for index, word in enumerate(words):
                    table = (*table, word)
                    if brackets == 2 and index == len(words) - 1:
                        lengths[table] = lengths.get(table, 0) + 1
                    if table in lengths:
                        table = (*table, lengths[table] - 1)
                yield table, line, True
                words, brackets = [], 0
            elif token not in ("]", ".", "\n"):
                words.append(token.strip("\"'"))

    def error(self, message: object, *keys: str | int, part: str | None = None) -> SandboxError:
        """An error to raise, which names the file and the line of `keys`."""
        line = self.line_of(*keys)
        return SandboxError(f"{self.source}{f', line {line}' if line else ''}: {message}", part)

    def check_format(self, newest: int = 1) -> int:
        """The file's `format`, refused if it is missing or newer than this release reads."""
        if "format" not in self.data:
            raise self.error(f"the file must begin with `format = {newest}`")
        version = self.data["format"]
        if isinstance(version, bool) or not isinstance(version, int) or version < 1:
            raise self.error(f"{quote(version)} is not a format; write `format = {newest}`", "format")
        if version > newest:
            message = f"the file has format {quote(version)}, and this release reads up to format {newest}"
            raise self.error(f"{message}; update Chip Sandbox to open it", "format")
        return version

    def table(self, *keys: str) -> Mapping[str, Any]:
        """The table at `keys`, empty if it is absent."""
        value: Any = self.data
        for key in keys:
            value = value.get(key, {})
            if not isinstance(value, dict):
                raise self.error(f"{key} must be a table, written [{'.'.join(keys)}]", *keys)
        return value

    def tables(self, key: str) -> list[dict[str, Any]]:
        """The array of tables at `key`, empty if it is absent."""
        value = self.data.get(key, [])
        if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
            raise self.error(f"each {key} entry must be a table of its own, written [[{key}]]", key)
        return value


def read_toml(path: str | os.PathLike[str], max_bytes: int = MAX_TOML_BYTES) -> TomlFile:
    return TomlFile(read_text(Path(path), max_bytes), str(path))


def comments_of(toml_text: str) -> list[str]:
    return [match[0] for match in _TOKEN.finditer(toml_text) if match[0].startswith("#")]
