"""What a lesson's step starts from or ends at, and the table of edits that leads there."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..chip.chip import Chip
from ..chip.settings import suggest
from ..errors import SandboxError
from ..formats.designs.chips import chip_presets, load_chip, preset_name
from ..formats.text import KeyPath, TomlFile
from ..formats.workloads.loading import load_workload, workload_presets
from ..limits import MAX_LIST_LENGTH
from ..studies.comparison.differences import settings_as_text
from ..units import quote
from ..workload.workload import Workload

_ALTERED = ", altered"


@dataclass(frozen=True)
class Setup:
    """All that a result depends on."""

    chip: Chip
    workload: Workload
    steady: bool = False


class SetupReader:
    """Reads one lesson's setups. Files are read only from inside `pack`, a folder that the user chose."""

    def __init__(self, file: TomlFile, folder: Path, pack: Path | None) -> None:
        self._file, self._folder, self._pack = file, folder, pack
        self._chips: dict[str, Chip] = {}
        self._workloads: dict[str, Workload] = dict(workload_presets())
        self._presets: dict[str, Chip] = {}  # those that were used, by their own names
        self.files: set[Path] = set()

    def start(self, tables: Sequence[Mapping[str, Any]], before: Setup | None, where: KeyPath) -> Setup:
        """As `edited`, but a preset whose hardware was changed no longer passes under its plain name."""
        setup = self.edited(tables, before, where)
        preset = self._presets.get(setup.chip.name.removesuffix(_ALTERED))
        if preset is None:
            return setup
        name = preset.name + _ALTERED * (_hardware(setup.chip) != _hardware(preset))
        return replace(setup, chip=setup.chip.with_values({"name": name}))

    def edited(self, tables: Sequence[Mapping[str, Any]], before: Setup | None, where: KeyPath) -> Setup:
        setup = self._read(tables[0], before, where)
        return self.edited(tables[1:], setup, where) if tables[1:] else setup

    def _read(self, table: Mapping[str, Any], before: Setup | None, where: KeyPath) -> Setup:
        """`before` with the edits in `table`, which stands at `where` in the file."""
        if before is None and not {"chip", "workload"} <= table.keys():
            message = (
                'the first setup needs a chip and a workload, such as chip = "h100" and workload = "gemm"'
            )
            raise self._file.error(message, *where)
        edits: dict[str, Any] = {} if before is None else dict(vars(before))
        first = ("chip", "workload", "params", "steady", "remove", "add")
        for key in sorted(table, key=lambda key: (*first, key).index(key)):
            try:
                self._apply(edits, key, table[key])
            except SandboxError as error:
                raise self._file.error(error, *where, key) from None
        return Setup(**edits)

    def _apply(self, edits: dict[str, Any], key: str, value: Any) -> None:
        if key == "chip":
            edits[key] = self._chip(_name(key, value))
        elif key == "workload":
            edits[key] = self._workload(_name(key, value))
        elif key == "params" or key.startswith("params."):
            params = value if key == "params" else {key.removeprefix("params."): value}
            edits["workload"] = self._with_params(edits["workload"], params)
        elif key == "steady":
            if not isinstance(value, bool):
                raise SandboxError(f"steady is {quote(value)}; write true or false")
            edits[key] = value
        elif key == "remove":
            edits["chip"] = edits["chip"].without(*(_name(key, name) for name in _listed(value)))
        elif key == "add":
            for part in _listed(value):
                settings = part if isinstance(part, dict) else {"kind": part}
                if "kind" not in settings or "self" in settings:
                    raise SandboxError('write an added part like { kind = "cache", capacity = "64 MiB" }')
                edits["chip"] = edits["chip"].with_part(**settings)
        else:
            edits["chip"] = edits["chip"].with_values(paths_of(key, value))

    def _chip(self, name: str) -> Chip:
        if name not in self._chips:
            presets = {preset.name: preset.path for preset in chip_presets()}
            if not name.lower().endswith((".toml", ".cfg")) and preset_name(name) not in presets:
                raise SandboxError(f"{quote(name)} is not a chip preset; {suggest(name, presets)}")
            self._chips[name] = load_chip(presets.get(preset_name(name)) or self._inside_pack(name))
            if preset_name(name) in presets:
                self._presets[self._chips[name].name] = self._chips[name]
        return self._chips[name]

    def _workload(self, name: str) -> Workload:
        if name.lower() in workload_presets():
            return self._workloads[name.lower()]
        if name not in self._workloads:
            if not Path(name).suffix[1:].isalpha():
                raise SandboxError(f"{quote(name)} is not a workload; {suggest(name, workload_presets())}")
            self._workloads[name] = load_workload(self._inside_pack(name))
        return self._workloads[name]

    def _with_params(self, workload: Workload, params: object) -> Workload:
        if not isinstance(params, dict):
            raise SandboxError("params must be a table, such as params = { batch = 8 }")
        files = {p.name for p in workload.parameters if p.kind == "path" and params.get(p.name)}
        return workload.with_params(**params | {n: self._inside_pack(_name(n, params[n])) for n in files})

    def _inside_pack(self, name: str) -> Path:
        if self._pack is None:
            raise SandboxError(f"the lesson uses the file {quote(name)}; open its whole folder as a pack")
        path = file_inside(self._pack, self._folder, name)
        self.files.add(path)
        return path


def file_inside(root: Path, folder: Path, name: str) -> Path:
    """The file that `name` leads to from `folder`, unless that lies outside `root`."""
    path = Path(os.path.realpath(folder / name.replace("\\", "/").replace("\0", "")))
    if not path.is_relative_to(os.path.realpath(root)) or os.path.isdir(path):
        raise SandboxError(f"{quote(name)} is not a file inside the pack's folder; copy it there")
    return path


def _hardware(chip: Chip) -> dict[str, str]:
    return {path: text for path, text in settings_as_text(chip).items() if not path.startswith("compiler.")}


def _name(key: str, value: object) -> str:
    if not isinstance(value, str) or not value.isprintable() or len(value) > 255:
        raise SandboxError(f"{key} is {quote(value)}; give a name, in quotes")
    return value.strip()


def _listed(value: object) -> list[Any]:
    items = value if isinstance(value, list) else [value]
    if len(items) > MAX_LIST_LENGTH:
        raise SandboxError(f"the list is longer than the limit of {MAX_LIST_LENGTH}")
    return items


def paths_of(key: str, value: object) -> dict[str, object]:
    """Paths may be quoted or not, and TOML makes tables of those that are not."""
    if not isinstance(value, dict):
        return {key: value}
    return {path: leaf for name in value for path, leaf in paths_of(f"{key}.{name}", value[name]).items()}
