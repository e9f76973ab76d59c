"""Workload files that list their ops, as [[op]] tables or as [[block]] tables of them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ...errors import SandboxError
from ...limits import MAX_NAME_LENGTH, MAX_OPS, MAX_PARAMETERS
from ...units import quote, typed_number
from ...workload.builder import Builder, with_tensors
from ...workload.listed_ops import KINDS, REQUIRED, Wiring
from ...workload.ops import Graph, Tensor
from ...workload.parameters import CHIPS, DTYPE, KV_DTYPE, WEIGHT_DTYPE, Parameter, count
from ...workload.workload import Model, Params, Request
from ..formulas import size_of
from ..text import KeyPath, TomlFile
from ..toml_keys import check_keys

_REPEAT = count("repeat", "", "", 1)
_TYPES = (DTYPE, WEIGHT_DTYPE, KV_DTYPE)
_KEYS = {
    name: ("kind", "name", "inputs", "repeat", *(field.name for field in kind.fields + _TYPES))
    for name, kind in KINDS.items()
}


class _Entry(NamedTuple):
    table: dict[str, Any]
    keys: KeyPath  # where it stands in the file


class _Group(NamedTuple):
    """Ops that make one block. `head` is the table that gives its name and repeat."""

    head: _Entry
    ops: list[_Entry]


@dataclass(frozen=True, eq=False)
class _OpList:
    file: TomlFile
    groups: list[_Group]


def read_op_list(file: TomlFile) -> Model:
    if "op" in file.data and "block" in file.data:
        raise file.error(
            "use either [[op]] or [[block]] with [[block.op]], so that their order is plain", "op"
        )
    groups = _blocks(file) if "block" in file.data else _lone_ops(file)
    ops = [entry for group in groups for entry in group.ops]
    if not 1 <= len(ops) <= MAX_OPS:
        raise file.error(f"a list of ops needs from 1 to {MAX_OPS:,} [[op]] tables")
    for table, keys in ops:
        kind = table.get("kind", "")
        if isinstance(kind, str):
            kind = table["kind"] = kind.strip().lower()
        if not isinstance(kind, str) or kind not in KINDS:
            raise file.error(
                f"an op's kind must be one of {', '.join(KINDS)}, not {quote(kind)}", *keys, "kind"
            )
        check_keys(file, table, _KEYS[kind], *keys)
    return Model(_parameters(file), _build, _OpList(file, groups))


def _lone_ops(file: TomlFile) -> list[_Group]:
    groups: list[_Group] = []
    for index, table in enumerate(file.tables("op")):
        entry = _Entry(table, ("op", index))
        if not groups or "repeat" in table or "repeat" in groups[-1].head.table:
            groups.append(_Group(entry, []))
        groups[-1].ops.append(entry)
    return groups


def _blocks(file: TomlFile) -> list[_Group]:
    groups = []
    for index, table in enumerate(file.tables("block")):
        check_keys(file, table, ("name", "repeat", "op"), "block", index)
        ops = table.get("op")
        if not isinstance(ops, list) or not ops or not all(isinstance(op, dict) for op in ops):
            raise file.error("a block needs one or more [[block.op]] tables", "block", index)
        entries = [_Entry(op, ("block", index, "op", number)) for number, op in enumerate(ops)]
        for op, keys in entries:
            if "repeat" in op:
                raise file.error("in a block, repeat belongs to the [[block]] table", *keys, "repeat")
        groups.append(_Group(_Entry(table, ("block", index)), entries))
    return groups


def _parameters(file: TomlFile) -> tuple[Parameter, ...]:
    """The file's own parameters, then the standard ones. Their defaults are set by the caller."""
    declared = file.table("params")
    if len(declared) > MAX_PARAMETERS:
        raise file.error(f"there may be at most {MAX_PARAMETERS} parameters", "params")
    standard = _TYPES + ((CHIPS,) if CHIPS.name in declared else ())
    own: list[Parameter] = []
    for name, value in declared.items():
        if any(name == parameter.name for parameter in standard):
            continue
        if not (name.isascii() and name.isidentifier()) or name == "progress" or len(name) > MAX_NAME_LENGTH:
            raise file.error(
                f"{quote(name)} cannot name a parameter; use letters, digits and _", "params", name
            )
        parameter = count(
            name, name, "A parameter of this file.", 1, main=len(own) < 3, least=0 if value == 0 else 1
        )
        if isinstance(value, bool):
            parameter = replace(parameter, kind="bool")
        elif isinstance(typed_number(value), float):
            parameter = replace(parameter, kind="float", minimum=0)
        own.append(parameter)
    return (*own, *standard)


def _build(listing: _OpList, params: Params, request: Request) -> Graph:
    file, builder = listing.file, Builder(params)
    wiring = Wiring(builder)
    total, done = sum(len(group.ops) for group in listing.groups), 0
    for group in listing.groups:
        repeat = _value(file, group.head, _REPEAT, params) if "repeat" in group.head.table else 1
        builder.block(_name(file, group.head, "block"), repeat)
        entering = wiring.latest
        for entry in group.ops:
            if done % 256 == 0:
                request.progress(done / total)
            _add(file, entry, params, wiring)
            done += 1
        if repeat > 1 and entering and group is not listing.groups[-1]:
            _carry(wiring, entering)
    builder.mark_outputs()
    return builder.finish(params["batch"], "sample") if "batch" in params else builder.finish()


def _carry(wiring: Wiring, entering: Tensor) -> None:
    """Hands the block's result to its next repeat, if it is like the tensor that entered."""
    result, ops = wiring.latest, wiring.builder.drafts[-1].ops
    was_read = any(tensor.name == entering.name for op in ops for tensor in op.reads)
    if result and was_read and replace(result, name=entering.name) == entering:
        ops[-1] = with_tensors(ops[-1], lambda tensor: entering if tensor == result else tensor)
        wiring.results[result.name] = wiring.latest = entering


def _name(file: TomlFile, entry: _Entry, default: str) -> str:
    name = entry.table.get("name", entry.table.get("kind", default))
    if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise file.error(f"name must be text of 1 to {MAX_NAME_LENGTH} characters", *entry.keys, "name")
    return name


def _value(file: TomlFile, entry: _Entry, field: Parameter, params: Params) -> Any:
    value = entry.table[field.name]
    try:
        if isinstance(value, str) and value in params:
            value = params[value]
        elif isinstance(value, str) and field.kind in ("int", "float") and typed_number(value) is None:
            value = size_of(value, params)
        return field.parse(value)
    except SandboxError as error:
        raise file.error(error, *entry.keys, field.name) from None


def _add(file: TomlFile, entry: _Entry, params: Params, wiring: Wiring) -> None:
    table, keys = entry
    kind = KINDS[table["kind"]]
    fields = {field.name: params[field.name] for field in _TYPES} | {"kind": table["kind"]}
    for field in kind.fields + _TYPES:
        if field.name in table:
            fields[field.name] = _value(file, entry, field, params)
        elif field.default == REQUIRED:
            raise file.error(f"this {table['kind']} needs {field.name}", *keys)
        else:
            fields.setdefault(field.name, field.default)
    inputs = table.get("inputs")
    inputs = [inputs] if isinstance(inputs, str) else inputs
    if inputs is not None and not (
        isinstance(inputs, list) and all(isinstance(name, str) for name in inputs)
    ):
        raise file.error('inputs must name earlier ops, as in ["up", "gate"]', *keys, "inputs")
    name = _name(file, entry, "")
    try:
        wiring.add(name, fields, inputs)
    except SandboxError as error:
        raise file.error(error, *keys) from None
