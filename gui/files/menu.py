"""The File menu's entries for opening and saving."""

import os
from functools import partial

from PySide6.QtWidgets import QMenu

from ...core.formats.designs.chips import chip_presets
from ..state import preferences
from ..widgets.basics import literal
from ..widgets.host import Host, Keys, add_action
from .opening import Opener
from .saving import Saver


def add_file_actions(host: Host, opener: Opener, saver: Saver) -> None:
    menu = host.menu["File"]
    add_action(menu, "&New chip", opener.new, Keys.New)
    add_action(menu, "&Open…", opener.browse, Keys.Open)
    presets = menu.addMenu("Open a &preset")
    presets.aboutToShow.connect(partial(list_presets, presets, opener))
    recent = menu.addMenu("Open &recent")
    recent.setObjectName("recent")
    recent.aboutToShow.connect(partial(_list_recent, recent, opener))
    menu.addSeparator()
    add_action(menu, "Open a &workload…", opener.browse_workload, "Ctrl+Shift+O")
    add_action(menu, "Open from &Hugging Face…", opener.ask_for_model)
    menu.addSeparator()
    add_action(menu, "&Save", saver.save, Keys.Save)
    add_action(menu, "Save &as…", saver.save_as, "Ctrl+Shift+S")
    add_action(menu, "Save as prese&t…", saver.save_as_preset)
    opener.handlers = host.open_handlers
    host.open_asked.connect(opener.open)
    host.cancel_opening_asked.connect(opener.cancel)
    host.save_as_asked.connect(saver.save_as)


def list_presets(menu: QMenu, opener: Opener) -> None:
    menu.clear()
    group = "preset"
    for preset in chip_presets():
        if preset.group != group:
            group = preset.group
            menu.addSeparator()
        add_action(menu, literal(preset.title), partial(opener.pick_chip, preset))


def _list_recent(menu: QMenu, opener: Opener) -> None:
    menu.clear()
    for source in preferences.load().recent[: preferences.MOST_RECENT]:
        folder, name = ("", source) if source.startswith("hf:") else os.path.split(source)
        add_action(menu, literal(f"{name}\t{folder[-50:]}"), partial(opener.open, source))
    if menu.isEmpty():
        menu.addAction("Nothing yet").setEnabled(False)
