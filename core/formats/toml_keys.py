"""Refuses keys that a workload file may not have."""

from collections.abc import Collection, Mapping
from typing import Any

from ..chip.settings import suggest
from ..units import quote
from .text import TomlFile


def check_keys(file: TomlFile, table: Mapping[str, Any], known: Collection[str], *where: str | int) -> None:
    for key in table:
        if key not in known:
            raise file.error(f"{quote(key)} is not a key here; {suggest(key, known)}", *where, key)
