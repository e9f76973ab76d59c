"""Joins the Sweep and Serving tabs to the window's toolbar, menus and canvas."""

from functools import partial

from ..widgets.basics import button
from ..widgets.host import Host, add_action
from .serving.view import ServingView
from .sweep.view import INVITATION, SweepView


def connect_views(window: Host) -> None:
    (sweep,), (serving,) = window.findChildren(SweepView), window.findChildren(ServingView)
    sweep.started.connect(partial(window.docks.show, sweep.title))
    window.add_button(button("Sweep…", sweep.set_up, hint=INVITATION))
    add_action(window.menu["Edit"], "&Sweep…", sweep.set_up, "Ctrl+R")
    add_action(window.menu["Edit"], "&Find the best design…", sweep.find_best, "Ctrl+Shift+R")
    serving.search_asked.connect(partial(sweep.find_best, "usd_per_million_tokens"))
    serving.opened.connect(partial(window.level_asked.emit, "System"))
