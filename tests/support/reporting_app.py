"""The real app, which prints a line of JSON about what is on the screen for each line that it reads."""

import hashlib
import json
import sys

from PySide6.QtCore import QPoint, QSocketNotifier
from PySide6.QtWidgets import QApplication

from chipsandbox.gui.shell.app import open_window

window = open_window()
window.setGeometry(0, 0, 1366, 768)


def on_screen(widget, point):
    point = widget.mapToGlobal(point)
    return [point.x(), point.y()]


def pixels_of(widget):
    corner = widget.mapToGlobal(QPoint())
    image = window.screen().grabWindow(0, corner.x(), corner.y(), widget.width(), widget.height()).toImage()
    return hashlib.sha256(image.constBits()).hexdigest()


def report():
    if not sys.stdin.readline():
        QApplication.exit()
        return
    session, canvas = window.session, window.canvas
    state = {
        "settled": session.settled and session.result is not None,
        "shared": [part.name for part in session.chip.shared],
        "plots": [pixels_of(plot) for plot in window.live.plots.values()],
        "palette": {title: on_screen(b, b.rect().center()) for title, b in window.parts.buttons.items()},
        "canvas": on_screen(canvas, canvas.rect().center()),
        "places": {
            p.zone: on_screen(canvas, box.center().toPoint())
            for p, box in canvas.picture.layout.places.items()
        },
    }
    print(json.dumps(state), flush=True)


listener = QSocketNotifier(sys.stdin.fileno(), QSocketNotifier.Type.Read)
listener.activated.connect(report)
QApplication.exec()
