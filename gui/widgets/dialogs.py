"""The few questions that must be answered before the window can go on."""

from pathlib import Path

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QInputDialog, QMessageBox, QWidget

CANCEL = "Cancel"
_last_folder: list[Path] = []  # where a file was last chosen, once one has been


def ask(parent: QWidget, question: str, *answers: str) -> str:
    """One of `answers`, of which the first is the default, or CANCEL."""
    box = QMessageBox(parent)
    box.setWindowTitle("Chip Sandbox")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    box.setEscapeButton(box.addButton(CANCEL, QMessageBox.ButtonRole.RejectRole))
    box.setDefaultButton(buttons[0])
    box.exec()
    clicked = box.clickedButton()
    box.deleteLater()
    return next(
        (answer for answer, button in zip(answers, buttons, strict=True) if button is clicked), CANCEL
    )


def tell(parent: QWidget, text: str) -> None:
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Chip Sandbox", text, parent=parent.window())
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def ask_text(parent: QWidget, title: str, prompt: str, text: str = "") -> str:
    """What was typed, or "" if cancelled."""
    typed, accepted = QInputDialog.getText(parent, title, prompt, text=text)
    return typed.strip() if accepted else ""


def ask_open_path(parent: QWidget, title: str, filters: str, folder: Path | None = None) -> str:
    start = str(folder or _start_folder())
    return _noted(QFileDialog.getOpenFileName(parent, title, start, f"{filters};;All files (*)")[0])


def ask_folder(parent: QWidget, title: str) -> str:
    return _noted(QFileDialog.getExistingDirectory(parent, title, str(_start_folder())))


def ask_save_path(parent: QWidget, title: str, filters: str, suggestion: Path) -> str:
    """A name with no suffix gets that of `suggestion`, before the dialog asks about replacing a file."""
    dialog = QFileDialog(parent, title, str(_start_folder() / suggestion), filters)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suggestion.suffix)
    accepted = dialog.exec() == QDialog.DialogCode.Accepted
    dialog.deleteLater()
    return _noted(dialog.selectedFiles()[0]) if accepted else ""


def _start_folder() -> Path:
    """Never the working folder, which for an installed app is the app's own."""
    documents = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))
    return next(filter(Path.is_dir, (*_last_folder, documents)), Path.home())


def _noted(chosen: str) -> str:
    if chosen:
        _last_folder[:] = [Path(chosen).parent]
    return chosen
