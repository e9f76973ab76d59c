"""How quickly the window answers, and how much memory it keeps.

    python benchmarks/window.py [--only edit drag compile memory]

Without a display it paints offscreen. Wall times need an idle machine; CPU times, which are the whole
process's, do not. It exits with 1 if a target is missed.
"""

import argparse
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import psutil
from PySide6.QtCore import QEvent, QEventLoop, QObject, Qt, QTimer, Signal

from chipsandbox.core import load_chip, load_workload
from chipsandbox.gui.canvas.palette import STOCK
from chipsandbox.gui.inspector.field import Field
from chipsandbox.gui.shell.app import open_window
from chipsandbox.gui.shell.window import Window

EDITS_IN_AN_HOUR = 3600
CHIPS = {"tpu-v5e": "vmem", "h100": "l2"}  # and the part whose settings are edited


class Probe(QObject):
    """Notes when the plots have been painted with a new result, and how late a 2 ms timer runs."""

    result_painted = Signal()

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self.window = window
        self.painted_at: list[float] = []
        self.painted: object = None
        self.longest_stall_s = 0.0
        self._ticked_at = time.perf_counter()
        list(window.live.plots.values())[-1].installEventFilter(self)
        self.clock = QTimer(self, interval=2, timerType=Qt.TimerType.PreciseTimer)
        self.clock.timeout.connect(self._tick)
        self.clock.start()
        self.result_painted.connect(lambda: self.painted_at.append(time.perf_counter()))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        track = self.window.live.track
        if event.type() == QEvent.Type.Paint and track is not None and track.result is not self.painted:
            self.painted = track.result
            QTimer.singleShot(0, self.result_painted.emit)  # once it is done
        return False

    def reset(self) -> None:
        self.painted_at, self.longest_stall_s, self._ticked_at = [], 0.0, time.perf_counter()

    def settle(self) -> None:
        session = self.window.session
        run_until(lambda: session.settled and self.painted is session.result)
        run_for(0.002)

    def _tick(self) -> None:
        before, self._ticked_at = self._ticked_at, time.perf_counter()
        self.longest_stall_s = max(self.longest_stall_s, self._ticked_at - before)


def run_until(condition: Callable[[], bool]) -> None:
    loop, timer = QEventLoop(), QTimer(interval=2)
    timer.timeout.connect(lambda: condition() and loop.quit())
    timer.start()
    loop.exec()
    timer.stop()
    timer.timeout.disconnect()


def run_for(seconds: float) -> None:
    end = time.perf_counter() + seconds
    run_until(lambda: time.perf_counter() >= end)


def prepare(probe: Probe, chip: str, workload: str) -> None:
    probe.window.session.document.edit("load", load_chip(chip), workload=load_workload(workload))
    probe.window.session.select_part(CHIPS[chip])
    probe.settle()


def verdict(text: str, met: bool) -> bool:
    print(f"{text}: {'met' if met else 'MISSED'}", flush=True)
    return met


def edit(probe: Probe) -> bool:
    met = True
    for chip, part in CHIPS.items():
        prepare(probe, chip, "llama3-8b")
        field, delays, cpu_s = probe.window.inspector.reveal(f"{part}.capacity"), [], time.process_time()
        for size in range(8, 48):  # no chip is simulated twice
            probe.reset()
            started = time.perf_counter()
            field.commit(f"{size}.5 MiB")
            run_until(lambda: bool(probe.painted_at))
            delays.append(1e3 * (probe.painted_at[0] - started))
        cpu_ms = 1e3 * (time.process_time() - cpu_s) / len(delays)
        figures = (
            f"median {statistics.median(delays):.0f} ms, worst {max(delays):.0f} ms, CPU {cpu_ms:.0f} ms"
        )
        met &= verdict(
            f"Edit to painted plots, llama3-8b on {chip}: {figures} (under 100 ms)", max(delays) < 100
        )
    return met


