"""Puts every view through its paces, for the self-test."""

import time
from functools import partial

from PySide6.QtWidgets import QApplication

from ...core.studies.sweeps.plan import plan_sweep
from ..state.worker import Worker
from ..views.comparing.view import CompareView
from ..views.export.pictures import picture_of, png_bytes, svg_bytes
from ..views.feed import Feed
from ..views.sweep.view import SweepView
from ..widgets.view import View
from .window import Window


def wait_until_idle(window: Window, timeout_s: float = 600.0) -> None:
    """Keeps the window alive until nothing in it is being simulated or read."""
    deadline = time.monotonic() + timeout_s
    QApplication.processEvents()
    while not window.session.settled or any(worker.busy for worker in window.findChildren(Worker)):
        if time.monotonic() > deadline:
            raise TimeoutError("the window's simulations did not finish")
        time.sleep(0.005)
        QApplication.processEvents()


def show_every_view(window: Window, timeout_s: float = 600.0) -> list[str]:
    """Shows each view of a shown window, waits for its simulations, and draws it as PNG and SVG.

    It pins a baseline and runs a small sweep, so that no view is empty. It returns the views' titles, and
    raises whatever a view raises.
    """
    session, wait = window.session, partial(wait_until_idle, window, timeout_s)

    def draw(view: View) -> None:
        wait()
        for shown in (view, *view.findChildren(View)):
            if shown.isVisible():
                shown.refresh()  # directly, as Qt would only print an exception that a slot raised
        wait()
        picture = picture_of([view], session.theme.colour("panel"))
        if not (png_bytes(picture).startswith(b"\x89PNG") and b"</svg>" in svg_bytes(picture, view.title)):
            raise RuntimeError(f"{view.title} could not be drawn")
        for feed in view.findChildren(Feed):
            if feed.problem:
                raise RuntimeError(f"{view.title}: {feed.problem}")

    session.pin_baseline(session.chip)
    for view in window.docks.views:
        window.docks.show(view.title)
        if isinstance(view, SweepView):
            view.run(
                plan_sweep(session.chip, session.design.workload, {"cores": "1,2", "clock": "1GHz,2GHz"})
            )
        draw(view)
        if isinstance(view, CompareView):
            view.turn_to("matrix")
            draw(view)
    for panel in window.panels:
        draw(panel)
    return [view.title for view in (*window.docks.views, *window.panels)]
