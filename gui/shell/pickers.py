"""The toolbar's chip and workload pickers."""

from functools import partial
from itertools import chain, groupby

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QLineEdit, QListWidget, QListWidgetItem, QMenu

from ...core.formats.workloads.loading import workload_presets
from ...core.workload.workload import Workload
from ..files.opening import Opener
from ..files.presets import list_presets
from ..widgets.basics import button, column, row, tip
from ..widgets.host import add_action
from .toolbar import Toolbar

_FIRST_GROUPS = ("Language models", "Mixtures of experts", "Images and speech", "Recommendation")
_WORKLOAD = Qt.ItemDataRole.UserRole
_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


def fill_pickers(toolbar: Toolbar, opener: Opener) -> None:
    toolbar.chip_menu.aboutToShow.connect(partial(_list_chips, toolbar.chip_menu, opener))
    toolbar.workload_picker.clicked.connect(WorkloadPicker(toolbar, opener).open)


def _list_chips(menu: QMenu, opener: Opener) -> None:
    list_presets(menu, opener.pick_chip)
    menu.addSeparator()
    add_action(menu, "Empty chip", opener.new)
    add_action(menu, "Open a file…", opener.browse)


class WorkloadPicker(QFrame):
    """The workloads by group. Typing narrows them, and Enter takes the one that is marked."""

    def __init__(self, toolbar: Toolbar, opener: Opener) -> None:
        super().__init__(toolbar, Qt.WindowType.Popup)
        self.setProperty("role", "popup")
        self._toolbar, self._opener = toolbar, opener
        self.search, self.list = QLineEdit(placeholderText="Search workloads"), QListWidget()
        self.search.textChanged.connect(self._fill)
        self.search.returnPressed.connect(lambda: self._pick(self.list.currentItem()))
        self.search.installEventFilter(self)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.itemClicked.connect(self._pick)
        others = row(spacing=0)
        for text, run in (("Open a file…", opener.browse_workload), ("Hugging Face…", opener.ask_for_model)):
            link = button(text, self.hide, "link")
            link.clicked.connect(lambda _, run=run: run())
            others.addWidget(link)
        self.setLayout(column(self.search, self.list, others, margins=(8, 8)))

    def open(self) -> None:
        picker, px = self._toolbar.workload_picker, self._toolbar.session.theme.px
        self.search.clear()
        self._fill()
        self.resize(px(300), min(px(720), self._toolbar.window().height() - px(80)))
        self.move(picker.mapToGlobal(QPoint(0, picker.height() + 2)))
        self.show()
        self.search.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in _LIST_KEYS:
            return QApplication.sendEvent(self.list, event)
        return False

    def _fill(self) -> None:
        session, words = self._toolbar.session, self.search.text().lower().split()
        offered = [("Opened here", work) for work in self._opener.imported_workloads()]
        presets = sorted(workload_presets().values(), key=_rank)
        offered += [(work.group, work) for work in presets]
        found = [(g, w) for g, w in offered if _matches(words, f"{w.name} {w.title} {g} {w.description}")]
        named = (work for _, work in found if _matches(words, f"{work.name} {work.title}"))
        marked = next(chain(named, (work for _, work in found)), None) if words else session.design.workload
        self.list.clear()
        for group, members in groupby(found, key=lambda pair: pair[0]):
            self._heading(group)
            for _, work in members:
                item = QListWidgetItem(f"   {work.title}", self.list)
                item.setData(_WORKLOAD, work)
                item.setToolTip(tip(work.description, title=work.name))
                if marked is not None and work.source == marked.source:
                    self.list.setCurrentItem(item)
        if not found:
            self._heading("Nothing matches")

    def _heading(self, text: str) -> None:
        theme, item = self._toolbar.session.theme, QListWidgetItem(text, self.list)
        item.setFlags(Qt.ItemFlag.NoItemFlags)
        item.setFont(theme.font(11, bold=True))
        item.setForeground(theme.colour("muted"))

    def _pick(self, item: QListWidgetItem | None) -> None:
        if item is not None and isinstance(work := item.data(_WORKLOAD), Workload):
            self.hide()
            self._opener.pick_workload(work)


def _rank(work: Workload) -> tuple[int, str, str]:
    known = _FIRST_GROUPS.index(work.group) if work.group in _FIRST_GROUPS else len(_FIRST_GROUPS)
    return known, work.group, work.title.lower()


def _matches(words: list[str], text: str) -> bool:
    """Whatever the punctuation: llama3 finds Llama-3."""
    return all(_letters(word) in _letters(text) for word in words)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))
