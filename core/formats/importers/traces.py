"""Index traces: the rows that an embedding lookup visits, in order, as .npy or as text."""

import io
import math
import re
import warnings
from pathlib import Path

import numpy as np

from ...errors import SandboxError
from ...limits import MAX_TABLE_ROWS, MAX_TRACE_LOOKUPS, MAX_TRACE_TEXT_BYTES
from ...units import quote
from ..text import decode, read_bytes

_SEPARATORS = str.maketrans(dict.fromkeys(',;\t\u00a0"[]', " "))
_COMMENT = re.compile(r"#.*")
_FIRST_NUMBER = re.compile(r"^ *[-+]?\d[\d.eE+-]*(?: |$)", re.MULTILINE)
_NOT_WHOLE = re.compile(r"(?<![^ \n])(?!\d{1,15}(?:\.0*)?(?![^ \n]))[^ \n]+")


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
    original = _COMMENT.sub("", decode(data, str(path)))
    text = original.translate(_SEPARATORS)
    first = _FIRST_NUMBER.search(text)
    if not first:
        raise SandboxError(
            f"{path} holds no row numbers; give whole numbers, one to a line or with commas between"
        )
    start = first.start()
    heading = original[:start].strip("\n ").rpartition("\n")[2]
    columns = len(text[start:].partition("\n")[0].split())
    if columns > 1 and re.search(r"[,;\t] *[^,;\t ]", heading):
        # Another column could be a counter, a time or a table's number.
        raise SandboxError(f"{path} has several named columns; keep only the one with the row numbers")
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
