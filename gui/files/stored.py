"""A design as its file holds it: the chip, with a note of the workload last used. No Qt."""

import os
from pathlib import Path

from ...core.chip.chip import Chip
from ...core.chip.edits import with_workload
from ...core.chip.options import LastWorkload
from ...core.formats.workloads.loading import workload_presets
from ...core.studies.study.model import changed_params
from ..state.document import Design

Stamp = tuple[int, int] | None


def chip_to_store(design: Design) -> Chip:
    return with_workload(design.chip, design.workload.source, changed_params(design.workload))


def outside_reads(stored: LastWorkload) -> list[str]:
    """The files or downloads that opening a stored workload would read. The user must agree to them."""
    preset = workload_presets().get(stored.name)
    if preset is None:
        # Its parameters are unknown until it is read, so any text that could be a path is named too.
        texts = [value for value in stored.parameters.values() if isinstance(value, str)]
        return [stored.name, *(text for text in texts if not text.isalnum())]
    paths = [stored.parameters.get(p.name) for p in preset.parameters if p.kind == "path"]
    return [str(path) for path in paths if path]


def located(source: str, design_path: Path | None) -> str:
    """A stored workload's path is relative to its design."""
    if design_path is None or source in workload_presets() or source.startswith("hf:"):
        return source
    return str(design_path.parent / os.path.expanduser(source))


def stamp_of(path: Path | str) -> Stamp:
    """Changes when a file does; None if there is no such file."""
    try:
        status = os.stat(os.path.join(path, "config.json") if os.path.isdir(path) else path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size
