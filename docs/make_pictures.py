"""Uses the real window, and writes the manual's pictures into docs/images.

    uv run --with pillow python docs/make_pictures.py [NAME ...]

To add a picture, write a function under `@still` that sets a window up and returns the widget to show.
Without a display it paints offscreen. The film's pointer is drawn in afterwards.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent, QImage, QPainter, QPixmap, QPolygon
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QSlider, QWidget

from chipsandbox.core import load_chip, load_workload
from chipsandbox.core.studies.study.reader import example_studies
from chipsandbox.gui.canvas.palette import STOCK
from chipsandbox.gui.shell.app import open_window
from chipsandbox.gui.shell.tour import wait_until_idle
from chipsandbox.gui.shell.window import Window
from chipsandbox.gui.state.document import Design
from chipsandbox.gui.views.sweep.view import SweepView
from chipsandbox.gui.widgets.view import View

IMAGES = Path(__file__).parent / "images"
LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
ARROW = [(0, 0), (0, 19), (5, 15), (8, 22), (11, 21), (8, 14), (14, 14)]
FRAME_MS = 60


STILLS: dict[str, Callable[[], QWidget]] = {}


def still(stage: Callable[[], QWidget]) -> Callable[[], QWidget]:
    """The function's name, with hyphens, names the PNG file."""
    STILLS[stage.__name__.replace("_", "-")] = stage
    return stage


def window_on(
    chip: str, size: tuple[int, int] = (1366, 768), workload: str = "llama3-8b", **params: object
) -> Window:
    window = open_window()
    window.showNormal()
    window.resize(*size)
    window.session.document.reset(Design(load_chip(chip), load_workload(workload, **params)))
    settle(window)
    for key in list(window.notices.shown.keys() - {"outcome"}):
        window.notices.withdraw(key)
    return window


def settle(window: Window) -> None:
    wait_until_idle(window)
    QTest.qWait(30)  # for layouts


def close(window: Window) -> None:
    window.session.document.mark_saved(None)
    settle(window)
    window.close()


def snapshot(widget: QWidget) -> QImage:
    return widget.grab().toImage().scaled(widget.size(), mode=Qt.TransformationMode.SmoothTransformation)


def save_still(name: str) -> None:
    widget = STILLS[name]()
    window = widget.window()
    while not isinstance(window, Window):  # a dialog
        window = window.parentWidget().window()
    settle(window)
    QTest.qWait(500)  # for views that wait for a pause
    settle(window)
    image = snapshot(widget).convertToFormat(QImage.Format.Format_RGBX8888)
    frame = Image.frombytes("RGBX", (image.width(), image.height()), bytes(image.constBits())).convert("RGB")
    frame.save(IMAGES / f"{name}.png", optimize=True)
    close(window)


@still
def window() -> QWidget:
    window = window_on("tpu-v4", (1600, 960))
    window.session.pin_baseline(window.session.chip)
    for path, value in (("mxu.count", 6), ("vmem.capacity", "32 MiB")):
        window.inspector.reveal(path).commit(value)
    settle(window)
    window.live.transport.seek(0.45)
    return window


def example_window() -> Window:
    window = window_on("tpu-v7", (1500, 900))
    window.opener.open(str(example_studies()[0]))
    settle(window)
    return window


@still
def serving() -> QWidget:
    window = example_window()
    window.docks.show("Serving")
    return window


@still
def find_best() -> QWidget:
    sweep = window_on("tpu-v7", workload="deepseek-v3").findChildren(SweepView)[0]
    sweep.find_best("usd_per_million_tokens")
    return sweep.best_setup


@still
def package() -> QWidget:
    window = window_on("tpu-v4", (1500, 900))
    window.stage.show_level("Package")
    window.session.select_part("cmem")
    return window.stage


@still
def system() -> QWidget:
    split = {"chips": 32, "pipeline": 4, "data": 2, "batch": 16, "micro_batch": 1}
    window = window_on("tpu-v5p", (1500, 900), "llama3-70b", phase="train", **split)
    window.stage.show_level("System")
    return window.stage


@still
def slow_motion() -> QWidget:
    window = window_on("h100", (1366, 860), "gemm")
    motion = window.session.slow_motion
    motion.play()
    settle(window)
    assert motion.steps is not None
    motion.seek(motion.steps.events.multiply[6, :2].mean())
    return window


