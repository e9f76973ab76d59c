"""Describes the public interface of whichever version is installed, using only that interface."""

import contextlib
import inspect
import io
import json
import re
import shlex
from pathlib import Path

from chipsandbox import core
from chipsandbox.cli.main import main

# Their keys are names of parts, causes or settings, which belong to the run and not to the format.
BY_NAME = ("losses", "parts", "read_bytes", "write_bytes", "values", "edit.params")
PROVISIONAL = ("ops", "timeline")


def printed(line):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        main(shlex.split(line))
    return out.getvalue()


def signatures():
    """Each call's parameters in order, with their kinds and defaults."""
    chip, work = core.load_chip("starter"), core.load_workload("gemm")
    calls = {name: getattr(core, name) for name in core.__all__ if name != "SandboxError"}
    calls |= {f"chip.{name}": getattr(chip, name) for name in ("value", "part", "with_values", "with_part")}
    calls |= {"chip.without": chip.without, "work.with_params": work.with_params}
    return {
        name: [[p.name, p.kind.name, repr(p.default)] for p in inspect.signature(call).parameters.values()]
        for name, call in calls.items()
    }


def flags(command):
    options = re.findall(r"^  (-[\w-]+(?:, -[\w-]+)*)", printed(f"{command} --help"), re.MULTILINE)
    return sorted(flag for option in options for flag in option.split(", "))


def json_keys(line):
    return sorted(set(_keys(json.loads(printed(line)))))


def csv_columns(line, folder):
    path = Path(folder) / f"{line.split()[0]}.csv"
    printed(f"{line} --out {shlex.quote(str(path))}")
    return path.read_text(encoding="utf-8").splitlines()[0].split(",")


def _keys(data, path=""):
    if isinstance(data, list):
        for item in data:
            yield from _keys(item, f"{path}[]")
    elif isinstance(data, dict):
        for key, value in data.items():
            inner = f"{path}.{'*' if path.endswith(BY_NAME) else key}"
            yield inner
            if key not in PROVISIONAL:
                yield from _keys(value, inner)
