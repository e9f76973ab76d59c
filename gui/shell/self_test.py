"""The self-test's use of the window."""

import sys
from dataclasses import replace

from . import preflight

_TIMEOUT_S = 600  # a first run from source compiles, and an emulated CPU is slow


def use_window() -> str:
    """Shows every view and every step of every lesson, and says what it showed. Raises on any fault."""
    preflight.check()
    from PySide6.QtCore import qInstallMessageHandler
    from PySide6.QtGui import QFontDatabase, QGuiApplication

    from ...core.teaching.packs import shipped_lessons
    from ..lessons.classroom import Classroom
    from ..state.worker import wait_for_workers
    from .app import open_window
    from .tour import show_every_view, wait_until_idle

    faults: list[BaseException] = []
    hook, sys.excepthook = sys.excepthook, lambda kind, error, trace: faults.append(error)  # from slots
    qInstallMessageHandler(_print_from_qt)
    window = open_window()
    try:
        if not QFontDatabase.families():
            raise RuntimeError("this system has no font")
        if window.windowIcon().pixmap(32).isNull():
            raise RuntimeError("Qt's SVG plugin is missing, so icons cannot be drawn")
        titles = show_every_view(window, _TIMEOUT_S)
        if window.session.error:
            raise window.session.error
        (classroom,) = window.findChildren(Classroom)
        steps = 0
        for lesson in shipped_lessons():
            classroom.play(lesson, afresh=True)
            for index in range(len(lesson.steps)):
                classroom.player.go_to(index)
                wait_until_idle(window, _TIMEOUT_S)
                window.grab()
                steps += 1
        classroom.player.close()
    finally:
        document = window.session.own_document  # closing would wait for an answer about the tour's sweep
        document.edit_study("remove the sweep", replace(document.study, sweeps=()))
        window.close()
        wait_for_workers(_TIMEOUT_S)
        sys.excepthook = hook
        qInstallMessageHandler(None)
    if faults:
        raise faults[0]
    return f"{len(titles)} views and {steps} steps of lessons, on {QGuiApplication.platformName()}"


def _print_from_qt(kind: object, context: object, message: str) -> None:
    if "propagateSizeHints" not in message:  # the offscreen platform says so at every change of layout
        print(message, file=sys.stderr)
