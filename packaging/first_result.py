"""Times a bundle's first launch, from its start until the live plots are on the screen.

    sudo .venv/bin/python packaging/first_result.py /opt/chipsandbox/chipsandbox

It runs as `nobody`, with no home, on a virtual screen whose pixels are watched from outside. Linux only.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

WIDTH, HEIGHT = 1366, 768
PLOTS_TOP = 0.75  # of the height; below it only a result draws in colour
COLOURED_PIXELS = 1000
LAUNCHES = 5


def shows_plots(screen: np.ndarray) -> bool:
    plots = screen[int(PLOTS_TOP * HEIGHT) :: 2, ::2, :3]
    return 4 * np.count_nonzero(np.ptp(plots, axis=2) > 80) > COLOURED_PIXELS


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def launch(program: str, folder: str) -> tuple[float, float]:
    """Seconds by the clock, and of the program's CPU time."""
    # Without -noreset, it refuses clients for a moment after the app has checked that it answers.
    xvfb = ["Xvfb", "-noreset", "-displayfd", "1", "-fbdir", folder, "-screen", "0", f"{WIDTH}x{HEIGHT}x24"]
    with subprocess.Popen(xvfb, stdout=subprocess.PIPE, text=True) as server:
        env = {"DISPLAY": f":{server.stdout.readline().strip()}", "HOME": "/nonexistent", "LANG": "C.UTF-8"}
        try:
            dump = np.memmap(Path(folder, "Xvfb_screen0"), np.uint8, "r")
            screen = dump[-4 * WIDTH * HEIGHT :].reshape(HEIGHT, WIDTH, 4)
            started = time.monotonic()
            app = subprocess.Popen([program], env={**env, "TMPDIR": folder}, cwd="/", user="nobody")
            try:
                while not shows_plots(screen):
                    if app.poll() is not None or time.monotonic() - started > 120:
                        sys.exit("No result came.")
                    time.sleep(0.04)
                return time.monotonic() - started, cpu_s(app.pid)
            finally:
                app.kill()
                app.wait()
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        times = [launch(os.path.abspath(sys.argv[1]), folder) for _ in range(LAUNCHES)]
    for name, seconds in zip(("wall", "CPU"), zip(*times, strict=True), strict=True):
        print(f"{name}: median {statistics.median(seconds):.2f} s, {min(seconds):.2f} to {max(seconds):.2f}")
