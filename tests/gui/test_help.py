"""The manual, About, the first start and the Finder's files."""

from importlib import metadata

from PySide6.QtCore import QUrl
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication, QMessageBox
from support.checkout import CHECKOUT
from support.window import settle, wait_until

from chipsandbox.core import load_chip, save_chip
from chipsandbox.gui.help.menu import Help
from chipsandbox.gui.lessons.classroom import Classroom
from chipsandbox.gui.shell.finder import FinderFiles


def test_the_manual_has_every_page_and_follows_its_links(window):
    window.findChild(Help).show_manual()
    manual = window.findChild(Help).manual
    assert manual.contents.count() == len(list(CHECKOUT.glob("docs/*.md")))
    manual.follow(QUrl("lessons.md#packs"))
    assert manual.page.title == "Lessons" and manual.text.verticalScrollBar().value() > 0
    manual.search.setText("smartscreen")
    assert manual.page.name == "handout" and manual.text.textCursor().selectedText() == "SmartScreen"


def test_about_gives_the_version(window):
    window.findChild(Help).show_about()
    assert f"Chip Sandbox {metadata.version('chipsandbox')}" in window.findChild(QMessageBox).text()


def test_the_tour_is_offered_until_it_is_answered(window):
    room = window.findChild(Classroom)
    room.offer_tour()
    window.notices.shown["tour"].choose("Take the tour")
    wait_until(lambda: room.player.lesson is not None)
    room.offer_tour()
    assert room.player.lesson.name == "tour" and "tour" not in window.notices.shown


def test_a_file_from_the_finder_opens(window, tmp_path):
    save_chip(load_chip("starter").with_values({"cores": 7}), tmp_path / "é.toml")
    FinderFiles(window)
    QApplication.sendEvent(QApplication.instance(), QFileOpenEvent(str(tmp_path / "é.toml")))
    settle(window)
    assert window.session.chip.cores == 7
