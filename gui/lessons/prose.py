"""Shows a lesson's text, with its lists, pictures and links."""

from urllib.parse import unquote

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QImageReader
from PySide6.QtWidgets import QLabel

from ...core.teaching import prose
from ..theme import SIDE_PANEL_WIDTH
from .player import Player

_GUTTER_PX = 46  # the panel's margins and its scroll bar
_STYLE = """<style>
a {{ color: {accent}; text-decoration: none; }}
p, ul, ol {{ margin-top: 0; margin-bottom: {gap}px; }}
ul, ol {{ -qt-list-indent: 0; margin-left: {indent}px; }}
td, th {{ padding-right: {gap}px; text-align: left; }}
</style>"""


class Prose(QLabel):
    term_asked = Signal(str)

    def __init__(self, player: Player, role: str = "") -> None:
        super().__init__(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self.setMinimumWidth(1)  # or one long word would widen the panel
        self.setProperty("role", role)
        self._player = player
        self.linkActivated.connect(self._follow)

    def put(self, text: str) -> None:
        """With no text, it takes no room."""
        lesson, theme = self._player.lesson, self._player.session.theme
        self.setVisible(bool(text))
        if lesson is None or not text:
            self.clear()
            return
        room = theme.px(SIDE_PANEL_WIDTH) - _GUTTER_PX
        pictures = {
            name: (path, min(theme.px(width), room))
            for name, path in lesson.pictures.items()
            if (width := QImageReader(str(path)).size().width()) > 0
        }
        style = _STYLE.format(accent=theme.colours["accent"], gap=theme.px(7), indent=theme.px(20))
        self.setText(style + prose.to_html(text if lesson.markdown else prose.from_plain(text), pictures))

    def _follow(self, link: str) -> None:
        if link.startswith(prose.GLOSSARY):
            self.term_asked.emit(unquote(link.removeprefix(prose.GLOSSARY)))
        elif QUrl(link).scheme() in ("http", "https"):
            QDesktopServices.openUrl(QUrl(link))
