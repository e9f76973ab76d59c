"""Reads tables by their headers, as people and spreadsheets save them."""

import csv
import functools
import io
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import SandboxError
from ..limits import MAX_COLUMNS
from ..units import quote, typed_number

_SAMPLE_LINES, _SAMPLE_LENGTH = 30, 4000
_SPACES = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u200b": None})
CELL_ERROR = r"N/A|[A-Z/0]{3,6}[!?]"  # what follows the # of a spreadsheet's error
_COMMENT = re.compile(rf"^[ \t]*#(?!\d+ *[,;\t|]|{CELL_ERROR})(.*)", re.MULTILINE)  # "#1," is a name
_ASIDES = re.compile(
    r"|unnamed\d*|index|idx|id|no|nr|notes?|comments?|remarks?|description|source|reference|date|timestamp"
)
_TOTALS = re.compile(r"(grand |sub-?)?totals?\b.{0,12}")
_SUMMARIES = ("sum", "mean", "average", "avg", "median", "min", "max", "geomean")
_MOST_TITLES = 2000  # and headers
_LEAST_KNOWN = 3  # headings, for a row to be a header that lacks a column rather than a title


class Layout(NamedTuple):
    """A kind of table. Where headings are unknown, `order` gives the columns by position."""

    name: str
    spellings: Mapping[str, str]  # each heading, as `heading_key` gives it, and its column
    required: tuple[str, ...]
    order: tuple[str, ...] = ()


class Header(NamedTuple):
    layout: Layout
    places: dict[str, int]  # by column
    headings: Sequence[str] = ()


class Record(NamedTuple):
    line: int
    layout: Layout
    values: dict[str, str]  # by column, without the empty cells
    others: dict[str, str]  # the cells of unknown columns, by heading


def heading_key(heading: str) -> str:
    plain = unicodedata.normalize("NFKC", heading).lower().replace("μ", "u")
    return re.sub(r"[\W_]+", "", plain)


def spelt(column: str, *words: str) -> dict[str, str]:
    """Headings made of one choice from each of `words`, such as "input|ifmap|" and "height|h"."""
    choices = itertools.product(*(word.split("|") for word in words or (column,)))
    return {heading_key("".join(choice)): column for choice in choices}


def delimiter_of(text: str, among: str = ",;\t| ") -> str:
    import clevercsv  # slow to import

    lines = re.finditer(r"^(?![ \t]*#).*\w.*", text[: 50 * _SAMPLE_LENGTH], re.MULTILINE)
    sample = "\n".join(line[0].strip(" ") for line in itertools.islice(lines, _SAMPLE_LINES))
    dialect = clevercsv.Detector().detect(sample[:_SAMPLE_LENGTH], delimiters=list(among))
    return (dialect and dialect.delimiter) or among[0]


class Table:
    """Gives a record for each row under a header. Titles, comments, totals and index columns are left out.

    `headless` gives the header for a row that has none above it, or None if the row is a title.
    """

    def __init__(
        self,
        text: str,
        path: Path,
        layouts: Sequence[Layout],
        most_rows: int,
        headless: Callable[[list[str]], Header | None] = lambda cells: None,
    ) -> None:
        if text.count("\n") > 2 * most_rows:
            raise SandboxError(f"{path} has too many lines; it may have up to {most_rows:,} rows")
        self._text, self._path, self._layouts = text.translate(_SPACES), path, layouts
        self._most_rows, self._headless = most_rows, headless
        self._remarks: dict[str, list[int]] = {}  # the lines to which each applies
        self.header: Header | None = None
        self.rows = self._titles = 0

    def __iter__(self) -> Iterator[Record]:
        for line, cells, is_comment in self._rows():
            try:
                record = None if is_comment else self._read(line, cells)
            except SandboxError as error:
                raise self.error(line, error) from None
            if is_comment:
                self._comment(line, cells)
            elif record:
                self.rows += 1
                if self.rows > self._most_rows:
                    raise SandboxError(f"{self._path} has more rows than the limit of {self._most_rows:,}")
                yield record

    def error(self, line: int, message: object) -> SandboxError:
        return SandboxError(f"{self._path}, line {line}: {message}")

    def remark(self, line: int, remark: str) -> None:
        self._remarks.setdefault(remark, []).append(line)

    def remark_on_others(self, record: Record) -> None:
        """Names the unknown columns that hold something in this row."""
        for heading, cell in record.others.items():
            if heading:
                self.remark(record.line, f"The column {quote(heading)} is not known, and was ignored")
            elif typed_number(cell) is not None:
                self.remark(record.line, "A number without a heading was ignored")

    def remarks(self) -> tuple[str, ...]:
        listed = itertools.islice(self._remarks.items(), 20)
        return tuple(f"{remark} ({_lines(lines)})." for remark, lines in listed)

    def _rows(self) -> Iterator[tuple[int, list[str], bool]]:
        delimiter = delimiter_of(self._text)
        # A comment may be a header, as numpy writes one, but its quotation marks must not open a cell.
        text = _COMMENT.sub(lambda comment: "\0" + comment[1].replace('"', "").strip(" "), self._text)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                if any(cells[MAX_COLUMNS:]):
                    raise self.error(reader.line_num, f"a row may have up to {MAX_COLUMNS} columns")
                if any("\n" in cell and cell.count(delimiter) >= _LEAST_KNOWN for cell in cells):
                    raise csv.Error("a quotation mark before here is never closed")
                stripped = [cell.strip().lstrip("\0") for cell in cells[:MAX_COLUMNS]]
                if "".join(stripped).strip("-:="):  # not empty, nor a rule under a header
                    yield reader.line_num, stripped, cells[0].startswith("\0")
        except csv.Error as error:
            raise self.error(reader.line_num, f"this is not CSV ({error})") from None

    def _comment(self, line: int, cells: list[str]) -> None:
        if not self.header and line < _MOST_TITLES:
            headers = (_header(layout, cells) for layout in self._layouts)
            self.header = next((h for h in headers if not _missing(h) and _is_named(h)), None)
        elif self.header and _numbers(cells) >= len(self.header.layout.required):
            self.remark(line, "Rows that begin with # were taken as comments")

    def _read(self, line: int, cells: list[str]) -> Record | None:
        numbers = _numbers(itertools.takewhile(lambda cell: not cell.startswith("# "), cells))
        if not numbers and (header := self._as_header(line, cells)):
            self.header = header
            return None
        self.header = self.header or self._headless(cells)
        if not self.header:
            return None
        record = _record(line, self.header, cells)
        filled = sum(column in record.values for column in record.layout.required)
        labels = [cell.lower().rstrip(":") for cell in cells if cell][:2]
        is_partial = filled < len(record.layout.required) or any(
            record.values[column].lower().rstrip(":") in _SUMMARIES for column in record.layout.required
        )
        label = labels[-1] if labels[0].isdigit() else labels[0]
        if self.rows and (_TOTALS.fullmatch(label) or (label in _SUMMARIES and is_partial)):
            self.remark(line, "A row of totals was left out")
        elif numbers or filled >= min(len(record.layout.required), _LEAST_KNOWN):
            return record
        elif self.rows:
            self.remark(line, "Rows with no sizes were taken as titles")
        return None

    def _as_header(self, line: int, cells: list[str]) -> Header | None:
        if self.header and cells == self.header.headings:
            return self.header
        self._titles += 1
        if self._titles > _MOST_TITLES:
            raise SandboxError(f"over {_MOST_TITLES:,} rows hold no numbers; this is not a table of sizes")
        headers = [_header(layout, cells) for layout in self._layouts]
        for header in headers:
            if not _missing(header):
                return header
        nearest = max(headers, key=lambda header: len(header.places))
        if len(nearest.places) < _LEAST_KNOWN:
            return None
        if placed := _by_position(nearest):
            for column, place in placed.places.items():
                if column in _missing(nearest) and not _column(nearest.layout, cells[place]):
                    self.remark(line, f"By its place, the column {quote(cells[place])} was taken as {column}")
            return placed
        raise SandboxError(
            f"a {nearest.layout.name} table needs a header with {', '.join(_missing(nearest))}"
        )


