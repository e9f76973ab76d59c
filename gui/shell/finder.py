"""macOS names a file that is opened from the Finder or the Dock in an event, not on the command line."""

from PySide6.QtCore import QCoreApplication, QEvent, QObject
from PySide6.QtGui import QFileOpenEvent

from ..widgets.host import Host


class FinderFiles(QObject):
    def __init__(self, window: Host) -> None:
        super().__init__(window)
        self._window = window
        if (application := QCoreApplication.instance()) is not None:
            application.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self._window.open_asked.emit(event.file())
            return True
        return False
