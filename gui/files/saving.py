"""Saves the user's document, and notices when another program changes its file."""

import contextlib
import os
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication, QWidget

from ...core.chip.chip import Chip
from ...core.errors import SandboxError
from ...core.formats.designs.chips import chip_presets, load_chip, preset_name, save_as_preset, save_chip
from ...core.formats.inputs import check_output
from ..state import preferences
from ..state.document import Document
from ..state.session import Session
from ..widgets import dialogs
from ..widgets.notices import Actions, Notices
from .stored import Stamp, chip_to_store, stamp_of

POLL_MS = 1000  # polling also works on network drives, and after an editor replaces the file


class Saver(QObject):
    def __init__(self, window: QWidget, session: Session, notices: Notices) -> None:
        super().__init__(window)
        self._window, self._session, self._notices = window, session, notices
        self.stamp: Stamp = None  # the file as last read or written here
        self._noticed: Stamp = None
        self._written: Path | None = None  # since `may_discard` last asked
        timer = QTimer(self, interval=POLL_MS)
        timer.timeout.connect(self.check_file)
        timer.start()

    def save(self, document: Document | None = None) -> bool:
        self._gather()
        document = document or self._session.document
        if document.path is None:
            return self.save_as(document)
        if stamp_of(document.path) not in (self.stamp, None):
            question = f"{document.path.name} has been changed by another program since it was opened here."
            answer = dialogs.ask(self._window, question, "Save as…", "Overwrite it")
            if answer != "Overwrite it":
                return answer != dialogs.CANCEL and self.save_as(document)
        return self._write(document, document.path)

    def save_as(self, document: Document | None = None) -> bool:
        self._gather()
        document = document or self._session.document
        suggestion = document.path or Path(f"{preset_name(document.design.chip.name) or 'chip'}.toml")
        path = dialogs.ask_save_path(self._window, "Save the design", "Chip designs (*.toml)", suggestion)
        if path and document.design.chip.name == Chip().name:
            with contextlib.suppress(SandboxError):  # a file's name may be no name for a chip
                document.edit("name the chip", document.design.chip.with_values({"name": Path(path).stem}))
        return bool(path) and self._write(document, Path(path))

    def save_as_preset(self) -> None:
        self._gather()
        document = self._session.document
        prompt = "Its name in the chip picker:"
        name = dialogs.ask_text(self._window, "Save as preset", prompt, _own_name(document.design.chip))
        if not name:
            return
        taken = any(p.name == preset_name(name) and p.group == "user" for p in chip_presets())
        if (
            taken
            and dialogs.ask(self._window, f"You already have a preset named {name}.", "Replace it")
            == dialogs.CANCEL
        ):
            return
        try:
            preset = save_as_preset(document.design.chip, name, overwrite=taken)
        except SandboxError as error:
            self._notices.post(
                "save", str(error), "bad", {"Try again…": self.save_as_preset, **self._closer()}
            )
            return
        if not document.scratch:
            document.edit("name the preset", document.design.chip.with_values({"name": name}))
            self.adopt(document, preset.path, document.design.chip)
        self._notices.mention(f"Saved. It is in the chip picker, and loads by the name {preset.name}.")

    def may_discard(self) -> bool:
        """Offers to save unsaved work. False if the user wants to keep it open."""
        self._gather()
        document, self._written = self._session.own_document, None
        if not document.modified:
            return True
        answer = dialogs.ask(
            self._window, f"Save your changes to {document.design.chip.name}?", "Save", "Discard"
        )
        return self.save(document) if answer == "Save" else answer == "Discard"

    def just_saved(self, path: Path) -> bool:
        """Whether answering `may_discard` wrote this file."""
        return self._written is not None and path.exists() and os.path.samefile(path, self._written)

    def adopt(self, document: Document, path: Path | None, chip: Chip | None) -> None:
        """Records that the file at `path` now holds `chip`. With no chip, what it holds is unknown."""
        self._noticed = None if path is None else stamp_of(path)
        self.stamp = None if chip is None else self._noticed
        self._notices.withdraw("save")
        if path is not None:
            self._session.design_files.add(os.path.realpath(path))
        document.mark_saved(path, chip)

    def check_file(self) -> None:
        document = self._session.own_document
        if document.path is None or (stamp := stamp_of(document.path)) == self._noticed:
            return
        self._noticed = stamp
        document.mark_saved(document.path, None)
        if stamp is None:
            self._notices.post(
                "save", f"{document.path.name} is no longer on disk. Save to keep this design.", "warning"
            )
        else:
            actions = {"Load its version": self._reload, "Keep mine": self._dismiss}
            self._notices.post(
                "save", f"{document.path.name} was changed by another program.", "warning", actions
            )

    def _reload(self) -> None:
        document = self._session.own_document
        try:
            chip = load_chip(document.path or "")
        except SandboxError as error:
            self._notices.post("save", str(error), "bad")
            return
        document.edit("load the changed file", chip)
        self.adopt(document, document.path, chip)

    def _gather(self) -> None:
        """Commits a value that is still being typed."""
        if (focused := QApplication.focusWidget()) is not None:
            focused.clearFocus()
            focused.setFocus()
        self._session.about_to_save.emit()

    def _write(self, document: Document, path: Path) -> bool:
        try:
            self._session.check_output(path, is_design=True)
            if document.scratch:
                check_output(path, [self._session.own_document.path])
            save_chip(chip_to_store(document.design), path)
        except SandboxError as error:
            actions = {"Save as…": lambda: self.save_as(document), **self._closer()}
            self._notices.post("save", f"{error}. Your work is still here.", "bad", actions)
            return False
        self._written = path
        preferences.add_recent(str(path))
        if document.scratch:
            self._notices.mention(f"Saved a copy as {path}.")
        else:
            self.adopt(document, path, document.design.chip)
        return True

    def _closer(self) -> Actions:
        return {"✕": self._dismiss}

    def _dismiss(self) -> None:
        self._notices.withdraw("save")


def _own_name(chip: Chip) -> str:
    """The chip's name, unless that is a shipped preset's or no name at all."""
    if chip.name == Chip().name:
        return "My chip"
    shipped = any(preset.title == chip.name and preset.group != "user" for preset in chip_presets())
    return f"My {chip.name}" if shipped else chip.name
