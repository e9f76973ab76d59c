"""Writes a study as one TOML file. Each design stands in it as the text of its own design file."""

import functools
import os
import re
from collections.abc import Mapping
from pathlib import Path

import tomlkit

from ...chip.chip import Chip
from ...chip.settings import settings_of
from ...errors import SandboxError
from ...formats.designs import writer as designs
from ...formats.inputs import FilePath, check_output, files_of
from ...formats.writing import write_atomically
from ...limits import MAX_STUDY_BYTES, MAX_STUDY_DESIGNS
from ...units import show_size
from ...workload.workload import Workload
from .imports import copy_of
from .model import Study, Target, changed_params
from .reader import FORMAT, MOST, moved_paths
from .sweeps import Sweep, options_of

_NOT_LITERAL = re.compile(r"'''|'\Z|[\x00-\x08\x0b-\x1f\x7f]")
Table = Mapping[str, object]


def save_study(study: Study, path: FilePath) -> None:
    check_output(path, files_of(*study.workloads))
    write_atomically(os.path.expanduser(path), dumps(study, Path(os.path.abspath(path)).parent))


def dumps(study: Study, folder: Path | None = None) -> str:
    """Text from which `loads` gives the study back. Paths inside `folder` are written relative to it."""
    tables = _tables(study)
    for key, most in MOST.items():
        if len(tables[key]) > most:
            raise SandboxError(f"a study holds at most {most} {key}s; remove some to save it")
    head = {"format": FORMAT, "title": study.title, "notes": study.notes, "steady": study.steady}
    target = {one.name: getattr(study.target, one.name) for one in settings_of(Target)}
    blocks = [_block("", head), _block("[serving]", target)]
    for key, entries in tables.items():
        blocks += [_block(f"[[{key}]]", moved_paths(one, lambda p: _relative(p, folder))) for one in entries]
    text = "\n".join(blocks)
    if len(text.encode(errors="replace")) > MAX_STUDY_BYTES:
        raise SandboxError(f"a study is at most {show_size(MAX_STUDY_BYTES)}; remove a sweep to save it")
    return text


def _tables(study: Study) -> dict[str, list[Table]]:
    tables: dict[str, list[Table]] = {
        "workload": [
            _workload(work) | {"open": at == study.open_workload} for at, work in enumerate(study.workloads)
        ],
        "design": [
            {
                "baseline": at == study.baseline,
                "open": at == study.open_design,
                "chip": _design_text(chip, chip._text),
            }
            for at, chip in enumerate(study.designs)
        ],
        "model": _models(study),
        "sweep": list(map(_sweep, study.sweeps)),
    }
    for one in study.unread:
        tables[one.key].append({**one.table, "open": False})
    return tables


@functools.lru_cache(maxsize=2 * MAX_STUDY_DESIGNS)
def _design_text(chip: Chip, source_text: str) -> str:
    """Remembered, since recovery writes every design after each edit. Equal chips may differ in comments."""
    return designs.dumps(chip)


def _workload(work: Workload) -> dict[str, object]:
    changed = changed_params(work)
    paths = {name for name, value in changed.items() if isinstance(value, str) and os.path.isabs(value)}
    return {
        "source": work.source,
        "parameters": {name: value for name, value in changed.items() if name not in paths},
        "paths": {name: value for name, value in changed.items() if name in paths},
    }


def _models(study: Study) -> list[Table]:
    used = {work.source: work for sweep in study.sweeps for work in sweep.plan.works}
    used |= {work.source: work for work in study.workloads}
    copies = {source: study.copies.get(source) or copy_of(work) for source, work in used.items()}
    if study.unread:  # which of the copies they use is not known until they are read
        copies = {**study.copies, **copies}
    return [{"source": source, "name": one.name, **one.files} for source, one in copies.items() if one]


def _sweep(sweep: Sweep) -> Table:
    plan = sweep.plan
    return {
        "vary": {axis.path: list(axis.texts) for axis in plan.axes},
        **options_of(plan),
        "workloads": [
            _workload(work) | {"weight": w} for work, w in zip(plan.works, plan.weights, strict=True)
        ],
        "simulator": sweep.model,
        "points": sweep.csv,
        "chip": _design_text(plan.chip, plan.chip._text),
    }


def _relative(path: str, folder: Path | None) -> str:
    inside = folder is not None and Path(path).is_relative_to(folder)
    return f"./{Path(path).relative_to(folder or '').as_posix()}" if inside else path


def _block(header: str, table: Table) -> str:
    return "".join(f"{line}\n" for line in [*filter(None, [header]), *_pairs(table)])


def _pairs(table: Table) -> list[str]:
    """Empty and false values are the defaults, and are left out."""
    return [
        f"{tomlkit.key(name).as_string()} = {_value(value)}"
        for name, value in table.items()
        if value is not False and value not in ("", {})
    ]


def _value(value: object) -> str:
    if isinstance(value, str) and "\n" in value and not _NOT_LITERAL.search(value):
        return f"'''\n{value}'''"
    if isinstance(value, Mapping):
        pairs = (
            f"{tomlkit.key(name).as_string()} = {_value(one)}" for name, one in value.items() if one != {}
        )
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return str(tomlkit.item(value).as_string())
