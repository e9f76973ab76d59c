"""Index traces: the rows that an embedding lookup visits, in order, as .npy or as text."""

import io
import math
import re
import warnings
from pathlib import Path

import numpy as np

from ...errors import SandboxError
from ...limits import MAX_TABLE_ROWS, MAX_TRACE_LOOKUPS, MAX_TRACE_TABLE_ROWS, MAX_TRACE_TEXT_BYTES
from ...units import doubtful_mark, quote, typed_number
from ..tables import CELL_ERROR, Header, Layout, Table, heading_key, spelt
from ..text import decode, read_bytes

_SEPARATORS = str.maketrans(dict.fromkeys(',;\t\u00a0"[]', " "))
_COMMENT = re.compile(rf"#(?!{CELL_ERROR}).*")
_FIRST_NUMBER = re.compile(r"^ *[-+]?\d[\d.eE+-]*(?: |$)", re.MULTILINE)
_NOT_WHOLE = re.compile(r"(?<![^ \n])(?!\d{1,15}(?:\.0*)?(?![^ \n]))[^ \n]+")
_HEAD_LENGTH = 4000
_ROWS_OF_INDEX = 4  # a first column that counts this far is an index
# The second is tried only if no column has a name of the first, beside which it would be an index.
_LAYOUTS = [
    Layout("trace", spelt("row", *words) | spelt("table", "table", "|id|index|name"), ("row",))
    for words in (
        ("|embedding|table", "row|lookup|item|token|key|indices|trace", "|id|index|idx|number"),
        ("|embedding", "id|index|idx|value"),
    )
]
_ROWS_HEADING = re.compile(r"\b(row|lookup|item|token|key|ind(ex|ices)|id)", re.IGNORECASE)
_IS_DATA = re.compile(r"[,;\t] *\d+ *$")
_COUNTERS = re.compile(r"step|t|time.*|cycle|tick|seq.*|batch.*|sample.*|request.*|query.*|pos.*|i|n|iter.*")
_UNNAMED = re.compile(r'(?:"")?[,;\t]0(?:[,;\t]\d+)*\n(?=0[,;\t])')  # pandas' header for a plain array
_GROUPED_OR_UNNAMED = re.compile(rf'\A{_UNNAMED.pattern}|"\d{{1,3}}(,\d{{3}})+"|\d\u00a0\d{{3}}\b')
_SPLIT_THOUSANDS = re.compile(r"(\d{1,3}(,\d{3})*\n)+[\d,]*\Z")


def read_trace(path: Path) -> np.ndarray:
    """Row numbers as int64. A table of them is read row by row."""
    data = read_bytes(path, 8 * MAX_TRACE_LOOKUPS + 2**16)
    numbers = _from_npy(data, path) if data.startswith(np.lib.format.MAGIC_PREFIX) else _from_text(data, path)
    if not 1 <= numbers.size <= MAX_TRACE_LOOKUPS:
        raise SandboxError(f"{path} holds {numbers.size:,} row numbers; it needs 1 to {MAX_TRACE_LOOKUPS:,}")
    wrong = _wrong(numbers)
    if wrong.any():
        first = int(wrong.argmax())
        raise _not_a_row(f"{path}, entry {first + 1}", numbers[first].item())
    return numbers.astype(np.int64)


