"""The entry point: a command, or with none the window."""

import difflib
import importlib
import multiprocessing
import os
import sys
from collections.abc import Sequence
from importlib import metadata
from typing import Annotated

import typer

from ..core.errors import SandboxError
from ..core.formats.inputs import guarding_inputs

# Each is a module here with a function named `command`.
COMMANDS = (
    "run",
    "compare",
    "serve",
    "sweep",
    "report",
    "hand-out",
    "rank",
    "calibrate",
    "list",
    "self-test",
)
BAD_INPUT = 2


def main(args: Sequence[str] | None = None) -> None:
    """Always ends by raising SystemExit."""
    multiprocessing.freeze_support()
    args = list(sys.argv[1:] if args is None else args)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # Windows would give a pipe a code page without µ or →
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        if not args or (len(args) == 1 and _is_for_window(args[0])):
            sys.exit(_open_window(*args))
        with guarding_inputs():
            _app()(args, prog_name="chipsandbox")
    except SandboxError as error:
        from .output import printable

        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)


def _is_for_window(word: str) -> bool:
    if word.startswith("-") or word in COMMANDS:
        return False
    return os.path.exists(word) or not difflib.get_close_matches(word, [*COMMANDS, "help"], cutoff=0.7)


def _open_window(file: str | None = None) -> int:
    from ..gui.shell import preflight

    preflight.check()
    from ..gui.shell.app import run

    return run(file)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"chipsandbox {metadata.version('chipsandbox')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Simulate ML accelerators. With no command, or with only a FILE, the window opens."""


def _app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        subcommand_metavar="[FILE | COMMAND [ARGS]...]",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in COMMANDS:
        app.command(name)(importlib.import_module(f".{name.replace('-', '_')}", __package__).command)
    return app