class Film:
    """A pointer that uses the window, and a frame after each of its moves."""

    def __init__(self, window: Window) -> None:
        self.window = window
        self.pointer = window.rect().center()
        self.carried: QPixmap | None = None
        self.frames: list[Image.Image] = []
        self.durations_ms: list[int] = []

    def shoot(self, duration_ms: int = FRAME_MS) -> None:
        settle(self.window)
        for view in self.window.findChildren(View):  # some would skip the frames of a drag
            if view.isVisible():
                view.catch_up()
        image = snapshot(self.window).convertToFormat(QImage.Format.Format_RGBX8888)
        image.setDevicePixelRatio(1)
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(self.pointer)
            if self.carried is not None:
                painter.drawPixmap(6, -28, self.carried)
            painter.setBrush(Qt.GlobalColor.white)
            painter.drawPolygon(QPolygon([QPoint(*corner) for corner in ARROW]))
        frame = Image.frombytes("RGBX", (image.width(), image.height()), bytes(image.constBits()))
        self.frames.append(frame.convert("RGB"))
        self.durations_ms.append(duration_ms)

    def glide(self, widget: QWidget, to: QPoint, steps: int, duration_ms: int = FRAME_MS) -> Iterator[QPoint]:
        """Yields each point on the way, as `widget` sees it, before its frame is taken."""
        start, end = self.pointer, widget.mapTo(self.window, to)
        for step in range(1, steps + 1):
            self.pointer = start + (end - start) * (step / steps)
            yield widget.mapFrom(self.window, self.pointer)
            self.shoot(duration_ms)

    def go_to(self, widget: QWidget, to: QPoint) -> None:
        list(self.glide(widget, to, 8))

    def drag_in(self, title: str) -> None:
        canvas, button, data = self.window.canvas, self.window.parts.buttons[title], STOCK[title].mime_data()

        def send(kind: type, point: QPoint) -> None:
            QApplication.sendEvent(
                canvas, kind(QPointF(point), Qt.DropAction.CopyAction, data, LEFT, NO_KEYS)
            )

        self.go_to(button, button.rect().center())
        self.carried = button.tag()
        send(QDragEnterEvent, QPoint())
        place = [*canvas.picture.layout.places.values()][-1]
        target = QPointF(place.left() + 0.66 * place.width(), place.center().y()).toPoint()
        for point in self.glide(canvas, target, 12):
            send(QDragMoveEvent, point)
        self.shoot(500)
        self.carried = None
        send(QDropEvent, target)
        self.shoot(1300)

    def slide(self, path: str, *rungs: int) -> None:
        """Pulls a setting's slider by each number of rungs in turn."""
        slider = self.window.inspector.reveal(path).slider
        assert slider is not None
        settle(self.window)
        self.go_to(slider, _handle(slider, slider.value()))
        QTest.mousePress(slider, LEFT, pos=_handle(slider, slider.value()))
        for count in rungs:
            for point in self.glide(
                slider, _handle(slider, slider.value() + count), abs(count), 2 * FRAME_MS
            ):
                QTest.mouseMove(slider, point)
            self.shoot(700)
        QTest.mouseRelease(slider, LEFT)

    def save(self, path: Path) -> None:
        """With one palette and no dithering, a frame holds only what changed."""
        width, height = self.frames[0].size
        samples = self.frames[:: len(self.frames) // 6]
        sheet = Image.new("RGB", (width, height * len(samples)))
        for at, frame in enumerate(samples):
            sheet.paste(frame, (0, at * height))
        palette = sheet.quantize(255, Image.Quantize.MEDIANCUT)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames)
        first.save(path, save_all=True, append_images=rest, duration=self.durations_ms, loop=0)


def _handle(slider: QSlider, value: int) -> QPoint:
    side = slider.height()
    return QPoint(round(side / 2 + (slider.width() - side) * value / slider.maximum()), side // 2)


def demo() -> None:
    window = window_on("tpu-v5e", (1366, 800))
    window.session.pin_baseline(window.session.chip)
    film = Film(window)
    film.shoot(900)
    film.drag_in("Cache level")
    block = window.canvas.picture.layout.blocks["mxu"].center().toPoint()
    film.go_to(window.canvas, block)
    QTest.mouseClick(window.canvas, LEFT, pos=block)
    film.slide("mxu.count", 6, -8)
    film.shoot(1000)
    film.save(IMAGES / "demo.gif")
    close(window)


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        os.environ["CHIPSANDBOX_HOME"] = home
        for name in sys.argv[1:] or [*STILLS, "demo"]:
            demo() if name == "demo" else save_still(name)


if __name__ == "__main__":
    main()
