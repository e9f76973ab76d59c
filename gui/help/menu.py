"""The Help menu's manual and About box."""

import platform
from functools import cached_property
from importlib import metadata
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, qVersion
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMessageBox

from ..widgets.host import Host, add_action

if TYPE_CHECKING:
    from .manual import Manual

_ABOUT = """Chip Sandbox {version}

Drag an ML accelerator together and watch it run.

It is free software, under the MIT licence. Its window uses Qt {qt}, under the LGPL. The manual's page \
on installing says where the licences are.

Python {python} on {system}"""


class Help(QObject):
    def __init__(self, window: Host) -> None:
        super().__init__(window)
        self._window, menu = window, window.menu["Help"]
        add_action(menu, "&Manual", self.show_manual, "Shift+F1")
        menu.addSeparator()
        add_action(menu, "&About Chip Sandbox", self.show_about).setMenuRole(QAction.MenuRole.AboutRole)

    @cached_property
    def manual(self) -> "Manual":
        from .manual import Manual  # the Markdown parser would slow every start

        return Manual(self._window.session, self._window)

    def show_manual(self) -> None:
        self.manual.show()
        self.manual.raise_()

    def show_about(self) -> None:
        text = _ABOUT.format(
            version=metadata.version("chipsandbox"),
            qt=qVersion(),
            python=platform.python_version(),
            system=platform.system(),
        )
        box = QMessageBox(QMessageBox.Icon.NoIcon, "About Chip Sandbox", text, parent=self._window)
        box.setIconPixmap(self._window.windowIcon().pixmap(64))
        box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()
