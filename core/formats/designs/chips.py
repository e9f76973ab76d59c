"""Opens and saves chips, by a preset's name or by path."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from ...chip.chip import Chip
from ...chip.settings import suggest
from ...errors import SandboxError
from ...limits import MAX_DESIGN_BYTES, MAX_NAME_LENGTH
from ...units import quote, show_size
from ..folders import shipped_folder, user_folder
from ..text import read_text, read_toml
from ..writing import write_atomically
from .reader import loads

Group = Literal["preset", "example", "user"]

# Pickers list these first, oldest to newest in each family.
_ORDER = (
    "starter",
    *("tpu-v1", "tpu-v2", "tpu-v3", "tpu-v4i", "tpu-v4", "tpu-v5e", "tpu-v5p", "tpu-v6e", "tpu-v7"),
    *("v100", "a100", "l40s", "h100", "h200", "b200", "gb200", "b300", "rubin"),
    *("mi300x", "mi355x", "trainium2", "mtia2", "groq"),
)


class ChipPreset(NamedTuple):
    name: str  # what `load_chip` takes
    group: Group
    path: Path

    @property
    def title(self) -> str:
        """The chip's own name, or the preset's if its file is damaged."""
        try:
            return str(read_toml(self.path, MAX_DESIGN_BYTES).data.get("name", self.name))[:MAX_NAME_LENGTH]
        except SandboxError:
            return self.name


def preset_name(text: str) -> str:
    """The name under which a preset is found: lower case, with hyphens, and safe as a file's name."""
    return re.sub(r"[\W_]+", "-", text.lower()).strip("-")


def chip_presets() -> tuple[ChipPreset, ...]:
    """The shipped presets, then the examples, then the user's own."""
    shipped = shipped_folder() / "chips"
    folders: dict[Group, Path] = {
        "preset": shipped,
        "example": shipped / "examples",
        "user": user_folder() / "chips",
    }
    found: dict[str, ChipPreset] = {}
    for group, folder in folders.items():
        try:
            paths = sorted(folder.glob("*.toml"))
        except OSError:
            continue
        for path in sorted(paths, key=lambda path: (*_ORDER, path.stem).index(path.stem)):
            name = preset_name(path.stem)
            if name and not path.name.startswith("."):
                found.setdefault(name, ChipPreset(name, group, path))
    return tuple(found.values())


def load_chip(name_or_path: str | os.PathLike[str]) -> Chip:
    """A preset by its name, a design file, or a SCALE-Sim configuration (.cfg)."""
    if not isinstance(name_or_path, str | os.PathLike):
        raise SandboxError(f"{quote(name_or_path)} is not a preset's name or a path")
    text = os.fspath(name_or_path)
    path = Path(os.path.expanduser(text))
    is_path = not isinstance(name_or_path, str) or bool(
        re.search(r"[/\\]|\.(toml|cfg)$", text, re.IGNORECASE)
    )
    if not is_path:
        presets = {preset.name: preset for preset in chip_presets()}
        if preset := presets.get(preset_name(text)):
            return _read_design(preset.path)
        if not os.path.isfile(path):
            raise SandboxError(f"{quote(text)} is neither a chip preset nor a file; {suggest(text, presets)}")
    if path.suffix.lower() == ".cfg":
        from ..importers.scalesim import read_config

        return read_config(path)
    return _read_design(path)


def _read_design(path: Path) -> Chip:
    name = "".join(filter(str.isprintable, path.stem))
    return loads(read_text(path, MAX_DESIGN_BYTES), str(path), name)


def save_chip(chip: Chip, path: str | os.PathLike[str]) -> None:
    """Writes a design file in one step, keeping the comments of the file that the chip came from."""
    from .writer import dumps  # tomlkit is slow to import

    if not isinstance(chip, Chip) or not isinstance(path, str | os.PathLike):
        raise SandboxError("save_chip takes a chip and then a path")
    if Path(path).suffix.lower() == ".cfg":
        raise SandboxError(f"{path} would be opened as a SCALE-Sim configuration; end the name in .toml")
    text = dumps(chip)
    if len(text.encode(errors="replace")) > MAX_DESIGN_BYTES:
        raise SandboxError(f"{path} was not saved: a design is at most {show_size(MAX_DESIGN_BYTES)}")
    write_atomically(os.path.expanduser(path), text)


def save_as_preset(chip: Chip, name: str, overwrite: bool = False) -> ChipPreset:
    """Adds a design, renamed to `name`, to the user's presets."""
    key = preset_name(name)
    if not key or len(key) > MAX_NAME_LENGTH:
        raise SandboxError(f"a preset's name needs from 1 to {MAX_NAME_LENGTH} letters or digits")
    preset = next((preset for preset in chip_presets() if preset.name == key), None)
    if preset and preset.group != "user":
        raise SandboxError(f"{key} is a shipped preset, which never changes; choose another name")
    if preset and not overwrite:
        raise SandboxError(f"you already have a preset named {key}; choose another name, or replace it")
    preset = preset or ChipPreset(key, "user", user_folder() / "chips" / f"{key}.toml")
    try:
        preset.path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SandboxError(f"{preset.path.parent} cannot be made: {error.strerror}") from None
    save_chip(chip.with_values({"name": name}), preset.path)
    return preset
