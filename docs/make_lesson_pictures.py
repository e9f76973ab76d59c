"""Plays a lesson and marks a made-up class in the real window, for docs/images.

uv run python docs/make_lesson_pictures.py
"""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"

from PySide6.QtTest import QTest

from chipsandbox.core.teaching.marking.hand_ins import HandIn, Reply, Work, file_name, save_hand_in
from chipsandbox.core.teaching.packs import find_lesson
from chipsandbox.gui.lessons.classroom import Classroom
from chipsandbox.gui.lessons.leaderboard import Leaderboard
from chipsandbox.gui.shell.app import open_window
from chipsandbox.gui.shell.tour import wait_until_idle
from chipsandbox.gui.shell.window import Window

IMAGES = Path(__file__).parent / "images"
TUNED = {"mxu.count": 3, "vmem.capacity": "14 MiB", "hbm.bandwidth": "1130 GB/s"}
CLASS = (
    TUNED,
    TUNED | {"clock": "0.9 GHz"},
    {"hbm.bandwidth": "1 TB/s"},
    TUNED,
    {"cores": 6},
    {"process": 3},
)


def lesson(window: Window) -> None:
    (room,) = window.findChildren(Classroom)
    room.play(find_lesson("why-chips-stop-growing"))
    wait_until_idle(window)
    QTest.qWait(1000)
    window.grab().save(str(IMAGES / "lesson.png"))


def marks(window: Window, folder: Path) -> None:
    challenge = find_lesson("design-challenge")
    (step,) = challenge.steps
    for number, values in enumerate(CLASS, 1):
        work = Work.of(replace(step.start, chip=step.start.chip.with_values(values)), step)
        hand_in = HandIn(student=f"Group {number}", lesson=challenge.title, reply=[Reply(step=1, work=work)])
        save_hand_in(hand_in, folder / file_name(hand_in.student, challenge))
    board = Leaderboard(window.session, window, challenge, folder)
    board.resize(1060, 300)
    board.show()
    while board.worker.busy:
        QTest.qWait(100)
    board.grab().save(str(IMAGES / "marks.png"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as hand_ins:
        os.environ["CHIPSANDBOX_HOME"] = home
        window = open_window()
        window.resize(1366, 740)
        lesson(window)
        marks(window, Path(hand_ins))
        window.close()