def drag(probe: Probe, seconds: float = 4.0) -> bool:
    met = True
    for chip, part in CHIPS.items():
        prepare(probe, chip, "llama3-70b")
        field = probe.window.inspector.reveal(f"{part}.capacity")
        assert field.slider is not None
        field.slider.setSliderDown(True)
        # The slider has only so many rungs. Sizes between them keep any result from being remembered.
        sizes = itertools.count(8 * 2**20, 2**18)

        def move(field: Field = field, sizes: Iterator[int] = sizes) -> None:
            field.commit(next(sizes))

        mouse = QTimer(interval=16, timerType=Qt.TimerType.PreciseTimer)
        mouse.timeout.connect(move)
        probe.reset()
        mouse.start()
        run_for(seconds)
        mouse.stop()
        rate, stall_ms = len(probe.painted_at) / seconds, 1e3 * probe.longest_stall_s
        cpu_rate = results_per_cpu_second(probe, move)
        field.slider.setSliderDown(False)
        figures = (
            f"{cpu_rate:.0f} painted results a CPU second; by the clock {rate:.0f} a second, "
            f"with a longest stall of {stall_ms:.0f} ms"
        )
        met &= verdict(f"Dragging, llama3-70b on {chip}: {figures} (50 a CPU second)", cpu_rate >= 50)
    return met


def results_per_cpu_second(probe: Probe, move: Callable[[], None], moves: int = 150) -> float:
    """Each move follows the painting of the last one's result, so a busy machine drops none."""
    probe.settle()
    probe.clock.stop()
    loop, cpu_s = QEventLoop(), time.process_time()
    probe.result_painted.connect(loop.quit)
    for _ in range(moves):
        move()
        loop.exec()
    probe.result_painted.disconnect(loop.quit)
    probe.clock.start()
    return moves / (time.process_time() - cpu_s)


def memory(probe: Probe) -> bool:
    """One edit a second for an hour, after a quarter of an hour that fills the undo stack and the caches."""
    window, chance = probe.window, random.Random(0)
    session, editor = window.session, window.canvas.editor
    workloads = [load_workload(name) for name in ("llama3-8b", "llama3-70b", "gpt2", "gemm", "resnet50")]
    sizes_mb = []
    for step in range(EDITS_IN_AN_HOUR * 5 // 4):
        if step % 50 == 0:
            chip = load_chip(chance.choice(list(CHIPS)))
            session.document.edit("load", chip, workload=chance.choice(workloads))
        elif step % 10 == 0:
            editor.add(STOCK["Cache level"])
        elif step % 7 == 0:
            session.document.undo_stack.undo()
        else:
            session.select_part(chance.choice(session.chip.core + session.chip.shared).name)
            editor.resize(session.selected_part or "", chance.choice((0.7, 1.4)))
        probe.reset()
        probe.settle()
        sizes_mb.append(psutil.Process().memory_info().rss / 1e6)
    start, end = (statistics.median(sizes_mb[at - 200 : at]) for at in (EDITS_IN_AN_HOUR // 4, len(sizes_mb)))
    figures = f"peak {max(sizes_mb):.0f} MB, {end - start:+.0f} MB over {EDITS_IN_AN_HOUR} edits"
    return verdict(f"Memory: {figures} (under 400 MB and 5%)", max(sizes_mb) < 400 and end < 1.05 * start)


def first_result(probe: Probe) -> None:
    started = time.perf_counter()
    run_for(0.025)  # the first paint
    probe.reset()
    probe.settle()
    figures = (
        f"after {time.perf_counter() - started:.1f} s, longest stall {1e3 * probe.longest_stall_s:.0f} ms"
    )
    print(f"First result: {figures}, {psutil.Process().memory_info().rss / 1e6:.0f} MB", flush=True)


def cold_compile(home: Path) -> None:
    if sys.platform != "linux":
        print("Cold compile: skipped, because only on Linux can the kernels' cache be pointed elsewhere")
        return
    print("With nothing compiled. ", end="", flush=True)
    subprocess.run(
        [sys.executable, __file__, "--only"], env=os.environ | {"XDG_CACHE_HOME": str(home)}, check=True
    )


def main() -> int:
    measures = {"edit": edit, "drag": drag, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=[*measures, "compile"], default=[*measures, "compile"])
    chosen = parser.parse_args().only
    with tempfile.TemporaryDirectory() as home:
        os.environ["CHIPSANDBOX_HOME"] = home
        if "compile" in chosen:
            cold_compile(Path(home))
        window = open_window()
        window.showNormal()
        window.resize(1600, 960)
        probe = Probe(window)
        first_result(probe)
        met = [measure(probe) for name, measure in measures.items() if name in chosen]
        window.session.stop()
        window.recovery.close()
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
