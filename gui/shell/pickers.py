"""The menus of the toolbar's chip and workload pickers."""

from functools import partial

from PySide6.QtWidgets import QMenu

from ...core.formats.workloads.loading import workload_presets
from ..files.opening import Opener
from ..files.presets import list_presets
from ..widgets.basics import literal, tip
from ..widgets.host import add_action
from .toolbar import Toolbar


def fill_pickers(toolbar: Toolbar, opener: Opener) -> None:
    toolbar.chip_menu.aboutToShow.connect(partial(_list_chips, toolbar.chip_menu, opener))
    toolbar.workload_menu.aboutToShow.connect(partial(_list_workloads, toolbar.workload_menu, opener))


def _list_chips(menu: QMenu, opener: Opener) -> None:
    list_presets(menu, opener.pick_chip)
    menu.addSeparator()
    add_action(menu, "Empty chip", opener.new)
    add_action(menu, "Open a file…", opener.browse)


def _list_workloads(menu: QMenu, opener: Opener) -> None:
    menu.clear()
    menu.setToolTipsVisible(True)
    for workload in sorted(workload_presets().values(), key=lambda workload: workload.title.lower()):
        action = add_action(menu, literal(workload.title), partial(opener.pick_workload, workload))
        action.setToolTip(tip(workload.description))
    menu.addSeparator()
    for workload in opener.imported_workloads():
        add_action(menu, literal(workload.title), partial(opener.pick_workload, workload))
    menu.addSeparator()
    add_action(menu, "Open a file…", opener.browse_workload)
    add_action(menu, "Open from Hugging Face…", opener.ask_for_model)
