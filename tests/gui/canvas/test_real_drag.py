"""A drag with a real pointer, on a real X server."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.window import COMPILE_TIMEOUT_S


@pytest.fixture
def display():
    missing = [tool for tool in ("Xvfb", "xdotool") if shutil.which(tool) is None]
    if missing:
        reason = f"needs {' and '.join(missing)}: apt install xvfb xdotool libxcb-icccm4 libxcb-keysyms1"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1366x768x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            number = server.stdout.readline().strip()
            assert number, "Xvfb did not start"
            yield os.environ | {"DISPLAY": f":{number}", "QT_QPA_PLATFORM": "xcb"}
        finally:
            server.terminate()


@pytest.fixture
def screen_when(display):
    script = Path(__file__).parents[2] / "support" / "reporting_app.py"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-P", script], env=display, text=True, **pipes) as app:

        def wait(condition, timeout_s=30):
            """The screen's state, once it meets `condition` and has stopped changing."""
            deadline, before = time.monotonic() + timeout_s, None
            while time.monotonic() < deadline:
                print(file=app.stdin, flush=True)
                state = json.loads(app.stdout.readline())
                if condition(state) and state == before:
                    return state
                before = state
                time.sleep(0.2)
            pytest.fail(f"the screen stayed at {before}")

        try:
            yield wait
        finally:
            app.kill()


def test_dragging_a_cache_onto_the_chip_changes_the_plots(display, screen_when):
    def xdotool(*words):
        subprocess.run(["xdotool", *map(str, words)], env=display, check=True)

    def glide(start, end):
        for step in range(1, 7):
            xdotool(
                "mousemove",
                *(a + (b - a) * step // 6 for a, b in zip(start, end, strict=True)),
                "sleep",
                0.04,
            )

    before = screen_when(lambda state: state["settled"], COMPILE_TIMEOUT_S)
    assert "l2" not in before["shared"]
    xdotool("mousemove", *before["palette"]["Cache level"], "sleep", 0.1, "mousedown", 1)
    glide(before["palette"]["Cache level"], before["canvas"])
    during = screen_when(lambda state: state["places"])
    assert set(during["places"]) == {"core", "shared"}
    assert during["plots"] == before["plots"]
    glide(before["canvas"], during["places"]["shared"])
    xdotool("sleep", 0.1, "mouseup", 1)
    after = screen_when(lambda state: "l2" in state["shared"] and state["settled"], COMPILE_TIMEOUT_S)
    assert after["plots"][1] != before["plots"][1], "memory traffic"
    assert after["plots"][2] != before["plots"][2], "power"
    assert not after["places"]
