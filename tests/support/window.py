"""Drives the real window as a user would. A conftest imports `answers`, `open_window` and `window`."""

import gc
import time

import pytest
from PySide6.QtCore import QEvent, QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from chipsandbox.core import load_chip, load_workload
from chipsandbox.gui.shell.pickers import WorkloadPicker
from chipsandbox.gui.shell.window import Window
from chipsandbox.gui.state.document import Design
from chipsandbox.gui.state.worker import wait_for_workers
from chipsandbox.gui.widgets import dialogs

LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
COMPILE_TIMEOUT_S = 600


def wait_until(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while True:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if condition():
            return
        assert time.monotonic() < deadline, "the window never reached the expected state"
        time.sleep(0.002)


def settle(window):
    """Waits until what is shown belongs to the design, and returns the result."""
    wait_until(lambda: window.session.settled and not window.opener.busy, COMPILE_TIMEOUT_S)
    QApplication.processEvents()
    return window.session.result


@pytest.fixture
def answers(monkeypatch):
    """What the user will answer to the next dialogs. An unexpected dialog fails the test."""
    queue = []
    for name in ("ask", "ask_text", "ask_open_path", "ask_save_path", "ask_folder"):
        monkeypatch.setattr(dialogs, name, lambda *args: queue.pop(0))
    return queue


@pytest.fixture
def open_window(qtbot, answers):
    windows = []

    def make(chip="tpu-v5e", workload="gpt2", size=(1366, 768), **params):
        chip = load_chip(chip) if isinstance(chip, str) else chip
        window = Window(Design(chip, load_workload(workload, **params)))
        windows.append(window)
        window.resize(*size)
        window.show()
        window.activateWindow()
        settle(window)
        return window

    gc.disable()  # as in the app: a collection in a worker could destroy widgets from the wrong thread
    yield make
    for window in windows:
        answers[:] = ["Discard"]
        window.close()
        window.deleteLater()
    wait_for_workers(COMPILE_TIMEOUT_S)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    windows.clear()
    gc.collect(0)
    gc.enable()


@pytest.fixture
def window(open_window):
    return open_window()


def drag_over(widget, data, point):
    for kind in (QDragEnterEvent, QDragMoveEvent):
        QApplication.sendEvent(widget, kind(QPointF(point), Qt.DropAction.CopyAction, data, LEFT, NO_KEYS))


def drop(widget, data, point):
    drag_over(widget, data, point)
    QApplication.sendEvent(widget, QDropEvent(QPointF(point), Qt.DropAction.CopyAction, data, LEFT, NO_KEYS))


def drop_files(window, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    drop(window, data, QPointF(400, 300))
    settle(window)


def pull(widget, start, end, steps=6, release=True):
    """Presses at `start` and moves to `end`, which may be a function to call once the drag has begun."""
    QTest.mousePress(widget, LEFT, pos=start.toPoint())
    if callable(end):
        QTest.mouseMove(widget, (start + QPointF(14, 0)).toPoint())
        end = end()
    for step in range(1, steps + 1):
        QTest.mouseMove(widget, (start + (end - start) * step / steps).toPoint())
    if release:
        QTest.mouseRelease(widget, LEFT, pos=end.toPoint())


def pick_workload(window, typed):
    window.toolbar.workload_picker.click()
    type_into(window.findChild(WorkloadPicker).search, typed)
    return settle(window)


def type_into(entry, text):
    entry.selectAll()
    QTest.keyClick(entry, Qt.Key.Key_Delete)
    QTest.keyClicks(entry, text)
    QTest.keyClick(entry, Qt.Key.Key_Return)
