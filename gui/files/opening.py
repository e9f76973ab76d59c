"""Opens chips and workloads off the interface's thread, and reloads a workload whose file changes."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from ...core.chip.chip import Chip
from ...core.errors import SandboxError
from ...core.formats.designs.chips import ChipPreset, load_chip
from ...core.formats.workloads import loading as workloads
from ...core.formats.writing import is_shipped
from ...core.studies.study.imports import copy_of
from ...core.studies.study.model import Study, changed_params
from ...core.studies.study.reader import is_study_file, load_study, with_all_read
from ...core.workload.workload import Workload
from ..state import preferences
from ..state.session import Session
from ..state.worker import Worker
from ..widgets import dialogs
from ..widgets.notices import Actions, Notices
from .saving import POLL_MS, Saver
from .stored import Stamp, located, outside_reads, stamp_of

_CHIPS = "Designs, studies and SCALE-Sim configurations (*.toml *.cfg)"
_WORKLOADS = "Workloads and models (*.toml *.json *.onnx *.pt2 *.mlir *.stablehlo *.csv *.tsv *.txt)"
_QUIET_MS = 250  # a file that opens sooner shows no progress


class Opener(QObject):
    def __init__(self, window: QWidget, session: Session, notices: Notices, saver: Saver) -> None:
        super().__init__(window)
        self._window, self._session, self._notices, self._saver = window, session, notices, saver
        # Each is shown a path first, and returns True if it has opened it: a lesson, say.
        self.handlers: list[Callable[[str], bool]] = []
        self._worker = Worker(self)
        self._worker.progressed.connect(self._show_progress)
        self._reading: str | None = None
        self._queue: list[str] = []
        self._stamps: dict[str, Stamp] = {}
        self._slow = QTimer(self, singleShot=True, interval=_QUIET_MS)
        self._slow.timeout.connect(self._announce)
        poll = QTimer(self, interval=POLL_MS)
        poll.timeout.connect(self.check_workload_file)
        poll.start()

    @property
    def busy(self) -> bool:
        return self._reading is not None

    def open(self, *sources: str) -> None:
        """Chips, studies or workloads, in turn: paths, presets' names or hf:org/name."""
        source, self._queue = sources[0], list(sources[1:])
        if source.startswith("hf:") or source in workloads.workload_presets():
            self.open_workload(source)
            return
        self._session.inputs.add(os.path.realpath(source))
        if any(handler(source) for handler in self.handlers):
            return

        def read(progress: Callable[[float], None]) -> Chip | Workload | Study:
            if is_study_file(source):
                return load_study(source)
            if os.path.exists(source) and workloads.is_workload_file(source):
                return self._read_workload(source, {}, progress)
            return load_chip(source)

        self._start(source, read, partial(self._opened, source))

    def open_workload(self, source: str, params: Mapping[str, Any] | None = None) -> None:
        self._start(source, partial(self._read_workload, source, params or {}), self._use_workload)

    def imported_workloads(self) -> list[Workload]:
        known = {work.source: work for work in self._session.study.workloads}
        return [work for source, work in known.items() if source not in workloads.workload_presets()]

    def pick_workload(self, workload: Workload) -> None:
        """With the parameters that it last had here."""
        self.cancel()
        study = self._session.study
        known = (study.workload, *study.workloads)
        self._use_workload(next((one for one in known if one.source == workload.source), workload))

    def pick_chip(self, preset: ChipPreset) -> None:
        """In a study, it joins the other designs."""
        if self._session.document.is_study:
            self.add_design(str(preset.path))
            return
        self.cancel()
        try:
            chip = load_chip(preset.path)
        except SandboxError as error:
            self._failed(error)
        else:
            self.use_chip(chip, preset.path)

    def add_design(self, source: str) -> None:
        self.cancel()
        self._session.inputs.add(os.path.realpath(source))
        try:
            self._session.add_designs(
                *load_study(source).designs if is_study_file(source) else [load_chip(source)]
            )
        except SandboxError as error:
            self._failed(error)

    def browse_to_add(self) -> None:
        if chosen := dialogs.ask_open_path(self._window, "Add a design", _CHIPS):
            self.add_design(chosen)

    def new(self) -> None:
        self.cancel()
        self.use_chip(Chip(), None)

    def browse(self) -> None:
        path = self._session.own_document.path
        if chosen := dialogs.ask_open_path(
            self._window, "Open a chip or a study", _CHIPS, path and path.parent
        ):
            self.open(chosen)

    def browse_workload(self) -> None:
        if chosen := dialogs.ask_open_path(self._window, "Open a workload", _WORKLOADS):
            self.open_workload(chosen)

    def ask_for_model(self) -> None:
        prompt = "The model's name, such as openai-community/gpt2. Only its config.json is downloaded."
        if name := dialogs.ask_text(self._window, "Open from Hugging Face", prompt):
            self.open_workload("hf:" + name.removeprefix("https://huggingface.co/").removeprefix("hf:"))

    def cancel(self) -> None:
        self._queue = []
        self._worker.cancel()
        self._finish()

    def use_chip(self, chip: Chip, path: Path | None) -> bool:
        """Replaces the user's design, after offering to save it. In a scratch document it is just an edit."""
        session = self._session
        if session.document.scratch:
            session.document.edit(f"open {chip.name}", chip)
            return True
        if not self._saver.may_discard(sweeps_stay=True):
            return False
        if path is not None and self._saver.just_saved(path):
            return True  # `chip` was read before the save, and the file now holds what is open
        # Saving must never write over a shipped preset or an imported file.
        own_path = (
            path if path is not None and path.suffix.lower() != ".cfg" and not is_shipped(path) else None
        )
        session.select_part(None)
        session.document.reset(replace(session.design, chip=chip), own_path)
        self._saver.adopt(session.document, own_path)
        self._notices.withdraw("stored")
        if chip.workload is not None:
            self._offer_stored_workload(chip, path)
        return True

    def use_study(self, study: Study, path: Path | None) -> bool:
        """Replaces the user's document, after offering to save it."""
        session = self._session
        if session.document.scratch:
            self._notices.post("open", "Leave the lesson first, to open a study.", "warning")
            return False
        if not self._saver.may_discard():
            return False
        if path is not None and self._saver.just_saved(path):
            return True
        path = None if path is None or is_shipped(path) else path
        session.select_part(None)
        session.document.reset(study, path)
        self._saver.adopt(session.document, path)
        self._notices.withdraw("stored")
        self._offer_unread()
        return True

    def check_workload_file(self) -> None:
        workload = self._session.design.workload
        source = workload.source
        if self.busy or source not in self._stamps or stamp_of(source) in (self._stamps[source], None):
            return

        def read(progress: Callable[[float], None]) -> Workload:
            fresh = self._read_workload(source, {}, progress)
            kept = {name: value for name, value in changed_params(workload).items() if name in fresh.params}
            return fresh.with_params(**kept)

        self._start(source, read, self._reloaded)

    def _offer_stored_workload(self, chip: Chip, path: Path | None) -> None:
        if (stored := chip.workload) is None:
            return

        def accept() -> None:
            self._notices.withdraw("stored")
            self.open_workload(located(stored.name, path), stored.parameters)

        if reads := outside_reads(stored):
            actions: Actions = {"Open it": accept, "Not now": partial(self._notices.withdraw, "stored")}
            self._notices.post(
                "stored", f"This design was last used with {' and '.join(reads)}.", "info", actions
            )
            return
        try:
            workload = workloads.workload_presets()[stored.name].with_params(**stored.parameters)
        except SandboxError as error:
            self._notices.post("stored", f"The design's workload was not restored. {error}", "warning")
        else:
            document = self._session.document
            document.reset(replace(document.design, workload=workload), document.path)

    def _offer_unread(self, problems: Sequence[str] = ()) -> None:
        needs = dict.fromkeys(need for one in self._session.study.unread for need in one.needs)
        if needs:
            text = " ".join([f"This study also uses {' and '.join(needs)}.", *problems])
            later = partial(self._notices.withdraw, "stored")
            actions: Actions = {"Open it": self._read_unread, "Not now": later}
            self._notices.post("stored", text, "warning" if problems else "info", actions)

    def _read_unread(self) -> None:
        document = self._session.own_document
        before = document.study

        def done(outcome: tuple[Study, list[str]]) -> None:
            (read, problems), modified = outcome, document.modified
            if document.study.holds_the_same_as(before):  # or else the offer simply returns
                document.edit_study("open the study's other files", read)
                document.mark_saved(document.path, not modified)
            self._offer_unread(problems)

        self._notices.withdraw("stored")
        self._start("the study's other files", lambda progress: with_all_read(before), done)

    def _read_workload(
        self, source: str, params: Mapping[str, Any], progress: Callable[[float], None]
    ) -> Workload:
        self._session.inputs.add(os.path.realpath(source))
        stamp = stamp_of(source)  # before reading, so that a write meanwhile is not missed
        if source in self._stamps:
            self._stamps[source] = stamp
        workload = workloads.load_workload(source, progress=progress).with_params(**params)
        if stamp is not None and os.path.isabs(workload.source):
            self._stamps[workload.source] = stamp
        if (copy := copy_of(workload)) is not None:
            self._session.study.copies[workload.source] = copy
        return workload

    def _start(
        self, source: str, read: Callable[[Callable[[float], None]], Any], done: Callable[[Any], None]
    ) -> None:
        self._worker.cancel()
        self._reading = source
        self._notices.withdraw("open")
        self._slow.start()
        self._worker.submit(partial(read, self._worker.report), partial(self._succeeded, done), self._failed)

    def _finish(self) -> None:
        self._reading = None
        self._slow.stop()
        self._notices.withdraw("progress")

    def _succeeded(self, done: Callable[[Any], None], opened: object) -> None:
        self._finish()
        done(opened)
        if self._queue:
            self.open(*self._queue)

    def _failed(self, error: Exception) -> None:
        self._finish()
        self._notices.explain("open", error)

    def _opened(self, source: str, opened: Chip | Workload | Study) -> None:
        if isinstance(opened, Workload):
            self._use_workload(opened)
            return
        path = Path(os.path.abspath(source)) if os.path.isfile(source) else None
        used = self.use_study(opened, path) if isinstance(opened, Study) else self.use_chip(opened, path)
        if used and path is not None:
            preferences.add_recent(str(path))

    def _use_workload(self, workload: Workload) -> None:
        self._notices.withdraw("open")
        self._session.document.edit(f"switch to {workload.title}", workload=workload)
        if workload.source not in workloads.workload_presets():
            preferences.add_recent(workload.source)

    def _reloaded(self, workload: Workload) -> None:
        if workload.source == self._session.design.workload.source:
            self._session.document.edit(f"reload {workload.title}", workload=workload)
            self._notices.mention(f"{Path(workload.source).name} changed on disk and was reloaded.")

    def _announce(self) -> None:
        text = f"Opening {os.path.basename(self._reading or '')}…"
        self._notices.post("progress", text, "info", {"Cancel": self.cancel}).progress.show()

    def _show_progress(self, share: float) -> None:
        if (notice := self._notices.shown.get("progress")) is not None:
            notice.progress.setMaximum(100)
            notice.progress.setValue(round(100 * share))
