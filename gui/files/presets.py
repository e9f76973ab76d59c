"""The chip presets as a menu, and whether a design is still the one that it is named for."""

from collections.abc import Callable
from functools import cache, lru_cache, partial

from PySide6.QtWidgets import QMenu

from ...core.chip.chip import Chip
from ...core.formats.designs.chips import ChipPreset, chip_presets, load_chip
from ...core.studies.comparison.differences import chip_differences
from ..widgets.basics import literal
from ..widgets.host import add_action


def is_preset(chip: Chip) -> bool:
    return chip in _shipped_named(chip.name)


@lru_cache(maxsize=64)
def is_altered_preset(chip: Chip) -> bool:
    """It bears a preset's name, and has other settings."""
    return any(chip_differences(preset, chip)[0] for preset in _shipped_named(chip.name))


@cache
def _shipped_named(name: str) -> list[Chip]:
    return [load_chip(one.path) for one in chip_presets() if one.group != "user" and one.title == name]


def list_presets(menu: QMenu, pick: Callable[[ChipPreset], object]) -> None:
    menu.clear()
    group = "preset"
    for preset in chip_presets():
        if preset.group != group:
            group = preset.group
            menu.addSeparator()
        add_action(menu, literal(preset.title), partial(pick, preset))
