"""The File menu's entries for opening and saving."""

import os
from functools import partial

from PySide6.QtWidgets import QMenu

from ...core.formats.text import read_toml
from ...core.studies.study.reader import example_studies
from ..state import preferences
from ..widgets.basics import literal
from ..widgets.host import Host, Keys, add_action
from .opening import Opener
from .presets import list_presets
from .saving import Saver
from .study_bar import StudyBar


def add_file_actions(host: Host, opener: Opener, saver: Saver) -> None:
    menu = host.menu["File"]
    add_action(menu, "&New chip", opener.new, Keys.New)
    add_action(menu, "&Open…", opener.browse, Keys.Open)
    presets = menu.addMenu("Open a &preset")
    presets.aboutToShow.connect(partial(list_presets, presets, opener.pick_chip))
    recent = menu.addMenu("Open &recent")
    recent.setObjectName("recent")
    recent.aboutToShow.connect(partial(_list_recent, recent, opener))
    menu.addSeparator()
    bar, additions = StudyBar(host, opener, saver), menu.addMenu("Add a &design to compare")
    additions.aboutToShow.connect(partial(bar.list_additions, additions))
    examples = menu.addMenu("Open an e&xample study")
    examples.aboutToShow.connect(partial(_list_examples, examples, opener))
    menu.addSeparator()
    add_action(menu, "Open a &workload…", opener.browse_workload, "Ctrl+Shift+O")
    add_action(menu, "Open from &Hugging Face…", opener.ask_for_model)
    menu.addSeparator()
    add_action(menu, "&Save", saver.save, Keys.Save)
    add_action(menu, "Save &as…", saver.save_as, "Ctrl+Shift+S")
    add_action(menu, "Save as a st&udy…", saver.save_as_study)
    add_action(menu, "Save as prese&t…", saver.save_as_preset)
    opener.handlers = host.open_handlers
    host.open_asked.connect(opener.open)
    host.cancel_opening_asked.connect(opener.cancel)
    host.save_as_asked.connect(saver.save_as)


def _list_examples(menu: QMenu, opener: Opener) -> None:
    menu.clear()
    for path in example_studies():
        add_action(menu, literal(str(read_toml(path).data["title"])), partial(opener.open, str(path)))


def _list_recent(menu: QMenu, opener: Opener) -> None:
    menu.clear()
    for source in preferences.load().recent[: preferences.MOST_RECENT]:
        folder, name = ("", source) if source.startswith("hf:") else os.path.split(source)
        add_action(menu, literal(f"{name}\t{folder[-50:]}"), partial(opener.open, source))
    if menu.isEmpty():
        menu.addAction("Nothing yet").setEnabled(False)
