"""Reads tables of sizes as spreadsheets save them, whichever delimiter they use."""

import csv
import io
import re
from pathlib import Path

from ..errors import SandboxError
from ..limits import MAX_COLUMNS

_DELIMITERS = ",;\t|"
_LEAST_COLUMNS = 3


def csv_rows(text: str, path: Path, most_rows: int) -> list[tuple[int, list[str]]]:
    """Each row's line number and cells, without comment lines and empty rows."""
    if text.count("\n") > 2 * most_rows:
        raise SandboxError(f"{path} has too many lines; it may have up to {most_rows:,} rows")
    text = re.sub(
        r"(?m)^[ \t]*#.*", "", text.replace("\u00a0", " ").replace("\u202f", " ").replace("\u200b", "")
    )
    sample = text[:20_000]
    # A comma may also be a decimal mark, or stand in a title, so the others win wherever they part sizes.
    delimiter = next((mark for mark in _DELIMITERS[1:] if _parts_sizes(mark, sample)), ",")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=False)
    table: list[tuple[int, list[str]]] = []
    try:
        for cells in reader:
            if any(cells[MAX_COLUMNS:]):
                raise SandboxError(
                    f"{path}, line {reader.line_num}: a row may have up to {MAX_COLUMNS} columns"
                )
            del cells[MAX_COLUMNS:]
            if any("\n" in cell and cell.count(delimiter) >= _LEAST_COLUMNS for cell in cells):
                raise csv.Error("a quotation mark before here is never closed")
            if "".join(cells).strip():
                table.append((reader.line_num, [cell.strip() for cell in cells]))
    except csv.Error as error:
        raise SandboxError(f"{path}, line {reader.line_num}: this is not CSV ({error})") from None
    if len(table) > most_rows:
        raise SandboxError(f"{path} has more than {most_rows:,} rows, which is the limit")
    return table


def _parts_sizes(mark: str, sample: str) -> bool:
    size = r""" {0,40}"?\d(?:[\d., ]{0,20}\d)?"? {0,40}"""
    return bool(re.search(f"(?:{re.escape(mark)}{size}){{2}}{re.escape(mark)}", sample))
