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
from ...core.studies.study.reader import is_study_file, load_study
from ..state import preferences
from ..state.document import Document
from ..state.session import Session
from ..widgets import dialogs
from ..widgets.notices import Actions, Notices
from .stored import Stamp, chip_to_store, stamp_of

POLL_MS = 1000  # polling also works on network drives, and after an editor replaces the file
_DESIGN_DIALOG = "Save the design", "Chip designs (*.toml)"
_AS_STUDY, _DESIGN_ONLY = "Save as a study…", "Save only the design"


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
        name = f"{preset_name(document.title) or 'chip'}.toml"
        words = ("Save the study", "Studies (*.toml)") if document.is_study else _DESIGN_DIALOG
        path = dialogs.ask_save_path(self._window, *words, document.path or Path(name))
        if path and document.title == Chip().name and not document.is_study:
            with contextlib.suppress(SandboxError):  # a file's name may be no name for a chip
                document.edit("name the chip", document.design.chip.with_values({"name": Path(path).stem}))
        return bool(path) and self._write(document, Path(path))

    def save_as_study(self) -> bool:
        """A lone design becomes a study first, with its baseline, workloads and sweeps."""
        self._gather()
        self._session.restore_document()
        self._session.document.edit_study("start a study", self._session.as_study())
        return self.save_as()

    def save_design_copy(self) -> bool:
        """Writes the open design to a file of its own, and stays in the study."""
        self._gather()
        return self.save_as(Document(self._session.design, scratch=True))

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
        if not document.scratch and not document.is_study:
            document.edit("name the preset", document.design.chip.with_values({"name": name}))
            self.adopt(document, preset.path)
        self._notices.mention(f"Saved. It is in the chip picker, and loads by the name {preset.name}.")

    def may_discard(self, sweeps_stay: bool = False) -> bool:
        """Offers to save unsaved work. False if the user wants to keep it open."""
        self._gather()
        document, self._written = self._session.own_document, None
        if document.has_loose_sweeps and not sweeps_stay:
            question = f"Save {document.title} and its sweep as a study? A design's own file holds no sweep."
            answers = [_AS_STUDY, *[_DESIGN_ONLY] * document.modified]
        elif document.modified:
            question, answers = f"Save your changes to {document.title}?", ["Save"]
        else:
            return True
        answer = dialogs.ask(self._window, question, *answers, "Discard")
        if answer == _AS_STUDY:
            return self.save_as_study()
        return self.save(document) if answer in ("Save", _DESIGN_ONLY) else answer == "Discard"

    def just_saved(self, path: Path) -> bool:
        """Whether answering `may_discard` wrote this file."""
        return self._written is not None and path.exists() and os.path.samefile(path, self._written)

    def adopt(self, document: Document, path: Path | None, matches: bool = True) -> None:
        """Records that `path` is the document's file, and whether it `matches` the document."""
        self._noticed = None if path is None else stamp_of(path)
        self.stamp = self._noticed if matches else None
        self._notices.withdraw("save")
        if path is not None:
            self._session.design_files.add(os.path.realpath(path))
        document.mark_saved(path, matches)

    def check_file(self) -> None:
        document = self._session.own_document
        if document.path is None or (stamp := stamp_of(document.path)) == self._noticed:
            return
        self._noticed = stamp
        document.mark_saved(document.path, False)
        if stamp is None:
            self._notices.post(
                "save", f"{document.path.name} is no longer on disk. Save to keep your work.", "warning"
            )
        else:
            actions = {"Load its version": self._reload, "Keep mine": self._dismiss}
            self._notices.post(
                "save", f"{document.path.name} was changed by another program.", "warning", actions
            )

    def _reload(self) -> None:
        document = self._session.own_document
        try:
            if document.is_study:
                document.edit_study("load the changed file", load_study(document.path or ""))
            else:
                document.edit("load the changed file", load_chip(document.path or ""))
        except SandboxError as error:
            self._notices.post("save", str(error), "bad")
            return
        self.adopt(document, document.path)

    def _gather(self) -> None:
        """Commits a value that is still being typed."""
        if (focused := QApplication.focusWidget()) is not None:
            focused.clearFocus()
            focused.setFocus()
        self._session.about_to_save.emit()

    def _write(self, document: Document, path: Path) -> bool:
        try:
            self._session.check_output(path, is_design=is_study_file(path) == document.is_study)
            if document.scratch:
                check_output(path, [self._session.own_document.path])
            if document.is_study:
                from ...core.studies.study.writer import save_study  # tomlkit is slow to import

                save_study(document.study, path)
            else:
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
            self.adopt(document, path)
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
