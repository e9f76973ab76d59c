"""Reads a design: a chip as a short TOML file."""

from collections.abc import Mapping
from typing import Any, TypeVar

from ...chip.chip import GROUPS, ZONES, Chip, check_names
from ...chip.edits import with_workload
from ...chip.options import Compiler
from ...chip.parts import KINDS, Part, make_part
from ...chip.settings import Described, FrozenMap, Tile, changed, parse_text, setting_of, settings_of, suggest
from ...errors import SandboxError
from ...limits import MAX_DESIGN_BYTES
from ...units import quote, show_size
from ..text import TomlFile

FORMAT = 1
_TABLES = (*GROUPS, *ZONES, "sources", "workload")

Group = TypeVar("Group", bound=Described)


def loads(text: str, source: str = "the design", name: str | None = None) -> Chip:
    """The chip that `text` describes. Errors name `source`; `name` is for a chip that gives none."""
    if len(text) > MAX_DESIGN_BYTES:
        raise SandboxError(f"{source} is larger than the limit of {show_size(MAX_DESIGN_BYTES)} for a design")
    file = TomlFile(text, source)
    file.check_format(FORMAT)
    known = ["format", *(setting.name for setting in settings_of(Chip)), *_TABLES]
    for key in file.data:
        if key not in known:
            raise file.error(f"{quote(key)} is not a key of a chip design; {suggest(key, known)}", key)
    own = {key: value for key, value in file.data.items() if key not in ("format", *_TABLES)}
    options = {key: value for key, value in file.table("compiler").items() if key != "op_tiles"}
    compiler = _group(file, Compiler(), options, "compiler").model_copy(update={"op_tiles": _op_tiles(file)})
    chip = _group(file, Chip(), ({"name": name} if name else {}) | own).model_copy(
        update={
            **_parts(file),
            "compiler": compiler,
            **{key: _group(file, GROUPS[key](), file.table(key), key) for key in GROUPS if key != "compiler"},
            "sources": _sources(file),
        }
    )
    chip = _with_workload(file, chip)
    chip._text = text
    return chip


def _group(file: TomlFile, defaults: Group, values: Mapping[str, Any], *table: str) -> Group:
    try:
        return changed(defaults, dict(values))
    except SandboxError as error:
        raise file.error(".".join((*table, str(error))), *table, getattr(error, "key", "")) from None


def _parts(file: TomlFile) -> dict[str, tuple[Part, ...]]:
    zones: dict[str, tuple[Part, ...]] = {}
    so_far: tuple[Part, ...] = ()
    for zone in ZONES:
        first = len(so_far)
        for index, table in enumerate(file.tables(zone)):
            settings = dict(table)
            try:
                _check_identity(table)
                so_far += (make_part(settings.pop("kind"), settings.pop("name"), settings),)
                check_names(so_far)
            except SandboxError as error:
                raise file.error(error, zone, index, getattr(error, "key", "name"), part=error.part) from None
        zones[zone] = so_far[first:]
    return zones


def _check_identity(table: Mapping[str, Any]) -> None:
    for key, example in (("name", 'such as name = "vmem"'), ("kind", f"one of {', '.join(KINDS)}")):
        if key not in table:
            raise SandboxError(f"this part needs a {key}, {example}")


def _flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Keys that hold dots may be quoted or not."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _op_tiles(file: TomlFile) -> FrozenMap[Tile]:
    tiles = {}
    for op, value in _flatten(file.table("compiler", "op_tiles")).items():
        try:
            tiles[parse_text(op)] = setting_of(Compiler, "tile").parse(value)
        except SandboxError as error:
            raise file.error(f"the tile of {quote(op)}: {error}", "compiler", "op_tiles", op) from None
    return FrozenMap({op: tile for op, tile in tiles.items() if tile})


def _sources(file: TomlFile) -> FrozenMap[str]:
    sources = {}
    for path, text in _flatten(file.table("sources")).items():
        try:
            sources[parse_text(path)] = parse_text(text)
        except SandboxError as error:
            raise file.error(f"the source of {quote(path)}: {error}", "sources", path) from None
    return FrozenMap(sources)


def _with_workload(file: TomlFile, chip: Chip) -> Chip:
    table = file.table("workload")
    if not table:
        return chip
    for key in table.keys() - {"name", "parameters"}:
        message = f"{quote(key)} is not a key of [workload]; it has a name, and [workload.parameters]"
        raise file.error(message, "workload", key)
    if not isinstance(table.get("name"), str):
        raise file.error('[workload] needs a name, such as name = "gemm"', "workload", "name")
    parameters = file.table("workload", "parameters")
    try:
        return with_workload(chip, table["name"], parameters)
    except SandboxError as error:
        raise file.error(error, "workload", "parameters") from None
