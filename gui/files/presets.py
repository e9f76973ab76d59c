"""The chip presets as a menu."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu

from ...core.formats.designs.chips import ChipPreset, chip_presets
from ..widgets.basics import literal
from ..widgets.host import add_action


def list_presets(menu: QMenu, pick: Callable[[ChipPreset], object]) -> None:
    menu.clear()
    group = "preset"
    for preset in chip_presets():
        if preset.group != group:
            group = preset.group
            menu.addSeparator()
        add_action(menu, literal(preset.title), partial(pick, preset))
