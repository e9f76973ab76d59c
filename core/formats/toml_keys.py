"""Refuses keys that a workload file may not have."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

from ..workload.parameters import shown
from .text import TomlFile


def check_keys(file: TomlFile, table: Mapping[str, Any], known: Collection[str], *where: str | int) -> None:
    for key in table:
        if key not in known:
            close = difflib.get_close_matches(key[:100], list(known), n=1)
            hint = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
            raise file.error(f"{shown(key)} is not a key here; {hint}", *where, key)