def _wrong(numbers: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        wrong = ~((numbers >= 0) & (numbers < np.float64(MAX_TABLE_ROWS)))
        return wrong | (numbers != np.floor(numbers)) if numbers.dtype.kind == "f" else wrong


def _not_a_row(where: str, value: object) -> SandboxError:
    return SandboxError(f"{where}: {quote(value)} is not a row number, from 0 to {MAX_TABLE_ROWS - 1:,}")


def _from_npy(data: bytes, path: Path) -> np.ndarray:
    """Checks the header before trusting the size that it claims."""
    stream, npy = io.BytesIO(data), np.lib.format
    try:
        with warnings.catch_warnings(action="ignore"):
            read_header = (
                npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
            )
            shape, fortran, dtype = read_header(stream)
    except Exception:  # the header is Python source, and a damaged one fails to parse in many ways
        raise SandboxError(f"{path} is damaged; write it again with numpy.save") from None
    if dtype.kind not in "iuf" or len(shape) > 32:
        raise SandboxError(f"{path} must hold an array of whole numbers, not of {dtype.name}")
    size = math.prod(shape)
    if min(shape, default=1) < 1 or size * dtype.itemsize > len(data) - stream.tell():
        raise SandboxError(f"{path} is empty or cut short; write it again with numpy.save")
    return (
        np.frombuffer(data, dtype, size, stream.tell()).reshape(shape, order="F" if fortran else "C").ravel()
    )


def _from_text(data: bytes, path: Path) -> np.ndarray:
    if len(data) > MAX_TRACE_TEXT_BYTES:
        raise SandboxError(
            f"{path} is over {MAX_TRACE_TEXT_BYTES >> 20} MiB, the limit for text; save it as .npy"
        )
    text = decode(data, str(path))
    plain = _COMMENT.sub("", text)
    spaced = plain.translate(_SEPARATORS)
    first = _FIRST_NUMBER.search(spaced)
    if not first and not _ROWS_HEADING.search(text[:_HEAD_LENGTH]):
        raise SandboxError(
            f"{path} holds no row numbers; give whole numbers, one to a line or with commas between"
        )
    head = plain[first.start() if first else 0 :][:_HEAD_LENGTH]
    if _SPLIT_THOUSANDS.match(head) and re.search(r"^\d+$", head, re.MULTILINE) and "," in head:
        raise SandboxError(f"{path}: its commas could part numbers or thousands; write numbers without them")
    above = text.split("\n", plain.count("\n", 0, first.start()))[:-1] if first else []
    if first and not _is_table(above, head):
        return _from_list(spaced, first.start(), path)
    return _from_table(text, path)


def _is_table(above: list[str], head: str) -> bool:
    """Whether there are columns to choose from or cells to unquote, rather than only a list of numbers."""
    rows = [line.translate(_SEPARATORS).split() for line in head.split("\n")[:_ROWS_OF_INDEX]]
    heading = next(
        (line for line in reversed(above) if re.search(r"\w", line) and not _IS_DATA.search(line)), ""
    )
    is_remark = heading.startswith("#") and not _ROWS_HEADING.search(heading)
    words = len(heading.translate(_SEPARATORS).split()) + heading.startswith((",", ";", "\t"))
    is_delimited = bool(re.search("[,;\t]", heading))
    has_columns = len(rows[0]) > 1 or (is_delimited and bool(_ROWS_HEADING.search(heading)))
    is_headed = has_columns and words > 1 and not is_remark and (is_delimited or words == len(rows[0]))
    counted = [row[0] for row in rows if len(row) == 2]
    has_index = counted in (list(map(str, range(start, start + _ROWS_OF_INDEX))) for start in (0, 1))
    return is_headed or has_index or bool(_GROUPED_OR_UNNAMED.search(head))


def _from_table(text: str, path: Path) -> np.ndarray:
    unnamed = _UNNAMED.match(text)
    titles: list[list[str]] = []

    def headless(cells: list[str]) -> Header | None:
        filled = [place for place, cell in enumerate(cells) if cell]
        if typed_number(cells[filled[-1]]) is None:
            titles.append([cell for cell in cells if cell])
            return None
        if titles and len(titles[-1]) > 1 and len(filled) > 1:
            # Another column could be a counter, a time or a table's number.
            names = ", ".join(map(quote, titles[-1][:10]))
            raise SandboxError(f"of the columns {names}, head the one with the row numbers 'row'")
        has_index = bool(unnamed) or (len(filled) == 2 and cells[filled[0]] in ("0", "1"))
        places = {f"row {place}": place for place in filled[has_index:] or [filled[0] + 1]}
        return Header(Layout("trace", {}, tuple(places)), places)

    body = text[unnamed.end() - 1 :] if unnamed else text
    table, numbers = Table(body, path, _LAYOUTS, MAX_TRACE_TABLE_ROWS, headless), []
    tables = set()
    for record in table:
        for column in record.layout.required:
            cell = record.values.get(column, "")
            number = None if doubtful_mark(cell) == "." else typed_number(cell)
            if not isinstance(number, int) or not 0 <= number < MAX_TABLE_ROWS:
                raise _not_a_row(f"{path}, line {record.line}", cell)
            numbers.append(number)
        tables.add(record.values.get("table"))
        unknown = [name for name in record.others if not _COUNTERS.fullmatch(heading_key(name) or "?")]
        if unknown or len(tables) > 1:
            problem = (
                "names several tables" if len(tables) > 1 else "is not known, and could change the lookups"
            )
            name = unknown[0] if unknown else "table"
            raise table.error(record.line, f"the column {quote(name)} {problem}; keep only the row numbers")
    return np.array(numbers, np.int64)


def _from_list(text: str, start: int, path: Path) -> np.ndarray:
    try:
        numbers = np.fromstring(text[start:], dtype=np.float64, sep=" ")
        if not _wrong(numbers).any():
            return numbers
    except (ValueError, DeprecationWarning):
        pass
    for match in _NOT_WHOLE.finditer(text, start):
        try:
            if not _wrong(np.array([float(match[0])])).any() and match[0].isascii() and "_" not in match[0]:
                continue
        except ValueError:
            pass
        raise _not_a_row(f"{path}, line {text.count(chr(10), 0, match.start()) + 1}", match[0])
    raise SandboxError(f"{path} must hold only row numbers, from 0 to {MAX_TABLE_ROWS - 1:,}")
