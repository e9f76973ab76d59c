"""Garbage collection on the interface's thread, in small steps.

Python collects in whichever thread is running. In a worker that can destroy a widget from the wrong
thread, which crashes Qt; and a full pass over numba's objects stalls the window for 100 ms or more.
"""

import gc
import sys
import time

from PySide6.QtCore import QObject, QTimer

_TICK_MS = 100
_TICKS_TO_MIDDLE, _TICKS_TO_FULL = 5, 30
_LONGEST_PASS_S = 0.010


class Collector(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        gc.freeze()  # modules and the window's own widgets never go
        self._ticks, self._modules = 0, len(sys.modules)
        timer = QTimer(self, interval=_TICK_MS)
        timer.timeout.connect(self._collect)
        timer.start()

    def _collect(self) -> None:
        if len(sys.modules) != self._modules:  # a library is loading, and what it makes is there for good
            self._modules = len(sys.modules)
            gc.freeze()
        self._ticks += 1
        generation = 2 if self._ticks % _TICKS_TO_FULL == 0 else int(self._ticks % _TICKS_TO_MIDDLE == 0)
        started = time.thread_time()
        gc.collect(generation)
        if generation and time.thread_time() - started > _LONGEST_PASS_S:
            gc.freeze()  # so many survivors are a library or compiled code, not the garbage of edits
