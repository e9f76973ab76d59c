"""Copies of imported models, with which a study opens on any machine and without the network."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...errors import SandboxError
from ...formats.inputs import files_of
from ...formats.text import read_text
from ...formats.workloads.loading import load_workload, workload_presets
from ...limits import MAX_TOPOLOGY_BYTES
from ...units import quote
from ...workload.workload import Workload

_TEXT_SUFFIXES = (".toml", ".json", ".csv", ".tsv", ".txt")


class Copy(NamedTuple):
    name: str  # of the workload
    files: Mapping[str, str]  # each one's text by its name; the first is the one to open


def copy_of(work: Workload) -> Copy | None:
    """None for a preset, and for a model that is not text or whose file has gone."""
    source = work.source
    if source in workload_presets():
        return None
    if source.startswith("hf:"):
        import huggingface_hub  # slow to import

        source = str(huggingface_hub.try_to_load_from_cache(source.removeprefix("hf:"), "config.json"))
    if not source.lower().endswith(_TEXT_SUFFIXES) or not os.path.isfile(source):
        return None
    paths = [
        Path(file) for file in files_of(replace(work, source=source)) if file not in work.params.values()
    ]
    return Copy(
        work.name, {path.name: read_text(path, MAX_TOPOLOGY_BYTES) for path in paths if path.is_file()}
    )


def from_copy(copy: Copy, source: str, params: Mapping[str, object]) -> Workload:
    """The importers read files, so the copy is laid out in a temporary folder."""
    for name in (copy.name, *copy.files):
        if name in ("", ".", "..") or Path(name).name != name or "\0" in name:
            raise SandboxError(f"{quote(name)} must be a plain name, with no folder")
    if not all(name.lower().endswith(_TEXT_SUFFIXES) for name in copy.files):
        raise SandboxError(f"a model's files must end in one of {', '.join(_TEXT_SUFFIXES)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, copy.name)
        main = folder / next(iter(copy.files))
        try:
            folder.mkdir()
            for name, text in copy.files.items():
                (folder / name).write_text(text, encoding="utf-8")
            work = load_workload(main, progress=None, **params)
        except (SandboxError, OSError) as error:
            raise SandboxError(str(error).replace(str(main), f"the copy of {source}")) from None
    return replace(work, source=source)
