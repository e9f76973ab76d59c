"""Draws the app's icon in the format that a file's name asks for: draw_icon.py FILE."""

import sys
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QGuiApplication, QImageReader

SOURCE = Path(__file__).parents[1] / "resources" / "icons" / "chipsandbox.svg"

if __name__ == "__main__":
    application = QGuiApplication(["draw_icon", "-platform", "offscreen"])
    reader = QImageReader(str(SOURCE))
    reader.setScaledSize(QSize(256, 256))  # the most that an .ico file holds
    if not reader.read().save(sys.argv[1]):
        sys.exit(f"Qt cannot write {sys.argv[1]}")
