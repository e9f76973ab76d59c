"""Records with typed fields, which Python and the kernels share as rows of numpy tables.

A record is declared as a class of annotations: `int`, `float`, `bool`, or `Annotated[Floats, shape]`.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Protocol, TypeVar, cast, get_type_hints, overload

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Row = TypeVar("Row")


class Table(Protocol[Row]):
    """An array of records. A number picks a row, and a field's name a column."""

    @overload
    def __getitem__(self, key: int) -> Row: ...
    @overload
    def __getitem__(self, key: str) -> np.ndarray: ...
    @overload
    def __getitem__(self, key: slice | np.ndarray) -> "Table[Row]": ...
    def __setitem__(self, key: int | str | slice, value: Row | object) -> None: ...
    def __iter__(self) -> Iterator[Row]: ...
    def __len__(self) -> int: ...
    def copy(self) -> "Table[Row]": ...
    def take(self, indices: Ints | list[int], axis: int) -> "Table[Row]": ...


@functools.cache
def dtype_of(record: type) -> np.dtype:
    """Every field takes eight bytes or a multiple, so a table can be compared or copied as plain words."""
    fields = [
        (name, np.float64 if hint is float else np.int64)
        if isinstance(hint, type)
        else (name, np.float64, hint.__metadata__)
        for name, hint in get_type_hints(record, include_extras=True).items()
    ]
    return np.dtype((np.record, fields))


def zeros(record: type[Row], rows: int) -> Table[Row]:
    return cast("Table[Row]", np.zeros(rows, dtype_of(cast(type, record))))


def grid(record: type[Row], rows: int, columns: int) -> Table[Table[Row]]:
    return cast("Table[Table[Row]]", np.zeros((rows, columns), dtype_of(cast(type, record))))


@functools.cache
def _values(record: type) -> Callable[[object], tuple[object, ...]]:
    return attrgetter(*dtype_of(record).names or ())


def table_of(record: type[Row], rows: Iterable[Row]) -> Table[Row]:
    """Python makes such rows as dataclasses."""
    kind = cast(type, record)
    return cast("Table[Row]", np.array(list(map(_values(kind), rows)), dtype_of(kind)))


def words(table: Table[Row]) -> Floats:
    """A view with one more axis, along a record's fields. numpy is far quicker with it than with records."""
    return cast(np.ndarray, table)[..., None].view(np.float64)
