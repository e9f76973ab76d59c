"""Drives the bench's views as a user would."""

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from chipsandbox.gui.state.worker import Worker

from .window import COMPILE_TIMEOUT_S, LEFT, settle, wait_until


def finish(window):
    """Waits for the views' own simulations too, and returns the result."""
    settle(window)
    wait_until(lambda: not any(worker.busy for worker in window.findChildren(Worker)), COMPILE_TIMEOUT_S)
    QApplication.processEvents()
    return window.session.result


def click_bar(bars, key):
    row = bars.row([bar.key for bar in bars.bars].index(key))
    QTest.mouseClick(bars, LEFT, pos=row.center().toPoint())


def click_plot(plot, x, y):
    QTest.mouseClick(plot.viewport(), LEFT, pos=plot.pixel(x, y).toPoint())
