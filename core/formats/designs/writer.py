"""Writes a design. A chip that came from a file keeps that file's comments, order and spellings."""

import re
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ...chip.chip import GROUPS, ZONES, Chip
from ...chip.options import Compiler
from ...chip.parts import Part
from ...chip.settings import Described, Setting, setting_of, settings_of
from ...errors import SandboxError
from ..text import TomlFile, comments_of
from .reader import FORMAT, loads

Key = tuple[str, ...]  # a table's path, or a part's zone and name; () is the top of the file


@dataclass(frozen=True)
class _Table:
    """`values` holds every key as it would be written; a new file has only those in `shown`."""

    header: str
    values: dict[str, Any]
    shown: frozenset[str]


def dumps(chip: Chip) -> str:
    """Text from which `loads` gives back an equal chip."""
    tables = _tables(chip)
    if not chip._text:
        return _join([_fresh(table) for table in tables.values()])
    try:
        text = _revised(chip._text, tables)
        if loads(text) == chip:
            return text
    except (SandboxError, TOMLKitError):
        pass
    # Parts written as inline tables, say, cannot be revised in place. Their comments go to the top.
    return _join(["\n".join(comments_of(chip._text)), *(_fresh(table) for table in tables.values())])


def _written(setting: Setting, value: Any) -> Any:
    if value is None or setting.kind not in ("count", "number", "flag"):
        return setting.format(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _group(header: str, group: Described, lead: dict[str, Any], always: bool) -> _Table:
    """With `always`, the main settings are shown even at their defaults."""
    values, shown = dict(lead), set(lead)
    for setting in settings_of(type(group)):
        value = getattr(group, setting.name)
        values[setting.name] = _written(setting, value)
        if value != setting.default or (always and not setting.advanced and value):
            shown.add(setting.name)
    return _Table(header, values, frozenset(shown))


def _plain(header: str, values: dict[str, Any]) -> _Table:
    return _Table(header, values, frozenset(values))


def _tables(chip: Chip) -> dict[Key, _Table]:
    tile = setting_of(Compiler, "tile")
    tiles = {op: tile.format(sides) for op, sides in chip.compiler.op_tiles.items()}
    tables: dict[Key, _Table] = {
        (): _group("", chip, {"format": FORMAT}, always=True),
        ("compiler",): _group("[compiler]", chip.compiler, {}, always=False),
        ("compiler", "op_tiles"): _plain("[compiler.op_tiles]", tiles),
    }
    for zone in ZONES:
        parts: tuple[Part, ...] = getattr(chip, zone)
        for part in parts:
            tables[zone, part.name] = _group(
                f"[[{zone}]]", part, {"name": part.name, "kind": part.kind}, True
            )
    for key in GROUPS:
        tables.setdefault((key,), _group(f"[{key}]", getattr(chip, key), {}, always=False))
    last = chip.workload
    return tables | {
        ("workload",): _plain("[workload]", {"name": last.name} if last else {}),
        ("workload", "parameters"): _plain("[workload.parameters]", last.parameters.copy() if last else {}),
        ("sources",): _plain("[sources]", chip.sources.copy()),
    }


def _fresh(table: _Table) -> str:
    shown = {key: value for key, value in table.values.items() if key in table.shown}
    return f"{table.header}\n{tomlkit.dumps(shown)}" if shown else ""


def _join(blocks: list[str]) -> str:
    return "\n\n".join(block.strip("\n") for block in blocks if block.strip()) + "\n"


def _blocks(text: str, chip: Chip) -> dict[Key, tuple[str, str, str]]:
    """The text cut into tables: for each, the comments just above it, its header's line and its body."""
    lines = text.split("\n")
    blocks: dict[Key, tuple[str, str, str]] = {}
    end = len(lines)
    for path, number in reversed(TomlFile(text, "the design").headers()):
        start = header = number - 1
        while start and lines[start - 1].lstrip().startswith("#"):
            start -= 1
        is_part = path[0] in ZONES and isinstance(path[-1], int)
        key = (path[0], getattr(chip, str(path[0]))[path[1]].name) if is_part else path
        above = "".join(f"{line}\n" for line in lines[start:header])
        blocks[tuple(map(str, key))] = (above, lines[header], "\n".join(lines[number:end]))
        end = start
    blocks[()] = ("", "", "\n".join(lines[:end]))
    return dict(reversed(blocks.items()))


def _revised(text: str, tables: dict[Key, _Table]) -> str:
    original = loads(text)
    before = _tables(original)
    if list(before.items()) == list(tables.items()):
        return text
    blocks = _blocks(text, original)
    written: dict[Key, str] = {}
    for key, table in tables.items():
        old_key = key if key in blocks else _earlier_self(key, tables, before)
        if old_key is None or old_key not in blocks:
            # An unchanged table with no header of its own is written inline in another.
            written[key] = "" if before.get(key) == table else _fresh(table)
            continue
        above, header, body = blocks[old_key]
        if old_key[:1] != key[:1]:
            header = re.sub(r"\[\[.*?\]\]", table.header, header, count=1)
        written[key] = f"{above}{header}\n{_revised_body(body, before[old_key], table)}"
    same_tables = {key for key, block in written.items() if block} == blocks.keys()
    same_order = [key for key in before if key in blocks] == [key for key in tables if key in blocks]
    return _join([written[key] for key in (blocks if same_tables and same_order else written)])


def _earlier_self(key: Key, tables: dict[Key, _Table], before: dict[Key, _Table]) -> Key | None:
    """The key that a part had before it was moved to the other zone or renamed."""
    if key in before or key[0] not in ZONES:
        return None
    kind = tables[key].values["kind"]
    gone = [old for old in before if old not in tables and before[old].values.get("kind") == kind]
    moved = [old for old in gone if old[1] == key[1]]
    new = [other for other in tables if other not in before and tables[other].values.get("kind") == kind]
    return moved[0] if moved else dict(zip(new, gone, strict=False)).get(key)


def _revised_body(body: str, old: _Table, new: _Table) -> str:
    if old == new:
        return body
    document = tomlkit.parse(body.rstrip() + "\n")
    for key in old.values.keys() - new.values.keys():
        document.pop(key, None)
    edits = {key: value for key, value in new.values.items() if old.values.get(key) != value}
    if "capacity" in document and "capacity" not in new.values and edits.keys() & {"lanes", "columns"}:
        # A tensor memory that was given by capacity.
        edits["capacity"] = f"{new.values['lanes'] * new.values['columns'] * 4} B"
    for key, value in edits.items():
        if key in document or key in new.shown:
            document[key] = value
    return tomlkit.dumps(document)
