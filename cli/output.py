"""Prints tables, sentences and JSON. Nothing printed is read as markup."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

BAR_WIDTH = 24
PIPED_WIDTH = 200  # a file or a pager is better served by long lines than by wrapped cells


def printable(text: str) -> str:
    """Without the control characters by which a name could drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else "?" for char in text)


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    return console


def say(text: str = "", style: str = "") -> None:
    console = _console()
    console.print(Text(printable(text), style), soft_wrap=not console.is_terminal)


def heading(text: str) -> None:
    say()
    say(text, "bold")


def note(text: str) -> None:
    """On stderr, so that it never mixes with JSON."""
    _console(stderr=True).print(Text(printable(text), "yellow"), soft_wrap=True)


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A column whose heading starts with ">" is aligned to the right."""
    titles = [column.removeprefix(">") for column in columns]
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, show_header=any(titles), padding=(0, 1, 0, 0))
    for column, title in zip(columns, titles, strict=True):
        right = column.startswith(">")
        grid.add_column(Text(printable(title)), justify="right" if right else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    _console().print(grid)


def bar(share: float) -> str:
    block = "█" if _console().encoding.startswith("utf") else "#"
    return block * round(share * BAR_WIDTH)


def print_json(data: object) -> None:
    print(json.dumps(data, allow_nan=False))


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the fraction done. The bar is drawn only on a terminal."""
    columns = (TextColumn(label, markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    console = _console(stderr=True)
    hidden = sys.stderr is None or not console.is_terminal
    if hidden:
        yield lambda fraction: None
        return
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=1.0)
        yield lambda fraction: progress.update(task, completed=fraction)
