"""Reads a study. A file that it names is read only when the caller says so."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from ... import limits
from ...chip.chip import Chip
from ...chip.settings import changed, parse_text, suggest
from ...errors import SandboxError
from ...formats.designs import reader as designs
from ...formats.folders import shipped_folder
from ...formats.inputs import FilePath
from ...formats.text import TomlFile, read_text
from ...formats.toml_keys import check_keys
from ...formats.workloads.loading import load_workload, workload_presets
from ...units import quote
from ...workload.workload import Workload
from ..sweeps.plan import plan_sweep
from .imports import Copy, from_copy
from .model import Study, Target, Unread
from .sweeps import OPTIONS, Sweep, points_of

FORMAT = 1
MOST = {
    "design": limits.MAX_STUDY_DESIGNS,
    "workload": limits.MAX_STUDY_WORKLOADS,
    "model": limits.MAX_STUDY_WORKLOADS,
    "sweep": limits.MAX_STUDY_SWEEPS,
}
USUAL_WORKLOAD = "llama3-8b"
_WORKLOAD_KEYS = ("source", "parameters", "paths", "open", "weight")
_KEYS = {
    "design": ("chip", "baseline", "open"),
    "workload": _WORKLOAD_KEYS[:-1],
    "sweep": ("vary", *OPTIONS, "workloads", "simulator", "points", "chip"),
}
_KINDS = {str: "text in quotes", bool: "true or false", dict: "a table, as { name = value }", list: "a list"}
_DESIGN_HEADER = re.compile(r"^[ \t]*\[\[[ \t]*design[ \t]*\]\]", re.MULTILINE)
Table = Mapping[str, Any]
Kind = TypeVar("Kind", str, bool, dict[str, Any], list[Any])


def example_studies() -> list[Path]:
    return sorted((shipped_folder() / "studies").glob("*.toml"))


def is_study_file(path: FilePath) -> bool:
    try:
        return Path(path).suffix.lower() == ".toml" and bool(_DESIGN_HEADER.search(_text_of(path)))
    except SandboxError:
        return False


def load_study(path: FilePath) -> Study:
    path = Path(os.path.abspath(os.path.expanduser(path)))
    study = loads(_text_of(path), str(path), path.parent)
    name = "".join(filter(str.isprintable, path.stem))[: limits.MAX_NAME_LENGTH].strip()
    return replace(study, title=study.title or name or "Study")


def _text_of(path: FilePath) -> str:
    return read_text(path, limits.MAX_STUDY_BYTES)


def loads(text: str, source: str = "the study", folder: Path = Path()) -> Study:
    """Errors name `source`, and paths are taken from `folder`. What needs other files is left `unread`."""
    file = TomlFile(text, source)
    file.check_format(FORMAT)
    if "design" not in file.data:
        raise file.error("this is not a study, which has one or more [[design]] tables")
    check_keys(file, file.data, ("format", "title", "notes", "steady", "serving", *MOST))
    study = _heading(file)
    opened = 0
    for key in ("model", "design", "workload", "sweep"):
        tables = file.tables(key)
        if len(tables) > MOST[key]:
            raise file.error(f"a study holds at most {MOST[key]} {key}s", key)
        for at, table in enumerate(tables):
            check_keys(file, table, _KEYS.get(key, table), key, at)
            if key in ("design", "sweep"):
                _check_chip(file, table, key, at)
            try:
                placed = moved_paths(table, lambda path: os.path.abspath(folder / os.path.expanduser(path)))
                study = _with_table(study, key, placed, may_read=False)
                if key == "workload" and _get(table, "open", False) and not _needs(placed, study):
                    opened = len(study.workloads) - 1
            except SandboxError as error:
                raise file.error(error, key, at) from None
    if not study.designs:
        raise file.error("a study needs at least one [[design]]")
    return replace(study, workloads=study.workloads or (load_workload(USUAL_WORKLOAD),), open_workload=opened)


def with_all_read(study: Study) -> tuple[Study, list[str]]:
    """Reads the files and downloads that `unread` needs. What fails stays unread, and says why."""
    waiting, problems = study.unread, []
    study = replace(study, unread=())
    for one in waiting:
        try:
            study = _with_table(study, one.key, one.table, may_read=True)
        except SandboxError as error:
            study = replace(study, unread=(*study.unread, one))
            problems.append(str(error))
        else:
            if one.table.get("open"):
                study = replace(study, open_workload=len(study.workloads) - 1)
    return study, list(dict.fromkeys(problems))


def moved_paths(table: Table, move: Callable[[str], str]) -> Table:
    """The table with `move` applied to each path in it."""
    moved = dict(table)
    source = _get(table, "source", "")
    if (
        re.search(r"[/\\]|\.[a-zA-Z]+$", source)
        and source not in workload_presets()
        and not source.startswith("hf:")
    ):
        moved["source"] = move(source)
    if paths := _get(table, "paths", dict[str, Any]()):
        moved["paths"] = {name: move(_get(paths, name, "")) for name in paths}
    if "workloads" in table:
        moved["workloads"] = [moved_paths(one, move) for one in _mix(table)]
    return moved


def _heading(file: TomlFile) -> Study:
    terms = dict(file.table("serving"))
    try:
        target = changed(Target(), terms)
    except SandboxError as error:
        raise file.error(error, "serving", getattr(error, "key", "")) from None
    try:
        title = parse_text(_get(file.data, "title", ""), limits.MAX_NAME_LENGTH)
        notes, steady = _get(file.data, "notes", ""), _get(file.data, "steady", False)
    except SandboxError as error:
        raise file.error(error) from None
    if len(notes) > limits.MAX_STUDY_NOTES_LENGTH:
        raise file.error(f"notes are at most {limits.MAX_STUDY_NOTES_LENGTH:,} characters", "notes")
    return Study((), (), title, notes, steady=steady, target=target)


def _check_chip(file: TomlFile, table: Table, key: str, at: int) -> None:
    """A faulty design is read again behind empty lines, so that the error gives its line in the study."""
    if not isinstance(text := table.get("chip"), str):
        raise file.error(f"a {key} needs a chip: the text of a design file, between ''' and '''", key, at)
    try:
        designs.loads(text, file.source)
    except SandboxError:
        designs.loads("\n" * (file.line_of(key, at, "chip") or 0) + text, file.source)
        raise


def _with_table(study: Study, key: str, table: Table, may_read: bool) -> Study:
    if key == "design":
        return _with_design(study, designs.loads(table["chip"]), table)
    if key == "model":
        files = {name: _get(table, name, "") for name in table if name not in ("source", "name")}
        if not files or "source" not in table:
            raise SandboxError("a model needs its source, and the text of its file under the file's name")
        return replace(
            study, copies=study.copies | {table["source"]: Copy(_get(table, "name", "model"), files)}
        )
    mix = [table] if key == "workload" else _mix(table)
    if not may_read and (needs := [need for one in mix for need in _needs(one, study)]):
        return replace(study, unread=(*study.unread, Unread(key, table, tuple(needs))))
    works = [_workload(one, study) for one in mix]
    if key == "workload":
        return replace(study, workloads=(*study.workloads, *works))
    plan = plan_sweep(
        designs.loads(table["chip"]),
        [(work, one.get("weight", 1)) for work, one in zip(works, mix, strict=True)],
        table.get("vary", {}),
        **{name: table[name] for name in OPTIONS if name in table},
    )
    sweep = Sweep(plan, points_of(plan, _get(table, "points", "")), _get(table, "simulator", ""))
    return replace(study, sweeps=(*study.sweeps, sweep))


def _with_design(study: Study, chip: Chip, table: Table) -> Study:
    at, is_baseline = len(study.designs), _get(table, "baseline", False)
    if is_baseline and study.baseline is not None:
        raise SandboxError("only one design can be the baseline")
    return replace(
        study,
        designs=(*study.designs, chip),
        baseline=at if is_baseline else study.baseline,
        open_design=at if _get(table, "open", False) else study.open_design,
    )


def _mix(table: Table) -> list[Table]:
    mix = _get(table, "workloads", list[Any]())
    if not 1 <= len(mix) <= MOST["workload"] or not all(isinstance(one, dict) for one in mix):
        raise SandboxError('a sweep needs its workloads, as workloads = [{ source = "gemm" }]')
    for name in {name for one in mix for name in one} - set(_WORKLOAD_KEYS):
        raise SandboxError(f"{quote(name)} is not a key of a workload; {suggest(name, _WORKLOAD_KEYS)}")
    return mix


def _needs(table: Table, study: Study) -> list[str]:
    """The files and downloads that opening a workload would read."""
    source = _get(table, "source", "")
    outside = [source] * (source not in study.copies and (os.path.isabs(source) or source.startswith("hf:")))
    # A parameter's kind is unknown until its model is read, so any text that could be a path counts.
    texts = [one for one in _get(table, "parameters", dict[str, Any]()).values() if isinstance(one, str)]
    texts = [one for one in texts if re.search(r"[/\\]|\.[a-zA-Z]", one)]
    return [*outside, *texts, *table.get("paths", {}).values()]


def _workload(table: Table, study: Study) -> Workload:
    source, presets = _get(table, "source", ""), workload_presets()
    params = _get(table, "parameters", dict[str, Any]()) | table.get("paths", {})
    if "progress" in params:
        raise SandboxError("there is no parameter 'progress'")
    if source in study.copies:
        return from_copy(study.copies[source], source, params)
    if os.path.isabs(source) or source.startswith("hf:"):
        return load_workload(source, **params)
    if (name := source.strip().lower()) not in presets:
        raise SandboxError(f"the source {quote(source)} is not a workload; {suggest(name, presets)}")
    return load_workload(name, **params) if "paths" in table else presets[name].with_params(**params)


def _get(table: Table, key: str, default: Kind) -> Kind:
    value = table.get(key, default)
    if not isinstance(value, type(default)):
        raise SandboxError(f"{key} must be {_KINDS[type(default)]}, not {quote(value)}")
    return value