def _column(layout: Layout, heading: str) -> str | None:
    return next((layout.spellings[key] for key in _keys(heading[:100]) if key in layout.spellings), None)


@functools.lru_cache(maxsize=1024)
def _keys(heading: str) -> tuple[str, ...]:
    """The heading whole, then without a remark in brackets, then in the singular."""
    whole, bare = heading_key(heading), heading_key(re.split(r"[(\[]", heading)[0])
    return whole, bare, bare.removesuffix("s") if len(bare) > 3 else bare


def _header(layout: Layout, cells: list[str]) -> Header:
    places: dict[str, int] = {}
    for place, cell in enumerate(cells):
        if column := _column(layout, cell):
            places.setdefault(column, place)
    return Header(layout, places, cells)


def _missing(header: Header) -> list[str]:
    return [column for column in header.layout.required if column not in header.places]


def _is_named(header: Header) -> bool:
    """Whether every heading is known, as those of a sentence that mentions the columns are not."""
    return all(_column(header.layout, cell) or not cell for cell in header.headings)


def _by_position(header: Header) -> Header | None:
    """The header in its layout's order, if that contradicts no heading but one that stands twice."""
    order = header.layout.order
    columns = [_column(header.layout, cell) for cell in header.headings[: len(order)]]
    agreed = [
        c is None or c == right or columns.count(c) > 1 for c, right in zip(columns, order, strict=False)
    ]
    if not order or len(columns) < len(order) or not all(agreed):
        return None
    return header._replace(places=header.places | {column: place for place, column in enumerate(order)})


def _record(line: int, header: Header, cells: list[str]) -> Record:
    last = max(header.places.values())
    for place, cell in enumerate(cells):
        # A spreadsheet's #REF! stands among the sizes, and a comment after them.
        if "#" in cell and place >= last and (cell[0].isdigit() or (cell[0] == "#" and place > last)):
            cells = [*cells[:place], cell.partition("#")[0].strip()]
            break
    values = {column: cells[p] for column, p in header.places.items() if p < len(cells) and cells[p]}
    others = {}
    if len(values) < len(cells) - cells.count(""):
        first = min(header.places.values())
        for place in sorted(set(range(len(cells))) - set(header.places.values())):
            heading = header.headings[place] if place < len(header.headings) else ""
            is_name = place < first and "name" not in values and typed_number(cells[place]) is None
            is_aside = (heading or place < first) and _ASIDES.fullmatch(heading_key(heading))
            if cells[place] and is_name:
                values["name"] = cells[place]
            elif cells[place] and not is_aside:
                others[heading] = cells[place]
    return Record(line, header.layout, values, others)


def _numbers(cells: Iterable[str]) -> int:
    return sum(cell.isdigit() or typed_number(cell) is not None for cell in cells if cell)


def _lines(lines: list[int]) -> str:
    listed = ", ".join(map(str, lines[:8])) + " and more" * (len(lines) > 8)
    return f"lines {listed}" if len(lines) > 1 else f"line {listed}"
