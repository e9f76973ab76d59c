"""The manual, read from the pages that come with the app."""

from pathlib import Path

from PySide6.QtCore import Qt, QTimer, QUrl
from PySide6.QtGui import QDesktopServices, QImageReader, QResizeEvent
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QTextBrowser, QWidget

from ..state.session import Session
from ..widgets.basics import column, row
from .pages import Page, page_html, read_pages

_MARGIN_PX = 16
_STYLE = """
a {{ color: {accent}; }}
table {{ border-collapse: collapse; margin: 6px 0; }}
th, td {{ border: 1px solid {outline}; }}
th {{ text-align: left; }}
code, pre {{ font-family: Consolas, Menlo, "DejaVu Sans Mono", monospace; }}
pre {{ white-space: pre-wrap; margin-left: 16px; }}
h2, h3 {{ margin-top: 20px; }}
"""


class Manual(QDialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Manual")
        self._session, self._pages = session, read_pages()
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._find_next)
        self.contents = QListWidget()
        self.contents.setWordWrap(True)
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.contents.setStyleSheet("QListView::item { padding: 3px; }")
        self.contents.addItems([page.title for page in self._pages])
        self.contents.currentRowChanged.connect(self._render)
        self.text = QTextBrowser(openLinks=False)
        self.text.document().setDocumentMargin(_MARGIN_PX)
        self.text.anchorClicked.connect(self.follow)
        sides = row(column(self.search, self.contents), self.text, spacing=10, margins=(12, 12))
        sides.setStretch(0, 1)
        sides.setStretch(1, 4)
        self.setLayout(sides)
        self.resize(round(0.85 * parent.width()), round(0.85 * parent.height()))
        self._refit = QTimer(self, singleShot=True, interval=100)
        self._refit.timeout.connect(self._render_in_place)
        session.theme_changed.connect(self._render_in_place)
        self.contents.setCurrentRow(0)

    @property
    def page(self) -> Page:
        return self._pages[self.contents.currentRow()]

    def follow(self, link: QUrl) -> None:
        if link.scheme() in ("http", "https"):
            QDesktopServices.openUrl(link)
            return
        names, name = [page.name for page in self._pages], Path(link.path()).stem or self.page.name
        if name in names:
            self.contents.setCurrentRow(names.index(name))
            self.text.scrollToAnchor(link.fragment())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._refit.start()

    def _render(self) -> None:
        self.text.document().setDefaultStyleSheet(_STYLE.format(**self._session.theme.colours))
        self.text.setHtml(page_html(self.page, self._width_of))
        self._find_next()

    def _render_in_place(self) -> None:
        bar = self.text.verticalScrollBar()
        share = bar.value() / max(bar.maximum(), 1)
        self._render()
        bar.setValue(round(share * bar.maximum()))

    def _width_of(self, picture: Path) -> int:
        return min(QImageReader(str(picture)).size().width(), self.text.width() - 4 * _MARGIN_PX)

    def _filter(self, typed: str) -> None:
        found = [typed.strip().lower() in page.text.lower() for page in self._pages]
        for index, holds_it in enumerate(found):
            self.contents.setRowHidden(index, not holds_it)
        if any(found) and not found[self.contents.currentRow()]:
            self.contents.setCurrentRow(found.index(True))
        else:
            self._render()

    def _find_next(self) -> None:
        if (word := self.search.text().strip()) and not self.text.find(word):
            self.text.moveCursor(self.text.textCursor().MoveOperation.Start)
            self.text.find(word)
