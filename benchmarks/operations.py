"""Times the Operations tab on a run of 30,000 ops, as CPU time of the interface's thread."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtWidgets import QApplication

from chipsandbox.gui.shell.app import open_window
from chipsandbox.gui.shell.tour import wait_until_idle
from chipsandbox.gui.views.diagnosis.why import WhyPanel
from chipsandbox.gui.views.ops.view import OperationsView

OPS, TARGET_S = 30_000, 0.2


def main(folder: Path) -> None:
    os.environ["CHIPSANDBOX_HOME"] = str(folder)
    rows = "".join(f"fc{at}, {64 + at % 50}, 64, 64,\n" for at in range(OPS))
    (folder / "ops.csv").write_text(f"Layer, M, N, K,\n{rows}")
    window = open_window(str(folder / "ops.csv"))
    window.findChildren(WhyPanel)[0].hide()  # or its advice would simulate the run many times over
    wait_until_idle(window)
    table = window.findChildren(OperationsView)[0].table
    actions: dict[str, Callable[[], object]] = {
        "Open the tab": lambda: window.docks.show("Operations"),
        "Select an op": lambda: window.session.select_op("fc20000"),
        "Sort by energy": lambda: table.sort_by(5),
    }
    for name, act in actions.items():
        started_s = time.thread_time()
        act()
        QApplication.processEvents()
        window.repaint()
        print(f"{name}: {time.thread_time() - started_s:.2f} s, against a target of {TARGET_S} s")
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
