"""File > Export: the run's data, a trace, a report, a sweep's points, and pictures."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from ....core.errors import SandboxError
from ....core.formats.designs.chips import preset_name
from ....core.formats.writing import write_atomically
from ....core.studies.comparison.compare import Run, compare_runs
from ....core.studies.diagnosis.advice import advise
from ....core.studies.study.model import Study
from ....core.studies.sweeps.file import save_points
from ...plotting.bars import BarChart
from ...plotting.chart import Chart
from ...state.worker import Worker
from ...widgets import dialogs
from ...widgets.basics import literal
from ...widgets.host import Host, Picture, add_action
from ..diagnosis.why import WhyPanel
from ..live.view import LiveView
from ..shown import baseline_run, shown_run
from ..sweep.view import SweepView
from .pictures import picture_of, png_bytes, svg_bytes

_RUN_FILES = {
    ".html": "&Report with the design (HTML)",
    ".csv": "&Operations (CSV)",
    ".json": "The whole result (&JSON)",
    ".trace.json": "&Trace for Perfetto",
}


class Exporter(QObject):
    def __init__(self, window: Host) -> None:
        super().__init__(window)
        self._window = window
        self._folder = Path()
        self._sweep = window.findChild(SweepView)
        self.menu = menu = window.menu["File"].addMenu("&Export")
        self._study_action = add_action(menu, "The &study's report (HTML)…", self.save_study_report)
        self._run_actions = [
            add_action(menu, f"{text}…", partial(self.save_run, suffix))
            for suffix, text in _RUN_FILES.items()
        ]
        self._sweep_actions = [
            add_action(menu, f"The sweep's points ({suffix[1:].upper()})…", partial(self.save_sweep, suffix))
            for suffix in (".csv", ".json")
        ]
        menu.addSeparator()
        for suffix in (".png", ".svg"):
            pictures = menu.addMenu(f"&{suffix[1:].upper()} picture of")
            pictures.aboutToShow.connect(partial(self._offer_pictures, pictures, suffix))
        menu.aboutToShow.connect(self._enable)

    def subjects(self) -> dict[str, tuple[str, list[QWidget]]]:
        """What can be pictured, by name: the tab to bring forward, and the widgets."""
        window = self._window
        found: dict[str, tuple[str, list[QWidget]]] = {title: ("", []) for title in window.drawings}
        found |= {one.title: ("", [one.findings]) for one in window.findChildren(WhyPanel)}
        for view in window.docks.views:
            found[view.title] = view.title, [view]
            if isinstance(view, LiveView):
                for quantity, plot in view.plots.items():
                    found[f"Live: {quantity.title}"] = view.title, [view.legends[quantity], plot]
            plots = [one for one in view.findChildren(QWidget) if isinstance(one, Chart | BarChart)]
            plots = [one for one in plots if one.isVisibleTo(view) and one.title]
            if len(plots) > 1:
                found |= {f"{view.title}: {one.title}": (view.title, [one]) for one in plots}
        return found

    def picture(self, subject: str) -> Picture:
        window, (tab, widgets) = self._window, self.subjects()[subject]
        if subject in window.drawings:
            return window.drawings[subject]()
        if tab:
            window.docks.show(tab)
        for panel in window.findChildren(WhyPanel):
            if panel.findings in widgets:
                panel.show_findings()
        QApplication.processEvents()  # lays out a view that has not been in front before
        return picture_of(widgets, window.session.theme.colour("panel"))

    def save_picture(self, subject: str, suffix: str) -> None:
        if tab := self.subjects()[subject][0]:
            self._window.docks.show(tab)  # so that it fills in while the file is being named
        if path := self._ask(suffix, subject):
            picture, vector = self.picture(subject), path.lower().endswith(".svg")
            data = svg_bytes(picture, subject) if vector else png_bytes(picture)
            self._write(path, partial(write_atomically, path, data))

    def save_run(self, suffix: str) -> None:
        run, pinned = shown_run(self._window.session), baseline_run(self._window.session)
        if run is not None and (path := self._ask(suffix)):
            if suffix == ".trace.json" and not path.lower().endswith(suffix):
                path = str(Path(path).with_suffix(suffix))
            self._write(path, partial(_export, run, pinned, path))

    def save_study_report(self) -> None:
        session = self._window.session
        session.about_to_save.emit()
        study = session.as_study()
        if path := self._ask(".html", name=study.title):
            worker = Worker(self)
            worker.progressed.connect(partial(self._show_progress, worker))
            self._write(path, partial(_export_study, study, path, worker.report), worker)

    def _show_progress(self, worker: Worker, share: float) -> None:
        notices = self._window.notices

        def cancel() -> None:
            worker.progressed.disconnect()
            worker.cancel()
            notices.withdraw("export")

        bar = notices.post(
            "export", "Simulating the study for its report…", "info", {"Cancel": cancel}
        ).progress
        bar.setMaximum(100)
        bar.setValue(round(100 * share))
        bar.show()

    def save_sweep(self, suffix: str) -> None:
        view = self._sweep
        if view and view.runner.kept and view.runner.kept.outdated:  # the file would pass them off as new
            text = "Another version of the simulator gave these points. Run the sweep again to export it."
            self._window.notices.post("export", text, "warning")
        elif view and view.plan and (path := self._ask(suffix, "sweep")):
            self._write(path, partial(save_points, view.plan, view.points, path))

    def _enable(self) -> None:
        session = self._window.session
        self._study_action.setVisible(session.document.is_study)
        for action in self._run_actions:
            action.setEnabled(session.result is not None and not session.stale)
        for action in self._sweep_actions:
            action.setEnabled(bool(self._sweep and self._sweep.points))

    def _offer_pictures(self, menu: QMenu, suffix: str) -> None:
        menu.clear()
        for subject in self.subjects():
            add_action(menu, literal(f"{subject}…"), partial(self.save_picture, subject, suffix))

    def _ask(self, suffix: str, subject: str = "", name: str = "") -> str:
        design = self._window.session.design
        name = preset_name(name or f"{design.chip.name} {design.workload.name} {subject}")[:100] or "export"
        ending = Path(f"x{suffix}").suffix
        filters = f"{ending[1:].upper()} (*{ending})"
        path = dialogs.ask_save_path(self._window, "Export", filters, self._folder / f"{name}{suffix}")
        self._folder = Path(path).parent if path else self._folder
        return path

    def _write(self, path: str, write: Callable[[], None], given: Worker | None = None) -> None:
        """Each export has its own worker, so that none replaces another that is waiting."""
        notices = self._window.notices
        try:
            self._window.session.check_output(path)
        except SandboxError as error:
            notices.explain("export", error)
            return
        worker = given or Worker(self)

        def finish(error: Exception | None) -> None:
            worker.deleteLater()
            if error is None:
                notices.withdraw("export")
                notices.mention(f"Exported {path}")
            else:
                notices.explain("export", error)

        worker.submit(write, finish, finish)


def _export_study(study: Study, path: str, progress: Callable[[float], None]) -> None:
    from ....core.reports.study import export_study  # tomlkit is slow to import

    export_study(study, path, progress)


def _export(run: Run, pinned: Run | None, path: str) -> None:
    from ....core.reports.export import export, kind_of_export  # tomlkit is slow to import

    with_findings = kind_of_export(path) in ("report", "json")
    advice = advise(run.chip, run.work, run.seed, run.rotate) if with_findings else None
    export(run, path, advice, compare_runs(pinned, run) if pinned else None)
